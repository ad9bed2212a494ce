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

    /// The direction's component along an axis.
    fn along(self, axis: [f32; 3]) -> f32 {
        let weights = [2.0 * self.at[0] - 1.0, 2.0 * self.at[1] - 1.0, 1.0];
        dot(weights, AXES[self.face as usize].map(|own| dot(own, axis)))
    }
}

/// A texel of a face.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct FaceTexel {
    pub(super) face: u32,
    pub(super) at: [u32; 2],
}

impl FaceTexel {
    /// The texel that these coordinates name on a face of `size` texels a side. Beyond an edge it is
    /// the one across that edge.
    pub(super) fn new(face: u32, at: [i64; 2], size: u32) -> Self {
        let inner = at.map(|at| at.clamp(0, i64::from(size) - 1) as u32);
        let Some(crossed) = (0..2).find(|&axis| at[axis] != i64::from(inner[axis])) else {
            return Self { face, at: inner };
        };
        // Counted in half texels from the cube's centre, every texel's centre is exact.
        let ([along, down, out], last) = (AXES[face as usize], (size - 1) as f32);
        let sign = at[crossed].signum() as f32;
        let next_out = [along, down][crossed].map(|it| it * sign);
        let (kept, distance) = ([down, along][crossed], 2.0 * inner[1 - crossed] as f32 - last);
        let centre = [0, 1, 2].map(|axis| kept[axis] * distance + out[axis] * last);
        let face =
            AXES.iter().position(|axes| axes[2] == next_out).expect("each direction has a face");
        let coordinate = |axis: usize| ((dot(AXES[face][axis], centre) + last) / 2.0) as u32;
        Self { face: face as u32, at: [coordinate(0), coordinate(1)] }
    }
}

/// The first layer of a cube, or of the last cube if so many `layers` do not have it.
#[inline(always)]
pub(super) fn first_face(cube: u32, layers: u32) -> u32 {
    cube.min((layers / FACES).saturating_sub(1)) * FACES
}

fn dot(left: [f32; 3], right: [f32; 3]) -> f32 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn beyond_an_edge_lies_the_next_face() {
        let right_of_front = FacePoint { face: 4, at: [1.5, 0.5] };
        assert_eq!(right_of_front.project_to(0), FacePoint { face: 0, at: [0.25, 0.5] });
        let above_front = FacePoint { face: 4, at: [0.5, -0.5] };
        assert_eq!(above_front.project_to(2), FacePoint { face: 2, at: [0.5, 0.75] });
        assert_eq!(FaceTexel::new(4, [8, 2], 8), FaceTexel { face: 0, at: [0, 2] });
        assert_eq!(FaceTexel::new(0, [2, -1], 8), FaceTexel { face: 2, at: [7, 5] });
        assert_eq!(FaceTexel::new(5, [1, 16384], 16384), FaceTexel { face: 3, at: [16382, 16383] });
    }

    #[test]
    fn the_texel_across_an_edge_is_the_one_in_that_direction() {
        for (face, along) in (0..FACES).flat_map(|face| (0..5).map(move |along| (face, along))) {
            for at in [[-1, along], [5, along], [along, -1], [along, 5]] {
                let texel = FaceTexel::new(face, at, 5);
                let centre = FacePoint { face, at: at.map(|at| (at as f32 + 0.5) / 5.0) };
                assert!(centre.along(AXES[texel.face as usize][2]) > 1.0);
                assert_eq!(centre.project_to(texel.face).at.map(|at| (at * 5.0) as u32), texel.at);
            }
        }
    }
}
