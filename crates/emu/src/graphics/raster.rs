//! Rasterizes a triangle into quads.
//!
//! Vertices snap to 1/256 of a pixel, so the edge functions are exact integers, and the top-left
//! rule gives a sample on a shared edge to exactly one triangle. Quads come in tiles of 8x8 pixels,
//! so that a wave covers a compact patch.

use std::ops::Range;

use super::clip::WindowVertex;

const SUBPIXELS: f64 = 256.0;
const TILE: u32 = 8;

/// The pixels of a quad in the order of their lanes.
pub(super) const QUAD: [[u32; 2]; 4] = [[0, 0], [1, 0], [0, 1], [1, 1]];

/// A 2x2 block of pixels.
#[derive(Clone, Copy)]
pub(super) struct Quad {
    /// The top left pixel.
    pub(super) origin: [u32; 2],
    /// The covered samples of each pixel. A pixel with none is a helper.
    pub(super) coverage: [u8; 4],
}

impl Quad {
    pub(super) fn pixel(&self, index: usize) -> [u32; 2] {
        [self.origin[0] + QUAD[index][0], self.origin[1] + QUAD[index][1]]
    }
}

/// A plane equation: a quantity that is linear over the window.
#[derive(Clone, Copy)]
pub(super) struct Plane {
    origin: [f64; 2],
    value: f64,
    pub(super) slope: [f64; 2],
}

impl Plane {
    #[inline]
    pub(super) fn at(&self, [x, y]: [f64; 2]) -> f64 {
        self.value + self.slope[0] * (x - self.origin[0]) + self.slope[1] * (y - self.origin[1])
    }

    pub(super) fn raise(&mut self, amount: f64) {
        self.value += amount;
    }
}

/// `a * x + b * y + c`, in subpixels, which is negative outside the edge.
#[derive(Clone, Copy)]
struct Edge([i64; 3]);

impl Edge {
    /// An edge of a triangle that runs clockwise.
    fn new([x, y]: [i64; 2], to: [i64; 2]) -> Self {
        let (right, down) = (to[0] - x, to[1] - y);
        let is_top_left = down < 0 || down == 0 && right > 0;
        Self([-down, right, down * x - right * y - i64::from(!is_top_left)])
    }

    #[inline]
    fn contains(&self, [x, y]: [i64; 2]) -> bool {
        self.0[0] * x + self.0[1] * y + self.0[2] >= 0
    }
}

/// A triangle, set up for rasterization and interpolation.
#[derive(Clone, Copy)]
pub(super) struct Triangle {
    edges: [Edge; 3],
    /// The first and last column and row that it may touch.
    bounds: [[i64; 2]; 2],
    pub(super) is_counter_clockwise: bool,
    pub(super) depth: Plane,
    pub(super) inverse_w: Plane,
    /// The barycentrics I and J, divided by w.
    pub(super) perspective: [Plane; 2],
    pub(super) linear: [Plane; 2],
}

impl Triangle {
    /// Sets a triangle up, unless it has no area.
    pub(super) fn new(corners: &[WindowVertex; 3]) -> Option<Self> {
        let snapped @ [a, b, c] = corners.map(|corner| corner.position.map(snap));
        let (to_b, to_c) = ([b[0] - a[0], b[1] - a[1]], [c[0] - a[0], c[1] - a[1]]);
        let area = to_b[0] * to_c[1] - to_c[0] * to_b[1];
        let plane = |value: &dyn Fn(&WindowVertex) -> f64| {
            let [value, at_b, at_c] = corners.each_ref().map(value);
            let (rise_b, rise_c) = (at_b - value, at_c - value);
            let slope = [
                rise_b * to_c[1] as f64 - rise_c * to_b[1] as f64,
                rise_c * to_b[0] as f64 - rise_b * to_c[0] as f64,
            ];
            let slope = slope.map(|slope| slope * SUBPIXELS / area as f64);
            Plane { origin: a.map(|at| at as f64 / SUBPIXELS), value, slope }
        };
        let [b, c] = if area > 0 { [b, c] } else { [c, b] };
        (area != 0).then(|| Self {
            edges: [Edge::new(a, b), Edge::new(b, c), Edge::new(c, a)],
            bounds: [0, 1].map(|axis| {
                let [a, b, c] = snapped.map(|at| at[axis].div_euclid(SUBPIXELS as i64));
                [a.min(b).min(c), a.max(b).max(c)]
            }),
            is_counter_clockwise: area < 0,
            depth: plane(&|corner| corner.depth),
            inverse_w: plane(&|corner| 1.0 / corner.w),
            perspective: [0, 1].map(|axis| plane(&|corner| corner.perspective[axis] / corner.w)),
            linear: [0, 1].map(|axis| plane(&|corner| corner.linear[axis])),
        })
    }

