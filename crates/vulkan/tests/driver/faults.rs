//! What a program and its user learn when something goes wrong.

use std::num::NonZeroU64;

use ash::vk;
use lanefold::Target;
use lanefold_vulkan::Settings;

use crate::gpu::{Gpu, PATIENCE, shader, spirv};

const LOST: Result<(), vk::Result> = Err(vk::Result::ERROR_DEVICE_LOST);

/// Runs a test that must lose its device, and gives what the user was told.
fn fault_of(test: impl FnOnce(&Gpu) -> Result<(), vk::Result>) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    let settings = Settings::new(Target::GFX1030).with_max_steps(NonZeroU64::new(10_000).unwrap());
    let gpu = Gpu::new(settings.with_faults(file.path().into()));
    assert_eq!(test(&gpu), LOST);
    assert_eq!(gpu.run(|_| {}), LOST);
    assert_eq!(unsafe { gpu.device_wait_idle() }, LOST);
    std::fs::read_to_string(file).unwrap()
}

#[test]
fn a_fault_names_its_pipeline_line_and_lane() {
    let message = fault_of(|gpu| {
        let body = "var own: array<u32, 999>; own[data[id]] = 1; data[id] = own[data[0]];";
        let (kernel, buffer) =
            (gpu.kernel(&shader(6, body)), gpu.buffer(&[0, 0, 0, 0, 0, 1 << 20]));
        let name = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(kernel.pipeline);
        let debug = ash::ext::debug_utils::Device::new(&gpu.instance, gpu);
        unsafe { debug.set_debug_utils_object_name(&name.object_name(c"late store")) }?;
        gpu.run(|commands| gpu.dispatch(commands, kernel, buffer))
    });
    for words in ["pipeline \"late store\"", "compute shader", "test.wgsl:3", "lane 5"] {
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn an_endless_loop_loses_the_device_and_ends_every_wait() {
    let message = fault_of(|gpu| unsafe {
        let kernel = gpu.kernel(&shader(1, "while data[0] == 0 { data[1]++; }"));
        let (never, buffer) = (gpu.create_fence(&Default::default(), None)?, gpu.buffer(&[0; 2]));
        gpu.submit(0, gpu.record(|commands| gpu.dispatch(commands, kernel, buffer)))?;
        gpu.wait_for_fences(&[never], true, PATIENCE)
    });
    assert!(message.contains("10000"), "{message}");
}

#[test]
fn a_command_that_breaks_a_rule_says_which() {
    let message =
        fault_of(|gpu| gpu.run(|commands| unsafe { gpu.cmd_dispatch(commands, 1, 1, 1) }));
    assert!(message.contains("no pipeline is bound"), "{message}");
}

#[test]
fn unwinding_stops_at_the_boundary() {
    let message = fault_of(|gpu| {
        let info = vk::CopyBufferInfo2::default();
        gpu.run(|commands| unsafe { gpu.cmd_copy_buffer2(commands, &info) })
    });
    assert!(message.contains("a null that Vulkan does not allow"), "{message}");
}

#[test]
fn a_refused_shader_fails_its_pipeline_and_leaves_the_device() {
    let dump = tempfile::tempdir().unwrap();
    let gpu = Gpu::new(Settings::new(Target::GFX1030).with_dump(dump.path().into()));
    let words = spirv(&shader(1, "data[0] = 1;"));
    let refused = gpu.kernel_with(&words, |stage| stage.name(c"absent"));
    assert_eq!(refused.err(), Some(vk::Result::ERROR_UNKNOWN));
    let mut files = dump.path().read_dir().unwrap().map(|it| it.unwrap().path());
    let error = files.find(|it| it.extension() == Some("error".as_ref())).unwrap();
    assert!(std::fs::read_to_string(error).unwrap().contains("absent"));

    let (kernel, buffer) = (gpu.kernel_with(&words, |stage| stage).unwrap(), gpu.buffer(&[0]));
    gpu.run(|commands| gpu.dispatch(commands, kernel, buffer)).unwrap();
    assert_eq!(gpu.read(buffer), [1]);
}
