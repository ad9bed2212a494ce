//! One machine instruction, as a plain value.

use crate::encoding::Encoding;
use crate::modifier::{Modifier, Modifiers};
use crate::operand::{Operand, Role};
use crate::register::Register;
use crate::tables::Opcode;

/// Two halves of a dual instruction, with four operands each.
pub(crate) const MAX_OPERANDS: usize = 8;
/// One address in the instruction proper, and four in each of three more words.
pub(crate) const MAX_ADDRESSES: usize = 13;

/// An operation with its operands, in assembly order, and its modifiers.
///
/// Any instruction can be written down; an [`Isa`](crate::Isa) validates it when it encodes it. One
/// that an `Isa` has decoded, parsed or [resolved](crate::Isa::resolve) also knows its encoding and
/// its operands' roles, holds every default value, and has no [`Operand::Immediate`] source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub(crate) opcode: Opcode,
    pub(crate) encoding: Option<Encoding>,
    /// The second operation of a dual instruction, and the index of its first operand.
    pub(crate) partner: Option<(Opcode, u8)>,
    /// How many operands were given, even if that is more than fit.
    pub(crate) operand_count: u8,
    pub(crate) operands: [Operand; MAX_OPERANDS],
    pub(crate) roles: [Option<Role>; MAX_OPERANDS],
    pub(crate) address_count: u8,
    /// The first vector register of each NSA address, and how many it has.
    pub(crate) addresses: [(u8, u8); MAX_ADDRESSES],
    pub(crate) modifiers: Modifiers,
    /// The table rows of a resolved instruction and its partner. Any change forgets them.
    pub(crate) rows: Option<[u16; 2]>,
}

impl Instruction {
    /// An instruction with no operands yet.
    #[inline]
    pub fn new(opcode: Opcode) -> Self {
        Self {
            opcode,
            encoding: None,
            partner: None,
            operand_count: 0,
            operands: [Operand::Off; MAX_OPERANDS],
            roles: [None; MAX_OPERANDS],
            address_count: 0,
            addresses: [(0, 0); MAX_ADDRESSES],
            modifiers: Modifiers::default(),
            rows: None,
        }
    }

    /// Two instructions issued as one (VOPD). Each has the operands of its one-word encoding, so
    /// `v_cndmask_b32` names `vcc_lo`.
    pub fn dual(x: &Self, y: &Self) -> Self {
        let mut both = x.encoded_as(Encoding::Vopd);
        both.partner = Some((y.opcode, x.operand_count));
        // No half has modifiers. Keeping the second's lets the encoder refuse them.
        both.modifiers.given |= y.modifiers.given;
        y.operands().for_each(|operand| both.push(operand));
        both
    }

    /// Adds the next operand.
    #[inline]
    pub fn push(&mut self, operand: impl Into<Operand>) {
        if let Some(place) = self.operands.get_mut(usize::from(self.operand_count)) {
            *place = operand.into();
        }
        self.operand_count = self.operand_count.saturating_add(1);
        self.rows = None;
    }

    /// Adds a non-sequential image address (NSA) as the next operand.
    pub fn push_addresses(&mut self, registers: impl IntoIterator<Item = Register>) {
        for register in registers {
            if let Some(place) = self.addresses.get_mut(usize::from(self.address_count)) {
                // No encoding takes an empty address, so one from another file is refused.
                let is_vgpr = register == Register::vgprs(register.index(), register.count());
                *place = (register.index(), if is_vgpr { register.count() } else { 0 });
            }
            self.address_count = self.address_count.saturating_add(1);
        }
        self.push(Operand::Addresses);
    }

    /// Sets a modifier. A flag takes a `bool`.
    #[inline]
    pub fn set(&mut self, modifier: Modifier, value: impl Into<i32>) {
        self.modifiers.set(modifier, value.into());
        self.rows = None;
    }

    /// This instruction with one more operand.
    #[inline]
    #[must_use]
    pub fn arg(mut self, operand: impl Into<Operand>) -> Self {
        self.push(operand);
        self
    }

    /// This instruction with a modifier set.
    #[inline]
    #[must_use]
    pub fn with(mut self, modifier: Modifier, value: impl Into<i32>) -> Self {
        self.set(modifier, value);
        self
    }

    /// This instruction in one encoding, rather than in the shortest that fits.
    #[inline]
    #[must_use]
    pub fn encoded_as(mut self, encoding: Encoding) -> Self {
        self.encoding = Some(encoding);
        self.rows = None;
        self
    }

    /// The operation, or the first of a dual instruction's two.
    #[inline]
    pub fn opcode(&self) -> Opcode {
        self.opcode
    }

    /// The encoding, once one is chosen.
    #[inline]
    pub fn encoding(&self) -> Option<Encoding> {
        self.encoding
    }

    /// The operands, in assembly order.
    #[inline]
    pub fn operands(&self) -> impl ExactSizeIterator<Item = Operand> + Clone + '_ {
        self.operands[..MAX_OPERANDS.min(self.operand_count.into())].iter().copied()
    }

    /// The operand that plays a role, in a resolved instruction.
    #[inline]
    pub fn operand(&self, role: Role) -> Option<Operand> {
        self.roles.iter().position(|&played| played == Some(role)).map(|at| self.operands[at])
    }

    /// The registers that [`Operand::Addresses`] stands for.
    pub fn addresses(&self) -> impl ExactSizeIterator<Item = Register> + Clone + '_ {
        let addresses = &self.addresses[..MAX_ADDRESSES.min(self.address_count.into())];
        addresses.iter().map(|&(first, count)| Register::vgprs(first, count))
    }

    /// The value of a modifier.
    #[inline]
    pub fn modifier(&self, modifier: Modifier) -> i32 {
        self.modifiers.get(modifier)
    }

    /// Whether a flag is set, or another modifier is given.
    #[inline]
    pub fn has(&self, modifier: Modifier) -> bool {
        self.modifiers.has(modifier)
    }

    /// The two instructions that a dual one issues. Both read before either writes.
    #[inline]
    pub fn halves(&self) -> Option<[Self; 2]> {
        self.partner.map(|(partner, split)| self.split(partner, split))
    }

    fn split(&self, partner: Opcode, split: u8) -> [Self; 2] {
        let mut halves = [self.opcode, partner].map(|it| Self::new(it).encoded_as(Encoding::Vopd));
        halves[0].modifiers = self.modifiers;
        for (index, operand) in self.operands().enumerate() {
            let half = &mut halves[usize::from(index >= split.into())];
            half.roles[usize::from(half.operand_count)] = self.roles[index];
            half.push(operand);
        }
        for (index, half) in halves.iter_mut().enumerate() {
            half.rows = self.rows.map(|rows| [rows[index]; 2]);
        }
        halves
    }
}
