//! A program's connection to an X server.
//!
//! libxcb and libX11-xcb are loaded when they are first needed, so neither the build nor a program
//! without windows needs them.

use std::sync::LazyLock;

use ash::vk;
use lanefold_capture::say;
use libloading::Library;
use x11rb::xcb_ffi::{XCBConnection, load_libxcb};

use super::In;
use crate::error::{Error, Result};

/// A connection that stays open for as long as the program uses surfaces on it.
pub(crate) trait Display {
    fn connection(self) -> Result<XCBConnection>;
}

/// An `xcb_connection_t *`.
#[repr(transparent)]
pub(crate) struct Xcb(*mut vk::xcb_connection_t);

/// Xlib's `Display *`.
#[repr(transparent)]
pub(crate) struct Xlib(*mut vk::Display);

impl In<'_, vk::XcbSurfaceCreateInfoKHR<'_>> {
    pub(crate) fn display(self) -> Xcb {
        Xcb(self.connection)
    }
}

impl In<'_, vk::XlibSurfaceCreateInfoKHR<'_>> {
    pub(crate) fn display(self) -> Xlib {
        Xlib(self.dpy)
    }
}

impl Display for Xcb {
    fn connection(self) -> Result<XCBConnection> {
        load_libxcb().map_err(|error| unavailable(&error))?;
        // SAFETY: The connection is valid, and stays the program's to close.
        let connection = unsafe { XCBConnection::from_raw_xcb_connection(self.0, false) };
        connection.map_err(|error| unavailable(&error))
    }
}

impl Display for Xlib {
    fn connection(self) -> Result<XCBConnection> {
        type GetConnection = unsafe extern "C" fn(*mut vk::Display) -> *mut vk::xcb_connection_t;
        static LIBRARY: LazyLock<Result<Library, libloading::Error>> =
            // SAFETY: Loading this library runs no code of its own.
            LazyLock::new(|| unsafe { Library::new("libX11-xcb.so.1") });

        let library = LIBRARY.as_ref().map_err(|error| unavailable(error))?;
        // SAFETY: This is the function's type in `X11/Xlib-xcb.h`.
        let function = unsafe { library.get::<GetConnection>(b"XGetXCBConnection") };
        // SAFETY: The display is valid.
        Xcb(unsafe { function.map_err(|error| unavailable(&error))?(self.0) }).connection()
    }
}

fn unavailable(cause: &dyn std::error::Error) -> Error {
    let detail = cause.source().map(|it| format!(": {it}")).unwrap_or_default();
    say(format_args!("cannot use X11, which needs libxcb and libX11-xcb: {cause}{detail}"));
    vk::Result::ERROR_INITIALIZATION_FAILED.into()
}
