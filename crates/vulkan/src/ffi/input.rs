//! What a program passes in.

use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::ops::Deref;

use ash::vk::{self, TaggedStructure};

use super::object::{Handle, Object};
use crate::error::{Error, Result};

/// Follows a field of an [`In`].
///
/// | | Gives |
/// |---|---|
/// | `get!(info.image)` | The object of a handle, or the `In` of a pointer |
/// | `get!(info.image?)` | The same, or `None` if it is null |
/// | `get!(info.p_regions[region_count])` | An array, which is empty if it is null |
macro_rules! get {
    ($info:ident.$array:ident[$count:ident]) => {
        $info.field(|it| &it.$array).array($info.$count as usize)
    };
    ($info:ident.$field:ident?) => {
        $info.field(|it| &it.$field).optional()
    };
    ($info:ident.$field:ident) => {
        $info.field(|it| &it.$field).get()
    };
}

/// A value of the program's, whose pointers and handles are valid for the call.
#[repr(transparent)]
pub(crate) struct In<'a, T: ?Sized>(&'a T);

impl<T: ?Sized> Clone for In<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for In<'_, T> {}

impl<T: ?Sized> Deref for In<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0
    }
}

impl<'a, T> In<'a, T> {
    pub(crate) fn field<U>(self, field: impl FnOnce(&'a T) -> &'a U) -> In<'a, U> {
        In(field(self.0))
    }

    /// The structure of a type in its `pNext` chain.
    pub(crate) fn next<U: TaggedStructure>(self) -> Option<In<'a, U>>
    where
        T: TaggedStructure,
    {
        let found = find(std::ptr::from_ref(self.0).cast_mut().cast(), U::STRUCTURE_TYPE)?;
        // SAFETY: A structure has the type that its `sType` says.
        Some(In(unsafe { &*found.cast() }))
    }
}

/// The structure of type `ty` in the chain that starts at `link`.
pub(super) fn find(
    mut link: *mut vk::BaseOutStructure<'_>,
    ty: vk::StructureType,
) -> Option<*mut vk::BaseOutStructure<'_>> {
    while !link.is_null() {
        // SAFETY: Each link of a chain starts with `sType` and `pNext`, and the last has a null.
        let vk::BaseOutStructure { s_type, p_next, .. } = unsafe { link.read() };
        if s_type == ty {
            return Some(link);
        }
        link = p_next;
    }
    None
}

/// A handle or a pointer.
pub(crate) trait Reference: Copy {
    type Target<'a>
    where
        Self: 'a;

    /// # Safety
    /// It is null, or valid for `'a`.
    unsafe fn follow<'a>(self) -> Option<Self::Target<'a>>;
}

impl<T> Reference for *const T {
    type Target<'a>
        = In<'a, T>
    where
        T: 'a;

    unsafe fn follow<'a>(self) -> Option<In<'a, T>> {
        // SAFETY: The caller vouches for it.
        unsafe { self.as_ref() }.map(In)
    }
}

impl<H: Handle> Reference for H {
    type Target<'a> = &'a Object<H::Kind>;

    unsafe fn follow<'a>(self) -> Option<&'a Object<H::Kind>> {
        // SAFETY: A valid handle is the address of an object of its kind.
        unsafe { (self.address() as *const Object<H::Kind>).as_ref() }
    }
}

impl<'a, R: Reference> In<'a, R> {
    pub(crate) fn optional(self) -> Option<R::Target<'a>> {
        // SAFETY: The references of an `In` are valid.
        unsafe { self.0.follow() }
    }

    pub(crate) fn get(self) -> R::Target<'a> {
        let null = || Error::invalid("the program passed a null that Vulkan does not allow");
        self.optional().unwrap_or_else(|| null().unwind())
    }
}

impl<'a, T> In<'a, *const T> {
    pub(crate) fn array(self, count: usize) -> In<'a, [T]> {
        Array(*self.0, PhantomData).of_size(count)
    }
}

impl<'a> In<'a, *const c_void> {
    pub(crate) fn bytes(self, count: usize) -> &'a [u8] {
        Array(self.0.cast(), PhantomData).of_size(count).0
    }
}

impl<'a> In<'a, *const c_char> {
    pub(crate) fn text(self) -> Option<&'a str> {
        Text(*self.0, PhantomData).get()
    }
}

impl<'a, T> In<'a, *mut T> {
    /// Writes an element of an array that an input structure has for results.
    pub(crate) fn put(self, index: usize, value: T) {
        // SAFETY: The array is the program's to be written, and `index` is below its count.
        unsafe { self.0.add(index).write(value) }
    }
}

