//! What the optimizer needs to know of the target and the request.

use bitflags::bitflags;

/// How to prepare a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// The optimizations to run.
    pub optimizations: Optimizations,
    /// Whether to lower the arithmetic that the target lacks. A back end needs that.
    pub lower: bool,
    /// The lanes of a wave.
    pub wave_size: u32,
    /// Whether each buffer access is checked against its bounds.
    pub robust: bool,
    /// Whether the target computes with 16-bit integers and floats.
    pub alu16: bool,
    /// Whether it has dot products of four bytes.
    pub dot4: bool,
}

impl Default for Options {
    fn default() -> Self {
        let optimizations = Optimizations::all();
        Self { optimizations, lower: true, wave_size: 64, robust: false, alu16: true, dot4: true }
    }
}

bitflags! {
    /// A set of optimizations. Every set gives correct code.
    ///
    /// SSA construction, constant folding and dead code elimination always run: they are how a
    /// builder makes a body. Lowering has a switch of its own, [`Options::lower`].
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Optimizations: u16 {
        /// Global value numbering, which eliminates common subexpressions.
        const GVN = 1 << 0;
        /// Hoisting of equal arithmetic out of different branches. It extends `GVN`.
        const GVN_HOIST = 1 << 1;
        /// Algebraic simplification.
        const SIMPLIFY = 1 << 2;
        /// Reassociation of sums, products, comparisons and selects.
        const REASSOCIATE = 1 << 3;
        /// Load CSE and store-to-load forwarding.
        const MEMORY_FORWARDING = 1 << 4;
        /// Folding of an address's constant terms into the access's offset.
        const OFFSET_FOLDING = 1 << 5;
        /// If-conversion of cheap branches to selects.
        const IF_CONVERSION = 1 << 6;
        /// Removal of redundant exits.
        const SIMPLIFY_CFG = 1 << 7;
        /// Loop unrolling.
        const UNROLL = 1 << 8;
        /// Scalar replacement of private arrays.
        const SROA = 1 << 9;
        /// Copy propagation for private arrays.
        const COPY_PROPAGATION = 1 << 10;
        /// Load and store vectorization.
        const VECTORIZE = 1 << 11;
        /// Loading of push constants and descriptors in the entry block.
        const PRELOAD = 1 << 12;
        /// Loop-invariant code motion.
        const LICM = 1 << 13;
        /// Sinking of instructions towards their uses.
        const SINK = 1 << 14;
    }
}

impl Optimizations {
    /// All of them if `optimize` is set, and otherwise what `--no-opt` keeps.
    pub const fn standard(optimize: bool) -> Self {
        if optimize { Self::all() } else { Self::GVN }
    }
}
