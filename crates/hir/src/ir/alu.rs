//! Arithmetic: operations whose result depends on their operands alone.

use super::types::Type;

macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident($arity:literal) = $text:literal,)*) => {
        /// An arithmetic operation.
        ///
        /// Operands and result have one type unless a variant says otherwise. Shift counts, bit
        /// positions and exponents are always 32 bits wide. The operations at the end are
        /// for front ends, and are *always lowered*: a prepared shader has none.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Alu {
            $($(#[$doc])* $name,)*
        }

        impl Alu {
            /// Every operation.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// How many operands it takes.
            pub const fn arity(self) -> usize {
                match self {
                    $(Self::$name => $arity,)*
                }
            }

            /// Its name in listings.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$name => $text,)*
                }
            }
        }
    };
}

operations! {
    /// `a + b`, wrapping.
    IAdd(2) = "iadd",
    /// `a - b`, wrapping. Negation is `0 - b`.
    ISub(2) = "isub",
    /// The low half of `a * b`.
    IMul(2) = "imul",
    /// The high half of the unsigned `a * b`.
    UMulHi(2) = "umul_hi",
    /// The high half of the signed `a * b`.
    SMulHi(2) = "smul_hi",
    /// The unsigned minimum.
    UMin(2) = "umin",
    /// The unsigned maximum.
    UMax(2) = "umax",
    /// The signed minimum.
    SMin(2) = "smin",
    /// The signed maximum.
    SMax(2) = "smax",
    /// The magnitude of a signed integer, wrapping.
    IAbs(1) = "iabs",
    /// `c` plus the dot product of the four unsigned bytes of `a` and `b`, wrapping. 32 bits only.
    UDot4(3) = "udot4",
    /// Likewise for signed bytes.
    SDot4(3) = "sdot4",

    /// `a & b`, of booleans too.
    And(2) = "and",
    /// `a | b`, of booleans too.
    Or(2) = "or",
    /// `a ^ b`, of booleans too.
    Xor(2) = "xor",
    /// `!a`, of booleans too.
    Not(1) = "not",
    /// `a << b`. Every shift takes its count modulo the width of `a`.
    Shl(2) = "shl",
    /// `a >> b`, filling with zeros.
    UShr(2) = "ushr",
    /// `a >> b`, filling with the sign.
    SShr(2) = "sshr",
    /// Bit field extract: the `c % 32` bits of `a` from bit `b % 32` on, so 0 for a count of 32. 32
    /// bits only.
    UBfe(3) = "ubfe",
    /// Likewise, extended by the field's highest bit.
    SBfe(3) = "sbfe",
    /// `(a & b) | (!a & c)`. 32 bits only.
    BitSelect(3) = "bit_select",
    /// The bits in reverse order.
    BitReverse(1) = "bit_reverse",
    /// How many bits are set, as 32 bits.
    BitCount(1) = "bit_count",
    /// The position of the lowest set bit, or -1, as 32 bits.
    FindLsb(1) = "find_lsb",
    /// How many zeros stand above the highest set bit, or -1 for zero. 32 bits only.
    LeadingZeros(1) = "leading_zeros",

    /// `a + b`.
    FAdd(2) = "fadd",
    /// `a - b`.
    FSub(2) = "fsub",
    /// `a * b`.
    FMul(2) = "fmul",
    /// `a * b + c`. Only an exact one has to be rounded once.
    FFma(3) = "ffma",
    /// The minimum; if one operand is NaN, the other.
    FMin(2) = "fmin",
    /// The maximum; if one operand is NaN, the other.
    FMax(2) = "fmax",
    /// Flips the sign bit.
    FNeg(1) = "fneg",
    /// Clears the sign bit.
    FAbs(1) = "fabs",
    /// Clamps to 0..=1, and NaN to 0.
    FSaturate(1) = "fsaturate",
    /// Rounds down.
    FFloor(1) = "ffloor",
    /// Rounds up.
    FCeil(1) = "fceil",
    /// Rounds towards zero.
    FTrunc(1) = "ftrunc",
    /// Rounds to the nearest integer, and ties to the even one.
    FRoundEven(1) = "fround_even",
    /// `a - floor(a)`, below 1.
    FFract(1) = "ffract",
    /// `1 / a`. At 64 bits it has only single precision: use [`FDiv`](Self::FDiv).
    FRcp(1) = "frcp",
    /// `1 / sqrt(a)`. At 64 bits it has only single precision: divide by [`FSqrt`](Self::FSqrt).
    FRsq(1) = "frsq",
    /// The square root. At 64 bits it is lowered, and has full precision.
    FSqrt(1) = "fsqrt",
    /// `2` to the power of `a`. Not at 64 bits, like the next three.
    FExp2(1) = "fexp2",
    /// The logarithm to base 2.
    FLog2(1) = "flog2",
    /// `sin(2π a)`, for any `a`.
    FSinTurns(1) = "fsin_turns",
    /// `cos(2π a)`, for any `a`.
    FCosTurns(1) = "fcos_turns",
    /// `a * 2^b`.
    FLdexp(2) = "fldexp",
    /// The significand, from 0.5 up to 1 in magnitude. Zero, infinity and NaN stay.
    FFrexpMantissa(1) = "ffrexp_mantissa",
    /// The exponent that goes with it, as 32 bits; 0 for zero, infinity and NaN.
    FFrexpExponent(1) = "ffrexp_exponent",

    /// `a == b`. Comparisons give booleans; for "greater", swap the operands.
    IEq(2) = "ieq",
    /// `a != b`.
    INe(2) = "ine",
    /// `a < b`, unsigned.
    ULt(2) = "ult",
    /// `a <= b`, unsigned.
    ULe(2) = "ule",
    /// `a < b`, signed.
    SLt(2) = "slt",
    /// `a <= b`, signed.
    SLe(2) = "sle",
    /// `a == b`; false with a NaN, like the next four.
    FEq(2) = "feq",
    /// `a < b || a > b`.
    FNe(2) = "fne",
    /// `a < b`.
    FLt(2) = "flt",
    /// `a <= b`.
    FLe(2) = "fle",
    /// Neither is NaN.
    FOrdered(2) = "fordered",
    /// `a == b`; true with a NaN, like the next four.
    FEqU(2) = "feq_u",
    /// `a != b`.
    FNeU(2) = "fne_u",
    /// `!(a >= b)`.
    FLtU(2) = "flt_u",
    /// `!(a > b)`.
    FLeU(2) = "fle_u",
    /// Either is NaN.
    FUnordered(2) = "funordered",

    /// `if a { b } else { c }`, of booleans too.
    Select(3) = "select",

    /// To a wider integer, filling with zeros. Conversions name their result type.
    ZeroExtend(1) = "zero_extend",
    /// To a wider integer, filling with the sign.
    SignExtend(1) = "sign_extend",
    /// The low bits.
    Truncate(1) = "truncate",
    /// The high half of 16, 32 or 64 bits.
    High(1) = "high",
    /// A value twice as wide, with `a` as its low half and `b` as its high half.
    Pack(2) = "pack",
    /// To a float of another width, rounded as the float controls say.
    FConvert(1) = "fconvert",
    /// From a 32-bit to a 16-bit float, rounded towards zero.
    FConvertTowardZero(1) = "fconvert_toward_zero",
    /// From a float to an unsigned integer, towards zero; undefined out of range.
    FToU(1) = "f_to_u",
    /// From a float to a signed integer, likewise.
    FToS(1) = "f_to_s",
    /// From an unsigned integer to a float.
    UToF(1) = "u_to_f",
    /// From a signed integer to a float.
    SToF(1) = "s_to_f",

    /// Always lowered: the unsigned quotient. Every division by zero gives some value, and no
    /// fault.
    UDiv(2) = "udiv",
    /// Always lowered: the unsigned remainder.
    URem(2) = "urem",
    /// Always lowered: the signed quotient, rounded towards zero.
    SDiv(2) = "sdiv",
    /// Always lowered: the remainder with the sign of `a`.
    SRem(2) = "srem",
    /// Always lowered: the remainder with the sign of `b`.
    SMod(2) = "smod",
    /// Always lowered: the position of the highest set bit, or -1, as 32 bits.
    FindUMsb(1) = "find_umsb",
    /// Always lowered: the position of the highest bit unlike the sign, or -1, as 32 bits.
    FindSMsb(1) = "find_smsb",
    /// Always lowered: `a / b`.
    FDiv(2) = "fdiv",
}

