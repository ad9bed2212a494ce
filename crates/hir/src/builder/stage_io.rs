//! The builder's inputs and outputs of patches, primitives and meshes, and a hardware stage's own.

use super::{AluBuilder, Builder};
use crate::ir::*;

impl Builder {
    /// An input of vertex or primitive `element`, `offset` words past the one that `io` names.
    pub fn load_input(&mut self, io: Io, ty: Type, element: Value, offset: Value) -> Value {
        let (io, offset) = self.fold_offset(io, offset);
        self.pure(Op::LoadInput(io), ty, &[element, offset])
    }

    /// Likewise, an output.
    pub fn load_output(&mut self, io: Io, ty: Type, element: Value, offset: Value) -> Value {
        let (io, offset) = self.fold_offset(io, offset);
        self.draft.append(Op::LoadOutput(io), ty, &[element, offset])
    }

    /// Writes an output.
    pub fn store_output(&mut self, io: Io, element: Value, offset: Value, value: Value) {
        let (io, offset) = self.fold_offset(io, offset);
        self.effect(Op::StoreOutput(io), &[element, offset, value]);
    }

    /// A word of a vertex attribute, from element `index` of its buffer.
    pub fn attribute(&mut self, slot: Slot, ty: Type, index: Value) -> Value {
        self.pure(Op::Attribute(slot), ty, &[index])
    }

    /// Whether the lane lies below the count at `bit` of `word`.
    pub fn first_lanes(&mut self, word: Value, bit: u8) -> Value {
        self.pure(Op::FirstLanes(bit), Type::Bool, &[word])
    }

    /// The lane's number in its wave, plus `base`.
    pub fn lane_index(&mut self, base: Value) -> Value {
        self.pure(Op::LaneIndex, Type::B32, &[base])
    }

    /// The base of accesses to the wave's part of a ring, and there to element `index`.
    pub fn ring(&mut self, ring: Ring, wave_offset: Value, index: Option<Value>) -> Value {
        let index = index.unwrap_or_else(|| self.undef(Type::B32));
        self.pure(Op::Ring(ring), Type::Descriptor, &[wave_offset, index])
    }

    /// Adds an instruction that has no result, and touches no memory that the builder knows of.
    pub fn effect(&mut self, op: Op, args: &[Value]) {
        debug_assert!(op.has_side_effects(), "{op} does nothing");
        self.draft.append(op, Type::Void, args);
    }

    /// Takes a constant offset into the name. One that is out of reach is undefined, and is dropped.
    fn fold_offset(&mut self, io: Io, offset: Value) -> (Io, Value) {
        let Some(words) = self.as_constant(offset) else { return (io, offset) };
        let name = io.name.advanced(words as u32).filter(|_| words <= io.reach.into());
        (Io { name: name.unwrap_or(io.name), reach: 0, ..io }, self.u32(0))
    }
}
