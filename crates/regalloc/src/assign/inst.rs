//! Registers for one instruction after another, under their constraints.
//!
//! An operand or def may be precolored (fixed to a register), a def tied to an operand, or early
//! clobber. Most instructions find their operands where they may be, and free registers for their
//! defs. For the others, [live ranges are split](super::live_range_split).

use lanefold_cfg::{Block, Function};
use lanefold_ir::{Bank, Def, Inst, Operand, Pseudo, Reg, RegClass};

use super::block_entry::{BlockEntry, pred_if_empty};
use super::choose::{Chooser, coalescing_reg};
use super::hints::Hints;
use super::m0::M0Cache;
use super::reg_set::RegSet;
use super::registers::Registers;
use super::{live_range_split, phis};
use crate::constraints::{
    can_overwrite, is_late_kill_value, is_precolored, precolored_bank, precolored_operands,
    tied_operand, writes_register_file,
};
use crate::error::Error;
use crate::limits::Budget;

/// The free registers of each bank.
type FreeRegs = [RegSet; super::BANKS];

/// The forward walk over the instructions of each block.
pub(super) struct Assigner<'a> {
    registers: Registers,
    chooser: Chooser,
    budget: &'a Budget,
    m0: M0Cache,
    /// The copies that must come ahead of the current instruction.
    copies: Vec<Inst>,
}

impl<'a> Assigner<'a> {
    pub(super) fn new(registers: Registers, chooser: Chooser, budget: &'a Budget) -> Self {
        Self { registers, chooser, budget, m0: M0Cache::default(), copies: Vec::new() }
    }

    pub(super) fn finish(self) -> (Registers, Hints) {
        (self.registers, self.chooser.hints)
    }

    pub(super) fn visit_block(
        &mut self,
        function: &mut Function,
        block: Block,
        entry: &mut BlockEntry<'_>,
    ) -> Result<(), Error> {
        self.m0.enter(function, block, &self.chooser.hints.m0);
        if let Some(pred) = pred_if_empty(function, block) {
            self.registers.moved.inherit(block, pred);
        } else {
            self.chooser.position = self.chooser.hints.starts[block];
            entry.load_live_in(&mut self.registers, function, block)?;
            if function[block].insts().first().is_some_and(Inst::is_phi) {
                phis::assign(&mut self.registers, &mut self.chooser, self.budget, function, block)?;
            }
            self.registers.record_start(block);
            self.visit_insts(function, block)?;
            self.registers.record_end(block);
        }
        self.m0.leave(block);
        Ok(())
    }

    fn visit_insts(&mut self, function: &mut Function, block: Block) -> Result<(), Error> {
        let (start, mut added) = (self.chooser.position, Vec::new());
        let insts = function[block].insts_mut().iter_mut().enumerate();
        for (index, inst) in insts.skip_while(|(_, inst)| inst.is_phi()) {
            self.chooser.position = start + index as u32;
            self.visit(inst)?;
            if !self.copies.is_empty() {
                self.copies.iter_mut().for_each(|copy| copy.set_line(inst.line()));
                added.extend(self.copies.drain(..).map(|copy| (index, copy)));
            }
        }
        if !added.is_empty() {
            function[block].insert_all(added);
        }
        Ok(())
    }

    #[inline]
    fn visit(&mut self, inst: &mut Inst) -> Result<(), Error> {
        let before: FreeRegs = self.registers.files.each_ref().map(|file| file.free);
        let constrained = self.assign_operands(inst);
        if constrained && !self.has_precolored_operands_in_place(inst)
            || self.choose_def_regs(inst, constrained, &before).is_none()
        {
            self.split_live_ranges(inst, &before)?;
        }
        if constrained {
            self.copy_constrained_operands(inst);
        }
        self.commit_defs(inst);
        Ok(())
    }

