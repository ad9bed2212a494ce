//! Reads a module into types, constants, variables and functions.

use std::collections::{HashMap, HashSet};

use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};

use crate::image::ViewType;
use crate::instruction::{self, GLSL, Id, Instruction, TRINARY, string};
use crate::operation::{self, Operands};
use crate::scalar::ScalarType;
use crate::stop::Stop;
use crate::types::{Kind, Set, Types};
use crate::values::Values;

pub(crate) struct Module<'a> {
    pub(crate) model: ExecutionModel,
    pub(crate) entry: Id,
    pub(crate) workgroup_size: [u32; 3],
    pub(crate) uses_subgroups: bool,
    pub(crate) types: Types,
    pub(crate) constants: Values,
    pub(crate) bound: usize,
    /// Those outside functions.
    pub(crate) variables: Vec<Instruction<'a>>,
    pub(crate) functions: HashMap<Id, Function<'a>>,
    /// The ids that some instruction of a function may read.
    pub(crate) used: Vec<bool>,
}

pub(crate) struct Function<'a> {
    pub(crate) parameters: Vec<Id>,
    /// Each construct's blocks come before its merge block, and a loop's continue target after its
    /// body.
    pub(crate) blocks: Vec<Block<'a>>,
    /// The index of each label's block.
    pub(crate) order: HashMap<Id, usize>,
}

pub(crate) struct Block<'a> {
    pub(crate) label: Id,
    pub(crate) phis: Vec<Instruction<'a>>,
    pub(crate) body: Vec<Instruction<'a>>,
    pub(crate) terminator: Instruction<'a>,
    /// Its structural successors: the merge block and continue target, if any, then the branch
    /// targets.
    successors: Vec<Id>,
}

/// A scalar of a stage's input or output: its location and its component.
pub(crate) type Channel = (u32, usize);

impl<'a> Module<'a> {
    pub(crate) fn parse(words: &'a [u32]) -> Result<Self, Stop> {
        let (instructions, bound) = (instruction::split(words)?, words[3] as usize);
        let mut module = Self {
            model: ExecutionModel::GLCompute,
            entry: 0,
            workgroup_size: [1; 3],
            uses_subgroups: false,
            types: Types::new(bound),
            constants: Values::new(bound),
            bound,
            variables: Vec::new(),
            functions: HashMap::new(),
            used: vec![false; bound],
        };
        let globals = instructions.iter().take_while(|it| it.op != Op::Function).count();
        instructions[..globals].iter().try_for_each(|it| module.global(*it))?;
        for function in instructions[globals..].split_inclusive(|it| it.op == Op::FunctionEnd) {
            module.function(function);
        }
        Ok(module)
    }

    fn global(&mut self, instruction: Instruction<'a>) -> Result<(), Stop> {
        let Instruction { op, ty, id, operands, .. } = instruction;
        self.types.define(id, ty);
        match (op, operands) {
            (Op::EntryPoint, &[model, entry, ..]) if self.entry == 0 => {
                self.model = ExecutionModel::from_u32(model).ok_or(Stop::unsupported(op))?;
                self.entry = entry;
            }
            (Op::ExecutionMode, &[_, mode, ref rest @ ..]) => self.mode(mode, rest)?,
            (Op::Capability, &[capability]) => {
                let subgroups =
                    Capability::GroupNonUniform as u32..Capability::GroupNonUniformQuad as u32;
                self.uses_subgroups |= subgroups.contains(&capability);
            }
            (Op::Decorate, [id, rest @ ..]) => self.types.decorate(*id, None, rest),
            (Op::MemberDecorate, [id, member, rest @ ..]) => {
                self.types.decorate(*id, Some(*member), rest)
            }
            // Its size is all that a structure needs, until the pointer is declared in full.
            (Op::TypeForwardPointer, &[pointer, _]) => {
                self.types.declare(pointer, Kind::Pointer(StorageClass::PhysicalStorageBuffer, 0))
            }
            (Op::Variable, _) => self.variables.push(instruction),
            (Op::SpecConstantOp, [op, operands @ ..]) => {
                let op = Op::from_u32(*op).ok_or(Stop::unsupported(op))?;
                self.constant(Instruction { op, operands, ..instruction })?;
            }
            _ if op.is_constant() || op == Op::Undef => self.constant(instruction)?,
            _ if op.is_type() => self.types.declare(id, self.kind(op, operands)?),
            (Op::ExtInstImport, name) if name == string(GLSL) => {
                self.types.declare(id, Kind::Set(Set::Glsl))
            }
            (Op::ExtInstImport, name) if name == string(TRINARY) => {
                self.types.declare(id, Kind::Set(Set::Trinary))
            }
            (Op::Extension | Op::ExtInstImport | Op::MemoryModel, _) => {}
            _ if op.is_debug() => {}
            _ => return Err(Stop::unsupported(op)),
        }
        Ok(())
    }

