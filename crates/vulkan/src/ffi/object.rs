//! Objects, and the handles by which a program knows them.
//!
//! A handle is the address of an [`Object`]. The program owns one reference to it. Command buffers
//! and queues take others, so no destruction that Vulkan allows pulls anything from under them.

use std::ffi::c_void;
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Weak};

use ash::vk;

use crate::private_data::PrivateData;

/// What the loader expects in a new dispatchable object: its `ICD_LOADER_MAGIC`.
const LOADER_MAGIC: usize = 0x01cd_c0de;

/// What every object starts with, whatever its kind.
#[repr(C)]
pub(crate) struct Header {
    /// The loader keeps its dispatch table here.
    loader_data: AtomicUsize,
    pub(crate) private_data: PrivateData,
}

#[repr(C)]
pub(crate) struct Object<T> {
    header: Header,
    this: Weak<Self>,
    value: T,
}

impl<T: Kind> Object<T> {
    pub(crate) fn new(value: T) -> Arc<Self> {
        let header = Header { loader_data: LOADER_MAGIC.into(), private_data: Default::default() };
        Arc::new_cyclic(|this| Self { header, this: this.clone(), value })
    }

    /// Makes an object that lives until the program destroys it.
    pub(crate) fn into_handle(value: T) -> T::Handle {
        vk::Handle::from_raw(Arc::into_raw(Self::new(value)) as u64)
    }

    pub(crate) fn handle(&self) -> T::Handle {
        vk::Handle::from_raw(self.this.as_ptr() as u64)
    }

    pub(crate) fn share(&self) -> Arc<Self> {
        self.this.upgrade().expect("an object that is borrowed is alive")
    }
}

impl<T> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// The handle of an object that the program is destroying.
#[repr(transparent)]
pub(crate) struct Owned<T>(Option<NonNull<Object<T>>>);

impl<T> Owned<T> {
    pub(crate) fn take(self) -> Option<Arc<Object<T>>> {
        // SAFETY: The handle came from `into_handle`, and the program gives up its reference.
        self.0.map(|object| unsafe { Arc::from_raw(object.as_ptr()) })
    }
}

/// A program's allocation callbacks, which a driver need not use.
pub(crate) type Allocator = *const c_void;

/// A kind of object.
pub(crate) trait Kind: Send + Sync + 'static {
    type Handle: Handle<Kind = Self>;
}

pub(crate) trait Handle: vk::Handle + Copy + 'static {
    type Kind: Kind<Handle = Self>;

    fn address(self) -> usize {
        self.as_raw() as usize
    }
}

macro_rules! handles {
    ($($module:ident: $($name:ident $(as $handle:ident)?),+;)*) => {
        $($(handles!(@one $module $name $($handle)? $name);)+)*
    };
    (@one $module:ident $name:ident $handle:ident $($_default:ident)?) => {
        impl Kind for crate::$module::$name {
            type Handle = vk::$handle;
        }

        impl Handle for vk::$handle {
            type Kind = crate::$module::$name;
        }
    };
}

handles! {
    acceleration_structure: AccelerationStructure as AccelerationStructureKHR;
    buffer: Buffer, BufferView;
    command: CommandBuffer, CommandPool;
    deferred_operation: DeferredOperation as DeferredOperationKHR;
    descriptor: DescriptorPool, DescriptorSet, DescriptorSetLayout, DescriptorUpdateTemplate;
    device: Device;
    image: Image, ImageView;
    instance: Instance;
    memory: DeviceMemory;
    physical_device: PhysicalDevice;
    pipeline: Pipeline, PipelineCache, PipelineLayout, ShaderModule;
    private_data: PrivateDataSlot;
    query: QueryPool;
    queue: Queue;
    render_pass: Framebuffer, RenderPass;
    sampler: Sampler;
    sync: Event, Fence, Semaphore;
    wsi: Surface as SurfaceKHR, Swapchain as SwapchainKHR;
}
