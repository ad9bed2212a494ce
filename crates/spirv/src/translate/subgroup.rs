//! Subgroup operations: votes, ballots, reductions, scans and shuffles.
//!
//! SPIR-V's ballots are four words. `hir`'s lane masks are 64 bits, and the other words are zero.

use lanefold_hir::{
    Alu, AluBuilder, BranchHint, Builder, BuiltIn, LoopHint, MemoryScope, Subgroup,
    Type as HirType, Value, ValueList,
};
use spirv::{GroupOperation, Op};

use super::alu::flush_denormals;
use super::barrier::take_scope;
use super::interface::ShaderInfo;
use super::reader::Reader;
use super::vector::Vector;
use crate::error::{Result, ensure, invalid};
use crate::math::{self, integer, packing};
use crate::types::{BaseType, Scalar, Shape, expect_base_type};

/// The cluster size that means the whole wave to `hir`.
const WHOLE_WAVE: u8 = 64;

/// The instructions whose first operand is an execution scope.
pub(crate) fn scoped(
    r: &mut Reader<'_>,
    b: &mut Builder,
    info: &ShaderInfo,
    op: Op,
    shape: Shape,
) -> Result<Vector> {
    ensure!(take_scope(r, b)? == MemoryScope::Subgroup, "its scope must be the subgroup");
    unscoped(r, b, info, op, shape)
}

/// The instructions without a scope, and the rest of those with one.
pub(crate) fn unscoped(
    r: &mut Reader<'_>,
    b: &mut Builder,
    info: &ShaderInfo,
    op: Op,
    shape: Shape,
) -> Result<Vector> {
    use Op::*;
    if let Some((alu, base_type)) = reduction(op) {
        expect_base_type(shape, base_type)?;
        let result = reduce(r, b, info, alu, shape)?;
        let passes_operand_through = matches!(alu, Alu::FMin | Alu::FMax);
        return Ok(if passes_operand_through { flush_denormals(b, result) } else { result });
    }
    let result = match op {
        GroupNonUniformElect => b.subgroup(Subgroup::Elect, &[]),
        GroupNonUniformAll | SubgroupAllKHR | GroupAll => vote(r, b, Subgroup::All)?,
        GroupNonUniformAny | SubgroupAnyKHR | GroupAny => vote(r, b, Subgroup::Any)?,
        GroupNonUniformQuadAnyKHR => vote(r, b, Subgroup::QuadAny)?,
        GroupNonUniformQuadAllKHR => {
            let condition = r.take_scalar(Scalar::BOOL)?;
            let fails = b.unary(Alu::Not, condition);
            let any_fails = b.subgroup(Subgroup::QuadAny, &[fails]);
            b.unary(Alu::Not, any_fails)
        }
        GroupNonUniformAllEqual | SubgroupAllEqualKHR => all_equal(r, b)?,
        GroupNonUniformInverseBallot => {
            let mask = take_ballot(r, b)?;
            b.subgroup(Subgroup::InverseBallot, &[mask])
        }
        GroupNonUniformBallotBitExtract => {
            let (mask, lane) = (take_ballot(r, b)?, r.take_unsigned(b)?);
            let bit = mask_bit(b, info, mask, lane);
            b.binary_with(Alu::INe, bit, 0)
        }
        GroupNonUniformBallot | SubgroupBallotKHR => {
            let mask = vote(r, b, Subgroup::Ballot)?;
            return Ok(to_ballot(b, info, mask));
        }
        GroupNonUniformPartitionEXT => {
            let key = r.take_any_vector()?;
            let mask = waterfall(b, key, |b| ValueList::from_slice(&[active_lanes(b)]));
            return Ok(to_ballot(b, info, mask[0]));
        }
        GroupNonUniformBallotBitCount
        | GroupNonUniformBallotFindLSB
        | GroupNonUniformBallotFindMSB => return count_or_find_bits(r, b, info, op, shape),
        _ => return shuffle(r, b, info, op, shape),
    };
    Ok(Vector::new(Scalar::BOOL, &[result]))
}

fn vote(r: &mut Reader<'_>, b: &mut Builder, op: Subgroup) -> Result<Value> {
    let condition = r.take_scalar(Scalar::BOOL)?;
    Ok(b.subgroup(op, &[condition]))
}

