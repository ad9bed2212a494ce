//! Writes pointers: access chains, and the choices and steps that make a pointer variable.
//!
//! A pointer that is written through, passed or kept in a variable points only at the invocation's
//! own copies of places, so that no two invocations race.

use spirv::Op::*;
use spirv::StorageClass;

use super::generator::{Generator, Goal, Spread};
use super::idiom::convert;
use crate::assembler::Type;
use crate::program::place::Home;
use crate::program::shape::{Pointer, Shape};
use crate::program::tree::{Kind, Node};
use crate::scalar::Number;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Read,
    Write,
}

/// What a pointer is to be.
#[derive(Clone, Copy)]
pub(super) struct Quest<'a> {
    purpose: Purpose,
    /// That of the pointer, and of what it points at.
    spread: Spread,
    is_wanted: &'a dyn Fn(&Pointer) -> bool,
    /// The alternative to a pointer has none of its own, or there would be no end of them.
    has_alternatives: bool,
}

impl<'a> Quest<'a> {
    pub(super) fn new(
        purpose: Purpose,
        spread: Spread,
        is_wanted: &'a dyn Fn(&Pointer) -> bool,
    ) -> Self {
        Self { purpose, spread, is_wanted, has_alternatives: true }
    }

    fn allows(self, home: Home, held: Spread) -> bool {
        match (self.purpose, home) {
            (_, Home::Output(_)) => false,
            (Purpose::Read, _) => held <= self.spread,
            (Purpose::Write, _) => home.is_writable() && held >= self.spread,
        }
    }
}

impl Generator {
    /// A pointer to the invocation's own copy of a place, or else to the first.
    pub(super) fn own(&self, index: usize) -> Node {
        let place = &self.places[index].0;
        let owner = if place.home.is_shared() { Node::own() } else { Node::uint(0) };
        let owner = place.home.has_owners().then_some(owner);
        Node::value(Kind::Place(index), place.pointer(), Vec::from_iter(owner))
    }

    /// A pointer into any place in reach.
    pub(super) fn find(&mut self, quest: Quest<'_>) -> Option<Node> {
        if quest.spread == Spread::Lane
            && self.one_in(2)
            && let Some(start) = self.indirect(quest)
        {
            return Some(self.descend(start, quest));
        }
        let place = self.place(|place, held| {
            quest.allows(place.home, held) && place.pointer().reaches(quest.is_wanted)
        })?;
        let mut start = self.own(place);
        if matches!(self.places[place].0.home, Home::Table | Home::Archive) && self.one_in(4) {
            start.children[0] = self.source(quest.spread);
        }
        Some(self.descend(start, quest))
    }

    /// A pointer that is a parameter, or that a variable holds.
    pub(super) fn indirect(&mut self, quest: Quest<'_>) -> Option<Node> {
        let leads_on =
            |shape: &Shape| matches!(shape, Shape::Pointer(it) if it.reaches(quest.is_wanted));
        let variable = self.place(|place, _| leads_on(&place.shape)).map(|it| self.own(it).load());
        let parameter = self.parameter_that(leads_on);
        self.random.choice(Vec::from_iter(variable.into_iter().chain(parameter)))
    }

    /// Goes on from a pointer to one that is wanted.
    pub(super) fn descend(&mut self, mut pointer: Node, quest: Quest<'_>) -> Node {
        loop {
            let ty = pointer.pointer().clone();
            if quest.has_alternatives && ty.may_vary() && self.by_weight(self.weights.pointers, 16)
            {
                pointer = self.choice(pointer, quest);
            }
            let ways =
                (0..ty.pointee.count()).filter(|&part| ty.part(part).reaches(quest.is_wanted));
            match self.random.choice(Vec::from_iter(ways)) {
                Some(part) if !(quest.is_wanted)(&ty) || self.one_in(2) => {
                    pointer = self.part(pointer, part, quest.spread)
                }
                _ => return pointer,
            }
        }
    }

    /// A pointer to this member of a structure, or to any part of another composite.
    pub(super) fn part(&mut self, pointer: Node, member: u32, spread: Spread) -> Node {
        let ty = pointer.pointer();
        match ty.pointee {
            Shape::Struct(_) => pointer.member(member),
            Shape::Array(_, count)
                if ty.part(0).may_vary() && self.by_weight(self.weights.pointers, 12) =>
            {
                self.step(pointer, count, spread)
            }
            _ => {
                let index = self.index(ty.pointee.count(), spread);
                pointer.element(self.resized(index))
            }
        }
    }

    /// A pointer to an element of an array, by way of another element.
    fn step(&mut self, array: Node, count: u32, spread: Spread) -> Node {
        let [from, to] = [(); 2].map(|()| self.index(count, spread));
        let (start, distance) =
            (array.element(from.clone()), Node::op(ISub, Type::UINT, [to, from]));
        let (ty, long) = (start.pointer().clone(), Type::UINT.of(Number::Int(64)));
        let Some(stride) = ty.stride().filter(|_| ty.is_address() && self.one_in(2)) else {
            return Node::op(PtrAccessChain, ty, [start, distance]);
        };
        let bytes = Node::op(SConvert, long, [distance]).with(IMul, stride.into());
        let address = Node::op(IAdd, long, [Node::op(ConvertPtrToU, long, [start]), bytes]);
        Node::op(ConvertUToPtr, ty, [address])
    }

    /// A selection or a phi of a pointer and another of its type.
    fn choice(&mut self, pointer: Node, quest: Quest<'_>) -> Node {
        let ty = pointer.pointer().clone();
        let Some(other) =
            self.find(Quest { is_wanted: &|it| *it == ty, has_alternatives: false, ..quest })
        else {
            return pointer;
        };
        let spread = quest.spread.min(self.spread());
        let condition = convert(self.source(spread), Type::BOOL);
        Node::value(self.pick(&[Kind::If, Kind::Op(Select)]), ty, [condition, pointer, other])
    }

    /// A type of pointer that can be passed and kept, and that every function can find one of.
    pub(super) fn variable_pointer_type(&mut self) -> Pointer {
        let pointer = self.find(Quest::new(Purpose::Write, Spread::Lane, &Pointer::may_vary));
        pointer.expect("each invocation has a word in a buffer").pointer().clone()
    }

    pub(super) fn pointer_of_type(&mut self, ty: &Pointer) -> Node {
        if ty.class != StorageClass::Function {
            let pointer = self.find(Quest::new(Purpose::Write, Spread::Lane, &|it| it == ty));
            return pointer.expect("the type is that of a place");
        }
        // Only a whole variable can be passed.
        let place = self.place(|place, held| held == Spread::Lane && place.pointer() == *ty);
        let place = place.unwrap_or_else(|| {
            self.add_place(Home::Local(self.scope.function), &ty.pointee, Spread::Lane)
        });
        self.own(place)
    }

    /// Compares two pointers into one array.
    pub(super) fn pointer_relation(&mut self, goal: Goal) -> Node {
        let is_array = |it: &Pointer| {
            matches!(it.pointee, Shape::Array(..)) && it.may_vary() && !it.is_address()
        };
        let array = self.find(Quest::new(Purpose::Read, goal.spread, &is_array));
        let array = array.expect("the common words are an array");
        let elements = [array.clone(), array].map(|array| self.part(array, 0, goal.spread));
        let (op, ty) =
            self.pick(&[(PtrEqual, Type::BOOL), (PtrNotEqual, Type::BOOL), (PtrDiff, Type::UINT)]);
        self.adapt(Node::op(op, ty, elements), goal.ty)
    }
}
