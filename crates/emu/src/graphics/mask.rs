//! Lane masks, by wave and by quad.

use crate::wave::MAX_LANES;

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

/// A value for each lane.
#[inline(always)]
pub(super) fn each_lane<T: Copy + Default>(value: impl Fn(usize) -> T) -> [T; MAX_LANES] {
    let mut values = [T::default(); MAX_LANES];
    for (lane, place) in values.iter_mut().enumerate() {
        *place = value(lane);
    }
    values
}
