//! Where a ray meets a box or a triangle.

pub(super) type Vector = [f32; 3];

pub(super) struct Ray {
    pub(super) extent: f32,
    pub(super) origin: Vector,
    pub(super) direction: Vector,
    /// The shader's reciprocal of the direction. Only boxes use it.
    pub(super) inverse: Vector,
}

impl Ray {
    /// Where it enters the box between two corners, if it does so within its extent.
    pub(super) fn enters(&self, [least, most]: [Vector; 2], growth: u8) -> Option<f32> {
        // A ray that runs along a face gives a NaN there, which `min` and `max` pass over.
        let (mut entry, mut exit) = (f32::NAN, f32::NAN);
        for axis in 0..3 {
            let (origin, inverse) = (self.origin[axis], self.inverse[axis]);
            let [near, far] = if inverse >= 0.0 { [least, most] } else { [most, least] };
            entry = entry.max((near[axis] - origin) * inverse);
            exit = exit.min((far[axis] - origin) * inverse);
        }
        let is_number = !entry.is_nan() && !exit.is_nan();
        let (entry, exit) = (entry.max(0.0), exit.min(self.extent));
        let grown = exit * (1.0 + f32::from(growth) * f32::EPSILON / 2.0);
        (is_number && entry <= grown).then_some(entry)
    }

    /// The distance of its hit on a triangle as a numerator and a denominator, and the numerators of the
    /// vertices' weights. The denominator is positive if the vertices run clockwise, seen from the origin.
    ///
    /// The test is watertight, after Woop, Benthin and Wald (2013): the vertices are sheared to where
    /// the ray is the Z axis, and two triangles with one edge get the same number for it but for the
    /// sign. A ray that is exactly on an edge goes to one side of it, as a pixel's centre does.
    pub(super) fn meets(&self, corners: [Vector; 3]) -> Option<(f32, f32, [f32; 3])> {
        let direction = self.direction.map(f64::from);
        let z = (0..3).max_by(|&a, &b| direction[a].abs().total_cmp(&direction[b].abs()))?;
        let (x, y) = if direction[z] < 0.0 {
            ((z + 2) % 3, (z + 1) % 3)
        } else {
            ((z + 1) % 3, (z + 2) % 3)
        };
        let [a, b, c] = corners.map(|corner| {
            let at = |axis: usize| f64::from(corner[axis]) - f64::from(self.origin[axis]);
            let distance = at(z) / direction[z];
            [at(x) - distance * direction[x], at(y) - distance * direction[y], distance]
        });
        let edges = [[c, b], [a, c], [b, a]];
        let weights = edges.map(|[from, to]| from[0] * to[1] - from[1] * to[0]);
        let determinant: f64 = weights.iter().sum();
        let is_inside = |(weight, [from, to]): (&f64, [[f64; 3]; 2])| {
            let tests = [*weight, to[1] - from[1], to[0] - from[0]];
            tests
                .into_iter()
                .find(|&it| it != 0.0)
                .is_some_and(|it| it * determinant.signum() > 0.0)
        };
        let distance = weights[0] * a[2] + weights[1] * b[2] + weights[2] * c[2];
        if !determinant.is_normal()
            || !weights.iter().zip(edges).all(is_inside)
            || distance / determinant < 0.0
        {
            return None;
        }
        // A power of two brings the denominator near 1, so that no numerator leaves a single's range.
        let scale = (-determinant.abs().log2().floor()).exp2();
        let narrow = |value: f64| (value * scale) as f32;
        Some((narrow(distance), narrow(determinant), weights.map(narrow)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ray(origin: Vector, direction: Vector) -> Ray {
        Ray { extent: 100.0, origin, direction, inverse: direction.map(f32::recip) }
    }

    #[test]
    fn a_triangle_gives_its_distance_its_weights_and_its_side() {
        let corners @ [a, b, c] = [[0.0, 0.0, 4.0], [0.0, 4.0, 4.0], [4.0, 0.0, 4.0]];
        let towards = ray([1.0, 2.0, 0.0], [0.0, 0.0, 2.0]);
        let (distance, denominator, weights) = towards.meets(corners).unwrap();
        assert_eq!(
            (distance / denominator, weights.map(|it| it / denominator)),
            (2.0, [0.25, 0.5, 0.25])
        );
        // This is the sign of the scalar triple product of the direction and the edges a-c and a-b.
        assert!(denominator > 0.0 && towards.meets([a, c, b]).unwrap().1 < 0.0);
        assert_eq!(ray([1.0, 2.0, 5.0], [0.0, 0.0, 1.0]).meets(corners), None);
        assert_eq!(ray([3.0, 2.0, 0.0], [0.0, 0.0, 1.0]).meets(corners), None);
    }

    #[test]
    fn a_ray_through_a_shared_edge_or_vertex_hits_one_triangle_of_a_fan() {
        let rim = [[1.0, 0.0], [1.0, 1.0], [0.0, 1.0], [-1.0, 0.0], [0.0, -1.0]]
            .map(|[x, y]| [x, y, 1.0]);
        for [x, y] in [[0.0, 0.0], [0.5, 0.0], [0.5, 0.5], [0.0, 0.5], [-0.5, 0.0], [0.0, -0.5]] {
            for ray in [ray([x, y, 0.0], [0.0, 0.0, 1.0]), ray([x, y, 2.0], [0.0, 0.0, -1.0])] {
                let hits = |&at: &usize| {
                    ray.meets([[0.0, 0.0, 1.0], rim[at], rim[(at + 1) % 5]]).is_some()
                };
                assert_eq!((0..5).filter(hits).count(), 1, "at {x}, {y}");
            }
        }
    }

    #[test]
    fn a_box_is_entered_within_the_extent_and_along_its_faces() {
        let corners = [[0.0, 0.0, 3.0], [1.0, 1.0, 3.0]];
        assert_eq!(ray([0.0, 0.5, 0.0], [0.0, 0.0, 1.0]).enters(corners, 0), Some(3.0));
        assert_eq!(ray([0.5, 0.5, -98.0], [0.0, 0.0, 1.0]).enters(corners, 0), None);
        assert_eq!(ray([0.5, 0.5, 4.0], [0.0, 0.0, 1.0]).enters(corners, 0), None);
    }
}
