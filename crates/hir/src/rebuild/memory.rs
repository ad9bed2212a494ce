//! Copies loads and stores, as SROA and vectorization have planned.

use lanefold_entity::SideTable;

use super::Phase;
use super::copier::Copier;
use super::sroa::{self, Replacement};
use super::vectorize::{Vectorization, WideLoad};
use crate::builder::{AluBuilder, ValueList};
use crate::ir::*;
use crate::options::{Optimizations, Options};

pub(super) struct MemoryCopier {
    replacements: SideTable<ArrayId, Replacement>,
    vectorization: Vectorization,
    /// The results of each wide load that has been built.
    loaded: SideTable<WideLoad, ValueList>,
}

impl MemoryCopier {
    pub(super) fn plan(
        body: &mut Body,
        interface: &Interface,
        options: &Options,
        phase: Phase,
    ) -> Self {
        let replacements = match options.optimizations.contains(Optimizations::SROA) {
            true => sroa::plan(body, phase),
            false => SideTable::new(),
        };
        let may_vectorize = |value, access: Access| match array_of(body, value) {
            Some(array) => matches!(replacements[array], Replacement::None),
            None if access.space == Space::Push => access.offset < interface.push_constant_bytes,
            None => !(options.robust && access.space == Space::Buffer),
        };
        let vectorization = match phase {
            Phase::Last if options.optimizations.contains(Optimizations::VECTORIZE) => {
                Vectorization::plan(body, may_vectorize)
            }
            _ => Vectorization::default(),
        };
        Self { replacements, vectorization, loaded: SideTable::new() }
    }

    pub(super) fn load(
        &mut self,
        copier: &mut Copier<'_>,
        load: Value,
        mut access: Access,
        base: Value,
        offset: Value,
    ) {
        if copier.old.results(load).any(|(_, it)| self.vectorization.results[it].is_some()) {
            return self.extract_from_wide_loads(copier, load, base, offset);
        }
        let results = match array_of(copier.old, load).map(|array| &mut self.replacements[array]) {
            Some(Replacement::Variables(scalars)) => scalars.load(copier.b, access, offset),
            replacement => {
                if let Some(Replacement::Table) = replacement {
                    access.space = Space::Constant;
                }
                copier.b.load(access, Some(base), offset)
            }
        };
        copier.define_results(load, &results);
    }

    pub(super) fn store(
        &mut self,
        copier: &mut Copier<'_>,
        store: Value,
        access: Access,
        args: &[Value],
    ) {
        let (base, offset, data) = (Some(args[0]), args[1], &args[2..]);
        if self.vectorization.replaced.contains(store) {
            for (access, data) in self.vectorization.stores.get(&store).into_iter().flatten() {
                let data: ValueList = data.iter().map(|&element| copier.get(element)).collect();
                copier.b.store(*access, base, offset, &data);
            }
            return;
        }
        let b = &mut copier.b;
        match array_of(copier.old, store).map(|array| &mut self.replacements[array]) {
            Some(Replacement::Variables(scalars)) => scalars.store(b, access, offset, data),
            Some(Replacement::Table | Replacement::Dead) => {}
            _ => b.store(access, base, offset, data),
        }
    }

    fn extract_from_wide_loads(
        &mut self,
        copier: &mut Copier<'_>,
        load: Value,
        base: Value,
        offset: Value,
    ) {
        for (_, result) in copier.old.results(load) {
            let (wide, start) =
                self.vectorization.results[result].expect("a load is vectorized as a whole");
            let ((access, first), b) = (self.vectorization.loads[wide], &mut copier.b);
            if result == first {
                self.loaded[wide] = b.load(access, Some(base), offset);
            }
            let (ty, size) = (copier.old[result].ty, access.element.bytes());
            let words = &self.loaded[wide][(start / size) as usize..];
            let mut value = words[0];
            if ty > access.element {
                value = b.binary(Alu::Pack, value, words[1]);
            }
            while let Some(half) =
                Type::with_bits(b.type_of(value).bits() / 2).filter(|&half| half >= ty)
            {
                let op = if start & half.bytes() == 0 { Alu::Truncate } else { Alu::High };
                value = b.convert(op, half, value);
            }
            copier.define(result, value);
        }
    }
}

/// The array that a load or a store accesses, if any.
pub(super) fn array_of(body: &Body, access: Value) -> Option<ArrayId> {
    match body[body.args(access)[0]].op {
        Op::Array(array) => Some(array),
        _ => None,
    }
}
