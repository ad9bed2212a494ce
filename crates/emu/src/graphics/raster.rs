//! Rasterization: which samples a triangle covers.
//!
//! Vertices snap to 1/256 of a pixel, so the edge functions are exact integers, and the top-left
//! rule gives a sample on a shared edge to exactly one triangle. Coverage is found for a block of
//! 8x8 pixels at once, as a mask whose bits are in the order of a wave's lanes.

use std::ops::Range;

use super::quad::QUAD;
use super::rect::Rect;
use crate::wave::{MAX_LANES, lanes_where};

pub(super) const SUBPIXELS: i32 = 256;

/// The side of a block.
pub(super) const BLOCK: u32 = 8;

/// The column and the row of each bit of a block's mask: quad after quad, row by row.
pub(super) const BLOCK_PIXELS: [[i32; MAX_LANES]; 2] = {
    let (mut pixels, mut bit) = ([[0; _]; 2], 0);
    while bit < MAX_LANES {
        pixels[0][bit] = (bit / 4 % 4 * 2) as i32 + QUAD[bit % 4][0] as i32;
        pixels[1][bit] = (bit / 16 * 2) as i32 + QUAD[bit % 4][1] as i32;
        bit += 1;
    }
    pixels
};

/// The masks of a block's first columns, and of its first rows, by how many those are.
const LEADING: [[u64; BLOCK as usize + 1]; 2] = {
    let (mut masks, mut index) = ([[0; _]; 2], 0);
    while index < 2 * MAX_LANES {
        let (axis, bit) = (index / MAX_LANES, index % MAX_LANES);
        let mut count = BLOCK_PIXELS[axis][bit] as usize + 1;
        while count <= BLOCK as usize {
            masks[axis][count] |= 1 << bit;
            count += 1;
        }
        index += 1;
    }
    masks
};

/// The shape of a triangle.
#[derive(Clone, Copy)]
pub(super) struct Outline {
    /// In subpixels.
    pub(super) vertices: [[i32; 2]; 3],
    /// The pixels within the scissor of which it may cover a sample.
    pub(super) bounds: Rect,
}

impl Outline {
    /// Snaps a triangle, unless it plainly covers nothing.
    #[inline(always)]
    pub(super) fn new([a, b, c]: [[f64; 2]; 3], scissor: Rect, samples: u32) -> Option<Self> {
        let point = |[x, y]: [f64; 2]| [snap(x), snap(y)];
        let vertices @ [a, b, c] = [point(a), point(b), point(c)];
        // No sample is nearer to the side of its pixel.
        let margin = (SUBPIXELS / 2) >> samples.trailing_zeros();
        let pixel = |at: i32| at.div_euclid(SUBPIXELS).max(0) as u32;
        let start = |axis: usize| pixel(a[axis].min(b[axis]).min(c[axis]) + margin - 1);
        let end = |axis: usize| pixel(a[axis].max(b[axis]).max(c[axis]) - margin + SUBPIXELS);
        let bounds = Rect::between([start(0), start(1)], [end(0), end(1)]).intersection(scissor);
        Some(Self { vertices, bounds }).filter(|it| !bounds.is_empty() && it.area() != 0)
    }

    /// Twice its area, which is negative if it runs counter-clockwise.
    #[inline(always)]
    pub(super) fn area(&self) -> i64 {
        let [a, b, c] = self.vertices;
        let product = |u: i32, v: i32| i64::from(u) * i64::from(v);
        product(b[0] - a[0], c[1] - a[1]) - product(c[0] - a[0], b[1] - a[1])
    }

    /// About how many pixels it covers.
    #[inline(always)]
    pub(super) fn pixels(&self) -> u64 {
        self.area().unsigned_abs() / (2 * SUBPIXELS * SUBPIXELS) as u64
    }

    #[inline(always)]
    pub(super) fn is_counter_clockwise(&self) -> bool {
        self.area() < 0
    }

