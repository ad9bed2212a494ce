//! The tessellator: divides a domain as Vulkan's chapter "Tessellation" says.
//!
//! It works in fixed point, and mirrors one half of each edge. So a coordinate and one minus it are
//! both exact, and patches that share an edge agree on its points.
//!
//! The inside of a domain is a regular grid, or rings of triangles. Each outer edge is then stitched
//! to the row of points that faces it.

use std::collections::HashMap;

use lanefold_object::{Domain, Spacing, Tessellator};

const ONE: i32 = 1 << 22;
const MAX_LEVEL: f32 = 64.0;
/// Coordinates are given out as multiples of this, which leaves them 16 bits as on a chip.
const STEP: i32 = ONE >> 16;
/// The least length of an edge's two shorter segments together. Within the tessellator no two points
/// then coincide.
const LEAST_FRACTION: f64 = 1.0 / (1 << 19) as f64;

/// U and V.
type Point = [i32; 2];

#[derive(Clone, Copy, Default)]
pub(super) struct Levels {
    pub(super) outer: [f32; 4],
    pub(super) inner: [f32; 2],
}

/// The primitives of one patch.
#[derive(Default)]
pub(super) struct Tessellation {
    pub(super) points: Vec<[f32; 2]>,
    /// The corners of each primitive in turn, as places among the points.
    pub(super) indices: Vec<u32>,
    places: HashMap<Point, u32>,
    clockwise: bool,
}

pub(super) fn tessellate(tessellator: Tessellator, levels: Levels) -> Tessellation {
    let Tessellator { domain, spacing, clockwise, .. } = tessellator;
    let mut made = Tessellation { clockwise, ..Tessellation::default() };
    let [outer, inner] = domain.factors().map(|count| count as usize);
    let (outer, inner) = (&levels.outer[..outer], &levels.inner[..inner]);
    if !outer.iter().all(|&level| level > 0.0) {
        return made;
    }
    let edges: Vec<_> = outer.iter().map(|&level| divide(spacing, level)).collect();
    let is_whole = outer.iter().chain(inner).all(|&level| divide(spacing, level).len() == 2);
    let inside = |axis: usize| divide(spacing, inner[axis].max(1_f32.next_up()));
    match domain {
        Domain::Isolines => made.isolines(&divide(Spacing::Equal, outer[0]), &edges[1]),
        Domain::Triangles if is_whole => made.triangle([[ONE, 0], [0, ONE], [0, 0]]),
        Domain::Triangles => made.triangles(&edges, &inside(0)),
        Domain::Quads if is_whole => made.grid(&[0, ONE], &[0, ONE]),
        Domain::Quads => made.quads(&edges, [&inside(0), &inside(1)]),
    }
    if tessellator.points {
        made.indices = (0..made.points.len() as u32).collect();
    }
    made
}

/// The points along an edge, with both ends. The two shorter segments lie nearest to the middle.
fn divide(spacing: Spacing, level: f32) -> Vec<i32> {
    let within = |least: f32, most: f32| if level > least { level.min(most) } else { least };
    let (level, segments) = match spacing {
        Spacing::Equal => (within(1.0, MAX_LEVEL).ceil(), within(1.0, MAX_LEVEL).ceil() as usize),
        Spacing::FractionalEven => {
            (within(2.0, MAX_LEVEL), (within(2.0, MAX_LEVEL).ceil() as usize).next_multiple_of(2))
        }
        Spacing::FractionalOdd => {
            (within(1.0, MAX_LEVEL - 1.0), within(1.0, MAX_LEVEL - 1.0).ceil() as usize | 1)
        }
    };
    let long =
        f64::from(ONE) / f64::from(level).max(segments as f64 * (1.0 + LEAST_FRACTION) - 2.0);
    let middle = (f64::from(ONE) - long * (segments % 2) as f64) / 2.0;
    let in_first_half =
        |index| (if index == segments / 2 { middle } else { index as f64 * long }).round() as i32;
    let point = |index| {
        if 2 * index <= segments {
            in_first_half(index)
        } else {
            ONE - in_first_half(segments - index)
        }
    };
    (0..=segments).map(point).collect()
}

impl Tessellation {
    fn isolines(&mut self, lines: &[i32], along: &[i32]) {
        for &v in &lines[..lines.len() - 1] {
            along.windows(2).flatten().for_each(|&u| self.corner([u, v]));
        }
    }

    fn quads(&mut self, edges: &[Vec<i32>], inner: [&[i32]; 2]) {
        let inside @ [columns, rows] = inner.map(|points| &points[1..points.len() - 1]);
        self.grid(columns, rows);
        for (side, edge) in edges.iter().enumerate() {
            let (across, along) = (inside[side % 2], inside[1 - side % 2]);
            let (border, facing) = if side < 2 { (0, across[0]) } else { (ONE, ONE - across[0]) };
            let row = |at: i32, points: &[i32]| -> Vec<_> {
                points
                    .iter()
                    .map(|&it| (it, if side % 2 == 0 { [at, it] } else { [it, at] }))
                    .collect()
            };
            self.stitch(&row(border, edge), &row(facing, along));
        }
    }

