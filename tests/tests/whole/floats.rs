//! Float instructions under each float control, against Vulkan's table of precision.

mod kernel;

use std::f64::consts::PI;

use lanefold::Target;
use spirv::ExecutionMode::{
    DenormFlushToZero, DenormPreserve, RoundingModeRTE, RoundingModeRTZ, SignedZeroInfNanPreserve,
};
use spirv::FPRoundingMode::{self, RTE, RTN, RTP, RTZ};
use spirv::{GlslStd450Op as Glsl, Op};

use self::kernel::Instruction::{self, Core, Glsl as Extended};
use self::kernel::{Kernel, Mode, Number};

/// What an instruction gives with infinite precision.
type Function = fn(f64) -> f64;
type Operator = fn(f64, f64) -> f64;

const HALF: Number = Number::Float(16);
const SINGLE: Number = Number::Float(32);
const DOUBLE: Number = Number::Float(64);

/// A chip without 16-bit arithmetic, one with, and one that also mixes widths.
const TARGETS: [Target; 3] = [Target::GFX600, Target::GFX803, Target::GFX1100];

/// Each pair of rounding modes for 16 and 32 bits, with that of halves.
const ROUNDINGS: [(&[Mode], FPRoundingMode); 5] = [
    (&[(RoundingModeRTE, 16)], RTE),
    (&[(RoundingModeRTE, 16), (RoundingModeRTZ, 32)], RTE),
    (&[(RoundingModeRTZ, 16)], RTZ),
    (&[(RoundingModeRTZ, 16), (RoundingModeRTE, 32)], RTZ),
    (&[(RoundingModeRTZ, 16), (RoundingModeRTZ, 32)], RTZ),
];

/// Checks that `is_right` holds of each result and its operands, on each kind of chip.
fn check<const N: usize>(
    kernel: Kernel<'_>,
    operands: &[[u64; N]],
    is_right: impl Fn([f64; N], f64) -> bool,
) {
    assert!(!operands.is_empty());
    for target in TARGETS {
        for (given, result) in operands.iter().zip(kernel.run(target, operands)) {
            let (given, result) = (given.map(|it| kernel.from.value(it)), kernel.to.value(result));
            assert!(is_right(given, result), "{kernel:?} on {target}: {given:?} gave {result:?}");
        }
    }
}

fn is_same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
}

fn is_within_ulps(number: Number, found: f64, exact: f64, ulps: f64) -> bool {
    let error = ulps * number.ulp(exact);
    let may_overflow = exact.abs() + error > number.max_finite();
    (found - exact).abs() <= error || may_overflow && found * exact.signum() >= number.max_finite()
}

/// Seeded bits, by xorshift.
fn noise() -> impl Iterator<Item = u64> {
    std::iter::successors(Some(0x9e37_79b9_7f4a_7c15_u64), |&x| {
        let x = x ^ x << 13;
        let x = x ^ x >> 7;
        Some(x ^ x << 17)
    })
}

/// Sets of finite halves.
fn some_halves<const N: usize>() -> Vec<[u64; N]> {
    let sets = noise().map(|bits| std::array::from_fn(|index| bits >> (16 * index) & 0xffff));
    sets.filter(|set| set.iter().all(|&it| HALF.value(it).is_finite())).take(4096).collect()
}

fn halves_where(is_wanted: impl Fn(f64) -> bool) -> Vec<[u64; 1]> {
    let finite = (0..1 << 16).filter(|&bits| HALF.value(bits).is_finite());
    finite.filter(|&bits| is_wanted(HALF.value(bits))).map(|bits| [bits]).collect()
}

#[test]
fn sums_and_products_of_halves_are_rounded_once() {
    let operations: [(Op, Operator); 3] =
        [(Op::FAdd, |a, b| a + b), (Op::FSub, |a, b| a - b), (Op::FMul, |a, b| a * b)];
    for (modes, rounding) in ROUNDINGS {
        for (op, exact) in operations {
            check(Kernel::new(Core(op), HALF, modes), &some_halves(), |[a, b], found| {
                found == HALF.round(exact(a, b), rounding)
            });
        }
    }
}

#[test]
fn a_fused_multiply_add_of_halves_is_rounded_once() {
    // Products that lie halfway between two halves, and a term that is lost in 32 bits.
    let ties = [[0x3e00, 0x6401, 0x0001], [0x3e00, 0x6401, 0x8001], [0x3e00, 0x6403, 0x0001]];
    let operands = [&ties[..], &some_halves()].concat();
    for (modes, rounding) in ROUNDINGS {
        check(Kernel::new(Core(Op::FmaKHR), HALF, modes), &operands, |[a, b, c], found| {
            // If a double loses the product, any number on its side of `c` rounds alike.
            let sum = a.mul_add(b, c);
            let nudge = if sum == c && a * b != 0.0 { (c * 1e-9).copysign(a * b) } else { 0.0 };
            found == HALF.round(sum + nudge, rounding)
        });
    }
}

