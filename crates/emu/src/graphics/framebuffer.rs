//! The attachments of a draw.

use super::rect::Rect;
use super::shading_rate::RateImage;
use super::surface::Surface;
use crate::fault::Violation;

/// The attachments of a draw, and the pixels and layers of them that it can reach.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Framebuffer {
    pub(super) size: [u32; 2],
    pub(super) render_area: Rect,
    pub(super) samples: u32,
    pub(super) layers: u32,
    pub(super) colors: [Option<Surface>; Self::MAX_COLORS],
    pub(super) depth: Option<Surface>,
    pub(super) stencil: Option<Surface>,
    pub(super) rates: Option<RateImage>,
}

impl Framebuffer {
    /// How many colour attachments there can be.
    pub const MAX_COLORS: usize = 8;

    /// The greatest width, height or number of layers.
    pub const MAX_SIZE: u32 = 16_384;

    /// A framebuffer of this width and height, with one layer, one sample to a pixel and no
    /// attachment. Attachments may be larger.
    pub fn new(size: [u32; 2]) -> Self {
        Self {
            size,
            render_area: Rect::new([0; 2], size),
            samples: 1,
            layers: 1,
            colors: [None; _],
            depth: None,
            stencil: None,
            rates: None,
        }
    }

    /// Where each sample lies in its pixel, from 0 to 1, if a pixel can have so many. These are the
    /// standard locations of Vulkan and Direct3D. A driver gives them to a shader that asks.
    pub fn sample_locations(samples: u32) -> Option<&'static [[f32; 2]]> {
        Some(match samples {
            1 => &[[0.5, 0.5]],
            2 => &[[0.75, 0.75], [0.25, 0.25]],
            4 => &[[0.375, 0.125], [0.875, 0.375], [0.125, 0.625], [0.625, 0.875]],
            8 => &[
                [0.5625, 0.3125],
                [0.4375, 0.6875],
                [0.8125, 0.5625],
                [0.3125, 0.1875],
                [0.1875, 0.8125],
                [0.0625, 0.4375],
                [0.6875, 0.9375],
                [0.9375, 0.0625],
            ],
            _ => return None,
        })
    }

    /// Keeps draws within `area`.
    pub fn with_render_area(self, area: Rect) -> Self {
        Self { render_area: area.intersection(Rect::new([0; 2], self.size)), ..self }
    }

    /// Sets the samples in a pixel: 1, 2, 4 or 8. Every attachment must have as many.
    pub fn with_samples(self, samples: u32) -> Self {
        Self { samples, ..self }
    }

    /// Sets the number of layers. A primitive that names one beyond them goes to the last.
    pub fn with_layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// Attaches the colour at `location`. There is none beyond 7.
    pub fn with_color(mut self, location: u32, surface: Surface) -> Self {
        if let Some(color) = self.colors.get_mut(location as usize) {
            *color = Some(surface);
        }
        self
    }

    /// Attaches the depths: one channel of 16 or 24 normalized bits, or of a 32-bit float.
    pub fn with_depth(self, surface: Surface) -> Self {
        Self { depth: Some(surface), ..self }
    }

    /// Attaches the stencil values: one byte each.
    pub fn with_stencil(self, surface: Surface) -> Self {
        Self { stencil: Some(surface), ..self }
    }

    /// Gives the image that has a say in the shading rate.
    pub fn with_rates(self, image: RateImage) -> Self {
        Self { rates: Some(image), ..self }
    }

    pub(super) fn check(&self) -> Result<(), Violation> {
        let mut attachments = self.colors.iter().chain([&self.depth, &self.stencil]).flatten();
        let reason = if Self::sample_locations(self.samples).is_none() {
            "a framebuffer has 1, 2, 4 or 8 samples".into()
        } else if self.layers == 0
            || self.layers.max(self.size[0]).max(self.size[1]) > Self::MAX_SIZE
        {
            format!("a framebuffer has 1 to {} layers, and no more pixels a side", Self::MAX_SIZE)
        } else if attachments.any(|surface| surface.samples != self.samples) {
            format!("an attachment does not have the framebuffer's {} samples", self.samples)
        } else {
            return Ok(());
        };
        Err(Violation::Launch(reason))
    }

    /// Where its samples lie, once it has been checked.
    pub(super) fn locations(&self) -> &'static [[f32; 2]] {
        Self::sample_locations(self.samples).unwrap_or_default()
    }
}
