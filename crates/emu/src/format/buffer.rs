//! Buffer accesses that convert between a format and registers.
//!
//! `buffer_*_format_*` takes the format and the swizzle from the descriptor. `tbuffer_*` carries a
//! format of its own, and takes the components in order. An element is in range or not as a whole.

use lanefold_isa::descriptor::{BufferDescriptor, Format, Swizzle};
use lanefold_isa::{Instruction, Isa, Modifier, Quirk, Target};

use super::{ActiveHalf, Codec, RGBA, Vdata, Width};
use super::{get_lane, load_packed, set_lane, store_packed, with_size};
use crate::buffer::{Addressing, BufferOperands};
use crate::fault::{Fault, Violation, check_alignment};
use crate::memory::{Span, Tlb};
use crate::texture::Cache;
use crate::wave::{HALF_WAVE, Lanes, Wave};

pub(crate) struct FormattedBuffer {
    target: Target,
    operands: BufferOperands,
    /// Whether each lane adds an address of its own to the descriptor's.
    addr64: bool,
    /// The format of a `tbuffer_*` instruction.
    typed: Option<Codec>,
    stores: bool,
    /// The channels that the data registers stand for.
    channels: u8,
    vdata: Vdata,
}

impl FormattedBuffer {
    pub(crate) fn new(isa: Isa, instruction: &Instruction) -> Result<Self, Violation> {
        // A name ends in its components, as in `buffer_load_format_d16_xyz`.
        let (stem, components) = instruction.opcode().name().rsplit_once('_').unwrap_or_default();
        let width = match stem.rsplit('_').next() {
            Some("d16") => Width::D16,
            Some("hi") => Width::D16Hi,
            _ => Width::Full,
        };
        let typed = stem.starts_with("tbuffer").then(|| {
            let code = instruction.modifier(Modifier::Format) as u32;
            let format = Format::from_buffer_code(isa.target().generation(), code);
            let format = format.ok_or(Violation::Illegal("the instruction names no format"))?;
            Ok(Codec::new(format, Swizzle::natural(format.data())))
        });
        Ok(Self {
            target: isa.target(),
            operands: BufferOperands::new(isa.target(), instruction),
            addr64: instruction.has(Modifier::Addr64),
            typed: typed.transpose()?,
            stores: stem.contains("store"),
            channels: RGBA >> (4 - components.len().min(4)),
            vdata: Vdata::new(instruction, components.len(), width)?,
        })
    }

    pub(crate) fn execute(
        &self,
        wave: &mut Wave,
        memory: &mut Tlb,
        cache: &mut Cache,
    ) -> Result<(), Fault> {
        let addressing = self.operands.addressing(wave, &mut cache.buffers);
        let descriptor =
            BufferDescriptor::from_words(self.target.generation(), addressing.descriptor);
        if self.typed.is_none() && cache.settings.is_null(addressing.descriptor[3]) {
            if !self.stores {
                self.vdata.write_zeros(wave, self.channels);
            }
            return Ok(());
        }
        let described = cache.buffer_codec(descriptor)?;
        let codec = self.typed.as_ref().unwrap_or(described);
        let needs_alignment = self.typed.is_some() && self.target.has(Quirk::UnalignedTypedFetch);
        let alignment = if needs_alignment { codec.bytes } else { 1 };
        let (positions, placed) = addressing.positions(wave, codec.bytes as u32);
        let is_contiguous = !self.addr64 && addressing.dword_step() == 4;
        let mut elements = Elements {
            addressing,
            memory,
            bytes: codec.bytes,
            alignment,
            positions,
            placed: if is_contiguous { placed } else { 0 },
        };
        for half in ActiveHalf::all(wave) {
            if self.stores {
                let channels = self.vdata.read(wave, half, self.channels, codec.number);
                let (packed, bits) = (codec.encode_lanes(&channels), codec.bits_of(RGBA));
                elements.visit(wave, half, |lane, span| {
                    store_packed(span, get_lane(&packed, lane), bits);
                })?;
            } else {
                // An element that is out of range reads as zero bits.
                let mut packed = [[0; HALF_WAVE]; 4];
                elements.visit(wave, half, |lane, span| {
                    set_lane(&mut packed, lane, load_packed(span))
                })?;
                let channels = codec.decode_lanes(&packed);
                self.vdata.write(wave, half, self.channels, codec.number, &channels);
            }
        }
        Ok(())
    }
}

/// The elements that the lanes of an access name.
struct Elements<'a> {
    addressing: Addressing<'a>,
    memory: &'a mut Tlb,
    bytes: usize,
    alignment: usize,
    /// The distance from the base of each of the `placed` lanes, which are in range.
    positions: Lanes,
    placed: u64,
}

