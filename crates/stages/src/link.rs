//! Linking: what each shader of a pipeline can leave out, given its neighbours.
//!
//! Constants flow forwards: an input that is always the same is replaced by its value, and one that
//! nothing writes by zero. Liveness flows backwards: an output that nothing reads is dropped with all
//! that computes it, which may leave inputs unread in turn. What the fragment shader still reads is
//! then [packed](parameters).

mod parameters;

use std::collections::BTreeMap;

use lanefold_hir::{BuiltIn, Io, Op, Output, Rate, Shader, Stage, Substitute, Type};

pub(crate) use self::parameters::{Parameter, Parameters};
use crate::Part;
use crate::words::{
    Word, Words, accesses, input_read, output_read, output_written, touched, words_of,
};

/// Links `parts`, which are in order. Returns what the fragment shader needs, if it has a partner.
pub(crate) fn link(parts: &mut [Part]) -> Option<Parameters> {
    let boundaries = 1..parts.len();
    for index in boundaries.clone() {
        let (producer, consumer) = neighbours(parts, index);
        propagate_constants(producer, consumer);
    }
    let mut parameters = None;
    for index in boundaries.rev() {
        let (producer, consumer) = neighbours(parts, index);
        if consumer.interface.stage == Stage::Fragment {
            let packed = Parameters::pack(producer, consumer);
            drop_dead_outputs(producer, packed.words(), true);
            parameters = Some(packed);
        } else {
            drop_dead_outputs(producer, touched(&consumer.body, input_read), false);
        }
    }
    parameters
}

fn neighbours(parts: &mut [Part], consumer: usize) -> (&mut Shader, &mut Shader) {
    let (before, after) = parts.split_at_mut(consumer);
    (&mut before[consumer - 1].shader, &mut after[0].shader)
}

/// Only a patch has locations of its own. A mesh's vertices and primitives share theirs.
fn as_input(producer: Stage, io: Io) -> Io {
    if producer == Stage::Mesh { Io { rate: Rate::Vertex, ..io } } else { io }
}

fn propagate_constants(producer: &Shader, consumer: &mut Shader) {
    let body = &producer.body;
    let mut written = BTreeMap::<Word, Option<(u64, Type)>>::new();
    for (store, io) in accesses(body, output_written) {
        let value = *body.args(store).last().expect("a store has a value");
        let constant = body.constant(value).filter(|_| io.reach == 0).zip(Some(body[value].ty));
        for word in words_of(as_input(producer.interface.stage, io)) {
            let known = written.entry(word).or_insert(constant);
            *known = known.filter(|_| *known == constant);
        }
    }
    let id = Word { rate: Rate::Vertex, name: Output::PrimitiveId };
    let lacks_id = matches!(producer.interface.stage, Stage::Geometry | Stage::Mesh)
        && !written.contains_key(&id);
    consumer.body.substitute(|op, ty| {
        if lacks_id && op == Op::BuiltIn(BuiltIn::PrimitiveId) {
            return Substitute::Constant(0);
        }
        let Some(Io { name, rate, reach: 0 }) = input_read(op) else { return Substitute::Itself };
        match written.get(&Word { rate, name }) {
            None => Substitute::Constant(0),
            Some(&Some((bits, own))) if own == ty => Substitute::Constant(bits),
            Some(_) => Substitute::Itself,
        }
    });
}

fn drop_dead_outputs(producer: &mut Shader, mut live: Words, is_last: bool) {
    let stage = producer.interface.stage;
    let captured = producer.interface.captures.iter();
    live.extend(captured.map(|capture| Word { rate: Rate::Vertex, name: capture.output }));
    let read_back = accesses(&producer.body, output_read);
    live.extend(read_back.flat_map(|(_, io)| words_of(as_input(stage, io))));
    let is_live = |word: Word| match word.name {
        Output::TessLevelOuter(_) | Output::TessLevelInner(_) => true,
        Output::Location(_) | Output::PrimitiveId => live.contains(&word),
        _ => is_last || live.contains(&word),
    };
    producer.body.substitute(|op, _| match output_written(op) {
        Some(io) if !words_of(as_input(stage, io)).any(is_live) => Substitute::Nothing,
        _ => Substitute::Itself,
    });
}
