//! Where the texels of an image lie in its memory.
//!
//! Only the driver knows the tiling on a real chip, and no shader can see it, so the emulator has
//! one plain layout. It follows from what every generation's descriptor holds. That is neither the
//! image's number of layers nor, before GFX9, its number of levels: only whether it has several.

use std::ops::Range;

use lanefold_isa::Generation;
use lanefold_isa::descriptor::{DataFormat, ImageDescriptor, ImageType};

/// The layout of an image, or of one plane of a depth-stencil image.
///
/// Layers follow one another, as do the levels of a layer, the slices of a level, the rows of a
/// slice, the elements of a row and the samples of an element. An image of one level has no gaps.
/// In an image of several, each level starts at a multiple of 256 bytes, and each layer has room
/// for all levels down to one texel. Sizes that pass `u64::MAX` stop there.
///
/// ```
/// use lanefold_emu::ImageLayout;
/// use lanefold_isa::descriptor::DataFormat;
///
/// let layout = ImageLayout::new(DataFormat::D8_8_8_8, [10, 10, 1]).with_levels(2).with_layers(3);
/// let level = layout.subresource(1, 0);
/// assert_eq!((level.offset(), level.row_pitch(), level.size()), (512, 20, 100));
/// assert_eq!(layout.layer_pitch(), 512 + 3 * 256);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct ImageLayout {
    data: DataFormat,
    extent: [u32; 3],
    levels: u32,
    layers: u32,
    samples: u32,
    pitch: u32,
}

/// The layout of one mip level of one layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SubresourceLayout {
    offset: u64,
    extent: [u32; 3],
    blocks: [u32; 3],
    element_pitch: u64,
    row_pitch: u64,
}

impl ImageLayout {
    /// An image of one level, layer and sample, whose `extent` is its width, height and depth.
    pub fn new(data: DataFormat, extent: [u32; 3]) -> Self {
        Self {
            data,
            extent: extent.map(|it| it.max(1)),
            levels: 1,
            layers: 1,
            samples: 1,
            pitch: 0,
        }
    }

    /// Sets the number of mip levels.
    pub fn with_levels(self, levels: u32) -> Self {
        Self { levels: levels.clamp(1, u32::BITS), ..self }
    }

    /// Sets the number of layers. A cube has six.
    pub fn with_layers(self, layers: u32) -> Self {
        Self { layers: layers.max(1), ..self }
    }

    /// Sets the number of samples in a texel.
    pub fn with_samples(self, samples: u32) -> Self {
        Self { samples: samples.max(1), ..self }
    }

    /// Pads the rows of level 0 to this many texels. Not every [view](Self::view) can describe that.
    pub fn with_pitch(self, texels: u32) -> Self {
        Self { pitch: texels, ..self }
    }

    /// As much of an image as a descriptor shows.
    pub(super) fn of(descriptor: ImageDescriptor, data: DataFormat) -> Self {
        let least_levels = 1 + u32::from(descriptor.is_mipmapped());
        Self::new(data, descriptor.extent())
            .with_levels((descriptor.levels().end() + 1).max(least_levels))
            .with_layers(descriptor.layers().end() + 1)
            .with_samples(descriptor.samples())
            .with_pitch(descriptor.pitch())
    }

    /// The bytes that the image takes. Its address must be a multiple of 256.
    pub fn size(&self) -> u64 {
        let last = self.subresource(self.levels - 1, self.layers - 1);
        last.offset.saturating_add(last.size())
    }

    /// The bytes from one layer to the next.
    pub fn layer_pitch(&self) -> u64 {
        let all_levels = self.extent.iter().fold(1, |most, &size| size.max(most)).ilog2() + 1;
        if self.levels == 1 { self.level(0).size() } else { self.level_offset(all_levels) }
    }

    /// The layout of one level of one layer.
    pub fn subresource(&self, level: u32, layer: u32) -> SubresourceLayout {
        let layer_offset = self.layer_pitch().saturating_mul(layer.into());
        let offset = layer_offset.saturating_add(self.level_offset(level));
        SubresourceLayout { offset, ..self.level(level) }
    }

