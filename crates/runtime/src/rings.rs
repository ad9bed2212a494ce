//! The descriptors of the rings between hardware stages, as `docs/abi-vulkan.md` gives them.

use lanefold_emu::Memory;
use lanefold_isa::Generation;
use lanefold_isa::descriptor::{BufferDescriptor, BufferField};
use lanefold_object::{Interface, Ring, Stage};

use crate::transform_feedback::Capture;

/// The attribute ring interleaves the parameters of this many vertices, in pieces of one parameter.
const ATTRIBUTE_VERTICES: u32 = 32;
const PARAMETER_BYTES: u32 = 16;

/// The lanes of a wave of the ES or the GS stage.
const WAVE_LANES: u32 = 64;
/// The lanes whose words the ring to the copy shader interleaves.
const INTERLEAVED_LANES: u32 = 16;

pub(crate) fn attribute_ring(generation: Generation, interface: &Interface) -> [u32; 4] {
    let parameters = match &interface.stage {
        Stage::Vertex(stage) => stage.parameters.len() as u32,
        _ => 0,
    };
    BufferDescriptor::structured(
        generation,
        Memory::ATTRIBUTE_RING,
        parameters * PARAMETER_BYTES,
        u32::MAX,
    )
    .with_interleave(PARAMETER_BYTES, ATTRIBUTE_VERTICES)
    .words()
}

/// The table behind `UserData::Rings`.
pub(crate) fn table(
    generation: Generation,
    interface: &Interface,
    capture: Option<&Capture>,
) -> [[u32; 4]; Ring::COUNT] {
    let mut table = [[0; 4]; Ring::COUNT];
    let mut set = |ring: Ring, descriptor: BufferDescriptor| {
        table[usize::from(ring.index())] = descriptor.words()
    };
    use Ring::*;
    for ring in [TessFactors, Offchip, EsGsRead, GsVsRead, TaskDraws, MeshScratch] {
        set(ring, BufferDescriptor::raw(generation, Memory::ring(ring), u32::MAX));
    }
    set(EsGsWrite, BufferDescriptor::scratch(generation, Memory::ring(EsGsWrite), WAVE_LANES));
    if let Stage::Geometry(stage) = &interface.stage {
        let mut address = Memory::ring(GsVsRead);
        for (stream, words) in (0..).zip(stage.stream_words) {
            let stride = words.saturating_mul(stage.geometry.max_vertices).saturating_mul(4);
            let lanes = BufferDescriptor::scratch(generation, address, INTERLEAVED_LANES);
            set(
                GsVsWrite(stream),
                lanes.with(BufferField::Stride, stride).with(BufferField::Records, WAVE_LANES),
            );
            address += u64::from(stride) * u64::from(WAVE_LANES);
        }
    }
    for (number, (address, bytes)) in (0..).zip(capture.map(|it| it.ranges).unwrap_or_default()) {
        set(Streamout(number), BufferDescriptor::raw(generation, address, bytes));
    }
    table
}
