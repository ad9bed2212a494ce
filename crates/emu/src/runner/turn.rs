//! One wave's turn: it runs block after block, until it ends, comes to the barrier, spins or has used up
//! its time slice.

use std::ops::Range;
use std::sync::PoisonError;
use std::sync::atomic::{Ordering, fence};

use super::polls::Polls;
use crate::block::{Cursor, Decoded, Entry, Exit, JudgedBlock, Step};
use crate::device::Device;
use crate::execute::{Action, Flow, Machine};
use crate::fault::{Fault, Violation};
use crate::judge::IssueLog;
use crate::program::Program;
use crate::trace;

/// About how many instructions a wave runs before the next one has its turn.
const TIME_SLICE: u64 = 10_000;

/// The lanes of a wave64 that run first.
const LOWER_HALF: u64 = u32::MAX as u64;

/// How far a wave has come.
#[derive(Default)]
pub(super) struct Progress<'p> {
    /// The block that it ran last, and the word at which it goes on.
    last: Option<(Cursor<'p>, usize)>,
    /// That block ends in an LDS load, which only the lower half of the wave has run.
    is_halfway: bool,
    pub(super) ended: bool,
    /// Once the wave has reached the barrier, the LDS instructions that it then had in flight.
    pub(super) signalled: Option<Range<u32>>,
    /// The barrier has been released, and the wave has not yet passed it.
    pub(super) may_pass: bool,
    /// The word of the barrier instruction at which the wave waits.
    pub(super) waits_at: Option<usize>,
}

impl Progress<'_> {
    /// The word of the instruction that the wave ran last.
    pub(super) fn last_word(&self) -> usize {
        let last = self.last.as_ref().and_then(|(judged, _)| judged.block.instructions.last());
        last.map_or(0, |decoded| decoded.word)
    }
}

pub(super) struct Turn<'a, 'p> {
    pub(super) device: &'a Device,
    pub(super) program: &'p Program,
    pub(super) machine: Machine<'a>,
    pub(super) issued: &'a mut IssueLog,
    pub(super) polls: &'a mut Polls,
    /// The instructions that the waves of the workgroup may still run.
    pub(super) steps_left: u64,
    /// Whether the turn has been cut short, since the wave waits for another's store.
    pub(super) is_spinning: bool,
}

