//! The hardware's rules on scalar operands: the constant bus, literals, and m0.
//!
//! They are written against [`Copies`], so that whoever builds the instruction makes the copies in
//! its own way.

use lanefold_ir::{Def, Operand, Reg, RegClass};
use lanefold_isa::{
    Encoding, Feature, Form, Implicit, Inline, Isa, Opcode, Role, Slot, Target, Type, Unit,
};

/// Makes the copies that the rules ask for. None of them may change SCC.
pub trait Copies {
    /// `operand` in VGPRs.
    fn to_vgprs(&mut self, operand: Operand) -> Operand;

    /// `operand`, which is uniform, in SGPRs.
    fn to_sgprs(&mut self, operand: Operand) -> Operand;
}

/// Which encodings of a vector instruction its modifiers leave open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encodings {
    /// It has no modifier, so VOP1, VOP2 and VOPC will do.
    Any,
    /// VOP3 or VOP3P, which take a literal from GFX10 on.
    Vop3,
    /// DPP or SDWA, whose extra word takes the place of a literal.
    Extended,
}

/// The constant bus: the distinct SGPRs, and the one literal, that a vector instruction reads.
#[derive(Debug)]
struct ConstantBus {
    free: u32,
    values: [Option<Operand>; 2],
}

impl ConstantBus {
    /// The empty bus of an instruction.
    #[inline]
    fn new(isa: Isa, opcode: Opcode) -> Self {
        Self { free: isa.constant_bus_limit(opcode), values: [None; 2] }
    }

    /// Adds a scalar value or a literal, and says whether it fits.
    #[inline]
    fn try_add(&mut self, operand: Operand) -> bool {
        if self.values.contains(&Some(operand)) {
            return true;
        }
        let is_literal = |operand: &Operand| operand.bits().is_some();
        if self.free == 0 || is_literal(&operand) && self.values.iter().flatten().any(is_literal) {
            return false;
        }
        self.free -= 1;
        self.values[self.free as usize] = Some(operand);
        true
    }
}

/// Copies the sources of a vector instruction that the constant bus cannot carry. Says whether the
/// instruction must then use a short encoding, and so [write vcc](fix_lane_mask_to_vcc).
#[inline]
pub fn fit_constant_bus(
    isa: Isa,
    opcode: Opcode,
    encodings: Encodings,
    sources: &mut [Operand],
    copies: &mut impl Copies,
) -> bool {
    let mut bus = ConstantBus::new(isa, opcode);
    // A lane mask or a lane select comes last and has to be scalar, so it gets the bus first.
    for source in sources.iter_mut().rev() {
        if is_scalar(*source) && source.bits().is_none() && !bus.try_add(*source) {
            *source = copies.to_vgprs(*source);
        }
    }
    let mut has_literal = false;
    for index in (0..sources.len()).rev() {
        let mut source = sources[index];
        let Some(bits) = source.bits() else { continue };
        if bits > u16::MAX.into() && source_type(isa, opcode, index).bits() == 16 {
            source = Operand::constant(bits as u16 as u32);
        }
        sources[index] = if is_inline(isa, opcode, index, source) {
            source
        } else if takes_literal(isa, opcode, encodings, sources, index) && bus.try_add(source) {
            has_literal = true;
            source
        } else if bus.free > 0 {
            let copy = copies.to_sgprs(source);
            bus.try_add(copy);
            copy
        } else {
            copies.to_vgprs(source)
        };
    }
    has_literal && !isa.target().has(Feature::Vop3Literal)
}

/// Whether VOP3 can read all of `sources` with no copy.
#[inline]
pub fn fits_vop3(isa: Isa, opcode: Opcode, sources: &[Operand]) -> bool {
    let (mut bus, takes_literal) =
        (ConstantBus::new(isa, opcode), isa.target().has(Feature::Vop3Literal));
    sources.iter().enumerate().all(|(index, &source)| {
        !is_scalar(source)
            || is_inline(isa, opcode, index, source)
            || (source.bits().is_none() || takes_literal) && bus.try_add(source)
    })
}