#[test]
fn quotients_of_halves_keep_their_bound() {
    let in_range = |&[_, b]: &[u64; 2]| (-14.0..=14.0).contains(&HALF.value(b).abs().log2());
    let operands: Vec<_> = some_halves().into_iter().filter(in_range).collect();
    for (modes, _) in ROUNDINGS {
        check(Kernel::new(Core(Op::FDiv), HALF, modes), &operands, |[a, b], found| {
            is_within_ulps(HALF, found, a / b, 2.5)
        });
    }
}

/// Checks a function on every half of its domain, rounding both ways.
fn sweep(op: Glsl, domain: fn(f64) -> bool, is_right: impl Fn(f64, f64) -> bool) {
    let operands = halves_where(domain);
    for modes in [&[][..], &[(RoundingModeRTZ, 16)]] {
        check(Kernel::new(Extended(op), HALF, modes), &operands, |[x], found| is_right(x, found));
    }
}

#[test]
fn exponentials_of_every_half_keep_their_bound() {
    for (op, exact) in [(Glsl::Exp, f64::exp as Function), (Glsl::Exp2, f64::exp2)] {
        sweep(
            op,
            |_| true,
            |x, found| {
                is_within_ulps(HALF, found, exact(x).min(f32::MAX.into()), 1.0 + 2.0 * x.abs())
            },
        );
    }
}

#[test]
fn logarithms_and_roots_of_every_half_keep_their_bound() {
    for (op, exact) in [(Glsl::Log, f64::ln as Function), (Glsl::Log2, f64::log2)] {
        sweep(
            op,
            |x| x > 0.0,
            |x, found| match x {
                0.5..=2.0 => (found - exact(x)).abs() < 1.0 / 128.0,
                _ => is_within_ulps(HALF, found, exact(x), 3.0),
            },
        );
    }
    sweep(
        Glsl::InverseSqrt,
        |x| x > 0.0,
        |x, found| is_within_ulps(HALF, found, x.powf(-0.5), 2.0),
    );
    sweep(Glsl::Sqrt, |x| x > 0.0, |x, found| is_within_ulps(HALF, found, x.sqrt(), 2.5));
}

#[test]
fn trigonometry_of_every_half_keeps_its_bound() {
    const ERROR: f64 = 1.0 / 128.0;
    sweep(Glsl::Sin, |x| x.abs() <= PI, |x, found| (found - x.sin()).abs() <= ERROR);
    sweep(Glsl::Cos, |x| x.abs() <= PI, |x, found| (found - x.cos()).abs() <= ERROR);
    // The least error that the quotient of those two may have.
    sweep(
        Glsl::Tan,
        |x| x.abs() <= PI && x.cos().abs() > ERROR,
        |x, found| {
            let most = (x.sin().abs() + ERROR) / (x.cos().abs() - ERROR);
            (found - x.tan()).abs() <= most - x.tan().abs()
        },
    );
    sweep(Glsl::Atan, |_| true, |x, found| is_within_ulps(HALF, found, x.atan(), 5.0));
    sweep(Glsl::Asin, |x| x.abs() <= 1.0, |x, found| is_within_ulps(HALF, found, x.asin(), 5.0));
    sweep(Glsl::Acos, |x| x.abs() <= 1.0, |x, found| is_within_ulps(HALF, found, x.acos(), 5.0));
}

/// Their formulas allow more: they cancel near 1, and so may lose a unit of that.
#[test]
fn hyperbolic_functions_of_every_half_keep_their_bound() {
    let check = |op, domain, exact: Function| {
        sweep(op, domain, |x, found| {
            is_within_ulps(HALF, found, exact(x), 1.5) || (found - exact(x)).abs() < HALF.ulp(0.5)
        });
    };
    check(Glsl::Sinh, |x| x.abs() < 80.0, f64::sinh);
    check(Glsl::Cosh, |x| x.abs() < 80.0, f64::cosh);
    check(Glsl::Tanh, |_| true, f64::tanh);
    check(Glsl::Asinh, |_| true, f64::asinh);
    check(Glsl::Acosh, |x| x >= 1.0, f64::acosh);
    check(Glsl::Atanh, |x| x.abs() < 1.0, f64::atanh);
}

