//! Writes the entry point of a host, which gives a program its inputs and takes its outputs.

use spirv::{BuiltIn, Capability, Decoration, ExecutionModel, Op, StorageClass};

use super::Emitter;
use crate::assembler::{Assembler, Type};
use crate::case::POSITION;
use crate::companions;
use crate::host::Host;
use crate::instruction::Id;
use crate::program::place::Storage;
use crate::program::stage::Stage;
use crate::relay::{REAL_POSITION, Relay};
use crate::triangle::FRAME;

impl Emitter<'_> {
    /// Where a hosted program has what would be in this class.
    pub(super) fn class(&self, class: StorageClass) -> StorageClass {
        match (class, self.host) {
            (StorageClass::Input, Some(host)) if host.has_workgroups() => class,
            (StorageClass::Input | StorageClass::Output, Some(_)) => StorageClass::Private,
            _ => class,
        }
    }

    /// In a ray tracing pipeline, calls a shader that does nothing. All live values must survive that.
    pub(super) fn suspend(&mut self) {
        if self.host.is_some_and(|it| it.model == ExecutionModel::RayGenerationKHR) {
            let (module, uint) = (&mut self.module, Type::UINT);
            let (ty, record) = (module.ty(uint), module.uint(0));
            let declare = || module.variable(StorageClass::CallableDataKHR, ty, None);
            let data = *self.callable_data.get_or_insert_with(declare);
            self.module.emit(Op::ExecuteCallableKHR, &[record, data]);
        }
    }

    pub(super) fn entry_point(&mut self, host: Host) {
        self.module.function(Assembler::MAIN, None, &[]);
        let entry = self.module.id();
        self.module.emit(Op::Label, &[entry]);
        match self.program.stage {
            Stage::Vertex => self.relay(host),
            _ if host.has_workgroups() => self.module.call(&[self.functions[0]]),
            _ => self.generate_rays(),
        }
        companions::end(&mut self.module, host.model);
    }

    fn relay(&mut self, host: Host) {
        let mut relay = Relay::new(&mut self.module, host.model, host.is_last());
        let position = relay.read(POSITION);
        for (&(decoration, operand), &variable) in &self.inputs {
            let value = match (decoration, operand) {
                (Decoration::Location, 0) => relay.read(0),
                (Decoration::Location, _) => {
                    let (vector, module) = (relay.read(operand), &mut *relay.module);
                    let [pair, four] = [2, 4].map(|count| module.ty(Type::UINT.times(count)));
                    let bits = module.value(Op::Bitcast, four, &[vector]);
                    module.value(Op::VectorShuffle, pair, &[bits, bits, 0, 1])
                }
                _ if operand == BuiltIn::VertexIndex as u32 => column(relay.module, position),
                _ => relay.module.uint(0),
            };
            relay.module.emit(Op::Store, &[variable, value]);
        }
        relay.module.call(&[self.functions[0]]);
        let vector = relay.module.ty(Type::FLOAT.times(4));
        for index in &self.used_places {
            if let Storage::Output(location) = self.program.places[*index].storage {
                let value = relay.module.value(Op::Load, vector, &[self.addresses[index].variable]);
                relay.write(location, value);
            }
        }
        relay.write(REAL_POSITION, position);
        relay.finish();
    }

    /// Each layer of the launch stands for a workgroup.
    fn generate_rays(&mut self) {
        self.module.require(Capability::RayTracingKHR);
        let [id, size] = [BuiltIn::LaunchIdKHR, BuiltIn::LaunchSizeKHR]
            .map(|it| self.module.built_in(it, Type::UINT.times(3)));
        let parts = [(id, 0), (id, 1), (id, 2), (size, 0), (size, 2)];
        let [x, y, group, width, groups] = parts
            .map(|(vector, axis)| self.value(Op::CompositeExtract, Type::UINT, &[vector, axis]));
        let [index, global] = [y, group].map(|row| {
            let first = self.value(Op::IMul, Type::UINT, &[row, width]);
            self.value(Op::IAdd, Type::UINT, &[first, x])
        });
        let [zero, one] = [0, 1].map(|it| self.module.uint(it));
        for ((_, operand), variable) in self.inputs.clone() {
            let mut vector =
                |parts: [Id; 3]| self.value(Op::CompositeConstruct, Type::UINT.times(3), &parts);
            let value = match BuiltIn::from_u32(operand) {
                Some(BuiltIn::LocalInvocationIndex) => index,
                Some(BuiltIn::LocalInvocationId) => vector([x, y, zero]),
                Some(BuiltIn::GlobalInvocationId) => vector([global, y, zero]),
                Some(BuiltIn::WorkgroupId) => vector([group, zero, zero]),
                Some(BuiltIn::NumWorkgroups) => vector([groups, one, one]),
                other => unreachable!("a program among rays reads {other:?}"),
            };
            self.module.emit(Op::Store, &[variable, value]);
        }
        self.module.call(&[self.functions[0]]);
    }
}

/// The column of the pixel at a position, which is the number of its vertex.
fn column(module: &mut Assembler, position: Id) -> Id {
    let [float, uint] = [Type::FLOAT, Type::UINT].map(|it| module.ty(it));
    let half = module.constant(Type::FLOAT, (FRAME as f32 / 2.0).to_bits().into());
    let x = module.value(Op::CompositeExtract, float, &[position, 0]);
    let scaled = module.value(Op::FMul, float, &[x, half]);
    let pixel = module.value(Op::FAdd, float, &[scaled, half]);
    module.value(Op::ConvertFToU, uint, &[pixel])
}
