//! Picks the answers of `llvm-mc` that `lanefold-isa` keeps as a test.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;
use lanefold_isa::Isa;

use super::compare::Comparison;
use super::llvm::Llvm;

/// How many instructions are kept of each encoding, and how many refused lines.
const PER_ENCODING: usize = 5;
const REFUSED: usize = 30;

const HEADING: &str = "\
# What llvm-mc-22 gives for each line: its words, or nothing if it refuses the line.
# Written by `cargo xtask isa-sample`.
";

pub(super) fn sample(comparisons: &[(Llvm, Comparison)]) -> Result<String> {
    let mut out = HEADING.to_owned();
    for (Llvm { target, wave }, comparison) in comparisons {
        writeln!(out, "\n{target} {}", wave.lanes())?;
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for answer in &comparison.agreed {
            let decoded = Isa::new(*target, *wave).decode(&answer.words).ok();
            groups
                .entry(decoded.and_then(|it| Some(it.0.encoding()? as u8)))
                .or_default()
                .push(answer);
        }
        for (encoding, answers) in groups {
            let count = if encoding.is_some() { PER_ENCODING } else { REFUSED };
            for answer in answers.iter().step_by(answers.len().div_ceil(count)) {
                let words: String =
                    answer.words.iter().map(|word| format!("{word:08x} ")).collect();
                writeln!(out, "{words}= {}", answer.text)?;
            }
        }
    }
    Ok(out)
}
