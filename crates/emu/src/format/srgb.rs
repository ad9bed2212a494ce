//! The sRGB transfer function of bytes, by tables that are built from its formulas.

use std::array;
use std::sync::LazyLock;

use super::component::round;

pub(super) fn to_linear(byte: u8) -> f32 {
    let value = f32::from(byte) / 255.0;
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

/// The byte for a value from 0 to 1.
pub(super) fn from_linear(value: f32) -> u32 {
    let curve =
        if value <= 0.003_130_8 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 };
    round(curve * 255.0)
}

pub(super) struct Decoder([f32; 256]);

impl Decoder {
    #[inline]
    pub(super) fn get() -> &'static Self {
        static TABLE: LazyLock<Decoder> =
            LazyLock::new(|| Decoder(array::from_fn(|byte| to_linear(byte as u8))));
        &TABLE
    }

    #[inline(always)]
    pub(super) fn linear(&self, byte: u8) -> f32 {
        self.0[usize::from(byte)]
    }
}

/// The floats that share their high half have one byte, or two neighbouring ones. Their entry is the
/// first byte in the high half, and below it what makes a float's low half carry at the second.
pub(super) struct Encoder([u32; Self::ENTRIES]);

impl Encoder {
    const ENTRIES: usize = 2048;
    /// The table's first float, whose byte is zero. Its last is one.
    const LEAST: f32 = f32::from_bits(1f32.to_bits() - ((Self::ENTRIES as u32 - 1) << 16));

    #[inline]
    pub(super) fn get() -> &'static Self {
        static TABLE: LazyLock<Encoder> = LazyLock::new(|| Encoder(array::from_fn(Encoder::entry)));
        &TABLE
    }

    fn entry(index: usize) -> u32 {
        let first = Self::LEAST.to_bits() + ((index as u32) << 16);
        let byte = |low: u32| from_linear(f32::from_bits(first + low).min(1.0));
        let lower = byte(0);
        let last_of_lower = (0..16)
            .rev()
            .fold(0, |low, bit| if byte(low | 1 << bit) == lower { low | 1 << bit } else { low });
        lower << 16 | (0xffff - last_of_lower)
    }

    #[inline(always)]
    pub(super) fn encode(&self, value: f32) -> u32 {
        let value = if value > Self::LEAST { value } else { Self::LEAST };
        let place = (if value < 1.0 { value } else { 1.0 }).to_bits() - Self::LEAST.to_bits();
        (self.0[(place >> 16) as usize % Self::ENTRIES] + (place & 0xffff)) >> 16
    }
}
