//! Parameters: the fours of words in which outputs reach the fragment shader.
//!
//! Each interpolation names its own barycentrics, so any words can share a parameter if all are
//! read in the same way, and all belong to vertices or all to primitives.

use std::collections::BTreeMap;

use lanefold_hir::{
    self as hir, BuiltIn, Corner, Numeric, Op, Output, Rate, Shader, Slot, Stage, Substitute, Type,
    Value,
};
use lanefold_object::Varying;

use crate::words::{Word, Words, accesses, declaration, input_read, output_written, touched};

#[derive(Clone, Copy)]
pub(crate) struct Parameter {
    pub(crate) varying: Varying,
    pub(crate) rate: Rate,
    /// The output in each of its channels.
    pub(crate) channels: [Option<Output>; 4],
}

/// The parameters of the last shader before the rasterizer.
#[derive(Default)]
pub(crate) struct Parameters(pub(crate) Vec<Parameter>);

/// What the words of one parameter have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Class {
    rate: Rate,
    reading: Reading,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reading {
    Interpolated,
    Flat,
    /// Vertex by vertex, in one order or the other.
    AsDrawn,
    AsRasterized,
}

/// What a word holds. Two that hold the same need only one channel.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Content {
    Of(Slot),
    Value(Value),
}

impl Parameters {
    /// All that `producer` writes, where it writes it: for a fragment shader that is not given.
    pub(crate) fn unpacked(written: &Words) -> Self {
        let mut parameters = Self::default();
        written.iter().for_each(|&word| parameters.add_in_place(word));
        parameters
    }

    /// What `fragment` reads of the outputs of `producer`. Its inputs are renamed to match.
    pub(crate) fn pack(producer: &Shader, fragment: &mut Shader) -> Self {
        let written = touched(&producer.body, output_written);
        let rate_of = |name| {
            let is_primitive = written.contains(&Word { rate: Rate::Primitive, name });
            if is_primitive { Rate::Primitive } else { Rate::Vertex }
        };
        let contents = contents(producer);
        let mut classes = BTreeMap::<Class, Vec<Slot>>::new();
        for (slot, reading) in slots_read(fragment) {
            let rate = rate_of(Output::Location(slot));
            classes.entry(Class { rate, reading }).or_default().push(slot);
        }

        let (mut parameters, mut renamed) = (Self::default(), BTreeMap::new());
        for (Class { rate, .. }, slots) in classes {
            let mut channels = BTreeMap::new();
            for slot in slots {
                let content =
                    contents.get(&slot).map_or(Content::Of(slot), |&it| Content::Value(it));
                let component = (channels.len() % 4) as u8;
                let new = channels
                    .entry(content)
                    .or_insert_with(|| parameters.append(rate, component, slot));
                renamed.insert(slot, *new);
            }
        }
        rename_inputs(fragment, &renamed, &parameters);

        let body = &fragment.body;
        for name in body.values().filter_map(|value| built_in_read(body[value].op)) {
            let word = Word { rate: rate_of(name), name };
            if written.contains(&word) || name == Output::PrimitiveId {
                parameters.add_in_place(word);
            }
        }
        parameters
    }

    pub(crate) fn has_primitive_id(&self) -> bool {
        self.0.iter().any(|parameter| parameter.varying == Varying::PrimitiveId)
    }

    /// The words that they carry, as those of vertices.
    pub(crate) fn words(&self) -> Words {
        let names = self.0.iter().flat_map(|parameter| parameter.channels).flatten();
        names.map(|name| Word { rate: Rate::Vertex, name }).collect()
    }

