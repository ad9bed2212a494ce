//! The barycentric built-ins.
//!
//! The hardware gives I and J, and counts a triangle's vertices from whichever provokes it. AMD's
//! built-ins are those. Khronos's are the weights of all three vertices, in the order of the draw.

use lanefold_hir::{
    Alu, AluBuilder, Builder, BuiltIn as SystemValue, Interpolation, Sampling, Value,
};
use spirv::BuiltIn;

use crate::math::{FloatOps, select_by_index};

/// Which I and J one of AMD's built-ins holds.
pub(super) fn raw_mode(built_in: BuiltIn) -> Option<Interpolation> {
    let (perspective, at) = match built_in {
        BuiltIn::BaryCoordSmoothAMD => (true, Sampling::Center),
        BuiltIn::BaryCoordSmoothCentroidAMD => (true, Sampling::Centroid),
        BuiltIn::BaryCoordSmoothSampleAMD => (true, Sampling::Sample),
        BuiltIn::BaryCoordNoPerspAMD => (false, Sampling::Center),
        BuiltIn::BaryCoordNoPerspCentroidAMD => (false, Sampling::Centroid),
        BuiltIn::BaryCoordNoPerspSampleAMD => (false, Sampling::Sample),
        _ => return None,
    };
    Some(Interpolation { perspective, at })
}

/// The weight of the drawn vertex with this number.
pub(super) fn weight(b: &mut Builder, [i, j]: [Value; 2], vertex: u8) -> Value {
    let (zero, one, sum) = (b.f32(0.0), b.f32(1.0), b.add(i, j));
    let rest = b.sub(one, sum);
    let (lane, all) =
        (b.built_in(SystemValue::SubgroupInvocationId), b.built_in(SystemValue::ProvokingVertices));
    let quad = b.binary_with(Alu::UShr, lane, 2);
    let (shift, width) = (b.binary_with(Alu::Shl, quad, 1), b.u32(2));
    let provoking = b.ternary(Alu::UBfe, all, shift, width);
    let [own, next, last] = [0, 1, 2].map(|step| [rest, i, j][(usize::from(vertex) + step) % 3]);
    let of_triangle = select_by_index(b, provoking, &[own, next, last]);

    let state = b.built_in(SystemValue::PrimitiveState);
    let corners = b.binary_with(Alu::And, state, 0b11);
    let [of_point, of_line] =
        [[one, zero, zero], [rest, sum, zero]].map(|it| it[usize::from(vertex)]);
    [(1, of_point), (2, of_line)].into_iter().fold(of_triangle, |other, (count, weight)| {
        let is_such = b.binary_with(Alu::IEq, corners, count);
        b.select(is_such, weight, other)
    })
}
