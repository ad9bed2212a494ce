//! The input assembler: makes primitives of a draw's indices, and gathers them into groups.
//!
//! A group takes primitives of one instance until it is full. A vertex that several of them share
//! is shaded once.

use std::sync::Arc;

use super::draw::{Draw, IndexBuffer};
use super::state::ProvokingVertex;
use super::statistics::DrawStatistics;
use super::topology::{Strip, Topology};
use super::{PASS_GROUPS, PASS_PRIMITIVES};
use crate::device::Device;
use crate::fault::Violation;
use crate::memory::Region;
use crate::wave::MAX_LANES;

/// More than one, so that code which takes itself for the group's first wave goes wrong.
const GROUP_WAVES: usize = 2;

/// The most vertices, and the most primitives, that a group can have.
pub(super) const MAX_GROUP: usize = GROUP_WAVES * MAX_LANES;

/// How many vertices are assembled in one step of work.
const VERTICES_IN_A_STEP: u64 = 4;

/// What the vertex stage asks of its groups.
#[derive(Clone, Copy)]
pub(super) struct GroupLimits {
    pub(super) lanes: usize,
    pub(super) shares_vertices: bool,
    /// Whether each primitive needs a lane, as under NGG.
    pub(super) has_primitive_lanes: bool,
}

impl GroupLimits {
    /// How many lanes of a group's waves have work.
    pub(super) fn busy_lanes(self, group: &Group) -> usize {
        group.vertex_count.max(if self.has_primitive_lanes { group.primitive_count } else { 0 })
    }
}

/// Consecutive primitives of one instance, and their vertices.
pub(super) struct Group {
    pub(super) instance: u32,
    pub(super) first_wave: u32,
    first_primitive: u32,
    vertex_count: usize,
    primitive_count: usize,
    ids: [u32; MAX_GROUP],
    primitives: [[u8; 3]; MAX_GROUP],
}

impl Group {
    /// The id of each vertex.
    pub(super) fn ids(&self) -> &[u32] {
        &self.ids[..self.vertex_count]
    }

    /// The corners of each primitive, as places among the vertices.
    pub(super) fn primitives(&self) -> &[[u8; 3]] {
        &self.primitives[..self.primitive_count]
    }

    pub(super) fn primitive_id(&self, primitive: usize) -> u32 {
        self.first_primitive + primitive as u32
    }

    /// The id of a vertex's primitive, in a group that shares no vertices.
    pub(super) fn primitive_id_of(&self, vertex: usize) -> u32 {
        self.primitive_id(self.primitives().partition_point(|it| usize::from(it[0]) <= vertex) - 1)
    }

    /// The place of a vertex. It is added, unless it is there from the place `first` on.
    #[inline]
    fn place(&mut self, id: u32, first: usize, places: &mut ReuseTable) -> u8 {
        let mut slot = (id.wrapping_mul(0x9e37_79b9) >> (u32::BITS - REUSE_SLOTS.ilog2())) as usize;
        while let Some(place) = places[slot].checked_sub(1) {
            if self.ids[usize::from(place)] == id {
                if usize::from(place) >= first {
                    return place;
                }
                break;
            }
            slot = (slot + 1) % REUSE_SLOTS;
        }
        self.ids[self.vertex_count] = id;
        self.vertex_count += 1;
        places[slot] = self.vertex_count as u8;
        places[slot] - 1
    }
}

/// A hash table from a vertex's id to one more than its place in the group.
type ReuseTable = [u8; REUSE_SLOTS];
const REUSE_SLOTS: usize = 4 * MAX_GROUP;

pub(super) struct InputAssembler {
    limits: GroupLimits,
    topology: Topology,
    provoking_vertex: ProvokingVertex,
    indices: Option<(IndexBuffer, Arc<Region>)>,
    vertex_count: u32,
    instance_count: u32,
    /// What comes next: the instance, its vertex and its primitive, and the wave.
    instance: u32,
    vertex: u32,
    primitive: u32,
    wave: u32,
    strip: Strip,
    statistics: DrawStatistics,
}

