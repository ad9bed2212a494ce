//! What is known of one number.

use std::num::NonZeroU8;

use half::f16;

/// The instruction that made a value unknown, as its offset in words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin(pub(crate) u32);

impl Origin {
    /// The instruction that is running. The machine fills it in.
    pub(crate) const HERE: Self = Self(0);

    pub(crate) fn or(self, other: Self) -> Self {
        if self == Self::HERE { other } else { self }
    }
}

/// A value, or the instruction that made it unknown.
pub(crate) type Known<T> = Result<T, Origin>;

/// Makes a value unknown unless `condition` holds.
pub(crate) fn require(condition: bool) -> Known<()> {
    if condition { Ok(()) } else { Err(Origin::HERE) }
}

/// The type of a scalar, with its width in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ScalarType {
    Bool,
    Int(u32),
    Float(u32),
}

impl ScalarType {
    pub(crate) fn width(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Int(width) | Self::Float(width) => width,
        }
    }

    pub(crate) fn bytes(self) -> usize {
        self.width() as usize / 8
    }

    pub(crate) fn mask(self) -> u64 {
        u64::MAX >> (u64::BITS - self.width())
    }

    pub(crate) fn signed(self, bits: u64) -> i64 {
        let spare = u64::BITS - self.width();
        (bits << spare) as i64 >> spare
    }

    /// The float that has these bits.
    pub(crate) fn decode(self, bits: u64) -> f64 {
        match self.width() {
            16 => f16::from_bits(bits as u16).to_f64(),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits of the nearest float.
    pub(crate) fn encode(self, value: f64) -> u64 {
        match self.width() {
            16 => {
                // `half` may round twice, so it gets a value that is rounded already.
                let binade = f64::from_bits(value.to_bits() & f64::INFINITY.to_bits());
                let unit = binade.max(f16::MIN_POSITIVE.to_f64()) * f16::EPSILON.to_f64();
                let rounded = (value / unit).round_ties_even() * unit;
                f16::from_f64(if value.is_finite() { rounded } else { value }).to_bits().into()
            }
            32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }
}

/// The floats from `low` to `high`, where -0 is less than +0. Neither is a NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Range {
    pub(crate) low: f64,
    pub(crate) high: f64,
    /// What it is the sum of, if a later sum may be reassociated with that.
    pub(crate) terms: Option<Terms>,
}

/// What bounds the rounding errors of a sum, in whatever order its terms are added.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Terms {
    pub(crate) count: NonZeroU8,
    /// The sum of their magnitudes.
    pub(crate) magnitude: f64,
    /// A power of two of which each is a multiple, or zero if some are not known exactly.
    pub(crate) unit: f64,
}

impl Range {
    pub(crate) const ZEROS: Self = Self::new(-0.0, 0.0);
    pub(crate) const ONE: Self = Self::point(1.0);

    pub(crate) const fn new(low: f64, high: f64) -> Self {
        Self { low, high, terms: None }
    }

    pub(crate) const fn point(value: f64) -> Self {
        Self::new(value, value)
    }

    /// The least range that holds all of `values`.
    pub(crate) fn around<const N: usize>(values: [f64; N]) -> Known<Self> {
        require(!values.iter().any(|value| value.is_nan()))?;
        values.map(Self::point).into_iter().reduce(Self::hull).ok_or(Origin::HERE)
    }

    pub(crate) fn hull(self, other: Self) -> Self {
        Self {
            low: std::cmp::min_by(self.low, other.low, f64::total_cmp),
            high: std::cmp::max_by(self.high, other.high, f64::total_cmp),
            terms: self.terms.or(other.terms),
        }
    }

    /// Leaves the sign of a zero in it unknown.
    pub(crate) fn with_either_zero(self) -> Self {
        if self.contains(0.0) { self.hull(Self::ZEROS) } else { self }
    }

    /// Its one value, but for the sign of a zero.
    pub(crate) fn single(self) -> Option<f64> {
        (self.low == self.high).then_some(self.high)
    }

