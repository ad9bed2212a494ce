//! Sinking: moves what only one branch of an `if` uses into it, unless that raises register
//! pressure. Fragment inputs also sink to their first use.
//!
//! ```text
//! %r = frcp %x          if %c
//! if %c                   %r = frcp %x
//!   store ... %r          store ... %r
//! ```

use super::{Usage, registers, with_results};
use crate::analysis::Nesting;
use crate::ir::*;

pub(super) fn sink(
    body: &Body,
    nesting: &Nesting,
    mut usages: Vec<Usage>,
    stage: Stage,
    anchors: &mut [Value],
) {
    for value in body.values().rev() {
        let (may_sink, is_input) = match body[value].op {
            Op::Input(_) | Op::Interpolate(_) | Op::InputAt(..) => (stage == Stage::Fragment, true),
            Op::Alu(_) | Op::MultiAlu(_) => (anchors[value.index()] == value, false),
            Op::Phi => continue,
            Op::Result(_) => {
                // The uses of a result count as uses of its instruction.
                let Usage { span, has_convergent_user, .. } = usages[value.index()];
                let usage = &mut usages[body.args(value)[0].index()];
                usage.has_convergent_user |= has_convergent_user;
                span.into_iter().flat_map(<[Value; 2]>::from).for_each(|at| usage.read_at(at));
                continue;
            }
            _ => (false, false),
        };
        if may_sink
            && let Some(anchor) = latest_anchor(nesting, value, usages[value.index()], is_input)
            && (is_input || keeps_pressure(body, &usages, value, anchor))
        {
            with_results(body, value).for_each(|it| anchors[it.index()] = anchor);
        }
        for arg in body.args(value) {
            usages[arg.index()].read_at(anchors[value.index()]);
        }
    }
}

/// Starts each scope just before the first construct in it that is left by an exit.
pub(super) fn sink_scopes(body: &Body, nesting: &Nesting, anchors: &mut [Value]) {
    for (construct, data) in nesting.constructs.iter().rev() {
        if let Some(parent) = data.parent
            && body[nesting[parent].opener].op == Op::Scope
            && nesting.has_exit_past(construct)
        {
            anchors[nesting[parent].opener.index()] = anchors[data.opener.index()];
        }
    }
}

/// The last place before every use of `value` that lies in no further loop. Only an input goes
/// there even if that is no further inside an `if`.
fn latest_anchor(nesting: &Nesting, value: Value, usage: Usage, is_input: bool) -> Option<Value> {
    let (first, last) = usage.span?;
    if !is_input && nesting.in_same_construct(value, first) {
        return None;
    }
    let (mut anchor, mut best, mut is_conditional) = (first, None, false);
    let mut around = nesting.constructs_around(first).peekable();
    while let Some(construct) = around.next_if(|&around| nesting[around].opener > value) {
        let data = &nesting[construct];
        let branch_end = if anchor <= data.middle { data.middle } else { data.end };
        if usage.has_convergent_user || data.in_loop == Some(construct) {
            (best, is_conditional) = (None, false);
        } else if last <= branch_end {
            best.get_or_insert(anchor);
            is_conditional |= data.middle != data.end;
        }
        anchor = data.opener;
    }
    let parent = nesting.constructs_around(value).next();
    if around.next() != parent {
        return None;
    }
    match best {
        Some(best) if is_conditional => Some(best),
        _ => (is_input && parent.is_none()).then_some(anchor),
    }
}

/// Whether the operands whose live ranges would grow take no more registers than the results do.
fn keeps_pressure(body: &Body, usages: &[Usage], value: Value, anchor: Value) -> bool {
    let extended = body.args(value).iter().copied().filter(|&arg| {
        body.constant(arg).is_none() && usages[arg.index()].last_user < Some(anchor)
    });
    let size = |value: Value| registers(body[value].ty);
    extended.map(size).sum::<i32>() <= with_results(body, value).map(size).sum()
}