/// An arithmetic operation with several results, whose types may differ. Its operands are 32 bits
/// wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MultiAlu {
    /// `a + b`, wrapping, and the carry out, as a boolean.
    IAddCarry,
    /// `a - b`, wrapping, and the borrow, as a boolean.
    ISubBorrow,
}

impl MultiAlu {
    /// The types of its results.
    pub const fn result_types(self) -> &'static [Type] {
        match self {
            Self::IAddCarry | Self::ISubBorrow => &[Type::B32, Type::Bool],
        }
    }

    /// The operation that gives its first result alone.
    pub const fn first_result(self) -> Alu {
        match self {
            Self::IAddCarry => Alu::IAdd,
            Self::ISubBorrow => Alu::ISub,
        }
    }

    /// Whether the operands may change places.
    pub const fn is_commutative(self) -> bool {
        self.first_result().is_commutative()
    }
}

impl Alu {
    /// The type of its result, from those of its first and last operands. Most conversions leave it
    /// open.
    #[inline]
    pub const fn result_type(self, first: Type, last: Type) -> Option<Type> {
        use Alu::*;
        match self {
            Select => Some(last),
            High => Type::with_bits(last.bits() / 2),
            Pack => Type::with_bits(last.bits() * 2),
            BitCount | FindLsb | FindUMsb | FindSMsb | FFrexpExponent => Some(Type::B32),
            _ if self.is_comparison() => Some(Type::Bool),
            _ if self.is_conversion() => None,
            _ => Some(first),
        }
    }

