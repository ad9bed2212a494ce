//! Writes SPIR-V 1.5.

use std::collections::{BTreeSet, HashMap};

use spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, MemoryModel,
    Op, StorageClass,
};

use crate::instruction::{GLSL, Id, TRINARY, string};
use crate::scalar::ScalarType;

const VERSION: u32 = 0x0001_0500;

/// A scalar, or a vector of `count` of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Type {
    pub(crate) number: ScalarType,
    pub(crate) count: u32,
}

impl Type {
    pub(crate) const BOOL: Self = Self { number: ScalarType::Bool, count: 1 };
    pub(crate) const UINT: Self = Self { number: ScalarType::Int(32), count: 1 };
    pub(crate) const FLOAT: Self = Self { number: ScalarType::Float(32), count: 1 };

    pub(crate) const fn times(self, count: u32) -> Self {
        Self { count, ..self }
    }

    pub(crate) const fn of(self, number: ScalarType) -> Self {
        Self { number, ..self }
    }
}

/// A module with one entry point, named `main`.
#[derive(Default)]
pub(crate) struct Assembler {
    last_id: Id,
    capabilities: Vec<Capability>,
    extensions: BTreeSet<&'static str>,
    /// The set `SPV_AMD_shader_trinary_minmax`, once it is used.
    trinary: Option<Id>,
    modes: Vec<u32>,
    pub(crate) annotations: Vec<u32>,
    pub(crate) globals: Vec<u32>,
    interned: HashMap<(Op, Id, Vec<u32>), Id>,
    interface: Vec<Id>,
    /// The functions, which end the module.
    pub(crate) code: Vec<u32>,
}

impl Assembler {
    pub(crate) const MAIN: Id = 1;
    pub(crate) const GLSL: Id = 2;

    pub(crate) fn new() -> Self {
        Self::after(Self::GLSL)
    }

    /// A module whose ids all lie above `last_id`.
    pub(crate) fn after(last_id: Id) -> Self {
        Self { last_id, capabilities: vec![Capability::Shader], ..Self::default() }
    }

