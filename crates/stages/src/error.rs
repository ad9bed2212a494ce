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
    /// The two stages exclude each other.
    #[error("a pipeline cannot have both a {0} shader and a {1} shader")]
    Together(ShaderStage, ShaderStage),
    /// There are two shaders of this stage.
    #[error("a pipeline cannot have two {0} shaders")]
    Twice(ShaderStage),
    /// The first stage needs the second.
    #[error("a pipeline with a {0} shader needs a {1} shader")]
    Missing(ShaderStage, ShaderStage),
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
        /// The shader's stage, once that is known.
        stage: Option<ShaderStage>,
    },
}

impl Error {
    /// The stage of the shader that is at fault, if one is.
    pub fn stage(&self) -> Option<ShaderStage> {
        match *self {
            Self::NoSuchStage { stage, .. } | Self::Twice(stage) | Self::Missing(stage, _) => {
                Some(stage)
            }
            Self::Together(_, stage) | Self::FloatModes(_, stage) => Some(stage),
            Self::Limit { stage, .. } => stage,
            Self::MissingMode(_) => None,
        }
    }

    /// Blames a shader, unless another has been blamed.
    pub(crate) fn of(mut self, shader: ShaderStage) -> Self {
        if let Self::Limit { stage, .. } = &mut self {
            stage.get_or_insert(shader);
        }
        self
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Refuses a shader that needs more than `limit` of `what`.
pub(crate) fn check_limit(what: &'static str, needed: u32, limit: u32) -> Result<()> {
    if needed <= limit { Ok(()) } else { Err(Error::Limit { what, needed, limit, stage: None }) }
}
