//! The state of a draw that can be dynamic.
//!
//! A pipeline has one set of values, and a command buffer another. A draw takes the pipeline's, but
//! for those that the pipeline names as dynamic.

use ash::vk;
use lanefold_runtime::{DrawState, RenderState, ShadingRate, StencilState};

use crate::convert::Convert;
use crate::physical_device::limits::MAX_COLOR_ATTACHMENTS;

#[derive(Clone, Copy, Default)]
pub(crate) struct DynamicState {
    pub(crate) topology: vk::PrimitiveTopology,
    pub(crate) primitive_restart: vk::Bool32,
    pub(crate) rasterizer_discard: vk::Bool32,
    pub(crate) viewports: PerViewport<vk::Viewport>,
    pub(crate) scissors: PerViewport<vk::Rect2D>,
    pub(crate) cull_mode: vk::CullModeFlags,
    pub(crate) front_face: vk::FrontFace,
    pub(crate) line_width: f32,
    pub(crate) depth_bias_enable: vk::Bool32,
    /// The constant factor, the clamp and the slope factor.
    pub(crate) depth_bias: [f32; 3],
    pub(crate) depth_test: vk::Bool32,
    pub(crate) depth_write: vk::Bool32,
    pub(crate) depth_compare: vk::CompareOp,
    pub(crate) depth_bounds_test: vk::Bool32,
    pub(crate) depth_bounds: [f32; 2],
    pub(crate) stencil_test: vk::Bool32,
    /// Of front faces, and of back faces.
    pub(crate) stencil: [vk::StencilOpState; 2],
    pub(crate) blend_constants: [f32; 4],
    pub(crate) logic_op: vk::LogicOp,
    pub(crate) shading_rate: ShadingRate,
    pub(crate) ray_stack_bytes: u32,
    color_write_disables: [bool; MAX_COLOR_ATTACHMENTS as usize],
}

/// Viewports or scissors. Their count can be static while they are dynamic.
#[derive(Clone, Copy, Default)]
pub(crate) struct PerViewport<T> {
    pub(crate) count: u32,
    values: [T; RenderState::MAX_VIEWPORTS],
}

impl<T: Copy + Convert> PerViewport<T> {
    pub(crate) fn set(&mut self, first: u32, values: &[T]) {
        let places = self.values.iter_mut().skip(first as usize);
        places.zip(values).for_each(|(place, value)| *place = *value);
    }

    fn to_vec(self) -> Vec<T::Output> {
        self.values.into_iter().take(self.count as usize).map(T::convert).collect()
    }
}

impl DynamicState {
    pub(crate) fn set_color_writes(&mut self, enables: &[vk::Bool32]) {
        let places = self.color_write_disables.iter_mut();
        places.zip(enables).for_each(|(place, enable)| *place = !enable.convert());
    }

    /// Takes one piece of state from `set`.
    pub(super) fn copy(&mut self, which: vk::DynamicState, set: &Self) {
        use vk::DynamicState as It;
        let faces = self.stencil.iter_mut().zip(set.stencil);
        match which {
            It::PRIMITIVE_TOPOLOGY => self.topology = set.topology,
            It::PRIMITIVE_RESTART_ENABLE => self.primitive_restart = set.primitive_restart,
            It::RASTERIZER_DISCARD_ENABLE => self.rasterizer_discard = set.rasterizer_discard,
            It::VIEWPORT => self.viewports.values = set.viewports.values,
            It::VIEWPORT_WITH_COUNT => self.viewports = set.viewports,
            It::SCISSOR => self.scissors.values = set.scissors.values,
            It::SCISSOR_WITH_COUNT => self.scissors = set.scissors,
            It::CULL_MODE => self.cull_mode = set.cull_mode,
            It::FRONT_FACE => self.front_face = set.front_face,
            It::LINE_WIDTH => self.line_width = set.line_width,
            It::DEPTH_BIAS_ENABLE => self.depth_bias_enable = set.depth_bias_enable,
            It::DEPTH_BIAS => self.depth_bias = set.depth_bias,
            It::DEPTH_TEST_ENABLE => self.depth_test = set.depth_test,
            It::DEPTH_WRITE_ENABLE => self.depth_write = set.depth_write,
            It::DEPTH_COMPARE_OP => self.depth_compare = set.depth_compare,
            It::DEPTH_BOUNDS_TEST_ENABLE => self.depth_bounds_test = set.depth_bounds_test,
            It::DEPTH_BOUNDS => self.depth_bounds = set.depth_bounds,
            It::STENCIL_TEST_ENABLE => self.stencil_test = set.stencil_test,
            It::STENCIL_COMPARE_MASK => {
                faces.for_each(|(it, set)| it.compare_mask = set.compare_mask)
            }
            It::STENCIL_WRITE_MASK => faces.for_each(|(it, set)| it.write_mask = set.write_mask),
            It::STENCIL_REFERENCE => faces.for_each(|(it, set)| it.reference = set.reference),
            It::STENCIL_OP => faces.for_each(|(it, set)| {
                let vk::StencilOpState { compare_mask, write_mask, reference, .. } = *it;
                *it = vk::StencilOpState { compare_mask, write_mask, reference, ..set };
            }),
            It::BLEND_CONSTANTS => self.blend_constants = set.blend_constants,
            It::LOGIC_OP_EXT => self.logic_op = set.logic_op,
            It::COLOR_WRITE_ENABLE_EXT => self.color_write_disables = set.color_write_disables,
            It::FRAGMENT_SHADING_RATE_KHR => self.shading_rate = set.shading_rate,
            // A stride comes with its vertex buffer.
            _ => {}
        }
    }

    /// Completes the state that can never be dynamic.
    pub(super) fn apply(&self, draw: &mut DrawState) {
        draw.topology = self.topology.convert();
        draw.primitive_restart = self.primitive_restart.convert();

        let render = &mut draw.render;
        render.rasterizer_discard = self.rasterizer_discard.convert();
        (render.viewports, render.scissors) = (self.viewports.to_vec(), self.scissors.to_vec());
        (render.cull_mode, render.front_face) =
            (self.cull_mode.convert(), self.front_face.convert());
        render.line_width = self.line_width;
        render.shading_rate = self.shading_rate;
        render.stencil = self.stencil_test.convert().then(|| self.stencil.map(stencil_state));
        render.blend_constants = self.blend_constants;
        render.logic_op = render.logic_op.map(|_| self.logic_op.convert());
        for (color, is_disabled) in render.colors.iter_mut().zip(self.color_write_disables) {
            color.write_mask = if is_disabled { 0 } else { color.write_mask };
        }

        let depth = &mut render.depth;
        depth.test = self.depth_test.convert().then(|| self.depth_compare.convert());
        depth.write = self.depth_write.convert();
        depth.bounds = self.depth_bounds_test.convert().then_some(self.depth_bounds);
        if self.depth_bias_enable.convert() {
            [depth.constant_bias, depth.bias_clamp, depth.slope_bias] = self.depth_bias;
        }
    }
}

fn stencil_state(face: vk::StencilOpState) -> StencilState {
    let mut state = StencilState::default();
    state.compare = face.compare_op.convert();
    [state.reference, state.compare_mask, state.write_mask] =
        [face.reference, face.compare_mask, face.write_mask].map(|it| it as u8);
    [state.on_fail, state.on_depth_fail, state.on_pass] =
        [face.fail_op, face.depth_fail_op, face.pass_op].map(Convert::convert);
    state
}
