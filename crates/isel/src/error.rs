//! Why a shader cannot be compiled for a target.

use lanefold_isa::Target;

/// Why a shader cannot be compiled for a target.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The HSA ABI cannot express this.
    #[error("the HSA ABI has no {0}; use the Vulkan ABI")]
    NotInHsa(&'static str),
    /// The target is an accelerator, and the shader needs a graphics chip.
    #[error("{target} is an accelerator, which has no {what}")]
    Accelerator {
        /// The chip.
        target: Target,
        /// What it lacks.
        what: &'static str,
    },
    /// The shader uses something that its stage lacks, or that is not supported.
    #[error("{0} is not supported in this shader")]
    Unsupported(String),
    /// The shader uses something that the chip lacks.
    #[error("{target} has no {what}; that needs {first} or a later chip")]
    Lacks {
        /// The chip.
        target: Target,
        /// What it lacks.
        what: &'static str,
        /// The first chip that has it.
        first: &'static str,
    },
    /// The shader needs more of something than there is.
    #[error("the shader needs {needed} {what}, and the limit is {limit}")]
    Limit {
        /// What is counted.
        what: &'static str,
        /// How many are needed.
        needed: u64,
        /// How many there are.
        limit: u64,
    },
    /// A binding does not match its layout, or another declaration of itself.
    #[error("set {set}, binding {binding} {reason}")]
    Binding {
        /// The descriptor set.
        set: u32,
        /// The binding in it.
        binding: u32,
        /// What is wrong.
        reason: &'static str,
    },
    /// The vertex attribute at this location has a format that cannot be fetched.
    #[error("the vertex attribute at location {0} has a format that cannot be fetched")]
    VertexFormat(u32),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Refuses a shader that needs more than `limit` of `what`.
pub(crate) fn check_limit(what: &'static str, needed: impl Into<u64>, limit: u32) -> Result<()> {
    let (needed, limit) = (needed.into(), limit.into());
    if needed <= limit { Ok(()) } else { Err(Error::Limit { what, needed, limit }) }
}
