//! Runs the waves of a workgroup to their ends.
//!
//! Waves take turns. Each runs until it ends, waits at the barrier or has used up its time
//! slice, so one that spins on a value from another still gets it. A [`Runner`] keeps its waves
//! and buffers from one workgroup to the next.

pub(crate) mod scratch;

use std::ops::Range;

use lanefold_isa::{Feature, Quirk, WaveSize};
use lanefold_object::{Abi, Metadata};

use crate::device::Device;
use crate::execute::{Action, Flow, Machine, Workspace};
use crate::fault::{Fault, Violation};
use crate::fixed_function::FixedFunction;
use crate::float::Mode;
use crate::judge::Judge;
use crate::lds::{Lds, LdsAccess};
use crate::program::Program;
use crate::scalar_cache::ScalarCache;
use crate::texture;
use crate::trace::Step;
use crate::wave::Wave;
use crate::worker::Worker;
use scratch::Scratch;

/// How many instructions a wave runs before the next one has its turn.
const TIME_SLICE: u64 = 10_000;

/// The lanes of a wave64 that run first.
const LOWER_HALF: u64 = u32::MAX as u64;

/// The work of launching a wave, and of preparing its LDS and scratch memory.
const LAUNCH_STEPS: u64 = 16;
const BYTES_IN_A_STEP: u64 = 512;

/// What each workgroup of a launch takes, once that is known to fit the device.
#[derive(Clone, Copy)]
pub(crate) struct GroupShape<'p> {
    program: &'p Program,
    waves: usize,
    lds_bytes: usize,
    scratch: Scratch,
}

impl<'p> GroupShape<'p> {
    /// Workgroups of `waves` waves. A vertex or pixel wave is a workgroup by itself.
    pub(crate) fn new(
        device: &Device,
        program: &'p Program,
        waves: usize,
    ) -> Result<Self, Violation> {
        let metadata = program.metadata();
        if !program.is_in(&device.memory) {
            return Err(Violation::Launch("another device loaded this program".into()));
        }
        let lds_bytes = metadata.interface.lds_bytes;
        if lds_bytes > device.target.max_lds_bytes() {
            return Err(Violation::Launch(format!("{lds_bytes} bytes of LDS are too many")));
        }
        let lds_bytes = lds_bytes.next_multiple_of(device.target.lds_granule()) as usize;
        Ok(Self { program, waves, lds_bytes, scratch: Scratch::new(metadata, waves)? })
    }

    /// How many steps of work it is to launch a wave, which is mostly to fill it with garbage.
    pub(crate) fn launch_cost(&self) -> u64 {
        let memory =
            self.scratch.range(0).count() + self.program.metadata().interface.lds_bytes as usize;
        LAUNCH_STEPS + memory as u64 / BYTES_IN_A_STEP
    }
}

pub(crate) struct Runner<'p> {
    program: &'p Program,
    slots: Vec<WaveSlot<'p>>,
    /// How many slots hold the waves of the coming workgroup.
    started: usize,
    /// The instructions that the waves of the running workgroup may still run.
    steps_left: u64,
    lds: Lds,
    scratch: Scratch,
    workspace: Box<Workspace>,
    textures: texture::Cache,
}

/// A wave, with all that its instructions cannot see.
struct WaveSlot<'p> {
    wave: Wave,
    judge: Judge<'p>,
    progress: Progress,
    scalar_cache: ScalarCache,
}

#[derive(Default)]
struct Progress {
    /// The program counter, in words of the text.
    word: usize,
    /// That instruction is an LDS load, which the lower half of the wave has already run.
    is_halfway: bool,
    ended: bool,
    /// Once the wave has reached the barrier, the LDS instructions that it then had in flight.
    signalled: Option<Range<u32>>,
    /// The barrier has been released, and the wave has not yet passed it.
    may_pass: bool,
    /// The word of the barrier instruction at which the wave waits.
    waits_at: Option<usize>,
}

impl<'p> Runner<'p> {
    pub(crate) fn new(shape: GroupShape<'p>) -> Self {
        let GroupShape { program, waves, lds_bytes, scratch } = shape;
        let metadata = program.metadata();
        let slot = |_| WaveSlot {
            wave: Wave::new(
                metadata.wave.lanes() as usize,
                metadata.registers.vgprs(metadata.target, metadata.wave) as usize,
            ),
            judge: Judge::new(&program.rules),
            progress: Progress::default(),
            scalar_cache: ScalarCache::new(),
        };
        Self {
            program,
            slots: (0..waves).map(slot).collect(),
            started: 0,
            steps_left: 0,
            lds: Lds::new(lds_bytes),
            scratch,
            workspace: Workspace::new(),
            textures: texture::Cache::default(),
        }
    }

    /// Adds a wave to the coming workgroup. Its registers hold garbage, for the caller to fill.
    /// Faults name the wave by `id`, and the garbage follows from it.
    pub(crate) fn start(&mut self, id: u32) -> &mut Wave {
        let (metadata, slot) = (self.program.metadata(), &mut self.slots[self.started]);
        slot.judge.reset();
        slot.scalar_cache = ScalarCache::new();
        slot.progress = Progress { word: metadata.code_offset as usize / 4, ..Progress::default() };
        slot.wave.fill_with_garbage(id);
        slot.wave.mode = initial_mode(metadata);
        self.started += 1;
        &mut slot.wave
    }

