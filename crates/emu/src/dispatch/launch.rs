//! The registers with which compute waves start. They follow "Initial Kernel Execution State" in
//! LLVM's AMDGPU user guide.

use lanefold_isa::{Feature, Target, WaveSize};
use lanefold_object::ComputeStage;

use crate::user_sgprs::UserSgprs;
use crate::wave::{Wave, special};

/// The bits of each local id where the three share a register.
const PACKED_ID_BITS: usize = 10;

/// What all waves of a dispatch start from.
pub(crate) struct Launch<'a> {
    target: Target,
    stage: &'a ComputeStage,
    waves: u32,
    user_sgprs: UserSgprs,
    /// For each VGPR that is filled, the value of each invocation of a workgroup.
    local_ids: Vec<Vec<u32>>,
}

impl<'a> Launch<'a> {
    pub(crate) fn new(
        target: Target,
        stage: &'a ComputeStage,
        size: [u32; 3],
        wave: WaveSize,
        user_sgprs: UserSgprs,
    ) -> Self {
        let (invocations, axes) = (size.iter().product(), stage.local_id_dimensions.clamp(1, 3));
        let is_packed = target.has(Feature::PackedLocalIds);
        let mut local_ids =
            vec![vec![0; invocations as usize]; if is_packed { 1 } else { axes as usize }];
        for (axis, &side) in size.iter().enumerate().take(axes as usize) {
            let (vgpr, shift) = if is_packed { (0, PACKED_ID_BITS * axis) } else { (axis, 0) };
            let runs = local_ids[vgpr].chunks_mut(size[..axis].iter().product::<u32>() as usize);
            for (run, id) in runs.zip((0..side).cycle()) {
                run.iter_mut().for_each(|word| *word |= id << shift);
            }
        }
        Self {
            target,
            stage,
            waves: u32::div_ceil(invocations, wave.lanes()),
            user_sgprs,
            local_ids,
        }
    }

    /// Fills the registers of a workgroup's wave number `index`.
    pub(crate) fn fill(&self, wave: &mut Wave, workgroup: [u32; 3], index: u32) {
        self.fill_scalars(wave, workgroup, index);
        let first = index as usize * wave.lane_count();
        let lanes = (self.local_ids[0].len() - first).min(wave.lane_count());
        wave.set_exec(u64::MAX >> (64 - lanes));
        for (vgpr, ids) in self.local_ids.iter().enumerate() {
            wave.vgprs[vgpr][..lanes].copy_from_slice(&ids[first..][..lanes]);
        }
    }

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
        for (sgpr, (word, _)) in self.user_sgprs.load(wave).iter_mut().zip(system) {
            *sgpr = word;
        }
    }
}
