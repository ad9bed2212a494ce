//! What a fragment shader receives and exports.

use lanefold_isa::{Quirk, Target};
use serde::{Deserialize, Serialize};

use super::vertex::Varying;

/// The state that goes with a fragment shader.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FragmentStage {
    /// The VGPRs that the hardware fills: both `SPI_PS_INPUT_ENA` and `SPI_PS_INPUT_ADDR`.
    pub inputs: PixelInputs,
    /// What each attribute must be linked to, by attribute number.
    pub parameters: Vec<Parameter>,
    /// The colours that it exports, by export target: the first goes to `mrt0`. A shader with no
    /// output may have one without channels, which only gives it export memory.
    pub colors: Vec<ColorExport>,
    /// Whether it exports a depth, in X of `mrtz`.
    pub writes_depth: bool,
    /// Whether it exports a stencil reference, in Y of `mrtz`.
    pub writes_stencil: bool,
    /// Whether it exports a sample mask, in Z of `mrtz`.
    pub writes_sample_mask: bool,
    /// Whether it repeats the alpha of location 0 in W of `mrtz`, for alpha to coverage.
    #[serde(default)]
    pub alpha_with_depth: bool,
    /// How the exported depth relates to the rasterized one.
    pub depth_promise: ConservativeDepth,
    /// Whether it may discard or demote.
    pub kills: bool,
    /// Whether depth and stencil tests must come before it.
    pub early_tests: bool,
    /// Whether its sample mask must show only the samples that passed those tests.
    #[serde(default)]
    pub post_depth_coverage: bool,
    /// Whether it must run once for each sample.
    pub per_sample: bool,
    /// Whether it has a critical section, which overlapping fragments enter in the order of their
    /// primitives. Before GFX11 it then takes the collision SGPR, after the primitive mask.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub ordered: bool,
    /// Whether it takes, after those, the SGPR that tells each quad's provoking vertex.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub provoking_vertices: bool,
    /// Whether its coverage VGPR says only if the primitive covers all of the fragment.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub inner_coverage: bool,
    /// Whether it makes up for [`Quirk::CoarseDepthOffset`].
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub corrects_coarse_depth: bool,
}

impl FragmentStage {
    /// Whether `mrt0` and `mrt1` are the two sources of dual-source blending.
    pub fn is_dual_source(&self) -> bool {
        matches!(self.colors[..], [ColorExport { index: 0, .. }, ColorExport { index: 1, .. }])
    }

    /// Whether it must run with a shading rate of one pixel: it is ordered, has to do with sample
    /// masks, exports a depth or a stencil value, or would be given a wrong depth.
    pub fn needs_single_pixels(&self, target: Target) -> bool {
        let has_wrong_depth = target.has(Quirk::CoarseDepthOffset)
            && self.inputs.intersects(PixelInputs::POSITION_Z)
            && !self.corrects_coarse_depth;
        has_wrong_depth
            || self.ordered
            || self.depth_format() != ExportFormat::Zero
            || self.inputs.intersects(PixelInputs::SAMPLE_COVERAGE)
    }

    /// Adds a colour without channels, if the shader must export and has nothing to.
    pub fn reserve_export_memory(&mut self, target: Target) {
        let has_outputs = !self.colors.is_empty() || self.depth_format() != ExportFormat::Zero;
        if self.must_export(target) && !has_outputs && target.has(Quirk::NeedsExportMemory) {
            self.colors.push(ColorExport { channels: 0, ..ColorExport::new(0, ExportFormat::R32) });
        }
    }

    /// The format of the `mrtz` export, for `SPI_SHADER_Z_FORMAT`.
    pub fn depth_format(&self) -> ExportFormat {
        let is_wide = self.writes_sample_mask || self.alpha_with_depth;
        match (is_wide, self.writes_stencil, self.writes_depth) {
            (true, _, _) => ExportFormat::Abgr32,
            (_, true, _) => ExportFormat::Gr32,
            (_, _, true) => ExportFormat::R32,
            _ => ExportFormat::Zero,
        }
    }
}

/// A set of the values with which a pixel wave can start, as bits of `SPI_PS_INPUT_ENA`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PixelInputs(u32);

