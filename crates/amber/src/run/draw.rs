//! Draws and clears: vertices, and the attachments that they go to.

use lanefold_emu::{
    Draw, Framebuffer, IndexBuffer, IndexType, Memory, Program, Rect, ResolveMode, Surface,
    Topology,
};
use lanefold_isa::Quirk;
use lanefold_isa::descriptor::{
    BufferDescriptor, BufferField, DataFormat, Format, NumberFormat, Swizzle,
};
use lanefold_object::{self as object, UserData, Varying};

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
        let (_, layers) =
            self.samples_and_layers(pipeline).map_err(|error| pipeline.position.error(error))?;
        let [depths, stencils] =
            self.depth_stencil(pipeline).map_err(|error| pipeline.position.error(error))?;
        let mut clears = vec![(depths, [depth.to_bits(); 4]), (stencils, [stencil.into(); 4])];
        for &target in pipeline.colors.values() {
            let surface =
                self.surface(pipeline, target).map_err(|error| pipeline.position.error(error))?;
            // Like Amber, this gives an integer attachment the bits of the floats.
            clears.push((Some(surface), color.map(f32::to_bits)));
        }
        for (surface, value) in clears {
            let Some(surface) = surface else { continue };
            let cleared =
                self.device.clear(&surface, Rect::new([0; 2], pipeline.size), 0..layers, value);
            cleared.map_err(|error| position.error(error))?;
        }
        self.finish_pass(pipeline).map_err(|error| position.error(error))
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
        let mut fragment =
            self.launch(position, ShaderVariant::new(id, Stage::Fragment), &[], [0; 3])?;
        let variant = ShaderVariant {
            draws_rectangle: matches!(geometry, Geometry::Rectangle { .. }),
            exports_primitive_id: reads_primitive_id(&fragment.program),
            ..ShaderVariant::new(id, Stage::Vertex)
        };
        let mut vertex = self.launch(position, variant, &buffers, [0; 3])?;
        let samples = self.samples_and_layers(pipeline).map_or(1, |it| it.0);
        let locations = Framebuffer::sample_locations(samples).unwrap_or_default().as_flattened();
        let mut locations: Vec<u32> = locations.iter().map(|at| at.to_bits()).collect();
        locations.resize(16, 0);
        let locations = self.upload(position, &locations)?;
        for launch in [&mut vertex, &mut fragment] {
            let interface = &launch.program.metadata().interface;
            let stride = match &interface.stage {
                object::Stage::Vertex(stage) => 16 * stage.parameters.len() as u32,
                _ => 0,
            };
            let ring = BufferDescriptor::structured(
                self.generation(),
                Memory::ATTRIBUTE_RING,
                stride,
                u32::MAX,
            );
            for (content, words) in [
                (UserData::BaseVertex, &[range.first][..]),
                (UserData::BaseInstance, &[range.first_instance]),
                (UserData::AttributeRing, &ring.with_interleave(16, 32).words()),
                (UserData::SamplePositions, &locations),
            ] {
                if let Some(register) = interface.user_sgpr(content) {
                    write_at(
                        &mut launch.user_data,
                        (register - interface.first_user_sgpr()) as usize,
                        words,
                    );
                }
            }
        }
        let mut draw = Draw::new(&vertex.program, &vertex.user_data, &framebuffer, &pipeline.state)
            .with_fragment(&fragment.program, &fragment.user_data)
            .with_topology(range.topology)
            .with_vertex_count(range.count)
            .with_instance_count(range.instances);
        if let Some(buffer) = pipeline.index_data.filter(|_| range.indexed) {
            let beyond = || position.error("the draw reads beyond its INDEX_DATA");
            let indices = self.indices(buffer, range).ok_or_else(beyond)?;
            let [low, high] = self.upload(position, &indices)?.map(u64::from);
            let bytes = size_of_val(&indices[..]) as u64;
            draw =
                draw.with_indices(IndexBuffer::new(high << u32::BITS | low, bytes, IndexType::U32));
        }
        self.device.draw(&draw).map_err(|fault| self.launch_error(position, &fault))?;
        self.finish_pass(pipeline).map_err(|error| position.error(error))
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

    fn samples_and_layers(&self, pipeline: &Pipeline) -> Result<(u32, u32), String> {
        let shape = |buffer: BufferId| self.script.buffers[buffer].shape;
        let mut shapes = pipeline.attachments().map(shape).map(|it| (it.samples, it.layers()));
        let (samples, layers) = shapes.next().unwrap_or((1, 1));
        if shapes.any(|other| other != (samples, layers)) {
            return Err("the attachments differ in their numbers of samples or layers".into());
        }
        Ok((samples, layers))
    }

    fn framebuffer(&self, pipeline: &Pipeline) -> Result<Framebuffer, String> {
        let (samples, layers) = self.samples_and_layers(pipeline)?;
        let mut framebuffer =
            Framebuffer::new(pipeline.size).with_samples(samples).with_layers(layers);
        for (&location, &target) in &pipeline.colors {
            framebuffer = framebuffer.with_color(location, self.surface(pipeline, target)?);
        }
        let [depth, stencil] = self.depth_stencil(pipeline)?;
        framebuffer = depth.map_or(framebuffer, |it| framebuffer.with_depth(it));
        Ok(stencil.map_or(framebuffer, |it| framebuffer.with_stencil(it)))
    }

    fn depth_stencil(&self, pipeline: &Pipeline) -> Result<[Option<Surface>; 2], String> {
        let mut planes = [None; 2];
        let Some(id) = pipeline.depth_stencil else { return Ok(planes) };
        let buffer = &self.script.buffers[id];
        let has = |letter| {
            buffer.ty.texel.as_ref().is_some_and(|texel| texel.component(letter).is_some())
        };
        if has('S') {
            // The stencil values follow all the depths, a byte each.
            let address = self.addresses[id] + (buffer.bytes() - buffer.elements) as u64;
            let format = Format::new(DataFormat::D8, NumberFormat::Uint);
            planes[1] = Some(packed(
                address,
                (format, Swizzle::natural(format.data())),
                pipeline.size,
                buffer.shape.samples,
            ));
        }
        if has('D') || !has('S') {
            planes[0] = Some(self.surface(pipeline, ColorTarget { buffer: id, level: 0 })?);
        }
        Ok(planes)
    }

    fn surface(&self, pipeline: &Pipeline, target: ColorTarget) -> Result<Surface, String> {
        let buffer = &self.script.buffers[target.buffer];
        let address = self.addresses[target.buffer]
            + buffer.subresources()[(target.level * buffer.shape.layers()) as usize].0;
        Ok(packed(address, self.image_format(buffer)?, pipeline.size, buffer.shape.samples))
    }

    /// Resolves multisampled colours, as the end of a render pass does.
    fn finish_pass(&mut self, pipeline: &Pipeline) -> Result<(), String> {
        let first_color = pipeline.colors.values().next().map(|color| color.buffer);
        self.last_target = pipeline.resolves.first().copied().or(first_color);
        let (rect, (_, layers)) =
            (Rect::new([0; 2], pipeline.size), self.samples_and_layers(pipeline)?);
        for (&from, &buffer) in pipeline.colors.values().zip(&pipeline.resolves) {
            let (from, to) = (
                self.surface(pipeline, from)?,
                self.surface(pipeline, ColorTarget { buffer, level: 0 })?,
            );
            self.device
                .resolve(&from, &to, rect, 0..layers, ResolveMode::Average)
                .map_err(|error| error.to_string())?;
        }
        Ok(())
    }
}

/// A surface without gaps.
fn packed(
    address: u64,
    (format, swizzle): (Format, Swizzle),
    [width, height]: [u32; 2],
    samples: u32,
) -> Surface {
    let pitch = u64::from(width) * u64::from(samples) * u64::from(format.data().bytes());
    Surface::new(address, format, swizzle, pitch)
        .with_layer_pitch(pitch * u64::from(height))
        .with_samples(samples)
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
