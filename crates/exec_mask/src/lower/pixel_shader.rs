//! Transitions between WQM and exact mode, helper queries, discard and demote.
//!
//! In WQM every mask includes helper lanes, and the *live* mask tells the two apart. An exact region
//! is a scope that the helper lanes leave at once. They thus have a logical edge of their own
//! around it, and a register allocator that is right on the logical CFG keeps their values.

use lanefold_ir::{Inst, MaskOp, Operand, Pseudo};

use super::control_flow::{ControlFlow, ExitCondition};
use super::stack::{EdgeExec, ExactMasks, Mask};
use super::variables::Variable;
use crate::scheme::Scheme;

/// Enables helper lanes: for the first time, or at the end of an exact region.
pub(super) fn enter_wqm(flow: &mut ControlFlow<'_>) {
    if flow.stack.exact.is_some() {
        flow.exit(flow.stack.top_level(), None);
        return flow.end_construct();
    }
    let exec = flow.out.exec();
    let initial = flow.out.save(exec);
    flow.out.set_exec(MaskOp::Wqm, &[exec]);
    flow.out.push(Pseudo::LogicalStart, &[], &[]);
    flow.stack.exact = Some(ExactMasks { initial, live: flow.stack.variables.push(initial) });
}

/// Disables helper lanes for good.
pub(super) fn leave_wqm(flow: &mut ControlFlow<'_>) {
    let exact = flow.stack.exact.take().expect("the shader is in whole-quad mode");
    flow.out.set_exec(MaskOp::Move, &[flow.stack.variables[exact.live]]);
    flow.stack.variables.truncate(0);
}

/// Begins an exact region.
pub(super) fn enter_exact(flow: &mut ControlFlow<'_>) {
    let exact = flow.stack.exact.expect("the shader is in whole-quad mode");
    flow.begin_scope(None);
    let live = flow.stack.variables[exact.live];
    flow.exit_if(ExitCondition::IfFalse(live), flow.stack.top_level(), None);
}

/// Closes an exact region whose live lanes never reach its end, if one is open. Nothing after it
/// needs the helper lanes until the target of the live ones' exit, so they go there too.
pub(super) fn end_dangling_exact_region(flow: &mut ControlFlow<'_>) {
    let Some(region) = flow.stack.frames().last().filter(|it| it.construct.is_none()) else {
        return;
    };
    let exit_level = region.exit_level;
    flow.end_construct();
    if let Some(level) = exit_level {
        return flow.exit(level, None);
    }
    discard(flow, flow.out.exec());
    match flow.reconvergence_level() {
        Some(level) => flow.stack.add_linear_edge(level, flow.out.jump(), EdgeExec::Empty),
        None => _ = flow.out.terminate(Pseudo::End, &[]),
    }
}

pub(super) fn query_helpers(flow: &mut ControlFlow<'_>, query: &Inst) {
    let (op, operand) = match flow.stack.exact {
        Some(exact) if query.is(Pseudo::WasHelper) => (MaskOp::Not, exact.initial),
        Some(exact) => (MaskOp::Not, flow.stack.variables[exact.live]),
        None => (MaskOp::Move, flow.out.no_lanes()),
    };
    flow.out.assign(query.defs()[0], op, &[operand]);
}

/// Takes the active lanes in which `condition` is true out of every mask.
pub(super) fn discard(flow: &mut ControlFlow<'_>, condition: Operand) {
    let exec = flow.out.exec();
    let outermost = flow.stack.frames().iter().find_map(|frame| frame.mask);
    if flow.stack.exact.is_none() && outermost.is_none() {
        flow.out.set_exec(MaskOp::AndNot, &[exec, condition]);
        return flow.out.early_exit_if_no_lanes();
    }
    // The mask of all live lanes is edited last, so that SCC says whether any is left.
    let lanes = flow.out.lanes_where(exec, condition);
    let lanes = flow.out.save(lanes);
    flow.out.set_exec(MaskOp::AndNot, &[exec, lanes]);
    flow.exec_maybe_empty = true;
    flow.stack.remove_lanes(0, lanes, &mut flow.out);
    match (flow.stack.exact, outermost) {
        (Some(exact), _) => remove_live_lanes(flow, exact.live, lanes),
        (None, Some(Mask::Saved(_))) if flow.scheme == Scheme::Restore => {
            flow.out.early_exit_if_no_lanes()
        }
        (None, _) => early_exit_once_converged(flow),
    }
}

/// Takes the active lanes in which `condition` is true out of the exact masks.
pub(super) fn demote(flow: &mut ControlFlow<'_>, condition: Operand) {
    // With no need for helper lanes ahead, they may as well end.
    let Some(exact) = flow.stack.exact else { return discard(flow, condition) };
    let lanes = flow.out.lanes_where(flow.out.exec(), condition);
    remove_live_lanes(flow, exact.live, lanes);
    if let Some(region) = flow.stack.frames().iter().rposition(|frame| frame.construct.is_none()) {
        flow.exit_if(ExitCondition::IfTrue(condition), region, None);
    }
}

fn remove_live_lanes(flow: &mut ControlFlow<'_>, live: Variable, lanes: Operand) {
    let variables = &mut flow.stack.variables;
    variables[live] = flow.out.compute(MaskOp::AndNot, &[variables[live], lanes]);
    if flow.scheme == Scheme::Restore || flow.reconvergence_level().is_none() {
        flow.out.early_exit_if_no_lanes();
    } else {
        early_exit_once_converged(flow);
    }
}

/// Has the wave tested for live lanes as soon as none is waiting.
fn early_exit_once_converged(flow: &mut ControlFlow<'_>) {
    flow.stack.defer_early_exit();
    flow.early_exit_if_converged();
}