impl PixelInputs {
    /// Perspective-correct barycentrics I and J at the sample.
    pub const PERSPECTIVE_SAMPLE: Self = Self(1 << 0);
    /// The same at the pixel's centre.
    pub const PERSPECTIVE_CENTER: Self = Self(1 << 1);
    /// The same at the centroid.
    pub const PERSPECTIVE_CENTROID: Self = Self(1 << 2);
    /// I/W, J/W and 1/W at the pixel's centre.
    pub const PULL_MODEL: Self = Self(1 << 3);
    /// Linear barycentrics I and J at the sample.
    pub const LINEAR_SAMPLE: Self = Self(1 << 4);
    /// The same at the pixel's centre.
    pub const LINEAR_CENTER: Self = Self(1 << 5);
    /// The same at the centroid.
    pub const LINEAR_CENTROID: Self = Self(1 << 6);
    /// The line stipple coordinate.
    pub const LINE_STIPPLE: Self = Self(1 << 7);
    /// The window X coordinate, as a float.
    pub const POSITION_X: Self = Self(1 << 8);
    /// The window Y coordinate, as a float.
    pub const POSITION_Y: Self = Self(1 << 9);
    /// The depth.
    pub const POSITION_Z: Self = Self(1 << 10);
    /// The clip-space W, whose reciprocal is `FragCoord.w`.
    pub const POSITION_W: Self = Self(1 << 11);
    /// A float that is positive on front faces.
    pub const FRONT_FACE: Self = Self(1 << 12);
    /// The fragment's width and height as powers of two, in two bits each from bit 2; the sample id in
    /// bits 8 to 11; and the layer from bit 16.
    pub const ANCILLARY: Self = Self(1 << 13);
    /// The mask of covered samples.
    pub const SAMPLE_COVERAGE: Self = Self(1 << 14);
    /// The pixel's X and Y, as 16-bit integers.
    pub const POSITION_FIXED: Self = Self(1 << 15);

    /// The value of the register.
    pub fn bits(self) -> u32 {
        self.0
    }

    /// The inputs of both sets.
    #[must_use]
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether the sets have an input in common.
    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// The first VGPR of `input`, if the set has it. Inputs are packed in the order of their bits.
    pub fn vgpr(self, input: Self) -> Option<u32> {
        let earlier = || Self(self.0 & ((1 << input.0.trailing_zeros()) - 1));
        self.intersects(input).then(|| earlier().vgpr_count())
    }

    /// The number of VGPRs that the set fills.
    pub fn vgpr_count(self) -> u32 {
        let barycentrics = self.0 & (Self::LINE_STIPPLE.0 - 1);
        self.0.count_ones()
            + barycentrics.count_ones()
            + u32::from(self.intersects(Self::PULL_MODEL))
    }
}

/// One attribute that a fragment shader interpolates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Parameter {
    /// The vertex shader's parameter that feeds it.
    pub varying: Varying,
    /// Whether it takes the provoking vertex's value.
    pub flat: bool,
    /// Whether it is declared as a value of the primitive, which only a mesh shader has.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub per_primitive: bool,
    /// Whether it holds the value of each vertex as it is, the provoking one first.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub per_vertex: bool,
    /// Whether it has those in the order of the draw instead: `ROTATE_PC_PTR`.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub in_drawn_order: bool,
}

impl Parameter {
    /// An attribute fed by `varying`.
    pub fn new(varying: Varying, flat: bool) -> Self {
        Self { varying, flat, per_primitive: false, per_vertex: false, in_drawn_order: false }
    }
}

/// One colour export.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ColorExport {
    /// The location of the output, and so its attachment.
    pub location: u32,
    /// 1 for the second source of dual-source blending, else 0.
    pub index: u32,
    /// How the channels are packed.
    pub format: ExportFormat,
    /// The channels that the shader writes, red in bit 0, for `CB_SHADER_MASK`.
    pub channels: u8,
}

impl ColorExport {
    /// An export of all four channels to the attachment at `location`.
    pub fn new(location: u32, format: ExportFormat) -> Self {
        Self { location, index: 0, format, channels: 0b1111 }
    }
}

/// How an export packs its channels. The discriminants are those of `SPI_SHADER_COL_FORMAT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ExportFormat {
    /// Nothing is exported.
    Zero = 0,
    /// Red, as 32 bits.
    R32 = 1,
    /// Red and green, as 32 bits each.
    Gr32 = 2,
    /// Red and alpha, as 32 bits each. From GFX10 on alpha travels in Y.
    Ar32 = 3,
    /// Four 16-bit floats.
    Float16 = 4,
    /// Four 16-bit fractions from 0 to 1.
    Unorm16 = 5,
    /// Four 16-bit fractions from -1 to 1.
    Snorm16 = 6,
    /// Four unsigned 16-bit integers.
    Uint16 = 7,
    /// Four signed 16-bit integers.
    Sint16 = 8,
    /// Four channels of 32 bits.
    Abgr32 = 9,
}

/// The conservative depth mode: how an exported depth relates to the rasterized one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ConservativeDepth {
    /// It may be anything.
    #[default]
    Any,
    /// It is no greater.
    Less,
    /// It is no less.
    Greater,
    /// It is the same.
    Unchanged,
}
