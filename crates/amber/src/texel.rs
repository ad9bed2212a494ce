//! Image formats, read from their Vulkan names.
//!
//! Expectations decode texels here, not with the emulator's code, so that a bug in its format
//! conversions cannot cancel out.

use std::sync::LazyLock;

use half::f16;
use lanefold_isa::descriptor::NumberFormat;
use lanefold_runtime::Format;

use crate::scalar::{Kind, Scalar};

/// The letters of the colour channels, in the order in which a shader sees them.
const COLORS: &str = "RGBA";
/// The other letters: depth, stencil, a shared exponent and unused bits.
const NON_COLORS: &str = "DSEX";

/// What is taken from a shared exponent: its bias, and the digits of a mantissa.
const SHARED_EXPONENT_OFFSET: i32 = 15 + 9;

/// One field of a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Component {
    pub(crate) letter: char,
    pub(crate) bits: u8,
    pub(crate) number: NumberFormat,
}

impl Component {
    /// The type in which a script writes this component's data, if it fills whole bytes. A depth of
    /// 24 bits takes 32.
    pub(crate) fn scalar(self) -> Scalar {
        let kind = match self.number {
            NumberFormat::Float => Kind::Float,
            NumberFormat::Snorm | NumberFormat::Sscaled | NumberFormat::Sint => Kind::Signed,
            _ => Kind::Unsigned,
        };
        Scalar { kind, bytes: usize::from(self.bits / 8).next_power_of_two() }
    }

    fn decode(self, bits: u64) -> f64 {
        let spare = u64::BITS - u32::from(self.bits);
        let (unsigned, signed) = (bits << spare >> spare, (bits << spare) as i64 >> spare);
        let most = (u64::MAX >> spare) as f64;
        match self.number {
            NumberFormat::Srgb if self.letter != 'A' => srgb_to_linear(unsigned as f64 / most),
            NumberFormat::Unorm | NumberFormat::Srgb => unsigned as f64 / most,
            NumberFormat::Snorm => signed as f64 / (most / 2.0).floor(),
            NumberFormat::Sscaled | NumberFormat::Sint => signed as f64,
            // A shared exponent, and the mantissas that it scales.
            NumberFormat::Float if self.bits < 10 => unsigned as f64,
            // The small floats are halves without the sign and the last digits.
            NumberFormat::Float if self.bits < 16 => {
                f16::from_bits((unsigned as u16) << (15 - self.bits)).to_f64()
            }
            NumberFormat::Float => self.scalar().decode(bits).as_f64(),
            _ => unsigned as f64,
        }
    }
}

fn srgb_to_linear(value: f64) -> f64 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

/// The layout of a texel, or of a vertex attribute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TexelFormat {
    /// From the lowest bits up.
    pub(crate) components: Vec<Component>,
    /// Whether a script writes a whole texel as one integer.
    pub(crate) packed: bool,
}

