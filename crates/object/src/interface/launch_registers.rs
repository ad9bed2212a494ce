//! Which registers hold something when a wave starts.

use lanefold_isa::{Feature, Target};

use super::{Interface, ShaderStage, Stage, VertexPipeline, VertexSource};

/// A merged stage gets the hardware's values first, and user data after them.
const MERGED_SYSTEM_SGPRS: u32 = 8;
const MERGED_SCRATCH_OFFSET_SGPR: u32 = 5;

impl Interface {
    /// Whether its waves have lanes for two stages, and start with any exec. NGG always does.
    pub fn is_merged(&self) -> bool {
        match &self.stage {
            Stage::Vertex(vertex) => vertex.pipeline != VertexPipeline::Legacy,
            Stage::Hull(_) | Stage::Geometry(_) => self.shaders.len() > 1,
            Stage::Compute(_) | Stage::Fragment(_) | Stage::Local(_) | Stage::Export(_) => false,
        }
    }

    /// The register at which user data starts.
    pub fn first_user_sgpr(&self) -> u32 {
        if self.is_merged() { MERGED_SYSTEM_SGPRS } else { 0 }
    }

    /// The register after the user data, where the hardware goes on with values of its own.
    pub fn first_system_sgpr(&self) -> u32 {
        self.first_user_sgpr() + self.user_sgpr_count()
    }

    /// The register in which the hardware passes a wave's byte offset into scratch memory, when
    /// scratch is enabled. From GFX11 on there is none: the hardware sets scratch up by itself.
    pub fn scratch_offset_sgpr(&self, target: Target) -> Option<u32> {
        (!target.has(Feature::ArchitectedScratch)).then(|| match self.is_merged() {
            true => MERGED_SCRATCH_OFFSET_SGPR,
            false => self.first_system_sgpr() + self.sgprs_after_user_data(target),
        })
    }

    /// How many SGPRs, from `s0` on, hold something when a wave starts.
    pub fn launch_sgprs(&self, target: Target, has_scratch: bool) -> u32 {
        let scratch = self.scratch_offset_sgpr(target).filter(|_| has_scratch);
        let end = self.first_system_sgpr() + self.sgprs_after_user_data(target);
        end.max(scratch.map_or(0, |offset| offset + 1))
    }

    /// How many VGPRs, from `v0` on, hold something when a wave starts.
    pub fn launch_vgprs(&self, target: Target) -> u32 {
        match &self.stage {
            Stage::Compute(_) if target.has(Feature::PackedLocalIds) => 1,
            Stage::Compute(compute) => compute.local_id_dimensions,
            Stage::Fragment(fragment) => fragment.inputs.vgpr_count(),
            Stage::Hull(_) if !self.is_merged() => 2,
            Stage::Geometry(_) if !self.is_merged() => 8,
            Stage::Vertex(_) | Stage::Local(_) | Stage::Hull(_) => self.last_vgpr(target) + 1,
            Stage::Export(_) | Stage::Geometry(_) => self.last_vgpr(target) + 1,
        }
    }

    /// The most lanes in a workgroup of a stage before the rasterizer, if its waves work together.
    pub fn group_lanes(&self) -> Option<u32> {
        const MOST: u32 = 256;
        match &self.stage {
            Stage::Hull(hull) => {
                Some(hull.patches.saturating_mul(hull.input_vertices.max(hull.output_vertices)))
            }
            Stage::Geometry(stage) => self.is_merged().then(|| {
                let it = stage.geometry;
                it.group_vertices.max(it.group_primitives.saturating_mul(it.invocations))
            }),
            Stage::Vertex(vertex) => match (vertex.source, vertex.geometry) {
                (VertexSource::Mesh(mesh), _) => Some(mesh.lanes()),
                (_, Some(it)) => {
                    let invocations = if it.group_per_invocation { 1 } else { it.invocations };
                    let factors = [it.group_primitives, invocations, it.max_vertices.max(1)];
                    Some(it.group_vertices.max(factors.into_iter().fold(1, u32::saturating_mul)))
                }
                _ => (self.is_merged() && !vertex.streamout.is_empty()).then_some(MOST),
            },
            Stage::Compute(_) | Stage::Fragment(_) | Stage::Local(_) | Stage::Export(_) => None,
        }
    }

    /// The first VGPR of the values that belong to a lane's vertex. In a merged stage, those before
    /// it belong to its primitive or its patch.
    pub(crate) fn first_vertex_vgpr(&self, target: Target) -> u32 {
        match self.stage {
            _ if !self.is_merged() => 0,
            Stage::Hull(_) => 2,
            _ if target.has(Feature::CompactNgg) => 3,
            _ => 5,
        }
    }

    /// A bit for each VGPR that it needs filled.
    pub(crate) fn needed_vgprs(&self, target: Target) -> u32 {
        let declared = match &self.stage {
            Stage::Vertex(vertex) => vertex.declared_vgprs(target),
            _ => 0,
        };
        // The tessellator always fills the coordinates and the patch's place in its workgroup.
        let always = if self.is_after_tessellator() { 0b111 } else { 0b1 };
        self.input_vgprs | declared | always << self.first_vertex_vgpr(target)
    }

    pub(crate) fn last_vgpr(&self, target: Target) -> u32 {
        self.needed_vgprs(target).ilog2()
    }

    /// Whether it runs a tessellation evaluation shader.
    pub(crate) fn is_after_tessellator(&self) -> bool {
        self.shaders.contains(&ShaderStage::TessellationEvaluation)
    }

    /// How many system SGPRs follow the user data, without the scratch offset.
    fn sgprs_after_user_data(&self, target: Target) -> u32 {
        let after_tessellator = u32::from(self.is_after_tessellator());
        match &self.stage {
            _ if self.is_merged() => 0,
            Stage::Compute(compute) => {
                let has_ids = !target.has(Feature::ArchitectedWorkgroupIds);
                let ids = compute.workgroup_id.into_iter().filter(|&enabled| enabled && has_ids);
                ids.count() as u32 + u32::from(compute.workgroup_info)
            }
            Stage::Vertex(vertex) => match vertex.streamout.len() as u32 {
                0 => 2 * after_tessellator,
                buffers => 2 + buffers + after_tessellator,
            },
            Stage::Local(_) => 0,
            Stage::Export(_) => 1 + 2 * after_tessellator,
            Stage::Hull(_) | Stage::Geometry(_) => 2,
            Stage::Fragment(stage) => {
                let has_collision = stage.is_ordered_by_message(target);
                1 + u32::from(has_collision) + u32::from(stage.provoking_vertices)
            }
        }
    }
}
