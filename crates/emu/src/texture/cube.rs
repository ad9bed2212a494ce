//! The faces of a cube map: +X, -X, +Y, -Y, +Z and -Z, in that order.

pub(super) const FACES: u32 = 6;

/// For each face, the axes that point along its rows, down its columns and out of it.
const AXES: [[[f32; 3]; 3]; FACES as usize] = [
    [[0.0, 0.0, -1.0], [0.0, -1.0, 0.0], [1.0, 0.0, 0.0]],
    [[0.0, 0.0, 1.0], [0.0, -1.0, 0.0], [-1.0, 0.0, 0.0]],
    [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, 1.0, 0.0]],
    [[1.0, 0.0, 0.0], [0.0, 0.0, -1.0], [0.0, -1.0, 0.0]],
    [[1.0, 0.0, 0.0], [0.0, -1.0, 0.0], [0.0, 0.0, 1.0]],
    [[-1.0, 0.0, 0.0], [0.0, -1.0, 0.0], [0.0, 0.0, -1.0]],
];

/// A point in the plane of a face, on which the face itself runs from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct FacePoint {
    pub(super) face: u32,
    pub(super) at: [f32; 2],
}

impl FacePoint {
    /// Where the same direction meets the plane of another face.
    pub(super) fn project_to(self, face: u32) -> Self {
        if face == self.face {
            return self;
        }
        let [s, t, out] = AXES[face as usize].map(|axis| self.along(axis));
        Self { face, at: [s, t].map(|across| across / out.abs() / 2.0 + 0.5) }
    }

    /// Where the same direction meets the cube.
    pub(super) fn on_cube(self) -> Self {
        let outward = |face: &u32| self.along(AXES[*face as usize][2]);
        let face = (0..FACES).max_by(|a, b| outward(a).total_cmp(&outward(b)));
        self.project_to(face.unwrap_or(self.face))
    }

    /// The direction's component along an axis.
    fn along(self, axis: [f32; 3]) -> f32 {
        let weights = [2.0 * self.at[0] - 1.0, 2.0 * self.at[1] - 1.0, 1.0];
        let dot = |own: &[f32; 3]| own.iter().zip(axis).map(|(a, b)| a * b).sum::<f32>();
        AXES[self.face as usize].iter().zip(weights).map(|(own, weight)| weight * dot(own)).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn beyond_an_edge_lies_the_next_face() {
        let right_of_front = FacePoint { face: 4, at: [1.5, 0.5] };
        assert_eq!(right_of_front.on_cube(), FacePoint { face: 0, at: [0.25, 0.5] });
        let above_front = FacePoint { face: 4, at: [0.5, -0.5] };
        assert_eq!(above_front.on_cube(), FacePoint { face: 2, at: [0.5, 0.75] });
    }
}