    #[inline(always)]
    pub(super) fn edges(&self) -> Edges {
        let [a, b, c] = self.vertices;
        let [b, c] = if self.is_counter_clockwise() { [c, b] } else { [b, c] };
        Edges([Edge::new(a, b), Edge::new(b, c), Edge::new(c, a)])
    }
}

#[inline(always)]
pub(super) fn snap(pixels: f64) -> i32 {
    // In a sum this large no bit is left for a fraction, so adding does the rounding.
    const NO_FRACTION: f64 = (3_u64 << 51) as f64;
    (pixels * f64::from(SUBPIXELS) + NO_FRACTION).to_bits() as i32
}

/// `a * x + b * y + c`, in subpixels, which is negative outside the edge.
#[derive(Clone, Copy)]
struct Edge {
    a: i64,
    b: i64,
    c: i64,
}

impl Edge {
    /// An edge of a triangle that runs clockwise.
    #[inline(always)]
    fn new([x, y]: [i32; 2], to: [i32; 2]) -> Self {
        let (right, down) = (i64::from(to[0] - x), i64::from(to[1] - y));
        let is_top_left = down < 0 || down == 0 && right > 0;
        let c = down * i64::from(x) - right * i64::from(y) - i64::from(!is_top_left);
        Self { a: -down, b: right, c }
    }

    #[inline(always)]
    fn at(self, [x, y]: [i64; 2]) -> i64 {
        self.a * x + self.b * y + self.c
    }

    /// The same for whole pixels from `point` on. Within a block that fits in 32 bits: `a` and `b`
    /// have 26, and a constant that is too large for them to change its sign can be cut down.
    #[inline(always)]
    fn in_pixels_from(self, point: [i64; 2]) -> [i32; 3] {
        let c = self.at(point).div_euclid(SUBPIXELS.into()).clamp(-1 << 30, 1 << 30);
        [self.a as i32, self.b as i32, c as i32]
    }
}

#[derive(Clone, Copy)]
pub(super) struct Edges([Edge; 3]);

impl Edges {
    /// In a grid of squares of `side` pixels, those in `row` that the triangle may touch in `area`.
    #[inline(always)]
    pub(super) fn columns(&self, area: Rect, side: u32, row: u32) -> Range<u32> {
        let (mut start, mut end) = (area.origin[0], area.end()[0]);
        // Of one or two squares it is quicker to try each.
        if area.size[0] > side {
            let subpixels = i64::from(SUBPIXELS);
            let top = i64::from(row * side) * subpixels;
            for edge in self.0 {
                let best = edge.at([0, top]).max(edge.at([0, top + i64::from(side) * subpixels]));
                let pixel = |at: i64| at.clamp(0, u32::MAX.into()) as u32;
                match edge.a {
                    1.. => start = start.max(pixel(-best / (edge.a * subpixels))),
                    ..0 => end = end.min(pixel(best / (-edge.a * subpixels) + 1)),
                    0 if best < 0 => end = 0,
                    0 => {}
                }
            }
        }
        if start < end { start / side..end.div_ceil(side) } else { 0..0 }
    }

    /// The pixels of the block at `origin` whose sample at `location`, in subpixels, is covered.
    #[inline(always)]
    pub(super) fn coverage(&self, origin: [u32; 2], location: [i32; 2]) -> u64 {
        let at = |axis: usize| i64::from(origin[axis] as i32 * SUBPIXELS + location[axis]);
        let edge = |index: usize| self.0[index].in_pixels_from([at(0), at(1)]);
        let [first, second, third] = [edge(0), edge(1), edge(2)];
        let least = |[a, b, c]: [i32; 3]| c + (a.min(0) + b.min(0)) * (BLOCK as i32 - 1);
        if least(first) | least(second) | least(third) >= 0 {
            return u64::MAX;
        }
        lanes_where(|bit| {
            let value =
                |[a, b, c]: [i32; 3]| a * BLOCK_PIXELS[0][bit] + b * BLOCK_PIXELS[1][bit] + c;
            value(first) | value(second) | value(third) >= 0
        })
    }
}

