//! NGG, where the GS stage runs every shader that exports vertices: a *primitive shader*.
//!
//! Each lane of a workgroup may have one vertex and one primitive, which are unrelated. The first
//! wave says how many of each there will be, and then all export theirs. A primitive names its
//! corners by the lanes that have them.

pub(crate) mod geometry;
pub(crate) mod passthrough;
pub(crate) mod streamout;

use lanefold_hir::{
    Access, Alu, AluBuilder, Builder, BuiltIn, Export, ExportTarget, MemoryScope, Message, Space,
    Storage, Subgroup, Type, Value,
};
use lanefold_isa::{Feature, Target};

use crate::exports::export;
use crate::plumbing::{Field, Plumbing, WAVE_INDEX};

/// The most lanes in a workgroup.
pub(crate) const MAX_LANES: u32 = 256;
/// The LDS that a primitive shader can address.
pub(crate) const MAX_LDS_BYTES: u32 = 32 << 10;

/// The workgroup's number among those that are under way, in the order of the draw.
pub(crate) const ORDERED_ID: Field = Field::sgpr(2, 0, 12);
/// The vertices that the workgroup takes. With a geometry shader, the most that it can emit.
const GROUP_VERTICES: Field = Field::sgpr(2, 12, 9);
const GROUP_PRIMITIVES: Field = Field::sgpr(2, 22, 9);
const GROUP_WAVES: Field = Field::sgpr(3, 28, 4);
/// Whether the last vertex of a primitive is the provoking one.
const LAST_PROVOKES: Field = Field::new(BuiltIn::PrimitiveState, 2, 1);
/// The vertices of each of the draw's primitives.
const DRAW_CORNERS: Field = Field::new(BuiltIn::PrimitiveState, 0, 2);

/// Marks a primitive that is exported only because its lane must export one.
const NULL_PRIMITIVE: u32 = 1 << 31;
/// The LDS that [`count`] needs for each condition: a byte for each wave.
const COUNT_BYTES: u32 = 8;

/// Has the first wave ask for the space of all that the workgroup will export.
pub(crate) fn allocate(b: &mut Builder, counts: impl FnOnce(&mut Builder) -> [Value; 2]) {
    let wave = WAVE_INDEX.get(b);
    let is_first = b.is_zero(wave);
    b.when(is_first, |b| {
        let [vertices, primitives] = counts(b);
        let request = b.insert(vertices, primitives, 12);
        b.message(Message::Allocate, request);
    });
}

/// The bits from one corner of a packed primitive to the next.
fn corner_bits(target: Target) -> u32 {
    if target.has(Feature::CompactNgg) { 9 } else { 10 }
}

/// A primitive as it is exported.
pub(crate) fn pack_primitive(
    b: &mut Builder,
    target: Target,
    corners: &[Value],
    is_null: Value,
) -> Value {
    let packed = (0..).zip(corners).fold(b.u32(0), |packed, (index, &corner)| {
        b.insert(packed, corner, index * corner_bits(target))
    });
    let null = b.u32(NULL_PRIMITIVE);
    b.select(is_null, null, packed)
}

/// `attributes` has a mesh's layer, viewport and shading rate.
pub(crate) fn export_primitive(b: &mut Builder, packed: Value, attributes: Option<Value>) {
    let channels = [Some(packed), attributes, None, None];
    export(b, Export { target: ExportTarget::Primitive, done: true }, channels);
}

/// For how many lanes of a workgroup something holds.
#[derive(Clone, Copy)]
struct Count {
    before_lane: Value,
    total: Value,
}

/// Counts the lanes in which each of `conditions` is true. All lanes of the workgroup must be here.
///
/// If there may be several waves, they add up their counts in the LDS at `scratch`.
fn count(b: &mut Builder, conditions: &[Value], scratch: Option<u32>) -> Vec<Count> {
    let in_wave = |&condition: &Value| {
        let lanes = b.subgroup(Subgroup::Ballot, &[condition]);
        Count {
            before_lane: b.subgroup(Subgroup::Mbcnt, &[lanes]),
            total: b.unary(Alu::BitCount, lanes),
        }
    };
    let counts: Vec<_> = conditions.iter().map(in_wave).collect();
    let Some(scratch) = scratch else { return counts };
    let rows = (scratch..).step_by(COUNT_BYTES as usize).zip(counts);

    let (wave, is_elected) = (WAVE_INDEX.get(b), b.subgroup(Subgroup::Elect, &[]));
    b.when(is_elected, |b| {
        for (row, count) in rows.clone() {
            let (address, byte) =
                (b.plus(wave, row), b.convert(Alu::Truncate, Type::B8, count.total));
            b.store(Access::new(Space::Workgroup, Type::B8, 1), None, address, &[byte]);
        }
    });
    b.synchronize(MemoryScope::Workgroup, Storage::WORKGROUP);

    let in_group = |(row, count): (u32, Count)| {
        let row = b.u32(row);
        let bytes = b.load(Access::new(Space::Workgroup, Type::B64, 1), None, row)[0];
        let (bytes, waves) = (b.subgroup(Subgroup::ReadFirstLane, &[bytes]), GROUP_WAVES.get(b));
        let before_wave = sum_of_first_bytes(b, bytes, wave);
        Count {
            before_lane: b.add(before_wave, count.before_lane),
            total: sum_of_first_bytes(b, bytes, waves),
        }
    };
    rows.map(in_group).collect()
}

/// The sum of the lowest `count` of eight bytes, none of which is above 64.
fn sum_of_first_bytes(b: &mut Builder, bytes: Value, count: Value) -> Value {
    // A shift by all 64 bits would be one by none, so it takes two steps.
    let (half, ones) = (b.times(count, 4), b.constant(Type::B64, u64::MAX));
    let others = (0..2).fold(ones, |mask, _| b.binary(Alu::Shl, mask, half));
    let wanted = b.unary(Alu::Not, others);
    let bytes = b.binary(Alu::And, bytes, wanted);
    let (low, high) = (b.convert(Alu::Truncate, Type::B32, bytes), b.unary(Alu::High, bytes));
    let (four, shifted) = {
        let four = b.add(low, high);
        (four, b.binary_with(Alu::UShr, four, 8))
    };
    let [even, odd] = [four, shifted].map(|it| b.binary_with(Alu::And, it, 0x00ff_00ff));
    let two = b.add(even, odd);
    let sums = b.times(two, 0x0001_0001);
    b.binary_with(Alu::UShr, sums, 16)
}
