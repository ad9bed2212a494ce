//! Border colours: what a sampler reads outside an image.
//!
//! From GFX9 on, the image descriptor says how a colour becomes the components of a texel, and those
//! then go through the view's swizzle. Before, the colour is taken in the order of the result.

use lanefold_isa::descriptor::{BorderColor, ImageDescriptor, NumberFormat, SamplerDescriptor};

use crate::fault::Violation;
use crate::format::{Texel, load_packed};
use crate::memory::Tlb;

/// What a view makes of a border colour.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct BorderFormat {
    number: NumberFormat,
    /// The channel of the colour that each channel of the result takes, two bits each.
    sources: u8,
}

impl BorderFormat {
    pub(super) fn new(image: ImageDescriptor, number: NumberFormat) -> Self {
        let source = |channel: usize| {
            let component = image.swizzle().channels()[channel].component()?;
            image.border_swizzle()?.channels()[component].component()
        };
        let sources = (0..4).rfold(0, |all, it| all << 2 | source(it).unwrap_or(it) as u8);
        Self { number, sources }
    }

    pub(super) fn is_integer(self) -> bool {
        self.number.is_integer()
    }

    /// A sampler's border, in the order of the result. Custom colours lie at the address `table`.
    pub(super) fn border(
        self,
        sampler: SamplerDescriptor,
        memory: &mut Tlb,
        table: u64,
    ) -> Result<Texel, Violation> {
        let one = if self.is_integer() { 1 } else { 1f32.to_bits() };
        let color = match sampler.border_color() {
            BorderColor::TransparentBlack => [0; 4],
            BorderColor::OpaqueBlack => [0, 0, 0, one],
            BorderColor::OpaqueWhite => [one; 4],
            _ if table == 0 => {
                return Err(Violation::Descriptor("the device has no table of border colours"));
            }
            _ => {
                let offset = sampler.border_color_index() as usize * size_of::<Texel>();
                let entry = memory.span(table.wrapping_add(offset as u64), size_of::<Texel>())?;
                load_packed(entry).map(|value| self.clamp(value))
            }
        };
        Ok(std::array::from_fn(|channel| color[usize::from(self.sources >> (2 * channel) & 0b11)]))
    }

    fn clamp(self, value: u32) -> u32 {
        let least = match self.number {
            NumberFormat::Unorm | NumberFormat::Srgb => 0.0,
            NumberFormat::Snorm => -1.0,
            _ => return value,
        };
        f32::from_bits(value).clamp(least, 1.0).to_bits()
    }
}
