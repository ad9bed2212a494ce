//! Semaphores, events and threads.

use std::thread;

use ash::vk;

use crate::gpu;
use crate::gpu::{Gpu, PATIENCE, shader};

const PRIMARY: vk::CommandBufferLevel = vk::CommandBufferLevel::PRIMARY;

fn timeline(gpu: &Gpu) -> vk::Semaphore {
    let mut ty = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
    unsafe { gpu.create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut ty), None) }
        .unwrap()
}

#[test]
fn waits_that_are_submitted_before_their_signals_run_in_the_order_of_the_timeline() {
    let gpu = gpu();
    let (semaphore, buffer) = (timeline(&gpu), gpu.buffer(&[0]));
    let point = |value| [vk::SemaphoreSubmitInfo::default().semaphore(semaphore).value(value)];
    for step in [4, 2, 3, 1] {
        let kernel = gpu.kernel(&shader(1, &format!("data[0] = data[0] * 10 + {step};")));
        let commands = gpu.record_as(1, PRIMARY, |commands| gpu.dispatch(commands, kernel, buffer));
        let commands = [vk::CommandBufferSubmitInfo::default().command_buffer(commands)];
        let (waits, signals) = (point(step), point(step + 1));
        let submit = vk::SubmitInfo2::default()
            .wait_semaphore_infos(&waits)
            .command_buffer_infos(&commands)
            .signal_semaphore_infos(&signals);
        unsafe { gpu.queue_submit2(gpu.queues[step as usize], &[submit], vk::Fence::null()) }
            .unwrap();
    }

    let semaphores = [semaphore];
    let end = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&[5]);
    let start = vk::SemaphoreSignalInfo::default().semaphore(semaphore).value(1);
    unsafe {
        assert_eq!(gpu.wait_semaphores(&end, 1_000_000), Err(vk::Result::TIMEOUT));
        assert_eq!(gpu.read(buffer), [0]);
        gpu.signal_semaphore(&start).unwrap();
        gpu.wait_semaphores(&end, PATIENCE).unwrap();
    }
    assert_eq!(gpu.read(buffer), [1234]);
}

#[test]
fn a_queue_waits_for_an_event_and_the_others_go_on() {
    let gpu = gpu();
    let (buffer, event) =
        (gpu.buffer(&[0; 2]), unsafe { gpu.create_event(&Default::default(), None) }.unwrap());
    let fill = |commands, word: u32| unsafe {
        gpu.cmd_fill_buffer(commands, buffer.handle, 4 * u64::from(word), 4, 7);
    };
    let waiting = gpu.record(|commands| unsafe {
        gpu.cmd_wait_events2(commands, &[event], &[Default::default()]);
        fill(commands, 0);
    });
    let waiting = gpu.submit(0, waiting).unwrap();
    gpu.wait(gpu.submit(1, gpu.record_as(1, PRIMARY, |it| fill(it, 1))).unwrap()).unwrap();
    assert_eq!(gpu.read(buffer), [0, 7]);

    unsafe { gpu.set_event(event) }.unwrap();
    gpu.wait(waiting).unwrap();
    assert_eq!(gpu.read(buffer), [7, 7]);
}

#[test]
fn threads_make_submit_and_destroy_side_by_side() {
    let gpu = &gpu();
    let total = gpu.buffer(&[0]);
    let add = gpu.kernel(&shader(64, "atomicAdd(&data[0], 1u);").replace("<u32>", "<atomic<u32>>"));
    let work = move |queue: usize| {
        for round in 0..20 {
            let (own, value) = (gpu.buffer(&[0]), 100 * queue as u32 + round);
            let store = gpu.kernel(&shader(1, &format!("data[0] = {value};")));
            let commands = gpu.record_as(1, PRIMARY, |commands| {
                gpu.dispatch(commands, add, total);
                gpu.dispatch(commands, store, own);
            });
            gpu.wait(gpu.submit(queue, commands).unwrap()).unwrap();
            assert_eq!(gpu.read(own), [value]);
            unsafe {
                gpu.destroy_pipeline(store.pipeline, None);
                gpu.destroy_buffer(own.handle, None);
                gpu.free_memory(own.memory, None);
            }
        }
    };
    thread::scope(|scope| (1..=4).for_each(|queue| drop(scope.spawn(move || work(queue)))));
    assert_eq!(gpu.read(total), [4 * 20 * 64]);
}
