//! What a shader can ask about a ray and its hits. Most of it is read from the nodes only then.

use lanefold_hir::{Alu, AluBuilder, Builder, RayValue, Value};
use lanefold_object::rays::{instance, leaf};

use crate::node::{Node, whole_pointer};
use crate::query::{Hit, Query, TRIANGLE};
use crate::traversal::FRONT_FACE;

/// The bits of an instance's custom index, and of the offset of its records.
const INDEX_MASK: u32 = (1 << 24) - 1;

impl Query {
    /// A value of the ray, or of one of its hits.
    pub fn value(&self, b: &mut Builder, which: Hit, value: RayValue) -> Value {
        use RayValue::*;
        let hit = self.hit(which);
        let of_instance = |b: &mut Builder, offset| self.instance_of(b, which).word(b, offset);
        let of_leaf = |b: &mut Builder, offset| {
            let pointer = b.read(hit.leaf);
            Node::at(b, pointer).word(b, offset)
        };
        let (word, mask) = match value {
            Flags => return b.read(self.flags),
            CullMask => {
                let mask = b.read(self.cull_mask);
                return b.binary_with(Alu::UShr, mask, 24);
            }
            TMin => return b.read(self.t_min),
            WorldOrigin(axis) => return b.read(self.world.origin[usize::from(axis)]),
            WorldDirection(axis) => return b.read(self.world.direction[usize::from(axis)]),
            T => return b.read(hit.t),
            HitKind => return b.read(hit.kind),
            Barycentric(axis) => return b.read(hit.barycentrics[usize::from(axis)]),
            ObjectOrigin(axis) => return self.object_ray(b, which)[0][usize::from(axis)],
            ObjectDirection(axis) => return self.object_ray(b, which)[1][usize::from(axis)],
            ObjectToWorld(at) => {
                return of_instance(b, instance::OBJECT_TO_WORLD + 4 * u32::from(at));
            }
            WorldToObject(at) => {
                return of_instance(b, instance::WORLD_TO_OBJECT + 4 * u32::from(at));
            }
            InstanceId => return of_instance(b, instance::ID),
            PrimitiveId => return of_leaf(b, leaf::PRIMITIVE),
            VertexPosition(at) => return of_leaf(b, 4 * u32::from(at)),
            RecordOffset if which == Hit::Candidate => (b.read(self.instance_flags), INDEX_MASK),
            RecordOffset => (of_instance(b, instance::RECORD_AND_FLAGS), INDEX_MASK),
            InstanceCustomIndex => (of_instance(b, instance::INDEX_AND_MASK), INDEX_MASK),
            GeometryIndex => (of_leaf(b, leaf::GEOMETRY), !leaf::OPAQUE),
        };
        b.binary_with(Alu::And, word, mask.into())
    }

    /// SPIR-V's type of an intersection.
    pub fn intersection_type(&self, b: &mut Builder, which: Hit) -> Value {
        let ty = b.read(self.hit(which).ty);
        b.binary_with(Alu::ISub, ty, u64::from(which == Hit::Candidate))
    }

    /// Whether any hit has been committed.
    pub fn has_hit(&self, b: &mut Builder) -> Value {
        let ty = b.read(self.committed.ty);
        b.binary_with(Alu::INe, ty, 0)
    }

    /// Whether a hit is on a triangle.
    pub fn is_triangle(&self, b: &mut Builder, which: Hit) -> Value {
        let ty = b.read(self.hit(which).ty);
        b.binary_with(Alu::IEq, ty, TRIANGLE.into())
    }

    /// Whether a hit is on the front of its triangle.
    pub fn is_front_face(&self, b: &mut Builder, which: Hit) -> Value {
        let kind = b.read(self.hit(which).kind);
        b.binary_with(Alu::IEq, kind, FRONT_FACE.into())
    }

    /// Whether a procedural candidate is opaque.
    pub fn is_opaque(&self, b: &mut Builder) -> Value {
        let is_opaque = b.read(self.is_opaque);
        b.binary_with(Alu::INe, is_opaque, 0)
    }

    /// Gives the candidate other words in place of its barycentrics.
    pub fn set_barycentric(&self, b: &mut Builder, axis: usize, word: Value) {
        b.write(self.candidate.barycentrics[axis], word);
    }

    fn instance_of(&self, b: &mut Builder, which: Hit) -> Node {
        let (top, instance) = (b.read(self.top), b.read(self.hit(which).instance));
        let pointer = whole_pointer(b, top, instance);
        Node::at(b, pointer)
    }

    fn object_ray(&self, b: &mut Builder, which: Hit) -> [[Value; 3]; 2] {
        if which == Hit::Candidate {
            return self.local.read(b);
        }
        let transform = self.instance_of(b, which).transform(b, instance::WORLD_TO_OBJECT);
        let [origin, direction] = self.world.read(b);
        [transform.of_point(b, origin), transform.of_direction(b, direction)]
    }
}
