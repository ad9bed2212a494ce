//! Rectangles of pixels.

use std::ops::Range;

/// A rectangle of pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rect {
    /// The top left pixel.
    pub origin: [u32; 2],
    /// The width and height.
    pub size: [u32; 2],
}

impl Rect {
    /// The rectangle with this top left pixel, and this width and height.
    pub const fn new(origin: [u32; 2], size: [u32; 2]) -> Self {
        Self { origin, size }
    }

    /// From `start` up to `end`, which is left out.
    #[inline]
    pub(super) fn between(start: [u32; 2], end: [u32; 2]) -> Self {
        Self::new(start, [end[0].saturating_sub(start[0]), end[1].saturating_sub(start[1])])
    }

    /// The first column and row beyond it.
    #[inline]
    pub(super) fn end(self) -> [u32; 2] {
        [self.origin[0].saturating_add(self.size[0]), self.origin[1].saturating_add(self.size[1])]
    }

    #[inline]
    pub(super) fn columns(self) -> Range<u32> {
        self.origin[0]..self.end()[0]
    }

    #[inline]
    pub(super) fn rows(self) -> Range<u32> {
        self.origin[1]..self.end()[1]
    }

    #[inline]
    pub(super) fn is_empty(self) -> bool {
        self.size[0] == 0 || self.size[1] == 0
    }

    /// The least rectangle around both.
    #[inline]
    pub(super) fn union(self, other: Self) -> Self {
        let start = [self.origin[0].min(other.origin[0]), self.origin[1].min(other.origin[1])];
        let (end, other_end) = (self.end(), other.end());
        Self::between(start, [end[0].max(other_end[0]), end[1].max(other_end[1])])
    }

    #[inline]
    pub(super) fn intersection(self, other: Self) -> Self {
        let start = [self.origin[0].max(other.origin[0]), self.origin[1].max(other.origin[1])];
        let (end, other_end) = (self.end(), other.end());
        Self::between(start, [end[0].min(other_end[0]), end[1].min(other_end[1])])
    }
}
