//! An attachment, as the device sees it.

use lanefold_emu::{ResolveMode, Surface};

use super::info::{Attachment, AttachmentSlot};
use crate::device::Device;
use crate::error::{Result, check_range, require};
use crate::format::Aspect;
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

/// The hardware does not tell a depth from a colour of the same bits, so either can stand for both.
fn aspect(slot: AttachmentSlot, view: &ImageView) -> Aspect {
    let is_color = view.info().format.aspects() == [Aspect::Color];
    match slot {
        AttachmentSlot::Stencil => Aspect::Stencil,
        AttachmentSlot::Depth if !is_color => Aspect::Depth,
        AttachmentSlot::Depth | AttachmentSlot::Color(_) => view.info().aspect,
    }
}
