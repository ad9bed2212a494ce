//! Builds a program from instructions and labels.

use alloc::vec::Vec;
use core::fmt;

use crate::error::EncodeError;
use crate::instruction::Instruction;
use crate::isa::Isa;
use crate::tables::Opcode;
use crate::tables::schema::{Codec, SlotData, Style};
use crate::target::Quirk;

/// A place in a [`Program`] that branches can name before it is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Label(usize);

/// Why a program cannot be built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProgramError {
    /// An instruction cannot be encoded.
    Encode(EncodeError),
    /// The operation takes no label.
    NoBranch(Opcode),
    /// The label was bound before.
    BoundTwice(Label),
    /// A branch names a label that was never bound, or that belongs to another program.
    Unbound(Label),
    /// A label lies this many words from a branch to it, which is more than 16 bits can say.
    TooFar(Label, i64),
}

impl From<EncodeError> for ProgramError {
    fn from(error: EncodeError) -> Self {
        Self::Encode(error)
    }
}

impl fmt::Display for ProgramError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Encode(error) => error.fmt(f),
            Self::NoBranch(opcode) => write!(f, "{opcode} takes no label"),
            Self::BoundTwice(_) => write!(f, "the label is bound twice"),
            Self::Unbound(_) => write!(f, "the label is never bound"),
            Self::TooFar(_, words) => {
                write!(f, "the label is {words} words away, but a branch reaches only 32767")
            }
        }
    }
}

impl core::error::Error for ProgramError {}

/// Machine code under construction. The [crate's front page](crate) builds one.
#[derive(Clone, Debug)]
pub struct Program {
    isa: Isa,
    /// The code, without its padding.
    words: Vec<u32>,
    /// What stands between the words, in order, each with the count of words before it.
    fragments: Vec<(usize, Fragment)>,
    /// Where among the fragments each label is bound.
    labels: Vec<Option<usize>>,
}

#[derive(Clone, Copy, Debug)]
enum Fragment {
    Label,
    /// The word before is a branch. If it is padded, an `s_nop` follows.
    Branch {
        label: Label,
        is_padded: bool,
    },
    Alignment {
        words: usize,
        filler: Option<u32>,
    },
}

impl Fragment {
    /// How many words of padding it makes, if it stands at `position`.
    fn padding(self, position: usize) -> usize {
        match self {
            Self::Label => 0,
            Self::Branch { is_padded, .. } => is_padded.into(),
            Self::Alignment { words, .. } => position.next_multiple_of(words) - position,
        }
    }
}

/// The one distance that a branch must not have under [`Quirk::BranchOffset3f`].
const FAULTY_DISTANCE: i64 = 0x3f;

impl Program {
    /// An empty program.
    pub fn new(isa: Isa) -> Self {
        Self { isa, words: Vec::new(), fragments: Vec::new(), labels: Vec::new() }
    }

    /// Appends an instruction.
    pub fn push(&mut self, instruction: &Instruction) -> Result<(), EncodeError> {
        self.words.extend_from_slice(&self.isa.encode(instruction)?);
        Ok(())
    }

    /// Appends a word of data.
    pub fn push_word(&mut self, word: u32) {
        self.words.push(word);
    }

