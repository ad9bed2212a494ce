//! Render pass instances. Each subpass is a rendering, after one for each aspect that it must clear.

use std::sync::Arc;

use ash::vk;
use lanefold_runtime::{
    self as runtime, Aspect, Attachment, ImageView, RenderingInfo, ResolveMode,
};

use super::rendering::rendering_info;
use super::{Command, Execution, command};
use crate::convert::{self, Convert};
use crate::error::{Error, Result};
use crate::ffi::{In, Object};
use crate::render_pass::{AttachmentId, Clear, RenderPass, Subpass};

#[derive(Clone)]
pub(super) struct PassInstance {
    pass: Arc<Object<RenderPass>>,
    /// Each attachment, and the words that it is cleared to.
    attachments: Arc<[(ImageView, [u32; 4])]>,
    area: vk::Rect2D,
    layers: u32,
    subpass: usize,
}

/// `Contents` tells whether the subpass is in secondary command buffers, which makes no difference.
pub(crate) fn begin<Contents>(info: In<vk::RenderPassBeginInfo>, _: Contents) -> Result<Command> {
    let (pass, framebuffer) = (get!(info.render_pass), get!(info.framebuffer));
    let imageless = info.next::<vk::RenderPassAttachmentBeginInfo>();
    let imageless =
        imageless.into_iter().flat_map(|it| get!(it.p_attachments[attachment_count]).objects());
    let views = framebuffer.views.iter().cloned().chain(imageless.map(|it| it.0.clone()));
    let words = |index| {
        let values = pass
            .is_cleared(AttachmentId(index))
            .then(|| get!(info.p_clear_values[clear_value_count]));
        values.and_then(|it| it.at(index)).map_or([0; 4], |it| it.words())
    };
    let instance = PassInstance {
        pass: pass.share(),
        attachments: views.enumerate().map(|(index, view)| (view, words(index))).collect(),
        area: info.render_area,
        layers: framebuffer.layers,
        subpass: 0,
    };
    command(move |run| instance.clone().begin_subpass(run))
}

pub(crate) fn next(_: vk::SubpassContents) -> Result<Command> {
    command(|run| {
        let instance = end_subpass(run)?;
        PassInstance { subpass: instance.subpass + 1, ..instance }.begin_subpass(run)
    })
}

pub(crate) fn next2(info: In<vk::SubpassBeginInfo>, _: In<vk::SubpassEndInfo>) -> Result<Command> {
    next(info.contents)
}

pub(crate) fn end() -> Result<Command> {
    command(|run| end_subpass(run).map(drop))
}

pub(crate) fn end2(_: In<vk::SubpassEndInfo>) -> Result<Command> {
    end()
}

fn end_subpass(run: &mut Execution) -> Result<PassInstance> {
    run.end_rendering()?;
    run.pass.take().ok_or(Error::invalid("no render pass has begun"))
}

impl PassInstance {
    fn begin_subpass(self, run: &mut Execution) -> Result {
        let subpass = self.pass.subpass(self.subpass)?;
        for clear in self.pass.clears(self.subpass) {
            runtime::Rendering::begin(&run.gpu.runtime, &self.clearing(clear)?)?.end()?;
        }
        run.begin_rendering(&self.rendering(subpass)?)?;
        run.pass = Some(self);
        Ok(())
    }

    fn attachment(&self, id: AttachmentId) -> Result<&(ImageView, [u32; 4])> {
        self.attachments.get(id.0).ok_or(Error::invalid("the framebuffer lacks an attachment"))
    }

    fn clearing(&self, Clear { attachment, aspect, view_mask }: Clear) -> Result<RenderingInfo> {
        let (view, words) = self.attachment(attachment)?;
        let cleared = Some(Attachment::new(view).with_clear(convert::clear_value(aspect, *words)));
        let mut info = rendering_info(self.area, self.layers, view_mask);
        match aspect {
            Aspect::Depth => info.depth = cleared,
            Aspect::Stencil => info.stencil = cleared,
            _ => info.colors = vec![cleared],
        }
        Ok(info)
    }

    fn rendering(&self, subpass: &Subpass) -> Result<RenderingInfo> {
        let mut info = rendering_info(self.area, self.layers, subpass.view_mask);
        for (location, &color) in subpass.colors.iter().enumerate() {
            let resolve = subpass.resolves.get(location).copied().flatten();
            info.colors.push(self.target(
                Aspect::Color,
                color,
                resolve.zip(Some(ResolveMode::Average)),
            )?);
        }
        let resolve = |index: usize| {
            let (attachment, modes) = subpass.depth_stencil_resolve?;
            (!modes[index].is_empty()).then(|| (attachment, modes[index].convert()))
        };
        info.depth = self.target(Aspect::Depth, subpass.depth_stencil, resolve(0))?;
        info.stencil = self.target(Aspect::Stencil, subpass.depth_stencil, resolve(1))?;
        let rates = subpass.shading_rates.map(|it| self.attachment(it)).transpose()?;
        info.shading_rates = rates.map(|it| it.0.clone());
        Ok(info)
    }

    /// One aspect of an attachment, if it has that, and what it is resolved into.
    fn target(
        &self,
        aspect: Aspect,
        id: Option<AttachmentId>,
        resolve: Option<(AttachmentId, ResolveMode)>,
    ) -> Result<Option<Attachment>> {
        let has_aspect = |id: &AttachmentId| self.pass.format(*id).aspects().contains(&aspect);
        let Some(id) = id.filter(has_aspect) else { return Ok(None) };
        let attachment = Attachment::new(&self.attachment(id)?.0);
        Ok(Some(match resolve.filter(|(to, _)| has_aspect(to)) {
            Some((to, mode)) => attachment.with_resolve(&self.attachment(to)?.0, mode),
            None => attachment,
        }))
    }
}
