//! Facts about entities, kept beside them.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use crate::{Entity, first_capacity};

/// A dense map in which every key has a value: the default, until another is written.
#[derive(Clone, Debug)]
pub struct SideTable<K, V> {
    items: Vec<V>,
    default: V,
    key: PhantomData<K>,
}

impl<K: Entity, V: Clone> SideTable<K, V> {
    /// A table that maps every key to `V::default()`.
    pub fn new() -> Self
    where
        V: Default,
    {
        Self::filled(V::default(), 0)
    }

    /// Like [`new`](Self::new), with room for `len` keys.
    pub fn with_len(len: usize) -> Self
    where
        V: Default,
    {
        Self::filled(V::default(), len)
    }

    /// A table that maps every key to `default`, with room for `len` keys.
    pub fn filled(default: V, len: usize) -> Self {
        Self { items: vec![default.clone(); len], default, key: PhantomData }
    }

    /// Maps every key to the default again, and makes room for `len` keys.
    pub fn reset(&mut self, len: usize) {
        self.items.clear();
        self.items.resize(len, self.default.clone());
    }

    /// Makes room for `len` keys.
    pub fn grow_to(&mut self, len: usize) {
        self.items.resize(len.max(self.items.len()), self.default.clone());
    }

    #[cold]
    fn grow_past(&mut self, index: usize) {
        self.items.reserve(first_capacity::<V>());
        self.grow_to(index + 8 + index / 2);
    }
}

impl<K: Entity, V: Clone + Default> Default for SideTable<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Entity, V> Index<K> for SideTable<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        self.items.get(key.index()).unwrap_or(&self.default)
    }
}

impl<K: Entity, V: Clone> IndexMut<K> for SideTable<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        if key.index() >= self.items.len() {
            self.grow_past(key.index());
        }
        &mut self.items[key.index()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    crate::entity! { struct Id = "id"; }

    #[test]
    fn unwritten_keys_have_the_default() {
        let mut table = SideTable::filled(7, 0);
        table[Id::new(5)] = 1;
        assert_eq!([4, 5, 6].map(|index| table[Id::new(index)]), [7, 1, 7]);
        table.reset(9);
        assert_eq!(table[Id::new(5)], 7);
    }
}
