//! The memory that a draw renders to.

use lanefold_isa::descriptor::{Format, Swizzle};

use crate::device::Device;
use crate::fault::{Fault, Violation};
use crate::format::{Codec, RGBA, Texel};
use crate::memory::Tlb;

pub(super) const COLOR_TARGETS: usize = 8;

/// The greatest width, height or number of layers.
const MAX_SIZE: u32 = 16_384;

/// Vulkan's standard sample locations, in sixteenths of a pixel, for 1, 2, 4 and 8 samples.
const SAMPLE_PATTERNS: [&[[u8; 2]]; 4] = [
    &[[8, 8]],
    &[[12, 12], [4, 4]],
    &[[6, 2], [14, 6], [2, 10], [10, 14]],
    &[[9, 5], [7, 11], [13, 9], [5, 3], [3, 13], [1, 7], [11, 15], [15, 1]],
];

/// One attachment. Its layers, their rows, their pixels and their samples follow one another
/// without gaps, as those of an image's level do.
#[derive(Clone, Copy, Debug)]
pub struct Surface {
    address: u64,
    pub(super) codec: Codec,
}

impl Surface {
    /// The surface at `address`. Depth and stencil values are the red channel of theirs.
    pub fn new(address: u64, format: Format, swizzle: Swizzle) -> Self {
        Self { address, codec: Codec::new(format, swizzle) }
    }

    pub(super) fn read(&self, memory: &mut Tlb, sample: usize) -> Result<Texel, Violation> {
        Ok(self.codec.load(memory.span(self.locate(sample), self.codec.bytes)?))
    }

    pub(super) fn write(
        &self,
        memory: &mut Tlb,
        sample: usize,
        texel: &Texel,
        channels: u8,
    ) -> Result<(), Violation> {
        self.codec.store(texel, channels, memory.span(self.locate(sample), self.codec.bytes)?);
        Ok(())
    }

    fn locate(&self, sample: usize) -> u64 {
        self.address.wrapping_add((sample * self.codec.bytes) as u64)
    }
}

/// The attachments of a draw, which share a size and a number of samples.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Framebuffer {
    pub(super) size: [u32; 2],
    pub(super) samples: u32,
    pub(super) layers: u32,
    pub(super) colors: [Option<Surface>; COLOR_TARGETS],
    pub(super) depth: Option<Surface>,
    pub(super) stencil: Option<Surface>,
}

impl Framebuffer {
    /// A framebuffer of this width and height, with one sample to a pixel and no attachment.
    pub fn new(size: [u32; 2]) -> Self {
        let colors = [None; COLOR_TARGETS];
        Self { size, samples: 1, layers: 1, colors, depth: None, stencil: None }
    }

    /// Sets the samples in a pixel: 1, 2, 4 or 8, at Vulkan's standard locations.
    pub fn with_samples(self, samples: u32) -> Self {
        Self { samples, ..self }
    }

    /// Sets the number of layers. A primitive that names one beyond them goes to the last.
    pub fn with_layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// Attaches the colour at `location`. There is none beyond 7.
    pub fn with_color(mut self, location: u32, surface: Surface) -> Self {
        if let Some(color) = self.colors.get_mut(location as usize) {
            *color = Some(surface);
        }
        self
    }

    /// Attaches the depths.
    pub fn with_depth(self, surface: Surface) -> Self {
        Self { depth: Some(surface), ..self }
    }

    /// Attaches the stencil values.
    pub fn with_stencil(self, surface: Surface) -> Self {
        Self { stencil: Some(surface), ..self }
    }

    pub(super) fn check(&self) -> Result<(), Violation> {
        let has_pattern = SAMPLE_PATTERNS.iter().any(|it| it.len() == self.samples as usize);
        if has_pattern
            && (1..=MAX_SIZE).contains(&self.layers)
            && self.size.iter().all(|&size| size <= MAX_SIZE)
        {
            return Ok(());
        }
        let needs = format!(
            "a framebuffer has 1, 2, 4 or 8 samples, and {MAX_SIZE} layers and pixels a side at most"
        );
        Err(Violation::Launch(needs))
    }

    /// Where each sample lies in its pixel, from 0 to 1.
    pub(super) fn sample_positions(&self) -> Vec<[f64; 2]> {
        let pattern = SAMPLE_PATTERNS[self.samples.ilog2() as usize];
        pattern
            .iter()
            .map(|position| position.map(|sixteenths| f64::from(sixteenths) / 16.0))
            .collect()
    }

    /// The index of a pixel's first sample in each surface.
    pub(super) fn first_sample(&self, [x, y]: [u32; 2], layer: u32) -> usize {
        let row = (layer.min(self.layers - 1) * self.size[1] + y) as usize;
        (row * self.size[0] as usize + x as usize) * self.samples as usize
    }

    fn sample_count(&self) -> usize {
        self.first_sample([0, self.size[1]], self.layers)
    }
}

impl Device {
    /// Fills all of a framebuffer's attachments. `color` holds integers or the bits of floats,
    /// according to each attachment's format.
    ///
    /// # Errors
    /// If an attachment does not lie in memory.
    pub fn clear(
        &self,
        framebuffer: &Framebuffer,
        color: [u32; 4],
        depth: f32,
        stencil: u8,
    ) -> Result<(), Fault> {
        framebuffer.check()?;
        let memory = &mut Tlb::new(&self.memory);
        let colors = framebuffer.colors.map(|surface| (surface, color));
        let others =
            [(framebuffer.depth, [depth.to_bits(); 4]), (framebuffer.stencil, [stencil.into(); 4])];
        for (surface, texel) in colors.into_iter().chain(others) {
            let Some(Surface { address, codec }) = surface else { continue };
            let mut sample = vec![0; codec.bytes];
            codec.encode(&texel, RGBA, &mut sample);
            memory
                .span(address, framebuffer.sample_count() * codec.bytes)?
                .fill(&sample.repeat(256));
        }
        Ok(())
    }

    /// Averages the samples of each pixel of `from`, a surface of the framebuffer's size, into the
    /// one sample of `to`. Of integers the first sample is taken.
    ///
    /// # Errors
    /// If a surface does not lie in memory.
    pub fn resolve(
        &self,
        framebuffer: &Framebuffer,
        from: Surface,
        to: Surface,
    ) -> Result<(), Fault> {
        framebuffer.check()?;
        let memory = &mut Tlb::new(&self.memory);
        let samples = framebuffer.samples as usize;
        for pixel in 0..framebuffer.sample_count() / samples {
            let mut texel = from.read(memory, pixel * samples)?;
            if !from.codec.number.is_integer() {
                let mut mean = [0.0; 4];
                for sample in pixel * samples..(pixel + 1) * samples {
                    let values = from.read(memory, sample)?.map(f32::from_bits);
                    mean.iter_mut()
                        .zip(values)
                        .for_each(|(sum, value)| *sum += value / samples as f32);
                }
                texel = mean.map(f32::to_bits);
            }
            to.write(memory, pixel, &texel, RGBA)?;
        }
        Ok(())
    }
}
