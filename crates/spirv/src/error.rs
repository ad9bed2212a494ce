//! Why a module was refused, and where.

use std::fmt;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// An error: what is wrong, at which instruction, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    remedy: &'static str,
    instruction: Option<(String, usize)>,
    line: Option<SourceLine>,
}

/// The category of an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The module breaks a rule of SPIR-V.
    Invalid,
    /// The module may be valid, but uses something that lanefold does not compile.
    Unsupported,
    /// The module is beyond one of the [`limits`](crate::limits).
    TooLarge,
    /// The options do not fit the module.
    Options,
}

impl ErrorKind {
    fn general_remedy(self) -> &'static str {
        match self {
            Self::Invalid => "check the module with spirv-val, and rebuild it from its source",
            Self::Unsupported => "rewrite the shader without it",
            Self::TooLarge => "make the shader smaller, or split it",
            Self::Options => "change the options",
        }
    }
}

/// The line of source code that an instruction came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    /// The name of the file.
    pub file: String,
    /// The line's number.
    pub number: u32,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: fmt::Arguments<'_>) -> Self {
        let remedy = kind.general_remedy();
        let message = message.to_string();
        Self(Box::new(Details { kind, message, remedy, instruction: None, line: None }))
    }

    /// Replaces the general advice for this kind of error.
    pub(crate) fn with_remedy(mut self, remedy: &'static str) -> Self {
        self.0.remedy = remedy;
        self
    }

    /// Names a feature that is not supported as the likely cause, unless the error has a remedy of
    /// its own. What looks invalid may be valid with that feature.
    pub(crate) fn caused_by(mut self, cause: &str, remedy: &'static str) -> Self {
        let Details { kind, message, remedy: own, .. } = &mut *self.0;
        if matches!(kind, ErrorKind::Invalid | ErrorKind::Unsupported)
            && *own == kind.general_remedy()
        {
            (*kind, *message, *own) =
                (ErrorKind::Unsupported, format!("{message} ({cause})"), remedy);
        }
        self
    }

    /// Locates the error at the instruction at `offset`, unless it has a location already.
    pub(crate) fn at(mut self, name: String, offset: usize) -> Self {
        self.0.instruction.get_or_insert((name, offset));
        self
    }

    pub(crate) fn on_line(mut self, line: Option<SourceLine>) -> Self {
        self.0.line = line;
        self
    }

    /// The category of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to do about it.
    pub fn remedy(&self) -> &str {
        self.0.remedy
    }

    /// The name of the instruction at fault, such as `OpLoad`.
    pub fn instruction(&self) -> Option<&str> {
        self.0.instruction.as_ref().map(|(name, _)| name.as_str())
    }

    /// Where that instruction starts, in words from the start of the module.
    pub fn word_offset(&self) -> Option<usize> {
        self.0.instruction.as_ref().map(|&(_, offset)| offset)
    }

    /// The source line of that instruction, if the module says.
    pub fn line(&self) -> Option<&SourceLine> {
        self.0.line.as_ref()
    }
}

impl fmt::Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(SourceLine { file, number }) = &self.line {
            write!(f, "{file}:{number}: ")?;
        }
        if let Some((name, offset)) = &self.instruction {
            write!(f, "{name} at word {offset}: ")?;
        }
        write!(f, "{}; {}", self.message, self.remedy)
    }
}

/// An error for a module that breaks a rule of SPIR-V.
macro_rules! invalid {
    ($($message:tt)+) => {
        $crate::error::Error::new($crate::error::ErrorKind::Invalid, format_args!($($message)+))
    };
}

/// An error that says that the thing named is not supported.
macro_rules! unsupported {
    ($($thing:tt)+) => {
        $crate::error::Error::new(
            $crate::error::ErrorKind::Unsupported,
            format_args!("{} is not supported", format_args!($($thing)+)),
        )
    };
}

/// An error for a module beyond a limit.
macro_rules! too_large {
    ($($message:tt)+) => {
        $crate::error::Error::new($crate::error::ErrorKind::TooLarge, format_args!($($message)+))
    };
}

/// Returns an [`invalid!`] error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::error::invalid!($($message)+));
        }
    };
}

pub(crate) use {ensure, invalid, too_large, unsupported};
