//! What a caller can choose.

use lanefold_isa::{Target, WaveSize};
use lanefold_object::{Abi, ExportFormat, Interface, SetLayout, VertexInput};

/// What to select instructions for.
#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    /// The chip.
    pub target: Target,
    /// The size of a wave, which the chip must support.
    pub wave: WaveSize,
    /// How the shader finds its resources.
    pub abi: Abi,
    /// Buffer accesses out of range read zero and write nothing.
    pub robust: bool,
    /// A buffer store with uniform operands uses SMEM in a pixel shader, on GFX8 and GFX9.
    pub scalar_stores: bool,
    /// The hardware stage and the shaders in it, if those have been lowered to one.
    pub launch: Option<&'a Interface>,
    /// Blending takes a fragment shader's second source, if it has one.
    pub second_source: bool,
    /// The front end has made a fragment shader's depth right at a coarse shading rate.
    pub corrects_coarse_depth: bool,
    /// The most SGPRs that the shader may take, which leaves fewer for user data.
    pub max_sgprs: Option<u32>,
    /// The driver's set layouts. A set that is not among them is laid out from the module.
    pub sets: &'a [SetLayout],
    /// Those of the stage's vertex attributes that the driver gave.
    pub vertex_inputs: &'a [VertexInput],
    /// The export format for a colour location. One that is not among them gets 32-bit channels.
    pub color_formats: &'a [(u32, ExportFormat)],
}

impl Options<'_> {
    /// Whether buffers are reached through descriptors. A robust kernel makes its own.
    pub(crate) fn has_buffer_descriptors(&self) -> bool {
        self.abi != Abi::Hsa || self.robust
    }
    /// The Vulkan ABI, with all layouts following from the module.
    pub fn new(target: Target, wave: WaveSize) -> Self {
        Self {
            target,
            wave,
            abi: Abi::Vulkan,
            robust: false,
            scalar_stores: false,
            launch: None,
            second_source: true,
            corrects_coarse_depth: false,
            max_sgprs: None,
            sets: &[],
            vertex_inputs: &[],
            color_formats: &[],
        }
    }
}
