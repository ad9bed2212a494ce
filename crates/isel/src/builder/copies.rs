//! Copies between register banks, and creating and splitting vectors.
//!
//! Each result is cached while its region is open, so that a second use finds it again.

use lanefold_ir::{Bank, Inst, Operand, Pseudo, RegClass};
use smallvec::SmallVec;

use super::{Builder, Operands, is_vgpr};

impl Builder {
    /// `operand` in VGPRs.
    pub(crate) fn as_vgpr(&mut self, operand: Operand) -> Operand {
        if is_vgpr(operand) { operand } else { self.copy_to(Bank::Vector, operand) }
    }

    /// `operand`, on which the active lanes agree, as a constant or in SGPRs.
    pub(crate) fn as_uniform(&mut self, operand: Operand) -> Operand {
        if is_vgpr(operand) { self.copy_to(Bank::Scalar, operand) } else { operand }
    }

    /// `operand`, on which the active lanes agree, in SGPRs.
    pub(crate) fn as_sgpr(&mut self, operand: Operand) -> Operand {
        match operand.bits() {
            Some(_) => self.copy_to(Bank::Scalar, operand),
            None => self.as_uniform(operand),
        }
    }

    /// What `convert` makes of `operand`, which has `class`. It is cached as a copy is.
    pub(crate) fn cached_conversion(
        &mut self,
        operand: Operand,
        class: RegClass,
        convert: impl FnOnce(&mut Self) -> Operand,
    ) -> Operand {
        self.info.copy(operand, class).unwrap_or_else(|| {
            let converted = convert(self);
            self.info.set_copy(operand, converted);
            converted
        })
    }

    fn copy_to(&mut self, bank: Bank, operand: Operand) -> Operand {
        let class = operand.class().in_bank(bank);
        self.cached_conversion(operand, class, |bld| {
            let copy = if is_vgpr(operand) {
                bld.pseudo(Pseudo::AsUniform, class, &[operand])
            } else if class.registers() == 2 && bld.known_dwords(operand).is_some() {
                let halves = bld.split64(operand);
                bld.create_vector(bank, &halves)
            } else {
                bld.pseudo(Pseudo::Copy, class, &[operand])
            };
            bld.set_upper_bound(copy, bld.upper_bound(operand));
            copy
        })
    }

    /// A 64-bit constant.
    pub(crate) fn constant64(&mut self, bits: u64) -> Operand {
        Operand::constant64(bits).unwrap_or_else(|| self.create64(constant_halves(bits)))
    }

    /// Two dwords as a 64-bit value: in SGPRs, unless one of them is a VGPR.
    pub(crate) fn create64(&mut self, halves: [Operand; 2]) -> Operand {
        let bank = if halves.into_iter().any(is_vgpr) { Bank::Vector } else { Bank::Scalar };
        self.create_vector(bank, &halves)
    }

    /// `dwords` in consecutive registers, by `p_collect` (ACO's `p_create_vector`).
    pub(crate) fn create_vector(&mut self, bank: Bank, dwords: &[Operand]) -> Operand {
        let class = RegClass::new(bank, dwords.len() as u32);
        match *dwords {
            [dword] if bank == Bank::Vector => return self.as_vgpr(dword),
            [dword] => return self.as_sgpr(dword),
            _ => {}
        }
        if let Some(vector) = self.info.split_from(dwords, |value| self.cfg.function().class(value))
            && vector.class() == class
        {
            return vector;
        }
        let dwords: Operands = match bank {
            Bank::Scalar => dwords.iter().map(|&dword| self.as_uniform(dword)).collect(),
            _ => dwords.into(),
        };
        let vector = self.pseudo(Pseudo::Collect, class, &dwords);
        self.info.set_dwords(vector, &dwords);
        vector
    }

    /// The dwords of `vector`, by `p_split`.
    pub(crate) fn split_vector(&mut self, vector: Operand) -> Operands {
        let class = vector.class();
        if class.registers() == 1 {
            return Operands::from_slice(&[vector]);
        }
        if let Some(dwords) = self.known_dwords(vector) {
            return dwords;
        }
        // No arithmetic reads an accumulator.
        let dword = if class.bank() == Bank::Accumulator {
            RegClass::V1
        } else {
            RegClass::new(class.bank(), 1)
        };
        let defs: SmallVec<[_; 8]> = (0..class.registers()).map(|_| self.def(dword)).collect();
        self.push(Inst::new(Pseudo::Split, &defs, &[vector]));
        let dwords: Operands = defs.iter().map(|def| def.operand()).collect();
        self.info.set_split(vector, &dwords);
        dwords
    }

    /// The low and high dwords of a 64-bit value.
    pub(crate) fn split64(&mut self, value: Operand) -> [Operand; 2] {
        let dwords = self.split_vector(value);
        [dwords[0], dwords[1]]
    }

    fn known_dwords(&self, vector: Operand) -> Option<Operands> {
        match vector.bits() {
            Some(bits) => Some(Operands::from_slice(&constant_halves(bits))),
            None => self.info.dwords(vector).map(Operands::from_slice),
        }
    }
}

fn constant_halves(bits: u64) -> [Operand; 2] {
    [bits as u32, (bits >> 32) as u32].map(Operand::constant)
}
