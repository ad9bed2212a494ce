//! The corpus's modules, run on seeded inputs in the reference interpreter and in the emulator.
//!
//! The inputs are made up, so a module may race, access a buffer out of bounds, or branch on a
//! value that Vulkan does not define. Such a run proves nothing, and the next kind of inputs is
//! tried.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{anyhow, ensure};
use lanefold::{Options, Scheme, Target, WaveSize};
use lanefold_amber::{Run, Script};
use lanefold_oracle::{Case, Outcome, Stop, interpret, script};
use rayon::prelude::*;

use super::Arguments;
use crate::tools::{files, one_thread, workspace};

/// The steps that one run may take in all its lanes.
const STEPS: usize = 10_000_000;

/// An outcome that shows this many bytes ends the search for a better one.
const ENOUGH_BYTES: usize = 64;

/// The share of the modules that must be compared.
const LEAST_PERCENT: usize = 85;

/// The modules of the project's corpus that cannot be compared: a path, `: ` and the reason on each line.
const PINNED: &str = include_str!("not_compared.txt");

enum Verdict {
    /// With the number of bytes that the shader changed to something known.
    Agrees(usize),
    Differs(String),
    NotCompared(String),
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let folder = arguments.corpus()?;
    let modules = files(folder, "spv")?;
    let verdicts = modules
        .par_iter()
        .enumerate()
        .map(|(index, path)| check(index, path, arguments.exhaustive));
    let (mut compared, mut bytes, mut failed) = (0, 0, 0);
    let mut reasons = BTreeMap::new();
    for (path, verdict) in modules.iter().zip(verdicts.collect::<anyhow::Result<Vec<_>>>()?) {
        let reason = reasons.entry(relative(folder, path)).or_default();
        match verdict {
            Verdict::Agrees(known) => (compared, bytes) = (compared + 1, bytes + known),
            Verdict::Differs(how) => {
                (compared, failed) = (compared + 1, failed + 1);
                println!("FAIL {}: {how}", path.display());
            }
            Verdict::NotCompared(why) => *reason = Some(why),
        }
    }
    left_out(&reasons).for_each(|line| println!("not compared: {line}"));
    println!(
        "{compared} of {} modules compared, in {bytes} bytes of results; {failed} differ",
        modules.len()
    );
    ensure!(failed == 0, "{failed} modules are compiled wrong");
    ensure!(100 * compared >= LEAST_PERCENT * modules.len().max(1), "too few could be compared");
    check_pinned(&reasons, PINNED)
}

/// Each module by its path in the folder, with the reason if it was not compared.
type Reasons = BTreeMap<String, Option<String>>;

fn left_out(reasons: &Reasons) -> impl Iterator<Item = String> {
    reasons.iter().filter_map(|(module, why)| Some(format!("{module}: {}", why.as_ref()?)))
}

/// Demands that exactly the `pinned` modules were left out, if the folder is the corpus. It is if it
/// holds any of them.
fn check_pinned(reasons: &Reasons, pinned: &str) -> anyhow::Result<()> {
    let mut modules = pinned.lines().filter_map(|line| Some(line.split_once(": ")?.0));
    if !modules.any(|module| reasons.contains_key(module)) {
        return Ok(());
    }
    let pinned: BTreeSet<_> = pinned.lines().map(str::to_owned).collect();
    let found: BTreeSet<_> = left_out(reasons).collect();
    let gone = pinned.difference(&found).map(|line| format!("\n- {line}"));
    let new = found.difference(&pinned).map(|line| format!("\n+ {line}"));
    let changes: String = gone.chain(new).collect();
    ensure!(
        changes.is_empty(),
        "the modules left out are not those of xtask/src/cross_check/not_compared.txt:{changes}"
    );
    Ok(())
}

/// The path of a module in its folder, with the same separator on every system.
fn relative(folder: &Path, path: &Path) -> String {
    let parts = path.strip_prefix(folder).unwrap_or(path).iter();
    parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

fn name(path: &Path) -> String {
    path.file_stem().unwrap_or_default().display().to_string()
}

/// Runs a module on one configuration, or on all that have its wave size.
fn check(index: usize, path: &Path, exhaustive: bool) -> anyhow::Result<Verdict> {
    let words = lanefold::spirv_words(&std::fs::read(path)?)?;
    let configurations: Vec<_> = Target::configurations().collect();
    let assigned = configurations[index % configurations.len()];
    // Some modules are specialized for subgroups of 64.
    let found = best_case(&words, assigned.1).map(|it| (it, assigned.1));
    let found = found.or_else(|why| match assigned.1 {
        WaveSize::Wave64 => Err(why),
        _ => best_case(&words, WaveSize::Wave64).map(|it| (it, WaveSize::Wave64)),
    });
    let ((case, outcome), wave) = match found {
        Ok(found) => found,
        Err(why) => return Ok(Verdict::NotCompared(why)),
    };
    let text = script(&name(path), &case, &outcome);
    let script = Script::parse(&text)?.translate(|_| Err(anyhow!("the module is SPIR-V")))?;
    let (scheme, flag) = [(Scheme::Restore, "restore"), (Scheme::Rejoin, "rejoin")]
        [index / configurations.len() % 2];
    for (target, _) in
        configurations.into_iter().filter(|it| it.1 == wave && (exhaustive || it.0 == assigned.0))
    {
        let options = Options::new(target).wave(wave).exec_masks(scheme);
        if let Some(failure) =
            Run::with_device(&script, &options, one_thread)?.execute().failures.first()
        {
            let saved = workspace().join(format!("target/{}.amber", name(path)));
            std::fs::write(&saved, &text)?;
            let flags = format!("--target {target} --wave {} --exec-masks {flag}", wave.lanes());
            return Ok(Verdict::Differs(format!(
                "{failure}\n  lanefold run {} {flags}",
                saved.display()
            )));
        }
    }
    Ok(Verdict::Agrees(outcome.known_changes(&case)))
}

/// The seeded case that shows the most, or why the first shows nothing.
fn best_case(words: &[u32], wave: WaveSize) -> Result<(Case, Outcome), String> {
    let (mut best, mut most, mut first_stop) = (None, 0, None);
    for seed in 0..Case::KINDS_OF_INPUT {
        let case = Case::seeded(words, seed).map_err(|stop| stop.to_string())?;
        match interpret(&case, wave.lanes(), STEPS) {
            Ok(outcome) if outcome.known_changes(&case) > most => {
                most = outcome.known_changes(&case);
                best = Some((case, outcome));
            }
            Ok(_) => {}
            Err(stop @ Stop::Unsupported(_)) => return Err(stop.to_string()),
            Err(stop) => _ = first_stop.get_or_insert(stop),
        }
        if most >= ENOUGH_BYTES {
            break;
        }
    }
    best.ok_or_else(|| {
        first_stop.map_or("it writes nothing that is known".to_owned(), |stop| stop.to_string())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_module_of_the_corpus_joins_or_leaves_the_list_unseen() {
        let passes = |modules: &[(&str, Option<&str>)]| {
            let reasons = modules.iter().map(|&(name, why)| (name.into(), why.map(Into::into)));
            check_pinned(&reasons.collect(), "a/x.spv: it races\r\n").is_ok()
        };
        let races = Some("it races");
        assert!(passes(&[("a/x.spv", races), ("a/y.spv", None)]));
        assert!(!passes(&[("a/x.spv", races), ("a/y.spv", races)]));
        assert!(!passes(&[("a/x.spv", None), ("a/y.spv", None)]));
        assert!(!passes(&[("a/x.spv", Some("the steps ran out"))]));
        assert!(passes(&[("other.spv", races)]));
    }
}
