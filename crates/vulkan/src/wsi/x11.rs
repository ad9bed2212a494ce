//! Windows of an X server, reached over the program's own connection.
//!
//! Pixels go in core `PutImage` requests, which every server takes, near or far. Every request is
//! checked, so no error of ours lands among the program's events.

use std::borrow::Cow;
use std::sync::Mutex;

use ash::vk;
use lanefold_runtime as runtime;
use x11rb::connection::Connection;
use x11rb::errors::ReplyError;
use x11rb::image::{BitsPerPixel, Image, ImageOrder, ScanlinePad};
use x11rb::protocol::xproto::{self, ConnectionExt, CreateGCAux, GetGeometryReply};
use x11rb::xcb_ffi::XCBConnection;

use super::{Surface, Window};
use crate::error::{Error, Result};
use crate::ffi::x11::Display;
use crate::ffi::{Allocator, In, Object, Out};
use crate::instance::Instance;
use crate::physical_device::PhysicalDevice;
use crate::sync::lock;

pub(crate) fn create_xcb_surface(
    _: &Object<Instance>,
    info: In<vk::XcbSurfaceCreateInfoKHR>,
    _: Allocator,
    surface: Out<vk::SurfaceKHR>,
) -> Result {
    surface.create(new_surface(info.display(), info.window))
}

pub(crate) fn create_xlib_surface(
    _: &Object<Instance>,
    info: In<vk::XlibSurfaceCreateInfoKHR>,
    _: Allocator,
    surface: Out<vk::SurfaceKHR>,
) -> Result {
    // Xlib keeps the protocol's 32-bit ids in a `long`.
    surface.create(new_surface(info.display(), info.window as xproto::Window))
}

pub(crate) fn presentation_support<D: Display>(
    _: &Object<PhysicalDevice>,
    _family: u32,
    display: D,
    visual: xproto::Visualid,
) -> vk::Bool32 {
    display.connection().is_ok_and(|it| has_bgra_pixels(&it, visual)).into()
}

fn new_surface(display: impl Display, id: xproto::Window) -> Result<Surface> {
    let connection = display.connection()?;
    let context = Mutex::new(connection.generate_id().map_err(lost)?);
    Ok(Surface(Box::new(X11Window { connection, id, context })))
}

struct X11Window {
    connection: XCBConnection,
    id: xproto::Window,
    /// The id of a graphics context that lasts for one image. So there is nothing to free, and a
    /// program may close its connection before it destroys the surface.
    context: Mutex<xproto::Gcontext>,
}

impl Window for X11Window {
    fn is_supported(&self) -> Result<bool> {
        let attributes = self.connection.get_window_attributes(self.id).map_err(lost)?;
        Ok(has_bgra_pixels(&self.connection, attributes.reply().map_err(lost)?.visual))
    }

    fn extent(&self) -> Result<Option<vk::Extent2D>> {
        let GetGeometryReply { width, height, .. } = self.geometry().map_err(lost)?;
        Ok(Some(vk::Extent2D { width: width.into(), height: height.into() }))
    }

    fn has_alpha(&self) -> Result<bool> {
        Ok(self.geometry().map_err(lost)?.depth == 32)
    }

    fn show(&self, image: &runtime::Image) -> Result {
        let [width, height, _] = image.info().extent.map(|size| size as u16);
        // If the window is gone, the program learns of it when it next acquires an image.
        _ = self.put(width, height, &image.to_vec(&image.level(0))?);
        Ok(())
    }
}

impl X11Window {
    fn geometry(&self) -> Result<GetGeometryReply, ReplyError> {
        self.connection.get_geometry(self.id)?.reply()
    }

    /// Returns once the server has drawn the pixels.
    fn put(&self, width: u16, height: u16, pixels: &[u8]) -> Result<(), ReplyError> {
        let Self { connection, id, context } = self;
        let (pad, bits, order) = (ScanlinePad::Pad32, BitsPerPixel::B32, ImageOrder::LsbFirst);
        let depth = self.geometry()?.depth;
        let image = Image::new(width, height, pad, depth, bits, order, Cow::Borrowed(pixels))?;

        let context = lock(context);
        let mut requests = vec![connection.create_gc(*context, *id, &CreateGCAux::new())?];
        // This takes as many requests as the server's limit on their size asks for.
        requests.extend(image.put(connection, *id, *context, 0, 0)?);
        requests.push(connection.free_gc(*context)?);
        Vec::from_iter(requests.into_iter().map(|it| it.check())).into_iter().collect()
    }
}

/// Whether a visual has 8 bits each of red, green and blue, with blue lowest.
fn has_bgra_pixels(connection: &XCBConnection, visual: xproto::Visualid) -> bool {
    let depths = connection.setup().roots.iter().flat_map(|screen| &screen.allowed_depths);
    let visual = depths.flat_map(|depth| &depth.visuals).find(|it| it.visual_id == visual);
    visual.is_some_and(|it| [it.red_mask, it.green_mask, it.blue_mask] == [0xff_0000, 0xff00, 0xff])
}

fn lost<Cause>(_: Cause) -> Error {
    vk::Result::ERROR_SURFACE_LOST_KHR.into()
}
