//! The lexer: splits a script into tokens, and reads numbers, keywords and blocks.
//!
//! A command ends with its line. `#` starts a comment, and a `\` at the end of a line joins the
//! next one to it. A token in double quotes may hold spaces.

use std::ops::RangeInclusive;

use crate::error::{Error, Position, Result};
use crate::scalar::Number;

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub(super) text: &'a str,
    pub(super) position: Position,
}

impl Token<'_> {
    /// The error for a token that stands where `expected` should.
    pub(super) fn unexpected(self, expected: &str) -> Error {
        self.position.error(format!("expected {expected}, found `{}`", self.text))
    }

    /// The error for a token that names nothing that can be run, be it Amber's or a typo.
    pub(super) fn unsupported(self, what: &str) -> Error {
        let is_keyword = what.ends_with("command") || what.ends_with("setting");
        let is_lowercase = is_keyword && self.text.contains(char::is_lowercase);
        let hint = if is_lowercase { " (keywords are written in capitals)" } else { "" };
        self.position.error(format!("unsupported {what} `{}`{hint}", self.text))
    }

    pub(super) fn number(self) -> Result<Number> {
        Number::parse(self.text).ok_or_else(|| self.unexpected("a number"))
    }

    pub(super) fn choose<T: Copy>(self, what: &str, choices: &[(&str, T)]) -> Result<T> {
        let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(self.text));
        found.map(|&(_, value)| value).ok_or_else(|| {
            let names: Vec<&str> = choices.iter().map(|&(name, _)| name).collect();
            let names = names.join(", ");
            self.position.error(format!("unsupported {what} `{}`: use one of {names}", self.text))
        })
    }
}

