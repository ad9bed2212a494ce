//! Render passes and framebuffers. Each subpass becomes a rendering of its own.

use ash::vk;
use lanefold_runtime::{Aspect, Format, ImageView};

use crate::convert;
use crate::device::{Create, Device};
use crate::error::{Error, Result};
use crate::ffi::{Allocator, In, Object, Out};

/// The place of an attachment in its render pass and its framebuffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct AttachmentId(pub(crate) usize);

pub(crate) struct RenderPass {
    attachments: Vec<Description>,
    subpasses: Vec<Subpass>,
}

struct Description {
    format: Format,
    /// The aspects whose load operation is a clear. All others keep what they hold.
    cleared: Vec<Aspect>,
}

pub(crate) struct Subpass {
    pub(crate) view_mask: u32,
    inputs: Vec<Option<AttachmentId>>,
    pub(crate) colors: Vec<Option<AttachmentId>>,
    /// By colour, or empty.
    pub(crate) resolves: Vec<Option<AttachmentId>>,
    pub(crate) depth_stencil: Option<AttachmentId>,
    /// With the mode of depths, and that of stencil values.
    pub(crate) depth_stencil_resolve: Option<(AttachmentId, [vk::ResolveModeFlags; 2])>,
    pub(crate) shading_rates: Option<AttachmentId>,
}

/// An aspect that is cleared as a subpass begins, in these views.
pub(crate) struct Clear {
    pub(crate) attachment: AttachmentId,
    pub(crate) aspect: Aspect,
    pub(crate) view_mask: u32,
}

fn id(attachment: u32) -> Option<AttachmentId> {
    (attachment != vk::ATTACHMENT_UNUSED).then_some(AttachmentId(attachment as usize))
}

/// Reads either version of the structures, which have the same fields but for what `$rest` gives.
macro_rules! render_pass {
    ($info:ident, |$index:pat_param, $subpass:ident| $rest:expr) => {{
        let descriptions = get!($info.p_attachments[attachment_count]).iter();
        let attachments =
            descriptions.map(|it| Description::new(it.format, it.load_op, it.stencil_load_op));
        let subpasses = get!($info.p_subpasses[subpass_count]).iter().enumerate();
        let subpasses = subpasses.map(|($index, $subpass)| {
            let (view_mask, depth_stencil_resolve, shading_rates) = $rest;
            let [inputs, colors, resolves] = [
                get!($subpass.p_input_attachments[input_attachment_count]),
                get!($subpass.p_color_attachments[color_attachment_count]),
                get!($subpass.p_resolve_attachments[color_attachment_count]),
            ]
            .map(|references| references.iter().map(|it| id(it.attachment)).collect());
            let depth_stencil =
                get!($subpass.p_depth_stencil_attachment?).and_then(|it| id(it.attachment));
            Subpass {
                view_mask,
                inputs,
                colors,
                resolves,
                depth_stencil,
                depth_stencil_resolve,
                shading_rates,
            }
        });
        attachments
            .collect::<Result<_>>()
            .and_then(|it| RenderPass::checked(it, subpasses.collect()))
    }};
}

impl Create for RenderPass {
    type Info = vk::RenderPassCreateInfo<'static>;

    fn new(_: &Device, info: In<Self::Info>) -> Result<Self> {
        let multiview = info.next::<vk::RenderPassMultiviewCreateInfo>();
        let masks = multiview.map(|it| get!(it.p_view_masks[subpass_count]));
        render_pass!(info, |index, subpass| (
            masks.and_then(|it| it.at(index)).map_or(0, |it| *it),
            None,
            None
        ))
    }
}

pub(crate) fn create2(
    _: &Object<Device>,
    info: In<vk::RenderPassCreateInfo2>,
    _: Allocator,
    pass: Out<vk::RenderPass>,
) -> Result {
    let resolve = |it: In<vk::SubpassDescriptionDepthStencilResolve>| {
        let attachment = id(get!(it.p_depth_stencil_resolve_attachment?)?.attachment)?;
        Some((attachment, [it.depth_resolve_mode, it.stencil_resolve_mode]))
    };
    let rates = |it: In<vk::FragmentShadingRateAttachmentInfoKHR>| {
        id(get!(it.p_fragment_shading_rate_attachment?)?.attachment)
    };
    pass.create(render_pass!(info, |_, it| (
        it.view_mask,
        it.next().and_then(resolve),
        it.next().and_then(rates)
    )))
}

