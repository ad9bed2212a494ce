//! The instruction set of one target at one wave size: the crate's entry point.
//!
//! This module says what a set holds. Others add the methods that decode, encode, print and parse.

use crate::operand::{Inline, Type};
use crate::register::Register;
use crate::tables::schema::{Sets, SlotData};
use crate::tables::{OPERATIONS, Opcode, ROWS, Row, SETS, rows_of, spelled};
use crate::target::{Feature, Generation, Target, WaveSize};

/// The instruction set of one target at one wave size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Isa {
    target: Target,
    wave: WaveSize,
    pub(crate) generation: Generation,
    pub(crate) set: Sets,
}

/// Chips whose instructions are not those of the chip that stands for their generation.
const SAME_INSTRUCTIONS: [(&str, &str); 1] = [("gfx1012", "gfx1011")];

impl Isa {
    /// The instruction set of a target. One that has no 32-lane waves gets 64.
    pub fn new(target: Target, wave: WaveSize) -> Self {
        let name = SAME_INSTRUCTIONS
            .iter()
            .find(|pair| pair.0 == target.name())
            .map_or(target.name(), |pair| pair.1);
        let generation = target.generation();
        let set = SETS.iter().position(|set| set.0 == name);
        let set = set.or_else(|| SETS.iter().position(|set| set.1 == generation));
        let wave = if target.supports(wave) { wave } else { WaveSize::Wave64 };
        Self { target, wave, generation, set: 1 << set.expect("every generation has a table") }
    }

    /// The target.
    #[inline]
    pub fn target(self) -> Target {
        self.target
    }

    /// The wave size.
    #[inline]
    pub fn wave(self) -> WaveSize {
        self.wave
    }

    /// Whether the target has an operation.
    #[inline]
    pub fn has(self, opcode: Opcode) -> bool {
        OPERATIONS[opcode as usize].3 & self.set != 0
    }

    /// The target's spelling of an operation.
    pub fn mnemonic(self, opcode: Opcode) -> Option<&'static str> {
        self.rows(opcode).next().map(Row::spelling)
    }

    /// The operation of this target that a mnemonic stands for. The spellings of other
    /// generations are understood too, unless this one gives them another meaning.
    pub fn opcode(self, mnemonic: &str) -> Option<Opcode> {
        let Some([early, late]) = spelled(mnemonic) else {
            return Opcode::from_name(mnemonic).filter(|&opcode| self.has(opcode));
        };
        let is_native = early != late && self.mnemonic(early) == Some(mnemonic);
        let meanings = if is_native { [early, late] } else { [late, early] };
        meanings.into_iter().find(|&opcode| self.has(opcode))
    }

    /// The inline constant that a source of the given type reads as `bits`.
    #[inline]
    pub fn inline(self, bits: u64, ty: Type) -> Option<Inline> {
        Inline::from_bits(bits, ty).filter(|&inline| self.has_inline(inline))
    }

    /// `vcc` or `vcc_lo`, whichever holds a bit for each lane.
    #[inline]
    pub fn vcc(self) -> Register {
        Register::from_code(Register::VCC.code(), self.wave.mask_dwords() as u8)
    }

    /// `exec` or `exec_lo`, whichever holds a bit for each lane.
    #[inline]
    pub fn exec(self) -> Register {
        Register::from_code(Register::EXEC.code(), self.wave.mask_dwords() as u8)
    }

    #[inline]
    pub(crate) fn has_inline(self, inline: Inline) -> bool {
        inline != Inline::INV_TWO_PI || self.target.has(Feature::InverseTwoPi)
    }

    #[inline]
    pub(crate) fn rows(self, opcode: Opcode) -> impl Iterator<Item = &'static Row> + Clone {
        ROWS[rows_of(opcode)].iter().filter(move |row| row.is_in(self.set))
    }

    /// A slot's type. The tables give a lane mask that of a 64-lane wave.
    #[inline]
    pub(crate) fn source_type(self, slot: &SlotData) -> Type {
        if slot.ty == Type::I64 && self.dwords(slot) == 1 { Type::I32 } else { slot.ty }
    }

    #[inline]
    pub(crate) fn dwords(self, slot: &SlotData) -> u8 {
        slot.dwords[usize::from(self.wave == WaveSize::Wave64)]
    }
}
