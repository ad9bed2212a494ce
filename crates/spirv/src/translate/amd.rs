//! The extended instructions of `SPV_AMD_shader_ballot` and `SPV_AMD_gcn_shader`, and the clock.

use lanefold_hir::{
    Alu, AluBuilder, Builder, BuiltIn, MemoryScope, Subgroup, Type as HirType, Value, ValueList,
};

use super::barrier::take_scope;
use super::reader::Reader;
use super::vector::Vector;
use crate::error::{Result, ensure, invalid};
use crate::math::{FloatOps, packing};
use crate::types::{BaseType, Scalar, Shape};

pub(crate) fn ballot(
    r: &mut Reader<'_>,
    b: &mut Builder,
    number: u32,
    shape: Shape,
) -> Result<Vector> {
    const SWIZZLE: u32 = 1;
    const SWIZZLE_MASKED: u32 = 2;
    const WRITE_INVOCATION: u32 = 3;
    const MBCNT: u32 = 4;
    let own = b.built_in(BuiltIn::SubgroupInvocationId);
    match number {
        SWIZZLE => {
            let (data, offsets) = (r.take_vector(shape)?, r.take_vector(Scalar::INT.times(4))?);
            let (place, quad) = (b.binary_with(Alu::And, own, 3), b.binary_with(Alu::And, own, !3));
            let offset = crate::math::select_by_index(b, place, &offsets);
            let lane = b.binary(Alu::Or, quad, offset);
            Ok(read_active_lane(b, data, lane))
        }
        SWIZZLE_MASKED => {
            let (data, masks) = (r.take_vector(shape)?, r.take_vector(Scalar::INT.times(3))?);
            // The masks work within each 32 lanes.
            let kept = b.binary_with(Alu::Or, masks[0], 32);
            let steps = [(Alu::And, kept), (Alu::Or, masks[1]), (Alu::Xor, masks[2])];
            let lane = steps.into_iter().fold(own, |lane, (op, mask)| b.binary(op, lane, mask));
            Ok(read_active_lane(b, data, lane))
        }
        WRITE_INVOCATION => {
            let ([kept, written], lane) = (r.take_vectors(shape)?, r.take_unsigned(b)?);
            let is_here = b.binary(Alu::IEq, own, lane);
            Ok(Vector::from_fn(shape, |at| b.select(is_here, written[at], kept[at])))
        }
        MBCNT => {
            let mask = r.take_any_scalar(BaseType::Int)?;
            let mask = b.convert(Alu::ZeroExtend, HirType::B64, mask);
            Ok(Vector::new(Scalar::INT, &[b.subgroup(Subgroup::Mbcnt, &[mask])]))
        }
        _ => Err(invalid!("SPV_AMD_shader_ballot has no instruction {number}")),
    }
}

/// What `lane` has, or zero if it is not active.
fn read_active_lane(b: &mut Builder, data: Vector, lane: Value) -> Vector {
    let always = b.bool(true);
    let active = b.subgroup(Subgroup::Ballot, &[always]);
    let shifted = b.binary(Alu::UShr, active, lane);
    let bit = b.binary_with(Alu::And, shifted, 1);
    let is_active = b.binary_with(Alu::INe, bit, 0);
    data.map(|x| {
        let (read, zero) = (b.subgroup(Subgroup::Shuffle, &[x, lane]), b.constant(b.type_of(x), 0));
        b.select(is_active, read, zero)
    })
}

pub(crate) fn gcn_shader(
    r: &mut Reader<'_>,
    b: &mut Builder,
    number: u32,
    _: Shape,
) -> Result<Vector> {
    const CUBE_FACE_INDEX: u32 = 1;
    const CUBE_FACE_COORD: u32 = 2;
    const TIME: u32 = 3;
    if number == TIME {
        return Ok(Vector::new(Scalar::LONG, &[b.clock(MemoryScope::Subgroup)]));
    }
    let direction = r.take_vector(Scalar::FLOAT.times(3))?;
    let [face, major, s, t] = cube_face(b, [direction[0], direction[1], direction[2]]);
    match number {
        CUBE_FACE_INDEX => Ok(Vector::new(Scalar::FLOAT, &[face])),
        CUBE_FACE_COORD => {
            let (width, half) = (b.scale(major, 2.0), b.f32(0.5));
            let scale = b.unary(Alu::FRcp, width);
            Ok(Vector::new(Scalar::FLOAT, &[s, t].map(|it| b.mul_add(it, scale, half))))
        }
        _ => Err(invalid!("SPV_AMD_gcn_shader has no instruction {number}")),
    }
}

/// The face that a direction meets, its length along that axis, and its two others, as in Vulkan's
/// table of cube faces. In a tie Z wins over Y, and Y over X.
fn cube_face(b: &mut Builder, direction @ [x, _, z]: [Value; 3]) -> [Value; 4] {
    let [minus_x, minus_y, minus_z] = direction.map(|it| b.unary(Alu::FNeg, it));
    let faces = [
        [[minus_z, minus_y], [z, minus_y]],
        [[x, z], [x, minus_z]],
        [[x, minus_y], [minus_x, minus_y]],
    ];
    let [x, y, z] = [0, 1, 2].map(|axis| {
        let (zero, [positive, negative]) = (b.f32(0.0), faces[axis]);
        let is_negative = b.less(direction[axis], zero);
        let [front, back] = [0, 1].map(|side| b.f32((2 * axis + side) as f32));
        let [face, s, t] = [(back, front), (negative[0], positive[0]), (negative[1], positive[1])]
            .map(|(then, otherwise)| b.select(is_negative, then, otherwise));
        [face, b.unary(Alu::FAbs, direction[axis]), s, t]
    });
    [y, z].into_iter().fold(x, |best, next| {
        let is_shorter = b.less(next[1], best[1]);
        std::array::from_fn(|at| b.select(is_shorter, best[at], next[at]))
    })
}

/// `OpReadClockKHR`.
pub(crate) fn read_clock(r: &mut Reader<'_>, b: &mut Builder, shape: Shape) -> Result<Vector> {
    let scope = take_scope(r, b)?;
    let has_clock = matches!(scope, MemoryScope::Subgroup | MemoryScope::Device);
    ensure!(has_clock, "only a subgroup and the device have clocks");
    let scalar = if shape.len == 1 { Scalar::LONG } else { Scalar::INT };
    let (time, mut parts) = (b.clock(scope), ValueList::new());
    packing::unpack_bits(b, time, scalar.ty, &mut parts);
    Ok(Vector::new(scalar, &parts))
}
