//! The shape of the generated tables.
//!
//! An [`Operation`] has [`Row`]s, one for each of its forms. A row gives an opcode number and a
//! [`Layout`], which lists where each operand ([`SlotData`]) and modifier ([`Field`]) goes. Bits
//! are counted through all words of an instruction, from the lowest of the first.

use crate::encoding::Encoding;
use crate::lines::Padded;
use crate::modifier::Modifier;
use crate::operand::{Role, Type};
pub(crate) use crate::unit::Unit;

/// A bit for each of the instruction sets that the tables cover.
pub(crate) type Sets = u32;

/// The position of a bit that does not exist.
pub(crate) const NO: u8 = u8::MAX;

/// An operation: its name, its unit, the sets that have it, and its [facts](fact).
pub(crate) struct Operation<Opcode>(pub Opcode, pub &'static str, pub Unit, pub Sets, pub u64);

/// One form of an operation: the sets that have it, its layout, its opcode number, its spelling.
pub(crate) struct Row<Opcode>(pub Opcode, pub Sets, pub u16, pub u16, pub u16);

/// The name of a number, in the sets that have it.
pub(crate) struct Symbol(pub SymbolKind, pub u8, pub Sets, pub &'static str);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SymbolKind {
    DataFormat,
    Format,
    HwReg,
    Message,
    /// Its number is the message's, with the operation's four bits above.
    MessageOperation,
    NumberFormat,
    Version,
}

/// The instructions that start with the same bits.
pub(crate) struct Format {
    pub sets: Sets,
    /// The first word's leading bits, and how many they are.
    pub prefix: (u16, u8),
    /// The lowest bit of the opcode number, and how many follow without a gap.
    pub opcode: (u8, u8),
    /// One more bit of the number, which a later generation found room for elsewhere.
    pub top_bit: u8,
}

pub(crate) struct Layout {
    pub encoding: Encoding,
    pub format: u8,
    /// How many words it takes, without a literal or NSA addresses.
    pub words: u8,
    pub suffix: Padded<16>,
    /// The bits that every instruction of this layout has set.
    pub fixed: u128,
    pub slots: &'static [SlotData],
    pub fields: &'static [Field],
    /// A bit for each modifier among the fields.
    pub modifiers: u64,
    /// Those of them that have an effect, or are printed, even if they are not given.
    pub always_present: u64,
    /// The bits of all fields.
    pub field_bits: u128,
}

impl Layout {
    /// The fields of the given modifiers, and of those that are always present.
    #[inline]
    pub(crate) fn fields_among(&self, given: u64) -> impl Iterator<Item = &'static Field> {
        let wanted = given | self.always_present;
        let fields = if wanted == 0 { &[] } else { self.fields };
        fields.iter().filter(move |field| wanted & field.modifier.bit() != 0)
    }
}

pub(crate) const fn layout(
    encoding: Encoding,
    format: u8,
    words: u8,
    suffix: &'static str,
    fixed: u128,
    slots: &'static [SlotData],
    fields: &'static [Field],
) -> Layout {
    let (mut modifiers, mut always_present, mut field_bits, mut rest) = (0, 0, 0, fields);
    while let [field, others @ ..] = rest {
        modifiers |= field.modifier.bit();
        always_present |= if field.is_always_present { field.modifier.bit() } else { 0 };
        field_bits |= field.bits;
        rest = others;
    }
    Layout {
        encoding,
        format,
        words,
        suffix: Padded::new(suffix),
        fixed,
        slots,
        fields,
        modifiers,
        always_present,
        field_bits,
    }
}

/// Where one operand goes, and what it may be.
#[derive(Debug)]
pub(crate) struct SlotData {
    pub role: Role,
    pub codec: Codec,
    pub ty: Type,
    /// How many registers it takes in a 32-lane and in a 64-lane wave.
    pub dwords: [u8; 2],
    pub shift: u8,
    pub width: u8,
    /// How many low bits of a register's number the field leaves out.
    pub scale: u8,
    /// The bit that selects a high half. In one-word encodings it is the register number's top.
    pub half_bit: u8,
    pub accumulator_bit: u8,
    /// The bit that makes a vector register's field hold a scalar operand.
    pub scalar_bit: u8,
    pub accepts: u32,
    /// Whether one vector register's number is all that it takes to encode it here.
    pub is_plain: bool,
}

