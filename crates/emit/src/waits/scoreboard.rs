//! The scoreboard: what is in flight at one point, and which of it an instruction must wait for.

use lanefold_isa::{Counter, Opcode, Quirk, Register, Target, Unit};

use super::event::WaitEvent;
use crate::dataflow::{self, State};
use crate::registers::{RegisterSet, overlaps_any};
use crate::stream::{Accesses, InstFlags, ItemRef, Wait};

/// What an instruction in flight has yet to write or read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Resource {
    /// Registers that it has yet to write.
    Result {
        registers: Register,
        path: InstFlags,
    },
    /// Registers that it has yet to read.
    Source(Register),
    Memory(Accesses),
}

#[derive(Clone, Copy, Debug)]
struct WaitEntry {
    resource: Resource,
    event: WaitEvent,
    counter: Counter,
    /// The count at which it is known to be done.
    done_at: u8,
}

impl WaitEntry {
    fn subsumes(&self, other: &Self) -> bool {
        self.event == other.event
            && self.resource == other.resource
            && self.done_at <= other.done_at
    }

    /// Whether the instruction must wait for this.
    fn blocks(&self, inst: ItemRef, target: Target) -> bool {
        match self.resource {
            Resource::Result { registers, path } => {
                overlaps_any(registers, inst.reads)
                    || overlaps_any(registers, inst.writes)
                        && !self.writes_before(path, inst, target)
            }
            Resource::Source(registers) => overlaps_any(registers, inst.writes),
            Resource::Memory(accesses) => inst.item.awaits.intersects(accesses),
        }
    }

    /// Whether this result is sure to land before that of a later instruction.
    fn writes_before(&self, path: InstFlags, later: ItemRef, target: Target) -> bool {
        WaitEvent::of(later, target) == Some(self.event)
            && match self.event {
                WaitEvent::Lds => true,
                WaitEvent::Load => {
                    path == path_of(later)
                        && !target.has(Quirk::LoadsWriteOutOfOrder)
                        && !(path == InstFlags::SAMPLER && target.has(Quirk::PointSampleOrder))
                }
                _ => false,
            }
    }
}

/// Everything that may be in flight.
#[derive(Clone, Default)]
pub(super) struct Scoreboard {
    pending: Vec<WaitEntry>,
    /// The registers of all entries, so that most instructions need not look through the list.
    busy_registers: RegisterSet,
}

impl State for Scoreboard {
    fn join(&mut self, other: &Self) -> bool {
        self.busy_registers |= other.busy_registers;
        dataflow::insert_all(&mut self.pending, &other.pending, WaitEntry::subsumes)
    }
}

impl Scoreboard {
    /// The wait that an instruction needs. Whatever that wait finishes is forgotten.
    #[inline]
    pub(super) fn wait_for(&mut self, inst: ItemRef, target: Target) -> Wait {
        let mut wait = Wait::NONE;
        let may_wait = !self.pending.is_empty()
            && (self.busy_registers.touches_any(inst.reads)
                || self.busy_registers.touches_any(inst.writes)
                || !inst.item.awaits.is_empty());
        if may_wait {
            for pending in self.pending.iter().filter(|pending| pending.blocks(inst, target)) {
                wait.require(pending.counter, pending.done_at);
            }
            self.retire(wait);
        }
        wait
    }

    /// Adds to `wait` what must be over before a barrier or an invalidation, whatever it orders.
    pub(super) fn drain_for(&mut self, opcode: Opcode, target: Target, wait: &mut Wait) {
        use Opcode::*;
        let counters: &[Counter] = match opcode {
            s_barrier if target.has(Quirk::BarrierNeedsIdle) => {
                &[Counter::Vm, Counter::Lgkm, Counter::Exp]
            }
            buffer_wbinvl1 | buffer_gl0_inv | buffer_gl1_inv
                if target.has(Quirk::InvalidateNeedsIdle)
                    && self.pending.iter().any(|it| it.counter == Counter::Vm) =>
            {
                &[Counter::Vm]
            }
            _ => return,
        };
        counters.iter().for_each(|&counter| wait.require(counter, 0));
        self.retire(*wait);
    }

    fn retire(&mut self, wait: Wait) {
        self.pending.retain(|it| wait.get(it.counter).is_none_or(|count| count > it.done_at));
        self.busy_registers.clear();
        for pending in &self.pending {
            if let Resource::Result { registers, .. } | Resource::Source(registers) =
                pending.resource
            {
                self.busy_registers.insert(registers);
            }
        }
    }

    pub(super) fn issue(&mut self, inst: ItemRef, target: Target) {
        let Some(event) = WaitEvent::of(inst, target) else { return };
        let path = path_of(inst);
        let results = inst.writes.iter().map(|&registers| Resource::Result { registers, path });
        let memory = inst.item.accesses.iter().map(Resource::Memory);
        if inst.item.unit == Unit::Export {
            let sources = inst.reads.iter().copied().chain([Register::EXEC]);
            return self.enqueue(event, sources.map(Resource::Source), target);
        }
        if inst.item.unit == Unit::Flat {
            self.enqueue(WaitEvent::FlatLds, results.clone(), target);
        }
        if let Some(data) = inst.stored_data().filter(|_| target.has(Quirk::StoreHoldsData)) {
            self.enqueue(WaitEvent::StoreData, [Resource::Source(data)].into_iter(), target);
        }
        self.enqueue(event, results.chain(memory), target);
    }

    /// Records one more instruction with this `event`, behind those in flight.
    fn enqueue(
        &mut self,
        event: WaitEvent,
        resources: impl Iterator<Item = Resource>,
        target: Target,
    ) {
        let counter = event.counter(target);
        if event.is_ordered() {
            // A wait for the counter's maximum is no wait at all.
            let limit = target.counter_max(counter).map_or(0, |maximum| maximum - 1);
            for earlier in self.pending.iter_mut().filter(|earlier| earlier.event == event) {
                earlier.done_at = limit.min(earlier.done_at + 1);
            }
        }
        for resource in resources {
            if let Resource::Result { registers, .. } | Resource::Source(registers) = resource {
                self.busy_registers.insert(registers);
            }
            dataflow::insert_unless_subsumed(
                &mut self.pending,
                WaitEntry { resource, event, counter, done_at: 0 },
                WaitEntry::subsumes,
            );
        }
    }
}

/// Loads, samples and tests of rays each keep an order only among themselves.
fn path_of(inst: ItemRef) -> InstFlags {
    inst.item.flags & (InstFlags::SAMPLER | InstFlags::RAY)
}
