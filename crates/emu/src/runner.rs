//! Runs the waves of a workgroup to their ends.
//!
//! Waves take turns. Each runs until it ends, waits at the barrier or has used up its time
//! slice, so one that spins on a value from another still gets it. A [`Runner`] keeps its waves
//! and buffers from one workgroup to the next.

mod polls;
pub(crate) mod scratch;
mod turn;

use lanefold_isa::Feature;
use lanefold_object::{Abi, Metadata};

use crate::buffer::BufferCache;
use crate::device::Device;
use crate::execute::Machine;
use crate::fault::{Fault, Violation};
use crate::fixed_function::FixedFunction;
use crate::float::Mode;
use crate::judge::IssueLog;
use crate::lds::Lds;
use crate::program::{Executed, Program};
use crate::scalar_cache::ScalarCache;
use crate::texture;
use crate::wave::Wave;
use crate::worker::Worker;
use polls::Polls;
use scratch::Scratch;
use turn::{Progress, Turn};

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
    textures: texture::Settings,
    /// The MODE register that waves start with.
    mode: u32,
    unaligned_access: bool,
    wgp_mode: bool,
}

impl<'p> GroupShape<'p> {
    /// Workgroups of up to `waves` waves. A pixel wave is a workgroup by itself.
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
        let (scratch, textures) = (Scratch::new(metadata, waves)?, texture::Settings::of(device));
        let is_hsa = metadata.interface.abi == Abi::Hsa;
        let unaligned_access =
            device.target.has(if is_hsa { Feature::Flat } else { Feature::UnalignedAccess });
        let (mode, wgp_mode) = (initial_mode(metadata), metadata.registers.wgp_mode());
        Ok(Self { program, waves, lds_bytes, scratch, textures, mode, unaligned_access, wgp_mode })
    }

    /// How many steps of work it is to launch a wave, which is mostly to fill it with garbage.
    pub(crate) fn launch_cost(&self) -> u64 {
        let memory =
            self.scratch.range(0).count() + self.program.metadata().interface.lds_bytes as usize;
        LAUNCH_STEPS + memory as u64 / BYTES_IN_A_STEP
    }
}

pub(crate) struct Runner<'p> {
    shape: GroupShape<'p>,
    slots: Vec<WaveSlot<'p>>,
    /// How many slots hold the waves of the coming workgroup.
    started: usize,
    /// The instructions that the waves of the running workgroup may still run.
    steps_left: u64,
    lds: Lds,
    /// Whether the coming workgroup finds in LDS what the stage before it left.
    keeps_lds: bool,
    buffers: Box<BufferCache>,
    textures: texture::Cache,
    /// The program is told once, at the end, so that threads do not contend for its counters.
    executed: Executed,
}

/// A wave, with all that its instructions cannot see.
struct WaveSlot<'p> {
    wave: Wave,
    issued: Box<IssueLog>,
    polls: Polls,
    progress: Progress<'p>,
    scalar_cache: ScalarCache,
}

impl<'p> Runner<'p> {
    pub(crate) fn new(shape: GroupShape<'p>) -> Self {
        let GroupShape { program, waves, lds_bytes, textures, .. } = shape;
        let metadata = program.metadata();
        let slot = |_| WaveSlot {
            wave: Wave::new(
                metadata.wave.lanes() as usize,
                metadata.registers.vgprs(metadata.target, metadata.wave) as usize,
            )
            .with_accumulators(
                metadata.registers.accumulators(metadata.target, metadata.wave) as usize,
            ),
            issued: IssueLog::new(),
            polls: Polls::default(),
            progress: Progress::default(),
            scalar_cache: ScalarCache::new(),
        };
        Self {
            shape,
            slots: (0..waves).map(slot).collect(),
            started: 0,
            steps_left: 0,
            lds: Lds::new(lds_bytes),
            keeps_lds: false,
            buffers: Box::default(),
            textures: texture::Cache::new(textures),
            executed: Executed::default(),
        }
    }

    /// Adds a wave to the coming workgroup. Its registers hold garbage, for the caller to fill.
    /// Faults name the wave by `id`, and the garbage follows from it.
    pub(crate) fn start(&mut self, id: u32) -> &mut Wave {
        let slot = &mut self.slots[self.started];
        slot.issued.reset();
        slot.polls.reset();
        slot.scalar_cache.invalidate();
        slot.scalar_cache.stores.clear();
        slot.progress = Progress::default();
        slot.wave.fill_with_garbage(id);
        slot.wave.mode = self.shape.mode;
        self.started += 1;
        self.executed.waves += 1;
        &mut slot.wave
    }

