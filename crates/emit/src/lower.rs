//! Lowering to hardware instructions: lays blocks end to end, and expands pseudo-instructions.

mod barrier;
mod cross_lane;
mod epilogue;
mod spill;
mod writer;

use lanefold_cfg::{Block, Function, Graph};
use lanefold_ir::{Def, Inst, Operand, Pseudo, Reg, RegClass, RegRange};
use lanefold_isa::{Opcode, Quirk};
use lanefold_object::Interface;

use crate::encode::OpcodeCache;
use crate::error::Error;
use crate::origin::Origin;
use crate::stream::{Accesses, InstFlags, Label, Stream};
use epilogue::Epilogue;
use spill::Scratch;
use writer::{Writer, dword};

/// Fills the stream with the code of `function`, and says how many SGPRs that names.
pub(crate) fn lower(
    function: &Function,
    interface: &mut Interface,
    stream: &mut Stream,
    opcode_cache: &mut OpcodeCache,
) -> Result<u32, Error> {
    let (target, resources) = (function.target(), function.resources());
    if resources.sgprs > target.addressable_sgprs() || resources.vgprs > target.addressable_vgprs()
    {
        return Err(Error::TooManyRegisters);
    }
    // A block's label has the block's own number.
    function.blocks().for_each(|_| _ = stream.new_label());
    let mut out = Writer::new(function, stream, opcode_cache);
    let mut epilogue = Epilogue::new(&mut out, function, interface);
    pad_user_sgprs(&mut out, interface);
    let scratch = Scratch::set_up(&mut out, function, interface)?;

    for block in function.blocks() {
        out.stream.bind(label(block));
        for (index, inst) in function[block].insts().iter().enumerate() {
            out.origin = Origin::new(block, index);
            epilogue.before(&mut out, inst);
            match inst.pseudo() {
                Some(Pseudo::Start | Pseudo::LogicalStart | Pseudo::LogicalEnd) => {}
                Some(Pseudo::Jump | Pseudo::Branch | Pseudo::Skip) => {
                    branch(&mut out, function, block, inst)
                }
                Some(Pseudo::End) => epilogue.end(&mut out),
                Some(Pseudo::EndIfNone) => epilogue.end_if_none(&mut out),
                Some(Pseudo::Barrier) => barrier::lower(&mut out, inst, function),
                Some(Pseudo::Spill) => scratch.spill(&mut out, inst),
                Some(Pseudo::Reload) => scratch.reload(&mut out, inst),
                Some(Pseudo::Scan) => cross_lane::scan(&mut out, inst),
                Some(Pseudo::Shuffle) => cross_lane::shuffle(&mut out, inst),
                Some(Pseudo::ConstantAddress) => constant_address(&mut out, inst),
                _ => out.push(inst),
            }
        }
    }
    epilogue.finish(&mut out);
    out.finish()?;
    Ok(scratch.sgprs())
}

/// Padding pushes the system SGPRs up, so they are moved back to where the code expects them.
fn pad_user_sgprs(out: &mut Writer, interface: &mut Interface) {
    let system = interface.first_system_sgpr()..interface.launch_sgprs(out.target, false);
    let padding = interface.pad_user_sgprs(out.target, out.wave);
    let sgpr = |index| RegRange::new(Reg::sgpr(index), RegClass::S1);
    for index in system.filter(|_| padding > 0) {
        out.op(Opcode::s_mov_b32, &[sgpr(index).into()], &[sgpr(index + padding).into()]);
    }
}

fn label(block: Block) -> Label {
    Label::new(block.index())
}

/// Branches to the successors of `block`, falling through where one comes next.
fn branch(out: &mut Writer, function: &Function, block: Block, inst: &Inst) {
    use Opcode::*;
    let next = Block::new(block.index() + 1);
    let last = match (function[block].successors(Graph::Linear), inst.operands()) {
        (&[only], _) => only,
        (&[if_set, if_zero], &[condition]) => {
            let [on_set, on_zero] = match condition.reg() {
                Some(Reg::SCC) => [s_cbranch_scc1, s_cbranch_scc0],
                Some(Reg::EXEC) => [s_cbranch_execnz, s_cbranch_execz],
                Some(Reg::VCC) => [s_cbranch_vccnz, s_cbranch_vccz],
                _ => return out.refuse(inst, "a branch tests SCC, exec or vcc"),
            };
            let [corrupts, lags] =
                [Quirk::VcczCorruption, Quirk::VcczPartialWrite].map(|it| out.target.has(it));
            if on_set == s_cbranch_vccnz && (corrupts || lags) {
                out.await_accesses(if corrupts { Accesses::SCALAR } else { Accesses::empty() });
                out.op(s_mov_b64, &[Def::register(Reg::VCC, RegClass::S2)], &[condition]);
            }
            let (opcode, taken, other) =
                if if_set == next { (on_zero, if_zero, if_set) } else { (on_set, if_set, if_zero) };
            out.branch(opcode, &[condition], label(taken));
            other
        }
        _ => return out.refuse(inst, "its operands do not match the block's successors"),
    };
    if last != next {
        out.branch(s_branch, &[], label(last));
    }
}

/// Constants follow the code, so their address is the program counter plus a distance, which is
/// filled in once the code is laid out.
fn constant_address(out: &mut Writer, inst: &Inst) {
    /// Any value that takes a literal word, to be replaced by the offset.
    const PLACEHOLDER: u32 = 1 << 20;
    let (Some(address), Some(offset)) = (
        inst.defs().first().and_then(|it| it.reg_range()),
        inst.operands().first().and_then(|it| it.bits()),
    ) else {
        return out.refuse(inst, "it needs a result and a constant");
    };
    let [low, high] = [0, 1].map(|index| dword(address, index));
    out.op(Opcode::s_getpc_b64, &[address.into()], &[]);
    out.flag_last(InstFlags::BUNDLED_WITH_NEXT);
    out.op(
        Opcode::s_add_u32,
        &[low.into(), Def::SCC],
        &[low.into(), Operand::constant(PLACEHOLDER)],
    );
    out.flag_last(InstFlags::CONSTANT_OFFSET);
    out.replace_last_word(offset as u32);
    if out.target.has(Quirk::UnsignedProgramCounter) {
        out.op(Opcode::s_sext_i32_i16, &[high.into()], &[high.into()]);
    }
    out.op(
        Opcode::s_addc_u32,
        &[high.into(), Def::SCC],
        &[high.into(), Operand::constant(0), Operand::SCC],
    );
}
