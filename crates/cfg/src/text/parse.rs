//! Text to functions.

use std::str::FromStr;

use lanefold_ir::{Inst, RegClass, Resources, SyntaxError, Value};
use lanefold_isa::{Target, WaveSize};
use rustc_hash::FxHashMap;

use super::words::{FORMS, MAGIC, MARKERS, TEXT_VERSION, meaning};
use crate::block::{Block, BlockKind, Graph};
use crate::function::Function;

/// Text that is not a function, and the line at fault.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {error}")]
pub struct ParseError {
    line: usize,
    error: SyntaxError,
}

impl ParseError {
    /// The line at fault, counted from one.
    pub fn line(&self) -> usize {
        self.line
    }

    /// What is wrong with it.
    pub fn syntax(&self) -> &SyntaxError {
        &self.error
    }
}

impl FromStr for Function {
    type Err = ParseError;

    /// Reads a function. Only its syntax is checked: [`Function::validate`] does the rest.
    fn from_str(text: &str) -> Result<Self, ParseError> {
        let text = text.trim_start_matches('\u{feff}').to_lowercase();
        let mut lines = (1..)
            .zip(text.lines().map(|line| line.split("//").next().unwrap_or_default().trim()))
            .filter(|(_, line)| !line.is_empty());
        let at = |line| move |error| ParseError { line, error };

        let (number, header) = lines.next().unwrap_or((1, ""));
        let function = read_header(header).map_err(at(number))?;
        let (values, blocks) = Default::default();
        let mut reader = Reader { function, values, blocks, current: None };
        // Blocks and values can be named ahead of their definitions.
        for (number, line) in lines.clone() {
            reader.declare(Line::new(line)).map_err(at(number))?;
        }
        for (number, line) in lines {
            reader.define(Line::new(line)).map_err(at(number))?;
        }
        Ok(reader.function)
    }
}

fn read_header(line: &str) -> Result<Function, SyntaxError> {
    let words: Vec<_> = line.split_whitespace().collect();
    if let [MAGIC, version, ..] = words[..]
        && !version.parse().is_ok_and(|version| (1..=TEXT_VERSION).contains(&version))
    {
        let newest = "version 1, the newest that this lanefold reads";
        return Err(SyntaxError::expected(newest, version));
    }
    let [MAGIC, _, target, wave, form] = words[..] else {
        return Err(SyntaxError::expected(
            "a line like `lanefold-ir 1 gfx1030 wave64 structured`",
            line,
        ));
    };
    let target =
        Target::from_name(target).ok_or_else(|| SyntaxError::expected("a target", target))?;
    let wave =
        (wave.strip_prefix("wave").and_then(|lanes| WaveSize::from_lanes(lanes.parse().ok()?)))
            .filter(|&wave| target.supports(wave))
            .ok_or_else(|| SyntaxError::expected("a wave size that the target has", wave))?;
    let forms = "structured, masked, allocated or lowered";
    let mut function = Function::new(target, wave, Resources::default());
    function.set_form(meaning(&FORMS, form).ok_or_else(|| SyntaxError::expected(forms, form))?);
    Ok(function)
}

enum Line<'a> {
    Resources(&'a str),
    Label { name: &'a str, words: &'a str },
    Inst { inst: &'a str, edges: Option<&'a str> },
}

impl<'a> Line<'a> {
    fn new(line: &'a str) -> Self {
        let (first, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        if first == "resources" {
            Self::Resources(rest)
        } else if let Some(name) = first.strip_suffix(':') {
            Self::Label { name, words: rest }
        } else {
            let (inst, edges) = line.split_once("->").map_or((line, None), |(a, b)| (a, Some(b)));
            Self::Inst { inst, edges }
        }
    }
}

struct Reader<'a> {
    function: Function,
    values: FxHashMap<&'a str, (Value, RegClass)>,
    blocks: FxHashMap<&'a str, Block>,
    current: Option<Block>,
}

impl<'a> Reader<'a> {
    fn declare(&mut self, line: Line<'a>) -> Result<(), SyntaxError> {
        match line {
            Line::Resources(fields) => *self.function.resources_mut() = fields.parse()?,
            Line::Label { name, .. } => {
                if self.blocks.insert(name, self.function.new_block()).is_some() {
                    return Err(SyntaxError::expected("a label that is not taken", name));
                }
            }
            Line::Inst { inst, .. } => {
                for declaration in Inst::declarations(inst) {
                    let (name, class) = declaration?;
                    let new = || (self.function.new_value(class), class);
                    if self.values.entry(name).or_insert_with(new).1 != class {
                        return Err(SyntaxError::expected("a value with one class", name));
                    }
                }
            }
        }
        Ok(())
    }

    fn define(&mut self, line: Line<'_>) -> Result<(), SyntaxError> {
        match line {
            Line::Resources(_) => Ok(()),
            Line::Label { name, words } => {
                let block = *self.current.insert(self.blocks[name]);
                words.split_whitespace().try_for_each(|word| self.describe(block, word))
            }
            Line::Inst { inst, edges } => {
                let block = self.current.ok_or_else(|| SyntaxError::expected("a label", inst))?;
                let inst = Inst::parse(inst, |name: &str| self.values.get(name).copied())?;
                self.function[block].insts_mut().push(inst);
                edges.map_or(Ok(()), |edges| self.connect(block, edges))
            }
        }
    }

    fn describe(&mut self, block: Block, word: &str) -> Result<(), SyntaxError> {
        let data = &mut self.function[block];
        if let Some(marker) = meaning(&MARKERS, word) {
            data.push_marker(marker);
        } else {
            let kind = BlockKind::from_name(&word.to_uppercase());
            let kind =
                kind.ok_or_else(|| SyntaxError::expected("a marker or a kind of block", word))?;
            data.set_kind(data.kind() | kind);
        }
        Ok(())
    }

    fn connect(&mut self, from: Block, edges: &str) -> Result<(), SyntaxError> {
        let (linear, logical) = match edges.split_once('|') {
            Some((linear, rest)) => {
                let logical = rest.trim_start().strip_prefix("lanes");
                (linear, logical.ok_or_else(|| SyntaxError::expected("`lanes`", rest))?)
            }
            None => (edges, edges),
        };
        for (graph, names) in [(Graph::Linear, linear), (Graph::Logical, logical)] {
            for name in names.split_whitespace().filter(|&name| name != "none") {
                let to =
                    self.blocks.get(name).ok_or_else(|| SyntaxError::expected("a label", name))?;
                self.function.add_edge(graph, from, *to);
            }
        }
        Ok(())
    }
}
