//! What a descriptor set keeps alive, beside its words in device memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use lanefold_emu::Allocation;

use super::Descriptor;
use crate::border_color::BorderColorEntry;

/// A binding and an element.
pub(super) type Key = (u32, u32);

#[derive(Debug, Default)]
pub(super) struct Holdings {
    /// What each descriptor with memory behind it names.
    pub(super) resources: BTreeMap<Key, Descriptor>,
    /// The custom border colour of each sampler that has one.
    pub(super) border_colors: BTreeMap<Key, BorderColorEntry>,
    /// The copy of the set, if one is needed, that each layer has been drawn with under multiview.
    pub(super) layers: BTreeMap<u32, Option<Arc<Allocation>>>,
}

impl Holdings {
    pub(super) fn hold_resource(&mut self, key: Key, resource: Option<Descriptor>) {
        self.layers.clear();
        replace(&mut self.resources, key, resource);
    }

    pub(super) fn hold_border_color(&mut self, key: Key, entry: Option<BorderColorEntry>) {
        replace(&mut self.border_colors, key, entry);
    }
}

fn replace<T>(map: &mut BTreeMap<Key, T>, key: Key, value: Option<T>) {
    match value {
        Some(value) => map.insert(key, value),
        None => map.remove(&key),
    };
}
