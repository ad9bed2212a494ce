//! Instructions that have an encoding, but meet an erratum, or whose waits and hazards are unknown.
//!
//! Instruction selection makes none of them. Machine IR from elsewhere may, and is refused.

use lanefold_isa::{Opcode, Quirk, Target, Unit};

use crate::{Detail, Inst};

/// Whether [`check`] could refuse an instruction with this opcode.
pub(super) fn restricts(opcode: Opcode) -> bool {
    has_unknown_hazards(opcode)
        || opcode.is_reversed_integer()
        || matches!(opcode.unit(), Unit::Flat | Unit::Scratch)
        || matches!(opcode, Opcode::s_inst_prefetch | Opcode::image_store | Opcode::image_store_mip)
}

/// Says what is wrong with an instruction, if anything is.
pub(super) fn check(opcode: Opcode, inst: &Inst, target: Target) -> Result<(), &'static str> {
    let forbid = |is_met: bool, reason| if is_met { Err(reason) } else { Ok(()) };
    match (opcode.unit(), inst.detail()) {
        (_, Detail::Dpp(_)) => forbid(
            target.has(Quirk::ReversedDpp),
            "the hardware would permute its second source; move that from the other lanes first",
        ),
        _ if opcode.is_reversed_integer() => Ok(()),
        (Unit::Flat, detail) => forbid(
            detail.memory().is_some_and(|it| it.offset != 0)
                && target.has(Quirk::FlatSegmentOffset),
            "this chip ignores the offset; add it to the address",
        ),
        (Unit::Scratch, _) => check_scratch(inst, target),
        _ if has_unknown_hazards(opcode) => Err("lanefold does not know its waits and hazards"),
        (Unit::Image, detail) => forbid(
            detail.image().is_some_and(|image| image.d16) && target.has(Quirk::ImageStoreD16),
            "this chip miscounts the registers of a 16-bit store; store 32-bit channels",
        ),
        _ => forbid(target.has(Quirk::PrefetchHang), "it can hang this chip"),
    }
}

fn has_unknown_hazards(opcode: Opcode) -> bool {
    use Opcode::*;
    opcode.traces_ray() && !matches!(opcode, image_bvh_intersect_ray | image_bvh64_intersect_ray)
        || opcode.is_global_sync() && opcode != ds_ordered_count
        || opcode.is_pseudo_scalar()
        || opcode.is_mfma() && opcode.matrix_shape().is_none()
        || matches!(opcode, v_mfma_ld_scale_b32 | v_permlane16_swap_b32 | v_permlane32_swap_b32)
        || matches!(opcode, s_rfe_b64 | s_rfe_restore_b64 | s_barrier_signal_isfirst)
}

fn check_scratch(inst: &Inst, target: Target) -> Result<(), &'static str> {
    let offset = inst.detail().memory().map_or(0, |memory| memory.offset);
    let mut addresses = inst.operands().iter().filter(|operand| !operand.is_tied());
    let [has_vector, has_scalar] = [addresses.next(), addresses.next_back()]
        .map(|it| it.is_some_and(|it| it.reg_range().is_some()));
    let fails = match target.has(Quirk::NegativeScalarScratchOffset) {
        true => has_scalar,
        false => has_vector && offset % 4 != 0,
    };
    if offset < 0 && fails && target.has(Quirk::NegativeScratchOffset) {
        Err("this chip gets such a negative offset wrong; add it to the address")
    } else if has_vector && has_scalar && target.has(Quirk::ScratchSvsSwizzle) {
        Err("this chip can swizzle two addresses wrongly; add them up first")
    } else {
        Ok(())
    }
}
