//! Folds a wait into the one before it, where that hardly makes the wave stall longer.
//!
//! Loads that were issued together return together, so awaiting them one by one only costs
//! instructions. The [latency model](crate::latency) says what waiting earlier would lose.
//!
//! ```text
//! s_waitcnt vmcnt(1)                s_waitcnt vmcnt(0)
//! v_add_f32 v2, v0, v0        ->    v_add_f32 v2, v0, v0
//! s_waitcnt vmcnt(0)                v_add_f32 v3, v1, v1
//! v_add_f32 v3, v1, v1
//! ```

use lanefold_isa::{Counter, Feature, Opcode, Target, Unit};

use super::event::WaitEvent;
use crate::latency::memory_latency;
use crate::stream::{COUNTERS, InstFlags, Stream, Wait};

/// How many instructions a wait may move up. Real loads can take far longer than the model's.
const WINDOW: usize = 48;
/// The cycles of stall that an instruction saved is worth.
const WORTHWHILE_STALL: u32 = 4;
/// More than any counter can count.
const DEPTH: usize = 64;

pub(super) fn run(stream: &mut Stream, target: Target) {
    let mut clock = Clock { now: 0, issued: [0; _], returns: [[0; DEPTH]; _] };
    let mut last: Option<EarlierWait> = None;
    for index in 0..stream.items.len() {
        let item = &stream.items[index];
        let (wait, unit, opcode) = (item.prefix.wait, item.unit, item.opcode);
        if item.flags.contains(InstFlags::BRANCH_TARGET) {
            last = None;
        }
        // Interpolation waits for parameters in a field of its own.
        if wait != Wait::NONE && wait.get(Counter::Exp).is_none() {
            let done = clock.done_at(wait);
            let near = last.as_mut().filter(|earlier| index - earlier.index <= WINDOW);
            if let Some(earlier) = near
                && let prefix = &mut stream.items[earlier.index].prefix
                && let Some(both) = earlier.merged(prefix.wait, wait, &clock, target)
            {
                prefix.wait = both;
                stream.items[index].prefix.wait = Wait::NONE;
                let stall = done.saturating_sub(earlier.ends_at);
                earlier.ends_at += stall;
                clock.now += stall;
            } else {
                clock.now = clock.now.max(done) + 1;
                last = Some(EarlierWait { index, ends_at: clock.now, issued: clock.issued });
            }
        }
        if unit != Unit::VectorAlu && unit != Unit::ScalarAlu {
            WaitEvent::of(stream.get(index), target)
                .inspect(|it| clock.issue(it.counter(target), opcode));
            // A flat access raises two counters. Other waves should not wait at a barrier for ours.
            last.take_if(|_| matches!(unit, Unit::Flat | Unit::Control));
        }
        clock.now += 1;
    }
}

struct Clock {
    now: u32,
    issued: [usize; COUNTERS.len()],
    /// For each counter, a ring of the times at which its last instructions return.
    returns: [[u32; DEPTH]; COUNTERS.len()],
}

impl Clock {
    fn issue(&mut self, counter: Counter, opcode: Opcode) {
        let issued = &mut self.issued[counter as usize];
        self.returns[counter as usize][*issued % DEPTH] = self.now + memory_latency(opcode);
        *issued += 1;
    }

    /// When a wait that stands here is over.
    fn done_at(&self, wait: Wait) -> u32 {
        let returns = wait.counts().filter_map(|(counter, left)| {
            let awaited = self.issued[counter as usize].checked_sub(usize::from(left) + 1)?;
            Some(self.returns[counter as usize][awaited % DEPTH])
        });
        returns.max().unwrap_or(0)
    }
}

/// A wait from which the wave runs straight to here.
struct EarlierWait {
    index: usize,
    ends_at: u32,
    issued: [usize; COUNTERS.len()],
}

impl EarlierWait {
    /// What its `own` wait must be to do the work of a `later` one too, if that is a gain.
    fn merged(&self, own: Wait, later: Wait, clock: &Clock, target: Target) -> Option<Wait> {
        let stall = clock.done_at(later).saturating_sub(self.ends_at);
        // Arithmetic in between loses only its overlap. A load would start later by all of it.
        let overlap = if clock.issued == self.issued { clock.now - self.ends_at } else { stall };
        if stall.min(overlap) > WORTHWHILE_STALL {
            return None;
        }
        later.counts().try_fold(own, |mut both, (counter, left)| {
            let is_separate = counter == Counter::Vs || target.has(Feature::SplitCounters);
            if is_separate && own.get(counter).is_none() {
                return None;
            }
            let since = clock.issued[counter as usize] - self.issued[counter as usize];
            both.require(counter, usize::from(left).checked_sub(since)? as u8);
            Some(both)
        })
    }
}
