//! Why a command did not succeed.

use std::any::Any;
use std::sync::Arc;

use ash::vk;
use lanefold_capture::{Capture, Settings, say};
use lanefold_runtime as runtime;

use crate::ffi::Object;
use crate::pipeline::Pipeline;

pub(crate) type Result<T = (), E = Error> = std::result::Result<T, E>;

#[derive(Clone)]
pub(crate) enum Error {
    /// A result that says all there is to say. It need not be a failure: `VK_TIMEOUT` is one.
    Status(vk::Result),
    /// The runtime refused.
    Runtime(runtime::Error),
    /// A draw or a dispatch with this pipeline did not run to its end.
    Launch(Arc<Object<Pipeline>>, runtime::Error),
    /// One of our own invariants broke.
    Panic(String),
}

impl Error {
    /// The program broke this rule.
    pub(crate) fn invalid(rule: &'static str) -> Self {
        Self::Runtime(runtime::Error::Invalid(rule))
    }

    /// Ends the command that is being called, from where no result can be returned.
    pub(crate) fn unwind(self) -> ! {
        std::panic::resume_unwind(Box::new(self))
    }

    pub(crate) fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        if let Some(error) = payload.downcast_ref::<Self>() {
            return error.clone();
        }
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied());
        Self::Panic(text.unwrap_or("a panic without a message").to_owned())
    }

    /// The result that the program gets. What that cannot tell is printed.
    pub(crate) fn report(self) -> vk::Result {
        match self {
            Self::Status(status) => return status,
            Self::Runtime(runtime::Error::OutOfMemory { .. }) => {
                return vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
            }
            Self::Runtime(error) | Self::Launch(_, error) => say(error),
            // No device is at hand, and the command that runs the program must hear of it.
            Self::Panic(message) => match Settings::from_env() {
                Ok(Some(settings)) => Capture::new(&settings).panicked(&message),
                _ => say(format_args!("internal error: {message}")),
            },
        }
        vk::Result::ERROR_UNKNOWN
    }
}

/// Gives `status` unless a condition `holds`.
pub(crate) fn require(holds: bool, status: vk::Result) -> Result {
    if holds { Ok(()) } else { Err(status.into()) }
}

impl From<vk::Result> for Error {
    fn from(status: vk::Result) -> Self {
        Self::Status(status)
    }
}

impl From<runtime::Error> for Error {
    fn from(error: runtime::Error) -> Self {
        Self::Runtime(error)
    }
}
