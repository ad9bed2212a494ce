//! The prepass, like ACO's `init_context`: what the selector must know about a value before it
//! meets the value's users.
//!
//! Above all, that is its register bank. A divergent value lives in VGPRs. A uniform one lives in
//! SGPRs if the SALU can compute it from scalar operands, or if a user needs it there; so uniform
//! float arithmetic stays in VGPRs, and what follows from it too. A boolean in the scalar bank is 0
//! or 1, and any other is a lane mask.

mod tuples;

use lanefold_entity::SideTable;
use lanefold_hir::{Access, Alu, Analysis, Body, ImageKind, Op, Space, Subgroup, Type, Value};
use lanefold_isa::{Feature, Isa, Opcode, Quirk};

use crate::options::Options;

/// How many operations back the search for the halves of one register goes.
const MAX_PACKING_DEPTH: u32 = 3;

/// What the prepass finds out about one `hir` value.
#[derive(Clone, Copy, Default)]
pub(crate) struct Annotation {
    /// Whether it lives in SGPRs.
    pub(crate) scalar: bool,
    /// Whether some user wants it in SGPRs, and would otherwise have to copy it there.
    has_sgpr_use: bool,
    /// Whether something other than a float sum or difference uses it.
    pub(crate) has_non_add_use: bool,
    /// Whether something other than a float sum, difference or product uses it.
    pub(crate) has_non_fma_use: bool,
    /// Whether it is a 16-bit phi that is packed in the high half of the one before it.
    pub(crate) packed_in_high_half: bool,
    /// For a phi of an element of a matrix: that of the next element, and whether it is one itself.
    pub(crate) next_in_tuple: Option<Value>,
    pub(crate) follows_in_tuple: bool,
    pub(crate) first_user: Option<Value>,
    /// For an `If` or a `Scope`, its `EndIf` or `EndScope`; for other values, the `EndLoop` of the
    /// innermost loop.
    pub(crate) construct_end: Option<Value>,
}

/// Annotates every value of `body`.
pub(crate) fn run(
    body: &Body,
    analysis: &Analysis,
    options: &Options,
) -> SideTable<Value, Annotation> {
    let (isa, annotations) =
        (Isa::new(options.target, options.wave), SideTable::with_len(body.len()));
    let mut prepass = Prepass { body, analysis, options, isa, annotations };
    if prepass.scan_uses() {
        tuples::link_phis(body, analysis, &mut prepass.annotations);
    }
    // A loop's phis are first assumed to be scalar. A second iteration corrects those that are not.
    if prepass.assign_banks() {
        prepass.assign_banks();
    }
    if isa.target().has(Feature::PackedMath) {
        prepass.pack_phis();
    }
    prepass.annotations
}

impl Annotation {
    pub(crate) fn is_in_tuple(&self) -> bool {
        self.next_in_tuple.is_some() || self.follows_in_tuple
    }
}

struct Prepass<'a> {
    body: &'a Body,
    analysis: &'a Analysis,
    options: &'a Options<'a>,
    isa: Isa,
    annotations: SideTable<Value, Annotation>,
}

