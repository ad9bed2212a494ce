//! The shader that a script gets without writing it, assembled here so that it needs no tool.

use spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionModel, MemoryModel, Op, StorageClass,
};

type Instructions<'a> = &'a [(Op, &'a [u32])];

const VERSION_1_0: u32 = 0x0001_0000;
const NAME: u32 = u32::from_le_bytes(*b"main");

/// The ids that every module has. A shader's own lie between them and `BOUND`.
const MAIN: u32 = 1;
const VOID: u32 = 2;
const SIGNATURE: u32 = 3;
const ENTRY: u32 = 4;
const BOUND: u32 = 16;

/// `PASSTHROUGH`, which copies the `vec4` at location 0 to the position.
pub(crate) fn passthrough() -> Vec<u32> {
    let [input, position, float, vec4, to_input, to_output, value] =
        std::array::from_fn(|index| ENTRY + 1 + index as u32);
    module(
        &[
            (Op::EntryPoint, &[ExecutionModel::Vertex as u32, MAIN, NAME, 0, input, position]),
            (Op::Decorate, &[input, Decoration::Location as u32, 0]),
            (Op::Decorate, &[position, Decoration::BuiltIn as u32, BuiltIn::Position as u32]),
            (Op::TypeFloat, &[float, 32]),
            (Op::TypeVector, &[vec4, float, 4]),
            (Op::TypePointer, &[to_input, StorageClass::Input as u32, vec4]),
            (Op::TypePointer, &[to_output, StorageClass::Output as u32, vec4]),
            (Op::Variable, &[to_input, input, StorageClass::Input as u32]),
            (Op::Variable, &[to_output, position, StorageClass::Output as u32]),
        ],
        &[(Op::Load, &[vec4, value, input]), (Op::Store, &[position, value])],
    )
}

fn module(declarations: Instructions<'_>, body: Instructions<'_>) -> Vec<u32> {
    let parts: [Instructions<'_>; 5] = [
        &[
            (Op::Capability, &[Capability::Shader as u32]),
            (Op::MemoryModel, &[AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32]),
        ],
        declarations,
        &[
            (Op::TypeVoid, &[VOID]),
            (Op::TypeFunction, &[SIGNATURE, VOID]),
            (Op::Function, &[VOID, MAIN, 0, SIGNATURE]),
            (Op::Label, &[ENTRY]),
        ],
        body,
        &[(Op::Return, &[]), (Op::FunctionEnd, &[])],
    ];
    let mut words = vec![spirv::MAGIC_NUMBER, VERSION_1_0, 0, BOUND, 0];
    for &(op, operands) in parts.into_iter().flatten() {
        words.push((operands.len() as u32 + 1) << u16::BITS | op as u32);
        words.extend(operands);
    }
    words
}