    /// Gives the coming workgroup the LDS that the last one of `earlier` has left.
    pub(crate) fn inherit_lds(&mut self, earlier: &mut Self) {
        std::mem::swap(&mut self.lds, &mut earlier.lds);
        self.keeps_lds = true;
    }

    /// Runs the waves that were started, until all have ended.
    pub(crate) fn run(
        &mut self,
        worker: &mut Worker<'_>,
        stage: &mut dyn FixedFunction,
    ) -> Result<(), Fault> {
        let waves = std::mem::take(&mut self.started);
        self.steps_left = worker.device.step_limit;
        if !std::mem::take(&mut self.keeps_lds) {
            self.lds.fill_with_garbage();
        }
        for (index, slot) in self.slots[..waves].iter_mut().enumerate() {
            self.shape.scratch.assign(
                index,
                &mut slot.wave,
                &mut worker.memory,
                self.shape.program.metadata(),
            )?;
        }
        loop {
            let mut any_ran = false;
            for index in 0..waves {
                let progress = &self.slots[index].progress;
                if !progress.ended && progress.waits_at.is_none() {
                    any_ran = true;
                    self.take_turn(index, worker, stage)?;
                    self.release_barrier(waves);
                }
            }
            if !any_ran {
                return self.check_all_ended(waves);
            }
        }
    }

    fn take_turn(
        &mut self,
        index: usize,
        worker: &mut Worker<'_>,
        stage: &mut dyn FixedFunction,
    ) -> Result<(), Fault> {
        let (program, device) = (self.shape.program, worker.device);
        let WaveSlot { wave, issued, polls, progress, scalar_cache } = &mut self.slots[index];
        self.lds.access.wave = index as u32;
        let machine = Machine {
            target: device.target,
            wave,
            memory: &mut worker.memory,
            lds: &mut self.lds,
            stage,
            scratch: self.shape.scratch.range(index),
            unaligned_access: self.shape.unaligned_access,
            wgp_mode: self.shape.wgp_mode,
            scalar_cache,
            buffers: &mut self.buffers,
            textures: &mut self.textures,
        };
        let mut turn = Turn {
            device,
            program,
            machine,
            issued,
            polls,
            steps_left: self.steps_left,
            is_spinning: false,
        };
        let outcome = turn.run(progress);
        let Turn { steps_left, is_spinning, .. } = turn;
        self.executed.instructions += self.steps_left - steps_left;
        let counted = worker.count_instructions(self.steps_left - steps_left);
        self.steps_left = steps_left;
        outcome?;
        counted.map_err(|it| program.annotate(it.into(), progress.last_word(), wave.id))?;
        if is_spinning {
            worker.wait_for_others();
        }
        Ok(())
    }

    /// Lets the waves go on, if all have reached the barrier. Before the rasterizer, where a wave
    /// may have no lane for a shader, one that has ended counts as having done so.
    fn release_barrier(&mut self, waves: usize) {
        let slots = &mut self.slots[..waves];
        let may_end = self.shape.program.metadata().interface.stage.is_before_rasterizer();
        let has_come = |it: &Progress<'_>| it.signalled.is_some() || may_end && it.ended;
        if slots.iter().rev().all(|slot| has_come(&slot.progress)) {
            self.lds.pass_barrier(
                slots.iter_mut().map(|slot| slot.progress.signalled.take().unwrap_or_default()),
            );
            for WaveSlot { progress, .. } in slots {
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
        Err(self.shape.program.annotate(Violation::Barrier(reason).into(), word, slot.wave.id))
    }
}

impl Drop for Runner<'_> {
    fn drop(&mut self) {
        self.shape.program.count(self.executed);
    }
}

fn initial_mode(metadata: &Metadata) -> u32 {
    let registers = metadata.registers;
    let has_ieee_bit = metadata.target.has(Feature::NanModes);
    u32::from(registers.float_mode())
        | if registers.dx10_clamp(metadata.target) { Mode::DX10_CLAMP } else { 0 }
        | if registers.ieee_mode() && has_ieee_bit { Mode::IEEE } else { 0 }
}