    pub(crate) fn id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    pub(crate) fn require(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
            self.extensions.extend(extension(capability));
        }
    }

    pub(crate) fn extend(&mut self, extension: &'static str) {
        self.extensions.insert(extension);
    }

    pub(crate) fn trinary(&mut self) -> Id {
        self.extend(TRINARY);
        let set = self.trinary.unwrap_or_else(|| self.id());
        *self.trinary.insert(set)
    }

    pub(crate) fn mode(&mut self, mode: ExecutionMode, operands: &[u32]) {
        append(&mut self.modes, Op::ExecutionMode, &[&[Self::MAIN, mode as u32], operands]);
    }

    pub(crate) fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        append(&mut self.annotations, Op::Decorate, &[&[id, decoration as u32], operands]);
    }

    pub(crate) fn decorate_member(
        &mut self,
        (id, member): (Id, u32),
        decoration: Decoration,
        operands: &[u32],
    ) {
        append(
            &mut self.annotations,
            Op::MemberDecorate,
            &[&[id, member, decoration as u32], operands],
        );
    }

    /// A new structure of members at these offsets.
    pub(crate) fn structure(&mut self, members: &[(Id, u32)]) -> Id {
        let id = self.declare(
            Op::TypeStruct,
            0,
            &members.iter().map(|member| member.0).collect::<Vec<_>>(),
        );
        for (index, &(_, offset)) in (0..).zip(members) {
            self.decorate_member((id, index), Decoration::Offset, &[offset]);
        }
        id
    }

    /// A new global. A type has 0 for `ty`.
    pub(crate) fn declare(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        append(&mut self.globals, op, &[&[ty, id][usize::from(ty == 0)..], operands]);
        id
    }

    /// A new structure that holds the device address of a `pointee`, and the type of that address.
    /// It has a forward declaration, as front ends do.
    pub(crate) fn address_holder(&mut self, pointee: Id) -> (Id, Id) {
        let (address, class) = (self.id(), StorageClass::PhysicalStorageBuffer as u32);
        self.require(Capability::PhysicalStorageBufferAddresses);
        append(&mut self.globals, Op::TypeForwardPointer, &[&[address, class]]);
        let holder = self.structure(&[(address, 0)]);
        append(&mut self.globals, Op::TypePointer, &[&[address, class, pointee]]);
        (holder, address)
    }

    /// A global that is declared only once.
    pub(crate) fn intern(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let key = (op, ty, operands.to_vec());
        self.interned.get(&key).copied().unwrap_or_else(|| {
            let id = self.declare(op, ty, operands);
            *self.interned.entry(key).or_insert(id)
        })
    }

    pub(crate) fn ty(&mut self, ty: Type) -> Id {
        match ty.number {
            ScalarType::Int(8) => self.require(Capability::Int8),
            ScalarType::Int(16) => self.require(Capability::Int16),
            ScalarType::Int(64) => self.require(Capability::Int64),
            ScalarType::Float(16) => self.require(Capability::Float16),
            ScalarType::Float(64) => self.require(Capability::Float64),
            _ => {}
        }
        let scalar = match ty.number {
            ScalarType::Bool => self.intern(Op::TypeBool, 0, &[]),
            ScalarType::Int(width) => self.intern(Op::TypeInt, 0, &[width, 0]),
            ScalarType::Float(width) => self.intern(Op::TypeFloat, 0, &[width]),
        };
        if ty.count == 1 { scalar } else { self.intern(Op::TypeVector, 0, &[scalar, ty.count]) }
    }

    pub(crate) fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.intern(Op::TypePointer, 0, &[class as u32, pointee])
    }

    /// A constant with `bits` in each component.
    pub(crate) fn constant(&mut self, ty: Type, bits: u64) -> Id {
        let (id, words) = (self.ty(ty), [bits as u32, (bits >> u32::BITS) as u32]);
        match ty.number {
            _ if ty.count > 1 => {
                let component = self.constant(ty.times(1), bits);
                self.intern(Op::ConstantComposite, id, &vec![component; ty.count as usize])
            }
            ScalarType::Bool => {
                self.intern(if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, id, &[])
            }
            number => self.intern(Op::Constant, id, &words[..number.bytes().div_ceil(4)]),
        }
    }

    pub(crate) fn uint(&mut self, value: u32) -> Id {
        self.constant(Type::UINT, value.into())
    }

    pub(crate) fn variable(&mut self, class: StorageClass, ty: Id, initial: Option<Id>) -> Id {
        let pointer = self.pointer(class, ty);
        let id =
            self.declare(Op::Variable, pointer, &[&[class as u32], initial.as_slice()].concat());
        self.interface.push(id);
        id
    }

    /// A variable that is bound to a descriptor set and a binding, or to push constants.
    pub(crate) fn resource(&mut self, class: StorageClass, ty: Id, slot: Option<(u32, u32)>) -> Id {
        let variable = self.variable(class, ty, None);
        if let Some((set, binding)) = slot {
            self.decorate(variable, Decoration::DescriptorSet, &[set]);
            self.decorate(variable, Decoration::Binding, &[binding]);
        }
        variable
    }

    /// A new input or output with a decoration.
    pub(crate) fn interface_variable(
        &mut self,
        class: StorageClass,
        ty: Id,
        (decoration, operand): (Decoration, u32),
    ) -> Id {
        let variable = self.variable(class, ty, None);
        self.decorate(variable, decoration, &[operand]);
        variable
    }

    /// Declares a built-in input, and loads it.
    pub(crate) fn built_in(&mut self, built_in: BuiltIn, ty: Type) -> Id {
        let (ty, name) = (self.ty(ty), (Decoration::BuiltIn, built_in as u32));
        let variable = self.interface_variable(StorageClass::Input, ty, name);
        self.value(Op::Load, ty, &[variable])
    }

    /// Calls a function that returns nothing. Its arguments follow it in `operands`.
    pub(crate) fn call(&mut self, operands: &[Id]) {
        let void = self.intern(Op::TypeVoid, 0, &[]);
        self.value(Op::FunctionCall, void, operands);
    }

    /// Appends an instruction that has no result, or whose operands include it.
    pub(crate) fn emit(&mut self, op: Op, operands: &[u32]) {
        append(&mut self.code, op, &[operands]);
    }

    /// Appends an instruction that gives a `ty`.
    pub(crate) fn value(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        append(&mut self.code, op, &[&[ty, id], operands]);
        id
    }

    /// Starts a function that returns `result`, or nothing, and gives its parameters.
    pub(crate) fn function(&mut self, id: Id, result: Option<Id>, parameters: &[Id]) -> Vec<Id> {
        let result = result.unwrap_or_else(|| self.intern(Op::TypeVoid, 0, &[]));
        let signature = self.intern(Op::TypeFunction, 0, &[&[result], parameters].concat());
        self.emit(Op::Function, &[result, id, 0, signature]);
        parameters.iter().map(|&ty| self.value(Op::FunctionParameter, ty, &[])).collect()
    }

    pub(crate) fn finish(&self, model: ExecutionModel) -> Vec<u32> {
        let mut words = vec![spirv::MAGIC_NUMBER, VERSION, 0, self.last_id + 1, 0];
        for &capability in &self.capabilities {
            append(&mut words, Op::Capability, &[&[capability as u32]]);
        }
        for extension in &self.extensions {
            append(&mut words, Op::Extension, &[&string(extension)]);
        }
        let addressing =
            match self.capabilities.contains(&Capability::PhysicalStorageBufferAddresses) {
                true => AddressingModel::PhysicalStorageBuffer64,
                false => AddressingModel::Logical,
            };
        for (set, name) in [(Self::GLSL, GLSL)].into_iter().chain(self.trinary.zip(Some(TRINARY))) {
            append(&mut words, Op::ExtInstImport, &[&[set], &string(name)]);
        }
        append(&mut words, Op::MemoryModel, &[&[addressing as u32, MemoryModel::GLSL450 as u32]]);
        append(
            &mut words,
            Op::EntryPoint,
            &[&[model as u32, Self::MAIN], &string("main"), &self.interface],
        );
        [&words[..], &self.modes, &self.annotations, &self.globals, &self.code].concat()
    }
}

