//! Executes instructions.
//!
//! [`Action::new`] works out once what an instruction does and where its operands are, and
//! [`Action::execute`] does it, lane by lane, as plainly as it can be said. [`Action::translate`]
//! gives faster steps that do the same. Memory operations complete at once; the judges check that
//! code does not rely on that.

mod control;
mod cross_lane;
mod data_share;
mod gather;
mod machine;
mod matrix;
mod memory_op;
mod micro_op;
mod scalar;
mod scalar_memory;
mod source;
#[cfg(test)]
mod tests;
mod vector;
mod vector_memory;

use lanefold_isa::{Instruction, Isa, Opcode, Unit};

use crate::fault::{Fault, Violation};
use crate::format::FormattedBuffer;
use crate::graphics::{ExportInstruction, Interpolation};
use crate::ray::RayIntersection;
use crate::texture::ImageInstruction;
use crate::wave::Wave;
pub(crate) use control::Control;
use cross_lane::CrossLane;
use data_share::{DataShare, OrderedCount};
pub(crate) use machine::{Flow, Machine};
use matrix::Matrix;
pub(crate) use micro_op::MicroOp;
use scalar::Scalar;
use scalar_memory::ScalarMemory;
use vector::Vector;
use vector_memory::VectorMemory;

/// What an instruction does.
pub(crate) enum Action {
    Nothing,
    InvalidateScalarCache,
    FinishScalarStores,
    Control(Control),
    Scalar(Scalar),
    ScalarMemory(ScalarMemory),
    Vector(Box<Vector>),
    /// The halves of a dual instruction, or of one on packed 32-bit values.
    Pair(Box<[Vector; 2]>),
    Matrix(Box<Matrix>),
    CrossLane(CrossLane),
    DataShare(DataShare),
    OrderedCount(OrderedCount),
    VectorMemory(VectorMemory),
    FormattedBuffer(Box<FormattedBuffer>),
    Image(Box<ImageInstruction>),
    Ray(Box<RayIntersection>),
    Interpolation(Box<Interpolation>),
    Export(Box<ExportInstruction>),
}

impl Action {
    pub(crate) fn new(isa: Isa, instruction: &Instruction) -> Result<Self, Violation> {
        let opcode = instruction.opcode();
        Ok(match (Self::find(isa, instruction), opcode.unit()) {
            (Some(action), _) => action,
            (_, Unit::Buffer) if opcode.name().contains("_format_") => {
                Self::FormattedBuffer(FormattedBuffer::new(isa, instruction)?.into())
            }
            (_, Unit::Image) if opcode.name().starts_with("image_bvh") => {
                Self::Ray(RayIntersection::new(isa, instruction)?.into())
            }
            (_, Unit::Image) => Self::Image(ImageInstruction::new(isa, instruction)?.into()),
            (_, Unit::Interpolation) => {
                Self::Interpolation(Interpolation::new(instruction)?.into())
            }
            (_, Unit::Export) => Self::Export(ExportInstruction::new(instruction)?.into()),
            _ => return Err(Violation::Unimplemented("this instruction")),
        })
    }

