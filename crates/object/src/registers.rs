//! The program resource registers, `PGM_RSRC1` to `PGM_RSRC3`.
//!
//! Their low fields are the same for every stage. The high ones differ between `COMPUTE_PGM_RSRC*`
//! and the `SPI_SHADER_PGM_RSRC*` registers of each graphics stage.

use lanefold_isa::{Feature, Quirk, Target, WaveSize};
use serde::{Deserialize, Serialize};

use crate::interface::{Abi, ComputeStage, FloatMode, Interface, Stage, VertexPipeline};
use crate::usage::Usage;

/// A run of bits in a register.
#[derive(Clone, Copy)]
struct Field {
    shift: u32,
    width: u32,
}

impl Field {
    const fn new(shift: u32, width: u32) -> Self {
        Self { shift, width }
    }

    const fn bit(shift: u32) -> Self {
        Self::new(shift, 1)
    }

    fn put(self, value: impl Into<u32>) -> u32 {
        (value.into() & ((1 << self.width) - 1)) << self.shift
    }

    fn get(self, word: u32) -> u32 {
        word >> self.shift & ((1 << self.width) - 1)
    }
}

// RSRC1.
const VGPRS: Field = Field::new(0, 6);
const SGPRS: Field = Field::new(6, 4);
const FLOAT_MODE: Field = Field::new(12, 8);
const DX10_CLAMP: Field = Field::bit(21);
const IEEE_MODE: Field = Field::bit(23);
const COMPUTE_WGP_MODE: Field = Field::bit(29);
const COMPUTE_MEM_ORDERED: Field = Field::bit(30);
const COMPUTE_FWD_PROGRESS: Field = Field::bit(31);
const VS_VGPR_COMP_CNT: Field = Field::new(24, 2);
const VS_MEM_ORDERED: Field = Field::bit(27);
const GS_PS_MEM_ORDERED: Field = Field::bit(25);
const GS_VGPR_COMP_CNT: Field = Field::new(29, 2);
const HS_MEM_ORDERED: Field = Field::bit(24);
const LS_VGPR_COMP_CNT: Field = Field::new(28, 2);

// RSRC2.
const SCRATCH_EN: Field = Field::bit(0);
const USER_SGPR: Field = Field::new(1, 5);
const TGID_EN: [Field; 3] = [Field::bit(7), Field::bit(8), Field::bit(9)];
const TG_SIZE_EN: Field = Field::bit(10);
const TIDIG_COMP_CNT: Field = Field::new(11, 2);
const LDS_SIZE: Field = Field::new(15, 9);
const ES_VGPR_COMP_CNT: Field = Field::new(16, 2);
const OC_LDS_EN: Field = Field::bit(7);
const SO_BASE_EN: Field = Field::new(8, 4);
const SO_EN: Field = Field::bit(12);
const LS_LDS_SIZE: Field = Field::new(7, 9);
const HS_LDS_SIZE: [Field; 2] = [Field::new(16, 9), Field::new(18, 9)];
const GS_OC_LDS_EN: Field = Field::bit(18);
const GS_LDS_SIZE: Field = Field::new(19, 8);

// RSRC3.
const ACCUM_OFFSET: Field = Field::new(0, 6);
const INST_PREF_SIZE: Field = Field::new(4, 6);

const SGPR_BLOCK: u32 = 8;
const PREFETCH_BLOCK: u32 = 128;

/// The values of a shader's program resource registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ProgramRegisters {
    /// Register counts and modes.
    pub rsrc1: u32,
    /// The values with which a wave starts, and its LDS.
    pub rsrc2: u32,
    /// `COMPUTE_PGM_RSRC3`, from GFX10 on and on accelerators.
    pub rsrc3: u32,
}

