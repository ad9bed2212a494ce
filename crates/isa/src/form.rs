//! The forms that an operation has on a target, and what each takes as operands.

use crate::encoding::Encoding;
use crate::instruction::Instruction;
use crate::isa::Isa;
use crate::modifier::Modifier;
use crate::operand::{Role, Type};
use crate::tables::schema::{Codec, SlotData, accept};
use crate::tables::{Opcode, ROWS, Row};

impl Isa {
    /// The forms that an operation has on this target, shortest first.
    #[inline]
    pub fn forms(self, opcode: Opcode) -> impl Iterator<Item = Form> + Clone {
        self.rows(opcode).map(move |row| Form { isa: self, row })
    }

    /// An operation's first form in one encoding. Memory accesses have several, which differ in
    /// the operands that they lack.
    #[inline]
    pub fn form(self, opcode: Opcode, encoding: Encoding) -> Option<Form> {
        self.forms(opcode).find(|form| form.encoding() == encoding)
    }

    /// The slots of a resolved instruction's operands, in order. An instruction that is not
    /// resolved has none.
    pub fn slots(self, instruction: &Instruction) -> impl Iterator<Item = Slot> + Clone + use<> {
        let halves = 1 + usize::from(instruction.partner.is_some());
        let rows = instruction.rows.into_iter().flatten().take(halves);
        rows.flat_map(move |row| Form { isa: self, row: &ROWS[usize::from(row)] }.slots())
    }
}

/// One way in which a target encodes an operation.
#[derive(Clone, Copy)]
pub struct Form {
    isa: Isa,
    row: &'static Row,
}

impl Form {
    /// The encoding.
    #[inline]
    pub fn encoding(self) -> Encoding {
        self.row.layout().encoding
    }

    /// The mnemonic, without a suffix such as `_e32`.
    pub fn mnemonic(self) -> &'static str {
        self.row.spelling()
    }

    /// The operands' slots, in assembly order.
    #[inline]
    pub fn slots(self) -> impl ExactSizeIterator<Item = Slot> + Clone {
        self.row.layout().slots.iter().map(move |data| Slot { isa: self.isa, data })
    }

    /// The slot of the operand with a role.
    #[inline]
    pub fn slot(self, role: Role) -> Option<Slot> {
        self.slots().find(|slot| slot.role() == role)
    }

    /// Whether the form has a modifier.
    #[inline]
    pub fn has(self, modifier: Modifier) -> bool {
        self.row.layout().modifiers & modifier.bit() != 0
    }
}

impl core::fmt::Debug for Form {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "{} as {:?}", self.row.spelling(), self.encoding())
    }
}

/// The place of one operand in a form.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    isa: Isa,
    data: &'static SlotData,
}

impl Slot {
    /// The operand's role.
    #[inline]
    pub fn role(self) -> Role {
        self.data.role
    }

    /// How its bits are read. A lane mask is `I32` or `I64`, by the wave size.
    #[inline]
    pub fn ty(self) -> Type {
        self.isa.source_type(self.data)
    }

    /// How many registers it takes, unless it takes none or the modifiers decide.
    #[inline]
    pub fn dwords(self) -> Option<u8> {
        let varies =
            matches!(self.data.codec, Codec::Payload | Codec::BufferAddress | Codec::ImageAddress);
        Some(self.isa.dwords(self.data)).filter(|&dwords| dwords != 0 && !varies)
    }

    /// What may stand there.
    #[inline]
    pub fn accepts(self) -> Accepts {
        Accepts::from_bits_truncate(self.data.accepts)
    }
}

bitflags::bitflags! {
    /// What may stand in a slot.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Accepts: u32 {
        /// Scalar registers, `vcc` and the trap registers among them.
        const SGPR = accept::SGPR;
        /// Vector registers.
        const VGPR = accept::VGPR;
        /// Accumulator registers.
        const AGPR = accept::AGPR;
        /// Inline constants.
        const INLINE = accept::INLINE;
        /// A literal.
        const LITERAL = accept::LITERAL;
        /// Nothing but `vcc`.
        const VCC = accept::VCC;
        /// [`Modifier::Neg`].
        const NEG = accept::NEG;
        /// [`Modifier::Abs`].
        const ABS = accept::ABS;
        /// [`Modifier::Sext`].
        const SEXT = accept::SEXT;
        /// Halves of vector registers. A whole register then stands for its low half.
        const HALF = accept::HALF;
        /// `m0`.
        const M0 = accept::M0;
        /// `exec`, or a half of it.
        const EXEC = accept::EXEC;
        /// `null`.
        const NULL = accept::NULL;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tables::SETS;
    use crate::target::WaveSize;

    #[test]
    fn only_the_listed_encodings_have_several_forms() {
        for isa in SETS.map(|set| Isa::new(set.0.parse().unwrap(), WaveSize::Wave64)) {
            for opcode in Opcode::all() {
                let encodings = isa.forms(opcode).map(Form::encoding);
                for encoding in encodings.clone().filter(|encoding| encoding.has_one_form()) {
                    let count = encodings.clone().filter(|&other| other == encoding).count();
                    assert_eq!(count, 1, "{opcode} as {encoding:?} on {}", isa.target());
                }
            }
        }
    }
}