impl<'a> In<'a, vk::DebugUtilsObjectNameInfoEXT<'_>> {
    /// The object that is being named, if it is of this kind.
    pub(crate) fn object<H: Handle>(self) -> Option<&'a Object<H::Kind>> {
        let handle = (self.object_type == H::TYPE).then(|| H::from_raw(self.object_handle))?;
        // SAFETY: The handle is valid, and of the type that stands beside it.
        unsafe { handle.follow() }
    }
}

impl In<'_, vk::ClearValue> {
    /// The words of a colour. The first two are also a depth and a stencil value.
    pub(crate) fn words(self) -> [u32; 4] {
        // SAFETY: Every member is plain numbers. The read is volatile since a program that gives a
        // depth leaves the last words unwritten.
        unsafe { std::ptr::from_ref(self.0).cast::<[u32; 4]>().read_volatile() }
    }
}

impl In<'_, vk::ClearColorValue> {
    pub(crate) fn words(self) -> [u32; 4] {
        // SAFETY: Every member is four numbers of 32 bits.
        unsafe { self.0.uint32 }
    }
}

impl In<'_, vk::DeviceOrHostAddressKHR> {
    pub(crate) fn address(self) -> u64 {
        // SAFETY: Both members are 64 bits.
        unsafe { self.0.device_address }
    }
}

impl In<'_, vk::DeviceOrHostAddressConstKHR> {
    pub(crate) fn address(self) -> u64 {
        // SAFETY: Both members are 64 bits.
        unsafe { self.0.device_address }
    }
}

/// The member of a `VkAccelerationStructureGeometryDataKHR` that the program has set.
pub(crate) enum GeometryData<'a, 'b> {
    Triangles(In<'a, vk::AccelerationStructureGeometryTrianglesDataKHR<'b>>),
    Boxes(In<'a, vk::AccelerationStructureGeometryAabbsDataKHR<'b>>),
    Instances(In<'a, vk::AccelerationStructureGeometryInstancesDataKHR<'b>>),
}

impl<'a, 'b> In<'a, vk::AccelerationStructureGeometryKHR<'b>> {
    pub(crate) fn data(self) -> Result<GeometryData<'a, 'b>> {
        let data = &self.0.geometry;
        // SAFETY: The type says which member is set.
        Ok(unsafe {
            match self.geometry_type {
                vk::GeometryTypeKHR::TRIANGLES => GeometryData::Triangles(In(&data.triangles)),
                vk::GeometryTypeKHR::AABBS => GeometryData::Boxes(In(&data.aabbs)),
                vk::GeometryTypeKHR::INSTANCES => GeometryData::Instances(In(&data.instances)),
                _ => return Err(Error::invalid("the device does not offer this type of geometry")),
            }
        })
    }
}

impl<'a, T> In<'a, [T]> {
    pub(crate) fn iter(self) -> impl ExactSizeIterator<Item = In<'a, T>> + Clone {
        self.0.iter().map(In)
    }

    pub(crate) fn at(self, index: usize) -> Option<In<'a, T>> {
        self.0.get(index).map(In)
    }
}

impl<'a, H: Handle> In<'a, [H]> {
    pub(crate) fn objects(self) -> impl ExactSizeIterator<Item = &'a Object<H::Kind>> + Clone {
        self.iter().map(In::get)
    }
}

/// An argument that points to an array, whose count is another argument.
#[repr(transparent)]
pub(crate) struct Array<'a, T>(*const T, PhantomData<&'a [T]>);

impl<'a, T> Array<'a, T> {
    pub(crate) const NULL: Self = Self(std::ptr::null(), PhantomData);

    /// Its elements, or none if it is null.
    pub(crate) fn of(&self, count: u32) -> In<'a, [T]> {
        self.of_size(count as usize)
    }

    pub(crate) fn of_size(&self, count: usize) -> In<'a, [T]> {
        if count == 0 || self.0.is_null() {
            return In(&[]);
        }
        // SAFETY: It has as many elements as its count says.
        In(unsafe { std::slice::from_raw_parts(self.0, count) })
    }
}

/// An argument that points to a string.
#[repr(transparent)]
pub(crate) struct Text<'a>(*const c_char, PhantomData<&'a CStr>);

impl<'a> Text<'a> {
    /// The string, unless it is null or not UTF-8.
    pub(crate) fn get(&self) -> Option<&'a str> {
        // SAFETY: Vulkan's strings end with a zero.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })?.to_str().ok()
    }
}

/// The program's own structure, which a descriptor update template or a stride describes.
#[repr(transparent)]
pub(crate) struct UserData<'a>(*const u8, PhantomData<&'a [u8]>);

impl UserData<'_> {
    /// Calls `read` with the value that is said to lie at `offset`, which need not be aligned.
    pub(crate) fn with<T: Copy, R>(&self, offset: usize, read: impl FnOnce(In<'_, T>) -> R) -> R {
        // SAFETY: The data is as the program describes it.
        read(In(&unsafe { self.0.add(offset).cast::<T>().read_unaligned() }))
    }
}
