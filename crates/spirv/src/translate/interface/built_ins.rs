//! Built-in inputs and outputs: which stage has which, and their lowering to system values.

use lanefold_hir::{
    Alu, AluBuilder, Builder, BuiltIn as SystemValue, Derivative, Output, Rate, Stage,
    Type as HirType, Value,
};
use spirv::{BuiltIn, FragmentShadingRate, StorageClass};

use super::info::DerivativeGroups;
use super::{ShaderInfo, barycentrics, ray_built_ins};
use crate::error::{Result, ensure, unsupported};
use crate::math::FloatOps;
use crate::translate::subgroup::to_ballot;

/// The most clip and cull distances, together.
pub(super) const MAX_DISTANCES: u32 = 8;

/// Checks that the stage has this built-in input or output.
pub(crate) fn check_built_in(
    info: &ShaderInfo,
    built_in: BuiltIn,
    storage: StorageClass,
) -> Result<()> {
    match storage {
        StorageClass::Input if is_system_value(info.stage, built_in) => {
            built_in_input_scalars(info, built_in).map(drop)
        }
        StorageClass::Input => Ok(()),
        _ => output_of(info.stage, built_in, 0).map(drop),
    }
}

/// Whether a built-in input comes from the pipeline, and not from the outputs of the stage before.
pub(super) fn is_system_value(stage: Stage, built_in: BuiltIn) -> bool {
    use BuiltIn::*;
    match built_in {
        Position | PointSize | ClipDistance | CullDistance => !takes_primitives(stage),
        TessLevelOuter | TessLevelInner => stage != Stage::TessEvaluation,
        _ => true,
    }
}

/// Whether the inputs of a stage have an element for each vertex of a primitive.
pub(super) fn takes_primitives(stage: Stage) -> bool {
    matches!(stage, Stage::TessControl | Stage::TessEvaluation | Stage::Geometry)
}

/// What a built-in of a patch or a mesh belongs to.
pub(super) fn rate_of(built_in: BuiltIn) -> Rate {
    use BuiltIn::*;
    match built_in {
        Position | PointSize | ClipDistance | CullDistance => Rate::Vertex,
        _ => Rate::Primitive,
    }
}

/// The most scalars that a built-in input has.
fn built_in_input_scalars(info: &ShaderInfo, built_in: BuiltIn) -> Result<u32> {
    use BuiltIn::*;
    use Stage::{Compute, Fragment, Geometry, Mesh, Task, TessControl, TessEvaluation, Vertex};
    let stage = info.stage;
    if let Some(scalars) = ray_built_ins::scalars(stage, built_in) {
        return Ok(scalars);
    }
    Ok(match (built_in, stage) {
        (SubgroupSize | SubgroupLocalInvocationId | DeviceIndex, _) => 1,
        (SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask, _) => {
            4
        }
        (
            LocalInvocationId | GlobalInvocationId | WorkgroupId | NumWorkgroups | WorkgroupSize,
            Compute | Task | Mesh,
        ) => 3,
        (LocalInvocationIndex | SubgroupId | NumSubgroups, Compute | Task | Mesh) => 1,
        (VertexIndex | InstanceIndex | BaseVertex | BaseInstance, Vertex) => 1,
        (DrawIndex, Vertex | Task | Mesh) => 1,
        (ViewIndex, Vertex | TessControl | TessEvaluation | Geometry | Task | Mesh | Fragment) => 1,
        (PrimitiveId, TessControl | TessEvaluation | Geometry | Fragment) => 1,
        (InvocationId, TessControl | Geometry) | (PatchVertices, TessControl | TessEvaluation) => 1,
        (TessCoord, TessEvaluation) => 3,
        (FrontFacing | HelperInvocation | SampleId | SampleMask, Fragment) => 1,
        (Layer | ViewportIndex | ShadingRateKHR | FullyCoveredEXT, Fragment) => 1,
        (BaryCoordKHR | BaryCoordNoPerspKHR | BaryCoordPullModelAMD, Fragment) => 3,
        (_, Fragment) if barycentrics::raw_mode(built_in).is_some() => 2,
        (PointCoord | SamplePosition, Fragment) => 2,
        (FragCoord, Fragment) => 4,
        (ClipDistance | CullDistance, Fragment) => MAX_DISTANCES,
        _ => return Err(unsupported!("the built-in input {built_in:?} of a {stage:?} shader")),
    })
}

/// Checks scalar `index`, of type `ty`, of a built-in input.
pub(super) fn check_built_in_input(
    info: &ShaderInfo,
    built_in: BuiltIn,
    index: u32,
    ty: HirType,
) -> Result<()> {
    let scalars = built_in_input_scalars(info, built_in)?;
    let is_bool = matches!(
        built_in,
        BuiltIn::FrontFacing | BuiltIn::HelperInvocation | BuiltIn::FullyCoveredEXT
    );
    let expected = if is_bool { HirType::Bool } else { HirType::B32 };
    ensure!(index < scalars && ty == expected, "built-in {built_in:?} has the wrong type");
    Ok(())
}

