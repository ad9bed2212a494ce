//! What a wave has issued, as far as the judges need it and cannot know it from the path alone.

use std::ops::Range;

use super::counters::WaitEvent;
use super::{InstructionInfo, Judge};
use crate::fault::Violation;

/// For how many operations of each kind the lanes are remembered: more than any counter holds.
pub(super) const DEPTH: usize = 64;

/// A violation that a judge has found on a path.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub(super) violation: Violation,
    /// An operation in flight, by its kind and the number issued since. There is no violation if it
    /// ran in other lanes than those that are enabled now.
    pub(super) unless_disjoint_from: Option<(WaitEvent, usize)>,
}

impl From<Violation> for Finding {
    fn from(violation: Violation) -> Self {
        Self { violation, unless_disjoint_from: None }
    }
}

/// The operations that one instruction issues.
#[derive(Clone, Copy)]
pub(crate) struct Events([Option<WaitEvent>; 2]);

impl Events {
    pub(crate) fn of(info: &InstructionInfo) -> Self {
        debug_assert!(info.events.len() <= 2, "no instruction counts more than twice");
        Self([0, 1].map(|index| info.events.get(index).copied()))
    }

    pub(crate) fn is_empty(self) -> bool {
        self.0[0].is_none()
    }
}

/// For each kind of operation, how many a wave has issued and the lanes of the last few.
pub(crate) struct IssueLog {
    counts: [u32; WaitEvent::ALL.len()],
    lanes: [[u64; DEPTH]; WaitEvent::ALL.len()],
}

impl IssueLog {
    pub(crate) fn new() -> Box<Self> {
        Box::new(Self { counts: [0; _], lanes: [[0; _]; _] })
    }

    /// Forgets everything, for a new wave.
    pub(crate) fn reset(&mut self) {
        self.counts.fill(0);
    }

    #[inline]
    pub(crate) fn record(&mut self, Events(events): Events, exec: u64) {
        for event in events.into_iter().map_while(|event| event) {
            let count = &mut self.counts[event as usize];
            *count = count.wrapping_add(1);
            self.lanes[event as usize][*count as usize % DEPTH] = exec;
        }
    }

    /// Reports a finding, if it holds for an instruction that runs under the mask `exec`.
    pub(crate) fn decide(&self, finding: &Finding, exec: u64) -> Result<(), Violation> {
        let is_excused = finding.unless_disjoint_from.is_some_and(|(event, age)| {
            let serial = (self.counts[event as usize] as usize).wrapping_sub(age);
            self.lanes[event as usize][serial % DEPTH] & exec == 0
        });
        if is_excused { Ok(()) } else { Err(finding.violation.clone()) }
    }

    /// The serial number of the last LDS instruction. They count from one.
    #[inline]
    pub(crate) fn last_lds_serial(&self) -> u32 {
        self.counts[WaitEvent::Lds as usize]
    }

    /// The serial numbers of the LDS instructions in flight.
    pub(crate) fn lds_in_flight(&self, judge: &Judge) -> Range<u32> {
        let next = self.last_lds_serial().wrapping_add(1);
        next.wrapping_sub(judge.scoreboard.pending(WaitEvent::Lds).len() as u32)..next
    }
}
