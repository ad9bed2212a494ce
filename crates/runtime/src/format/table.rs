//! Each format's name and number in Vulkan, and how the hardware holds it.

use lanefold_isa::descriptor::DataFormat::*;
use lanefold_isa::descriptor::NumberFormat::*;
use lanefold_object::ChannelLayout::{Bits8, Bits16, Bits64};

use super::Encoding::{self, *};
use super::Order::*;

macro_rules! formats {
    ($($name:ident = $number:literal: $encoding:expr,)*) => {
        /// The format of texels or of a vertex attribute, by its name in Vulkan.
        ///
        /// These are all that the hardware has some use for. [`features`](Self::features) tells
        /// which uses.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #[allow(missing_docs, non_camel_case_types, reason = "these are Vulkan's names")]
        pub enum Format {
            $($name = $number,)*
        }

        impl Format {
            /// Every format, by rising number.
            pub fn all() -> impl Iterator<Item = Self> + Clone {
                [$(Self::$name),*].into_iter()
            }

            /// The format with this `VkFormat` number.
            pub const fn from_number(number: u32) -> Option<Self> {
                match number {
                    $($number => Some(Self::$name),)*
                    _ => None,
                }
            }

            /// Its name, without `VK_FORMAT_`.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)*
                }
            }

            pub(super) const fn encoding(self) -> Encoding {
                match self {
                    $(Self::$name => $encoding,)*
                }
            }
        }
    };
}

