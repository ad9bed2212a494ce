//! Ray queries. Each lies in two private arrays, which the optimizer takes apart where it can: one has
//! the state of its [`Query`], and one its stack.

use lanefold_hir::{Alu, AluBuilder, Builder, RayValue, Type as HirType, Value};
use lanefold_rays::{Hit, Query, Ray, Search, Stack};
use spirv::Op;

use super::memory::{Memory, Root};
use super::reader::{Dest, Reader};
use crate::error::{Result, ensure, invalid};
use crate::layout::{Layout, Object};
use crate::math::packing;
use crate::types::{BaseType, Kind, Scalar};

/// One query of a variable.
#[derive(Clone, Copy)]
struct Place {
    state: (Value, Value),
    stack: Stack,
}

/// The instructions without a result.
pub(crate) fn change(
    r: &mut Reader<'_>,
    b: &mut Builder,
    memory: &mut Memory,
    op: Op,
) -> Result<()> {
    let Place { state, .. } = take_query(r, b, memory)?;
    match op {
        Op::RayQueryInitializeKHR => {
            let structure = take_structure(r)?;
            let (flags, cull_mask) = (r.take_scalar(Scalar::INT)?, r.take_scalar(Scalar::INT)?);
            let [x, y, z, t_min, u, v, w, t_max] = take_ray(r)?;
            let (origin, direction) = ([x, y, z], [u, v, w]);
            let ray = Ray { structure, flags, cull_mask, origin, t_min, direction, t_max };
            Query::in_memory(b, state, |b, query| {
                query.set_ray(b, &ray);
                query.start(b);
                query.commit_root(b);
            });
        }
        Op::RayQueryGenerateIntersectionKHR => {
            let (t, kind) = (r.take_scalar(Scalar::FLOAT)?, b.u32(0));
            Query::in_memory(b, state, |b, query| {
                query.report(b, t, kind);
                query.commit(b);
            });
        }
        Op::RayQueryConfirmIntersectionKHR => Query::in_memory(b, state, |b, it| it.commit(b)),
        _ => Query::in_memory(b, state, |b, query| query.terminate(b)),
    }
    Ok(())
}

/// The instructions with one.
pub(crate) fn ask(
    r: &mut Reader<'_>,
    b: &mut Builder,
    memory: &mut Memory,
    op: Op,
    dest: Dest,
) -> Result<()> {
    use Op::*;
    let Place { state, stack } = take_query(r, b, memory)?;
    let hit = match r.operands.is_empty() || r.take_constant(b)? == 0 {
        true => Hit::Candidate,
        false => Hit::Committed,
    };
    let scalars = Query::in_memory(b, state, |b, query| match op {
        RayQueryProceedKHR => vec![query.proceed(b, stack, Search::default())],
        RayQueryGetIntersectionTypeKHR => vec![query.intersection_type(b, hit)],
        RayQueryGetIntersectionFrontFaceKHR => vec![query.is_front_face(b, hit)],
        RayQueryGetIntersectionCandidateAABBOpaqueKHR => vec![query.is_opaque(b)],
        _ => values_of(op).into_iter().map(|value| query.value(b, hit, value)).collect(),
    });
    let fits = r.with_leaves(Object::new(dest.ty, Layout::Flat), |_, leaves| {
        Ok(leaves.iter().map(|leaf| leaf.ty).eq(scalars.iter().map(|&it| b.type_of(it))))
    })?;
    ensure!(fits, "its result has the wrong type");
    let value = r.values.add(dest.ty, &scalars);
    r.define_value(dest, value)
}

fn values_of(op: Op) -> Vec<RayValue> {
    use {Op::*, RayValue::*};
    let each = |count, value: fn(u8) -> RayValue| (0..count).map(value).collect();
    match op {
        RayQueryGetRayTMinKHR => vec![TMin],
        RayQueryGetRayFlagsKHR => vec![Flags],
        RayQueryGetIntersectionTKHR => vec![T],
        RayQueryGetIntersectionInstanceCustomIndexKHR => vec![InstanceCustomIndex],
        RayQueryGetIntersectionInstanceIdKHR => vec![InstanceId],
        RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR => vec![RecordOffset],
        RayQueryGetIntersectionGeometryIndexKHR => vec![GeometryIndex],
        RayQueryGetIntersectionPrimitiveIndexKHR => vec![PrimitiveId],
        RayQueryGetIntersectionBarycentricsKHR => each(2, Barycentric),
        RayQueryGetIntersectionObjectRayDirectionKHR => each(3, ObjectDirection),
        RayQueryGetIntersectionObjectRayOriginKHR => each(3, ObjectOrigin),
        RayQueryGetWorldRayDirectionKHR => each(3, WorldDirection),
        RayQueryGetWorldRayOriginKHR => each(3, WorldOrigin),
        RayQueryGetIntersectionObjectToWorldKHR => each(12, |it| ObjectToWorld(by_rows(it))),
        RayQueryGetIntersectionWorldToObjectKHR => each(12, |it| WorldToObject(by_rows(it))),
        _ => each(9, VertexPosition),
    }
}

/// Where a float of SPIR-V's four columns lies among three rows.
pub(crate) fn by_rows(index: u8) -> u8 {
    index % 3 * 4 + index / 3
}

/// `OpConvertUToAccelerationStructureKHR`.
pub(crate) fn structure_at(r: &mut Reader<'_>, b: &mut Builder, dest: Dest) -> Result<()> {
    let words = r.take_of_base_type(BaseType::Int)?;
    let is_address = [Scalar::LONG.times(1), Scalar::INT.times(2)].contains(&words.shape);
    ensure!(is_address, "its operand must have 64 bits");
    ensure!(r.types[dest.ty].kind == Kind::AccelerationStructure, "its result has the wrong type");
    let value = r.values.add(dest.ty, &[packing::pack_bits(b, &words)]);
    r.define_value(dest, value)
}

/// Takes an acceleration structure, and gives its address.
pub(crate) fn take_structure(r: &mut Reader<'_>) -> Result<Value> {
    let value = r.take_value()?;
    let is_structure = r.types[value.ty].kind == Kind::AccelerationStructure;
    ensure!(is_structure, "an operand is not an acceleration structure");
    Ok(r.values.of(value)[0])
}

/// Takes a ray's origin, start, direction and end.
pub(crate) fn take_ray(r: &mut Reader<'_>) -> Result<[Value; 8]> {
    let (origin, t_min) = (r.take_vector(Scalar::FLOAT.times(3))?, r.take_scalar(Scalar::FLOAT)?);
    let (direction, t_max) =
        (r.take_vector(Scalar::FLOAT.times(3))?, r.take_scalar(Scalar::FLOAT)?);
    Ok([origin[0], origin[1], origin[2], t_min, direction[0], direction[1], direction[2], t_max])
}

fn take_query(r: &mut Reader<'_>, b: &mut Builder, memory: &mut Memory) -> Result<Place> {
    let pointer = memory.take_pointer(r, b)?;
    let (Root::RayQueries { states, stacks }, Kind::RayQuery) =
        (pointer.root, r.types[pointer.object.ty].kind)
    else {
        return Err(invalid!("its pointer does not lead to a ray query"));
    };
    let index = pointer.offset_plus(b, pointer.object.offset);
    debug_assert_eq!(b.type_of(index), HirType::B32);
    let [state, stack] =
        [Query::BYTES, Stack::BYTES].map(|bytes| b.binary_with(Alu::IMul, index, bytes.into()));
    Ok(Place { state: (states, state), stack: Stack { array: stacks, offset: stack } })
}
