//! Draws and clears: vertices, and the attachments that they go to.

use lanefold_emu::{Draw, Framebuffer, Program, Surface, Topology};
use lanefold_isa::Quirk;
use lanefold_isa::descriptor::{
    BufferDescriptor, BufferField, DataFormat, Format, NumberFormat, Swizzle,
};
use lanefold_object::{self as object, Varying};

use super::Run;
use super::descriptors::write_at;
use super::shaders::ShaderVariant;
use crate::error::{Position, Result};
use crate::script::{BufferId, ColorTarget, Geometry, Pipeline, PipelineId, Stage, VertexRange};

/// The vertices of a rectangle's strip, and of a grid cell's two triangles, from the top left.
const STRIP: [[u32; 2]; 4] = [[0, 1], [0, 0], [1, 1], [1, 0]];
const CELL: [[u32; 2]; 6] = [[1, 1], [0, 1], [0, 0], [0, 0], [1, 0], [1, 1]];

/// What a pipeline clears its attachments to.
#[derive(Clone, Copy)]
pub(super) struct Clear {
    pub(super) color: [f32; 4],
    pub(super) depth: f32,
    pub(super) stencil: u8,
}

impl Default for Clear {
    fn default() -> Self {
        Self { color: [0.0; 4], depth: 1.0, stencil: 0 }
    }
}

