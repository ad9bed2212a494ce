//! Where an image's texels lie.
//!
//! Only the driver knows the tiling on a real chip, and no shader can see it, so the emulator has
//! only the plainest layout: levels follow one another without gaps, as do the slices of a level,
//! the rows of a slice, the texels of a row and the samples of a texel.

use lanefold_isa::descriptor::{ImageDescriptor, ImageType};

use crate::fault::Violation;
use crate::format::Codec;

/// The view that a descriptor gives of an image.
pub(super) struct Image {
    pub(super) ty: ImageType,
    pub(super) codec: Codec,
    levels: Vec<Level>,
}

/// One mip level of a view.
#[derive(Clone, Copy)]
pub(super) struct Level {
    address: u64,
    /// The width, the height, and the depth or the number of layers.
    pub(super) extent: [u32; 3],
    samples: u32,
    sample_bytes: u64,
}

impl Image {
    pub(super) fn new(descriptor: ImageDescriptor) -> Result<Self, Violation> {
        let ty = descriptor.image_type().ok_or(Violation::Descriptor("it describes no image"))?;
        let format = descriptor.format().ok_or(Violation::Descriptor("the image has no format"))?;
        let codec = Codec::new(format, descriptor.swizzle());
        let (view_levels, layers) = (descriptor.levels(), descriptor.layers());
        if view_levels.is_empty() || layers.is_empty() {
            return Err(Violation::Descriptor("the view has no level or no layer"));
        }
        let (samples, sample_bytes) = (descriptor.samples(), codec.bytes as u64);
        let mut start = descriptor.address();
        let levels = (0..=*view_levels.end()).map(|level| {
            let [width, height, depth] = descriptor.extent().map(|size| (size >> level).max(1));
            let layer_bytes =
                [width, height, depth, samples].map(u64::from).iter().product::<u64>()
                    * sample_bytes;
            let address =
                start.saturating_add(layer_bytes.saturating_mul((*layers.start()).into()));
            start = start.saturating_add(layer_bytes.saturating_mul(u64::from(layers.end() + 1)));
            let slices = depth * (layers.end() - layers.start() + 1);
            Level { address, extent: [width, height, slices], samples, sample_bytes }
        });
        let mut levels: Vec<Level> = levels.collect();
        levels.drain(..*view_levels.start() as usize);
        Ok(Self { ty, codec, levels })
    }

    pub(super) fn is_1d(&self) -> bool {
        matches!(self.ty, ImageType::D1 | ImageType::D1Array)
    }

    pub(super) fn levels(&self) -> u32 {
        self.levels.len() as u32
    }

    /// A level, counted from the first that the view shows.
    pub(super) fn level(&self, level: u32) -> Option<&Level> {
        self.levels.get(level as usize)
    }

    /// A level, or the last if there are not that many.
    pub(super) fn nearest_level(&self, level: u32) -> &Level {
        &self.levels[level.min(self.levels() - 1) as usize]
    }
}

impl Level {
    /// The address of a sample, if the level has it.
    pub(super) fn locate(&self, [x, y, slice]: [u32; 3], sample: u32) -> Option<u64> {
        let [width, height, slices] = self.extent;
        (x < width && y < height && slice < slices && sample < self.samples).then(|| {
            let row = u64::from(slice) * u64::from(height) + u64::from(y);
            let texel = row * u64::from(width) + u64::from(x);
            let index = texel * u64::from(self.samples) + u64::from(sample);
            self.address.saturating_add(index.saturating_mul(self.sample_bytes))
        })
    }
}
