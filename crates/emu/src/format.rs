//! Buffer accesses that convert between a format and registers.
//!
//! `buffer_*_format_*` takes the format and the swizzle from the descriptor. `tbuffer_*` carries a
//! format of its own, and takes the components in order. An element is in range or not as a whole.

mod codec;
mod component;
mod compressed;
mod srgb;
mod vdata;

pub use codec::{Codec, Texel};
#[allow(unused_imports)]
pub(crate) use codec::{Packed, TexelLanes, get_lane, load_packed, set_lane, store_packed};
pub(crate) use vdata::{Vdata, Width, register};

use lanefold_isa::descriptor::{BufferDescriptor, Format, Swizzle};
use lanefold_isa::{Instruction, Isa, Modifier, Quirk, Target};

use crate::buffer::{BufferCache, BufferOperands};
use crate::fault::{Fault, Violation, check_alignment};
use crate::memory::Tlb;
use crate::texture::Cache;
use crate::wave::Wave;

/// A mask of all four channels.
pub(crate) const RGBA: u8 = 0b1111;

pub(crate) struct FormattedBuffer(Target, Instruction);

impl FormattedBuffer {
    pub(crate) fn new(isa: Isa, instruction: &Instruction) -> Result<Self, Violation> {
        Ok(Self(isa.target(), instruction.clone()))
    }

    pub(crate) fn execute(
        &self,
        wave: &mut Wave,
        memory: &mut Tlb,
        _: &mut Cache,
    ) -> Result<(), Fault> {
        execute(self.0, wave, memory, &self.1)
    }
}

fn execute(
    target: Target,
    wave: &mut Wave,
    memory: &mut Tlb,
    instruction: &Instruction,
) -> Result<(), Fault> {
    let operands = BufferOperands::new(target, instruction);
    let addressing = operands.addressing(wave, &mut BufferCache::default());
    let descriptor = BufferDescriptor::from_words(target.generation(), addressing.descriptor);
    let codec = codec(target, descriptor, instruction)?;
    // A name ends in its components, as in `buffer_load_format_d16_xyz`.
    let (stem, components) = instruction.opcode().name().rsplit_once('_').unwrap_or_default();
    let width = match stem.rsplit('_').next() {
        Some("d16") => Width::D16,
        Some("hi") => Width::D16Hi,
        _ => Width::Full,
    };
    let (count, stores) = (components.len(), stem.contains("store"));
    let vdata = Vdata::new(instruction, count, width, codec.number)?;
    let needs_alignment = stem.starts_with("tbuffer") && target.has(Quirk::UnalignedTypedFetch);
    for lane in wave.active_lanes() {
        let address = addressing.locate(wave, lane, 0, codec.bytes as _);
        if let Some(address) = address.filter(|_| needs_alignment) {
            check_alignment(address, codec.bytes).map_err(|violation| violation.in_lane(lane))?;
        }
        let bytes = address.map(|address| memory.span(address, codec.bytes)).transpose();
        let bytes = bytes.map_err(|violation| violation.in_lane(lane))?;
        if !stores {
            let texel = bytes.map_or(codec.substitute([0; 4]), |bytes| codec.load(bytes));
            vdata.write(wave, lane, texel.into_iter().take(count));
        } else if let Some(bytes) = bytes {
            let given = |index| if index < count { vdata.read(wave, lane, index) } else { 0 };
            codec.store(&std::array::from_fn(given), RGBA, bytes);
        }
    }
    Ok(())
}

fn codec(
    target: Target,
    descriptor: BufferDescriptor,
    instruction: &Instruction,
) -> Result<Codec, Violation> {
    let described = descriptor.format().ok_or(Violation::Descriptor("the buffer has no format"))?;
    if !instruction.opcode().name().starts_with("tbuffer") {
        return Ok(Codec::new(described, descriptor.swizzle()));
    }
    let code = instruction.modifier(Modifier::Format) as u32;
    let format = Format::from_buffer_code(target.generation(), code);
    let format = format.ok_or(Violation::Illegal("the instruction names no format"))?;
    Ok(Codec::new(format, Swizzle::natural(format.data())))
}
