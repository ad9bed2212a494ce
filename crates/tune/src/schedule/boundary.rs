//! Scheduling boundaries: all that orders instructions besides their data dependencies.
//!
//! A *boundary* is an instruction that stays where it is, such as a store or a write of exec, and
//! that some others may not pass. As instructions only move up, it is enough to know the last
//! boundary in front of each.

use lanefold_ir::{Access, Detail, Inst, MemoryScope, Pseudo, Storage};
use lanefold_isa::Opcode;

use super::kind::{Kind, Position};

/// The positions just after the last boundary of each sort.
#[derive(Default)]
pub(super) struct Boundaries {
    all: Position,
    lanes: Position,
    loads: Position,
    storage: [Position; 8 * size_of::<Storage>()],
}

impl Boundaries {
    fn kinds(storage: Storage) -> impl Iterator<Item = usize> {
        storage.iter().map(|kind| kind.bits().trailing_zeros() as usize)
    }

    /// The position that the instruction may move up to. If it is a boundary, that is recorded.
    #[inline]
    pub(super) fn earliest_position(
        &mut self,
        inst: &Inst,
        kind: Kind,
        position: Position,
    ) -> Position {
        let next = position + 1;
        let (storage, access) = (inst.storage(), inst.access());
        let is_ordered = match inst.detail() {
            Detail::Memory(memory) => memory.reach != MemoryScope::Lane,
            Detail::Image(image) => image.reach != MemoryScope::Lane,
            _ => false,
        } && !access.contains(Access::CONSTANT)
            || access.intersects(Access::WRITE | Access::VOLATILE);
        if is_ordered {
            // A buffer and an image may alias.
            let is_device = storage.intersects(Storage::DEVICE);
            let storage = if is_device { storage | Storage::DEVICE } else { storage };
            Self::kinds(storage).for_each(|kind| self.storage[kind] = next);
        } else if inst.is_phi() {
            self.all = next;
        } else if inst.writes_exec()
            || matches!(inst.pseudo(), Some(Pseudo::LogicalStart | Pseudo::LogicalEnd))
        {
            self.lanes = next;
        } else if inst.is(Pseudo::Barrier) {
            self.storage = [next; _];
        } else if inst.is(Pseudo::EndIfNone) {
            // With no pixel left, an address may be anything.
            self.loads = next;
        } else if inst.is(Opcode::exp)
            || matches!(inst.pseudo(), Some(Pseudo::Scan | Pseudo::Shuffle))
        {
            // These stay in place, but others may pass them.
        } else if kind == Kind::Other || has_hidden_state(inst) {
            self.all = next;
        } else {
            let is_scalar = !inst.reads_exec()
                && inst.defs().iter().all(|def| def.class().is_scalar())
                && inst.operands().iter().all(|operand| operand.class().is_scalar());
            let boundary = self.all.max(if is_scalar { 0 } else { self.lanes });
            return match kind.is_load() {
                true if access.contains(Access::CONSTANT) => boundary.max(self.loads),
                true => Self::kinds(storage)
                    .map(|kind| self.storage[kind])
                    .fold(boundary.max(self.loads), u32::max),
                false => boundary,
            };
        }
        next
    }
}

/// Whether an instruction uses state for which no value stands.
fn has_hidden_state(inst: &Inst) -> bool {
    inst.defs().iter().any(|def| def.value().is_none() && !def.is_scc())
        || inst.opcode().is_some_and(Opcode::has_side_effects)
}
