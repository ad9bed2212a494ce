//! Barycentric coordinates at an offset from the pixel's center, from plane equations.

use lanefold_hir::{Builder, BuiltIn as SystemValue, Derivative, Interpolation, Sampling, Value};

use crate::math::FloatOps;

/// The plane equations of the barycentric coordinates, which give them anywhere in the pixel.
#[derive(Clone, Copy)]
pub(crate) struct Planes {
    /// i and j.
    linear: [Plane; 2],
    /// i/w, j/w and 1/w.
    perspective: [Plane; 3],
}

/// The plane equation of a value that is linear in screen space.
#[derive(Clone, Copy)]
struct Plane {
    center: Value,
    gradients: [Value; 2],
}

impl Planes {
    pub(crate) fn new(b: &mut Builder) -> Self {
        let linear = b.barycentrics(Interpolation { perspective: false, at: Sampling::Center });
        let perspective = [0, 1, 2].map(|index| b.built_in(SystemValue::PullModel(index)));
        Self {
            linear: linear.map(|center| Plane::new(b, center)),
            perspective: perspective.map(|center| Plane::new(b, center)),
        }
    }

    pub(super) fn barycentrics(
        self,
        b: &mut Builder,
        perspective: bool,
        offset: [Value; 2],
    ) -> [Value; 2] {
        if !perspective {
            return self.linear.map(|plane| plane.at(b, offset));
        }
        let [i, j, inverse_w] = self.perspective.map(|plane| plane.at(b, offset));
        [i, j].map(|over_w| b.div(over_w, inverse_w))
    }
}

impl Plane {
    fn new(b: &mut Builder, center: Value) -> Self {
        let directions = [Derivative::CoarseX, Derivative::CoarseY];
        Self { center, gradients: directions.map(|along| b.derivative(along, center)) }
    }

    fn at(self, b: &mut Builder, [x, y]: [Value; 2]) -> Value {
        let along_x = b.mul_add(self.gradients[0], x, self.center);
        b.mul_add(self.gradients[1], y, along_x)
    }
}
