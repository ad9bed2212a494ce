//! Derives the tables of `lanefold-isa` from `llvm-mc`.
//!
//! [`walk`](super::walk) finds each form of each opcode. [`slots`](super::slots) and
//! [`fields`](super::fields) then change one operand or modifier of it at a time, and see what the
//! assembler accepts and which bits move. [`write`](super::write) merges all targets.

use std::collections::HashSet;

use anyhow::{Context, Result};
use lanefold_isa::{Target, WaveSize};
use rayon::prelude::*;

use super::formats::Format;
use super::forms::forms;
use super::llvm::{Answer, Llvm};
use super::patterns::major;
use super::symbols::symbols;
use super::walk::{Seed, seeds, walk};
use super::write::Findings;

/// A chip for each instruction set. Any other chip has the first set of its generation, unless
/// `lanefold-isa` lists it as sharing another's.
const SETS: [&str; 18] = [
    "gfx600", "gfx700", "gfx803", "gfx810", "gfx900", "gfx904", "gfx906", "gfx908", "gfx90a",
    "gfx942", "gfx950", "gfx1010", "gfx1011", "gfx1013", "gfx1030", "gfx1100", "gfx1150",
    "gfx1200",
];

/// What `llvm-mc` shows of every instruction set.
pub(super) fn all() -> Result<Vec<Findings>> {
    SETS.par_iter().with_max_len(1).map(|name| findings(name)).collect()
}

pub(super) fn findings(name: &str) -> Result<Findings> {
    let target = Target::from_name(name).with_context(|| format!("no target {name}"))?;
    let llvm = narrowest(target);
    let walked = walk_like(target)?;
    let seeds = seeds(llvm, &walked)?;
    let forms = forms(llvm, &seeds, &walked)?;
    Ok(Findings {
        target,
        forms,
        symbols: symbols(llvm)?,
        examples: examples(target, seeds, walked),
    })
}

/// An instruction of each form, and of each opcode that only the disassembler knows.
pub(super) fn examples(target: Target, seeds: Vec<Seed>, mut walked: Vec<Answer>) -> Vec<Answer> {
    let opcode = |it: &Answer| {
        Format::of(target, it.bits()).map(|format| (format.index, format.opcode.read(it.bits())))
    };
    let seeded: HashSet<_> = seeds.iter().map(|seed| opcode(&seed.answer)).collect();
    walked.retain(|answer| major(target) >= 8 && !seeded.contains(&opcode(answer)));
    seeds.into_iter().map(|seed| seed.answer).chain(walked).collect()
}

/// A walk through a target's opcodes or, if `llvm-mc` cannot disassemble it, through the chips
/// that have the most in common with it.
pub(super) fn walk_like(target: Target) -> Result<Vec<Answer>> {
    if major(target) >= 8 {
        return walk(narrowest(target));
    }
    let later = [Target::GFX803, Target::GFX1010]
        .map(|target| walk(Llvm { target, wave: WaveSize::Wave64 }));
    Ok(later.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

pub(super) fn narrowest(target: Target) -> Llvm {
    let wave = if target.supports(WaveSize::Wave32) { WaveSize::Wave32 } else { WaveSize::Wave64 };
    Llvm { target, wave }
}
