//! The memory of one attachment.

use std::ops::Range;

use lanefold_isa::descriptor::{Format, Swizzle};

use super::rect::Rect;
use crate::device::Device;
use crate::fault::{Fault, Violation};
use crate::format::{Codec, RGBA, Texel};
use crate::memory::Tlb;

/// One level of an image, as something to render to. Within a row the pixels, and the samples of
/// each, follow one another without gaps.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Surface {
    address: u64,
    pub(super) codec: Codec,
    row_pitch: u64,
    layer_pitch: u64,
    origin: [u32; 2],
    base_layer: u32,
    pub(super) samples: u32,
}

impl Surface {
    /// The surface at `address`, whose rows are `row_pitch` bytes apart. Depth and stencil values
    /// are the red channel of theirs.
    pub fn new(address: u64, format: Format, swizzle: Swizzle, row_pitch: u64) -> Self {
        let codec = Codec::new(format, swizzle);
        Self {
            address,
            codec,
            row_pitch,
            layer_pitch: 0,
            origin: [0; 2],
            base_layer: 0,
            samples: 1,
        }
    }

    /// Sets how many bytes apart its layers are.
    pub fn with_layer_pitch(self, layer_pitch: u64) -> Self {
        Self { layer_pitch, ..self }
    }

    /// Sets the layer that counts as the first, as for one view of several.
    pub fn with_base_layer(self, base_layer: u32) -> Self {
        Self { base_layer, ..self }
    }

    /// Sets the pixel that counts as the top left one.
    pub fn with_origin(self, origin: [u32; 2]) -> Self {
        Self { origin, ..self }
    }

    /// Sets the samples in a pixel: 1, 2, 4 or 8.
    pub fn with_samples(self, samples: u32) -> Self {
        Self { samples, ..self }
    }

    pub(super) fn read(&self, memory: &mut Tlb, at: [u32; 4]) -> Result<Texel, Violation> {
        Ok(self.codec.load(memory.span(self.locate(at), self.codec.bytes)?))
    }

    pub(super) fn write(
        &self,
        memory: &mut Tlb,
        at: [u32; 4],
        texel: &Texel,
        channels: u8,
    ) -> Result<(), Violation> {
        self.codec.store(texel, channels, memory.span(self.locate(at), self.codec.bytes)?);
        Ok(())
    }

    fn locate(&self, [x, y, layer, sample]: [u32; 4]) -> u64 {
        let column = (u64::from(x) + u64::from(self.origin[0])) * u64::from(self.samples)
            + u64::from(sample);
        self.address
            .wrapping_add(
                self.layer_pitch.wrapping_mul(u64::from(layer) + u64::from(self.base_layer)),
            )
            .wrapping_add(self.row_pitch.wrapping_mul(u64::from(y) + u64::from(self.origin[1])))
            .wrapping_add(column.wrapping_mul(self.codec.bytes as u64))
    }
}

/// How the samples of a pixel become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ResolveMode {
    /// The first is taken.
    SampleZero,
    /// Their mean is taken, or of integers the first.
    Average,
    /// The least of each channel is taken.
    Min,
    /// The greatest of each channel is taken.
    Max,
}

impl Device {
    /// Fills a rectangle of some layers of a surface. `value` holds integers or the bits of floats,
    /// according to the format.
    ///
    /// # Errors
    /// If the pixels do not lie in memory.
    pub fn clear(
        &self,
        surface: &Surface,
        rect: Rect,
        layers: Range<u32>,
        value: [u32; 4],
    ) -> Result<(), Fault> {
        let memory = &mut Tlb::new(&self.memory);
        let sample = surface.codec.encode(&[value]);
        let sample = sample.ok_or(Violation::Descriptor("the surface is compressed"))?;
        let (bytes, pattern) =
            (sample.len() * (rect.size[0] * surface.samples) as usize, sample.repeat(256));
        for (layer, y) in layers.flat_map(|layer| rect.rows().map(move |y| (layer, y))) {
            memory.span(surface.locate([rect.origin[0], y, layer, 0]), bytes)?.fill(&pattern);
        }
        Ok(())
    }

    /// Combines the samples of each pixel, in a rectangle of some layers of `from`, into the one
    /// sample of `to`.
    ///
    /// # Errors
    /// If the pixels do not lie in memory.
    pub fn resolve(
        &self,
        from: &Surface,
        to: &Surface,
        rect: Rect,
        layers: Range<u32>,
        mode: ResolveMode,
    ) -> Result<(), Fault> {
        let memory = &mut Tlb::new(&self.memory);
        for (layer, y) in layers.flat_map(|layer| rect.rows().map(move |y| (layer, y))) {
            for x in rect.columns() {
                let mut texel = from.read(memory, [x, y, layer, 0])?;
                if mode == ResolveMode::Average && !from.codec.number.is_integer() {
                    let mut mean = [0.0; 4];
                    for sample in 0..from.samples {
                        let values = from.read(memory, [x, y, layer, sample])?.map(f32::from_bits);
                        mean.iter_mut()
                            .zip(values)
                            .for_each(|(sum, value)| *sum += value / from.samples as f32);
                    }
                    texel = mean.map(f32::to_bits);
                }
                to.write(memory, [x, y, layer, 0], &texel, RGBA)?;
            }
        }
        Ok(())
    }
}
