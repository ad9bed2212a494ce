//! The image descriptor (T#): eight words.

use core::ops::RangeInclusive;

use super::field::Field;
use super::format::Format;
use super::sampler::LOD_ONE;
use super::swizzle::{Channel, Swizzle};
use crate::Generation::{self, Gfx9, Gfx10, Gfx10_3, Gfx11, Gfx12};

/// By the code of `BC_SWIZZLE`, the channel of a border colour that each component of a texel takes.
const BORDER_SWIZZLES: [[Channel; 4]; 6] = {
    use Channel::{W, X, Y, Z};
    [[X, Y, Z, W], [X, W, Y, Z], [W, Z, Y, X], [W, X, Y, Z], [Z, Y, X, W], [Y, X, W, Z]]
};

/// A field of an [`ImageDescriptor`]. Sizes are those of level 0, less one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ImageField {
    /// Bits 8 to 39 of the address.
    AddressLow,
    /// Bits 40 to 47 of the address.
    AddressHigh,
    /// The format; up to GFX9, the layout and above it what the bits mean.
    Format,
    /// The width; from GFX10 on, only its two low bits.
    Width,
    /// The rest of the width, from GFX10 on.
    WidthHigh,
    /// The height.
    Height,
    /// The depth of a 3D image.
    Depth,
    /// A bit that GFX10 needs set.
    ResourceLevel,
    /// The four `DST_SEL` fields.
    Swizzle,
    /// The first mip level that the view shows.
    BaseLevel,
    /// The last mip level that the view shows, or the logarithm of the number of samples.
    LastLevel,
    /// The last mip level that the image has, from GFX9 on.
    MaxMip,
    /// The [`ImageType`].
    Type,
    /// The first layer that the view shows. A cube has six.
    BaseLayer,
    /// The last layer that the view shows. From GFX9 on it shares the bits of the depth.
    LastLayer,
    /// Whether stores may be compressed (`WRITE_COMPRESS_ENABLE`), on GFX10 and GFX11.
    WriteCompress,
    /// Whether the image has several mip levels (`POW2_PAD`), before GFX9.
    Pow2Pad,
    /// The texels from one row to the next. GFX10.1 lacks it. From GFX10.3 on it shares the bits of
    /// the depth, so only a 1D or 2D view of layer 0 has it.
    Pitch,
    /// The view's least level of detail; from GFX11 on, only its low bits.
    MinLod,
    /// The rest of that, from GFX11 on.
    MinLodHigh,
    /// How a border colour becomes a texel (`BC_SWIZZLE`), from GFX9 on.
    BorderSwizzle,
}

impl ImageField {
    /// Where the field lies, if the generation has it.
    pub fn position(self, generation: Generation) -> Option<Field> {
        let from = |first| generation >= first;
        let (word, low, high) = match self {
            Self::AddressLow => (0, 0, 31),
            Self::AddressHigh => (1, 0, 7),
            Self::Format if from(Gfx12) => (1, 17, 24),
            Self::Format if from(Gfx11) => (1, 20, 27),
            Self::Format if from(Gfx10) => (1, 20, 28),
            Self::Format => (1, 20, 29),
            Self::Width if from(Gfx10) => (1, 30, 31),
            Self::Width => (2, 0, 13),
            Self::WidthHigh if from(Gfx12) => (2, 0, 13),
            Self::WidthHigh if from(Gfx10) => (2, 0, 11),
            Self::Height if from(Gfx12) => (2, 14, 29),
            Self::Height => (2, 14, 27),
            Self::ResourceLevel if (Gfx10..Gfx11).contains(&generation) => (2, 31, 31),
            Self::Swizzle => (3, 0, 11),
            Self::BaseLevel if from(Gfx12) => (1, 25, 29),
            Self::BaseLevel => (3, 12, 15),
            Self::LastLevel if from(Gfx12) => (3, 15, 19),
            Self::LastLevel => (3, 16, 19),
            Self::MaxMip if from(Gfx12) => (1, 12, 16),
            Self::MaxMip if from(Gfx11) => (1, 16, 19),
            Self::MaxMip if from(Gfx10) => (5, 4, 7),
            Self::MaxMip if from(Gfx9) => (5, 28, 31),
            Self::Type => (3, 28, 31),
            Self::LastLayer if !from(Gfx9) => (5, 13, 25),
            Self::Depth | Self::LastLayer if from(Gfx12) => (4, 0, 13),
            Self::Depth | Self::LastLayer => (4, 0, 12),
            Self::WriteCompress if (Gfx10..Gfx12).contains(&generation) => (6, 20, 20),
            Self::BaseLayer if from(Gfx12) => (4, 16, 29),
            Self::BaseLayer if from(Gfx10) => (4, 16, 28),
            Self::BaseLayer => (5, 0, 12),
            Self::Pow2Pad if !from(Gfx9) => (3, 25, 25),
            Self::Pitch if from(Gfx12) => (4, 0, 15),
            Self::Pitch if from(Gfx10_3) => (4, 0, 13),
            Self::Pitch if generation == Gfx9 => (4, 13, 28),
            Self::Pitch if !from(Gfx9) => (4, 13, 26),
            Self::MinLod if from(Gfx12) => (5, 26, 31),
            Self::MinLod if from(Gfx11) => (5, 27, 31),
            Self::MinLod => (1, 8, 19),
            Self::MinLodHigh if from(Gfx11) => (6, 0, 6),
            Self::BorderSwizzle if from(Gfx10) => (3, 25, 27),
            Self::BorderSwizzle if from(Gfx9) => (4, 29, 31),
            _ => return None,
        };
        Some(Field::new(word, low, high))
    }
}

