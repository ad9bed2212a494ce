//! Writes pointers: access chains, and the choices and steps that make a pointer variable.
//!
//! A pointer that is written through, passed or kept in a variable points only at the invocation's
//! own copies of places, so that no two invocations race.

use spirv::Op::*;
use spirv::StorageClass;

use super::generator::{Divergence, Generator, Goal};
use super::idiom::convert;
use crate::assembler::Type;
use crate::program::place::Storage;
use crate::program::shape::{Pointer, Shape};
use crate::program::tree::{Kind, Node};
use crate::scalar::ScalarType;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AccessKind {
    Read,
    Write,
}

/// The constraints on a pointer to generate.
#[derive(Clone, Copy)]
pub(super) struct PointerQuery<'a> {
    access: AccessKind,
    /// That of the pointer, and of what it points at.
    divergence: Divergence,
    is_wanted: &'a dyn Fn(&Pointer) -> bool,
    /// The alternative to a pointer has none of its own, or there would be no end of them.
    has_alternatives: bool,
}

impl<'a> PointerQuery<'a> {
    pub(super) fn new(
        access: AccessKind,
        divergence: Divergence,
        is_wanted: &'a dyn Fn(&Pointer) -> bool,
    ) -> Self {
        Self { access, divergence, is_wanted, has_alternatives: true }
    }

    fn allows(self, storage: Storage, contents_divergence: Divergence) -> bool {
        match (self.access, storage) {
            (_, Storage::Output(_)) => false,
            (AccessKind::Read, _) => contents_divergence <= self.divergence,
            (AccessKind::Write, _) => {
                storage.is_writable() && contents_divergence >= self.divergence
            }
        }
    }
}

impl Generator {
    /// A pointer to the invocation's own copy of a place, or else to the first.
    pub(super) fn pointer_to(&self, index: usize) -> Node {
        let place = &self.places[index].0;
        let owner =
            if place.storage.is_shared() { Node::invocation_index() } else { Node::uint(0) };
        let owner = place.storage.has_owners().then_some(owner);
        Node::value(Kind::Place(index), place.pointer(), Vec::from_iter(owner))
    }

    /// A pointer into any place in scope.
    pub(super) fn find(&mut self, query: PointerQuery<'_>) -> Option<Node> {
        if query.divergence == Divergence::Lane
            && self.one_in(2)
            && let Some(start) = self.indirect(query)
        {
            return Some(self.descend(start, query));
        }
        let place = self.place(|place, contents_divergence| {
            query.allows(place.storage, contents_divergence)
                && place.pointer().reaches(query.is_wanted)
        })?;
        let mut start = self.pointer_to(place);
        if matches!(self.places[place].0.storage, Storage::ReadOnlySsbos | Storage::ReadOnlyAddress)
            && self.one_in(4)
        {
            start.children[0] = self.source(query.divergence);
        }
        Some(self.descend(start, query))
    }

    /// A pointer that is a parameter, or that a variable holds.
    pub(super) fn indirect(&mut self, query: PointerQuery<'_>) -> Option<Node> {
        let leads_on =
            |shape: &Shape| matches!(shape, Shape::Pointer(it) if it.reaches(query.is_wanted));
        let variable =
            self.place(|place, _| leads_on(&place.shape)).map(|it| self.pointer_to(it).load());
        let parameter = self.parameter_that(leads_on);
        self.random.choice(Vec::from_iter(variable.into_iter().chain(parameter)))
    }

    /// Goes on from a pointer to one that is wanted.
    pub(super) fn descend(&mut self, mut pointer: Node, query: PointerQuery<'_>) -> Node {
        loop {
            let ty = pointer.pointer().clone();
            if query.has_alternatives && ty.may_vary() && self.by_weight(self.weights.pointers, 16)
            {
                pointer = self.choice(pointer, query);
            }
            let candidates =
                (0..ty.pointee.count()).filter(|&part| ty.part(part).reaches(query.is_wanted));
            match self.random.choice(Vec::from_iter(candidates)) {
                Some(part) if !(query.is_wanted)(&ty) || self.one_in(2) => {
                    pointer = self.part(pointer, part, query.divergence)
                }
                _ => return pointer,
            }
        }
    }

