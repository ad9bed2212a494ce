//! The lists of known failures, whose format `tests/cts/README.md` gives.

use std::path::Path;

use anyhow::{Context, ensure};
use wildmatch::WildMatch;

use super::configuration::Configuration;
use super::outcome::{Outcome, Status};
use crate::tools;

pub(super) struct KnownFailures(Vec<Failure>);

struct Failure {
    status: Status,
    cases: WildMatch,
    /// Whether it names one case, which then must not pass.
    is_exact: bool,
    /// All, if it is empty.
    configurations: Vec<Scope>,
}

/// A configuration, or its chip at any wave size.
struct Scope {
    configuration: Configuration,
    any_wave: bool,
}

impl KnownFailures {
    pub(super) fn read(folder: &Path) -> anyhow::Result<Self> {
        let mut failures = Vec::new();
        for path in tools::files(folder, "txt")? {
            let parsed = parse(&std::fs::read_to_string(&path)?);
            failures.extend(parsed.with_context(|| path.display().to_string())?);
        }
        Ok(Self(failures))
    }

    pub(super) fn expects(&self, configuration: Configuration, outcome: &Outcome) -> bool {
        let mut listed = self.0.iter().filter(|it| it.covers(configuration, &outcome.case));
        match outcome.status {
            Status::Pass | Status::NotSupported => !listed.any(|failure| failure.is_exact),
            status => listed.any(|failure| failure.status == status),
        }
    }
}

fn parse(text: &str) -> anyhow::Result<Vec<Failure>> {
    let (mut failures, mut has_cause) = (Vec::new(), false);
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        match line.strip_prefix('#') {
            Some(comment) => has_cause |= !comment.is_empty(),
            None if line.is_empty() => has_cause = false,
            None => {
                ensure!(has_cause, "line {number}: give the cause above it, in a comment");
                failures.push(Failure::parse(line).with_context(|| format!("line {number}"))?);
            }
        }
    }
    Ok(failures)
}

impl Failure {
    fn parse(line: &str) -> anyhow::Result<Self> {
        let mut words = line.split_whitespace();
        let name = words.next().unwrap_or_default();
        let status = Status::FAILURES.into_iter().find(|status| status.to_string() == name);
        let status = status.context("a line starts with Fail, Crash or Timeout")?;
        let cases = words.next().filter(|it| it.starts_with("dEQP-VK."));
        let cases = cases.context("a case's name starts with dEQP-VK.")?;
        let scope =
            |word: &str| Ok(Scope { configuration: word.parse()?, any_wave: !word.contains(':') });
        Ok(Self {
            status,
            cases: WildMatch::new(cases),
            is_exact: !cases.contains(['*', '?']),
            configurations: words.map(scope).collect::<anyhow::Result<_>>()?,
        })
    }

    fn covers(&self, configuration: Configuration, case: &str) -> bool {
        let holds = |scope: &Scope| match scope.any_wave {
            true => scope.configuration.target() == configuration.target(),
            false => scope.configuration == configuration,
        };
        (self.configurations.is_empty() || self.configurations.iter().any(holds))
            && self.cases.matches(case)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_committed_lists_are_well_formed() {
        KnownFailures::read(&tools::workspace().join("tests/cts")).unwrap();
    }

    #[test]
    fn a_failure_needs_a_cause() {
        let error = parse("# Why.\nFail dEQP-VK.a\n\nFail dEQP-VK.b\n").err().unwrap();
        assert!(error.to_string().starts_with("line 4: give the cause"), "{error}");
    }

    #[test]
    fn only_the_listed_status_on_the_listed_configurations_is_expected() {
        let list = "# Why.\nFail dEQP-VK.a gfx1030 gfx1100:32\nTimeout dEQP-VK.b.*\n";
        let known = KnownFailures(parse(list).unwrap());
        let expects = |configuration: &str, case: &str, status| {
            let (case, log) = (format!("dEQP-VK.{case}"), String::new());
            known.expects(
                configuration.parse().unwrap(),
                &Outcome { case, status, seconds: 0.0, log },
            )
        };
        assert!(
            expects("gfx1030:32", "a", Status::Fail) && expects("gfx1100:32", "a", Status::Fail)
        );
        assert!(!expects("gfx1100:64", "a", Status::Fail) && expects("gfx1100", "a", Status::Pass));
        assert!(!expects("gfx1030", "a", Status::Crash) && !expects("gfx1030", "a", Status::Pass));
        assert!(
            expects("gfx803", "b.c", Status::Timeout) && expects("gfx803", "b.c", Status::Pass)
        );
    }
}
