//! The instruction set's tasks: deriving the tables of `lanefold-isa` from `llvm-mc`, and checking
//! the crate against it. `docs/isa.md` describes both.

mod compare;
mod derive;
mod fields;
mod formats;
mod forms;
mod line;
mod llvm;
mod patterns;
mod probe;
mod record;
mod samples;
mod slots;
mod symbols;
mod walk;
mod write;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use lanefold_isa::Generation;
use lanefold_isa::Target;
use rayon::prelude::*;

use crate::tools::{Tool, workspace};
use compare::{Comparison, Tally, compare};
pub(crate) use llvm::Llvm;
use write::Findings;

/// The chips that are compared, each at all its wave sizes.
const TARGETS: [Target; 13] = [
    Target::GFX600,
    Target::GFX700,
    Target::GFX803,
    Target::GFX900,
    Target::GFX908,
    Target::GFX90A,
    Target::GFX942,
    Target::GFX950,
    Target::GFX1010,
    Target::GFX1030,
    Target::GFX1100,
    Target::GFX1150,
    Target::GFX1200,
];

/// How many random encodings are tried on each configuration.
const ENCODINGS: usize = 50_000;

/// How many differences of one kind are shown.
const SHOWN: usize = 3;

/// `cargo xtask isa-tables`: writes the generated files anew.
pub(crate) fn write_tables() -> Result<()> {
    Tool::LLVM_MC.require()?;
    for (name, text) in write::files(&derive::all()?)? {
        std::fs::write(table_path(name), text)?;
    }
    Ok(())
}

/// `cargo xtask isa-sample`: records some of `llvm-mc`'s answers, for the tests that run without it.
pub(crate) fn write_sample() -> Result<()> {
    Tool::LLVM_MC.require()?;
    let text = record::sample(&compare_all(&derive::all()?, 10_000, 0)?)?;
    Ok(std::fs::write(workspace().join("crates/isa/tests/recorded.txt"), text)?)
}

/// The `isa` part of the cross-check.
pub(crate) fn check(exhaustive: bool) -> Result<()> {
    let count = if exhaustive { 5 * ENCODINGS } else { ENCODINGS };
    let sets = derive::all()?;
    let mut errors = Vec::new();
    for (name, text) in write::files(&sets)? {
        if !std::fs::read_to_string(table_path(name))?.lines().eq(text.lines()) {
            errors.push(format!("{name} is stale: run `cargo xtask isa-tables`"));
        }
    }
    let seed = fastrand::u64(..);
    println!("seed {seed}; cases that differ, of all cases:");
    for (Llvm { target, wave }, comparison) in compare_all(&sets, count, seed)? {
        let tallies = tallies(&comparison);
        let counts =
            tallies.map(|(name, it, _)| format!("{name} {}/{}", it.differences.len(), it.cases));
        println!("{target:7} {wave}: {}", counts.join(", "));
        for (name, Tally { cases, differences }, allowed) in tallies {
            // LLVM cannot disassemble GFX6 or GFX7.
            let is_impossible = name == "encodings" && target.generation() < Generation::Gfx8;
            if *cases == 0 && !is_impossible {
                errors.push(format!("no {name} were compared on {target} {wave}"));
            }
            if differences.len() * 1000 > cases * allowed {
                differences.iter().take(SHOWN).for_each(|case| println!("  {name}: {case}"));
                errors.push(format!("too many {name} differ on {target} {wave}"));
            }
        }
    }
    ensure!(errors.is_empty(), "{}", errors.join("; "));
    Ok(())
}

/// Each kind of comparison, and how many of a thousand cases may differ.
fn tallies(comparison: &Comparison) -> [(&str, &Tally, usize); 5] {
    [
        ("mnemonics", &comparison.mnemonics, 0),
        ("encodings", &comparison.encodings, 1),
        ("listings", &comparison.listings, 1),
        ("accepted lines", &comparison.accepted, 10),
        ("refused lines", &comparison.refused, 5),
    ]
}

fn compare_all(sets: &[Findings], count: usize, seed: u64) -> Result<Vec<(Llvm, Comparison)>> {
    let sets = sets.iter().filter(|set| TARGETS.contains(&set.target));
    let jobs = sets.flat_map(|set| set.target.wave_sizes().map(move |wave| (set, wave)));
    let jobs = Vec::from_iter(jobs).into_par_iter().with_max_len(1);
    jobs.map(|(set, wave)| {
        let llvm = Llvm { target: set.target, wave };
        Ok((llvm, compare(llvm, &set.examples, count, seed)?))
    })
    .collect()
}

fn table_path(name: &str) -> PathBuf {
    workspace().join("crates/isa/src/tables").join(name)
}
