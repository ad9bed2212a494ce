//! Assembles a whole source file: lines, comments, labels and directives.

use alloc::collections::BTreeMap;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::ops::Range;

use super::cursor::{Cursor, Parsed};
use super::directive;
use super::error::{ParseError, ParseErrors};
use super::parse::Statement;
use crate::isa::Isa;
use crate::program::{Label, Program, ProgramError};

/// A text with so many faults is no assembly for this target, and is not read to its end.
const MAX_ERRORS: usize = 1000;

impl Isa {
    /// Assembles a program in LLVM's syntax, or reports every line that is at fault.
    ///
    /// The text may have labels, `.long` data, `.p2align`, comments (`;`, `//`, `/* */`, and `#` at the start
    /// of a line), a byte-order mark, CRLF line ends, and any letter case. Only in labels does the
    /// case matter.
    pub fn assemble(self, source: &str) -> Result<Vec<u32>, ParseErrors> {
        let mut assembler = Assembler {
            isa: self,
            source,
            program: Program::new(self),
            labels: BTreeMap::new(),
            branches: Vec::new(),
        };
        let mut errors = Vec::new();
        let (mut code, mut open_comment) = (String::new(), None);
        let text = source.strip_prefix('\u{feff}').unwrap_or(source);
        let mut location = Location { line: 1, start: source.len() - text.len() };
        for line in text.split(['\n', '\r']) {
            strip_comments(line, location, &mut open_comment, &mut code);
            if let Err(error) = assembler.line(Cursor::new(&code), location) {
                errors.push(error.in_line(location.line, location.start));
            }
            if errors.len() == MAX_ERRORS {
                let error = ParseError::new(0..0, "there are too many errors to go on");
                let error = error.suggesting("check that this is assembly, and for this target");
                errors.push(error.in_line(location.line, location.start));
                return Err(ParseErrors(errors));
            }
            // The empty piece between a CR and its LF has the number of the line before.
            let end = location.start + line.len();
            let goes_on = source[end..].starts_with("\r\n");
            location = Location { line: location.line + usize::from(!goes_on), start: end + 1 };
        }
        errors.extend(open_comment.map(|Location { line, start }| {
            ParseError::new(0..2, "this comment never ends")
                .suggesting("close it with `*/`")
                .in_line(line, start)
        }));
        assembler.finish(errors)
    }
}

/// A line's number, and a byte's position in the whole text.
#[derive(Clone, Copy)]
struct Location {
    line: usize,
    start: usize,
}

/// Copies a line to `code` in lower case, with its comments blanked out or cut off, so that all
/// else keeps its position.
fn strip_comments(
    line: &str,
    location: Location,
    open_comment: &mut Option<Location>,
    code: &mut String,
) {
    code.clear();
    // A scan that cannot end early is one that the compiler turns into vector instructions.
    let has_sign = line.bytes().fold(false, |has, byte| has | starts_comment(byte));
    if !has_sign && open_comment.is_none() {
        code.push_str(line);
        return code.make_ascii_lowercase();
    }
    let mut rest = line;
    loop {
        if open_comment.is_some() {
            let Some(end) = rest.find("*/") else { return };
            code.extend(core::iter::repeat_n(' ', end + 2));
            (rest, *open_comment) = (&rest[end + 2..], None);
        }
        let (before, after) =
            rest.split_at(rest.bytes().position(starts_comment).unwrap_or(rest.len()));
        let start = code.len();
        code.push_str(before);
        code[start..].make_ascii_lowercase();
        match after.as_bytes() {
            [b'/', b'*', ..] => {
                *open_comment = Some(Location { start: location.start + code.len(), ..location });
                code.push_str("  ");
                rest = &after[2..];
            }
            [] | [b';', ..] | [b'/', b'/', ..] => return,
            [b'#', ..] if code.trim_start().is_empty() => return,
            // Nothing else takes this sign, so the line is at fault whatever follows.
            _ => return code.push_str(&after[..1]),
        }
    }
}

fn starts_comment(byte: u8) -> bool {
    matches!(byte, b';' | b'/' | b'#')
}

struct Assembler<'a> {
    isa: Isa,
    source: &'a str,
    program: Program,
    labels: BTreeMap<&'a str, (Label, bool)>,
    /// For each branch to a label, its line and the label's place in the whole text.
    branches: Vec<(usize, Range<usize>)>,
}

impl Assembler<'_> {
    fn line(&mut self, mut cursor: Cursor, location: Location) -> Parsed<()> {
        let in_source = |span: Range<usize>| location.start + span.start..location.start + span.end;
        loop {
            let mut ahead = cursor;
            ahead.word();
            let name = ahead.since(cursor.position);
            if name.is_empty() || !ahead.eat(":") {
                break;
            }
            let label = self.label(in_source(name.clone()), true);
            let twice = |_| {
                ParseError::new(name, "this label is defined twice")
                    .suggesting("rename one of them")
            };
            self.program.bind(label).map_err(twice)?;
            cursor = ahead;
        }
        match cursor.peek() {
            None => Ok(()),
            Some(b'.') => directive::apply(&mut self.program, self.isa.target(), cursor),
            Some(_) => {
                let statement = Statement::parse(self.isa, &mut cursor)?;
                self.program
                    .push(&statement.instruction)
                    .map_err(|error| statement.diagnose(self.isa, error))?;
                if let Some(name) = statement.label.map(in_source) {
                    let label = self.label(name.clone(), false);
                    self.program.set_last_branch_target(label);
                    self.branches.push((location.line, name));
                }
                Ok(())
            }
        }
    }

    fn label(&mut self, name: Range<usize>, defines: bool) -> Label {
        let entry =
            self.labels.entry(&self.source[name]).or_insert_with(|| (self.program.label(), false));
        entry.1 |= defines;
        entry.0
    }

    fn finish(self, mut errors: Vec<ParseError>) -> Result<Vec<u32>, ParseErrors> {
        let faults = match self.program.finish_or_list_errors() {
            Ok(words) if errors.is_empty() => return Ok(words),
            outcome => outcome.err().unwrap_or_default(),
        };
        for (branch, fault) in faults.into_iter().take(MAX_ERRORS) {
            let (line, name) = self.branches[branch].clone();
            let error = match fault {
                ProgramError::Unbound(_) => {
                    let defined = self
                        .labels
                        .iter()
                        .take(MAX_COMPARED_LABELS)
                        .filter(|it| it.1.1)
                        .map(|it| *it.0);
                    let error = ParseError::new(name.clone(), "this label is never defined");
                    error
                        .suggesting("define it with `name:`")
                        .or_nearest(&self.source[name], defined)
                }
                _ => ParseError::new(name, fault.to_string())
                    .suggesting("jump with s_setpc_b64 instead"),
            };
            errors.push(error.in_line(line, 0));
        }
        errors.sort_by_key(ParseError::line);
        Err(ParseErrors(errors))
    }
}

/// Keeps a file with very many labels, all of them mistyped, from taking quadratic time.
const MAX_COMPARED_LABELS: usize = 1000;