    fn triangles(&mut self, edges: &[Vec<i32>], inner: &[i32]) {
        let segments = inner.len() - 1;
        for (side, edge) in edges.iter().enumerate() {
            let mut outside = ring_side(side, edge);
            for ring in 1..=segments / 2 {
                let inside = ring_side(side, &inner[ring..=segments - ring]);
                self.stitch(&outside, &inside);
                outside = inside;
            }
        }
        if segments % 2 == 1 {
            self.triangle([0, 1, 2].map(|side| ring_side(side, &inner[segments / 2..][..2])[0].1));
        }
    }

    fn grid(&mut self, columns: &[i32], rows: &[i32]) {
        for (&[top, bottom], &[left, right]) in
            rows.array_windows().flat_map(|row| columns.array_windows().map(move |it| (row, it)))
        {
            // Diagonals point to the middle, so that the triangles form concentric rings.
            let is_mirrored = (left + right < ONE) != (top + bottom < ONE);
            let [left, right] = if is_mirrored { [right, left] } else { [left, right] };
            self.triangle([[left, top], [right, top], [right, bottom]]);
            self.triangle([[left, top], [right, bottom], [left, bottom]]);
        }
    }

    /// Fills the band between two rows, whose points each come with their distance along it.
    fn stitch<'a>(&mut self, mut first: &'a [(i32, Point)], mut second: &'a [(i32, Point)]) {
        let next_middle =
            |row: &[(i32, Point)]| row.get(1).map_or(i32::MAX, |next| row[0].0 + next.0);
        while first.len() + second.len() > 2 {
            if next_middle(second) < next_middle(first) {
                std::mem::swap(&mut first, &mut second);
            }
            self.triangle([first[0].1, first[1].1, second[0].1]);
            first = &first[1..];
        }
    }

    fn triangle(&mut self, [a, b, c]: [Point; 3]) {
        let from_first = |to: Point| [0, 1].map(|axis| i64::from(to[axis] - a[axis]));
        let ([bu, bv], [cu, cv]) = (from_first(b), from_first(c));
        let is_clockwise = bu * cv > bv * cu;
        for point in if is_clockwise == self.clockwise { [a, b, c] } else { [a, c, b] } {
            self.corner(point);
        }
    }

    fn corner(&mut self, point: Point) {
        self.indices.push(*self.places.entry(point).or_insert_with(|| {
            self.points.push(
                point.map(|it| (it as f32 / STEP as f32).round_ties_even() / (ONE / STEP) as f32),
            );
            self.points.len() as u32 - 1
        }));
    }
}

/// The side of a concentric triangle that faces the edge on which coordinate `side` is zero. Its
/// points are the projections of `along`, which are some of that edge's.
fn ring_side(side: usize, along: &[i32]) -> Vec<(i32, Point)> {
    let inset = 2 * (along[0] / 3);
    let point = |(index, &at): (usize, &i32)| {
        let rising = match index {
            _ if along.len() == 1 => return (at, [ONE / 3; 2]),
            0 => inset,
            _ if index + 1 == along.len() => ONE - 2 * inset,
            _ => at - inset / 2,
        };
        let mut coordinates = [inset, rising, ONE - inset - rising];
        coordinates.rotate_right(side);
        (at, [coordinates[0], coordinates[1]])
    };
    along.iter().enumerate().map(point).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn made(domain: Domain, spacing: Spacing, outer: [f32; 4], inner: [f32; 2]) -> Tessellation {
        let mut tessellator = Tessellator::default();
        (tessellator.domain, tessellator.spacing, tessellator.clockwise) = (domain, spacing, true);
        tessellate(tessellator, Levels { outer, inner })
    }

    #[test]
    fn triangles_cover_the_domain_once() {
        let levels = [1.0, 1.5, 2.0, 3.0, 4.001, 7.7, 63.5, 100.0];
        for spacing in [Spacing::Equal, Spacing::FractionalEven, Spacing::FractionalOdd] {
            for (domain, area) in [(Domain::Triangles, 0.5), (Domain::Quads, 1.0)] {
                for seed in 0..64 {
                    let level = |step: usize| levels[(seed / 8 + seed % 8 * step) % 8];
                    let it = made(domain, spacing, [0, 1, 2, 3].map(level), [5, 6].map(level));
                    let areas = it.indices.as_chunks().0.iter().map(|corners: &[u32; 3]| {
                        let [a, b, c] = corners.map(|at| it.points[at as usize].map(f64::from));
                        ((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])) / 2.0
                    });
                    assert!(areas.clone().all(|area| area >= 0.0));
                    assert_eq!(areas.sum::<f64>(), area, "{domain:?} {spacing:?} {seed}");
                }
            }
        }
    }

    #[test]
    fn an_outer_level_of_zero_or_nan_discards_the_patch() {
        for level in [0.0, -1.0, f32::NAN] {
            assert!(
                made(Domain::Quads, Spacing::Equal, [2.0, 2.0, 2.0, level], [2.0; 2])
                    .indices
                    .is_empty()
            );
            assert_eq!(
                made(Domain::Triangles, Spacing::Equal, [1.0, 1.0, 1.0, level], [level; 2])
                    .indices
                    .len(),
                3
            );
        }
    }

    #[test]
    fn isolines_leave_the_last_line_out() {
        let lines = made(Domain::Isolines, Spacing::Equal, [2.0, 1.0, 0.0, 0.0], [0.0; 2]);
        assert_eq!(lines.points, [[0.0, 0.0], [1.0, 0.0], [0.0, 0.5], [1.0, 0.5]]);
    }
}
