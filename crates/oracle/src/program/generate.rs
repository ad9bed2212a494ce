//! Writes a random program: its stage, its types, its places and its functions.

mod aggregate;
mod atomic;
mod conversion;
mod expression;
mod float;
mod flow;
mod generator;
mod idiom;
mod image;
mod index;
mod integer;
mod lanes;
mod matrix;
mod pointer;
mod sample;
mod source;
mod statement;
mod type_pool;

use fastrand::Rng;
use spirv::StorageClass;

use super::place::{Contents, Place, Storage};
use super::shape::{Pointer, Shape};
use super::stage::Stage;
use super::tree::{Function, Node, Program};
use crate::assembler::Type;
use crate::case::POSITION;
use generator::{Divergence, Generator, Scope};

pub(super) fn program(random: Rng) -> Program {
    let mut generator = Generator::new(random);
    generator.declare_shapes();
    generator.declare_places();
    generator.declare_outputs();
    generator.declare_images();
    generator.declare_textures();
    generator.declare_functions();
    for function in (0..generator.functions.len()).rev() {
        generator.functions[function].body = generator.body(function);
    }
    let Generator { stage, host, is_strict, places, images, textures, functions, .. } = generator;
    let places = places.into_iter().map(|(place, _)| place).collect();
    Program { stage, host, is_strict, places, images, textures, functions }
}

/// Whether three such places fit in the 128 bytes of push constants, or for every invocation in the
/// 32 KiB of workgroup memory, that all chips have.
fn fits(place: &Place) -> bool {
    match place.storage {
        Storage::PushConstants => place.layout.size(&place.shape) <= 32,
        Storage::Workgroup => {
            place.shape.numbers().iter().map(|it| it.bytes().max(4)).sum::<usize>() <= 96
        }
        _ => true,
    }
}

impl Generator {
    /// Declares the places that all functions reach.
    fn declare_places(&mut self) {
        self.declare_sources();
        let mut storages = vec![
            Storage::Ssbo,
            Storage::ReadOnlySsbos,
            Storage::Uniform,
            Storage::PushConstants,
            Storage::Private,
        ];
        storages.extend((self.weights.sharing > 0).then_some(Storage::Workgroup));
        storages.extend(
            [Storage::DeviceAddress, Storage::ReadOnlyAddress]
                .iter()
                .filter(|_| self.weights.addresses > 0),
        );
        for storage in storages {
            for _ in 0..self.random.u32(1..=3) {
                let shape =
                    if storage.is_block() { self.numeric_shape() } else { self.any_shape() };
                let elements =
                    self.pick(if storage.is_writable() { &[1, 1, 2, 3] } else { &[1, 1, 4, 9] });
                let divergence =
                    if storage.is_writable() { Divergence::Lane } else { Divergence::Uniform };
                let index = self.add_place(storage, shape.repeated(elements), divergence);
                let (is_zero, plain) = (!storage.is_block() && self.one_in(6), self.numeric_type());
                let place = &mut self.places[index].0;
                if !fits(place) {
                    place.shape = plain.into();
                }
                if is_zero {
                    place.contents = Contents::Zero;
                }
            }
        }
    }

    fn declare_outputs(&mut self) {
        let has_colour = !self.one_in(4);
        match self.stage {
            Stage::Fragment(_) if has_colour => {
                let ty = self.pick(&[Type::UINT, Type::FLOAT]).times(self.random.u32(1..=4));
                self.add_place(Storage::Output(0), ty, Divergence::Lane);
            }
            Stage::Vertex => {
                let locations = (0..self.random.u32(..=3)).map(|index| index * index);
                for location in locations.chain([POSITION]) {
                    self.add_place(
                        Storage::Output(location),
                        Type::FLOAT.times(4),
                        Divergence::Lane,
                    );
                }
            }
            _ => {}
        }
    }

    fn declare_functions(&mut self) {
        for index in 0..self.pick(&[1, 1, 2, 3]) {
            let result = (index > 0 && !self.one_in(4)).then(|| self.any_shape());
            let parameters =
                (0..self.random.usize(..=2 * index.min(1))).map(|_| self.parameter()).collect();
            self.functions.push(Function { result, parameters, body: Node::block([]) });
        }
    }

    fn parameter(&mut self) -> Shape {
        if self.by_weight(self.weights.pointers, 8) {
            return self.variable_pointer_type().into();
        }
        let pointee = self.any_shape();
        match self.one_in(4) {
            true => Pointer::without_layout(StorageClass::Function, pointee).into(),
            false => pointee,
        }
    }

    /// A function sets its variables, runs its statements, and records what they hold in the end.
    fn body(&mut self, function: usize) -> Node {
        let (budget, variables) = match function {
            0 => (self.random.u32(4..28), self.pick(&[3, 4, 6, 8, 8, 12, 24])),
            _ => (self.random.u32(1..6), 2),
        };
        self.scope = Scope::new(function, budget);
        let (mut statements, mut epilogue) = (Vec::new(), Vec::new());
        for _ in 0..variables {
            let (place, first) = self.local();
            statements.extend(first);
            if function == 0 && !self.one_in(5) {
                let value = self.last_value(place);
                epilogue.push(self.record(value));
            }
        }
        while self.scope.budget > 0 {
            statements.push(self.statement());
        }
        statements.extend(epilogue);
        statements.push(self.return_statement());
        Node::block(statements)
    }

    /// A new variable of the function, and perhaps a store to it.
    fn local(&mut self) -> (usize, Option<Node>) {
        let storage = Storage::Local(self.scope.function);
        if self.by_weight(self.weights.pointers, 16) {
            let ty = self.variable_pointer_type();
            let (value, place) =
                (self.pointer_of_type(&ty), self.add_place(storage, ty, Divergence::Lane));
            self.places[place].0.contents = Contents::Undef;
            return (place, Some(self.pointer_to(place).store(value)));
        }
        let (shape, divergence) = (self.any_shape(), self.divergence());
        let is_array = matches!(shape, Shape::Plain(_)) && self.one_in(8);
        let elements = if is_array { self.pick(&[2, 3, 5, 8, 20]) } else { 1 };
        let value = self.expression(&shape, divergence, 1);
        let place = self.add_place(storage, shape.repeated(elements), divergence);
        if self.one_in(12) {
            self.places[place].0.contents = Contents::Undef;
            return (place, None);
        }
        let target = if is_array {
            self.pointer_to(place).element(Node::uint(0))
        } else {
            self.pointer_to(place)
        };
        (place, Some(target.store(value)))
    }

    /// What a variable holds or points at, or some part of that if it is large.
    fn last_value(&mut self, place: usize) -> Node {
        let mut pointer = self.pointer_to(place);
        if let Shape::Pointer(_) = pointer.pointer().pointee {
            pointer = pointer.load();
        }
        while !type_pool::is_small(&pointer.pointer().pointee) {
            let part = self.random.u32(..pointer.pointer().pointee.count());
            pointer = self.part(pointer, part, Divergence::Lane);
        }
        pointer.load()
    }
}
