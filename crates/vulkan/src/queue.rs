//! Queues. Each is a thread that runs its batches in order.
//!
//! A command has finished before the next starts, so barriers have nothing to do. A wait blocks the
//! thread, and with it only its own queue, so a wait may be submitted before its signal.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use ash::vk;

use crate::command::{Commands, Execution};
use crate::device::Gpu;
use crate::error::Result;
use crate::ffi::{self, Array, In, Object, OutArray};
use crate::physical_device::PhysicalDevice;
use crate::sync::{Fence, TimePoint};

/// A graphics queue and four compute queues, as AMD's chips have.
fn families() -> [vk::QueueFamilyProperties; 2] {
    let compute = vk::QueueFlags::COMPUTE | vk::QueueFlags::TRANSFER;
    [(compute | vk::QueueFlags::GRAPHICS, 1), (compute, 4)].map(|(queue_flags, queue_count)| {
        vk::QueueFamilyProperties {
            queue_flags,
            queue_count,
            timestamp_valid_bits: u64::BITS,
            min_image_transfer_granularity: vk::Extent3D { width: 1, height: 1, depth: 1 },
        }
    })
}

pub(crate) struct Queue {
    pub(crate) family: u32,
    pub(crate) index: u32,
    gpu: Arc<Gpu>,
    /// How many batches are submitted and not yet complete.
    pending: Arc<AtomicU64>,
    /// It is there until the queue is dropped.
    worker: Option<(mpsc::Sender<Batch>, JoinHandle<()>)>,
}

/// Command buffers, and what they wait for and signal.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) waits: Vec<TimePoint>,
    pub(crate) commands: Vec<Commands>,
    pub(crate) signals: Vec<TimePoint>,
    pub(crate) fence: Option<Arc<Object<Fence>>>,
}

impl Queue {
    pub(crate) fn start(gpu: &Arc<Gpu>, family: u32, index: u32) -> Result<Self> {
        let (sender, batches) = mpsc::channel::<Batch>();
        let pending = Arc::<AtomicU64>::default();
        let work = {
            let (gpu, pending) = (gpu.clone(), pending.clone());
            move || batches.into_iter().for_each(|batch| batch.run(&gpu, &pending))
        };
        let thread = thread::Builder::new().name(format!("lanefold {family}.{index}")).spawn(work);
        let worker = Some((sender, thread.or(Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY))?));
        Ok(Self { family, index, gpu: gpu.clone(), pending, worker })
    }

    pub(crate) fn push(&self, batch: Batch) -> Result {
        self.gpu.monitor.check()?;
        self.pending.fetch_add(1, SeqCst);
        let sent = self.worker.as_ref().and_then(|(sender, _)| sender.send(batch).ok());
        Ok(sent.ok_or(vk::Result::ERROR_DEVICE_LOST)?)
    }

    fn push_all(
        &self,
        batches: impl Iterator<Item = Batch>,
        fence: Option<&Object<Fence>>,
    ) -> Result {
        let fence = fence.map(|it| Batch { fence: Some(it.share()), ..Batch::default() });
        batches.chain(fence).try_for_each(|batch| self.push(batch))
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.worker.take() {
            drop(sender);
            _ = thread.join();
        }
    }
}

impl Batch {
    fn run(self, gpu: &Gpu, pending: &AtomicU64) {
        let Self { waits, commands, signals, fence } = self;
        let outcome = ffi::catch(move || {
            gpu.monitor.wait(None, || waits.iter().all(TimePoint::is_reached))?;
            for commands in &commands {
                Execution::new(gpu).run(commands)?;
            }
            if !commands.is_empty() {
                // A program may exit as soon as it sees a signal.
                gpu.capture.flush();
            }
            Ok(())
        });
        match outcome {
            Ok(()) => gpu.monitor.change(|| {
                signals.iter().for_each(TimePoint::signal);
                fence.inspect(|it| it.signal());
                pending.fetch_sub(1, SeqCst);
            }),
            Err(error) => gpu.lose(error),
        }
    }
}

pub(crate) fn submit(
    queue: &Object<Queue>,
    count: u32,
    submits: Array<vk::SubmitInfo>,
    fence: Option<&Object<Fence>>,
) -> Result {
    let batch = |info: In<vk::SubmitInfo>| {
        let values = info.next::<vk::TimelineSemaphoreSubmitInfo>();
        let waits = values.map(|it| get!(it.p_wait_semaphore_values[wait_semaphore_value_count]));
        let signals =
            values.map(|it| get!(it.p_signal_semaphore_values[signal_semaphore_value_count]));
        let value = |values: Option<In<[u64]>>, index| Some(*values?.at(index)?);
        Batch {
            waits: (get!(info.p_wait_semaphores[wait_semaphore_count]).objects().enumerate())
                .map(|(index, it)| TimePoint::to_wait_for(it, value(waits, index).unwrap_or(0)))
                .collect(),
            commands: (get!(info.p_command_buffers[command_buffer_count]).objects())
                .map(|it| it.commands())
                .collect(),
            signals: (get!(info.p_signal_semaphores[signal_semaphore_count]).objects().enumerate())
                .map(|(index, it)| TimePoint::to_signal(it, value(signals, index).unwrap_or(0)))
                .collect(),
            fence: None,
        }
    };
    queue.push_all(submits.of(count).iter().map(batch), fence)
}

pub(crate) fn submit2(
    queue: &Object<Queue>,
    count: u32,
    submits: Array<vk::SubmitInfo2>,
    fence: Option<&Object<Fence>>,
) -> Result {
    let batch = |info: In<vk::SubmitInfo2>| Batch {
        waits: (get!(info.p_wait_semaphore_infos[wait_semaphore_info_count]).iter())
            .map(|it| TimePoint::to_wait_for(get!(it.semaphore), it.value))
            .collect(),
        commands: (get!(info.p_command_buffer_infos[command_buffer_info_count]).iter())
            .map(|it| get!(it.command_buffer).commands())
            .collect(),
        signals: (get!(info.p_signal_semaphore_infos[signal_semaphore_info_count]).iter())
            .map(|it| TimePoint::to_signal(get!(it.semaphore), it.value))
            .collect(),
        fence: None,
    };
    queue.push_all(submits.of(count).iter().map(batch), fence)
}

pub(crate) fn wait_idle(queue: &Object<Queue>) -> Result {
    queue.gpu.monitor.wait(None, || queue.pending.load(SeqCst) == 0)
}

pub(crate) fn family_properties(
    _: &Object<PhysicalDevice>,
    count: &mut u32,
    properties: OutArray<vk::QueueFamilyProperties>,
) {
    _ = properties.enumerate(count, families());
}

pub(crate) fn family_properties2(
    _: &Object<PhysicalDevice>,
    count: &mut u32,
    properties: OutArray<vk::QueueFamilyProperties2>,
) {
    _ = properties.enumerate_with(count, families(), |mut out, family| {
        out.queue_family_properties = family;
        Ok(())
    });
}
