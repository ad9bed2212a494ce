//! What each chip offers.

use ash::vk;
use lanefold::Target;
use lanefold_vulkan::Settings;

use crate::gpu::{Gpu, shader};

#[test]
fn every_chip_that_we_compile_for_is_a_device_of_its_own_that_runs_a_shader() {
    let chips = Target::all().filter(|&target| Settings::new(target).check().is_ok());
    let mut ids = Vec::from_iter(chips.map(|target| {
        let gpu = Gpu::new(Settings::new(target));
        let properties = unsafe { gpu.instance.get_physical_device_properties(gpu.physical) };
        let name = properties.device_name_as_c_str().unwrap().to_str().unwrap();
        assert!(["lanefold", target.name(), "emulated"].iter().all(|it| name.contains(it)));
        assert_eq!(properties.vendor_id, 0x1002);

        let (kernel, buffer) = (gpu.kernel(&shader(2, "data[id] += id;")), gpu.buffer(&[7, 7]));
        gpu.run(|commands| gpu.dispatch(commands, kernel, buffer)).unwrap();
        assert_eq!(gpu.read(buffer), [7, 8], "{target}");
        properties.device_id
    }));
    ids.sort_unstable();
    assert!(ids.len() > 40 && ids.is_sorted_by(|a, b| a < b), "{ids:x?}");
}

#[test]
fn a_chip_refuses_the_features_and_extensions_that_it_lacks() {
    let create = |target, float16, extensions: &[_]| {
        let gpu = Gpu::new(Settings::new(target));
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let mut features = vk::PhysicalDeviceVulkan12Features::default().shader_float16(float16);
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(extensions)
            .push_next(&mut features);
        unsafe {
            gpu.instance.create_device(gpu.physical, &info, None).map(|it| it.destroy_device(None))
        }
    };
    let coverage = [vk::EXT_POST_DEPTH_COVERAGE_NAME.as_ptr()];
    assert_eq!(create(Target::GFX1030, true, &coverage), Ok(()));
    assert_eq!(create(Target::GFX803, true, &[]), Err(vk::Result::ERROR_FEATURE_NOT_PRESENT));
    assert_eq!(
        create(Target::GFX803, false, &coverage),
        Err(vk::Result::ERROR_EXTENSION_NOT_PRESENT)
    );
}

#[test]
fn a_device_has_only_the_commands_of_its_extensions() {
    let gpu = crate::gpu();
    let has = |name: &std::ffi::CStr| {
        unsafe { gpu.instance.get_device_proc_addr(gpu.handle(), name.as_ptr()) }.is_some()
    };
    assert!(has(c"vkCmdPushDescriptorSetKHR") && has(c"vkCmdBeginRendering"));
    assert!(!has(c"vkCreateSwapchainKHR") && !has(c"vkCreateDevice") && !has(c"vkNoSuchCommand"));
}
