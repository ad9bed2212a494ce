//! The settings of the depth and stencil tests.

use lanefold_isa::descriptor::CompareOp;

/// What is done with depths. By default primitives are clipped by them, and nothing is tested.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct DepthState {
    /// How a fragment's depth must compare with the stored one, if there is a test.
    pub test: Option<CompareOp>,
    /// Whether a fragment that is tested and passes stores its depth.
    pub write: bool,
    /// The least and the greatest stored depth over which a fragment is drawn, if that is tested.
    pub bounds: Option<[f32; 2]>,
    /// Whether the depth and stencil tests wait for a shader that does not ask for early ones, as under
    /// `LATE_Z`. A shader that reads their attachment needs that.
    pub late_tests: bool,
    /// Whether depths are clamped to the viewport's range.
    pub clamp: bool,
    /// Whether primitives are clipped at the near and far planes. Unless this says, they are
    /// clipped if depths are not clamped.
    pub clip: Option<bool>,
    /// Whether z runs from -w to w in clip space, as in OpenGL, rather than from 0.
    pub negative_one_to_one: bool,
    /// Added to a triangle's depth, in units of the least difference that the surface can store.
    pub constant_bias: f32,
    /// Added to a triangle's depth, in units of its greatest change from one pixel to the next.
    pub slope_bias: f32,
    /// The limit of the bias, unless it is zero.
    pub bias_clamp: f32,
}

/// What the stencil test does to the stored value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "these are Vulkan's operations, by their names")]
pub enum StencilOp {
    Keep,
    Zero,
    Replace,
    IncrementAndClamp,
    DecrementAndClamp,
    Invert,
    IncrementAndWrap,
    DecrementAndWrap,
}

/// The stencil test of one face. By default it passes everything and changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StencilState {
    /// How the reference must compare with the stored value.
    pub compare: CompareOp,
    /// The value that is compared, and that `Replace` stores.
    pub reference: u8,
    /// The bits that are compared.
    pub compare_mask: u8,
    /// The bits that can change.
    pub write_mask: u8,
    /// What happens when the stencil test fails.
    pub on_fail: StencilOp,
    /// What happens when it passes, but the depth test fails.
    pub on_depth_fail: StencilOp,
    /// What happens when both pass.
    pub on_pass: StencilOp,
}

impl Default for StencilState {
    fn default() -> Self {
        Self {
            compare: CompareOp::Always,
            reference: 0,
            compare_mask: u8::MAX,
            write_mask: u8::MAX,
            on_fail: StencilOp::Keep,
            on_depth_fail: StencilOp::Keep,
            on_pass: StencilOp::Keep,
        }
    }
}
