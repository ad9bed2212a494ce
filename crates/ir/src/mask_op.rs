//! Scalar operations on lane masks, whatever the wave size.

use lanefold_isa::{Opcode, WaveSize};

macro_rules! mask_ops {
    ($($(#[$doc:meta])* $variant:ident = $narrow:ident | $wide:ident,)*) => {
        /// A scalar operation that is as wide as a lane mask.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum MaskOp {
            $($(#[$doc])* $variant,)*
        }

        impl MaskOp {
            /// The instruction that does this to the masks of `wave`.
            #[inline]
            pub const fn opcode(self, wave: WaveSize) -> Opcode {
                let wide = matches!(wave, WaveSize::Wave64);
                match self {
                    $(Self::$variant => if wide { Opcode::$wide } else { Opcode::$narrow },)*
                }
            }

            /// What `opcode` does to the masks of `wave`, if it is an operation on them.
            #[inline]
            pub const fn of(opcode: Opcode, wave: WaveSize) -> Option<Self> {
                match (opcode, wave) {
                    $((Opcode::$narrow, WaveSize::Wave32) | (Opcode::$wide, WaveSize::Wave64) => {
                        Some(Self::$variant)
                    })*
                    _ => None,
                }
            }
        }
    };
}

mask_ops! {
    /// `a`, keeping SCC.
    Move = s_mov_b32 | s_mov_b64,
    /// `a` if SCC is set, else `b`, keeping SCC.
    Select = s_cselect_b32 | s_cselect_b64,
    /// `!a`.
    Not = s_not_b32 | s_not_b64,
    /// `a & b`.
    And = s_and_b32 | s_and_b64,
    /// `a & !b`.
    AndNot = s_andn2_b32 | s_andn2_b64,
    /// `a | b`.
    Or = s_or_b32 | s_or_b64,
    /// `a | !b`.
    OrNot = s_orn2_b32 | s_orn2_b64,
    /// `a ^ b`.
    Xor = s_xor_b32 | s_xor_b64,
    /// `!(a ^ b)`.
    Xnor = s_xnor_b32 | s_xnor_b64,
    /// The whole of every quad that has a lane in `a`.
    Wqm = s_wqm_b32 | s_wqm_b64,
    /// How many lanes `a` has.
    Count = s_bcnt1_i32_b32 | s_bcnt1_i32_b64,
    /// The first lane of `a`.
    First = s_ff1_i32_b32 | s_ff1_i32_b64,
    /// Saves exec, and makes it `a & exec`.
    AndSaveExec = s_and_saveexec_b32 | s_and_saveexec_b64,
    /// Saves exec, and makes it `a | exec`.
    OrSaveExec = s_or_saveexec_b32 | s_or_saveexec_b64,
    /// Saves exec, and makes it `a ^ exec`.
    XorSaveExec = s_xor_saveexec_b32 | s_xor_saveexec_b64,
}
