//! The state of a search, and the steps of it that a shader asks for.

use lanefold_hir::{Access, Alu, AluBuilder, Builder, Space, Type, Value, Variable};
use lanefold_isa::bvh::NO_NODE;
use lanefold_object::rays::ROOT;

use crate::flags::RayFlags;
use crate::node;

/// SPIR-V's types of committed intersection. A candidate's is one less.
pub(crate) const TRIANGLE: u32 = 1;
pub(crate) const PROCEDURAL: u32 = 2;

/// What a search starts from.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "these are the operands of `OpRayQueryInitializeKHR`")]
pub struct Ray {
    /// The address of the acceleration structure, or zero.
    pub structure: Value,
    pub flags: Value,
    pub cull_mask: Value,
    pub origin: [Value; 3],
    pub t_min: Value,
    pub direction: [Value; 3],
    pub t_max: Value,
}

/// One of the two hits that a search holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hit {
    /// The one that the shader is asked about.
    Candidate,
    /// The closest that has been accepted.
    Committed,
}

/// A search for what a ray hits, in variables.
#[derive(Clone, Debug)]
pub struct Query {
    /// The base of the structure of instances.
    pub(crate) top: Variable,
    /// That of the structure which is being searched.
    pub(crate) base: Variable,
    pub(crate) candidate: HitState,
    /// While there is none, its distance is the ray's end.
    pub(crate) committed: HitState,
    pub(crate) flags: Variable,
    pub(crate) cull_mask: Variable,
    pub(crate) t_min: Variable,
    pub(crate) world: Line,
    /// The ray in the space of the structure which is being searched.
    pub(crate) local: Line,
    pub(crate) inverse_direction: [Variable; 3],
    /// The node to visit next, unless that is on the stack.
    pub(crate) node: Variable,
    /// The bytes on the stack, and how many of those were there when the instance was entered.
    pub(crate) stack_bytes: Variable,
    pub(crate) stack_floor: Variable,
    pub(crate) instance_flags: Variable,
    pub(crate) is_opaque: Variable,
    /// All of them, as they lie in memory.
    variables: Vec<(Variable, Type)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Line {
    pub(crate) origin: [Variable; 3],
    pub(crate) direction: [Variable; 3],
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct HitState {
    /// The whole pointer to its node.
    pub(crate) leaf: Variable,
    /// The pointer to its instance.
    pub(crate) instance: Variable,
    /// Nothing, [`TRIANGLE`] or [`PROCEDURAL`].
    pub(crate) ty: Variable,
    pub(crate) t: Variable,
    /// SPIR-V's hit kind.
    pub(crate) kind: Variable,
    pub(crate) barycentrics: [Variable; 2],
}

impl Query {
    /// What it takes in memory.
    pub const BYTES: u32 = 176;

    /// A search that is undefined until it is initialized. It lasts until the innermost construct ends.
    pub fn new(b: &mut Builder) -> Self {
        let mut variables = Vec::new();
        let mut add = |ty| variables.push_mut((b.local(ty), ty)).0;
        let [top, base, candidate, committed] = [Type::B64; 4].map(&mut add);
        let mut word = || add(Type::B32);
        let [candidate, committed] = [candidate, committed].map(|leaf| {
            let [instance, ty, t, kind, i, j] = [(); 6].map(|()| word());
            HitState { leaf, instance, ty, t, kind, barycentrics: [i, j] }
        });
        let [origin, direction, local_origin, local_direction, inverse_direction] =
            [(); 5].map(|()| [(); 3].map(|()| word()));
        Self {
            top,
            base,
            candidate,
            committed,
            flags: word(),
            cull_mask: word(),
            t_min: word(),
            world: Line { origin, direction },
            local: Line { origin: local_origin, direction: local_direction },
            inverse_direction,
            node: word(),
            stack_bytes: word(),
            stack_floor: word(),
            instance_flags: word(),
            is_opaque: word(),
            variables,
        }
    }

    /// Runs `step` on the search that lies at `offset` of a private array, and stores what it changes.
    pub fn in_memory<T>(
        b: &mut Builder,
        (array, offset): (Value, Value),
        step: impl FnOnce(&mut Builder, &Self) -> T,
    ) -> T {
        b.begin_scope();
        let (query, mut end) = (Self::new(b), 0);
        let load = |&(variable, ty): &(Variable, Type)| {
            let access = Access { offset: end, ..Access::new(Space::Private, ty, 1) };
            let value = b.load(access, Some(array), offset)[0];
            b.write(variable, value);
            end += ty.bytes();
            (variable, access, value)
        };
        let loaded = Vec::from_iter(query.variables.iter().map(load));
        debug_assert!(end <= Self::BYTES);
        let result = step(b, &query);
        for (variable, access, before) in loaded {
            let value = b.read(variable);
            if value != before {
                b.store(access, Some(array), offset, &[value]);
            }
        }
        b.end_scope();
        result
    }

    /// Each variable that it is made of, with its type.
    pub fn variables(&self) -> &[(Variable, Type)] {
        &self.variables
    }

    /// Takes the ray. The search may [start](Self::start) later.
    pub fn set_ray(&self, b: &mut Builder, ray: &Ray) {
        let top = node::base_of(b, ray.structure);
        let cull_mask = b.binary_with(Alu::Shl, ray.cull_mask, 24);
        b.write(self.top, top);
        b.write(self.flags, ray.flags);
        b.write(self.cull_mask, cull_mask);
        b.write(self.t_min, ray.t_min);
        b.write(self.committed.t, ray.t_max);
        self.world.write(b, ray.origin, ray.direction);
    }

    /// Goes to the root, with no hit.
    pub fn start(&self, b: &mut Builder) {
        let top = b.read(self.top);
        let is_null = b.binary_with(Alu::IEq, top, 0);
        let [none, root, zero] = [NO_NODE, ROOT, 0].map(|bits| b.u32(bits));
        let first = b.select(is_null, none, root);
        b.write(self.node, first);
        b.write(self.stack_bytes, zero);
        b.write(self.committed.ty, zero);
        self.leave_instance(b);
    }

    /// Points the committed hit at the root, so that a question about it after a miss reads memory
    /// that exists. The answer means nothing.
    pub fn commit_root(&self, b: &mut Builder) {
        let (top, root) = (b.read(self.top), b.u32(ROOT));
        b.write(self.committed.leaf, top);
        b.write(self.committed.instance, root);
    }

    /// Ends the search.
    pub fn terminate(&self, b: &mut Builder) {
        set(b, self.node, NO_NODE);
        set(b, self.stack_bytes, 0);
    }

    /// Accepts the candidate.
    pub fn commit(&self, b: &mut Builder) {
        let Self { candidate, committed, .. } = self;
        for (from, to) in candidate.variables().into_iter().zip(committed.variables()) {
            let value = b.read(from);
            b.write(to, value);
        }
        let is_last = self.flags(b).has(b, RayFlags::TERMINATE_ON_FIRST_HIT);
        b.when(is_last, |b| self.terminate(b));
    }

    /// Gives a procedural candidate its distance and its hit kind.
    pub fn report(&self, b: &mut Builder, t: Value, kind: Value) {
        b.write(self.candidate.t, t);
        b.write(self.candidate.kind, kind);
    }

    /// The ray's flags.
    pub fn flags(&self, b: &mut Builder) -> RayFlags {
        RayFlags(b.read(self.flags))
    }

    pub(crate) fn hit(&self, hit: Hit) -> &HitState {
        match hit {
            Hit::Candidate => &self.candidate,
            Hit::Committed => &self.committed,
        }
    }

    pub(crate) fn leave_instance(&self, b: &mut Builder) {
        let (top, [origin, direction]) = (b.read(self.top), self.world.read(b));
        self.search_in(b, top, origin, direction);
        set(b, self.stack_floor, u32::MAX);
    }

    pub(crate) fn search_in(
        &self,
        b: &mut Builder,
        base: Value,
        origin: [Value; 3],
        direction: [Value; 3],
    ) {
        b.write(self.base, base);
        self.local.write(b, origin, direction);
        for (variable, x) in self.inverse_direction.into_iter().zip(direction) {
            let inverse = b.unary(Alu::FRcp, x);
            b.write(variable, inverse);
        }
    }
}

impl Line {
    pub(crate) fn read(self, b: &mut Builder) -> [[Value; 3]; 2] {
        [self.origin, self.direction].map(|vector| vector.map(|it| b.read(it)))
    }

    fn write(self, b: &mut Builder, origin: [Value; 3], direction: [Value; 3]) {
        let pairs = self.origin.into_iter().zip(origin);
        pairs.chain(self.direction.into_iter().zip(direction)).for_each(|(it, x)| b.write(it, x));
    }
}

impl HitState {
    fn variables(self) -> [Variable; 7] {
        let Self { leaf, instance, ty, t, kind, barycentrics: [i, j] } = self;
        [leaf, instance, ty, t, kind, i, j]
    }
}

pub(crate) fn set(b: &mut Builder, variable: Variable, bits: u32) {
    let constant = b.u32(bits);
    b.write(variable, constant);
}