impl Prepass<'_> {
    /// Says whether there is a matrix product.
    fn scan_uses(&mut self) -> bool {
        let mut has_matrices = false;
        let (mut ends, mut loop_ends) = (Vec::new(), Vec::new());
        for value in self.body.values().rev() {
            let inst = &self.body[value];
            self.annotations[value].scalar = true;
            self.annotations[value].construct_end = loop_ends.last().copied();
            match inst.op {
                Op::EndIf | Op::EndScope => ends.push(value),
                Op::If(_) | Op::Scope => self.annotations[value].construct_end = ends.pop(),
                Op::Matrix(_) => has_matrices = true,
                Op::EndLoop => loop_ends.push(value),
                Op::Loop(_) => _ = loop_ends.pop(),
                _ => {}
            }
            let annotation = self.annotations[value];
            let (is_non_add, is_non_fma) = match inst.op {
                Op::Alu(Alu::FAdd | Alu::FSub) if !inst.exact => (false, false),
                Op::Alu(Alu::FMul | Alu::FFma) => (true, inst.exact),
                Op::Alu(Alu::FNeg) => (annotation.has_non_add_use, annotation.has_non_fma_use),
                _ => (true, true),
            };
            let prefers_sgpr_operands = self.prefers_sgpr_operands(value);
            for &arg in self.body.args(value) {
                let annotation = &mut self.annotations[arg];
                annotation.first_user = Some(value);
                annotation.has_sgpr_use |= prefers_sgpr_operands;
                annotation.has_non_add_use |= is_non_add;
                annotation.has_non_fma_use |= is_non_fma;
            }
        }
        has_matrices
    }

    /// Whether `value` is best computed from scalar operands, even if they must be moved for it.
    fn prefers_sgpr_operands(&self, value: Value) -> bool {
        !self.analysis.is_divergent(value)
            && match self.body[value].op {
                Op::Descriptor(_) => true,
                Op::Load(access) => self.can_use_smem(value, access),
                // The VALU multiplies integers at a quarter of its rate.
                Op::Alu(op @ (Alu::IMul | Alu::UMulHi)) => self.has_salu_form(value, op),
                Op::Alu(op) => {
                    self.annotations[value].has_sgpr_use
                        && !op.is_float()
                        && self.has_salu_form(value, op)
                }
                Op::Phi => self.annotations[value].has_sgpr_use,
                _ => false,
            }
    }

    /// Returns whether some phi was assumed to be scalar before its operand proved not to be.
    fn assign_banks(&mut self) -> bool {
        let mut has_stale_phi = false;
        for value in self.body.values() {
            let scalar = !self.analysis.is_divergent(value) && self.prefers_scalar(value);
            let annotation = &mut self.annotations[value];
            annotation.scalar = scalar;
            has_stale_phi |= !scalar
                && annotation
                    .first_user
                    .is_some_and(|phi| phi < value && self.annotations[phi].scalar);
        }
        has_stale_phi
    }

    /// Gives one register to neighbouring 16-bit phis whose operands are likely to come in one.
    fn pack_phis(&mut self) {
        let body = self.body;
        let is_16_bit_phi = |value: Value| (body[value].ty, body[value].op) == (Type::B16, Op::Phi);
        for low in body.values().filter(|&value| is_16_bit_phi(value)) {
            let Some(high) = body.after(low).next().filter(|&value| is_16_bit_phi(value)) else {
                continue;
            };
            let mut operand_pairs = body.args(low).iter().zip(body.args(high));
            self.annotations[high].packed_in_high_half = !self.annotations[low].packed_in_high_half
                && !self.annotations[low].is_in_tuple()
                && !self.annotations[high].is_in_tuple()
                && !self.annotations[low].scalar
                && !self.annotations[high].scalar
                && operand_pairs.all(|(&a, &b)| {
                    a != b && self.are_likely_packed(a, b, MAX_PACKING_DEPTH)
                        || self.are_constants(a, b)
                });
        }
    }

    /// Whether two 16-bit values are likely to be the halves of one register.
    fn are_likely_packed(&self, a: Value, b: Value, depth: u32) -> bool {
        use Alu::*;
        let (args_a, args_b) = (self.body.args(a), self.body.args(b));
        match (self.body[a].op, self.body[b].op) {
            _ if a == b || self.are_constants(a, b) => true,
            (Op::Phi, Op::Phi) => a.index() + 1 == b.index(),
            (Op::Result(low), Op::Result(high)) => low / 2 == high / 2 && args_a == args_b,
            (Op::Alu(Truncate), Op::Alu(High)) => args_a == args_b,
            (op, other) if op == other && has_packed_form(op) => {
                let are_packed =
                    |(&a, &b): (&Value, &Value)| self.are_likely_packed(a, b, depth - 1);
                let commuted = args_b.iter().take(2).rev().chain(args_b.get(2));
                depth == 0
                    || args_a.iter().zip(args_b).all(are_packed)
                    || args_a.iter().zip(commuted).all(are_packed)
            }
            _ => false,
        }
    }

    fn are_constants(&self, a: Value, b: Value) -> bool {
        [a, b].into_iter().all(|value| matches!(self.body[value].op, Op::Const(_) | Op::Undef))
    }

    fn prefers_scalar(&self, value: Value) -> bool {
        let (inst, args) = (&self.body[value], self.body.args(value));
        let has_scalar_operands = || args.iter().all(|&arg| self.annotations[arg].scalar);
        match inst.op {
            Op::Alu(op) if inst.ty == Type::Bool => {
                self.has_salu_form(value, op) && has_scalar_operands()
            }
            Op::Alu(op) => {
                self.has_salu_form(value, op)
                    && (self.prefers_sgpr_operands(value) || has_scalar_operands())
            }
            Op::Phi if self.annotations[value].is_in_tuple() => false,
            Op::Dot(_) | Op::Matrix(_) | Op::Widen(_) | Op::Narrow(_) => false,
            Op::Phi => {
                inst.ty == Type::Bool
                    || self.annotations[value].has_sgpr_use
                    || has_scalar_operands()
            }
            Op::MultiAlu(_) | Op::Result(_) => has_scalar_operands(),
            Op::Load(access) => self.can_use_smem(value, access),
            Op::Image(image) => {
                matches!(image.kind, ImageKind::Size | ImageKind::Levels | ImageKind::Samples)
            }
            Op::Subgroup(op) => {
                !matches!(op, Subgroup::Elect | Subgroup::InverseBallot | Subgroup::QuadAny)
            }
            Op::Atomic(..)
            | Op::Input(_)
            | Op::Interpolate(_)
            | Op::InputAt(..)
            | Op::IntersectRay
            | Op::Derivative(_)
            | Op::IsHelper => false,
            _ => inst.ty != Type::Bool || matches!(inst.op, Op::Const(_) | Op::Undef),
        }
    }

    /// Whether SMEM can do a load whose address is uniform.
    fn can_use_smem(&self, load: Value, access: Access) -> bool {
        let is_coherent = || {
            access.flags.allows_scalar_load() || !self.options.target.has(Quirk::StaleScalarCache)
        };
        access.align >= 4
            && match access.space {
                Space::Push | Space::Constant => true,
                Space::Buffer => is_coherent() && self.stays_in_mapped_memory(load, access),
                Space::Global => is_coherent(),
                Space::Workgroup | Space::Private | Space::Ring => false,
            }
    }

    /// Whether a scalar buffer load is safe under [`Quirk::ScalarLoadOutOfRange`].
    fn stays_in_mapped_memory(&self, load: Value, access: Access) -> bool {
        let has_descriptor = self.options.has_buffer_descriptors();
        self.options.target.scalar_buffer_window().filter(|_| has_descriptor).is_none_or(|window| {
            let start = self.body.constant(self.body.memory_args(load).offset);
            let end = start.map(|it| it + u64::from(access.offset) + u64::from(access.bytes()));
            !self.options.robust && end.is_some_and(|end| end <= window.into())
        })
    }

    fn has_salu_form(&self, value: Value, op: Alu) -> bool {
        use Alu::*;
        let result = self.body[value].ty;
        let operand = self.body[self.body.args(value)[0]].ty;
        let has_salu_float = || self.isa.target().has(Feature::ScalarFloat) && operand == Type::B32;
        match op {
            FNeg | FAbs => true,
            FAdd | FSub | FMul | FFma | FMin | FMax | FFloor | FCeil | FTrunc | FRoundEven => {
                has_salu_float()
            }
            FToU | FToS | UToF | SToF => has_salu_float() && result == Type::B32,
            _ if op.is_float() => op.is_comparison() && has_salu_float(),
            FConvert | FConvertTowardZero | UDot4 | SDot4 => false,
            UMulHi | SMulHi => self.isa.has(Opcode::s_mul_hi_u32),
            IEq | INe if operand == Type::B64 => self.isa.has(Opcode::s_cmp_eq_u64),
            _ => !op.is_comparison() || operand != Type::B64,
        }
    }
}

/// Whether one packed instruction can do `op` to two 16-bit floats.
pub(crate) fn has_packed_form(op: Op) -> bool {
    use Alu::*;
    matches!(op, Op::Alu(FAdd | FSub | FMul | FFma | FMin | FMax | FNeg))
}
