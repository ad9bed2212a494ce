//! Register classes: what kind of register a value needs, and how much of it.

use lanefold_isa::{Feature, Target, WaveSize};

/// A register bank: a register file, as the compiler sees it. ACO calls it `RegType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Bank {
    /// One value for the wave, in SGPRs. It lives along linear edges.
    Scalar,
    /// A value for each active lane, in VGPRs. It lives along logical edges.
    Vector,
    /// VGPRs of which every lane counts, active or not: ACO's linear VGPRs, and LLVM's whole-wave
    /// mode (WWM) registers. They live along linear edges.
    WholeWave,
    /// A value for each active lane, in the accumulation registers (AGPRs) of an accelerator. Only
    /// copies and the sums of matrix products reach them. It lives along logical edges.
    Accumulator,
}

impl Bank {
    /// Every bank, in order. A later release may have more.
    pub const ALL: &'static [Self] =
        &[Self::Scalar, Self::Vector, Self::WholeWave, Self::Accumulator];
}

/// A bank and a size: one or two bytes, or a tuple of registers.
///
/// A value of one or two bytes lives in the low bits of a register, whose other bits are garbage.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RegClass(u8);

const BANK_SHIFT: u8 = 6;
const SIZE_MASK: u8 = (1 << BANK_SHIFT) - 1;

impl RegClass {
    /// The most registers in one tuple.
    pub const MAX_REGISTERS: u32 = 32;

    /// One SGPR.
    pub const S1: Self = Self::new(Bank::Scalar, 1);
    /// Two SGPRs.
    pub const S2: Self = Self::new(Bank::Scalar, 2);
    /// Four SGPRs.
    pub const S4: Self = Self::new(Bank::Scalar, 4);
    /// Eight SGPRs.
    pub const S8: Self = Self::new(Bank::Scalar, 8);
    /// One byte of a VGPR.
    pub const V1B: Self = Self::with_bytes(Bank::Vector, 1);
    /// Two bytes of a VGPR.
    pub const V2B: Self = Self::with_bytes(Bank::Vector, 2);
    /// One VGPR.
    pub const V1: Self = Self::new(Bank::Vector, 1);
    /// Two VGPRs.
    pub const V2: Self = Self::new(Bank::Vector, 2);
    /// Three VGPRs.
    pub const V3: Self = Self::new(Bank::Vector, 3);
    /// Four VGPRs.
    pub const V4: Self = Self::new(Bank::Vector, 4);
    /// One whole-wave VGPR.
    pub const W1: Self = Self::new(Bank::WholeWave, 1);

    /// A tuple of `registers` registers.
    ///
    /// # Panics
    /// If `registers` is zero or above [`MAX_REGISTERS`](Self::MAX_REGISTERS).
    #[inline]
    pub const fn new(bank: Bank, registers: u32) -> Self {
        assert!(registers >= 1 && registers <= Self::MAX_REGISTERS, "no tuple has this size");
        Self((bank as u8) << BANK_SHIFT | (registers as u8 + 1))
    }

    /// The smallest class that holds `bytes` bytes.
    ///
    /// # Panics
    /// As [`new`](Self::new) does.
    #[inline]
    pub const fn with_bytes(bank: Bank, bytes: u32) -> Self {
        match bytes {
            1 | 2 => Self((bank as u8) << BANK_SHIFT | (bytes as u8 - 1)),
            _ => Self::new(bank, bytes.div_ceil(4)),
        }
    }

    /// The class of a mask with a bit for each lane.
    #[inline]
    pub const fn lane_mask(wave: WaveSize) -> Self {
        Self::new(Bank::Scalar, wave.lanes() / 32)
    }

    /// The register file.
    #[inline]
    pub const fn bank(self) -> Bank {
        match self.0 >> BANK_SHIFT {
            0 => Bank::Scalar,
            1 => Bank::Vector,
            2 => Bank::WholeWave,
            _ => Bank::Accumulator,
        }
    }

    /// The same size in another bank.
    #[inline]
    pub const fn in_bank(self, bank: Bank) -> Self {
        Self((bank as u8) << BANK_SHIFT | self.0 & SIZE_MASK)
    }

    /// The size in bytes.
    #[inline]
    pub const fn bytes(self) -> u32 {
        match (self.0 & SIZE_MASK) as u32 {
            subdword @ (0 | 1) => subdword + 1,
            size => (size - 1) * 4,
        }
    }

    /// How many registers a value occupies.
    #[inline]
    pub const fn registers(self) -> u32 {
        let size = (self.0 & SIZE_MASK) as u32;
        if size < 2 { 1 } else { size - 1 }
    }

    /// What the index of a value's first register must be a multiple of, on every target.
    #[inline]
    pub const fn alignment(self) -> u32 {
        match self.registers() {
            _ if !self.is_scalar() => 1,
            registers @ (1 | 2) => registers,
            _ => 4,
        }
    }

    /// The same on `target`, which may align vector tuples too.
    #[inline]
    pub fn alignment_on(self, target: Target) -> u32 {
        let is_tuple = !self.is_scalar() && self.registers() > 1;
        if is_tuple && target.has(Feature::AlignedTuples) { 2 } else { self.alignment() }
    }

    /// The [`registers`](Self::registers), rounded up to the [`alignment`](Self::alignment).
    #[inline]
    pub const fn footprint(self) -> u32 {
        match self.registers() {
            registers @ 3.. if self.is_scalar() => (registers + 3) & !3,
            registers => registers,
        }
    }

    /// Whether this is a sub-dword class: less than a register.
    #[inline]
    pub const fn is_subdword(self) -> bool {
        self.bytes() < 4
    }

    /// Whether values live in SGPRs.
    #[inline]
    pub const fn is_scalar(self) -> bool {
        matches!(self.bank(), Bank::Scalar)
    }

    /// Whether values live along linear edges, rather than logical ones.
    #[inline]
    pub const fn is_linear(self) -> bool {
        !matches!(self.bank(), Bank::Vector | Bank::Accumulator)
    }
}
