//! The `image_*` instructions.
//!
//! An instruction's name says which operands its address registers hold ([`operands`]), and its
//! descriptor where the texels lie ([`image`]). Loads, stores and atomics name one texel. Samples
//! and gathers go through a sampler ([`sample`]), and where the level of detail is implicit they
//! read the coordinates of the whole quad, whether or not exec enables its lanes: code that runs
//! outside whole-quad mode gets the wrong level here, as it would on a chip.

mod cube;
mod image;
mod layout;
mod operands;
mod sample;

use lanefold_isa::descriptor::{DataFormat, ImageDescriptor, ImageField, ImageType};
use lanefold_isa::descriptor::{NumberFormat, SamplerDescriptor};
use lanefold_isa::{Instruction, Isa, Modifier, Quirk, Role, Target};

use crate::atomic::{Atomic, returns_old_value};
use crate::fault::{Fault, Violation, check_hazard};
use crate::format::{RGBA, Texel, Vdata, Width, register};
use crate::memory::{Region, Tlb};
use crate::wave::{MAX_LANES, SetBits, Wave};
use image::Image;
pub use layout::{ImageLayout, SubresourceLayout};
use operands::{Operands, Operation};
use sample::Sampler;

/// What one thread keeps from one formatted access to the next.
#[derive(Default)]
pub(crate) struct Cache {}

pub(crate) struct ImageInstruction(Target, Instruction);

impl ImageInstruction {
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
    let words = wave.descriptor(register(instruction, Role::Srsrc)?.code().into());
    let descriptor = ImageDescriptor::from_words(target.generation(), words);
    let image = Image::new(descriptor)?;
    let memory = &**memory.region(descriptor.address());
    let operands = Operands::new(target, instruction, image.ty, wave)?;
    check_errata(target, descriptor, operands.operation)?;
    let channels = SetBits(instruction.modifier(Modifier::Dmask) as u64);
    let (channels, number) = match operands.operation {
        Operation::Gather => (SetBits(RGBA.into()), image.codec.number),
        Operation::Size => (channels, NumberFormat::Uint),
        Operation::Lod => (channels, NumberFormat::Float),
        _ => (channels, image.codec.number),
    };
    let width = if instruction.has(Modifier::D16) { Width::D16 } else { Width::Full };
    let vdata = Vdata::new(instruction, channels.count(), width, number)?;
    let access = Access { target, instruction, image, operands, channels, vdata };
    match access.operands.operation {
        Operation::Load => access.produce(wave, |wave, lane| access.load(wave, lane, memory)),
        Operation::Size => access.produce(wave, |wave, lane| Ok(access.size(wave, lane))),
        Operation::Sample | Operation::Gather | Operation::Lod => access.sample(wave, memory),
        Operation::Store => access.store(wave, memory),
        Operation::Atomic(atomic) => access.atomic(wave, memory, atomic),
    }
}

fn check_errata(
    target: Target,
    image: ImageDescriptor,
    operation: Operation,
) -> Result<(), Violation> {
    let reads = matches!(operation, Operation::Load | Operation::Sample | Operation::Gather);
    let is_compressed = image.get(ImageField::WriteCompress) != 0;
    let workaround = "clear the descriptor's bit for compressed stores";
    check_hazard(
        reads && is_compressed && target.has(Quirk::ImageLoadDcc),
        "ImageLoadDcc",
        workaround,
    )?;

    let has_integer_bytes = image
        .format()
        .is_some_and(|it| it.data() == DataFormat::D8_8_8_8 && it.number().is_integer());
    let gathers_cube =
        matches!(operation, Operation::Gather) && image.image_type() == Some(ImageType::Cube);
    let is_wrong = gathers_cube && has_integer_bytes && target.has(Quirk::IntegerCubeGather);
    check_hazard(is_wrong, "IntegerCubeGather", "read the cube in a scaled format")
}

/// One instruction, with all that is the same for its lanes worked out.
struct Access<'a> {
    target: Target,
    instruction: &'a Instruction,
    image: Image,
    operands: Operands,
    /// The channels that the data registers stand for.
    channels: SetBits,
    vdata: Vdata,
}

