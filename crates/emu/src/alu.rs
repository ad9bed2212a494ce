//! What arithmetic instructions compute, for one lane.
//!
//! A mnemonic names its operation and types: `v_mad_u32_u24` is `mad` with a `u32` result and
//! `u24` sources. So each operation is defined once, on unbounded integers or on reals, and the
//! types say how sources are widened and how the result is truncated, saturated or rounded. The
//! same [`Operation`] then serves every width, packed pairs, and the scalar unit.
//!
//! This is the slow, obvious definition. The commonest instructions also have kernels that work on
//! a whole wave, which are tested against it.

pub(crate) mod approximate;
mod bits;
mod float;
mod integer;
mod operation;
pub(crate) mod small_float;

use lanefold_isa::{Quirk, Target};

use crate::float::Mode;
pub(crate) use operation::{DataType, Inputs, Operation, Predicate, Semantics};

/// A mnemonic, parsed into the name of its operation and its type suffixes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mnemonic {
    pub(crate) op_name: &'static str,
    pub(crate) result: DataType,
    pub(crate) source: DataType,
    /// The operation is applied to both halves of its registers.
    pub(crate) packed: bool,
}

impl Mnemonic {
    pub(crate) fn of(mnemonic: &'static str) -> Self {
        let name = mnemonic.split_once('_').map_or(mnemonic, |(_unit, name)| name);
        let name = name.strip_prefix("s_").unwrap_or(name);
        let (name, packed) = name.strip_prefix("pk_").map_or((name, false), |name| (name, true));
        let pop = |name: &'static str| {
            let (rest, suffix) = name.rsplit_once('_')?;
            Some((rest, DataType::from_suffix(suffix)?))
        };
        let (name, source) = pop(name).unwrap_or((name, DataType::U32));
        let (op_name, result) = pop(name).unwrap_or((name, source));
        Self { op_name, result, source, packed }
    }

    /// The operation, unless it is not plain arithmetic or not implemented.
    fn operation(self) -> Option<Operation> {
        let Self { op_name, result, source, .. } = self;
        if let Some((_, relation)) = op_name.split_once('_').filter(|_| op_name.starts_with("cmp"))
        {
            return Operation::comparison(relation, source);
        }
        bits::operation(op_name, result, source).or_else(|| {
            if result.precision().or(source.precision()).is_some() {
                float::operation(op_name, result, source)
            } else {
                integer::operation(op_name, result, source)
            }
        })
    }

    /// The operation as a target's scalar or vector unit does it, where that is different.
    pub(crate) fn operation_on(self, target: Target, scalar: bool) -> Option<Operation> {
        let operation = match self.op_name {
            "bfe" if scalar => integer::scalar_bfe(self.source),
            _ => self.operation()?,
        };
        let mut operation = Operation { name: self.op_name, ..operation };
        if target.has(Quirk::NarrowTrigRange) {
            operation.semantics =
                float::with_reduced_range(self.op_name).unwrap_or(operation.semantics);
        }
        let is_min_max =
            ["min", "max", "med"].iter().any(|op_name| self.op_name.starts_with(op_name));
        if is_min_max && target.has(Quirk::MinMaxKeepsDenormals) {
            operation.mode_set = Mode::DENORMALS;
        }
        Some(operation)
    }

    /// Whether the destination is also the last source.
    pub(crate) fn accumulates(self) -> bool {
        let op_name = self.op_name.trim_end_matches("_legacy");
        matches!(
            op_name,
            "mac"
                | "fmac"
                | "dot2c"
                | "dot4c"
                | "dot8c"
                | "cvt_pkaccum"
                | "dot2c_f32_bf16"
                | "dot2acc_f32_bf16"
        )
    }
}

#[cfg(test)]
mod tests {
    use lanefold_isa::{Opcode, Unit};
    use proptest::prelude::*;

    use super::*;

    fn operations() -> impl Iterator<Item = (Opcode, Operation)> {
        let arithmetic = |it: &Opcode| matches!(it.unit(), Unit::ScalarAlu | Unit::VectorAlu);
        Opcode::all().filter(arithmetic).filter_map(|opcode| {
            let scalar = opcode.unit().is_scalar();
            Some((opcode, Mnemonic::of(opcode.name()).operation_on(Target::GFX803, scalar)?))
        })
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]

        #[test]
        fn every_result_fits_its_type(words: [u64; 3], shifts: [u8; 3], mode: u16, clamp: bool) {
            // Shifting spreads the sources over small numbers, -1 and all exponents.
            let sources = [0, 1, 2].map(|at| (words[at] as i64 >> (shifts[at] % 64)) as u64);
            let inputs = Inputs { sources, flag: clamp, lane: 63, mode: Mode(mode.into()) };
            for (opcode, operation) in operations() {
                let (bits, _) = Operation { clamp, omod: 1, ..operation }.evaluate(&inputs);
                prop_assert!(bits <= operation.result.mask(), "{opcode} gave {bits:#x}");
            }
        }
    }
}