impl InputAssembler {
    pub(super) fn new(
        device: &Device,
        draw: &Draw<'_>,
        limits: GroupLimits,
    ) -> Result<Self, Violation> {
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
            limits,
            topology,
            provoking_vertex: draw.state.provoking_vertex,
            indices,
            vertex_count,
            instance_count,
            instance: 0,
            vertex: 0,
            primitive: 0,
            wave: 0,
            strip: Strip::default(),
            statistics: DrawStatistics::default(),
        })
    }

    pub(super) fn statistics(&self) -> DrawStatistics {
        self.statistics
    }

    /// Replaces `groups` with those of the next pass, and says whether there is any.
    pub(super) fn next_pass(&mut self, groups: &mut Vec<Group>) -> bool {
        groups.clear();
        let mut primitives = 0;
        while primitives < PASS_PRIMITIVES
            && groups.len() < PASS_GROUPS
            && self.instance < self.instance_count
        {
            let group = self.gather();
            let waves = self.limits.busy_lanes(&group).div_ceil(self.limits.lanes);
            self.wave = self.wave.wrapping_add(waves as u32);
            self.primitive += group.primitive_count as u32;
            self.statistics.input_primitives += group.primitive_count as u64;
            self.statistics.vertex_invocations += group.vertex_count as u64;
            if self.vertex == self.vertex_count {
                self.end_instance();
            }
            if group.primitive_count != 0 {
                primitives += group.primitive_count;
                groups.push(group);
            }
        }
        !groups.is_empty()
    }

    fn end_instance(&mut self) {
        if self.primitive == 0 {
            // No other instance has a primitive either.
            self.statistics.input_vertices *= u64::from(self.instance_count);
            self.instance = self.instance_count;
        } else {
            self.instance += 1;
            (self.vertex, self.primitive, self.strip) = (0, 0, Strip::default());
        }
    }

    fn gather(&mut self) -> Group {
        let mut group = Group {
            instance: self.instance,
            first_wave: self.wave,
            first_primitive: self.primitive,
            vertex_count: 0,
            primitive_count: 0,
            ids: [0; _],
            primitives: [[0; 3]; _],
        };
        let (capacity, places) = (GROUP_WAVES * self.limits.lanes, &mut [0; REUSE_SLOTS]);
        while group.vertex_count + 3 <= capacity
            && group.primitive_count < capacity
            && let Some([a, b, c]) = self.next_primitive()
        {
            let first = if self.limits.shares_vertices { 0 } else { group.vertex_count };
            let mut place = |id| group.place(id, first, places);
            group.primitives[group.primitive_count] = [place(a), place(b), place(c)];
            group.primitive_count += 1;
        }
        group
    }

    #[inline]
    fn next_primitive(&mut self) -> Option<[u32; 3]> {
        while self.vertex < self.vertex_count {
            let id = self.vertex_id(self.vertex);
            self.vertex += 1;
            let Some(id) = id else {
                self.strip = Strip::default();
                continue;
            };
            self.statistics.input_vertices += 1;
            if let Some(primitive) = self.strip.push(self.topology, self.provoking_vertex, id) {
                return Some(primitive);
            }
        }
        None
    }

    /// The id of the draw's vertex number `vertex`, unless its index restarts the primitive.
    #[inline]
    fn vertex_id(&self, vertex: u32) -> Option<u32> {
        let Some((buffer, region)) = &self.indices else { return Some(vertex) };
        let size = buffer.ty.bytes();
        let offset = u64::from(vertex) * size as u64;
        if offset + size as u64 > buffer.bytes {
            return Some(0);
        }
        let index = region.span(buffer.address + offset, size).map_or(0, |it| it.load() as u32);
        (!buffer.restarts || index.trailing_ones() as usize != 8 * size).then_some(index)
    }
}
