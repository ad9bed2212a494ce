//! Finds every form of every opcode, and one plain line that assembles to it: its seed.
//!
//! The disassembler is walked through each value of each opcode field. Its lines, and those lines
//! under the other suffixes, then go to the assembler, whose bytes say which form each one is.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use lanefold_isa::Target;

use super::formats::Format;
use super::line::Line;
use super::llvm::{Answer, BatchAssembler, Llvm};
use super::patterns::{major, unlisted_like};

/// The modifiers that some form cannot do without. All others are dropped from a seed.
const NEEDED: [&str; 7] = ["lds", "gds", "glc", "sc0", "th", "dmask", "dim"];

/// Follows each walked instruction, for those that always take a literal.
const LITERAL: u32 = 0x1234;

/// One form of an opcode.
pub(super) struct Seed {
    /// What was assembled.
    pub line: Line,
    /// How `llvm-mc` prints it.
    pub printed_line: Line,
    pub answer: Answer,
    pub format: Format,
}

/// The words of an instruction whose format has `count` of them.
pub(super) fn to_words(bits: u128, count: usize) -> Vec<u32> {
    (0..count).map(|word| (bits >> (32 * word)) as u32).collect()
}

/// What the disassembler makes of each value of each opcode field.
pub(super) fn walk(llvm: Llvm) -> Result<Vec<Answer>> {
    let mut runs = Vec::new();
    for format in Format::all(llvm.target) {
        for number in 0..1 << format.opcode.0.len() {
            for fill in &format.fills {
                let bits = u128::from(format.prefix_bits()) | format.opcode.place(number) | fill;
                let mut words = to_words(bits, format.words);
                if matches!(format.encoding, "Sop2" | "Sopk" | "Vop2" | "Vopd") {
                    words.push(LITERAL);
                }
                runs.push(words);
            }
        }
    }
    let answers = llvm.disassemble(&runs)?.into_iter().flatten();
    Ok(answers.filter(|answer| !answer.text.contains("/*")).collect())
}

/// The seeds of a target, among the lines of a walk through it or through later chips.
pub(super) fn seeds(llvm: Llvm, walked: &[Answer]) -> Result<Vec<Seed>> {
    let singles = walked.iter().filter(|answer| !answer.text.contains("::"));
    let mut known = BTreeSet::new();
    let mut lines: Vec<Line> =
        singles.flat_map(|answer| variants(llvm.target, plain(&answer.text))).collect();
    lines.retain(|line| known.insert(line.to_string()));
    // Probes must be free to put a scalar in any source, so seeds have as few as they can.
    lines.sort_by_cached_key(|line| {
        let count = |start| line.operands.iter().filter(|it| it.starts_with(start)).count();
        let scalars = if line.mnemonic.starts_with("v_") { count("s") } else { 0 };
        (line.modifiers.len(), count("null"), scalars)
    });
    BatchAssembler::run_batched(llvm, |assembler| {
        let mut seeds = BTreeMap::new();
        for line in &lines {
            let Some(answer) = assembler.ask(line.to_string()) else { continue };
            let Some(format) = Format::of(llvm.target, answer.bits()) else { continue };
            let (printed_line, format) =
                (Line::parse(&answer.text), format.extended(answer.bits()));
            if printed_line.mnemonic == line.mnemonic
                && printed_line.operands.len() == line.operands.len()
            {
                let key = (
                    printed_line.mnemonic.clone(),
                    format.encoding,
                    shape(&printed_line, &format),
                    answer.words.len(),
                );
                seeds.entry(key).or_insert(Seed {
                    line: line.clone(),
                    printed_line,
                    answer,
                    format,
                });
            }
        }
        seeds.into_values().collect()
    })
}

fn plain(text: &str) -> Line {
    let mut line = Line::parse(text);
    let is_scalar = line.mnemonic.starts_with("s_");
    line.modifiers.retain(|modifier| {
        let name = modifier.split(':').next().unwrap_or(modifier);
        NEEDED.contains(&name) || is_scalar && name == "offset"
    });
    line
}

/// The line, and the others that may exist where it does.
fn variants(target: Target, line: Line) -> Vec<Line> {
    let mut lines = vec![line.clone()];
    if major(target) < 8 {
        let renamed = unlisted_like(target, &line.mnemonic);
        lines.extend(renamed.map(|mnemonic| Line { mnemonic, ..line.clone() }));
        if line.mnemonic.contains("s_") && line.operands.last().is_some_and(|last| last == "0x0") {
            lines.push(line.with_operand(line.operands.len() - 1, "0x10000"));
        }
    }
    if !line.mnemonic.starts_with("v_") {
        return lines;
    }
    let (quad, eight) = ("quad_perm:[0,0,0,0]", "dpp8:[0,0,0,0,0,0,0,0]");
    let endings: &[(&str, &str)] = match (major(target), line.suffix) {
        (..8, _) => &[("_e32", ""), ("_e64", "")],
        (8 | 9, "_e32" | "") => {
            &[("_e64", ""), ("_sdwa", ""), ("_dpp", quad), ("_dpp", "row_newbcast:0")]
        }
        (10, "_e32" | "") => &[("_e64", ""), ("_sdwa", ""), ("_dpp", quad), ("_dpp", eight)],
        (..11, _) => &[],
        (_, "_e32") => &[("_dpp", quad), ("_dpp", eight)],
        _ => &[
            ("_e64", ""),
            ("_dpp", quad),
            ("_dpp", eight),
            ("_e64_dpp", quad),
            ("_e64_dpp", eight),
        ],
    };
    let ended = lines.iter().flat_map(|line| {
        endings.iter().map(|&(suffix, modifier)| {
            let modifiers = modifier.split_whitespace().map(str::to_owned).collect();
            Line { suffix, modifiers, ..line.clone() }
        })
    });
    lines.iter().cloned().chain(ended).collect()
}

/// What tells apart the forms of one opcode in one encoding. Sorting by it puts first the forms
/// that are special cases of others, which is the order in which to try them.
fn shape(line: &Line, format: &Format) -> (usize, Vec<bool>, bool, bool) {
    let addresses =
        if matches!(format.encoding, "Smem" | "Flat") { &line.operands[..] } else { &[] };
    let registers = addresses.iter().rev().map(|it| it != "off" && !it.starts_with("0x")).collect();
    let has = |name| line.modifier(name).is_some();
    (line.operands.len(), registers, has("offset"), has("lds"))
}
