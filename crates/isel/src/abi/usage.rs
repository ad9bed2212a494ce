//! Gathers shader info: the resources, inputs and outputs that a body uses.

use std::collections::{BTreeMap, BTreeSet};

use lanefold_entity::BitSet;
use lanefold_hir::{
    Access, Analysis, ArrayId, Body, BuiltIn, Corner, MemoryScope, Op, Output, ResourceId, Ring,
    Space, Value,
};

use super::layout::{dword_range, push_constant_range};

#[derive(Default)]
pub(super) struct Usage {
    pub(super) resources: BitSet<ResourceId>,
    /// The buffers whose size is asked for.
    pub(super) size_queried: BitSet<ResourceId>,
    pub(super) arrays: BitSet<ArrayId>,
    pub(super) built_ins: Vec<BuiltIn>,
    /// The input locations that are read.
    pub(super) inputs: BTreeMap<u8, InputUsage>,
    pub(super) outputs: BTreeSet<Output>,
    /// The dwords of the push constants that are read at a constant offset, the soonest needed
    /// first.
    pub(super) push_constant_dwords: Vec<u32>,
    /// Whether the offset of some read of them is not constant.
    pub(super) indexes_push_constants: bool,
    pub(super) sample_positions: bool,
    pub(super) writes_memory: bool,
    pub(super) kills: bool,
    /// Whether it waits for other waves.
    pub(super) waits: bool,
    pub(super) attribute_ring: bool,
    /// Whether it uses any of the other rings.
    pub(super) rings: bool,
    pub(super) intersects_rays: bool,
    pub(super) interlocks: bool,
    pub(super) device_clock: bool,
}

/// How an input is read, other than flat.
#[derive(Clone, Copy, Default)]
pub(super) struct InputUsage {
    pub(super) interpolated: bool,
    pub(super) per_vertex: bool,
    /// Whether its vertices are counted as the draw has them.
    pub(super) as_drawn: bool,
}

impl Usage {
    pub(super) fn gather(body: &Body, analysis: &Analysis) -> Self {
        let (mut usage, mut push_reads) = (Self::default(), Vec::new());
        for value in body.values() {
            let Op::Load(access @ Access { space: Space::Push, .. }) = body[value].op else {
                usage.visit(body, value);
                continue;
            };
            for (index, result) in body.results(value) {
                let first_user = analysis.users(result).first().copied();
                match push_constant_range(body, value, access, index) {
                    Some(bytes) => {
                        push_reads.extend(dword_range(bytes).map(|dword| (dword, first_user)))
                    }
                    None => usage.indexes_push_constants = true,
                }
            }
        }
        push_reads.sort_unstable();
        push_reads.dedup_by_key(|&mut (dword, _)| dword);
        push_reads.sort_by_key(|&(_, first_user)| first_user);
        usage.push_constant_dwords = push_reads.into_iter().map(|(dword, _)| dword).collect();
        usage
    }

    pub(super) fn reads(&self, built_in: BuiltIn) -> bool {
        self.built_ins.contains(&built_in)
    }

    fn visit(&mut self, body: &Body, value: Value) {
        match body[value].op {
            Op::Descriptor(descriptor) => _ = self.resources.insert(descriptor.resource),
            Op::BufferSize => {
                if let Op::Descriptor(descriptor) = body[body.args(value)[0]].op {
                    self.size_queried.insert(descriptor.resource);
                }
            }
            Op::Array(array) => _ = self.arrays.insert(array),
            Op::BuiltIn(built_in) if !self.reads(built_in) => self.built_ins.push(built_in),
            Op::Ring(Ring::Attributes) => self.attribute_ring = true,
            Op::Ring(_) => self.rings = true,
            Op::Barrier(barrier) => self.waits |= barrier.execution == MemoryScope::Workgroup,
            Op::Input(slot) | Op::Attribute(slot) => {
                _ = self.inputs.entry(slot.location).or_default()
            }
            Op::Interpolate(slot) => {
                self.inputs.entry(slot.location).or_default().interpolated = true
            }
            Op::InputAt(slot, corner) => {
                let input = self.inputs.entry(slot.location).or_default();
                (input.per_vertex, input.as_drawn) = (true, matches!(corner, Corner::Drawn(_)));
            }
            Op::IntersectRay => self.intersects_rays = true,
            Op::BeginInterlock => self.interlocks = true,
            Op::Clock(scope) => self.device_clock |= scope == MemoryScope::Device,
            Op::Output(output) => _ = self.outputs.insert(output),
            Op::SamplePosition(_) => self.sample_positions = true,
            Op::Store(access) | Op::Atomic(_, access) => {
                self.writes_memory |= matches!(access.space, Space::Buffer | Space::Global);
            }
            Op::Image(image) => self.writes_memory |= image.writes(),
            Op::Discard | Op::Demote => self.kills = true,
            _ => {}
        }
    }
}
