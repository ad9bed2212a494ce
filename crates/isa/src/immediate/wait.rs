//! The operands of `s_waitcnt`, `s_waitcnt_depctr` and `s_delay_alu`.

use crate::operand::Operand;
use crate::target::{Counter, Generation};

/// The operand of `s_waitcnt`: how far each of three counters must drain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Waitcnt {
    generation: Generation,
    bits: u16,
}

impl Waitcnt {
    /// A wait for nothing, in a generation's layout.
    pub fn new(generation: Generation) -> Self {
        let none = Self { generation, bits: 0 };
        let counters = [Counter::Vm, Counter::Exp, Counter::Lgkm];
        Self { bits: counters.iter().map(|&counter| none.mask(counter)).sum(), ..none }
    }

    /// The wait that an operand stands for.
    pub const fn from_bits(generation: Generation, bits: i32) -> Self {
        Self { generation, bits: bits as u16 }
    }

    /// This wait, with at most `count` operations left on a counter. A count that the counter
    /// cannot exceed is no wait, and a counter that `s_waitcnt` lacks is ignored.
    #[must_use]
    pub fn with(self, counter: Counter, count: u8) -> Self {
        let (mask, count) = (self.mask(counter), u16::from(count.min(self.maximum(counter))));
        let (low, high) = shifts(mask);
        let bits = count << low & mask & !HIGH_BITS | count << high & mask & HIGH_BITS;
        Self { bits: self.bits & !mask | bits, ..self }
    }

    /// How many operations may be left on a counter, unless it is not waited for.
    #[inline]
    pub fn get(self, counter: Counter) -> Option<u8> {
        let mask = self.mask(counter);
        let (bits, (low, high)) = (self.bits & mask, shifts(mask));
        (bits != mask).then_some(((bits & !HIGH_BITS) >> low | (bits & HIGH_BITS) >> high) as u8)
    }

    pub(crate) fn bits(self) -> i32 {
        self.bits.into()
    }

    pub(crate) fn maximum(self, counter: Counter) -> u8 {
        (1 << self.mask(counter).count_ones()) - 1
    }

    /// The bits that hold a count. GFX9 widened `vmcnt` with bits far from its others.
    fn mask(self, counter: Counter) -> u16 {
        let [vm, exp, lgkm] = match self.generation {
            Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 => [0x000f, 0x0070, 0x0f00],
            Generation::Gfx9 => [0xc00f, 0x0070, 0x0f00],
            Generation::Gfx10 | Generation::Gfx10_3 => [0xc00f, 0x0070, 0x3f00],
            _ => [0xfc00, 0x0007, 0x03f0],
        };
        match counter {
            Counter::Vm => vm,
            Counter::Exp => exp,
            Counter::Lgkm => lgkm,
            _ => 0,
        }
    }
}

/// The bits that may lie apart from the rest of their counter.
const HIGH_BITS: u16 = 0xc000;

/// How far a count's low bits and its high bits are shifted.
#[inline]
fn shifts(mask: u16) -> (u32, u32) {
    (
        mask.trailing_zeros() % u16::BITS,
        HIGH_BITS.trailing_zeros() - (mask & !HIGH_BITS).count_ones(),
    )
}

impl From<Waitcnt> for Operand {
    fn from(wait: Waitcnt) -> Self {
        Self::Immediate(wait.bits.into())
    }
}

/// A counter of operations under way inside the ALUs, from GFX10 on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dependency {
    /// The hold counter, from GFX10.3 on.
    HoldCnt,
    /// Scalar instructions that have yet to write a scalar register.
    SaSdst,
    /// Vector instructions that have yet to write a vector register.
    VaVdst,
    /// Vector instructions that have yet to write a scalar register.
    VaSdst,
    /// Vector instructions that have yet to read a scalar register.
    VaSsrc,
    /// Vector instructions that have yet to write `vcc`.
    VaVcc,
    /// Memory instructions that have yet to read their sources.
    VmVsrc,
}

