//! One run of `deqp-runner`, which times the cases and goes on after a crash.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Context;
use lanefold_cli::driver;

use super::configuration::Configuration;
use super::outcome::{self, Outcome};
use super::sample::Group;
use crate::tools::set_variables;
use crate::tools::{self, Tool};

/// Stands in for `deqp-vk`, so that the driver's messages come among those of the cases.
const WRAPPER: &str = "#!/bin/sh\ncd \"${DEQP_VK%/*}/\" && exec \"$DEQP_VK\" \"$@\" 2>&1\n";

/// Cases of one group, on one device.
pub(super) struct Batch<'a> {
    pub(super) group: &'a str,
    /// None on another driver.
    pub(super) configuration: Option<Configuration>,
    manifest: &'a Path,
    cases: Vec<&'a str>,
}

impl<'a> Batch<'a> {
    /// A group on another driver.
    pub(super) fn whole(group: &'a Group, manifest: &'a Path) -> Self {
        let mut cases: Vec<_> = group.cases.iter().map(|(_, case)| case.as_str()).collect();
        cases.sort_unstable();
        cases.dedup();
        Self { group: &group.name, configuration: None, manifest, cases }
    }

    pub(super) fn by_configuration(group: &'a Group, manifest: &'a Path) -> Vec<Self> {
        let mut batches = Vec::<Self>::new();
        for (configuration, case) in &group.cases {
            let (group, configuration) = (&group.name, Some(*configuration));
            match batches.iter_mut().find(|batch| batch.configuration == configuration) {
                Some(batch) => batch.cases.push(case),
                None => batches.push(Self { group, configuration, manifest, cases: vec![case] }),
            }
        }
        batches
    }
}

pub(super) struct Runner<'a> {
    deqp: &'a Path,
    output: &'a Path,
    timeout: u32,
    started: AtomicUsize,
}

impl<'a> Runner<'a> {
    /// Empties the folder `output`.
    pub(super) fn new(deqp: &'a Path, output: &'a Path, timeout: u32) -> anyhow::Result<Self> {
        if output.exists() {
            std::fs::remove_dir_all(output)?;
        }
        std::fs::create_dir_all(output)?;
        std::fs::write(output.join("deqp-vk"), WRAPPER)?;
        std::fs::set_permissions(output.join("deqp-vk"), deqp.metadata()?.permissions())?;
        // `deqp-runner` runs a batch again after a failure, unless that is a known flake. To us a
        // case that fails once has failed, so all are called flakes, and judged by their logs.
        std::fs::write(output.join("flakes"), ".*\n")?;
        Ok(Self { deqp, output, timeout, started: AtomicUsize::new(0) })
    }

    /// What became of each case.
    pub(super) fn run(&self, batch: &Batch<'_>) -> anyhow::Result<Vec<Outcome>> {
        let folder = self.folder_for(batch);
        std::fs::create_dir(&folder)?;
        std::fs::write(folder.join("cases"), batch.cases.join("\n"))?;

        let mut command = Tool::DEQP_RUNNER.command();
        command.current_dir(&folder).args(["run", "--output", ".", "--caselist", "cases"]);
        command.args(["--jobs", "1", "--flakes", "../flakes"]);
        command.arg("--deqp").arg(self.output.join("deqp-vk")).env("DEQP_VK", self.deqp);
        command.arg(format!("--timeout={}", self.timeout));
        command.args(["--", "--deqp-log-images=disable", "--deqp-log-decompiled-spirv=disable"]);
        let settings = batch.configuration.map(|it| it.settings().with_threads(NonZeroUsize::MIN));
        let settings = settings.iter().flat_map(|settings| settings.variables());
        let variables = driver::loader_variables(batch.manifest)?.into_iter().chain(settings);
        set_variables(&mut command, variables);
        let ran = command.output()?;
        let results = std::fs::read_to_string(folder.join("results.csv")).with_context(|| {
            let said = String::from_utf8_lossy(&ran.stderr);
            format!("deqp-runner has no results in {}:\n{said}", folder.display())
        })?;
        tools::files(&folder, "shader_cache")?.iter().try_for_each(std::fs::remove_file)?;

        let mut logs = HashMap::new();
        for path in tools::files(&folder, "log")? {
            logs.extend(outcome::split_log(&String::from_utf8_lossy(&std::fs::read(path)?)));
        }
        let rows: HashMap<_, _> = results.lines().filter_map(|row| row.split_once(',')).collect();
        let outcome = |&case: &&str| {
            let (row, log) = (rows.get(case).copied(), logs.get(case).map(String::as_str));
            Outcome::new(case, row.unwrap_or_default(), log.unwrap_or_default(), self.timeout)
        };
        Ok(batch.cases.iter().map(outcome).collect())
    }

    fn folder_for(&self, batch: &Batch<'_>) -> PathBuf {
        let number = self.started.fetch_add(1, Ordering::Relaxed);
        let device = batch.configuration.map_or("beside".to_owned(), |it| it.to_string());
        let name = format!("{number}-{device}-{:.80}", batch.group);
        self.output.join(name.replace(|it: char| !it.is_ascii_alphanumeric() && it != '_', "-"))
    }
}
