//! The listing, with modes, kinds of branch and source lines.

use std::collections::HashMap;

use lanefold::{Explanation, Note};
use lanefold_cfg::Loops;
use lanefold_ir::Mode;
use maud::{Markup, html};

use super::graph::describe;
use super::rows::{Role, Row};

/// Longer source lines are cut, since each can stand beside many instructions.
const MAX_SOURCE_CHARS: usize = 160;

pub(super) fn render(explanation: &Explanation, rows: &[Row]) -> Markup {
    let loops = Loops::of(explanation.flow());
    let has_modes = rows.iter().any(|row| row.note.mode().is_some());
    let mut source = Source { explanation, lines: HashMap::new(), shown: None };
    html! {
        p.legend {
            @if has_modes {
                span { span.tag.wqm { "WQM" } "helper lanes run too" }
                span { span.tag.exact { "exact" } "only live lanes" }
            } @else {
                span { "No helper lanes: all code is exact." }
            }
            span { span.tag.divergent { "divergent" } "tests exec" }
            span { span.tag.uniform { "uniform" } "tests scc or vcc" }
        }
        @for rows in rows.chunk_by(|a, b| a.note.block() == b.note.block()) {
            @let block = rows[0].note.block();
            div.block style={ "--rows:" (rows.len()) } {
                h3 { (block) small { (describe(explanation.flow(), &loops, block)) } }
                @for row in rows { (render_row(row, source.beside(row.note))) }
            }
        }
    }
}

fn render_row(row: &Row, source: Markup) -> Markup {
    let (mnemonic, operands) = row.text.split_once(' ').unwrap_or((&row.text, ""));
    let class = match row.role {
        Role::Scalar => "scalar",
        Role::Vector => "vector",
        Role::Memory => "memory",
        Role::Wait => "wait",
        Role::Jump | Role::UniformBranch | Role::DivergentBranch => "branch",
    };
    html! {
        div.row id={ "at" (row.offset) } {
            span.offset { (format!("{:04x}", row.offset)) }
            span {
                @match row.note.mode().filter(|_| row.role.needs_exec_mask()) {
                    Some(Mode::Wqm) => span.tag.wqm { "WQM" },
                    Some(Mode::Exact) => span.tag.exact { "exact" },
                    _ => {}
                }
            }
            code {
                b class=(class) { (mnemonic) } " "
                @match row.target {
                    Some(target) => a href={ "#at" (target) } { (format!("{target:04x}")) },
                    None => (operands),
                }
                @match row.role {
                    Role::UniformBranch => { " " span.tag.uniform { "uniform" } }
                    Role::DivergentBranch => { " " span.tag.divergent { "divergent" } }
                    _ => {}
                }
            }
            span.source { (source) }
        }
    }
}

/// Shows a source line where it differs from the one shown last.
struct Source<'a> {
    explanation: &'a Explanation,
    lines: HashMap<&'a str, Vec<&'a str>>,
    shown: Option<(&'a str, u32)>,
}

impl Source<'_> {
    fn beside(&mut self, note: Note) -> Markup {
        let Some((file, number)) = self.explanation.source(note) else { return html! {} };
        if self.shown.replace((file.path(), number)) == Some((file.path(), number)) {
            return html! {};
        }
        let lines = self
            .lines
            .entry(file.path())
            .or_insert_with(|| file.text().unwrap_or_default().lines().collect());
        let line = (number as usize).checked_sub(1).and_then(|index| lines.get(index));
        let text = line.map_or(file.path(), |line| line.trim());
        html! {
            span.number title=(file.path()) { (number) }
            (text.chars().take(MAX_SOURCE_CHARS).collect::<String>())
        }
    }
}