/// Checks scalar `index`, of type `ty`, of a built-in output of `stage`, and says which result it is.
pub(super) fn built_in_output(
    stage: Stage,
    built_in: BuiltIn,
    index: u32,
    ty: HirType,
) -> Result<Output> {
    let (output, scalars) = output_of(stage, built_in, index as u8)?;
    let expected = if output == Output::CullPrimitive { HirType::Bool } else { HirType::B32 };
    ensure!(index < scalars && ty == expected, "built-in {built_in:?} has the wrong type");
    Ok(output)
}

/// Scalar `index` of a built-in output, and the most scalars that it has.
fn output_of(stage: Stage, built_in: BuiltIn, index: u8) -> Result<(Output, u32)> {
    use BuiltIn::*;
    use Stage::{Fragment, Geometry, Mesh, TessControl, TessEvaluation, Vertex};
    let may_be_last = matches!(stage, Vertex | TessEvaluation | Geometry | Mesh);
    let makes_vertices = may_be_last || stage == TessControl;
    Ok(match (built_in, stage) {
        (Position, _) if makes_vertices => (Output::Position(index), 4),
        (PointSize, _) if makes_vertices => (Output::PointSize, 1),
        (ClipDistance, _) if makes_vertices => (Output::ClipDistance(index), MAX_DISTANCES),
        (CullDistance, _) if makes_vertices => (Output::CullDistance(index), MAX_DISTANCES),
        (Layer, _) if may_be_last => (Output::Layer, 1),
        (ViewportIndex, _) if may_be_last => (Output::ViewportIndex, 1),
        (PrimitiveShadingRateKHR, Vertex | Geometry | Mesh) => (Output::ShadingRate, 1),
        (PrimitiveId, Geometry | Mesh) => (Output::PrimitiveId, 1),
        (TessLevelOuter, TessControl) => (Output::TessLevelOuter(index), 4),
        (TessLevelInner, TessControl) => (Output::TessLevelInner(index), 2),
        (
            PrimitivePointIndicesEXT | PrimitiveLineIndicesEXT | PrimitiveTriangleIndicesEXT,
            Mesh,
        ) => (Output::PrimitiveIndex(index), 3),
        (CullPrimitiveEXT, Mesh) => (Output::CullPrimitive, 1),
        (FragDepth, Fragment) => (Output::Depth, 1),
        (FragStencilRefEXT, Fragment) => (Output::StencilReference, 1),
        (SampleMask, Fragment) => (Output::SampleMask, 1),
        _ => return Err(unsupported!("the built-in output {built_in:?} of a {stage:?} shader")),
    })
}

/// Scalar `index` of a built-in input that has been declared.
pub(super) fn read_built_in(
    b: &mut Builder,
    info: &ShaderInfo,
    built_in: BuiltIn,
    index: u8,
) -> Value {
    use BuiltIn::*;
    let size = info.workgroup_size;
    let in_quads = info.derivative_groups == Some(DerivativeGroups::Quads);
    let system_value = match built_in {
        _ if ray_built_ins::scalars(info.stage, built_in).is_some() => {
            return ray_built_ins::read(b, info.stage, built_in, index);
        }
        WorkgroupSize => return b.u32(size[usize::from(index)]),
        SubgroupSize => return b.u32(info.subgroup_size),
        NumSubgroups => {
            return b.u32(size.iter().product::<u32>().div_ceil(info.subgroup_size));
        }
        DeviceIndex => return b.u32(0),
        GlobalInvocationId => {
            let group = b.built_in(SystemValue::WorkgroupId(index));
            return local_id_after(b, info, group, index);
        }
        LocalInvocationId if in_quads => return local_id_in_quads(b, info, index),
        LocalInvocationIndex if in_quads => {
            let layer = local_id_in_quads(b, info, 2);
            let row = local_id_after(b, info, layer, 1);
            return local_id_after(b, info, row, 0);
        }
        LocalInvocationId if info.stage == Stage::Mesh => {
            return local_id_from_index(b, info, index);
        }
        SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
            let mask = subgroup_mask(b, info, built_in);
            return to_ballot(b, info, mask)[usize::from(index)];
        }
        SamplePosition => {
            let sample = b.built_in(SystemValue::SampleId);
            return b.sample_position(sample)[usize::from(index)];
        }
        LocalInvocationId => SystemValue::LocalInvocationId(index),
        LocalInvocationIndex => SystemValue::LocalInvocationIndex,
        WorkgroupId => SystemValue::WorkgroupId(index),
        NumWorkgroups => SystemValue::NumWorkgroups(index),
        SubgroupLocalInvocationId => SystemValue::SubgroupInvocationId,
        SubgroupId => SystemValue::SubgroupId,
        VertexIndex => SystemValue::VertexIndex,
        InstanceIndex => SystemValue::InstanceIndex,
        BaseVertex => SystemValue::BaseVertex,
        BaseInstance => SystemValue::BaseInstance,
        DrawIndex => SystemValue::DrawIndex,
        ViewIndex => SystemValue::ViewIndex,
        InvocationId => SystemValue::InvocationId,
        PatchVertices => SystemValue::PatchVertices,
        TessCoord => SystemValue::TessCoord(index),
        FragCoord if index == 2 && info.coarse_depth_offset => return corrected_depth(b),
        FragCoord => SystemValue::FragCoord(index),
        FrontFacing => SystemValue::FrontFacing,
        PointCoord => SystemValue::PointCoord(index),
        SampleId => SystemValue::SampleId,
        SampleMask => SystemValue::SampleMask,
        PrimitiveId => SystemValue::PrimitiveId,
        Layer => SystemValue::Layer,
        ViewportIndex => SystemValue::ViewportIndex,
        ClipDistance => SystemValue::ClipDistance(index),
        CullDistance => SystemValue::CullDistance(index),
        HelperInvocation => SystemValue::HelperInvocation,
        ShadingRateKHR => SystemValue::ShadingRate,
        FullyCoveredEXT => SystemValue::FullyCovered,
        BaryCoordPullModelAMD => SystemValue::PullModel(index),
        _ => {
            let mode = barycentrics::raw_mode(built_in).expect("others are refused when declared");
            SystemValue::Barycentric(mode, index)
        }
    };
    b.built_in(system_value)
}

