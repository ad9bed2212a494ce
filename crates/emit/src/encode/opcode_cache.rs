//! A cache of each opcode's encoder and flags, filled the first time that the opcode is met.

use lanefold_ir::{Encoder, Unencodable};
use lanefold_isa::{Accepts, Encoding, Form, Isa, Opcode, Slot, Unit};

use crate::stream::InstFlags;

#[derive(Clone, Copy)]
pub(super) struct OpcodeInfo {
    pub encoder: Encoder,
    pub flags: InstFlags,
    /// Whether a vector instruction reads its destination, even where the IR has no use for that.
    pub reads_destination: bool,
    /// Whether an undefined operand could be encoded as a register.
    pub may_have_stand_ins: bool,
}

/// The entries of one instruction set.
#[derive(Default)]
pub(crate) struct OpcodeCache {
    isa: Option<Isa>,
    /// For each opcode, one more than the index of its entry, or zero.
    positions: Vec<u16>,
    entries: Vec<OpcodeInfo>,
}

impl OpcodeCache {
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
    pub(super) fn info(&mut self, isa: Isa, opcode: Opcode) -> Result<&OpcodeInfo, Unencodable> {
        if self.positions[opcode.index()] == 0 {
            self.entries.push(OpcodeInfo::new(isa, opcode)?);
            self.positions[opcode.index()] = self.entries.len() as u16;
        }
        Ok(&self.entries[usize::from(self.positions[opcode.index()]) - 1])
    }
}

impl OpcodeInfo {
    #[cold]
    fn new(isa: Isa, opcode: Opcode) -> Result<Self, Unencodable> {
        let encoder = Encoder::new(isa, opcode)?;
        let mut flags = flags(opcode, encoder.form());
        // A multiply-add may well shrink to an opcode that has a dual form.
        let has_dual_form = isa.form(opcode, Encoding::Vopd).is_some();
        flags.set(InstFlags::VOPD_CANDIDATE, has_dual_form || opcode == Opcode::v_fma_f32);
        flags.set(InstFlags::COMMUTES, has_dual_form && opcode.swapped() == Some(opcode));
        let reads_destination = flags.contains(InstFlags::VALU) && opcode.reads_destination();
        let is_register = |slot: Slot| !slot.accepts().contains(Accepts::INLINE);
        let may_have_stand_ins =
            !opcode.unit().is_memory() && Encoder::operand_slots(encoder.form()).any(is_register);
        Ok(Self { encoder, flags, reads_destination, may_have_stand_ins })
    }
}

fn flags(opcode: Opcode, form: Form) -> InstFlags {
    use Opcode::*;
    let mut flags = InstFlags::empty();
    match (opcode.unit(), form.encoding()) {
        (_, Encoding::LdsDirect) => flags = InstFlags::PARAMETER_LOAD,
        (_, Encoding::Vinterp) => flags = InstFlags::VALU | InstFlags::VINTERP,
        (Unit::VectorAlu | Unit::Interpolation, _) => {
            flags = InstFlags::VALU;
            flags.set(InstFlags::TRANS, opcode.is_transcendental());
            flags.set(InstFlags::MATRIX, opcode.is_wave_matrix());
            flags.set(InstFlags::READS_MASK, opcode.reads_lane_mask());
        }
        (unit, _) if unit.is_vector_memory() || unit == Unit::ScalarMemory => {
            flags.set(InstFlags::STORE, opcode.may_store());
            flags.set(InstFlags::SAMPLER, opcode.uses_sampler());
            flags.set(InstFlags::RAY, opcode.traces_ray());
            flags.set(InstFlags::NOT_CLAUSABLE, opcode.is_atomic() || opcode.is_image_query());
            let is_plain_sample = matches!(opcode, image_sample | image_sample_l | image_sample_lz);
            flags.set(InstFlags::POINT_SAMPLE, is_plain_sample);
            let is_scalar_buffer_load = opcode.is_scalar_buffer_access() && opcode.may_load();
            flags.set(InstFlags::SCALAR_BUFFER_LOAD, is_scalar_buffer_load);
        }
        _ => {}
    }
    flags
}