impl Run<'_> {
    pub(super) fn clear(&mut self, position: Position, id: PipelineId) -> Result<()> {
        let (pipeline, Clear { color, depth, stencil }) =
            (&self.script.pipelines[id], self.clears[id]);
        let framebuffer =
            self.framebuffer(pipeline).map_err(|error| pipeline.position.error(error))?;
        // Like Amber, this gives an integer attachment the bits of the floats.
        let cleared = self.device.clear(&framebuffer, color.map(f32::to_bits), depth, stencil);
        cleared.map_err(|error| position.error(error))?;
        self.finish_pass(pipeline, &framebuffer).map_err(|error| position.error(error))
    }

    pub(super) fn draw(
        &mut self,
        position: Position,
        id: PipelineId,
        geometry: Geometry,
    ) -> Result<()> {
        let pipeline = &self.script.pipelines[id];
        let framebuffer =
            self.framebuffer(pipeline).map_err(|error| pipeline.position.error(error))?;
        let (range, buffers) = match geometry {
            Geometry::Array(range) => (range, self.vertex_buffers(pipeline)),
            Geometry::Rectangle { origin, size, cells } => {
                let (topology, vertices) = rectangle(pipeline.size, origin, size, cells);
                let [low, high] = self.upload(position, vertices.as_flattened())?.map(u64::from);
                let (count, stride) = (vertices.len() as u32, size_of::<[f32; 2]>() as u32);
                let buffer = BufferDescriptor::structured(
                    self.generation(),
                    high << u32::BITS | low,
                    stride,
                    count,
                );
                let range = VertexRange {
                    topology,
                    indexed: false,
                    first: 0,
                    count,
                    first_instance: 0,
                    instances: 1,
                };
                (range, buffer.words().into())
            }
        };
        let fragment =
            self.launch(position, ShaderVariant::new(id, Stage::Fragment), &[], [0; 3])?;
        let variant = ShaderVariant {
            draws_rectangle: matches!(geometry, Geometry::Rectangle { .. }),
            exports_primitive_id: reads_primitive_id(&fragment.program),
            ..ShaderVariant::new(id, Stage::Vertex)
        };
        let vertex = self.launch(position, variant, &buffers, [0; 3])?;
        let draw = Draw::new(&vertex.program, &fragment.program, framebuffer)
            .with_user_data(&vertex.user_data, &fragment.user_data)
            .with_topology(range.topology)
            .with_instances(
                range.first_instance..range.first_instance.saturating_add(range.instances),
            )
            .with_state(pipeline.state);
        let indices =
            pipeline.index_data.filter(|_| range.indexed).map(|buffer| self.indices(buffer, range));
        let draw = match &indices {
            Some(Some(indices)) => draw.with_indices(indices, range.first.cast_signed()),
            Some(None) => return Err(position.error("the draw reads beyond its INDEX_DATA")),
            None => draw.with_vertices(range.first..range.first.saturating_add(range.count)),
        };
        self.device.draw(&draw).map_err(|fault| self.launch_error(position, &fault))?;
        self.finish_pass(pipeline, &framebuffer).map_err(|error| position.error(error))
    }

    fn indices(&self, buffer: BufferId, range: VertexRange) -> Option<Vec<u32>> {
        let bytes = &self.bytes(buffer);
        let numbers = super::Contents { buffer: &self.script.buffers[buffer], bytes }
            .numbers()
            .take(range.count as usize);
        let indices: Vec<u32> = numbers.map(|(_, index)| index.as_f64() as u32).collect();
        (indices.len() == range.count as usize).then_some(indices)
    }

    /// The descriptor of each vertex buffer, at the number of its location.
    fn vertex_buffers(&self, pipeline: &Pipeline) -> Vec<u32> {
        let mut table = Vec::new();
        for (&location, data) in &pipeline.vertex_data {
            let first_end = data.offset as usize + data.format.bytes();
            let (address, bytes) =
                (self.addresses[data.buffer], self.script.buffers[data.buffer].bytes());
            let count =
                bytes.checked_sub(first_end).map_or(0, |rest| rest as u32 / data.stride + 1);
            let counts_bytes = self.device.target().has(Quirk::RecordsInBytes);
            let words =
                BufferDescriptor::structured(self.generation(), address, data.stride, count)
                    .with(BufferField::Records, if counts_bytes { bytes as u32 } else { count })
                    .words();
            write_at(&mut table, location as usize * words.len(), &words);
        }
        table
    }

    fn framebuffer(&self, pipeline: &Pipeline) -> Result<Framebuffer, String> {
        let shape = |buffer: BufferId| self.script.buffers[buffer].shape;
        let mut shapes = pipeline.attachments().map(shape).map(|it| (it.samples, it.layers()));
        let (samples, layers) = shapes.next().unwrap_or((1, 1));
        if shapes.any(|other| other != (samples, layers)) {
            return Err("the attachments differ in their numbers of samples or layers".into());
        }
        let mut framebuffer =
            Framebuffer::new(pipeline.size).with_samples(samples).with_layers(layers);
        for (&location, &target) in &pipeline.colors {
            framebuffer = framebuffer.with_color(location, self.surface(target)?);
        }
        let Some(id) = pipeline.depth_stencil else { return Ok(framebuffer) };
        let buffer = &self.script.buffers[id];
        let has = |letter| {
            buffer.ty.texel.as_ref().is_some_and(|texel| texel.component(letter).is_some())
        };
        if has('S') {
            // The stencil values follow all the depths, a byte each.
            let address = self.addresses[id] + (buffer.bytes() - buffer.elements) as u64;
            let format = Format::new(DataFormat::D8, NumberFormat::Uint);
            framebuffer = framebuffer.with_stencil(Surface::new(
                address,
                format,
                Swizzle::natural(format.data()),
            ));
        }
        if has('D') || !has('S') {
            framebuffer =
                framebuffer.with_depth(self.surface(ColorTarget { buffer: id, level: 0 })?);
        }
        Ok(framebuffer)
    }

    fn surface(&self, target: ColorTarget) -> Result<Surface, String> {
        let buffer = &self.script.buffers[target.buffer];
        let (format, swizzle) = self.image_format(buffer)?;
        let address = self.addresses[target.buffer] + buffer.level_offset(target.level) as u64;
        Ok(Surface::new(address, format, swizzle))
    }

    /// Resolves multisampled colours, as the end of a render pass does.
    fn finish_pass(
        &mut self,
        pipeline: &Pipeline,
        framebuffer: &Framebuffer,
    ) -> Result<(), String> {
        let first_color = pipeline.colors.values().next().map(|color| color.buffer);
        self.last_target = pipeline.resolves.first().copied().or(first_color);
        for (&from, &buffer) in pipeline.colors.values().zip(&pipeline.resolves) {
            let (from, to) = (self.surface(from)?, self.surface(ColorTarget { buffer, level: 0 })?);
            self.device.resolve(framebuffer, from, to).map_err(|error| error.to_string())?;
        }
        Ok(())
    }
}

fn reads_primitive_id(program: &Program) -> bool {
    matches!(&program.metadata().interface.stage, object::Stage::Fragment(stage)
        if stage.parameters.iter().any(|it| it.varying == Varying::PrimitiveId))
}

/// The corners of a rectangle of pixels, as the bits of normalized device coordinates.
fn rectangle(
    frame: [u32; 2],
    origin: [f32; 2],
    size: [f32; 2],
    cells: Option<[u32; 2]>,
) -> (Topology, Vec<[u32; 2]>) {
    let [columns, rows] = cells.unwrap_or([1, 1]);
    let corner = |at: [u32; 2]| {
        [0, 1].map(|axis| {
            let start = origin[axis] / frame[axis] as f32 * 2.0 - 1.0;
            let step = size[axis] / frame[axis] as f32 * 2.0 / [columns, rows][axis] as f32;
            (start + step * at[axis] as f32).to_bits()
        })
    };
    if cells.is_none() {
        return (Topology::TriangleStrip, STRIP.map(corner).into());
    }
    let cell = |index: u32| CELL.map(|[x, y]| corner([index % columns + x, index / columns + y]));
    (Topology::TriangleList, (0..columns * rows).flat_map(cell).collect())
}