    /// Calls `visit` for each quad that has a covered sample within the scissor.
    pub(super) fn quads<E>(
        &self,
        scissor: &[Range<u32>; 2],
        samples: &[[f64; 2]],
        mut visit: impl FnMut(Quad) -> Result<(), E>,
    ) -> Result<(), E> {
        let [columns, rows] = self.extent(scissor);
        let samples: Vec<_> = samples.iter().map(|position| position.map(snap)).collect();
        let coverage = |[x, y]: [u32; 2]| {
            let mut mask = 0;
            if columns.contains(&x) && rows.contains(&y) {
                for (index, offset) in samples.iter().enumerate() {
                    let at = [
                        i64::from(x) * SUBPIXELS as i64 + offset[0],
                        i64::from(y) * SUBPIXELS as i64 + offset[1],
                    ];
                    mask |= u8::from(self.edges.iter().all(|edge| edge.contains(at))) << index;
                }
            }
            mask
        };
        for top in (rows.start / TILE * TILE..rows.end).step_by(TILE as usize) {
            for left in (columns.start / TILE * TILE..columns.end).step_by(TILE as usize) {
                if !self.may_touch_tile([left, top]) {
                    continue;
                }
                for index in 0..TILE * TILE / 4 {
                    let origin = [left + 2 * index % TILE, top + 2 * index / TILE * 2];
                    let mut quad = Quad { origin, coverage: [0; 4] };
                    quad.coverage = std::array::from_fn(|pixel| coverage(quad.pixel(pixel)));
                    if quad.coverage != [0; 4] {
                        visit(quad)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// About how many tiles [`quads`](Self::quads) looks at.
    pub(super) fn tiles(&self, scissor: &[Range<u32>; 2]) -> u64 {
        self.extent(scissor)
            .map(|pixels| pixels.len() as u64 / u64::from(TILE) + 1)
            .iter()
            .product()
    }

    /// The columns and rows within the scissor that it may touch.
    fn extent(&self, scissor: &[Range<u32>; 2]) -> [Range<u32>; 2] {
        [0, 1].map(|axis| {
            let within =
                |at: i64| at.min(scissor[axis].end.into()).max(scissor[axis].start.into()) as u32;
            within(self.bounds[axis][0])..within(self.bounds[axis][1] + 1)
        })
    }

    /// Whether no edge has all of a tile's corners outside it.
    fn may_touch_tile(&self, origin: [u32; 2]) -> bool {
        let corners = QUAD.map(|corner| {
            [0, 1].map(|axis| i64::from(origin[axis] + TILE * corner[axis]) * SUBPIXELS as i64)
        });
        self.edges.iter().all(|edge| corners.iter().any(|&corner| edge.contains(corner)))
    }
}

fn snap(pixels: f64) -> i64 {
    (pixels * SUBPIXELS).round_ties_even() as i64
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SIZE: u32 = 12;

    fn corner(position: [f64; 2]) -> WindowVertex {
        WindowVertex { position, depth: 0.0, w: 1.0, perspective: [0.0; 2], linear: [0.0; 2] }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(128))]

        /// The hub lies on a grid of half pixels, so that edges often pass through samples.
        #[test]
        fn a_fan_covers_each_pixel_once(hub in [0..=2 * SIZE, 0..=2 * SIZE]) {
            let hub = corner(hub.map(|halves| f64::from(halves) / 2.0));
            let rim = [[0, 0], [SIZE, 0], [SIZE, SIZE], [0, SIZE], [0, 0]].map(|at| corner(at.map(f64::from)));
            let mut hits = [[0; SIZE as usize]; SIZE as usize];
            for triangle in rim.windows(2).filter_map(|side| Triangle::new(&[hub, side[0], side[1]])) {
                let Ok(()) = triangle.quads(&[0..SIZE, 0..SIZE], &[[0.5; 2]], |quad| {
                    for index in 0..QUAD.len() {
                        let [x, y] = quad.pixel(index);
                        hits[y as usize][x as usize] += quad.coverage[index];
                    }
                    Ok::<_, std::convert::Infallible>(())
                });
            }
            prop_assert_eq!(hits, [[1; SIZE as usize]; SIZE as usize]);
        }
    }
}