/// Whether SDWA can read all of `sources` with no copy. It takes no literal.
#[inline]
pub fn fits_sdwa(isa: Isa, opcode: Opcode, sources: &[Operand]) -> bool {
    let mut bus = ConstantBus::new(isa, opcode);
    sources.iter().enumerate().all(|(index, &source)| {
        !is_scalar(source)
            || isa.target().has(Feature::SdwaScalar)
                && match source.bits() {
                    Some(_) => is_inline(isa, opcode, index, source),
                    None => bus.try_add(source),
                }
    })
}

/// Whether DPP can read all of `sources` with no copy.
#[inline]
pub fn fits_dpp(sources: &[Operand]) -> bool {
    sources.iter().all(|&source| !is_scalar(source) && source.class().registers() == 1)
}

/// Precolors a carry-out or a comparison's result to vcc, as only VOP3 has a field for it.
#[inline]
pub fn fix_lane_mask_to_vcc(defs: &mut [Def]) {
    if let Some(mask) = defs.iter_mut().find(|def| def.class().is_scalar() && !def.is_fixed()) {
        *mask = mask.fixed(Reg::VCC);
    }
}

/// Whether a matrix product can add to a constant. On the first accelerator it cannot.
pub fn takes_constant_addend(target: Target) -> bool {
    !target.has(Feature::Accumulators) || target.has(Feature::UnifiedRegisterFile)
}

/// The slot of source `index` in `form`.
#[inline]
pub fn source_slot(form: Form, index: usize) -> Option<Slot> {
    form.slot(*[Role::Src0, Role::Src1, Role::Src2].get(index)?)
}

/// Whether `source` is an inline constant, as source `index` of a vector instruction.
#[inline]
fn is_inline(isa: Isa, opcode: Opcode, index: usize, source: Operand) -> bool {
    source.bits().is_some_and(|bits| {
        bits <= 64 || {
            let ty = source_type(isa, opcode, index);
            isa.inline(bits & u64::MAX >> (64 - ty.bits()), ty).is_some()
        }
    })
}

/// Copies the constants of a scalar instruction to SGPRs, but for inline ones and one literal.
#[inline]
pub fn fit_scalar_literals(isa: Isa, sources: &mut [Operand], copies: &mut impl Copies) {
    let mut literal = None;
    for source in sources {
        let Some(bits) = source.bits() else { continue };
        let fits = match source.class().registers() {
            1 => isa.inline(bits, Type::I32).is_some() || *literal.get_or_insert(bits) == bits,
            _ => Inline::integer(bits as i64).is_some(),
        };
        if !fits {
            *source = copies.to_sgprs(*source);
        }
    }
}

/// The operand in m0 of an LDS instruction that takes only a limit on its address from there.
#[inline]
pub fn lds_limit(isa: Isa, opcode: Opcode) -> Option<Operand> {
    let is_limited = opcode.unit() == Unit::Lds
        && isa.implicit_reads(opcode).contains(Implicit::M0)
        && !opcode.always_reads_m0();
    is_limited.then_some(Operand::sized_constant(-1, RegClass::S1).fixed(Reg::M0))
}

fn takes_literal(
    isa: Isa,
    opcode: Opcode,
    encodings: Encodings,
    sources: &[Operand],
    index: usize,
) -> bool {
    let fits_short_encoding = || {
        let mut short = [Encoding::Vop2, Encoding::Vopc, Encoding::Vop1].into_iter();
        match (opcode, index, sources) {
            // `v_madak_f32` adds a literal, and `v_madmk_f32` multiplies by one.
            (Opcode::v_mad_f32, 2, &[a, b, _]) => {
                !is_scalar(b) && (!is_scalar(a) || is_inline(isa, opcode, 0, a))
            }
            (_, 0, [_, others @ ..]) => {
                !others.iter().any(|&source| is_scalar(source))
                    && (opcode == Opcode::v_mad_f32
                        || short.any(|it| isa.form(opcode, it).is_some()))
            }
            _ => false,
        }
    };
    sources[index].class().registers() == 1
        && match encodings {
            Encodings::Extended => false,
            _ if isa.target().has(Feature::Vop3Literal) => true,
            Encodings::Any => fits_short_encoding(),
            Encodings::Vop3 => false,
        }
}

fn source_type(isa: Isa, opcode: Opcode, index: usize) -> Type {
    let slot = isa.forms(opcode).next().and_then(|form| source_slot(form, index));
    slot.map_or(Type::I32, Slot::ty)
}

#[inline]
fn is_scalar(operand: Operand) -> bool {
    operand.class().is_scalar()
}
