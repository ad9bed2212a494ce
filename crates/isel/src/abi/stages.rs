//! The state that is particular to each stage.

use std::collections::BTreeSet;

use lanefold_hir::{self as hir, BuiltIn, Interpolation, Output, Sampling, Slot, Type};
use lanefold_isa::{Feature, Quirk};
use lanefold_object::{
    ChannelLayout, ColorExport, ComputeStage, ConservativeDepth, ExportFormat, FragmentStage,
    InputRate, Interface, NumericFormat, Parameter, PixelInputs, Stage, Varying, VertexFormat,
    VertexInput, VertexPipeline, VertexStage,
};

use super::usage::Usage;
use crate::error::{Result, check_limit};
use crate::options::Options;

const MAX_INVOCATIONS: u32 = 1024;
const MAX_PARAMETERS: u32 = 32;
const MAX_DISTANCES: u32 = 8;
const MAX_COLORS: u32 = 8;

/// What alpha to coverage reads.
pub(crate) const MRT0_ALPHA: Output = Output::Location(Slot { location: 0, component: 3 });

/// The state of a shader's stage. Unlike [`Stage`], a `match` on it needs no wildcard.
#[derive(Clone, Copy)]
pub(crate) enum StageInfo<'a> {
    Compute(&'a ComputeStage),
    Vertex(&'a VertexStage),
    Fragment(&'a FragmentStage),
}

impl<'a> StageInfo<'a> {
    pub(crate) fn of(interface: &'a Interface) -> Self {
        match &interface.stage {
            Stage::Compute(stage) => Self::Compute(stage),
            Stage::Vertex(stage) => Self::Vertex(stage),
            Stage::Fragment(stage) => Self::Fragment(stage),
            stage => unreachable!("`stage_state` makes no {stage:?}"),
        }
    }
}

pub(super) fn stage_state(
    declared: &hir::Interface,
    usage: &Usage,
    options: &Options,
) -> Result<Stage> {
    Ok(match declared.stage {
        hir::Stage::Compute => Stage::Compute(compute(declared.workgroup_size, usage)?),
        hir::Stage::Vertex => Stage::Vertex(vertex(declared, usage, options)?),
        hir::Stage::Fragment => Stage::Fragment(fragment(declared, usage, options)?),
    })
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

fn vertex(declared: &hir::Interface, usage: &Usage, options: &Options) -> Result<VertexStage> {
    let has = |feature| options.target.has(feature);
    // The VS stage gives each vertex its primitive's id, which NGG would have to pass through LDS.
    let prefers_legacy =
        options.legacy_vertex || options.primitive_id || options.target.has(Quirk::UnreliableNgg);
    let mut stage = VertexStage::default();
    stage.pipeline = if has(Feature::AttributeRing) {
        VertexPipeline::NggAttributeRing
    } else if has(Feature::Ngg) && !prefers_legacy {
        VertexPipeline::Ngg
    } else {
        VertexPipeline::Legacy
    };

    stage.inputs = match options.vertex_inputs {
        [] => default_vertex_inputs(&declared.inputs),
        given => given.to_vec(),
    };
    // An attribute of more than 16 bytes also feeds the next location.
    let is_read =
        |location: u32| u8::try_from(location).is_ok_and(|it| usage.inputs.contains_key(&it));
    stage.inputs.retain(|input| {
        is_read(input.location)
            || input.format.bytes() > 16 && is_read(input.location.saturating_add(1))
    });
    stage.instance_id = usage.reads(BuiltIn::InstanceIndex)
        || stage.inputs.iter().any(|input| input.rate == InputRate::Instance);

    let mut parameters = BTreeSet::new();
    for &output in &usage.outputs {
        match output {
            Output::Location(slot) => {
                _ = parameters.insert(Varying::Location(slot.location.into()))
            }
            Output::ClipDistance(index) => {
                stage.clip_distances = u32::from(index) + 1;
                parameters.insert(distance_varying(false, index));
            }
            Output::CullDistance(index) => {
                stage.cull_distances = u32::from(index) + 1;
                parameters.insert(distance_varying(true, index));
            }
            Output::PointSize => stage.point_size = true,
            Output::Layer => stage.layer = true,
            Output::ViewportIndex => {
                stage.viewport_index = parameters.insert(Varying::ViewportIndex)
            }
            _ => {}
        }
    }
    stage.parameters = parameters.into_iter().collect();
    if options.primitive_id {
        if has(Feature::AttributeRing) && stage.parameters.is_empty() {
            stage.parameters.push(Varying::Padding);
        }
        stage.parameters.push(Varying::PrimitiveId);
    }
    check_limit("output locations", stage.parameters.len() as u64, MAX_PARAMETERS)?;
    check_limit(
        "clip and cull distances",
        stage.clip_distances + stage.cull_distances,
        MAX_DISTANCES,
    )?;
    Ok(stage)
}

/// Each location in the shader's own type, side by side in one buffer.
fn default_vertex_inputs(declared: &[hir::Varying]) -> Vec<VertexInput> {
    let mut varyings: Vec<_> = declared.iter().collect();
    varyings.sort_by_key(|varying| varying.slot);
    let mut offset = 0;
    let attribute = |at_location: &[&hir::Varying]| {
        let last = at_location[at_location.len() - 1];
        let (layout, numeric) = match (last.ty, last.numeric) {
            (Type::B64, _) => (ChannelLayout::Bits32, NumericFormat::Uint),
            (ty, numeric) => (
                if ty == Type::B16 { ChannelLayout::Bits16 } else { ChannelLayout::Bits32 },
                match numeric {
                    hir::Numeric::Float => NumericFormat::Float,
                    hir::Numeric::Signed => NumericFormat::Sint,
                    hir::Numeric::Unsigned => NumericFormat::Uint,
                },
            ),
        };
        let format =
            VertexFormat::new(layout, u32::from(last.slot.component + last.components), numeric);
        let input = VertexInput::new(last.slot.location.into(), 0, offset, format);
        offset += format.bytes().next_multiple_of(4);
        input
    };
    varyings.chunk_by(|a, b| a.slot.location == b.slot.location).map(attribute).collect()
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

    let locations = usage.inputs.iter().map(|(&location, &is_interpolated)| {
        (Varying::Location(location.into()), !is_interpolated)
    });
    let built_ins = usage.built_ins.iter().filter_map(|built_in| match *built_in {
        BuiltIn::ClipDistance(index) => Some((distance_varying(false, index), false)),
        BuiltIn::CullDistance(index) => Some((distance_varying(true, index), false)),
        BuiltIn::PointCoord(_) => Some((Varying::PointCoord, false)),
        BuiltIn::PrimitiveId => Some((Varying::PrimitiveId, true)),
        BuiltIn::ViewportIndex => Some((Varying::ViewportIndex, true)),
        _ => None,
    });
    let parameters: BTreeSet<_> = locations.chain(built_ins).collect();
    stage.parameters =
        parameters.into_iter().map(|(varying, flat)| Parameter::new(varying, flat)).collect();
    // An attribute that belongs to the primitive follows those of its vertices.
    stage.parameters.sort_by_key(|parameter| parameter.varying == Varying::PrimitiveId);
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
        BuiltIn::SampleId | BuiltIn::Layer => In::ANCILLARY,
        BuiltIn::SampleMask if per_sample => In::SAMPLE_COVERAGE.union(In::ANCILLARY),
        BuiltIn::SampleMask => In::SAMPLE_COVERAGE,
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

/// The parameter that carries a clip or cull distance.
pub(crate) fn distance_varying(cull: bool, index: u8) -> Varying {
    Varying::Distances(u32::from(index / 4) + if cull { MAX_DISTANCES / 4 } else { 0 })
}
