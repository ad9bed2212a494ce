//! Operands, the constants that they can hold, and the role of each in its instruction.

use crate::register::Register;

/// One operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operand {
    /// A register, or a tuple of them.
    Register(Register),
    /// A constant that fits in the operand's own field.
    Inline(Inline),
    /// A constant in a word of its own after the instruction.
    Literal(u32),
    /// The contents of a numeric field: a branch's distance in words, the counts of a wait, an
    /// export's target. Only distances and offsets are decoded with a sign. Given as a source, it
    /// is a bit pattern (sign-extended for a 64-bit source) that the encoder turns into an inline
    /// constant if it can, and else into a literal.
    Immediate(i32),
    /// One channel of a pixel shader's input, as in `attr3.y`.
    Attribute {
        /// Which input.
        index: u8,
        /// Which of its channels, from 0 for `x` to 3 for `w`.
        channel: u8,
    },
    /// A non-sequential image address (NSA), which
    /// [`Instruction::addresses`](crate::Instruction::addresses) lists.
    Addresses,
    /// No operand, written `off`: an absent address or offset, or a channel that is not exported.
    Off,
}

const _: () = assert!(size_of::<Operand>() == 8);

impl Operand {
    /// The register, if this is one.
    pub const fn register(self) -> Option<Register> {
        match self {
            Self::Register(register) => Some(register),
            _ => None,
        }
    }

    /// The number, if this is an immediate.
    pub const fn immediate(self) -> Option<i32> {
        match self {
            Self::Immediate(value) => Some(value),
            _ => None,
        }
    }

    /// The bits that a source of the given type reads from this operand, if it is a constant.
    ///
    /// A literal is the high word of a 64-bit float, and the low word of a 64-bit integer, here
    /// extended with zeros. Operations on signed 64-bit integers extend its sign instead.
    pub const fn constant_bits(self, ty: Type) -> Option<u64> {
        match (self, ty) {
            (Self::Inline(inline), _) => Some(inline.bits(ty)),
            (Self::Literal(word), Type::F64) => Some((word as u64) << 32),
            (Self::Literal(word), _) => Some(word as u64),
            _ => None,
        }
    }
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<Inline> for Operand {
    fn from(inline: Inline) -> Self {
        Self::Inline(inline)
    }
}

impl From<i32> for Operand {
    fn from(value: i32) -> Self {
        Self::Immediate(value)
    }
}

impl From<u32> for Operand {
    fn from(bits: u32) -> Self {
        Self::Immediate(bits as i32)
    }
}

impl From<f32> for Operand {
    fn from(value: f32) -> Self {
        value.to_bits().into()
    }
}

/// An inline constant, which costs no extra word: an integer from -16 to 64, or one of nine floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inline(pub(crate) u8);

/// The code of 0. The positive integers follow it, and then the negative ones.
const ZERO: u8 = 128;
const LARGEST: u8 = 64;
const FIRST_FLOAT: u8 = 240;

/// An inline float: its text, and its bits as `f16`, `bf16`, `f32` and `f64`.
struct Float(&'static str, u16, u16, u32, u64);

const FLOATS: [Float; 9] = [
    Float("0.5", 0x3800, 0x3f00, 0.5f32.to_bits(), 0.5f64.to_bits()),
    Float("-0.5", 0xb800, 0xbf00, (-0.5f32).to_bits(), (-0.5f64).to_bits()),
    Float("1.0", 0x3c00, 0x3f80, 1f32.to_bits(), 1f64.to_bits()),
    Float("-1.0", 0xbc00, 0xbf80, (-1f32).to_bits(), (-1f64).to_bits()),
    Float("2.0", 0x4000, 0x4000, 2f32.to_bits(), 2f64.to_bits()),
    Float("-2.0", 0xc000, 0xc000, (-2f32).to_bits(), (-2f64).to_bits()),
    Float("4.0", 0x4400, 0x4080, 4f32.to_bits(), 4f64.to_bits()),
    Float("-4.0", 0xc400, 0xc080, (-4f32).to_bits(), (-4f64).to_bits()),
    Float("0.15915494", 0x3118, 0x3e22, 0x3e22_f983, 0x3fc4_5f30_6dc9_c882),
];

impl Inline {
    /// 1/2π, which GFX6 and GFX7 lack.
    pub const INV_TWO_PI: Self = Self(FIRST_FLOAT + 8);

    /// The constant for an integer from -16 to 64.
    pub const fn integer(value: i64) -> Option<Self> {
        match value {
            0..=64 => Some(Self(ZERO + value as u8)),
            -16..0 => Some(Self(ZERO + LARGEST + -value as u8)),
            _ => None,
        }
    }

    /// The constant that a source of the given type reads as `bits`, on a target that has 1/2π.
    /// [`Isa::inline`](crate::Isa::inline) asks about one target.
    pub fn from_bits(bits: u64, ty: Type) -> Option<Self> {
        let unused = 64 - ty.bits();
        let signed = (bits << unused) as i64 >> unused;
        Self::integer(signed).or_else(|| {
            let bits = bits << unused >> unused;
            let mut floats = (FIRST_FLOAT..=Self::INV_TWO_PI.0).map(Self);
            floats.find(|float| ty != Type::I16 && float.bits(ty) == bits)
        })
    }

    /// The bits that a source of the given type reads. A packed source reads a float in its low
    /// half alone, and an integer extended to 32 bits.
    pub const fn bits(self, ty: Type) -> u64 {
        let unused = 64 - ty.bits();
        if let Some(integer) = self.as_integer() {
            return (integer as u64) << unused >> unused;
        }
        let float = &FLOATS[(self.0 - FIRST_FLOAT) as usize];
        match ty {
            Type::F16 | Type::F16x2 => float.1 as u64,
            Type::F16Twice => float.1 as u64 * 0x1_0001,
            Type::Bf16 | Type::Bf16x2 => float.2 as u64,
            Type::I64 | Type::F64 => float.4,
            _ => (float.3 as u64) << unused >> unused,
        }
    }

    /// The constant with the given code in a source field.
    pub(crate) const fn from_code(code: u16) -> Option<Self> {
        match code {
            128..=208 | 240..=248 => Some(Self(code as u8)),
            _ => None,
        }
    }

    /// A float's text, with as many digits as a source of the given type tells apart.
    pub(crate) fn float_text(self, ty: Type) -> &'static str {
        match self {
            Self::INV_TWO_PI if ty.bits() == 64 => "0.15915494309189532",
            _ => FLOATS[usize::from(self.0 - FIRST_FLOAT)].0,
        }
    }

    /// The integer, unless this is a float.
    pub const fn as_integer(self) -> Option<i32> {
        match self.0 - ZERO {
            positive @ ..=LARGEST => Some(positive as i32),
            _ if self.0 >= FIRST_FLOAT => None,
            beyond => Some(LARGEST as i32 - beyond as i32),
        }
    }
}

/// How an operand's bits are read, which decides the value of a constant.
///
/// Tuples that are no single number, such as descriptors, count as `I32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// A 16-bit integer, or 16 bits.
    I16,
    /// A half-precision float.
    F16,
    /// A brain float: the high half of an `f32`.
    Bf16,
    /// Two 16-bit integers.
    I16x2,
    /// Two half-precision floats.
    F16x2,
    /// Two half-precision floats, which an inline float fills both of.
    F16Twice,
    /// Two brain floats.
    Bf16x2,
    /// A 32-bit integer, or 32 bits.
    I32,
    /// A single-precision float.
    F32,
    /// A 64-bit integer, or 64 bits.
    I64,
    /// A double-precision float.
    F64,
}

