//! Refuses a shader that uses what its chip lacks.

use lanefold_hir::{BuiltIn, Interface, ResourceKind, Stage};
use lanefold_isa::{Feature, Isa, Opcode, Target};

use super::usage::Usage;
use crate::error::{Error, Result};
use crate::options::Options;

pub(super) fn check(usage: &Usage, options: &Options) -> Result<()> {
    let (target, isa) = (options.target, Isa::new(options.target, options.wave));
    let has = |feature| target.has(feature);
    let has_realtime = isa.has(Opcode::s_memrealtime) || isa.has(Opcode::s_sendmsg_rtn_b64);
    let counts_vertices = usage.reads(BuiltIn::ProvokingVertices)
        || usage.inputs.values().any(|input| input.as_drawn);
    let needs = [
        (usage.intersects_rays, has(Feature::RayTracing), "ray queries", "gfx1030"),
        (
            counts_vertices,
            has(Feature::DrawnVertexOrder),
            "barycentrics or per-vertex inputs",
            "gfx1030",
        ),
        (usage.reads(BuiltIn::ShadingRate), has(Feature::ShadingRate), "shading rates", "gfx1030"),
        (
            usage.reads(BuiltIn::FullyCovered),
            has(Feature::InnerCoverage),
            "full coverage",
            "gfx900",
        ),
        (usage.interlocks, has(Feature::OrderedPixels), "fragment interlock", "gfx900"),
        (usage.device_clock, has_realtime, "device clock", "gfx801"),
    ];
    match needs.into_iter().find(|&(is_used, is_there, ..)| is_used && !is_there) {
        Some((.., what, first)) => Err(Error::Lacks { target, what, first }),
        None => Ok(()),
    }
}

/// An accelerator runs compute shaders on buffers.
pub(super) fn check_accelerator(declared: &Interface, usage: &Usage, target: Target) -> Result<()> {
    use ResourceKind::{StorageBuffer, UniformBuffer};
    let is_buffer = |id| matches!(declared.resources[id].kind, UniformBuffer | StorageBuffer);
    let what = match declared.stage {
        _ if target.has(Feature::Graphics) => return Ok(()),
        Stage::Compute if usage.resources.iter().all(is_buffer) => return Ok(()),
        Stage::Compute => "images, samplers or texel buffers",
        _ => "graphics shaders",
    };
    Err(Error::Accelerator { target, what })
}
