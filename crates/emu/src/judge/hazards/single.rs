//! Instructions that are wrong wherever they stand.

use lanefold_isa::{Instruction, Isa, Modifier, Opcode, Operand, Quirk, Role, Unit, WaveSize};

use crate::fault::{Violation, forbid};
use crate::judge::footprint::{Footprint, Traits};
use crate::judge::registers::{EXEC, RegisterSet};
use crate::operand::spoils_addend;

pub(super) fn check(isa: Isa, instruction: &Instruction, it: &Footprint) -> Result<(), Violation> {
    let (target, unit) = (isa.target(), it.opcode.unit());
    let displaced = it.is(Traits::BRANCH) && it.number == 0x3f && target.has(Quirk::BranchOffset3f);
    forbid(displaced, "Offset3f", "put an s_nop after the branch")?;
    let hangs = it.opcode == Opcode::s_inst_prefetch && target.has(Quirk::PrefetchHang);
    forbid(hangs, "InstFwdPrefetch", "leave it out")?;
    let flat_offset = unit == Unit::Flat && it.number != 0 && target.has(Quirk::FlatSegmentOffset);
    forbid(flat_offset, "FlatSegmentOffset", "add the offset to the address")?;
    let has_register = |role| instruction.operand(role).and_then(Operand::register).is_some();
    let fails = match target.has(Quirk::NegativeScalarScratchOffset) {
        true => has_register(Role::Saddr),
        false => has_register(Role::Vaddr) && it.number % 4 != 0,
    };
    let negative =
        unit == Unit::Scratch && it.number < 0 && target.has(Quirk::NegativeScratchOffset);
    forbid(negative && fails, "NegativeScratchOffset", "add the offset to the address")?;
    let in_place = it.opcode == Opcode::v_interp_p1_f32 && it.writes.meets(&it.sources[0]);
    let banked = in_place && target.has(Quirk::SixteenBankLds);
    forbid(banked, "SixteenBankLds", "interpolate into another register than the source")?;
    let wide_mad = matches!(it.opcode, Opcode::v_mad_u64_u32 | Opcode::v_mad_i64_i32);
    let sources =
        if spoils_addend(isa, instruction) { it.sources[0] | it.sources[1] } else { it.reads };
    let forwarded =
        wide_mad && target.has(Quirk::WideMadOverlap) && it.writes.meets_in_vectors(&sources);
    forbid(forwarded, "MADIntraFwd", "write the result to other registers than the sources")?;
    if unit == Unit::VectorAlu && instruction.halves().is_none() {
        check_scalar_sources(isa, instruction, it)?;
    }
    // The encoding has room for more than the first RDNA takes.
    if it.is(Traits::NSA) && instruction.addresses().len() > target.max_image_addresses(false) {
        return Err(Violation::Illegal("too many scattered addresses for this chip"));
    }
    if instruction.has(Modifier::Lwe) || it.name().contains("bvh") && it.is(Traits::VMEM) {
        return Err(Violation::Unimplemented("this image instruction"));
    }
    Ok(())
}

fn check_scalar_sources(
    isa: Isa,
    instruction: &Instruction,
    it: &Footprint,
) -> Result<(), Violation> {
    let sources = [Role::Src0, Role::Src1, Role::Src2].map(|role| instruction.operand(role));
    let mut on_bus = Vec::new();
    for source in sources.into_iter().flatten() {
        let scalar = RegisterSet::of(source.register()).scalar != 0;
        if (scalar || matches!(source, Operand::Literal(_))) && !on_bus.contains(&source) {
            on_bus.push(source);
        }
    }
    let unnamed = usize::from(it.name().starts_with("v_div_fmas"));
    let shifts_64 = it.name().contains("sh") && it.name().ends_with("64");
    let limit = if shifts_64 { 1 } else { isa.target().constant_bus_limit() as usize };
    // The lane that `v_writelane_b32` selects does not travel on the bus.
    if on_bus.len() + unnamed > limit && it.opcode != Opcode::v_writelane_b32 {
        return Err(Violation::Illegal("too many scalar sources for the constant bus"));
    }

    // The first half of a wave64 writes its part of the mask before the second half reads.
    let writes_mask =
        it.name().starts_with("v_cmp") || instruction.operand(Role::CarryOut).is_some();
    let first_half = it.writes.scalar & !EXEC & !(it.writes.scalar << 1);
    let overlaps = writes_mask && first_half & it.reads.scalar & !it.lane_mask != 0;
    let in_halves = isa.wave() == WaveSize::Wave64 && isa.target().has(Quirk::MaskResultOverlap);
    forbid(overlaps && in_halves, "MaskResultOverlap", "write the mask to other registers")
}