fn all_equal(r: &mut Reader<'_>, b: &mut Builder) -> Result<Value> {
    let vector = r.take_any_vector()?;
    let lane_differs = differs_from_first(b, vector);
    let any_differs = b.subgroup(Subgroup::Any, &[lane_differs]);
    Ok(b.unary(Alu::Not, any_differs))
}

fn reduce(
    r: &mut Reader<'_>,
    b: &mut Builder,
    info: &ShaderInfo,
    alu: Alu,
    shape: Shape,
) -> Result<Vector> {
    let operation = r.operands.enumerant("group operation", GroupOperation::from_u32)?;
    let vector = r.take_vector(shape)?;
    let op = match operation {
        GroupOperation::Reduce => Subgroup::Reduce(alu, WHOLE_WAVE),
        GroupOperation::InclusiveScan => Subgroup::InclusiveScan(alu),
        GroupOperation::ExclusiveScan => Subgroup::ExclusiveScan(alu),
        GroupOperation::ClusteredReduce => match take_cluster_size(r, b, info)? {
            1 => return Ok(vector),
            size if size == info.subgroup_size => Subgroup::Reduce(alu, WHOLE_WAVE),
            size => Subgroup::Reduce(alu, size as u8),
        },
        GroupOperation::PartitionedReduceEXT => {
            return reduce_partitioned(r, b, info, Subgroup::Reduce(alu, WHOLE_WAVE), vector);
        }
        GroupOperation::PartitionedInclusiveScanEXT => {
            return reduce_partitioned(r, b, info, Subgroup::InclusiveScan(alu), vector);
        }
        GroupOperation::PartitionedExclusiveScanEXT => {
            return reduce_partitioned(r, b, info, Subgroup::ExclusiveScan(alu), vector);
        }
    };
    Ok(vector.map(|x| b.subgroup(op, &[x])))
}

/// Applies `op` within each set of lanes that a mask names. Bits of inactive lanes do not count.
fn reduce_partitioned(
    r: &mut Reader<'_>,
    b: &mut Builder,
    info: &ShaderInfo,
    op: Subgroup,
    vector: Vector,
) -> Result<Vector> {
    let masks = [take_ballot(r, b)?, active_lanes(b)];
    let [named, active] = masks.map(|mask| to_lane_mask(b, info, mask));
    let peers = b.binary(Alu::And, named, active);
    let key = Vector::new(Scalar { base_type: BaseType::Int, ty: info.lane_mask_type() }, &[peers]);
    let results = waterfall(b, key, |b| vector.iter().map(|&x| b.subgroup(op, &[x])).collect());
    Ok(Vector::new(vector.shape.scalar, &results))
}

fn take_cluster_size(r: &mut Reader<'_>, b: &Builder, info: &ShaderInfo) -> Result<u32> {
    let size = r.take_constant(b)?;
    ensure!(size.is_power_of_two(), "its cluster size, {size}, is not a power of two");
    Ok(size.min(info.subgroup_size))
}

/// The operations in which each lane reads the value of another.
fn shuffle(
    r: &mut Reader<'_>,
    b: &mut Builder,
    info: &ShaderInfo,
    op: Op,
    shape: Shape,
) -> Result<Vector> {
    use Op::*;
    let vector = r.take_vector(shape)?;
    if matches!(op, GroupNonUniformBroadcastFirst | SubgroupFirstInvocationKHR) {
        return Ok(vector.map(|x| b.subgroup(Subgroup::ReadFirstLane, &[x])));
    }
    let operand = r.take_unsigned(b)?;
    let own = b.built_in(BuiltIn::SubgroupInvocationId);
    let (read, lane) = match op {
        GroupNonUniformQuadBroadcast | GroupNonUniformQuadSwap => {
            return quad_shuffle(b, op, vector, operand);
        }
        GroupNonUniformBroadcast | SubgroupReadInvocationKHR | GroupBroadcast => {
            (Subgroup::ReadLane, operand)
        }
        GroupNonUniformShuffleXor => (Subgroup::Shuffle, b.binary(Alu::Xor, own, operand)),
        GroupNonUniformShuffleUp => (Subgroup::Shuffle, b.binary(Alu::ISub, own, operand)),
        GroupNonUniformShuffleDown => (Subgroup::Shuffle, b.binary(Alu::IAdd, own, operand)),
        GroupNonUniformRotateKHR => {
            let whole = info.subgroup_size;
            let size = if r.operands.is_empty() { whole } else { take_cluster_size(r, b, info)? };
            let (within, moved) = (b.u32(size - 1), b.binary(Alu::IAdd, own, operand));
            (Subgroup::Shuffle, integer::bit_select(b, within, moved, own))
        }
        _ => (Subgroup::Shuffle, operand),
    };
    Ok(vector.map(|x| b.subgroup(read, &[x, lane])))
}

