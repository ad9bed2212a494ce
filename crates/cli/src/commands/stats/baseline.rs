//! What has changed since earlier statistics.

use std::fmt;
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use anstyle::{AnsiColor, Style};
use anyhow::{anyhow, ensure};
use indexmap::IndexMap;

use super::record::{METRICS, Metric, Metrics, Record, VERSION, Worse};
use crate::diagnostic::Located;
use crate::files;

pub(super) struct Baseline {
    shaders: IndexMap<PathBuf, Metrics>,
}

/// A path without `./` and doubled slashes, so that it matches however it was typed.
fn key(file: &str) -> PathBuf {
    Path::new(file).components().filter(|&part| part != Component::CurDir).collect()
}

impl Baseline {
    pub(super) fn read(path: &Path) -> anyhow::Result<Self> {
        let text = files::read_text(path)?;
        let mut shaders = IndexMap::new();
        for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
            let error_at = |message: &dyn fmt::Display| {
                Located::at_word(message, path, &text, number, "")
                    .help("make a baseline with `lanefold stats --json`")
            };
            let json: serde_json::Value = serde_json::from_str(line).map_err(|it| error_at(&it))?;
            let is_newer = json["version"].as_u64() > Some(VERSION.into());
            ensure!(!is_newer, error_at(&"a newer lanefold wrote this line"));
            let record: Record = serde_json::from_value(json).map_err(|it| error_at(&it))?;
            ensure!(
                record.metrics.is_some() || record.error.is_some(),
                error_at(&"a figure is missing")
            );
            shaders.extend(record.metrics.map(|metrics| (key(&record.file), metrics)));
        }
        Ok(Self { shaders })
    }

    pub(super) fn compare<'a>(&'a self, records: &'a [Record]) -> anyhow::Result<Changes<'a>> {
        let mut changes = Changes::default();
        let mut unseen: IndexMap<_, _> = self.shaders.iter().collect();
        for record in records {
            match (unseen.shift_remove(&key(&record.file)), &record.metrics) {
                (Some(old), Some(new)) => changes.pairs.push((&record.file, old, new)),
                (None, Some(_)) => changes.added.push(&record.file),
                (_, None) => {}
            }
        }
        changes.gone = unseen.into_keys().collect();
        ensure!(
            !changes.pairs.is_empty() || changes.added.is_empty(),
            "no shader is in the baseline; name them by the same paths as when it was made"
        );
        Ok(changes)
    }
}

#[derive(Default)]
pub(super) struct Changes<'a> {
    pairs: Vec<(&'a str, &'a Metrics, &'a Metrics)>,
    added: Vec<&'a str>,
    gone: Vec<&'a PathBuf>,
}

impl Changes<'_> {
    pub(super) fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let mut changed = 0;
        for &(file, old, new) in &self.pairs {
            let changes: Vec<_> =
                Change::all(&[(old, new)]).filter(|it| it.old != it.new).collect();
            if !changes.is_empty() {
                changed += 1;
                write!(out, "{file}")?;
                if (&old.target, old.wave) != (&new.target, new.wave) {
                    write!(out, " (was for {} wave{})", old.target, old.wave)?;
                }
                writeln!(out)?;
                changes.iter().try_for_each(|change| writeln!(out, "  {change}"))?;
            }
        }
        self.added.iter().try_for_each(|file| writeln!(out, "{file} is new"))?;
        self.gone
            .iter()
            .try_for_each(|file| writeln!(out, "{} is only in the baseline", file.display()))?;

        writeln!(out, "total: {changed} of {} shaders changed", self.pairs.len())?;
        let pairs: Vec<_> = self.pairs.iter().map(|&(_, old, new)| (old, new)).collect();
        Change::all(&pairs).try_for_each(|change| writeln!(out, "  {change}"))
    }

    /// An error, if a metric of some shader is worse by more than `percent`.
    pub(super) fn regression(&self, percent: f64) -> Option<anyhow::Error> {
        let regressed = |&&(_, old, new): &&(_, _, _)| {
            Change::all(&[(old, new)]).any(|it| it.is_worse() && it.percent().abs() > percent)
        };
        let files: Vec<_> = self.pairs.iter().filter(regressed).map(|&(file, ..)| file).collect();
        (!files.is_empty()).then(|| {
            anyhow!("worse than the baseline by more than {percent}%: {}", files.join(", "))
        })
    }
}

struct Change {
    metric: &'static Metric,
    old: u64,
    new: u64,
}

impl Change {
    /// How the sum of each metric changes.
    fn all<'a>(pairs: &'a [(&Metrics, &Metrics)]) -> impl Iterator<Item = Self> + 'a {
        METRICS.iter().map(move |metric| {
            let (old, new) = pairs.iter().fold((0, 0), |sums: (u64, u64), (old, new)| {
                (sums.0 + u64::from((metric.get)(old)), sums.1 + u64::from((metric.get)(new)))
            });
            Self { metric, old, new }
        })
    }

    fn percent(&self) -> f64 {
        (self.new as f64 / self.old as f64 - 1.0) * 100.0
    }

    fn is_worse(&self) -> bool {
        match self.metric.worse {
            Worse::Higher => self.new > self.old,
            Worse::Lower => self.new < self.old,
            Worse::Neither => false,
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<15} {:>8} -> {:>8}", self.metric.name, self.old, self.new)?;
        let style = match self.metric.worse {
            _ if self.old == self.new || self.old == 0 => return Ok(()),
            Worse::Neither => Style::new(),
            _ if self.is_worse() => AnsiColor::Red.on_default(),
            _ => AnsiColor::Green.on_default(),
        };
        write!(f, "  {style}{:+.2}%{style:#}", self.percent())
    }
}
