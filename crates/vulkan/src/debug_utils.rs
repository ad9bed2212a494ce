//! `VK_EXT_debug_utils`. A pipeline's name shows in its faults and statistics. Messengers are the
//! loader's.

use ash::vk;

use crate::command::{Command, nothing};
use crate::device::Device;
use crate::error::Result;
use crate::ffi::{In, Object};
use crate::queue::Queue;

pub(crate) fn set_name(_: &Object<Device>, info: In<vk::DebugUtilsObjectNameInfoEXT>) -> Result {
    if let Some(pipeline) = info.object::<vk::Pipeline>() {
        pipeline.capture.set_name(info.field(|it| &it.p_object_name).text().unwrap_or_default());
    }
    Ok(())
}

pub(crate) fn set_tag(_: &Object<Device>, _: In<vk::DebugUtilsObjectTagInfoEXT>) -> Result {
    Ok(())
}

pub(crate) fn label_queue(_: &Object<Queue>, _: In<vk::DebugUtilsLabelEXT>) {}

pub(crate) fn end_queue_label(_: &Object<Queue>) {}

pub(crate) fn cmd_end_label() -> Result<Command> {
    nothing(())
}
