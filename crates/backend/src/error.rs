//! Why a shader was not compiled.

use std::fmt;

use crate::pass::Pass;

/// Why a shader was not compiled. Its text says what is wrong, where, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    word_offset: Option<usize>,
    line: Option<usize>,
    found: Option<String>,
    shader: Option<usize>,
}

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input breaks a rule of its format.
    Invalid,
    /// The input uses something that lanefold, the target or the ABI lacks.
    Unsupported,
    /// The input is beyond a limit.
    TooLarge,
    /// The options do not fit the input or each other.
    Options,
    /// lanefold caught itself at a mistake.
    Internal,
}

impl Error {
    /// An error of a front end's, which is reported as the back end's are.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self {
            kind,
            message: message.to_string(),
            word_offset: None,
            line: None,
            found: None,
            shader: None,
        }
    }

    pub(crate) fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// The error for IR that the pass with this name has left invalid.
    pub fn internal(pass: impl fmt::Display, fault: impl fmt::Display) -> Self {
        let message = format_args!("a bug in lanefold's {pass} pass, please report it: {fault}");
        Self::new(ErrorKind::Internal, message)
    }

    /// The same, about the SPIR-V instruction at this [offset](Self::word_offset).
    #[must_use]
    pub fn at_word(self, word_offset: Option<usize>) -> Self {
        Self { word_offset, ..self }
    }

    /// The same, about this one of the shaders that are linked.
    #[must_use]
    pub fn in_shader(self, index: usize) -> Self {
        Self { shader: Some(index), ..self }
    }

    pub(crate) fn at_line(self, number: usize, found: Option<&str>) -> Self {
        Self { line: Some(number), found: found.map(str::to_owned), ..self }
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Where the SPIR-V instruction at fault starts, in words, if one is.
    pub fn word_offset(&self) -> Option<usize> {
        self.word_offset
    }

    /// Which of several linked shaders is at fault, counted from zero, if one is.
    pub fn shader(&self) -> Option<usize> {
        self.shader
    }

    /// The line of IR text at fault, counted from one, if one is.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    /// The part of that line that is at fault, in lower case, unless all of it is.
    pub fn found(&self) -> Option<&str> {
        self.found.as_deref()
    }
}

/// Whose fault each pass's errors are.
impl Error {
    pub(crate) fn of_text(error: lanefold_cfg::ParseError) -> Self {
        Self::invalid(error.syntax()).at_line(error.line(), Some(error.syntax().found()))
    }

    pub(crate) fn of_regalloc(error: lanefold_regalloc::Error) -> Self {
        match error {
            lanefold_regalloc::Error::LimitTooLow { .. } => Self::new(ErrorKind::Options, error),
            _ => Self::internal(Pass::Regalloc, error),
        }
    }

    pub(crate) fn of_emit(error: lanefold_emit::Error) -> Self {
        let too_large = matches!(error, lanefold_emit::Error::BranchTooFar);
        Self::new(if too_large { ErrorKind::TooLarge } else { ErrorKind::Unsupported }, error)
    }
}