/// The shape of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ImageType {
    /// A row of texels. GFX9 has no such layout, so drivers describe it there as 2D.
    D1 = 8,
    /// A rectangle.
    D2 = 9,
    /// A volume.
    D3 = 10,
    /// One cube or several, each of six layers.
    Cube = 11,
    /// Layers of rows.
    D1Array = 12,
    /// Layers of rectangles.
    D2Array = 13,
    /// A rectangle with several samples to a texel.
    D2Multisample = 14,
    /// Layers of those.
    D2MultisampleArray = 15,
}

impl ImageType {
    /// Whether a texel has several samples, in which case there is only one level.
    pub const fn is_multisampled(self) -> bool {
        matches!(self, Self::D2Multisample | Self::D2MultisampleArray)
    }
}

/// The eight words through which a shader reaches an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageDescriptor {
    generation: Generation,
    words: [u32; 8],
}

impl ImageDescriptor {
    /// An image's address is a multiple of this.
    pub const ALIGNMENT: u64 = 256;

    /// A view of the first level and layer of an image whose `extent` is its width, height and
    /// depth.
    pub fn new(generation: Generation, address: u64, ty: ImageType, extent: [u32; 3]) -> Self {
        let [width, height, depth] = extent.map(|size| size.saturating_sub(1));
        let block = address / Self::ALIGNMENT;
        let image = Self::from_words(generation, [0; 8]);
        image
            .with(ImageField::AddressLow, block as u32)
            .with(ImageField::AddressHigh, (block >> u32::BITS) as u32)
            .with(ImageField::Type, ty as u32)
            .with(ImageField::Width, width)
            .with(ImageField::WidthHigh, width >> image.bits(ImageField::Width))
            .with(ImageField::Height, height)
            .with(ImageField::Depth, depth)
            .with(ImageField::ResourceLevel, 1)
    }

    /// Sets the format. One that the generation lacks leaves the image unbound.
    #[must_use]
    pub fn with_format(self, format: Format, swizzle: Swizzle) -> Self {
        self.with(ImageField::Format, format.image_code(self.generation).unwrap_or(0))
            .with(ImageField::Swizzle, swizzle.code())
    }

    /// Says which component holds red, green, blue and alpha in the format itself, whatever the view
    /// makes of those. A border colour is then stored as a texel would be, if the generation can.
    #[must_use]
    pub fn with_border_order(self, order: Swizzle) -> Self {
        let undoes = |border: &[Channel; 4]| {
            let mut sources = order.channels().into_iter().zip(Swizzle::XYZW.channels());
            sources.all(|(source, own)| source.component().is_none_or(|at| border[at] == own))
        };
        let code = BORDER_SWIZZLES.iter().position(undoes).unwrap_or(0);
        self.with(ImageField::BorderSwizzle, code as u32)
    }

    /// Shows these mip levels. The last is taken for the image's own last, unless
    /// [`with_level_count`](Self::with_level_count) says that it has more.
    #[must_use]
    pub fn with_levels(self, levels: RangeInclusive<u32>) -> Self {
        self.with(ImageField::BaseLevel, *levels.start())
            .with(ImageField::LastLevel, *levels.end())
            .with_level_count(levels.end().saturating_add(1))
    }

    /// Says that the image has at least this many mip levels, whichever the view shows.
    #[must_use]
    pub fn with_level_count(self, count: u32) -> Self {
        self.with(ImageField::MaxMip, count.saturating_sub(1).max(self.get(ImageField::MaxMip)))
            .with(ImageField::Pow2Pad, u32::from(count > 1) | self.get(ImageField::Pow2Pad))
    }

