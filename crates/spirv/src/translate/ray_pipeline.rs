//! The calls between the shaders of a ray tracing pipeline.
//!
//! Payloads, callable data and hit attributes are private variables, which are copied in and out as
//! words: around each call, and at the start and the end of the shader that is called.

use lanefold_hir::{
    Alu, AluBuilder, Builder, Call, RayWord, Stage, Type as HirType, Value, Verdict,
};
use spirv::Op;

use super::interface::{Inputs, require_stage};
use super::memory::{Memory, MemoryOperands, Pointer};
use super::ray_query::{take_ray, take_structure};
use super::reader::Reader;
use super::vector::Vector;
use crate::error::{Result, ensure, too_large};
use crate::layout::{Layout, Object};
use crate::limits;
use crate::math::integer;
use crate::types::Scalar;

/// Takes what the shader is called with.
pub(crate) fn enter(
    r: &mut Reader<'_>,
    b: &mut Builder,
    stage: Stage,
    memory: &mut Memory,
) -> Result<()> {
    if let Some(payload) = memory.incoming_payload {
        copy_in(r, b, memory, &payload, RayWord::Payload)?;
    }
    match memory.hit_attributes.filter(|_| stage != Stage::Intersection) {
        Some(attributes) => copy_in(r, b, memory, &attributes, RayWord::Attribute),
        None => Ok(()),
    }
}

/// Gives the payload back, and returns how many words it has.
pub(crate) fn leave(
    r: &mut Reader<'_>,
    b: &mut Builder,
    memory: &mut Memory,
    inputs: &Inputs,
) -> Result<u32> {
    let payload = memory.incoming_payload;
    payload.map_or(Ok(0), |it| copy_out(r, b, memory, inputs, &it, RayWord::Payload))
}

/// `OpTraceRayKHR` and `OpExecuteCallableKHR`.
pub(crate) fn call(
    r: &mut Reader<'_>,
    b: &mut Builder,
    stage: Stage,
    memory: &mut Memory,
    inputs: &Inputs,
    op: Op,
) -> Result<()> {
    let may_call = matches!(stage, Stage::RayGeneration | Stage::ClosestHit | Stage::Miss)
        || stage == Stage::Callable && op == Op::ExecuteCallableKHR;
    ensure!(may_call, "it is not allowed in a {stage:?} shader");
    let (call, args) = if op == Op::TraceRayKHR {
        let mut args = vec![take_structure(r)?];
        for _flags_mask_and_indices in 0..5 {
            args.push(r.take_scalar(Scalar::INT)?);
        }
        args.extend(take_ray(r)?);
        (Call::Trace, args)
    } else {
        (Call::Callable, vec![r.take_scalar(Scalar::INT)?])
    };
    let payload = memory.take_pointer(r, b)?;
    copy_out(r, b, memory, inputs, &payload, RayWord::Payload)?;
    b.call(call, &args);
    copy_in(r, b, memory, &payload, RayWord::Payload)
}

/// `OpReportIntersectionKHR`.
pub(crate) fn report(
    r: &mut Reader<'_>,
    b: &mut Builder,
    stage: Stage,
    memory: &mut Memory,
    inputs: &Inputs,
) -> Result<Vector> {
    require_stage(stage, Stage::Intersection)?;
    let args = [r.take_scalar(Scalar::FLOAT)?, r.take_scalar(Scalar::INT)?];
    if let Some(attributes) = memory.hit_attributes {
        copy_out(r, b, memory, inputs, &attributes, RayWord::Attribute)?;
    }
    b.call(Call::Report, &args);
    let verdict = b.load_ray(RayWord::Verdict);
    Ok(Vector::new(Scalar::BOOL, &[b.binary_with(Alu::INe, verdict, Verdict::Ignore as u64)]))
}

/// `OpIgnoreIntersectionKHR` and `OpTerminateRayKHR`, but for their jump.
pub(crate) fn give_verdict(b: &mut Builder, stage: Stage, op: Op) -> Result<()> {
    require_stage(stage, Stage::AnyHit)?;
    let verdict = if op == Op::TerminateRayKHR { Verdict::Terminate } else { Verdict::Ignore };
    let verdict = b.u32(verdict as u32);
    b.store_ray(RayWord::Verdict, verdict);
    Ok(())
}

/// Each scalar takes a word, or two if it has 64 bits. Returns how many that makes.
fn copy_out(
    r: &mut Reader<'_>,
    b: &mut Builder,
    memory: &mut Memory,
    inputs: &Inputs,
    pointer: &Pointer,
    name: fn(u32) -> RayWord,
) -> Result<u32> {
    check_size(r, pointer)?;
    let (value, mut words) = (memory.read(r, b, inputs, pointer, Default::default())?, 0);
    let mut store = |b: &mut Builder, word| {
        b.store_ray(name(words), word);
        words += 1;
    };
    for &scalar in r.values.of(value) {
        let low = match b.type_of(scalar) {
            HirType::Bool => integer::from_bool(b, HirType::B32, scalar),
            _ => b.convert(Alu::ZeroExtend, HirType::B32, scalar),
        };
        store(b, low);
        if b.type_of(scalar) == HirType::B64 {
            let high = b.unary(Alu::High, scalar);
            store(b, high);
        }
    }
    Ok(words)
}

fn copy_in(
    r: &mut Reader<'_>,
    b: &mut Builder,
    memory: &mut Memory,
    pointer: &Pointer,
    name: fn(u32) -> RayWord,
) -> Result<()> {
    check_size(r, pointer)?;
    let (ty, start, mut numbers) = (pointer.object.ty, r.values.mark(), 0..);
    let mut load = |b: &mut Builder| -> Value { b.load_ray(name(numbers.next().unwrap_or(0))) };
    r.with_leaves(Object::new(ty, Layout::Flat), |r, leaves| {
        for leaf in leaves {
            let low = load(b);
            r.values.push(match leaf.ty {
                HirType::Bool => b.binary_with(Alu::INe, low, 0),
                HirType::B64 => {
                    let high = load(b);
                    b.binary(Alu::Pack, low, high)
                }
                ty => b.convert(Alu::Truncate, ty, low),
            });
        }
        Ok(())
    })?;
    memory.write(r, b, pointer, r.values.since(start, ty), MemoryOperands::default())
}

fn check_size(r: &Reader<'_>, pointer: &Pointer) -> Result<()> {
    match r.types[pointer.object.ty].scalars {
        ..=limits::PAYLOAD_SCALARS => Ok(()),
        _ => Err(too_large!("a payload has over {} scalars", limits::PAYLOAD_SCALARS)),
    }
}
