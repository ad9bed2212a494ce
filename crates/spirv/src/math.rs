//! Lowerings of the operations of SPIR-V that `hir` has no single instruction for.
//!
//! Each works on scalars of any width, or on slices of them, and knows nothing of modules or types.

pub(crate) mod elementary;
pub(crate) mod integer;
pub(crate) mod linear;
pub(crate) mod packing;
pub(crate) mod rounding;
pub(crate) mod small_float;

use lanefold_hir::{Alu, AluBuilder, Builder, Derivative, Rounding, Subgroup, Type, Value};

/// Short names for float arithmetic, so that formulas read as formulas.
pub(crate) trait FloatOps {
    /// The float of the same width as `like` that is nearest to `value`.
    fn float_like(&mut self, like: Value, value: f64) -> Value;
    fn add(&mut self, a: Value, b: Value) -> Value;
    fn sub(&mut self, a: Value, b: Value) -> Value;
    fn mul(&mut self, a: Value, b: Value) -> Value;
    fn div(&mut self, a: Value, b: Value) -> Value;
    fn scale(&mut self, a: Value, factor: f64) -> Value;
    /// `a * b + c`, which is fused unless the instruction is exact.
    fn mul_add(&mut self, a: Value, b: Value, c: Value) -> Value;
    fn less(&mut self, a: Value, b: Value) -> Value;
}

impl FloatOps for Builder {
    fn float_like(&mut self, like: Value, value: f64) -> Value {
        self.float(self.type_of(like), value)
    }

    fn add(&mut self, a: Value, b: Value) -> Value {
        self.binary(Alu::FAdd, a, b)
    }

    fn sub(&mut self, a: Value, b: Value) -> Value {
        self.binary(Alu::FSub, a, b)
    }

    fn mul(&mut self, a: Value, b: Value) -> Value {
        self.binary(Alu::FMul, a, b)
    }

    fn div(&mut self, a: Value, b: Value) -> Value {
        self.binary(Alu::FDiv, a, b)
    }

    fn scale(&mut self, a: Value, factor: f64) -> Value {
        let factor = self.float_like(a, factor);
        self.mul(a, factor)
    }

    fn mul_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        let product = self.mul(a, b);
        self.add(product, c)
    }

    fn less(&mut self, a: Value, b: Value) -> Value {
        self.binary(Alu::FLt, a, b)
    }
}

/// Computes with floats that must be neither fused nor simplified.
pub(crate) fn exactly<T>(b: &mut Builder, compute: impl FnOnce(&mut Builder) -> T) -> T {
    let was_exact = b.set_exact(true);
    let result = compute(b);
    b.set_exact(was_exact);
    result
}

/// `magnitude` with the sign bit of `sign`.
pub(crate) fn copy_sign(b: &mut Builder, magnitude: Value, sign: Value) -> Value {
    let ty = b.type_of(sign);
    let mask = b.constant(ty, !ty.sign_bit());
    integer::bit_select(b, mask, magnitude, sign)
}

/// Scales every number but zero past 1 in magnitude, and clamps it.
pub(crate) fn sign(b: &mut Builder, x: Value) -> Value {
    let exponent = match b.type_of(x) {
        Type::B16 => 24,
        Type::B32 => 149,
        _ => 1074,
    };
    let (least, most) = (b.float_like(x, -1.0), b.float_like(x, 1.0));
    let large = b.binary_with(Alu::FLdexp, x, exponent);
    let above_low = b.binary(Alu::FMax, large, least);
    b.binary(Alu::FMin, above_low, most)
}

pub(crate) fn is_infinite(b: &mut Builder, x: Value) -> Value {
    let (magnitude, infinity) = (b.unary(Alu::FAbs, x), b.float_like(x, f64::INFINITY));
    exactly(b, |b| b.binary(Alu::FEq, magnitude, infinity))
}

/// `x - y * round(x / y)`.
pub(crate) fn remainder(b: &mut Builder, round: Alu, x: Value, y: Value) -> Value {
    let quotient = b.div(x, y);
    let whole = b.unary(round, quotient);
    let multiple = b.mul(y, whole);
    b.sub(x, multiple)
}

/// `x - floor(x)`. The hardware's instruction stays below 1, even where that is the nearest.
pub(crate) fn fract(b: &mut Builder, x: Value) -> Value {
    if b.float_mode(b.type_of(x)).rounding != Rounding::NearestEven {
        return b.unary(Alu::FFract, x);
    }
    let floor = b.unary(Alu::FFloor, x);
    exactly(b, |b| b.sub(x, floor))
}