impl Dependency {
    /// The field's lowest bit, and its largest value.
    pub(crate) const fn field(self) -> (u32, u8) {
        match self {
            Self::HoldCnt => (7, 1),
            Self::SaSdst => (0, 1),
            Self::VaVdst => (12, 15),
            Self::VaSdst => (9, 7),
            Self::VaSsrc => (8, 1),
            Self::VaVcc => (1, 1),
            Self::VmVsrc => (2, 7),
        }
    }
}

/// The operand of `s_waitcnt_depctr`, which GFX12 calls `s_wait_alu`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DepCtr(u16);

impl DepCtr {
    /// A wait for nothing.
    pub const NONE: Self = Self(u16::MAX);

    /// The wait that an operand stands for.
    pub const fn from_bits(bits: i32) -> Self {
        Self(bits as u16)
    }

    /// This wait, with at most `count` operations left on a counter.
    #[must_use]
    pub fn with(self, dependency: Dependency, count: u8) -> Self {
        let (shift, maximum) = dependency.field();
        Self(self.0 & !(u16::from(maximum) << shift) | u16::from(count.min(maximum)) << shift)
    }

    /// This wait without the bits that mean nothing on a generation, as assemblers write it.
    #[must_use]
    pub fn on(self, generation: Generation) -> Self {
        let unused = if generation >= Generation::Gfx10_3 { 0b0110_0000 } else { 0b1110_0000 };
        Self(self.0 & !unused)
    }

    /// How many operations may be left on a counter, unless it is not waited for.
    pub fn get(self, dependency: Dependency) -> Option<u8> {
        let (shift, maximum) = dependency.field();
        Some((self.0 >> shift) as u8 & maximum).filter(|&count| count < maximum)
    }
}

impl From<DepCtr> for Operand {
    fn from(wait: DepCtr) -> Self {
        Self::Immediate(wait.0.into())
    }
}

/// What an instruction depends on, as `s_delay_alu` says it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Delay {
    /// Nothing.
    None,
    /// The vector instruction from 1 to 4 back.
    Valu(u8),
    /// The transcendental instruction from 1 to 3 back.
    Trans(u8),
    /// The accumulator of a multiply-add, one cycle ago.
    FmaAccumulator,
    /// A scalar result that needs from 1 to 3 more cycles.
    Salu(u8),
}

impl Delay {
    /// A distance beyond the field's reach needs no delay; a longer latency takes the longest.
    fn bits(self) -> u16 {
        u16::from(match self {
            Self::Valu(back @ 1..=4) => back,
            Self::Trans(back @ 1..=3) => 4 + back,
            Self::FmaAccumulator => 8,
            Self::Salu(cycles @ 1..) => 8 + cycles.min(3),
            _ => 0,
        })
    }

    fn from_bits(bits: u16) -> Self {
        match bits as u8 & 15 {
            back @ 1..=4 => Self::Valu(back),
            code @ 5..=7 => Self::Trans(code - 4),
            8 => Self::FmaAccumulator,
            code @ 9..=11 => Self::Salu(code - 8),
            _ => Self::None,
        }
    }
}

/// The operand of `s_delay_alu`: the dependencies of one or two instructions to come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DelayAlu(u16);

impl DelayAlu {
    /// Delays the next instruction.
    pub fn new(first: Delay) -> Self {
        Self(first.bits())
    }

    /// Also delays the instruction that comes `skip` after that one, unless that is more than 5.
    #[must_use]
    pub fn then(self, skip: u8, second: Delay) -> Self {
        let second = if skip <= 5 { u16::from(skip) << 4 | second.bits() << 7 } else { 0 };
        Self(self.first().bits() | second)
    }

    /// The delays that an operand stands for.
    pub const fn from_bits(bits: i32) -> Self {
        Self(bits as u16)
    }

    /// What the next instruction depends on.
    pub fn first(self) -> Delay {
        Delay::from_bits(self.0)
    }

    /// How far after the next instruction the second lies, and what it depends on.
    pub fn second(self) -> (u8, Delay) {
        ((self.0 >> 4) as u8 & 7, Delay::from_bits(self.0 >> 7))
    }
}

impl From<DelayAlu> for Operand {
    fn from(delay: DelayAlu) -> Self {
        Self::Immediate(delay.0.into())
    }
}
