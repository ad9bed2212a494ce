//! Chooses the form in which a fragment shader exports each colour.
//!
//! A packed export takes half the registers, and serves every attachment whose channels 16 bits can
//! hold. The exceptions are those of `docs/abi-vulkan.md`, and that the colour block cannot blend
//! 16-bit fractions.

use lanefold_emu::{Framebuffer, RenderState};
use lanefold_isa::Generation;
use lanefold_isa::descriptor::NumberFormat;
use lanefold_object::ExportFormat;

use crate::error::{Result, require};
use crate::format::Format;

/// What the export at each location was chosen for.
#[derive(Debug)]
pub(super) struct ColorExports([ColorUse; Framebuffer::MAX_COLORS]);

/// What becomes of one colour.
#[derive(Clone, Copy, Debug)]
struct ColorUse {
    attachment: Option<Format>,
    blends: bool,
    gives_coverage: bool,
}

impl ColorExports {
    pub(super) fn new(attachments: &[Option<Format>], state: &RenderState) -> Self {
        Self(std::array::from_fn(|location| ColorUse {
            attachment: attachments.get(location).copied().flatten(),
            blends: state.colors[location].blend.is_some(),
            gives_coverage: location == 0 && state.alpha_to_coverage,
        }))
    }

    /// The export format at each location.
    pub(super) fn formats(
        &self,
        generation: Generation,
    ) -> impl Iterator<Item = (u32, ExportFormat)> {
        (0..).zip(self.0.map(|color| color.export_format(generation)))
    }

    /// Checks that the exports hold all that a draw needs, whose uses of the colours are `now`.
    pub(super) fn check_serve(&self, generation: Generation, now: &Self) -> Result<()> {
        self.0.into_iter().zip(now.0).try_for_each(|(then, now)| {
            let agree = then.attachment.zip(now.attachment).is_none_or(|(then, now)| then == now);
            require(agree, "an attachment has another format than in the pipeline's `color_formats`")?;
            let both = ColorUse {
                blends: then.blends || now.blends,
                gives_coverage: then.gives_coverage || now.gives_coverage,
                ..then
            };
            require(
                both.export_format(generation) == then.export_format(generation),
                "the pipeline's `color_formats` left out what this blend or alpha to coverage needs",
            )
        })
    }
}

impl ColorUse {
    fn export_format(self, generation: Generation) -> ExportFormat {
        let Self { attachment, blends, gives_coverage } = self;
        match attachment {
            Some(format) => for_attachment(generation, format, blends, blends || gives_coverage),
            None if gives_coverage => ExportFormat::Ar32,
            None => ExportFormat::Zero,
        }
    }
}

fn for_attachment(
    generation: Generation,
    format: Format,
    blends: bool,
    needs_alpha: bool,
) -> ExportFormat {
    let Some(texel) = format.color_texel() else { return ExportFormat::Abgr32 };
    let widths = texel.format.data().widths();
    let unpacked = match (widths.len(), needs_alpha) {
        (1, false) => ExportFormat::R32,
        (1, true) => ExportFormat::Ar32,
        (2, false) => ExportFormat::Gr32,
        _ => ExportFormat::Abgr32,
    };
    match (widths.iter().copied().max().unwrap_or(0), texel.format.number()) {
        (17.., _) => unpacked,
        (..=15, number) if number.is_integer() && generation < Generation::Gfx8 => unpacked,
        (_, NumberFormat::Uint) => ExportFormat::Uint16,
        (_, NumberFormat::Sint) => ExportFormat::Sint16,
        (..=15, _) | (_, NumberFormat::Float) => ExportFormat::Float16,
        (_, NumberFormat::Unorm) if !blends => ExportFormat::Unorm16,
        (_, NumberFormat::Snorm) if !blends => ExportFormat::Snorm16,
        _ => unpacked,
    }
}
