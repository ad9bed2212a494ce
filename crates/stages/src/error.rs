//! Why shaders cannot be compiled together, or for a target.

use lanefold_isa::Target;
use lanefold_object::ShaderStage;

/// Why shaders cannot be compiled together, or for a target.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The chip lacks the stage.
    #[error("{target} has no {stage} shaders; they need gfx1030 or a later chip")]
    NoSuchStage {
        /// The chip.
        target: Target,
        /// The stage.
        stage: ShaderStage,
    },
    /// Several ray tracing shaders lack the one that would call them.
    #[error("a pipeline with a {0} shader needs a ray generation shader")]
    NoRayGeneration(ShaderStage),
    /// The second stage cannot follow the first.
    #[error("a pipeline cannot have a {1} shader right after a {0} shader")]
    Order(ShaderStage, ShaderStage),
    /// Two shaders that share a hardware stage ask for floats to behave differently.
    #[error(
        "the {0} and {1} shaders run as one on this chip, and so must have the same float modes"
    )]
    FloatModes(ShaderStage, ShaderStage),
    /// No shader has an execution mode that the pipeline needs.
    #[error("no tessellation shader gives {0}")]
    MissingMode(&'static str),
    /// The shader needs more of something than there is.
    #[error("the shader needs {needed} {what}, and the limit is {limit}")]
    Limit {
        /// What is counted.
        what: &'static str,
        /// How many are needed.
        needed: u32,
        /// How many there are.
        limit: u32,
    },
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Refuses a shader that needs more than `limit` of `what`.
pub(crate) fn check_limit(what: &'static str, needed: u32, limit: u32) -> Result<()> {
    if needed <= limit { Ok(()) } else { Err(Error::Limit { what, needed, limit }) }
}
