//! Where a program wants results.

use std::ffi::c_char;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};

use ash::vk::{self, TaggedStructure};

use super::input::find;
use super::object::{Handle, Object};
use crate::error::{Result, require};

/// The place of one result.
#[repr(transparent)]
pub(crate) struct Out<'a, T>(&'a mut MaybeUninit<T>);

impl<T> Out<'_, T> {
    pub(crate) fn set(self, value: T) {
        self.0.write(value);
    }
}

impl<H: Handle> Out<'_, H> {
    /// Hands a new object to the program, which will destroy it.
    pub(crate) fn create(self, object: Result<H::Kind>) -> Result {
        self.0.write(H::from_raw(0));
        self.0.write(Object::into_handle(object?));
        Ok(())
    }
}

/// A structure to fill in, whose `sType` and `pNext` the program has set.
#[repr(transparent)]
pub(crate) struct Chain<'a, T>(&'a mut T);

impl<T: TaggedStructure> Chain<'_, T> {
    /// The structure of a type in its `pNext` chain.
    pub(crate) fn next<U: TaggedStructure>(&mut self) -> Option<&mut U> {
        let found = find(std::ptr::from_mut(self.0).cast(), U::STRUCTURE_TYPE)?;
        // SAFETY: A structure has the type that its `sType` says, and is the driver's to write.
        Some(unsafe { &mut *found.cast() })
    }
}

impl Chain<'_, vk::PipelineExecutableInternalRepresentationKHR<'_>> {
    /// Gives its text, or only its size if it has no room.
    pub(crate) fn set_text(&mut self, text: &str) -> Result {
        let (data, mut size) = (self.p_data.cast::<u8>(), text.len() + 1);
        if !data.is_null() {
            size = size.min(self.data_size);
            let kept = &text.as_bytes()[..text.floor_char_boundary(size.saturating_sub(1))];
            let bytes = kept.iter().copied().chain(std::iter::repeat(0));
            OutArray(data, PhantomData).fill(bytes.take(size));
        }
        (self.is_text, self.data_size) = (vk::TRUE, size);
        require(size > text.len(), vk::Result::INCOMPLETE)
    }
}

impl<T> Deref for Chain<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0
    }
}

impl<T> DerefMut for Chain<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0
    }
}

/// The place of several results, whose count is another argument.
#[repr(transparent)]
pub(crate) struct OutArray<'a, T>(*mut T, PhantomData<&'a mut [T]>);

impl<'a, T> OutArray<'a, T> {
    pub(crate) fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// Writes as many values as its count says.
    pub(crate) fn fill(self, values: impl IntoIterator<Item = T>) {
        for (index, value) in values.into_iter().enumerate() {
            // SAFETY: It has as many elements as its count says.
            unsafe { self.0.add(index).write(value) }
        }
    }

    /// Gives the values that there is room for, or only their number if it is null.
    pub(crate) fn enumerate(self, count: &mut u32, values: impl IntoIterator<Item = T>) -> Result {
        self.enumerate_into(count, values, |place, value| {
            // SAFETY: The place is an element of the array.
            unsafe { place.write(value) };
            Ok(())
        })
    }

    /// The same for structures that have a `pNext`, which `write` fills in.
    pub(crate) fn enumerate_with<V>(
        self,
        count: &mut u32,
        values: impl IntoIterator<Item = V>,
        mut write: impl FnMut(Chain<'_, T>, V) -> Result,
    ) -> Result {
        // SAFETY: The place is an element of the array, whose `sType` and `pNext` are set.
        self.enumerate_into(count, values, |place, it| write(Chain(unsafe { &mut *place }), it))
    }

    fn enumerate_into<V>(
        self,
        count: &mut u32,
        values: impl IntoIterator<Item = V>,
        mut write: impl FnMut(*mut T, V) -> Result,
    ) -> Result {
        let values = Vec::from_iter(values);
        let all = values.len() as u32;
        if self.is_null() {
            *count = all;
            return Ok(());
        }
        let room = *count;
        *count = room.min(all);
        let places = (0..room as usize).map(|index| self.0.wrapping_add(index));
        let results = Vec::from_iter(places.zip(values).map(|(place, it)| write(place, it)));
        results.into_iter().collect::<Result>().and(require(room >= all, vk::Result::INCOMPLETE))
    }
}

impl<'a> OutArray<'a, u8> {
    pub(crate) fn bytes(self, count: usize) -> &'a mut [u8] {
        if count == 0 {
            return &mut [];
        }
        // SAFETY: It has as many bytes as its count says, which are only written.
        unsafe { std::slice::from_raw_parts_mut(self.0, count) }
    }
}

/// A string for a structure that holds it in an array. One that is too long is cut.
pub(crate) fn c_string<const N: usize>(text: &str) -> [c_char; N] {
    let bytes = &text.as_bytes()[..text.floor_char_boundary(N - 1)];
    std::array::from_fn(|index| bytes.get(index).map_or(0, |&byte| byte as c_char))
}
