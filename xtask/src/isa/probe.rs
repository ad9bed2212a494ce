//! Changes one thing in a seed, and reports what `llvm-mc` makes of it.

use super::formats::Format;
use super::line::Line;
use super::llvm::{BatchAssembler, Llvm};
use super::walk::Seed;

pub(super) struct Probe<'a> {
    pub llvm: Llvm,
    pub seed: &'a Seed,
    pub assembler: &'a mut BatchAssembler,
}

/// A changed seed that still assembles to the seed's form.
pub(super) struct Change {
    pub printed_line: Line,
    pub bits: u128,
    /// The bits that differ from the seed's, leaving out a literal that the seed lacks.
    pub flipped: u128,
    pub adds_literal: bool,
}

impl Probe<'_> {
    pub(super) fn line(&mut self, line: &Line) -> Option<Change> {
        let (seed, answer) = (self.seed, self.assembler.ask(line.to_string())?);
        let (bits, seed_bits, length) =
            (answer.bits(), seed.answer.bits(), seed.answer.words.len());
        let format = Format::of(self.llvm.target, bits)?;
        let same_form = format.index == seed.format.index
            && format.extension(bits) == format.extension(seed_bits)
            && format.opcode.read(bits) == format.opcode.read(seed_bits)
            && answer.words.len() >= length;
        same_form.then(|| Change {
            printed_line: Line::parse(&answer.text),
            bits,
            flipped: (bits ^ seed_bits) & (u128::MAX >> (128 - 32 * length)),
            adds_literal: answer.words.len() > length,
        })
    }

    pub(super) fn operand(&mut self, index: usize, text: impl Into<String>) -> Option<Change> {
        self.line(&self.seed.line.with_operand(index, text))
    }

    /// Like [`operand`](Self::operand), but with no other scalar register on the constant bus.
    pub(super) fn lone_scalar(&mut self, index: usize, text: &str) -> Option<Change> {
        let mut line = self.seed.line.with_operand(index, text);
        if line.mnemonic.starts_with("v_writelane") && index == 1 {
            line.operands[2] = "1".into();
        }
        self.line(&line)
    }

    /// Adds a modifier to a line, before or after those that it has, and expects it to be printed.
    pub(super) fn modifier(&mut self, line: &Line, text: &str) -> Option<Change> {
        let name = text.split(':').next().unwrap_or(text);
        let change = self.silent_modifier(line, text)?;
        change.printed_line.modifier(name).is_some().then_some(change)
    }

    /// Like [`modifier`](Self::modifier), for a value that may be the default and go unprinted.
    pub(super) fn silent_modifier(&mut self, line: &Line, text: &str) -> Option<Change> {
        let mut line = line.clone();
        line.modifiers.retain(|other| other.split(':').next() != text.split(':').next());
        [0, line.modifiers.len()].into_iter().find_map(|position| {
            let mut line = line.clone();
            line.modifiers.insert(position, text.to_owned());
            self.line(&line)
        })
    }
}
