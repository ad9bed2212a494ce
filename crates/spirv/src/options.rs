//! The options of a translation.

use std::fmt;

/// How to translate a module.
#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    /// The entry point's name, perhaps with its stage after it, as in `main:vertex`. It may
    /// be left out if the module has one entry point, or one that is called `main`.
    pub entry: Option<&'a str>,
    /// Values for specialization constants, by `SpecId`. As in Vulkan, ids that the module lacks are
    /// ignored. If an id is repeated, the last value counts.
    pub spec_values: &'a [(u32, SpecValue)],
    /// The wave size: 32 or 64.
    pub subgroup_size: u32,
    /// Whether the builder simplifies. It always folds constants.
    pub optimize: bool,
    /// Robust buffer access: whether an offset into a buffer saturates below 4 GiB instead of wrapping.
    pub robust: bool,
    /// Whether a fragment shader runs for each sample, and interpolates there, without asking for it.
    pub sample_shading: bool,
    /// Whether a fragment may be two pixels wide, and then gets its depth from too far left.
    pub coarse_depth_offset: bool,
    /// Whether the target's multiply-add of singles may round and flush its product.
    pub unfused_mad: bool,
    /// The matrix cores, dot products and conversions that the chip has.
    pub hardware: &'a dyn lanefold_hir::Hardware,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            entry: None,
            spec_values: &[],
            subgroup_size: 64,
            optimize: true,
            robust: false,
            sample_shading: false,
            coarse_depth_offset: false,
            unfused_mad: false,
            hardware: &(),
        }
    }
}

/// The value of a specialization constant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SpecValue {
    /// The constant's own bits, as Vulkan passes them. A boolean is true if any is set.
    Bits(u64),
    /// An integer that fits the constant as signed or unsigned, a whole float, or a boolean's 0 or 1.
    Int(i128),
    /// A float, which is rounded to the constant's width.
    Float(f64),
    /// A boolean.
    Bool(bool),
}

impl fmt::Display for SpecValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bits(bits) => write!(f, "{bits:#x}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Bool(value) => write!(f, "{value}"),
        }
    }
}
