//! Commands that set dynamic state.

use ash::vk;

use super::{Command, command};
use crate::convert;
use crate::error::Result;
use crate::ffi::{Array, In};
use crate::pipeline::DynamicState;

fn set(change: impl Fn(&mut DynamicState) + Send + Sync + 'static) -> Result<Command> {
    command(move |run| {
        change(&mut run.state);
        Ok(())
    })
}

/// The commands that set one field to their one argument.
macro_rules! setters {
    ($($field:ident: $ty:ty,)*) => {$(
        pub(crate) fn $field(value: $ty) -> Result<Command> {
            set(move |state| state.$field = value)
        }
    )*};
}

setters! {
    topology: vk::PrimitiveTopology,
    primitive_restart: vk::Bool32,
    rasterizer_discard: vk::Bool32,
    cull_mode: vk::CullModeFlags,
    front_face: vk::FrontFace,
    line_width: f32,
    depth_bias_enable: vk::Bool32,
    depth_test: vk::Bool32,
    depth_write: vk::Bool32,
    depth_compare: vk::CompareOp,
    depth_bounds_test: vk::Bool32,
    stencil_test: vk::Bool32,
    logic_op: vk::LogicOp,
    ray_stack_bytes: u32,
}

pub(crate) fn viewports(first: u32, count: u32, viewports: Array<vk::Viewport>) -> Result<Command> {
    let viewports = viewports.of(count).to_vec();
    set(move |state| state.viewports.set(first, &viewports))
}

pub(crate) fn viewports_with_count(count: u32, viewports: Array<vk::Viewport>) -> Result<Command> {
    let viewports = viewports.of(count).to_vec();
    set(move |state| {
        state.viewports.count = count;
        state.viewports.set(0, &viewports);
    })
}

pub(crate) fn scissors(first: u32, count: u32, scissors: Array<vk::Rect2D>) -> Result<Command> {
    let scissors = scissors.of(count).to_vec();
    set(move |state| state.scissors.set(first, &scissors))
}

pub(crate) fn scissors_with_count(count: u32, scissors: Array<vk::Rect2D>) -> Result<Command> {
    let scissors = scissors.of(count).to_vec();
    set(move |state| {
        state.scissors.count = count;
        state.scissors.set(0, &scissors);
    })
}

pub(crate) fn depth_bias(constant: f32, clamp: f32, slope: f32) -> Result<Command> {
    set(move |state| state.depth_bias = [constant, clamp, slope])
}

pub(crate) fn depth_bounds(min: f32, max: f32) -> Result<Command> {
    set(move |state| state.depth_bounds = [min, max])
}

pub(crate) fn blend_constants(constants: In<[f32; 4]>) -> Result<Command> {
    let constants = *constants;
    set(move |state| state.blend_constants = constants)
}

pub(crate) fn shading_rate(
    size: In<vk::Extent2D>,
    combiners: In<[vk::FragmentShadingRateCombinerOpKHR; 2]>,
) -> Result<Command> {
    let rate = convert::shading_rate(*size, *combiners);
    set(move |state| state.shading_rate = rate)
}

pub(crate) fn color_writes(count: u32, enables: Array<vk::Bool32>) -> Result<Command> {
    let enables = enables.of(count).to_vec();
    set(move |state| state.set_color_writes(&enables))
}

fn set_stencil(
    faces: vk::StencilFaceFlags,
    change: impl Fn(&mut vk::StencilOpState) + Send + Sync + 'static,
) -> Result<Command> {
    set(move |state| {
        let all = [vk::StencilFaceFlags::FRONT, vk::StencilFaceFlags::BACK]
            .into_iter()
            .zip(&mut state.stencil);
        all.filter(|(face, _)| faces.contains(*face)).for_each(|(_, it)| change(it));
    })
}

pub(crate) fn stencil_compare_mask(faces: vk::StencilFaceFlags, mask: u32) -> Result<Command> {
    set_stencil(faces, move |face| face.compare_mask = mask)
}

pub(crate) fn stencil_write_mask(faces: vk::StencilFaceFlags, mask: u32) -> Result<Command> {
    set_stencil(faces, move |face| face.write_mask = mask)
}

pub(crate) fn stencil_reference(faces: vk::StencilFaceFlags, reference: u32) -> Result<Command> {
    set_stencil(faces, move |face| face.reference = reference)
}

pub(crate) fn stencil_op(
    faces: vk::StencilFaceFlags,
    fail_op: vk::StencilOp,
    pass_op: vk::StencilOp,
    depth_fail_op: vk::StencilOp,
    compare_op: vk::CompareOp,
) -> Result<Command> {
    set_stencil(faces, move |face| {
        *face = vk::StencilOpState { fail_op, pass_op, depth_fail_op, compare_op, ..*face };
    })
}
