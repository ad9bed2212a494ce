//! The builder's instructions for ray tracing.

use super::{Builder, ValueList};
use crate::ir::*;

impl Builder {
    /// Suspends the shader while others run, which may write any device memory.
    pub fn call(&mut self, call: Call, args: &[Value]) {
        self.forwarding.clobber(Space::Buffer, None);
        self.effect(Op::Call(call), args);
    }

    /// What a word between ray tracing shaders holds now.
    pub fn load_ray(&mut self, word: RayWord) -> Value {
        self.draft.append(Op::LoadRay(word), Type::B32, &[])
    }

    /// Changes one.
    pub fn store_ray(&mut self, word: RayWord, value: Value) {
        self.effect(Op::StoreRay(word), &[value]);
    }

    /// The address of the acceleration structure that `descriptor` describes.
    pub fn structure_address(&mut self, descriptor: Value) -> Value {
        self.pure(Op::StructureAddress, Type::B64, &[descriptor])
    }

    /// Tests a ray against a node of a BVH. See [`Op::IntersectRay`].
    pub fn intersect_ray(&mut self, args: &[Value]) -> ValueList {
        let inst = self.draft.append(Op::IntersectRay, Type::Void, args);
        self.draft.results(inst, Op::IntersectRay)
    }
}
