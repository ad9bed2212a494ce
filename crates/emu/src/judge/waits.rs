//! The `s_waitcnt` scoreboard: reports the use of a register that an operation in flight has
//! locked.
//!
//! An operation stays in flight until a wait proves that it has finished, however long ago it
//! was issued. A wait for `n` proves that of all but the last `n` operations of an in-order event;
//! only a wait for zero proves anything of the others.

use std::collections::VecDeque;
use std::ops::Range;

use lanefold_isa::{Counter, Feature, Quirk, Target};

use super::counters::{WaitEvent, counter_name};
use super::info::{Flags, InstructionInfo};
use super::registers::{EXEC, RegisterSet};
use crate::fault::Violation;

#[derive(Clone, Copy)]
struct InFlight<'p> {
    issuer: &'p InstructionInfo,
    lanes: u64,
}

#[derive(Clone)]
pub(super) struct Scoreboard<'p> {
    target: Target,
    queues: [VecDeque<InFlight<'p>>; WaitEvent::ALL.len()],
    issued: [u32; WaitEvent::ALL.len()],
    /// All results in flight, which may be neither read nor written.
    results: RegisterSet,
    /// All sources that are still to be read, which may not be written.
    sources: RegisterSet,
}

impl<'p> Scoreboard<'p> {
    pub(super) fn new(target: Target) -> Self {
        let (queues, issued, results, sources) = Default::default();
        Self { target, queues, issued, results, sources }
    }

    pub(super) fn reset(&mut self) {
        self.queues.iter_mut().for_each(VecDeque::clear);
        (self.issued, self.results, self.sources) = Default::default();
    }

    #[inline]
    pub(super) fn observe(
        &mut self,
        info: &'p InstructionInfo,
        exec: u64,
    ) -> Result<(), Violation> {
        if !info.waits.is_empty() {
            self.wait(&info.waits);
        }
        if info.accesses.intersects(&self.results) || info.writes.intersects(&self.sources) {
            self.find_conflict(info, exec)?;
        }
        for &event in &info.events {
            self.issue(event, InFlight { issuer: info, lanes: exec });
        }
        Ok(())
    }

    pub(super) fn is_waiting(&self, event: WaitEvent) -> bool {
        !self.queues[event as usize].is_empty()
    }

    /// The instructions in flight with an event.
    pub(super) fn pending(&self, event: WaitEvent) -> impl Iterator<Item = &'p InstructionInfo> {
        self.queues[event as usize].iter().map(|operation| operation.issuer)
    }

    pub(super) fn serials(&self, event: WaitEvent) -> Range<u32> {
        let next = self.issued[event as usize].wrapping_add(1);
        next.wrapping_sub(self.queues[event as usize].len() as u32)..next
    }

    fn issue(&mut self, event: WaitEvent, operation: InFlight<'p>) {
        let operations = &mut self.queues[event as usize];
        self.issued[event as usize] = self.issued[event as usize].wrapping_add(1);
        if event.is_ordered() {
            // The wave stalls rather than overflow a counter.
            let limit = self.target.counter_max(event.counter(self.target)).unwrap_or(u8::MAX);
            if operations.len() >= limit.into() {
                operations.pop_front();
            }
        } else if let Some(earlier) =
            operations.iter_mut().find(|earlier| earlier.issuer.offset == operation.issuer.offset)
        {
            earlier.lanes |= operation.lanes;
            return;
        }
        operations.push_back(operation);
        self.lock(event, operation.issuer);
    }

    fn lock(&mut self, event: WaitEvent, issuer: &InstructionInfo) {
        let all = if event.locks_sources() { &mut self.sources } else { &mut self.results };
        *all |= locked_registers(event, issuer);
    }

    fn wait(&mut self, waits: &[(Counter, u8)]) {
        (self.results, self.sources) = Default::default();
        for event in WaitEvent::ALL {
            if !self.is_waiting(event) {
                continue;
            }
            let counter = event.counter(self.target);
            let operations = &mut self.queues[event as usize];
            for &(_, count) in waits.iter().filter(|wait| wait.0 == counter) {
                if event.is_ordered() || count == 0 {
                    operations.drain(..operations.len().saturating_sub(count.into()));
                }
            }
            for index in 0..operations.len() {
                self.lock(event, self.queues[event as usize][index].issuer);
            }
        }
    }

    fn find_conflict(&self, info: &InstructionInfo, exec: u64) -> Result<(), Violation> {
        for event in WaitEvent::ALL {
            for &InFlight { issuer, lanes } in &self.queues[event as usize] {
                let used = if event.locks_sources() {
                    info.writes
                } else if self.writes_in_order(event, issuer, info) {
                    info.reads
                } else {
                    info.accesses
                };
                let mut conflict = used & locked_registers(event, issuer);
                // Before GFX11 an operation leaves the lanes that it does not use alone.
                let whole_register =
                    self.target.has(Feature::LdsParameterLoads) && !event.locks_sources();
                if lanes & exec == 0 && !whole_register && !info.is(Flags::READS_INACTIVE_LANES) {
                    conflict = RegisterSet::scalars(conflict.scalar);
                }
                if !conflict.is_empty() {
                    return Err(Violation::MissingWait {
                        register: conflict.first().to_string(),
                        counter: counter_name(self.target, event.counter(self.target)),
                        issued_at: issuer.offset,
                    });
                }
            }
        }
        Ok(())
    }

    /// Whether a later load is sure to write its result after an earlier one.
    fn writes_in_order(
        &self,
        event: WaitEvent,
        earlier: &InstructionInfo,
        later: &InstructionInfo,
    ) -> bool {
        let may_bypass = self.target.has(Quirk::PointSampleOrder)
            && (earlier.is(Flags::POINT_SAMPLE) || later.is(Flags::POINT_SAMPLE));
        let same_path = earlier.is(Flags::SAMPLER) == later.is(Flags::SAMPLER) && !may_bypass;
        later.events.contains(&event)
            && match event {
                WaitEvent::Lds => earlier.is(Flags::LDS) && later.is(Flags::LDS),
                WaitEvent::ParameterLoad => true,
                WaitEvent::Load => same_path && !self.target.has(Quirk::LoadsWriteOutOfOrder),
                _ => false,
            }
    }
}

/// The registers that an instruction locks while its event is pending.
fn locked_registers(event: WaitEvent, issuer: &InstructionInfo) -> RegisterSet {
    match event {
        WaitEvent::StoreData => issuer.sources[0],
        _ if event.locks_sources() => issuer.reads.vectors() | RegisterSet::scalars(EXEC),
        _ => issuer.writes,
    }
}
