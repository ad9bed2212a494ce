//! How many registers the data and the address of a buffer or image access take.

use crate::immediate::Dim;
use crate::instruction::{Instruction, MAX_ADDRESSES};
use crate::isa::Isa;
use crate::modifier::Modifier;
use crate::tables::Opcode;
use crate::tables::schema::{Layout, SlotData, fact};
use crate::target::{Feature, Generation, Quirk};

/// How an image address is split among the fields of the NSA encoding.
pub(crate) struct AddressParts {
    /// How many registers each part takes.
    pub widths: [u8; MAX_ADDRESSES],
    pub count: usize,
}

/// No tuple of vector registers is longer than this, but shorter than [`MAX_TUPLE`].
const MAX_EXACT_TUPLE: u8 = 12;
const MAX_TUPLE: u8 = 16;

pub(crate) fn buffer_address_dwords(instruction: &Instruction) -> u8 {
    let has = |modifier| u8::from(instruction.has(modifier));
    has(Modifier::Offen) + has(Modifier::Idxen) + 2 * has(Modifier::Addr64)
}

/// Where the first register of each part of an NSA address is encoded.
pub(crate) fn address_shift(isa: Isa, part: usize) -> u8 {
    match (isa.target().has(Feature::OnlyNsa), part as u8) {
        (true, 4) => 56,
        (true, part) => 64 + 8 * part,
        (false, 0) => 32,
        (false, part) => 56 + 8 * part,
    }
}

/// The lowest bit of the field that counts the extra words of an NSA address, and its mask.
pub(crate) fn address_words_field(isa: Isa) -> (u8, u32) {
    match isa.generation {
        Generation::Gfx10 | Generation::Gfx10_3 => (1, 3),
        Generation::Gfx11 | Generation::Gfx11_5 => (0, 1),
        _ => (0, 0),
    }
}

impl Isa {
    pub(crate) fn payload_dwords(
        self,
        layout: &Layout,
        slot: &SlotData,
        instruction: &Instruction,
    ) -> u8 {
        let status = u8::from(instruction.has(Modifier::Tfe));
        if layout.modifiers & Modifier::Dmask.bit() == 0 {
            return self.dwords(slot) + status;
        }
        let channels = match self.gathers(instruction.opcode) {
            true => 4,
            false => instruction.modifier(Modifier::Dmask).count_ones().max(1) as u8,
        };
        let is_packed = instruction.has(Modifier::D16) && !self.target().has(Quirk::UnpackedD16);
        status + if is_packed { channels.div_ceil(2) } else { channels }
    }

    /// Whether an operation returns one channel of four texels, or from GFX11 on of four samples.
    pub(crate) fn gathers(self, opcode: Opcode) -> bool {
        opcode.is(fact::GATHERS)
            || opcode == Opcode::image_msaa_load && self.target().has(Feature::GatheringMsaaLoad)
    }

    /// How many registers an image address takes as one tuple. Before GFX10 an instruction does not
    /// say so, as the image's shape is only in its descriptor.
    pub(crate) fn image_address_dwords(self, instruction: &Instruction) -> Option<u8> {
        let dwords = self.target().has(Feature::Nsa).then(|| address_dwords(instruction))?;
        Some(if dwords > MAX_EXACT_TUPLE { MAX_TUPLE } else { dwords })
    }

    /// The parts of an image address, if the target can encode it as NSA.
    pub(crate) fn address_parts(self, instruction: &Instruction) -> Option<AddressParts> {
        let mut parts = AddressParts { widths: [1; MAX_ADDRESSES], count: 0 };
        let joins_parts = self.target().has(Feature::PartialNsa);
        if joins_parts && instruction.opcode.is(fact::TRACES_RAY) {
            let widths = ray_parts(instruction);
            parts.widths[..widths.len()].copy_from_slice(widths);
            return Some(AddressParts { count: widths.len(), ..parts });
        }
        let dwords = usize::from(address_dwords(instruction));
        // RDNA 1 encodes as many parts as RDNA 2, though it should not be given more than five.
        let is_unlimited = self.target().has(Feature::Nsa) && !joins_parts;
        let most = self.target().max_image_addresses(instruction.opcode.is(fact::SAMPLES));
        parts.count = if is_unlimited { dwords } else { dwords.min(most) };
        parts.widths[parts.count - 1] = (dwords - parts.count + 1) as u8;
        (parts.count > 1 && (joins_parts || parts.count == dwords)).then_some(parts)
    }
}

pub(crate) fn address_dwords(instruction: &Instruction) -> u8 {
    let is = |fact| instruction.opcode.is(fact);
    if is(fact::TRACES_RAY) {
        return ray_parts(instruction).iter().sum();
    }
    let dim = Dim::from_bits(instruction.modifier(Modifier::Dim)).unwrap_or(Dim::D1);
    let packed = |count: u8, is_packed| if is_packed { count.div_ceil(2) } else { count };
    let extras = [fact::TEXEL_OFFSET, fact::BIAS, fact::COMPARE].map(|fact| u8::from(is(fact)));
    let gradients = if is(fact::GRADIENTS) { dim.gradients() } else { 0 };
    let coordinates = if is(fact::NO_COORDINATES) { 0 } else { dim.coordinates() };
    extras.iter().sum::<u8>()
        + 2 * packed(gradients, is(fact::HALF_GRADIENTS))
        + packed(coordinates + u8::from(is(fact::LEVEL)), instruction.has(Modifier::A16))
}

/// A node, the ray's extent, its origin, its direction, and that inverted or an instance's data.
fn ray_parts(instruction: &Instruction) -> &'static [u8] {
    match (instruction.opcode, instruction.has(Modifier::A16)) {
        (Opcode::image_bvh_intersect_ray, false) => &[1, 1, 3, 3, 3],
        (Opcode::image_bvh_intersect_ray, true) => &[1, 1, 3, 3],
        (Opcode::image_bvh64_intersect_ray, false) => &[2, 1, 3, 3, 3],
        (Opcode::image_bvh64_intersect_ray, true) => &[2, 1, 3, 3],
        (Opcode::image_bvh8_intersect_ray, _) => &[2, 2, 3, 3, 1],
        _ => &[2, 2, 3, 3, 2],
    }
}
