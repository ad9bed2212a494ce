//! The instructions of a module, as they stand in its words.

use spirv::Op;

use crate::scalar::Origin;
use crate::stop::Stop;

pub(crate) type Id = u32;

pub(crate) const HEADER_WORDS: usize = 5;

/// The names of the sets of extended instructions.
pub(crate) const GLSL: &str = "GLSL.std.450";
pub(crate) const TRINARY: &str = "SPV_AMD_shader_trinary_minmax";

/// One instruction. The type and the id are zero where it has none.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction<'a> {
    pub(crate) op: Op,
    pub(crate) origin: Origin,
    pub(crate) ty: Id,
    pub(crate) id: Id,
    pub(crate) operands: &'a [u32],
}

pub(crate) fn split(words: &[u32]) -> Result<Vec<Instruction<'_>>, Stop> {
    let mut instructions = Vec::new();
    let mut offset = HEADER_WORDS;
    while let Some(&first) = words.get(offset) {
        let (length, opcode) = (first as usize >> u16::BITS, first & u32::from(u16::MAX));
        let op =
            Op::from_u32(opcode).ok_or_else(|| Stop::Unsupported(format!("opcode {opcode}")))?;
        let (ty, id, operands) = match &words[offset + 1..offset + length] {
            all if has_no_result(op) => (0, 0, all),
            [id, rest @ ..] if has_untyped_result(op) => (0, *id, rest),
            [ty, id, rest @ ..] => (*ty, *id, rest),
            _ => return Err(Stop::unsupported(op)),
        };
        instructions.push(Instruction { op, origin: Origin(offset as u32), ty, id, operands });
        offset += length;
    }
    Ok(instructions)
}

/// The words of a literal string.
pub(crate) fn string(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// Whether an opcode lies in a family that is numbered in a row.
pub(crate) fn is_in_range(op: Op, first: Op, last: Op) -> bool {
    (first as u32..=last as u32).contains(&(op as u32))
}

fn has_untyped_result(op: Op) -> bool {
    op.is_type() || matches!(op, Op::Label | Op::ExtInstImport)
}

fn has_no_result(op: Op) -> bool {
    use Op::*;
    op.is_annotation()
        || op.is_debug()
        || matches!(op, Capability | Extension | MemoryModel | EntryPoint | ExecutionMode)
        || matches!(op, ExecutionModeId | TypeForwardPointer | FunctionEnd | Nop)
        || matches!(op, SelectionMerge | LoopMerge | Branch | BranchConditional | Switch)
        || matches!(op, Return | ReturnValue | Kill | TerminateInvocation | Unreachable)
        || matches!(op, Store | AtomicStore | ImageWrite | CopyMemory)
        || matches!(op, ControlBarrier | MemoryBarrier | DemoteToHelperInvocation)
}
