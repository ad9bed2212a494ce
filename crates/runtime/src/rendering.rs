//! Rendering: attachments are loaded, drawn to and resolved, as between `vkCmdBeginRendering` and
//! `vkCmdEndRendering`.
//!
//! Under multiview, each draw runs once for each view, into the layer of that view's number.

mod bound;
mod draw;
mod info;

use std::ops::Range;

pub use draw::{Draw, IndirectDraws};
pub use info::{Attachment, AttachmentSlot, RenderingInfo};
use lanefold_emu::{self as emu, Framebuffer, IndexBuffer, Rect};
use lanefold_object::{ShaderStage, Stage};

use crate::clear_value::ClearValue;
use crate::descriptor::Bindings;
use crate::device::Device;
use crate::error::{DeviceFault, Error, Result, check_range, require};
use crate::format::Format;
use crate::launch::Launch;
use crate::pipeline::{Executable, GraphicsPipeline};
use crate::query::Counters;
use crate::transform_feedback::Capture;
use bound::{BoundAttachment, BoundRates};

/// Attachments that are being drawn to. Every draw is in memory when its call returns, so there are
/// no store operations.
#[derive(Debug)]
#[must_use = "only `end` resolves the attachments"]
pub struct Rendering {
    device: Device,
    area: Rect,
    layers: u32,
    view_mask: u32,
    view_index: u32,
    /// Those of every attachment, if there is one.
    samples: Option<u32>,
    attachments: Vec<BoundAttachment>,
    rates: Option<BoundRates>,
    /// By location.
    color_formats: Vec<Option<Format>>,
}

impl Rendering {
    /// Checks the attachments, and clears those that ask for it.
    pub fn begin(device: &Device, info: &RenderingInfo) -> Result<Self> {
        let RenderingInfo { area, layers, view_mask, view_index, .. } = *info;
        let reach = info.reach()?;
        let bound = |(slot, attachment)| BoundAttachment::new(device, slot, attachment, reach);
        let attachments = info.attachments().map(bound).collect::<Result<Vec<_>>>()?;
        let samples = attachments.first().map(BoundAttachment::samples);
        let agree = attachments.iter().all(|bound| Some(bound.samples()) == samples);
        require(agree, "the attachments differ in their numbers of samples")?;
        let rates =
            info.shading_rates.as_ref().map(|it| BoundRates::new(device, it, reach)).transpose()?;
        let device = device.clone();
        let format = |color: &Option<Attachment>| color.as_ref().map(|it| it.view.info().format);
        let color_formats = info.colors.iter().map(format).collect();
        let rendering = Self {
            device,
            area,
            layers,
            view_mask,
            view_index,
            samples,
            attachments,
            rates,
            color_formats,
        };
        for (slot, attachment) in info.attachments() {
            if let Some(value) = attachment.clear {
                rendering.clear(slot, value, area, 0..layers)?;
            }
        }
        Ok(rendering)
    }

    /// Draws with a pipeline, in the state that it has now.
    pub fn draw(
        &self,
        pipeline: &GraphicsPipeline,
        bindings: &Bindings,
        draw: Draw,
    ) -> Result<Counters> {
        self.device.check_is(pipeline.device())?;
        pipeline.check_colors(&self.color_formats)?;
        let indices = draw.index_buffer(bindings, &self.device)?;
        let indices =
            indices.map(|it| it.with_primitive_restart(pipeline.state().primitive_restart));
        let vertex_buffers = pipeline.vertex_fetch().descriptors(&self.device, bindings)?;
        let feedback = bindings.transform_feedback.as_ref();
        let capture = pipeline
            .executables()
            .any(captures)
            .then(|| Capture::begin(&self.device, feedback))
            .transpose()?;

        let launch = Launch {
            workgroups: draw.workgroups.unwrap_or_default(),
            primitive_state: pipeline.primitive_state(),
            capture: capture.as_ref(),
            vertex_buffers: &vertex_buffers,
            base_vertex: draw.base_vertex,
            base_instance: draw.first_instance,
            draw_index: draw.index,
            samples: self.samples.unwrap_or(pipeline.state().samples),
            ..Launch::new(&self.device, pipeline.layout(), bindings)
        };
        let mut counters = Counters::default();
        for (view_index, view_layer) in self.views() {
            capture.iter().try_for_each(Capture::restart_turns)?;
            let launch = Launch { view_index, view_layer, ..launch };
            counters.draws += self.draw_view(pipeline, &launch, draw, indices)?;
        }
        if let Some((capture, feedback)) = capture.zip(feedback) {
            counters.streams = capture.end(feedback)?;
        }
        Ok(counters)
    }

    /// Runs the draws that a buffer describes now.
    pub fn draw_indirect(
        &self,
        pipeline: &GraphicsPipeline,
        bindings: &Bindings,
        draws: &IndirectDraws,
    ) -> Result<Counters> {
        let mut counters = Counters::default();
        for index in 0..draws.count(&self.device)? {
            counters += self.draw(pipeline, bindings, draws.read(index)?)?;
        }
        Ok(counters)
    }

