//! An operation's types and semantics, and how they turn source bits into result bits.

use std::cmp::Ordering;

use crate::float::{Float8, Mode, Precision, Rounding, Unrounded};

/// The data type of a source or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DataType {
    Unsigned(u32),
    Signed(u32),
    Float(Precision),
    /// Two halves in one register.
    PackedF16,
    /// Up to four 8-bit floats in one register.
    Byte(Float8),
    /// The lane's bit of a mask, or SCC.
    Flag,
}

impl DataType {
    pub(crate) const U32: Self = Self::Unsigned(32);
    pub(crate) const I32: Self = Self::Signed(32);
    pub(crate) const F16: Self = Self::Float(Precision::Half);
    pub(crate) const F32: Self = Self::Float(Precision::Single);

    pub(super) fn from_suffix(suffix: &str) -> Option<Self> {
        let (letter, bits) = suffix.split_at_checked(1)?;
        Some(match (letter, bits.parse().ok()?) {
            ("u" | "b", bits) => Self::Unsigned(bits),
            ("i", bits) => Self::Signed(bits),
            ("f", 16) => Self::F16,
            ("f", 32) => Self::F32,
            ("f", 64) => Self::Float(Precision::Double),
            _ => return None,
        })
    }

    #[inline]
    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::Unsigned(bits) | Self::Signed(bits) => bits,
            Self::Float(precision) => precision.bits(),
            Self::PackedF16 | Self::Byte(_) => 32,
            Self::Flag => 1,
        }
    }

    pub(crate) fn precision(self) -> Option<Precision> {
        if let Self::Float(precision) = self { Some(precision) } else { None }
    }

    pub(crate) fn is_signed(self) -> bool {
        matches!(self, Self::Signed(_))
    }

    /// The type of a shift count for this type, which wraps around.
    pub(crate) fn shift_count(self) -> Self {
        Self::Unsigned(self.bits().ilog2())
    }

    #[inline]
    pub(crate) fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    #[inline]
    pub(crate) fn integer(self, bits: u64) -> i128 {
        match self {
            Self::Signed(width) => ((bits << (64 - width)) as i64 >> (64 - width)).into(),
            _ => (bits & self.mask()).into(),
        }
    }

    #[inline]
    pub(crate) fn saturate(self, value: i128) -> i128 {
        let mask = i128::from(self.mask());
        match self {
            Self::Signed(_) => value.clamp(!(mask >> 1), mask >> 1),
            _ => value.clamp(0, mask),
        }
    }

    pub(super) fn to_f64(self, bits: u64, mode: Mode) -> f64 {
        match self {
            Self::Float(precision) => mode.read(precision, bits & self.mask()),
            Self::Byte(format) => format.values()[usize::from(bits as u8)].into(),
            _ => self.integer(bits) as i64 as f64,
        }
    }
}

/// All that one lane's result depends on.
#[derive(Clone, Copy)]
pub(crate) struct Inputs {
    pub(crate) sources: [u64; 3],
    /// The lane's bit of the mask source, or SCC.
    pub(crate) flag: bool,
    pub(crate) lane: usize,
    pub(crate) mode: Mode,
}

/// The sources of a float operation, widened.
#[derive(Clone, Copy)]
pub(crate) struct FloatInputs {
    pub(super) a: f64,
    pub(super) b: f64,
    pub(super) c: f64,
    pub(super) flag: bool,
    pub(super) precision: Precision,
    pub(super) rounding: Rounding,
}

/// A comparison's predicate: the outcomes for which it is true, one bit each as in its opcode.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Predicate(u8);

impl Predicate {
    fn from_name(name: &str) -> Option<Self> {
        const NAMES: [&str; 16] = [
            "f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq",
            "nlt", "tru",
        ];
        let name = match name {
            "ne" => "lg",
            "t" => "tru",
            name => name,
        };
        NAMES.iter().position(|&known| known == name).map(|bits| Self(bits as u8))
    }

