//! Every command of the driver, by the version or the extension that brings it.
//!
//! A heading such as `Device 1.1 "VK_KHR_bind_memory2"` gives each of its commands two names: the
//! one of Vulkan 1.1, and the same with the extension's suffix.

mod unavailable;

use std::collections::HashMap;
use std::sync::LazyLock;

use ash::vk;

use crate::acceleration_structure::{self as structure, AccelerationStructure};
use crate::buffer::{self, Buffer, BufferView};
use crate::command::{
    self, CommandPool, bind, dispatch, draw, dynamic_state as set, rendering, subpass, trace_rays,
    transfer, transform_feedback,
};
use crate::deferred_operation::{self, DeferredOperation};
use crate::descriptor::{self, DescriptorPool, DescriptorSetLayout, DescriptorUpdateTemplate};
use crate::device::{self, create_object as create, destroy_object as destroy};
use crate::ffi::{EntryPoint, Function, In};
use crate::image::{self, Image, ImageView};
use crate::memory::{self, DeviceMemory};
use crate::physical_device::{
    self, external, features, formats, matrices, properties, shading_rates,
};
use crate::pipeline::{
    self, Pipeline, PipelineCache, PipelineLayout, ShaderModule, executable, ray_tracing,
};
use crate::private_data::{self, PrivateDataSlot};
use crate::query::{self, QueryPool};
use crate::render_pass::{self, Framebuffer, RenderPass};
use crate::sampler::Sampler;
use crate::sync::{Event, Fence, Semaphore, event, fence, semaphore};
use crate::wsi::{Swapchain, headless, surface, swapchain};
use crate::{debug_utils, instance, queue};
#[cfg(unix)]
use crate::{
    ffi::x11::{Xcb, Xlib},
    wsi::x11,
};

pub(crate) struct Entry {
    pub(crate) function: Function,
    pub(crate) level: Level,
    /// A device has the command if it has one of these.
    pub(crate) origins: Vec<Origin>,
}

/// What a command's first argument is, or belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Level {
    Global,
    Instance,
    PhysicalDevice,
    Device,
}

#[derive(Clone, Copy)]
pub(crate) enum Origin {
    Core(u32),
    Extension(&'static str),
}

pub(crate) fn find(name: &str) -> Option<&'static Entry> {
    static TABLE: LazyLock<Table> = LazyLock::new(table);
    TABLE.0.get(name)
}

#[derive(Default)]
struct Table(HashMap<String, Entry>);

impl Table {
    fn add(&mut self, level: Level, origins: &[Origin], name: &str, function: Function) {
        for &origin in origins {
            let suffix = match origin {
                Origin::Core(_) => None,
                Origin::Extension(extension) => extension.split('_').nth(1),
            };
            let entry = self.0.entry(format!("vk{name}{}", suffix.unwrap_or_default()));
            entry.or_insert(Entry { function, level, origins: Vec::new() }).origins.push(origin);
        }
    }
}

