//! Refuses a shader that uses what its chip lacks.

use lanefold_hir::BuiltIn;
use lanefold_isa::{Feature, Isa, Opcode};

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
