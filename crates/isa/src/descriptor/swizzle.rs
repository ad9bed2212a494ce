//! Which component of an element each channel of a shader's result takes.

use super::format::DataFormat;

/// Where one component of a load's result comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Channel {
    /// The constant zero.
    Zero = 0,
    /// The constant one, as an integer or a float according to the format.
    One = 1,
    /// The element's first component.
    X = 4,
    /// The element's second component.
    Y = 5,
    /// The element's third component.
    Z = 6,
    /// The element's fourth component.
    W = 7,
}

impl Channel {
    /// The index of the element's component, unless this is a constant.
    pub const fn component(self) -> Option<usize> {
        (self as usize).checked_sub(Self::X as usize)
    }
}

/// The source of each of the four components that a shader sees (the `DST_SEL` fields).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Swizzle([Channel; 4]);

impl Swizzle {
    /// Every component in its own place.
    pub const XYZW: Self = Self([Channel::X, Channel::Y, Channel::Z, Channel::W]);

    const CHANNEL_BITS: usize = 3;

    /// The sources of red, green, blue and alpha.
    pub const fn new(channels: [Channel; 4]) -> Self {
        Self(channels)
    }

    /// The components that `data` has, in order, and (0, 0, 0, 1) for those that it lacks.
    pub fn natural(data: DataFormat) -> Self {
        let count = data.components();
        let mut channels = [Channel::Zero, Channel::Zero, Channel::Zero, Channel::One];
        channels[..count].copy_from_slice(&Self::XYZW.0[..count]);
        Self(channels)
    }

    /// The sources of red, green, blue and alpha.
    pub const fn channels(self) -> [Channel; 4] {
        self.0
    }

    pub(super) fn code(self) -> u32 {
        self.0.iter().rev().fold(0, |code, &channel| code << Self::CHANNEL_BITS | channel as u32)
    }

    /// The two reserved selectors read as zero.
    pub(super) fn from_code(code: u32) -> Self {
        use Channel::{One, W, X, Y, Z, Zero};
        const BY_CODE: [Channel; 8] = [Zero, One, Zero, Zero, X, Y, Z, W];
        Self(core::array::from_fn(|i| {
            BY_CODE[(code as usize >> (i * Self::CHANNEL_BITS)) % BY_CODE.len()]
        }))
    }
}