impl Type {
    /// The width in bits.
    pub const fn bits(self) -> u32 {
        match self {
            Self::I16 | Self::F16 | Self::Bf16 => 16,
            Self::I64 | Self::F64 => 64,
            _ => 32,
        }
    }

    /// Whether this is a float, or a pair of them.
    pub const fn is_float(self) -> bool {
        !matches!(self, Self::I16 | Self::I16x2 | Self::I32 | Self::I64)
    }
}

/// The role of an operand, named alike on all generations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// The result: of arithmetic, of a comparison, of any load.
    Dst,
    /// The second result, a lane mask, of `v_add_co_u32`, `v_div_scale_f32` and their like.
    CarryOut,
    /// The first source. Sources are counted in assembly order, with the constant of
    /// `v_fmamk_f32` and the mask of `v_cndmask_b32` among them.
    Src0,
    /// The second source.
    Src1,
    /// The third source.
    Src2,
    /// The fourth channel of an export.
    Src3,
    /// What a store or an atomic sends to memory. Buffer and image atomics return into it.
    Data,
    /// The second data operand of an LDS instruction.
    Data1,
    /// The address in vector registers.
    Vaddr,
    /// The address in scalar registers, or the descriptor of `s_buffer_load_dword`.
    Saddr,
    /// The descriptor of a buffer or an image.
    Srsrc,
    /// The descriptor of a sampler.
    Ssamp,
    /// A scalar offset. Scalar memory instructions have [`Operand::Off`] here when they have only
    /// a constant offset, which is always [`Modifier::Offset`](crate::Modifier::Offset).
    Soffset,
    /// A numeric field, such as a branch's distance or an export's target.
    Immediate,
    /// The input that is interpolated.
    Attribute,
}

impl Role {
    /// Which source this is, counted from zero.
    pub const fn source_index(self) -> Option<usize> {
        match self {
            Self::Src0 => Some(0),
            Self::Src1 => Some(1),
            Self::Src2 => Some(2),
            Self::Src3 => Some(3),
            _ => None,
        }
    }
}