fn quad_shuffle(b: &mut Builder, op: Op, vector: Vector, operand: Value) -> Result<Vector> {
    if op == Op::GroupNonUniformQuadBroadcast {
        return Ok(vector.map(|x| {
            let lanes = [0, 1, 2, 3].map(|lane| b.subgroup(Subgroup::QuadPermute([lane; 4]), &[x]));
            math::select_by_index(b, operand, &lanes)
        }));
    }
    // Horizontal, vertical and diagonal: the lane whose number differs in bit 0, bit 1 or both.
    let Some(direction @ 0..=2) = b.as_constant(operand) else {
        return Err(invalid!("its direction must be the constant 0, 1 or 2"));
    };
    let swap = Subgroup::QuadPermute([0, 1, 2, 3].map(|lane| lane ^ (direction as u8 + 1)));
    Ok(vector.map(|x| b.subgroup(swap, &[x])))
}

fn count_or_find_bits(
    r: &mut Reader<'_>,
    b: &mut Builder,
    info: &ShaderInfo,
    op: Op,
    shape: Shape,
) -> Result<Vector> {
    expect_base_type(shape, BaseType::Int)?;
    let counts = op == Op::GroupNonUniformBallotBitCount;
    let operation =
        counts.then(|| r.operands.enumerant("group operation", GroupOperation::from_u32));
    let (operation, mask) = (operation.transpose()?, take_ballot(r, b)?);
    let lanes = to_lane_mask(b, info, mask);
    let result = match operation {
        None if op == Op::GroupNonUniformBallotFindLSB => b.unary(Alu::FindLsb, lanes),
        None => b.unary(Alu::FindUMsb, lanes),
        Some(GroupOperation::Reduce) => b.unary(Alu::BitCount, lanes),
        Some(GroupOperation::ExclusiveScan) => b.subgroup(Subgroup::Mbcnt, &[mask]),
        Some(GroupOperation::InclusiveScan) => {
            let lane = b.built_in(BuiltIn::SubgroupInvocationId);
            let (below, own) =
                (b.subgroup(Subgroup::Mbcnt, &[mask]), mask_bit(b, info, mask, lane));
            b.binary(Alu::IAdd, below, own)
        }
        Some(operation) => return Err(invalid!("bits cannot be counted by {operation:?}")),
    };
    Ok(Vector::new(shape.scalar, &[b.convert(Alu::SignExtend, shape.scalar.ty, result)]))
}

fn take_ballot(r: &mut Reader<'_>, b: &mut Builder) -> Result<Value> {
    let words = r.take_vector(Scalar::INT.times(4))?;
    Ok(packing::pack_bits(b, &words[..2]))
}

/// The ballot, of four words, of a lane mask of 32 or 64 bits.
pub(crate) fn to_ballot(b: &mut Builder, info: &ShaderInfo, mask: Value) -> Vector {
    let (lanes, mut words) = (to_lane_mask(b, info, mask), ValueList::new());
    packing::unpack_bits(b, lanes, HirType::B32, &mut words);
    words.resize(4, b.u32(0));
    Vector::new(Scalar::INT, &words)
}

/// The bits of `mask` that belong to lanes.
fn to_lane_mask(b: &mut Builder, info: &ShaderInfo, mask: Value) -> Value {
    b.convert(Alu::ZeroExtend, info.lane_mask_type(), mask)
}

/// The bit of `lane`, as 32 bits.
fn mask_bit(b: &mut Builder, info: &ShaderInfo, mask: Value, lane: Value) -> Value {
    let lanes = to_lane_mask(b, info, mask);
    let shifted = b.binary(Alu::UShr, lanes, lane);
    let word = b.convert(Alu::ZeroExtend, HirType::B32, shifted);
    b.binary_with(Alu::And, word, 1)
}

