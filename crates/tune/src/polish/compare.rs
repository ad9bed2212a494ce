//! Forms `v_cmpx`: a comparison whose only use is to narrow exec can write exec itself.
//!
//! ```text
//! vcc = v_cmp_lt_f32 v0, v1                    exec = v_cmpx_lt_f32 v0, v1
//! exec, scc~ = s_and_b64 exec, vcc~      ->
//! ```
//!
//! Where the old mask is saved, that takes a move, and nothing gets shorter. But the scalar unit no
//! longer waits for the vector one, and the hazards of a mask register are gone.

use lanefold_ir::{Def, Detail, Inst, MaskOp, Operand, Pseudo, RegRange};
use lanefold_isa::{Feature, Isa, Opcode, Quirk};

use crate::edit::remove_all;

/// How far ahead of its use a comparison may stand.
const WINDOW: usize = 12;

pub(super) fn form_cmpx(insts: &mut Vec<Inst>, isa: Isa) {
    let mut dead = Vec::new();
    for index in 0..insts.len() {
        if insts[index].writes_exec() {
            dead.extend(fuse(insts, index, isa));
        }
    }
    remove_all(insts, &dead);
}

/// A write of exec that keeps the lanes of one mask, or the others.
struct Narrowing {
    mask: RegRange,
    keeps_mask: bool,
    /// Where the old exec goes.
    saved: Option<Def>,
    exec: Def,
}

impl Narrowing {
    fn of(inst: &Inst, isa: Isa) -> Option<Self> {
        let operation = MaskOp::of(inst.opcode()?, isa.wave())?;
        let (mask, saved) = match (operation, inst.operands(), inst.defs()) {
            (MaskOp::Move, &[mask], _) => (mask, None),
            (MaskOp::And | MaskOp::AndNot, &[exec, mask], _) if exec.is_exec() => (mask, None),
            (MaskOp::And, &[mask, exec], _) if exec.is_exec() => (mask, None),
            (MaskOp::AndSaveExec, &[mask, _], &[saved, ..]) => (mask, Some(saved)),
            _ => return None,
        };
        // Elsewhere the move and the comparison would clash, or need a workaround between them.
        let can_save =
            isa.target().has(Feature::CmpxWritesOnlyExec) && !isa.target().has(Quirk::VcmpxExecWar);
        let exec = *inst.defs().iter().find(|def| def.is_exec())?;
        let is_whole = exec.reg()?.number() == isa.exec().code().into();
        (is_whole && mask.is_kill() && (saved.is_none() || can_save)).then_some(Self {
            mask: mask.reg_range()?,
            keeps_mask: operation != MaskOp::AndNot,
            saved,
            exec,
        })
    }
}

/// Fuses the write of exec at `index` with its comparison, and gives the index of the instruction
/// that is then dead.
fn fuse(insts: &mut [Inst], index: usize, isa: Isa) -> Option<usize> {
    let narrowing = Narrowing::of(&insts[index], isa)?;
    // SCC says whether any lane is left, which a branch can ask of exec as well.
    let sets_live_scc = insts[index].defs().iter().any(|def| def.is_scc() && !def.is_dead());
    let next = insts.get(index + 1)?;
    if sets_live_scc && !(next.is(Pseudo::Branch) && next.reads_scc()) {
        return None;
    }
    let source = find_comparison(&insts[..index], narrowing.mask)?;
    let comparison = &insts[source];
    let opcode = writing_exec(comparison.opcode()?, narrowing.keeps_mask, isa)?;
    if narrowing.saved.is_some_and(|saved| reads(comparison, saved.reg_range())) {
        return None;
    }

    let defs = [comparison.defs()[0], narrowing.exec];
    let defs = &defs[usize::from(isa.target().has(Feature::CmpxWritesOnlyExec))..];
    let mut fused = Inst::new(opcode, defs, comparison.operands()).with(comparison.detail());
    fused.set_line(comparison.line());
    fused.set_mode(comparison.mode());
    if sets_live_scc {
        insts[index + 1].operands_mut()[0] = narrowing.exec.operand();
    }
    let exec_write = std::mem::replace(&mut insts[index], fused);
    let Some(saved) = narrowing.saved else { return Some(source) };
    insts[source] =
        Inst::new(MaskOp::Move.opcode(isa.wave()), &[saved], &[narrowing.exec.operand()]);
    insts[source].set_line(exec_write.line());
    insts[source..index].rotate_left(1);
    None
}

/// The instruction that last wrote `mask`, if it could as well stand at the end of `insts`.
fn find_comparison(insts: &[Inst], mask: RegRange) -> Option<usize> {
    let touches = |inst: &Inst| {
        inst.writes_exec()
            || inst.pseudo().is_some()
            || reads(inst, Some(mask))
            || inst.defs().iter().any(|def| def.reg_range().is_some_and(|it| it.overlaps(mask)))
    };
    let source = (0..insts.len()).rev().take(WINDOW).find(|&index| touches(&insts[index]))?;
    let comparison = &insts[source];
    let mut overwritten = insts[source + 1..].iter().flat_map(Inst::defs);
    let fits = matches!(comparison.defs(), [def] if def.reg_range() == Some(mask))
        && matches!(comparison.detail(), Detail::None | Detail::Alu(_))
        && !overwritten.any(|def| reads(comparison, def.reg_range()));
    fits.then_some(source)
}

fn reads(inst: &Inst, range: Option<RegRange>) -> bool {
    let overlaps = |operand: &Operand| {
        operand.reg_range().zip(range).is_some_and(|(read, range)| {
            let (read, range) = (read.numbers(), range.numbers());
            read.start < range.end && range.start < read.end
        })
    };
    inst.operands().iter().any(overlaps)
}

/// The `v_cmpx` that keeps the lanes in which `comparison` holds, or those in which it fails.
fn writing_exec(comparison: Opcode, is_true: bool, isa: Isa) -> Option<Opcode> {
    let comparison = if is_true { comparison } else { comparison.inverse()? };
    comparison.cmpx().filter(|&opcode| isa.has(opcode))
}
