//! What one thread keeps from one formatted access to the next: descriptors, decoded once.

use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::sync::atomic::Ordering::Relaxed;

use lanefold_isa::descriptor::{BufferDescriptor, ImageDescriptor, SamplerDescriptor};
use rustc_hash::FxHashMap;

use super::border::BorderFormat;
use super::filter::Workspace;
use super::image::Image;
use super::sampler::Sampler;
use crate::buffer::BufferCache;
use crate::device::Device;
use crate::fault::Violation;
use crate::format::Codec;

/// What the device says of all formatted accesses of a launch.
#[derive(Clone, Copy, Default)]
pub(crate) struct Settings {
    allows_null_descriptors: bool,
    pub(super) border_color_table: u64,
}

impl Settings {
    pub(crate) fn of(device: &Device) -> Self {
        let border_color_table = device.border_color_table.load(Relaxed);
        Self { allows_null_descriptors: device.allows_null_descriptors, border_color_table }
    }

    /// Whether a descriptor with this fourth word is null, and may be. That word has an image's type,
    /// a buffer's format, and the swizzle of either.
    #[inline]
    pub(crate) fn is_null(self, fourth_word: u32) -> bool {
        self.allows_null_descriptors && fourth_word == 0
    }
}

/// It allocates nothing until it is used.
#[derive(Default)]
pub(crate) struct Cache {
    pub(crate) settings: Settings,
    pub(crate) buffers: BufferCache,
    pub(super) images: Memo<ImageDescriptor, Image>,
    /// By the descriptor, whether the instruction forces unnormalized coordinates, and the format.
    pub(super) samplers: Memo<(SamplerDescriptor, bool, BorderFormat), Sampler>,
    /// By the last word of a descriptor, which has the format and the swizzle.
    buffer_codecs: Memo<u32, Codec>,
    pub(super) workspace: Option<Box<Workspace>>,
}

impl Cache {
    pub(crate) fn new(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }

    pub(crate) fn buffer_codec(
        &mut self,
        descriptor: BufferDescriptor,
    ) -> Result<&Codec, Violation> {
        self.buffer_codecs.get(descriptor.words()[3], || {
            let format =
                descriptor.format().ok_or(Violation::Descriptor("the buffer has no format"))?;
            Ok(Codec::new(format, descriptor.swizzle()))
        })
    }
}

/// The latest results of a function.
pub(super) struct Memo<K, V>(FxHashMap<K, V>);

impl<K: Hash + Eq, V> Memo<K, V> {
    const CAPACITY: usize = 1024;

    #[inline]
    pub(super) fn get(
        &mut self,
        key: K,
        compute: impl FnOnce() -> Result<V, Violation>,
    ) -> Result<&V, Violation> {
        if self.0.len() == Self::CAPACITY {
            self.0.clear();
        }
        Ok(match self.0.entry(key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(compute()?),
        })
    }
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}