    /// Gives the operands their registers, and frees those that are killed. Returns whether one is
    /// tied, or precolored to a register that it may not be in.
    #[inline]
    fn assign_operands(&mut self, inst: &mut Inst) -> bool {
        let mut constrained = false;
        for operand in inst.operands_mut() {
            if operand.is_fixed() || operand.is_tied() {
                let is_cached = operand.reg() == Some(Reg::M0)
                    && operand.value().is_some()
                    && operand.class() == RegClass::S1
                    && self.m0.contains(*operand);
                constrained |= operand.is_tied() || is_precolored(*operand) && !is_cached;
            }
            let Some(value) = operand.value() else { continue };
            let (reg_index, class) = (self.registers.reg_index_of(value), operand.class());
            let file = self.registers.file_mut(class);
            if !operand.is_fixed() {
                operand.set_reg(file.reg(reg_index));
            }
            if operand.is_kill() {
                file.free.insert(reg_index, class.registers());
            }
        }
        constrained
    }

    fn has_precolored_operands_in_place(&self, inst: &Inst) -> bool {
        let mut precolored = inst.operands().iter().filter(|&&it| is_precolored(it));
        precolored.all(|operand| {
            let is_in_place = |value| Some(self.registers.reg_of(value)) == operand.reg();
            operand.reg() == Some(Reg::M0) || operand.value().is_some_and(is_in_place)
        })
    }

    /// Gives the defs their registers, if that takes no moves of other values.
    #[inline]
    fn choose_def_regs(
        &mut self,
        inst: &mut Inst,
        constrained: bool,
        before: &FreeRegs,
    ) -> Option<()> {
        for index in 0..inst.defs().len() {
            let (def, class) = (inst.defs()[index], inst.defs()[index].class());
            let tied = if constrained { tied_operand(inst, index) } else { None };
            if def.is_fixed() && !writes_register_file(def) {
                continue;
            }
            let mut available = self.registers.file(class).free;
            if def.is_early_clobber() {
                self.exclude_late_kills(inst, class.bank(), &mut available);
            }
            let required = match tied {
                Some(tied) => Some(self.choose_tied_reg(inst, tied, &available, before)?),
                None if def.is_fixed() => def.reg().map(Reg::index),
                None => inst
                    .pseudo()
                    .and_then(|_| coalescing_reg(&self.registers, inst, index, &available)),
            };
            let reg_index = match required {
                Some(reg_index) if !available.contains(reg_index, class.registers()) => {
                    return None;
                }
                Some(reg_index) => {
                    let live = def.value().filter(|_| !def.is_dead());
                    let file = self.registers.file(class);
                    live.inspect(|&value| {
                        self.chooser.bind_affinity(file, value, class, reg_index)
                    });
                    reg_index
                }
                None => {
                    // The precolored defs that follow keep their registers.
                    let later = inst.defs()[index + 1..].iter().filter(|it| it.is_fixed());
                    for fixed in later.filter(|&&it| {
                        it.class().bank() == class.bank() && writes_register_file(it)
                    }) {
                        available.remove(fixed.reg()?.index(), fixed.class().registers());
                    }
                    self.choose(def, inst, &available)?
                }
            };
            let file = self.registers.file_mut(class);
            file.free.remove(reg_index, class.registers());
            inst.defs_mut()[index].set_reg(file.reg(reg_index));
        }
        Some(())
    }

    #[inline(always)]
    fn choose(&mut self, def: Def, inst: &Inst, available: &RegSet) -> Option<u32> {
        let file = self.registers.file(def.class());
        self.chooser.choose(file, def.value()?, def.class(), inst, available)
    }

    /// Takes the late-kill operands in `bank`, which interfere with an early-clobber def, out of
    /// `available`.
    fn exclude_late_kills(&self, inst: &Inst, bank: Bank, available: &mut RegSet) {
        for operand in inst.operands().iter().filter(|it| it.class().bank() == bank) {
            if let Some(value) = operand.value().filter(|&value| is_late_kill_value(inst, value)) {
                available.remove(self.registers.reg_index_of(value), operand.class().registers());
            }
        }
    }

