//! Memory forwarding: load CSE and store-to-load forwarding.
//!
//! An element that has been loaded or stored is *available* at its address until something may have
//! *clobbered* it: a store that may alias it, a barrier, or a loop header.
//!
//! ```text
//! store workgroup offset=4 %i, %x          store workgroup offset=4 %i, %x
//! store workgroup offset=8 %i, %y          store workgroup offset=8 %i, %y
//! %a = load workgroup offset=4 %i          ; %a is %x
//! ```

use rustc_hash::FxHashMap;

use super::dominance::Block;
use super::draft::Draft;
use crate::ir::*;

/// Room for the accesses of a small shader.
const FIRST_ELEMENTS: usize = 28;

#[derive(Debug, Default)]
pub(super) struct Forwarding {
    /// The elements, by their address and constant offset.
    available: FxHashMap<(BaseAddress, u32), Element>,
    /// Counts the events that may change memory.
    generation: u32,
    /// The last clobber of each [`MemoryKind`].
    clobbers: [Clobber; MemoryKind::ALL.len()],
}

/// An address without its constant offset. Elements that share one never partly overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct BaseAddress {
    space: Space,
    element: Type,
    pub(super) base: Value,
    pub(super) offset: Value,
    /// The constant offset, modulo the element's size.
    misalignment: u8,
}

#[derive(Clone, Copy, Debug)]
struct Element {
    value: Value,
    block: Block,
    generation: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct Clobber {
    generation: u32,
    /// The base address of the latest run of stores, and the last clobber before that run.
    run: Option<(BaseAddress, u32)>,
}

impl BaseAddress {
    pub(super) fn new(access: Access, base: Value, offset: Value) -> Self {
        let Access { space, element, .. } = access;
        Self { space, element, base, offset, misalignment: (access.offset % element.bytes()) as u8 }
    }
}

impl Forwarding {
    /// The value that a load with these `flags` would give here, if it is known.
    pub(super) fn lookup(
        &self,
        draft: &Draft,
        address: BaseAddress,
        offset: u32,
        flags: AccessFlags,
    ) -> Option<Value> {
        let element = self.available.get(&(address, offset))?;
        let is_current = flags.contains(AccessFlags::READ_ONLY)
            || element.generation >= self.last_clobber(address);
        (is_current && draft.dominators.dominates(element.block)).then_some(element.value)
    }

    /// Records that memory has `value` at this address, from the insertion point on.
    pub(super) fn record(
        &mut self,
        draft: &Draft,
        address: BaseAddress,
        offset: u32,
        value: Value,
    ) {
        let element = Element { value, block: draft.here.block, generation: self.generation };
        if self.available.is_empty() {
            self.available.reserve(FIRST_ELEMENTS);
        }
        self.available.insert((address, offset), element);
    }

    /// Records a write to `space`. One to `address` spares its elements, which are recorded anew.
    pub(super) fn clobber(&mut self, space: Space, address: Option<BaseAddress>) {
        let run = address.map(|address| (address, self.last_clobber(address)));
        self.generation += 1;
        if let Some(kind) = space.kind() {
            self.clobbers[kind as usize] = Clobber { generation: self.generation, run };
        }
    }

    /// Records that anything may have changed, as it has along a back edge.
    pub(super) fn clobber_all(&mut self) {
        self.generation += 1;
        self.clobbers = [Clobber { generation: self.generation, run: None }; _];
    }

    fn last_clobber(&self, address: BaseAddress) -> u32 {
        match address.space.kind().map(|kind| self.clobbers[kind as usize]) {
            Some(Clobber { run: Some((stored, before)), .. }) if stored == address => before,
            clobber => clobber.map_or(0, |clobber| clobber.generation),
        }
    }
}
