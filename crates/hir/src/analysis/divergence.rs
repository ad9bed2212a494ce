//! Divergence (uniformity) analysis: finds the values that may differ between the active lanes, and
//! the constructs at which lanes may diverge.
//!
//! Divergence spreads from its sources along uses, and through control flow by four rules:
//!
//! - An `if` is divergent if its condition is, and a scope if one of its exits is. So are their
//!   phis.
//! - An exit is divergent if it leaves a divergent construct, as some lanes may be waiting at that
//!   one's end.
//! - A loop is divergent if such a construct lies inside it and has an exit that leaves the loop.
//! - Whatever uses a value of a divergent loop after that loop is divergent: each lane sees the
//!   value of its own last iteration. This is *temporal divergence*.
//!
//! Each instruction enters the worklist at most once.

use lanefold_entity::{BitSet, SideTable};

use super::nesting::{Construct, Nesting};
use super::uses::Uses;
use crate::ir::*;

#[derive(Debug)]
pub(crate) struct Divergence {
    /// Values, exits, and the markers that open constructs.
    pub(crate) divergent: BitSet<Value>,
    /// The operands that read a value after its divergent loop: a user and an operand's index.
    pub(crate) temporal_uses: Vec<(Value, usize)>,
}

struct Solver<'a> {
    body: &'a Body,
    nesting: &'a Nesting,
    /// Every exit, in order.
    exits: Vec<Value>,
    /// For each loop, the operands that read its values after it.
    uses_after: SideTable<Construct, Vec<(Value, usize)>>,
    worklist: Vec<Value>,
    found: Divergence,
}

impl Divergence {
    pub(crate) fn new(body: &Body, nesting: &Nesting, uses: &Uses) -> Self {
        let found = Self { divergent: BitSet::with_len(body.len()), temporal_uses: Vec::new() };
        let (exits, worklist, uses_after) = Default::default();
        let mut solver = Solver { body, nesting, exits, uses_after, worklist, found };
        solver.seed();
        while let Some(value) = solver.worklist.pop() {
            match body[value].op {
                Op::If(_) | Op::Scope => solver.propagate_from_branch(nesting.construct(value)),
                Op::Exit(scope) => solver.mark(scope),
                Op::Loop(_) => solver.propagate_from_loop(nesting.construct(value)),
                _ => uses.of(value).iter().for_each(|&user| solver.mark_user(user)),
            }
        }
        solver.found
    }
}

impl Solver<'_> {
    fn seed(&mut self) {
        let Self { body, nesting, .. } = *self;
        let has_loops = nesting.constructs.values().any(|construct| construct.in_loop.is_some());
        for value in body.values() {
            match body[value].op {
                Op::Exit(_) => self.exits.push(value),
                op if is_source(op) => self.mark(value),
                _ => {}
            }
            for (index, &arg) in body.args(value).iter().enumerate().take_while(|_| has_loops) {
                if nesting.innermost_loop(arg).is_none() {
                    continue;
                }
                let position = nesting.use_position(body, value, index);
                for exited in nesting.loops_around(arg).take_while(|&l| nesting[l].end < position) {
                    self.uses_after[exited].push((value, index));
                }
            }
        }
    }

    #[inline]
    fn mark(&mut self, value: Value) {
        if self.found.divergent.insert(value) {
            self.worklist.push(value);
        }
    }

    /// Records that an operand of `user` is divergent.
    #[inline]
    fn mark_user(&mut self, user: Value) {
        if !is_always_uniform(self.body[user].op) {
            self.mark(user);
        }
    }

    /// Propagates from an `if` or a scope at whose end some lanes wait for others.
    fn propagate_from_branch(&mut self, construct: Construct) {
        let Self { body, nesting, .. } = *self;
        let data = &nesting[construct];
        body.phis(data.end).for_each(|phi| self.mark(phi));
        if !nesting.has_exit_past(construct) {
            return;
        }
        let [first, last] =
            [data.opener, data.end].map(|bound| self.exits.partition_point(|&exit| exit < bound));
        for index in first..last {
            let exit = self.exits[index];
            if matches!(body[exit].op, Op::Exit(scope) if scope < data.opener) {
                self.mark(exit);
            }
        }
        for exited in nesting.loops_around(data.opener).take_while(|&l| l > data.outermost_target) {
            self.mark(nesting[exited].opener);
        }
    }

    /// Propagates from a loop that lanes leave in different iterations.
    fn propagate_from_loop(&mut self, construct: Construct) {
        let uses = std::mem::take(&mut self.uses_after[construct]);
        uses.iter().for_each(|&(user, _)| self.mark_user(user));
        self.found.temporal_uses.extend(uses);
    }
}

