//! The emulated GPU: its memory, and the settings that hold for every launch.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};

use lanefold_isa::Target;

use crate::memory::Memory;
use crate::trace::{Step, Tracer};

/// One GPU. A launch runs to its end before its call returns, on as many threads as help it.
/// Several threads may each run a launch at once, as several queues do.
pub struct Device {
    pub(crate) target: Target,
    pub(crate) memory: Memory,
    pub(crate) step_limit: u64,
    pub(crate) work_limit: u64,
    pub(crate) allows_null_descriptors: bool,
    pub(crate) border_color_table: AtomicU64,
    pub(crate) tracer: Option<Tracer>,
    pub(crate) steps: AtomicU64,
    pub(crate) work: AtomicU64,
    threads: NonZeroUsize,
}

impl Device {
    /// How many instructions a workgroup may run, unless [set otherwise](Self::set_step_limit).
    pub const DEFAULT_STEP_LIMIT: u64 = 20_000_000;

    /// A device with empty memory.
    pub fn new(target: Target) -> Self {
        static CORES: LazyLock<NonZeroUsize> =
            LazyLock::new(|| std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN));
        Self {
            target,
            memory: Memory::new(),
            step_limit: Self::DEFAULT_STEP_LIMIT,
            work_limit: u64::MAX,
            allows_null_descriptors: false,
            border_color_table: AtomicU64::new(0),
            tracer: None,
            steps: AtomicU64::new(0),
            work: AtomicU64::new(0),
            threads: *CORES,
        }
    }

    /// The chip that it emulates.
    pub fn target(&self) -> Target {
        self.target
    }

    /// Its memory.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// Its memory, to allocate and to free.
    pub fn memory_mut(&mut self) -> &mut Memory {
        &mut self.memory
    }

    /// Sets how many threads a launch may use, the calling one included. By default there is one
    /// for each core. A program without races gives the same results and faults on any number.
    pub fn set_threads(&mut self, threads: NonZeroUsize) {
        self.threads = threads;
    }

    /// How many threads a launch may use. A trace allows only one.
    pub fn threads(&self) -> NonZeroUsize {
        if self.tracer.is_some() { NonZeroUsize::MIN } else { self.threads }
    }

    /// Sets how many instructions the waves of one workgroup may run together before they are
    /// taken for hung. A pixel wave counts by itself.
    pub fn set_step_limit(&mut self, instructions: u64) {
        self.step_limit = instructions;
    }

    /// Bounds the time that all launches take together, as nothing does by default. Each
    /// instruction is a step of work, and so is each small piece of launching and rasterizing.
    pub fn set_work_limit(&mut self, steps: u64) {
        self.work_limit = steps;
    }

    /// Sets whether a shader may reach for a texel through a null descriptor. As on a chip it then
    /// reads zero and writes nothing. By default that is a fault, since it is seldom meant.
    pub fn set_null_descriptors(&mut self, allowed: bool) {
        self.allows_null_descriptors = allowed;
    }

    /// Gives later launches the address of the custom border colours (`TA_BC_BASE_ADDR`). Each is
    /// red, green, blue and alpha, as four integers or floats.
    pub fn set_border_color_table(&self, address: u64) {
        self.border_color_table.store(address, Relaxed);
    }

    /// How many instructions all waves have run so far.
    pub fn steps(&self) -> u64 {
        self.steps.load(Relaxed)
    }

    /// Has `tracer` called before each instruction runs.
    pub fn set_trace(&mut self, tracer: impl FnMut(&Step<'_>) + Send + 'static) {
        self.tracer = Some(Mutex::new(Box::new(tracer)));
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Device").field("target", &self.target).finish_non_exhaustive()
    }
}
