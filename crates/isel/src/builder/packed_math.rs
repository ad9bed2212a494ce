//! Packed math: two 16-bit operations in one VOP3P instruction.
//!
//! The high half of a 16-bit result is undefined, so an instruction that is already emitted can be
//! given a second operation to do there. That works if both read the same registers:
//!
//! ```text
//! %2 = v_mul_f16 %0.lo, %1.lo           %2 = v_pk_mul_f16 %0, %1 op_sel_hi:[1,0]
//! %3 = v_mul_f16 %0.hi, %1.lo    =>     %3 = %2.hi
//! ```
//!
//! Their users then read the same registers too, and so vectorization spreads from wherever two
//! halves were loaded into one register.

use std::collections::VecDeque;

use lanefold_ir::{Alu as Modifiers, Inst, Operand, RegClass};
use lanefold_isa::Opcode::{self, *};
use lanefold_isa::{Feature, Isa};
use lanefold_legalize::rules;
use smallvec::SmallVec;

use super::{Builder, Operands, as_u32, bitfield, is_vgpr};

const MAX_CANDIDATES: usize = 32;

/// A 16-bit source: half of a register, or a constant.
#[derive(Clone, Copy)]
struct HalfSource {
    dword: Operand,
    high: bool,
    neg: bool,
}

type HalfSources = SmallVec<[HalfSource; 3]>;

/// A 16-bit operation, as half of a packed instruction.
pub(super) struct Packable {
    opcode: Opcode,
    sources: HalfSources,
    clamp: bool,
}

/// The latest operations that were emitted alone, with their results, newest first.
#[derive(Default)]
pub(super) struct PackCandidates(VecDeque<(Packable, Operand)>);

pub(super) fn as_packable(
    bld: &Builder,
    opcode: Opcode,
    sources: &[Operand],
    modifiers: Modifiers,
) -> Option<Packable> {
    let (opcode, neg) = match opcode {
        v_add_f16 => (v_pk_add_f16, modifiers.neg),
        v_sub_f16 => (v_pk_add_f16, modifiers.neg ^ 0b10),
        v_mul_f16 => (v_pk_mul_f16, modifiers.neg),
        v_fma_f16 => (v_pk_fma_f16, modifiers.neg),
        v_min_f16 => (v_pk_min_f16, modifiers.neg),
        v_max_f16 => (v_pk_max_f16, modifiers.neg),
        v_mul_lo_u16 => (v_pk_mul_lo_u16, 0),
        v_mad_u16 => (v_pk_mad_u16, 0),
        v_add_nc_u16 => (v_pk_add_u16, 0),
        v_sub_nc_u16 => (v_pk_sub_u16, 0),
        v_lshlrev_b16 => (v_pk_lshlrev_b16, 0),
        v_lshrrev_b16 => (v_pk_lshrrev_b16, 0),
        v_ashrrev_i16 => (v_pk_ashrrev_i16, 0),
        v_min_u16 => (v_pk_min_u16, 0),
        v_max_u16 => (v_pk_max_u16, 0),
        v_min_i16 => (v_pk_min_i16, 0),
        v_max_i16 => (v_pk_max_i16, 0),
        _ => return None,
    };
    let half = |(index, &source): (usize, &Operand)| {
        let (dword, byte) = bitfield::source_and_byte(bld, source, 16);
        HalfSource { dword, high: byte != 0, neg: neg >> index & 1 != 0 }
    };
    (bld.has(Feature::PackedMath) && modifiers.abs == 0).then(|| Packable {
        opcode,
        sources: sources.iter().enumerate().map(half).collect(),
        clamp: modifiers.clamp,
    })
}

/// Lets an earlier instruction do `operation` in its high half, and returns that half.
pub(super) fn pack_into_earlier(bld: &mut Builder, operation: &Packable) -> Option<Operand> {
    let (result, sources, modifiers) = bld.run.pack_candidates.take_match(bld.isa, operation)?;
    let inst = bld.defining_inst_mut(result)?;
    let mut packed = Inst::new(operation.opcode, inst.defs(), &sources).with(modifiers);
    packed.set_line(inst.line());
    *inst = packed;
    Some(bitfield::extract(bld, result, 16, 16, false))
}