impl ProgramRegisters {
    pub(crate) fn new(
        target: Target,
        wave: WaveSize,
        interface: &Interface,
        usage: Usage,
        code_bytes: u32,
    ) -> Self {
        let rdna = target.has(Feature::WorkgroupProcessor);
        let blocks = |count: u32, block: u32| count.max(1).div_ceil(block) - 1;
        let in_order = target.has(Feature::GraphicsMemOrdered);
        let sgprs = if target.has(Quirk::SgprInit) { target.sgpr_granule() } else { usage.sgprs };
        let mut rsrc1 = VGPRS.put(blocks(usage.vgprs, target.vgpr_encoding_granule(wave)))
            | SGPRS.put(if rdna { 0 } else { blocks(sgprs, SGPR_BLOCK) })
            | FLOAT_MODE.put(interface.float_mode.bits())
            | DX10_CLAMP.put(target.has(Feature::NanModes));
        let mut rsrc2 = SCRATCH_EN.put(usage.scratch_bytes_per_lane > 0)
            | USER_SGPR.put(interface.user_sgpr_count());
        let mut rsrc3 = 0;
        let lds_blocks = interface.lds_bytes.div_ceil(target.lds_encoding_granule());
        let vertex_vgprs = || interface.last_vgpr(target) - interface.first_vertex_vgpr(target);

        match &interface.stage {
            Stage::Compute(compute) => {
                rsrc1 |= COMPUTE_MEM_ORDERED.put(rdna) | COMPUTE_FWD_PROGRESS.put(rdna);
                rsrc1 |= COMPUTE_WGP_MODE.put(usage.wgp_mode);
                rsrc2 |= compute_inputs(compute);
                if target.has(Feature::LaunchPrefetch) {
                    let blocks = code_bytes.div_ceil(PREFETCH_BLOCK);
                    rsrc3 = INST_PREF_SIZE.put(blocks.min(INST_PREF_SIZE.get(u32::MAX)));
                }
                if target.has(Feature::UnifiedRegisterFile) {
                    let vgprs = usage.vgprs.saturating_sub(usage.accumulators);
                    rsrc3 = ACCUM_OFFSET.put(blocks(vgprs, Target::ACCUMULATOR_ALIGNMENT));
                }
                // Under HSA the command processor takes the size from the dispatch packet.
                if interface.abi == Abi::Vulkan {
                    rsrc2 |= LDS_SIZE.put(lds_blocks);
                }
            }
            Stage::Vertex(vertex) if vertex.pipeline == VertexPipeline::Legacy => {
                rsrc1 |= VS_VGPR_COMP_CNT.put(vertex_vgprs()) | VS_MEM_ORDERED.put(in_order);
                let buffers =
                    vertex.streamout.iter().fold(0_u32, |all, it| all | 1 << (it.buffer % 4));
                rsrc2 |= SO_BASE_EN.put(buffers) | SO_EN.put(buffers != 0);
                rsrc2 |= OC_LDS_EN.put(interface.is_after_tessellator());
            }
            Stage::Local(_) => {
                rsrc1 |= VS_VGPR_COMP_CNT.put(vertex_vgprs());
                rsrc2 |= LS_LDS_SIZE.put(lds_blocks);
            }
            Stage::Export(_) => {
                rsrc1 |= VS_VGPR_COMP_CNT.put(vertex_vgprs());
                rsrc2 |= OC_LDS_EN.put(interface.is_after_tessellator());
            }
            Stage::Hull(_) if interface.is_merged() => {
                rsrc1 |= LS_VGPR_COMP_CNT.put(vertex_vgprs()) | HS_MEM_ORDERED.put(in_order);
                rsrc2 |= HS_LDS_SIZE[usize::from(rdna)].put(lds_blocks);
            }
            Stage::Hull(_) => rsrc2 |= OC_LDS_EN.put(true),
            Stage::Geometry(_) if !interface.is_merged() => {}
            Stage::Vertex(_) | Stage::Geometry(_) => {
                let of_primitive = (1 << interface.first_vertex_vgpr(target)) - 1;
                // The highest count fills the last two.
                let last = (interface.needed_vgprs(target) & of_primitive | 1).ilog2().min(3);
                rsrc1 |= GS_VGPR_COMP_CNT.put(last) | GS_PS_MEM_ORDERED.put(in_order);
                rsrc2 |= ES_VGPR_COMP_CNT.put(vertex_vgprs()) | GS_LDS_SIZE.put(lds_blocks);
                rsrc2 |= GS_OC_LDS_EN.put(interface.is_after_tessellator());
            }
            Stage::Fragment(_) => rsrc1 |= GS_PS_MEM_ORDERED.put(in_order),
        }
        Self { rsrc1, rsrc2, rsrc3 }
    }

