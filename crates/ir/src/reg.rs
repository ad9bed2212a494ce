//! Hardware registers.

use lanefold_isa::{Register, Target};

use crate::class::{Bank, RegClass};

/// A physical register (ACO's `PhysReg`), as the address of one of its bytes: nearly always its
/// first.
///
/// Registers have one numbering on every target: SGPRs from 0, the special scalar registers after
/// them, VGPRs from 256, and accumulators from 512. Below those it is the operand code of GFX10.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(pub(crate) u16);

impl Reg {
    /// How many register numbers there are. A later release may have more.
    pub const COUNT: u32 = 768;
    /// The number of `a0`.
    pub const FIRST_AGPR: u32 = 512;
    /// The number of `v0`.
    pub const FIRST_VGPR: u32 = 256;

    /// The vector condition code, or its low half.
    pub const VCC: Self = Self::new(106);
    /// The high half of the vector condition code.
    pub const VCC_HI: Self = Self::new(107);
    /// The memory and message helper register.
    pub const M0: Self = Self::new(124);
    /// Reads as zero and drops what is written, from GFX10 on.
    pub const NULL: Self = Self::new(125);
    /// The mask of active lanes, or its low half.
    pub const EXEC: Self = Self::new(126);
    /// The high half of the mask of active lanes.
    pub const EXEC_HI: Self = Self::new(127);
    /// The id of the pixel wave that is leaving its critical section, from GFX9 to GFX10.3.
    pub const POPS_EXITING_WAVE_ID: Self = Self::new(239);
    /// The scalar condition code.
    pub const SCC: Self = Self::new(253);

    /// The register with this [`number`](Self::number), which must be below [`COUNT`](Self::COUNT).
    #[inline]
    pub const fn new(number: u32) -> Self {
        debug_assert!(number <= Self::COUNT, "no register has this number");
        Self(number as u16 * 4)
    }

    /// `s<index>`. From 106 on these are the special registers.
    #[inline]
    pub const fn sgpr(index: u32) -> Self {
        Self::new(index)
    }

    /// `v<index>`, for an index below 256.
    #[inline]
    pub const fn vgpr(index: u32) -> Self {
        Self::new(Self::FIRST_VGPR + index)
    }

    /// `a<index>`, for an index below 256.
    #[inline]
    pub const fn agpr(index: u32) -> Self {
        Self::new(Self::FIRST_AGPR + index)
    }

    /// The register at `index` of the file in which `bank` lies.
    #[inline]
    pub const fn in_bank(bank: Bank, index: u32) -> Self {
        match bank {
            Bank::Scalar => Self::sgpr(index),
            Bank::Vector | Bank::WholeWave => Self::vgpr(index),
            Bank::Accumulator => Self::agpr(index),
        }
    }

    /// The bank of its file. For a VGPR that is [`Bank::Vector`].
    #[inline]
    pub const fn bank(self) -> Bank {
        match self.number() {
            ..Self::FIRST_VGPR => Bank::Scalar,
            Self::FIRST_AGPR.. => Bank::Accumulator,
            _ => Bank::Vector,
        }
    }

    /// The position among all registers, below [`COUNT`](Self::COUNT).
    #[inline]
    pub const fn number(self) -> u32 {
        self.0 as u32 / 4
    }

    /// The position within its own file: 3 for both `s3` and `v3`.
    #[inline]
    pub const fn index(self) -> u32 {
        self.number() % Self::FIRST_VGPR
    }

    /// Which byte of the register this is.
    #[inline]
    pub const fn byte(self) -> u32 {
        self.0 as u32 % 4
    }

    /// Whether this is a VGPR.
    #[inline]
    pub const fn is_vgpr(self) -> bool {
        matches!(self.bank(), Bank::Vector)
    }

    /// Whether this is either half of exec.
    #[inline]
    pub const fn is_exec(self) -> bool {
        self.number() & !1 == Self::EXEC.number()
    }

    /// The position `registers` registers further on.
    #[inline]
    pub const fn plus(self, registers: u32) -> Self {
        self.plus_bytes(registers * 4)
    }

    /// The position `bytes` bytes further on.
    #[inline]
    pub const fn plus_bytes(self, bytes: u32) -> Self {
        Self(self.0 + bytes as u16)
    }
}

/// A range of register bytes, such as `s[4:7]` or the high half of `v2`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RegRange {
    reg: Reg,
    class: RegClass,
}

impl RegRange {
    /// Where a value of `class` lies if it starts at `reg`.
    #[inline]
    pub const fn new(reg: Reg, class: RegClass) -> Self {
        Self { reg, class }
    }

    /// The first byte.
    #[inline]
    pub const fn reg(self) -> Reg {
        self.reg
    }

    /// The bank and size.
    #[inline]
    pub const fn class(self) -> RegClass {
        self.class
    }

    /// The [numbers](Reg::number) of the registers that it touches.
    #[inline]
    pub const fn numbers(self) -> std::ops::Range<u32> {
        self.reg.number()..(self.reg.0 as u32 + self.class.bytes()).div_ceil(4)
    }

    /// Whether it starts where an instruction can read a value of its class.
    pub const fn is_aligned(self) -> bool {
        self.reg.number().is_multiple_of(self.class.alignment())
    }

    /// The same on `target`, which may align vector tuples too.
    pub fn is_aligned_on(self, target: Target) -> bool {
        self.reg.number().is_multiple_of(self.class.alignment_on(target))
    }

    /// Whether it lies in the file of its class.
    pub fn is_in_own_file(self) -> bool {
        Reg::in_bank(self.class.bank(), 0).bank() == self.reg.bank()
    }

    /// Whether the two have a byte in common.
    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.reg < other.reg.plus_bytes(other.class.bytes())
            && other.reg < self.reg.plus_bytes(self.class.bytes())
    }
}

impl From<RegRange> for Register {
    /// The whole registers that a range touches.
    #[inline]
    fn from(range: RegRange) -> Self {
        let numbers = range.numbers();
        Self::from_code(numbers.start as u16, numbers.len() as u8)
    }
}
