//! The four corners that stand for a line, in each of Vulkan's modes.
//!
//! The *major* axis is the one along which a line is longer, and X if there is a tie.

use super::clip::WindowVertex;
use super::raster::{SUBPIXELS, snap};

type Point = [f64; 2];

/// A non-strict line, whose ends lie along the minor axis.
pub(super) fn parallelogram(ends: [WindowVertex; 2], width: f64) -> [WindowVertex; 4] {
    widen(ends, along(1 - major_axis(ends.map(snapped)), width))
}

/// A strict line, whose ends are at right angles to it.
pub(super) fn rectangle(ends @ [start, end]: [WindowVertex; 2], width: f64) -> [WindowVertex; 4] {
    let [x, y] = [0, 1].map(|axis| end.position[axis] - start.position[axis]);
    let scale = width / x.hypot(y);
    widen(ends, if scale.is_finite() { [-y * scale, x * scale] } else { [0.0; 2] })
}

/// The parallelogram around the centres of the pixels that the diamond-exit rule gives, if any.
///
/// A line passes through one diamond in each column that it crosses, if X is its major axis. So
/// only its ends need care, and each is moved along the line to the side of a pixel.
pub(super) fn bresenham(ends: [WindowVertex; 2], width: f64) -> Option<[Point; 4]> {
    let points @ [start, end] = ends.map(snapped);
    let major = major_axis(points);
    let sides = points.map(|point| side_of_pixel(point, major, end[major] > start[major]));
    let moved = [0, 1].map(|index| {
        let share = (sides[index] - start[major]) / (end[major] - start[major]);
        let position = [0, 1].map(|axis| start[axis] + share * (end[axis] - start[axis]));
        WindowVertex { position, ..ends[index] }
    });
    (sides[0] != sides[1]).then(|| widen(moved, along(1 - major, width)).map(|it| it.position))
}

/// Where the pixels end whose diamonds a line has left once it has come to `point`.
fn side_of_pixel(point: Point, major: usize, is_rising: bool) -> f64 {
    // The rule moves each point a little to the left, and far less upwards.
    let centre = point.map(|at| at.ceil() - 0.5);
    let offset @ [x, y] = [0, 1].map(|axis| point[axis] - centre[axis]);
    let is_in_diamond = x.abs() + y.abs() < 0.5 || x.abs() + y.abs() == 0.5 && x > 0.0;
    let has_left = (offset[major] > 0.0) == is_rising && !is_in_diamond;
    centre[major] + if has_left == is_rising { 0.5 } else { -0.5 }
}

fn snapped(vertex: WindowVertex) -> Point {
    vertex.position.map(|at| f64::from(snap(at)) / f64::from(SUBPIXELS))
}

fn major_axis([start, end]: [Point; 2]) -> usize {
    usize::from((end[0] - start[0]).abs() < (end[1] - start[1]).abs())
}

fn along(axis: usize, length: f64) -> Point {
    [0, 1].map(|it| if it == axis { length } else { 0.0 })
}

/// Each end becomes two corners, which lie `across` apart.
fn widen([start, end]: [WindowVertex; 2], across: Point) -> [WindowVertex; 4] {
    [(start, -0.5), (start, 0.5), (end, 0.5), (end, -0.5)].map(|(vertex, side)| {
        let position = [0, 1].map(|axis| vertex.position[axis] + side * across[axis]);
        WindowVertex { position, ..vertex }
    })
}