macro_rules! table {
    ($($(#[$condition:meta])? $level:ident $($origin:tt)|+ { $($name:ident => $function:expr,)* })*) => {
        fn table() -> Table {
            let mut table = Table::default();
            $($(#[$condition])? {
                let origins = [$(table!(@origin $origin)),+];
                $(table.add(Level::$level, &origins, stringify!($name), $function.address());)*
            })*
            table
        }
    };
    (@origin 1.0) => { Origin::Core(vk::API_VERSION_1_0) };
    (@origin 1.1) => { Origin::Core(vk::API_VERSION_1_1) };
    (@origin 1.2) => { Origin::Core(vk::API_VERSION_1_2) };
    (@origin 1.3) => { Origin::Core(vk::API_VERSION_1_3) };
    (@origin $extension:literal) => { Origin::Extension($extension) };
}

table! {
    Global 1.0 {
        CreateInstance => instance::create,
        EnumerateInstanceExtensionProperties => instance::extensions,
        EnumerateInstanceLayerProperties => instance::layers,
        GetInstanceProcAddr => instance::proc_address,
    }
    Global 1.1 {
        EnumerateInstanceVersion => instance::version,
    }

    Instance 1.0 {
        DestroyInstance => instance::destroy,
        EnumeratePhysicalDevices => instance::physical_devices,
    }
    Instance 1.1 | "VK_KHR_device_group_creation" {
        EnumeratePhysicalDeviceGroups => instance::physical_device_groups,
    }

    PhysicalDevice 1.0 {
        CreateDevice => device::create,
        EnumerateDeviceExtensionProperties => physical_device::extensions,
        EnumerateDeviceLayerProperties => physical_device::nothing,
        GetPhysicalDeviceFeatures => features::get,
        GetPhysicalDeviceFormatProperties => formats::properties,
        GetPhysicalDeviceImageFormatProperties => formats::image_properties,
        GetPhysicalDeviceMemoryProperties => memory::properties,
        GetPhysicalDeviceProperties => properties::get,
        GetPhysicalDeviceQueueFamilyProperties => queue::family_properties,
        GetPhysicalDeviceSparseImageFormatProperties => formats::sparse_properties,
    }
    PhysicalDevice 1.1 | "VK_KHR_get_physical_device_properties2" {
        GetPhysicalDeviceFeatures2 => features::get2,
        GetPhysicalDeviceFormatProperties2 => formats::properties2,
        GetPhysicalDeviceImageFormatProperties2 => formats::image_properties2,
        GetPhysicalDeviceMemoryProperties2 => memory::properties2,
        GetPhysicalDeviceProperties2 => properties::get2,
        GetPhysicalDeviceQueueFamilyProperties2 => queue::family_properties2,
        GetPhysicalDeviceSparseImageFormatProperties2 => formats::sparse_properties2,
    }
    PhysicalDevice 1.1 | "VK_KHR_external_fence_capabilities" {
        GetPhysicalDeviceExternalFenceProperties => external::fence_properties,
    }
    PhysicalDevice 1.1 | "VK_KHR_external_memory_capabilities" {
        GetPhysicalDeviceExternalBufferProperties => external::buffer_properties,
    }
    PhysicalDevice 1.1 | "VK_KHR_external_semaphore_capabilities" {
        GetPhysicalDeviceExternalSemaphoreProperties => external::semaphore_properties,
    }
    PhysicalDevice 1.3 {
        GetPhysicalDeviceToolProperties => physical_device::nothing,
    }

    Device 1.0 {
        DestroyDevice => device::destroy,
        DeviceWaitIdle => device::wait_idle,
        GetDeviceProcAddr => device::proc_address,
        GetDeviceQueue => device::queue,
        QueueBindSparse => unavailable::bind_sparse,
        QueueSubmit => queue::submit,
        QueueWaitIdle => queue::wait_idle,

        AllocateMemory => create::<DeviceMemory>,
        FreeMemory => destroy::<DeviceMemory>,
        MapMemory => memory::map,
        UnmapMemory => memory::unmap,
        FlushMappedMemoryRanges => memory::synchronize,
        InvalidateMappedMemoryRanges => memory::synchronize,
        GetDeviceMemoryCommitment => memory::commitment,

        CreateBuffer => create::<Buffer>,
        DestroyBuffer => destroy::<Buffer>,
        GetBufferMemoryRequirements => buffer::requirements,
        BindBufferMemory => buffer::bind,
        CreateBufferView => create::<BufferView>,
        DestroyBufferView => destroy::<BufferView>,

        CreateImage => create::<Image>,
        DestroyImage => destroy::<Image>,
        GetImageMemoryRequirements => image::requirements,
        GetImageSparseMemoryRequirements => image::sparse_requirements::<vk::Image>,
        GetImageSubresourceLayout => image::layout,
        BindImageMemory => image::bind,
        CreateImageView => create::<ImageView>,
        DestroyImageView => destroy::<ImageView>,
        CreateSampler => create::<Sampler>,
        DestroySampler => destroy::<Sampler>,

        CreateFence => create::<Fence>,
        DestroyFence => destroy::<Fence>,
        GetFenceStatus => fence::status,
        ResetFences => fence::reset,
        WaitForFences => fence::wait,
        CreateSemaphore => create::<Semaphore>,
        DestroySemaphore => destroy::<Semaphore>,
        CreateEvent => create::<Event>,
        DestroyEvent => destroy::<Event>,
        GetEventStatus => event::status,
        SetEvent => event::store::<true>,
        ResetEvent => event::store::<false>,

        CreateQueryPool => create::<QueryPool>,
        DestroyQueryPool => destroy::<QueryPool>,
        GetQueryPoolResults => query::results,

        CreateDescriptorSetLayout => create::<DescriptorSetLayout>,
        DestroyDescriptorSetLayout => destroy::<DescriptorSetLayout>,
        CreateDescriptorPool => create::<DescriptorPool>,
        DestroyDescriptorPool => destroy::<DescriptorPool>,
        ResetDescriptorPool => descriptor::pool::reset,
        AllocateDescriptorSets => descriptor::pool::allocate,
        FreeDescriptorSets => descriptor::pool::free,
        UpdateDescriptorSets => descriptor::update::update,

        CreateShaderModule => create::<ShaderModule>,
        DestroyShaderModule => destroy::<ShaderModule>,
        CreatePipelineLayout => create::<PipelineLayout>,
        DestroyPipelineLayout => destroy::<PipelineLayout>,
        CreatePipelineCache => create::<PipelineCache>,
        DestroyPipelineCache => destroy::<PipelineCache>,
        GetPipelineCacheData => pipeline::cache::data,
        MergePipelineCaches => pipeline::cache::merge,
        CreateComputePipelines => pipeline::create::<vk::ComputePipelineCreateInfo>,
        CreateGraphicsPipelines => pipeline::create::<vk::GraphicsPipelineCreateInfo>,
        DestroyPipeline => destroy::<Pipeline>,

        CreateRenderPass => create::<RenderPass>,
        DestroyRenderPass => destroy::<RenderPass>,
        GetRenderAreaGranularity => render_pass::granularity::<vk::RenderPass>,
        CreateFramebuffer => create::<Framebuffer>,
        DestroyFramebuffer => destroy::<Framebuffer>,

        CreateCommandPool => create::<CommandPool>,
        DestroyCommandPool => destroy::<CommandPool>,
        ResetCommandPool => command::buffer::reset_pool,
        AllocateCommandBuffers => command::buffer::allocate,
        FreeCommandBuffers => command::buffer::free,
        BeginCommandBuffer => command::buffer::begin,
        EndCommandBuffer => command::buffer::end,
        ResetCommandBuffer => command::buffer::reset,
        CmdExecuteCommands => command::buffer::execute,

        CmdBindPipeline => bind::pipeline,
        CmdBindDescriptorSets => bind::descriptor_sets,
        CmdBindIndexBuffer => bind::index_buffer,
        CmdBindVertexBuffers => bind::vertex_buffers,
        CmdPushConstants => bind::push_constants,

        CmdSetViewport => set::viewports,
        CmdSetScissor => set::scissors,
        CmdSetLineWidth => set::line_width,
        CmdSetDepthBias => set::depth_bias,
        CmdSetDepthBounds => set::depth_bounds,
        CmdSetBlendConstants => set::blend_constants,
        CmdSetStencilCompareMask => set::stencil_compare_mask,
        CmdSetStencilWriteMask => set::stencil_write_mask,
        CmdSetStencilReference => set::stencil_reference,

        CmdBeginRenderPass => subpass::begin::<vk::SubpassContents>,
        CmdNextSubpass => subpass::next,
        CmdEndRenderPass => subpass::end,
        CmdClearAttachments => rendering::clear_attachments,
        CmdDraw => draw::vertices,
        CmdDrawIndexed => draw::indices,
        CmdDrawIndirect => draw::indirect::<vk::DrawIndirectCommand>,
        CmdDrawIndexedIndirect => draw::indirect::<vk::DrawIndexedIndirectCommand>,
        CmdDispatch => dispatch::direct,
        CmdDispatchIndirect => dispatch::indirect,

        CmdFillBuffer => transfer::fill_buffer,
        CmdUpdateBuffer => transfer::update_buffer,
        CmdCopyBuffer => transfer::copy_buffer,
        CmdCopyBufferToImage => transfer::copy_buffer_to_image,
        CmdCopyImageToBuffer => transfer::copy_image_to_buffer,
        CmdCopyImage => transfer::copy_image,
        CmdBlitImage => transfer::blit_image,
        CmdResolveImage => transfer::resolve_image,
        CmdClearColorImage => transfer::clear_color_image,
        CmdClearDepthStencilImage => transfer::clear_depth_stencil_image,

        CmdPipelineBarrier => event::cmd_barrier,
        CmdSetEvent => event::cmd_store::<true, vk::PipelineStageFlags>,
        CmdResetEvent => event::cmd_store::<false, vk::PipelineStageFlags>,
        CmdWaitEvents => event::cmd_wait,

        CmdResetQueryPool => query::cmd_reset,
        CmdBeginQuery => query::cmd_begin,
        CmdEndQuery => query::cmd_end,
        CmdWriteTimestamp => query::cmd_write_timestamp::<vk::PipelineStageFlags>,
        CmdCopyQueryPoolResults => query::cmd_copy_results,
    }

    Device 1.1 {
        GetDeviceQueue2 => device::queue2,
        CreateSamplerYcbcrConversion => unavailable::create_ycbcr_conversion,
        DestroySamplerYcbcrConversion => unavailable::destroy_ycbcr_conversion,
    }
    Device 1.1 | "VK_KHR_bind_memory2" {
        BindBufferMemory2 => buffer::bind2,
        BindImageMemory2 => image::bind2,
    }
    Device 1.1 | "VK_KHR_descriptor_update_template" {
        CreateDescriptorUpdateTemplate => create::<DescriptorUpdateTemplate>,
        DestroyDescriptorUpdateTemplate => destroy::<DescriptorUpdateTemplate>,
        UpdateDescriptorSetWithTemplate => descriptor::template::update,
    }
    Device 1.1 | "VK_KHR_device_group" {
        GetDeviceGroupPeerMemoryFeatures => memory::peer_features,
        CmdSetDeviceMask => command::nothing::<u32>,
        CmdDispatchBase => dispatch::from_base,
    }
    Device 1.1 | "VK_KHR_get_memory_requirements2" {
        GetBufferMemoryRequirements2 => buffer::requirements2,
        GetImageMemoryRequirements2 => image::requirements2,
        GetImageSparseMemoryRequirements2 =>
            image::sparse_requirements::<In<vk::ImageSparseMemoryRequirementsInfo2>>,
    }
    Device 1.1 | "VK_KHR_maintenance1" {
        TrimCommandPool => command::buffer::trim_pool,
    }
    Device 1.1 | "VK_KHR_maintenance3" {
        GetDescriptorSetLayoutSupport => descriptor::layout::support,
    }

    Device 1.2 | "VK_EXT_host_query_reset" {
        ResetQueryPool => query::reset,
    }
    Device 1.2 | "VK_KHR_buffer_device_address" {
        GetBufferDeviceAddress => buffer::address,
        GetBufferOpaqueCaptureAddress => unavailable::capture_address,
        GetDeviceMemoryOpaqueCaptureAddress => unavailable::capture_address,
    }
    Device 1.2 | "VK_KHR_create_renderpass2" {
        CreateRenderPass2 => render_pass::create2,
        CmdBeginRenderPass2 => subpass::begin::<In<vk::SubpassBeginInfo>>,
        CmdNextSubpass2 => subpass::next2,
        CmdEndRenderPass2 => subpass::end2,
    }
    Device 1.2 | "VK_KHR_draw_indirect_count" {
        CmdDrawIndirectCount => draw::indirect_count::<vk::DrawIndirectCommand>,
        CmdDrawIndexedIndirectCount => draw::indirect_count::<vk::DrawIndexedIndirectCommand>,
    }
    Device 1.2 | "VK_KHR_timeline_semaphore" {
        GetSemaphoreCounterValue => semaphore::value,
        SignalSemaphore => semaphore::signal,
        WaitSemaphores => semaphore::wait,
    }

    Device 1.3 | "VK_EXT_extended_dynamic_state" {
        CmdBindVertexBuffers2 => bind::vertex_buffers2,
        CmdSetPrimitiveTopology => set::topology,
        CmdSetViewportWithCount => set::viewports_with_count,
        CmdSetScissorWithCount => set::scissors_with_count,
        CmdSetCullMode => set::cull_mode,
        CmdSetFrontFace => set::front_face,
        CmdSetDepthTestEnable => set::depth_test,
        CmdSetDepthWriteEnable => set::depth_write,
        CmdSetDepthCompareOp => set::depth_compare,
        CmdSetDepthBoundsTestEnable => set::depth_bounds_test,
        CmdSetStencilTestEnable => set::stencil_test,
        CmdSetStencilOp => set::stencil_op,
    }
    Device 1.3 | "VK_EXT_extended_dynamic_state2" {
        CmdSetPrimitiveRestartEnable => set::primitive_restart,
        CmdSetRasterizerDiscardEnable => set::rasterizer_discard,
        CmdSetDepthBiasEnable => set::depth_bias_enable,
    }
    Device 1.3 | "VK_EXT_private_data" {
        CreatePrivateDataSlot => create::<PrivateDataSlot>,
        DestroyPrivateDataSlot => destroy::<PrivateDataSlot>,
        SetPrivateData => private_data::set,
        GetPrivateData => private_data::get,
    }
    Device 1.3 | "VK_KHR_copy_commands2" {
        CmdCopyBuffer2 => transfer::copy_buffer2,
        CmdCopyBufferToImage2 => transfer::copy_buffer_to_image2,
        CmdCopyImageToBuffer2 => transfer::copy_image_to_buffer2,
        CmdCopyImage2 => transfer::copy_image2,
        CmdBlitImage2 => transfer::blit_image2,
        CmdResolveImage2 => transfer::resolve_image2,
    }
    Device 1.3 | "VK_KHR_dynamic_rendering" {
        CmdBeginRendering => rendering::begin,
        CmdEndRendering => rendering::end,
    }
    Device 1.3 | "VK_KHR_maintenance4" {
        GetDeviceBufferMemoryRequirements => buffer::device_requirements,
        GetDeviceImageMemoryRequirements => image::device_requirements,
        GetDeviceImageSparseMemoryRequirements =>
            image::sparse_requirements::<In<vk::DeviceImageMemoryRequirements>>,
    }
    Device 1.3 | "VK_KHR_synchronization2" {
        QueueSubmit2 => queue::submit2,
        CmdPipelineBarrier2 => command::nothing::<In<vk::DependencyInfo>>,
        CmdSetEvent2 => event::cmd_store::<true, In<vk::DependencyInfo>>,
        CmdResetEvent2 => event::cmd_store::<false, vk::PipelineStageFlags2>,
        CmdWaitEvents2 => event::cmd_wait2,
        CmdWriteTimestamp2 => query::cmd_write_timestamp::<vk::PipelineStageFlags2>,
    }

    Device "VK_EXT_color_write_enable" {
        CmdSetColorWriteEnable => set::color_writes,
    }
    Device "VK_EXT_conditional_rendering" {
        CmdBeginConditionalRendering => draw::begin_conditional,
        CmdEndConditionalRendering => draw::end_conditional,
    }
    Device "VK_EXT_mesh_shader" {
        CmdDrawMeshTasks => draw::mesh_tasks,
        CmdDrawMeshTasksIndirect => draw::indirect::<vk::DrawMeshTasksIndirectCommandEXT>,
        CmdDrawMeshTasksIndirectCount => draw::indirect_count::<vk::DrawMeshTasksIndirectCommandEXT>,
    }
    Device "VK_EXT_transform_feedback" {
        CmdBindTransformFeedbackBuffers => transform_feedback::bind,
        CmdBeginTransformFeedback => transform_feedback::begin,
        CmdEndTransformFeedback => transform_feedback::end,
        CmdBeginQueryIndexed => query::cmd_begin_indexed,
        CmdEndQueryIndexed => query::cmd_end_indexed,
        CmdDrawIndirectByteCount => draw::byte_count,
    }
    Device "VK_EXT_multi_draw" {
        CmdDrawMulti => draw::multiple_vertices,
        CmdDrawMultiIndexed => draw::multiple_indices,
    }
    Device "VK_EXT_debug_utils" {
        SetDebugUtilsObjectName => debug_utils::set_name,
        SetDebugUtilsObjectTag => debug_utils::set_tag,
        QueueBeginDebugUtilsLabel => debug_utils::label_queue,
        QueueInsertDebugUtilsLabel => debug_utils::label_queue,
        QueueEndDebugUtilsLabel => debug_utils::end_queue_label,
        CmdBeginDebugUtilsLabel => command::nothing::<In<vk::DebugUtilsLabelEXT>>,
        CmdInsertDebugUtilsLabel => command::nothing::<In<vk::DebugUtilsLabelEXT>>,
        CmdEndDebugUtilsLabel => debug_utils::cmd_end_label,
    }
    Device "VK_EXT_extended_dynamic_state2" {
        CmdSetLogicOp => set::logic_op,
        CmdSetPatchControlPoints => command::nothing::<u32>,
    }
    Device "VK_EXT_line_rasterization" | "VK_KHR_line_rasterization" {
        CmdSetLineStipple => unavailable::set_line_stipple,
    }
    Device "VK_KHR_acceleration_structure" {
        CreateAccelerationStructure => create::<AccelerationStructure>,
        DestroyAccelerationStructure => destroy::<AccelerationStructure>,
        GetAccelerationStructureBuildSizes => structure::sizes,
        GetAccelerationStructureDeviceAddress => structure::address,
        GetDeviceAccelerationStructureCompatibility => structure::compatibility,
        CmdBuildAccelerationStructures => structure::cmd_build,
        CmdCopyAccelerationStructure => structure::cmd_copy,
        CmdCopyAccelerationStructureToMemory => structure::cmd_serialize,
        CmdCopyMemoryToAccelerationStructure => structure::cmd_deserialize,
        CmdWriteAccelerationStructuresProperties => structure::cmd_write_properties,
        CmdBuildAccelerationStructuresIndirect => unavailable::build_indirect,
        BuildAccelerationStructures => unavailable::structure_on_host,
        CopyAccelerationStructure => unavailable::structure_on_host,
        CopyAccelerationStructureToMemory => unavailable::structure_on_host,
        CopyMemoryToAccelerationStructure => unavailable::structure_on_host,
        WriteAccelerationStructuresProperties => unavailable::structure_on_host,
    }
    Device "VK_KHR_deferred_host_operations" {
        CreateDeferredOperation => deferred_operation::create,
        DestroyDeferredOperation => destroy::<DeferredOperation>,
        DeferredOperationJoin => deferred_operation::finished,
        GetDeferredOperationResult => deferred_operation::finished,
        GetDeferredOperationMaxConcurrency => deferred_operation::max_concurrency,
    }
    PhysicalDevice "VK_KHR_cooperative_matrix" {
        GetPhysicalDeviceCooperativeMatrixProperties => matrices::enumerate,
    }
    PhysicalDevice "VK_KHR_fragment_shading_rate" {
        GetPhysicalDeviceFragmentShadingRates => shading_rates::enumerate,
    }
    Device "VK_KHR_fragment_shading_rate" {
        CmdSetFragmentShadingRate => set::shading_rate,
    }
    Device "VK_KHR_ray_tracing_pipeline" {
        CreateRayTracingPipelines => ray_tracing::create,
        GetRayTracingShaderGroupHandles => ray_tracing::group_handles,
        GetRayTracingShaderGroupStackSize => ray_tracing::group_stack_size,
        GetRayTracingCaptureReplayShaderGroupHandles => unavailable::capture_group_handles,
        CmdSetRayTracingPipelineStackSize => set::ray_stack_bytes,
        CmdTraceRays => trace_rays::direct,
        CmdTraceRaysIndirect => trace_rays::indirect,
    }
    Device "VK_KHR_ray_tracing_maintenance1" {
        CmdTraceRaysIndirect2 => trace_rays::indirect2,
    }
    Device "VK_KHR_maintenance5" {
        CmdBindIndexBuffer2 => bind::index_buffer2,
        GetDeviceImageSubresourceLayout => image::device_layout,
        GetImageSubresourceLayout2 => image::layout2,
        GetRenderingAreaGranularity => render_pass::granularity::<In<vk::RenderingAreaInfoKHR>>,
    }
    Device "VK_KHR_pipeline_executable_properties" {
        GetPipelineExecutableProperties => executable::properties,
        GetPipelineExecutableStatistics => executable::statistics,
        GetPipelineExecutableInternalRepresentations => executable::representations,
    }
    Device "VK_KHR_push_descriptor" {
        CmdPushDescriptorSet => bind::push_descriptors,
        CmdPushDescriptorSetWithTemplate => bind::push_descriptors_with_template,
    }

    Instance "VK_KHR_surface" {
        DestroySurface => surface::destroy,
    }
    Instance "VK_EXT_headless_surface" {
        CreateHeadlessSurface => headless::create_surface,
    }
    #[cfg(unix)]
    Instance "VK_KHR_xcb_surface" {
        CreateXcbSurface => x11::create_xcb_surface,
    }
    #[cfg(unix)]
    Instance "VK_KHR_xlib_surface" {
        CreateXlibSurface => x11::create_xlib_surface,
    }
    PhysicalDevice "VK_KHR_surface" {
        GetPhysicalDeviceSurfaceCapabilities => surface::capabilities,
        GetPhysicalDeviceSurfaceFormats => surface::formats,
        GetPhysicalDeviceSurfacePresentModes => surface::present_modes,
        GetPhysicalDeviceSurfaceSupport => surface::support,
    }
    PhysicalDevice "VK_KHR_get_surface_capabilities2" {
        GetPhysicalDeviceSurfaceCapabilities2 => surface::capabilities2,
        GetPhysicalDeviceSurfaceFormats2 => surface::formats2,
    }
    #[cfg(unix)]
    PhysicalDevice "VK_KHR_xcb_surface" {
        GetPhysicalDeviceXcbPresentationSupport => x11::presentation_support::<Xcb>,
    }
    #[cfg(unix)]
    PhysicalDevice "VK_KHR_xlib_surface" {
        GetPhysicalDeviceXlibPresentationSupport => x11::presentation_support::<Xlib>,
    }
    PhysicalDevice "VK_KHR_swapchain" {
        GetPhysicalDevicePresentRectangles => surface::present_rectangles,
    }
    Device "VK_KHR_swapchain" {
        CreateSwapchain => create::<Swapchain>,
        DestroySwapchain => swapchain::destroy,
        GetSwapchainImages => swapchain::images,
        AcquireNextImage => swapchain::acquire,
        AcquireNextImage2 => swapchain::acquire2,
        QueuePresent => swapchain::present,
    }
    Device "VK_KHR_swapchain" | "VK_KHR_device_group" {
        GetDeviceGroupPresentCapabilities => surface::group_capabilities,
        GetDeviceGroupSurfacePresentModes => surface::group_present_modes,
    }
}
