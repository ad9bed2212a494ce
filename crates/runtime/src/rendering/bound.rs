//! An attachment, as the device sees it.

use lanefold_emu::{RateImage, ResolveMode, Surface};

use super::info::{Attachment, AttachmentSlot};
use crate::device::Device;
use crate::error::{Result, check_range, require};
use crate::format::{Aspect, Format};
use crate::image::ImageView;

#[derive(Debug)]
pub(super) struct BoundAttachment {
    pub(super) slot: AttachmentSlot,
    pub(super) surface: Surface,
    pub(super) resolve: Option<(Surface, ResolveMode)>,
    /// It keeps the memory of both surfaces alive.
    attachment: Attachment,
}

impl BoundAttachment {
    /// Checks that an attachment has the width, height and layers of `reach`.
    pub(super) fn new(
        device: &Device,
        slot: AttachmentSlot,
        attachment: &Attachment,
        reach: [u32; 3],
    ) -> Result<Self> {
        let surface = |view: &ImageView| {
            device.check_is(view.image().device())?;
            let (surface, size) = view.surface(aspect(slot, view))?;
            for (axis, what) in ["columns", "rows", "layers"].into_iter().enumerate() {
                check_range(what, 0, reach[axis], size[axis])?;
            }
            Ok(surface)
        };
        let resolve = |(view, mode): &(ImageView, ResolveMode)| {
            require(
                view.image().info().samples == 1,
                "a resolve writes to an image of one sample",
            )?;
            surface(view).map(|surface| (surface, *mode))
        };
        let resolve: Result<_> = attachment.resolve.as_ref().map(resolve).transpose();
        let (surface, attachment) = (surface(&attachment.view)?, attachment.clone());
        Ok(Self { slot, surface, resolve: resolve?, attachment })
    }

    pub(super) fn samples(&self) -> u32 {
        self.attachment.view.image().info().samples
    }
}

/// The image that a rendering takes its shading rates from.
#[derive(Debug)]
pub(super) struct BoundRates {
    pub(super) image: RateImage,
    /// It keeps the memory alive.
    _view: ImageView,
}

impl BoundRates {
    /// Checks that it has a byte for each block of the pixels in `reach`.
    pub(super) fn new(device: &Device, view: &ImageView, reach: [u32; 3]) -> Result<Self> {
        device.check_is(view.image().device())?;
        require(view.info().format == Format::R8_UINT, "shading rates have the format R8_UINT")?;
        let (surface, size) = view.surface(Aspect::Color)?;
        for (axis, what) in
            ["columns of shading rates", "rows of shading rates"].into_iter().enumerate()
        {
            check_range(what, 0, reach[axis].div_ceil(RateImage::TEXEL_SIZE), size[axis])?;
        }
        Ok(Self { image: RateImage::new(surface), _view: view.clone() })
    }
}

/// The hardware does not tell a depth from a colour of the same bits, so either can stand for both.
fn aspect(slot: AttachmentSlot, view: &ImageView) -> Aspect {
    let is_color = view.info().format.aspects() == [Aspect::Color];
    match slot {
        AttachmentSlot::Stencil => Aspect::Stencil,
        AttachmentSlot::Depth if !is_color => Aspect::Depth,
        AttachmentSlot::Depth | AttachmentSlot::Color(_) => view.info().aspect,
    }
}