/// Emits the last two 16-bit operations again as one instruction, if that takes no more than one
/// copy to pack their sources. Returns the register with both `results`.
pub(crate) fn pack_last_two(bld: &mut Builder, results: [Operand; 2]) -> Option<Operand> {
    let (mut low, mut high) = bld.run.pack_candidates.take_last_two(results)?;
    for (a, b) in low.sources.iter_mut().zip(&mut high).filter(|(a, b)| a.dword != b.dword) {
        let [first, second] = [*a, *b].map(|half| match half.high {
            true => bitfield::extract(bld, half.dword, 16, 16, false),
            false => half.dword,
        });
        let packed = bitfield::pack(bld, first, second, 16);
        let dword = if is_vgpr(packed) { packed } else { bld.as_sgpr(packed) };
        (*a, *b) =
            (HalfSource { dword, high: false, ..*a }, HalfSource { dword, high: true, ..*b });
    }
    let (sources, modifiers) = low.packed_with(&high)?;
    Some(bld.valu_with(low.opcode, RegClass::V1, &sources, modifiers))
}

impl PackCandidates {
    pub(super) fn push(&mut self, operation: Packable, result: Operand) {
        self.0.truncate(MAX_CANDIDATES - 1);
        self.0.push_front((operation, result));
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    /// Takes the newest candidate that can do `high` too. Returns its result, and the sources and
    /// modifiers of the packed instruction.
    fn take_match(&mut self, isa: Isa, high: &Packable) -> Option<(Operand, Operands, Modifiers)> {
        let commuted = high.commuted_sources();
        let (index, (sources, modifiers)) =
            self.0.iter().enumerate().find_map(|(index, (low, _))| {
                let orders =
                    [&high.sources, &commuted].into_iter().filter(|_| low.has_same_operation(high));
                let mut packed = orders.filter_map(|high| low.packed_with(high));
                Some((index, packed.find(|(it, _)| rules::fits_vop3(isa, low.opcode, it))?))
            })?;
        Some((self.0.remove(index)?.1, sources, modifiers))
    }

    /// Takes the last two candidates, if they have these `results` and differ in at most one source
    /// register. Returns the first, and the sources of the second in the order that matches it.
    fn take_last_two(&mut self, results: [Operand; 2]) -> Option<(Packable, HalfSources)> {
        let ((high, high_result), (low, low_result)) = (self.0.front()?, self.0.get(1)?);
        if [*low_result, *high_result] != results || !low.has_same_operation(high) {
            return None;
        }
        let copies = |high: &HalfSources| {
            let needs_copy = |(a, b): &(&HalfSource, &HalfSource)| {
                a.dword != b.dword && a.dword.bits().and(b.dword.bits()).is_none()
            };
            low.sources.iter().zip(high).filter(needs_copy).count()
        };
        let high = [high.sources.clone(), high.commuted_sources()]
            .into_iter()
            .min_by_key(copies)
            .filter(|it| copies(it) <= 1)?;
        self.0.pop_front();
        Some((self.0.pop_front()?.0, high))
    }
}

impl Packable {
    fn has_same_operation(&self, other: &Self) -> bool {
        (self.opcode, self.clamp) == (other.opcode, other.clamp)
    }

    /// The sources and modifiers of the packed instruction that does this in the low half, and the
    /// same with the sources `high` in the high half.
    fn packed_with(&self, high: &[HalfSource]) -> Option<(Operands, Modifiers)> {
        let (mut sources, mut modifiers) =
            (Operands::new(), Modifiers::default().clamp(self.clamp));
        for (index, (low, high)) in self.sources.iter().zip(high).enumerate() {
            let (source, reads_high) = match [low, high].map(|it| as_u32(it.dword)) {
                [Some(low), Some(high)] => pack_constants(low as u16, high as u16)?,
                _ => (low.dword == high.dword).then_some((low.dword, high.high))?,
            };
            sources.push(source);
            modifiers.op_sel |= u8::from(low.high) << index;
            modifiers.op_sel_hi |= u8::from(reads_high) << index;
            modifiers.neg |= u8::from(low.neg) << index;
            modifiers.neg_hi |= u8::from(high.neg) << index;
        }
        Some((sources, modifiers))
    }

    /// The sources with the first two swapped, if the operation allows that.
    fn commuted_sources(&self) -> HalfSources {
        let mut commuted = self.sources.clone();
        if !matches!(
            self.opcode,
            v_pk_sub_u16 | v_pk_lshlrev_b16 | v_pk_lshrrev_b16 | v_pk_ashrrev_i16
        ) {
            commuted.swap(0, 1);
        }
        commuted
    }
}

/// One operand for two constants, and whether the second is in its high half. Generations differ in
/// what an inline constant has there, so two that might spell one are not packed.
fn pack_constants(low: u16, high: u16) -> Option<(Operand, bool)> {
    if low == high {
        return Some((Operand::constant(low.into()), false));
    }
    let packed = u32::from(high) << 16 | u32::from(low);
    (low != 0 && high != 0 && high != u16::MAX).then_some((Operand::constant(packed), true))
}
