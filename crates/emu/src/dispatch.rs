//! Launches a compute shader or kernel over a grid of workgroups.
//!
//! Workgroups start in order, X fastest.

mod hsa;
mod launch;

use lanefold_object::{ComputeStage, Metadata, Stage, UserData};

use crate::device::Device;
use crate::fault::{Fault, Violation};
use crate::fixed_function::Compute;
use crate::judge::check_workgroup;
use crate::program::Program;
use crate::runner::{GroupShape, Runner};
use crate::user_sgprs::UserSgprs;
use crate::worker::Worker;
use hsa::Grid;
pub(crate) use launch::Launch;

/// The most invocations that a workgroup can have.
const MAX_WORKGROUP_SIZE: u64 = 1024;

/// What to launch a compute shader with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dispatch {
    workgroups: [u32; 3],
    first_workgroup: [u32; 3],
    workgroup_size: Option<[u32; 3]>,
    user_data: Vec<u32>,
    arguments: Vec<u8>,
}

impl Dispatch {
    /// A grid with this many workgroups along X, Y and Z.
    pub fn new(workgroups: [u32; 3]) -> Self {
        Self {
            workgroups,
            first_workgroup: [0; 3],
            workgroup_size: None,
            user_data: Vec::new(),
            arguments: Vec::new(),
        }
    }

    /// Gives the size of a workgroup, for a kernel that does not fix it.
    #[must_use]
    pub fn with_workgroup_size(self, size: [u32; 3]) -> Self {
        Self { workgroup_size: Some(size), ..self }
    }

    /// Gives the id of the first workgroup, as `vkCmdDispatchBase` does.
    #[must_use]
    pub fn with_first_workgroup(self, id: [u32; 3]) -> Self {
        Self { first_workgroup: id, ..self }
    }

    /// Gives the user SGPRs, from `s0` on, as a driver does. Those that the shader never reads may
    /// be left off the end; a launch that lacks another is refused. An HSA kernel needs none, since
    /// the command processor fills its own.
    #[must_use]
    pub fn with_user_data(self, words: &[u32]) -> Self {
        Self { user_data: words.to_vec(), ..self }
    }

    /// Gives the argument block of an HSA kernel. The device adds the hidden arguments.
    #[must_use]
    pub fn with_arguments(self, bytes: &[u8]) -> Self {
        Self { arguments: bytes.to_vec(), ..self }
    }

    /// The id of the workgroup that starts as number `index`.
    fn workgroup_id(&self, index: u64) -> [u32; 3] {
        let [width, height, _] = self.workgroups.map(u64::from);
        let place = [index % width, index / width % height, index / width / height];
        [0, 1, 2].map(|axis| self.first_workgroup[axis].wrapping_add(place[axis] as u32))
    }
}

/// The ids of a grid's workgroups, in the order in which they start.
pub(crate) fn workgroup_ids(counts: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    let (grid, count) = (Dispatch::new(counts), workgroup_count(counts));
    (0..count).map(move |index| grid.workgroup_id(index))
}

fn workgroup_count(counts: [u32; 3]) -> u64 {
    counts.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}

impl Device {
    /// Runs a compute shader or kernel to its end.
    ///
    /// # Errors
    /// At the first [`Violation`] of the first workgroup that has one. Memory keeps what was
    /// written until then, also by later workgroups.
    pub fn dispatch(&self, program: &Program, dispatch: &Dispatch) -> Result<(), Fault> {
        let metadata = program.metadata();
        let Stage::Compute(stage) = &metadata.interface.stage else {
            return Err(Violation::Launch("this is not a compute shader".into()).into());
        };
        if let Some(missing) = metadata.interface.inferred.first() {
            let reason = format!("this stage was compiled without its {missing} shader");
            return Err(Violation::Launch(reason).into());
        }
        let grid = Grid { workgroups: dispatch.workgroups, size: workgroup_size(stage, dispatch)? };
        check_workgroup(self.target, metadata, grid.size)?;
        let mut user_data = dispatch.user_data.clone();
        let _blocks =
            hsa::set_up(&self.memory, metadata, grid, &dispatch.arguments, &mut user_data)?;
        let user_sgprs = UserSgprs::new(metadata, &user_data)?;
        check_workgroup_counts(metadata, &user_data, grid)?;

        let waves = grid.size.iter().product::<u32>().div_ceil(metadata.wave.lanes());
        let shape = GroupShape::new(self, program, waves as usize)?;
        let count = workgroup_count(grid.workgroups);
        // Counting the work of all launches first refuses a huge grid before any of it runs.
        self.count_work(count.saturating_mul(shape.launch_cost() * u64::from(waves)))?;
        let launch = Launch::new(self.target, stage, grid.size, metadata.wave, user_sgprs);
        let run = |runner: &mut Runner<'_>, worker: &mut Worker<'_>, workgroup: u64| {
            for index in 0..waves {
                let id = (workgroup as u32).wrapping_mul(waves).wrapping_add(index);
                launch.fill(runner.start(id), dispatch.workgroup_id(workgroup), index);
            }
            runner.run(worker, &mut Compute)
        };
        self.run_jobs(count, || Runner::new(shape), run)
    }
}

/// A driver that passes other counts than those it launches is wrong on any chip.
fn check_workgroup_counts(metadata: &Metadata, words: &[u32], grid: Grid) -> Result<(), Violation> {
    for (axis, count) in (0..).zip(grid.workgroups) {
        let register = metadata.interface.user_sgpr(UserData::WorkgroupCount(axis));
        if let Some(register) = register.filter(|&it| words.get(it as usize) != Some(&count)) {
            let wrong = format!("the user data in s{register} is not the workgroup count, {count}");
            return Err(Violation::Launch(wrong));
        }
    }
    Ok(())
}

fn workgroup_size(stage: &ComputeStage, dispatch: &Dispatch) -> Result<[u32; 3], Violation> {
    let size = match (stage.workgroup_size, dispatch.workgroup_size) {
        (Some(own), Some(given)) if own != given => {
            return Err(Violation::Launch(format!("the shader needs workgroups of {own:?}")));
        }
        (Some(size), _) | (_, Some(size)) => size,
        _ => return Err(Violation::Launch("the kernel needs a workgroup size".into())),
    };
    match size.iter().fold(1_u64, |product, &side| product.saturating_mul(side.into())) {
        1..=MAX_WORKGROUP_SIZE => Ok(size),
        _ => Err(Violation::Launch(format!("there are no workgroups of {size:?}"))),
    }
}