/// In a grid of squares of `side` pixels, the rows that `area` touches.
#[inline(always)]
pub(super) fn rows(area: Rect, side: u32) -> Range<u32> {
    area.origin[1] / side..area.end()[1].div_ceil(side)
}

/// The pixels of the block at `origin` that lie in `area`.
#[inline(always)]
pub(super) fn pixels_within(area: Rect, origin: [u32; 2]) -> u64 {
    let before = |axis: usize, at: [u32; 2]| {
        LEADING[axis][at[axis].saturating_sub(origin[axis]).min(BLOCK) as usize]
    };
    before(0, area.end())
        & !before(0, area.origin)
        & before(1, area.end())
        & !before(1, area.origin)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::graphics::Framebuffer;
    use crate::wave::SetBits;

    const SIZE: u32 = 28;

    /// The covered pixels, found a block at a time.
    fn pixels(outline: &Outline, location: [i32; 2]) -> Vec<[u32; 2]> {
        let (edges, area, mut pixels) = (outline.edges(), outline.bounds, Vec::new());
        for row in rows(area, BLOCK) {
            for origin in edges.columns(area, BLOCK, row).map(|it| [it * BLOCK, row * BLOCK]) {
                let mask = edges.coverage(origin, location) & pixels_within(area, origin);
                let pixel =
                    |bit: usize| [0, 1].map(|axis| origin[axis] + BLOCK_PIXELS[axis][bit] as u32);
                pixels.extend(SetBits(mask).map(pixel));
            }
        }
        pixels.sort_unstable();
        pixels
    }

    fn coordinate() -> impl Strategy<Value = f64> {
        let sixteenths = (-32..16 * SIZE as i32).prop_map(|it| f64::from(it) / 16.0);
        prop_oneof![4 => sixteenths, 2 => -4.0..40.0, 1 => -69_000.0..69_000.0]
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        /// The hub lies on a grid of half pixels, so that edges often pass through samples.
        #[test]
        fn a_fan_covers_each_pixel_once(hub in [0..=2 * SIZE, 0..=2 * SIZE]) {
            let (hub, all) = (hub.map(|halves| f64::from(halves) / 2.0), Rect::new([0; 2], [SIZE; 2]));
            let rim = [[0, 0], [SIZE, 0], [SIZE, SIZE], [0, SIZE], [0, 0]].map(|at| at.map(f64::from));
            let mut hits = [[0; SIZE as usize]; SIZE as usize];
            let fan = rim.windows(2).filter_map(|side| Outline::new([hub, side[0], side[1]], all, 1));
            for [x, y] in fan.flat_map(|outline| pixels(&outline, [SUBPIXELS / 2; 2])) {
                hits[y as usize][x as usize] += 1;
            }
            prop_assert_eq!(hits, [[1; SIZE as usize]; SIZE as usize]);
        }

        #[test]
        fn blocks_cover_the_samples_that_lie_inside_all_edges(
            corners in prop::array::uniform3([coordinate(), coordinate()]),
            origin in [0..9_u32, 0..9_u32],
            samples in prop::sample::select(&[1, 2, 4, 8][..]),
        ) {
            let scissor = Rect::between(origin, [SIZE; 2]);
            let vertices = corners.map(|at| at.map(|it| (it * 256.0).round_ties_even() as i32));
            let plain = Outline { vertices, bounds: scissor };
            for location in Framebuffer::sample_locations(samples).unwrap() {
                let location = location.map(|at| snap(at.into()));
                let is_inside = |pixel: &[u32; 2]| {
                    let at = [0, 1].map(|axis| i64::from(pixel[axis] as i32 * SUBPIXELS + location[axis]));
                    plain.area() != 0 && plain.edges().0.iter().all(|edge| edge.at(at) >= 0)
                };
                let all = scissor.columns().flat_map(|x| scissor.rows().map(move |y| [x, y]));
                let found = Outline::new(corners, scissor, samples).map(|it| pixels(&it, location));
                prop_assert_eq!(found.unwrap_or_default(), Vec::from_iter(all.filter(is_inside)));
            }
        }
    }
}
