//! What the hardware asks of any launch, whoever made the code.

use lanefold_isa::{ExportTarget, Feature, Quirk, Target, WaveSize};

use super::{Abi, ExportFormat, FragmentStage, Interface, PixelInputs, UserData};

impl Interface {
    /// Appends the [`Padding`](UserData::Padding) that the chip needs, and says how many registers
    /// that is. The system SGPRs move up by as many.
    pub fn pad_user_sgprs(&mut self, target: Target, wave: WaveSize) -> u32 {
        // LLVM counts the system SGPRs towards the least number, and AMD's Vulkan driver does not.
        let filled = match (&self.stage, self.abi) {
            (stage, _) if stage.is_before_rasterizer() => return 0,
            (_, Abi::Hsa) => self.launch_sgprs(target, false),
            (_, Abi::Vulkan) => self.user_sgpr_count(),
        };
        let padding = target.min_launch_sgprs(wave).saturating_sub(filled);
        (0..padding).for_each(|_| _ = self.push_user_sgpr(UserData::Padding));
        padding
    }
}

impl UserData {
    /// All that an HSA kernel descriptor can ask for, in the order in which the SGPRs are filled.
    pub const HSA_ORDER: [Self; 7] = [
        Self::ScratchDescriptor,
        Self::DispatchPacket,
        Self::Queue,
        Self::Arguments,
        Self::DispatchId,
        Self::ScratchAddress,
        Self::ScratchSize,
    ];
}

impl FragmentStage {
    /// Whether the hardware waits for an export from each wave, even if the shader has no output.
    pub fn must_export(&self, target: Target) -> bool {
        let ends_by_export = self.ordered && target.has(Feature::OrderedByExport);
        self.kills || ends_by_export || target.has(Quirk::AlwaysExport)
    }

    /// Whether a wave takes the collision SGPR, and must say when it has left its critical section.
    pub fn is_ordered_by_message(&self, target: Target) -> bool {
        self.ordered && !target.has(Feature::OrderedByExport)
    }

    /// Where a wave sends its last export if it has no channel to give.
    pub fn null_export_target(&self, target: Target) -> ExportTarget {
        if !target.has(Quirk::NoNullExport) {
            ExportTarget::Null
        } else if self.colors.is_empty() && self.depth_format() != ExportFormat::Zero {
            ExportTarget::MrtZ
        } else {
            ExportTarget::Mrt(0)
        }
    }
}

impl PixelInputs {
    /// Whether the hardware can launch with these. It hangs without any barycentrics, and needs
    /// perspective ones to supply the position's W.
    pub fn has_required_barycentrics(self) -> bool {
        let perspective = Self::PERSPECTIVE_SAMPLE
            .union(Self::PERSPECTIVE_CENTER)
            .union(Self::PERSPECTIVE_CENTROID);
        let linear = Self::LINEAR_SAMPLE.union(Self::LINEAR_CENTER).union(Self::LINEAR_CENTROID);
        self.intersects(perspective)
            || self.intersects(linear) && !self.intersects(Self::POSITION_W)
    }
}