/// The fragment's depth. That of one which is two pixels wide moves a sixteenth of the way to the next.
fn corrected_depth(b: &mut Builder) -> Value {
    let [depth, rate] =
        [SystemValue::FragCoord(2), SystemValue::ShadingRate].map(|it| b.built_in(it));
    let (slope, share) = (b.derivative(Derivative::FineX, depth), b.f32(1.0 / 16.0));
    let moved = b.mul_add(slope, share, depth);
    let wide = b.binary_with(Alu::And, rate, FragmentShadingRate::HORIZONTAL2_PIXELS.bits().into());
    let is_wide = b.binary_with(Alu::INe, wide, 0);
    b.select(is_wide, moved, depth)
}

/// The local invocation id along `axis`, plus `groups` whole workgroups.
fn local_id_after(b: &mut Builder, info: &ShaderInfo, groups: Value, axis: u8) -> Value {
    let size = info.workgroup_size[usize::from(axis)];
    let before = b.binary_with(Alu::IMul, groups, size.into());
    let own = read_built_in(b, info, BuiltIn::LocalInvocationId, axis);
    b.binary(Alu::IAdd, before, own)
}

/// The local invocation id along `axis`, in a stage whose workgroups are launched as one row.
fn local_id_from_index(b: &mut Builder, info: &ShaderInfo, axis: u8) -> Value {
    let (inner, rest) = info.workgroup_size.split_at(axis.into());
    if rest[0] == 1 {
        return b.u32(0);
    }
    let mut id = b.built_in(SystemValue::LocalInvocationIndex);
    if let step @ 2.. = inner.iter().product::<u32>() {
        id = b.binary_with(Alu::UDiv, id, step.into());
    }
    let is_outermost = rest[1..].iter().all(|&size| size == 1);
    if is_outermost { id } else { b.binary_with(Alu::URem, id, rest[0].into()) }
}

/// The local invocation id along `axis`, remapped so that each four lanes are a 2×2 quad.
fn local_id_in_quads(b: &mut Builder, info: &ShaderInfo, axis: u8) -> Value {
    let [width, height, _] = info.workgroup_size.map(u64::from);
    let lane = b.built_in(SystemValue::LocalInvocationIndex);
    let (lanes_per_step, steps) = match axis {
        0 => (4, width / 2),
        1 => (2 * width, height / 2),
        _ => return b.binary_with(Alu::UDiv, lane, width * height),
    };
    let quads = b.binary_with(Alu::UDiv, lane, lanes_per_step);
    let quad = b.binary_with(Alu::URem, quads, steps);
    let (corner, shifted) =
        (b.binary_with(Alu::Shl, quad, 1), b.binary_with(Alu::UShr, lane, axis.into()));
    let within = b.binary_with(Alu::And, shifted, 1);
    b.binary(Alu::Or, corner, within)
}

/// The lanes whose numbers compare with this one's as `built_in` says.
fn subgroup_mask(b: &mut Builder, info: &ShaderInfo, built_in: BuiltIn) -> Value {
    let (pattern, inverted) = match built_in {
        BuiltIn::SubgroupEqMask => (1, false),
        BuiltIn::SubgroupGeMask => (!0, false),
        BuiltIn::SubgroupGtMask => (!1, false),
        BuiltIn::SubgroupLtMask => (!0, true),
        _ => (!1, true),
    };
    let pattern = b.constant(info.lane_mask_type(), pattern);
    let lane = b.built_in(SystemValue::SubgroupInvocationId);
    let mask = b.binary(Alu::Shl, pattern, lane);
    if inverted { b.unary(Alu::Not, mask) } else { mask }
}