    fn mode(&mut self, mode: u32, operands: &[u32]) -> Result<(), Stop> {
        use ExecutionMode::*;
        match (ExecutionMode::from_u32(mode), operands) {
            (Some(LocalSize), &[x, y, z]) => self.workgroup_size = [x, y, z],
            (Some(DenormPreserve), &[width]) => {
                self.types.controls_mut(width).denorm_preserve = true
            }
            (Some(RoundingModeRTE), &[width]) => {
                self.types.controls_mut(width).rounds_to_even = true
            }
            (Some(SignedZeroInfNanPreserve), &[width]) => {
                self.types.controls_mut(width).signed_zero_inf_nan_preserve = true;
            }
            (Some(OriginUpperLeft | MaximallyReconvergesKHR | DerivativeGroupLinearKHR), _) => {}
            (other, _) => return Err(Stop::unsupported(other)),
        }
        Ok(())
    }

    fn constant(&mut self, instruction: Instruction<'a>) -> Result<(), Stop> {
        let (types, values, mut scalars) = (&self.types, &self.constants, Vec::new());
        operation::evaluate(
            Operands { instruction: &instruction, types, values, lane: 0 },
            &mut scalars,
        )?;
        if self.built_in(instruction.id) == Some(BuiltIn::WorkgroupSize) {
            for (size, scalar) in self.workgroup_size.iter_mut().zip(&scalars) {
                *size = scalar.bits()? as u32;
            }
        }
        self.constants.set_constant(instruction.id, scalars);
        Ok(())
    }

    fn kind(&self, op: Op, operands: &[u32]) -> Result<Kind, Stop> {
        Ok(match (op, operands) {
            (Op::TypeVoid | Op::TypeFunction, _) => Kind::Other,
            (Op::TypeBool, _) => Kind::Scalar(ScalarType::Bool),
            (Op::TypeInt, &[width, _]) => Kind::Scalar(ScalarType::Int(width)),
            (Op::TypeFloat, &[width]) => Kind::Scalar(ScalarType::Float(width)),
            (Op::TypeVector, &[element, count]) => Kind::Vector(element, count as usize),
            (Op::TypeMatrix, &[column, count]) => Kind::Matrix(column, count as usize),
            (Op::TypeArray, &[element, length]) => {
                Kind::Array(element, Some(self.constants.get(length, 0)[0].bits()? as usize))
            }
            (Op::TypeRuntimeArray, &[element]) => Kind::Array(element, None),
            (Op::TypeStruct, members) => Kind::Struct(members.to_vec()),
            (Op::TypePointer, &[class, pointee]) => {
                Kind::Pointer(StorageClass::from_u32(class).ok_or(Stop::unsupported(op))?, pointee)
            }
            (Op::TypeImage, &[_, dim, _, arrayed, 0, sampled, _]) => {
                let view_type = ViewType::ALL
                    .into_iter()
                    .find(|view_type| view_type.operands() == [dim, arrayed]);
                Kind::Image {
                    view_type: view_type.ok_or(Stop::unsupported(op))?,
                    is_storage: sampled == 2,
                }
            }
            (Op::TypeSampledImage, &[image]) => self.types.kind(image).clone(),
            _ => return Err(Stop::unsupported(op)),
        })
    }