    fn find(isa: Isa, instruction: &Instruction) -> Option<Self> {
        if let Some([x, y]) = instruction.halves() {
            return Some(Self::Pair(Box::new([Vector::new(isa, &x)?, Vector::new(isa, &y)?])));
        }
        let (opcode, name) = (instruction.opcode(), instruction.opcode().name());
        if name.starts_with("s_dcache_inv") {
            return Some(Self::InvalidateScalarCache);
        } else if let Some(control) = Control::of_time(instruction) {
            return Some(Self::Control(control));
        } else if control::has_no_effect(opcode) {
            return Some(Self::Nothing);
        }
        let vector = || Vector::new(isa, instruction).map(Box::new).map(Self::Vector);
        let scalar = || Scalar::new(isa, instruction).map(Self::Scalar);
        match opcode.unit() {
            Unit::ScalarMemory => ScalarMemory::new(isa, instruction).map(Self::ScalarMemory),
            Unit::ScalarAlu | Unit::Branch | Unit::Control => {
                Control::new(instruction).map(Self::Control).or_else(scalar)
            }
            Unit::VectorAlu if name.starts_with("v_s_") => scalar(),
            Unit::VectorAlu if opcode.is_matrix_product() => {
                Matrix::new(isa, instruction).map(Box::new).map(Self::Matrix)
            }
            Unit::VectorAlu => (CrossLane::new(instruction).map(Self::CrossLane))
                .or_else(|| Vector::pair(isa, instruction).map(Box::new).map(Self::Pair))
                .or_else(vector),
            Unit::Interpolation => vector(),
            Unit::Lds if opcode == Opcode::ds_ordered_count => {
                OrderedCount::new(instruction).map(Self::OrderedCount)
            }
            Unit::Lds => DataShare::new(instruction).map(Self::DataShare),
            Unit::Buffer if name.contains("_format_") => None,
            Unit::Image | Unit::Export => None,
            _ => VectorMemory::new(isa, instruction).map(Self::VectorMemory),
        }
    }

    /// The action as micro-operations for this value of the MODE register, if it has kernels.
    pub(crate) fn translate(&self, mode: u32) -> Option<Vec<MicroOp>> {
        match self {
            Self::Nothing => Some(Vec::new()),
            Self::Scalar(scalar) => Some(vec![scalar.translate()?]),
            Self::Vector(vector) => vector.translate(mode),
            Self::Pair(pair) => Vector::translate_pair(pair, mode),
            _ => None,
        }
    }

    /// Whether it is a flat access of which some lane points into LDS.
    pub(crate) fn reaches_lds(&self, wave: &Wave) -> bool {
        matches!(self, Self::VectorMemory(access) if access.reaches_lds(wave))
    }

    pub(crate) fn loads_lds(&self) -> bool {
        matches!(self, Self::DataShare(access) if access.is_load())
    }

    /// Runs an LDS load for some lanes only.
    pub(crate) fn load_lds_in(&self, lanes: u64, machine: &mut Machine<'_>) -> Result<(), Fault> {
        let exec = machine.wave.exec();
        machine.wave.set_exec(exec & lanes);
        self.execute(machine)?;
        machine.wave.set_exec(exec);
        Ok(())
    }

    /// Runs any action but a [`Control`], which needs the program counter.
    pub(crate) fn execute(&self, machine: &mut Machine<'_>) -> Result<(), Fault> {
        let wave = &mut *machine.wave;
        match self {
            Self::Nothing | Self::Control(_) => {}
            Self::InvalidateScalarCache => machine.scalar_cache.invalidate(),
            Self::FinishScalarStores => machine.scalar_cache.stores.clear(),
            Self::Scalar(scalar) => scalar.execute(wave),
            Self::ScalarMemory(access) => access.execute(machine)?,
            Self::Vector(vector) if wave.indexes_registers() => vector.execute_indexed(wave)?,
            Self::Vector(vector) => vector.execute(wave),
            Self::Pair(pair) => vector::execute_vopd(pair, wave),
            Self::Matrix(product) => product.execute(wave),
            Self::CrossLane(operation) => operation.execute(wave)?,
            Self::DataShare(access) => access.execute(machine)?,
            Self::OrderedCount(count) => count.execute(machine)?,
            Self::VectorMemory(access) => access.execute(machine)?,
            // With no lane to serve, the descriptor need not be valid.
            Self::FormattedBuffer(_) | Self::Image(_) | Self::Ray(_) if wave.exec() == 0 => {}
            Self::FormattedBuffer(access) => {
                access.execute(wave, machine.memory, machine.textures)?
            }
            Self::Image(access) => access.execute(wave, machine.memory, machine.textures)?,
            Self::Ray(intersection) => intersection.execute(wave, machine.memory)?,
            Self::Interpolation(interpolation) => machine.stage.interpolate(wave, interpolation)?,
            Self::Export(export) => machine.stage.export(wave, export)?,
        }
        Ok(())
    }
}
