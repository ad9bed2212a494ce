//! Every module of the corpus, compiled for every chip at each of its wave sizes. The emulator
//! judges the metadata and every path of the code by the table of `docs/hardware-rules.md`.
//!
//! With `--exhaustive` it also says what each workaround costs, by compiling without it.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use lanefold::{Compiler, Options, Target, WaveSize};
use lanefold_emu::Device;
use lanefold_isa::Quirk;
use rayon::prelude::*;

use super::Arguments;
use super::corpus::{can_run, modules};

type Module = (PathBuf, Vec<u32>);

/// What the corpus comes to on one configuration.
struct Verdict {
    instructions: i64,
    violations: Vec<anyhow::Error>,
}

pub(super) fn run(arguments: &Arguments) -> Result<()> {
    let modules = modules(arguments.corpus()?)?;
    let configurations = every_configuration();
    let failures = configurations.par_iter().map(|&(target, wave)| {
        let Verdict { violations, .. } = judge(target, wave, &modules);
        violations.iter().for_each(|violation| println!("FAIL {target} {wave}: {violation:#}"));
        violations.len()
    });
    let failed: usize = failures.sum();
    ensure!(failed == 0, "{failed} listings break a rule");
    println!("{} modules keep the rules on {} configurations", modules.len(), configurations.len());
    if arguments.exhaustive {
        Target::configurations().for_each(|(target, wave)| print_costs(target, wave, &modules));
    }
    Ok(())
}

fn every_configuration() -> Vec<(Target, WaveSize)> {
    let all = Target::all()
        .flat_map(|target| [WaveSize::Wave32, WaveSize::Wave64].map(|it| (target, it)));
    all.filter(|&(target, wave)| target.supports(wave)).collect()
}

/// The device has all of the chip's quirks, even one that `target` ignores.
fn judge(target: Target, wave: WaveSize, modules: &[Module]) -> Verdict {
    let (mut compiler, options) = (Compiler::new(), Options::new(target).wave(wave));
    let mut instructions = 0;
    let mut check = |module: &[u32]| -> Result<()> {
        let compiled = compiler.compile(module, &options)?;
        instructions += i64::from(compiled.statistics().instructions);
        Ok(Device::new(target.ignoring(None)).load(compiled.object())?.check()?)
    };
    let violations = modules
        .iter()
        .filter(|(_, module)| can_run(target, module))
        .filter_map(|(path, module)| {
            check(module).with_context(|| path.display().to_string()).err()
        })
        .collect();
    Verdict { instructions, violations }
}

fn print_costs(target: Target, wave: WaveSize, modules: &[Module]) {
    let total = judge(target, wave, modules).instructions;
    println!("{target} {wave}: {total} instructions");
    let quirks = Vec::from_iter(Quirk::all().filter(|&quirk| target.has(quirk)));
    let without_workaround =
        quirks.par_iter().map(|&it| (it, judge(target.ignoring(Some(it)), wave, modules)));
    for (quirk, Verdict { instructions, violations }) in without_workaround.collect::<Vec<_>>() {
        let (cost, broken) = (total - instructions, violations.len());
        if cost != 0 || broken != 0 {
            println!("  {quirk:?}: {cost:+} instructions; {broken} listings break it without them");
        }
    }
}
