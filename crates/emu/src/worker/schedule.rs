//! Hands out jobs in batches, and retires the batches in order.
//!
//! Jobs start in order, so one may spin on an earlier one. A batch's cost and fault count only once
//! all earlier batches have ended well.

use std::collections::VecDeque;
use std::ops::{AddAssign, Range};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::fault::Fault;

/// What some jobs have taken.
#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    pub(super) instructions: u64,
    /// That of the jobs that have ended well, and that of the one that has not.
    pub(super) work: u64,
    pub(super) job_work: u64,
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.instructions += other.instructions;
        self.work = self.work.saturating_add(other.work);
        self.job_work = other.job_work;
    }
}

pub(super) struct Schedule {
    queue: Mutex<Queue>,
    changed: Condvar,
    /// Batches that start at this job or later no longer matter.
    cutoff: AtomicU64,
    /// The work that the retired batches have left to the others.
    budget: AtomicU64,
    max_threads: usize,
}

struct Queue {
    jobs: Range<u64>,
    /// Those that have started and not retired, in order.
    batches: VecDeque<Batch>,
    retired: Cost,
    fault: Option<Fault>,
    threads: usize,
    /// How many threads wait for a change.
    sleepers: usize,
    waits: u64,
}

struct Batch {
    first: u64,
    state: State,
}

enum State {
    Running,
    /// With the number of its wait.
    Waiting(u64),
    Complete(Cost, Option<Fault>),
}

impl Schedule {
    pub(super) fn new(jobs: u64, max_threads: usize, budget: u64) -> Self {
        let queue = Queue {
            jobs: 0..jobs,
            batches: VecDeque::new(),
            retired: Cost::default(),
            fault: None,
            threads: 1,
            sleepers: 0,
            waits: 0,
        };
        let (queue, changed) = (Mutex::new(queue), Condvar::new());
        Self { queue, changed, cutoff: jobs.into(), budget: budget.into(), max_threads }
    }

    /// Whether another thread is allowed and would find a job. If so, it is counted.
    pub(super) fn add_thread(&self, max_threads: usize) -> bool {
        let mut queue = self.lock();
        let is_useful =
            queue.threads < self.max_threads.min(max_threads) && !self.is_cut_off(queue.jobs.start);
        queue.threads += usize::from(is_useful);
        is_useful
    }

    /// The next jobs: at most `wanted`, and fewer near the end, so that all threads end together.
    pub(super) fn take(&self, wanted: u64) -> Option<Range<u64>> {
        let mut queue = self.sleep_while(self.lock(), |queue| {
            let is_waiting = |batch: &Batch| matches!(batch.state, State::Waiting(_));
            !self.is_cut_off(queue.jobs.start) && queue.batches.iter().any(is_waiting)
        });
        let Range { start: first, end } = queue.jobs;
        if self.is_cut_off(first) {
            return None;
        }
        queue.jobs.start += wanted.min((end - first).div_ceil(2 * self.max_threads as u64));
        queue.batches.push_back(Batch { first, state: State::Running });
        Some(first..queue.jobs.start)
    }

    /// Whether a batch whose earlier jobs took `work` has passed the limit, or no longer matters.
    #[inline]
    pub(super) fn must_stop(&self, first: u64, work: u64) -> bool {
        work > self.budget.load(Relaxed) || self.is_cut_off(first)
    }

    /// Waits until the other batches are complete, or have begun to wait later than this one.
    pub(super) fn wait_for_others(&self, first: u64) {
        let mut queue = self.lock();
        queue.waits += 1;
        let ticket = queue.waits;
        self.set_state(&mut queue, first, State::Waiting(ticket));
        let goes_first = |other: &Batch| match other.state {
            _ if self.is_cut_off(other.first) => false,
            State::Running => true,
            State::Waiting(other) => other < ticket,
            State::Complete(..) => false,
        };
        let mut queue = self.sleep_while(queue, |queue| {
            !self.is_cut_off(first) && queue.batches.iter().any(goes_first)
        });
        self.set_state(&mut queue, first, State::Running);
    }

    pub(super) fn complete(&self, first: u64, cost: Cost, outcome: Result<(), Fault>) {
        let mut queue = self.lock();
        if outcome.is_err() {
            self.cutoff.fetch_min(first + 1, Relaxed);
        }
        self.set_state(&mut queue, first, State::Complete(cost, outcome.err()));
        while queue.fault.is_none()
            && let Some(Batch { state: State::Complete(cost, fault), .. }) =
                queue.batches.pop_front_if(|it| matches!(it.state, State::Complete(..)))
        {
            queue.retired += cost;
            queue.fault = fault;
            match self.budget.load(Relaxed).checked_sub(cost.work) {
                Some(rest) => self.budget.store(rest, Relaxed),
                None => self.cutoff.store(0, Relaxed),
            }
        }
    }

    /// Stops all batches.
    pub(super) fn abandon(&self) {
        let _queue = self.lock();
        self.cutoff.store(0, Relaxed);
        self.changed.notify_all();
    }

    /// The cost of the jobs up to the first fault, and that fault.
    pub(super) fn finish(self) -> (Cost, Result<(), Fault>) {
        let queue = self.queue.into_inner().unwrap_or_else(PoisonError::into_inner);
        (queue.retired, queue.fault.map_or(Ok(()), Err))
    }

    #[inline]
    fn is_cut_off(&self, job: u64) -> bool {
        job >= self.cutoff.load(Relaxed)
    }

    fn set_state(&self, queue: &mut Queue, first: u64, state: State) {
        let index = queue.batches.partition_point(|batch| batch.first < first);
        queue.batches[index].state = state;
        if queue.sleepers != 0 {
            self.changed.notify_all();
        }
    }

    fn sleep_while<'a>(
        &self,
        mut queue: MutexGuard<'a, Queue>,
        condition: impl FnMut(&mut Queue) -> bool,
    ) -> MutexGuard<'a, Queue> {
        queue.sleepers += 1;
        queue = self.changed.wait_while(queue, condition).unwrap_or_else(PoisonError::into_inner);
        queue.sleepers -= 1;
        queue
    }

    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
