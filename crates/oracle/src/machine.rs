//! Runs a workgroup, or a subgroup of another stage, with all its lanes in lockstep.
//!
//! Blocks stand in structured order, and the first block at which lanes wait runs next. So lanes
//! that diverge at a construct reconverge at its merge block, and where one case falls into
//! another.

mod atomic;
mod image;
mod memory;
mod pointer;
mod quad;
mod state;
mod subgroup;
mod texel;

use std::collections::BTreeMap;

use spirv::{Op, Scope};

use crate::instruction::{Id, Instruction, is_in_range};
use crate::module::Block;
use crate::operation::{self, Operands};
use crate::scalar::Scalar;
use crate::stop::Stop;
pub(crate) use state::{LaneState, LaunchState, Machine};

impl Machine<'_, '_> {
    pub(crate) fn run(&mut self) -> Result<(), Stop> {
        self.call(self.module.entry, 0, (0..self.lanes.len()).collect()).map(drop)
    }

    /// Runs a function whose value goes to `result`, and gives the lanes that return.
    fn call(&mut self, function: Id, result: Id, lanes: Vec<usize>) -> Result<Vec<usize>, Stop> {
        let function = &self.module.functions[&function];
        let (mut waiting, mut returned) = (BTreeMap::from([(0, lanes)]), Vec::new());
        while let Some((index, mut lanes)) = waiting.pop_first() {
            let block = &function.blocks[index];
            lanes.sort_unstable();
            self.evaluate_phis(block, &lanes);
            for instruction in &block.body {
                self.step(instruction, &mut lanes).map_err(|stop| stop.at(instruction.origin))?;
            }
            self.count_steps(lanes.len())?;
            for lane in lanes {
                self.lanes[lane].predecessor = block.label;
                match self.terminate(&block.terminator, result, lane) {
                    Ok(Some(label)) => {
                        waiting.entry(function.order[&label]).or_default().push(lane)
                    }
                    Ok(None) if self.lanes[lane].state == LaneState::Discarded => {}
                    Ok(None) => returned.push(lane),
                    Err(stop) => self.abandon(lane, stop.at(block.terminator.origin))?,
                }
            }
        }
        returned.sort_unstable();
        Ok(returned)
    }

    /// Gives the phis of a block their values, all at once.
    fn evaluate_phis(&mut self, block: &Block<'_>, lanes: &[usize]) {
        block.phis.iter().for_each(|phi| self.reserve(phi.id));
        let mut taken = Vec::new();
        for &lane in lanes {
            for phi in &block.phis {
                let edge =
                    phi.operands.chunks(2).find(|edge| edge[1] == self.lanes[lane].predecessor);
                taken.extend(self.values.get(edge.expect("a phi lists each edge")[0], lane));
            }
            let mut taken = taken.drain(..);
            for phi in &block.phis {
                self.values
                    .get_mut(phi.id, lane)
                    .iter_mut()
                    .zip(&mut taken)
                    .for_each(|(to, from)| *to = from);
            }
        }
    }

    /// The label that a lane goes to, unless it leaves the function.
    fn terminate(
        &mut self,
        terminator: &Instruction<'_>,
        result: Id,
        lane: usize,
    ) -> Result<Option<Id>, Stop> {
        let it = self.operands(terminator, lane);
        match terminator.op {
            Op::Branch => return Ok(Some(it.id(0))),
            Op::BranchConditional => {
                return Ok(Some(it.id(if it.at(0, 0).truth()? { 1 } else { 2 })));
            }
            Op::Switch => {
                let selector = it.bits(0, 0)?;
                let case = self.module.cases(terminator).find(|&(value, _)| value == selector);
                return Ok(Some(case.map_or(it.id(1), |(_, label)| label)));
            }
            Op::Return => {}
            Op::ReturnValue => self.copy(it.id(0), result, lane),
            Op::Kill | Op::TerminateInvocation => self.lanes[lane].state = LaneState::Discarded,
            _ => return Err(Stop::undefined("a lane reaches OpUnreachable")),
        }
        Ok(None)
    }

