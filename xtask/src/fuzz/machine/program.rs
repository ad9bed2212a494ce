//! A random program over a few variables, and what its operations mean.

use lanefold_isa::Opcode::{self, *};

pub(super) const VECTORS: usize = 5;
pub(super) const SCALARS: usize = 3;
/// The words that each lane owns in each address space. No lane writes another's.
pub(super) const SLOTS: u32 = 8;
/// The most lanes: those of a wave, or the pixels of a square of this side.
pub(super) const LANES: usize = 64;
pub(super) const SIDE: usize = 8;

pub(super) struct Program {
    pub stage: Stage,
    /// The first values of the scalar variables.
    pub scalars: [u32; SCALARS],
    /// The first contents of device memory.
    pub memory: Vec<u32>,
    pub body: Vec<Statement>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    /// One wave, with so many lanes.
    Compute(usize),
    /// The triangle over the top left half of the square.
    Fragment,
}

/// A vector variable keeps what a construct assigns to it. A scalar one does not, as the lanes that
/// went different ways would then disagree on it.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Id,
    Vector(usize),
    Scalar(usize),
    Constant(u32),
}

#[derive(Clone, Copy)]
pub(super) enum Variable {
    Vector(usize),
    Scalar(usize),
}

#[derive(Clone, Copy)]
pub(super) enum Condition {
    /// A vector comparison, of any sources.
    Divergent(Operation, [Source; 2]),
    /// A scalar operation's SCC.
    Uniform(Operation, [Source; 2]),
    /// A constant lane mask.
    Lanes(i32),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Space {
    /// Device memory, through a descriptor.
    Buffer,
    /// The same memory, by its address.
    Global,
    Lds,
}

#[derive(Clone, Copy)]
pub(super) struct Address {
    pub space: Space,
    pub slot: u32,
}

pub(super) enum Statement {
    Arithmetic(Variable, Operation, [Source; 3]),
    /// The high word of a 64-bit sum.
    AddWithCarry(usize, [Source; 4]),
    /// The high word of two sources, shifted left by the third.
    WideShift(usize, [Source; 3]),
    /// `a * b + c`, on small whole floats, by an opcode that may have a tied addend.
    MultiplyAdd(usize, Opcode, [Source; 3]),
    /// The first source where the condition holds. The statements run between test and choice.
    Select(usize, Condition, [Source; 2], Vec<Statement>),
    /// The first source of the lane whose number differs by these bits, exclusive-or the second.
    QuadSwap(usize, u8, [Source; 2]),
    ReadLane {
        to: usize,
        from: Source,
        lane: u32,
    },
    WriteLane {
        to: usize,
        value: Source,
        lane: u32,
    },
    Load(usize, Address),
    /// A lane's word of device memory, by the scalar unit.
    ScalarLoad {
        to: usize,
        lane: u32,
        slot: u32,
    },
    Store(Address, Source),
    /// Adds, and perhaps stores the old value in another slot.
    AtomicAdd(Address, Source, Option<u32>),
    If(Condition, Vec<Statement>, Vec<Statement>),
    /// Runs its body so many times.
    Loop(u32, Vec<Statement>),
    Break(Condition),
    Discard(Condition),
    Demote(Condition),
}

/// An opcode, how many sources it has, and its meaning by AMD's manuals.
#[derive(Clone, Copy)]
pub(super) struct Operation(pub Opcode, pub usize, pub fn([u32; 3]) -> u32);

const LOW_24: u32 = 0xff_ffff;

pub(super) const VECTOR_OPERATIONS: &[Operation] = &[
    Operation(v_mov_b32, 1, |[a, ..]| a),
    Operation(v_not_b32, 1, |[a, ..]| !a),
    Operation(v_bfrev_b32, 1, |[a, ..]| a.reverse_bits()),
    Operation(v_and_b32, 2, |[a, b, _]| a & b),
    Operation(v_xor_b32, 2, |[a, b, _]| a ^ b),
    Operation(v_add_nc_u32, 2, |[a, b, _]| a.wrapping_add(b)),
    Operation(v_sub_nc_u32, 2, |[a, b, _]| a.wrapping_sub(b)),
    Operation(v_subrev_nc_u32, 2, |[a, b, _]| b.wrapping_sub(a)),
    Operation(v_min_u32, 2, |[a, b, _]| a.min(b)),
    Operation(v_max_i32, 2, |[a, b, _]| (a as i32).max(b as i32) as u32),
    Operation(v_lshlrev_b32, 2, |[a, b, _]| b.wrapping_shl(a)),
    Operation(v_ashrrev_i32, 2, |[a, b, _]| (b as i32).wrapping_shr(a) as u32),
    Operation(v_mul_lo_u32, 2, |[a, b, _]| a.wrapping_mul(b)),
    Operation(v_mul_hi_u32, 2, |[a, b, _]| ((u64::from(a) * u64::from(b)) >> 32) as u32),
    Operation(v_mul_u32_u24, 2, |[a, b, _]| (a & LOW_24).wrapping_mul(b & LOW_24)),
    Operation(v_bcnt_u32_b32, 2, |[a, b, _]| a.count_ones().wrapping_add(b)),
    Operation(v_bfi_b32, 3, |[a, b, c]| a & b | !a & c),
    Operation(v_alignbit_b32, 3, |[a, b, c]| {
        ((u64::from(a) << 32 | u64::from(b)) >> (c % 32)) as u32
    }),
    Operation(v_mad_u32_u24, 3, |[a, b, c]| (a & LOW_24).wrapping_mul(b & LOW_24).wrapping_add(c)),
    Operation(v_med3_u32, 3, |[a, b, c]| c.clamp(a.min(b), a.max(b))),
    Operation(v_add3_u32, 3, |[a, b, c]| a.wrapping_add(b).wrapping_add(c)),
    Operation(v_xad_u32, 3, |[a, b, c]| (a ^ b).wrapping_add(c)),
];

pub(super) const SCALAR_OPERATIONS: &[Operation] = &[
    Operation(s_mov_b32, 1, |[a, ..]| a),
    Operation(s_add_u32, 2, |[a, b, _]| a.wrapping_add(b)),
    Operation(s_sub_u32, 2, |[a, b, _]| a.wrapping_sub(b)),
    Operation(s_mul_i32, 2, |[a, b, _]| a.wrapping_mul(b)),
    Operation(s_xor_b32, 2, |[a, b, _]| a ^ b),
    Operation(s_lshr_b32, 2, |[a, b, _]| a.wrapping_shr(b)),
    // These two take the old result as their last source.
    Operation(s_bitset1_b32, 2, |[a, b, _]| b | 1 << (a % 32)),
    Operation(s_bitset0_b32, 2, |[a, b, _]| b & !(1 << (a % 32))),
];

pub(super) const COMPARISONS: &[Operation] = &[
    Operation(v_cmp_lt_u32, 2, |[a, b, _]| (a < b).into()),
    Operation(v_cmp_ge_i32, 2, |[a, b, _]| (a as i32 >= b as i32).into()),
    Operation(v_cmp_ne_u32, 2, |[a, b, _]| (a != b).into()),
];

/// Here the meaning is what they leave in SCC.
pub(super) const SCC_WRITERS: &[Operation] = &[
    Operation(s_cmp_lt_u32, 2, |[a, b, _]| (a < b).into()),
    Operation(s_cmp_ge_i32, 2, |[a, b, _]| (a as i32 >= b as i32).into()),
    Operation(s_add_u32, 2, |[a, b, _]| a.overflowing_add(b).1.into()),
    Operation(s_lshr_b32, 2, |[a, b, _]| (a.wrapping_shr(b) != 0).into()),
];

/// The whole float that [`Statement::MultiplyAdd`] makes of a source with these bits.
pub(super) fn small_float(source: Source, bits: u32) -> f32 {
    match source {
        Source::Scalar(_) => f32::from_bits(bits & EIGHT_TO_FIFTEEN | 8f32.to_bits()),
        _ => (bits as u8).into(),
    }
}

/// The bits in which the floats from 8 to 15 differ.
pub(super) const EIGHT_TO_FIFTEEN: u32 = 0x70_0000;
