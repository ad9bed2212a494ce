//! Operand legality: the constant bus, literals, register banks, tied operands and m0.
//!
//! The predicates need only the [`Isa`], and tell whether a combine would cost a copy. The other
//! functions emit the copies that an instruction needs, none of which clobbers SCC.

use lanefold_ir::{Alu as Modifiers, Bank, Def, Operand, Reg};
use lanefold_isa::Opcode::{self, *};
use lanefold_isa::{Encoding, Feature, Form, Inline, Isa, Quirk, Role, Slot, Type};

use super::valu::ValuInst;
use super::{Builder, Operands, commute, is_vgpr};

/// Legalizes a VALU instruction without SDWA or DPP. What the constant bus cannot carry is copied.
pub(super) fn valu(bld: &mut Builder, defs: &mut [Def], inst: &mut ValuInst) {
    commute_vgpr_to_src1(bld.isa(), inst);
    let has_literal = fit_constant_bus(bld, inst);
    if has_literal && !bld.has(Feature::Vop3Literal) {
        fix_lane_mask_to_vcc(defs);
    }
}

/// Legalizes the definitions of an SDWA instruction.
pub(super) fn sdwa_defs(isa: Isa, defs: &mut [Def]) {
    let has_carry = defs.len() > 1;
    if has_carry || !isa.target().has(Feature::SdwaScalar) {
        fix_lane_mask_to_vcc(defs);
    }
}

/// The sources of an SALU instruction: SGPRs, inline constants and at most one 32-bit literal.
pub(super) fn salu_sources(bld: &mut Builder, sources: &[Operand]) -> Operands {
    let mut literal = None;
    let mut operands = Operands::new();
    for &source in sources {
        let is_encodable = source.bits().is_some_and(|bits| match source.class().registers() {
            1 => {
                bld.isa().inline(bits, Type::I32).is_some() || *literal.get_or_insert(bits) == bits
            }
            _ => Inline::integer(bits as i64).is_some(),
        });
        operands.push(if is_encodable { source } else { bld.as_sgpr(source) });
    }
    operands
}

/// `operand` in a register of `bank`, tied to the instruction's definition, which overwrites it.
pub(crate) fn tied(bld: &mut Builder, bank: Bank, operand: Operand) -> Operand {
    if bank == Bank::Scalar { bld.as_sgpr(operand).tied() } else { bld.as_vgpr(operand).tied() }
}

/// `operand`, precoloured to m0.
pub(crate) fn in_m0(bld: &mut Builder, operand: Operand) -> Operand {
    bld.as_uniform(operand).fixed(Reg::M0)
}

/// The m0 operand of an LDS access, where the target checks addresses against m0.
pub(crate) fn lds_m0(bld: &mut Builder) -> Option<Operand> {
    bld.has(Quirk::LdsLimitInM0).then(|| in_m0(bld, Operand::constant(u32::MAX)))
}

/// Whether a VOP3 or VOP3P instruction could read all of `sources` without a copy.
pub(crate) fn fits_vop3(isa: Isa, opcode: Opcode, sources: &[Operand]) -> bool {
    let mut bus = ConstantBus::new(isa, opcode);
    sources.iter().enumerate().all(|(index, &source)| {
        is_vgpr(source)
            || is_inline_constant(isa, opcode, index, source)
            || (source.bits().is_none() || isa.target().has(Feature::Vop3Literal))
                && bus.try_add(source)
    })
}

/// Whether an SDWA instruction could read all of `sources` without a copy. It takes no literal.
pub(super) fn fits_sdwa(isa: Isa, opcode: Opcode, sources: &[Operand]) -> bool {
    let mut bus = ConstantBus::new(isa, opcode);
    sources.iter().enumerate().all(|(index, &source)| {
        is_vgpr(source)
            || isa.target().has(Feature::SdwaScalar)
                && match source.bits() {
                    Some(_) => is_inline_constant(isa, opcode, index, source),
                    None => bus.try_add(source),
                }
    })
}

/// Whether a DPP instruction could read all of `sources` without a copy.
pub(super) fn fits_dpp(sources: &[Operand]) -> bool {
    sources.iter().all(|&source| is_vgpr(source) && source.class().registers() == 1)
}

/// What the encoding `form` says of source `index`.
pub(super) fn source_slot(form: Form, index: usize) -> Option<Slot> {
    form.slot(*[Role::Src0, Role::Src1, Role::Src2].get(index)?)
}

/// The SGPRs and the literal that a VALU instruction reads.
struct ConstantBus {
    free_slots: u32,
    operands: [Option<Operand>; 2],
}

