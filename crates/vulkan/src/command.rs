//! Command buffers, and the commands that they record.
//!
//! Each `vkCmd` function reads its arguments, and returns a [`Command`]: a closure that holds nothing
//! of the program's. A queue later calls it on an [`Execution`], which has all that is bound.

pub(crate) mod bind;
pub(crate) mod buffer;
pub(crate) mod dispatch;
pub(crate) mod draw;
pub(crate) mod dynamic_state;
mod execution;
pub(crate) mod rendering;
pub(crate) mod subpass;
pub(crate) mod trace_rays;
pub(crate) mod transfer;
pub(crate) mod transform_feedback;

use std::sync::Arc;

pub(crate) use buffer::{CommandBuffer, CommandPool};
pub(crate) use execution::Execution;

use crate::error::Result;

pub(crate) type Command = Box<dyn Fn(&mut Execution) -> Result + Send + Sync>;

/// What a command buffer has recorded.
pub(crate) type Commands = Arc<[Command]>;

pub(crate) fn command(
    run: impl Fn(&mut Execution) -> Result + Send + Sync + 'static,
) -> Result<Command> {
    Ok(Box::new(run))
}

/// A command of one argument that has no effect on this device, such as a barrier or a label.
pub(crate) fn nothing<Argument>(_: Argument) -> Result<Command> {
    command(|_| Ok(()))
}
