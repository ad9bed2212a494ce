//! What emission needs to know of each opcode, worked out the first time that it is met.

use lanefold_ir::{Encoder, Unencodable};
use lanefold_isa::{Encoding, Form, Isa, Opcode, Unit};

use crate::stream::Traits;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub encoder: Encoder,
    pub traits: Traits,
    /// Whether a vector instruction reads its destination, even where the IR has no use for that.
    pub reads_destination: bool,
}

/// The entries of one instruction set.
#[derive(Default)]
pub(crate) struct Catalog {
    isa: Option<Isa>,
    /// For each opcode, one more than the index of its entry, or zero.
    positions: Vec<u16>,
    entries: Vec<Entry>,
}

impl Catalog {
    /// Forgets what was learnt about another instruction set.
    pub(crate) fn prepare(&mut self, isa: Isa) {
        if self.isa.replace(isa) != Some(isa) {
            self.positions.clear();
            self.positions.resize(Opcode::all().len(), 0);
            self.entries.clear();
        }
    }

    /// The entry of an opcode, unless the target lacks it.
    #[inline]
    pub(super) fn entry(&mut self, isa: Isa, opcode: Opcode) -> Result<&Entry, Unencodable> {
        if self.positions[opcode.index()] == 0 {
            self.entries.push(Entry::new(isa, opcode)?);
            self.positions[opcode.index()] = self.entries.len() as u16;
        }
        Ok(&self.entries[usize::from(self.positions[opcode.index()]) - 1])
    }
}

impl Entry {
    #[cold]
    fn new(isa: Isa, opcode: Opcode) -> Result<Self, Unencodable> {
        let encoder = Encoder::new(isa, opcode)?;
        let mut traits = traits(opcode, encoder.form());
        // A multiply-add may well shrink to an opcode that has a dual form.
        let has_dual_form = isa.form(opcode, Encoding::Vopd).is_some();
        traits.set(Traits::PAIRABLE, has_dual_form || opcode == Opcode::v_fma_f32);
        traits.set(Traits::COMMUTES, has_dual_form && opcode.swapped() == Some(opcode));
        let reads_destination = traits.contains(Traits::VALU) && opcode.reads_destination();
        Ok(Self { encoder, traits, reads_destination })
    }
}

fn traits(opcode: Opcode, form: Form) -> Traits {
    use Opcode::*;
    let mut traits = Traits::empty();
    match (opcode.unit(), form.encoding()) {
        (_, Encoding::LdsDirect) => traits = Traits::PARAMETER_LOAD,
        (_, Encoding::Vinterp) => traits = Traits::VALU | Traits::VINTERP,
        (Unit::VectorAlu | Unit::Interpolation, _) => {
            traits = Traits::VALU;
            traits.set(Traits::TRANS, opcode.is_transcendental());
            traits.set(Traits::MATRIX, opcode.is_wave_matrix());
            traits.set(Traits::READS_MASK, opcode.reads_lane_mask());
        }
        (unit, _) if unit.is_vector_memory() || unit == Unit::ScalarMemory => {
            traits.set(Traits::STORE, opcode.may_store());
            traits.set(Traits::SAMPLER, opcode.uses_sampler());
            traits.set(Traits::UNCLAUSED, opcode.is_atomic() || opcode.is_image_query());
            let is_plain_sample = matches!(opcode, image_sample | image_sample_l | image_sample_lz);
            traits.set(Traits::POINT_SAMPLE, is_plain_sample);
            let is_scalar_buffer_load = opcode.is_scalar_buffer_access() && opcode.may_load();
            traits.set(Traits::SCALAR_BUFFER_LOAD, is_scalar_buffer_load);
        }
        _ => {}
    }
    traits
}