    fn test(self, outcome: Option<Ordering>) -> bool {
        self.0 >> outcome.map_or(3, |order| order as i8 + 1) & 1 != 0
    }

    /// The same for values that are never unordered, in the form that has the fewest orders.
    pub(crate) fn of_integers(self) -> Self {
        Self(self.0 & 0b111 | u8::from((self.0 & 0b111).count_ones() > 1) << 3)
    }

    /// The orders that it holds for, as bits 0 to 2, or else that it fails for. The flag says that it is
    /// the latter, and so that it holds for a NaN.
    pub(crate) fn orders(self) -> (u8, bool) {
        let is_negated = self.test(None);
        ((if is_negated { !self.0 } else { self.0 }) & 0b111, is_negated)
    }

    /// Tests the predicate without a branch.
    #[inline(always)]
    pub(crate) fn select<T: PartialOrd>(self, a: T, b: T) -> bool {
        let (less, equal, greater) = (a < b, a == b, a > b);
        let wants = |bit: u8| self.0 >> bit & 1 != 0;
        let unordered = !(less | equal | greater);
        less & wants(0) | equal & wants(1) | greater & wants(2) | unordered & wants(3)
    }
}

/// The function that an operation computes.
#[derive(Clone, Copy)]
pub(crate) enum Semantics {
    /// The flag that comes out says whether the result did not fit.
    Integer(fn(i128, i128, i128) -> i128),
    /// An integer result is truncated and saturated.
    Float(fn(FloatInputs) -> Unrounded),
    /// Does its own conversions.
    Bits(Evaluator),
    /// Yields a flag too.
    FloatWithFlag(fn(FloatInputs) -> (Unrounded, bool)),
    /// Looks each bit up by those of the three sources, the first being the highest.
    TruthTable(u8),
    Compare(Predicate),
    /// Tests the first source against a mask of float classes.
    Class,
}

/// One instruction's arithmetic, with its output modifiers.
#[derive(Clone, Copy)]
pub(crate) struct Operation {
    /// The name in its mnemonic, without the types.
    pub(crate) name: &'static str,
    pub(crate) result: DataType,
    pub(crate) sources: [DataType; 3],
    pub(crate) semantics: Semantics,
    /// Bits of the MODE register that the operation takes as set, whatever they are.
    pub(crate) mode_set: u32,
    /// Likewise, those that it takes as clear.
    pub(crate) mode_clear: u32,
    pub(crate) clamp: bool,
    /// The output modifier, as a power of two.
    pub(crate) omod: i32,
}

impl Operation {
    pub(crate) fn new(result: DataType, sources: [DataType; 3], semantics: Semantics) -> Self {
        Self {
            name: "",
            result,
            sources,
            semantics,
            mode_set: 0,
            mode_clear: 0,
            clamp: false,
            omod: 0,
        }
    }

    pub(super) fn comparison(relation: &str, source: DataType) -> Option<Self> {
        Some(match relation {
            "class" => {
                Self::new(DataType::Flag, [source, DataType::U32, DataType::U32], Semantics::Class)
            }
            _ => Self::new(
                DataType::Flag,
                [source; 3],
                Semantics::Compare(Predicate::from_name(relation)?),
            ),
        })
    }

    /// The MODE register as this operation sees it.
    #[inline]
    pub(crate) fn mode(&self, register: u32) -> Mode {
        Mode(register & !self.mode_clear | self.mode_set)
    }

