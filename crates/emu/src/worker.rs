//! Spreads the jobs of a launch, such as workgroups or screen tiles, over threads.
//!
//! The outcome is that of running the jobs one after another: the first job's fault is the one that
//! is reported, and the limit on work counts whole jobs in order. The [`schedule`] sees to that.
//!
//! The calling thread starts alone, so a small launch costs no thread. Each worker that has been
//! busy for a while starts another. They are scoped threads rather than a pool's: a worker may wait
//! for another, and a caller that is itself in a pool must not be handed other work meanwhile.

mod schedule;

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, Scope};

use crate::device::Device;
use crate::fault::{Fault, Violation};
use crate::memory::Tlb;
use schedule::{Cost, Schedule};

/// The work after which a worker starts another. It takes about twice as long as starting one.
const SPAWN_WORK: u64 = 16_000;

/// The work that a worker takes from the schedule at once: enough to hide the cost of the lock.
const BATCH_WORK: u64 = 40_000;

/// The scratch and attribute rings of all workers together, unless one worker's are larger.
const RING_BYTES: usize = 256 << 20;

/// One thread's part in a launch.
pub(crate) struct Worker<'a> {
    pub(crate) device: &'a Device,
    pub(crate) memory: Tlb,
    schedule: &'a Schedule,
    /// The work that all jobs may take. A job that passes it alone is stopped where it stands.
    budget: u64,
    /// The first job of the batch that it is running, and what that batch has cost so far.
    batch: u64,
    cost: Cost,
    /// Starts another worker, unless there are so many already.
    spawn: &'a dyn Fn(usize),
    work_since_spawn: u64,
}

impl Device {
    /// Runs the jobs `0..count`, each once. Each thread has a state of its own, which must leave no
    /// trace of one job in the results of the next.
    ///
    /// # Errors
    /// The fault of the first job that has one. Later jobs may have run too.
    pub(crate) fn run_jobs<State>(
        &self,
        count: u64,
        new_state: impl Fn() -> State + Sync,
        run: impl Fn(&mut State, &mut Worker<'_>, u64) -> Result<(), Fault> + Sync,
    ) -> Result<(), Fault> {
        let budget = self.work_limit.saturating_sub(self.work.load(Relaxed));
        let schedule = Schedule::new(count, self.threads().get(), budget);
        let work = |worker: &mut Worker<'_>| {
            let mut state = new_state();
            worker.take_batches(&mut |worker, job| run(&mut state, worker, job));
        };
        thread::scope(|scope| self.start_worker(scope, &schedule, budget, &work));
        let (cost, outcome) = schedule.finish();
        self.steps.fetch_add(cost.instructions, Relaxed);
        self.count_work(cost.work)?;
        let counted = self.count_work(cost.job_work);
        outcome.and(counted.map_err(Fault::from))
    }

    /// Runs one job by itself.
    pub(crate) fn run_alone<T: Send + Sync>(
        &self,
        run: impl Fn(&mut Worker<'_>) -> Result<T, Fault> + Sync,
    ) -> Result<T, Fault> {
        let result = OnceLock::new();
        self.run_jobs(1, || (), |(), worker, _| run(worker).map(|it| _ = result.set(it)))?;
        Ok(result.into_inner().expect("the job has run"))
    }

    /// Counts work that belongs to no job against the limit.
    pub(crate) fn count_work(&self, steps: u64) -> Result<(), Violation> {
        let before = self.work.update(Relaxed, Relaxed, |work| work.saturating_add(steps));
        if before.saturating_add(steps) > self.work_limit {
            return Err(Violation::WorkLimit(self.work_limit));
        }
        Ok(())
    }

    fn start_worker<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        schedule: &'scope Schedule,
        budget: u64,
        work: &'scope (dyn Fn(&mut Worker<'_>) + Sync),
    ) {
        let spawn = |max_threads| {
            if schedule.add_thread(max_threads) {
                // If the host has no thread to spare, those that are running do the jobs.
                let start = move || self.start_worker(scope, schedule, budget, work);
                _ = thread::Builder::new().spawn_scoped(scope, start);
            }
        };
        work(&mut Worker {
            device: self,
            memory: Tlb::new(&self.memory),
            schedule,
            budget,
            batch: 0,
            cost: Cost::default(),
            spawn: &spawn,
            work_since_spawn: 0,
        });
    }
}

