//! `VK_KHR_pipeline_executable_properties`: each shader's statistics and listing.

use ash::vk;
use lanefold::Compiled;
use lanefold_runtime::Executable;

use crate::convert;

use crate::device::Device;
use crate::error::{Error, Result};
use crate::ffi::{In, Object, OutArray, c_string};

pub(crate) fn properties(
    device: &Object<Device>,
    info: In<vk::PipelineInfoKHR>,
    count: &mut u32,
    out: OutArray<vk::PipelineExecutablePropertiesKHR>,
) -> Result {
    out.enumerate_with(count, get!(info.pipeline).code.executables(), |mut out, executable| {
        let (stage, target) = (executable.stage(), device.chip.target);
        out.stages = convert::stage_flags(executable.stages());
        out.name = c_string(&format!("{stage} shader"));
        out.description = c_string(&format!("The {stage} shader, compiled for {target}"));
        out.subgroup_size = executable.metadata().wave.lanes();
        Ok(())
    })
}

pub(crate) fn statistics(
    _: &Object<Device>,
    info: In<vk::PipelineExecutableInfoKHR>,
    count: &mut u32,
    out: OutArray<vk::PipelineExecutableStatisticKHR>,
) -> Result {
    let statistics = lanefold_capture::statistics(&executable(info)?);
    out.enumerate_with(count, statistics, |mut out, (name, description, value)| {
        (out.name, out.description) = (c_string(name), c_string(description));
        out.format = vk::PipelineExecutableStatisticFormatKHR::UINT64;
        out.value = vk::PipelineExecutableStatisticValueKHR { u64: value };
        Ok(())
    })
}

pub(crate) fn representations(
    _: &Object<Device>,
    info: In<vk::PipelineExecutableInfoKHR>,
    count: &mut u32,
    out: OutArray<vk::PipelineExecutableInternalRepresentationKHR>,
) -> Result {
    out.enumerate_with(
        count,
        executable(info)?.compiled().map(Compiled::listing),
        |mut out, text| {
            (out.name, out.description) =
                (c_string("Assembly"), c_string("The machine code, as text"));
            out.set_text(&text)
        },
    )
}

fn executable(info: In<vk::PipelineExecutableInfoKHR>) -> Result<Executable> {
    let executables = get!(info.pipeline).code.executables();
    let executable = executables.into_iter().nth(info.executable_index as usize);
    executable.ok_or(Error::invalid("the pipeline has no executable of this index"))
}
