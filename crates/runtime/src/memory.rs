//! Device memory, which buffers and images are bound to.

use std::sync::Arc;

use lanefold_emu::Allocation;

use crate::device::Device;
use crate::error::Result;

/// One allocation of device memory, as a `VkDeviceMemory` is. A clone is another handle on it.
///
/// Any number of buffers and images may be bound to it, also to the same bytes. It is freed when
/// the last of them, and the last handle, is dropped, or by [`free`](Self::free).
#[derive(Clone, Debug)]
pub struct Memory(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    device: Device,
    allocation: Allocation,
    size: u64,
}

impl Memory {
    /// What [`as_ptr`](Self::as_ptr) is a multiple of.
    pub const HOST_ALIGNMENT: usize = Allocation::HOST_ALIGNMENT;

    /// Allocates `size` zeroed bytes.
    pub fn new(device: &Device, size: u64) -> Result<Self> {
        let allocation = device.allocate(size)?;
        Ok(Self(Arc::new(Shared { device: device.clone(), allocation, size })))
    }

    /// The device that it belongs to.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.0.size
    }

    /// Its device address, which is a multiple of 4,096.
    pub fn address(&self) -> u64 {
        self.0.allocation.address()
    }

    /// Its mapping in the host's memory, which is valid until it is freed. The host and the device
    /// see each other's writes with no flush.
    pub fn as_ptr(&self) -> *mut u8 {
        self.0.allocation.as_ptr()
    }

    /// Frees it now, whatever is bound to it. A launch that reaches it afterwards is at fault.
    pub fn free(&self) {
        self.0.allocation.free();
    }

    pub(crate) fn allocation(&self) -> &Allocation {
        &self.0.allocation
    }
}