    /// The register of a def that is tied to `operand`: the operand's own, or a fresh one for a
    /// copy.
    fn choose_tied_reg(
        &mut self,
        inst: &Inst,
        operand: Operand,
        available: &RegSet,
        before: &FreeRegs,
    ) -> Option<u32> {
        let (def, class) = (inst.defs()[0], inst.defs()[0].class());
        if def.is_fixed() || operand.is_fixed() {
            return None;
        }
        match operand.value().filter(|_| can_overwrite(inst, operand)) {
            Some(value) => Some(self.registers.reg_index_of(value)),
            None if operand.is_undefined() => self.choose(def, inst, available),
            None => self.choose(def, inst, &before[class.bank() as usize]),
        }
    }

    /// Starts again from the free registers `before` the instruction, and moves values until it
    /// fits.
    #[cold]
    fn split_live_ranges(&mut self, inst: &mut Inst, before: &FreeRegs) -> Result<(), Error> {
        for &bank in Bank::ALL {
            self.registers.files[bank as usize].free = before[bank as usize];
            let writes_bank = |&def: &Def| def.class().bank() == bank && writes_register_file(def);
            if inst.defs().iter().any(writes_bank)
                || precolored_operands(inst, bank).next().is_some()
            {
                let Self { registers, chooser, budget, copies, .. } = self;
                copies.extend(live_range_split::for_inst(registers, chooser, budget, inst, bank)?);
            }
        }
        for operand in inst.operands().iter().filter(|operand| operand.is_kill()) {
            operand.value().inspect(|&value| self.registers.release(value));
        }
        Ok(())
    }

    /// Copies each precolored or tied operand to where it must be, unless it is there.
    fn copy_constrained_operands(&mut self, inst: &mut Inst) {
        for index in 0..inst.operands().len() {
            let operand = inst.operands()[index];
            let (to, class) = match inst.defs().first() {
                Some(def) if operand.is_tied() => {
                    (def.reg(), operand.class().in_bank(def.class().bank()))
                }
                _ if is_precolored(operand) => {
                    (operand.reg(), operand.class().in_bank(precolored_bank(operand)))
                }
                _ => continue,
            };
            let to = to.expect("a constrained operand has its register by now");
            let source = match operand.value() {
                Some(value) => {
                    Operand::new(value, operand.class()).at(self.registers.reg_of(value))
                }
                None => operand.unconstrained(),
            };
            let same_value = operand.value().filter(|_| class == operand.class());
            let def =
                same_value.map_or(Def::register(to, class), |value| Def::new(value, class).at(to));
            inst.operands_mut()[index] = match same_value {
                Some(_) => operand.at(to),
                None if operand.is_tied() => def.operand().tied(),
                None => def.operand(),
            };
            if to == Reg::M0 {
                self.copies.extend(self.m0.load(source));
            } else if !source.is_undefined()
                && (source.reg() != Some(to) || class != source.class())
            {
                self.registers.file_mut(class).mark_used(to.index(), class.registers());
                self.copies.push(Inst::new(Pseudo::Copy, &[def], &[source]));
            }
        }
    }

    /// Brings the register files to their state after `inst`.
    #[inline]
    fn commit_defs(&mut self, inst: &Inst) {
        for &def in inst.defs() {
            let (class, reg) = (def.class(), def.reg().expect("each def has its register"));
            match def.value() {
                Some(value) if !def.is_dead() => self.registers.assign(value, class, reg.index()),
                _ if writes_register_file(def) => {
                    let file = self.registers.file_mut(class);
                    file.mark_used(reg.index(), class.registers());
                    file.free.insert(reg.index(), class.registers());
                }
                _ if reg == Reg::M0 => self.m0.invalidate(),
                _ if reg == Reg::EXEC => {
                    self.chooser.exec_restored_from =
                        inst.operands().first().and_then(|it| it.reg())
                }
                _ => {}
            }
        }
    }
}
