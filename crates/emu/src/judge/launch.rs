//! Reports metadata from which a loader would program a launch that goes wrong.

use lanefold_isa::{Quirk, Target, WaveSize};
use lanefold_object::{Abi, ExportFormat, FragmentStage, Metadata, PixelInputs};
use lanefold_object::{Stage, VertexPipeline};

use crate::fault::{Violation, check_hazard};

/// The one allocation with which [`Quirk::SgprInit`] fills the right registers.
const FIXED_SGPRS: u32 = 96;
const LEAST_FILLED_SGPRS: u32 = 16;
/// The most invocations of a workgroup that cannot hang under [`Quirk::LargeWorkgroupHang`].
const SAFE_WORKGROUP_SIZE: u32 = 256;

const PERSPECTIVE: PixelInputs = PixelInputs::PERSPECTIVE_SAMPLE
    .union(PixelInputs::PERSPECTIVE_CENTER)
    .union(PixelInputs::PERSPECTIVE_CENTROID)
    .union(PixelInputs::PULL_MODEL);
const LINEAR: PixelInputs = PixelInputs::LINEAR_SAMPLE
    .union(PixelInputs::LINEAR_CENTER)
    .union(PixelInputs::LINEAR_CENTROID);

pub(super) fn check(target: Target, metadata: &Metadata) -> Result<(), Violation> {
    let is_fixed = metadata.registers.sgprs(target) == Some(FIXED_SGPRS);
    check_hazard(
        target.has(Quirk::SgprInit) && !is_fixed,
        "SGPRInit",
        "allocate exactly 96 SGPRs",
    )?;
    match &metadata.interface.stage {
        Stage::Vertex(stage) => {
            let is_ngg = stage.pipeline != VertexPipeline::Legacy;
            let workaround = "use the legacy vertex stage";
            check_hazard(is_ngg && target.has(Quirk::UnreliableNgg), "UnreliableNgg", workaround)
        }
        Stage::Fragment(stage) => {
            check_filled_sgprs(target, metadata)?;
            check_fragment(target, stage)
        }
        Stage::Compute(stage) => {
            check_filled_sgprs(target, metadata)?;
            stage.workgroup_size.map_or(Ok(()), |size| check_workgroup(target, metadata, size))
        }
        _ => Ok(()),
    }
}

/// Judges the size of a workgroup, which a kernel may leave to its launch.
pub(crate) fn check_workgroup(
    target: Target,
    metadata: &Metadata,
    size: [u32; 3],
) -> Result<(), Violation> {
    let is_large = size.into_iter().fold(1, u32::saturating_mul) > SAFE_WORKGROUP_SIZE;
    check_hazard(
        is_large
            && target.has(Quirk::LargeWorkgroupHang)
            && !metadata.workarounds.exclusive_dispatch,
        "LargeWorkgroupHang",
        "keep to 256 invocations, or ask the loader for an exclusive dispatch",
    )
}

/// LLVM counts a kernel's workgroup ids towards the least number. AMD's Vulkan driver does not.
fn check_filled_sgprs(target: Target, metadata: &Metadata) -> Result<(), Violation> {
    let filled = match metadata.interface.abi {
        Abi::Hsa => metadata.interface.launch_sgprs(target, false),
        _ => metadata.registers.user_sgprs(),
    };
    let applies = target.has(Quirk::UserSgprInit) && metadata.wave == WaveSize::Wave32;
    check_hazard(
        applies && filled < LEAST_FILLED_SGPRS,
        "UserSGPRInit16",
        "pad the user SGPRs to 16",
    )
}

fn check_fragment(target: Target, stage: &FragmentStage) -> Result<(), Violation> {
    let has_memory = stage.depth_format() != ExportFormat::Zero
        || stage.colors.iter().any(|color| color.format != ExportFormat::Zero);
    let exports = stage.kills || target.has(Quirk::AlwaysExport);
    check_hazard(
        exports && !has_memory && target.has(Quirk::NeedsExportMemory),
        "NeedsExportMemory",
        "declare a colour in the format 32_R, with no channels",
    )?;

    let has_second = stage.colors.iter().any(|color| color.index != 0);
    let workaround = "declare the first source as mrt0, the second as mrt1, and no other colour";
    check_hazard(has_second && !stage.is_dual_source(), "DualSourceLayout", workaround)?;

    let needs_w = stage.inputs.intersects(PixelInputs::POSITION_W);
    let needed = if needs_w { PERSPECTIVE } else { PERSPECTIVE.union(LINEAR) };
    let workaround = "enable some barycentrics, and for the position's W perspective ones";
    check_hazard(!stage.inputs.intersects(needed), "PixelInputs", workaround)
}
