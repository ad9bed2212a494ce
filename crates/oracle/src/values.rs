//! The value of each id in each lane.

use crate::instruction::Id;
use crate::scalar::Scalar;

/// The scalars of one id, lane after lane. A constant has one lane, which stands for all.
#[derive(Clone, Debug, Default)]
struct Value {
    scalars: Vec<Scalar>,
    width: usize,
    stride: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Values(Vec<Value>);

impl Values {
    pub(crate) fn new(bound: usize) -> Self {
        Self(vec![Value::default(); bound])
    }

    pub(crate) fn get(&self, id: Id, lane: usize) -> &[Scalar] {
        let value = &self.0[id as usize];
        &value.scalars[lane * value.stride..][..value.width]
    }

    pub(crate) fn set_constant(&mut self, id: Id, scalars: Vec<Scalar>) {
        self.0[id as usize] = Value { width: scalars.len(), stride: 0, scalars };
    }

    /// Makes room for `width` scalars in each of `lanes`. They are unknown until they are set.
    pub(crate) fn reserve(&mut self, id: Id, width: usize, lanes: usize) {
        let value = &mut self.0[id as usize];
        (value.width, value.stride) = (width, width);
        value.scalars.resize(width * lanes, Scalar::UNKNOWN);
    }

    pub(crate) fn get_mut(&mut self, id: Id, lane: usize) -> &mut [Scalar] {
        let value = &mut self.0[id as usize];
        &mut value.scalars[lane * value.stride..][..value.width]
    }
}
