//! The `s_waitcnt` scoreboard: reports the use of a register that an operation in flight has
//! locked.
//!
//! An operation stays in flight until a wait proves that it has finished, however long ago it
//! was issued. A wait for `n` proves that of all but the last `n` operations of an in-order event;
//! only a wait for zero proves anything of the others.

use lanefold_isa::{Counter, Feature, Quirk, Target, Unit};

use super::counters::{WaitEvent, counter_name};
use super::info::{Flags, InstructionInfo};
use super::issue_log::{DEPTH, Finding};
use super::registers::{EXEC, RegisterSet};
use crate::fault::Violation;

/// An operation in flight. Those that lock nothing are alike, wherever they were issued.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct InFlight {
    pub(super) locked: RegisterSet,
    pub(super) flags: Flags,
    pub(super) is_scratch: bool,
    issued_at: u32,
}

impl InFlight {
    fn new(event: WaitEvent, issuer: &InstructionInfo) -> Self {
        let locked = match event {
            WaitEvent::StoreData => issuer.sources[0],
            _ if event.locks_sources() => issuer.reads.vectors() | RegisterSet::scalars(EXEC),
            _ => issuer.writes,
        };
        let kinds =
            Flags::LDS | Flags::SAMPLER | Flags::RAY | Flags::POINT_SAMPLE | Flags::INVALIDATION;
        Self {
            locked,
            flags: issuer.flags & kinds,
            is_scratch: issuer.opcode.unit() == Unit::Scratch,
            issued_at: if locked.is_empty() { 0 } else { issuer.offset },
        }
    }
}

/// For each event, the operations in flight, the oldest first.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Scoreboard([Vec<InFlight>; WaitEvent::ALL.len()]);

impl Scoreboard {
    pub(super) fn observe(
        &mut self,
        target: Target,
        info: &InstructionInfo,
        report: &mut dyn FnMut(Finding),
    ) {
        for &(counter, count) in &info.waits {
            self.wait(target, counter, count.into());
        }
        for event in WaitEvent::ALL {
            for (age, operation) in self.pending(event).iter().rev().enumerate().rev() {
                if operation.locked.intersects(&info.accesses) {
                    conflict(target, (event, age), operation, info)
                        .into_iter()
                        .for_each(&mut *report);
                }
            }
        }
        for &event in &info.events {
            self.issue(target, event, InFlight::new(event, info));
        }
    }

    pub(super) fn pending(&self, event: WaitEvent) -> &[InFlight] {
        &self.0[event as usize]
    }

    pub(super) fn is_waiting(&self, event: WaitEvent) -> bool {
        !self.pending(event).is_empty()
    }

    fn issue(&mut self, target: Target, event: WaitEvent, operation: InFlight) {
        let queue = &mut self.0[event as usize];
        if event == WaitEvent::ScalarMemory && queue.contains(&operation) {
            return;
        }
        if event.is_ordered() {
            // The wave stalls rather than overflow a counter.
            if queue.len() >= target.counter_max(event.counter(target)).unwrap_or(u8::MAX).into() {
                queue.remove(0);
            }
        } else if let Some(old) = queue.len().checked_sub(DEPTH)
            && queue[..old].contains(&queue[old])
        {
            queue.remove(old);
        }
        queue.push(operation);
        // The oldest operation adds nothing if it locks nothing and one like it follows. Only in LDS
        // does their number matter, at a barrier.
        while event != WaitEvent::Lds
            && queue[0].locked.is_empty()
            && queue[1..].contains(&queue[0])
        {
            queue.remove(0);
        }
    }

    fn wait(&mut self, target: Target, counter: Counter, count: usize) {
        for (event, queue) in WaitEvent::ALL.into_iter().zip(&mut self.0) {
            if event.counter(target) == counter && (event.is_ordered() || count == 0) {
                queue.drain(..queue.len().saturating_sub(count));
            }
        }
    }
}

/// What is wrong with an instruction that uses a register which an operation has locked.
fn conflict(
    target: Target,
    (event, age): (WaitEvent, usize),
    operation: &InFlight,
    info: &InstructionInfo,
) -> Option<Finding> {
    let used = if event.locks_sources() {
        info.writes
    } else if writes_in_order(target, event, operation.flags, info) {
        info.reads
    } else {
        info.accesses
    };
    let registers = Some(used & operation.locked).filter(|it| !it.is_empty())?;
    // Before GFX11 an operation leaves the lanes that it does not use alone.
    let whole_register = target.has(Feature::LdsParameterLoads) && !event.locks_sources();
    let by_lane = registers.scalar == 0 && !whole_register && !info.is(Flags::READS_INACTIVE_LANES);
    let violation = Violation::MissingWait {
        register: registers.first().to_string(),
        counter: counter_name(target, event.counter(target)),
        issued_at: operation.issued_at,
    };
    Some(Finding {
        violation,
        unless_disjoint_from: (by_lane && age < DEPTH).then_some((event, age)),
    })
}

/// Whether a later load is sure to write its result after an earlier one.
fn writes_in_order(
    target: Target,
    event: WaitEvent,
    earlier: Flags,
    later: &InstructionInfo,
) -> bool {
    let may_bypass = target.has(Quirk::PointSampleOrder)
        && (earlier | later.flags).contains(Flags::POINT_SAMPLE);
    let same_path = !(earlier ^ later.flags).intersects(Flags::SAMPLER | Flags::RAY) && !may_bypass;
    later.events.contains(&event)
        && match event {
            WaitEvent::Lds => (earlier & later.flags).contains(Flags::LDS),
            WaitEvent::ParameterLoad => true,
            WaitEvent::Load => same_path && !target.has(Quirk::LoadsWriteOutOfOrder),
            _ => false,
        }
}
