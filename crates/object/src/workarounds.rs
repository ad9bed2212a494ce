//! The rules of a chip that code cannot keep by itself.

use serde::{Deserialize, Serialize};

/// What a loader must do for one shader, because of a hardware bug of its chip. Most shaders need
/// nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Workarounds {
    /// No other dispatch, of any queue, may run beside this one.
    pub exclusive_dispatch: bool,
    /// A null buffer descriptor must hold the address of this many readable bytes, with a size of
    /// zero. Their contents do not matter.
    pub null_buffer_bytes: u32,
}

impl Workarounds {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
