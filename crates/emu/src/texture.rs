//! The `image_*` instructions.
//!
//! An instruction's [`mnemonic`] says which [`operands`] its address registers hold, and its
//! descriptor where the texels lie ([`image`], [`layout`]). Loads, stores and atomics name one texel
//! ([`access`]). Samples and gathers go through a [`sampler`], and where the level of detail is
//! implicit they read the coordinates of the whole quad, whether or not exec enables its lanes: code
//! that runs outside whole-quad mode gets the wrong level here, as it would on a chip.
//!
//! Each operation is defined for one lane ([`sample`]). If all of a view lies in one allocation, no
//! lane can fault, and the same is done for 32 lanes at a time ([`texels`], [`filter`]).

mod access;
mod anisotropy;
mod axis;
mod border;
mod cache;
mod corners;
mod cube;
mod filter;
mod footprint;
mod image;
mod layout;
mod mnemonic;
mod operands;
mod sample;
mod sampler;
#[cfg(test)]
mod tests;
mod texels;

use lanefold_isa::descriptor::{DataFormat, ImageDescriptor, ImageField, ImageType};
use lanefold_isa::descriptor::{NumberFormat, SamplerDescriptor};
use lanefold_isa::{Instruction, Isa, Modifier, Quirk, Role, Target};

use crate::atomic::returns_old_value;
use crate::fault::{Fault, Violation, check_hazard};
use crate::format::{ActiveHalf, RGBA, Vdata, Width, register};
use crate::memory::{Region, Tlb};
use crate::wave::{HALF_WAVE, Wave};
use access::Access;
pub(crate) use cache::{Cache, Settings};
use image::Image;
pub use layout::{ImageLayout, SubresourceLayout};
use mnemonic::{Mnemonic, Operation};
use operands::Operands;
pub(crate) use operands::address_registers;
use sample::Gather;
use sampler::Sampler;
use texels::Texels;

pub(crate) struct ImageInstruction {
    target: Target,
    operation: Operation,
    /// For each type of image, since before GFX10 that decides how many coordinates there are.
    operands: [Result<Operands, Violation>; ImageInstruction::TYPES.len()],
    /// The first scalar register of each descriptor.
    image: usize,
    sampler: Option<usize>,
    unnormalized: bool,
    returns_old_value: bool,
    dmask: u8,
    vdata: Vdata,
}

impl ImageInstruction {
    /// In the order of their codes.
    const TYPES: [ImageType; 8] = {
        use ImageType::*;
        [D1, D2, D3, Cube, D1Array, D2Array, D2Multisample, D2MultisampleArray]
    };

    pub(crate) fn new(isa: Isa, instruction: &Instruction) -> Result<Self, Violation> {
        let (target, mnemonic) = (isa.target(), Mnemonic::parse(instruction.opcode().name())?);
        if instruction.has(Modifier::A16) || instruction.has(Modifier::R128) {
            return Err(Violation::Unimplemented("16-bit image addresses, or short descriptors"));
        }
        let operation = mnemonic.operation;
        let descriptor = |role| register(instruction, role).map(|first| usize::from(first.code()));
        let dmask = instruction.modifier(Modifier::Dmask) as u8 & RGBA;
        let components = if operation == Operation::Gather { 4 } else { dmask.count_ones() };
        let width = if instruction.has(Modifier::D16) { Width::D16 } else { Width::Full };
        Ok(Self {
            target,
            operation,
            operands: Self::TYPES.map(|ty| Operands::new(target, instruction, &mnemonic, ty)),
            image: descriptor(Role::Srsrc)?,
            sampler: operation.has_sampler().then(|| descriptor(Role::Ssamp)).transpose()?,
            unnormalized: instruction.has(Modifier::Unorm),
            returns_old_value: returns_old_value(instruction),
            dmask,
            vdata: Vdata::new(instruction, components as usize, width)?,
        })
    }

    pub(crate) fn execute(
        &self,
        wave: &mut Wave,
        memory: &mut Tlb,
        cache: &mut Cache,
    ) -> Result<(), Fault> {
        self.execute_with(wave, memory, cache, |image, memory| Texels::new(image, memory))
    }

