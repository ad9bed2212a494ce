//! The header and the preamble: capabilities, entry points, debug strings and decorations.

use spirv::{AddressingModel, Capability, ExecutionModel, Op};

use super::{
    EntryPoint, Id, Instruction, InstructionSet, LiteralString, Module, Offset, Symbol,
    capabilities,
};
use crate::error::{Result, invalid, too_large, unsupported};
use crate::limits;

const HEADER_WORDS: Offset = 5;

/// Checks the header and returns the id bound.
pub(super) fn read_header(words: &[u32]) -> Result<usize> {
    let &[spirv::MAGIC_NUMBER, version, _generator, bound, _schema, ..] = words else {
        let error = invalid!("the input does not start with a SPIR-V header");
        return Err(error.with_remedy("give a SPIR-V binary"));
    };
    let [_, major, minor, _] = version.to_be_bytes();
    if major != 1 || minor > 6 {
        return Err(unsupported!("SPIR-V {major}.{minor}").with_remedy("build for 1.0 to 1.6"));
    }
    if words.len() > limits::MODULE_WORDS {
        return Err(too_large!("the module has over {} words", limits::MODULE_WORDS));
    }
    if bound > limits::ID_BOUND {
        let error = too_large!("the id bound, {bound}, is over {}", limits::ID_BOUND);
        return Err(error.with_remedy("renumber the module with spirv-opt --compact-ids"));
    }
    Ok(bound as usize)
}

impl<'a> Module<'a> {
    /// Reads all that comes before the first type, and returns where that is.
    pub(super) fn read_preamble(&mut self) -> Result<Offset> {
        let mut offset = HEADER_WORDS;
        let mut last_source = None;
        while (offset as usize) < self.words.len() {
            let instruction = self.instruction(offset)?;
            let in_preamble = self.read_preamble_instruction(instruction, &mut last_source);
            if !in_preamble.map_err(|error| instruction.locate(error))? {
                break;
            }
            offset = instruction.end();
        }
        Ok(offset)
    }

    /// Records `instruction` and returns true, if it is one that belongs in the preamble.
    fn read_preamble_instruction(
        &mut self,
        instruction: Instruction<'a>,
        last_source: &mut Option<Id>,
    ) -> Result<bool> {
        let mut operands = instruction.operands;
        match instruction.op()? {
            Op::Name => {
                if let Some(name) = self.names.get_mut(operands.id()?.index()) {
                    *name = instruction.offset;
                }
            }
            op @ (Op::Decorate
            | Op::DecorateId
            | Op::MemberDecorate
            | Op::MemberDecorateIdEXT
            | Op::GroupDecorate
            | Op::GroupMemberDecorate) => {
                self.decorations.read(op, operands)?;
            }
            Op::Capability => {
                let capability = operands.enumerant("capability", Capability::from_u32)?;
                capabilities::check(capability)?;
                if !self.declares(capability) {
                    self.capabilities.push(capability);
                }
            }
            Op::ExtInstImport => {
                let id = operands.id()?;
                self.define_symbol(
                    id,
                    Symbol::Set(instruction_set(operands.string()?, instruction)),
                )?;
            }
            Op::MemoryModel => match operands.enumerant("addressing", AddressingModel::from_u32)? {
                AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64 => {}
                model => return Err(unsupported!("the addressing model {model:?}")),
            },
            Op::EntryPoint => {
                let model = operands.enumerant("execution model", ExecutionModel::from_u32)?;
                let (function, name) = (operands.id()?, operands.string()?);
                let interface = operands;
                self.entry_points.push(EntryPoint {
                    instruction,
                    model,
                    function,
                    name,
                    interface,
                });
            }
            Op::ExecutionMode | Op::ExecutionModeId => self.modes.push(instruction),
            Op::String => self.define_symbol(operands.id()?, Symbol::String(instruction.offset))?,
            op @ (Op::Source | Op::SourceContinued) => {
                if op == Op::Source {
                    let (_language, _version) = (operands.word()?, operands.word()?);
                    *last_source = operands.optional_id();
                }
                if let Some(file) = *last_source
                    && !operands.is_empty()
                {
                    self.sources.entry(file).or_default().push(operands.string()?);
                }
            }
            Op::Nop
            | Op::Extension
            | Op::SourceExtension
            | Op::MemberName
            | Op::ModuleProcessed
            | Op::DecorationGroup
            | Op::DecorateString
            | Op::MemberDecorateString => {}
            _ => return Ok(false),
        }
        Ok(true)
    }
}

fn instruction_set(name: LiteralString<'_>, import: Instruction<'_>) -> InstructionSet {
    const SETS: [(&str, InstructionSet); 8] = [
        ("GLSL.std.450", InstructionSet::Glsl),
        ("SPV_AMD_shader_trinary_minmax", InstructionSet::TrinaryMinMax),
        ("SPV_AMD_shader_ballot", InstructionSet::Ballot),
        ("SPV_AMD_gcn_shader", InstructionSet::GcnShader),
        ("SPV_AMD_shader_explicit_vertex_parameter", InstructionSet::ExplicitVertex),
        ("NonSemantic.Shader.DebugInfo.100", InstructionSet::DebugInfo),
        ("OpenCL.DebugInfo.100", InstructionSet::NonSemantic),
        ("DebugInfo", InstructionSet::NonSemantic),
    ];
    match SETS.iter().find(|(known, _)| name.is(known)) {
        Some(&(_, set)) => set,
        None if name.starts_with("NonSemantic.") => InstructionSet::NonSemantic,
        None => InstructionSet::Unsupported(import.offset),
    }
}
