//! Random programs, compiled with validation and run on the emulator against the interpreter.

use std::fmt;
use std::path::PathBuf;

use anyhow::anyhow;
use fastrand::Rng;
use lanefold::isa::Feature;
use lanefold::{Options, Scheme, Target, WaveSize};
use lanefold_amber::{Run, Script};
use lanefold_oracle::{Case, Outcome, Program, script};

use super::worker::{self, Fuzzer, Message};
use crate::tools::one_thread;

/// How many settings each program runs under. They share a wave size, and so an outcome.
const SETTINGS: usize = 2;

/// Far more instructions than a workgroup of any program runs.
const STEP_LIMIT: u64 = 500_000;

pub(super) struct Programs;

/// The flags of `lanefold run`.
#[derive(Clone, Copy, PartialEq)]
struct Setting {
    target: Target,
    wave: WaveSize,
    scheme: Scheme,
    optimizes: bool,
    is_robust: bool,
    has_scalar_stores: bool,
    has_legacy_vertices: bool,
    /// VGPRs and SGPRs.
    limits: Option<(u32, u32)>,
}

impl Setting {
    /// The program of a seed, and the settings to run it under.
    fn generate(seed: u64) -> anyhow::Result<((Program, Case, Outcome), [Self; SETTINGS])> {
        let mut random = Rng::with_seed(!seed);
        let wave = if random.u32(..3) == 0 { WaveSize::Wave32 } else { WaveSize::Wave64 };
        let (program, case, outcome) = Program::generate(seed, wave.lanes())?;
        let settings = Self::choose(&mut random, wave, &case);
        Ok(((program, case, outcome), settings))
    }

    fn choose(random: &mut Rng, wave: WaveSize, case: &Case) -> [Self; SETTINGS] {
        let can_run = |target: &Target| match target.has(Feature::Graphics) {
            true => !case.needs_mesh_or_rays() || target.has(Feature::MeshShaders),
            false => case.only_computes(),
        };
        let targets = Target::compute_configurations().filter(|it| it.1 == wave).map(|it| it.0);
        let targets: Vec<_> = targets.filter(can_run).collect();
        [Scheme::Restore, Scheme::Rejoin].map(|scheme| {
            let target = targets[random.usize(..targets.len())];
            Self {
                target,
                wave,
                scheme,
                optimizes: random.u32(..3) > 0,
                is_robust: random.u32(..6) == 0,
                has_scalar_stores: random.u32(..4) == 0 && lanefold_cli::has_scalar_stores(target),
                has_legacy_vertices: random.u32(..4) == 0
                    && lanefold_cli::has_two_vertex_stages(target),
                limits: (random.u32(..3) == 0).then(|| (24 + 8 * (random.u32(..4) / 3), 32)),
            }
        })
    }

    /// The setting without those flags that the command refuses for a script that only computes.
    fn fit(self, script: &str) -> Self {
        match script.contains("SHADER vertex") {
            true => self,
            false => Self { has_scalar_stores: false, has_legacy_vertices: false, ..self },
        }
    }

    fn options(self) -> Options {
        let options =
            Options::new(self.target).wave(self.wave).exec_masks(self.scheme).validate(true);
        let options = options
            .optimize(self.optimizes)
            .robust(self.is_robust)
            .scalar_stores(self.has_scalar_stores)
            .legacy_vertex(self.has_legacy_vertices);
        self.limits
            .into_iter()
            .fold(options, |options, (vgprs, sgprs)| options.max_vgprs(vgprs).max_sgprs(sgprs))
    }