impl Elements<'_> {
    /// Calls `visit` for each lane whose element is in range, in rising order.
    #[inline(always)]
    fn visit(
        &mut self,
        wave: &Wave,
        half: ActiveHalf,
        mut visit: impl FnMut(usize, Span<'_>),
    ) -> Result<(), Fault> {
        let (base, mut left) = (self.addressing.base, half);
        let misalignment =
            if self.alignment.is_power_of_two() { self.alignment as u64 - 1 } else { u64::MAX };
        let buffer = self.memory.region(base).rest(base, u64::MAX);
        with_size(
            self.bytes,
            #[inline(always)]
            |bytes| {
                for lane in half.active_lanes() {
                    let in_wave = half.in_wave(lane);
                    let position = self.positions[in_wave];
                    let is_plain = self.placed >> in_wave & 1 != 0
                        && (base + u64::from(position)) & misalignment == 0;
                    let Some(element) = buffer.get(position as usize, bytes).filter(|_| is_plain)
                    else {
                        break;
                    };
                    visit(lane, element);
                    left.exec &= left.exec - 1;
                }
            },
        );
        // From the first lane that is out of range or at fault, each is located by itself.
        for lane in left.active_lanes() {
            let in_lane = |violation: Violation| violation.in_lane(half.in_wave(lane));
            let address = self.addressing.locate(wave, half.in_wave(lane), 0, self.bytes);
            let Some(address) = address else { continue };
            check_alignment(address, self.alignment).map_err(in_lane)?;
            visit(lane, self.memory.span(address, self.bytes).map_err(in_lane)?);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use lanefold_isa::WaveSize;

    use super::*;
    use crate::format::tests::all_formats;
    use crate::memory::{Allocation, Memory};

    const ELEMENTS: u32 = 80;

    /// Indices are in `v0`, and the data from `v4` on.
    fn run(name: &str, wave: &mut Wave, memory: &Memory) -> Result<(), Fault> {
        let isa = Isa::new("gfx1030".parse::<Target>().unwrap(), WaveSize::Wave64);
        let instruction = isa.parse(&format!("{name} v[4:7], v0, s[0:3], 0 idxen")).unwrap();
        FormattedBuffer::new(isa, &instruction)?.execute(
            wave,
            &mut Tlb::new(memory),
            &mut Cache::default(),
        )
    }

    #[test]
    fn a_null_descriptor_reads_as_zero_if_the_device_allows_it() {
        let mut device = crate::Device::new(Target::GFX1030);
        let isa = Isa::new(device.target(), WaveSize::Wave64);
        let load = isa.parse("buffer_load_format_xyzw v[4:7], v0, s[0:3], 0 idxen").unwrap();
        let (load, mut wave) = (FormattedBuffer::new(isa, &load).unwrap(), Wave::new(64, 8));
        wave.fill_with_garbage(0);
        wave.preload(Some(0), &[0; 4]);
        wave.set_exec(u64::MAX);
        for allowed in [false, true] {
            device.set_null_descriptors(allowed);
            let cache = &mut Cache::new(crate::texture::Settings::of(&device));
            assert_eq!(
                load.execute(&mut wave, &mut Tlb::new(device.memory()), cache).is_ok(),
                allowed
            );
        }
        assert_eq!(wave.vgprs[4..8], [[0; 64]; 4]);
    }

    #[test]
    fn each_lane_converts_its_own_element() {
        let (mut rng, generation) = (Rng::with_seed(0), lanefold_isa::Generation::Gfx10_3);
        for format in all_formats().into_iter().filter(|it| it.buffer_code(generation).is_some()) {
            let (memory, swizzle) = (Memory::new(), Swizzle::natural(format.data()));
            let (codec, stride) =
                (Codec::new(format, swizzle), format.data().bytes() + rng.u32(..5));
            let mut contents = Vec::from_iter((0..ELEMENTS * stride).map(|_| rng.u8(..)));
            let buffer = Allocation::with_contents(&memory, &contents).unwrap();
            let descriptor =
                BufferDescriptor::structured(generation, buffer.address(), stride, ELEMENTS);
            let mut wave = Wave::new(64, 8);
            wave.fill_with_garbage(0);
            wave.preload(Some(0), &descriptor.with_format(format, swizzle).words());
            wave.vgprs[0].fill_with(|| rng.u32(..ELEMENTS + 4));
            wave.set_exec(rng.u64(..) | rng.u64(..));
            let data = |wave: &Wave, lane: usize| [4, 5, 6, 7].map(|vgpr| wave.vgprs[vgpr][lane]);
            let element = |lane: usize| {
                let start = (wave.vgprs[0][lane] * stride) as usize;
                start..start + codec.bytes
            };

            let mut loaded = wave.clone();
            run("buffer_load_format_xyzw", &mut loaded, &memory).unwrap();
            for lane in 0..64 {
                let texel = codec.decode(contents.get(element(lane)).unwrap_or(&[0; 16]))[0];
                let expected = if wave.exec() >> lane & 1 != 0 { texel } else { data(&wave, lane) };
                assert_eq!(data(&loaded, lane), expected, "{format:?}");
            }

            run("buffer_store_format_xyzw", &mut wave.clone(), &memory).unwrap();
            for lane in wave.active_lanes() {
                if let Some(bytes) = contents.get_mut(element(lane)) {
                    bytes.copy_from_slice(&codec.encode(&[data(&wave, lane)]).unwrap());
                }
            }
            assert_eq!(
                memory.bytes(buffer.address(), contents.len()).unwrap(),
                contents,
                "{format:?}"
            );
        }
    }
}
