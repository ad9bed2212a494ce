//! Defining the result id of the current instruction.

use lanefold_hir::{Type as HirType, Value};

use super::Reader;
use crate::error::{Result, ensure, invalid};
use crate::layout::{Layout, Object};
use crate::module::{Id, Offset};
use crate::translate::values::{Definition, FlatValue};
use crate::translate::vector::Vector;
use crate::types::{Shape, Type};

/// The destination of an instruction: its result type and result id.
#[derive(Clone, Copy)]
pub(crate) struct Dest {
    pub(crate) ty: Type,
    pub(crate) id: Id,
    /// Where the instruction is.
    pub(crate) offset: Offset,
}

impl Reader<'_> {
    /// Takes a result type and a result id.
    #[inline]
    pub(crate) fn take_result(&mut self) -> Result<Dest> {
        Ok(Dest { ty: self.take_type()?, id: self.operands.id()?, offset: self.instruction.offset })
    }

    #[inline]
    pub(crate) fn define(&mut self, id: Id, offset: Offset, definition: Definition) -> Result<()> {
        self.module.decorations.check(id)?;
        self.values.define(id, offset, self.dominance.current(), definition)
    }

    #[inline]
    pub(crate) fn define_value(&mut self, dest: Dest, value: FlatValue) -> Result<()> {
        self.types.expect_match(value.ty, dest.ty)?;
        debug_assert_eq!(value.len, self.types[dest.ty].scalars, "a value has all its scalars");
        self.define(dest.id, dest.offset, Definition::Value(dest.ty, value.start))
    }

    /// Defines `dest` by the scalars that have been added since `start`, which suit its type.
    #[inline]
    pub(crate) fn define_since(&mut self, dest: Dest, start: u32) -> Result<()> {
        let value = self.values.since(start, dest.ty);
        self.budget.spend(value.len as usize)?;
        self.define_value(dest, value)
    }

    #[inline]
    pub(crate) fn define_vector(&mut self, dest: Dest, vector: Vector) -> Result<()> {
        let shape = self.types.shape(dest.ty)?;
        ensure!(shape == vector.shape, "its result is {}, but is declared {shape}", vector.shape);

        let start = self.values.mark();
        self.values.push_vector(&vector);
        self.define(dest.id, dest.offset, Definition::Value(dest.ty, start))
    }

    /// Defines a structure of two scalars or vectors.
    pub(crate) fn define_pair(&mut self, dest: Dest, pair: [Vector; 2]) -> Result<()> {
        let expected = self.pair_shapes(dest.ty)?;
        ensure!(pair.map(|vector| vector.shape) == expected, "its result has the wrong members");
        let start = self.values.mark();
        pair.iter().for_each(|vector| self.values.push_vector(vector));
        self.define_since(dest, start)
    }

    pub(crate) fn pair_shapes(&self, ty: Type) -> Result<[Shape; 2]> {
        let [first, second] = self.types.members(ty) else {
            return Err(invalid!("its result must be a structure of two members"));
        };
        Ok([self.types.shape(first.ty)?, self.types.shape(second.ty)?])
    }

    /// Defines `dest` by scalars that `make` makes, given the type of each.
    pub(crate) fn define_filled(
        &mut self,
        dest: Dest,
        mut make: impl FnMut(HirType) -> Value,
    ) -> Result<()> {
        let start = self.values.mark();
        self.with_leaves(Object::new(dest.ty, Layout::Flat), |r, leaves| {
            r.values.extend(leaves.iter().map(|leaf| make(leaf.ty)));
            r.define_value(dest, r.values.since(start, dest.ty))
        })
    }
}
