//! The input assembler: makes primitives of a draw's indices.

use std::ops::Range;
use std::sync::Arc;

use super::draw::{Draw, IndexBuffer};
use super::group::{Gatherer, Group};
use super::state::ProvokingVertex;
use super::statistics::DrawStatistics;
use super::topology::Topology;
use crate::device::Device;
use crate::fault::Violation;
use crate::memory::Region;

/// How many vertices are assembled in one step of work.
const VERTICES_IN_A_STEP: u64 = 4;

pub(super) struct InputAssembler {
    topology: Topology,
    provoking_vertex: ProvokingVertex,
    indices: Option<(IndexBuffer, Arc<Region>)>,
    vertex_count: u32,
    instance_count: u32,
    /// The instance that comes next, and the id of its next primitive.
    pub(super) instance: u32,
    primitive_id: u32,
    /// The vertices between two restarts that are being assembled, and their primitives still to come.
    run: Option<Range<u32>>,
    primitives: Range<u32>,
    /// The ids of the last primitive's vertices.
    vertices: Vec<u32>,
    pub(super) statistics: DrawStatistics,
}

impl InputAssembler {
    /// For a stage that takes `size` vertices of each primitive.
    pub(super) fn new(device: &Device, draw: &Draw<'_>, size: u32) -> Result<Self, Violation> {
        let &Draw { topology, vertex_count, instance_count, .. } = draw;
        let vertices = u64::from(vertex_count) * u64::from(instance_count);
        let indices = draw.indices.map(|buffer| (buffer, device.memory.region(buffer.address)));
        if let Some((buffer, region)) = &indices {
            let size = buffer.ty.bytes() as u64;
            match (buffer.bytes / size).min(vertices).min(vertex_count.into()) * size {
                0 => {}
                bytes => _ = region.span(buffer.address, bytes as usize)?,
            }
        }
        // Counting all of this work first refuses a huge draw before any of it runs.
        device.count_work(vertices.div_ceil(VERTICES_IN_A_STEP))?;
        Ok(Self {
            topology,
            provoking_vertex: draw.state.provoking_vertex,
            indices,
            vertex_count,
            instance_count,
            instance: 0,
            primitive_id: 0,
            run: None,
            primitives: 0..0,
            vertices: vec![0; size as usize],
            statistics: DrawStatistics::default(),
        })
    }

    /// The next primitives of one instance.
    pub(super) fn next_group(&mut self, gatherer: &mut Gatherer) -> Option<Group> {
        self.has_next().then_some(())?;
        let instance = self.instance;
        while !gatherer.is_full() && self.has_next() && self.instance == instance {
            let (id, vertices) = self.next_primitive();
            gatherer.add(id, vertices);
        }
        let group = gatherer.take(instance)?;
        self.statistics.vertex_invocations += group.ids.len() as u64;
        Some(group)
    }

    /// Whether there is another primitive. If so, it belongs to [`instance`](Self::instance).
    #[inline]
    pub(super) fn has_next(&mut self) -> bool {
        while self.primitives.is_empty() && self.instance < self.instance_count {
            match self.run.as_ref().map_or(Some(0), |run| run.end.checked_add(1)) {
                Some(start) if start < self.vertex_count => self.start_run(start),
                _ => self.end_instance(),
            }
        }
        !self.primitives.is_empty()
    }

    /// The id of that primitive, and those of its vertices.
    #[inline]
    pub(super) fn next_primitive(&mut self) -> (u32, &[u32]) {
        let (Some(run), Some(number)) = (self.run.clone(), self.primitives.next()) else {
            unreachable!("there is another primitive");
        };
        self.topology.assemble(
            number,
            self.primitives.end,
            self.provoking_vertex,
            &mut self.vertices,
        );
        for corner in 0..self.vertices.len() {
            self.vertices[corner] = self.index(run.start + self.vertices[corner]);
        }
        self.primitive_id += 1;
        self.statistics.input_primitives += 1;
        (self.primitive_id - 1, &self.vertices)
    }

    fn start_run(&mut self, start: u32) {
        let restart =
            self.indices.as_ref().filter(|(it, _)| it.restarts).and_then(|(buffer, _)| {
                let all_ones = u32::MAX >> (u32::BITS - u8::BITS * buffer.ty.bytes() as u32);
                (start..self.vertex_count).find(|&vertex| self.index(vertex) == all_ones)
            });
        let end = restart.unwrap_or(self.vertex_count);
        self.statistics.input_vertices += u64::from(end - start);
        self.primitives = 0..self.topology.primitives(end - start, self.vertices.len() as u32);
        self.run = Some(start..end);
    }

    fn end_instance(&mut self) {
        if self.primitive_id == 0 {
            // No other instance has a primitive either.
            self.statistics.input_vertices *= u64::from(self.instance_count);
            self.instance = self.instance_count;
        } else {
            (self.instance, self.primitive_id, self.run) = (self.instance + 1, 0, None);
        }
    }

    /// The id of the draw's vertex number `vertex`.
    #[inline]
    fn index(&self, vertex: u32) -> u32 {
        let Some((buffer, region)) = &self.indices else { return vertex };
        let size = buffer.ty.bytes();
        let offset = u64::from(vertex) * size as u64;
        if offset + size as u64 > buffer.bytes {
            return 0;
        }
        region.span(buffer.address + offset, size).map_or(0, |it| it.load() as u32)
    }
}
