//! Numbers that are worth testing with.

use fastrand::Rng;

use super::place::Contents;
use crate::scalar::ScalarType;

pub(super) fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

/// Mostly small numbers and boundary values. Floats are mostly such that arithmetic on them is
/// exact.
pub(super) fn bits(random: &mut Rng, number: ScalarType, is_strict: bool) -> u64 {
    let power = 1_u64 << random.u32(..number.width());
    let bits = match (number, random.u32(..10)) {
        (ScalarType::Bool, _) => random.u64(..),
        (ScalarType::Int(_), 0..=2) => random.u64(..8),
        (ScalarType::Int(_), 3) => random.i64(-20..70) as u64,
        (ScalarType::Int(_), 4) => pick(random, &[power, power - 1, !power, power.wrapping_neg()]),
        (ScalarType::Int(_), 5) => {
            pick(random, &[0xff, 0xffff, 0xff00, 8, 16, 24, 32, number.mask() >> 1, !0])
        }
        (ScalarType::Int(_), _) => random.u64(..),
        (ScalarType::Float(_), 0..=2) => {
            number.encode(pick(random, &[0.0, 1.0, 1.0, -1.0, 0.5, 2.0, 4.0, -2.0]))
        }
        (ScalarType::Float(_), 3 | 4) if is_strict => number.encode((random.f64() - 0.5) * 100.0),
        (ScalarType::Float(_), 5) if is_strict && random.u32(..4) == 0 => {
            let special = pick(random, &[f64::INFINITY, f64::NEG_INFINITY, f64::NAN, -0.0]);
            pick(random, &[number.encode(special), number.encode(special), 3])
        }
        (ScalarType::Float(_), _) => number.encode(f64::from(random.i32(-24..=24)) / 4.0),
    };
    bits & number.mask()
}

impl Contents {
    /// Gives the bits of one scalar after another.
    pub(super) fn scalars(self, is_strict: bool) -> impl FnMut(ScalarType) -> u64 {
        let mut random =
            if let Self::Seeded(seed) = self { Some(Rng::with_seed(seed)) } else { None };
        move |number| random.as_mut().map_or(0, |random| bits(random, number, is_strict))
    }
}
