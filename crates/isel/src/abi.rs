//! The ABI: a shader's arguments, its stage's state, and the layout of its resources.
//!
//! `docs/abi-vulkan.md` and `docs/abi-hsa.md` describe the outcome.

mod features;
mod hsa;
mod layout;
mod stages;
mod usage;
mod vulkan;

pub(crate) use layout::{BindingLayout, Layout, TableEntry, dword_range, push_constant_range};
pub(crate) use stages::{FRAG_COORD, MRT0_ALPHA, StageInfo, barycentric_input};

pub(crate) use vulkan::user_data_of;

use lanefold_hir::{Analysis, Denormals, FloatControls, Rounding, Shader};
use lanefold_isa::Feature;
use lanefold_object::{Abi, FloatMode, Interface, UserData};

use crate::error::{Result, check_limit};
use crate::options::Options;
use usage::Usage;

/// The most lanes in a workgroup of a stage before the rasterizer.
const MAX_GROUP_LANES: u32 = 256;

pub(crate) fn lay_out(
    shader: &Shader,
    analysis: &Analysis,
    options: &Options,
) -> Result<(Interface, Layout)> {
    let declared = &shader.interface;
    let usage = Usage::gather(&shader.body, analysis);
    features::check_accelerator(declared, &usage, options.target)?;
    features::check(&usage, options)?;
    let stage = stages::stage_state(declared, &usage, options)?;
    check_limit(
        "bytes of workgroup memory",
        declared.workgroup_bytes,
        options.target.max_lds_bytes(),
    )?;

    let mut interface = Interface::new(declared.name.clone(), options.abi, stage);
    if let Some(launch) = options.launch {
        (interface.shaders, interface.inferred) = (launch.shaders.clone(), launch.inferred.clone());
    }
    stages::declare_vgprs(&mut interface, &usage, options.target);
    interface.float_mode = float_mode(declared.floats);
    interface.lds_bytes = declared.workgroup_bytes.next_multiple_of(4);
    interface.push_constant_bytes = declared.push_constant_bytes;
    interface.writes_memory = usage.writes_memory;

    let mut layout = Layout::of_arrays(&shader.body, &usage.arrays)?;
    layout.group_lanes = interface.group_lanes().or(usage.waits.then_some(MAX_GROUP_LANES));
    // Only register allocation will tell whether scratch is needed, so it is always asked for.
    if !options.target.has(Feature::GlobalAndScratch) {
        interface.push_user_sgpr(UserData::ScratchDescriptor);
    }
    match options.abi {
        Abi::Hsa => hsa::lay_out(declared, &usage, options, &mut interface, &mut layout)?,
        _ => vulkan::lay_out(declared, &usage, options, &mut interface, &mut layout)?,
    }
    Ok((interface, layout))
}

/// The hardware has one mode for 16 and 64 bits together.
pub(crate) fn float_mode(controls: FloatControls) -> FloatMode {
    let shared = [controls.half, controls.double];
    let any_asks_for = |denormals| shared.iter().any(|mode| mode.denormals == denormals);
    let mut mode = FloatMode::default();
    mode.truncate_32 = controls.single.rounding == Rounding::TowardZero;
    mode.truncate_16_64 = shared.iter().any(|mode| mode.rounding == Rounding::TowardZero);
    mode.denormals_32 = controls.single.denormals == Denormals::Preserve;
    mode.denormals_16_64 = any_asks_for(Denormals::Preserve) || !any_asks_for(Denormals::Flush);
    mode
}
