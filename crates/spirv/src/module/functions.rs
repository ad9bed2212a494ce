//! Where each function and block lies, and which variables a call tree names.

use rustc_hash::FxHashSet;
use spirv::Op;

use super::{Block, BlockData, Function, FunctionData, Id, Instruction, Module, Offset, Symbol};
use crate::error::{Result, ensure, invalid};

impl<'a> Module<'a> {
    /// Finds every function and block, and returns where the first function starts.
    pub(super) fn index_functions(&mut self) -> Result<Offset> {
        let mut cursor = Cursor::Outside;
        let mut offset = self.globals.start;
        while (offset as usize) < self.words.len() {
            let instruction = self.instruction(offset)?;
            if is_structural(instruction) {
                cursor =
                    self.step(cursor, instruction).map_err(|error| instruction.locate(error))?;
            }
            offset = instruction.end();
        }
        ensure!(matches!(cursor, Cursor::Outside), "the module ends in the middle of a function");
        Ok(self.functions.values().next().map_or(offset, |function| function.start))
    }

    fn step(&mut self, cursor: Cursor, instruction: Instruction<'a>) -> Result<Cursor> {
        let Instruction { offset, mut operands, .. } = instruction;
        Ok(match (instruction.op()?, cursor) {
            (Op::Function, Cursor::Outside) => {
                let function = self.functions.push(FunctionData { start: offset, entry: None });
                let (_result_type, id) = (operands.id()?, operands.id()?);
                self.define_symbol(id, Symbol::Function(function))?;
                Cursor::BetweenBlocks(function)
            }
            (Op::FunctionEnd, Cursor::BetweenBlocks(_)) => Cursor::Outside,
            (Op::Label, Cursor::BetweenBlocks(function)) => {
                let (label, start) = (operands.id()?, instruction.end());
                let data = BlockData { label, function, start, end: start, terminator: start };
                let block = self.blocks.push(data);
                self.functions[function].entry.get_or_insert(block);
                self.define_symbol(label, Symbol::Block(block))?;
                Cursor::InBlock(block, None)
            }
            (Op::Function | Op::FunctionEnd | Op::Label, Cursor::InBlock(block, _)) => {
                return Err(invalid!("block {} has no terminator", self.blocks[block].label));
            }
            (Op::SelectionMerge | Op::LoopMerge, Cursor::InBlock(block, merge)) => {
                ensure!(merge.is_none(), "the block has a merge instruction already");
                Cursor::InBlock(block, Some(offset))
            }
            (_, Cursor::InBlock(block, merge)) => {
                let data = &mut self.blocks[block];
                (data.end, data.terminator) = (merge.unwrap_or(offset), offset);
                Cursor::BetweenBlocks(data.function)
            }
            _ => return Err(invalid!("it is out of place")),
        })
    }

    /// The variables that `function` and its callees statically use, and some other ids.
    pub(crate) fn statically_used(&self, function: Id) -> Result<FxHashSet<Id>> {
        let mut named = FxHashSet::from_iter([function]);
        let mut work = vec![function];
        while let Some(function) = work.pop() {
            let mut instruction =
                self.instruction(self.functions[self.function(function)?].start)?;
            while !instruction.is(Op::FunctionEnd) {
                let words = instruction.operands.0;
                let ids = match instruction.op() {
                    Ok(Op::Store | Op::AtomicStore | Op::CopyMemory | Op::ReturnValue) => 0..2,
                    Ok(Op::Load | Op::ArrayLength | Op::ImageTexelPointer | Op::CopyObject) => 2..3,
                    Ok(Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain) => 2..3,
                    Ok(
                        Op::FunctionCall | Op::Select | Op::Phi | Op::PtrEqual | Op::PtrNotEqual,
                    ) => 2..words.len(),
                    Ok(Op::InBoundsPtrAccessChain | Op::Bitcast | Op::BufferPointerEXT) => 2..3,
                    Ok(Op::CopyMemorySized) => 0..2,
                    Ok(Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR) => 3..4,
                    Ok(Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR) => 3..4,
                    Ok(Op::UntypedArrayLengthKHR | Op::UntypedImageTexelPointerEXT) => 3..4,
                    Ok(Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT) => 2..3,
                    _ if (Op::AtomicLoad as u16..=Op::AtomicXor as u16)
                        .contains(&instruction.opcode) =>
                    {
                        2..3
                    }
                    _ => 0..0,
                };
                for &word in words.iter().take(ids.end).skip(ids.start) {
                    let is_function =
                        matches!(self.symbols.get(word as usize), Some(Symbol::Function(_)));
                    if named.insert(Id(word)) && is_function {
                        work.push(Id(word));
                    }
                }
                instruction = self.instruction(instruction.end())?;
            }
        }
        Ok(named)
    }
}

/// The state of the scan over functions and blocks.
#[derive(Clone, Copy)]
enum Cursor {
    Outside,
    BetweenBlocks(Function),
    /// In a block, perhaps past its merge instruction.
    InBlock(Block, Option<Offset>),
}

/// Whether `instruction` begins or ends a function or a block, or declares a merge.
#[inline]
fn is_structural(instruction: Instruction<'_>) -> bool {
    const OTHERS: [Op; 6] = [
        Op::Function,
        Op::FunctionEnd,
        Op::TerminateInvocation,
        Op::EmitMeshTasksEXT,
        Op::IgnoreIntersectionKHR,
        Op::TerminateRayKHR,
    ];
    (Op::LoopMerge as u16..=Op::Unreachable as u16).contains(&instruction.opcode)
        || OTHERS.iter().any(|&op| instruction.is(op))
}
