//! Vulkan's formats, and what they are to the hardware.
//!
//! The [`table`] gives each an [`Encoding`]. All else follows from that: its descriptors, its vertex
//! fetch, and its [`features`].

mod features;
mod table;

use std::fmt;

pub use features::FormatFeatures;
use lanefold_emu::Codec;
use lanefold_isa::Generation;
use lanefold_isa::descriptor::{self as hardware, Channel, DataFormat, NumberFormat, Swizzle};
use lanefold_object::{ChannelLayout, NumericFormat, VertexFormat};
pub use table::Format;

/// One part of what a format holds. Depth and stencil lie in separate planes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Aspect {
    /// The colour.
    Color,
    /// The depth.
    Depth,
    /// The stencil value.
    Stencil,
}

#[derive(Clone, Copy)]
enum Encoding {
    Color(DataFormat, NumberFormat, Order),
    /// One integer, which the hardware takes for two of 32 bits.
    Integer64(NumberFormat),
    /// So many channels, which only a vertex shader can fetch, and only piece by piece.
    Attribute(ChannelLayout, u32, NumberFormat, Order),
    Depth(DataFormat, NumberFormat),
    Stencil,
    DepthStencil(DataFormat, NumberFormat),
}

/// The channels that a texel's components are, from its lowest bits up.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Rgba,
    Bgra,
    Abgr,
    Argb,
    /// Its alpha is ignored.
    Rgb,
    /// It has only an alpha.
    A,
}

impl Order {
    fn swizzle(self, data: DataFormat) -> Swizzle {
        let [x, y, z, w] = Swizzle::natural(data).channels();
        Swizzle::new(match self {
            Self::Rgba => [x, y, z, w],
            Self::Bgra => [z, y, x, w],
            Self::Abgr => [w, z, y, x],
            Self::Argb => [y, z, w, x],
            Self::Rgb => [x, y, z, Channel::One],
            Self::A => [Channel::Zero, Channel::Zero, Channel::Zero, x],
        })
    }
}

/// One aspect of a format, as a descriptor states it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TexelFormat {
    pub(crate) format: hardware::Format,
    pub(crate) swizzle: Swizzle,
}

impl TexelFormat {
    fn new(data: DataFormat, number: NumberFormat, order: Order) -> Self {
        Self { format: hardware::Format::new(data, number), swizzle: order.swizzle(data) }
    }

    pub(crate) fn data(self) -> DataFormat {
        self.format.data()
    }

    pub(crate) fn codec(self) -> Codec {
        Codec::new(self.format, self.swizzle)
    }
}

impl Format {
    /// The format with this name, without `VK_FORMAT_`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|format| format.name() == name)
    }

    /// Its `VkFormat` number.
    pub const fn number(self) -> u32 {
        self as u32
    }

    /// What it holds: a colour, or else a depth, a stencil value or both.
    pub const fn aspects(self) -> &'static [Aspect] {
        match self.encoding() {
            Encoding::Color(..) | Encoding::Integer64(_) | Encoding::Attribute(..) => {
                &[Aspect::Color]
            }
            Encoding::Depth(..) => &[Aspect::Depth],
            Encoding::Stencil => &[Aspect::Stencil],
            Encoding::DepthStencil(..) => &[Aspect::Depth, Aspect::Stencil],
        }
    }

    /// The bytes of one texel or compressed block, in all its planes together.
    pub fn block_bytes(self) -> u32 {
        self.aspects().iter().filter_map(|&aspect| self.aspect_bytes(aspect)).sum()
    }

    /// The bytes of one aspect of a texel or block, in an image and in a copy to a buffer.
    pub fn aspect_bytes(self, aspect: Aspect) -> Option<u32> {
        match (self.encoding(), aspect) {
            (Encoding::Attribute(layout, channels, ..), Aspect::Color) => {
                Some(channels * layout.channel_bytes()?)
            }
            _ => Some(self.texel(aspect)?.data().bytes()),
        }
    }

    /// The width and height of a block, in texels.
    pub fn block_extent(self) -> [u32; 2] {
        self.color_texel().map_or([1, 1], |texel| texel.data().block_extent())
    }

    /// Whether a block holds several texels.
    pub fn is_compressed(self) -> bool {
        self.block_extent() != [1, 1]
    }

    pub(crate) fn texel(self, aspect: Aspect) -> Option<TexelFormat> {
        use Encoding::{Color, Depth, DepthStencil, Integer64, Stencil};
        Some(match (self.encoding(), aspect) {
            (Color(data, number, order), Aspect::Color) => TexelFormat::new(data, number, order),
            (Integer64(number), Aspect::Color) => TexelFormat {
                format: hardware::Format::new(DataFormat::D32_32, number),
                // A load gives the two halves of the texel, and then those of an alpha of one.
                swizzle: Swizzle::new([Channel::X, Channel::Y, Channel::One, Channel::Zero]),
            },
            (Depth(data, number) | DepthStencil(data, number), Aspect::Depth) => {
                TexelFormat::new(data, number, Order::Rgba)
            }
            (Stencil | DepthStencil(..), Aspect::Stencil) => {
                TexelFormat::new(DataFormat::D8, NumberFormat::Uint, Order::Rgba)
            }
            _ => return None,
        })
    }

    pub(crate) fn color_texel(self) -> Option<TexelFormat> {
        self.texel(Aspect::Color)
    }

    /// What it is in a texel buffer, if the generation's buffers have it.
    pub(crate) fn buffer_texel(self, generation: Generation) -> Option<TexelFormat> {
        self.color_texel().filter(|texel| texel.format.buffer_code(generation).is_some())
    }

    /// What it is as an attribute, if the compiler can fetch it.
    pub(crate) fn vertex_format(self) -> Option<VertexFormat> {
        let (layout, channels, number, order) = match self.encoding() {
            Encoding::Attribute(layout, channels, number, order) => {
                (layout, channels, number, order)
            }
            Encoding::Integer64(number) => (ChannelLayout::Bits64, 1, number, Order::Rgba),
            Encoding::Color(.., Order::A) => return None,
            Encoding::Color(data, number, order) => {
                let layout = match data.widths() {
                    [8, ..] => ChannelLayout::Bits8,
                    [16, ..] => ChannelLayout::Bits16,
                    [32, ..] => ChannelLayout::Bits32,
                    [10, 10, 10, 2] => ChannelLayout::Packed10_10_10_2,
                    [11, 11, 10] => ChannelLayout::Packed11_11_10,
                    _ => return None,
                };
                (layout, data.components() as u32, number, order)
            }
            Encoding::Depth(..) | Encoding::Stencil | Encoding::DepthStencil(..) => return None,
        };
        let numeric = match number {
            NumberFormat::Unorm => NumericFormat::Unorm,
            NumberFormat::Snorm => NumericFormat::Snorm,
            NumberFormat::Uscaled => NumericFormat::Uscaled,
            NumberFormat::Sscaled => NumericFormat::Sscaled,
            NumberFormat::Uint => NumericFormat::Uint,
            NumberFormat::Sint => NumericFormat::Sint,
            NumberFormat::Float => NumericFormat::Float,
            _ => return None,
        };
        let mut format = VertexFormat::new(layout, channels, numeric);
        format.bgra = order == Order::Bgra;
        Some(format)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
