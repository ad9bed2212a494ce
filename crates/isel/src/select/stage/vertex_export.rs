//! The position and parameter exports of a vertex.

use lanefold_hir::{Output, Slot};
use lanefold_ir::{Export, Operand, Storage};
use lanefold_isa::{ExportTarget, Feature, Quirk};
use lanefold_object::{Varying, VertexPipeline, VertexStage};

use super::export::{Channels, ExportArgs};
use super::outputs::Outputs;
use crate::builder::{Builder, bitfield, const_f32};
use crate::select::memory::barrier;
use crate::select::values::ValueMap;

/// The channels of each parameter, but for those that the primitive stores to the attribute ring.
pub(super) fn parameters(
    bld: &mut Builder,
    values: &ValueMap,
    outputs: &Outputs,
    stage: &VertexStage,
    primitive_id: Option<Operand>,
) -> Vec<Channels> {
    let has_ring = stage.pipeline == VertexPipeline::NggAttributeRing;
    let is_per_vertex = |varying: &&Varying| {
        !(has_ring && matches!(varying, Varying::Padding | Varying::PrimitiveId))
    };
    let channels = |&varying: &Varying| match varying {
        Varying::PrimitiveId => [primitive_id, None, None, None],
        _ => [0, 1, 2, 3].map(|it| outputs.get(bld, values, parameter_output(varying, it)?)),
    };
    stage.parameters.iter().filter(is_per_vertex).map(channels).collect()
}

/// Emits the position exports, after a barrier for `stores_to_finish`.
pub(super) fn export_positions(
    bld: &mut Builder,
    values: &ValueMap,
    outputs: &Outputs,
    stage: &VertexStage,
    stores_to_finish: Storage,
) {
    let positions = positions(bld, values, outputs, stage);
    let count = positions.len() as u8;
    for (index, channels) in (0..).zip(positions) {
        let channels = channels.map(|channel| channel.map(|it| bld.as_vgpr(it)));
        if index == 0 && !stores_to_finish.is_empty() {
            barrier::release(bld, stores_to_finish);
        }
        let valid_mask = index == 0 && bld.has(Quirk::PositionValidMask);
        let flags = Export::default().done(index + 1 == count).valid_mask(valid_mask);
        ExportArgs::new(ExportTarget::Position(index), channels).emit(bld, flags);
    }
}

/// The position, the misc vector if there is one, and the clip and cull distances.
fn positions(
    bld: &mut Builder,
    values: &ValueMap,
    outputs: &Outputs,
    stage: &VertexStage,
) -> Vec<Channels> {
    let default = |axis| const_f32(if axis == 3 { 1.0 } else { 0.0 });
    let position = |axis| outputs.get(bld, values, Output::Position(axis)).or(Some(default(axis)));
    let mut positions = vec![[0, 1, 2, 3].map(position)];
    if stage.exports_misc_vector() {
        let [size, mut layer, mut viewport] =
            [Output::PointSize, Output::Layer, Output::ViewportIndex]
                .map(|it| outputs.get(bld, values, it));
        if let Some(index) = viewport.take_if(|_| bld.has(Feature::ViewportWithLayer)) {
            layer = Some(bitfield::pack(bld, layer.unwrap_or(Operand::constant(0)), index, 16));
        }
        positions.push([size, None, layer, viewport]);
    }
    let clip = (0..stage.clip_distances as u8).map(Output::ClipDistance);
    let distances = clip.chain((0..stage.cull_distances as u8).map(Output::CullDistance));
    let distances: Vec<_> =
        distances.map(|it| outputs.get(bld, values, it).unwrap_or(const_f32(0.0))).collect();
    positions.extend(distances.chunks(4).map(|vec4| [0, 1, 2, 3].map(|it| vec4.get(it).copied())));
    positions
}

/// The output that a component of a parameter carries.
fn parameter_output(varying: Varying, component: u8) -> Option<Output> {
    Some(match varying {
        Varying::Location(location) => {
            Output::Location(Slot { location: location as u8, component })
        }
        Varying::Distances(vec4 @ 0..2) => Output::ClipDistance(4 * vec4 as u8 + component),
        Varying::Distances(vec4) => Output::CullDistance(4 * (vec4 as u8 - 2) + component),
        _ if component == 0 => Output::ViewportIndex,
        _ => return None,
    })
}