/// `NMax`. It is exact, or it would be reordered with a minimum before it, which changes the bound
/// that a NaN becomes.
pub(crate) fn max_number(b: &mut Builder, [x, y]: [Value; 2]) -> Value {
    exactly(b, |b| b.binary(Alu::FMax, x, y))
}

/// What is left of `x` without its `whole` part. It has the sign of `x`, and is 0 for an infinity.
pub(crate) fn fraction(b: &mut Builder, x: Value, whole: Value) -> Value {
    let (is_whole, zero, rest) =
        (b.binary(Alu::FEq, x, whole), b.float_like(x, 0.0), b.sub(x, whole));
    let magnitude = b.select(is_whole, zero, rest);
    copy_sign(b, magnitude, x)
}

pub(crate) fn clamp(b: &mut Builder, [max, min]: [Alu; 2], [x, low, high]: [Value; 3]) -> Value {
    let above_low = b.binary(max, x, low);
    b.binary(min, above_low, high)
}

/// `x * (1 - a) + y * a`, in two steps that give `x` and `y` exactly at the ends.
pub(crate) fn mix(b: &mut Builder, [x, y, a]: [Value; 3], is_fused: bool) -> Value {
    let one = b.float_like(x, 1.0);
    if y == one {
        // The components of a vector share the first step, and need only one more.
        let weight = b.sub(one, a);
        return b.ternary(Alu::FFma, x, weight, a);
    }
    if !is_fused || b.preserves_signed_zero_inf_nan(b.type_of(x)) {
        // `x - x * a` would make +0 of -0, and a NaN of an infinity. Unfused, it would be `x` wherever
        // the product is flushed.
        let (weight, rest) = (b.sub(one, a), b.mul(y, a));
        return b.ternary(Alu::FFma, x, weight, rest);
    }
    let minus_x = b.unary(Alu::FNeg, x);
    let rest = b.ternary(Alu::FFma, minus_x, a, x);
    b.ternary(Alu::FFma, y, a, rest)
}

pub(crate) fn step(b: &mut Builder, [edge, x]: [Value; 2]) -> Value {
    let (is_below, zero, one) = (b.less(x, edge), b.float_like(x, 0.0), b.float_like(x, 1.0));
    b.select(is_below, zero, one)
}

pub(crate) fn smooth_step(b: &mut Builder, [low, high, x]: [Value; 3]) -> Value {
    let (distance, span) = (b.sub(x, low), b.sub(high, low));
    let ratio = b.div(distance, span);
    let t = b.unary(Alu::FSaturate, ratio);
    let (minus_two, three) = (b.float_like(x, -2.0), b.float_like(x, 3.0));
    let (square, rest) = (b.mul(t, t), b.mul_add(t, minus_two, three));
    b.mul(square, rest)
}

pub(crate) fn inverse_sqrt(b: &mut Builder, x: Value) -> Value {
    if b.type_of(x) != Type::B64 {
        return b.unary(Alu::FRsq, x);
    }
    let (one, root) = (b.float_like(x, 1.0), b.unary(Alu::FSqrt, x));
    b.div(one, root)
}

/// `hir` takes the difference of halves in 32 bits, which must not round up what is to be truncated.
pub(crate) fn derivative(b: &mut Builder, direction: Derivative, x: Value) -> Value {
    if b.type_of(x) != Type::B16 || !b.float_mode(Type::B16).rounds_toward_zero() {
        return b.derivative(direction, x);
    }
    let lanes = match direction {
        Derivative::CoarseX => [[0; 4], [1; 4]],
        Derivative::CoarseY => [[0; 4], [2; 4]],
        Derivative::FineX => [[0, 0, 2, 2], [1, 1, 3, 3]],
        Derivative::FineY => [[0, 1, 0, 1], [2, 3, 2, 3]],
    };
    let [from, to] = lanes.map(|lanes| b.subgroup(Subgroup::QuadPermute(lanes), &[x]));
    b.sub(to, from)
}

/// The one of `values` that `index` names, or the first if it names none.
pub(crate) fn select_by_index(b: &mut Builder, index: Value, values: &[Value]) -> Value {
    values[1..].iter().zip(1..).fold(values[0], |selected, (&value, position)| {
        let is_selected = b.binary_with(Alu::IEq, index, position);
        b.select(is_selected, value, selected)
    })
}
