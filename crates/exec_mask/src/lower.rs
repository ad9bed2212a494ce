//! One walk over the structured blocks, which writes the masked ones.
//!
//! The walk hands each terminator and each end of a construct to [`ControlFlow`], and the
//! pseudo-instructions of a pixel shader to [`pixel_shader`]. All others stay as they are.

mod control_flow;
mod input;
mod pixel_shader;
mod scalar_phis;
mod stack;
mod variables;

use lanefold_cfg::{Block, BranchKind, ConstructKind, Constructs, Event, Function};
use lanefold_ir::{Inst, Pseudo};

use self::control_flow::ControlFlow;
use self::input::InputCfg;
use crate::repair_ssa::Aliases;
use crate::scheme::Scheme;
use crate::waiting::WaitingLanes;
use crate::writer::Writer;

/// Replaces the blocks of `function`. The result needs [SSA repair](crate::repair_ssa).
pub(crate) fn lower(
    function: &mut Function,
    constructs: &Constructs,
    waiting: &WaitingLanes<'_>,
    scheme: Scheme,
) -> Aliases {
    let blocks = (0..function.block_count()).map(Block::new);
    let input = InputCfg::take(function, constructs, waiting);
    let mut flow = ControlFlow::new(input, Writer::new(function), scheme);
    blocks.for_each(|block| lower_block(&mut flow, constructs, block));

    // A function that never reaches its end leaves constructs open.
    pixel_shader::end_dangling_exact_region(&mut flow);
    while !flow.stack.is_empty() {
        flow.end_construct();
        pixel_shader::end_dangling_exact_region(&mut flow);
    }
    flow.into_aliases()
}

/// Whether `inst` is lowered to mask arithmetic, in the middle of its block.
pub(crate) fn clobbers_scc(inst: &Inst) -> bool {
    use Pseudo::*;
    matches!(inst.pseudo(), Some(Discard | Demote | IsHelper | WasHelper | EnterWqm | EnterExact))
}

fn lower_block(flow: &mut ControlFlow<'_>, constructs: &Constructs, block: Block) {
    if flow.input.is_folded(block) {
        return;
    }
    for event in constructs.events(block) {
        match event {
            Event::Else(_) => {
                pixel_shader::end_dangling_exact_region(flow);
                flow.begin_else();
            }
            Event::Close(_) => {
                pixel_shader::end_dangling_exact_region(flow);
                flow.end_construct();
            }
            _ => {}
        }
    }
    let (mut insts, phis) = flow.input.begin_block(block);
    flow.out.insts().reserve(insts.len());
    for inst in insts.drain(..).skip(phis) {
        flow.out.line = inst.line();
        match inst.pseudo() {
            Some(Pseudo::Jump | Pseudo::Branch | Pseudo::End) => {
                lower_terminator(flow, constructs, block, &inst);
            }
            Some(Pseudo::Discard) => pixel_shader::discard(flow, inst.operands()[0]),
            Some(Pseudo::Demote) => pixel_shader::demote(flow, inst.operands()[0]),
            Some(Pseudo::IsHelper | Pseudo::WasHelper) => pixel_shader::query_helpers(flow, &inst),
            Some(Pseudo::EnterWqm) => pixel_shader::enter_wqm(flow),
            Some(Pseudo::EnterExact) => pixel_shader::enter_exact(flow),
            Some(Pseudo::LeaveWqm) => pixel_shader::leave_wqm(flow),
            _ => {
                flow.branch_if_exec_empty(Pseudo::Skip);
                flow.out.append(inst);
            }
        }
    }
    flow.input.end_block(insts);
}

fn lower_terminator(
    flow: &mut ControlFlow<'_>,
    constructs: &Constructs,
    block: Block,
    inst: &Inst,
) {
    match constructs.branch_kind(block) {
        BranchKind::Enter(construct) => match constructs[construct].kind() {
            ConstructKind::UniformIf => flow.begin_uniform_if(construct),
            ConstructKind::DivergentIf => flow.begin_divergent_if(construct, inst.operands()[0]),
            ConstructKind::Loop => flow.begin_loop(construct),
            _ => flow.begin_scope(Some(construct)),
        },
        BranchKind::Exit(construct) => flow.exit(flow.stack.level_of(construct), Some(block)),
        BranchKind::BackEdge(_) => flow.back_edge(),
        _ => _ = flow.out.terminate(Pseudo::End, &[]),
    }
}