/// A quick guess at the divergent values, for choices that only affect speed. It follows uses
/// forwards, and ignores control flow.
pub(crate) fn likely_divergent(body: &Body) -> BitSet<Value> {
    let mut divergent = BitSet::with_len(body.len());
    for value in body.values() {
        guess_divergence(body, value, &mut divergent);
    }
    divergent
}

/// Extends that guess to `value`.
#[inline(always)]
pub(crate) fn guess_divergence(body: &Body, value: Value, divergent: &mut BitSet<Value>) {
    let op = body[value].op;
    let inherits = || body.args(value).iter().any(|&arg| divergent.contains(arg));
    let is_divergent = match op {
        Op::Const(_) => false,
        Op::Alu(_) => inherits(),
        _ => is_source(op) || (inherits() && !is_always_uniform(op)),
    };
    if is_divergent {
        divergent.insert(value);
    }
}

/// Whether it is a source of divergence: lanes may get different results from equal operands.
fn is_source(op: Op) -> bool {
    use self::BuiltIn::*;
    use self::Subgroup::*;
    match op {
        Op::BuiltIn(WorkgroupId(_) | NumWorkgroups(_) | SubgroupId | SubgroupSize) => false,
        Op::BuiltIn(NumSubgroups | BaseVertex | BaseInstance | DrawIndex | ViewIndex) => false,
        Op::BuiltIn(Sgpr(_) | PrimitiveState | TaskRingEntry | PatchVertices) => false,
        Op::BuiltIn(TaskPayload | TaskPayloadRing | StreamoutCounters) => false,
        Op::BuiltIn(ProvokingVertices | LaunchSize(_) | RayLaunch) => false,
        Op::BuiltIn(ResourceHeap | SamplerHeap) => false,
        Op::InputAt(..) | Op::LoadRay(_) | Op::IntersectRay | Op::Matrix(_) => true,
        Op::Attribute(_) | Op::FirstLanes(_) | Op::LaneIndex => true,
        Op::LoadInput(_) | Op::LoadOutput(_) => true,
        Op::BuiltIn(_) | Op::Input(_) | Op::Interpolate(_) | Op::IsHelper | Op::LcssaCopy => true,
        Op::Atomic(..) | Op::Derivative(_) => true,
        // Texels arrive in a vector register, where they may as well stay.
        Op::Image(image) => {
            !matches!(image.kind, ImageKind::Size | ImageKind::Levels | ImageKind::Samples)
        }
        Op::Load(access) => matches!(access.space, Space::Private | Space::Ring),
        Op::Subgroup(Elect | InverseBallot | Mbcnt) => true,
        Op::Subgroup(InclusiveScan(_) | ExclusiveScan(_)) => true,
        Op::Subgroup(Reduce(_, cluster)) => cluster < 64,
        _ => false,
    }
}

/// Whether lanes get one result from different operands.
fn is_always_uniform(op: Op) -> bool {
    use self::Subgroup::*;
    match op {
        Op::Subgroup(Any | All | Ballot | ReadFirstLane | ReadLane | Reduce(_, 64)) => true,
        Op::Descriptor(descriptor) => !descriptor.non_uniform,
        _ => false,
    }
}
