//! Writes access chains, and the loads, stores and atomics through them.

use spirv::{BuiltIn, Capability, Decoration, MemoryAccess, Op, Scope, StorageClass};

use super::Emitter;
use crate::assembler::Type;
use crate::instruction::Id;
use crate::program::place::Storage;
use crate::program::shape::Pointer;
use crate::program::tree::{Kind, Node};
use crate::scalar::ScalarType;

impl Emitter<'_> {
    /// One chain for a place and all the parts that follow it.
    pub(super) fn access_chain(&mut self, node: &Node) -> Id {
        match self.path(node)[..] {
            [variable] => variable,
            ref path => {
                let ty = self.ty(node.shape(), None);
                self.module.value(Op::AccessChain, ty, path)
            }
        }
    }

    /// A base, and the indices that lead from it to a pointer.
    fn path(&mut self, node: &Node) -> Vec<Id> {
        match node.kind {
            Kind::Place(index) => self.path_to_place(index, node.children.first()),
            Kind::Part => [self.path(&node.children[0]), self.nodes(&node.children[1..])].concat(),
            _ => vec![self.node(node)],
        }
    }

    fn path_to_place(&mut self, index: usize, owner: Option<&Node>) -> Vec<Id> {
        let (storage, address) = (self.program.places[index].storage, self.addresses[&index]);
        let (mut path, zero) = (vec![address.variable], self.module.uint(0));
        if let Some(ty) = address.indirection {
            let pointer = self.module.pointer(StorageClass::Uniform, ty);
            let pointer = self.module.value(Op::AccessChain, pointer, &[address.variable, zero]);
            path[0] = self.module.value(Op::Load, ty, &[pointer]);
        }
        path.extend(
            matches!(storage, Storage::Ssbo | Storage::DeviceAddress | Storage::ReadOnlyAddress)
                .then_some(zero),
        );
        path.extend(owner.map(|owner| match (storage, &owner.kind) {
            (Storage::Ssbo | Storage::DeviceAddress, Kind::InvocationIndex) => self.node(owner),
            (Storage::Workgroup, Kind::InvocationIndex) => {
                self.built_in(BuiltIn::LocalInvocationIndex, Type::UINT)
            }
            _ => self.below(owner, self.program.stage.owners(storage)),
        }));
        path.extend(address.member.map(|member| self.module.uint(member)));
        path
    }

    /// Writes a load, or an atomic that has a result.
    pub(super) fn read(&mut self, op: Op, children: &[Node]) -> Id {
        let pointer = children[0].pointer();
        if op != Op::Load {
            let operands = self.atomic(op, children);
            return self.value(op, &pointer.pointee, &operands);
        }
        let operands = [vec![self.target(&children[0])], alignment(pointer)].concat();
        let [plain, stored] = self.pointee_types(pointer);
        let value = self.module.value(op, stored, &operands);
        self.copy_logical(value, stored, plain)
    }

    /// Writes a store, a copy or an atomic store.
    pub(super) fn write(&mut self, op: Op, children: &[Node]) {
        let pointer = children[0].pointer();
        let operands = match op {
            Op::AtomicStore => self.atomic(op, children),
            Op::CopyMemory => {
                let targets = children.iter().map(|child| self.target(child));
                [targets.collect(), alignment(pointer)].concat()
            }
            _ => {
                let (value, target) = (self.node(&children[1]), self.target(&children[0]));
                let [plain, stored] = self.pointee_types(pointer);
                [vec![target, self.copy_logical(value, plain, stored)], alignment(pointer)].concat()
            }
        };
        self.module.emit(op, &operands);
    }

    /// The type of what a pointer points at: as a value, and as it is stored.
    fn pointee_types(&mut self, pointer: &Pointer) -> [Id; 2] {
        [None, pointer.layout].map(|layout| self.ty(&pointer.pointee, layout))
    }

    fn copy_logical(&mut self, value: Id, from: Id, to: Id) -> Id {
        if from == to { value } else { self.module.value(Op::CopyLogical, to, &[value]) }
    }

    /// The operands of an atomic, which is relaxed.
    fn atomic(&mut self, op: Op, children: &[Node]) -> Vec<Id> {
        let (values, target) = (self.nodes(&children[1..]), self.target(&children[0]));
        self.module.require(match (op, children[0].pointer().pointee.numbers()[0]) {
            (_, ScalarType::Int(64)) => Capability::Int64Atomics,
            (Op::AtomicFAddEXT, ScalarType::Float(32)) => Capability::AtomicFloat32AddEXT,
            (Op::AtomicFAddEXT, _) => Capability::AtomicFloat64AddEXT,
            (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, ScalarType::Float(32)) => {
                Capability::AtomicFloat32MinMaxEXT
            }
            (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, _) => Capability::AtomicFloat64MinMaxEXT,
            _ => Capability::Shader,
        });
        let (scope, relaxed) = (self.module.uint(Scope::Device as u32), self.module.uint(0));
        [vec![target, scope], vec![relaxed; values.len().max(1)], values].concat()
    }

    /// Writes the pointer that an access goes through.
    fn target(&mut self, node: &Node) -> Id {
        let id = self.node(node);
        if node.pointer().class == StorageClass::StorageBuffer && self.may_change_buffer(node) {
            self.mark_non_uniform(id);
        }
        id
    }

    /// Whether a pointer may point into different buffers in different lanes.
    fn may_change_buffer(&self, node: &Node) -> bool {
        match node.kind {
            Kind::Part => self.may_change_buffer(&node.children[0]),
            Kind::Place(index) => {
                self.program.places[index].storage == Storage::ReadOnlySsbos
                    && !matches!(node.children[0].kind, Kind::Constant(_))
            }
            _ => true,
        }
    }

    pub(super) fn mark_non_uniform(&mut self, id: Id) {
        if self.non_uniform.insert(id) {
            self.module.require(Capability::ShaderNonUniform);
            self.module.decorate(id, Decoration::NonUniform, &[]);
        }
    }
}

/// The memory operands of an access, which needs them at a device address.
fn alignment(pointer: &Pointer) -> Vec<u32> {
    let numbers = if pointer.is_address() { pointer.pointee.numbers() } else { Vec::new() };
    let widest = numbers.into_iter().map(ScalarType::bytes).max();
    widest.map_or(Vec::new(), |bytes| vec![MemoryAccess::ALIGNED.bits(), bytes as u32])
}
