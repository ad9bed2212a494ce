//! Objects that live in variables of the builder, one for each scalar, which it turns into SSA values.

use lanefold_entity::{Arena, entity};
use lanefold_hir::{AluBuilder, Builder, Value, Variable};

use super::Pointer;
use crate::budget::check_size;
use crate::error::Result;
use crate::layout::{Layout, Object};
use crate::translate::reader::{Dest, Reader};
use crate::translate::values::FlatValue;
use crate::types::Type;

entity! { pub(crate) struct SsaVariable = "variable"; }

impl SsaVariable {
    pub(crate) fn plus(self, scalars: u32) -> Self {
        Self::new(self.index() + scalars as usize)
    }
}

/// How long variables are live.
#[derive(Clone, Copy)]
pub(crate) enum Lifetime {
    Shader,
    /// Until the innermost open construct ends.
    Construct,
}

/// The variables of one object are numbered in a row, so an object is named by its first.
#[derive(Default)]
pub(crate) struct SsaVariables {
    /// The builder's variable, and whether anything writes it.
    variables: Arena<SsaVariable, (Variable, bool)>,
}

impl SsaVariables {
    /// The first variable of the next object.
    pub(crate) fn next(&self) -> SsaVariable {
        self.variables.next_key()
    }

    /// Makes the variables of an object of type `ty`, and returns the first.
    pub(crate) fn add(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        ty: Type,
        lifetime: Lifetime,
    ) -> Result<SsaVariable> {
        let first = self.next();
        let mut add = |ty| {
            let variable = match lifetime {
                Lifetime::Shader => b.variable(ty),
                Lifetime::Construct => b.local(ty),
            };
            self.variables.push((variable, false));
        };
        if let Some(shape) = r.types[ty].shape {
            (0..shape.len).for_each(|_| add(shape.scalar.ty));
            return Ok(first);
        }
        r.with_leaves(Object::new(ty, Layout::Flat), |_, leaves| {
            leaves.iter().for_each(|leaf| add(leaf.ty));
            Ok(first)
        })
    }

    #[inline]
    pub(crate) fn read(&self, b: &mut Builder, variable: SsaVariable) -> Value {
        b.read(self.variables[variable].0)
    }

    /// The value of a variable, unless nothing writes it.
    pub(crate) fn read_if_written(&self, b: &mut Builder, variable: SsaVariable) -> Option<Value> {
        self.variables[variable].1.then(|| self.read(b, variable))
    }

    #[inline]
    fn write(&mut self, b: &mut Builder, variable: SsaVariable, value: Value) {
        let (inner, written) = &mut self.variables[variable];
        *written = true;
        b.write(*inner, value);
    }

    pub(crate) fn write_object(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        first: SsaVariable,
        value: FlatValue,
    ) -> Result<()> {
        for index in 0..value.len {
            self.write(b, first.plus(index), r.values.of(value)[index as usize]);
        }
        r.budget.spend(value.len as usize)
    }

    pub(crate) fn define_result(
        &self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        dest: Dest,
        first: SsaVariable,
    ) -> Result<()> {
        let start = r.values.mark();
        for index in 0..r.types[dest.ty].scalars {
            let value = self.read(b, first.plus(index));
            r.values.push(value);
        }
        r.define_since(dest, start)
    }

    /// Writes `value` through `pointer`. A dynamic index is lowered to a select for each variable in
    /// its range.
    #[inline]
    pub(super) fn write_indexed(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        first: SsaVariable,
        pointer: &Pointer,
        value: FlatValue,
    ) -> Result<()> {
        let first = first.plus(pointer.object.offset);
        if pointer.range.last == 0 {
            return self.write_object(r, b, first, value);
        }
        for choice in 0..=pointer.range.last {
            r.budget.spend(value.len as usize + 1)?;
            check_size(b)?;
            let selected = pointer.index_is(b, choice);
            for index in 0..value.len {
                let variable = first.plus(choice * pointer.range.step + index);
                let (new, old) = (r.values.of(value)[index as usize], self.read(b, variable));
                if b.type_of(new) == b.type_of(old) {
                    let merged = b.select(selected, new, old);
                    self.write(b, variable, merged);
                }
            }
        }
        Ok(())
    }
}
