//! Notices a wave that spins on device memory, so that its thread can wait instead.
//!
//! On one thread, what a workgroup spins for has long been written. On several, the spinning would
//! use up its limit on steps while the writer is still at work, or the host has not run it yet.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};

use crate::block::Decoded;
use crate::wave::Wave;

/// How often a poll may repeat itself before the wave is taken to spin. After each wait that brings
/// nothing new, it may do so for as long again as it has.
const REPEATS: u32 = 64;

/// For each instruction that polls, by its word: what it last saw, and how many times in a row.
#[derive(Default)]
pub(super) struct Polls(FxHashMap<usize, (u64, u32)>);

impl Polls {
    /// Forgets everything, for a new wave.
    pub(super) fn reset(&mut self) {
        self.0.clear();
    }

    /// Records a poll that has just run, by its operands in the first lane. Returns whether to wait.
    #[inline(never)]
    pub(super) fn record(&mut self, poll: &Decoded, wave: &Wave) -> bool {
        let (mut hasher, lane) = (FxHasher::default(), wave.active_lanes().next().unwrap_or(0));
        poll.polled.iter().for_each(|operand| operand.read(wave, lane, false).hash(&mut hasher));
        let (last, count) = self.0.entry(poll.word).or_default();
        *count = if *last == hasher.finish() { count.wrapping_add(1) } else { 1 };
        *last = hasher.finish();
        *count >= REPEATS && count.is_power_of_two()
    }
}