    /// A new label, which [`bind`](Self::bind) must give a place.
    pub fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() - 1)
    }

    /// Puts a label before the next instruction.
    pub fn bind(&mut self, label: Label) -> Result<(), ProgramError> {
        match self.labels.get_mut(label.0).ok_or(ProgramError::Unbound(label))? {
            Some(_) => return Err(ProgramError::BoundTwice(label)),
            place => *place = Some(self.fragments.len()),
        }
        self.push_fragment(Fragment::Label);
        Ok(())
    }

    /// Appends a branch, with a label as its last operand.
    pub fn branch(&mut self, instruction: &Instruction, label: Label) -> Result<(), ProgramError> {
        let is_distance = |slot: &SlotData| slot.codec == Codec::Number(Style::Branch);
        let mut rows = self.isa.rows(instruction.opcode);
        if rows.any(|row| !row.layout().slots.last().is_some_and(is_distance)) {
            return Err(ProgramError::NoBranch(instruction.opcode));
        }
        self.push(&instruction.arg(0))?;
        self.set_last_branch_target(label);
        Ok(())
    }

    /// The machine code, with every branch's distance filled in. Where the hardware cannot take a
    /// distance, an `s_nop` follows the branch.
    pub fn finish(self) -> Result<Vec<u32>, ProgramError> {
        self.finish_or_list_errors().map_err(|errors| errors[0].1)
    }

    /// Makes the branch that was just appended go to a label.
    pub(crate) fn set_last_branch_target(&mut self, label: Label) {
        self.push_fragment(Fragment::Branch { label, is_padded: false });
    }

    /// Pads the code to a multiple of so many words, with `s_nop` unless a filler is given.
    pub(crate) fn align(&mut self, words: usize, filler: Option<u32>) {
        self.push_fragment(Fragment::Alignment { words, filler });
    }

    /// On failure, each branch that fails: its number, and why.
    pub(crate) fn finish_or_list_errors(mut self) -> Result<Vec<u32>, Vec<(usize, ProgramError)>> {
        let mut positions = self.positions();
        while self.isa.target().has(Quirk::BranchOffset3f) && self.pad_faulty(&positions) {
            positions = self.positions();
        }
        let mut errors = Vec::new();
        let branches =
            self.fragments.iter().zip(&positions).filter_map(|(fragment, &end)| match *fragment {
                (after, Fragment::Branch { label, .. }) => Some((after - 1, end, label)),
                _ => None,
            });
        for (number, (word, end, label)) in branches.enumerate() {
            let distance = distance(&self.labels, &positions, end, label);
            match distance.map(|far| i16::try_from(far).map_err(|_| far)) {
                Some(Ok(near)) => self.words[word] |= u32::from(near as u16),
                Some(Err(far)) => errors.push((number, ProgramError::TooFar(label, far))),
                None => errors.push((number, ProgramError::Unbound(label))),
            }
        }
        if errors.is_empty() { Ok(self.padded()) } else { Err(errors) }
    }

    fn push_fragment(&mut self, fragment: Fragment) {
        self.fragments.push((self.words.len(), fragment));
    }

    /// Where each fragment stands once the code is padded.
    fn positions(&self) -> Vec<usize> {
        let mut padding = 0;
        let positions = self.fragments.iter().map(|&(before, fragment)| {
            let position = before + padding;
            padding += fragment.padding(position);
            position
        });
        positions.collect()
    }

    /// Pads the branches that have the faulty distance, and says whether there were any. That may
    /// give the distance to others that branch over them.
    fn pad_faulty(&mut self, positions: &[usize]) -> bool {
        let mut found = false;
        for ((_, fragment), &end) in self.fragments.iter_mut().zip(positions) {
            if let Fragment::Branch { label, is_padded: is_padded @ false } = fragment
                && distance(&self.labels, positions, end, *label) == Some(FAULTY_DISTANCE)
            {
                (*is_padded, found) = (true, true);
            }
        }
        found
    }

    fn padded(self) -> Vec<u32> {
        let nop = self.isa.encode(&Instruction::new(Opcode::s_nop).arg(0));
        let nop = nop.expect("every target has s_nop")[0];
        let (mut code, mut copied) = (Vec::with_capacity(self.words.len()), 0);
        for (before, fragment) in self.fragments {
            code.extend_from_slice(&self.words[copied..before]);
            let filler =
                if let Fragment::Alignment { filler, .. } = fragment { filler } else { None };
            code.resize(code.len() + fragment.padding(code.len()), filler.unwrap_or(nop));
            copied = before;
        }
        code.extend_from_slice(&self.words[copied..]);
        code
    }
}

/// How many words after the end of a branch its label lies.
fn distance(
    labels: &[Option<usize>],
    positions: &[usize],
    end: usize,
    label: Label,
) -> Option<i64> {
    Some(positions[(*labels.get(label.0)?)?] as i64 - end as i64)
}
