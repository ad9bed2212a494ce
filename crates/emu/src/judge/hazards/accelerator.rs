//! The wait states of the accelerators: around matrix products, after dot products, and for results
//! that are not forwarded. The numbers are those of the CDNA manuals' tables of required NOPs.

use std::sync::Arc;

use lanefold_isa::{Feature, MatrixShape, Number, Opcode::*, Quirk, Target};

use crate::fault::{Violation, check_hazard};
use crate::judge::info::{Flags, InstructionInfo};
use crate::judge::registers::EXEC;

/// The most wait states after a matrix product, and after anything else.
const LONGEST_AFTER_PRODUCT: u32 = 20;
const LONGEST: u32 = 4;

/// A hazard's name, and the wait states that a pair of instructions needs for it.
type Need = (&'static str, u32);

const NOTHING: Need = ("", 0);

/// The instructions that a rule may still ask about, each with the wait states since.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct History(Vec<(Arc<InstructionInfo>, u32)>);

impl History {
    pub(super) fn observe(
        &mut self,
        next: &Arc<InstructionInfo>,
        target: Target,
    ) -> Result<(), Violation> {
        if !target.has(Feature::Accumulators) {
            return Ok(());
        }
        for (first, age) in &self.0 {
            let needs = match first.opcode.matrix_shape() {
                Some(shape) => [after_product(shape, first, next, target), NOTHING, NOTHING],
                None => [before_matrix_core, after_dot, without_forwarding]
                    .map(|rule| rule(first, next, target)),
            };
            for (name, states) in needs {
                check_hazard(*age < states, name, "put more wait states before it")?;
            }
        }
        self.0.retain_mut(|(first, age)| {
            *age += next.wait_states();
            *age < if first.opcode.is_mfma() { LONGEST_AFTER_PRODUCT } else { LONGEST }
        });
        self.0.extend(next.is(Flags::VALU | Flags::WIDE_STORE).then(|| (next.clone(), 0)));
        Ok(())
    }
}

/// The wait states that a product needs before each kind of use.
struct ProductRules {
    same_addend: u32,
    overlapping_addend: u32,
    factor: u32,
    read: u32,
    write: u32,
    store: u32,
    /// Before its own addend is overwritten.
    addend_write: u32,
}

fn after_product(
    shape: MatrixShape,
    first: &InstructionInfo,
    then: &InstructionInfo,
    target: Target,
) -> Need {
    let rules = product_rules(shape, then.opcode.matrix_shape(), target);
    let result = first.writes;
    match then.opcode.is_mfma() {
        _ if !target.has(Quirk::MatrixWaitStates) => NOTHING,
        true if result.intersects(&(then.sources[0] | then.sources[1])) => {
            ("MfmaThenFactor", rules.factor)
        }
        true if result == then.addend => ("MfmaThenAddend", rules.same_addend),
        true if result.intersects(&then.addend) => ("MfmaThenAddend", rules.overlapping_addend),
        true => NOTHING,
        _ if result.intersects(&then.reads) => {
            ("MfmaThenRead", if then.is(Flags::VALU) { rules.read } else { rules.store })
        }
        _ if result.intersects(&then.writes) => ("MfmaThenWrite", rules.write),
        _ if first.addend.intersects_vgprs(&then.writes) => {
            ("MfmaAddendThenWrite", rules.addend_write)
        }
        _ if shape.sum == Number::F64 && matches!(then.opcode, v_fma_f64 | v_fmac_f64) => {
            ("DoubleMfmaThenFma", 2)
        }
        _ => NOTHING,
    }
}

fn product_rules(shape: MatrixShape, then: Option<MatrixShape>, target: Target) -> ProductRules {
    let (passes, has) = (shape.passes(target), |feature| target.has(feature));
    let next_is = |number| then.is_some_and(|it| it.factors[0] == number);
    // From gfx942 on, products of singles run where those of doubles do.
    let next_is_wide = next_is(Number::F64) || next_is(Number::F32) && has(Feature::FastMatrices);
    let after = |ready, same_addend, overlapping_addend, addend_write| ProductRules {
        same_addend,
        overlapping_addend,
        factor: ready,
        read: ready,
        write: ready,
        store: ready,
        addend_write,
    };
    let back_to_back = if passes == 2 && has(Feature::FastMatrices) { 2 } else { 0 };
    match shape.factors[0] {
        _ if !has(Feature::UnifiedRegisterFile) => ProductRules {
            factor: 4,
            write: passes - 1,
            ..after(passes + 2, 0, 2, passes.saturating_sub(3))
        },
        Number::F64 if shape.size == 4 => {
            ProductRules { store: 9, ..after(6, 4, 4 * u32::from(next_is_wide), 0) }
        }
        Number::F64 => ProductRules {
            write: 11,
            store: 18,
            ..after(passes + 3, 0, (passes + 1) * u32::from(next_is_wide), 0)
        },
        _ if !has(Feature::FastMatrices) => {
            after(passes + 3, 0, passes + u32::from(next_is_wide), passes - 1)
        }
        Number::F32 => after(passes + 2, back_to_back, passes * u32::from(next_is_wide), 0),
        _ => {
            let late = u32::from(has(Feature::LongMatrixPipeline) && passes > 2);
            let is_late_addend = has(Feature::LongMatrixPipeline) && (passes > 2 || !next_is_wide);
            after(
                passes + 3 + late,
                back_to_back,
                passes + 1 + u32::from(is_late_addend),
                passes - 1,
            )
        }
    }
}

/// The first accelerator moves its accumulators on the matrix cores too.
fn before_matrix_core(first: &InstructionInfo, then: &InstructionInfo, target: Target) -> Need {
    let has_own_file = !target.has(Feature::UnifiedRegisterFile);
    let is_on_core = then.opcode.is_mfma() || has_own_file && then.opcode == v_accvgpr_write_b32;
    let is_read = first.writes.intersects_vgprs(&then.reads);
    match first.opcode {
        _ if !target.has(Quirk::MatrixWaitStates) || !first.is(Flags::VALU) => NOTHING,
        v_accvgpr_write_b32 if has_own_file && is_read => {
            ("AccumulatorWriteThenRead", if first.writes.intersects(&then.addend) { 1 } else { 3 })
        }
        v_accvgpr_read_b32 if has_own_file && is_read && !then.is(Flags::VALU) => {
            ("AccumulatorReadThenMemory", 2)
        }
        _ if is_on_core && first.writes.scalar & EXEC != 0 => ("ValuExecThenMfma", 4),
        _ if is_on_core && is_read => ("ValuVgprThenMfma", 2),
        _ => NOTHING,
    }
}

fn after_dot(first: &InstructionInfo, then: &InstructionInfo, target: Target) -> Need {
    let used =
        if first.opcode == then.opcode { then.sources[0] | then.sources[1] } else { then.accesses };
    let applies = target.has(Quirk::DotResultUse) && first.opcode.is_dot_product();
    ("DotThenUse", 3 * u32::from(applies && first.writes.intersects_vgprs(&used)))
}

fn without_forwarding(first: &InstructionInfo, then: &InstructionInfo, target: Target) -> Need {
    let is_read = first.writes.intersects_vgprs(&then.reads);
    let writes_exec = first.writes.scalar & EXEC != 0;
    let swaps_rows = matches!(then.opcode, v_permlane16_swap_b32 | v_permlane32_swap_b32);
    match then.opcode {
        _ if !target.has(Quirk::LimitedForwarding) || !then.is(Flags::VALU) => NOTHING,
        _ if !first.is(Flags::VALU) => {
            ("WideStoreThenOverwrite", 2 * u32::from(first.sources[0].intersects(&then.writes)))
        }
        v_readlane_b32 | v_readfirstlane_b32 | v_writelane_b32 if writes_exec => {
            ("ValuExecThenLaneAccess", 4)
        }
        _ if swaps_rows && (writes_exec || is_read) => {
            ("ValuThenPermlaneSwap", if writes_exec { 4 } else { 2 })
        }
        _ if first.writes.scalar & then.reads.scalar & !EXEC != 0 => ("ValuSgprThenValu", 2),
        v_readlane_b32 | v_readfirstlane_b32 if is_read => ("ValuVgprThenReadLane", 1),
        _ if is_read && first.is(Flags::TRANSCENDENTAL) && !then.is(Flags::TRANSCENDENTAL) => {
            ("TransThenUse", 1)
        }
        _ if is_read && first.is(Flags::SHIFTED_RESULT) => ("ShiftedResultThenUse", 1),
        _ => NOTHING,
    }
}