    /// Shows these layers. A view that is neither an array nor a cube shows only one.
    #[must_use]
    pub fn with_layers(self, layers: RangeInclusive<u32>) -> Self {
        if self.depth_is_pitch() && *layers.start() == 0 {
            return self;
        }
        self.with(ImageField::BaseLayer, *layers.start())
            .with(ImageField::LastLayer, *layers.end())
            .with(ImageField::Depth, *layers.end())
    }

    /// Gives each texel of a multisampled image this many samples, a power of two.
    #[must_use]
    pub fn with_samples(self, samples: u32) -> Self {
        let log2 = samples.max(1).ilog2();
        self.with(ImageField::BaseLevel, 0)
            .with(ImageField::LastLevel, log2)
            .with(ImageField::MaxMip, log2)
    }

    /// Sets the texels from one row to the next, if the view [has the field](ImageField::Pitch).
    #[must_use]
    pub fn with_pitch(self, texels: u32) -> Self {
        if self.has_pitch() { self.with(ImageField::Pitch, texels.saturating_sub(1)) } else { self }
    }

    /// Keeps sampling from the levels before this one, counted from the image's first.
    #[must_use]
    pub fn with_min_lod(self, lod: f32) -> Self {
        let low_bits = self.bits(ImageField::MinLod);
        let limit = (1 << (low_bits + self.bits(ImageField::MinLodHigh))) - 1;
        let lod = ((lod * LOD_ONE) as u32).min(limit);
        self.with(ImageField::MinLod, lod).with(ImageField::MinLodHigh, lod >> low_bits)
    }

    /// Sets a field, if the generation has it.
    #[must_use]
    pub fn with(mut self, field: ImageField, value: u32) -> Self {
        if let Some(field) = field.position(self.generation) {
            field.write(&mut self.words, value);
        }
        self
    }

    /// The descriptor that these registers hold.
    pub const fn from_words(generation: Generation, words: [u32; 8]) -> Self {
        Self { generation, words }
    }

    /// The words, in register order.
    pub const fn words(self) -> [u32; 8] {
        self.words
    }

    /// The bits of a field, or zero if the generation lacks it.
    pub fn get(self, field: ImageField) -> u32 {
        field.position(self.generation).map_or(0, |field| field.read(&self.words))
    }

    /// Where level 0 starts.
    pub fn address(self) -> u64 {
        let high = u64::from(self.get(ImageField::AddressHigh));
        (high << u32::BITS | u64::from(self.get(ImageField::AddressLow))) * Self::ALIGNMENT
    }

    /// The shape, unless the words describe no image.
    pub fn image_type(self) -> Option<ImageType> {
        use ImageType::*;
        [D1, D2, D3, Cube, D1Array, D2Array, D2Multisample, D2MultisampleArray]
            .into_iter()
            .find(|&ty| ty as u32 == self.get(ImageField::Type))
    }

    /// The format, if it is a valid one.
    pub fn format(self) -> Option<Format> {
        Format::from_image_code(self.generation, self.get(ImageField::Format))
    }

    /// Where the results of a load or a sample come from.
    pub fn swizzle(self) -> Swizzle {
        Swizzle::from_code(self.get(ImageField::Swizzle))
    }

    /// Which channel of a border colour each component of a texel takes, from GFX9 on.
    pub fn border_swizzle(self) -> Option<Swizzle> {
        let code = ImageField::BorderSwizzle.position(self.generation)?.read(&self.words);
        Some(BORDER_SWIZZLES.get(code as usize).copied().map_or(Swizzle::XYZW, Swizzle::new))
    }

    /// The width, height and depth of level 0. Only a 3D image has a depth above one.
    pub fn extent(self) -> [u32; 3] {
        let width = self.join(ImageField::Width, ImageField::WidthHigh);
        let is_volume = self.image_type() == Some(ImageType::D3);
        let depth = if is_volume { self.get(ImageField::Depth) } else { 0 };
        [width + 1, self.get(ImageField::Height) + 1, depth + 1]
    }

    /// The mip levels that the view shows.
    pub fn levels(self) -> RangeInclusive<u32> {
        if self.is_multisampled() {
            return 0..=0;
        }
        self.get(ImageField::BaseLevel)..=self.get(ImageField::LastLevel)
    }

    /// The layers that the view shows.
    pub fn layers(self) -> RangeInclusive<u32> {
        if self.image_type() == Some(ImageType::D3) || self.depth_is_pitch() {
            return 0..=0;
        }
        self.get(ImageField::BaseLayer)..=self.get(ImageField::LastLayer)
    }

    /// The number of samples in a texel.
    pub fn samples(self) -> u32 {
        if self.is_multisampled() { 1 << self.get(ImageField::LastLevel) } else { 1 }
    }