    /// The result's bits, and the flag: a carry, an overflow or the outcome of a comparison.
    pub(crate) fn evaluate(&self, inputs: &Inputs) -> (u64, bool) {
        let integer = |index: usize| match self.sources[index] {
            DataType::Flag => inputs.flag.into(),
            kind => kind.integer(inputs.sources[index]),
        };
        match self.semantics {
            Semantics::Integer(semantics) => {
                let exact = semantics(integer(0), integer(1), integer(2));
                let saturated = self.result.saturate(exact);
                let value = if self.clamp { saturated } else { exact };
                (value as u64 & self.result.mask(), saturated != exact)
            }
            Semantics::Float(semantics) => {
                (self.finish(semantics(self.float_inputs(inputs)), inputs.mode), false)
            }
            Semantics::Bits(semantics) => (semantics(self, inputs), false),
            Semantics::TruthTable(table) => {
                let term = |row: u8| {
                    let matches =
                        |(source, bit): (u64, u8)| if row & bit != 0 { source } else { !source };
                    inputs
                        .sources
                        .into_iter()
                        .zip([4, 2, 1])
                        .map(matches)
                        .fold(self.result.mask(), |all, it| all & it)
                };
                ((0..8).filter(|row| table >> row & 1 != 0).map(term).sum(), false)
            }
            Semantics::FloatWithFlag(semantics) => {
                let (value, flag) = semantics(self.float_inputs(inputs));
                (self.finish(value, inputs.mode), flag)
            }
            Semantics::Compare(predicate) if self.sources[0].precision().is_some() => {
                let FloatInputs { a, b, .. } = self.float_inputs(inputs);
                (0, predicate.test(a.partial_cmp(&b)))
            }
            Semantics::Compare(predicate) => (0, predicate.test(Some(integer(0).cmp(&integer(1))))),
            Semantics::Class => {
                let class = class(self.precision(), inputs.sources[0] & self.sources[0].mask());
                (0, inputs.sources[1] >> class & 1 != 0)
            }
        }
    }

    fn precision(&self) -> Precision {
        self.result.precision().or(self.sources[0].precision()).unwrap_or(Precision::Single)
    }

    pub(super) fn float_inputs(&self, inputs: &Inputs) -> FloatInputs {
        let to_f64 = |index: usize| self.sources[index].to_f64(inputs.sources[index], inputs.mode);
        let precision = self.precision();
        let rounding = inputs.mode.rounding(precision);
        FloatInputs {
            a: to_f64(0),
            b: to_f64(1),
            c: to_f64(2),
            flag: inputs.flag,
            precision,
            rounding,
        }
    }

    /// Rounds a float result and applies the output modifiers.
    pub(super) fn finish(&self, value: Unrounded, mode: Mode) -> u64 {
        let DataType::Float(precision) = self.result else {
            return self.result.saturate((value.nearest as i64).into()) as u64 & self.result.mask();
        };
        let mut bits = mode.write(precision, value);
        // The hardware ignores the output modifier where it would have to be exact.
        if self.omod != 0 && mode.0 & Mode::IEEE == 0 && !mode.writes_denormals(precision) {
            bits = mode.write(precision, Unrounded::from(precision.widen(bits)).scaled(self.omod));
            bits = if bits == precision.sign() { 0 } else { bits };
        }
        if !self.clamp {
            return bits;
        }
        match precision.widen(bits) {
            value if value > 1.0 => mode.write(precision, 1.0.into()),
            value if value > 0.0 || value.is_nan() && mode.0 & Mode::DX10_CLAMP == 0 => bits,
            _ => 0,
        }
    }
}

/// Which bit of `v_cmp_class`'s mask stands for a float's class.
fn class(precision: Precision, bits: u64) -> u32 {
    let magnitude = bits & !precision.sign();
    let size = match magnitude.cmp(&precision.infinity()) {
        Ordering::Greater => return (magnitude & precision.quiet() != 0).into(),
        Ordering::Equal => 3,
        Ordering::Less if magnitude == 0 => 0,
        Ordering::Less if precision.flush(magnitude) == 0 => 1,
        Ordering::Less => 2,
    };
    if bits == magnitude { 6 + size } else { 5 - size }
}

/// Computes a result from the bits of the sources.
pub(crate) type Evaluator = fn(&Operation, &Inputs) -> u64;
