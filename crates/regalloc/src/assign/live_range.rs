//! Approximate live ranges, for hints only.

/// An interval of instruction positions, without holes. It starts at a def and ends at a last use,
/// so that one may start where another ends without interference.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct LiveRange {
    pub(super) start: u32,
    pub(super) end: u32,
}

impl LiveRange {
    pub(super) const EMPTY: Self = Self { start: u32::MAX, end: 0 };

    #[inline]
    pub(super) fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    #[inline]
    pub(super) fn union(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}
