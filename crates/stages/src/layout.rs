//! Where words lie in LDS or in a ring: side by side in their order, and only those that are needed.
//!
//! All words that an index can reach are there, so the index is still an offset in words.

use lanefold_hir::{AluBuilder, Body, Builder, Io, Output, Rate, Value};

use crate::plumbing::{Plumbing, WORD};
use crate::words::{Record, Words, accesses, output_written, words_of};

/// The words of one vertex, patch or primitive.
#[derive(Clone, Default)]
pub(crate) struct Layout {
    names: Vec<Output>,
    /// The bytes from one element to the next.
    pub(crate) stride: u32,
}

impl Layout {
    /// Those of `words` that have this rate.
    pub(crate) fn new(words: &Words, rate: Rate) -> Self {
        let names: Vec<_> = words.iter().filter(|it| it.rate == rate).map(|it| it.name).collect();
        Self { stride: WORD * names.len() as u32, names }
    }

    /// The same with an odd number of words, so that lanes use different banks of LDS.
    pub(crate) fn in_lds(words: &Words, rate: Rate) -> Self {
        let layout = Self::new(words, rate);
        Self { stride: if layout.stride > 0 { layout.stride | WORD } else { 0 }, ..layout }
    }

    pub(crate) fn len(&self) -> u32 {
        self.names.len() as u32
    }

    /// Each word, with its number.
    pub(crate) fn words(&self) -> impl Iterator<Item = (u32, Output)> {
        (0..).zip(self.names.iter().copied())
    }

    pub(crate) fn position(&self, name: Output) -> Option<u32> {
        self.names.binary_search(&name).ok().map(|index| index as u32)
    }

    /// The distance of a word of `element` from the first element, if the layout has the word.
    pub(crate) fn offset(
        &self,
        b: &mut Builder,
        name: Output,
        element: Value,
        words: Value,
    ) -> Option<Value> {
        let word = b.plus(words, self.position(name)?);
        let (start, within) = (b.times(element, self.stride), b.times(word, WORD));
        Some(b.add(start, within))
    }

    /// Stores the words of `record` that it has, to the element at `address` in LDS.
    pub(crate) fn store_lds(&self, b: &mut Builder, address: Value, record: &Record) {
        for (index, name) in self.words() {
            if let Some(word) = record.get(name) {
                let address = b.plus(address, WORD * index);
                b.store_lds(address, word);
            }
        }
    }

    /// Loads all of the element at `address` in LDS. What is not used costs nothing.
    pub(crate) fn load_lds(&self, b: &mut Builder, address: Value) -> Record {
        let load = |(index, name)| {
            let address = b.plus(address, WORD * index);
            (name, b.load_lds(address))
        };
        self.words().map(load).collect()
    }
}

/// The outputs of a patch: those of each vertex, and then its own.
pub(crate) struct PatchLayout {
    vertex: Layout,
    patch: Layout,
    vertices: u32,
}

impl PatchLayout {
    pub(crate) fn new(words: &Words, vertices: u32, layout: fn(&Words, Rate) -> Layout) -> Self {
        Self {
            vertex: layout(words, Rate::Vertex),
            patch: layout(words, Rate::Primitive),
            vertices,
        }
    }

    pub(crate) fn bytes(&self) -> u32 {
        self.vertices * self.vertex.stride + self.patch.stride
    }

    /// The distance from the first patch of what an access with `args` touches in `patch`.
    pub(crate) fn offset(
        &self,
        b: &mut Builder,
        patch: Value,
        io: Io,
        args: &[Value],
    ) -> Option<Value> {
        let (layout, element, start) = match io.rate {
            Rate::Vertex => (&self.vertex, args[0], 0),
            Rate::Primitive => (&self.patch, b.u32(0), self.vertices * self.vertex.stride),
        };
        let within = layout.offset(b, io.name, element, args[1])?;
        let first = b.times(patch, self.bytes());
        let offset = b.add(first, within);
        Some(b.plus(offset, start))
    }
}

/// `words`, and all that a store of `writer` can reach if it can reach one of them.
pub(crate) fn with_indexed_stores(mut words: Words, writer: &Body) -> Words {
    let stores = accesses(writer, output_written).map(|(_, io)| io);
    let mut indexed: Vec<_> = stores.filter(|io| io.reach > 0).collect();
    indexed.sort_by_key(|io| (io.rate, io.name, io.reach));
    indexed.dedup();
    while let Some(index) =
        indexed.iter().position(|&io| words_of(io).any(|it| words.contains(&it)))
    {
        words.extend(words_of(indexed.swap_remove(index)));
    }
    words
}