    /// The number of VGPRs that a wave may use.
    pub fn vgprs(self, target: Target, wave: WaveSize) -> u32 {
        let first_accumulator = (ACCUM_OFFSET.get(self.rsrc3) + 1) * Target::ACCUMULATOR_ALIGNMENT;
        let combined = self.combined_vgprs(target, wave);
        if target.has(Feature::UnifiedRegisterFile) {
            combined.min(first_accumulator)
        } else {
            combined
        }
    }

    /// The number of accumulators that it may use.
    pub fn accumulators(self, target: Target, wave: WaveSize) -> u32 {
        let combined = self.combined_vgprs(target, wave);
        match target.has(Feature::Accumulators) {
            true if target.has(Feature::UnifiedRegisterFile) => {
                (combined - self.vgprs(target, wave)).min(target.addressable_vgprs())
            }
            true => combined,
            false => 0,
        }
    }

    fn combined_vgprs(self, target: Target, wave: WaveSize) -> u32 {
        (VGPRS.get(self.rsrc1) + 1) * target.vgpr_encoding_granule(wave)
    }

    /// The number of SGPRs that a wave may use, `vcc` and the like among them. From GFX10 on every
    /// wave has them all, and there is no count.
    pub fn sgprs(self, target: Target) -> Option<u32> {
        target.sgpr_pool().map(|_| (SGPRS.get(self.rsrc1) + 1) * SGPR_BLOCK)
    }

    /// The low byte of the `MODE` register at launch.
    pub fn float_mode(self) -> u8 {
        FLOAT_MODE.get(self.rsrc1) as u8
    }

    /// Whether the clamp modifier turns NaN into zero. On GFX12 it always does.
    pub fn dx10_clamp(self, target: Target) -> bool {
        !target.has(Feature::NanModes) || DX10_CLAMP.get(self.rsrc1) != 0
    }

    /// Whether signalling NaNs are quieted and output modifiers ignored. Up to GFX11.5 only.
    pub fn ieee_mode(self) -> bool {
        IEEE_MODE.get(self.rsrc1) != 0
    }

    /// Whether a compute shader's workgroup may spread over both CUs of a workgroup processor.
    pub fn wgp_mode(self) -> bool {
        COMPUTE_WGP_MODE.get(self.rsrc1) != 0
    }

    /// Whether waves get scratch memory.
    pub fn scratch_enabled(self) -> bool {
        SCRATCH_EN.get(self.rsrc2) != 0
    }

    /// The number of user SGPRs, after which the hardware's own values follow.
    pub fn user_sgprs(self) -> u32 {
        USER_SGPR.get(self.rsrc2)
    }

    /// For a merged HS stage, how many VGPRs after that of the vertex id the hardware fills.
    pub fn local_vgprs(self) -> u32 {
        LS_VGPR_COMP_CNT.get(self.rsrc1)
    }

    /// The same for any other stage that takes vertices. It is `Legacy` unless it is merged.
    pub fn vertex_vgprs(self, pipeline: VertexPipeline) -> u32 {
        match pipeline {
            VertexPipeline::Legacy => VS_VGPR_COMP_CNT.get(self.rsrc1),
            _ => ES_VGPR_COMP_CNT.get(self.rsrc2),
        }
    }

    /// For a merged GS stage, how many VGPRs after the primitive's first the hardware fills. Three
    /// stands for four.
    pub fn primitive_vgprs(self) -> u32 {
        GS_VGPR_COMP_CNT.get(self.rsrc1)
    }

    pub(crate) fn decode_float_mode(self) -> FloatMode {
        FloatMode::from_bits(FLOAT_MODE.get(self.rsrc1))
    }

    pub(crate) fn decode_compute_stage(self, workgroup_size: Option<[u32; 3]>) -> ComputeStage {
        ComputeStage {
            workgroup_size,
            workgroup_id: TGID_EN.map(|field| field.get(self.rsrc2) != 0),
            workgroup_info: TG_SIZE_EN.get(self.rsrc2) != 0,
            local_id_dimensions: (TIDIG_COMP_CNT.get(self.rsrc2) + 1).min(3),
            ray_stack: None,
        }
    }
}

fn compute_inputs(compute: &ComputeStage) -> u32 {
    let ids = TGID_EN.into_iter().zip(compute.workgroup_id).map(|(field, on)| field.put(on));
    ids.sum::<u32>()
        | TG_SIZE_EN.put(compute.workgroup_info)
        | TIDIG_COMP_CNT.put(compute.local_id_dimensions.saturating_sub(1))
}