    /// Clears a rectangle of an attachment, if there is one in that slot. Under multiview the
    /// layers are those of the views, whatever `layers` says.
    pub fn clear(
        &self,
        slot: AttachmentSlot,
        value: impl Into<ClearValue>,
        rect: Rect,
        layers: Range<u32>,
    ) -> Result<()> {
        for axis in 0..2 {
            let inset = rect.origin[axis].checked_sub(self.area.origin[axis]);
            let inset = inset.ok_or(Error::Invalid("a clear starts before the render area"))?;
            check_range("pixels of the area", inset, rect.size[axis], self.area.size[axis])?;
        }
        if self.view_mask == 0 {
            check_range("layers", layers.start, layers.len() as u32, self.layers)?;
        }
        let Some(bound) = self.attachments.iter().find(|it| it.slot == slot) else { return Ok(()) };
        let (emulator, value) = (self.device.emulator(), value.into().0);
        let clear = |layers| emulator.clear(&bound.surface, rect, layers, value);
        Ok(self.layer_ranges(layers).try_for_each(clear)?)
    }

    /// Resolves the attachments that ask for it.
    pub fn end(self) -> Result<()> {
        for bound in &self.attachments {
            let Some((to, mode)) = &bound.resolve else { continue };
            for layers in self.layer_ranges(0..self.layers) {
                self.device.emulator().resolve(&bound.surface, to, self.area, layers, *mode)?;
            }
        }
        Ok(())
    }

    /// The index that shaders see, and the first layer, of each view.
    fn views(&self) -> impl Iterator<Item = (u32, u32)> {
        let views = (0..u32::BITS).filter(|view| self.view_mask >> view & 1 != 0);
        let single = (self.view_mask == 0).then_some((self.view_index, 0));
        views.map(|view| (view, view)).chain(single)
    }

    /// The layer of each view under multiview, and otherwise `layers`.
    fn layer_ranges(&self, layers: Range<u32>) -> impl Iterator<Item = Range<u32>> {
        let range =
            move |layer| if self.view_mask == 0 { layers.clone() } else { layer..layer + 1 };
        self.views().map(move |(_, layer)| range(layer))
    }

    fn draw_view(
        &self,
        pipeline: &GraphicsPipeline,
        launch: &Launch<'_>,
        draw: Draw,
        indices: Option<IndexBuffer>,
    ) -> Result<emu::DrawStatistics> {
        let state = pipeline.state();
        let runs = |it: &&Executable| {
            it.stage() != ShaderStage::Fragment || !state.render.rasterizer_discard
        };
        let mut programs = Vec::new();
        for executable in pipeline.executables().filter(runs) {
            for program in executable.programs() {
                programs.push((program, launch.user_sgprs(executable, program.metadata())?));
            }
        }
        let mut stages =
            Vec::from_iter(programs.iter().map(|(program, sgprs)| (*program, &sgprs.words[..])));
        let fragment =
            stages.pop_if(|(it, _)| matches!(it.metadata().interface.stage, Stage::Fragment(_)));
        let (vertex, user_data) = stages.pop().expect("a pipeline has a vertex or a mesh shader");
        let (framebuffer, render) = (self.framebuffer(launch), pipeline.render_state());
        let mut command = emu::Draw::new(vertex, user_data, &framebuffer, &render)
            .with_earlier_stages(&stages)
            .with_topology(state.topology)
            .with_vertex_count(draw.count)
            .with_instance_count(draw.instance_count);
        if let Some((fragment, user_data)) = fragment {
            command = command.with_fragment(fragment, user_data);
        }
        if let Some(capture) = launch.capture {
            command = command
                .with_streamout(capture.counters.address(), capture.ranges.map(|(_, size)| size));
        }
        let command = indices.into_iter().fold(command, emu::Draw::with_indices);
        let command = draw.workgroups.into_iter().fold(command, emu::Draw::with_workgroups);
        self.device.emulator().draw(&command).map_err(|fault| {
            let culprit =
                pipeline.executables().find(|it| Some(it.program().stage()) == fault.stage());
            DeviceFault::in_launch(fault, pipeline.label(), culprit).into()
        })
    }

    fn framebuffer(&self, launch: &Launch<'_>) -> Framebuffer {
        let end = [0, 1].map(|axis| self.area.origin[axis] + self.area.size[axis]);
        let framebuffer = Framebuffer::new(end)
            .with_render_area(self.area)
            .with_samples(launch.samples)
            .with_layers(if self.view_mask == 0 { self.layers } else { 1 });
        let framebuffer =
            self.rates.iter().fold(framebuffer, |it, rates| it.with_rates(rates.image));
        self.attachments.iter().fold(framebuffer, |framebuffer, bound| {
            let surface = bound.surface.with_base_layer(launch.view_layer);
            match bound.slot {
                AttachmentSlot::Color(location) => framebuffer.with_color(location, surface),
                AttachmentSlot::Depth => framebuffer.with_depth(surface),
                AttachmentSlot::Stencil => framebuffer.with_stencil(surface),
            }
        })
    }
}

/// Whether a shader has outputs for transform feedback.
fn captures(shader: &Executable) -> bool {
    let mut stages = shader.programs().iter().map(|it| &it.metadata().interface.stage);
    stages.any(|it| matches!(it, Stage::Vertex(stage) if !stage.streamout.is_empty()))
}
