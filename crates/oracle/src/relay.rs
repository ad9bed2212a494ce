//! The inputs and outputs of a stage that takes each vertex once, and passes it on.
//!
//! A patch has two vertices. It becomes the two ends of one isoline, as points.

use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};

use crate::assembler::{Assembler, Type};
use crate::instruction::Id;

pub(crate) const PATCH_VERTICES: u32 = 2;

/// The location at which a vertex has its real position, once the program's is at
/// [`POSITION`](crate::case::POSITION).
pub(crate) const REAL_POSITION: u32 = 30;

/// The type at every location.
pub(crate) const VECTOR: Type = Type::FLOAT.times(4);

pub(crate) struct Relay<'a> {
    pub(crate) module: &'a mut Assembler,
    model: ExecutionModel,
    is_last: bool,
    /// Which vertex of the patch or the primitive this invocation takes.
    vertex: Id,
}

impl<'a> Relay<'a> {
    /// Declares the stage's modes, and starts its work in the open block.
    pub(crate) fn new(module: &'a mut Assembler, model: ExecutionModel, is_last: bool) -> Self {
        use ExecutionMode::*;
        let vertex = module.uint(0);
        let mut relay = Self { module, model, is_last, vertex };
        match model {
            ExecutionModel::TessellationControl => {
                relay.module.require(Capability::Tessellation);
                relay.module.mode(OutputVertices, &[PATCH_VERTICES]);
                relay.vertex = relay.module.built_in(BuiltIn::InvocationId, Type::UINT);
                relay.set_levels();
            }
            ExecutionModel::TessellationEvaluation => {
                let module = &mut *relay.module;
                module.require(Capability::Tessellation);
                [Isolines, SpacingEqual, PointMode].into_iter().for_each(|it| module.mode(it, &[]));
                let [float, uint] = [Type::FLOAT, Type::UINT].map(|it| module.ty(it));
                let point = module.built_in(BuiltIn::TessCoord, Type::FLOAT.times(3));
                let along = module.value(Op::CompositeExtract, float, &[point, 0]);
                relay.vertex = module.value(Op::ConvertFToU, uint, &[along]);
            }
            ExecutionModel::Geometry => {
                let module = &mut *relay.module;
                module.require(Capability::Geometry);
                [InputPoints, OutputPoints].into_iter().for_each(|it| module.mode(it, &[]));
                [Invocations, OutputVertices].into_iter().for_each(|it| module.mode(it, &[1]));
            }
            _ => {}
        }
        relay
    }

    fn set_levels(&mut self) {
        let module = &mut *self.module;
        let operands = [module.ty(Type::FLOAT), module.uint(4)];
        let ty = module.intern(Op::TypeArray, 0, &operands);
        let one = module.constant(Type::FLOAT, 1.0_f32.to_bits().into());
        let ones = module.intern(Op::ConstantComposite, ty, &[one; 4]);
        let name = (Decoration::BuiltIn, BuiltIn::TessLevelOuter as u32);
        let levels = module.interface_variable(StorageClass::Output, ty, name);
        module.decorate(levels, Decoration::Patch, &[]);
        module.emit(Op::Store, &[levels, ones]);
    }

    /// The vector at a location.
    pub(crate) fn read(&mut self, location: u32) -> Id {
        let vertices = match self.model {
            ExecutionModel::Vertex => None,
            ExecutionModel::Geometry => Some(1),
            _ => Some(PATCH_VERTICES),
        };
        let pointer = self.declare(StorageClass::Input, vertices, Decoration::Location, location);
        let vector = self.module.ty(VECTOR);
        self.module.value(Op::Load, vector, &[pointer])
    }

    pub(crate) fn write(&mut self, location: u32, value: Id) {
        let (decoration, operand) = match location {
            REAL_POSITION if self.is_last => (Decoration::BuiltIn, BuiltIn::Position as u32),
            _ => (Decoration::Location, location),
        };
        let vertices =
            (self.model == ExecutionModel::TessellationControl).then_some(PATCH_VERTICES);
        let pointer = self.declare(StorageClass::Output, vertices, decoration, operand);
        self.module.emit(Op::Store, &[pointer, value]);
    }

    /// Copies an input to an output.
    pub(crate) fn pass(&mut self, from: u32, to: u32) {
        let value = self.read(from);
        self.write(to, value);
    }

    pub(crate) fn finish(self) {
        if self.model == ExecutionModel::Geometry {
            self.module.emit(Op::EmitVertex, &[]);
        }
    }

    /// Declares a vector, or one for each of some vertices, and points at this invocation's.
    fn declare(
        &mut self,
        class: StorageClass,
        vertices: Option<u32>,
        decoration: Decoration,
        operand: u32,
    ) -> Id {
        let module = &mut *self.module;
        let vector = module.ty(VECTOR);
        let length = vertices.map(|count| module.uint(count));
        let ty = length.map_or(vector, |it| module.intern(Op::TypeArray, 0, &[vector, it]));
        let variable = module.interface_variable(class, ty, (decoration, operand));
        let pointer = module.pointer(class, vector);
        length
            .map_or(variable, |_| module.value(Op::AccessChain, pointer, &[variable, self.vertex]))
    }
}
