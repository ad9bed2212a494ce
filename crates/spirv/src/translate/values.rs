//! The value table: what each id is defined as, and the scalars of every value.

use std::ops::Range;

use lanefold_entity::entity;
use lanefold_hir::Value;
use rustc_hash::FxHashMap;

use super::vector::Vector;
use crate::dominance::{Dominance, Region};
use crate::error::{Error, Result, ensure, invalid};
use crate::module::{Id, Offset};
use crate::types::Type;

entity! { pub(crate) struct PointerId = "pointer"; }

pub(crate) struct Values {
    ids: Vec<Option<Entry>>,
    /// The scalars of every value, each value's side by side.
    scalars: Vec<Value>,
    /// The [deferred](super::deferred) error of each id that may not be used.
    deferred: FxHashMap<Id, Error>,
}

#[derive(Clone, Copy)]
struct Entry {
    definition: Definition,
    region: Region,
    /// The instruction that defines the id, anew each time that its function is inlined.
    offset: Offset,
}

const _: () = assert!(size_of::<Option<Entry>>() == 20);

/// What an id is defined as.
#[derive(Clone, Copy)]
pub(crate) enum Definition {
    Type(Type),
    /// A value, and where its scalars start.
    Value(Type, u32),
    /// A pointer of which more is known than its scalars would tell.
    Pointer(PointerId),
    /// A global variable that has not been used yet, and its instruction.
    Global(Offset),
}

/// A value of any type, scalarized: a range of the table's scalars.
#[derive(Clone, Copy)]
pub(crate) struct FlatValue {
    pub(crate) ty: Type,
    pub(crate) start: u32,
    pub(crate) len: u32,
}

impl Values {
    pub(crate) fn new(bound: usize) -> Self {
        let (ids, scalars) = (vec![None; bound], Vec::with_capacity(bound));
        Self { ids, scalars, deferred: FxHashMap::default() }
    }

    /// Defines `id` by the instruction at `offset`, which lies in `region`.
    #[inline]
    pub(crate) fn define(
        &mut self,
        id: Id,
        offset: Offset,
        region: Region,
        definition: Definition,
    ) -> Result<()> {
        let slot = self.ids.get_mut(id.index());
        let slot = slot.ok_or_else(|| invalid!("{id} is beyond the module's id bound"))?;
        ensure!(slot.is_none_or(|old| old.offset == offset), "{id} is defined twice");
        *slot = Some(Entry { definition, region, offset });
        Ok(())
    }

    /// Gives a global variable its pointer, which may be used anywhere.
    pub(crate) fn redefine_global(&mut self, id: Id, pointer: PointerId) {
        let entry = self.ids[id.index()].as_mut().expect("the variable has been recorded");
        entry.definition = Definition::Pointer(pointer);
    }

    /// The definition of `id`, which must dominate the current region.
    #[inline]
    pub(crate) fn get(&self, id: Id, dominance: &Dominance) -> Result<Definition> {
        match self.ids.get(id.index()) {
            Some(Some(entry)) if dominance.dominates(entry.region) => Ok(entry.definition),
            Some(Some(_)) => Err(invalid!("the definition of {id} does not dominate this use")),
            _ => Err(self.undefined(id, "has no value here")),
        }
    }

    #[inline]
    pub(crate) fn ty(&self, id: Id) -> Result<Type> {
        self.find_type(id).ok_or_else(|| self.undefined(id, "is not a type"))
    }

    #[inline]
    pub(crate) fn find_type(&self, id: Id) -> Option<Type> {
        match self.ids.get(id.index()) {
            Some(&Some(Entry { definition: Definition::Type(ty), .. })) => Some(ty),
            _ => None,
        }
    }

    /// Makes `error` the answer to any use of `id`.
    pub(crate) fn defer(&mut self, id: Id, error: Error) {
        self.deferred.insert(id, error);
    }

    pub(crate) fn is_deferred(&self, id: Id) -> bool {
        self.deferred.contains_key(&id)
    }

    /// The error for an id that is not defined: its deferred one, or else `problem`.
    #[cold]
    fn undefined(&self, id: Id, problem: &str) -> Error {
        self.deferred.get(&id).cloned().unwrap_or_else(|| invalid!("{id} {problem}"))
    }

    #[inline]
    pub(crate) fn of(&self, value: FlatValue) -> &[Value] {
        &self.scalars[value.range()]
    }

    /// Where the next scalar will be pushed.
    #[inline]
    pub(crate) fn mark(&self) -> u32 {
        self.scalars.len() as u32
    }

    /// The value of type `ty` whose scalars have been pushed since `start`.
    #[inline]
    pub(crate) fn since(&self, start: u32, ty: Type) -> FlatValue {
        FlatValue { ty, start, len: self.mark() - start }
    }

    #[inline]
    pub(crate) fn add(&mut self, ty: Type, scalars: &[Value]) -> FlatValue {
        let start = self.mark();
        self.scalars.extend_from_slice(scalars);
        self.since(start, ty)
    }

    #[inline]
    pub(crate) fn push(&mut self, scalar: Value) {
        self.scalars.push(scalar);
    }

    #[inline]
    pub(crate) fn extend(&mut self, scalars: impl IntoIterator<Item = Value>) {
        self.scalars.extend(scalars);
    }

    #[inline]
    pub(crate) fn push_vector(&mut self, vector: &Vector) {
        // Copying a fixed number of scalars is quicker than copying few.
        let end = self.scalars.len() + vector.shape.len();
        self.scalars.extend_from_slice(vector.padded());
        self.scalars.truncate(end);
    }

    #[inline]
    pub(crate) fn push_copy(&mut self, value: FlatValue) {
        self.scalars.extend_from_within(value.range());
    }

    /// Replaces the scalars of `part`, which no id has yet, by those of `value`.
    #[inline]
    pub(crate) fn overwrite(&mut self, part: FlatValue, value: FlatValue) {
        self.scalars.copy_within(value.range(), part.start as usize);
    }
}

impl FlatValue {
    #[inline]
    fn range(self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_redefined_only_by_its_own_instruction_and_used_only_where_it_dominates() {
        let (mut values, mut dominance) = (Values::new(2), Dominance::new());
        let (id, root, definition) = (Id(1), dominance.current(), Definition::Global(7));
        for _inlined_call in 0..2 {
            dominance.descend();
            values.define(id, 7, dominance.current(), definition).unwrap();
            assert!(matches!(values.get(id, &dominance), Ok(Definition::Global(7))));
            dominance.move_to(root);
            assert!(values.get(id, &dominance).is_err());
        }
        let error = values.define(id, 8, root, definition).unwrap_err();
        assert_eq!(error.message(), "%1 is defined twice");
    }

    #[test]
    fn a_deferred_error_answers_each_use_of_its_id() {
        let mut values = Values::new(3);
        values.defer(Id(1), crate::error::unsupported!("this"));
        assert_eq!(values.ty(Id(1)).unwrap_err().message(), "this is not supported");
        assert_eq!(values.ty(Id(2)).unwrap_err().message(), "%2 is not a type");
    }
}