pub(crate) const fn slot(
    role: Role,
    codec: Codec,
    ty: Type,
    dwords: [u8; 2],
    (shift, width, scale): (u8, u8, u8),
    [half_bit, accumulator_bit, scalar_bit]: [u8; 3],
    accepts: u32,
) -> SlotData {
    let is_plain = matches!((codec, dwords), (Codec::Register, [1, 1]))
        && matches!([half_bit, accumulator_bit, scalar_bit], [NO, NO, NO])
        && accepts & (accept::VGPR | accept::HALF) == accept::VGPR;
    SlotData {
        is_plain,
        role,
        codec,
        ty,
        dwords,
        shift,
        width,
        scale,
        half_bit,
        accumulator_bit,
        scalar_bit,
        accepts,
    }
}

impl SlotData {
    #[inline]
    pub(crate) fn takes(&self, any_of: u32) -> bool {
        self.accepts & any_of != 0
    }
}

/// How an operand becomes bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    /// Registers of a fixed width, or a constant.
    Register,
    /// `vcc`, which takes no bits.
    Vcc,
    /// The result of an SDWA comparison: `vcc`, or else what the field names.
    SdwaMask,
    /// Nothing: the form is the one that lacks this operand.
    Absent,
    /// Always the literal.
    Literal(Style),
    Number(Style),
    /// An input's index, and the position of the two bits of its channel.
    Attribute(u8),
    /// The data of a buffer or image access, whose width the modifiers decide.
    Payload,
    BufferAddress,
    ImageAddress,
    /// A channel of an export, with its enable bit.
    Channel,
}

/// How a number is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    Decimal,
    Hex,
    SignedHex,
    UnsignedHex,
    /// As a source would be: in decimal only if it is an inline constant.
    Mixed,
    Branch,
    Waitcnt,
    DepCtr,
    DelayAlu,
    HwReg,
    Message,
    IndexMode,
    Version,
    Target,
    Parameter,
}

/// Where one modifier goes.
pub(crate) struct Field {
    pub modifier: Modifier,
    pub place: Place,
    pub default: u8,
    pub is_always_present: bool,
    /// The bits that it takes.
    pub bits: u128,
}

pub(crate) const fn field(modifier: Modifier, place: Place, default: u8) -> Field {
    const fn bit(position: u8) -> u128 {
        if position == NO { 0 } else { 1 << position }
    }
    let bits = match place {
        Place::Unsigned(shift, width) | Place::Signed(shift, width) => (bit(width) - 1) << shift,
        Place::Scattered([a, b, c, d], _) => bit(a) | bit(b) | bit(c) | bit(d),
        Place::TruthTable => 0b11111 << 59 | 0b111 << 8,
        Place::OneOfTwo(shift) => 3 << shift,
        Place::Required => 0,
    };
    let is_always_present = default != 0
        || modifier.zero_matters()
        || matches!(place, Place::OneOfTwo(_) | Place::Required)
        || matches!(
            modifier,
            Modifier::Dim | Modifier::WaitExp | Modifier::WaitVdst | Modifier::WaitVsrc
        );
    Field { modifier, place, default, is_always_present, bits }
}

#[derive(Clone, Copy)]
pub(crate) enum Place {
    /// The lowest bit, and the width.
    Unsigned(u8, u8),
    Signed(u8, u8),
    /// The position of each bit, and which of them are printed as a list.
    Scattered([u8; 4], u8),
    /// Eight bits, at the [`TRUTH_TABLE`] positions.
    TruthTable,
    /// A flag that sets this bit when it is off, and the next when it is on.
    OneOfTwo(u8),
    /// A flag that the form cannot do without. Its bit is among the fixed ones.
    Required,
}

/// What may stand in a slot.
pub(crate) mod accept {
    pub(crate) const SGPR: u32 = 1;
    pub(crate) const VGPR: u32 = 1 << 1;
    pub(crate) const AGPR: u32 = 1 << 2;
    pub(crate) const INLINE: u32 = 1 << 3;
    pub(crate) const LITERAL: u32 = 1 << 4;
    pub(crate) const VCC: u32 = 1 << 5;
    pub(crate) const NEG: u32 = 1 << 6;
    pub(crate) const ABS: u32 = 1 << 7;
    pub(crate) const SEXT: u32 = 1 << 8;
    pub(crate) const HALF: u32 = 1 << 9;
    pub(crate) const M0: u32 = 1 << 10;
    pub(crate) const EXEC: u32 = 1 << 11;
    pub(crate) const NULL: u32 = 1 << 12;
    /// The read-only registers, such as `src_scc` and the apertures.
    pub(crate) const STATUS: u32 = 1 << 13;
    pub(crate) const LDS_DIRECT: u32 = 1 << 14;
    pub(crate) const LANE_MASK: u32 = 1 << 15;
    /// Some fields take `exec_lo`, but give the next number another meaning.
    pub(crate) const EXEC_HI: u32 = 1 << 16;
}

