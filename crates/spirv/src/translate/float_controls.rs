//! Float controls: rounding modes, denormals, and the fast-math flags of each operation.

use lanefold_hir::{
    self as hir, Builder, Denormals, FloatMode, Interface, Rounding, Type as HirType,
};
use smallvec::SmallVec;
use spirv::{Decoration, ExecutionMode, FPFastMathMode, Op};

use super::reader::{Dest, Reader};
use crate::error::{Result, invalid, unsupported};
use crate::module::Module;
use crate::types::{BaseType, Kind, Type, Types};

const WIDTHS: [HirType; 3] = [HirType::B16, HirType::B32, HirType::B64];

/// The float modes of a shader, and which operations are exact: neither contracted nor rewritten.
#[derive(Default)]
pub(crate) struct FloatControls {
    modes: hir::FloatControls,
    /// All operations are exact, whatever their decorations.
    always_exact: bool,
    /// Each `FPFastMathDefault`.
    defaults: SmallVec<[(HirType, FastMath); 3]>,
    /// The widths whose operations are exact, unless they have an `FPFastMathMode`.
    exact_by_default: SmallVec<[HirType; 3]>,
}

/// The flags of an `FPFastMathMode` or an `FPFastMathDefault`.
#[derive(Clone, Copy, Default)]
struct FastMath(u32);

impl FloatControls {
    /// Whether `mode` is one for [`Self::read_mode`].
    pub(crate) fn has_mode(mode: ExecutionMode) -> bool {
        use ExecutionMode::*;
        matches!(mode, DenormPreserve | DenormFlushToZero | RoundingModeRTE | RoundingModeRTZ)
            || matches!(mode, SignedZeroInfNanPreserve | ContractionOff)
    }

    /// Reads an execution mode for floats that names no id.
    pub(crate) fn read_mode(&mut self, r: &mut Reader<'_>, mode: ExecutionMode) -> Result<()> {
        if mode == ExecutionMode::ContractionOff {
            self.always_exact = true;
            return Ok(());
        }
        let bits = r.operands.word()?;
        let ty = WIDTHS.into_iter().find(|ty| ty.bits() == bits);
        let ty = ty.ok_or_else(|| invalid!("there are no {bits}-bit floats"))?;
        match mode {
            ExecutionMode::DenormPreserve => self.mode_of(ty).denormals = Denormals::Preserve,
            ExecutionMode::DenormFlushToZero => self.mode_of(ty).denormals = Denormals::Flush,
            ExecutionMode::RoundingModeRTE => self.mode_of(ty).rounding = Rounding::NearestEven,
            ExecutionMode::RoundingModeRTZ => self.mode_of(ty).rounding = Rounding::TowardZero,
            _ => self.signed_zero_inf_nan_preserve(ty),
        }
        Ok(())
    }

    /// Gives the builder all that constant folding depends on, once the modes without ids have been
    /// read.
    pub(crate) fn apply_modes(&mut self, module: &Module<'_>, b: &mut Builder) -> Result<()> {
        let decorations = &module.decorations;
        // Two shaders agree on an invariant output only if neither rewrites its arithmetic.
        self.always_exact |= decorations.any(Decoration::Invariant);
        // One operation that must keep signed zeros, infinities and NaNs makes all keep them.
        if decorations
            .all(Decoration::FPFastMathMode)
            .any(|it| FastMath(it).preserves_signed_zero_inf_nan())
        {
            WIDTHS.into_iter().for_each(|ty| self.signed_zero_inf_nan_preserve(ty));
        }
        self.share_hardware_mode(module)?;
        b.set_float_controls(self.modes);
        Ok(())
    }

    pub(crate) fn read_fast_math_default(&mut self, r: &mut Reader<'_>, b: &Builder) -> Result<()> {
        let (ty, flags) = (r.take_type()?, FastMath(r.take_constant(b)?));
        self.defaults.push((r.types.shape(ty)?.scalar.ty, flags));
        Ok(())
    }

    /// Applies the `FPFastMathDefault` modes. If there are any, a type without one has no flags.
    pub(crate) fn apply_fast_math_defaults(&mut self, module: &Module<'_>, b: &mut Builder) {
        let defaults = std::mem::take(&mut self.defaults);
        if defaults.is_empty() {
            return;
        }
        for ty in WIDTHS.into_iter().filter(|ty| module.declares_float(ty.bits())) {
            let given = defaults.iter().find(|&&(of, _)| of == ty);
            let flags = given.map_or_else(FastMath::default, |&(_, flags)| flags);
            if flags.is_exact() {
                self.exact_by_default.push(ty);
            }
            if flags.preserves_signed_zero_inf_nan() {
                self.signed_zero_inf_nan_preserve(ty);
            }
        }
        b.set_float_controls(self.modes);
    }

    /// Takes a result type and id, and tells the builder how exact the result must be.
    #[inline]
    pub(crate) fn take_result(&self, r: &mut Reader<'_>, b: &mut Builder) -> Result<Dest> {
        let dest = r.take_result()?;
        let mut always = self.always_exact;
        let mut exact =
            !self.exact_by_default.is_empty() && self.is_exact_by_default(&r.types, dest.ty);
        for entry in r.module.decorations.of(dest.id) {
            match entry.decoration {
                Decoration::NoContraction => always = true,
                Decoration::FPFastMathMode => exact = FastMath(entry.literal).is_exact(),
                Decoration::FPRoundingMode if !r.instruction.is(Op::FConvert) => {
                    return Err(unsupported!("FPRoundingMode on anything but OpFConvert"));
                }
                _ => {}
            }
        }
        b.set_exact(always || exact);
        Ok(dest)
    }