    /// Whether the image has several mip levels, whichever the view shows.
    pub fn is_mipmapped(self) -> bool {
        let fields = [ImageField::LastLevel, ImageField::MaxMip, ImageField::Pow2Pad];
        !self.is_multisampled() && fields.into_iter().any(|field| self.get(field) != 0)
    }

    /// The texels from one row of level 0 to the next: at least the width.
    pub fn pitch(self) -> u32 {
        let given = if self.has_pitch() { self.get(ImageField::Pitch) + 1 } else { 0 };
        given.max(self.extent()[0])
    }

    /// The least level that sampling reads, counted from the image's first.
    pub fn min_lod(self) -> f32 {
        self.join(ImageField::MinLod, ImageField::MinLodHigh) as f32 / LOD_ONE
    }

    fn has_pitch(self) -> bool {
        self.generation < Gfx10 || self.depth_is_pitch()
    }

    fn depth_is_pitch(self) -> bool {
        use ImageType::{D1, D2, D2Multisample};
        self.generation >= Gfx10_3
            && matches!(self.image_type(), Some(D1 | D2 | D2Multisample))
            && self.get(ImageField::BaseLayer) == 0
    }

    fn is_multisampled(self) -> bool {
        self.image_type().is_some_and(ImageType::is_multisampled)
    }

    /// A value that is split between two fields.
    fn join(self, low: ImageField, high: ImageField) -> u32 {
        self.get(low) | self.get(high) << self.bits(low)
    }

    fn bits(self, field: ImageField) -> u32 {
        field.position(self.generation).map_or(0, Field::bits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::descriptor::{DataFormat, NumberFormat};

    fn example(generation: Generation) -> ImageDescriptor {
        ImageDescriptor::new(generation, 0x1234_5678_9a00, ImageType::D2Array, [1000, 600, 1])
            .with_format(Format::new(DataFormat::D8_8_8_8, NumberFormat::Unorm), Swizzle::XYZW)
            .with_levels(1..=9)
            .with_layers(2..=6)
    }

    #[test]
    fn words_follow_the_register_layouts() {
        let gfx8 = [0x3456_789a, 0x00a0_0012, 0x0095_c3e7, 0xd209_1fac, 6, 0xc002, 0, 0];
        assert_eq!(example(Generation::Gfx8).words(), gfx8);
        let gfx10 = [0x3456_789a, 0xc380_0012, 0x8095_c0f9, 0xd009_1fac, 0x2_0006, 0x90, 0, 0];
        assert_eq!(example(Gfx10).words(), gfx10);
    }

    #[test]
    fn fields_read_back() {
        for generation in [Generation::Gfx6, Gfx9, Gfx10, Gfx11, Gfx12] {
            let image = example(generation);
            assert_eq!((image.address(), image.extent()), (0x1234_5678_9a00, [1000, 600, 1]));
            assert_eq!((image.levels(), image.layers(), image.samples()), (1..=9, 2..=6, 1));
            assert_eq!(image.format().map(Format::data), Some(DataFormat::D8_8_8_8));
            assert_eq!(image.with_min_lod(2.75).min_lod(), 2.75);
        }
    }

    #[test]
    fn a_border_swizzle_undoes_the_order_of_its_format() {
        use Channel::{One, W, X, Y, Z, Zero};
        let orders =
            [[X, Y, Z, One], [W, Z, Y, X], [Y, Z, W, X], [Z, Y, X, W], [Zero, Zero, Zero, X]];
        let code = |order| {
            example(Gfx10).with_border_order(Swizzle::new(order)).get(ImageField::BorderSwizzle)
        };
        assert_eq!(orders.map(code), [0, 2, 3, 4, 2]);
        assert_eq!(example(Generation::Gfx8).border_swizzle(), None);
    }

    #[test]
    fn a_view_of_the_first_level_knows_of_the_others() {
        for generation in [Generation::Gfx6, Gfx9, Gfx10, Gfx11, Gfx12] {
            let image = ImageDescriptor::new(generation, 0, ImageType::D2, [8, 8, 1]);
            assert!(!image.with_levels(0..=0).is_mipmapped());
            assert!(image.with_level_count(3).with_levels(0..=0).is_mipmapped());
        }
    }

    #[test]
    fn a_pitch_and_a_layer_are_told_apart() {
        for generation in [Generation::Gfx6, Gfx9, Gfx10, Gfx10_3, Gfx12] {
            let image = ImageDescriptor::new(generation, 0, ImageType::D2, [8, 8, 1]);
            let (padded, layer) =
                (image.with_pitch(64).with_layers(0..=0), image.with_layers(20..=20));
            assert_eq!(padded.pitch(), if generation == Gfx10 { 8 } else { 64 });
            assert_eq!((padded.layers(), layer.layers(), layer.pitch()), (0..=0, 20..=20, 8));
        }
    }
}
