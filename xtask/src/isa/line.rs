//! A line of `llvm-mc`'s assembly, taken apart so that one piece can be changed.

use std::fmt;

/// Longest first, so that the first that matches is the whole suffix.
const SUFFIXES: [&str; 5] = ["_e64_dpp", "_e32", "_e64", "_dpp", "_sdwa"];

/// The modifiers that may follow a mnemonic at once.
const FIRST_MODIFIERS: [&str; 13] = [
    "gds",
    "glc",
    "lds",
    "sc0",
    "sc1",
    "th",
    "nv",
    "scale_offset",
    "scope",
    "offset",
    "quad_perm",
    "dpp8",
    "row_newbcast",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Line {
    pub mnemonic: String,
    pub suffix: &'static str,
    pub operands: Vec<String>,
    pub modifiers: Vec<String>,
}

impl Line {
    pub(super) fn parse(text: &str) -> Self {
        let (name, rest) = text.split_once(' ').unwrap_or((text, ""));
        let suffix = SUFFIXES.into_iter().find(|&suffix| name.ends_with(suffix)).unwrap_or("");
        let mut line = Self {
            mnemonic: name[..name.len() - suffix.len()].to_owned(),
            suffix,
            operands: Vec::new(),
            modifiers: Vec::new(),
        };
        // A wait's counters are one operand, though spaces separate them.
        if ["cnt(", "depctr_", "instid"].iter().any(|name| rest.contains(name)) {
            line.operands.push(rest.to_owned());
            return line;
        }
        let mut expects_operand = !rest.split(' ').next().is_some_and(is_modifier);
        for word in split_outside_brackets(rest) {
            if expects_operand {
                expects_operand =
                    word.ends_with(',') || line.is_export() && line.operands.is_empty();
                line.operands.push(word.trim_end_matches(',').to_owned());
            } else {
                line.modifiers.push(word.to_owned());
            }
        }
        line
    }

    pub(super) fn with_operand(&self, index: usize, text: impl Into<String>) -> Self {
        let mut line = self.clone();
        line.operands[index] = text.into();
        line
    }

    /// What follows the colon of a modifier, which is nothing for a flag.
    pub(super) fn modifier(&self, name: &str) -> Option<&str> {
        let mut parts = self.modifiers.iter().map(|it| it.split_once(':').unwrap_or((it, "")));
        parts.find(|part| part.0 == name).map(|part| part.1)
    }

    fn is_export(&self) -> bool {
        self.mnemonic.starts_with("exp")
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut operands = self.operands.join(", ");
        if self.is_export() {
            operands = operands.replacen(',', "", 1);
        }
        write!(f, "{}{} {operands} {}", self.mnemonic, self.suffix, self.modifiers.join(" "))
    }
}

/// Whether the first word after a mnemonic is a modifier, as it is when there are no operands.
fn is_modifier(word: &str) -> bool {
    let name = word.split([':', '[']).next().unwrap_or(word);
    FIRST_MODIFIERS.contains(&name)
}

fn split_outside_brackets(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let words = text.split(move |letter| {
        depth += i32::from("[(".contains(letter)) - i32::from("])".contains(letter));
        letter == ' ' && depth == 0
    });
    words.filter(|word| !word.is_empty())
}

/// An operand that names numbered registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Registers {
    pub file: char,
    pub first: u32,
    pub count: u32,
    pub half: &'static str,
}

impl Registers {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let file = text.chars().next().filter(|&file| "sva".contains(file))?;
        let half = [".l", ".h"].into_iter().find(|&half| text.ends_with(half)).unwrap_or("");
        let numbers = text[1..text.len() - half.len()].trim_matches(['[', ']']);
        let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
        let (first, last): (u32, u32) = (first.parse().ok()?, last.parse().ok()?);
        Some(Self { file, first, count: last + 1 - first, half })
    }
}

impl From<Registers> for String {
    fn from(Registers { file, first, count, half }: Registers) -> Self {
        match count {
            1 => format!("{file}{first}{half}"),
            _ => format!("{file}[{first}:{}]", first + count - 1),
        }
    }
}
