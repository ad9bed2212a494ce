//! What went wrong with a script, and where.

use std::fmt;

/// A place in a script. Both numbers start at one, and columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
}

impl Position {
    pub(crate) fn error(self, message: impl fmt::Display) -> Error {
        Error { position: self, message: message.to_string() }
    }
}

/// A script that cannot be read or run, or an expectation that does not hold.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}:{}: {message}", position.line, position.column)]
pub struct Error {
    /// The token or the command at fault.
    pub position: Position,
    /// What is wrong with it.
    pub message: String,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;
