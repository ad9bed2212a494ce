//! The names that a script has declared.

use std::collections::HashMap;

use super::lexer::{Lexer, Token};
use crate::error::Result;
use crate::limits;

/// The declarations of one kind.
pub(super) struct Names<'a, T> {
    kind: &'static str,
    by_name: HashMap<&'a str, T>,
}

impl<'a, T> Names<'a, T> {
    pub(super) fn new(kind: &'static str) -> Self {
        Self { kind, by_name: HashMap::new() }
    }

    pub(super) fn declare(&mut self, name: Token<'a>, value: T) -> Result<()> {
        let (kind, limit) = (self.kind, limits::DECLARATIONS);
        if self.by_name.len() == limit {
            return Err(name.position.error(format!("a script may have {limit} {kind}s at most")));
        }
        match self.by_name.insert(name.text, value) {
            Some(_) => {
                Err(name.position.error(format!("{kind} `{}` is declared twice", name.text)))
            }
            None => Ok(()),
        }
    }

    pub(super) fn get(&self, name: &str) -> Option<&T> {
        self.by_name.get(name)
    }

    /// Reads a name, and gives what it stands for.
    pub(super) fn read(&self, lexer: &mut Lexer<'a>) -> Result<&T> {
        let Token { text, position } = lexer.token(&format!("the name of the {}", self.kind))?;
        self.get(text).ok_or_else(|| position.error(format!("no {} is named `{text}`", self.kind)))
    }
}
