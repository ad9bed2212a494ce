//! The settings of blending and logic operations.

use crate::format::RGBA;

/// How colours are written to one attachment. By default they replace all its channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ColorState {
    /// The blend of colour and of alpha, unless the attachment holds integers.
    pub blend: Option<[BlendEquation; 2]>,
    /// The channels that can change, red in bit 0.
    pub write_mask: u8,
}

impl Default for ColorState {
    fn default() -> Self {
        Self { blend: None, write_mask: RGBA }
    }
}

/// The weight of the new or of the stored colour in a blend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "these are Vulkan's factors, by their names")]
pub enum BlendFactor {
    Zero,
    One,
    SrcColor,
    OneMinusSrcColor,
    DstColor,
    OneMinusDstColor,
    SrcAlpha,
    OneMinusSrcAlpha,
    DstAlpha,
    OneMinusDstAlpha,
    ConstantColor,
    OneMinusConstantColor,
    ConstantAlpha,
    OneMinusConstantAlpha,
    SrcAlphaSaturate,
    Src1Color,
    OneMinusSrc1Color,
    Src1Alpha,
    OneMinusSrc1Alpha,
}

/// How a blend combines its two terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "these are Vulkan's operations, by their names")]
pub enum BlendOp {
    Add,
    Subtract,
    ReverseSubtract,
    Min,
    Max,
}

/// How a new colour, or alpha, is combined with the stored one. By default it replaces it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BlendEquation {
    /// The weight of the new value.
    pub source: BlendFactor,
    /// The weight of the stored value.
    pub destination: BlendFactor,
    /// How the weighted values are combined.
    pub op: BlendOp,
}

impl Default for BlendEquation {
    fn default() -> Self {
        Self { source: BlendFactor::One, destination: BlendFactor::Zero, op: BlendOp::Add }
    }
}

/// How the bits of a new colour are combined with the stored ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "these are Vulkan's operations, by their names")]
pub enum LogicOp {
    Clear,
    And,
    AndReverse,
    Copy,
    AndInverted,
    NoOp,
    Xor,
    Or,
    Nor,
    Equivalent,
    Invert,
    OrReverse,
    CopyInverted,
    OrInverted,
    Nand,
    Set,
}