    fn step(&mut self, instruction: &Instruction<'_>, lanes: &mut Vec<usize>) -> Result<(), Stop> {
        self.count_steps(lanes.len())?;
        self.reserve(instruction.id);
        match instruction.op {
            _ if lanes.is_empty() => {}
            Op::FunctionCall => {
                let (callee, arguments) = (instruction.operands[0], &instruction.operands[1..]);
                for (&parameter, &argument) in
                    self.module.functions[&callee].parameters.iter().zip(arguments)
                {
                    self.reserve(parameter);
                    lanes.iter().for_each(|&lane| self.copy(argument, parameter, lane));
                }
                *lanes = self.call(callee, instruction.id, std::mem::take(lanes))?;
            }
            Op::ControlBarrier
                if self.operands(instruction, 0).bits(0, 0)? == Scope::Workgroup as u64 =>
            {
                if lanes.len() < self.lanes.len() {
                    return Err(Stop::undefined("only part of a workgroup reaches a barrier"));
                }
                self.barriers += 1;
            }
            Op::ControlBarrier | Op::MemoryBarrier => {}
            _ => self.step_each(instruction, lanes)?,
        }
        Ok(())
    }

    fn step_each(
        &mut self,
        instruction: &Instruction<'_>,
        lanes: &mut Vec<usize>,
    ) -> Result<(), Stop> {
        let mut out = Vec::new();
        for &lane in lanes.iter() {
            out.clear();
            if let Err(stop) = self.evaluate(instruction, lane, lanes, &mut out) {
                self.abandon(lane, stop.at(instruction.origin))?;
            }
            for (to, &scalar) in self.values.get_mut(instruction.id, lane).iter_mut().zip(&out) {
                *to = if scalar == Scalar::UNKNOWN {
                    Scalar::Unknown(instruction.origin)
                } else {
                    scalar
                };
            }
        }
        lanes.retain(|&lane| self.lanes[lane].abandoned.is_none());
        Ok(())
    }

    fn evaluate(
        &mut self,
        instruction: &Instruction<'_>,
        lane: usize,
        active: &[usize],
        out: &mut Vec<Scalar>,
    ) -> Result<(), Stop> {
        let it = self.operands(instruction, lane);
        match instruction.op {
            Op::DemoteToHelperInvocation => self.lanes[lane].state = LaneState::Helper,
            Op::IsHelperInvocationEXT => {
                out.push((self.lanes[lane].state == LaneState::Helper).into())
            }
            Op::Variable => out.push(self.allocate(instruction, lane)),
            Op::AccessChain | Op::InBoundsAccessChain => out.push(self.access_chain(it)?.into()),
            Op::PtrAccessChain => out.push(self.pointer_access_chain(it)?.into()),
            Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => out.push(pointer::compare(it).into()),
            Op::ConvertPtrToU | Op::ConvertUToPtr => out.push(pointer::convert(it).into()),
            Op::IAdd if let [Scalar::Pointer(address)] = *it.all(0) => {
                out.push(it.signed(1, 0).and_then(|bytes| pointer::moved(address, bytes)).into())
            }
            Op::ArrayLength => out.push(self.array_length(it)?.into()),
            Op::Load => self.load(instruction, lane, out)?,
            Op::Store => self.store(instruction, lane)?,
            Op::CopyMemory => self.copy_memory(instruction, lane)?,
            Op::ImageRead | Op::ImageFetch if self.image(it).is_ok() => {
                self.read_texel(instruction, lane, out)?
            }
            Op::ImageWrite => self.write_texel(instruction, lane)?,
            Op::ImageTexelPointer => out.push(self.texel_pointer(it)?.into()),
            Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT => {
                out.push(self.atomic(instruction, lane)?)
            }
            Op::GroupNonUniformRotateKHR => self.subgroup(it, active, out)?,
            Op::GroupNonUniformQuadAllKHR | Op::GroupNonUniformQuadAnyKHR => {
                out.push(quad::vote(it, active).into())
            }
            op if let Some(op) = subgroup::core_equivalent(op) => {
                // The scope, which the older instruction lacks, is not read.
                let operands = &[&[0], instruction.operands].concat();
                let instruction = &Instruction { op, operands, ..*instruction };
                self.subgroup(Operands { instruction, ..it }, active, out)?
            }
            Op::Image => out.extend(it.all(0)),
            op if is_in_range(op, Op::AtomicLoad, Op::AtomicXor) => {
                out.push(self.atomic(instruction, lane)?)
            }
            op if is_in_range(op, Op::ImageSampleImplicitLod, Op::ImageQuerySamples) => {
                self.read_image(it, active, out)?
            }
            op if is_in_range(op, Op::DPdx, Op::FwidthCoarse) => quad::derivative(it, active, out),
            op if is_in_range(op, Op::GroupNonUniformElect, Op::GroupNonUniformQuadSwap) => {
                self.subgroup(it, active, out)?
            }
            _ => operation::evaluate(it, out)?,
        }
        Ok(())
    }
}
