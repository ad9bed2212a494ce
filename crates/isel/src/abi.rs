//! Settles how a shader is launched, and where its resources lie.
//!
//! `docs/abi-vulkan.md` and `docs/abi-hsa.md` describe the outcome.

mod hsa;
mod layout;
mod needs;
mod stages;
mod vulkan;

pub(crate) use layout::{Layout, Place, push_bytes, words_of};
pub(crate) use stages::{FIRST_ALPHA, FRAG_COORD, barycentrics, distance_varying};

use lanefold_hir::{Analysis, Denormals, FloatControls, Rounding, Shader};
use lanefold_isa::Feature;
use lanefold_object::{Abi, FloatMode, Interface, UserData};

use crate::error::{Error, Result, check_limit};
use crate::options::Options;
use needs::Needs;

pub(crate) fn settle(
    shader: &Shader,
    analysis: &Analysis,
    options: &Options,
) -> Result<(Interface, Layout)> {
    if options.target.has(Feature::Accumulators) {
        return Err(Error::Accelerator(options.target));
    }
    let declared = &shader.interface;
    let needs = Needs::of(&shader.body, analysis);
    let stage = stages::describe(declared, &needs, options)?;
    check_limit(
        "bytes of workgroup memory",
        declared.workgroup_bytes,
        options.target.max_lds_bytes(),
    )?;

    let mut interface = Interface::new(declared.name.clone(), options.abi, stage);
    interface.float_mode = float_mode(declared.floats);
    interface.lds_bytes = declared.workgroup_bytes.next_multiple_of(4);
    interface.push_constant_bytes = declared.push_constant_bytes;
    interface.writes_memory = needs.writes_memory;

    let mut layout = Layout::of_arrays(&shader.body, &needs.arrays)?;
    // Only register allocation will tell whether scratch is needed, so it is always asked for.
    if !options.target.has(Feature::GlobalAndScratch) {
        interface.push_user_sgpr(UserData::ScratchDescriptor);
    }
    match options.abi {
        Abi::Hsa => hsa::lay_out(declared, &needs, options, &mut interface, &mut layout)?,
        _ => vulkan::lay_out(declared, &needs, options, &mut interface, &mut layout)?,
    }
    Ok((interface, layout))
}

/// The hardware has one mode for 16 and 64 bits together.
fn float_mode(controls: FloatControls) -> FloatMode {
    let shared = [controls.half, controls.double];
    let asks = |denormals| shared.iter().any(|mode| mode.denormals == denormals);
    let mut mode = FloatMode::default();
    mode.truncate_32 = controls.single.rounding == Rounding::TowardZero;
    mode.truncate_16_64 = shared.iter().any(|mode| mode.rounding == Rounding::TowardZero);
    mode.denormals_32 = controls.single.denormals == Denormals::Preserve;
    mode.denormals_16_64 = asks(Denormals::Preserve) || !asks(Denormals::Flush);
    mode
}
