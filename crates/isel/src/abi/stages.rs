//! The state that is particular to each stage.

use std::collections::BTreeSet;

use lanefold_hir::{self as hir, BuiltIn, Interpolation, Output, Rate, Sampling, Slot};
use lanefold_isa::{Quirk, Target};
use lanefold_object::{
    ColorExport, ComputeStage, ConservativeDepth, ExportFormat, FragmentStage, Interface,
    Parameter, PixelInputs, Stage, Varying,
};

use super::usage::Usage;
use crate::error::{Error, Result, check_limit};
use crate::options::Options;

const MAX_INVOCATIONS: u32 = 1024;
const MAX_PARAMETERS: u32 = 32;

const MAX_COLORS: u32 = 8;

/// What alpha to coverage reads.
pub(crate) const MRT0_ALPHA: Output = Output::Location(Slot { location: 0, component: 3 });

/// The state of a shader's stage. Unlike [`Stage`], a `match` on it needs no wildcard.
#[derive(Clone, Copy)]
pub(crate) enum StageInfo<'a> {
    Compute(&'a ComputeStage),
    /// Any stage before the rasterizer. Its plumbing is part of its code.
    Geometry,
    Fragment(&'a FragmentStage),
}

impl<'a> StageInfo<'a> {
    pub(crate) fn of(interface: &'a Interface) -> Self {
        match &interface.stage {
            Stage::Compute(stage) => Self::Compute(stage),
            Stage::Fragment(stage) => Self::Fragment(stage),
            stage => {
                assert!(stage.is_before_rasterizer(), "`stage_state` makes no {stage:?}");
                Self::Geometry
            }
        }
    }
}

pub(super) fn stage_state(
    declared: &hir::Interface,
    usage: &Usage,
    options: &Options,
) -> Result<Stage> {
    use hir::Stage::*;
    let not_lowered = || Error::Unsupported("a stage that has not been lowered".into());
    Ok(match declared.stage {
        Compute | Task => {
            let mut stage = compute(declared.workgroup_size, usage)?;
            if let Some(Stage::Compute(given)) = options.launch.map(|it| &it.stage) {
                stage.ray_stack = given.ray_stack.clone();
            }
            Stage::Compute(stage)
        }
        RayGeneration | Intersection | AnyHit | ClosestHit | Miss | Callable => {
            return Err(not_lowered());
        }
        Fragment => Stage::Fragment(fragment(declared, usage, options)?),
        Vertex | TessControl | TessEvaluation | Geometry | Mesh => {
            let mut stage = options.launch.ok_or_else(not_lowered)?.stage.clone();
            let is_read =
                |location| u8::try_from(location).is_ok_and(|it| usage.inputs.contains_key(&it));
            if let Some(inputs) = stage.vertex_inputs_mut() {
                inputs.retain(|input| input.locations().any(is_read));
            }
            stage
        }
    })
}

/// Says which VGPRs a stage before the rasterizer reads at launch.
pub(super) fn declare_vgprs(interface: &mut Interface, usage: &Usage, target: Target) {
    let read = usage.built_ins.iter().fold(0, |all, built_in| match built_in {
        BuiltIn::Vgpr(number) => all | 1 << number,
        _ => all,
    });
    match &mut interface.stage {
        Stage::Vertex(stage) if interface.shaders.is_empty() => {
            stage.instance_id = read >> stage.id_vgprs(target)[1] & 1 != 0;
        }
        _ => interface.input_vgprs = read,
    }
}

fn compute(size: [u32; 3], usage: &Usage) -> Result<ComputeStage> {
    let invocations = size.into_iter().map(u64::from).fold(1, u64::saturating_mul);
    check_limit("invocations in a workgroup", invocations, MAX_INVOCATIONS)?;
    let reads_axis = |&axis: &u8| {
        size[usize::from(axis)] > 1
            && (usage.reads(BuiltIn::LocalInvocationId(axis)) || usage.reads(BuiltIn::SubgroupId))
    };
    let mut stage = ComputeStage::default();
    stage.workgroup_size = Some(size);
    stage.workgroup_id = [0, 1, 2].map(|axis| usage.reads(BuiltIn::WorkgroupId(axis)));
    stage.local_id_dimensions = 1 + u32::from((0..3).rfind(reads_axis).unwrap_or(0));
    Ok(stage)
}

fn fragment(declared: &hir::Interface, usage: &Usage, options: &Options) -> Result<FragmentStage> {
    let mut stage = FragmentStage::default();
    stage.per_sample = declared.modes.sample_shading
        || usage.built_ins.iter().any(|built_in| {
            matches!(
                built_in,
                BuiltIn::SampleId
                    | BuiltIn::Barycentric(Interpolation { at: Sampling::Sample, .. }, _)
            )
        });
    stage.inputs = pixel_inputs(usage, stage.per_sample);

    stage.corrects_coarse_depth = options.corrects_coarse_depth;
    stage.ordered = usage.interlocks;
    stage.provoking_vertices = usage.reads(BuiltIn::ProvokingVertices);
    stage.inner_coverage = usage.reads(BuiltIn::FullyCovered);
    if stage.inner_coverage && usage.reads(BuiltIn::SampleMask) {
        return Err(Error::Unsupported("the sample mask beside full coverage".into()));
    } else if usage.inputs.values().any(|input| input.interpolated && input.per_vertex) {
        return Err(Error::Unsupported(
            "a location that is both interpolated and per vertex".into(),
        ));
    }

    let locations = (usage.inputs.iter())
        .map(|(&location, input)| (Varying::Location(location.into()), !input.interpolated));
    let built_ins = usage.built_ins.iter().filter_map(|built_in| match *built_in {
        BuiltIn::ClipDistance(index) => Some((Varying::of_distance(false, index), false)),
        BuiltIn::CullDistance(index) => Some((Varying::of_distance(true, index), false)),
        BuiltIn::PointCoord(_) => Some((Varying::PointCoord, false)),
        BuiltIn::PrimitiveId => Some((Varying::PrimitiveId, true)),
        BuiltIn::ViewportIndex => Some((Varying::ViewportIndex, true)),
        _ => None,
    });
    let parameters: BTreeSet<_> = locations.chain(built_ins).collect();
    let parameter = |(varying, flat)| {
        let is_here = |it: &&hir::Varying| varying == Varying::Location(it.slot.location.into());
        let mut parameter = Parameter::new(varying, flat);
        parameter.per_primitive =
            declared.inputs.iter().filter(is_here).any(|it| it.rate == Rate::Primitive);
        if let Varying::Location(location) = varying {
            let input = usage.inputs[&(location as u8)];
            (parameter.per_vertex, parameter.in_drawn_order) = (input.per_vertex, input.as_drawn);
        }
        parameter
    };
    stage.parameters = parameters.into_iter().map(parameter).collect();
    // An attribute that belongs to the primitive, or may, follows those of its vertices.
    stage.parameters.sort_by_key(|it| match it.varying {
        Varying::PrimitiveId => 3,
        Varying::ViewportIndex => 2,
        _ => u8::from(it.per_primitive),
    });
    check_limit("input locations", stage.parameters.len() as u64, MAX_PARAMETERS)?;

    stage.colors = colors(usage, options);
    if declared.outputs.iter().any(|output| output.second_source) {
        set_up_dual_source(&mut stage.colors, options.second_source);
    }
    check_limit("colour outputs", stage.colors.len() as u64, MAX_COLORS)?;
    stage.writes_depth = usage.outputs.contains(&Output::Depth);
    stage.writes_stencil = usage.outputs.contains(&Output::StencilReference);
    stage.writes_sample_mask = usage.outputs.contains(&Output::SampleMask);
    stage.alpha_with_depth = options.target.has(Quirk::AlphaWithDepth)
        && stage.depth_format() != ExportFormat::Zero
        && usage.outputs.contains(&MRT0_ALPHA);
    stage.depth_promise = match declared.modes.depth {
        hir::DepthLayout::Any => ConservativeDepth::Any,
        hir::DepthLayout::Greater => ConservativeDepth::Greater,
        hir::DepthLayout::Less => ConservativeDepth::Less,
        hir::DepthLayout::Unchanged => ConservativeDepth::Unchanged,
    };
    stage.kills = usage.kills;
    stage.post_depth_coverage = declared.modes.post_depth_coverage;
    stage.early_tests = declared.modes.early_fragment_tests;
    stage.reserve_export_memory(options.target);
    Ok(stage)
}

fn pixel_inputs(usage: &Usage, per_sample: bool) -> PixelInputs {
    use PixelInputs as In;
    let inputs_for = |built_in: &BuiltIn| match *built_in {
        BuiltIn::Barycentric(interpolation, _) => barycentric_input(interpolation),
        BuiltIn::PullModel(_) => In::PULL_MODEL,
        BuiltIn::FragCoord(axis) => FRAG_COORD[usize::from(axis)],
        BuiltIn::FrontFacing => In::FRONT_FACE,
        BuiltIn::SampleId | BuiltIn::Layer | BuiltIn::ShadingRate => In::ANCILLARY,
        BuiltIn::SampleMask if per_sample => In::SAMPLE_COVERAGE.union(In::ANCILLARY),
        BuiltIn::SampleMask | BuiltIn::FullyCovered => In::SAMPLE_COVERAGE,
        BuiltIn::PointCoord(_) | BuiltIn::ClipDistance(_) | BuiltIn::CullDistance(_) => {
            In::PERSPECTIVE_CENTER
        }
        _ => In::default(),
    };
    let inputs = usage.built_ins.iter().map(inputs_for).fold(In::default(), In::union);
    if inputs.has_required_barycentrics() { inputs } else { inputs.union(In::PERSPECTIVE_CENTER) }
}

fn colors(usage: &Usage, options: &Options) -> Vec<ColorExport> {
    let mut colors: Vec<ColorExport> = Vec::new();
    for output in &usage.outputs {
        let (location, index, component) = match *output {
            Output::Location(slot) => (u32::from(slot.location), 0, slot.component),
            Output::SecondSource(component) => (0, 1, component),
            _ => continue,
        };
        match colors.last_mut().filter(|last| (last.location, last.index) == (location, index)) {
            Some(color) => color.channels |= 1 << component,
            None => {
                let given = options.color_formats.iter().find(|(at, _)| *at == location);
                let mut color =
                    ColorExport::new(location, given.map_or(ExportFormat::Abgr32, |it| it.1));
                (color.index, color.channels) = (index, 1 << component);
                colors.push(color);
            }
        }
    }
    for color in &mut colors {
        color.channels &= match color.format {
            ExportFormat::Zero => 0,
            ExportFormat::R32 => 0b0001,
            ExportFormat::Gr32 => 0b0011,
            ExportFormat::Ar32 => 0b1001,
            _ => 0b1111,
        };
    }
    colors.retain(|color| color.channels != 0);
    colors
}

/// Dual-source blending takes both sources, with the same channels, whichever are written. It has
/// only one attachment, so a shader that writes another cannot be using its second source.
fn set_up_dual_source(colors: &mut Vec<ColorExport>, is_blended: bool) {
    if !is_blended || colors.iter().any(|color| color.location != 0) {
        colors.retain(|color| color.index == 0);
    } else if let Some(&written) = colors.first() {
        let channels = colors.iter().fold(0, |all, color| all | color.channels);
        *colors = vec![written; 2];
        for (index, color) in (0..).zip(colors) {
            (color.index, color.channels) = (index, channels);
        }
    }
}

/// The pixel input for each component of the fragment's position.
pub(crate) const FRAG_COORD: [PixelInputs; 4] = [
    PixelInputs::POSITION_X,
    PixelInputs::POSITION_Y,
    PixelInputs::POSITION_Z,
    PixelInputs::POSITION_W,
];

/// The pixel input that holds the barycentrics for `interpolation`.
pub(crate) fn barycentric_input(interpolation: Interpolation) -> PixelInputs {
    match (interpolation.perspective, interpolation.at) {
        (true, Sampling::Center) => PixelInputs::PERSPECTIVE_CENTER,
        (true, Sampling::Centroid) => PixelInputs::PERSPECTIVE_CENTROID,
        (true, Sampling::Sample) => PixelInputs::PERSPECTIVE_SAMPLE,
        (false, Sampling::Center) => PixelInputs::LINEAR_CENTER,
        (false, Sampling::Centroid) => PixelInputs::LINEAR_CENTROID,
        (false, Sampling::Sample) => PixelInputs::LINEAR_SAMPLE,
    }
}
