//! Why a function could not be emitted.

use lanefold_isa::EncodeError;

/// Why a function could not be emitted.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The target has no encoding for an instruction.
    #[error("cannot encode `{instruction}`: {reason}")]
    Unencodable {
        /// The instruction, as text.
        instruction: String,
        /// What is wrong with it.
        reason: String,
    },
    /// The target has no encoding for a wait, a workaround or a hint.
    #[error("cannot encode a wait: {0}")]
    Wait(#[from] EncodeError),
    /// Even chains of branches do not reach.
    #[error("too many branches span more than 128 KiB of code")]
    BranchTooFar,
    /// The function counts more registers than there are.
    #[error("the shader claims more registers than its target has")]
    TooManyRegisters,
    /// The allocator has left no SGPRs for addressing scratch.
    #[error("no scalar registers are left to address spills with")]
    NoRoomForScratch,
    /// The function needs scratch, and its interface does not say where that is.
    #[error(
        "the shader uses scratch memory, but its interface has no `ScratchAddress` or `ScratchDescriptor`"
    )]
    NoScratchInput,
}
