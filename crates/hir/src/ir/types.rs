//! Ids and the types of values.

use lanefold_entity::entity;

entity! {
    /// An instruction, and the value that it defines if it defines one.
    pub struct Value = "%";
}

entity! {
    /// A descriptor binding: an index into [`Interface::resources`](crate::Interface::resources).
    pub struct ResourceId = "resource";
}

entity! {
    /// A private array or a constant table: an index into [`Body::arrays`](crate::Body::arrays).
    pub struct ArrayId = "array";
}

entity! {
    /// A place in the source: an index into [`Body::lines`](crate::Body::lines).
    pub struct LineId = "line";
}

/// What a value holds. Numbers are plain bits, which each operation reads as integers or floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    /// No value: markers, stores, and multi-result operations.
    Void,
    /// False or true, 0 or 1 as a constant.
    Bool,
    /// Eight bits.
    B8,
    /// Sixteen bits.
    B16,
    /// Thirty-two bits.
    B32,
    /// Sixty-four bits.
    B64,
    /// A descriptor or an array. It passes through no phi or select, and out of no loop.
    Descriptor,
}

impl Type {
    /// The number type that is `bits` wide.
    pub const fn with_bits(bits: u32) -> Option<Self> {
        match bits {
            8 => Some(Self::B8),
            16 => Some(Self::B16),
            32 => Some(Self::B32),
            64 => Some(Self::B64),
            _ => None,
        }
    }

    /// The width: 1 for a boolean, 0 for what is not a number.
    #[inline]
    pub const fn bits(self) -> u32 {
        match self {
            Self::Void | Self::Descriptor => 0,
            Self::Bool => 1,
            Self::B8 => 8,
            Self::B16 => 16,
            Self::B32 => 32,
            Self::B64 => 64,
        }
    }

    /// The size in memory, where a boolean has none.
    #[inline]
    pub const fn bytes(self) -> u32 {
        self.bits() / 8
    }

    /// The value with every bit set.
    #[inline]
    pub const fn mask(self) -> u64 {
        match self.bits() {
            0 => 0,
            bits => u64::MAX >> (64 - bits),
        }
    }

    /// The highest bit.
    #[inline]
    pub const fn sign_bit(self) -> u64 {
        self.mask() ^ (self.mask() >> 1)
    }

    /// Reads `bits` as a signed integer of this width.
    #[inline]
    pub const fn signed(self, bits: u64) -> i64 {
        (bits ^ self.sign_bit()).wrapping_sub(self.sign_bit()) as i64
    }
}
