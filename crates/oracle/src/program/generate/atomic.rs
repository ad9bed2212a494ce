//! Writes atomics, in buffers, at addresses, in workgroup memory and in images.

use spirv::Op::{self, *};
use spirv::StorageClass::{PhysicalStorageBuffer, StorageBuffer, Workgroup};

use super::generator::{Divergence, Generator, Goal};
use super::pointer::{AccessKind, PointerQuery};
use crate::assembler::Type;
use crate::program::place::Storage;
use crate::program::shape::Pointer;
use crate::program::tree::Node;
use crate::scalar::ScalarType;

const COMMUTING: [Op; 11] = [
    AtomicIAdd,
    AtomicISub,
    AtomicIIncrement,
    AtomicIDecrement,
    AtomicUMin,
    AtomicUMax,
    AtomicSMin,
    AtomicSMax,
    AtomicAnd,
    AtomicOr,
    AtomicXor,
];

impl Generator {
    pub(super) fn atomic_statement(&mut self) -> Node {
        let ty = Type::UINT.of(self.number(|number| number.width() >= 32));
        match self.random.u32(..12) {
            ..6 if matches!(ty.number, ScalarType::Int(_)) => self.commutative_atomic(ty),
            6 => {
                let pointer = self.own_scalar(ty);
                self.atomic(AtomicStore, pointer, ty)
            }
            _ => {
                let old = self.own_atomic(ty);
                self.record(old)
            }
        }
    }

    pub(super) fn atomic_value(&mut self, goal: Goal) -> Node {
        let old = self.own_atomic(goal.ty.times(1));
        self.reshape(old, goal.ty)
    }

    /// An atomic on what no other invocation touches, so that its result is known.
    fn own_atomic(&mut self, ty: Type) -> Node {
        let op = match (self.random.u32(..9), ty.number) {
            (0, _) => AtomicLoad,
            (1, _) => AtomicExchange,
            (_, ScalarType::Float(_)) => self.pick(&[AtomicFAddEXT, AtomicFMinEXT, AtomicFMaxEXT]),
            (2 | 3, _) => AtomicCompareExchange,
            _ => self.pick(&COMMUTING),
        };
        let pointer = self.own_scalar(ty);
        self.atomic(op, pointer, ty)
    }

    fn chooses_image(&mut self, ty: Type) -> bool {
        ty.number != ScalarType::Float(64) && self.by_weight(self.weights.images, 8)
    }

    /// An atomic on what several invocations share. Their order does not show.
    fn commutative_atomic(&mut self, ty: Type) -> Node {
        let (op, divergence) = (self.pick(&COMMUTING), self.divergence());
        let owner = self.varied(divergence).with(BitwiseAnd, 3);
        let pointer = if self.chooses_image(ty) {
            self.reserved_texel(ty, owner)
        } else {
            let storage = self.buffer();
            let place = self.reserve_place(storage, ty);
            Node { children: vec![owner], ..self.pointer_to(place) }
        };
        Node::block([self.atomic(op, pointer, ty)])
    }

    fn own_scalar(&mut self, ty: Type) -> Node {
        if self.chooses_image(ty) {
            return self.own_texel(ty);
        }
        let is_wanted = |it: &Pointer| {
            matches!(it.class, StorageBuffer | PhysicalStorageBuffer | Workgroup)
                && it.pointee == ty.into()
        };
        self.find(PointerQuery::new(AccessKind::Write, Divergence::Lane, &is_wanted))
            .unwrap_or_else(|| {
                let place = self.add_place(Storage::Ssbo, ty, Divergence::Lane);
                self.pointer_to(place)
            })
    }

    fn atomic(&mut self, op: Op, pointer: Node, ty: Type) -> Node {
        let (divergence, depth) = (self.divergence(), self.random.u32(..2));
        let has_operand = !matches!(op, AtomicLoad | AtomicIIncrement | AtomicIDecrement);
        let value = has_operand.then(|| self.expression(ty, divergence, depth));
        // It matches about half of the time.
        let comparator = (op == AtomicCompareExchange)
            .then(|| pointer.clone().access(AtomicLoad, []).with(BitwiseAnd, !1));
        pointer.access(op, value.into_iter().chain(comparator))
    }
}