    pub(crate) fn finish(&self, interface: &mut Interface) {
        interface.floats = self.modes;
    }

    /// A result that is not made of floats may come from those of any width.
    fn is_exact_by_default(&self, types: &Types, ty: Type) -> bool {
        let floats = float_width(types, ty);
        floats.is_none_or(|ty| self.exact_by_default.contains(&ty))
    }

    /// Gives 16 and 64 bits the one mode that the hardware has for both.
    fn share_hardware_mode(&mut self, module: &Module<'_>) -> Result<()> {
        let (half, double) = (&mut self.modes.half, &mut self.modes.double);
        let rounding_conflicts = conflict([half.rounding, double.rounding]);
        let denormals_conflict = conflict([half.denormals, double.denormals]);
        if rounding_conflicts || denormals_conflict {
            if !module.declares_float(64) {
                *double = *half;
            } else if !denormals_conflict && !module.declares_float(16) {
                // Halves can still be packed and unpacked, but that may round in any way.
                half.rounding = double.rounding;
            } else {
                let what = if denormals_conflict { "denormal" } else { "rounding" };
                let error = unsupported!("one {what} mode for 16 bits and another for 64");
                return Err(error.with_remedy("give both widths the same mode"));
            }
        }
        if half.rounds_toward_zero() || double.rounds_toward_zero() {
            (half.rounding, double.rounding) = (Rounding::TowardZero, Rounding::TowardZero);
        }
        if [half.denormals, double.denormals].contains(&Denormals::Flush) {
            (half.denormals, double.denormals) = (Denormals::Flush, Denormals::Flush);
        }
        Ok(())
    }

    fn signed_zero_inf_nan_preserve(&mut self, ty: HirType) {
        self.mode_of(ty).signed_zero_inf_nan_preserve = true;
        // Long formulas, and all 16-bit arithmetic on the oldest targets, run in 32 bits.
        self.modes.single.signed_zero_inf_nan_preserve |= ty == HirType::B16;
    }

    fn mode_of(&mut self, ty: HirType) -> &mut FloatMode {
        let floats = &mut self.modes;
        match ty {
            HirType::B16 => &mut floats.half,
            HirType::B64 => &mut floats.double,
            _ => &mut floats.single,
        }
    }
}

/// The width of a float, or of those in a vector or a matrix.
fn float_width(types: &Types, ty: Type) -> Option<HirType> {
    let data = &types[ty];
    let shape = match data.kind {
        Kind::Matrix { column, .. } => types[column].shape,
        _ => data.shape,
    };
    shape.filter(|it| it.scalar.base_type == BaseType::Float).map(|it| it.scalar.ty)
}

/// Whether two widths both specify a mode, and not the same one.
fn conflict<T: Default + PartialEq>(asked: [T; 2]) -> bool {
    asked[0] != asked[1] && !asked.contains(&T::default())
}

impl FastMath {
    /// Whether it lacks any of the flags that allow rewriting, which the optimizer does not tell apart.
    fn is_exact(self) -> bool {
        use FPFastMathMode as Mode;
        let reassociation = Mode::ALLOW_CONTRACT | Mode::ALLOW_REASSOC;
        !self.allows(reassociation | Mode::ALLOW_RECIP | Mode::ALLOW_TRANSFORM)
    }

    /// Whether signed zeros, infinities or NaNs must be preserved.
    fn preserves_signed_zero_inf_nan(self) -> bool {
        !self.allows(FPFastMathMode::NOT_NAN | FPFastMathMode::NOT_INF | FPFastMathMode::NSZ)
    }

    fn allows(self, flags: FPFastMathMode) -> bool {
        let mode = FPFastMathMode::from_bits_retain(self.0);
        mode.contains(FPFastMathMode::FAST) || mode.contains(flags)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::assemble;

    /// The modes of a module with these `types`, which asks for RTZ at 16 bits and RTE at 64.
    fn opposite_roundings(types: &str) -> Result<[Rounding; 2]> {
        let words = assemble(types);
        let mut floats = FloatControls::default();
        floats.mode_of(HirType::B16).rounding = Rounding::TowardZero;
        floats.mode_of(HirType::B64).rounding = Rounding::NearestEven;
        floats.share_hardware_mode(&Module::read(&words)?)?;
        Ok([floats.modes.half.rounding, floats.modes.double.rounding])
    }

    #[test]
    fn the_width_that_is_declared_decides_the_shared_rounding_mode() {
        let (half, double) = ("%half = OpTypeFloat 16", "%double = OpTypeFloat 64");
        assert_eq!(opposite_roundings(half), Ok([Rounding::TowardZero; 2]));
        assert_eq!(opposite_roundings(double), Ok([Rounding::NearestEven; 2]));
        let error = opposite_roundings(&format!("{half}\n{double}")).unwrap_err();
        assert_eq!(error.kind(), crate::ErrorKind::Unsupported);
    }
}
