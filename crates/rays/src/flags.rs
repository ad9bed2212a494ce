//! The flags of rays and of instances, and what they decide.

use lanefold_hir::{Alu, AluBuilder, Builder, Value};
use lanefold_object::rays::leaf;

/// SPIR-V's ray flags, as the shader has them.
#[derive(Clone, Copy, Debug)]
pub struct RayFlags(pub Value);

/// An instance's word with its `VkGeometryInstanceFlagsKHR`.
#[derive(Clone, Copy)]
pub(crate) struct InstanceFlags(pub(crate) Value);

impl RayFlags {
    const OPAQUE: u32 = 1 << 0;
    const NO_OPAQUE: u32 = 1 << 1;
    /// The search ends at the first hit that is accepted.
    pub const TERMINATE_ON_FIRST_HIT: u32 = 1 << 2;
    /// No closest-hit shader runs.
    pub const SKIP_CLOSEST_HIT: u32 = 1 << 3;
    const CULL_BACK_FACES: u32 = 1 << 4;
    const CULL_FRONT_FACES: u32 = 1 << 5;
    const CULL_OPAQUE: u32 = 1 << 6;
    const CULL_NO_OPAQUE: u32 = 1 << 7;
    /// No triangle is hit.
    pub const SKIP_TRIANGLES: u32 = 1 << 8;
    /// No procedural primitive is hit.
    pub const SKIP_AABBS: u32 = 1 << 9;

    /// Whether `flag` is set.
    pub fn has(self, b: &mut Builder, flag: u32) -> Value {
        has(b, self.0, flag)
    }

    /// Whether a primitive counts as opaque. The ray overrides the instance, and that the geometry.
    pub(crate) fn is_opaque(
        self,
        b: &mut Builder,
        instance: InstanceFlags,
        geometry: Value,
    ) -> Value {
        let overrides = [
            (instance.0, InstanceFlags::OPAQUE, InstanceFlags::NO_OPAQUE),
            (self.0, Self::OPAQUE, Self::NO_OPAQUE),
        ];
        overrides.into_iter().fold(has(b, geometry, leaf::OPAQUE), |opaque, (word, on, off)| {
            let (is_forced, is_denied) = (has(b, word, on), has(b, word, off));
            let is_kept = and_not(b, opaque, is_denied);
            b.binary(Alu::Or, is_forced, is_kept)
        })
    }

    pub(crate) fn culls_opacity(self, b: &mut Builder, is_opaque: Value) -> Value {
        self.has_either(b, is_opaque, [Self::CULL_OPAQUE, Self::CULL_NO_OPAQUE])
    }

    pub(crate) fn culls_face(
        self,
        b: &mut Builder,
        instance: InstanceFlags,
        is_back: Value,
    ) -> Value {
        let culls = self.has_either(b, is_back, [Self::CULL_BACK_FACES, Self::CULL_FRONT_FACES]);
        let is_exempt = has(b, instance.0, InstanceFlags::NO_FACE_CULLING);
        and_not(b, culls, is_exempt)
    }

    fn has_either(self, b: &mut Builder, condition: Value, flags: [u32; 2]) -> Value {
        let [then, otherwise] = flags.map(|flag| self.has(b, flag));
        b.select(condition, then, otherwise)
    }
}

impl InstanceFlags {
    const NO_FACE_CULLING: u32 = 1 << 24;
    const FLIP_FACING: u32 = 1 << 25;
    const OPAQUE: u32 = 1 << 26;
    const NO_OPAQUE: u32 = 1 << 27;

    pub(crate) fn flips_facing(self, b: &mut Builder) -> Value {
        has(b, self.0, Self::FLIP_FACING)
    }
}

fn has(b: &mut Builder, word: Value, flag: u32) -> Value {
    let bit = b.binary_with(Alu::And, word, flag.into());
    b.binary_with(Alu::INe, bit, 0)
}

pub(crate) fn and_not(b: &mut Builder, kept: Value, dropped: Value) -> Value {
    let other = b.unary(Alu::Not, dropped);
    b.binary(Alu::And, kept, other)
}
