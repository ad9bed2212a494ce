//! The one place where the threads of a device wait for each other.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use ash::vk;

use super::lock;
use crate::error::{Result, require};

/// Any change wakes every waiter. There are few of both, and so a wait can be for any mix of
/// objects, and always ends when the device is lost.
#[derive(Default)]
pub(crate) struct Monitor {
    is_lost: Mutex<bool>,
    changed: Condvar,
}

impl Monitor {
    /// Changes something that a thread may be waiting for.
    pub(crate) fn change<T>(&self, change: impl FnOnce() -> T) -> T {
        let _lock = lock(&self.is_lost);
        self.changed.notify_all();
        change()
    }

    /// Waits until a condition `holds`, for so many nanoseconds at most.
    pub(crate) fn wait(&self, timeout: Option<u64>, holds: impl Fn() -> bool) -> Result {
        let timeout = timeout.map_or(Duration::MAX, Duration::from_nanos);
        let must_wait = |is_lost: &mut bool| !*is_lost && !holds();
        let waited = self.changed.wait_timeout_while(lock(&self.is_lost), timeout, must_wait);
        let (is_lost, waited) = waited.unwrap_or_else(PoisonError::into_inner);
        require(!*is_lost, vk::Result::ERROR_DEVICE_LOST)?;
        require(!waited.timed_out(), vk::Result::TIMEOUT)
    }

    pub(crate) fn lose(&self) {
        *lock(&self.is_lost) = true;
        self.changed.notify_all();
    }

    /// Fails if the device is lost.
    pub(crate) fn check(&self) -> Result {
        require(!*lock(&self.is_lost), vk::Result::ERROR_DEVICE_LOST)
    }
}