formats! {
    R4G4B4A4_UNORM_PACK16 = 2: Color(D4_4_4_4, Unorm, Abgr),
    B4G4R4A4_UNORM_PACK16 = 3: Color(D4_4_4_4, Unorm, Argb),
    R5G6B5_UNORM_PACK16 = 4: Color(D5_6_5, Unorm, Bgra),
    B5G6R5_UNORM_PACK16 = 5: Color(D5_6_5, Unorm, Rgba),
    R5G5B5A1_UNORM_PACK16 = 6: Color(D5_5_5_1, Unorm, Abgr),
    B5G5R5A1_UNORM_PACK16 = 7: Color(D5_5_5_1, Unorm, Argb),
    A1R5G5B5_UNORM_PACK16 = 8: Color(D1_5_5_5, Unorm, Bgra),
    R8_UNORM = 9: Color(D8, Unorm, Rgba),
    R8_SNORM = 10: Color(D8, Snorm, Rgba),
    R8_USCALED = 11: Color(D8, Uscaled, Rgba),
    R8_SSCALED = 12: Color(D8, Sscaled, Rgba),
    R8_UINT = 13: Color(D8, Uint, Rgba),
    R8_SINT = 14: Color(D8, Sint, Rgba),
    R8_SRGB = 15: Color(D8, Srgb, Rgba),
    R8G8_UNORM = 16: Color(D8_8, Unorm, Rgba),
    R8G8_SNORM = 17: Color(D8_8, Snorm, Rgba),
    R8G8_USCALED = 18: Color(D8_8, Uscaled, Rgba),
    R8G8_SSCALED = 19: Color(D8_8, Sscaled, Rgba),
    R8G8_UINT = 20: Color(D8_8, Uint, Rgba),
    R8G8_SINT = 21: Color(D8_8, Sint, Rgba),
    R8G8_SRGB = 22: Color(D8_8, Srgb, Rgba),
    R8G8B8_UNORM = 23: Attribute(Bits8, 3, Unorm, Rgba),
    R8G8B8_SNORM = 24: Attribute(Bits8, 3, Snorm, Rgba),
    R8G8B8_USCALED = 25: Attribute(Bits8, 3, Uscaled, Rgba),
    R8G8B8_SSCALED = 26: Attribute(Bits8, 3, Sscaled, Rgba),
    R8G8B8_UINT = 27: Attribute(Bits8, 3, Uint, Rgba),
    R8G8B8_SINT = 28: Attribute(Bits8, 3, Sint, Rgba),
    B8G8R8_UNORM = 30: Attribute(Bits8, 3, Unorm, Bgra),
    B8G8R8_SNORM = 31: Attribute(Bits8, 3, Snorm, Bgra),
    B8G8R8_USCALED = 32: Attribute(Bits8, 3, Uscaled, Bgra),
    B8G8R8_SSCALED = 33: Attribute(Bits8, 3, Sscaled, Bgra),
    B8G8R8_UINT = 34: Attribute(Bits8, 3, Uint, Bgra),
    B8G8R8_SINT = 35: Attribute(Bits8, 3, Sint, Bgra),
    R8G8B8A8_UNORM = 37: Color(D8_8_8_8, Unorm, Rgba),
    R8G8B8A8_SNORM = 38: Color(D8_8_8_8, Snorm, Rgba),
    R8G8B8A8_USCALED = 39: Color(D8_8_8_8, Uscaled, Rgba),
    R8G8B8A8_SSCALED = 40: Color(D8_8_8_8, Sscaled, Rgba),
    R8G8B8A8_UINT = 41: Color(D8_8_8_8, Uint, Rgba),
    R8G8B8A8_SINT = 42: Color(D8_8_8_8, Sint, Rgba),
    R8G8B8A8_SRGB = 43: Color(D8_8_8_8, Srgb, Rgba),
    B8G8R8A8_UNORM = 44: Color(D8_8_8_8, Unorm, Bgra),
    B8G8R8A8_SNORM = 45: Color(D8_8_8_8, Snorm, Bgra),
    B8G8R8A8_USCALED = 46: Color(D8_8_8_8, Uscaled, Bgra),
    B8G8R8A8_SSCALED = 47: Color(D8_8_8_8, Sscaled, Bgra),
    B8G8R8A8_UINT = 48: Color(D8_8_8_8, Uint, Bgra),
    B8G8R8A8_SINT = 49: Color(D8_8_8_8, Sint, Bgra),
    B8G8R8A8_SRGB = 50: Color(D8_8_8_8, Srgb, Bgra),
    A8B8G8R8_UNORM_PACK32 = 51: Color(D8_8_8_8, Unorm, Rgba),
    A8B8G8R8_SNORM_PACK32 = 52: Color(D8_8_8_8, Snorm, Rgba),
    A8B8G8R8_USCALED_PACK32 = 53: Color(D8_8_8_8, Uscaled, Rgba),
    A8B8G8R8_SSCALED_PACK32 = 54: Color(D8_8_8_8, Sscaled, Rgba),
    A8B8G8R8_UINT_PACK32 = 55: Color(D8_8_8_8, Uint, Rgba),
    A8B8G8R8_SINT_PACK32 = 56: Color(D8_8_8_8, Sint, Rgba),
    A8B8G8R8_SRGB_PACK32 = 57: Color(D8_8_8_8, Srgb, Rgba),
    A2R10G10B10_UNORM_PACK32 = 58: Color(D2_10_10_10, Unorm, Bgra),
    A2R10G10B10_SNORM_PACK32 = 59: Color(D2_10_10_10, Snorm, Bgra),
    A2R10G10B10_USCALED_PACK32 = 60: Color(D2_10_10_10, Uscaled, Bgra),
    A2R10G10B10_SSCALED_PACK32 = 61: Color(D2_10_10_10, Sscaled, Bgra),
    A2R10G10B10_UINT_PACK32 = 62: Color(D2_10_10_10, Uint, Bgra),
    A2R10G10B10_SINT_PACK32 = 63: Color(D2_10_10_10, Sint, Bgra),
    A2B10G10R10_UNORM_PACK32 = 64: Color(D2_10_10_10, Unorm, Rgba),
    A2B10G10R10_SNORM_PACK32 = 65: Color(D2_10_10_10, Snorm, Rgba),
    A2B10G10R10_USCALED_PACK32 = 66: Color(D2_10_10_10, Uscaled, Rgba),
    A2B10G10R10_SSCALED_PACK32 = 67: Color(D2_10_10_10, Sscaled, Rgba),
    A2B10G10R10_UINT_PACK32 = 68: Color(D2_10_10_10, Uint, Rgba),
    A2B10G10R10_SINT_PACK32 = 69: Color(D2_10_10_10, Sint, Rgba),
    R16_UNORM = 70: Color(D16, Unorm, Rgba),
    R16_SNORM = 71: Color(D16, Snorm, Rgba),
    R16_USCALED = 72: Color(D16, Uscaled, Rgba),
    R16_SSCALED = 73: Color(D16, Sscaled, Rgba),
    R16_UINT = 74: Color(D16, Uint, Rgba),
    R16_SINT = 75: Color(D16, Sint, Rgba),
    R16_SFLOAT = 76: Color(D16, Float, Rgba),
    R16G16_UNORM = 77: Color(D16_16, Unorm, Rgba),
    R16G16_SNORM = 78: Color(D16_16, Snorm, Rgba),
    R16G16_USCALED = 79: Color(D16_16, Uscaled, Rgba),
    R16G16_SSCALED = 80: Color(D16_16, Sscaled, Rgba),
    R16G16_UINT = 81: Color(D16_16, Uint, Rgba),
    R16G16_SINT = 82: Color(D16_16, Sint, Rgba),
    R16G16_SFLOAT = 83: Color(D16_16, Float, Rgba),
    R16G16B16_UNORM = 84: Attribute(Bits16, 3, Unorm, Rgba),
    R16G16B16_SNORM = 85: Attribute(Bits16, 3, Snorm, Rgba),
    R16G16B16_USCALED = 86: Attribute(Bits16, 3, Uscaled, Rgba),
    R16G16B16_SSCALED = 87: Attribute(Bits16, 3, Sscaled, Rgba),
    R16G16B16_UINT = 88: Attribute(Bits16, 3, Uint, Rgba),
    R16G16B16_SINT = 89: Attribute(Bits16, 3, Sint, Rgba),
    R16G16B16_SFLOAT = 90: Attribute(Bits16, 3, Float, Rgba),
    R16G16B16A16_UNORM = 91: Color(D16_16_16_16, Unorm, Rgba),
    R16G16B16A16_SNORM = 92: Color(D16_16_16_16, Snorm, Rgba),
    R16G16B16A16_USCALED = 93: Color(D16_16_16_16, Uscaled, Rgba),
    R16G16B16A16_SSCALED = 94: Color(D16_16_16_16, Sscaled, Rgba),
    R16G16B16A16_UINT = 95: Color(D16_16_16_16, Uint, Rgba),
    R16G16B16A16_SINT = 96: Color(D16_16_16_16, Sint, Rgba),
    R16G16B16A16_SFLOAT = 97: Color(D16_16_16_16, Float, Rgba),
    R32_UINT = 98: Color(D32, Uint, Rgba),
    R32_SINT = 99: Color(D32, Sint, Rgba),
    R32_SFLOAT = 100: Color(D32, Float, Rgba),
    R32G32_UINT = 101: Color(D32_32, Uint, Rgba),
    R32G32_SINT = 102: Color(D32_32, Sint, Rgba),
    R32G32_SFLOAT = 103: Color(D32_32, Float, Rgba),
    R32G32B32_UINT = 104: Color(D32_32_32, Uint, Rgba),
    R32G32B32_SINT = 105: Color(D32_32_32, Sint, Rgba),
    R32G32B32_SFLOAT = 106: Color(D32_32_32, Float, Rgba),
    R32G32B32A32_UINT = 107: Color(D32_32_32_32, Uint, Rgba),
    R32G32B32A32_SINT = 108: Color(D32_32_32_32, Sint, Rgba),
    R32G32B32A32_SFLOAT = 109: Color(D32_32_32_32, Float, Rgba),
    R64_UINT = 110: Integer64(Uint),
    R64_SINT = 111: Integer64(Sint),
    R64_SFLOAT = 112: Attribute(Bits64, 1, Float, Rgba),
    R64G64_UINT = 113: Attribute(Bits64, 2, Uint, Rgba),
    R64G64_SINT = 114: Attribute(Bits64, 2, Sint, Rgba),
    R64G64_SFLOAT = 115: Attribute(Bits64, 2, Float, Rgba),
    R64G64B64_UINT = 116: Attribute(Bits64, 3, Uint, Rgba),
    R64G64B64_SINT = 117: Attribute(Bits64, 3, Sint, Rgba),
    R64G64B64_SFLOAT = 118: Attribute(Bits64, 3, Float, Rgba),
    R64G64B64A64_UINT = 119: Attribute(Bits64, 4, Uint, Rgba),
    R64G64B64A64_SINT = 120: Attribute(Bits64, 4, Sint, Rgba),
    R64G64B64A64_SFLOAT = 121: Attribute(Bits64, 4, Float, Rgba),
    B10G11R11_UFLOAT_PACK32 = 122: Color(D10_11_11, Float, Rgba),
    E5B9G9R9_UFLOAT_PACK32 = 123: Color(D5_9_9_9, Float, Rgba),
    D16_UNORM = 124: Depth(D16, Unorm),
    X8_D24_UNORM_PACK32 = 125: Depth(D8_24, Unorm),
    D32_SFLOAT = 126: Depth(D32, Float),
    S8_UINT = 127: Stencil,
    D16_UNORM_S8_UINT = 128: DepthStencil(D16, Unorm),
    D24_UNORM_S8_UINT = 129: DepthStencil(D8_24, Unorm),
    D32_SFLOAT_S8_UINT = 130: DepthStencil(D32, Float),
    BC1_RGB_UNORM_BLOCK = 131: Color(Bc1, Unorm, Rgb),
    BC1_RGB_SRGB_BLOCK = 132: Color(Bc1, Srgb, Rgb),
    BC1_RGBA_UNORM_BLOCK = 133: Color(Bc1, Unorm, Rgba),
    BC1_RGBA_SRGB_BLOCK = 134: Color(Bc1, Srgb, Rgba),
    BC2_UNORM_BLOCK = 135: Color(Bc2, Unorm, Rgba),
    BC2_SRGB_BLOCK = 136: Color(Bc2, Srgb, Rgba),
    BC3_UNORM_BLOCK = 137: Color(Bc3, Unorm, Rgba),
    BC3_SRGB_BLOCK = 138: Color(Bc3, Srgb, Rgba),
    BC4_UNORM_BLOCK = 139: Color(Bc4, Unorm, Rgba),
    BC4_SNORM_BLOCK = 140: Color(Bc4, Snorm, Rgba),
    BC5_UNORM_BLOCK = 141: Color(Bc5, Unorm, Rgba),
    BC5_SNORM_BLOCK = 142: Color(Bc5, Snorm, Rgba),
    BC6H_UFLOAT_BLOCK = 143: Color(Bc6, Unorm, Rgba),
    BC6H_SFLOAT_BLOCK = 144: Color(Bc6, Snorm, Rgba),
    BC7_UNORM_BLOCK = 145: Color(Bc7, Unorm, Rgba),
    BC7_SRGB_BLOCK = 146: Color(Bc7, Srgb, Rgba),
    A4R4G4B4_UNORM_PACK16 = 1_000_340_000: Color(D4_4_4_4, Unorm, Bgra),
    A4B4G4R4_UNORM_PACK16 = 1_000_340_001: Color(D4_4_4_4, Unorm, Rgba),
    A1B5G5R5_UNORM_PACK16 = 1_000_470_000: Color(D1_5_5_5, Unorm, Rgba),
    A8_UNORM = 1_000_470_001: Color(D8, Unorm, A),
}