impl Worker<'_> {
    fn take_batches(&mut self, run: &mut dyn FnMut(&mut Self, u64) -> Result<(), Fault>) {
        let mut wanted = 1;
        while let Some(mut jobs) = self.schedule.take(wanted) {
            let count = jobs.end - jobs.start;
            (self.batch, self.cost) = (jobs.start, Cost::default());
            let outcome = jobs.try_for_each(|job| {
                run(self, job)?;
                self.cost.work =
                    self.cost.work.saturating_add(std::mem::take(&mut self.cost.job_work));
                Ok(())
            });
            self.schedule.complete(self.batch, self.cost, outcome);
            wanted = (count * BATCH_WORK / self.cost.work.max(1)).clamp(1, 2 * count);
        }
    }

    /// Counts work against the limit. A job calls this often, and ends at an error, which may also
    /// mean that an earlier job has failed.
    #[inline]
    pub(crate) fn count_work(&mut self, steps: u64) -> Result<(), Violation> {
        if self.work_since_spawn >= SPAWN_WORK {
            self.work_since_spawn = 0;
            (self.spawn)(RING_BYTES / self.memory.private_bytes().max(1));
        }
        self.work_since_spawn = self.work_since_spawn.saturating_add(steps);
        self.cost.job_work = self.cost.job_work.saturating_add(steps);
        if self.cost.job_work > self.budget || self.schedule.must_stop(self.batch, self.cost.work) {
            return Err(Violation::WorkLimit(self.device.work_limit));
        }
        Ok(())
    }

    /// Counts instructions that have run, which are work too.
    #[inline]
    pub(crate) fn count_instructions(&mut self, instructions: u64) -> Result<(), Violation> {
        self.cost.instructions += instructions;
        self.count_work(instructions)
    }

    /// Waits until no other job is running. A job does this rather than spin on another.
    pub(crate) fn wait_for_others(&self) {
        self.schedule.wait_for_others(self.batch);
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        // The others must not wait for this one, or the panic would never reach the caller.
        if thread::panicking() {
            self.schedule.abandon();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicU32;

    use lanefold_isa::Target;

    use super::*;

    fn device(threads: usize) -> Device {
        let mut device = Device::new(Target::GFX1030);
        device.set_threads(threads.try_into().unwrap());
        device
    }

    #[test]
    fn every_job_runs_once() {
        for threads in 1..5 {
            let (device, runs) = (device(threads), [const { AtomicU32::new(0) }; 3000]);
            let run = |(): &mut (), worker: &mut Worker<'_>, job: u64| {
                runs[job as usize].fetch_add(1, Relaxed);
                if job % 500 == 499 {
                    worker.wait_for_others();
                }
                Ok(worker.count_instructions(1000)?)
            };
            assert_eq!(device.run_jobs(3000, || (), run), Ok(()));
            assert!(runs.iter().all(|count| count.load(Relaxed) == 1));
            assert_eq!(device.steps(), 3_000_000);
        }
    }

    /// Jobs from 40 on fail, the first of them after the most work. Those from 50 on never end.
    #[test]
    fn the_outcome_is_that_of_one_thread() {
        let run = |(): &mut (), worker: &mut Worker<'_>, job: u64| {
            for _ in 0..if job < 50 { 50 - job } else { u64::MAX } {
                worker.count_work(10_000)?;
                thread::yield_now();
            }
            if job < 40 { Ok(()) } else { Err(Violation::StepLimit(job).into()) }
        };
        let needed = (11..=50).sum::<u64>() * 10_000;
        for threads in [1, 2, 7, 20] {
            for (limit, expected) in
                [(needed, Violation::StepLimit(40)), (needed - 1, Violation::WorkLimit(needed - 1))]
            {
                let mut device = device(threads);
                device.set_work_limit(limit);
                assert_eq!(device.run_jobs(100, || (), run), Err(expected.into()));
            }
        }
    }
}