/// The extension that brings a capability, if SPIR-V 1.5 lacks it.
fn extension(capability: Capability) -> Option<&'static str> {
    use Capability::*;
    Some(match capability {
        DemoteToHelperInvocation => "SPV_EXT_demote_to_helper_invocation",
        AtomicFloat32AddEXT | AtomicFloat64AddEXT => "SPV_EXT_shader_atomic_float_add",
        AtomicFloat32MinMaxEXT | AtomicFloat64MinMaxEXT => "SPV_EXT_shader_atomic_float_min_max",
        Int64ImageEXT => "SPV_EXT_shader_image_int64",
        DotProduct => "SPV_KHR_integer_dot_product",
        SubgroupBallotKHR => "SPV_KHR_shader_ballot",
        SubgroupVoteKHR => "SPV_KHR_subgroup_vote",
        QuadControlKHR => "SPV_KHR_quad_control",
        ComputeDerivativeGroupLinearKHR => "SPV_KHR_compute_shader_derivatives",
        FMAKHR => "SPV_KHR_fma",
        MeshShadingEXT => "SPV_EXT_mesh_shader",
        RayTracingKHR => "SPV_KHR_ray_tracing",
        GroupNonUniformRotateKHR => "SPV_KHR_subgroup_rotate",
        _ => return None,
    })
}

fn append(section: &mut Vec<u32>, op: Op, operands: &[&[u32]]) {
    let length = 1 + operands.iter().map(|part| part.len() as u32).sum::<u32>();
    section.push(length << u16::BITS | op as u32);
    operands.iter().for_each(|part| section.extend(*part));
}
