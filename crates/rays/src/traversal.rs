//! The loop that visits nodes, depth first and the nearest child first, until it has a candidate.
//!
//! ```text
//! loop {
//!     if no node is next { end if the stack is empty; leave the instance if that is done; pop }
//!     box:         go to the nearest child that is hit, and push the others
//!     instance:    take the ray into its space, and go to its root
//!     triangle:    commit it if it is opaque, or else stop with it as the candidate
//!     procedural:  stop with it as the candidate
//! }
//! ```
//!
//! The builder of a structure bounds its depth, so the stack cannot overflow.

use lanefold_hir::{Access, Alu, AluBuilder, Builder, Label, Space, Type, Value, Variable};
use lanefold_isa::bvh::{NO_NODE, NodeType, TYPE_MASK};
use lanefold_object::rays::{MAX_WAITING_NODES, ROOT, instance, leaf};

use crate::flags::{InstanceFlags, RayFlags, and_not};
use crate::node::{Node, whole_pointer};
use crate::query::{PROCEDURAL, Query, TRIANGLE, set};

const ENTRY: Access = Access::new(Space::Private, Type::B32, 1);

/// SPIR-V's hit kind of a triangle's front. That of its back is one more.
pub(crate) const FRONT_FACE: u32 = 0xfe;

/// The nodes that wait for their visit.
#[derive(Clone, Copy, Debug)]
pub struct Stack {
    /// The private array that holds them.
    pub array: Value,
    /// Where they start in it.
    pub offset: Value,
}

impl Stack {
    /// Its size. A push writes one entry past the last.
    pub const BYTES: u32 = (MAX_WAITING_NODES + 1) * ENTRY.bytes();
}

/// What is known of a search when it is compiled.
#[derive(Clone, Copy, Debug)]
pub struct Search {
    /// Whether a triangle that is not opaque is a candidate. If not, it is committed at once.
    pub asks_about_triangles: bool,
    /// Flags that hold for every ray.
    pub flags: u32,
}

impl Default for Search {
    fn default() -> Self {
        Self { asks_about_triangles: true, flags: 0 }
    }
}

/// One round of the loop.
struct Visit<'a> {
    query: &'a Query,
    search: Search,
    stack: Stack,
    flags: RayFlags,
    done: Label,
    has_candidate: Variable,
}

impl Query {
    /// Goes on to the next candidate, and gives whether there is one.
    pub fn proceed(&self, b: &mut Builder, stack: Stack, search: Search) -> Value {
        // A miss comes back as an infinity, which must compare as one.
        let was_exact = b.set_exact(true);
        let (has_candidate, no) = (b.local(Type::Bool), b.bool(false));
        b.write(has_candidate, no);
        let flags = self.flags(b).0;
        let flags = RayFlags(b.binary_with(Alu::Or, flags, search.flags.into()));
        b.repeat(|b, done| Visit { query: self, search, stack, flags, done, has_candidate }.run(b));
        b.set_exact(was_exact);
        b.read(has_candidate)
    }
}

