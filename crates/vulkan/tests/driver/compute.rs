//! Compute pipelines, command buffers and queries.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::mpsc;

use ash::vk;
use lanefold::{Options, Target, WaveSize};
use lanefold_vulkan::Settings;

use crate::gpu::{Gpu, shader, spirv};
use crate::{gpu, gpus};

#[test]
fn a_divergent_loop_gives_the_hosts_results_on_every_configuration() {
    let body = "var n = data[id]; var steps = 0u;
        while n != 1 { if n % 2 == 0 { n /= 2; } else { n = 3 * n + 1; } steps++; }
        data[id] = steps;";
    let next = |&n: &u32| (n != 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    let steps = |n| std::iter::successors(Some(n), next).count() as u32 - 1;
    for gpu in gpus() {
        let (kernel, buffer) =
            (gpu.kernel(&shader(100, body)), gpu.buffer(&Vec::from_iter(1..=100)));
        gpu.run(|commands| gpu.dispatch(commands, kernel, buffer)).unwrap();
        assert_eq!(gpu.read(buffer), Vec::from_iter((1..=100).map(steps)));
    }
}

#[test]
fn a_pipeline_gets_the_subgroup_size_that_it_requires() {
    let (gpu, words) = (gpu(), spirv(&shader(64, "data[id] = subgroupAdd(1u);")));
    for lanes in [32, 64] {
        let mut size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
            .required_subgroup_size(lanes);
        let kernel = gpu.kernel_with(&words, |stage| stage.push_next(&mut size)).unwrap();
        let buffer = gpu.buffer(&[0; 64]);
        gpu.run(|commands| gpu.dispatch(commands, kernel, buffer)).unwrap();
        assert_eq!(gpu.read(buffer), [lanes; 64]);
    }
}

#[test]
fn a_pipelines_hash_has_what_the_program_requires_and_not_what_the_user_sets() {
    let (words, folder) = (spirv(&shader(64, "data[id] = 1;")), tempfile::tempdir().unwrap());
    let files = [(WaveSize::Wave32, true), (WaveSize::Wave64, false)].map(|(wave, robust)| {
        let dump = folder.path().join(wave.lanes().to_string());
        let settings = Settings::from_options(Options::new(Target::GFX1030).robust(robust));
        let gpu = Gpu::new(settings.with_wave(wave).with_dump(dump.clone()));
        let mut size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
            .required_subgroup_size(32);
        gpu.kernel_with(&words, |stage| stage).unwrap();
        gpu.kernel_with(&words, |stage| stage.push_next(&mut size)).unwrap();
        BTreeSet::from_iter(dump.read_dir().unwrap().map(|it| it.unwrap().file_name()))
    });
    assert_eq!(files[0], files[1]);
    assert_eq!(files[0].iter().filter(|it| it.as_encoded_bytes().ends_with(b".spv")).count(), 2);
}

#[test]
fn memory_is_freed_though_a_command_buffer_still_names_it() {
    let gpu = gpu();
    let info =
        vk::BufferCreateInfo::default().size(1 << 31).usage(vk::BufferUsageFlags::TRANSFER_DST);
    // Together they are twice the device's memory.
    for _ in 0..16 {
        unsafe {
            let buffer = gpu.create_buffer(&info, None).unwrap();
            let memory = gpu.memory(gpu.get_buffer_memory_requirements(buffer));
            gpu.bind_buffer_memory(buffer, memory, 0).unwrap();
            gpu.run(|commands| gpu.cmd_fill_buffer(commands, buffer, 0, 4, 1)).unwrap();
            gpu.destroy_buffer(buffer, None);
            gpu.free_memory(memory, None);
        }
    }
}

#[test]
fn a_pipeline_can_be_made_while_its_thread_ends() {
    struct Late(mpsc::Sender<bool>);
    impl Drop for Late {
        fn drop(&mut self) {
            let made = gpu().kernel_with(&spirv(&shader(1, "data[0] = 1;")), |stage| stage);
            self.0.send(made.is_ok()).unwrap();
        }
    }
    thread_local!(static LATE: Cell<Option<Late>> = const { Cell::new(None) });
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(|| {
        // Thread-local values are dropped last first, so the driver's will be gone.
        LATE.set(Some(Late(sender)));
        gpu().kernel(&shader(1, "data[0] = 2;"));
    });
    assert_eq!(receiver.recv(), Ok(true));
}

#[test]
fn secondary_command_buffers_run_in_their_places() {
    let gpu = gpu();
    let [double, increment] =
        ["data[0] *= 2;", "data[0] += 1;"].map(|it| gpu.kernel(&shader(1, it)));
    let buffer = gpu.buffer(&[5]);
    let level = vk::CommandBufferLevel::SECONDARY;
    let secondary = gpu.record_as(0, level, |commands| gpu.dispatch(commands, double, buffer));
    gpu.run(|commands| unsafe {
        gpu.cmd_execute_commands(commands, &[secondary]);
        gpu.dispatch(commands, increment, buffer);
        gpu.cmd_execute_commands(commands, &[secondary, secondary]);
    })
    .unwrap();
    assert_eq!(gpu.read(buffer), [44]);
}

#[test]
fn a_query_counts_the_invocations_between_its_ends() {
    let gpu = gpu();
    let (kernel, buffer) = (gpu.kernel(&shader(7, "data[id] = id;")), gpu.buffer(&[0; 7]));
    let info = vk::QueryPoolCreateInfo::default()
        .query_type(vk::QueryType::PIPELINE_STATISTICS)
        .pipeline_statistics(vk::QueryPipelineStatisticFlags::COMPUTE_SHADER_INVOCATIONS)
        .query_count(1);
    let (pool, mut count) = (unsafe { gpu.create_query_pool(&info, None) }.unwrap(), [0_u32]);
    gpu.run(|commands| unsafe {
        gpu.cmd_reset_query_pool(commands, pool, 0, 1);
        gpu.dispatch(commands, kernel, buffer);
        gpu.cmd_begin_query(commands, pool, 0, Default::default());
        (0..3).for_each(|_| gpu.dispatch(commands, kernel, buffer));
        gpu.cmd_end_query(commands, pool, 0);
    })
    .unwrap();
    unsafe { gpu.get_query_pool_results(pool, 0, &mut count, Default::default()) }.unwrap();
    assert_eq!(count, [21]);
}

#[test]
fn an_executable_has_statistics_and_a_listing() {
    let gpu = gpu();
    let pipeline = gpu.kernel(&shader(64, "data[id] = id;")).pipeline;
    let properties = ash::khr::pipeline_executable_properties::Device::new(&gpu.instance, &gpu);
    let info = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline);

    let statistics = unsafe { properties.get_pipeline_executable_statistics(&info) }.unwrap();
    let is_count = |it: &&vk::PipelineExecutableStatisticKHR| {
        it.name_as_c_str().unwrap().to_bytes().eq_ignore_ascii_case(b"instructions")
    };
    let count = unsafe { statistics.iter().find(is_count).unwrap().value.u64 };

    let (mut text, mut one) = ([0; 4096], 1);
    let mut listing = vk::PipelineExecutableInternalRepresentationKHR::default().data(&mut text);
    let get = properties.fp().get_pipeline_executable_internal_representations_khr;
    unsafe { get(gpu.handle(), &info, &mut one, &mut listing) }.result().unwrap();
    let text = std::ffi::CStr::from_bytes_until_nul(&text).unwrap().to_str().unwrap();
    let is_instruction =
        |line: &&str| ["s_", "v_", "buffer_"].iter().any(|it| line.starts_with(it));
    assert!(text.contains("buffer_store_dword"), "{text}");
    assert_eq!(text.lines().map(str::trim).filter(is_instruction).count() as u64, count);
}
