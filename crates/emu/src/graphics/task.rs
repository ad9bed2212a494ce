//! Task shaders, and the command processor's reading of the launches that they ask for.

use lanefold_object::{ComputeStage, Ring, Stage, UserData};

use super::draw::Shader;
use super::export::require;
use super::launcher::refuse_unless;
use crate::device::Device;
use crate::dispatch::{Launch, workgroup_ids};
use crate::fault::{Fault, Violation};
use crate::fixed_function::Compute;
use crate::garbage;
use crate::memory::Memory;
use crate::runner::{GroupShape, Runner};
use crate::user_sgprs::UserSgprs;
use crate::wave::Wave;
use crate::worker::Worker;

const ENTRY_BYTES: u32 = 16;
/// The number of a draw's first entry. Its ready bit is set, and the ring soon wraps around.
const FIRST_ENTRY: u32 = 2 * Ring::TASK_ENTRIES - 2;
const MAX_INVOCATIONS: u32 = 1024;
/// The mesh workgroups that one task may launch, as drivers limit them.
const MAX_MESHES: u32 = 1 << 22;

/// Mesh workgroups to launch.
#[derive(Clone, Copy)]
pub(super) struct MeshLaunch {
    pub(super) workgroups: [u32; 3],
    /// The entry of the task shader's workgroup that asks for them.
    pub(super) ring_entry: Option<u32>,
}

impl MeshLaunch {
    /// Fills the user SGPRs that the command processor writes.
    pub(super) fn load(self, wave: &mut Wave, interface: &lanefold_object::Interface) {
        for (axis, count) in (0..).zip(self.workgroups) {
            wave.preload(interface.user_sgpr(UserData::WorkgroupCount(axis)), &[count]);
        }
        wave.preload(interface.user_sgpr(UserData::TaskRingEntry), self.ring_entry.as_slice());
    }
}

pub(super) struct TaskStage<'a> {
    shader: Shader<'a>,
    launch: Launch<'a>,
    shape: GroupShape<'a>,
    invocations: u32,
    waves: u32,
}

impl<'a> TaskStage<'a> {
    pub(super) fn new(device: &Device, shader: Shader<'a>) -> Result<Self, Violation> {
        let metadata = shader.program.metadata();
        let Stage::Compute(ref stage @ ComputeStage { workgroup_size: Some(size), .. }) =
            metadata.interface.stage
        else {
            return Err(Violation::Launch(
                "a task shader must fix the size of its workgroups".into(),
            ));
        };
        let invocations = size.into_iter().fold(1, u32::saturating_mul);
        refuse_unless(
            (1..=MAX_INVOCATIONS).contains(&invocations),
            "a workgroup has from 1 to 1,024 invocations",
        )?;
        let waves = invocations.div_ceil(metadata.wave.lanes());
        let launch = Launch::new(
            device.target,
            stage,
            size,
            metadata.wave,
            UserSgprs::new(metadata, shader.user_data)?,
        );
        Ok(Self {
            shader,
            launch,
            shape: GroupShape::new(device, shader.program, waves as usize)?,
            invocations,
            waves,
        })
    }

    /// Runs each workgroup, and then the launch that it asks for. Returns the count of invocations.
    pub(super) fn run(
        &self,
        worker: &mut Worker<'_>,
        workgroups: [u32; 3],
        launch: &mut dyn FnMut(&mut Worker<'_>, MeshLaunch) -> Result<(), Fault>,
    ) -> Result<u64, Fault> {
        let (draws, payloads) = (Memory::ring(Ring::TaskDraws), Memory::TASK_PAYLOAD_RING);
        worker.memory.map_private(draws, (Ring::TASK_ENTRIES * ENTRY_BYTES) as usize)?;
        worker
            .memory
            .map_private(payloads, (Ring::TASK_ENTRIES * Ring::TASK_PAYLOAD_BYTES) as usize)?;
        let (mut runner, mut invocations) = (Runner::new(self.shape), 0);
        let own = MeshLaunch { workgroups, ring_entry: Some(FIRST_ENTRY) };
        for (number, id) in workgroup_ids(workgroups).enumerate() {
            let entry = FIRST_ENTRY.wrapping_add(number as u32);
            let (place, ready) = (entry % Ring::TASK_ENTRIES, entry / Ring::TASK_ENTRIES % 2);
            let address = draws + u64::from(place * ENTRY_BYTES);
            worker.memory.span(address, ENTRY_BYTES as usize)?.fill(&[!ready as u8; 512]);
            let payload = payloads + u64::from(place * Ring::TASK_PAYLOAD_BYTES);
            worker.memory.span(payload, Ring::TASK_PAYLOAD_BYTES as usize)?.fill(&garbage::BYTES);
            for index in 0..self.waves {
                worker.count_work(self.shape.launch_cost())?;
                let wave =
                    runner.start((number as u32).wrapping_mul(self.waves).wrapping_add(index));
                self.launch.fill(wave, id, index);
                own.load(wave, &self.shader.program.metadata().interface);
            }
            runner.run(worker, &mut Compute)?;
            invocations += u64::from(self.invocations);

            let mut words = [[0; 4]; 4];
            worker.memory.span(address, ENTRY_BYTES as usize)?.read(words.as_flattened_mut());
            let [x, y, z, flags] = words.map(u32::from_le_bytes);
            require(flags & 1 == ready, "a task workgroup ends without making its entry ready")?;
            require(
                x == 0 || y.min(z) != 0,
                "a task workgroup that launches nothing must say so in X",
            )?;
            let meshes = x.saturating_mul(y).saturating_mul(z);
            refuse_unless(meshes <= MAX_MESHES, "a task may launch 4,194,304 meshes at most")?;
            launch(worker, MeshLaunch { workgroups: [x, y, z], ring_entry: Some(entry) })?;
        }
        Ok(invocations)
    }
}
