//! What is wrong with a piece of text, where, and what may fix it.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

/// A fault in assembly text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError(Box<Fault>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Fault {
    line: usize,
    span: Range<usize>,
    message: String,
    suggestion: Option<String>,
}

impl ParseError {
    /// The line, counted from one.
    pub fn line(&self) -> usize {
        self.0.line
    }

    /// The bytes at fault, counted from the start of the whole text.
    pub fn span(&self) -> Range<usize> {
        self.0.span.clone()
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What may fix it.
    pub fn suggestion(&self) -> Option<&str> {
        self.0.suggestion.as_deref()
    }

    #[cold]
    pub(super) fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        Self(Box::new(Fault { line: 1, span, message: message.into(), suggestion: None }))
    }

    pub(super) fn suggesting(mut self, suggestion: impl Into<String>) -> Self {
        self.0.suggestion = Some(suggestion.into());
        self
    }

    pub(super) fn or_suggesting(self, suggestion: impl FnOnce() -> String) -> Self {
        if self.0.suggestion.is_some() { self } else { self.suggesting(suggestion()) }
    }

    /// Suggests the name that is closest to a mistyped word, if any is close.
    pub(super) fn or_nearest<'a>(
        self,
        word: &str,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let mut best = (2 + word.len().min(24) / 4, None);
        let mut costs = Vec::new();
        for name in names {
            if name.len().abs_diff(word.len()) < best.0 && word.len() <= MAX_NAME_LENGTH {
                let distance = edit_distance(word, name, &mut costs);
                best = if distance < best.0 { (distance, Some(name)) } else { best };
            }
        }
        match best.1 {
            Some(name) => self.suggesting(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// Moves a fault that was found in one line to that line's place in the whole text.
    pub(super) fn in_line(mut self, line: usize, start: usize) -> Self {
        self.0.line = line;
        self.0.span = start + self.0.span.start..start + self.0.span.end;
        self
    }
}

/// Longer words are no typos, and would be slow to compare.
const MAX_NAME_LENGTH: usize = 64;

/// Levenshtein's distance, whatever the letter case.
fn edit_distance(word: &str, name: &str, costs: &mut Vec<usize>) -> usize {
    costs.clear();
    costs.extend(0..=name.len());
    for (row, letter) in word.bytes().enumerate() {
        let mut diagonal = core::mem::replace(&mut costs[0], row + 1);
        for (column, other) in name.bytes().enumerate() {
            let replaced = diagonal + usize::from(!letter.eq_ignore_ascii_case(&other));
            diagonal = costs[column + 1];
            costs[column + 1] = replaced.min(diagonal + 1).min(costs[column] + 1);
        }
    }
    costs[name.len()]
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line(), self.message())?;
        self.suggestion().map_or(Ok(()), |suggestion| write!(f, "; {suggestion}"))
    }
}

impl core::error::Error for ParseError {}

/// Every fault in a program's text, in order of lines. There is at least one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseErrors(pub(super) Vec<ParseError>);

impl ParseErrors {
    /// The earliest fault.
    pub fn first(&self) -> &ParseError {
        &self.0[0]
    }

    /// All of them.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &ParseError> + Clone {
        self.0.iter()
    }
}

impl fmt::Display for ParseErrors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.first().fmt(f)?;
        self.iter().skip(1).try_for_each(|error| write!(f, "\n{error}"))
    }
}

impl core::error::Error for ParseErrors {}
