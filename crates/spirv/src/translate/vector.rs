//! Scalars and vectors, as handlers take and return them.

use std::ops::Deref;

use lanefold_hir::Value;

use crate::types::{Scalar, Shape};

/// The most components in a vector.
pub(crate) const MAX_COMPONENTS: usize = 4;

/// A scalar or a vector, by value. It dereferences to its components.
#[derive(Clone, Copy)]
pub(crate) struct Vector {
    pub(crate) shape: Shape,
    parts: [Value; MAX_COMPONENTS],
}

impl Vector {
    #[inline]
    pub(crate) fn new(scalar: Scalar, components: &[Value]) -> Self {
        Self::from_fn(scalar.times(components.len()), |index| components[index])
    }

    /// The vector of `components`, which are as many as `shape` says. It needs no loop.
    #[inline]
    pub(crate) fn with_shape(shape: Shape, components: &[Value]) -> Self {
        let last = components.len() - 1;
        Self {
            shape,
            parts: [
                components[0],
                components[last.min(1)],
                components[last.min(2)],
                components[last],
            ],
        }
    }

    #[inline]
    pub(crate) fn from_fn(shape: Shape, mut component: impl FnMut(usize) -> Value) -> Self {
        let mut parts = [component(0); MAX_COMPONENTS];
        let mut index = 1;
        while index < shape.len().min(MAX_COMPONENTS) {
            parts[index] = component(index);
            index += 1;
        }
        Self { shape, parts }
    }

    /// A vector of the same shape.
    #[inline]
    pub(crate) fn map(self, mut function: impl FnMut(Value) -> Value) -> Self {
        Self::from_fn(self.shape, |index| function(self[index]))
    }

    /// The components, and after them padding that means nothing.
    #[inline]
    pub(crate) fn padded(&self) -> &[Value; MAX_COMPONENTS] {
        &self.parts
    }
}

impl Deref for Vector {
    type Target = [Value];

    #[inline]
    fn deref(&self) -> &[Value] {
        &self.parts[..self.shape.len()]
    }
}
