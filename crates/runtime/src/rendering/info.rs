//! The description of a rendering.

use lanefold_emu::{Framebuffer, Rect, ResolveMode};

use crate::clear_value::ClearValue;
use crate::error::{Result, check_range, require};
use crate::image::ImageView;

/// A view that is rendered to, and what happens to it before and after.
#[derive(Clone, Debug)]
#[must_use]
pub struct Attachment {
    pub(super) view: ImageView,
    pub(super) clear: Option<ClearValue>,
    pub(super) resolve: Option<(ImageView, ResolveMode)>,
}

impl Attachment {
    /// An attachment that keeps what it holds.
    pub fn new(view: &ImageView) -> Self {
        Self { view: view.clone(), clear: None, resolve: None }
    }

    /// Has its render area cleared at the start.
    pub fn with_clear(self, value: impl Into<ClearValue>) -> Self {
        Self { clear: Some(value.into()), ..self }
    }

    /// Has its render area resolved into `view` at the end.
    pub fn with_resolve(self, view: &ImageView, mode: ResolveMode) -> Self {
        Self { resolve: Some((view.clone(), mode)), ..self }
    }
}

/// The place of an attachment in a rendering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AttachmentSlot {
    /// The colour at this location.
    Color(u32),
    /// The depths.
    Depth,
    /// The stencil values.
    Stencil,
}

/// What a [`Rendering`](crate::Rendering) draws to. Start from [`new`](Self::new), and then assign.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RenderingInfo {
    /// The pixels that can change. A pipeline that has no viewport gets one from the top left of
    /// the attachments to the far corner of these.
    pub area: Rect,
    /// The layers that a vertex shader can pick from, unless there is a view mask.
    pub layers: u32,
    /// A bit for each view of multiview, or zero.
    pub view_mask: u32,
    /// The view that shaders see if there is no view mask. It picks no layer.
    pub view_index: u32,
    /// The colour attachments, by location.
    pub colors: Vec<Option<Attachment>>,
    /// The depth attachment.
    pub depth: Option<Attachment>,
    /// The stencil attachment, which may have the same view.
    pub stencil: Option<Attachment>,
    /// An image of bytes, with the shading rate of each 8 by 8 pixels.
    pub shading_rates: Option<ImageView>,
}

impl RenderingInfo {
    /// One layer of this width and height, with these colour attachments from location 0 on.
    pub fn new(size: [u32; 2], colors: impl IntoIterator<Item = Attachment>) -> Self {
        Self {
            area: Rect::new([0; 2], size),
            layers: 1,
            view_mask: 0,
            view_index: 0,
            colors: colors.into_iter().map(Some).collect(),
            depth: None,
            stencil: None,
            shading_rates: None,
        }
    }

    pub(super) fn attachments(&self) -> impl Iterator<Item = (AttachmentSlot, &Attachment)> {
        let colors = (0..).map(AttachmentSlot::Color).zip(&self.colors);
        let others =
            [(AttachmentSlot::Depth, &self.depth), (AttachmentSlot::Stencil, &self.stencil)];
        colors.chain(others).filter_map(|(slot, attachment)| Some((slot, attachment.as_ref()?)))
    }

    /// The width, height and layers that every attachment must have at least.
    pub(super) fn reach(&self) -> Result<[u32; 3]> {
        let Rect { origin, size, .. } = self.area;
        let colors = self.colors.len() as u64;
        check_range("colour attachments", 0, colors, Framebuffer::MAX_COLORS as u64)?;
        check_range("pixels", origin[0], size[0], Framebuffer::MAX_SIZE)?;
        check_range("pixels", origin[1], size[1], Framebuffer::MAX_SIZE)?;
        let layers = self.view_mask.checked_ilog2().map_or(self.layers, |last| last + 1);
        require(layers > 0, "a rendering has at least one layer")?;
        Ok([origin[0] + size[0], origin[1] + size[1], layers])
    }
}
