//! Fences, semaphores and events. Each is an atomic value, which changes under the device's
//! [`Monitor`].

pub(crate) mod event;
pub(crate) mod fence;
mod monitor;
pub(crate) mod semaphore;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use event::Event;
pub(crate) use fence::Fence;
pub(crate) use monitor::Monitor;
pub(crate) use semaphore::{Semaphore, TimePoint};

/// Takes a lock, even if a panic was caught while another thread had it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
