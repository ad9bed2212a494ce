//! Errors as the user sees them.

use std::fmt;
use std::io::Write;
use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// An error that points into a text.
#[derive(Debug)]
pub(crate) struct Located {
    message: String,
    help: Option<String>,
    path: String,
    /// The number of the line at fault, its text, and the bytes at fault in that.
    line: usize,
    text: String,
    span: Range<usize>,
}

impl Located {
    /// Points at the bytes `span` of `line`, which has the given number, counted from one.
    pub(crate) fn new(
        message: impl fmt::Display,
        path: &Path,
        (number, line): (usize, &str),
        span: Range<usize>,
    ) -> Self {
        let start = line.floor_char_boundary(span.start);
        Self {
            message: message.to_string(),
            help: None,
            path: path.display().to_string(),
            line: number,
            text: line.to_owned(),
            span: start..line.ceil_char_boundary(span.end.max(start)),
        }
    }

    /// Points at `word` in line `number` of `text`, or the whole line if it is not there.
    pub(crate) fn at_word(
        message: impl fmt::Display,
        path: &Path,
        text: &str,
        number: usize,
        word: &str,
    ) -> Self {
        let line = text.lines().nth(number.saturating_sub(1)).unwrap_or_default();
        let found = line.to_ascii_lowercase().find(&word.to_ascii_lowercase());
        let span = found.filter(|_| !word.is_empty()).map(|start| start..start + word.len());
        let whole = line.len() - line.trim_start().len()..line.len();
        Self::new(message, path, (number, line), span.unwrap_or(whole))
    }

    /// Adds what to do about it.
    pub(crate) fn help(self, help: impl fmt::Display) -> Self {
        Self { help: Some(help.to_string()), ..self }
    }

    fn group(&self) -> Group<'_> {
        let snippet = Snippet::source(&self.text)
            .path(&self.path)
            .line_start(self.line)
            .annotation(AnnotationKind::Primary.span(self.span.clone()));
        let group = Level::ERROR.primary_title(&self.message).element(snippet);
        group.elements(self.help.iter().map(|help| Level::HELP.message(help)))
    }
}

impl fmt::Display for Located {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.path, self.line, self.message)
    }
}

impl std::error::Error for Located {}

/// Prints `error` to standard error: in colour on a terminal, unless `NO_COLOR` is set.
pub(crate) fn report(error: &anyhow::Error) {
    let message = format!("{error:#}");
    let plain = || Group::with_title(Level::ERROR.primary_title(&message));
    let group = error.downcast_ref().map_or_else(plain, Located::group);
    // If standard error is closed, the error cannot be reported.
    _ = writeln!(anstream::stderr(), "{}", Renderer::styled().render(&[group]));
}