    pub(crate) fn contains(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    pub(crate) fn magnitude(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    pub(crate) fn negated(self) -> Self {
        Self { low: -self.high, high: -self.low, ..self }
    }

    pub(crate) fn abs(self) -> Self {
        let low = if self.contains(0.0) { 0.0 } else { self.low.abs().min(self.high.abs()) };
        Self::new(low, self.magnitude())
    }

    /// Its image under a function that is monotonic.
    pub(crate) fn map(self, function: impl Fn(f64) -> f64) -> Known<Self> {
        Self::around([function(self.low), function(self.high)])
    }

    /// The image of two ranges under a function that is monotonic in each argument.
    pub(crate) fn combine(self, other: Self, function: impl Fn(f64, f64) -> f64) -> Known<Self> {
        let [a, b] = [self.low, self.high].map(|a| [other.low, other.high].map(|b| function(a, b)));
        Self::around([a[0], a[1], b[0], b[1]])
    }
}

/// Where a pointer points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Object {
    /// The variable with this id, of which each lane has its own.
    Private(u32),
    /// The variable with this id, which a workgroup shares.
    Shared(u32),
    /// The first of the array of resources that starts at this index of the case's.
    Descriptors(u32),
    /// The resource with this index.
    Resource(u32),
    /// The uniform buffer that holds the address of the resource with this index.
    AddressOf(u32),
}

/// A pointer, the handle of an image, or an integer that holds a device address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pointer {
    pub(crate) object: Object,
    /// In bytes within a resource, and in scalars within a variable.
    pub(crate) offset: u32,
    /// The layout that the enclosing member gives to matrices.
    pub(crate) matrix_stride: u16,
    pub(crate) is_row_major: bool,
    /// How many elements of its array, at least, lie before it and after it.
    pub(crate) neighbours: [u16; 2],
}

impl Pointer {
    pub(crate) fn to(object: Object) -> Self {
        Self { object, offset: 0, matrix_stride: 0, is_row_major: false, neighbours: [0; 2] }
    }
}

/// What is known of one scalar. Every composite is a flat list of these.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scalar {
    /// Exactly these bits, extended with zeros.
    Bits(u64),
    /// Exactly the float with these bits, which is a sum.
    Sum(u64, Terms),
    /// Some float in this range.
    Interval(Range),
    Pointer(Pointer),
    /// Anything.
    Unknown(Origin),
}

impl Scalar {
    pub(crate) const UNKNOWN: Self = Self::Unknown(Origin::HERE);

    pub(crate) fn bits(self) -> Known<u64> {
        match self {
            Self::Bits(bits) | Self::Sum(bits, _) => Ok(bits),
            _ => Err(self.origin()),
        }
    }

    /// The scalar as it leaves its invocation, after which nothing is reassociated with it.
    pub(crate) fn without_terms(self) -> Self {
        match self {
            Self::Sum(bits, _) => Self::Bits(bits),
            Self::Interval(range) => Self::Interval(Range { terms: None, ..range }),
            _ => self,
        }
    }

    pub(crate) fn truth(self) -> Known<bool> {
        Ok(self.bits()? != 0)
    }

    pub(crate) fn pointer(self) -> Known<Pointer> {
        match self {
            Self::Pointer(pointer) => Ok(pointer),
            _ => Err(self.origin()),
        }
    }

    /// The instruction to report if this is not what an instruction needs.
    pub(crate) fn origin(self) -> Origin {
        if let Self::Unknown(origin) = self { origin } else { Origin::HERE }
    }
}

impl From<bool> for Scalar {
    fn from(truth: bool) -> Self {
        Self::Bits(truth.into())
    }
}

impl From<u32> for Scalar {
    fn from(bits: u32) -> Self {
        Self::Bits(bits.into())
    }
}

impl From<u64> for Scalar {
    fn from(bits: u64) -> Self {
        Self::Bits(bits)
    }
}

impl From<f32> for Scalar {
    fn from(value: f32) -> Self {
        value.to_bits().into()
    }
}

impl From<Pointer> for Scalar {
    fn from(pointer: Pointer) -> Self {
        Self::Pointer(pointer)
    }
}

impl<T: Into<Self>> From<Known<T>> for Scalar {
    fn from(known: Known<T>) -> Self {
        known.map_or_else(Self::Unknown, Into::into)
    }
}
