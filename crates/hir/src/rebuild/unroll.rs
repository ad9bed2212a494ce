//! Loop unrolling: computes trip counts, and decides which loops to unroll fully.
//!
//! A trip count is found by evaluating the few instructions that one of the loop's exits depends
//! on. It is only a heuristic: if the exit is not taken when it should be, the rest is built as a
//! loop.
//!
//! A loop around one that stays spends its time there, so it is unrolled only to enable SROA.

use lanefold_entity::SideTable;
use smallvec::SmallVec;

use super::exits::Exits;
use super::memory::array_of;
use super::sroa::SELECT_LIMIT;
use crate::analysis::{Construct, Nesting};
use crate::constant_fold::evaluate;
use crate::ir::*;

/// How far a loop may grow: in iterations, and in instructions over all iterations.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Limit {
    iterations: usize,
    size: usize,
}

/// For a loop that is to stay, unless it does not repeat.
const NEVER: Limit = Limit { iterations: 1, size: usize::MAX };
/// For a loop that gains only the cost of its branches.
const PLAIN: Limit = Limit { iterations: 32, size: 800 };
/// For a loop that indexes a private array, which may then leave memory.
const ENABLES_SROA: Limit = Limit { iterations: 128, size: 8_000 };
/// For a loop whose source asks for it.
const HINTED: Limit = Limit { iterations: 1024, size: 100_000 };
/// No loop is unrolled once this many instructions have been copied, whatever became of them.
pub(super) const SHADER_LIMIT: usize = 400_000;
/// The most instructions that an exit's condition may depend on.
const SLICE_LIMIT: usize = 24;

/// Selects are worth unrolling for if they make up more than one part in so many of a loop.
const SELECT_SHARE: usize = 4;

/// The loops from whose induction variables alone a value follows: a bit for each depth of nesting.
type InductionLoops = Option<u32>;

/// The cost model, with a summary of each loop.
pub(super) struct Unroller<'a> {
    body: &'a Body,
    floats: FloatControls,
    summaries: SideTable<Construct, Summary>,
}

#[derive(Clone, Default)]
struct Summary {
    /// Its instructions, with the loops inside it unrolled as far as can be foreseen.
    size: usize,
    keeps_inner_loop: bool,
    /// How many elements of small arrays it reaches by an index that unrolling would make constant.
    selects: usize,
    /// Whether it reaches a large array in that way.
    avoids_scratch: bool,
    /// The conditions that are tested in every iteration, each with the value that exits the loop.
    exit_conditions: SmallVec<[(Value, bool); 2]>,
}

impl<'a> Unroller<'a> {
    pub(super) fn new(body: &'a Body, exits: &Exits<'_>, floats: FloatControls) -> Self {
        let mut unroller = Self { body, floats, summaries: SideTable::new() };
        let nesting = &exits.nesting;
        let mut induction = SideTable::<Value, InductionLoops>::new();
        // The loops that are open, outermost first.
        let mut open = Vec::new();
        for value in body.values().take_while(|_| !nesting.constructs.is_empty()) {
            let Some(innermost) = nesting.innermost_loop(value) else { continue };
            let of = |&arg: &Value| body.constant(arg).map(|_| 0).or(induction[arg]);
            let summary = &mut unroller.summaries[innermost];
            match body[value].op {
                Op::Loop(_) => open.push(innermost),
                Op::Phi if nesting.construct(value) == innermost => {
                    let own = 1_u32.checked_shl(open.len() as u32 - 1);
                    induction[value] = of(&body.args(value)[0]).zip(own).map(|(a, b)| a | b);
                }
                Op::Alu(_) => {
                    summary.size += 1;
                    let mut args = body.args(value).iter();
                    if !body.arrays.is_empty()
                        && let Some(all) = args.try_fold(0, |all, arg| Some(all | of(arg)?))
                    {
                        induction[value] = Some(all);
                    }
                }
                Op::Load(access) | Op::Store(access) if access.space == Space::Private => {
                    let depths = of(&body.args(value)[1]).unwrap_or(0);
                    let is_large = array_of(body, value)
                        .is_some_and(|array| body.arrays[array].bytes > SELECT_LIMIT);
                    for (_, &around) in
                        (0..u32::BITS).zip(&open).filter(|(n, _)| depths >> n & 1 != 0)
                    {
                        unroller.summaries[around].selects += usize::from(access.count);
                        unroller.summaries[around].avoids_scratch |= is_large;
                    }
                }
                Op::If(_) if nesting[nesting.construct(value)].parent == Some(innermost) => {
                    for (branch, truth) in
                        exits.branches(nesting.construct(value)).iter().zip([true, false])
                    {
                        summary.exit_conditions.extend(
                            exits.always_exits(*branch).then(|| (body.args(value)[0], truth)),
                        );
                    }
                }
                Op::EndLoop => {
                    open.pop();
                    if let Some(&outer) = open.last() {
                        unroller.add_to_outer_loop(exits, innermost, outer);
                    }
                }
                Op::Phi | Op::Result(_) | Op::Descriptor(_) => {}
                op => summary.size += usize::from(!op.is_control()),
            }
        }
        unroller
    }

