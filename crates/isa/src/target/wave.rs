//! The sizes of waves.

use core::fmt;

/// How many lanes a wave has. The hardware knows no other sizes, so this enum is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WaveSize {
    /// 32 lanes, from GFX10.
    Wave32,
    /// 64 lanes.
    Wave64,
}

impl WaveSize {
    /// The size with this many lanes.
    pub const fn from_lanes(lanes: u32) -> Option<Self> {
        match lanes {
            32 => Some(Self::Wave32),
            64 => Some(Self::Wave64),
            _ => None,
        }
    }

    /// The number of lanes.
    pub const fn lanes(self) -> u32 {
        match self {
            Self::Wave32 => 32,
            Self::Wave64 => 64,
        }
    }

    /// The scalar registers that a lane mask takes.
    pub const fn mask_dwords(self) -> u32 {
        self.lanes() / u32::BITS
    }

    /// The lane mask with every lane set.
    pub const fn all_lanes(self) -> u64 {
        u64::MAX >> (u64::BITS - self.lanes())
    }
}

impl fmt::Display for WaveSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "wave{}", self.lanes())
    }
}
