//! An image descriptor, decoded: the view's format, and where each of its levels lies.

use lanefold_isa::descriptor::{ImageDescriptor, ImageType};

use super::layout::ImageLayout;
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
    /// The bytes from one element to the next along each of those.
    pitches: [u64; 3],
    samples: u32,
}

impl Image {
    pub(super) fn new(descriptor: ImageDescriptor) -> Result<Self, Violation> {
        let ty = descriptor.image_type().ok_or(Violation::Descriptor("it describes no image"))?;
        let format = descriptor.format().ok_or(Violation::Descriptor("the image has no format"))?;
        let codec = Codec::new(format, descriptor.swizzle());
        let (levels, layers) = (descriptor.levels(), descriptor.layers());
        if levels.is_empty() || layers.is_empty() {
            return Err(Violation::Descriptor("the view has no level or no layer"));
        }
        let layout = ImageLayout::of(descriptor, format.data());
        let levels = levels.map(|level| {
            let level = layout.subresource(level, *layers.start());
            let [width, height, depth] = level.extent();
            let (slices, slice_pitch) = match ty {
                ImageType::D3 => (depth, level.slice_pitch()),
                _ => (layers.end() - layers.start() + 1, layout.layer_pitch()),
            };
            Level {
                address: descriptor.address().saturating_add(level.offset()),
                extent: [width, height, slices],
                pitches: [level.element_pitch(), level.row_pitch(), slice_pitch],
                samples: descriptor.samples(),
            }
        });
        Ok(Self { ty, codec, levels: levels.collect() })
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
    pub(super) fn locate(&self, at: [u32; 3], sample: u32) -> Option<u64> {
        let inside = (0..3).all(|axis| at[axis] < self.extent[axis]) && sample < self.samples;
        inside.then(|| {
            let first =
                self.address + self.pitches[0] / u64::from(self.samples) * u64::from(sample);
            (0..3).fold(first, |sum, axis| {
                sum.saturating_add(self.pitches[axis].saturating_mul(at[axis].into()))
            })
        })
    }
}
