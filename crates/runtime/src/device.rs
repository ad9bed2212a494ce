//! The device that all other objects belong to.

use std::num::NonZeroUsize;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use lanefold_emu::{self as emu, Allocation, Step};
use lanefold_isa::{Generation, Target};

use crate::border_color::{BorderColorEntry, BorderColorTable};
use crate::error::{Error, Result};

/// An emulated GPU. A clone is another handle on the same one.
///
/// A command runs to its end before its call returns. Any thread may run one, or make an object, at
/// any time.
#[derive(Clone, Debug)]
pub struct Device(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    emulator: emu::Device,
    /// What null buffer descriptors point to, on chips that read through them.
    null_page: OnceLock<Allocation>,
    border_colors: BorderColorTable,
    /// Shared by the dispatches that are running, unless one must run alone.
    dispatches: RwLock<()>,
}

impl Device {
    /// A device with the emulator's default limits, which runs a launch on all cores.
    pub fn new(target: Target) -> Self {
        Self::builder(target).build()
    }

    /// Starts a device with other settings.
    pub fn builder(target: Target) -> DeviceBuilder {
        DeviceBuilder(emu::Device::new(target))
    }

    /// The chip that it emulates.
    pub fn target(&self) -> Target {
        self.0.emulator.target()
    }

    /// How many bytes all its objects may take together.
    pub fn memory_capacity(&self) -> u64 {
        self.0.emulator.memory().capacity()
    }

    /// How many bytes they take now.
    pub fn allocated_bytes(&self) -> u64 {
        self.0.emulator.memory().allocated()
    }

    /// The emulator beneath it, for what the runtime has no call for.
    pub fn emulator(&self) -> &emu::Device {
        &self.0.emulator
    }

    pub(crate) fn generation(&self) -> Generation {
        self.target().generation()
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn check_is(&self, other: &Self) -> Result<()> {
        if self.is(other) { Ok(()) } else { Err(Error::OtherDevice) }
    }

    pub(crate) fn allocate(&self, bytes: u64) -> Result<Allocation> {
        self.allocate_sparse(bytes, bytes)
    }

    /// Bytes that can all be read, but of which only the first `resident` are written.
    pub(crate) fn allocate_sparse(&self, bytes: u64, resident: u64) -> Result<Allocation> {
        let size = usize::try_from(bytes).map_err(|_| Error::OutOfMemory { bytes })?;
        Ok(Allocation::sparse(self.0.emulator.memory(), size, resident as usize)?)
    }

    /// The entry of the table of border colours that holds `color`.
    pub(crate) fn border_color(&self, color: [u32; 4]) -> Result<BorderColorEntry> {
        self.0.border_colors.entry(&self.0.emulator, color)
    }

    /// The words of a null buffer descriptor.
    pub(crate) fn null_buffer(&self) -> Result<[u32; 4]> {
        let Some(bytes) = self.target().scalar_buffer_window() else { return Ok([0; 4]) };
        let page = match self.0.null_page.get() {
            Some(page) => page,
            None => {
                // It is not zero, so that code which takes what it reads there goes wrong.
                let page = self.allocate(bytes.into())?;
                page.write(0, &vec![u8::MAX; bytes as usize])?;
                self.0.null_page.get_or_init(|| page)
            }
        };
        Ok([page.address() as u32, (page.address() >> u32::BITS) as u32, 0, 0])
    }

    /// Runs a dispatch, with no other beside it if it is `exclusive`.
    pub(crate) fn admit<T>(&self, exclusive: bool, dispatch: impl FnOnce() -> T) -> T {
        let lock = &self.0.dispatches;
        let _alone = exclusive.then(|| lock.write().unwrap_or_else(PoisonError::into_inner));
        let _beside = (!exclusive).then(|| lock.read().unwrap_or_else(PoisonError::into_inner));
        dispatch()
    }
}

/// The settings of a [`Device`] that is yet to be made.
#[derive(Debug)]
#[must_use]
pub struct DeviceBuilder(emu::Device);

impl DeviceBuilder {
    /// Sets how many threads a launch may use, the calling one included.
    pub fn threads(mut self, threads: NonZeroUsize) -> Self {
        self.0.set_threads(threads);
        self
    }

    /// Sets how many bytes all objects may take together.
    pub fn memory_capacity(mut self, bytes: u64) -> Self {
        self.0.memory_mut().set_capacity(bytes);
        self
    }

    /// Sets how many instructions a workgroup may run before it is taken for hung.
    pub fn step_limit(mut self, instructions: u64) -> Self {
        self.0.set_step_limit(instructions);
        self
    }

    /// Bounds the steps of work that all launches take together, as nothing does by default.
    pub fn work_limit(mut self, steps: u64) -> Self {
        self.0.set_work_limit(steps);
        self
    }

    /// Sets whether a shader may reach for a texel through a null descriptor, as under Vulkan's
    /// `nullDescriptor`. It then reads zero and writes nothing. By default that is a fault.
    pub fn null_descriptors(mut self, allowed: bool) -> Self {
        self.0.set_null_descriptors(allowed);
        self
    }

    /// Has `tracer` called before each instruction runs.
    pub fn trace(mut self, tracer: impl FnMut(&Step<'_>) + Send + 'static) -> Self {
        self.0.set_trace(tracer);
        self
    }

    /// Makes the device.
    pub fn build(self) -> Device {
        let (null_page, border_colors, dispatches) = Default::default();
        Device(Arc::new(Shared { emulator: self.0, null_page, border_colors, dispatches }))
    }
}
