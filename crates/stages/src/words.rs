//! The words that shaders hand on: which ones a shader touches, and what they hold.
//!
//! Between stages every number has 32 bits. One of 16 is widened as its declaration reads it.

use std::collections::BTreeSet;

use lanefold_hir::{
    Alu, AluBuilder, Body, Builder, BuiltIn, Io, Numeric, Op, Output, Rate, Slot, Space, Type,
    Value, Varying,
};

/// One word of the outputs of a vertex, or of a patch or a primitive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Word {
    pub(crate) rate: Rate,
    pub(crate) name: Output,
}

pub(crate) type Words = BTreeSet<Word>;

/// The words that an access may touch.
pub(crate) fn words_of(io: Io) -> impl Iterator<Item = Word> {
    io.names().map(move |name| Word { rate: io.rate, name })
}

/// An access to just this word of a vertex.
pub(crate) fn of_vertex(name: Output) -> Io {
    Io { name, rate: Rate::Vertex, reach: 0 }
}

/// The output that `op` writes.
pub(crate) fn output_written(op: Op) -> Option<Io> {
    match op {
        Op::Output(name) => Some(of_vertex(name)),
        Op::StoreOutput(io) => Some(io),
        _ => None,
    }
}

/// The output of its own stage that `op` reads.
pub(crate) fn output_read(op: Op) -> Option<Io> {
    if let Op::LoadOutput(io) = op { Some(io) } else { None }
}

/// The output of the stage before that `op` reads, in any stage but the first.
pub(crate) fn input_read(op: Op) -> Option<Io> {
    match op {
        Op::LoadInput(io) => Some(io),
        Op::Input(slot) | Op::Interpolate(slot) | Op::InputAt(slot, _) => {
            Some(of_vertex(Output::Location(slot)))
        }
        _ => None,
    }
}

/// The instructions of `body` that `select` knows, with what they access. A write of an undefined
/// value does not count.
pub(crate) fn accesses(
    body: &Body,
    select: fn(Op) -> Option<Io>,
) -> impl Iterator<Item = (Value, Io)> {
    let access = move |value| Some((value, select(body[value].op)?));
    body.values().filter_map(access).filter(|&(value, _)| match body[value].op {
        Op::Output(_) => body[body.args(value)[0]].op != Op::Undef,
        _ => true,
    })
}

/// The words that those instructions may touch.
pub(crate) fn touched(body: &Body, select: fn(Op) -> Option<Io>) -> Words {
    accesses(body, select).flat_map(|(_, io)| words_of(io)).collect()
}

/// Whether an access is to one known word of the element that the built-in `own` numbers.
pub(crate) fn is_own(body: &Body, (value, io): (Value, Io), own: BuiltIn) -> bool {
    io.reach == 0 && body[body.args(value)[0]].op == Op::BuiltIn(own)
}

pub(crate) fn has_op(body: &Body, is_wanted: impl Fn(Op) -> bool) -> bool {
    body.values().any(|value| is_wanted(body[value].op))
}

pub(crate) fn reads_built_in(body: &Body, built_in: BuiltIn) -> bool {
    has_op(body, |op| op == Op::BuiltIn(built_in))
}

/// Whether it may write to buffers or images.
pub(crate) fn writes_memory(body: &Body) -> bool {
    has_op(body, |op| match op {
        Op::Store(access) | Op::Atomic(_, access) => {
            matches!(access.space, Space::Buffer | Space::Global)
        }
        Op::Image(image) => image.writes(),
        _ => false,
    })
}

/// The declaration of `slot`.
pub(crate) fn declaration(declared: &[Varying], slot: Slot) -> Option<&Varying> {
    declared.iter().find(|varying| varying.covers(slot))
}

/// How a shader's narrow inputs, or outputs, are read as numbers.
pub(crate) struct Widths(Vec<Varying>);

impl Widths {
    pub(crate) fn of(declared: &[Varying]) -> Self {
        Self(declared.iter().filter(|varying| varying.ty < Type::B32).cloned().collect())
    }

    /// The word that holds `value`.
    pub(crate) fn widen(&self, b: &mut Builder, io: Io, value: Value) -> Value {
        b.convert(self.conversion(io), Type::B32, value)
    }

    /// The value of type `ty` that `word` holds.
    pub(crate) fn narrow(&self, b: &mut Builder, io: Io, ty: Type, word: Value) -> Value {
        b.convert(self.conversion(io), ty, word)
    }

    fn conversion(&self, io: Io) -> Alu {
        let covers = |it: &&Varying| matches!(io.name, Output::Location(slot) if it.covers(slot));
        match self.0.iter().filter(covers).find(|it| it.rate == io.rate).map(|it| it.numeric) {
            Some(Numeric::Float) => Alu::FConvert,
            Some(Numeric::Signed) => Alu::SignExtend,
            Some(Numeric::Unsigned) | None => Alu::ZeroExtend,
        }
    }
}

/// The words of one vertex or primitive, as values of its lane.
#[derive(Default)]
pub(crate) struct Record(Vec<(Output, Value)>);

impl Record {
    pub(crate) fn set(&mut self, name: Output, word: Value) {
        self.0.push((name, word));
    }

    pub(crate) fn get(&self, name: Output) -> Option<Value> {
        self.iter().find(|&(other, _)| other == name).map(|(_, word)| word)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Output, Value)> {
        self.0.iter().copied()
    }
}

impl FromIterator<(Output, Value)> for Record {
    fn from_iter<I: IntoIterator<Item = (Output, Value)>>(words: I) -> Self {
        Self(words.into_iter().collect())
    }
}