impl Access<'_> {
    /// Gives each lane its texel. All are found first, as the result may overwrite the addresses.
    fn produce(
        &self,
        wave: &mut Wave,
        texel: impl Fn(&Wave, usize) -> Result<Texel, Violation>,
    ) -> Result<(), Fault> {
        let mut texels = [Texel::default(); MAX_LANES];
        for lane in wave.active_lanes() {
            texels[lane] = texel(wave, lane).map_err(|violation| violation.in_lane(lane))?;
        }
        for lane in wave.active_lanes() {
            self.vdata.write(wave, lane, self.channels.map(|channel| texels[lane][channel]));
        }
        Ok(())
    }

    /// Where the texel that a lane names by integers lies, if the image has it.
    fn locate(&self, wave: &Wave, lane: usize) -> Option<u64> {
        let (position, sample) = self.operands.position(wave, lane);
        self.image.level(self.operands.level(wave, lane))?.locate(position, sample)
    }

    fn load(&self, wave: &Wave, lane: usize, memory: &Region) -> Result<Texel, Violation> {
        let codec = &self.image.codec;
        Ok(match self.locate(wave, lane) {
            Some(address) => codec.load(memory.span(address, codec.bytes)?),
            None => codec.substitute([0; 4]),
        })
    }

    fn store(&self, wave: &Wave, memory: &Region) -> Result<(), Fault> {
        let codec = &self.image.codec;
        for lane in wave.active_lanes() {
            let Some(address) = self.locate(wave, lane) else { continue };
            let mut texel = [0; 4];
            for (component, channel) in self.channels.enumerate() {
                texel[channel] = self.vdata.read(wave, lane, component);
            }
            let bytes = memory.span(address, codec.bytes);
            codec.store(&texel, RGBA, bytes.map_err(|violation| violation.in_lane(lane))?);
        }
        Ok(())
    }

    fn atomic(&self, wave: &mut Wave, memory: &Region, atomic: Atomic) -> Result<(), Fault> {
        let words = self.channels.count() >> u32::from(atomic.compares());
        let size = words * size_of::<u32>();
        if size != self.image.codec.bytes || size > size_of::<u64>() {
            return Err(Violation::Descriptor("the texel is not as wide as the atomic").into());
        }
        let returns = returns_old_value(self.instruction);
        for lane in wave.active_lanes() {
            let operand = |first: usize| {
                let words =
                    (first..first + words).rev().map(|word| self.vdata.read(wave, lane, word));
                words.fold(0, |value, word| value << u32::BITS | u64::from(word))
            };
            let mut old = 0;
            if let Some(address) = self.locate(wave, lane) {
                let bytes = memory.span(address, size).map_err(|fault| fault.in_lane(lane))?;
                let compare = if atomic.compares() { operand(words) } else { 0 };
                let updated = bytes.update(|old| atomic.apply(old, operand(0), compare, size));
                old = updated.ok_or_else(|| {
                    Violation::Misaligned { address, alignment: size }.in_lane(lane)
                })?;
            }
            if returns {
                let halves = [old as u32, (old >> u32::BITS) as u32];
                self.vdata.write(wave, lane, halves.into_iter().take(words));
            }
        }
        Ok(())
    }

    /// The width, height, depth or number of layers, and number of levels.
    fn size(&self, wave: &Wave, lane: usize) -> Texel {
        let level = self.image.level(self.operands.level(wave, lane));
        let [width, height, slices] = level.map_or([0; 3], |level| level.extent);
        let levels = self.image.levels();
        if self.image.is_1d() {
            [width, slices, slices, levels]
        } else {
            [width, height, slices, levels]
        }
    }

    fn sample(&self, wave: &mut Wave, memory: &Region) -> Result<(), Fault> {
        let words = wave.descriptor(register(self.instruction, Role::Ssamp)?.code().into());
        let descriptor = SamplerDescriptor::from_words(self.target.generation(), words);
        let truncates =
            matches!(self.operands.operation, Operation::Gather) && descriptor.truncates();
        let workaround = "clear the sampler's bit that truncates coordinates";
        check_hazard(
            truncates && self.target.has(Quirk::GatherTruncation),
            "GatherTruncation",
            workaround,
        )?;
        let unnormalized = descriptor.is_unnormalized() || self.instruction.has(Modifier::Unorm);
        let sampler =
            Sampler::new(descriptor.with_unnormalized(unnormalized), &self.image, memory)?;
        let gathered = self.instruction.modifier(Modifier::Dmask).trailing_zeros() as usize % 4;
        // An integer format turns filtering off, which may shift a gather's footprint.
        let shifted =
            self.target.has(Quirk::IntegerGatherShift) && self.image.codec.number.is_integer();
        self.produce(wave, |wave, lane| {
            let request = self.operands.request(wave, lane);
            match self.operands.operation {
                Operation::Gather => sampler.gather(&request, gathered, shifted),
                Operation::Lod => Ok(sampler.query_lod(&request)),
                _ => sampler.sample(&request),
            }
        })
    }
}
