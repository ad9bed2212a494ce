//! An index of a module, made in one pass over its words.
//!
//! The pass checks the word count of every instruction, gathers the preamble (entry points, names
//! and decorations), and records where each function and block lies. It decodes no type, constant or
//! function body: the translator does that, and only for the code that it reaches.

mod capabilities;
mod decorations;
mod functions;
mod instruction;
mod preamble;

use std::ops::Range;

use lanefold_entity::{Arena, entity};
use rustc_hash::FxHashMap;
use spirv::{Capability, ExecutionModel, Op};

pub(crate) use self::decorations::{DecorationEntry, Decorations};
pub(crate) use self::instruction::{Id, Instruction, LiteralString, Offset, Operands};
use crate::error::{Error, Result, invalid};

entity! { pub(crate) struct Function = "function"; }
entity! { pub(crate) struct Block = "block"; }

pub(crate) struct Module<'a> {
    words: &'a [u32],
    symbols: Vec<Symbol>,
    names: Vec<Offset>,
    capabilities: Vec<Capability>,
    /// Types, constants and global variables.
    pub(crate) globals: Range<Offset>,
    pub(crate) entry_points: Vec<EntryPoint<'a>>,
    /// Every `OpExecutionMode` and `OpExecutionModeId`.
    pub(crate) modes: Vec<Instruction<'a>>,
    /// The pieces of each embedded source text, by the id of the file's name.
    pub(crate) sources: FxHashMap<Id, Vec<LiteralString<'a>>>,
    pub(crate) decorations: Decorations,
    pub(crate) functions: Arena<Function, FunctionData>,
    pub(crate) blocks: Arena<Block, BlockData>,
}

pub(crate) struct EntryPoint<'a> {
    pub(crate) instruction: Instruction<'a>,
    pub(crate) model: ExecutionModel,
    pub(crate) function: Id,
    pub(crate) name: LiteralString<'a>,
    pub(crate) interface: Operands<'a>,
}

#[derive(Clone, Copy)]
pub(crate) struct FunctionData {
    pub(crate) start: Offset,
    /// The first block; a function that is only declared has none.
    pub(crate) entry: Option<Block>,
}

#[derive(Clone, Copy)]
pub(crate) struct BlockData {
    pub(crate) label: Id,
    pub(crate) function: Function,
    /// The instruction after the label.
    pub(crate) start: Offset,
    /// The merge instruction if there is one, or else the terminator.
    pub(crate) end: Offset,
    pub(crate) terminator: Offset,
}

/// The extended instruction sets that the translator tells apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum InstructionSet {
    Glsl,
    TrinaryMinMax,
    Ballot,
    GcnShader,
    ExplicitVertex,
    DebugInfo,
    /// Any other set that has no bearing on what the shader does.
    NonSemantic,
    /// Any set beyond those, and the instruction that imports it.
    Unsupported(Offset),
}

/// What an id names, among the things that allow forward references.
#[derive(Clone, Copy)]
enum Symbol {
    None,
    Function(Function),
    Block(Block),
    String(Offset),
    Set(InstructionSet),
}

impl<'a> Module<'a> {
    pub(crate) fn read(words: &'a [u32]) -> Result<Self> {
        let bound = preamble::read_header(words)?;
        let mut module = Self {
            words,
            symbols: vec![Symbol::None; bound],
            names: vec![0; bound],
            capabilities: Vec::new(),
            globals: 0..0,
            entry_points: Vec::new(),
            modes: Vec::new(),
            sources: FxHashMap::default(),
            decorations: Decorations::new(bound),
            functions: Arena::new(),
            blocks: Arena::new(),
        };
        module.globals.start = module.read_preamble()?;
        module.globals.end = module.index_functions()?;
        Ok(module)
    }

    pub(crate) fn declares(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    /// Adds to `error` the unsupported capabilities that the module declares, its likely cause.
    #[cold]
    pub(crate) fn name_capabilities(&self, error: Error) -> Error {
        capabilities::name_unsupported(&self.capabilities, error)
    }

    /// Whether the module has a type for IEEE 754 floats of this width.
    pub(crate) fn declares_float(&self, bits: u32) -> bool {
        let read = |offset| self.instruction(offset).ok().filter(|_| offset < self.globals.end);
        std::iter::successors(read(self.globals.start), |it| read(it.end()))
            .any(|it| it.is(Op::TypeFloat) && it.operands.0.get(1..) == Some(&[bits]))
    }

    /// One more than the largest id.
    pub(crate) fn bound(&self) -> usize {
        self.symbols.len()
    }

    #[inline]
    pub(crate) fn instruction(&self, offset: Offset) -> Result<Instruction<'a>> {
        Instruction::read(self.words, offset)
    }

    #[inline]
    pub(crate) fn block(&self, id: Id) -> Result<Block> {
        match self.symbols.get(id.index()) {
            Some(&Symbol::Block(block)) => Ok(block),
            _ => Err(invalid!("{id} is not a label")),
        }
    }

    pub(crate) fn function(&self, id: Id) -> Result<Function> {
        match self.symbols.get(id.index()) {
            Some(&Symbol::Function(function)) => Ok(function),
            _ => Err(invalid!("{id} is not a function")),
        }
    }

    pub(crate) fn string(&self, id: Id) -> Result<LiteralString<'a>> {
        match self.symbols.get(id.index()) {
            Some(&Symbol::String(offset)) => self.string_after_id(offset),
            _ => Err(invalid!("{id} is not a string")),
        }
    }

    pub(crate) fn instruction_set(&self, id: Id) -> Result<InstructionSet> {
        match self.symbols.get(id.index()) {
            Some(&Symbol::Set(set)) => Ok(set),
            _ => Err(invalid!("{id} is not an extended instruction set")),
        }
    }

    /// What `OpName` calls `id`.
    pub(crate) fn name(&self, id: Id) -> Option<LiteralString<'a>> {
        let offset = *self.names.get(id.index()).filter(|&&offset| offset != 0)?;
        self.string_after_id(offset).ok()
    }

    /// The string of the instruction at `offset`, which has an id and then that.
    pub(crate) fn string_after_id(&self, offset: Offset) -> Result<LiteralString<'a>> {
        let mut operands = self.instruction(offset)?.operands;
        operands.id()?;
        operands.string()
    }

    fn define_symbol(&mut self, id: Id, define_symbol: Symbol) -> Result<()> {
        match self.symbols.get_mut(id.index()) {
            Some(slot @ Symbol::None) => *slot = define_symbol,
            Some(_) => return Err(invalid!("{id} is defined twice")),
            None => return Err(invalid!("{id} is beyond the module's id bound")),
        }
        Ok(())
    }
}