fn active_lanes(b: &mut Builder) -> Value {
    let always = b.bool(true);
    b.subgroup(Subgroup::Ballot, &[always])
}

/// Whether `vector` differs from that of the first active lane. A NaN differs from itself.
fn differs_from_first(b: &mut Builder, vector: Vector) -> Value {
    let differs = match vector.shape.scalar.base_type {
        BaseType::Bool => Alu::Xor,
        BaseType::Float => Alu::FNeU,
        // SPIR-V compares no small floats.
        BaseType::Int | BaseType::Bfloat | BaseType::E4M3 | BaseType::E5M2 => Alu::INe,
    };
    vector.iter().fold(b.bool(false), |any, &own| {
        let first = b.subgroup(Subgroup::ReadFirstLane, &[own]);
        let differs = b.binary(differs, own, first);
        b.binary(Alu::Or, any, differs)
    })
}

/// A waterfall loop: runs `compute` once for each set of lanes that agree on `key`, with only those
/// active.
fn waterfall(
    b: &mut Builder,
    key: Vector,
    compute: impl FnOnce(&mut Builder) -> ValueList,
) -> ValueList {
    let done = b.begin_scope();
    b.begin_loop(LoopHint::DontUnroll);
    let differs = differs_from_first(b, key);
    let mut is_match = b.unary(Alu::Not, differs);
    if key.shape.scalar.base_type == BaseType::Float {
        // A lane with a NaN is a set of its own.
        let is_first = b.subgroup(Subgroup::Elect, &[]);
        is_match = b.binary(Alu::Or, is_match, is_first);
    }
    b.begin_if(is_match, BranchHint::None);
    let keep = |b: &mut Builder, value| {
        let variable = b.variable(b.type_of(value));
        b.write(variable, value);
        variable
    };
    let variables: Vec<_> = compute(b).into_iter().map(|value| keep(b, value)).collect();
    b.exit(done);
    b.end_if();
    b.end_loop();
    b.end_scope();
    variables.into_iter().map(|variable| b.read(variable)).collect()
}

fn reduction(op: Op) -> Option<(Alu, BaseType)> {
    use BaseType::{Bool, Float, Int};
    Some(match op {
        Op::GroupNonUniformIAdd | Op::GroupIAdd | Op::GroupIAddNonUniformAMD => (Alu::IAdd, Int),
        Op::GroupNonUniformIMul => (Alu::IMul, Int),
        Op::GroupNonUniformSMin | Op::GroupSMin | Op::GroupSMinNonUniformAMD => (Alu::SMin, Int),
        Op::GroupNonUniformUMin | Op::GroupUMin | Op::GroupUMinNonUniformAMD => (Alu::UMin, Int),
        Op::GroupNonUniformSMax | Op::GroupSMax | Op::GroupSMaxNonUniformAMD => (Alu::SMax, Int),
        Op::GroupNonUniformUMax | Op::GroupUMax | Op::GroupUMaxNonUniformAMD => (Alu::UMax, Int),
        Op::GroupNonUniformBitwiseAnd => (Alu::And, Int),
        Op::GroupNonUniformBitwiseOr => (Alu::Or, Int),
        Op::GroupNonUniformBitwiseXor => (Alu::Xor, Int),
        Op::GroupNonUniformFAdd | Op::GroupFAdd | Op::GroupFAddNonUniformAMD => (Alu::FAdd, Float),
        Op::GroupNonUniformFMul => (Alu::FMul, Float),
        Op::GroupNonUniformFMin | Op::GroupFMin | Op::GroupFMinNonUniformAMD => (Alu::FMin, Float),
        Op::GroupNonUniformFMax | Op::GroupFMax | Op::GroupFMaxNonUniformAMD => (Alu::FMax, Float),
        Op::GroupNonUniformLogicalAnd => (Alu::And, Bool),
        Op::GroupNonUniformLogicalOr => (Alu::Or, Bool),
        Op::GroupNonUniformLogicalXor => (Alu::Xor, Bool),
        _ => return None,
    })
}
