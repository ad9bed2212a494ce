//! Dynamic rendering, and the clears within any rendering.

use ash::vk;
use lanefold_runtime::{self as runtime, Aspect, Attachment, AttachmentSlot, RenderingInfo};

use super::{Command, Execution, command};
use crate::convert::{self, Convert};
use crate::error::{Error, Result};
use crate::ffi::{Array, In};
use crate::image;

pub(crate) struct Rendering {
    pub(super) runtime: runtime::Rendering,
    pub(crate) view_mask: u32,
}

impl Execution<'_> {
    pub(super) fn begin_rendering(&mut self, info: &RenderingInfo) -> Result {
        let runtime = runtime::Rendering::begin(&self.gpu.runtime, info)?;
        self.rendering = Some(Rendering { runtime, view_mask: info.view_mask });
        Ok(())
    }

    pub(super) fn end_rendering(&mut self) -> Result {
        Ok(self.rendering.take().ok_or(not_rendering())?.runtime.end()?)
    }
}

fn not_rendering() -> Error {
    Error::invalid("no rendering has begun")
}

/// A rendering without attachments yet.
pub(super) fn rendering_info(area: vk::Rect2D, layers: u32, view_mask: u32) -> RenderingInfo {
    let mut info = RenderingInfo::new([0; 2], []);
    (info.area, info.layers, info.view_mask) = (area.convert(), layers, view_mask);
    info
}

/// A rendering that is suspended and resumed becomes several. The first loads, and the last resolves.
pub(crate) fn begin(info: In<vk::RenderingInfo>) -> Result<Command> {
    let loads = !info.flags.contains(vk::RenderingFlags::RESUMING);
    let resolves = !info.flags.contains(vk::RenderingFlags::SUSPENDING);
    let attachment = |aspect, given: In<vk::RenderingAttachmentInfo>| {
        let mut attachment = Attachment::new(&get!(given.image_view?)?.0);
        if loads && given.load_op == vk::AttachmentLoadOp::CLEAR {
            let words = given.field(|it| &it.clear_value).words();
            attachment = attachment.with_clear(convert::clear_value(aspect, words));
        }
        if resolves
            && !given.resolve_mode.is_empty()
            && let Some(to) = get!(given.resolve_image_view?)
        {
            attachment = attachment.with_resolve(&to.0, given.resolve_mode.convert());
        }
        Some(attachment)
    };
    let mut rendering = rendering_info(info.render_area, info.layer_count, info.view_mask);
    let colors = get!(info.p_color_attachments[color_attachment_count]);
    rendering.colors = colors.iter().map(|it| attachment(Aspect::Color, it)).collect();
    rendering.depth = get!(info.p_depth_attachment?).and_then(|it| attachment(Aspect::Depth, it));
    rendering.stencil =
        get!(info.p_stencil_attachment?).and_then(|it| attachment(Aspect::Stencil, it));
    let rates = info.next::<vk::RenderingFragmentShadingRateAttachmentInfoKHR>();
    rendering.shading_rates = rates.and_then(|it| get!(it.image_view?)).map(|it| it.0.clone());
    command(move |run| run.begin_rendering(&rendering))
}

pub(crate) fn end() -> Result<Command> {
    command(|run| run.end_rendering())
}

pub(crate) fn clear_attachments(
    count: u32,
    attachments: Array<vk::ClearAttachment>,
    rect_count: u32,
    rects: Array<vk::ClearRect>,
) -> Result<Command> {
    let clears = Vec::from_iter(attachments.of(count).iter().flat_map(|given| {
        convert::aspects(given.aspect_mask).map(move |aspect| {
            let slot = match aspect {
                Aspect::Depth => AttachmentSlot::Depth,
                Aspect::Stencil => AttachmentSlot::Stencil,
                _ => AttachmentSlot::Color(given.color_attachment),
            };
            (slot, convert::clear_value(aspect, given.field(|it| &it.clear_value).words()))
        })
    }));
    let rects = rects.of(rect_count).to_vec();
    command(move |run| {
        let rendering = &run.rendering.as_ref().ok_or(not_rendering())?.runtime;
        for &(slot, value) in clears.iter().filter(|_| !run.is_discarding) {
            for it in &rects {
                let layers = image::span(it.base_array_layer, it.layer_count, u32::MAX);
                rendering.clear(slot, value, it.rect.convert(), layers)?;
            }
        }
        Ok(())
    })
}