    /// How often to repeat the body of a loop, if at all. `known` gives constants from before it.
    pub(super) fn unroll_count(
        &self,
        exits: &Exits<'_>,
        construct: Construct,
        known: impl Fn(Value) -> Option<u64>,
    ) -> Option<usize> {
        let (opener, summary) = (exits.nesting[construct].opener, &self.summaries[construct]);
        let (size, is_leaf) = (summary.size.max(1), !summary.keeps_inner_loop);
        let indexes = summary.selects > 0;
        let limit = match self.body[opener].op {
            Op::Loop(LoopHint::Unroll) if is_leaf || indexes => HINTED,
            Op::Loop(LoopHint::None) if indexes => ENABLES_SROA,
            Op::Loop(LoopHint::None) if is_leaf => PLAIN,
            _ => NEVER,
        };
        let max = limit.iterations.min(limit.size / size).max(1);
        let counts = summary.exit_conditions.iter().filter_map(|&(condition, exits_on)| {
            let slice = self.slice(&exits.nesting, opener, condition)?;
            self.trip_count(opener, &slice, (condition, exits_on), max, &known)
        });
        counts.min().filter(|&iterations| {
            let is_small = iterations <= 1
                || (iterations <= PLAIN.iterations && iterations * size <= PLAIN.size);
            let selects = summary.selects * iterations;
            limit != ENABLES_SROA
                || is_small
                || summary.avoids_scratch
                || selects * SELECT_SHARE >= size
        })
    }

    fn add_to_outer_loop(&mut self, exits: &Exits<'_>, inner: Construct, outer: Construct) {
        let iterations = self.unroll_count(exits, inner, |value| self.body.constant(value));
        let Summary { size, keeps_inner_loop, .. } = self.summaries[inner];
        let outer = &mut self.summaries[outer];
        outer.size += size * iterations.unwrap_or(1);
        outer.keeps_inner_loop |= keeps_inner_loop || iterations.is_none();
    }

    /// How often the loop repeats, up to `max` times, before `condition` has the value `exits_on`.
    fn trip_count(
        &self,
        opener: Value,
        slice: &[Value],
        (condition, exits_on): (Value, bool),
        max: usize,
        known: &impl Fn(Value) -> Option<u64>,
    ) -> Option<usize> {
        let body = self.body;
        let position = |value: Value| slice.binary_search(&value).expect("a slice is closed");
        let mut bits = [0; SLICE_LIMIT];
        for iteration in 0..=max {
            let previous = bits;
            for (index, &value) in slice.iter().enumerate() {
                let args = body.args(value);
                bits[index] = match body[value].op {
                    _ if value < opener => known(value)?,
                    Op::Alu(op) => {
                        let operand = |n: usize| args.get(n).map_or(0, |&arg| bits[position(arg)]);
                        let from = body[args[0]].ty;
                        evaluate(op, body[value].ty, from, [0, 1, 2].map(operand), self.floats)?
                    }
                    _ if iteration == 0 => bits[position(args[0])],
                    _ => previous[position(args[1])],
                };
            }
            if (bits[position(condition)] != 0) == exits_on {
                return Some(iteration);
            }
        }
        None
    }

    /// The backward slice of `condition`, in order, if inside the loop that is arithmetic and its
    /// phis.
    fn slice(
        &self,
        nesting: &Nesting,
        opener: Value,
        condition: Value,
    ) -> Option<SmallVec<[Value; SLICE_LIMIT]>> {
        let body = self.body;
        let is_own_phi = |value| {
            matches!(body[value].op, Op::Phi) && nesting[nesting.construct(value)].opener == opener
        };
        let mut slice = SmallVec::from_slice(&[condition]);
        let mut next = 0;
        while let Some(&value) = slice.get(next) {
            next += 1;
            if value < opener {
                continue;
            }
            if !is_own_phi(value) && !matches!(body[value].op, Op::Alu(_)) {
                return None;
            }
            for arg in body.args(value) {
                if !slice.contains(arg) {
                    slice.push(*arg);
                }
            }
            if slice.len() > SLICE_LIMIT {
                return None;
            }
        }
        slice.sort_unstable();
        Some(slice)
    }
}
