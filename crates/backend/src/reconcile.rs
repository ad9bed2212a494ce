//! Makes a function and its interface agree. Code is made by the one, and launched by the other.

use lanefold_cfg::Form;
use lanefold_ir::{self as ir, Access, Inst, Storage};
use lanefold_isa::Feature;
use lanefold_object::{PixelInputs, Stage};

use crate::error::{Error, ErrorKind};
use crate::machine_shader::MachineShader;
use crate::pixel_exports;

/// Settles the stage, the workgroup's size and its LDS, which either of them may give.
pub(crate) fn resources(shader: &mut MachineShader) -> Result<(), Error> {
    let target = shader.function.target();
    if !target.has(Feature::Graphics) && shader.function.resources().stage != ir::Stage::Compute {
        let message = format_args!("{target} is an accelerator, which runs only compute shaders");
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let (resources, interface) = (shader.function.resources_mut(), &mut shader.interface);
    match (&mut interface.stage, resources.stage) {
        (Stage::Compute(compute), ir::Stage::Compute) => {
            let sides = compute.workgroup_size.get_or_insert([resources.workgroup_size, 1, 1]);
            let invocations = sides.iter().copied().fold(1, u32::saturating_mul);
            if invocations == 0 {
                return Err(Error::invalid("a compute shader needs a workgroup size"));
            }
            resources.workgroup_size =
                agreed("the workgroup size", resources.workgroup_size, invocations)?;
        }
        (Stage::Fragment(fragment), ir::Stage::Fragment) => {
            // The hardware hangs without any barycentrics.
            if fragment.inputs == PixelInputs::default() {
                fragment.inputs = PixelInputs::PERSPECTIVE_CENTER;
            }
        }
        (stage, ir::Stage::Vertex) if stage.is_before_rasterizer() => {}
        _ => return Err(Error::invalid("the function and its interface differ in stage")),
    }
    resources.workgroup_size = resources.workgroup_size.max(interface.group_lanes().unwrap_or(0));
    interface.lds_bytes = agreed("the bytes of LDS", resources.lds_bytes, interface.lds_bytes)?;
    resources.lds_bytes = interface.lds_bytes;
    let most = target.max_lds_bytes();
    if interface.lds_bytes > most {
        let message = format_args!("a workgroup may have {most} bytes of LDS at most");
        return Err(Error::new(ErrorKind::TooLarge, message));
    }
    Ok(())
}

/// Has the interface declare what the code does: that it writes memory, and that it kills pixels.
pub(crate) fn effects(shader: &mut MachineShader) -> Result<(), Error> {
    let MachineShader { function, interface, .. } = shader;
    interface.writes_memory |= function.insts().any(writes_memory);
    if let Stage::Fragment(fragment) = &mut interface.stage {
        let is_structured = function.form() == Form::Structured;
        fragment.kills |= function.insts().any(|inst| kills(inst, is_structured));
        fragment.reserve_export_memory(function.target());
        pixel_exports::complete(function, fragment)?;
    }
    Ok(())
}

fn writes_memory(inst: &Inst) -> bool {
    inst.access().contains(Access::WRITE) && inst.storage().intersects(Storage::DEVICE)
}

/// Until exec masks are made, a write of exec is the front end's own, and may drop pixels.
fn kills(inst: &Inst, is_structured: bool) -> bool {
    inst.kills_pixels() || is_structured && inst.writes_exec()
}

/// The one number that a function and its interface give for `what`. Zero says nothing.
fn agreed(what: &str, function: u32, interface: u32) -> Result<u32, Error> {
    match (function, interface) {
        (0, said) | (said, 0) => Ok(said),
        _ if function == interface => Ok(function),
        _ => Err(Error::invalid(format_args!(
            "the function gives {what} as {function}, but its interface as {interface}"
        ))),
    }
}
