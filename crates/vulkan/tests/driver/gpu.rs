//! A device, and the few lines of Vulkan that every test would repeat. Objects are left to the end of
//! the process, unless a test is about their lives.

use std::ops::Deref;

use ash::prelude::VkResult;
use ash::vk;
use lanefold_vulkan::Settings;
use naga::back::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};

/// No test takes this many nanoseconds, unless it hangs.
pub(crate) const PATIENCE: u64 = 120_000_000_000;

pub(crate) struct Gpu {
    pub(crate) instance: ash::Instance,
    pub(crate) physical: vk::PhysicalDevice,
    device: ash::Device,
    /// The graphics queue, and then the four compute queues.
    pub(crate) queues: [vk::Queue; 5],
}

/// Words that the host can see.
#[derive(Clone, Copy)]
pub(crate) struct Buffer {
    pub(crate) handle: vk::Buffer,
    pub(crate) memory: vk::DeviceMemory,
    words: usize,
}

/// A compute pipeline whose shader has one storage buffer, which is a push descriptor.
#[derive(Clone, Copy)]
pub(crate) struct Kernel {
    pub(crate) pipeline: vk::Pipeline,
    pub(crate) layout: vk::PipelineLayout,
}

impl Gpu {
    pub(crate) fn new(settings: Settings) -> Self {
        let entry =
            ash::StaticFn { get_instance_proc_addr: lanefold_vulkan::vk_icdGetInstanceProcAddr };
        let families = [(0, &[1.0; 1][..]), (1, &[1.0; 4])].map(|(family, priorities)| {
            vk::DeviceQueueCreateInfo::default()
                .queue_family_index(family)
                .queue_priorities(priorities)
        });
        let extensions =
            [vk::KHR_PUSH_DESCRIPTOR_NAME, vk::KHR_PIPELINE_EXECUTABLE_PROPERTIES_NAME]
                .map(|name| name.as_ptr());
        let mut vulkan12 = vk::PhysicalDeviceVulkan12Features::default()
            .timeline_semaphore(true)
            .buffer_device_address(true);
        let mut vulkan13 = vk::PhysicalDeviceVulkan13Features::default()
            .dynamic_rendering(true)
            .subgroup_size_control(true);
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&families)
            .enabled_extension_names(&extensions)
            .push_next(&mut vulkan12)
            .push_next(&mut vulkan13);
        unsafe {
            let instance = ash::Instance::load(&entry, lanefold_vulkan::create_instance(settings));
            let physical = instance.enumerate_physical_devices().unwrap()[0];
            let device = instance.create_device(physical, &info, None).unwrap();
            let queues = [(0, 0), (1, 0), (1, 1), (1, 2), (1, 3)]
                .map(|(family, index)| device.get_device_queue(family, index));
            Self { instance, physical, device, queues }
        }
    }

    pub(crate) fn memory(&self, needs: vk::MemoryRequirements) -> vk::DeviceMemory {
        let all = unsafe { self.instance.get_physical_device_memory_properties(self.physical) };
        let is_coherent = |it: &vk::MemoryType| {
            it.property_flags.contains(vk::MemoryPropertyFlags::HOST_COHERENT)
        };
        let ty = all.memory_types_as_slice().iter().position(is_coherent).unwrap() as u32;
        let info =
            vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(ty);
        unsafe { self.allocate_memory(&info, None) }.unwrap()
    }

    pub(crate) fn buffer(&self, words: &[u32]) -> Buffer {
        use vk::BufferUsageFlags as Usage;
        let info = vk::BufferCreateInfo::default()
            .size(size_of_val(words) as u64)
            .usage(Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        unsafe {
            let handle = self.create_buffer(&info, None).unwrap();
            let memory = self.memory(self.get_buffer_memory_requirements(handle));
            self.bind_buffer_memory(handle, memory, 0).unwrap();
            let buffer = Buffer { handle, memory, words: words.len() };
            self.mapped(buffer, |mapped| mapped.copy_from_slice(words));
            buffer
        }
    }

    pub(crate) fn read(&self, buffer: Buffer) -> Vec<u32> {
        self.mapped(buffer, |mapped| mapped.to_vec())
    }

    fn mapped<T>(&self, buffer: Buffer, access: impl FnOnce(&mut [u32]) -> T) -> T {
        unsafe {
            let start = self.map_memory(buffer.memory, 0, vk::WHOLE_SIZE, Default::default());
            let result =
                access(std::slice::from_raw_parts_mut(start.unwrap().cast(), buffer.words));
            self.unmap_memory(buffer.memory);
            result
        }
    }

    pub(crate) fn module(&self, words: &[u32]) -> vk::ShaderModule {
        let info = vk::ShaderModuleCreateInfo::default().code(words);
        unsafe { self.create_shader_module(&info, None) }.unwrap()
    }

    pub(crate) fn kernel(&self, wgsl: &str) -> Kernel {
        self.kernel_with(&spirv(wgsl), |stage| stage).unwrap()
    }

    pub(crate) fn kernel_with<'a>(
        &self,
        words: &[u32],
        change: impl FnOnce(
            vk::PipelineShaderStageCreateInfo<'a>,
        ) -> vk::PipelineShaderStageCreateInfo<'a>,
    ) -> VkResult<Kernel> {
        let bindings = [vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
            .descriptor_count(1)
            .stage_flags(vk::ShaderStageFlags::COMPUTE)];
        let set = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR)
            .bindings(&bindings);
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(self.module(words))
            .name(c"main");
        unsafe {
            let sets = [self.create_descriptor_set_layout(&set, None)?];
            let layout = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets);
            let layout = self.create_pipeline_layout(&layout, None)?;
            let info = vk::ComputePipelineCreateInfo::default().stage(change(stage)).layout(layout);
            let made = self.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            // A pipeline needs neither of these once it is made.
            self.destroy_shader_module(stage.module, None);
            self.destroy_descriptor_set_layout(sets[0], None);
            Ok(Kernel { pipeline: made.map_err(|(_, status)| status)?[0], layout })
        }
    }

    /// Records one workgroup of a kernel.
    pub(crate) fn dispatch(&self, commands: vk::CommandBuffer, kernel: Kernel, buffer: Buffer) {
        let point = vk::PipelineBindPoint::COMPUTE;
        let ranges =
            [vk::DescriptorBufferInfo::default().buffer(buffer.handle).range(vk::WHOLE_SIZE)];
        let write = vk::WriteDescriptorSet::default()
            .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
            .buffer_info(&ranges);
        let push = ash::khr::push_descriptor::Device::new(&self.instance, self);
        unsafe {
            self.cmd_bind_pipeline(commands, point, kernel.pipeline);
            push.cmd_push_descriptor_set(commands, point, kernel.layout, 0, &[write]);
            self.cmd_dispatch(commands, 1, 1, 1);
        }
    }

    /// A primary command buffer for the graphics queue.
    pub(crate) fn record(&self, record: impl FnOnce(vk::CommandBuffer)) -> vk::CommandBuffer {
        self.record_as(0, vk::CommandBufferLevel::PRIMARY, record)
    }

    /// A command buffer in a pool of its own.
    pub(crate) fn record_as(
        &self,
        family: u32,
        level: vk::CommandBufferLevel,
        record: impl FnOnce(vk::CommandBuffer),
    ) -> vk::CommandBuffer {
        let (pool, inherited) = (vk::CommandPoolCreateInfo::default(), Default::default());
        let begin = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE)
            .inheritance_info(&inherited);
        unsafe {
            let pool = self.create_command_pool(&pool.queue_family_index(family), None).unwrap();
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).level(level);
            let commands = self.allocate_command_buffers(&info.command_buffer_count(1)).unwrap()[0];
            self.begin_command_buffer(commands, &begin).unwrap();
            record(commands);
            self.end_command_buffer(commands).unwrap();
            commands
        }
    }

    /// Submits to a queue, and gives the fence.
    pub(crate) fn submit(&self, queue: usize, commands: vk::CommandBuffer) -> VkResult<vk::Fence> {
        let commands = [commands];
        let submit = vk::SubmitInfo::default().command_buffers(&commands);
        unsafe {
            let fence = self.create_fence(&Default::default(), None)?;
            self.queue_submit(self.queues[queue], &[submit], fence).map(|()| fence)
        }
    }

    pub(crate) fn wait(&self, fence: vk::Fence) -> VkResult<()> {
        unsafe { self.wait_for_fences(&[fence], true, PATIENCE) }
    }

    pub(crate) fn run(&self, record: impl FnOnce(vk::CommandBuffer)) -> VkResult<()> {
        self.wait(self.submit(0, self.record(record))?)
    }
}

impl Deref for Gpu {
    type Target = ash::Device;

    fn deref(&self) -> &ash::Device {
        &self.device
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        unsafe {
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}

/// SPIR-V that knows its source, and checks no bounds.
pub(crate) fn spirv(wgsl: &str) -> Vec<u32> {
    let module = naga::front::wgsl::parse_str(wgsl);
    let module = module.unwrap_or_else(|error| panic!("{}", error.emit_to_string(wgsl)));
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    let info = validator.validate(&module).unwrap();
    let language = spv::SourceLanguage::WGSL;
    let options = spv::Options {
        lang_version: (1, 5),
        flags: spv::WriterFlags::DEBUG,
        force_loop_bounding: false,
        debug_info: Some(spv::DebugInfo { source_code: wgsl, file_name: "test.wgsl", language }),
        ..Default::default()
    };
    spv::write_vec(&module, &info, &options, None).unwrap()
}

/// A shader whose invocation `id` runs `body` on the buffer `data`. The body is its third line.
pub(crate) fn shader(size: u32, body: &str) -> String {
    format!(
        "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
        @compute @workgroup_size({size}) fn main(@builtin(local_invocation_index) id: u32) {{
            {body}
        }}"
    )
}