#[derive(Clone)]
pub(super) struct Lexer<'a> {
    rest: &'a str,
    position: Position,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { rest: text, position: Position { line: 1, column: 1 } }
    }

    /// The next token of this line.
    pub(super) fn next(&mut self) -> Option<Token<'a>> {
        self.skip_blanks();
        let position = self.position;
        if let Some(quoted) = self.rest.strip_prefix('"')
            && let Some(end) =
                quoted.find(['"', '\n']).filter(|&end| quoted[end..].starts_with('"'))
        {
            return Some(Token { text: self.advance(end + 2).trim_matches('"'), position });
        }
        let length = self.rest.find(|c: char| c.is_whitespace() || c == '#' || c == '\\');
        let length = match length.unwrap_or(self.rest.len()) {
            0 if self.rest.starts_with('\\') => 1,
            0 => return None,
            length => length,
        };
        Some(Token { text: self.advance(length), position })
    }

    pub(super) fn line(&self) -> u32 {
        self.position.line
    }

    pub(super) fn peek(&self) -> Option<Token<'a>> {
        self.clone().next()
    }

    /// The next token, on whichever line.
    pub(super) fn next_across_lines(&mut self) -> Option<Token<'a>> {
        loop {
            if let Some(token) = self.next() {
                return Some(token);
            }
            self.advance(self.rest.find('\n')? + 1);
        }
    }

    /// The next token of a block that `opener` began, or none at its `END`.
    pub(super) fn next_in_block(&mut self, opener: Token<'_>) -> Result<Option<Token<'a>>> {
        let token = self.next_across_lines().ok_or_else(|| missing_end(opener))?;
        Ok(Some(token).filter(|token| token.text != "END"))
    }

    /// The rest of this line, or if that is empty the tokens up to an `END`.
    pub(super) fn list(&mut self, opener: Token<'_>) -> Result<Vec<Token<'a>>> {
        match self.peek() {
            Some(_) => {
                Ok(std::iter::from_fn(|| self.next()).take_while(|it| it.text != "END").collect())
            }
            None => std::iter::from_fn(|| self.next_in_block(opener).transpose()).collect(),
        }
    }

    /// The lines that follow, up to the first token `END` that ends a line.
    pub(super) fn text_block(&mut self, opener: Token<'_>) -> Result<String> {
        self.end_line()?;
        self.advance(self.rest.find('\n').map_or(0, |end| end + 1));
        let rest = self.rest;
        let closes = |&start: &usize| {
            let after = rest[start + "END".len()..].trim_start_matches([' ', '\t', '\r']);
            !rest[..start].ends_with(|c: char| c.is_alphanumeric() || c == '_')
                && (after.is_empty() || after.starts_with(['\n', '#']))
        };
        let end = rest.match_indices("END").map(|(start, _)| start).find(closes);
        let text = self.advance(end.ok_or_else(|| missing_end(opener))?);
        self.advance("END".len());
        Ok(text.replace("\r\n", "\n"))
    }

    pub(super) fn end_line(&mut self) -> Result<()> {
        self.next().map_or(Ok(()), |token| Err(token.unexpected("the end of the line")))
    }

    pub(super) fn token(&mut self, what: &str) -> Result<Token<'a>> {
        self.next().ok_or_else(|| {
            self.position.error(format!("expected {what}, found the end of the line"))
        })
    }

    /// Takes the next token if it is `keyword`.
    pub(super) fn eat(&mut self, keyword: &str) -> bool {
        let found = self.peek().is_some_and(|token| token.text == keyword);
        found && self.next().is_some()
    }

    pub(super) fn keyword(&mut self, keyword: &str) -> Result<()> {
        let token = self.token(keyword)?;
        if token.text == keyword { Ok(()) } else { Err(token.unexpected(keyword)) }
    }

    pub(super) fn choice<T: Copy>(&mut self, what: &str, choices: &[(&str, T)]) -> Result<T> {
        self.token(&format!("the {what}"))?.choose(what, choices)
    }

    pub(super) fn switch(&mut self) -> Result<bool> {
        self.choice("setting", &[("on", true), ("off", false)])
    }

    pub(super) fn at_number(&self) -> bool {
        self.peek().is_some_and(|token| Number::parse(token.text.trim_end_matches('%')).is_some())
    }

    pub(super) fn float(&mut self) -> Result<f32> {
        Ok(self.token("a number")?.number()?.as_f64() as f32)
    }

    pub(super) fn integer_in(&mut self, range: RangeInclusive<u32>) -> Result<u32> {
        let token = self.token("an integer")?;
        let integer = match token.number()? {
            Number::Integer(integer) => u32::try_from(integer).ok(),
            Number::Float(_) => None,
        };
        integer.filter(|integer| range.contains(integer)).ok_or_else(|| {
            token.unexpected(&format!("an integer from {} to {}", range.start(), range.end()))
        })
    }

    pub(super) fn integer(&mut self) -> Result<u32> {
        self.integer_in(0..=u32::MAX)
    }

    pub(super) fn byte(&mut self) -> Result<u8> {
        Ok(self.integer_in(0..=u8::MAX.into())? as u8)
    }

    /// Two of whatever `read` reads.
    pub(super) fn pair<T>(&mut self, read: impl Fn(&mut Self) -> Result<T>) -> Result<[T; 2]> {
        Ok([read(self)?, read(self)?])
    }

    fn skip_blanks(&mut self) {
        let is_blank = |c: char| c.is_whitespace() && c != '\n';
        loop {
            self.advance(self.rest.len() - self.rest.trim_start_matches(is_blank).len());
            let joined = self.rest.strip_prefix('\\').map(|rest| rest.trim_start_matches(is_blank));
            match joined.and_then(|rest| rest.strip_prefix('\n')) {
                Some(next_line) => self.advance(self.rest.len() - next_line.len()),
                None => return,
            };
        }
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        for character in taken.chars() {
            let Position { line, column } = &mut self.position;
            (*line, *column) = match character {
                '\n' => (line.saturating_add(1), 1),
                _ => (*line, column.saturating_add(1)),
            };
        }
        self.rest = rest;
        taken
    }
}

fn missing_end(opener: Token<'_>) -> Error {
    opener.position.error(format!("this `{}` has no `END`", opener.text))
}
