//! An image descriptor, decoded: the view's format, and where each of its levels lies.

use lanefold_isa::descriptor::{ImageDescriptor, ImageType};

use super::border::BorderFormat;
use super::layout::ImageLayout;
use super::texels::Numbering;
use crate::fault::Violation;
use crate::format::{Codec, Texel, decompress, load_packed};
use crate::memory::Region;

/// The view that a descriptor gives of an image.
pub(super) struct Image {
    pub(super) ty: ImageType,
    pub(super) codec: Codec,
    pub(super) border: BorderFormat,
    /// Where the image starts, whichever part the view shows.
    pub(super) address: u64,
    pub(super) samples: u32,
    /// The least level that sampling reads, counted from the view's first.
    pub(super) min_lod: f32,
    pub(super) levels: Vec<Level>,
    pub(super) numbering: Option<Numbering>,
}

/// One mip level of a view.
#[derive(Clone, Copy)]
pub(super) struct Level {
    /// The bytes from the start of the image to its first element.
    pub(super) offset: u64,
    /// The width, the height, and the depth or the number of layers.
    pub(super) extent: [u32; 3],
    /// The bytes from one element to the next along each of those.
    pub(super) pitches: [u64; 3],
}

impl Image {
    pub(super) fn new(descriptor: ImageDescriptor) -> Result<Self, Violation> {
        let ty = descriptor.image_type().ok_or(Violation::Descriptor("it describes no image"))?;
        let format = descriptor.format().ok_or(Violation::Descriptor("the image has no format"))?;
        let (levels, layers) = (descriptor.levels(), descriptor.layers());
        if levels.is_empty() || layers.is_empty() {
            return Err(Violation::Descriptor("the view has no level or no layer"));
        }
        let min_lod = (descriptor.min_lod() - *levels.start() as f32).max(0.0);
        let layout = ImageLayout::of(descriptor, format.data());
        let layer_pitch = layout.layer_pitch();
        let levels = Vec::from_iter(levels.map(|level| {
            let level = layout.subresource(level, *layers.start());
            let [width, height, depth] = level.extent();
            let (slices, slice_pitch) = match ty {
                ImageType::D3 => (depth, level.slice_pitch()),
                _ => (layers.end() - layers.start() + 1, layer_pitch),
            };
            Level {
                offset: level.offset(),
                extent: [width, height, slices],
                pitches: [level.element_pitch(), level.row_pitch(), slice_pitch],
            }
        }));
        let codec = Codec::new(format, descriptor.swizzle());
        Ok(Self {
            ty,
            codec,
            border: BorderFormat::new(descriptor, codec.number),
            address: descriptor.address(),
            samples: descriptor.samples(),
            min_lod,
            numbering: Numbering::new(format.data(), &levels),
            levels,
        })
    }

    pub(super) fn is_1d(&self) -> bool {
        matches!(self.ty, ImageType::D1 | ImageType::D1Array)
    }

    /// A level, counted from the first that the view shows.
    pub(super) fn level(&self, level: u32) -> Option<&Level> {
        self.levels.get(level as usize)
    }

    /// The first level that can be named by an integer. Those below `MIN_LOD` are outside the view.
    pub(super) fn least_level(&self) -> u32 {
        self.min_lod as u32
    }

    /// The level that a load, a store or an atomic names, if it is inside the view.
    pub(super) fn accessible_level(&self, level: u32) -> Option<&Level> {
        self.level(level).filter(|_| level >= self.least_level())
    }

    /// A level, or the last if there are not that many.
    pub(super) fn nearest_level(&self, level: u32) -> &Level {
        &self.levels[(level as usize).min(self.levels.len() - 1)]
    }

    /// The address of the element that holds a sample of a texel, if the level has it.
    pub(super) fn locate(&self, level: &Level, at: [u32; 3], sample: u32) -> Option<u64> {
        let inside = (0..3).all(|axis| at[axis] < level.extent[axis]) && sample < self.samples;
        let [block_width, block_height] = self.codec.format.data().block_extent();
        let element = [at[0] / block_width, at[1] / block_height, at[2]];
        let steps = (0..3).map(|axis| level.pitches[axis].saturating_mul(element[axis].into()));
        let first = self.address + u64::from(sample) * self.codec.bytes as u64;
        inside.then(|| steps.fold(first.saturating_add(level.offset), u64::saturating_add))
    }

    /// A sample of a texel, if the level has it.
    pub(super) fn read(
        &self,
        memory: &Region,
        level: &Level,
        at: [u32; 3],
        sample: u32,
    ) -> Result<Option<Texel>, Violation> {
        let Some(address) = self.locate(level, at, sample) else { return Ok(None) };
        let mut packed = load_packed(memory.span(address, self.codec.bytes)?);
        if self.codec.is_compressed() {
            packed = decompress(self.codec.format, packed)[(at[1] % 4 * 4 + at[0] % 4) as usize];
        }
        Ok(Some(self.codec.decode_texel(packed)))
    }
}
