//! Registers for one instruction.
//!
//! Most instructions find their operands where they may be and room for their results. For the
//! others, the files are [rearranged](super::rearrange).

use lanefold_ir::{Bank, Def, Inst, Operand, Pseudo, Reg, RegClass};

use super::Assigner;
use super::reg_set::RegSet;
use crate::error::Error;
use crate::rules::{
    can_overwrite, fixed_operands, is_in_file, is_pinned, is_read_late, pinned_bank, tied_operand,
};

/// The free registers of each bank.
type Free = [RegSet; 3];

impl Assigner<'_> {
    #[inline]
    pub(super) fn visit(&mut self, inst: &mut Inst) -> Result<(), Error> {
        let before: Free = self.files.each_ref().map(|file| file.free);
        let constrained = self.read_operands(inst);
        if constrained && !self.has_fixed_operands_in_place(inst)
            || self.place_defs(inst, constrained, &before).is_none()
        {
            self.make_way(inst, &before)?;
        }
        if constrained {
            self.copy_constrained_operands(inst);
        }
        self.seat_defs(inst);
        Ok(())
    }

    /// Gives the operands their registers, and frees those that die. Says whether one is tied, or
    /// may have to be brought to a certain register.
    #[inline]
    fn read_operands(&mut self, inst: &mut Inst) -> bool {
        let mut constrained = false;
        for operand in inst.operands_mut() {
            if operand.is_fixed() || operand.is_tied() {
                let is_cached = operand.reg() == Some(Reg::M0)
                    && operand.value().is_some()
                    && operand.class() == RegClass::S1
                    && self.m0.holds(*operand);
                constrained |= operand.is_tied() || is_pinned(*operand) && !is_cached;
            }
            let Some(value) = operand.value() else { continue };
            let (at, class) = (u32::from(self.values[value].now), operand.class());
            let file = self.file_mut(class);
            if !operand.is_fixed() {
                operand.set_reg(file.reg(at));
            }
            if operand.is_kill() {
                file.free.insert(at, class.registers());
            }
        }
        constrained
    }

    fn has_fixed_operands_in_place(&self, inst: &Inst) -> bool {
        let mut pinned = inst.operands().iter().filter(|&&it| is_pinned(it));
        pinned.all(|operand| {
            operand.reg() == Some(Reg::M0)
                || operand.value().is_some_and(|value| Some(self.reg_of(value)) == operand.reg())
        })
    }

    /// Gives the defs their registers, if that takes no moves of other values.
    #[inline]
    fn place_defs(&mut self, inst: &mut Inst, constrained: bool, before: &Free) -> Option<()> {
        for index in 0..inst.defs().len() {
            let (def, class) = (inst.defs()[index], inst.defs()[index].class());
            let tied = if constrained { tied_operand(inst, index) } else { None };
            if def.is_fixed() && !is_in_file(def) {
                continue;
            }
            let mut room = self.file(class).free;
            if def.is_early() {
                self.spare_late_operands(inst, class.bank(), &mut room);
            }
            let given = match tied {
                Some(tied) => Some(self.place_tied(inst, tied, &room, before)?),
                None if def.is_fixed() => def.reg().map(Reg::index),
                None => inst.pseudo().and_then(|_| self.in_place(inst, index, &room)),
            };
            let at = match given {
                Some(at) if !room.contains(at, class.registers()) => return None,
                Some(at) => {
                    let live = def.value().filter(|_| !def.is_dead());
                    live.inspect(|&value| self.settle_group(value, class, at));
                    at
                }
                None => {
                    // The fixed defs that follow have the better right.
                    let later = inst.defs()[index + 1..].iter().filter(|it| it.is_fixed());
                    for fixed in
                        later.filter(|&&it| it.class().bank() == class.bank() && is_in_file(it))
                    {
                        room.remove(fixed.reg()?.index(), fixed.class().registers());
                    }
                    self.choose(def.value()?, class, inst, &room)?
                }
            };
            let file = self.file_mut(class);
            file.free.remove(at, class.registers());
            inst.defs_mut()[index].set_reg(file.reg(at));
        }
        Some(())
    }

    /// Takes the operands in `bank` that an early def must not overlap out of `room`.
    fn spare_late_operands(&self, inst: &Inst, bank: Bank, room: &mut RegSet) {
        for operand in inst.operands().iter().filter(|it| it.class().bank() == bank) {
            if let Some(value) = operand.value().filter(|&value| is_read_late(inst, value)) {
                room.remove(self.values[value].now.into(), operand.class().registers());
            }
        }
    }

    /// The place of a def that is tied to `operand`: the operand's own, or a fresh one for a copy.
    fn place_tied(
        &mut self,
        inst: &Inst,
        operand: Operand,
        room: &RegSet,
        before: &Free,
    ) -> Option<u32> {
        let (def, class) = (inst.defs()[0], inst.defs()[0].class());
        if def.is_fixed() || operand.is_fixed() {
            return None;
        }
        match operand.value().filter(|_| can_overwrite(inst, operand)) {
            Some(value) => Some(self.values[value].now.into()),
            None if operand.is_undefined() => self.choose(def.value()?, class, inst, room),
            None => self.choose(def.value()?, class, inst, &before[class.bank() as usize]),
        }
    }

    /// Starts again from the files `before` the instruction, and moves values until it fits.
    #[cold]
    fn make_way(&mut self, inst: &mut Inst, before: &Free) -> Result<(), Error> {
        for &bank in Bank::ALL {
            self.files[bank as usize].free = before[bank as usize];
            if inst.defs().iter().any(|&def| def.class().bank() == bank && is_in_file(def))
                || fixed_operands(inst, bank).next().is_some()
            {
                self.rearrange(inst, bank)?;
            }
        }
        for operand in inst.operands().iter().filter(|operand| operand.is_kill()) {
            operand.value().inspect(|&value| self.release(value));
        }
        Ok(())
    }

    /// Copies each fixed or tied operand to where it must be, unless it is there.
    fn copy_constrained_operands(&mut self, inst: &mut Inst) {
        for index in 0..inst.operands().len() {
            let operand = inst.operands()[index];
            let (to, class) = match inst.defs().first() {
                Some(def) if operand.is_tied() => {
                    (def.reg(), operand.class().in_bank(def.class().bank()))
                }
                _ if is_pinned(operand) => {
                    (operand.reg(), operand.class().in_bank(pinned_bank(operand)))
                }
                _ => continue,
            };
            let to = to.expect("a constrained operand has its register by now");
            let source = match operand.value() {
                Some(value) => Operand::new(value, operand.class()).at(self.reg_of(value)),
                None => operand.unconstrained(),
            };
            let named = operand.value().filter(|_| class == operand.class());
            let def = named.map_or(Def::register(to, class), |value| Def::new(value, class).at(to));
            inst.operands_mut()[index] = match named {
                Some(_) => operand.at(to),
                None if operand.is_tied() => def.operand().tied(),
                None => def.operand(),
            };
            if to == Reg::M0 {
                self.copies.extend(self.m0.load(source));
            } else if !source.is_undefined()
                && (source.reg() != Some(to) || class != source.class())
            {
                self.file_mut(class).touch(to.index(), class.registers());
                self.copies.push(Inst::new(Pseudo::Copy, &[def], &[source]));
            }
        }
    }

    /// Brings the files to their state after `inst`.
    #[inline]
    fn seat_defs(&mut self, inst: &Inst) {
        for &def in inst.defs() {
            let (class, reg) = (def.class(), def.reg().expect("each def has been placed"));
            match def.value() {
                Some(value) if !def.is_dead() => self.seat(value, class, reg.index()),
                _ if is_in_file(def) => {
                    let file = self.file_mut(class);
                    file.touch(reg.index(), class.registers());
                    file.free.insert(reg.index(), class.registers());
                }
                _ if reg == Reg::M0 => self.m0.forget(),
                _ if reg == Reg::EXEC => {
                    self.restored = inst.operands().first().and_then(|it| it.reg())
                }
                _ => {}
            }
        }
    }
}