impl ConstantBus {
    fn new(isa: Isa, opcode: Opcode) -> Self {
        let is_shift64 = matches!(opcode, v_lshlrev_b64 | v_lshrrev_b64 | v_ashrrev_i64);
        let free_slots = if is_shift64 { 1 } else { isa.target().constant_bus_limit() };
        Self { free_slots, operands: [None; 2] }
    }

    /// Adds `operand`, and returns whether the bus carries it. It carries at most one literal.
    fn try_add(&mut self, operand: Operand) -> bool {
        if self.operands.contains(&Some(operand)) {
            return true;
        }
        let is_literal = |operand: &Operand| operand.bits().is_some();
        if self.free_slots == 0
            || is_literal(&operand) && self.operands.iter().flatten().any(is_literal)
        {
            return false;
        }
        self.free_slots -= 1;
        self.operands[self.free_slots as usize] = Some(operand);
        true
    }
}

/// VOP2 and VOPC need a VGPR as `src1`.
fn commute_vgpr_to_src1(isa: Isa, inst: &mut ValuInst) {
    if let [src0, src1, ..] = inst.sources[..]
        && is_vgpr(src0)
        && !is_vgpr(src1)
        && let Some(opcode) = commute::opcode(inst.opcode).filter(|&opcode| isa.has(opcode))
    {
        commute::apply(inst, opcode);
    }
}

/// Only VOP3 has a field for a carry-out or a comparison's result.
fn fix_lane_mask_to_vcc(defs: &mut [Def]) {
    if let Some(mask) = defs.iter_mut().find(|def| def.class().is_scalar()) {
        *mask = mask.fixed(Reg::VCC);
    }
}

/// Copies what the constant bus cannot carry. Returns whether a literal is left.
fn fit_constant_bus(bld: &mut Builder, inst: &mut ValuInst) -> bool {
    let isa = bld.isa();
    let mut bus = ConstantBus::new(isa, inst.opcode);
    let mut has_literal = false;
    // A lane mask is the last source and can be nowhere but in SGPRs, so it gets the first slot.
    for source in inst.sources.iter_mut().rev() {
        if !is_vgpr(*source) && source.bits().is_none() && !bus.try_add(*source) {
            *source = bld.as_vgpr(*source);
        }
    }
    for index in (0..inst.sources.len()).rev() {
        let mut source = inst.sources[index];
        let Some(bits) = source.bits() else { continue };
        if bits > u16::MAX.into() && source_type(isa, inst.opcode, index).bits() == 16 {
            source = Operand::constant(bits as u16 as u32);
        }
        inst.sources[index] = if is_inline_constant(isa, inst.opcode, index, source) {
            source
        } else if accepts_literal(isa, inst, index) && bus.try_add(source) {
            has_literal = true;
            source
        } else if bus.free_slots > 0 {
            let copy = bld.as_sgpr(source);
            bus.try_add(copy);
            copy
        } else {
            bld.as_vgpr(source)
        };
    }
    has_literal
}

fn accepts_literal(isa: Isa, inst: &ValuInst, index: usize) -> bool {
    let fits_without_vop3 = || {
        let has_form = |encoding| isa.form(inst.opcode, encoding).is_some();
        inst.modifiers == Modifiers::default()
            && match (inst.opcode, index, &inst.sources[..]) {
                // `v_madak_f32` adds a literal, and `v_madmk_f32` multiplies by one.
                (v_mad_f32, 2, &[a, b, _]) => {
                    is_vgpr(b) && (is_vgpr(a) || is_inline_constant(isa, inst.opcode, 0, a))
                }
                (opcode, 0, [_, others @ ..]) => {
                    others.iter().all(|&source| is_vgpr(source))
                        && (opcode == v_mad_f32
                            || [Encoding::Vop2, Encoding::Vopc, Encoding::Vop1]
                                .into_iter()
                                .any(has_form))
                }
                _ => false,
            }
    };
    inst.sources[index].class().registers() == 1
        && (isa.target().has(Feature::Vop3Literal) || fits_without_vop3())
}

/// Whether `source` is an inline constant as source `index` of `opcode`.
fn is_inline_constant(isa: Isa, opcode: Opcode, index: usize, source: Operand) -> bool {
    source.bits().is_some_and(|bits| {
        bits <= 64 || {
            let ty = source_type(isa, opcode, index);
            isa.inline(bits & u64::MAX >> (64 - ty.bits()), ty).is_some()
        }
    })
}

fn source_type(isa: Isa, opcode: Opcode, index: usize) -> Type {
    let slot = isa.forms(opcode).next().and_then(|form| source_slot(form, index));
    slot.map_or(Type::I32, Slot::ty)
}
