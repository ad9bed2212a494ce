//! Graphics pipelines.
//!
//! A pointer of `VkGraphicsPipelineCreateInfo` may dangle where Vulkan ignores it: when primitives
//! are discarded, when there is no attachment for its state, or when that state is dynamic.

use ash::vk;
use lanefold_runtime::{
    self as runtime, BlendEquation, ColorState, DrawState, Format, GraphicsPipelineInfo,
    RenderState, ShaderStage, Tessellation, VertexAttribute, VertexBufferLayout,
};

use super::{Code, DynamicState, PipelineInfo, Stage};
use crate::convert::{self, Convert};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::ffi::In;

type Info<'a, 'b> = In<'a, vk::GraphicsPipelineCreateInfo<'b>>;

pub(crate) struct GraphicsPipeline {
    /// With the state that can never be dynamic.
    pub(super) runtime: runtime::GraphicsPipeline,
    /// Its own values of the state that can.
    state: DynamicState,
    dynamic: Vec<vk::DynamicState>,
}

impl GraphicsPipeline {
    /// The pipeline to draw with, if a command buffer has set this state.
    pub(crate) fn with_state(&self, set: &DynamicState) -> runtime::GraphicsPipeline {
        let (mut pipeline, mut state) = (self.runtime.clone(), self.state);
        self.dynamic.iter().for_each(|&which| state.copy(which, set));
        state.apply(pipeline.state_mut());
        pipeline
    }
}

impl PipelineInfo for vk::GraphicsPipelineCreateInfo<'_> {
    fn flags(&self) -> vk::PipelineCreateFlags {
        self.flags
    }

    fn compile(device: &Device, info: In<Self>) -> Result<(Code, Vec<Stage>)> {
        let dynamic = get!(info.p_dynamic_state?)
            .map_or(Vec::new(), |it| get!(it.p_dynamic_states[dynamic_state_count]).to_vec());
        let mut builder = Builder { dynamic, fixed: Default::default(), state: Default::default() };
        let color_formats = builder.read(info)?;

        let runs = |it: &In<vk::PipelineShaderStageCreateInfo>| {
            it.stage != vk::ShaderStageFlags::FRAGMENT || builder.may_rasterize()
        };
        let stages = get!(info.p_stages[stage_count]).iter().filter(runs);
        let stages = stages.map(|it| Stage::new(device, it)).collect::<Result<Vec<_>>>()?;
        let mut pipeline = builder.shaders(info, &stages)?;
        pipeline.layout = get!(info.layout).runtime.clone();
        pipeline.color_formats = Some(color_formats);
        // The shaders are compiled for any rate that a command may set.
        builder.fixed.render.shading_rate =
            match builder.is_dynamic(&[vk::DynamicState::FRAGMENT_SHADING_RATE_KHR]) {
                true => runtime::ShadingRate::new([2; 2], Default::default()),
                false => builder.state.shading_rate,
            };
        let Builder { dynamic, fixed, state } = builder;
        pipeline.state = fixed;
        let runtime = runtime::GraphicsPipeline::new(&device.gpu.runtime, &pipeline)
            .map_err(|error| super::refuse(device, &stages, error))?;
        let code = Code::Graphics(Box::new(GraphicsPipeline { runtime, state, dynamic }));
        Ok((code, stages))
    }
}

/// Sorts a pipeline's settings into those that can be dynamic and those that cannot.
struct Builder {
    dynamic: Vec<vk::DynamicState>,
    fixed: DrawState,
    state: DynamicState,
}

impl Builder {
    /// A pipeline of these stages. It reads the state that only some stages have.
    fn shaders(&mut self, info: Info, stages: &[Stage]) -> Result<GraphicsPipelineInfo> {
        let shader = |kind| stages.iter().find(|it| it.kind == kind).map(|it| it.shader.clone());
        let fragment = shader(ShaderStage::Fragment);
        if let Some(mesh) = shader(ShaderStage::Mesh) {
            return Ok(GraphicsPipelineInfo::mesh(shader(ShaderStage::Task), mesh, fragment));
        }
        let vertex = shader(ShaderStage::Vertex)
            .ok_or(Error::invalid("a pipeline needs a vertex or a mesh shader"))?;
        let mut pipeline = GraphicsPipelineInfo::new(vertex, fragment);
        let assembly = get!(info.p_input_assembly_state);
        self.state.topology = assembly.topology;
        self.state.primitive_restart = assembly.primitive_restart_enable;
        pipeline.vertex_buffers = self.vertex_buffers(get!(info.p_vertex_input_state))?;
        pipeline.geometry = shader(ShaderStage::Geometry);
        if let Some((control, evaluation)) = shader(ShaderStage::TessellationControl)
            .zip(shader(ShaderStage::TessellationEvaluation))
        {
            let state = get!(info.p_tessellation_state);
            pipeline.tessellation =
                Some(Tessellation::new(control, evaluation, state.patch_control_points));
            let origin = state.next::<vk::PipelineTessellationDomainOriginStateCreateInfo>();
            self.fixed.render.lower_left_domain = origin
                .is_some_and(|it| it.domain_origin == vk::TessellationDomainOrigin::LOWER_LEFT);
        }
        Ok(pipeline)
    }