/// What holds for an operation on every target. `facts.txt` in `xtask` lists them.
pub(crate) mod fact {
    pub(crate) const READS_SCC: u64 = 1;
    pub(crate) const READS_VCC: u64 = 1 << 1;
    pub(crate) const READS_EXEC: u64 = 1 << 2;
    pub(crate) const READS_M0: u64 = 1 << 3;
    pub(crate) const WRITES_SCC: u64 = 1 << 4;
    pub(crate) const WRITES_EXEC: u64 = 1 << 5;
    pub(crate) const WRITES_M0: u64 = 1 << 6;
    pub(crate) const READS_DST: u64 = 1 << 7;
    pub(crate) const WRITES_SRC0: u64 = 1 << 8;
    pub(crate) const STORE: u64 = 1 << 9;
    pub(crate) const ATOMIC: u64 = 1 << 10;
    pub(crate) const NARROW_BUS: u64 = 1 << 11;
    pub(crate) const SAMPLES: u64 = 1 << 12;
    pub(crate) const GATHERS: u64 = 1 << 13;
    pub(crate) const TRACES_RAY: u64 = 1 << 14;
    pub(crate) const TEXEL_OFFSET: u64 = 1 << 15;
    pub(crate) const BIAS: u64 = 1 << 16;
    pub(crate) const COMPARE: u64 = 1 << 17;
    pub(crate) const GRADIENTS: u64 = 1 << 18;
    pub(crate) const HALF_GRADIENTS: u64 = 1 << 19;
    pub(crate) const LEVEL: u64 = 1 << 20;
    pub(crate) const NO_COORDINATES: u64 = 1 << 21;
    pub(crate) const WRITES_ADDRESS: u64 = 1 << 22;
    pub(crate) const SHUFFLES: u64 = 1 << 23;
    pub(crate) const MESSAGE: u64 = 1 << 24;
    pub(crate) const UNCOUNTED: u64 = 1 << 25;
    pub(crate) const ACCUMULATES: u64 = 1 << 26;
    pub(crate) const LOAD: u64 = 1 << 27;
    pub(crate) const SUBDWORD_STORE: u64 = 1 << 28;
    pub(crate) const SCALAR_BUFFER: u64 = 1 << 29;
    pub(crate) const TWO_ADDRESSES: u64 = 1 << 30;
    pub(crate) const LDS_DMA: u64 = 1 << 31;
    pub(crate) const SIDE_EFFECTS: u64 = 1 << 32;
    pub(crate) const ENDS_PROGRAM: u64 = 1 << 33;
    pub(crate) const GLOBAL_SYNC: u64 = 1 << 34;
    pub(crate) const INDEXES_REGISTERS: u64 = 1 << 35;
    pub(crate) const COMPARES_LANES: u64 = 1 << 36;
    pub(crate) const READS_MASK: u64 = 1 << 37;
    pub(crate) const PERMUTES_LANES: u64 = 1 << 38;
    pub(crate) const TRANSCENDENTAL: u64 = 1 << 39;
    pub(crate) const PSEUDO_SCALAR: u64 = 1 << 40;
    pub(crate) const WAVE_MATRIX: u64 = 1 << 41;
    pub(crate) const UNSIGNED_CONSTANT: u64 = 1 << 42;
    pub(crate) const QUERIES: u64 = 1 << 43;
    pub(crate) const DERIVATIVES: u64 = 1 << 44;
    pub(crate) const TYPED: u64 = 1 << 45;
    pub(crate) const TESTS_RESULT: u64 = 1 << 46;
    pub(crate) const MFMA: u64 = 1 << 47;
    pub(crate) const DOT_PRODUCT: u64 = 1 << 48;
}

/// Where VOP3 has the bits of a truth table: in place of `neg`, `abs` and `omod`.
pub(crate) const TRUTH_TABLE: [u8; 8] = [61, 62, 63, 8, 9, 10, 59, 60];