    /// The setting without those flags that it `still_fails` without.
    fn shrink(self, still_fails: impl Fn(Self) -> bool) -> Self {
        let defaults: [fn(Self) -> Self; 6] = [
            |it| Self { limits: None, ..it },
            |it| Self { is_robust: false, ..it },
            |it| Self { has_scalar_stores: false, ..it },
            |it| Self { has_legacy_vertices: false, ..it },
            |it| Self { scheme: Scheme::Restore, ..it },
            |it| Self { optimizes: true, ..it },
        ];
        defaults.iter().fold(self, |best, reset| {
            Some(reset(best)).filter(|&it| still_fails(it)).unwrap_or(best)
        })
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--target {} --wave {} --validate", self.target, self.wave.lanes())?;
        let flags = [
            (self.scheme == Scheme::Rejoin, "--exec-masks rejoin"),
            (!self.optimizes, "--no-opt"),
            (self.is_robust, "--robust"),
            (self.has_scalar_stores, "--scalar-stores"),
            (self.has_legacy_vertices, "--legacy-vertex"),
        ];
        flags.iter().filter(|flag| flag.0).try_for_each(|flag| write!(f, " {}", flag.1))?;
        self.limits
            .map_or(Ok(()), |(vgprs, sgprs)| write!(f, " --max-vgprs {vgprs} --max-sgprs {sgprs}"))
    }
}

impl Fuzzer for Programs {
    fn run(&mut self, seed: u64) -> anyhow::Result<Option<String>> {
        let ((program, case, outcome), settings) = Setting::generate(seed)?;
        let Some((setting, failure)) = first_failure(&script("", &case, &outcome), &settings)?
        else {
            return Ok(None);
        };
        let failure_of = |program: &Program, setting: Setting| {
            worker::send(&Message::Busy).ok()?;
            Some(first_failure(&text("", program, setting).ok()?, &[setting]).ok()??.1)
        };
        let fails_alike = |program: &Program, setting| {
            failure_of(program, setting).is_some_and(|it| kind(&it) == kind(&failure))
        };
        let setting = setting.shrink(|setting| fails_alike(&program, setting));
        let program = program.shrink(|program| fails_alike(program, setting));
        let (path, failure) =
            (keep(seed, &program, &[setting])?, failure_of(&program, setting).unwrap_or(failure));
        Ok(Some(format!("{failure}\n  lanefold run {} {setting}", path.display())))
    }

    fn save(&self, seed: u64) -> anyhow::Result<PathBuf> {
        let ((program, ..), settings) = Setting::generate(seed)?;
        keep(seed, &program, &settings)
    }
}

fn text(comment: &str, program: &Program, setting: Setting) -> anyhow::Result<String> {
    let (case, outcome) = program.run(setting.wave.lanes())?;
    Ok(script(comment, &case, &outcome))
}

fn keep(seed: u64, program: &Program, settings: &[Setting]) -> anyhow::Result<PathBuf> {
    let bare = text("", program, settings[0])?;
    let flags: String = settings.iter().map(|it| format!("Flags: {}\n", it.fit(&bare))).collect();
    let script = text(&format!("{flags}{program}"), program, settings[0])?;
    worker::keep(&format!("program_{seed}.amber"), script)
}

/// The first setting under which a script fails, and how.
fn first_failure(text: &str, settings: &[Setting]) -> anyhow::Result<Option<(Setting, String)>> {
    let script = Script::parse(text)?.translate(|_| Err(anyhow!("a program is SPIR-V")))?;
    Ok(settings.iter().find_map(|&setting| {
        let options = setting.options();
        let adjust = |device| one_thread(device).step_limit(STEP_LIMIT);
        let failure = worker::without_panic(|| match Run::with_device(&script, &options, adjust) {
            Ok(mut run) => run.execute().failures.into_iter().next().map(|failure| failure.message),
            Err(error) => Some(error.message),
        });
        Some((setting, failure.unwrap_or_else(Some)?))
    }))
}

/// What stays of a failure as its program shrinks: its first few words, but for names and numbers.
fn kind(failure: &str) -> Vec<&str> {
    let words = failure.split(' ').filter(|word| word.chars().all(char::is_alphabetic));
    words.take(if failure.contains("values wrong") { 1 } else { 10 }).collect()
}
