//! Private data: words that a program keeps on objects.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ash::vk;

use crate::device::{Create, Device};
use crate::error::Result;
use crate::ffi::{Header, In, Object, Out};
use crate::sync::lock;

/// A number that no other slot has had, so that a new slot finds nothing of an old one's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PrivateDataSlot(u64);

/// The words of one object.
#[derive(Default)]
pub(crate) struct PrivateData(Mutex<BTreeMap<PrivateDataSlot, u64>>);

impl Create for PrivateDataSlot {
    type Info = vk::PrivateDataSlotCreateInfo<'static>;

    fn new(_: &Device, _: In<Self::Info>) -> Result<Self> {
        static SLOTS: AtomicU64 = AtomicU64::new(0);
        Ok(Self(SLOTS.fetch_add(1, Relaxed)))
    }
}

pub(crate) fn set(
    _: &Object<Device>,
    _: vk::ObjectType,
    object: &Header,
    slot: &Object<PrivateDataSlot>,
    data: u64,
) -> Result {
    lock(&object.private_data.0).insert(**slot, data);
    Ok(())
}

pub(crate) fn get(
    _: &Object<Device>,
    _: vk::ObjectType,
    object: &Header,
    slot: &Object<PrivateDataSlot>,
    data: Out<u64>,
) {
    data.set(lock(&object.private_data.0).get(slot).copied().unwrap_or(0));
}
