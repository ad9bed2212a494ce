//! Launches a compute shader or kernel over a grid of workgroups.
//!
//! The registers with which waves start follow "Initial Kernel Execution State" in LLVM's AMDGPU
//! user guide. Workgroups run one after another, X fastest.

mod hsa;

use lanefold_isa::{Feature, Target};
use lanefold_object::{ComputeStage, Metadata, Stage, UserData};

use crate::device::Device;
use crate::fault::{Fault, Violation};
use crate::fixed_function::FixedFunction;
use crate::judge::check_workgroup;
use crate::program::Program;
use crate::runner::Runner;
use crate::wave::{Wave, special};
use hsa::Grid;

/// The most invocations that a workgroup can have.
const MAX_WORKGROUP_SIZE: u64 = 1024;

/// What to launch a compute shader with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dispatch {
    workgroups: [u32; 3],
    workgroup_size: Option<[u32; 3]>,
    user_data: Vec<u32>,
    arguments: Vec<u8>,
}

impl Dispatch {
    /// A grid with this many workgroups along X, Y and Z.
    pub fn new(workgroups: [u32; 3]) -> Self {
        Self { workgroups, workgroup_size: None, user_data: Vec::new(), arguments: Vec::new() }
    }

    /// Gives the size of a workgroup, for a kernel that does not fix it.
    #[must_use]
    pub fn with_workgroup_size(self, size: [u32; 3]) -> Self {
        Self { workgroup_size: Some(size), ..self }
    }

    /// Gives the user SGPRs, from `s0` on, as a driver does. The device fills in those that
    /// carry scratch memory, workgroup counts and HSA's pointers, whatever is given for them. A
    /// launch that lacks one of the others is refused.
    #[must_use]
    pub fn with_user_data(self, words: &[u32]) -> Self {
        Self { user_data: words.to_vec(), ..self }
    }

    /// Gives the argument block of an HSA kernel. The device adds the hidden arguments.
    #[must_use]
    pub fn with_arguments(self, bytes: &[u8]) -> Self {
        Self { arguments: bytes.to_vec(), ..self }
    }
}

struct Compute;

impl FixedFunction for Compute {}

impl Device {
    /// Runs a compute shader or kernel to its end.
    ///
    /// # Errors
    /// At the first [`Violation`]. Memory keeps what was written until then.
    pub fn dispatch(&mut self, program: &Program, dispatch: &Dispatch) -> Result<(), Fault> {
        let metadata = program.metadata();
        let Stage::Compute(stage) = &metadata.interface.stage else {
            return Err(Violation::Launch("this is not a compute shader".into()).into());
        };
        let grid = Grid { workgroups: dispatch.workgroups, size: workgroup_size(stage, dispatch)? };
        check_workgroup(self.target, metadata, grid.size)?;
        let user_data = self.user_data(metadata, dispatch, grid)?;
        let waves = grid.size.iter().product::<u32>().div_ceil(metadata.wave.lanes());
        let launch = Launch { target: self.target, stage, size: grid.size, waves, user_data };
        let mut runner = Runner::for_workgroups(self, program, waves as usize)?;
        if grid.workgroups.contains(&0) {
            return Ok(());
        }
        // Counting the work of all launches first refuses a huge grid before any of it runs.
        let each = runner.launch_cost() * u64::from(waves);
        self.count_work(
            grid.workgroups.iter().fold(each, |cost, &side| cost.saturating_mul(side.into())),
        )?;
        let [width, height, depth] = grid.workgroups;
        for (z, y) in (0..depth).flat_map(|z| (0..height).map(move |y| (z, y))) {
            for x in 0..width {
                for index in 0..waves {
                    let wave = runner.start();
                    launch.fill_scalars(wave, [x, y, z], index);
                    launch.fill_lanes(wave, index);
                }
                runner.run(self, &mut Compute)?;
            }
        }
        Ok(())
    }