#[test]
fn a_truncated_single_exponential_keeps_its_bound() {
    let spread = noise().map(|bits| (bits >> 40) as f64 / f64::from(1 << 24) * 174.0 - 87.0);
    let operands: Vec<_> = spread.take(20_000).map(|x| [SINGLE.bits(x)]).collect();
    let kernel = Kernel::new(Extended(Glsl::Exp), SINGLE, &[(RoundingModeRTZ, 32)]);
    check(kernel, &operands, |[x], found| {
        is_within_ulps(SINGLE, found, x.exp(), 3.0 + 2.0 * x.abs())
    });
}

#[test]
fn atan2_keeps_its_bound_at_every_size() {
    let sizes = [-126, -125, -60, 0, 60, 125, 126, 127].map(|exponent| 1.5 * 2_f64.powi(exponent));
    let shapes = [[1.0, 1.0], [1.0, -0.7], [-0.7, 1.0], [-1.0, -0.9], [0.0, 1.0], [1.0, 0.0]];
    let points = sizes.map(|size| shapes.map(|point| point.map(|it| SINGLE.bits(it * size))));
    check(
        Kernel::new(Extended(Glsl::Atan2), SINGLE, &[]),
        points.as_flattened(),
        |[y, x], found| is_within_ulps(SINGLE, found, y.atan2(x), 128.0),
    );
    let pairs: Vec<_> = some_halves().into_iter().filter(|&[y, _]| HALF.value(y) != 0.0).collect();
    for (modes, _) in ROUNDINGS {
        check(Kernel::new(Extended(Glsl::Atan2), HALF, modes), &pairs, |[y, x], found| {
            is_within_ulps(HALF, found, y.atan2(x), 5.0)
        });
    }
}

#[test]
fn a_fraction_is_rounded_as_the_mode_says() {
    for (modes, rounding) in ROUNDINGS {
        let kernel = Kernel::new(Extended(Glsl::Fract), HALF, modes);
        check(kernel, &some_halves(), |[x], found| found == HALF.round(x - x.floor(), rounding));
    }
}

/// Numbers of type `from` on, near and between those of type `to`, and beyond its range.
fn around_narrower(from: Number, to: Number) -> Vec<[u64; 1]> {
    let (least, max_finite) = (to.ulp(0.0), to.max_finite());
    let edges = [0.0, least, to.min_normal() - least, to.min_normal(), 1.0, max_finite];
    let others = noise().map(|bits| to.value(bits).abs()).filter(|it| it.is_finite()).take(50);
    let near = edges.into_iter().chain(others).flat_map(|x| {
        [0.0, 0.001, 0.499, 0.5, 0.501, 0.999].map(|fraction| x + fraction * to.ulp(x))
    });
    let magnitudes = near.chain([least / 1e9, max_finite * 3.0, f64::INFINITY, f64::NAN]);
    magnitudes.flat_map(|x| [[from.bits(x)], [from.bits(-x)]]).collect()
}

#[test]
fn a_rounding_decoration_counts_under_every_mode() {
    for (from, to, bits) in [(SINGLE, HALF, 16), (DOUBLE, HALF, 16), (DOUBLE, SINGLE, 32)] {
        let operands = around_narrower(from, to);
        let denormals =
            [(DenormPreserve, bits), (DenormFlushToZero, bits), (DenormFlushToZero, 64)];
        let roundings = [16, 32, 64].map(|bits| (RoundingModeRTZ, bits));
        for denormals in denormals {
            for own in roundings.into_iter().chain([(RoundingModeRTE, bits)]) {
                for rounding in [RTE, RTZ, RTP, RTN] {
                    let (modes, instruction) = (&[denormals, own], Core(Op::FConvert));
                    let kernel = Kernel { instruction, from, to, modes, rounding: Some(rounding) };
                    check(kernel, &operands, |[x], found| {
                        let is_rounded = is_same(found, to.round(x, rounding));
                        let is_flushed = found == 0.0 && x.abs() < to.min_normal();
                        let is_denormal = found != 0.0 && found.abs() < to.min_normal();
                        match denormals {
                            (DenormPreserve, _) => is_rounded,
                            (_, 64) => is_rounded || is_flushed,
                            _ => (is_rounded || is_flushed) && !is_denormal,
                        }
                    });
                }
            }
        }
    }
}

#[test]
fn quantizing_overflows_under_every_mode() {
    let operands = around_narrower(SINGLE, HALF);
    for rounding in [RoundingModeRTE, RoundingModeRTZ] {
        for denormals in [DenormPreserve, DenormFlushToZero] {
            for bits in [16, 32, 64] {
                let modes = [(rounding, bits), (denormals, bits)];
                check(
                    Kernel::new(Core(Op::QuantizeToF16), SINGLE, &modes),
                    &operands,
                    |[x], found| {
                        if x.abs() < HALF.min_normal() {
                            found == 0.0
                        } else {
                            is_same(found, HALF.round(x, RTE))
                        }
                    },
                );
            }
        }
    }
}

