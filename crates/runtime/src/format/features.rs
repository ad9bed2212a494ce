//! What a chip can do with each format.

use lanefold_isa::descriptor::{DataFormat, NumberFormat};
use lanefold_isa::{Generation, Target};

use super::{Encoding, Format};

bitflags::bitflags! {
    /// What a format can be used for. The bits are those of `VkFormatFeatureFlags2`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct FormatFeatures: u64 {
        /// An image can be sampled.
        const SAMPLED_IMAGE = 1 << 0;
        /// An image can be loaded from and stored to.
        const STORAGE_IMAGE = 1 << 1;
        /// A storage image has atomics.
        const STORAGE_IMAGE_ATOMIC = 1 << 2;
        /// A texel buffer can be fetched from.
        const UNIFORM_TEXEL_BUFFER = 1 << 3;
        /// A texel buffer can be loaded from and stored to.
        const STORAGE_TEXEL_BUFFER = 1 << 4;
        /// A storage texel buffer has atomics.
        const STORAGE_TEXEL_BUFFER_ATOMIC = 1 << 5;
        /// A vertex attribute can have it.
        const VERTEX_BUFFER = 1 << 6;
        /// An image can be a colour attachment.
        const COLOR_ATTACHMENT = 1 << 7;
        /// A colour attachment can be blended into.
        const COLOR_ATTACHMENT_BLEND = 1 << 8;
        /// An image can be a depth or stencil attachment.
        const DEPTH_STENCIL_ATTACHMENT = 1 << 9;
        /// An image can be the source of a blit.
        const BLIT_SRC = 1 << 10;
        /// An image can be the destination of a blit.
        const BLIT_DST = 1 << 11;
        /// Sampling and blits can filter linearly.
        const SAMPLED_IMAGE_FILTER_LINEAR = 1 << 12;
        /// An image can be copied from.
        const TRANSFER_SRC = 1 << 14;
        /// An image can be copied to.
        const TRANSFER_DST = 1 << 15;
        /// A filter can take the least or the greatest of its texels.
        const SAMPLED_IMAGE_FILTER_MINMAX = 1 << 16;
        /// A shader can load from storage without naming the format.
        const STORAGE_READ_WITHOUT_FORMAT = 1 << 31;
        /// A shader can store without naming the format.
        const STORAGE_WRITE_WITHOUT_FORMAT = 1 << 32;
        /// Sampling can compare with a reference depth.
        const SAMPLED_IMAGE_DEPTH_COMPARISON = 1 << 33;
    }
}

type Features = FormatFeatures;

const SAMPLED: Features =
    Features::SAMPLED_IMAGE.union(Features::TRANSFER_SRC).union(Features::TRANSFER_DST);
const WITHOUT_FORMAT: Features =
    Features::STORAGE_READ_WITHOUT_FORMAT.union(Features::STORAGE_WRITE_WITHOUT_FORMAT);

impl Format {
    /// What a driver for `target` offers for images of this format. There is only one tiling.
    pub fn features(self, target: Target) -> FormatFeatures {
        let minmax =
            when(target.generation() >= Generation::Gfx7, Features::SAMPLED_IMAGE_FILTER_MINMAX);
        let depth_stencil = SAMPLED | Features::BLIT_SRC;
        let rendered = Features::DEPTH_STENCIL_ATTACHMENT | Features::BLIT_DST;
        match self.encoding() {
            Encoding::Attribute(..)
            | Encoding::Color(DataFormat::D32_32_32, ..)
            | Encoding::Color(_, NumberFormat::Uscaled | NumberFormat::Sscaled, _) => {
                Features::empty()
            }
            Encoding::Color(data, number, _) => {
                let is_writable = !data.is_compressed() && data != DataFormat::D5_9_9_9;
                let (is_float, is_srgb) = (!number.is_integer(), number == NumberFormat::Srgb);
                SAMPLED
                    | Features::BLIT_SRC
                    | when(is_float, Features::SAMPLED_IMAGE_FILTER_LINEAR | minmax)
                    | when(is_writable, Features::COLOR_ATTACHMENT | Features::BLIT_DST)
                    | when(is_writable && is_float, Features::COLOR_ATTACHMENT_BLEND)
                    | when(is_writable && !is_srgb, Features::STORAGE_IMAGE | WITHOUT_FORMAT)
                    | when(self.has_atomics(), Features::STORAGE_IMAGE_ATOMIC)
            }
            Encoding::Integer64(_) => {
                SAMPLED | Features::STORAGE_IMAGE | Features::STORAGE_IMAGE_ATOMIC | WITHOUT_FORMAT
            }
            Encoding::Depth(data, _) | Encoding::DepthStencil(data, _) => {
                // The depth block of GFX12 has no 24-bit format.
                let renders = data != DataFormat::D8_24 || target.generation() < Generation::Gfx12;
                depth_stencil
                    | when(renders, rendered)
                    | Features::SAMPLED_IMAGE_FILTER_LINEAR
                    | Features::SAMPLED_IMAGE_DEPTH_COMPARISON
                    | minmax
            }
            Encoding::Stencil => depth_stencil | rendered,
        }
    }

    /// What a driver for `target` offers for buffers of this format.
    pub fn buffer_features(self, target: Target) -> FormatFeatures {
        let texel = self.buffer_texel(target.generation());
        let texel = texel.filter(|texel| {
            !matches!(texel.format.number(), NumberFormat::Uscaled | NumberFormat::Sscaled)
        });
        let is_stored = texel.is_some_and(|texel| texel.data() != DataFormat::D32_32_32);
        let is_fetched = texel.is_some() && !matches!(self.encoding(), Encoding::Integer64(_));
        when(self.vertex_format().is_some(), Features::VERTEX_BUFFER)
            | when(is_fetched, Features::UNIFORM_TEXEL_BUFFER)
            | when(is_stored, Features::STORAGE_TEXEL_BUFFER | WITHOUT_FORMAT)
            | when(self.has_atomics(), Features::STORAGE_TEXEL_BUFFER_ATOMIC)
    }

    fn has_atomics(self) -> bool {
        matches!(self.encoding(), Encoding::Color(DataFormat::D32, ..) | Encoding::Integer64(_))
    }
}

fn when(condition: bool, features: Features) -> Features {
    if condition { features } else { Features::empty() }
}
