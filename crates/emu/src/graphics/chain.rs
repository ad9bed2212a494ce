//! The hardware stages before the rasterizer: which of them a draw has, and how each feeds the next.
//!
//! They run depth first. A workgroup's output goes through all later stages before the next one
//! starts, so each ring need hold only one workgroup's, and primitives keep their order.

use lanefold_object::{Stage, VertexSource};

use super::assembly::InputAssembler;
use super::draw::{Draw, Shader};
use super::geometry::{GeometryStage, GeometryWaves};
use super::group::{Gatherer, Group};
use super::hull::{HullStage, HullWaves};
use super::launcher::{Feed, refuse_unless};
use super::rasterizer::Rasterizer;
use super::statistics::DrawStatistics;
use super::streamout::StreamoutUnit;
use super::task::{MeshLaunch, TaskStage};
use super::topology::Topology;
use super::vertex::{VertexStage, VertexWaves};
use crate::device::Device;
use crate::fault::{Fault, Violation};
use crate::worker::Worker;

pub(super) struct Chain<'a> {
    device: &'a Device,
    task: Option<TaskStage<'a>>,
    hull: Option<HullStage<'a>>,
    geometry: Option<GeometryStage<'a>>,
    last: VertexStage<'a>,
    /// The vertices of each primitive that the stage after any tessellator takes.
    input_vertices: usize,
}

impl<'a> Chain<'a> {
    pub(super) fn new(device: &'a Device, draw: &Draw<'a>) -> Result<Self, Violation> {
        let [task, local, hull, export, geometry] = sort(draw.earlier)?;
        refuse_unless(local.is_none() || hull.is_some(), "the LS stage needs the HS stage")?;
        refuse_unless(export.is_none() || geometry.is_some(), "the ES stage needs the GS stage")?;
        let task = task.map(|task| TaskStage::new(device, task)).transpose()?;
        let hull = hull.map(|hull| HullStage::new(device, local, hull)).transpose()?;
        let geometry = geometry.map(|it| GeometryStage::new(device, export, it)).transpose()?;
        let copied = geometry.as_ref().map(|it| it.geometry.corners);
        let last =
            VertexStage::new(device, draw.vertex, copied.unwrap_or(draw.topology.corners()))?;

        let is_copy_shader = last.stage.source == VertexSource::GeometryRing;
        refuse_unless(
            is_copy_shader == geometry.is_some(),
            "the GS stage and a copy shader need each other",
        )?;
        let source = geometry.as_ref().map_or(last.stage.source, |it| it.source);
        let taken = geometry.as_ref().map(|it| it.geometry).or(last.stage.geometry);
        let is_mesh = matches!(source, VertexSource::Mesh(_));
        refuse_unless(is_mesh || task.is_none(), "a task shader needs a mesh shader")?;
        let (draws_tasks, has_patches) =
            (draw.workgroups.is_some(), draw.topology == Topology::PatchList);
        refuse_unless(draws_tasks || !is_mesh, "a mesh shader draws mesh tasks, and no vertices")?;
        refuse_unless(is_mesh || !draws_tasks, "a draw of mesh tasks needs a mesh shader")?;
        refuse_unless(has_patches || hull.is_none(), "tessellation shaders need a patch list")?;
        refuse_unless(
            is_mesh || hull.is_some() || !has_patches,
            "a patch list needs tessellation shaders",
        )?;
        let given = match (source, &hull) {
            (VertexSource::Tessellator(it), Some(hull)) if it.domain == hull.stage.domain => {
                it.corners()
            }
            (VertexSource::Tessellator(_), _) | (_, Some(_)) => {
                return Err(Violation::Launch(
                    "the HS stage and the next do not agree on a domain".into(),
                ));
            }
            (_, None) if taken.is_some() => draw.topology.vertices(),
            (_, None) => draw.topology.corners(),
        };
        if let Some(taken) = taken.map(|it| it.input_vertices).filter(|&it| it != given) {
            return Err(Violation::Launch(format!(
                "the geometry shader takes primitives of {taken} vertices, and these have {given}"
            )));
        }
        Ok(Self { device, task, hull, geometry, last, input_vertices: given as usize })
    }

