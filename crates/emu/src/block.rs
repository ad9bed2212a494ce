//! Instructions that are ready to run, and the straight-line runs of them that waves execute.

mod cache;

use std::sync::Arc;

use lanefold_isa::{Instruction, Isa, Modifier, Register, Role, Type, Unit};

use crate::atomic::returns_old_value;
use crate::execute::{Action, Control, MicroOp};
use crate::fault::Violation;
use crate::judge::{Events, InstructionInfo, Rules};
use crate::operand::Value;
pub(crate) use cache::{BlockCache, Cursor, Entry, JudgedBlock};

/// Blocks that run into each other share their ends, and this bounds what that costs.
const MAX_INSTRUCTIONS: usize = 64;

/// An instruction, ready to be judged and run.
pub(crate) struct Decoded {
    pub(crate) instruction: Instruction,
    pub(crate) action: Action,
    /// The words of the text at which it starts, and at which the next does.
    pub(crate) word: usize,
    pub(crate) next: usize,
    /// If it reads device memory past the caches, as a wave that waits for another does, all its
    /// registers. Otherwise none.
    pub(crate) polled: Vec<Value>,
    /// What it issues when it stays out of LDS, and when it does not.
    events: [Events; 2],
    info: Arc<InstructionInfo>,
    /// That of a flat access when it stays out of LDS.
    outside_lds: Option<Arc<InstructionInfo>>,
}

impl Decoded {
    fn new(rules: &Rules, text: &[u32], word: usize) -> Result<Self, Violation> {
        let (instruction, info, words) = rules.decode(text, word)?;
        let action = match Action::new(rules.isa(), &instruction)? {
            Action::Nothing if rules.finishes_scalar_stores(&info) => Action::FinishScalarStores,
            action => action,
        };
        let outside_lds = info.outside_lds().map(Arc::new);
        Ok(Self {
            events: [outside_lds.as_deref().unwrap_or(&info), &info].map(Events::of),
            polled: if polls(&instruction) {
                registers(rules.isa(), &instruction)
            } else {
                Vec::new()
            },
            outside_lds,
            info: Arc::new(info),
            instruction,
            action,
            word,
            next: word + words,
        })
    }

    /// What the judges see, which for a flat access depends on whether some lane reaches LDS.
    fn info(&self, reaches_lds: bool) -> &Arc<InstructionInfo> {
        self.outside_lds.as_ref().filter(|_| !reaches_lds).unwrap_or(&self.info)
    }

    #[inline]
    pub(crate) fn events(&self, reaches_lds: bool) -> Events {
        self.events[usize::from(reaches_lds)]
    }

    fn is_flat(&self) -> bool {
        self.outside_lds.is_some()
    }
}

fn polls(instruction: &Instruction) -> bool {
    let (opcode, has) = (instruction.opcode(), |modifier| instruction.has(modifier));
    let is_coherent = [Modifier::Glc, Modifier::Dlc, Modifier::Sc0, Modifier::Sc1, Modifier::Scope]
        .into_iter()
        .any(has);
    let loads = instruction.operand(Role::Dst).is_some() && is_coherent;
    (opcode.unit().is_vector_memory() || opcode.unit() == Unit::ScalarMemory)
        && if opcode.name().contains("_atomic_") { returns_old_value(instruction) } else { loads }
}

fn registers(isa: Isa, instruction: &Instruction) -> Vec<Value> {
    let dwords = |run: Register| (run.code()..).take(run.count().into());
    let codes = isa.reads(instruction).chain(isa.writes(instruction)).flat_map(dwords);
    codes.map(|code| Value::new(Register::from_code(code, 1).into(), Type::I32)).collect()
}

/// Instructions that run one after another. Only the last may branch, change the MODE register or
/// let another wave run, and only the first may be a flat access.
pub(crate) struct Block {
    pub(crate) instructions: Vec<Arc<Decoded>>,
    pub(crate) steps: Vec<Step>,
    pub(crate) exit: Exit,
    /// For each instruction its first step, and then the number of steps.
    first_steps: Vec<usize>,
}

pub(crate) enum Step {
    MicroOp(MicroOp),
    /// An instruction's own action, with the instruction's index in the block.
    Action(Arc<Decoded>, usize),
}

/// What ends a block, after its steps.
#[derive(Clone, Copy)]
pub(crate) enum Exit {
    FallThrough,
    /// To this word of the text, if the truth of `condition` is `taken_if`.
    Branch {
        word: usize,
        condition: Value,
        taken_if: bool,
    },
    /// Its last instruction is a [`Control`] of another kind, or an LDS load.
    Other,
}

impl Exit {
    fn of(last: &Decoded) -> Self {
        match last.action {
            Action::Control(Control::Branch { distance, condition, taken_if }) => {
                let word = last.next.wrapping_add_signed(distance as isize / 4);
                Self::Branch { word, condition, taken_if }
            }
            Action::Control(_) => Self::Other,
            _ if last.action.loads_lds() => Self::Other,
            _ => Self::FallThrough,
        }
    }
}

impl Block {
    /// The block that starts with `first`, for a value of the MODE register. It ends before an
    /// instruction that does not decode.
    fn new(
        first: Arc<Decoded>,
        mode: u32,
        is_last: impl Fn(&Action) -> bool,
        decode: impl Fn(usize) -> Option<Arc<Decoded>>,
    ) -> Self {
        let next = |it: &Arc<Decoded>| {
            (!is_last(&it.action)).then(|| decode(it.next))?.filter(|next| !next.is_flat())
        };
        let instructions: Vec<_> =
            std::iter::successors(Some(first), next).take(MAX_INSTRUCTIONS).collect();
        let (mut steps, mut first_steps) = (Vec::new(), vec![0]);
        for (index, decoded) in instructions.iter().enumerate() {
            match decoded.action.translate(mode).filter(|_| decoded.events(true).is_empty()) {
                None if matches!(decoded.action, Action::Control(_)) => {}
                Some(micro_ops) => steps.extend(micro_ops.into_iter().map(Step::MicroOp)),
                None => steps.push(Step::Action(decoded.clone(), index)),
            }
            first_steps.push(steps.len());
        }
        let exit = Exit::of(&instructions[instructions.len() - 1]);
        Self { instructions, steps, exit, first_steps }
    }

    pub(crate) fn steps_of(&self, index: usize) -> &[Step] {
        &self.steps[self.first_steps[index]..self.first_steps[index + 1]]
    }
}
