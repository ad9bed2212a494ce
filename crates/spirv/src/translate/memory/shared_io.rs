//! The inputs and outputs that belong to a whole patch, primitive or mesh, and not to one invocation.
//!
//! Most are arrays with an element for each vertex or primitive. That index stays an operand of each
//! access. An index within the element becomes an offset in words, if the scalars that it chooses
//! from are evenly spaced. Otherwise it becomes a chain of selects or of branches.

use lanefold_hir::{Alu, AluBuilder, BranchHint, Builder, Io, Output, Rate, Type, Value};

use super::{Pointer, Root};
use crate::budget::check_size;
use crate::error::{Result, ensure};
use crate::translate::reader::Reader;
use crate::translate::values::FlatValue;

/// One scalar of such a variable.
#[derive(Clone, Copy)]
pub(crate) struct IoScalar {
    /// Its first word.
    pub(crate) name: Output,
    pub(crate) rate: Rate,
    pub(crate) ty: Type,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IoShape {
    /// An array with an element for each vertex or primitive.
    Arrayed,
    /// One object for the patch.
    Single,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    In,
    Out,
}

/// What a pointer into such a variable counts from.
#[derive(Clone, Copy)]
pub(crate) struct IoRoot {
    first: u32,
    /// The scalars of one element.
    len: u32,
    direction: Direction,
    /// The vertex or the primitive, once that is chosen.
    pub(super) element: Option<Value>,
}

/// The scalars of one element of each variable.
#[derive(Default)]
pub(crate) struct SharedIo(Vec<IoScalar>);

/// Where one scalar of a pointee lies.
#[derive(Clone, Copy)]
struct Place {
    scalar: IoScalar,
    element: Value,
    offset: Value,
    reach: u32,
    /// When it is this place, if there are others.
    condition: Option<Value>,
}

impl SharedIo {
    pub(crate) fn add(
        &mut self,
        b: &mut Builder,
        scalars: Vec<IoScalar>,
        shape: IoShape,
        direction: Direction,
    ) -> Root {
        let (first, len) = (self.0.len() as u32, scalars.len() as u32);
        self.0.extend(scalars);
        let element = (shape == IoShape::Single).then(|| b.u32(0));
        Root::SharedIo(IoRoot { first, len, direction, element })
    }

    /// Pushes the scalars of the pointee to the value table.
    pub(super) fn read(
        &self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        root: IoRoot,
        pointer: &Pointer,
    ) -> Result<()> {
        for index in 0..r.types.value_len(pointer.object.ty)? as u32 {
            let value =
                self.places(r, b, root, pointer, index)?.into_iter().fold(None, |other, place| {
                    let value = place.load(b, root.direction);
                    Some(
                        place
                            .condition
                            .zip(other)
                            .map_or(value, |(it, other)| b.select(it, value, other)),
                    )
                });
            r.values.extend(value);
        }
        Ok(())
    }

    pub(super) fn write(
        &self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        root: IoRoot,
        pointer: &Pointer,
        value: FlatValue,
    ) -> Result<()> {
        ensure!(root.direction == Direction::Out, "an input cannot be written");
        for index in 0..value.len {
            for place in self.places(r, b, root, pointer, index)? {
                place.condition.inspect(|&it| b.begin_if(it, BranchHint::None));
                place.store(b, r.values.of(value)[index as usize]);
                place.condition.inspect(|_| b.end_if());
            }
        }
        Ok(())
    }

    /// The places where scalar `index` of the pointee may lie.
    fn places(
        &self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        root: IoRoot,
        pointer: &Pointer,
        index: u32,
    ) -> Result<Vec<Place>> {
        let (range, position) = (pointer.range, pointer.object.offset + index);
        r.budget.spend(range.last as usize + 1)?;
        check_size(b)?;
        let element = root.element.unwrap_or_else(|| b.u32(position / root.len));
        let choice = |n: u32| self.0[(root.first + position % root.len + n * range.step) as usize];
        let scalar = choice(0);
        let first = Place { scalar, element, offset: b.u32(0), reach: 0, condition: None };
        let Some(dynamic) = pointer.dynamic.filter(|_| range.last > 0) else {
            return Ok(vec![first]);
        };
        let is_spaced = |words: u32| {
            (1..=range.last).all(|n| {
                let IoScalar { name, rate, ty } = choice(n);
                (Some(name), rate, ty) == (scalar.name.advanced(n * words), scalar.rate, scalar.ty)
            })
        };
        // No scalar takes more than a location.
        if let Some(words) = (1..=4 * range.step).find(|&words| is_spaced(words)) {
            let offset = b.binary_with(Alu::IMul, dynamic, words.into());
            return Ok(vec![Place { offset, reach: range.last * words, ..first }]);
        }
        // The range of two indices can include members of other types, which neither reaches.
        let choices = (0..=range.last).filter(|&n| choice(n).ty == scalar.ty);
        let place =
            |n| Place { scalar: choice(n), condition: Some(pointer.index_is(b, n)), ..first };
        Ok(choices.map(place).collect())
    }
}

impl Place {
    /// Word `word` of the scalar.
    fn io(self, word: u32) -> Io {
        let name = self.scalar.name.advanced(word).expect("only a location has 64 bits");
        Io { name, rate: self.scalar.rate, reach: self.reach }
    }

    fn load(self, b: &mut Builder, direction: Direction) -> Value {
        let load = |b: &mut Builder, word, ty| match direction {
            Direction::In => b.load_input(self.io(word), ty, self.element, self.offset),
            Direction::Out => b.load_output(self.io(word), ty, self.element, self.offset),
        };
        match self.scalar.ty {
            Type::B64 => {
                let [low, high] = [0, 1].map(|word| load(b, word, Type::B32));
                b.binary(Alu::Pack, low, high)
            }
            Type::Bool => {
                let word = load(b, 0, Type::B32);
                b.binary_with(Alu::INe, word, 0)
            }
            ty => load(b, 0, ty),
        }
    }

    fn store(self, b: &mut Builder, value: Value) {
        let first = match self.scalar.ty {
            Type::B64 => b.convert(Alu::Truncate, Type::B32, value),
            Type::Bool => {
                let (one, zero) = (b.u32(1), b.u32(0));
                b.select(value, one, zero)
            }
            _ => value,
        };
        b.store_output(self.io(0), self.element, self.offset, first);
        if self.scalar.ty == Type::B64 {
            let high = b.unary(Alu::High, value);
            b.store_output(self.io(1), self.element, self.offset, high);
        }
    }
}