impl Description {
    fn new(
        format: vk::Format,
        load: vk::AttachmentLoadOp,
        stencil_load: vk::AttachmentLoadOp,
    ) -> Result<Self> {
        let format = convert::format(format)?;
        let is_cleared = |aspect: &Aspect| {
            vk::AttachmentLoadOp::CLEAR
                == if *aspect == Aspect::Stencil { stencil_load } else { load }
        };
        Ok(Self { format, cleared: format.aspects().iter().copied().filter(is_cleared).collect() })
    }
}

impl Subpass {
    /// Whether its shaders can read the depths or stencil values that it tests.
    pub(crate) fn reads_depth_stencil(&self) -> bool {
        self.depth_stencil.is_some() && self.inputs.contains(&self.depth_stencil)
    }

    fn attachments(&self) -> impl Iterator<Item = AttachmentId> {
        let lists = [&self.inputs, &self.colors, &self.resolves].into_iter().flatten();
        let others = [self.depth_stencil, self.depth_stencil_resolve.map(|it| it.0)];
        lists.copied().chain(others).flatten()
    }
}

impl RenderPass {
    fn checked(attachments: Vec<Description>, subpasses: Vec<Subpass>) -> Result<Self> {
        if subpasses.iter().flat_map(Subpass::attachments).any(|it| it.0 >= attachments.len()) {
            return Err(Error::invalid("a subpass names an attachment that its render pass lacks"));
        }
        Ok(Self { attachments, subpasses })
    }

    pub(crate) fn subpass(&self, index: usize) -> Result<&Subpass> {
        self.subpasses.get(index).ok_or(Error::invalid("the render pass lacks this subpass"))
    }

    pub(crate) fn format(&self, attachment: AttachmentId) -> Format {
        self.attachments[attachment.0].format
    }

    /// Whether `VkRenderPassBeginInfo` has a clear value for an attachment.
    pub(crate) fn is_cleared(&self, attachment: AttachmentId) -> bool {
        self.attachments.get(attachment.0).is_some_and(|it| !it.cleared.is_empty())
    }

    /// The load operations of a subpass. Each happens where a view of an attachment is first used.
    pub(crate) fn clears(&self, index: usize) -> impl Iterator<Item = Clear> {
        let (subpass, earlier) = (&self.subpasses[index], &self.subpasses[..index]);
        subpass.attachments().flat_map(move |attachment| {
            let users = earlier.iter().filter(|it| it.attachments().any(|it| it == attachment));
            let loaded = users.map(|it| it.view_mask).reduce(|all, it| all | it);
            let view_mask = subpass.view_mask & !loaded.unwrap_or(0);
            let is_first_use = loaded.is_none() || view_mask != 0;
            let aspects =
                self.attachments[attachment.0].cleared.iter().filter(move |_| is_first_use);
            aspects.map(move |&aspect| Clear { attachment, aspect, view_mask })
        })
    }
}

/// `Subject` is the render pass, or what describes a rendering.
pub(crate) fn granularity<Subject>(_: &Object<Device>, _: Subject, out: Out<vk::Extent2D>) {
    out.set(vk::Extent2D { width: 1, height: 1 });
}

pub(crate) struct Framebuffer {
    /// There are none if it is imageless.
    pub(crate) views: Vec<ImageView>,
    pub(crate) layers: u32,
}

impl Create for Framebuffer {
    type Info = vk::FramebufferCreateInfo<'static>;

    fn new(_: &Device, info: In<Self::Info>) -> Result<Self> {
        let views = match info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS) {
            true => Vec::new(),
            false => get!(info.p_attachments[attachment_count])
                .objects()
                .map(|it| it.0.clone())
                .collect(),
        };
        Ok(Self { views, layers: info.layers })
    }
}
