//! Where a mesh shader's outputs wait until they are exported.
//!
//! A word that each invocation writes only for the element with its own number stays in that lane's
//! registers. The others lie in LDS, or in a ring if they do not fit.

use std::collections::BTreeMap;

use lanefold_hir::{
    AluBuilder, Builder, BuiltIn, Io, Lowered, Rate, Shader, Type, Value, Variable,
};
use lanefold_object::{Mesh, Ring};

use crate::error::{Result, check_limit};
use crate::layout::Layout;
use crate::ngg::{MAX_LDS_BYTES, ORDERED_ID};
use crate::plumbing::Plumbing;
use crate::words::{
    Record, Widths, Word, Words, accesses, is_own, output_read, output_written, words_of,
};

pub(super) struct MeshOutputs {
    own: BTreeMap<Word, Variable>,
    /// Those of vertices, and those of primitives.
    arrays: [Array; 2],
    widths: Widths,
    pub(super) lds_end: u32,
    /// What a workgroup takes of the ring.
    pub(super) scratch_bytes: u32,
}

struct Array {
    layout: Layout,
    start: u32,
    is_in_lds: bool,
}

impl MeshOutputs {
    /// Places the outputs of `shader`, in LDS from `lds_start` on.
    pub(super) fn new(
        b: &mut Builder,
        shader: &Shader,
        mesh: Mesh,
        lds_start: u32,
    ) -> Result<Self> {
        check_limit("bytes of workgroup memory", lds_start, MAX_LDS_BYTES)?;
        let body = &shader.body;
        let (mut own, mut shared) = (Words::new(), Words::new());
        for access in accesses(body, |op| output_written(op).or(output_read(op))) {
            let words = if is_own(body, access, BuiltIn::LocalInvocationIndex) {
                &mut own
            } else {
                &mut shared
            };
            words.extend(words_of(access.1));
        }
        let own = own.difference(&shared).map(|&word| (word, b.variable(Type::B32))).collect();

        let (mut lds_end, mut scratch_bytes) = (lds_start, 0);
        let arrays = [(Rate::Vertex, mesh.max_vertices), (Rate::Primitive, mesh.max_primitives)]
            .map(|(rate, count)| {
                let layout = Layout::in_lds(&shared, rate);
                let bytes = count * layout.stride;
                let is_in_lds = lds_end + bytes <= MAX_LDS_BYTES;
                let end = if is_in_lds { &mut lds_end } else { &mut scratch_bytes };
                Array { layout, start: std::mem::replace(end, *end + bytes), is_in_lds }
            });
        Ok(Self {
            own,
            arrays,
            widths: Widths::of(&shader.interface.outputs),
            lds_end,
            scratch_bytes,
        })
    }

    pub(super) fn load(&self, b: &mut Builder, io: Io, ty: Type, args: &[Value]) -> Value {
        let word = self.load_word(b, Word { rate: io.rate, name: io.name }, args[0], args[1]);
        self.widths.narrow(b, io, ty, word)
    }

    pub(super) fn store(&self, b: &mut Builder, io: Io, args: &[Value]) -> Lowered {
        let (word, value) =
            (Word { rate: io.rate, name: io.name }, self.widths.widen(b, io, args[2]));
        if let Some(&variable) = self.own.get(&word) {
            b.write(variable, value);
        } else {
            match self.address(b, word, args[0], args[1]) {
                (Some(ring), offset) => b.store_ring(ring, offset, value),
                (None, address) => b.store_lds(address, value),
            }
        }
        Lowered::Done
    }

    /// The vertex or the primitive that the lane with this number exports.
    pub(super) fn record(&self, b: &mut Builder, rate: Rate, lane: Value) -> Record {
        let own = self.own.keys().filter(|word| word.rate == rate).map(|word| word.name);
        let names = own.chain(self.arrays[rate as usize].layout.words().map(|(_, name)| name));
        let zero = b.u32(0);
        names.map(|name| (name, self.load_word(b, Word { rate, name }, lane, zero))).collect()
    }

    fn load_word(&self, b: &mut Builder, word: Word, element: Value, offset: Value) -> Value {
        if let Some(&variable) = self.own.get(&word) {
            return b.read(variable);
        }
        match self.address(b, word, element, offset) {
            (Some(ring), offset) => b.load_ring(ring, offset),
            (None, address) => b.load_lds(address),
        }
    }

    /// The ring that a word lies in, unless it lies in LDS, and its offset there.
    fn address(
        &self,
        b: &mut Builder,
        word: Word,
        element: Value,
        offset: Value,
    ) -> (Option<Value>, Value) {
        let array = &self.arrays[word.rate as usize];
        let offset =
            array.layout.offset(b, word.name, element, offset).expect("every output has a place");
        let ring = (!array.is_in_lds).then(|| {
            let id = ORDERED_ID.get(b);
            let wave_offset = b.times(id, self.scratch_bytes);
            b.linear_ring(Ring::MeshScratch, Some(wave_offset))
        });
        (ring, b.plus(offset, array.start))
    }
}
