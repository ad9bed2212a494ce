//! Draws and clears. Each is a rendering of its own.

use lanefold_runtime::{
    self as runtime, Attachment, Bindings, Buffer, Draw, IndexType, Rendering, RenderingInfo,
    ResolveMode, Topology,
};

use super::Run;
use super::expect::Contents;
use super::pipelines::Vertices;
use super::resources::Resources;
use crate::error::{Position, Result};
use crate::scalar::Kind;
use crate::script::{self, BufferId, Geometry, Pipeline, PipelineId, VertexRange};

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
        let rendering = self.begin(id, Some(self.clears[id]))?;
        rendering.end().map_err(|error| self.launch_error(position, &error))
    }

    pub(super) fn draw(
        &mut self,
        position: Position,
        id: PipelineId,
        geometry: Geometry,
    ) -> Result<()> {
        let (rendering, declared) = (self.begin(id, None)?, &self.script.pipelines[id]);
        let vertices = match geometry {
            Geometry::Array(_) | Geometry::MeshTasks(_) => Vertices::Data,
            Geometry::Rectangle { .. } => Vertices::Corners,
        };
        let resources = &self.resources;
        let (pipeline, bindings) = self.pipelines.graphics(id, vertices, resources)?;
        let launched = resources.launch(|| {
            // What only this draw binds is freed after it.
            let mut bindings = bindings.clone();
            let (topology, draw) = match geometry {
                Geometry::Array(range) => {
                    if let Some(id) = declared.index_data.filter(|_| range.indexed) {
                        let buffer = (id, &self.script.buffers[id]);
                        bind_indices(&mut bindings, resources, buffer, range.count)?;
                    }
                    (range.topology, array(range))
                }
                Geometry::MeshTasks(workgroups) => {
                    (Topology::default(), Draw::mesh_tasks(workgroups))
                }
                Geometry::Rectangle { origin, size, cells } => {
                    let (topology, corners) = rectangle(declared.size, origin, size, cells);
                    bindings
                        .bind_vertex_buffer(0, &Buffer::from_slice(&resources.device, &corners)?);
                    (topology, Draw::vertices(0, corners.len() as u32))
                }
            };
            pipeline.state_mut().topology = topology;
            rendering.draw(pipeline, &bindings, draw)?;
            rendering.end()
        });
        launched.map_err(|error| self.launch_error(position, &error))
    }

    fn begin(&mut self, id: PipelineId, clear: Option<Clear>) -> Result<Rendering> {
        let pipeline = &self.script.pipelines[id];
        let first_color = pipeline.colors.values().next().map(|color| color.buffer);
        self.last_target = pipeline.resolves.first().copied().or(first_color);
        let info =
            self.rendering_info(pipeline, clear).map_err(|it| pipeline.position.error(it))?;
        Rendering::begin(&self.resources.device, &info).map_err(|it| pipeline.position.error(it))
    }

    fn rendering_info(
        &self,
        pipeline: &Pipeline,
        clear: Option<Clear>,
    ) -> Result<RenderingInfo, String> {
        let shape = |buffer: BufferId| self.script.buffers[buffer].shape;
        let mut shapes = pipeline.attachments().map(shape).map(|it| (it.samples, it.layers()));
        let (samples, layers) = shapes.next().unwrap_or((1, 1));
        if shapes.any(|other| other != (samples, layers)) {
            return Err("the attachments differ in their numbers of samples or layers".into());
        }
        let mut info = RenderingInfo::new(pipeline.size, []);
        (info.layers, info.view_index) = (layers, pipeline.view_index);
        let mut resolves = pipeline.resolves.iter();
        for (&location, target) in &pipeline.colors {
            let color = Attachment::new(&self.resources.view(target.buffer, target.level)?);
            // Like Amber, this gives an integer attachment the bits of the floats.
            let mut color = clear.iter().fold(color, |it, clear| it.with_clear(clear.color));
            if let Some(&buffer) = resolves.next() {
                color = color.with_resolve(&self.resources.view(buffer, 0)?, ResolveMode::Average);
            }
            info.colors.resize(location as usize, None);
            info.colors.push(Some(color));
        }
        let Some(id) = pipeline.depth_stencil else { return Ok(info) };
        let texel = self.script.buffers[id].ty.texel.as_ref();
        let has = |letter| texel.is_some_and(|texel| texel.component(letter).is_some());
        let both = Attachment::new(&self.resources.view(id, 0)?);
        let depth = clear.iter().fold(both.clone(), |it, clear| it.with_clear(clear.depth));
        info.depth = (has('D') || !has('S')).then_some(depth);
        info.stencil =
            has('S').then(|| clear.iter().fold(both, |it, clear| it.with_clear(clear.stencil)));
        Ok(info)
    }
}

fn array(range: VertexRange) -> Draw {
    let draw = match range.indexed {
        true => Draw::indices(0, range.count, range.first.cast_signed()),
        false => Draw::vertices(range.first, range.count),
    };
    draw.with_instances(range.first_instance, range.instances)
}

/// Binds a buffer of indices. Numbers of another type than the hardware's are converted first.
fn bind_indices(
    bindings: &mut Bindings,
    resources: &Resources<'_>,
    (id, buffer): (BufferId, &script::Buffer),
    count: u32,
) -> runtime::Result<()> {
    if count as usize > buffer.elements * buffer.ty.fields.len() {
        return Err(runtime::Error::Invalid("the draw reads beyond its INDEX_DATA"));
    }
    let is_native = |ty: &IndexType| {
        matches!(buffer.ty.fields[..], [only] if only.scalar.kind == Kind::Unsigned
            && [only.scalar.bytes, buffer.ty.stride()] == [ty.bytes(); 2])
    };
    if let Some(ty) = [IndexType::U8, IndexType::U16, IndexType::U32].into_iter().find(is_native) {
        return bindings.bind_index_buffer(&resources.buffer(id), ty);
    }
    let elements = (count as usize).div_ceil(buffer.ty.fields.len());
    let bytes = &resources.read_part(id, 0..elements * buffer.ty.stride())?;
    let numbers = Contents { buffer, bytes }.numbers().take(count as usize);
    let indices = Vec::from_iter(numbers.map(|(_, index)| index.as_f64() as u32));
    bindings.bind_index_buffer(&Buffer::from_slice(&resources.device, &indices)?, IndexType::U32)
}

/// The corners of a rectangle of pixels, in normalized device coordinates.
fn rectangle(
    frame: [u32; 2],
    origin: [f32; 2],
    size: [f32; 2],
    cells: Option<[u32; 2]>,
) -> (Topology, Vec<[f32; 2]>) {
    let [columns, rows] = cells.unwrap_or([1, 1]);
    let corner = |at: [u32; 2]| {
        [0, 1].map(|axis| {
            let start = origin[axis] / frame[axis] as f32 * 2.0 - 1.0;
            let step = size[axis] / frame[axis] as f32 * 2.0 / [columns, rows][axis] as f32;
            start + step * at[axis] as f32
        })
    };
    if cells.is_none() {
        return (Topology::TriangleStrip, STRIP.map(corner).into());
    }
    let cell = |index: u32| CELL.map(|[x, y]| corner([index % columns + x, index / columns + y]));
    (Topology::TriangleList, (0..columns * rows).flat_map(cell).collect())
}
