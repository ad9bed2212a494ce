//! How the metrics of shaders have changed.

use std::fmt;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use anyhow::anyhow;
use lanefold_capture::{Metric, Metrics, Record, Worse};

#[derive(Default)]
pub(super) struct Changes<'a> {
    /// Each shader that has compiled both times, with its old and its new metrics.
    pub(super) pairs: Vec<(&'a Record, &'a Metrics, &'a Metrics)>,
    pub(super) added: Vec<&'a Record>,
    pub(super) gone: Vec<&'a Record>,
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
        self.gone.iter().try_for_each(|file| writeln!(out, "{file} is only in the baseline"))?;

        writeln!(out, "total: {changed} of {} shaders changed", self.pairs.len())?;
        let pairs: Vec<_> = self.pairs.iter().map(|&(_, old, new)| (old, new)).collect();
        Change::all(&pairs).try_for_each(|change| writeln!(out, "  {change}"))
    }

    /// An error, if a metric of some shader is worse by more than `percent`.
    pub(super) fn regression(&self, percent: f64) -> Option<anyhow::Error> {
        let regressed = |&&(_, old, new): &&(_, _, _)| {
            Change::all(&[(old, new)]).any(|it| it.is_worse() && it.percent().abs() > percent)
        };
        let files: Vec<_> =
            self.pairs.iter().filter(regressed).map(|(file, ..)| file.to_string()).collect();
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
    /// How the sum of each metric changes, if all shaders have it.
    fn all<'a>(pairs: &'a [(&Metrics, &Metrics)]) -> impl Iterator<Item = Self> + 'a {
        Metric::ALL.iter().filter_map(move |metric| {
            let old = metric.sum(pairs.iter().map(|&(old, _)| old))?;
            let new = metric.sum(pairs.iter().map(|&(_, new)| new))?;
            Some(Self { metric, old, new })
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
