//! Peepholes that combine two scalar instructions into one.
//!
//! ```text
//! s[2:3], scc = s_andn2_b64 exec, vcc      exec, scc = s_andn2_b64 exec, vcc
//! exec = s_mov_b64 s[2:3]~
//!
//! s[0:1] = s_mov_b64 exec                  s[0:1], scc, exec = s_and_saveexec_b64 vcc, exec
//! exec, scc = s_and_b64 exec, vcc
//!
//! exec = s_mov_b64 s[0:1]                  exec, scc = s_and_b64 vcc, s[0:1]
//! exec, scc = s_and_b64 vcc, exec
//! ```
//!
//! It goes by the kill and dead flags, and keeps them true.

use lanefold_cfg::Function;
use lanefold_ir::{Inst, MaskOp, Operand, Reg};
use lanefold_isa::{Opcode, Unit, WaveSize};

use super::liveness::SgprSet;
use crate::dead::DeadInsts;

/// How far apart the two instructions of a pair may be.
const WINDOW: usize = 6;

pub(super) fn run(function: &mut Function) {
    let (wave, exec) = (function.wave(), function.exec().reg_range());
    let mut dead = DeadInsts::default();
    for block in function.blocks() {
        let insts = function[block].insts_mut();
        for index in 1..insts.len() {
            let Some(opcode) = insts[index].opcode().filter(|it| it.unit() == Unit::ScalarAlu)
            else {
                continue;
            };
            let (earlier, last) = insts.split_at_mut(index);
            let (mut window, last) = (Window { earlier, dead: &mut dead }, &mut last[0]);
            _ = match opcode {
                Opcode::s_mov_b32 | Opcode::s_mov_b64 => window.fold_move_into_producer(last),
                _ if last.defs().first().is_some_and(|def| def.reg_range() == exec) => window
                    .fold_exec_restore(last, wave)
                    .or_else(|| window.form_saveexec(last, wave)),
                _ => None,
            };
        }
        dead.compact(insts);
    }
}

/// The instructions ahead of the second of a pair. Each peephole returns `None` if it does not
/// apply.
struct Window<'a> {
    /// From the start of the block, though only the last [`WINDOW`] are searched.
    earlier: &'a mut [Inst],
    dead: &'a mut DeadInsts,
}

impl Window<'_> {
    /// Lets the instruction that computes the source of a move write its destination instead.
    fn fold_move_into_producer(&mut self, mov: &Inst) -> Option<()> {
        let (to, from) = (mov.defs()[0], mov.operands()[0]);
        let source = from.reg_range().filter(|_| from.is_kill() && !from.is_scc())?;
        let both = SgprSet::of(Some(source)) | SgprSet::of(to.reg_range());
        let index = self.find_last(|inst| accesses(inst, both))?;
        let producer = &mut self.earlier[index];
        let fits = producer.opcode()?.unit() == Unit::ScalarAlu
            && producer.defs().first()?.reg_range() == Some(source)
            && !producer.writes_exec()
            && !producer.operands().iter().any(|operand| operand.is_tied());
        fits.then(|| producer.defs_mut()[0] = to)?;
        if producer.is(mov.op()) && producer.operands()[0].reg_range() == to.reg_range() {
            self.dead.mark(index);
        }
        self.dead.mark(self.earlier.len());
        Some(())
    }

    /// Lets `change`, which works on exec, read the register that exec has just been restored from.
    fn fold_exec_restore(&mut self, change: &mut Inst, wave: WaveSize) -> Option<()> {
        MaskOp::of(change.opcode()?, wave)?;
        let index = self.find_last(|inst| accesses(inst, SgprSet::EXEC))?;
        let restore = &self.earlier[index];
        let is_restore =
            restore.is(MaskOp::Move.opcode(wave)) && restore.defs()[0].reg() == Some(Reg::EXEC);
        let saved = *restore.operands().first().filter(|it| is_restore && it.reg().is_some())?;
        if self.any_after(index, |inst| accesses(inst, SgprSet::of(saved.reg_range()))) {
            return None;
        }
        let old = change.operands_mut().iter_mut().filter(|it| it.reg() == Some(Reg::EXEC));
        old.for_each(|operand| *operand = saved);
        self.dead.mark(index);
        Some(())
    }

    /// Turns a copy of exec, and a later `change` of it, into one `saveexec` at the later's place.
    fn form_saveexec(&mut self, change: &mut Inst, wave: WaveSize) -> Option<()> {
        let combined = match MaskOp::of(change.opcode()?, wave)? {
            MaskOp::And => MaskOp::AndSaveExec,
            MaskOp::Or => MaskOp::OrSaveExec,
            MaskOp::Xor => MaskOp::XorSaveExec,
            _ => return None,
        };
        let index = self.find_last(|inst| {
            inst.is(MaskOp::Move.opcode(wave)) && inst.operands()[0].reg() == Some(Reg::EXEC)
        })?;
        let (mut saved, exec) = (self.earlier[index].defs()[0], self.earlier[index].operands()[0]);
        let copy = SgprSet::of(saved.reg_range());
        if self.any_after(index, |inst| inst.writes_exec() || accesses(inst, copy)) {
            return None;
        }

        let is_old_exec = |operand: Operand| {
            operand.reg() == exec.reg() || operand.reg_range() == saved.reg_range()
        };
        let (old, mask) = match *change.operands() {
            [old, mask] | [mask, old] if is_old_exec(old) && !is_old_exec(mask) => (old, mask),
            _ => return None,
        };
        let &[new_exec, scc] = change.defs() else { return None };
        saved.set_dead(old.is_kill());
        let line = change.line();
        *change = Inst::new(combined.opcode(wave), &[saved, scc, new_exec], &[mask, exec]);
        change.set_line(line);
        self.dead.mark(index);
        Some(())
    }

    fn find_last(&self, test: impl Fn(&Inst) -> bool) -> Option<usize> {
        let end = self.earlier.len();
        (end.saturating_sub(WINDOW)..end).rfind(|&index| self.matches(index, &test))
    }

    fn any_after(&self, index: usize, test: impl Fn(&Inst) -> bool) -> bool {
        (index + 1..self.earlier.len()).any(|index| self.matches(index, &test))
    }

    fn matches(&self, index: usize, test: impl Fn(&Inst) -> bool) -> bool {
        !self.dead.contains(index) && test(&self.earlier[index])
    }
}

fn accesses(inst: &Inst, registers: SgprSet) -> bool {
    (SgprSet::read_by(inst) | SgprSet::written_by(inst)).intersects(registers)
}
