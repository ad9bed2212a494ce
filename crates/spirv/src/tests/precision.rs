//! Formulas against the host's arithmetic. The builder folds them for constant operands.

use half::f16;
use lanefold_hir::{AluBuilder, Builder, Optimizations, Type, Value};
use spirv::FPRoundingMode::{RTE, RTN, RTP, RTZ};

use crate::math::{elementary, rounding};

/// The bound that the module of elementary functions documents.
const INVERSE_ULPS: f64 = 128.0;

/// Numbers of both signs up to `limit`: evenly spaced ones, and ever smaller ones.
fn operands(limit: f32) -> impl Iterator<Item = f32> {
    let even = (1..=1000).map(|step| step as f32 / 1000.0);
    let small = (1..200).map(|power| 0.8_f32.powi(power));
    even.chain(small).flat_map(move |fraction| [limit * fraction, -limit * fraction])
}

fn assert_within_ulps(b: &Builder, found: Value, expected: f64) {
    let found = f32::from_bits(b.as_constant(found).expect("it folds") as u32);
    let nearest = (expected as f32).abs();
    let ulps = (f64::from(found) - expected).abs() / f64::from(nearest.next_up() - nearest);
    assert!(ulps <= INVERSE_ULPS, "{found} is {ulps} ULP from {expected}");
}

#[test]
fn inverse_trigonometry_keeps_its_bound() {
    let b = &mut Builder::new(Optimizations::all());
    let mut check = |formula: fn(&mut Builder, Value) -> Value, host: fn(f64) -> f64, limit| {
        for x in operands(limit) {
            let operand = b.f32(x);
            let found = formula(b, operand);
            assert_within_ulps(b, found, host(x.into()));
        }
    };
    check(elementary::asin, f64::asin, 1.0);
    check(elementary::acos, f64::acos, 1.0);
    check(elementary::atan, f64::atan, 2.0);
    check(elementary::atan, f64::atan, 1e6);
}

#[test]
fn atan2_keeps_its_bound_around_the_circle() {
    let b = &mut Builder::new(Optimizations::all());
    for radius in [1e-10, 1.0, 1e30] {
        for angle in operands(std::f32::consts::PI) {
            let [y, x] = [radius * angle.sin(), radius * angle.cos()];
            if y.is_normal() {
                let operands = [b.f32(y), b.f32(x)];
                let found = elementary::atan2(b, operands);
                assert_within_ulps(b, found, f64::from(y).atan2(x.into()));
            }
        }
    }
}

#[test]
fn narrowing_picks_the_neighbour_that_its_mode_names() {
    let b = &mut Builder::new(Optimizations::all());

    for (bits, sign) in (1..f16::MAX.to_bits()).step_by(31).zip([0, 0x8000].into_iter().cycle()) {
        let [near, far] = [bits, bits + 1].map(|bits| bits | sign);
        let [down, up] = if sign == 0 { [near, far] } else { [far, near] };
        let even = if near % 2 == 0 { near } else { far };
        for (fraction, nearest) in [(0.49, near), (0.5, even), (0.51, far)] {
            let [from, to] = [near, far].map(|bits| f16::from_bits(bits).to_f64());
            for wide in [Type::B32, Type::B64] {
                let x = b.float(wide, from + (to - from) * fraction);
                for (mode, expected) in [(RTZ, near), (RTE, nearest), (RTP, up), (RTN, down)] {
                    let found = rounding::narrow(b, Type::B16, mode, x);
                    assert_eq!(b.as_constant(found), Some(expected.into()), "{mode:?} of {near:x}");
                }
            }
        }
    }
}