    /// Where `texels` gives none, each lane takes the plain definition.
    fn execute_with(
        &self,
        wave: &mut Wave,
        memory: &mut Tlb,
        cache: &mut Cache,
        texels: impl for<'a> FnOnce(&'a Image, &'a Region) -> Option<Texels<'a>>,
    ) -> Result<(), Fault> {
        let generation = self.target.generation();
        let descriptor = ImageDescriptor::from_words(generation, wave.descriptor(self.image));
        if cache.settings.is_null(descriptor.words()[3]) {
            self.vdata.write_zeros(wave, self.result_channels());
            return Ok(());
        }
        let image = cache.images.get(descriptor, || Image::new(descriptor))?;
        let operands = &self.operands[image.ty as usize - ImageType::D1 as usize];
        let operands = operands.as_ref().map_err(Violation::clone)?;
        operands.check_declared(wave)?;
        self.check_errata(descriptor, image)?;
        let sampler = self.sampler.map(|first| {
            let descriptor = SamplerDescriptor::from_words(generation, wave.descriptor(first));
            let (format, table) = (image.border, cache.settings.border_color_table);
            let sampler = cache.samplers.get((descriptor, self.unnormalized, format), || {
                let border = format.border(descriptor, memory, table)?;
                Ok(Sampler::new(descriptor, self.unnormalized, format.is_integer(), border))
            })?;
            self.check_truncation(sampler.truncates).map(|()| sampler)
        });
        let sampler = sampler.transpose()?;
        let memory = &**memory.region(image.address);
        let access = Access { image, memory, texels: texels(image, memory), operands };
        let workspace = cache.workspace.get_or_insert_default();

        let (channels, mut number) = (self.result_channels(), image.codec.number);
        let results = &mut [[0; HALF_WAVE]; 4];
        for half in ActiveHalf::all(wave) {
            match (self.operation, sampler) {
                (Operation::Store, _) => {
                    access.store(wave, half, &self.vdata.read(wave, half, self.dmask, number))?;
                    continue;
                }
                (Operation::Atomic(atomic), _) => {
                    let count = self.dmask.count_ones();
                    *results = self.vdata.read(wave, half, RGBA >> (4 - count), number);
                    let words = count >> u32::from(atomic.compares());
                    access.atomic(wave, half, atomic, words as usize, results)?;
                    if !self.returns_old_value {
                        continue;
                    }
                }
                (Operation::Size, _) => {
                    number = NumberFormat::Uint;
                    access.size(wave, half, results);
                }
                (Operation::Lod, Some(sampler)) => {
                    number = NumberFormat::Float;
                    access.query_lod(sampler, wave, half, results);
                }
                (Operation::Gather, Some(sampler)) => {
                    access.gather(sampler, wave, half, self.gather(image), workspace, results)?;
                }
                (_, Some(sampler)) => {
                    access.sample(sampler, wave, half, channels, workspace, results)?
                }
                (_, None) => access.load(wave, half, workspace, results)?,
            }
            self.vdata.write(wave, half, channels, number, results);
        }
        Ok(())
    }

    /// The channels that the data registers get.
    fn result_channels(&self) -> u8 {
        match self.operation {
            Operation::Atomic(atomic) if self.returns_old_value => {
                RGBA >> (4 - (self.dmask.count_ones() >> u32::from(atomic.compares())))
            }
            Operation::Atomic(_) | Operation::Store => 0,
            Operation::Gather => RGBA,
            _ => self.dmask,
        }
    }

    fn gather(&self, image: &Image) -> Gather {
        // An integer format turns filtering off, which may shift a gather's footprint.
        let shifted = self.target.has(Quirk::IntegerGatherShift) && image.codec.number.is_integer();
        Gather {
            channel: self.dmask.trailing_zeros() as usize % 4,
            shift: if shifted { 0.0 } else { 0.5 },
        }
    }

    fn check_errata(&self, descriptor: ImageDescriptor, image: &Image) -> Result<(), Violation> {
        let reads =
            matches!(self.operation, Operation::Load | Operation::Sample | Operation::Gather);
        let is_wrong = reads
            && self.target.has(Quirk::ImageLoadDcc)
            && descriptor.get(ImageField::WriteCompress) != 0;
        check_hazard(is_wrong, "ImageLoadDcc", "clear the descriptor's bit for compressed stores")?;

        let format = image.codec.format;
        let is_wrong = self.operation == Operation::Gather
            && image.ty == ImageType::Cube
            && format.data() == DataFormat::D8_8_8_8
            && format.number().is_integer()
            && self.target.has(Quirk::IntegerCubeGather);
        check_hazard(is_wrong, "IntegerCubeGather", "read the cube in a scaled format")
    }

    fn check_truncation(&self, truncates: bool) -> Result<(), Violation> {
        let is_wrong = truncates
            && self.operation == Operation::Gather
            && self.target.has(Quirk::GatherTruncation);
        let workaround = "clear the sampler's bit that truncates coordinates";
        check_hazard(is_wrong, "GatherTruncation", workaround)
    }
}
