//! The view types and formats of images.

use spirv::{Dim, ImageFormat};

use crate::scalar::ScalarType;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Image {
    pub(crate) view_type: ViewType,
    pub(crate) format: Format,
    /// Along each coordinate, so layers and faces count as the last axis.
    pub(crate) extent: [u32; 3],
    pub(crate) is_storage: bool,
}

impl Image {
    /// How many channels all its texels have.
    pub(crate) fn channels(self) -> usize {
        self.extent.iter().product::<u32>() as usize * self.format.channels
    }
}

/// An image view's type: its dimensions, and whether it is an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ViewType {
    Buffer,
    D1,
    D1Array,
    D2,
    D2Array,
    D3,
    Cube,
}

impl ViewType {
    pub(crate) const ALL: [Self; 7] =
        [Self::Buffer, Self::D1, Self::D1Array, Self::D2, Self::D2Array, Self::D3, Self::Cube];

    /// The operands `Dim` and `Arrayed` of its type.
    pub(crate) fn operands(self) -> [u32; 2] {
        let dim = match self {
            Self::Buffer => Dim::DimBuffer,
            Self::D1 | Self::D1Array => Dim::Dim1D,
            Self::D2 | Self::D2Array => Dim::Dim2D,
            Self::D3 => Dim::Dim3D,
            Self::Cube => Dim::DimCube,
        };
        [dim as u32, self.is_array().into()]
    }

    pub(crate) fn is_array(self) -> bool {
        matches!(self, Self::D1Array | Self::D2Array)
    }

    /// How many coordinates a position within a layer has.
    pub(crate) fn dimensions(self) -> usize {
        self.axes() - usize::from(self.is_array())
    }

    /// How many integers name a texel.
    pub(crate) fn axes(self) -> usize {
        match self {
            Self::Buffer | Self::D1 => 1,
            Self::D1Array | Self::D2 => 2,
            Self::D2Array | Self::D3 | Self::Cube => 3,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    pub(crate) name: ImageFormat,
    pub(crate) channels: usize,
    pub(crate) encoding: Encoding,
}

/// How a channel is stored, and in how many bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Unsigned(u32),
    Float(u32),
    Normalized(u32),
    /// A float of 32 bits, which a sample compares with a reference.
    Depth,
}

impl Format {
    pub(crate) const RGBA8: Self = Self::new(ImageFormat::Rgba8, 4, Encoding::Normalized(8));
    pub(crate) const RGBA32F: Self = Self::new(ImageFormat::Rgba32f, 4, Encoding::Float(32));

    pub(crate) const DEPTH: Self = Self::new(ImageFormat::Unknown, 1, Encoding::Depth);

    /// Those that a storage image can have.
    pub(crate) const ALL: [Self; 11] = [
        Self::new(ImageFormat::R32ui, 1, Encoding::Unsigned(32)),
        Self::new(ImageFormat::R64ui, 1, Encoding::Unsigned(64)),
        Self::new(ImageFormat::R32f, 1, Encoding::Float(32)),
        Self::new(ImageFormat::R8ui, 1, Encoding::Unsigned(8)),
        Self::new(ImageFormat::Rg16ui, 2, Encoding::Unsigned(16)),
        Self::new(ImageFormat::Rg32f, 2, Encoding::Float(32)),
        Self::new(ImageFormat::Rgba8ui, 4, Encoding::Unsigned(8)),
        Self::new(ImageFormat::Rgba32ui, 4, Encoding::Unsigned(32)),
        Self::new(ImageFormat::Rgba16f, 4, Encoding::Float(16)),
        Self::RGBA32F,
        Self::RGBA8,
    ];

    const fn new(name: ImageFormat, channels: usize, encoding: Encoding) -> Self {
        Self { name, channels, encoding }
    }

    /// The type of a channel in memory.
    pub(crate) fn stored(self) -> ScalarType {
        match self.encoding {
            Encoding::Unsigned(width) | Encoding::Normalized(width) => ScalarType::Int(width),
            Encoding::Float(width) => ScalarType::Float(width),
            Encoding::Depth => ScalarType::Float(32),
        }
    }

    /// The type of a channel in a shader.
    pub(crate) fn sampled(self) -> ScalarType {
        match self.encoding {
            Encoding::Unsigned(width) => ScalarType::Int(width.max(32)),
            Encoding::Float(_) | Encoding::Normalized(_) | Encoding::Depth => ScalarType::Float(32),
        }
    }
}
