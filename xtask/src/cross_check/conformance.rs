//! The Amber scripts of the conformance suite, compiled with validation and run on the emulator.
//!
//! Each runs on all twelve configurations, as do our own in `tests/scripts`, and those in
//! `divergence/` under both exec-mask schemes. Those in `rdna2/` need GFX10.3 or later, and those in
//! `matrices/` matrix cores. One without graphics and images runs on the accelerators too. Most of the
//! time would go to glslang, so what it makes is kept under `target/`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{anyhow, ensure};
use lanefold::isa::{Feature, Generation};
use lanefold::{Options, Scheme, Target, WaveSize};
use lanefold_amber::{Run, Source, Translated};
use lanefold_cli::source;
use rayon::prelude::*;

use super::Arguments;
use super::corpus::can_run;
use crate::tools::{Tool, files, one_thread, workspace};

const SCHEMES: [Scheme; 2] = [Scheme::Restore, Scheme::Rejoin];

type Configuration = (Target, WaveSize, Scheme);

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let cache = Cache::open()?;
    let folders = [arguments.conformance()?, &workspace().join("tests/scripts")];
    let failed = folders.map(|folder| check_folder(folder, &cache));
    let failed = failed.into_iter().sum::<anyhow::Result<usize>>()?;
    ensure!(failed == 0, "{failed} scripts failed");
    Ok(())
}

/// Runs the scripts below a folder, and says how many failed.
fn check_folder(folder: &Path, cache: &Cache) -> anyhow::Result<usize> {
    let scripts = files(folder, "amber")?;
    ensure!(!scripts.is_empty(), "{} holds no script", folder.display());
    let jobs = scripts.iter().enumerate().par_bridge();
    let results = jobs.map(|(index, path)| {
        let mut configurations = configurations_for(index, path);
        let failures = check(path, &mut configurations, cache);
        failures.iter().for_each(|failure| println!("FAIL {}: {failure}", path.display()));
        let is_compute = configurations.iter().any(|it| it.0.has(Feature::Accumulators));
        [configurations.len(), is_compute.into(), (!failures.is_empty()).into()]
    });
    let [runs, compute, failed] =
        results.reduce(|| [0; 3], |a, b| std::array::from_fn(|it| a[it] + b[it]));
    let (passed, total) = (scripts.len() - failed, scripts.len());
    println!("{}: {passed} of {total} scripts passed, in {runs} runs", folder.display());
    println!("  {compute} of them ran on the accelerators too");
    Ok(failed)
}

/// The configurations that the script with this index runs on.
fn configurations_for(index: usize, path: &Path) -> Vec<Configuration> {
    let all = SCHEMES
        .map(|scheme| Target::configurations().map(move |(target, wave)| (target, wave, scheme)));
    let all: Vec<_> = all.into_iter().flatten().collect();
    let accelerators = Target::accelerators()
        .map(|target| (target, WaveSize::Wave64, SCHEMES[index % SCHEMES.len()]));
    let count = match path.parent().and_then(Path::file_name) {
        Some(folder) if folder == "rdna2" => {
            return all.into_iter().filter(|it| it.0.generation() >= Generation::Gfx10_3).collect();
        }
        Some(folder) if folder == "matrices" => {
            return all
                .into_iter()
                .filter(|it| it.0.has(Feature::WaveMatrices))
                .chain(accelerators)
                .collect();
        }
        Some(folder) if folder == "divergence" => all.len(),
        // Any twelve in a row are the twelve configurations, under one scheme or the other.
        _ => all.len() / SCHEMES.len(),
    };
    all.iter().copied().cycle().skip(index % all.len()).take(count).chain(accelerators).collect()
}

/// The first failure on each configuration. Those that cannot run such a script are taken out.
fn check(path: &Path, configurations: &mut Vec<Configuration>, cache: &Cache) -> Vec<String> {
    let modules = Mutex::new(Vec::new());
    let read = || -> anyhow::Result<Translated> {
        let text = std::fs::read_to_string(path)?;
        let translate = |source: &Source| {
            let words = cache.translate(source)?;
            modules.lock().expect("nothing panics with it").push(words.clone());
            Ok(words)
        };
        Ok(source::script::load(&text, path, translate)?)
    };
    let script = match read() {
        Ok(script) => script,
        Err(error) => return vec![format!("{error:#}")],
    };
    let modules = modules.into_inner().expect("nothing panics with it");
    configurations.retain(|it| modules.iter().all(|module| can_run(it.0, module)));
    let failures = configurations.iter().filter_map(|&(target, wave, scheme)| {
        let options = Options::new(target).wave(wave).exec_masks(scheme).validate(true);
        let options =
            options.robust(target.has(Feature::Accumulators) && is_robust_kernel(path, target));
        let result = catch_unwind(AssertUnwindSafe(|| execute(&script, &options)));
        let error = result.unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            Err(anyhow!("panicked: {}", text.or(panic.downcast_ref().copied()).unwrap_or_default()))
        });
        error.err().map(|error| format!("{target} wave{} {scheme:?}: {error}", wave.lanes()))
    });
    failures.collect()
}

/// A script is robust on one of the accelerators, and on all of them if it has to be.
fn is_robust_kernel(path: &Path, target: Target) -> bool {
    let turn = path.file_name().unwrap_or_default().len() % Target::accelerators().count();
    Target::accelerators().nth(turn) == Some(target)
        || include_str!("out_of_range.txt").lines().any(|it| path.ends_with(it))
}

fn execute(script: &Translated, options: &Options) -> anyhow::Result<()> {
    let outcome = Run::with_device(script, options, one_thread)?.execute();
    outcome.failures.into_iter().next().map_or(Ok(()), Err)?;
    ensure!(outcome.passed > 0, "the script expects nothing");
    Ok(())
}

/// SPIR-V modules, named by a hash of their source and of the tools' versions.
struct Cache {
    folder: PathBuf,
    versions: Vec<Vec<u8>>,
}

impl Cache {
    fn open() -> anyhow::Result<Self> {
        let folder = workspace().join("target/conformance");
        std::fs::create_dir_all(&folder)?;
        let version = |tool: Tool| Ok(tool.command().arg("--version").output()?.stdout);
        let versions = [Tool::GLSLANG, Tool::SPIRV_AS].into_iter().map(version);
        Ok(Self { folder, versions: versions.collect::<anyhow::Result<_>>()? })
    }

    fn translate(&self, source: &Source) -> anyhow::Result<Vec<u32>> {
        let mut hasher = DefaultHasher::new();
        (source, &self.versions).hash(&mut hasher);
        let path = self.folder.join(format!("{:016x}.spv", hasher.finish()));
        if let Ok(bytes) = std::fs::read(&path) {
            return Ok(lanefold::spirv_words(&bytes)?);
        }
        let words = source::script::translate(source)?;
        // Another thread may look for the same module, so it appears whole or not at all.
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())?;
        file.persist(path)?;
        Ok(words)
    }
}
