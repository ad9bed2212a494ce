//! The families of bit layouts.

/// A way to lay out an instruction's bits, under the name that most generations give it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Encoding {
    /// Scalar, with one source.
    Sop1,
    /// Scalar, with two sources.
    Sop2,
    /// Scalar, with a 16-bit constant.
    Sopk,
    /// A scalar comparison.
    Sopc,
    /// Program control.
    Sopp,
    /// Scalar memory; SMRD on GFX6 and GFX7.
    Smem,
    /// Vector, in one word, with one source: `_e32`.
    Vop1,
    /// Vector, in one word, with two sources: `_e32`.
    Vop2,
    /// A vector comparison in one word: `_e32`.
    Vopc,
    /// Interpolation in one word, up to GFX10.
    Vintrp,
    /// Vector, in two words, with modifiers: `_e64`.
    Vop3,
    /// Packed and matrix operations.
    Vop3p,
    /// A one-word vector encoding, and a word that selects parts of its registers.
    Sdwa,
    /// A one-word vector encoding, and a word that moves data between lanes.
    Dpp,
    /// A one-word vector encoding, and a word that permutes groups of eight lanes.
    Dpp8,
    /// VOP3 or VOP3P with a DPP word, from GFX11 on.
    Vop3Dpp,
    /// VOP3 or VOP3P with a DPP8 word, from GFX11 on.
    Vop3Dpp8,
    /// Two vector operations issued together, from GFX11 on.
    Vopd,
    /// Interpolation from registers, from GFX11 on.
    Vinterp,
    /// Parameter and direct loads from LDS, from GFX11 on.
    LdsDirect,
    /// The local and global data shares.
    Ds,
    /// Untyped buffer accesses.
    Mubuf,
    /// Typed buffer accesses.
    Mtbuf,
    /// Image accesses; VIMAGE and VSAMPLE on GFX12.
    Mimg,
    /// Flat, global and scratch accesses.
    Flat,
    /// Exports.
    Export,
}

impl Encoding {
    /// Whether an operation's form follows from this encoding alone, and needs no search.
    #[inline]
    pub(crate) fn has_one_form(self) -> bool {
        use Encoding::*;
        !matches!(self, Sopp | Smem | Mubuf | Mimg | Flat | Vopd)
    }
}