impl Visit<'_> {
    fn run(&self, b: &mut Builder) {
        let query = self.query;
        let node = b.read(query.node);
        let must_pop = b.binary_with(Alu::IEq, node, NO_NODE.into());
        b.when(must_pop, |b| self.pop(b));

        let (node, base) = (b.read(query.node), b.read(query.base));
        set(b, query.node, NO_NODE);
        let pointer = whole_pointer(b, base, node);
        let ty = b.binary_with(Alu::And, node, TYPE_MASK.into());
        let is_for_hardware = b.binary_with(Alu::ULt, ty, NodeType::Instance as u64);
        b.begin_if(is_for_hardware, Default::default());
        let results = self.intersect(b, pointer);
        let is_triangle = b.binary_with(Alu::ULt, ty, NodeType::HalfBox as u64);
        b.either(is_triangle, |b| self.triangle(b, pointer, results), |b| self.descend(b, results));
        b.begin_else();
        let is_instance = b.binary_with(Alu::IEq, ty, NodeType::Instance as u64);
        b.either(is_instance, |b| self.instance(b, node, pointer), |b| self.procedural(b, pointer));
        b.end_if();
    }

    fn pop(&self, b: &mut Builder) {
        let query = self.query;
        let (bytes, floor) = (b.read(query.stack_bytes), b.read(query.stack_floor));
        let is_empty = b.binary_with(Alu::IEq, bytes, 0);
        b.when(is_empty, |b| b.exit(self.done));
        let is_instance_done = b.binary(Alu::IEq, bytes, floor);
        b.when(is_instance_done, |b| query.leave_instance(b));
        let bytes = b.binary_with(Alu::ISub, bytes, ENTRY.bytes().into());
        let offset = b.binary(Alu::IAdd, self.stack.offset, bytes);
        let node = b.load(ENTRY, Some(self.stack.array), offset)[0];
        b.write(query.stack_bytes, bytes);
        b.write(query.node, node);
    }

    fn intersect(&self, b: &mut Builder, pointer: Value) -> [Value; 4] {
        let query = self.query;
        let mut args = vec![pointer, b.read(query.committed.t)];
        args.extend(query.local.read(b).as_flattened());
        args.extend(query.inverse_direction.map(|it| b.read(it)));
        let results = b.intersect_ray(&args);
        [0, 1, 2, 3].map(|index| results[index])
    }

    /// Each child is written, and the stack grows only over those that are hit. That needs no branch.
    fn descend(&self, b: &mut Builder, [nearest, others @ ..]: [Value; 4]) {
        let mut bytes = b.read(self.query.stack_bytes);
        for child in others.into_iter().rev() {
            let offset = b.binary(Alu::IAdd, self.stack.offset, bytes);
            b.store(ENTRY, Some(self.stack.array), offset, &[child]);
            let is_hit = b.binary_with(Alu::INe, child, NO_NODE.into());
            let [entry, nothing] = [ENTRY.bytes(), 0].map(|it| b.u32(it));
            let step = b.select(is_hit, entry, nothing);
            bytes = b.binary(Alu::IAdd, bytes, step);
        }
        b.write(self.query.stack_bytes, bytes);
        b.write(self.query.node, nearest);
    }

    fn instance(&self, b: &mut Builder, own: Value, pointer: Value) {
        let (query, node) = (self.query, Node::at(b, pointer));
        let header = node.words(b, 0, (instance::WORLD_TO_OBJECT / 4) as u8);
        let field = |offset: u32| header[offset as usize / 4];
        let cull_mask = b.read(query.cull_mask);
        let shared = b.binary(Alu::And, field(instance::INDEX_AND_MASK), cull_mask);
        let is_visible = b.binary_with(Alu::INe, shared, 0);
        b.when(is_visible, |b| {
            let transform = node.transform(b, instance::WORLD_TO_OBJECT);
            let [origin, direction] = query.world.read(b);
            let (origin, direction) =
                (transform.of_point(b, origin), transform.of_direction(b, direction));
            let [low, high] = [0, 4].map(|half| field(instance::STRUCTURE + half));
            let (base, bytes) = (b.binary(Alu::Pack, low, high), b.read(query.stack_bytes));
            query.search_in(b, base, origin, direction);
            b.write(query.stack_floor, bytes);
            b.write(query.candidate.instance, own);
            b.write(query.instance_flags, field(instance::RECORD_AND_FLAGS));
            set(b, query.node, ROOT);
        });
    }

    fn triangle(&self, b: &mut Builder, pointer: Value, [t, determinant, i, j]: [Value; 4]) {
        let (query, candidate) = (self.query, self.query.candidate);
        let scale = b.unary(Alu::FRcp, determinant);
        let t = b.binary(Alu::FMul, t, scale);
        let (t_min, t_max) = (b.read(query.t_min), b.read(query.committed.t));
        let (is_past_start, is_before_end) =
            (b.binary(Alu::FLt, t_min, t), b.binary(Alu::FLt, t, t_max));
        let is_within = b.binary(Alu::And, is_past_start, is_before_end);

        let instance = InstanceFlags(b.read(query.instance_flags));
        let (is_negative, flips) =
            (b.binary_with(Alu::SLt, determinant, 0), instance.flips_facing(b));
        let is_back = b.binary(Alu::Xor, is_negative, flips);
        let (is_skipped, is_culled) = (
            self.flags.has(b, RayFlags::SKIP_TRIANGLES),
            self.flags.culls_face(b, instance, is_back),
        );
        let is_dropped = b.binary(Alu::Or, is_skipped, is_culled);
        let is_hit = and_not(b, is_within, is_dropped);
        self.leaf(b, is_hit, pointer, TRIANGLE, |b, is_opaque| {
            let [front, back] = [FRONT_FACE, FRONT_FACE + 1].map(|kind| b.u32(kind));
            let kind = b.select(is_back, back, front);
            query.report(b, t, kind);
            for (variable, scaled) in candidate.barycentrics.into_iter().zip([i, j]) {
                let barycentric = b.binary(Alu::FMul, scaled, scale);
                b.write(variable, barycentric);
            }
            let is_decided =
                if self.search.asks_about_triangles { is_opaque } else { b.bool(true) };
            b.either(is_decided, |b| query.commit(b), |b| self.stop(b));
        });
    }

    fn procedural(&self, b: &mut Builder, pointer: Value) {
        let is_skipped = self.flags.has(b, RayFlags::SKIP_AABBS);
        let is_hit = b.unary(Alu::Not, is_skipped);
        self.leaf(b, is_hit, pointer, PROCEDURAL, |b, is_opaque| {
            let [one, zero] = [1, 0].map(|it| b.u32(it));
            let is_opaque = b.select(is_opaque, one, zero);
            b.write(self.query.is_opaque, is_opaque);
            self.stop(b);
        });
    }

    /// Makes a leaf that `is_hit` the candidate, unless its opacity culls it, and then runs `decide`.
    fn leaf(
        &self,
        b: &mut Builder,
        is_hit: Value,
        pointer: Value,
        ty: u32,
        decide: impl FnOnce(&mut Builder, Value),
    ) {
        b.when(is_hit, |b| {
            let geometry = Node::at(b, pointer).word(b, leaf::GEOMETRY);
            let instance = InstanceFlags(b.read(self.query.instance_flags));
            let is_opaque = self.flags.is_opaque(b, instance, geometry);
            let is_culled = self.flags.culls_opacity(b, is_opaque);
            let counts = b.unary(Alu::Not, is_culled);
            b.when(counts, |b| {
                b.write(self.query.candidate.leaf, pointer);
                set(b, self.query.candidate.ty, ty);
                decide(b, is_opaque);
            });
        });
    }

    fn stop(&self, b: &mut Builder) {
        let yes = b.bool(true);
        b.write(self.has_candidate, yes);
        b.exit(self.done);
    }
}