    /// Its one stage, if that has groups which may run in any order.
    pub(super) fn lone_vertex_shader(&self) -> Option<&VertexStage<'a>> {
        let stage = self.last.stage;
        (stage.is_vertex_shader() && stage.streamout.is_empty()).then_some(&self.last)
    }

    pub(super) fn run(
        &self,
        worker: &mut Worker<'_>,
        draw: &Draw<'a>,
    ) -> Result<DrawStatistics, Fault> {
        let mut tail = Tail {
            geometry: self.geometry.as_ref().map(|it| {
                GeometryWaves::new(it, self.last.group_limits(), draw.state.provoking_vertex)
            }),
            last: VertexWaves::new(&self.last),
            rasterizer: Rasterizer::new(self.device, draw, &self.last)?,
        };
        tail.last.streamout = StreamoutUnit::new(self.device, draw, &self.last)?;
        let limits =
            self.geometry.as_ref().map_or(self.last.group_limits(), GeometryStage::group_limits);
        let gatherer = &mut Gatherer::new(limits);
        let mut statistics = DrawStatistics::default();
        if let Some(workgroups) = draw.workgroups {
            let mut launch = |worker: &mut Worker<'_>, launch: MeshLaunch| {
                tail.last
                    .shade_meshes(worker, launch, &mut |worker, it| tail.rasterizer.add(worker, it))
            };
            match &self.task {
                Some(task) => {
                    statistics.task_invocations = task.run(worker, workgroups, &mut launch)?
                }
                None => launch(worker, MeshLaunch { workgroups, ring_entry: None })?,
            }
        } else if let Some(hull) = &self.hull {
            let mut assembler = InputAssembler::new(self.device, draw, hull.stage.input_vertices)?;
            let tessellator = self.geometry.as_ref().map_or(self.last.stage.source, |it| it.source);
            let mut waves = HullWaves::new(hull, tessellator, draw.state);
            while waves.shade(worker, &mut assembler)? {
                waves.tessellate(worker, gatherer, &mut |worker, group, feed| {
                    tail.take(worker, group, feed)
                })?;
            }
            statistics = assembler.statistics + waves.statistics;
        } else {
            let mut assembler = InputAssembler::new(self.device, draw, self.input_vertices as u32)?;
            while let Some(group) = assembler.next_group(gatherer) {
                tail.take(worker, &group, Feed::Draw)?;
            }
            statistics = assembler.statistics;
        }
        tail.rasterizer.flush()?;
        let geometry = tail.geometry.map(|it| it.statistics).unwrap_or_default();
        Ok(statistics + geometry + tail.last.statistics + tail.rasterizer.statistics)
    }
}

/// The stages after the tessellator.
struct Tail<'a> {
    geometry: Option<GeometryWaves<'a>>,
    last: VertexWaves<'a>,
    rasterizer: Rasterizer<'a>,
}

impl Tail<'_> {
    fn take(
        &mut self,
        worker: &mut Worker<'_>,
        group: &Group,
        feed: Feed<'_>,
    ) -> Result<(), Fault> {
        let mut export = |worker: &mut Worker<'_>, group: &Group, feed: Feed<'_>| {
            self.last.shade(worker, group, feed, &mut |worker, it| self.rasterizer.add(worker, it))
        };
        match &mut self.geometry {
            Some(geometry) => geometry.shade(worker, group, feed, &mut export),
            None => export(worker, group, feed),
        }
    }
}

/// The task shader, and those of the LS, HS, ES and GS stages.
fn sort<'a>(
    shaders: &[(&'a crate::Program, &'a [u32])],
) -> Result<[Option<Shader<'a>>; 5], Violation> {
    let mut sorted = [None; 5];
    for &(program, user_data) in shaders {
        let place = match program.metadata().interface.stage {
            Stage::Compute(_) => 0,
            Stage::Local(_) => 1,
            Stage::Hull(_) => 2,
            Stage::Export(_) => 3,
            Stage::Geometry(_) => 4,
            _ => {
                return Err(Violation::Launch(
                    "this stage cannot come before the one that exports".into(),
                ));
            }
        };
        let is_first = sorted[place].replace(Shader { program, user_data }).is_none();
        refuse_unless(is_first, "a hardware stage is given twice")?;
    }
    Ok(sorted)
}
