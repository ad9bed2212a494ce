//! What an instruction reads and what it defines.

use bitflags::bitflags;

use crate::class::RegClass;
use crate::reg::{Reg, RegRange};

lanefold_entity::entity! {
    /// An SSA value: defined once, with one [`RegClass`]. ACO calls it a temporary, and LLVM a
    /// virtual register.
    pub struct Value = "%";
}

/// What an [`Operand`] reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Source {
    /// An SSA value.
    Value(Value),
    /// These bits, zero-extended from the operand's size.
    Constant(u64),
    /// A physical register with no value behind it: exec, SCC, or any register once SSA is left.
    Register(Reg),
    /// Undef: anything. In place of an optional operand it means `off`.
    Undefined,
}

bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    struct Flags: u8 {
        const VALUE = 1;
        const CONSTANT = 1 << 1;
        /// The payload is the high half of a 64-bit constant.
        const HIGH = 1 << 2;
        const FIXED = 1 << 3;
        const TIED = 1 << 4;
        const EARLY_CLOBBER = 1 << 5;
        const KILL_OR_DEAD = 1 << 6;
    }
}

const NO_REG: Reg = Reg(u16::MAX);

/// An input of an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Operand {
    payload: u32,
    reg: Reg,
    class: RegClass,
    flags: Flags,
}

/// A definition: a result of an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Def {
    value: Option<Value>,
    reg: Reg,
    class: RegClass,
    flags: Flags,
}

const _: () = assert!(size_of::<Operand>() == 8 && size_of::<Def>() == 8);

impl Operand {
    /// The scalar condition code.
    pub const SCC: Self = Self::register(Reg::SCC, RegClass::S1);

    /// A use of `value`, whose class is `class`.
    #[inline]
    pub const fn new(value: Value, class: RegClass) -> Self {
        Self { payload: value.index() as u32, reg: NO_REG, class, flags: Flags::VALUE }
    }

    /// A 32-bit constant.
    #[inline]
    pub const fn constant(bits: u32) -> Self {
        Self { payload: bits, reg: NO_REG, class: RegClass::S1, flags: Flags::CONSTANT }
    }

    /// A constant the size of `class`: `value`, cut to that size or sign-extended.
    #[inline]
    pub const fn sized_constant(value: i32, class: RegClass) -> Self {
        let unused = 32u32.saturating_sub(class.bytes() * 8);
        let payload = (value as u32) << unused >> unused;
        Self { payload, class: class.in_bank(crate::Bank::Scalar), ..Self::constant(0) }
    }

    /// A 64-bit constant, if it is a sign-extended 32-bit one or its low half is zero. Others have
    /// to be collected from their halves. Not every instruction can encode every such constant.
    #[inline]
    pub const fn constant64(bits: u64) -> Option<Self> {
        if bits as i32 as u64 == bits {
            Some(Self::sized_constant(bits as i32, RegClass::S2))
        } else if bits as u32 == 0 {
            let flags = Flags::CONSTANT.union(Flags::HIGH);
            Some(Self { class: RegClass::S2, flags, ..Self::constant((bits >> 32) as u32) })
        } else {
            None
        }
    }

    /// A read of a register with no value behind it.
    #[inline]
    pub const fn register(reg: Reg, class: RegClass) -> Self {
        Self { payload: 0, reg, class, flags: Flags::FIXED }
    }

    /// An operand whose contents do not matter.
    #[inline]
    pub const fn undefined(class: RegClass) -> Self {
        Self { payload: 0, reg: NO_REG, class, flags: Flags::empty() }
    }

    /// What is read.
    #[inline]
    pub fn source(self) -> Source {
        if let Some(value) = self.value() {
            Source::Value(value)
        } else if let Some(bits) = self.bits() {
            Source::Constant(bits)
        } else {
            self.reg().map_or(Source::Undefined, Source::Register)
        }
    }

    /// The value that is read, if one is.
    #[inline]
    pub fn value(self) -> Option<Value> {
        self.flags.contains(Flags::VALUE).then(|| Value::new(self.payload as usize))
    }

    /// The bits of a constant, zero-extended from its size.
    #[inline]
    pub fn bits(self) -> Option<u64> {
        self.flags.contains(Flags::CONSTANT).then(|| {
            if self.flags.contains(Flags::HIGH) {
                u64::from(self.payload) << 32
            } else if self.class.bytes() > 4 {
                self.payload as i32 as u64
            } else {
                u64::from(self.payload)
            }
        })
    }

    /// Whether the contents do not matter.
    #[inline]
    pub fn is_undefined(self) -> bool {
        self.source() == Source::Undefined
    }

    /// Whether it is a register with no value behind it, as exec is.
    #[inline]
    pub fn is_bare_register(self) -> bool {
        matches!(self.source(), Source::Register(_))
    }

    /// Ties the instruction's first def to this operand: it is written in the same register, as by
    /// a two-address instruction. A value that lives on is copied first.
    #[inline]
    #[must_use]
    pub const fn tied(self) -> Self {
        Self { flags: self.flags.union(Flags::TIED), ..self }
    }

    /// The same source, neither tied nor precolored to a register that it is not.
    #[inline]
    #[must_use]
    pub fn unconstrained(self) -> Self {
        match self.source() {
            Source::Register(reg) => Self::register(reg, self.class),
            _ => Self { reg: NO_REG, flags: self.flags - Flags::TIED - Flags::FIXED, ..self },
        }
    }