#[test]
fn halves_and_doubles_cannot_ask_for_different_modes() {
    let clashes = [[RoundingModeRTE, RoundingModeRTZ], [DenormPreserve, DenormFlushToZero]];
    for [half, double] in clashes.into_iter().flat_map(|[a, b]| [[a, b], [b, a]]) {
        let modes = [(half, 16), (double, 64)];
        let kernel = Kernel { to: HALF, ..Kernel::new(Core(Op::FConvert), DOUBLE, &modes) };
        let error = kernel.try_run(Target::GFX900, &[[0]]).unwrap_err().to_string();
        assert!(error.contains("mode for 16 bits and another for 64"), "{error}");
    }
    // A mode for a width that the module lacks gives way.
    let modes = [(RoundingModeRTE, 16), (RoundingModeRTZ, 64)];
    check(Kernel::new(Core(Op::FAdd), HALF, &modes), &some_halves(), |[a, b], found| {
        found == HALF.round(a + b, RTE)
    });
}

#[test]
fn single_denormals_are_kept_through_transcendental_instructions() {
    let kernel =
        |instruction: Instruction| Kernel::new(instruction, SINGLE, &[(DenormPreserve, 32)]);
    let every_binade =
        || (-149..128).flat_map(|n| [1.0, 1.75].map(|x| SINGLE.bits(x * 2_f64.powi(n))));
    let operands: Vec<_> = every_binade().map(|bits| [bits]).collect();
    let functions: [(Glsl, Function); 4] = [
        (Glsl::Sqrt, f64::sqrt),
        (Glsl::InverseSqrt, |x| x.powf(-0.5)),
        (Glsl::Log2, f64::log2),
        (Glsl::Log, f64::ln),
    ];
    for (op, exact) in functions {
        check(kernel(Extended(op)), &operands, |[x], found| {
            is_within_ulps(SINGLE, found, exact(x), 2.0)
        });
    }
    let exponents: Vec<_> = (-310..250).map(|n| [SINGLE.bits(f64::from(n) / 2.0)]).collect();
    check(kernel(Extended(Glsl::Exp2)), &exponents, |[x], found| {
        is_within_ulps(SINGLE, found, x.exp2(), 1.0)
    });
    let pairs = every_binade().step_by(13).flat_map(|a| every_binade().map(move |b| [a, b]));
    check(kernel(Core(Op::FDiv)), &pairs.collect::<Vec<_>>(), |[a, b], found| {
        is_within_ulps(SINGLE, found, a / b, 2.5)
    });
}

#[test]
fn special_values_come_through_formulas() {
    for (number, bits) in [(HALF, 16), (SINGLE, 32)] {
        let modes = [(SignedZeroInfNanPreserve, bits)];
        let kernel = |op| Kernel::new(Extended(op), number, &modes);
        let [nan, one, zero] = [f64::NAN, 1.0, 0.0].map(|it| number.bits(it));
        check(kernel(Glsl::Atan2), &[[nan, one], [one, nan], [nan, zero]], |_, found| {
            found.is_nan()
        });
        let infinities = [[f64::INFINITY; 2].map(|it| number.bits(it))];
        check(kernel(Glsl::Atan2), &infinities, |_, found| (found - PI / 4.0).abs() < 1e-3);
        let odd = [
            Glsl::Sin,
            Glsl::Tan,
            Glsl::Asin,
            Glsl::Atan,
            Glsl::Sinh,
            Glsl::Tanh,
            Glsl::Asinh,
            Glsl::Atanh,
        ];
        for op in odd {
            check(kernel(op), &[[nan], [zero], [number.bits(-0.0)]], |[x], found| {
                is_same(found, x)
            });
        }
    }
}

/// They divide with a float reciprocal.
#[test]
fn integer_quotients_are_exact_under_every_mode() {
    for (bits, modes) in [16, 32, 64].into_iter().flat_map(|bits| {
        [[(RoundingModeRTZ, 32)], [(DenormPreserve, 32)]].map(|modes| (bits, modes))
    }) {
        let mask = u64::MAX >> (64 - bits);
        let pairs = noise().zip(noise().skip(5000)).take(4096).map(|(a, b)| {
            let divisor = ((b & mask) >> ((b >> 58) % bits)).max(1);
            [if a % 2 == 0 { a & mask } else { (a & mask) / divisor * divisor }, divisor]
        });
        let operands: Vec<_> = pairs.collect();
        let expected: Vec<_> = operands.iter().map(|[a, b]| a / b).collect();
        for target in TARGETS {
            let kernel = Kernel::new(Core(Op::UDiv), Number::Int(bits as u32), &modes);
            assert!(kernel.run(target, &operands) == expected, "{kernel:?} on {target}");
        }
    }
}
