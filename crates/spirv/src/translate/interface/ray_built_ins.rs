//! The built-in inputs of ray tracing shaders.

use lanefold_hir::{Builder, BuiltIn as SystemValue, RayValue, RayWord, Stage, Value};
use spirv::BuiltIn;

use crate::translate::ray_query::by_rows;

/// How many scalars a built-in has, if it is one that `stage` has for its launch, its ray or its hit.
pub(super) fn scalars(stage: Stage, built_in: BuiltIn) -> Option<u32> {
    use {BuiltIn::*, Stage::*};
    let has_hit = matches!(stage, Intersection | AnyHit | ClosestHit);
    let has_ray = has_hit || stage == Miss;
    let is_hit = matches!(stage, AnyHit | ClosestHit);
    Some(match built_in {
        LaunchIdKHR | LaunchSizeKHR if stage.traces_rays() => 3,
        IncomingRayFlagsKHR | CullMaskKHR | RayTminKHR | RayTmaxKHR if has_ray => 1,
        WorldRayOriginKHR | WorldRayDirectionKHR if has_ray => 3,
        PrimitiveId | InstanceId | InstanceCustomIndexKHR | RayGeometryIndexKHR if has_hit => 1,
        ObjectRayOriginKHR | ObjectRayDirectionKHR if has_hit => 3,
        ObjectToWorldKHR | WorldToObjectKHR if has_hit => 12,
        HitKindKHR if is_hit => 1,
        HitTriangleVertexPositionsKHR if is_hit => 9,
        _ => return None,
    })
}

/// Scalar `index` of such a built-in.
pub(super) fn read(b: &mut Builder, stage: Stage, built_in: BuiltIn, index: u8) -> Value {
    use BuiltIn::*;
    let value = match built_in {
        LaunchIdKHR => return b.built_in(SystemValue::LaunchId(index)),
        LaunchSizeKHR => return b.built_in(SystemValue::LaunchSize(index)),
        // Each hit that it reports may bring that nearer.
        RayTmaxKHR if stage == Stage::Intersection => return b.load_ray(RayWord::End),
        RayTmaxKHR => RayValue::T,
        RayTminKHR => RayValue::TMin,
        IncomingRayFlagsKHR => RayValue::Flags,
        CullMaskKHR => RayValue::CullMask,
        WorldRayOriginKHR => RayValue::WorldOrigin(index),
        WorldRayDirectionKHR => RayValue::WorldDirection(index),
        PrimitiveId => RayValue::PrimitiveId,
        InstanceId => RayValue::InstanceId,
        InstanceCustomIndexKHR => RayValue::InstanceCustomIndex,
        RayGeometryIndexKHR => RayValue::GeometryIndex,
        ObjectRayOriginKHR => RayValue::ObjectOrigin(index),
        ObjectRayDirectionKHR => RayValue::ObjectDirection(index),
        ObjectToWorldKHR => RayValue::ObjectToWorld(by_rows(index)),
        WorldToObjectKHR => RayValue::WorldToObject(by_rows(index)),
        HitKindKHR => RayValue::HitKind,
        _ => RayValue::VertexPosition(index),
    };
    b.built_in(SystemValue::Ray(value))
}