    /// Reads all other state, and gives the formats of the colour attachments.
    fn read(&mut self, info: Info) -> Result<Vec<Option<Format>>> {
        self.rasterization(get!(info.p_rasterization_state));
        if !self.may_rasterize() {
            return Ok(Vec::new());
        }
        let Attachments { colors, has_depth_stencil, reads_depth_stencil } = Attachments::of(info)?;
        self.fixed.render.depth.late_tests = reads_depth_stencil;
        self.viewports(get!(info.p_viewport_state));
        self.multisampling(get!(info.p_multisample_state));
        // Sample shading overrides every rate, even where there is one sample.
        if get!(info.p_multisample_state).sample_shading_enable.convert() {
            self.dynamic.retain(|&it| it != vk::DynamicState::FRAGMENT_SHADING_RATE_KHR);
        } else if let Some(it) = info.next::<vk::PipelineFragmentShadingRateStateCreateInfoKHR>() {
            self.state.shading_rate = convert::shading_rate(it.fragment_size, it.combiner_ops);
        }
        if has_depth_stencil && let Some(depth_stencil) = get!(info.p_depth_stencil_state?) {
            self.depth_stencil(&depth_stencil);
        }
        if colors.iter().any(Option::is_some) {
            self.blending(get!(info.p_color_blend_state));
        }
        Ok(colors)
    }

    fn is_dynamic(&self, any: &[vk::DynamicState]) -> bool {
        any.iter().any(|it| self.dynamic.contains(it))
    }

    fn may_rasterize(&self) -> bool {
        !self.state.rasterizer_discard.convert()
            || self.is_dynamic(&[vk::DynamicState::RASTERIZER_DISCARD_ENABLE])
    }

    fn vertex_buffers(
        &self,
        info: In<vk::PipelineVertexInputStateCreateInfo>,
    ) -> Result<Vec<VertexBufferLayout>> {
        let has_strides = !self.is_dynamic(&[vk::DynamicState::VERTEX_INPUT_BINDING_STRIDE]);
        let all = get!(info.p_vertex_attribute_descriptions[vertex_attribute_description_count]);
        let divisor = |binding| {
            let state = info.next::<vk::PipelineVertexInputDivisorStateCreateInfoKHR>()?;
            let all = get!(state.p_vertex_binding_divisors[vertex_binding_divisor_count]);
            Some(all.iter().find(|it| it.binding == binding)?.divisor)
        };
        let layout = |buffer: In<vk::VertexInputBindingDescription>| {
            let attributes = (all.iter().filter(|it| it.binding == buffer.binding))
                .map(|it| {
                    Ok(VertexAttribute::new(it.location, convert::format(it.format)?, it.offset))
                })
                .collect::<Result<Vec<_>>>()?;
            let stride = has_strides.then_some(buffer.stride);
            let mut layout = VertexBufferLayout::new(buffer.binding, stride, attributes);
            layout.rate = buffer.input_rate.convert();
            layout.divisor = divisor(buffer.binding).unwrap_or(1);
            Ok(layout)
        };
        get!(info.p_vertex_binding_descriptions[vertex_binding_description_count])
            .iter()
            .map(layout)
            .collect()
    }

    fn rasterization(&mut self, info: In<vk::PipelineRasterizationStateCreateInfo>) {
        let (render, state) = (&mut self.fixed.render, &mut self.state);
        render.polygon_mode = info.polygon_mode.convert();
        render.depth.clamp = info.depth_clamp_enable.convert();
        render.depth.clip = (info.next::<vk::PipelineRasterizationDepthClipStateCreateInfoEXT>())
            .map(|it| it.depth_clip_enable.convert());
        if let Some(lines) = info.next::<vk::PipelineRasterizationLineStateCreateInfoKHR>() {
            render.line_mode = lines.line_rasterization_mode.convert();
        }
        if let Some(it) = info.next::<vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT>()
        {
            render.provoking_vertex = it.provoking_vertex_mode.convert();
        }
        state.rasterizer_discard = info.rasterizer_discard_enable;
        (state.cull_mode, state.front_face) = (info.cull_mode, info.front_face);
        state.line_width = info.line_width;
        state.depth_bias_enable = info.depth_bias_enable;
        state.depth_bias =
            [info.depth_bias_constant_factor, info.depth_bias_clamp, info.depth_bias_slope_factor];
    }

