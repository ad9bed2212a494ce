//! Choosing one of a module's entry points, and finding its stage and execution modes.

use lanefold_hir::Stage;
use spirv::{ExecutionMode, ExecutionModel};

use crate::error::{Error, ErrorKind, Result, ensure, invalid, unsupported};
use crate::module::{EntryPoint, Module};
use crate::translate::reader::Reader;

/// How many entry points an error lists.
const LISTED: usize = 16;

/// Each stage, with the suffix that tells entry points of one name apart.
const STAGES: [(ExecutionModel, Stage, &str); 14] = [
    (ExecutionModel::GLCompute, Stage::Compute, ":compute"),
    (ExecutionModel::Vertex, Stage::Vertex, ":vertex"),
    (ExecutionModel::TessellationControl, Stage::TessControl, ":tessellation_control"),
    (ExecutionModel::TessellationEvaluation, Stage::TessEvaluation, ":tessellation_evaluation"),
    (ExecutionModel::Geometry, Stage::Geometry, ":geometry"),
    (ExecutionModel::TaskEXT, Stage::Task, ":task"),
    (ExecutionModel::MeshEXT, Stage::Mesh, ":mesh"),
    (ExecutionModel::Fragment, Stage::Fragment, ":fragment"),
    (ExecutionModel::RayGenerationKHR, Stage::RayGeneration, ":ray_generation"),
    (ExecutionModel::IntersectionKHR, Stage::Intersection, ":intersection"),
    (ExecutionModel::AnyHitKHR, Stage::AnyHit, ":any_hit"),
    (ExecutionModel::ClosestHitKHR, Stage::ClosestHit, ":closest_hit"),
    (ExecutionModel::MissKHR, Stage::Miss, ":miss"),
    (ExecutionModel::CallableKHR, Stage::Callable, ":callable"),
];

/// The entry point that `wanted` names, as [`Options::entry`](crate::Options::entry) describes.
pub(crate) fn choose_entry_point<'a>(
    module: &'a Module<'a>,
    wanted: Option<&str>,
) -> Result<&'a EntryPoint<'a>> {
    let entries = &module.entry_points;
    let name = wanted.unwrap_or("main");
    let mut named = entries.iter().filter(|entry| {
        entry.name.is(name) || name.strip_suffix(suffix(entry)).is_some_and(|it| entry.name.is(it))
    });
    let problem = match (&entries[..], wanted, named.next(), named.next()) {
        ([], ..) => return Err(invalid!("the module has no entry point")),
        ([entry], None, ..) | (_, _, Some(entry), None) => return Ok(entry),
        (_, Some(_), None, _) => format!("there is no entry point \"{name}\""),
        _ => "there are several entry points".into(),
    };
    let listed = entries.iter().take(LISTED);
    let names: Vec<_> = listed.map(|it| format!("\"{}{}\"", it.name, suffix(it))).collect();
    let message = format_args!("{problem}: the module has {}", names.join(", "));
    Err(Error::new(ErrorKind::Options, message)
        .with_remedy("name one of those as the entry point (--entry)"))
}

fn suffix(entry: &EntryPoint<'_>) -> &'static str {
    STAGES.iter().find(|&&(model, ..)| model == entry.model).map_or("", |&(.., suffix)| suffix)
}

pub(crate) fn stage_of(entry: &EntryPoint<'_>) -> Result<Stage> {
    let found = STAGES.iter().find(|&&(model, ..)| model == entry.model);
    found.map(|&(_, stage, _)| stage).ok_or_else(|| {
        unsupported!("the {:?} stage", entry.model).with_remedy("give a shader of another stage")
    })
}

pub(crate) fn require_stage(stage: Stage, required: Stage) -> Result<()> {
    ensure!(stage == required, "it is allowed only in {required:?} shaders");
    Ok(())
}

/// Calls `read` at the operands of each execution mode of `entry`, and ends at its `OpEntryPoint`.
pub(crate) fn for_each_mode<'a>(
    r: &mut Reader<'a>,
    entry: &EntryPoint<'a>,
    mut read: impl FnMut(&mut Reader<'a>, ExecutionMode) -> Result<()>,
) -> Result<()> {
    for &instruction in &r.module.modes {
        r.start(instruction)?;
        if r.operands.id()? == entry.function {
            let mode = r.operands.enumerant("execution mode", ExecutionMode::from_u32)?;
            read(r, mode)?;
        }
    }
    r.start(entry.instruction).map(drop)
}