    /// The words that every wave finds from `s0` on. Padding is left as garbage.
    fn user_data(
        &mut self,
        metadata: &Metadata,
        dispatch: &Dispatch,
        grid: Grid,
    ) -> Result<Vec<Option<u32>>, Violation> {
        let count = metadata.registers.user_sgprs() as usize;
        let mut words: Vec<_> =
            (0..count).map(|index| dispatch.user_data.get(index).copied()).collect();
        for sgpr in &metadata.interface.user_sgprs {
            let value = match sgpr.content {
                UserData::WorkgroupCount(axis) => grid.workgroups[axis as usize % 3].into(),
                UserData::Arguments => {
                    self.memory.upload(&hsa::arguments(metadata, grid, &dispatch.arguments)?)?
                }
                UserData::DispatchPacket => self.memory.upload(&hsa::packet(metadata, grid))?,
                UserData::Queue => self.memory.upload(&hsa::queue())?,
                UserData::DispatchId => 0,
                UserData::ScratchDescriptor | UserData::ScratchAddress => continue,
                UserData::ScratchSize | UserData::Padding => continue,
                _ if dispatch.user_data.len()
                    >= sgpr.register as usize + sgpr.content.dwords() as usize =>
                {
                    continue;
                }
                content => {
                    let missing =
                        format!("no user data is given for {content:?} in s{}", sgpr.register);
                    return Err(Violation::Launch(missing));
                }
            };
            let places = words.iter_mut().skip(sgpr.register as usize);
            for (index, word) in places.take(sgpr.content.dwords() as usize).enumerate() {
                *word = Some((value >> (32 * index)) as u32);
            }
        }
        Ok(words)
    }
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

/// What all waves of a dispatch start from.
struct Launch<'a> {
    target: Target,
    stage: &'a ComputeStage,
    size: [u32; 3],
    waves: u32,
    user_data: Vec<Option<u32>>,
}

impl Launch<'_> {
    fn fill_scalars(&self, wave: &mut Wave, [x, y, z]: [u32; 3], index: u32) {
        let in_trap_registers = self.target.has(Feature::ArchitectedWorkgroupIds);
        if in_trap_registers {
            let [has_x, has_y, has_z] = self.stage.workgroup_id;
            let y_and_z = if has_z { z << 16 } else { 0 } | y & 0xffff;
            wave.preload((has_y || has_z).then_some(special::TTMP as u32 + 7), &[y_and_z]);
            wave.sgprs[special::TTMP + 8] = index << 25;
            wave.preload(has_x.then_some(special::TTMP as u32 + 9), &[x]);
        }
        let wave_id_shift = if self.target.has(Feature::HighWaveId) { 20 } else { 6 };
        let info = u32::from(index == 0) << 31 | index << wave_id_shift | self.waves;
        let ids =
            [x, y, z].into_iter().zip(self.stage.workgroup_id.map(|on| on && !in_trap_registers));
        let system = ids.chain([(info, self.stage.workgroup_info)]).filter(|it| it.1);
        let words = self.user_data.iter().copied().chain(system.map(|it| Some(it.0)));
        for (sgpr, word) in wave.sgprs.iter_mut().zip(words) {
            *sgpr = word.unwrap_or(*sgpr);
        }
    }

    fn fill_lanes(&self, wave: &mut Wave, index: u32) {
        let [width, height, depth] = self.size;
        let first = index * wave.lane_count() as u32;
        let lanes = (width * height * depth - first).min(wave.lane_count() as u32);
        wave.set_exec(u64::MAX >> (64 - lanes));
        let packed = self.target.has(Feature::PackedLocalIds);
        for (lane, at) in (first..first + lanes).enumerate() {
            let id = [at % width, at / width % height, at / (width * height)];
            let id = &id[..self.stage.local_id_dimensions.clamp(1, 3) as usize];
            if packed {
                wave.vgprs[0][lane] = id.iter().rfold(0, |word, part| word << 10 | part);
            } else {
                id.iter().enumerate().for_each(|(vgpr, &part)| wave.vgprs[vgpr][lane] = part);
            }
        }
    }
}
