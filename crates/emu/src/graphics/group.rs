//! Groups: consecutive primitives that a hardware stage is launched for, with their vertices.
//!
//! A group takes primitives until it is full. A vertex that several of them share is shaded once.

use std::mem;

/// The most vertices, and the most primitives, that a group can have.
pub(super) const MAX_GROUP: usize = 256;

/// What a stage asks of its groups.
#[derive(Clone, Copy)]
pub(super) struct GroupLimits {
    pub(super) vertices: usize,
    pub(super) primitives: usize,
    /// The vertices of each primitive.
    pub(super) size: usize,
    pub(super) shares_vertices: bool,
}

#[derive(Default)]
pub(super) struct Group {
    /// Its place among the groups of its stage.
    pub(super) number: u32,
    pub(super) instance: u32,
    /// The id of each vertex.
    pub(super) ids: Vec<u32>,
    pub(super) primitive_ids: Vec<u32>,
    size: usize,
    places: Vec<u8>,
}

impl Group {
    /// The vertices of a primitive, as places among the group's.
    #[inline]
    pub(super) fn primitive(&self, number: usize) -> &[u8] {
        &self.places[number * self.size..][..self.size]
    }

    /// The id of a vertex's primitive, in a group that shares no vertices.
    pub(super) fn primitive_id_of(&self, vertex: usize) -> u32 {
        self.primitive_ids[vertex / self.size]
    }
}

const REUSE_SLOTS: usize = 2 * MAX_GROUP;

pub(super) struct Gatherer {
    limits: GroupLimits,
    group: Group,
    /// A hash table from a vertex's id to its place in the group.
    reuse: [Option<u8>; REUSE_SLOTS],
}

impl Gatherer {
    pub(super) fn new(limits: GroupLimits) -> Self {
        Self { limits, group: Group::default(), reuse: [None; _] }
    }

    /// Whether another primitive may not fit.
    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.group.ids.len() + self.limits.size > self.limits.vertices
            || self.group.primitive_ids.len() == self.limits.primitives
    }

    #[inline]
    pub(super) fn add(&mut self, primitive_id: u32, vertices: &[u32]) {
        if self.group.ids.is_empty() {
            self.group.ids.reserve(self.limits.vertices);
            self.group.primitive_ids.reserve(self.limits.primitives);
            self.group.places.reserve(self.limits.primitives * self.limits.size);
        }
        self.group.primitive_ids.push(primitive_id);
        for &id in vertices {
            let place = self.place(id);
            self.group.places.push(place);
        }
    }

    /// Ends the group, and gives it unless it is empty.
    pub(super) fn take(&mut self, instance: u32) -> Option<Group> {
        self.group.ids.first()?;
        self.reuse.fill(None);
        let next = Group { number: self.group.number.wrapping_add(1), ..Group::default() };
        Some(Group { instance, size: self.limits.size, ..mem::replace(&mut self.group, next) })
    }

    #[inline]
    fn place(&mut self, id: u32) -> u8 {
        let (ids, new) = (&mut self.group.ids, self.group.places.len());
        if !self.limits.shares_vertices {
            ids.push(id);
            return new as u8;
        }
        let mut slot = (id.wrapping_mul(0x9e37_79b9) >> (u32::BITS - REUSE_SLOTS.ilog2())) as usize;
        while let Some(place) = self.reuse[slot] {
            if ids[usize::from(place)] == id {
                return place;
            }
            slot = (slot + 1) % REUSE_SLOTS;
        }
        ids.push(id);
        *self.reuse[slot].insert((ids.len() - 1) as u8)
    }
}
