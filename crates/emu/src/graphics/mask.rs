//! Loops over the lanes of a wave that vectorize, and lane masks.

use crate::wave::{Lanes, MAX_LANES};

/// The first lane of every quad.
pub(super) const FIRST_LANES: u64 = u64::MAX / 0b1111;

#[inline(always)]
pub(super) fn first_lanes(count: usize) -> u64 {
    u64::MAX.unbounded_shr((MAX_LANES - count) as u32)
}

/// All lanes of each quad of which `mask` has any.
#[inline(always)]
pub(super) fn wqm(mask: u64) -> u64 {
    let pairs = mask | mask >> 1;
    ((pairs | pairs >> 2) & FIRST_LANES) * 0b1111
}

/// The first lane of each quad of which `mask` has all.
#[inline(always)]
pub(super) fn whole_quads(mask: u64) -> u64 {
    let pairs = mask & mask >> 1;
    pairs & pairs >> 2 & FIRST_LANES
}

/// Copies the lanes in `mask`.
#[inline(always)]
pub(super) fn merge(to: &mut Lanes, from: &Lanes, mask: u64) {
    if mask == u64::MAX {
        *to = *from;
        return;
    }
    for (half, mask) in [(0, mask as u32), (32, (mask >> 32) as u32)] {
        for lane in 0..32 {
            let taken = if mask & 1 << lane != 0 { u32::MAX } else { 0 };
            to[half + lane] = from[half + lane] & taken | to[half + lane] & !taken;
        }
    }
}

/// A value for each lane.
#[inline(always)]
pub(super) fn each_lane<T: Copy + Default>(value: impl Fn(usize) -> T) -> [T; MAX_LANES] {
    let mut values = [T::default(); MAX_LANES];
    for (lane, place) in values.iter_mut().enumerate() {
        *place = value(lane);
    }
    values
}

/// The lanes for which `condition` holds. Halves of 32 bits are as wide as what is compared.
#[inline(always)]
pub(super) fn lanes_where(condition: impl Fn(usize) -> bool) -> u64 {
    let (mut low, mut high) = (0_u32, 0_u32);
    for lane in 0..32 {
        low |= u32::from(condition(lane)) << lane;
        high |= u32::from(condition(32 + lane)) << lane;
    }
    u64::from(high) << 32 | u64::from(low)
}
