//! Stands in for the Vulkan loader, for `cargo xtask bench pipelines`.
//!
//! For each pipeline that a program makes, on any driver, it prints a line: `pipeline`, the least
//! nanoseconds that the thread took to make it, and the instructions of all its executables. It lets no
//! command buffer run, so a driver needs no GPU.

use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use ash::khr::pipeline_executable_properties as executables;
use ash::vk::{self, Handle};
use cpu_time::ThreadTime;
use libloading::Library;

const TIMED_RUNS: usize = 3;

static LOADER: LazyLock<(Library, vk::PFN_vkGetInstanceProcAddr)> = LazyLock::new(|| {
    // SAFETY: It is the system's loader, and the function has the type that Vulkan gives it.
    unsafe {
        let library = Library::new("libvulkan.so.1").expect("the system has a Vulkan loader");
        let function = *library.get("vkGetInstanceProcAddr").expect("every loader has it");
        (library, function)
    }
});

/// The last instance whose commands the program has asked for.
static INSTANCE: AtomicU64 = AtomicU64::new(0);

/// The loader's own function for a command.
macro_rules! real {
    ($name:literal as $ty:ident) => {
        transmute::<vk::PFN_vkVoidFunction, Option<vk::$ty>>(find($name))
            .expect("the loader has it")
    };
}

fn find(name: &CStr) -> vk::PFN_vkVoidFunction {
    // SAFETY: The program uses the instance that it has last loaded commands from.
    unsafe { LOADER.1(vk::Instance::from_raw(INSTANCE.load(Ordering::Relaxed)), name.as_ptr()) }
}

/// # Safety
/// As in Vulkan, like all the commands here.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vkGetInstanceProcAddr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    if !instance.is_null() {
        INSTANCE.store(instance.as_raw(), Ordering::Relaxed);
    }
    // SAFETY: The arguments are the program's.
    unsafe {
        LOADER.1(instance, name).map(|real| replacement(CStr::from_ptr(name)).unwrap_or(real))
    }
}

unsafe extern "system" fn device_proc_address(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: The arguments are the program's.
    unsafe {
        let real = real!(c"vkGetDeviceProcAddr" as PFN_vkGetDeviceProcAddr)(device, name)?;
        Some(replacement(CStr::from_ptr(name)).unwrap_or(real))
    }
}

fn replacement(name: &CStr) -> vk::PFN_vkVoidFunction {
    let address = match name.to_bytes() {
        b"vkGetDeviceProcAddr" => device_proc_address as *const (),
        b"vkCreateDevice" => create_device as _,
        b"vkCreateComputePipelines" => create_compute as _,
        b"vkCreateGraphicsPipelines" => create_graphics as _,
        b"vkCreateRayTracingPipelinesKHR" => create_ray_tracing as _,
        b"vkQueueSubmit" | b"vkQueueSubmit2" | b"vkQueueSubmit2KHR" => submit_nothing as _,
        b"vkGetQueryPoolResults" => no_results as _,
        _ => return None,
    };
    // SAFETY: It is a function's address, which the program casts back before it calls it.
    unsafe { transmute::<*const (), vk::PFN_vkVoidFunction>(address) }
}

/// Adds the extension that gives statistics.
unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    device: *mut vk::Device,
) -> vk::Result {
    // SAFETY: The arguments are the program's, with one more name.
    unsafe {
        let asked = (0..info.enabled_extension_count as usize)
            .map(|it| *info.pp_enabled_extension_names.add(it));
        let names = Vec::from_iter(asked.chain([executables::NAME.as_ptr()]));
        let info = info.enabled_extension_names(&names);
        real!(c"vkCreateDevice" as PFN_vkCreateDevice)(physical, &info, allocator, device)
    }
}

unsafe extern "system" fn submit_nothing(
    queue: vk::Queue,
    _: u32,
    _: *const (),
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: The queue and the fence are the program's.
    unsafe { real!(c"vkQueueSubmit" as PFN_vkQueueSubmit)(queue, 0, std::ptr::null(), fence) }
}

/// A wait for a query would never end.
extern "system" fn no_results() -> vk::Result {
    vk::Result::ERROR_UNKNOWN
}