    fn viewports(&mut self, info: In<vk::PipelineViewportStateCreateInfo>) {
        use vk::DynamicState as It;
        (self.state.viewports.count, self.state.scissors.count) =
            (info.viewport_count, info.scissor_count);
        if let Some(control) = info.next::<vk::PipelineViewportDepthClipControlCreateInfoEXT>() {
            self.fixed.render.depth.negative_one_to_one = control.negative_one_to_one.convert();
        }
        if !self.is_dynamic(&[It::VIEWPORT, It::VIEWPORT_WITH_COUNT]) {
            self.state.viewports.set(0, &get!(info.p_viewports[viewport_count]));
        }
        if !self.is_dynamic(&[It::SCISSOR, It::SCISSOR_WITH_COUNT]) {
            self.state.scissors.set(0, &get!(info.p_scissors[scissor_count]));
        }
    }

    fn multisampling(&mut self, info: In<vk::PipelineMultisampleStateCreateInfo>) {
        let DrawState { samples, render, .. } = &mut self.fixed;
        *samples = info.rasterization_samples.as_raw();
        render.sample_mask = get!(info.p_sample_mask?).map_or(u32::MAX, |it| *it);
        render.sample_shading =
            info.sample_shading_enable.convert() && info.min_sample_shading * *samples as f32 > 1.0;
        render.alpha_to_coverage = info.alpha_to_coverage_enable.convert();
        render.alpha_to_one = info.alpha_to_one_enable.convert();
    }

    fn depth_stencil(&mut self, info: &vk::PipelineDepthStencilStateCreateInfo) {
        let state = &mut self.state;
        (state.depth_test, state.depth_write) = (info.depth_test_enable, info.depth_write_enable);
        state.depth_compare = info.depth_compare_op;
        state.depth_bounds_test = info.depth_bounds_test_enable;
        state.depth_bounds = [info.min_depth_bounds, info.max_depth_bounds];
        (state.stencil_test, state.stencil) = (info.stencil_test_enable, [info.front, info.back]);
    }

    fn blending(&mut self, info: In<vk::PipelineColorBlendStateCreateInfo>) {
        let RenderState { colors, logic_op, .. } = &mut self.fixed.render;
        for (color, given) in
            colors.iter_mut().zip(get!(info.p_attachments[attachment_count]).iter())
        {
            *color = color_state(&given);
        }
        *logic_op = info.logic_op_enable.convert().then(|| info.logic_op.convert());
        (self.state.logic_op, self.state.blend_constants) = (info.logic_op, info.blend_constants);
        if !self.is_dynamic(&[vk::DynamicState::COLOR_WRITE_ENABLE_EXT])
            && let Some(writes) = info.next::<vk::PipelineColorWriteCreateInfoEXT>()
        {
            self.state.set_color_writes(&get!(writes.p_color_write_enables[attachment_count]));
        }
    }
}

fn color_state(given: &vk::PipelineColorBlendAttachmentState) -> ColorState {
    let equations = [
        (given.src_color_blend_factor, given.dst_color_blend_factor, given.color_blend_op),
        (given.src_alpha_blend_factor, given.dst_alpha_blend_factor, given.alpha_blend_op),
    ];
    let equations = equations.map(|(source, destination, op)| {
        let mut it = BlendEquation::default();
        (it.source, it.destination, it.op) =
            (source.convert(), destination.convert(), op.convert());
        it
    });
    let mut color = ColorState::default();
    color.blend = given.blend_enable.convert().then_some(equations);
    color.write_mask = given.color_write_mask.as_raw() as u8;
    color
}

/// What a pipeline knows of the attachments that it draws to.
#[derive(Default)]
struct Attachments {
    colors: Vec<Option<Format>>,
    has_depth_stencil: bool,
    reads_depth_stencil: bool,
}

impl Attachments {
    fn of(info: Info) -> Result<Self> {
        if let Some(pass) = get!(info.render_pass?) {
            let subpass = pass.subpass(info.subpass as usize)?;
            return Ok(Self {
                colors: subpass.colors.iter().map(|it| it.map(|it| pass.format(it))).collect(),
                has_depth_stencil: subpass.depth_stencil.is_some(),
                reads_depth_stencil: subpass.reads_depth_stencil(),
            });
        }
        let Some(info) = info.next::<vk::PipelineRenderingCreateInfo>() else {
            return Ok(Self::default());
        };
        let colors = get!(info.p_color_attachment_formats[color_attachment_count]);
        let others = [info.depth_attachment_format, info.stencil_attachment_format];
        Ok(Self {
            colors: colors.iter().map(|it| convert::format(*it).ok()).collect(),
            has_depth_stencil: others != [vk::Format::UNDEFINED; 2],
            reads_depth_stencil: false,
        })
    }
}
