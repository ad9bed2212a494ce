//! The accelerators: what needs [wait states](super::wait_states) beyond the hazards of GFX9.
//!
//! A matrix product runs for some *passes* beside the instructions that follow it. It reads its
//! addend late and writes its result later still, and only the next product waits for that.

use lanefold_isa::Opcode::{self, *};
use lanefold_isa::{Feature, MatrixShape, Number, Quirk, Register, RegisterFile, Target};

use super::gcn;
use super::wait_states::HazardCause;
use crate::registers::overlaps_any;
use crate::stream::{InstFlags, ItemRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    Gcn(gcn::Cause),
    /// The result of a product.
    Product(Register, ResultWaits),
    /// The addend of a product, and the wait states until it has been read.
    Addend(Register, u8),
    DoubleProduct,
    Dot(Opcode, Register),
    /// A result that is not forwarded to the next instruction.
    Unforwarded(Register),
    /// A move to or from an accumulator, where those have a file of their own.
    AccumulatorMove(Register),
}

/// The wait states until the result of a product can be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ResultWaits {
    /// By the next product, which adds to it in place.
    to_add: u8,
    to_compute: u8,
    to_store: u8,
}

impl HazardCause for Cause {
    fn find(inst: ItemRef, target: Target, mut record: impl FnMut(Self)) {
        gcn::Cause::find(inst, target, |cause| record(Self::Gcn(cause)));
        let opcode = inst.item.opcode;
        let Some(&result) = inst.writes.first().filter(|it| it.is_vector()) else { return };
        if let Some(shape) = opcode.matrix_shape() {
            if target.has(Quirk::MatrixWaitStates) {
                record(Self::Product(result, result_waits(shape, target)));
                if let Some(&addend) = inst.reads.get(2) {
                    record(Self::Addend(addend, shape.passes(target) as u8 - 1));
                }
                if shape.sum == Number::F64 {
                    record(Self::DoubleProduct);
                }
            }
        } else if opcode.is_dot_product() && target.has(Quirk::DotResultUse) {
            record(Self::Dot(opcode, result));
        } else if inst.is(InstFlags::TRANS | InstFlags::SHIFTS_RESULT) || opcode == v_fma_mixhi_f16
        {
            if target.has(Quirk::LimitedForwarding) {
                record(Self::Unforwarded(result));
            }
        } else if moves_accumulator(opcode, target) {
            record(Self::AccumulatorMove(result));
        }
    }

    fn max_wait_states(self) -> u8 {
        match self {
            Self::Gcn(cause) => cause.max_wait_states().max(2),
            Self::Product(_, waits) => waits.to_store,
            Self::Addend(_, states) => states,
            Self::Dot(..) | Self::AccumulatorMove(_) => 3,
            Self::DoubleProduct => 2,
            Self::Unforwarded(_) => 1,
        }
    }

    fn wait_states_before(self, inst: ItemRef, target: Target) -> u8 {
        let (opcode, is_memory) = (inst.item.opcode, inst.item.unit.is_memory());
        let reads = |register| overlaps_any(register, inst.reads);
        let uses = |register| reads(register) || overlaps_any(register, inst.writes);
        let multiplies = |register| overlaps_any(register, &inst.reads[..inst.reads.len().min(2)]);
        match self {
            Self::Gcn(cause) => {
                cause.wait_states_before(inst, target).max(longer_than_on_gcn(cause, inst, target))
            }
            Self::Product(result, waits) => match opcode.is_mfma() {
                true if !reads(result) => 0,
                true if !multiplies(result) && inst.reads.get(2) == Some(&result) => waits.to_add,
                _ if !uses(result) => 0,
                _ if is_memory => waits.to_store,
                _ => waits.to_compute,
            },
            Self::Addend(addend, states)
                if !opcode.is_mfma() && overlaps_any(addend, inst.writes) =>
            {
                states
            }
            Self::DoubleProduct if is_memory || matches!(opcode, v_fma_f64 | v_fmac_f64) => 2,
            // With a constant among its factors, the addend counts as one too.
            Self::Dot(own, result) if multiplies(result) || own != opcode && uses(result) => 3,
            Self::Unforwarded(result) if inst.is(InstFlags::VALU) && uses(result) => 1,
            Self::AccumulatorMove(result) => match result.file() {
                RegisterFile::Accumulator if reads(result) => 3,
                _ if is_memory && reads(result) => 2,
                _ => is_memory.into(),
            },
            _ => 0,
        }
    }
}

/// What more instructions have to wait for than on other chips of GFX9.
fn longer_than_on_gcn(cause: gcn::Cause, inst: ItemRef, target: Target) -> u8 {
    let opcode = inst.item.opcode;
    let is_matrix_core = opcode.is_mfma() && target.has(Quirk::MatrixWaitStates)
        || opcode == v_accvgpr_write_b32 && moves_accumulator(opcode, target);
    let is_limited = target.has(Quirk::LimitedForwarding) && inst.is(InstFlags::VALU);
    let reads_lane = is_limited && matches!(opcode, v_readlane_b32 | v_readfirstlane_b32);
    match cause {
        gcn::Cause::VectorWrite(written)
            if written.overlaps(Register::EXEC)
                && (is_matrix_core || reads_lane || is_limited && opcode == v_writelane_b32) =>
        {
            4
        }
        gcn::Cause::VectorWrite(written) if overlaps_any(written, inst.reads) => {
            if is_matrix_core || is_limited && !written.is_vector() { 2 } else { reads_lane.into() }
        }
        gcn::Cause::WideStore(data) if is_limited && overlaps_any(data, inst.writes) => 2,
        _ => 0,
    }
}

/// The first accelerator does that on its matrix cores.
fn moves_accumulator(opcode: Opcode, target: Target) -> bool {
    matches!(opcode, v_accvgpr_read_b32 | v_accvgpr_write_b32)
        && !target.has(Feature::UnifiedRegisterFile)
        && target.has(Quirk::MatrixWaitStates)
}

fn result_waits(shape: MatrixShape, target: Target) -> ResultWaits {
    let (passes, has) = (shape.passes(target) as u8, |feature| target.has(feature));
    let extra = match shape.factors[0] {
        Number::F64 if shape.size == 4 => {
            return ResultWaits { to_add: 4, to_compute: 6, to_store: 9 };
        }
        Number::F64 => {
            return ResultWaits {
                to_add: 0,
                to_compute: passes + 3,
                to_store: (passes + 3).max(18),
            };
        }
        _ if !has(Feature::UnifiedRegisterFile) => 2,
        Number::F32 if has(Feature::FastMatrices) => 2,
        _ => 3 + u8::from(has(Feature::LongMatrixPipeline)),
    };
    let to_add = if passes == 2 && has(Feature::FastMatrices) { 2 } else { 0 };
    ResultWaits { to_add, to_compute: passes + extra, to_store: passes + extra }
}