    /// Whether the first def shares this operand's register.
    #[inline]
    pub const fn is_tied(self) -> bool {
        self.flags.contains(Flags::TIED)
    }

    /// The kill flag: whether the value is dead after the instruction, as liveness analysis last
    /// found.
    #[inline]
    pub const fn is_kill(self) -> bool {
        self.flags.contains(Flags::KILL_OR_DEAD)
    }

    /// Says whether the value is dead after the instruction.
    #[inline]
    pub fn set_kill(&mut self, kill: bool) {
        self.flags.set(Flags::KILL_OR_DEAD, kill);
    }

    #[inline]
    pub(crate) fn forget_value(&mut self) {
        if self.flags.contains(Flags::VALUE) {
            (self.payload, self.flags) = (0, (self.flags - Flags::VALUE) | Flags::FIXED);
        }
    }

    /// Reads `value`, of the same class, under the same constraints.
    #[inline]
    pub fn set_value(&mut self, value: Value) {
        self.payload = value.index() as u32;
        self.flags = (self.flags - Flags::CONSTANT - Flags::HIGH) | Flags::VALUE;
    }
}

impl Def {
    /// A write of the scalar condition code.
    pub const SCC: Self = Self::register(Reg::SCC, RegClass::S1);

    /// The definition of `value`, whose class is `class`.
    #[inline]
    pub const fn new(value: Value, class: RegClass) -> Self {
        Self { value: Some(value), reg: NO_REG, class, flags: Flags::empty() }
    }

    /// A write of a register with no value behind it.
    #[inline]
    pub const fn register(reg: Reg, class: RegClass) -> Self {
        Self { value: None, reg, class, flags: Flags::FIXED }
    }

    /// The value that is defined, if one is.
    #[inline]
    pub const fn value(self) -> Option<Value> {
        self.value
    }

    /// An operand that reads what this writes. A value's constraints are not carried over.
    #[inline]
    pub const fn operand(self) -> Operand {
        match self.value {
            Some(value) => Operand::new(value, self.class),
            None => Operand::register(self.reg, self.class),
        }
    }

    /// Marks the def as early clobber: it is written while the operands are still read, so that it
    /// overlaps none.
    #[inline]
    #[must_use]
    pub const fn early_clobber(self) -> Self {
        Self { flags: self.flags.union(Flags::EARLY_CLOBBER), ..self }
    }

    /// Whether the def is early clobber, and so must not overlap an operand. ACO marks the operands
    /// as late kill instead.
    #[inline]
    pub const fn is_early_clobber(self) -> bool {
        self.flags.contains(Flags::EARLY_CLOBBER)
    }

    /// Whether nothing reads the result, as liveness analysis last found.
    #[inline]
    pub const fn is_dead(self) -> bool {
        self.flags.contains(Flags::KILL_OR_DEAD)
    }

    /// Says whether nothing reads the result.
    #[inline]
    pub fn set_dead(&mut self, dead: bool) {
        self.flags.set(Flags::KILL_OR_DEAD, dead);
    }

    #[inline]
    pub(crate) fn forget_value(&mut self) {
        (self.value, self.flags) = (None, (self.flags - Flags::EARLY_CLOBBER) | Flags::FIXED);
    }

    /// Defines `value`, of the same class, under the same constraints.
    #[inline]
    pub fn set_value(&mut self, value: Value) {
        self.value = Some(value);
    }
}

/// Operands and defs are placed in registers alike.
macro_rules! register_accessors {
    ($($type:ident),*) => {$(
        impl $type {
            /// The bank and size.
            #[inline]
            pub const fn class(self) -> RegClass {
                self.class
            }

            /// The register, once there is one.
            #[inline]
            pub fn reg(self) -> Option<Reg> {
                (self.reg != NO_REG).then_some(self.reg)
            }

            /// The registers, once there are some.
            #[inline]
            pub fn reg_range(self) -> Option<RegRange> {
                self.reg().map(|reg| RegRange::new(reg, self.class))
            }

            /// Records the register that was assigned.
            #[inline]
            pub fn set_reg(&mut self, reg: Reg) {
                self.reg = reg;
            }

            /// The same, in the assigned register `reg`.
            #[inline]
            #[must_use]
            pub const fn at(self, reg: Reg) -> Self {
                Self { reg, ..self }
            }

            /// The same, precolored: the allocator must use `reg`.
            #[inline]
            #[must_use]
            pub const fn fixed(self, reg: Reg) -> Self {
                Self { reg, flags: self.flags.union(Flags::FIXED), ..self }
            }

            /// Whether it is precolored: the register is not the allocator's to choose.
            #[inline]
            pub const fn is_fixed(self) -> bool {
                self.flags.contains(Flags::FIXED)
            }

            /// Whether this is exec, or half of it.
            #[inline]
            pub const fn is_exec(self) -> bool {
                self.reg.is_exec()
            }

            /// Whether this is the scalar condition code.
            #[inline]
            pub fn is_scc(self) -> bool {
                self.reg == Reg::SCC
            }
        }

        impl From<RegRange> for $type {
            fn from(range: RegRange) -> Self {
                Self::register(range.reg(), range.class())
            }
        }
    )*};
}

register_accessors!(Operand, Def);
