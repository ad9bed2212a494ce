//! Prints each unexpected result as it comes, and in the end the counts of each group.

use std::fmt::{self, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::ensure;

use super::batch::Batch;
use super::known::KnownFailures;
use super::outcome::{Outcome, Status};
use super::sample::Group;

/// How much of a case's log is printed.
const MAX_LINES: usize = 6;
const MAX_CHARS: usize = 300;

pub(super) struct Summary<'a> {
    known: &'a KnownFailures,
    /// The other driver's manifest.
    beside: Option<&'a Path>,
    totals: Mutex<Totals<'a>>,
}

struct Totals<'a> {
    /// Each group, with our counts and the other driver's.
    groups: Vec<(&'a str, [Counts; 2])>,
    /// A line for each result: its configuration, case, status and time.
    all: Vec<String>,
    unexpected: Vec<String>,
}

impl<'a> Summary<'a> {
    pub(super) fn new(
        groups: &'a [Group],
        known: &'a KnownFailures,
        beside: Option<&'a Path>,
    ) -> Self {
        let groups = groups.iter().map(|it| (it.name.as_str(), Default::default())).collect();
        let totals = Mutex::new(Totals { groups, all: Vec::new(), unexpected: Vec::new() });
        Self { known, beside, totals }
    }

    pub(super) fn add(&self, batch: &Batch<'_>, outcomes: &[Outcome]) {
        let totals = &mut *self.totals.lock().unwrap_or_else(PoisonError::into_inner);
        let group = totals.groups.iter_mut().find(|(name, _)| *name == batch.group);
        let [ours, other] = &mut group.expect("a batch comes from a group").1;
        for outcome @ Outcome { case, status, seconds, log } in outcomes {
            let Some(configuration) = batch.configuration else {
                other.add(*status);
                totals.all.push(format!("beside {case} {status} {seconds:.2}\n"));
                continue;
            };
            ours.add(*status);
            let line = format!("{configuration} {case} {status} {seconds:.2}\n");
            if !self.known.expects(configuration, outcome) {
                println!("{status}  {configuration}  {case}");
                log.lines()
                    .take(MAX_LINES)
                    .for_each(|it| println!("    {:.MAX_CHARS$}", it.trim()));
                totals.unexpected.push(line.clone());
            }
            totals.all.push(line);
        }
    }

    /// Prints the counts, and writes the lists of results. Fails if a result was unexpected.
    pub(super) fn finish(self, output: &Path) -> anyhow::Result<()> {
        let totals = self.totals.into_inner().unwrap_or_else(PoisonError::into_inner);
        print!("\n{}", table(&totals.groups, self.beside)?);
        let (unexpected, list) = (totals.unexpected.len(), output.join("unexpected.txt"));
        for (path, mut lines) in [(&output.join("all.txt"), totals.all), (&list, totals.unexpected)]
        {
            lines.sort();
            std::fs::write(path, lines.concat())?;
        }
        ensure!(unexpected == 0, "{unexpected} results were unexpected; see {}", list.display());
        Ok(())
    }
}

fn table(groups: &[(&str, [Counts; 2])], beside: Option<&Path>) -> Result<String, fmt::Error> {
    let total = [0, 1]
        .map(|side| groups.iter().map(|(_, it)| it[side]).fold(Counts::default(), Counts::plus));
    let width = groups.iter().map(|(name, _)| name.len()).fold("group".len(), usize::max);
    let (mut text, sides) = (String::new(), 1 + usize::from(beside.is_some()));
    if let Some(name) = beside.and_then(Path::file_stem) {
        let columns = Counts::HEADINGS.len();
        writeln!(text, "{:width$} {:7} | {:columns$} | {}", "", "", "lanefold", name.display())?;
    }
    writeln!(
        text,
        "{:width$} sampled{}",
        "group",
        format!(" | {}", Counts::HEADINGS).repeat(sides)
    )?;
    for (name, counts) in groups.iter().chain([&("total", total)]) {
        write!(text, "{name:width$} {:7}", counts[0].sampled)?;
        counts[..sides].iter().try_for_each(|counts| write!(text, " | {counts}"))?;
        writeln!(text)?;
    }
    Ok(text)
}

#[derive(Clone, Copy, Default)]
struct Counts {
    sampled: u32,
    passed: u32,
    failed: u32,
    crashed: u32,
    timed_out: u32,
}

impl Counts {
    const HEADINGS: &str = "supported passed failed crashed timed out  passed";

    fn add(&mut self, status: Status) {
        self.sampled += 1;
        match status {
            Status::Pass => self.passed += 1,
            Status::NotSupported => {}
            Status::Fail => self.failed += 1,
            Status::Crash => self.crashed += 1,
            Status::Timeout => self.timed_out += 1,
        }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            sampled: self.sampled + other.sampled,
            passed: self.passed + other.passed,
            failed: self.failed + other.failed,
            crashed: self.crashed + other.crashed,
            timed_out: self.timed_out + other.timed_out,
        }
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { passed, failed, crashed, timed_out, .. } = *self;
        let supported = passed + failed + crashed + timed_out;
        // Rounded down, so that 100.0% means all.
        let per_mille = (u64::from(passed) * 1000).checked_div(supported.into());
        let share = per_mille.map_or("-".to_owned(), |it| format!("{}.{}%", it / 10, it % 10));
        write!(
            formatter,
            "{supported:9} {passed:6} {failed:6} {crashed:7} {timed_out:9} {share:>7}"
        )
    }
}
