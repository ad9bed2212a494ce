//! A triangle that is ready to be drawn, and the plane equations of what varies over it.

use std::hint::black_box;

use super::clip::WindowVertex;
use super::interpolate::Attribute;
use super::raster::{Outline, SUBPIXELS};

pub(super) struct Triangle {
    pub(super) outline: Outline,
    pub(super) planes: Planes,
    pub(super) is_front: bool,
    /// Whether it covers all samples of the pixels whose centres it covers, and no others.
    pub(super) is_aliased: bool,
    pub(super) layer: u32,
    /// Its shading rate, before any image changes that.
    pub(super) rate: super::shading_rate::Rate,
    /// What its depths are clamped to.
    pub(super) depth_limits: [f32; 2],
    /// Where its attributes start among its group's.
    pub(super) first_attribute: u32,
}

impl Triangle {
    /// Brings it into the host's cache. The loads of many triangles then wait for memory together.
    #[inline(always)]
    pub(super) fn prefetch(&self, attributes: &[Attribute]) {
        let Planes { origin, inverse_w, linear, .. } = &self.planes;
        let words = attributes.iter().fold(self.layer, |all, it| all ^ it[0][0] ^ it[3][2]);
        black_box((origin[0] + inverse_w.value + linear[0].value, words));
    }
}

/// A value for each pixel of a quad. Four doubles are one vector of the host.
pub(super) type PerPixel = [f64; 4];

#[inline(always)]
pub(super) fn each_pixel<T>(value: impl Fn(usize) -> T) -> [T; 4] {
    [value(0), value(1), value(2), value(3)]
}

/// The quantities that are linear over the window.
pub(super) struct Planes {
    /// The first vertex.
    origin: [f64; 2],
    pub(super) depth: Plane,
    pub(super) inverse_w: Plane,
    /// The barycentrics I and J, divided by w.
    pub(super) perspective: [Plane; 2],
    pub(super) linear: [Plane; 2],
}

/// A plane equation.
#[derive(Clone, Copy)]
pub(super) struct Plane {
    /// At the first vertex.
    pub(super) value: f64,
    pub(super) slope: [f64; 2],
}

/// Points of the window, as their X and Y from a triangle's first vertex.
#[derive(Clone, Copy)]
pub(super) struct Offsets([PerPixel; 2]);

impl Planes {
    /// The planes through the values of three corners, at the places that those have snapped to.
    #[inline(always)]
    pub(super) fn new(corners: [&WindowVertex; 3], outline: &Outline) -> Self {
        let [a, b, c] = outline.vertices;
        let from_first = |to: [i32; 2]| [f64::from(to[0] - a[0]), f64::from(to[1] - a[1])];
        let (to_b, to_c, area) = (from_first(b), from_first(c), outline.area() as f64);
        let values = |it: &WindowVertex| {
            let ([i, j], [linear_i, linear_j]) = (it.perspective, it.linear);
            [it.depth, 1.0 / it.w, i / it.w, j / it.w, linear_i, linear_j]
        };
        let [at_a, at_b, at_c] = [values(corners[0]), values(corners[1]), values(corners[2])];
        let plane = |index: usize| {
            let (rise_b, rise_c) = (at_b[index] - at_a[index], at_c[index] - at_a[index]);
            let slope = |rise: f64| rise * f64::from(SUBPIXELS) / area;
            let (x, y) = (rise_b * to_c[1] - rise_c * to_b[1], rise_c * to_b[0] - rise_b * to_c[0]);
            Plane { value: at_a[index], slope: [slope(x), slope(y)] }
        };
        let pixels = |at: i32| f64::from(at) / f64::from(SUBPIXELS);
        Self {
            origin: [pixels(a[0]), pixels(a[1])],
            depth: plane(0),
            inverse_w: plane(1),
            perspective: [plane(2), plane(3)],
            linear: [plane(4), plane(5)],
        }
    }

    #[inline(always)]
    pub(super) fn offsets(&self, [x, y]: [PerPixel; 2]) -> Offsets {
        Offsets([each_pixel(|at| x[at] - self.origin[0]), each_pixel(|at| y[at] - self.origin[1])])
    }
}

impl Plane {
    #[inline(always)]
    pub(super) fn at(&self, Offsets([x, y]): Offsets) -> PerPixel {
        each_pixel(|at| self.value + self.slope[0] * x[at] + self.slope[1] * y[at])
    }
}