    /// Whether the first two operands may change places.
    #[inline]
    pub const fn is_commutative(self) -> bool {
        use Alu::*;
        matches!(self, IAdd | IMul | UMulHi | SMulHi | UMin | UMax | SMin | SMax | UDot4 | SDot4)
            || matches!(self, And | Or | Xor | FAdd | FMul | FFma | FMin | FMax | IEq | INe)
            || matches!(self, FEq | FNe | FOrdered | FEqU | FNeU | FUnordered)
    }

    /// Whether it compares two numbers.
    pub const fn is_comparison(self) -> bool {
        self.is_between(Self::IEq, Self::FUnordered)
    }

    /// Whether it computes with floats or compares them. Conversions do not count.
    pub const fn is_float(self) -> bool {
        self.is_between(Self::FAdd, Self::FFrexpExponent)
            || self.is_between(Self::FEq, Self::FUnordered)
            || matches!(self, Self::FDiv)
    }

    /// Whether its result's width is unlike its operands', or free to be.
    pub const fn is_conversion(self) -> bool {
        self.is_between(Self::ZeroExtend, Self::SToF)
    }

    /// The comparison that is true where this one is false, and whether it swaps the operands.
    pub const fn negated(self) -> Option<(Self, bool)> {
        use Alu::*;
        Some(match self {
            IEq => (INe, false),
            INe => (IEq, false),
            ULt => (ULe, true),
            ULe => (ULt, true),
            SLt => (SLe, true),
            SLe => (SLt, true),
            FEq => (FNeU, false),
            FNeU => (FEq, false),
            FNe => (FEqU, false),
            FEqU => (FNe, false),
            FLt => (FLeU, true),
            FLeU => (FLt, true),
            FLe => (FLtU, true),
            FLtU => (FLe, true),
            FOrdered => (FUnordered, false),
            FUnordered => (FOrdered, false),
            _ => return None,
        })
    }

    const fn is_between(self, first: Self, last: Self) -> bool {
        first as u8 <= self as u8 && self as u8 <= last as u8
    }
}