impl TexelFormat {
    /// Reads a name such as `B8G8R8A8_UNORM` or `A2B10G10R10_UINT_PACK32`.
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        let (name, packed_bits) = match name.split_once("_PACK") {
            Some((name, bits)) => (name, Some(bits.parse::<usize>().ok()?)),
            None => (name, None),
        };
        let mut components = Vec::new();
        let mut number = None;
        // A number format follows the components that it describes, so the name is read backwards.
        for part in name.rsplit('_') {
            if let Some(named) = number_format(part) {
                number = Some(named);
                continue;
            }
            let mut rest = part;
            while let Some(at) = rest.rfind(|c| COLORS.contains(c) || NON_COLORS.contains(c)) {
                let (letter, bits) = (rest[at..].chars().next()?, rest[at + 1..].parse().ok()?);
                components.push(Component { letter, bits, number: number? });
                rest = &rest[..at];
            }
            if !rest.is_empty() {
                return None;
            }
        }
        // A packed name starts at the highest bits, and any other at the lowest address.
        if packed_bits.is_none() {
            components.reverse();
        }
        let format = Self { components, packed: packed_bits.is_some() };
        let sized =
            packed_bits.is_none_or(|bits| matches!(bits, 8 | 16 | 32) && bits == format.bits());
        (sized && format.is_valid()).then_some(format)
    }

    /// The format with `count` components of one type.
    pub(crate) fn of_vector(scalar: Scalar, count: usize) -> Self {
        let number = match scalar.kind {
            Kind::Signed => NumberFormat::Sint,
            Kind::Unsigned => NumberFormat::Uint,
            Kind::Float => NumberFormat::Float,
        };
        let component = |letter| Component { letter, bits: 8 * scalar.bytes as u8, number };
        Self { components: COLORS.chars().take(count).map(component).collect(), packed: false }
    }

    fn is_valid(&self) -> bool {
        let is_shared = self
            .components
            .iter()
            .map(|it| (it.letter, it.bits))
            .eq("RGBE".chars().zip([9, 9, 9, 5]));
        let is_valid = |component: &Component| match (component.number, component.bits) {
            (number, _) if is_shared => self.packed && number == NumberFormat::Float,
            _ if component.letter == 'E' => false,
            (NumberFormat::Float, bits) if self.packed => matches!(bits, 10 | 11),
            (NumberFormat::Float, bits) => matches!(bits, 16 | 32 | 64),
            (_, bits) if self.packed => bits > 0,
            (_, 24) => component.letter == 'D',
            (_, bits) => matches!(bits, 8 | 16 | 32 | 64),
        };
        (1..=COLORS.len()).contains(&self.components.len()) && self.components.iter().all(is_valid)
    }

    fn bits(&self) -> usize {
        self.components.iter().map(|component| usize::from(component.bits)).sum()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bits() / 8
    }

    pub(crate) fn component(&self, letter: char) -> Option<Component> {
        self.components.iter().copied().find(|component| component.letter == letter)
    }

    /// The red, green, blue and alpha of the texel that `bytes` starts with, where it has them.
    pub(crate) fn decode(&self, bytes: &[u8]) -> [Option<f64>; 4] {
        let mut color = [None; 4];
        let mut position = 0;
        for component in &self.components {
            let end = position + usize::from(component.bits);
            let field = bytes[position / 8..end.div_ceil(8)].iter().rev();
            let bits = field.fold(0, |bits, &byte| bits << 8 | u64::from(byte)) >> (position % 8);
            if let Some(channel) = COLORS.find(component.letter) {
                color[channel] = Some(component.decode(bits));
            } else if component.letter == 'E' {
                let scale = 2_f64.powi(component.decode(bits) as i32 - SHARED_EXPONENT_OFFSET);
                color = color.map(|mantissa| Some(mantissa? * scale));
            }
            position = end;
        }
        color
    }

    /// A texel as RGBA8. Integers are taken to run from 0 to 255.
    pub(crate) fn to_rgba8(&self, bytes: &[u8]) -> [u8; 4] {
        let scale = if self.components[0].number.is_integer() { 1.0 } else { f64::from(u8::MAX) };
        let [red, green, blue, alpha] =
            self.decode(bytes).map(|it| it.map(|it| (it * scale).round() as u8));
        [red.unwrap_or(0), green.unwrap_or(0), blue.unwrap_or(0), alpha.unwrap_or(u8::MAX)]
    }

    /// This format with an alpha, if it has only the three colours.
    pub(crate) fn with_alpha(&self) -> Option<Self> {
        let [red, green, blue] = self.components[..] else { return None };
        let components = vec![red, green, blue, Component { letter: 'A', ..red }];
        Some(Self { components, ..*self })
    }

    /// The runtime's format of the same name, if the hardware has any use for it.
    pub(crate) fn in_runtime(&self) -> Option<Format> {
        static FORMATS: LazyLock<Vec<(TexelFormat, Format)>> = LazyLock::new(|| {
            Format::all().filter_map(|it| Some((TexelFormat::from_name(it.name())?, it))).collect()
        });
        FORMATS.iter().find(|(texel, _)| texel == self).map(|&(_, format)| format)
    }
}

fn number_format(name: &str) -> Option<NumberFormat> {
    Some(match name {
        "UNORM" => NumberFormat::Unorm,
        "SNORM" => NumberFormat::Snorm,
        "USCALED" => NumberFormat::Uscaled,
        "SSCALED" => NumberFormat::Sscaled,
        "UINT" => NumberFormat::Uint,
        "SINT" => NumberFormat::Sint,
        "SFLOAT" | "UFLOAT" => NumberFormat::Float,
        "SRGB" => NumberFormat::Srgb,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(name: &str, texel: u32) -> [Option<f64>; 4] {
        TexelFormat::from_name(name).unwrap().decode(&texel.to_le_bytes())
    }

    #[test]
    fn names_give_the_order_of_components() {
        assert_eq!(decode("B8G8R8A8_UNORM", 0x0000_00ff), [0.0, 0.0, 1.0, 0.0].map(Some));
        assert_eq!(decode("A2B10G10R10_SINT_PACK32", 0x4000_07ff), [-1.0, 1.0, 0.0, 1.0].map(Some));
        assert_eq!(
            decode("B10G11R11_UFLOAT_PACK32", 0x3c0),
            [Some(1.0), Some(0.0), Some(0.0), None]
        );
    }

    #[test]
    fn a_shared_exponent_scales_every_colour() {
        let texel = 16 << 27 | 64 << 18 | 128 << 9 | 256;
        assert_eq!(
            decode("E5B9G9R9_UFLOAT_PACK32", texel),
            [Some(1.0), Some(0.5), Some(0.25), None]
        );
    }

    #[test]
    fn every_uncompressed_format_of_the_runtime_is_read() {
        for format in Format::all().filter(|format| !format.is_compressed()) {
            let texel = TexelFormat::from_name(format.name());
            assert_eq!(texel.and_then(|texel| texel.in_runtime()), Some(format));
        }
    }

    #[test]
    fn other_names_are_refused() {
        for name in ["", "R8", "R7_UNORM", "R8_SFLOAT", "R8G8_UNORM_PACK32", "Q8_UINT", "R_UINT"] {
            assert_eq!(TexelFormat::from_name(name), None, "{name}");
        }
    }
}