    /// Adds `word` where a fragment shader looks for it that is compiled alone, if it can read it.
    pub(crate) fn add_in_place(&mut self, Word { rate, name }: Word) {
        let (varying, channel) = match name {
            Output::Location(slot) => (Varying::Location(slot.location.into()), slot.component),
            Output::ClipDistance(index) => (Varying::of_distance(false, index), index % 4),
            Output::CullDistance(index) => (Varying::of_distance(true, index), index % 4),
            Output::ViewportIndex => (Varying::ViewportIndex, 0),
            Output::PrimitiveId => (Varying::PrimitiveId, 0),
            _ => return,
        };
        let index = self.0.iter().position(|it| it.varying == varying).unwrap_or_else(|| {
            self.0.push(Parameter { varying, rate, channels: [None; 4] });
            self.0.len() - 1
        });
        self.0[index].channels[usize::from(channel)] = Some(name);
    }

    /// Puts `source` in the last parameter, or for component 0 in a new one. Returns where it is.
    fn append(&mut self, rate: Rate, component: u8, source: Slot) -> Slot {
        if component == 0 {
            let varying = Varying::Location(self.0.len() as u32);
            self.0.push(Parameter { varying, rate, channels: [None; 4] });
        }
        let location = self.0.len() - 1;
        self.0[location].channels[usize::from(component)] = Some(Output::Location(source));
        Slot { location: location as u8, component }
    }
}

/// The value of each output that is written once, and needs no widening.
fn contents(producer: &Shader) -> BTreeMap<Slot, Value> {
    let body = &producer.body;
    let is_written_once = matches!(producer.interface.stage, Stage::Vertex | Stage::TessEvaluation);
    let content = |(store, io): (Value, hir::Io)| match (io.name, body.args(store)) {
        (Output::Location(slot), &[value]) if body[value].ty == Type::B32 => Some((slot, value)),
        _ => None,
    };
    accesses(body, output_written).filter(|_| is_written_once).filter_map(content).collect()
}

/// Each slot that a fragment shader reads, and how.
fn slots_read(fragment: &Shader) -> BTreeMap<Slot, Reading> {
    let slot = |(value, _)| match fragment.body[value].op {
        Op::Input(slot) => Some((slot, Reading::Flat)),
        Op::Interpolate(slot) => Some((slot, Reading::Interpolated)),
        Op::InputAt(slot, Corner::Drawn(_)) => Some((slot, Reading::AsDrawn)),
        Op::InputAt(slot, Corner::Rasterized(_)) => Some((slot, Reading::AsRasterized)),
        _ => None,
    };
    accesses(&fragment.body, input_read).filter_map(slot).collect()
}

fn built_in_read(op: Op) -> Option<Output> {
    match op {
        Op::BuiltIn(BuiltIn::ClipDistance(index)) => Some(Output::ClipDistance(index)),
        Op::BuiltIn(BuiltIn::CullDistance(index)) => Some(Output::CullDistance(index)),
        Op::BuiltIn(BuiltIn::ViewportIndex) => Some(Output::ViewportIndex),
        Op::BuiltIn(BuiltIn::PrimitiveId) => Some(Output::PrimitiveId),
        _ => None,
    }
}

fn rename_inputs(fragment: &mut Shader, renamed: &BTreeMap<Slot, Slot>, parameters: &Parameters) {
    fragment.body.substitute(|op, _| match op {
        Op::Input(slot) => Substitute::Op(Op::Input(renamed[&slot])),
        Op::Interpolate(slot) => Substitute::Op(Op::Interpolate(renamed[&slot])),
        Op::InputAt(slot, corner) => Substitute::Op(Op::InputAt(renamed[&slot], corner)),
        _ => Substitute::Itself,
    });
    let declared = &fragment.interface.inputs;
    let declare = |(&old, &slot): (&Slot, &Slot)| {
        let old = declaration(declared, old);
        hir::Varying {
            name: String::new(),
            slot,
            components: 1,
            ty: old.map_or(Type::B32, |it| it.ty.min(Type::B32)),
            numeric: old.map_or(Numeric::Float, |it| it.numeric),
            flat: old.is_some_and(|it| it.flat),
            second_source: false,
            rate: parameters.0[usize::from(slot.location)].rate,
        }
    };
    fragment.interface.inputs = renamed.iter().map(declare).collect();
}
