//! Clears a part of a surface.

use std::ops::Range;

use super::attachment::Attachment;
use super::rect::Rect;
use super::surface::Surface;
use crate::device::Device;
use crate::fault::Fault;

/// How many samples are written at once.
const PATTERN_SAMPLES: usize = 256;

impl Device {
    /// Fills a rectangle of some layers of a surface. `value` holds integers or the bits of floats,
    /// according to the format.
    ///
    /// # Errors
    /// If the pixels do not lie in memory, or the surface is none that can be rendered to.
    pub fn clear(
        &self,
        surface: &Surface,
        area: Rect,
        layers: Range<u32>,
        value: [u32; 4],
    ) -> Result<(), Fault> {
        let Some(attachment) = Attachment::new(&self.memory, surface, area, layers.clone())? else {
            return Ok(());
        };
        let sample = surface.codec.encode_texel(&value).map(u32::to_le_bytes);
        let pattern = sample.as_flattened()[..surface.codec.bytes].repeat(PATTERN_SAMPLES);
        for layer in layers {
            for y in area.rows() {
                attachment.row([area.origin[0], y], layer, area.size[0]).fill(&pattern);
            }
        }
        Ok(())
    }
}
