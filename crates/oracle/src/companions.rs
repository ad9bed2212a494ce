//! The shaders that complete a pipeline around the one that is tested.

use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};

use crate::assembler::{Assembler, Type};
use crate::case::{Binding, POSITION};
use crate::instruction::{self, HEADER_WORDS, Id};
use crate::module::Module;
use crate::relay::{REAL_POSITION, Relay, VECTOR};

/// Where [`recording_fragment`] writes the attribute at a location.
pub(crate) fn record_slot(location: u32) -> Binding {
    (4, location)
}

/// A shader of one block, which `body` writes.
fn shader(model: ExecutionModel, body: impl FnOnce(&mut Assembler)) -> Vec<u32> {
    let mut module = Assembler::new();
    module.function(Assembler::MAIN, None, &[]);
    one_block(&mut module, model, body);
    module.finish(model)
}

fn one_block(module: &mut Assembler, model: ExecutionModel, body: impl FnOnce(&mut Assembler)) {
    let entry = module.id();
    module.emit(Op::Label, &[entry]);
    body(module);
    end(module, model);
}

/// Ends an entry point. A task launches one mesh, which is empty.
pub(crate) fn end(module: &mut Assembler, model: ExecutionModel) {
    match model {
        ExecutionModel::TaskEXT => {
            module.require(Capability::MeshShadingEXT);
            let one = module.uint(1);
            module.emit(Op::EmitMeshTasksEXT, &[one; 3]);
        }
        ExecutionModel::MeshEXT => {
            module.require(Capability::MeshShadingEXT);
            module.mode(ExecutionMode::OutputPoints, &[]);
            module.mode(ExecutionMode::OutputVertices, &[1]);
            module.mode(ExecutionMode::OutputPrimitivesEXT, &[1]);
            module.emit(Op::Return, &[]);
        }
        _ => module.emit(Op::Return, &[]),
    }
    module.emit(Op::FunctionEnd, &[]);
}

/// A stage beside a host. If it takes vertices, it passes on these locations.
pub(crate) fn neighbour(model: ExecutionModel, is_last: bool, locations: &[u32]) -> Vec<u32> {
    shader(model, |module| match model {
        ExecutionModel::CallableKHR => module.require(Capability::RayTracingKHR),
        ExecutionModel::MeshEXT => module.mode(ExecutionMode::LocalSize, &[1; 3]),
        _ => {
            let mut relay = Relay::new(module, model, is_last);
            locations.iter().for_each(|&location| relay.pass(location, location));
            relay.finish();
        }
    })
}

fn copy(module: &mut Assembler, ty: Id, from: Id, to: Id) {
    let value = module.value(Op::Load, ty, &[from]);
    module.emit(Op::Store, &[to, value]);
}

/// A vertex shader that passes on these locations, and takes its position from [`POSITION`].
pub(crate) fn passthrough_vertex(locations: impl Iterator<Item = u32>) -> Vec<u32> {
    shader(ExecutionModel::Vertex, |module| {
        let mut relay = Relay::new(module, ExecutionModel::Vertex, true);
        locations.for_each(|location| relay.pass(location, location));
        relay.pass(POSITION, REAL_POSITION);
        relay.finish();
    })
}

/// A fragment shader that writes each of these locations to a buffer, at its pixel's column.
pub(crate) fn recording_fragment(locations: impl Iterator<Item = u32>) -> Vec<u32> {
    shader(ExecutionModel::Fragment, |module| {
        module.mode(ExecutionMode::OriginUpperLeft, &[]);
        let [vector, float, uint] = [VECTOR, Type::FLOAT, Type::UINT].map(|ty| module.ty(ty));
        let array = module.declare(Op::TypeRuntimeArray, 0, &[vector]);
        module.decorate(array, Decoration::ArrayStride, &[size_of::<[f32; 4]>() as u32]);
        let block = module.structure(&[(array, 0)]);
        module.decorate(block, Decoration::Block, &[]);

        let pixel = module.built_in(BuiltIn::FragCoord, VECTOR);
        let column = module.value(Op::CompositeExtract, float, &[pixel, 0]);
        let (column, zero) = (module.value(Op::ConvertFToU, uint, &[column]), module.uint(0));
        for location in locations {
            let input = module.interface_variable(
                StorageClass::Input,
                vector,
                (Decoration::Location, location),
            );
            module.decorate(input, Decoration::Flat, &[]);
            let buffer =
                module.resource(StorageClass::StorageBuffer, block, Some(record_slot(location)));
            let pointer = module.pointer(StorageClass::StorageBuffer, vector);
            let element = module.value(Op::AccessChain, pointer, &[buffer, zero, column]);
            copy(module, vector, input, element);
        }
    })
}

/// A vertex shader that runs `words`, passes its position on as the attribute at [`POSITION`], and
/// takes the real one from there. So each vertex can be seen, wherever the shader would put it.
pub(crate) fn wrapped_vertex(words: &[u32]) -> Vec<u32> {
    try_wrapped_vertex(words)
        .expect("a case's vertex shader has a block that starts with its position")
}

fn try_wrapped_vertex(words: &[u32]) -> Option<Vec<u32>> {
    let (original, instructions) = (Module::parse(words).ok()?, instruction::split(words).ok()?);
    let find = |is_wanted: &dyn Fn(&instruction::Instruction<'_>) -> bool| {
        instructions.iter().find(|it| is_wanted(it))
    };
    let (block, ty) = original.position_block()?;
    let vector = original.types.part(ty, 0)?.0;
    let integer = find(&|it| it.op == Op::TypeInt && it.operands[0] == u32::BITS)?.id;
    let inner = find(&|it| it.id == original.entry)?;

    let mut module = Assembler::after(original.bound as Id);
    let outer = module.id();
    module.emit(Op::Function, &[inner.ty, outer, 0, inner.operands[1]]);
    let here = (Decoration::Location, POSITION);
    let [input, output] = [StorageClass::Input, StorageClass::Output]
        .map(|it| module.interface_variable(it, vector, here));
    one_block(&mut module, ExecutionModel::Vertex, |module| {
        module.value(Op::FunctionCall, inner.ty, &[inner.id]);
        let (zero, pointer) = (
            module.declare(Op::Constant, integer, &[0]),
            module.pointer(StorageClass::Output, vector),
        );
        let position = module.value(Op::AccessChain, pointer, &[block, zero]);
        copy(module, vector, position, output);
        copy(module, vector, input, position);
    });

    let start =
        |is_wanted: fn(Op) -> bool| find(&|it| is_wanted(it.op)).map(|it| it.origin.0 as usize);
    let entry_point = start(|op| op == Op::EntryPoint)?;
    let entry_end = entry_point + (words[entry_point] >> u16::BITS) as usize;
    let (types, functions) = (start(Op::is_type)?, start(|op| op == Op::Function)?);
    let mut wrapped = [
        &words[..entry_end],
        &[input, output],
        &words[entry_end..types],
        &module.annotations,
        &words[types..functions],
        &module.globals,
        &words[functions..],
        &module.code,
    ]
    .concat();
    wrapped[entry_point] += 2 << u16::BITS;
    wrapped[entry_point + 2] = outer;
    for mode in instructions.iter().filter(|it| it.op == Op::ExecutionMode) {
        // It follows the entry point, which has grown by two words.
        wrapped[mode.origin.0 as usize + 2 + 1] = outer;
    }
    wrapped[HEADER_WORDS - 2] = module.id();
    Some(wrapped)
}
