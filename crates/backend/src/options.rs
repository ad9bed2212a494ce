//! How to compile. What for, the function and its interface say.

use lanefold_exec_mask::Scheme;

/// How the back end compiles. The default gives optimized code, and checks its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Options {
    pub(crate) scheme: Scheme,
    pub(crate) max_vgprs: Option<u32>,
    pub(crate) max_sgprs: Option<u32>,
    pub(crate) optimize: bool,
    pub(crate) validate: bool,
    pub(crate) check_launch: bool,
    pub(crate) assume_legal: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            scheme: Scheme::default(),
            max_vgprs: None,
            max_sgprs: None,
            optimize: true,
            validate: false,
            check_launch: true,
            assume_legal: false,
        }
    }
}

impl Options {
    /// Sets how divergent control flow becomes exec masks.
    pub fn exec_masks(self, scheme: Scheme) -> Self {
        Self { scheme, ..self }
    }

    /// Uses no more VGPRs than this, and spills what does not fit.
    pub fn max_vgprs(self, vgprs: u32) -> Self {
        Self { max_vgprs: Some(vgprs), ..self }
    }

    /// Uses no more SGPRs than this, and spills what does not fit.
    pub fn max_sgprs(self, sgprs: u32) -> Self {
        Self { max_sgprs: Some(sgprs), ..self }
    }

    /// Turns scheduling and the peepholes on or off.
    pub fn optimize(self, optimize: bool) -> Self {
        Self { optimize, ..self }
    }

    /// Validates the IR after every pass, and not only on the way in. That is several times slower.
    pub fn validate(self, validate: bool) -> Self {
        Self { validate, ..self }
    }

    /// Whether to check that the interface provides what the code takes at launch. Turn it off only
    /// to look at the code of a function that has no interface yet: its object will not run right.
    pub fn check_launch(self, check_launch: bool) -> Self {
        Self { check_launch, ..self }
    }

    /// Skips the legalizer and, unless [`validate`](Self::validate) is on, all checks of the input.
    /// For a front end whose output is known to be valid and legal, with a complete interface.
    pub fn assume_legal(self, assume_legal: bool) -> Self {
        Self { assume_legal, ..self }
    }
}