/// A command that makes pipelines. Some have one more handle before their cache.
macro_rules! creator {
    ($function:ident($($extra:ident: $extra_ty:ty)?) = $name:literal as $ty:ident, $info:ident) => {
        unsafe extern "system" fn $function(
            device: vk::Device,
            $($extra: $extra_ty,)?
            cache: vk::PipelineCache,
            count: u32,
            infos: *const vk::$info,
            allocator: *const vk::AllocationCallbacks,
            pipelines: *mut vk::Pipeline,
        ) -> vk::Result {
            // SAFETY: The arguments are the program's, or copies of them with one more flag.
            unsafe {
                let create = real!($name as $ty);
                for info in (0..count as usize).map(|index| *infos.add(index)) {
                    if info.flags.contains(vk::PipelineCreateFlags::LIBRARY_KHR) {
                        println!("library");
                        continue;
                    }
                    measure(device, |flags, pipeline| {
                        let info = info.flags(info.flags | flags);
                        create(device, $(<$extra_ty>::null(),)? vk::PipelineCache::null(), 1, &info, allocator, pipeline)
                    });
                }
                create(device, $($extra,)? cache, count, infos, allocator, pipelines)
            }
        }
    };
}

creator!(
    create_compute() = c"vkCreateComputePipelines" as PFN_vkCreateComputePipelines,
    ComputePipelineCreateInfo
);
creator!(
    create_graphics() = c"vkCreateGraphicsPipelines" as PFN_vkCreateGraphicsPipelines,
    GraphicsPipelineCreateInfo
);
creator!(
    create_ray_tracing(operation: vk::DeferredOperationKHR) =
        c"vkCreateRayTracingPipelinesKHR" as PFN_vkCreateRayTracingPipelinesKHR, RayTracingPipelineCreateInfoKHR
);

/// Prints the line of a pipeline, unless it cannot be made. Statistics come from a run that is not timed.
unsafe fn measure(
    device: vk::Device,
    create: impl Fn(vk::PipelineCreateFlags, &mut vk::Pipeline) -> vk::Result,
) {
    let run = |flags: vk::PipelineCreateFlags| {
        let (mut pipeline, start) = (vk::Pipeline::null(), ThreadTime::now());
        let time = create(flags, &mut pipeline).result().map(|()| start.elapsed()).ok()?;
        // SAFETY: The pipeline has just been made on this device.
        unsafe {
            let count = if flags.is_empty() { 0 } else { instructions(device, pipeline) };
            real!(c"vkDestroyPipeline" as PFN_vkDestroyPipeline)(
                device,
                pipeline,
                std::ptr::null(),
            );
            Some((time, count))
        }
    };
    let Some((_, instructions)) = run(vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR) else {
        return;
    };
    let times = (0..TIMED_RUNS).filter_map(|_| run(vk::PipelineCreateFlags::empty()));
    let least = times.map(|(time, _)| time).fold(Duration::MAX, Duration::min);
    println!("pipeline {} {instructions}", least.as_nanos());
}

unsafe fn instructions(device: vk::Device, pipeline: vk::Pipeline) -> u64 {
    // SAFETY: The device has the extension, and counts are given as 64 bits.
    unsafe {
        let instance = ash::Instance::load_with(|name| transmute(find(name)), vk::Instance::null());
        let device = ash::Device::load(instance.fp_v1_0(), device);
        let asker = executables::Device::new(&instance, &device);
        let all = asker
            .get_pipeline_executable_properties(&vk::PipelineInfoKHR::default().pipeline(pipeline));
        let statistics = (0..all.map_or(0, |it| it.len() as u32)).flat_map(|index| {
            let info =
                vk::PipelineExecutableInfoKHR::default().pipeline(pipeline).executable_index(index);
            let all = asker.get_pipeline_executable_statistics(&info).unwrap_or_default();
            let is_count = |name: &CStr| name.to_bytes().eq_ignore_ascii_case(b"instructions");
            all.iter().find(|it| it.name_as_c_str().is_ok_and(is_count)).map(|it| it.value.u64)
        });
        statistics.sum()
    }
}
