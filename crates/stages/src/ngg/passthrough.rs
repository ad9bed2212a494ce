//! A vertex or an evaluation shader as a primitive shader, which exports the primitives that it gets.

use lanefold_hir::{AluBuilder, MemoryScope, Output, Rate, Storage};
use lanefold_isa::{Quirk, Target};
use lanefold_object::{Stage, VertexSource};

use super::streamout::{self, Primitive};
use super::{
    DRAW_CORNERS, GROUP_PRIMITIVES, GROUP_VERTICES, MAX_LANES, MAX_LDS_BYTES, allocate,
    corner_bits, export_primitive,
};
use crate::error::Result;
use crate::exports::Exports;
use crate::hardware::HardwareStage;
use crate::layout::Layout;
use crate::plumbing::{FIRST_LANES, Field, Plumbing, SECOND_LANES, WAVE_INDEX};
use crate::vertices::{Registers, Vertices, passes};
use crate::words::{Record, Word};
use crate::{HardwareShader, Options};

/// Where the lane's primitive arrives, ready to be exported.
const PRIMITIVE_VGPR: u8 = 0;

pub(crate) fn lower(
    vertices: Vertices,
    mut exports: Exports,
    options: &Options,
) -> Result<HardwareShader> {
    let target = options.target;
    let mut stage = HardwareStage::new(None, &vertices.part, passes(&vertices, &exports))?;
    (exports.stage.source, exports.stage.inputs) = (vertices.source(), vertices.inputs());
    let captured = exports.captures.iter().map(|it| Word { rate: Rate::Vertex, name: it.output });
    let captured = Layout::in_lds(&captured.collect(), Rate::Vertex);

    // From GFX11 on the hardware allocates for a shader that passes its primitives through.
    if !exports.has_ring() {
        if target.has(Quirk::BarrierBeforeAllocation) {
            stage.b().synchronize(MemoryScope::Workgroup, Storage::empty());
        }
        allocate(stage.b(), |b| [GROUP_VERTICES, GROUP_PRIMITIVES].map(|count| count.get(b)));
    }
    stage.in_lanes(SECOND_LANES, |stage| pass_primitive(stage, &exports, target));
    stage.in_lanes(FIRST_LANES, |stage| {
        let vertex = vertices.run(stage, Registers::merged(target));
        let index = stage.lane_in_group(WAVE_INDEX);
        let b = stage.b();
        let address = b.times(index, captured.stride);
        let address = b.plus(address, streamout::SCRATCH_BYTES);
        captured.store_lds(b, address, &vertex);
        exports.export_vertex(b, &vertex, Some(index));
    });
    let mut lds_bytes = 0;
    if captured.len() > 0 {
        capture(&mut stage, &exports, &captured, target);
        let vertices = MAX_LANES.min((MAX_LDS_BYTES - streamout::SCRATCH_BYTES) / captured.stride);
        exports.stage.group_vertices = Some(vertices);
        lds_bytes = streamout::SCRATCH_BYTES + vertices * captured.stride;
    }
    Ok(stage.finish(Stage::Vertex(exports.stage), lds_bytes))
}

/// Exports the lane's primitive, after its id if that goes to the attribute ring.
fn pass_primitive(stage: &mut HardwareStage, exports: &Exports, target: Target) {
    if let Some(vgpr) = exports.stage.primitive_id_vgpr(target) {
        let index = stage.lane_in_group(WAVE_INDEX);
        let b = stage.b();
        let primitive = Record::from_iter([(Output::PrimitiveId, b.vgpr(vgpr as u8))]);
        let is_stored = exports.store_parameters(b, Rate::Primitive, &primitive, Some(index));
        exports.finish_stores(b, is_stored, false);
    }
    let packed = stage.b().vgpr(PRIMITIVE_VGPR);
    export_primitive(stage.b(), packed, None);
}

/// Has each lane capture its primitive, whose vertices lie in LDS as `layout` says.
fn capture(stage: &mut HardwareStage, exports: &Exports, layout: &Layout, target: Target) {
    let lane = stage.lane_in_group(WAVE_INDEX);
    let b = stage.b();
    let corners = match exports.stage.source {
        VertexSource::Tessellator(tessellator) => b.u32(tessellator.corners()),
        VertexSource::Draw | VertexSource::GeometryRing | VertexSource::Mesh(_) => {
            DRAW_CORNERS.get(b)
        }
    };
    let (total, exists) = (GROUP_PRIMITIVES.get(b), b.bool(true));
    let primitive = Primitive { stream: 0, exists, number: lane, total };
    streamout::capture(b, exports, target, lane, corners, &[primitive], |b, _, corner| {
        let index =
            Field::vgpr(PRIMITIVE_VGPR, corner * corner_bits(target), MAX_LANES.ilog2()).get(b);
        let address = b.times(index, layout.stride);
        let address = b.plus(address, streamout::SCRATCH_BYTES);
        layout.load_lds(b, address)
    });
}
