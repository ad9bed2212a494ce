//! Hazards of a single instruction, whatever precedes it.

use lanefold_isa::{ExportTarget, Instruction, Isa, Modifier, Opcode, Operand, Quirk};
use lanefold_isa::{Role, Target, Unit, WaveSize};

use crate::fault::{Violation, check_hazard};
use crate::judge::Rules;
use crate::judge::info::{Flags, InstructionInfo};
use crate::judge::registers::{EXEC, RegisterSet};
use crate::operand::clobbers_addend;

pub(super) fn check(
    rules: &Rules,
    instruction: &Instruction,
    it: &InstructionInfo,
) -> Result<(), Violation> {
    let target = rules.target();
    match instruction.halves() {
        Some(halves) => check_vopd(rules, &halves),
        None if it.is(Flags::VALU) => check_arithmetic(rules.isa, instruction, it),
        None if it.is(Flags::VMEM) => check_access(rules, instruction, it),
        None if it.is(Flags::EXPORT) => check_export(target, instruction, it),
        None => check_control(target, it),
    }
}

fn check_control(target: Target, it: &InstructionInfo) -> Result<(), Violation> {
    let is_3f = it.is(Flags::BRANCH) && it.number == 0x3f && target.has(Quirk::BranchOffset3f);
    check_hazard(is_3f, "Offset3f", "put an s_nop after the branch")?;
    let is_long =
        it.opcode == Opcode::s_clause && it.number as usize & 0x3f >= target.max_clause_length();
    check_hazard(is_long, "LongClause", "split the clause")?;
    let hangs = it.opcode == Opcode::s_inst_prefetch && target.has(Quirk::PrefetchHang);
    check_hazard(hangs, "InstFwdPrefetch", "leave it out")
}

fn check_access(
    rules: &Rules,
    instruction: &Instruction,
    it: &InstructionInfo,
) -> Result<(), Violation> {
    let (target, unit) = (rules.target(), it.opcode.unit());
    let flat_offset = unit == Unit::Flat && it.number != 0 && target.has(Quirk::FlatSegmentOffset);
    check_hazard(flat_offset, "FlatSegmentOffset", "add the offset to the address")?;
    let has_register = |role| instruction.operand(role).and_then(Operand::register).is_some();
    let fails = match target.has(Quirk::NegativeScalarScratchOffset) {
        true => has_register(Role::Saddr),
        false => has_register(Role::Vaddr) && it.number % 4 != 0,
    };
    let negative =
        unit == Unit::Scratch && it.number < 0 && target.has(Quirk::NegativeScratchOffset);
    check_hazard(negative && fails, "NegativeScratchOffset", "add the offset to the address")?;
    let narrow_stores = ["_store_byte", "_store_short", "_store_format", "image_store"];
    let is_narrow = narrow_stores.iter().any(|part| it.name().contains(part));
    let is_cached = is_narrow && !instruction.has(Modifier::Glc);
    check_hazard(is_cached && rules.has(Quirk::SubdwordStore), "SubdwordStore", "set glc")?;
    // The encoding has room for more than the first RDNA takes.
    if it.is(Flags::NSA) && instruction.addresses().len() > target.max_image_addresses(false) {
        return Err(Violation::Illegal("too many scattered addresses for this chip"));
    }
    if instruction.has(Modifier::Lwe) {
        return Err(Violation::Unimplemented("this image instruction"));
    }
    Ok(())
}

fn check_export(
    target: Target,
    instruction: &Instruction,
    it: &InstructionInfo,
) -> Result<(), Violation> {
    let lacks_x = it.sources[0].is_empty() && !it.reads.vectors().is_empty();
    let (quirk, is_broken, workaround) = match ExportTarget::from_bits(it.number) {
        Some(ExportTarget::Mrt(_)) => (Quirk::ColorExportNeedsX, lacks_x, "enable X"),
        Some(ExportTarget::MrtZ) => (Quirk::DepthExportNeedsX, lacks_x, "enable X"),
        Some(ExportTarget::Position(0)) => {
            (Quirk::PositionValidMask, !instruction.has(Modifier::Vm), "set the valid mask")
        }
        _ => return Ok(()),
    };
    check_hazard(is_broken && target.has(quirk), "IgnoredExport", workaround)
}

fn check_vopd(rules: &Rules, halves: &[Instruction; 2]) -> Result<(), Violation> {
    let shares_parity = |role| {
        let [x, y] = halves.each_ref().map(|half| half.operand(role)?.register());
        x.zip(y)
            .is_some_and(|(x, y)| x.is_vector() && y.is_vector() && x.index() % 2 == y.index() % 2)
    };
    check_hazard(
        (shares_parity(Role::Src0) || shares_parity(Role::Src1)) && rules.has(Quirk::VopdInterlock),
        "VOPDInterlock",
        "give the first sources, and the second, registers of unlike parity",
    )?;
    let has_too_many = |half: &Instruction| {
        let sgprs = RegisterSet::of(rules.isa.reads(half)).scalar & !EXEC;
        let literals = half.operands().filter(|it| matches!(it, Operand::Literal(_))).count();
        sgprs.count_ones() as usize + literals > 1
    };
    check_hazard(
        halves.iter().any(has_too_many) && rules.has(Quirk::VopdScalarSources),
        "VOPDScalarSources",
        "give each half at most one scalar register or literal",
    )
}

fn check_arithmetic(
    isa: Isa,
    instruction: &Instruction,
    it: &InstructionInfo,
) -> Result<(), Violation> {
    let target = isa.target();
    let is_reversed =
        ["subrev", "subbrev", "shlrev", "shrrev"].iter().any(|op_name| it.name().contains(op_name))
            && !it.name().contains("_f");
    let permutes_second = is_reversed && it.is(Flags::DPP) && target.has(Quirk::ReversedDpp);
    check_hazard(permutes_second, "ReversedDpp", "move the source from the other lanes first")?;
    let in_place = it.opcode == Opcode::v_interp_p1_f32 && it.writes.intersects(&it.sources[0]);
    let banked = in_place && target.has(Quirk::SixteenBankLds);
    check_hazard(banked, "SixteenBankLds", "interpolate into another register than the source")?;
    let wide_mad = matches!(it.opcode, Opcode::v_mad_u64_u32 | Opcode::v_mad_i64_i32);
    let sources =
        if clobbers_addend(isa, instruction) { it.sources[0] | it.sources[1] } else { it.reads };
    let forwarded =
        wide_mad && target.has(Quirk::WideMadOverlap) && it.writes.intersects_vgprs(&sources);
    check_hazard(forwarded, "MADIntraFwd", "write the result to other registers than the sources")?;
    if it.opcode.unit() == Unit::VectorAlu {
        check_scalar_sources(isa, instruction, it)?;
    }
    Ok(())
}

fn check_scalar_sources(
    isa: Isa,
    instruction: &Instruction,
    it: &InstructionInfo,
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
    check_hazard(overlaps && in_halves, "MaskResultOverlap", "write the mask to other registers")
}
