//! Loop-invariant code motion (LICM), within a budget of registers that must then live through the
//! loop.
//!
//! ```text
//! loop                         %square = imul %n, %n
//!   %square = imul %n, %n      loop
//!   %x = iadd %i, %square        %x = iadd %i, %square
//! ```

use lanefold_entity::{BitSet, SideTable};

use super::{Usage, registers, with_results};
use crate::analysis::{Construct, Nesting, likely_divergent};
use crate::ir::*;

/// How many more scalar and vector registers a loop may occupy for its invariants.
const BUDGET: [i32; 2] = [24, 4];

pub(super) fn hoist(body: &Body, nesting: &Nesting, usages: &[Usage], anchors: &mut [Value]) {
    let mut divergent: Option<BitSet<Value>> = None;
    let mut pressure = SideTable::<Construct, [i32; 2]>::new();
    // Whether every lane that enters the innermost loop gets this far.
    let mut must_execute = false;
    for value in body.values() {
        let op = body[value].op;
        if op.is_control() || op.has_side_effects() {
            must_execute = matches!(op, Op::Loop(_)) || (must_execute && op == Op::Scope);
        }
        let Some(target) = outermost_loop(body, nesting, anchors, value, must_execute) else {
            continue;
        };
        let divergent = divergent.get_or_insert_with(|| likely_divergent(body));
        let mut after = pressure[target];
        for result in with_results(body, value) {
            after[usize::from(divergent.contains(result))] += registers(body[result].ty);
        }
        for &arg in body.args(value) {
            if usages[arg.index()].count == 1 && body.constant(arg).is_none() {
                after[usize::from(divergent.contains(arg))] -= registers(body[arg].ty);
            }
        }
        if after.iter().zip(BUDGET).all(|(&pressure, budget)| pressure <= budget) {
            pressure[target] = after;
            with_results(body, value).for_each(|it| anchors[it.index()] = nesting[target].opener);
        }
    }
}

/// The outermost loop that `value` can leave, if it runs in every iteration of each that it leaves.
/// A load leaves only its own loop, and only if it `must_execute`, as an exit before it may guard
/// it.
#[inline]
fn outermost_loop(
    body: &Body,
    nesting: &Nesting,
    anchors: &[Value],
    value: Value,
    must_execute: bool,
) -> Option<Construct> {
    let (innermost, args) = (nesting.innermost_loop(value)?, body.args(value));
    let ready = args.iter().map(|arg| anchors[arg.index()]).max()?;
    match body[value].op {
        Op::Alu(_) | Op::MultiAlu(_) => {}
        Op::Descriptor(_) if body.constant(args[0]).is_some() => {}
        Op::Load(access) if must_execute && access.flags.contains(AccessFlags::READ_ONLY) => {
            return (nesting[innermost].opener >= ready).then_some(innermost);
        }
        _ => return None,
    }
    let kind = |construct: &Construct| body[nesting[*construct].opener].op;
    (nesting.constructs_around(value))
        .take_while(|around| nesting[*around].opener >= ready && !matches!(kind(around), Op::If(_)))
        .filter(|around| matches!(kind(around), Op::Loop(_)))
        .last()
}