    /// A pointer to this member of a structure, or to any part of another composite.
    pub(super) fn part(&mut self, pointer: Node, member: u32, divergence: Divergence) -> Node {
        let ty = pointer.pointer();
        match ty.pointee {
            Shape::Struct(_) => pointer.member(member),
            Shape::Array(_, count)
                if ty.part(0).may_vary() && self.by_weight(self.weights.pointers, 12) =>
            {
                self.step(pointer, count, divergence)
            }
            _ => {
                let index = self.index(ty.pointee.count(), divergence);
                pointer.element(self.resized(index))
            }
        }
    }

    /// A pointer to an element of an array, by way of another element.
    fn step(&mut self, array: Node, count: u32, divergence: Divergence) -> Node {
        let [from, to] = [(); 2].map(|()| self.index(count, divergence));
        let (start, distance) =
            (array.element(from.clone()), Node::op(ISub, Type::UINT, [to, from]));
        let (ty, long) = (start.pointer().clone(), Type::UINT.of(ScalarType::Int(64)));
        let Some(stride) = ty.stride().filter(|_| ty.is_address() && self.one_in(2)) else {
            return Node::op(PtrAccessChain, ty, [start, distance]);
        };
        let bytes = Node::op(SConvert, long, [distance]).with(IMul, stride.into());
        let address = Node::op(IAdd, long, [Node::op(ConvertPtrToU, long, [start]), bytes]);
        Node::op(ConvertUToPtr, ty, [address])
    }

    /// A selection or a phi of a pointer and another of its type.
    fn choice(&mut self, pointer: Node, query: PointerQuery<'_>) -> Node {
        let ty = pointer.pointer().clone();
        let Some(other) = self.find(PointerQuery {
            is_wanted: &|it| *it == ty,
            has_alternatives: false,
            ..query
        }) else {
            return pointer;
        };
        let divergence = query.divergence.min(self.divergence());
        let condition = convert(self.source(divergence), Type::BOOL);
        Node::value(self.pick(&[Kind::If, Kind::Op(Select)]), ty, [condition, pointer, other])
    }

    /// A type of pointer that can be passed and kept, and that every function can find one of.
    pub(super) fn variable_pointer_type(&mut self) -> Pointer {
        let pointer =
            self.find(PointerQuery::new(AccessKind::Write, Divergence::Lane, &Pointer::may_vary));
        pointer.expect("each invocation has a word in a buffer").pointer().clone()
    }

    pub(super) fn pointer_of_type(&mut self, ty: &Pointer) -> Node {
        if ty.class != StorageClass::Function {
            let pointer =
                self.find(PointerQuery::new(AccessKind::Write, Divergence::Lane, &|it| it == ty));
            return pointer.expect("the type is that of a place");
        }
        // Only a whole variable can be passed.
        let place = self.place(|place, contents_divergence| {
            contents_divergence == Divergence::Lane && place.pointer() == *ty
        });
        let place = place.unwrap_or_else(|| {
            self.add_place(Storage::Local(self.scope.function), &ty.pointee, Divergence::Lane)
        });
        self.pointer_to(place)
    }

    /// Compares two pointers into one array.
    pub(super) fn pointer_relation(&mut self, goal: Goal) -> Node {
        let is_array = |it: &Pointer| {
            matches!(it.pointee, Shape::Array(..)) && it.may_vary() && !it.is_address()
        };
        let array = self.find(PointerQuery::new(AccessKind::Read, goal.divergence, &is_array));
        let array = array.expect("the common words are an array");
        let elements = [array.clone(), array].map(|array| self.part(array, 0, goal.divergence));
        let (op, ty) =
            self.pick(&[(PtrEqual, Type::BOOL), (PtrNotEqual, Type::BOOL), (PtrDiff, Type::UINT)]);
        self.adapt(Node::op(op, ty, elements), goal.ty)
    }
}
