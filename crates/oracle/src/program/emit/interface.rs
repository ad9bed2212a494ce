//! Writes what belongs to a stage: its modes, its inputs and outputs, and its prologue.

use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};

use super::Emitter;
use super::memory::Address;
use crate::assembler::Type;
use crate::case::{Attributes, Launch, POSITION, Resource, Usage, VERTICES};
use crate::host::Host;
use crate::instruction::{Id, is_in_range};
use crate::program::place::{Contents, Storage};
use crate::program::stage::Stage;
use crate::program::tree::Kind;
use crate::scalar::ScalarType;
use crate::triangle::PIXELS;

/// The values of the first attribute, which the vertices take in turn, and that of the second.
const SMOOTH: [[f32; 4]; 3] =
    [[0.0, 1.0, -2.0, 4.0], [8.0, 1.0, 6.0, -4.0], [0.0, 5.0, -10.0, 8.0]];
const FLAT: [u32; 4] = [7, 0x1234_5679, 0, 0];

impl Emitter<'_> {
    pub(super) fn launch(&mut self) -> (ExecutionModel, Launch) {
        let strict = [
            (Capability::DenormPreserve, ExecutionMode::DenormPreserve),
            (Capability::SignedZeroInfNanPreserve, ExecutionMode::SignedZeroInfNanPreserve),
            (Capability::RoundingModeRTE, ExecutionMode::RoundingModeRTE),
        ];
        for (capability, mode) in strict.into_iter().filter(|_| self.program.is_strict) {
            self.module.require(capability);
            [16, 32, 64].into_iter().for_each(|width| self.module.mode(mode, &[width]));
        }
        match self.program.stage {
            Stage::Compute { groups, .. } if !self.host.is_none_or(Host::has_workgroups) => {
                (ExecutionModel::RayGenerationKHR, Launch::Compute([groups, 1, 1]))
            }
            Stage::Compute { size: [x, y], groups } => {
                self.module.mode(ExecutionMode::LocalSize, &[x, y, 1]);
                if self
                    .program
                    .nodes()
                    .any(|node| matches!(node.kind, Kind::Op(op) if needs_derivatives(op)))
                {
                    self.module.require(Capability::ComputeDerivativeGroupLinearKHR);
                    self.module.mode(ExecutionMode::DerivativeGroupLinearKHR, &[]);
                }
                (ExecutionModel::GLCompute, Launch::Compute([groups, 1, 1]))
            }
            Stage::Fragment(triangle) => {
                self.module.mode(ExecutionMode::OriginUpperLeft, &[]);
                (
                    ExecutionModel::Fragment,
                    Launch::Fragment(triangle, self.attributes(SMOOTH.len())),
                )
            }
            Stage::Vertex => {
                (ExecutionModel::Vertex, Launch::Vertex(self.attributes(VERTICES as usize)))
            }
        }
    }

    /// Those that the program reads.
    fn attributes(&self, vertices: usize) -> Attributes {
        let smooth = SMOOTH.iter().cycle().take(vertices).map(|it| it.map(f32::to_bits));
        let all = (0..).zip([smooth.collect(), vec![FLAT; vertices]]);
        all.filter(|&(location, _)| self.inputs.contains_key(&(Decoration::Location, location)))
            .collect()
    }

    /// Numbers the invocation, and fills its part of workgroup memory.
    pub(super) fn prologue(&mut self) {
        let operands = [self.invocation_index, self.invocation()];
        self.module.emit(Op::Store, &operands);
        for index in self.places_in(Storage::Workgroup) {
            let place = &self.program.places[index];
            if let Contents::Seeded(_) = place.contents {
                let own = self.built_in(BuiltIn::LocalInvocationIndex, Type::UINT);
                let (ty, path) = (
                    self.ty(&place.pointer().into(), None),
                    [self.addresses[&index].variable, own],
                );
                let operands = [
                    self.module.value(Op::AccessChain, ty, &path),
                    self.filled(&place.shape, place.contents),
                ];
                self.module.emit(Op::Store, &operands);
            }
        }
    }

    fn invocation(&mut self) -> Id {
        let [corner, size] = self.program.stage.bounds();
        let (minor, major, stride) = match self.program.stage {
            Stage::Vertex => return self.built_in(BuiltIn::VertexIndex, Type::UINT),
            Stage::Fragment(_) => {
                let position = self.built_in(BuiltIn::FragCoord, Type::FLOAT.times(4));
                let [x, y] = [0, 1].map(|axis| {
                    let at = self.value(Op::CompositeExtract, Type::FLOAT, &[position, axis]);
                    let at = self.value(Op::ConvertFToU, Type::UINT, &[at]);
                    self.with(Op::ISub, at, corner[axis as usize])
                });
                (x, y, size[0])
            }
            Stage::Compute { .. } => {
                let group = self.built_in(BuiltIn::WorkgroupId, Type::UINT.times(3));
                let group = self.value(Op::CompositeExtract, Type::UINT, &[group, 0]);
                (self.built_in(BuiltIn::LocalInvocationIndex, Type::UINT), group, size[0] * size[1])
            }
        };
        let first = self.with(Op::IMul, major, stride);
        self.value(Op::IAdd, Type::UINT, &[first, minor])
    }

    pub(super) fn built_in(&mut self, built_in: BuiltIn, ty: Type) -> Id {
        use BuiltIn::*;
        match built_in {
            SubgroupSize | SubgroupLocalInvocationId | SubgroupId | NumSubgroups => {
                self.module.require(Capability::GroupNonUniform)
            }
            SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
                self.module.require(Capability::GroupNonUniformBallot)
            }
            _ => {}
        }
        self.input(Decoration::BuiltIn, built_in as u32, ty)
    }

    /// Loads the input that has this decoration.
    pub(super) fn input(&mut self, decoration: Decoration, operand: u32, ty: Type) -> Id {
        let class = self.class(StorageClass::Input);
        let (id, module) = (self.module.ty(ty), &mut self.module);
        let variable = *self.inputs.entry((decoration, operand)).or_insert_with(|| {
            let variable = module.variable(class, id, None);
            if class == StorageClass::Input {
                module.decorate(variable, decoration, &[operand]);
            }
            if matches!((self.program.stage, ty.number), (Stage::Fragment(_), ScalarType::Int(_))) {
                module.decorate(variable, Decoration::Flat, &[]);
            }
            variable
        });
        module.value(Op::Load, id, &[variable])
    }

    /// Declares the place with this index, which is an output.
    pub(super) fn output(&mut self, index: usize, location: u32) {
        if self.host.is_some() {
            return self.variable(index);
        } else if location == POSITION {
            self.position(index);
        } else {
            self.variable(index);
            self.module.decorate(
                self.addresses[&index].variable,
                Decoration::Location,
                &[location],
            );
        }
        let elements = if self.program.stage == Stage::Vertex { VERTICES as usize } else { PIXELS };
        let bytes = vec![0; elements * size_of::<[u32; 4]>()];
        self.resources.push(Resource { usage: Usage::Output(location), bytes });
    }

    fn position(&mut self, index: usize) {
        let place = &self.program.places[index];
        let (vector, initial) =
            (self.ty(&place.shape, None), self.filled(&place.shape, place.contents));
        let block = self.module.declare(Op::TypeStruct, 0, &[vector]);
        self.module.decorate(block, Decoration::Block, &[]);
        self.module.decorate_member((block, 0), Decoration::BuiltIn, &[BuiltIn::Position as u32]);
        let initial = self.module.declare(Op::ConstantComposite, block, &[initial]);
        let variable = self.module.variable(StorageClass::Output, block, Some(initial));
        self.addresses.insert(index, Address { variable, indirection: None, member: Some(0) });
    }
}

fn needs_derivatives(op: Op) -> bool {
    use Op::*;
    is_in_range(op, DPdx, FwidthCoarse)
        || matches!(
            op,
            ImageSampleImplicitLod
                | ImageSampleDrefImplicitLod
                | ImageSampleProjImplicitLod
                | ImageSampleProjDrefImplicitLod
        )
}