    /// The descriptor of a view of the image at `address`, for the caller to give its format, whose
    /// layout is `data`. There is none if the generation's fields cannot describe the view.
    ///
    /// A view of one level may see the blocks of a compressed image as texels of their size, in one
    /// layer if the image has several levels. Or it may see the slices of a 3D image as its layers.
    pub fn view(
        &self,
        generation: Generation,
        address: u64,
        ty: ImageType,
        data: DataFormat,
        levels: Range<u32>,
        layers: Range<u32>,
    ) -> Option<ImageDescriptor> {
        let sees_blocks = self.data.is_compressed() && !data.is_compressed();
        let sees_slices = self.extent[2] > 1 && ty != ImageType::D3;
        let layer_count =
            if sees_slices { self.level(levels.start).extent[2] } else { self.layers };
        let fits = |range: &Range<u32>, end| !range.is_empty() && range.end <= end;
        if !fits(&levels, self.levels)
            || !fits(&layers, layer_count)
            || data.bytes() != self.data.bytes()
        {
            return None;
        }
        if !sees_blocks && !sees_slices {
            let view = Self { data, ..*self }.describe(generation, address, ty, levels, layers);
            return view.filter(|_| data.is_compressed() == self.data.is_compressed());
        }
        // The level stands as an image of its own.
        let skipped = if self.levels > 1 && !sees_slices { layers.start } else { 0 };
        let level = self.subresource(levels.start, skipped);
        let [width, height, depth] = if sees_blocks { level.blocks } else { level.extent };
        let pitch =
            ((level.row_pitch / level.element_pitch) as u32).saturating_mul(data.block_extent()[0]);
        let is_whole = levels.len() == 1 && (layers.len() == 1 || self.levels == 1 || sees_slices);
        Self::new(data, [width, height, if sees_slices { 1 } else { depth }])
            .with_pitch(pitch)
            .describe(
                generation,
                address.checked_add(level.offset)?,
                ty,
                0..1,
                layers.start - skipped..layers.end - skipped,
            )
            .filter(|_| is_whole)
    }

    fn describe(
        &self,
        generation: Generation,
        address: u64,
        ty: ImageType,
        levels: Range<u32>,
        layers: Range<u32>,
    ) -> Option<ImageDescriptor> {
        let (levels, layers) = (levels.start..=levels.end - 1, layers.start..=layers.end - 1);
        let mut view = ImageDescriptor::new(generation, address, ty, self.extent);
        if ty != ImageType::D3 {
            view = view.with_layers(layers.clone());
        }
        view = match ty.is_multisampled() {
            true => view.with_samples(self.samples),
            false => view.with_levels(levels.clone()).with_level_count(self.levels),
        };
        view = view.with_pitch(self.pitch.max(self.extent[0]));
        // A value that is too wide for its field does not read back.
        let is_exact = (view.address(), view.levels(), view.layers()) == (address, levels, layers)
            && Self::of(view, self.data).level(0) == self.level(0);
        is_exact.then_some(view)
    }

    fn level_offset(&self, level: u32) -> u64 {
        let room =
            |level| self.level(level).size().checked_next_multiple_of(ImageDescriptor::ALIGNMENT);
        (0..level.min(u32::BITS))
            .fold(0, |sum, level| sum.saturating_add(room(level).unwrap_or(u64::MAX)))
    }

    /// A level, as if it came first.
    fn level(&self, level: u32) -> SubresourceLayout {
        let extent @ [width, height, depth] = self.extent.map(|it| it.unbounded_shr(level).max(1));
        let [block_width, block_height] = self.data.block_extent();
        let blocks = [width.div_ceil(block_width), height.div_ceil(block_height), depth];
        let pitch = if level == 0 { self.pitch.max(width) } else { width };
        let element_pitch = u64::from(self.data.bytes()) * u64::from(self.samples);
        let row_pitch = element_pitch.saturating_mul(pitch.div_ceil(block_width).into());
        SubresourceLayout { offset: 0, extent, blocks, element_pitch, row_pitch }
    }
}

impl SubresourceLayout {
    /// The bytes from the start of the image to its own.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.slice_pitch().saturating_mul(self.blocks[2].into())
    }

    /// Its width, height and depth in texels.
    pub fn extent(&self) -> [u32; 3] {
        self.extent
    }

    /// Its width, height and depth in elements: texels, or compressed blocks.
    pub fn blocks(&self) -> [u32; 3] {
        self.blocks
    }

    /// The bytes from one element to the next, which hold all its samples.
    pub fn element_pitch(&self) -> u64 {
        self.element_pitch
    }

    /// The bytes from one row of elements to the next.
    pub fn row_pitch(&self) -> u64 {
        self.row_pitch
    }

    /// The bytes from one slice of a 3D image to the next.
    pub fn slice_pitch(&self) -> u64 {
        self.row_pitch.saturating_mul(self.blocks[1].into())
    }
}
