//! Writes indices that are in range, however they get there.

use spirv::Op::*;

use super::generator::{Divergence, Generator};
use super::idiom::convert;
use crate::assembler::Type;
use crate::program::tree::Node;
use crate::scalar::ScalarType;

/// Every index is below this, so it is positive in any type.
const LIMIT: u32 = 128;

/// Odd factors, each with its inverse modulo 2³².
const FACTORS: [[u32; 2]; 3] = [[3, 0xaaaa_aaab], [5, 0xcccc_cccd], [u32::MAX, u32::MAX]];

/// A step on the way to an index, which may wrap around.
#[derive(Clone, Copy)]
enum Step {
    Add(u32),
    /// The term is a variable, as far as the compiler knows.
    AddOpaque(u32),
    Subtract(u32),
    SubtractFrom(u32),
    Multiply([u32; 2]),
    /// These three work only on a number below [`LIMIT`], so no step follows them. The first
    /// clears low bits of it.
    ShiftLeft(u32),
    ShiftRight(u32),
    /// Clears this many high bits, which gives the compiler a range, then subtracts nearly all of it.
    Window(u32),
}

impl Generator {
    /// An index below `count`. A constant term is outermost, where it can join an offset.
    pub(super) fn index(&mut self, count: u32, divergence: Divergence) -> Node {
        let (term, source) = (self.random.u32(..count), self.source(divergence));
        let index = match self.random.u32(..9) {
            0..=2 => Node::uint(term),
            3 => source.with(UMod, (count - term).into()).with(IAdd, term.into()),
            4 => {
                Node::op(ISub, Type::UINT, [Node::uint(count - 1), source.with(UMod, count.into())])
            }
            _ => source.with(UMod, count.into()),
        };
        if self.by_weight(self.weights.wrapping, 8) { self.obfuscated(index) } else { index }
    }

    /// An index as an integer of any width.
    pub(super) fn resized(&mut self, index: Node) -> Node {
        let number = self.number(|number| matches!(number, ScalarType::Int(_)));
        if self.one_in(3) { convert(index, Type::UINT.of(number)) } else { index }
    }

    /// Obfuscates an index: applies the inverse of some steps, makes the result opaque, then
    /// applies the steps.
    fn obfuscated(&mut self, index: Node) -> Node {
        let (bits, sum) = (self.random.u32(1..=4), self.wrapping_step());
        let last = self.pick(&[
            sum,
            sum,
            sum,
            Step::ShiftLeft(bits.min(2)),
            Step::ShiftRight(bits),
            Step::Window(bits),
        ]);
        let mut steps = Vec::from_iter((0..self.random.u32(..=2)).map(|_| self.wrapping_step()));
        steps.push(last);
        let start = self.opaque(steps.iter().rfold(index, |value, step| step.undo(value)));
        steps.iter().fold(start, |value, &step| self.take(step, value))
    }

    fn wrapping_step(&mut self) -> Step {
        let distance =
            self.pick(&[1_u32, 1, 2, 3, 4, 16, 100, 1000, 1 << 28, (1 << 30) - 1, 1 << 31]);
        let term = if self.one_in(3) { distance.wrapping_neg() } else { distance };
        match self.random.u32(..8) {
            0 => Step::AddOpaque(term),
            1 => Step::Subtract(term),
            2 => Step::SubtractFrom(term),
            3 => Step::Multiply(self.pick(&FACTORS)),
            _ => Step::Add(term),
        }
    }

    fn take(&self, step: Step, value: Node) -> Node {
        match step {
            Step::Add(term) => value.with(IAdd, term.into()),
            Step::AddOpaque(term) => {
                Node::op(IAdd, Type::UINT, [value, self.opaque(Node::uint(term))])
            }
            Step::Subtract(term) => value.with(ISub, term.into()),
            Step::SubtractFrom(term) => Node::op(ISub, Type::UINT, [Node::uint(term), value]),
            Step::Multiply([factor, _]) => value.with(IMul, factor.into()),
            Step::ShiftLeft(bits) => value.with(ShiftLeftLogical, bits.into()),
            Step::ShiftRight(bits) => value.with(ShiftRightLogical, bits.into()),
            Step::Window(bits) => {
                let mask = u32::MAX >> bits;
                value.with(BitwiseAnd, mask.into()).with(ISub, (mask - LIMIT).into())
            }
        }
    }
}

impl Step {
    /// A number from which this step leads to `value`. Bits that the step drops are set.
    fn undo(self, value: Node) -> Node {
        let top = |bits: u32| u64::from(!(u32::MAX >> bits));
        match self {
            Self::Add(term) | Self::AddOpaque(term) => value.with(ISub, term.into()),
            Self::Subtract(term) => value.with(IAdd, term.into()),
            Self::SubtractFrom(term) => Node::op(ISub, Type::UINT, [Node::uint(term), value]),
            Self::Multiply([_, inverse]) => value.with(IMul, inverse.into()),
            Self::ShiftLeft(bits) => {
                value.with(ShiftRightLogical, bits.into()).with(BitwiseOr, top(bits))
            }
            Self::ShiftRight(bits) => {
                value.with(ShiftLeftLogical, bits.into()).with(BitwiseOr, (1 << bits) - 1)
            }
            Self::Window(_) => value.with(IAdd, (u32::MAX - LIMIT).into()),
        }
    }
}
