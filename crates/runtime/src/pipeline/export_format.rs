//! Chooses the form in which a fragment shader exports each colour.
//!
//! A packed export takes half the registers, and serves every attachment whose channels 16 bits can
//! hold. The exceptions are those of `docs/abi-vulkan.md`, and that the colour block cannot blend
//! 16-bit fractions.

use lanefold_emu::{Framebuffer, RenderState};
use lanefold_isa::Generation;
use lanefold_isa::descriptor::NumberFormat;
use lanefold_object::ExportFormat;

use crate::format::Format;

/// The export format at each location, given the format of each attachment.
pub(super) fn export_formats(
    generation: Generation,
    attachments: &[Option<Format>],
    state: &RenderState,
) -> impl Iterator<Item = (u32, ExportFormat)> {
    (0..Framebuffer::MAX_COLORS).map(move |location| {
        let blends = state.colors[location].blend.is_some();
        let needs_alpha = blends || (location == 0 && state.alpha_to_coverage);
        let format = match attachments.get(location).copied().flatten() {
            Some(format) => for_attachment(generation, format, blends, needs_alpha),
            None if location == 0 && state.alpha_to_coverage => ExportFormat::Ar32,
            None => ExportFormat::Zero,
        };
        (location as u32, format)
    })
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
