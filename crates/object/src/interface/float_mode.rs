//! The float mode with which a wave starts.

use serde::{Deserialize, Serialize};

/// How floating-point results are rounded, and whether denormals survive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FloatMode {
    /// 32-bit results round toward zero, not to the nearest even.
    pub truncate_32: bool,
    /// 16- and 64-bit results round toward zero, not to the nearest even.
    pub truncate_16_64: bool,
    /// 32-bit denormals are kept, not flushed.
    pub denormals_32: bool,
    /// 16- and 64-bit denormals are kept, not flushed.
    pub denormals_16_64: bool,
}

impl Default for FloatMode {
    fn default() -> Self {
        Self {
            truncate_32: false,
            truncate_16_64: false,
            denormals_32: false,
            denormals_16_64: true,
        }
    }
}

impl FloatMode {
    /// The low byte of the `MODE` register: four two-bit fields, each 0 or 3.
    pub fn bits(self) -> u8 {
        let fields =
            [self.truncate_32, self.truncate_16_64, self.denormals_32, self.denormals_16_64];
        fields.into_iter().rev().fold(0, |bits, set| bits << 2 | if set { 0b11 } else { 0 })
    }

    pub(crate) fn from_bits(bits: u32) -> Self {
        let field = |index: u32| bits >> (2 * index) & 0b11 == 0b11;
        Self {
            truncate_32: field(0),
            truncate_16_64: field(1),
            denormals_32: field(2),
            denormals_16_64: field(3),
        }
    }
}
