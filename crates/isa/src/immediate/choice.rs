//! Fields that hold one choice among a few.

use crate::operand::Operand;

/// The part of a register that SDWA reads or writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Select {
    /// Bits 0 to 7.
    Byte0,
    /// Bits 8 to 15.
    Byte1,
    /// Bits 16 to 23.
    Byte2,
    /// Bits 24 to 31.
    Byte3,
    /// Bits 0 to 15.
    Word0,
    /// Bits 16 to 31.
    Word1,
    /// All 32 bits.
    #[default]
    Dword,
}

impl Select {
    /// The selection that a modifier's value stands for.
    pub fn from_bits(bits: i32) -> Option<Self> {
        use Select::*;
        [Byte0, Byte1, Byte2, Byte3, Word0, Word1, Dword].get(bits as usize).copied()
    }
}

impl From<Select> for i32 {
    fn from(select: Select) -> Self {
        select as Self
    }
}

/// The shape of an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dim {
    /// A row.
    #[default]
    D1,
    /// A plane.
    D2,
    /// A volume.
    D3,
    /// A cube, or an array of cubes.
    Cube,
    /// An array of rows.
    D1Array,
    /// An array of planes.
    D2Array,
    /// A multisampled plane.
    D2Msaa,
    /// An array of multisampled planes.
    D2MsaaArray,
}

impl Dim {
    /// The shape that a modifier's value stands for.
    pub fn from_bits(bits: i32) -> Option<Self> {
        use Dim::*;
        [D1, D2, D3, Cube, D1Array, D2Array, D2Msaa, D2MsaaArray].get(bits as usize).copied()
    }

    /// How many coordinates name a texel, with the layer, face and sample.
    pub const fn coordinates(self) -> u8 {
        match self {
            Self::D1 => 1,
            Self::D2 | Self::D1Array => 2,
            Self::D3 | Self::Cube | Self::D2Array | Self::D2Msaa => 3,
            Self::D2MsaaArray => 4,
        }
    }

    /// How many coordinates have derivatives.
    pub const fn gradients(self) -> u8 {
        match self {
            Self::D1 | Self::D1Array => 1,
            Self::D3 => 3,
            _ => 2,
        }
    }
}

impl From<Dim> for i32 {
    fn from(dim: Dim) -> Self {
        dim as Self
    }
}

/// Where an export goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ExportTarget {
    /// One of eight colour targets.
    Mrt(u8),
    /// Depth, stencil and the sample mask.
    MrtZ,
    /// Nowhere, up to GFX10.
    Null,
    /// One of four positions, or five from GFX10 on.
    Position(u8),
    /// An NGG primitive, from GFX10 on.
    Primitive,
    /// One of the two sources of dual-source blending, from GFX11 on.
    DualSourceBlend(u8),
    /// One of 32 parameters, up to GFX10.
    Parameter(u8),
}

impl ExportTarget {
    /// The target that an export's first operand stands for.
    pub const fn from_bits(bits: i32) -> Option<Self> {
        Some(match bits {
            0..8 => Self::Mrt(bits as u8),
            8 => Self::MrtZ,
            9 => Self::Null,
            12..17 => Self::Position(bits as u8 - 12),
            20 => Self::Primitive,
            21..23 => Self::DualSourceBlend(bits as u8 - 21),
            32..64 => Self::Parameter(bits as u8 - 32),
            _ => return None,
        })
    }
}

impl From<ExportTarget> for Operand {
    fn from(target: ExportTarget) -> Self {
        let bits = match target {
            ExportTarget::Mrt(index) => index.into(),
            ExportTarget::MrtZ => 8,
            ExportTarget::Null => 9,
            ExportTarget::Position(index) => 12 + i32::from(index),
            ExportTarget::Primitive => 20,
            ExportTarget::DualSourceBlend(index) => 21 + i32::from(index),
            ExportTarget::Parameter(index) => 32 + i32::from(index),
        };
        // An index out of range must be refused, not taken for another target.
        Self::Immediate(if ExportTarget::from_bits(bits) == Some(target) { bits } else { -1 })
    }
}