    /// Runs the waves that were started, until all have ended.
    pub(crate) fn run(
        &mut self,
        worker: &mut Worker<'_>,
        stage: &mut dyn FixedFunction,
    ) -> Result<(), Fault> {
        let waves = std::mem::take(&mut self.started);
        self.steps_left = worker.device.step_limit;
        self.lds.fill_with_garbage();
        for (index, slot) in self.slots[..waves].iter_mut().enumerate() {
            self.scratch.assign(
                index,
                &mut slot.wave,
                &mut worker.memory,
                self.program.metadata(),
            )?;
        }
        loop {
            let mut any_ran = false;
            for index in 0..waves {
                let progress = &self.slots[index].progress;
                if !progress.ended && progress.waits_at.is_none() {
                    any_ran = true;
                    let before = self.steps_left;
                    let turn = self.run_time_slice(index, worker, stage);
                    let counted = worker.count_instructions(before - self.steps_left);
                    turn.and_then(|()| Ok(counted?)).map_err(|fault| {
                        let slot = &self.slots[index];
                        self.program.annotate(fault, slot.progress.word, slot.wave.id)
                    })?;
                    self.release_barrier(waves);
                }
            }
            if !any_ran {
                return self.check_all_ended(waves);
            }
        }
    }

    fn run_time_slice(
        &mut self,
        index: usize,
        worker: &mut Worker<'_>,
        stage: &mut dyn FixedFunction,
    ) -> Result<(), Fault> {
        let (program, metadata) = (self.program, self.program.metadata());
        let WaveSlot { wave, judge, progress, scalar_cache } = &mut self.slots[index];
        let device = worker.device;
        let target = device.target;
        let hsa = metadata.interface.abi == Abi::Hsa;
        let mut machine = Machine {
            target: device.target,
            wave,
            memory: &mut worker.memory,
            lds: &mut self.lds,
            stage,
            scratch: self.scratch.range(index),
            unaligned_access: target.has(if hsa {
                Feature::Flat
            } else {
                Feature::UnalignedAccess
            }),
            wgp_mode: metadata.registers.wgp_mode(),
            scalar_cache,
            textures: &mut self.textures,
        };
        let splits_loads = machine.wgp_mode
            && metadata.wave == WaveSize::Wave64
            && target.has(Quirk::SplitLdsLoad);
        machine.lds.access.wave = index;
        if std::mem::take(&mut progress.is_halfway) {
            let decoded = program.fetch(progress.word)?;
            decoded.action.load_lds_in(!LOWER_HALF, &mut machine)?;
            progress.word += decoded.words;
        }
        for _ in 0..TIME_SLICE {
            if self.steps_left == 0 {
                return Err(Violation::StepLimit(device.step_limit).into());
            }
            self.steps_left -= 1;
            let (word, exec) = (progress.word, machine.wave.exec());
            let decoded = program.fetch(word)?;
            let instruction = &decoded.instruction;
            if let Some(tracer) = &device.tracer {
                let (offset, wave) = (4 * word as u32, machine.wave.id);
                tracer.lock().unwrap()(&Step {
                    isa: program.isa,
                    instruction,
                    offset,
                    stage: program.stage(),
                    wave,
                    exec,
                });
            }
            if matches!(decoded.action, Action::ScalarMemory(_)) && !judge.scalar_memory_in_flight()
            {
                machine.scalar_cache.stores.clear();
            }
            judge.observe(decoded.info(machine.wave), exec)?;
            if matches!(decoded.action, Action::DataShare(_) | Action::VectorMemory(_)) {
                let serial = judge.lds_in_flight().end.wrapping_sub(1);
                machine.lds.access = LdsAccess { wave: index, serial };
            }
            if splits_loads && decoded.action.load_lds_in(LOWER_HALF, &mut machine)? {
                progress.is_halfway = true;
                break;
            }
            let next = word + decoded.words;
            let address = program.address() + 4 * next as u64;
            match decoded.action.execute(instruction, address, &mut machine, &mut self.workspace)? {
                Flow::Next => progress.word = next,
                Flow::Jump(address) => {
                    let word = address.wrapping_sub(program.address()) / 4;
                    progress.word = usize::try_from(word).unwrap_or(usize::MAX);
                }
                Flow::Barrier { signals, waits } => {
                    if signals {
                        progress.signalled = Some(judge.lds_in_flight());
                    }
                    if waits && !std::mem::take(&mut progress.may_pass) {
                        progress.waits_at = Some(word);
                    }
                    progress.word = next;
                    break;
                }
                Flow::End => {
                    progress.ended = true;
                    break;
                }
            }
        }
        Ok(())
    }

    /// Lets the waves go on, if all have reached the barrier.
    fn release_barrier(&mut self, waves: usize) {
        let slots = &mut self.slots[..waves];
        if slots.iter().all(|slot| slot.progress.signalled.is_some()) {
            self.lds.in_flight.clear();
            for WaveSlot { progress, .. } in slots {
                self.lds.in_flight.extend(progress.signalled.take());
                progress.may_pass = progress.waits_at.take().is_none();
            }
        }
    }

    /// No wave can run, so any that has not ended waits for ever.
    fn check_all_ended(&self, waves: usize) -> Result<(), Fault> {
        let slots = &self.slots[..waves];
        let Some((slot, word)) = slots.iter().find_map(|it| Some((it, it.progress.waits_at?)))
        else {
            return Ok(());
        };
        let reason = if slots.iter().any(|slot| slot.progress.ended) {
            "a wave of the workgroup has ended without it"
        } else {
            "a wave waits for it without having signalled"
        };
        Err(self.program.annotate(Violation::Barrier(reason).into(), word, slot.wave.id))
    }
}

fn initial_mode(metadata: &Metadata) -> u32 {
    let registers = metadata.registers;
    let has_ieee_bit = metadata.target.has(Feature::NanModes);
    u32::from(registers.float_mode())
        | if registers.dx10_clamp(metadata.target) { Mode::DX10_CLAMP } else { 0 }
        | if registers.ieee_mode() && has_ieee_bit { Mode::IEEE } else { 0 }
}
