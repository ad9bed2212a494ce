//! Writes the pipeline around a hosted program. Each other stage is named after its type.

use std::fmt::{self, Formatter};

use spirv::ExecutionModel::{self, *};

use super::{outputs, shader};
use crate::case::{Case, Launch, POSITION};
use crate::companions;
use crate::host::{Host, Hosted};
use crate::relay::{PATCH_VERTICES, REAL_POSITION};

fn shader_type(model: ExecutionModel) -> &'static str {
    match model {
        Vertex => "vertex",
        TessellationControl => "tessellation_control",
        TessellationEvaluation => "tessellation_evaluation",
        Geometry => "geometry",
        TaskEXT => "task",
        MeshEXT => "mesh",
        RayGenerationKHR => "ray_generation",
        CallableKHR => "callable",
        _ => unreachable!("no host's pipeline has the stage {model:?}"),
    }
}

fn neighbours(host: Host) -> impl Iterator<Item = ExecutionModel> {
    host.stages.iter().copied().filter(move |&it| it != host.model)
}

pub(super) fn shaders(f: &mut Formatter<'_>, case: &Case, hosted: &Hosted) -> fmt::Result {
    let host = hosted.host;
    shader(f, shader_type(host.model), "shader", &hosted.module)?;
    neighbours(host).try_for_each(|model| {
        let locations = match &case.launch {
            Launch::Vertex(attributes) if host.follows(model) => {
                Vec::from_iter(attributes.keys().copied().chain([POSITION]))
            }
            _ => Vec::from_iter(outputs(case).chain([REAL_POSITION])),
        };
        let words = companions::neighbour(model, Host { model, ..host }.is_last(), &locations);
        shader(f, shader_type(model), shader_type(model), &words)
    })
}

fn attach(f: &mut Formatter<'_>, host: Host) -> fmt::Result {
    neighbours(host).try_for_each(|model| writeln!(f, "  ATTACH {}", shader_type(model)))
}

/// Completes the pipeline of a vertex program, and gives the primitive to draw.
pub(super) fn attach_chain(f: &mut Formatter<'_>, host: Host) -> Result<&'static str, fmt::Error> {
    attach(f, host)?;
    match host.stages.contains(&TessellationControl) {
        true => writeln!(f, "  PATCH_CONTROL_POINTS {PATCH_VERTICES}").map(|()| "PATCH"),
        false => Ok("POINT"),
    }
}

/// Starts the pipeline of a compute program, and gives the words that run it.
pub(super) fn launch(
    f: &mut Formatter<'_>,
    hosted: &Hosted,
    groups: u32,
) -> Result<String, fmt::Error> {
    let Hosted { host, size: [x, y], .. } = *hosted;
    if host.has_workgroups() {
        writeln!(f, "\nPIPELINE graphics pipeline")?;
        return attach(f, host).map(|()| format!("DRAW_MESH_TASKS {groups} 1 1"));
    }
    writeln!(f, "\nPIPELINE ray_tracing pipeline")?;
    for name in ["shader", shader_type(CallableKHR)] {
        writeln!(f, "  SHADER_GROUP {name}_group {name}")?;
        writeln!(f, "  SHADER_BINDING_TABLE {name}_table\n    {name}_group\n  END")?;
    }
    Ok(format!("RAYGEN shader_table CALL callable_table {x} {y} {groups}"))
}