impl<'p> Turn<'_, 'p> {
    pub(super) fn run(&mut self, progress: &mut Progress<'p>) -> Result<(), Fault> {
        let (blocks, entry) = (&self.program.blocks, self.program.entry_word());
        let mut cursor = match &progress.last {
            None => blocks.entry(self.entry_at(entry)).map_err(|it| self.annotate(it, entry))?,
            Some((last, word)) => {
                if std::mem::take(&mut progress.is_halfway) {
                    let load = &last.block.instructions[last.length as usize - 1];
                    self.machine.lds.access.serial = self.issued.last_lds_serial();
                    let upper = load.action.load_lds_in(!LOWER_HALF, &mut self.machine);
                    upper.map_err(|fault| self.annotate(fault, load.word))?;
                }
                blocks
                    .successor(last, self.entry_at(*word))
                    .map_err(|it| self.annotate(it, *word))?
            }
        };
        let end = self.steps_left.saturating_sub(TIME_SLICE);
        loop {
            if let Some(twin) = blocks.twin(&cursor, |action| action.reaches_lds(self.machine.wave))
            {
                cursor = twin;
            }
            self.run_block(&cursor)?;
            let (word, yields) = match cursor.block.exit {
                Exit::FallThrough => (cursor.end, false),
                Exit::Branch { word, condition, taken_if } => {
                    let is_taken = (condition.word(self.machine.wave) != 0) == taken_if;
                    (if is_taken { word } else { cursor.end }, false)
                }
                Exit::Other => self.leave(progress, &cursor)?,
            };
            if yields || self.is_spinning || self.steps_left <= end {
                progress.last = Some((cursor, word));
                return Ok(());
            }
            cursor = blocks
                .successor(&cursor, self.entry_at(word))
                .map_err(|it| self.annotate(it, word))?;
        }
    }

    #[inline]
    fn entry_at(&self, word: usize) -> Entry {
        Entry { word, mode: self.machine.wave.mode }
    }

    /// Returns the word at which the wave goes on, and whether its turn is over.
    #[inline(never)]
    fn leave(
        &mut self,
        progress: &mut Progress<'p>,
        judged: &JudgedBlock,
    ) -> Result<(usize, bool), Fault> {
        let last = &judged.block.instructions[judged.length as usize - 1];
        let flow = match &last.action {
            Action::Control(control) => control
                .execute(&mut self.machine, self.program.address() + 4 * last.next as u64)
                .map_err(|fault| self.annotate(fault, last.word))?,
            _ if self.program.blocks.rules.splits_lds_loads() => Flow::Halfway,
            _ => Flow::Next,
        };
        Ok(match flow {
            Flow::Next => (judged.end, false),
            Flow::Jump(address) => {
                let word = address.wrapping_sub(self.program.address()) / 4;
                (usize::try_from(word).unwrap_or(usize::MAX), false)
            }
            flow => {
                self.suspend(progress, judged, flow);
                (judged.end, true)
            }
        })
    }

    fn suspend(&self, progress: &mut Progress<'p>, judged: &JudgedBlock, flow: Flow) {
        progress.is_halfway = flow == Flow::Halfway;
        progress.ended = flow == Flow::End;
        if let Flow::Barrier { signals, waits } = flow {
            if signals {
                progress.signalled = Some(self.issued.lds_in_flight(&judged.judge_after));
            }
            if waits && !std::mem::take(&mut progress.may_pass) {
                progress.waits_at = judged.block.instructions.last().map(|it| it.word);
            }
        }
    }

    #[inline]
    fn run_block(&mut self, judged: &JudgedBlock) -> Result<(), Fault> {
        let is_routine = judged.findings.is_empty()
            && judged.length <= self.steps_left
            && self.device.tracer.is_none();
        if !is_routine {
            return self.run_one_by_one(judged);
        }
        let outcome = self.run_steps(judged, &judged.block.steps);
        self.steps_left -=
            outcome.as_ref().map_or_else(|&(_, index)| index as u64 + 1, |()| judged.length);
        outcome
            .map_err(|(fault, index)| self.annotate(fault, judged.block.instructions[index].word))
    }

    /// Runs a block in which something must be checked or traced before each instruction.
    #[inline(never)]
    fn run_one_by_one(&mut self, judged: &JudgedBlock) -> Result<(), Fault> {
        let mut findings = judged.findings.iter().peekable();
        for (index, decoded) in judged.block.instructions.iter().enumerate() {
            let limit = Violation::StepLimit(self.device.step_limit);
            self.steps_left =
                self.steps_left.checked_sub(1).ok_or_else(|| self.annotate(limit, decoded.word))?;
            let (wave, exec) = (self.machine.wave.id, self.machine.wave.exec());
            if let Some(tracer) = &self.device.tracer {
                let (isa, stage) = (self.program.blocks.rules.isa(), self.program.stage());
                let (instruction, offset) = (&decoded.instruction, 4 * decoded.word as u32);
                let step = trace::Step { isa, instruction, offset, stage, wave, exec };
                tracer.lock().unwrap_or_else(PoisonError::into_inner)(&step);
            }
            while let Some((_, finding)) = findings.next_if(|it| it.0 == index) {
                self.issued.decide(finding, exec).map_err(|it| self.annotate(it, decoded.word))?;
            }
            self.run_steps(judged, judged.block.steps_of(index))
                .map_err(|(fault, _)| self.annotate(fault, decoded.word))?;
        }
        Ok(())
    }

    /// A fault comes with the index of its instruction.
    #[inline(always)]
    fn run_steps(&mut self, judged: &JudgedBlock, steps: &[Step]) -> Result<(), (Fault, usize)> {
        for step in steps {
            match *step {
                Step::MicroOp(ref micro_op) => micro_op(self.machine.wave),
                Step::Action(ref decoded, index) => {
                    self.act(decoded, judged.reaches_lds).map_err(|fault| (fault, index))?
                }
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn act(&mut self, decoded: &Decoded, reaches_lds: bool) -> Result<(), Fault> {
        let machine = &mut self.machine;
        self.issued.record(decoded.events(reaches_lds), machine.wave.exec());
        machine.lds.access.serial = self.issued.last_lds_serial();
        if self.program.blocks.rules.splits_lds_loads() && decoded.action.loads_lds() {
            return decoded.action.load_lds_in(LOWER_HALF, machine);
        }
        // The host must not reorder what a chip would not. Only a coherent load can tell whether it
        // has passed a store.
        if decoded.polled.is_empty() {
            fence(Ordering::AcqRel);
            decoded.action.execute(machine)?;
        } else {
            fence(Ordering::SeqCst);
            decoded.action.execute(machine)?;
            self.is_spinning |= self.polls.record(decoded, machine.wave);
        }
        Ok(())
    }

    #[cold]
    fn annotate(&self, fault: impl Into<Fault>, word: usize) -> Fault {
        self.program.annotate(fault.into(), word, self.machine.wave.id)
    }
}
