//! What texels are cleared to.

/// What texels are cleared to. Make it with `from`: four numbers for a colour, an `f32` for a depth,
/// or a `u8` for a stencil value.
///
/// As in Vulkan it is only bits, which are read as floats or as integers according to the format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ClearValue(pub(crate) [u32; 4]);

impl From<[f32; 4]> for ClearValue {
    fn from(color: [f32; 4]) -> Self {
        Self(color.map(f32::to_bits))
    }
}

impl From<[u32; 4]> for ClearValue {
    fn from(color: [u32; 4]) -> Self {
        Self(color)
    }
}

impl From<[i32; 4]> for ClearValue {
    fn from(color: [i32; 4]) -> Self {
        Self(color.map(i32::cast_unsigned))
    }
}

impl From<f32> for ClearValue {
    fn from(depth: f32) -> Self {
        Self([depth.to_bits(); 4])
    }
}

impl From<u8> for ClearValue {
    fn from(stencil: u8) -> Self {
        Self([stencil.into(); 4])
    }
}