    fn function(&mut self, instructions: &[Instruction<'a>]) {
        for instruction in instructions {
            self.types.define(instruction.id, instruction.ty);
            for &word in instruction.operands.iter().filter(|&&word| (word as usize) < self.bound) {
                self.used[word as usize] = true;
            }
        }
        let code = &instructions[1..instructions.len() - 1];
        let parameters: Vec<_> =
            code.iter().take_while(|it| it.op == Op::FunctionParameter).map(|it| it.id).collect();
        let blocks = code[parameters.len()..].chunk_by(|_, next| next.op != Op::Label);
        let blocks = structured_order(blocks.map(|block| self.block(block)).collect());
        let order = blocks.iter().enumerate().map(|(index, block)| (block.label, index)).collect();
        self.functions.insert(instructions[0].id, Function { parameters, blocks, order });
    }

    fn block(&self, instructions: &[Instruction<'a>]) -> Block<'a> {
        let (label, terminator) = (instructions[0].id, instructions[instructions.len() - 1]);
        let mut block = Block { label, phis: vec![], body: vec![], terminator, successors: vec![] };
        for &instruction in &instructions[1..] {
            let words = instruction.operands;
            match instruction.op {
                Op::Phi => block.phis.push(instruction),
                Op::SelectionMerge | Op::Branch => block.successors.push(words[0]),
                Op::LoopMerge => block.successors.extend(&words[..2]),
                Op::BranchConditional => block.successors.extend(&words[1..3]),
                Op::Switch => {
                    block.successors.push(words[1]);
                    block.successors.extend(self.cases(&instruction).map(|(_, label)| label));
                }
                op if op.is_debug() || instruction.origin == terminator.origin => {}
                _ => block.body.push(instruction),
            }
        }
        block
    }

    /// The values of a switch, each with its label.
    pub(crate) fn cases(&self, switch: &Instruction<'a>) -> impl Iterator<Item = (u64, Id)> {
        let number = self.types.number(switch.operands[0]);
        switch.operands[2..].chunks(if number.width() == 64 { 3 } else { 2 }).map(move |case| {
            let high = if let [_, high, _] = *case { u64::from(high) << u32::BITS } else { 0 };
            ((high | u64::from(case[0])) & number.mask(), case[case.len() - 1])
        })
    }

    pub(crate) fn built_in(&self, id: Id) -> Option<BuiltIn> {
        BuiltIn::from_u32(self.types.decoration(id, Decoration::BuiltIn)?)
    }

    /// The variables of a storage class, each with the type that it holds.
    pub(crate) fn variables_in(&self, class: StorageClass) -> impl Iterator<Item = (Id, Id)> {
        let all =
            self.variables.iter().map(|variable| (variable.id, self.types.pointee(variable.id)));
        all.filter(move |(_, (own, _))| *own == class).map(|(id, (_, ty))| (id, ty))
    }

    /// The output that starts with a vertex's position, and its type.
    pub(crate) fn position_block(&self) -> Option<(Id, Id)> {
        self.variables_in(StorageClass::Output).find(|&(_, ty)| {
            self.types.member_decoration(ty, 0, Decoration::BuiltIn)
                == Some(BuiltIn::Position as u32)
        })
    }

    /// The channel and the type of each scalar of an input or an output that has a location.
    pub(crate) fn channels(&self, variable: Id) -> Vec<(Channel, ScalarType)> {
        let mut channels = Vec::new();
        let is_second_source = self.types.decoration(variable, Decoration::Index) == Some(1);
        if let Some(mut location) =
            self.types.decoration(variable, Decoration::Location).filter(|_| !is_second_source)
        {
            let first =
                self.types.decoration(variable, Decoration::Component).unwrap_or(0) as usize;
            let mut pending = vec![self.types.pointee(variable).1];
            while let Some(ty) = pending.pop() {
                if let Kind::Scalar(_) | Kind::Vector(..) = self.types.kind(ty) {
                    let components = first..first + self.types.scalars(ty);
                    channels.extend(components.map(|k| ((location, k), self.types.number(ty))));
                    location += 1;
                } else {
                    pending.extend(self.types.parts(ty).collect::<Vec<_>>().iter().rev());
                }
            }
        }
        channels
    }
}

/// The reverse of a postorder that visits merge blocks and continue targets first.
fn structured_order(blocks: Vec<Block<'_>>) -> Vec<Block<'_>> {
    let entry = blocks[0].label;
    let mut blocks: HashMap<_, _> = blocks.into_iter().map(|block| (block.label, block)).collect();
    let (mut order, mut seen, mut path) = (Vec::new(), HashSet::from([entry]), vec![entry]);
    while let Some(&label) = path.last() {
        match blocks[&label].successors.iter().find(|&&next| seen.insert(next)) {
            Some(&next) => path.push(next),
            None => order.extend(path.pop().and_then(|label| blocks.remove(&label))),
        }
    }
    order.reverse();
    order
}
