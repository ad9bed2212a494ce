//! What became of a case, from `deqp-runner`'s results and from what `deqp-vk` printed.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    /// Perhaps with a warning.
    Pass,
    NotSupported,
    Fail,
    /// The process ended, or the device was lost.
    Crash,
    Timeout,
}

impl Status {
    pub(super) const FAILURES: [Self; 3] = [Self::Fail, Self::Crash, Self::Timeout];
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, formatter)
    }
}

pub(super) struct Outcome {
    pub(super) case: String,
    pub(super) status: Status,
    pub(super) seconds: f32,
    /// What the case and the driver printed.
    pub(super) log: String,
}

impl Outcome {
    /// `row` is what follows the case's name in `results.csv`: a status and a time.
    pub(super) fn new(case: &str, row: &str, log: &str, timeout: u32) -> Self {
        let (status, seconds) = row.split_once(',').unwrap_or_default();
        let seconds = seconds.parse().unwrap_or(0.0);
        let status = match (status, verdict(log)) {
            ("Pass" | "Warn", _) => Status::Pass,
            ("Skip", _) => Status::NotSupported,
            // `deqp-runner` starts its own clock a moment before the case's.
            _ if seconds + 1.0 >= timeout as f32 => Status::Timeout,
            (_, Some("Fail" | "InternalError" | "ResourceError")) => Status::Fail,
            _ => Status::Crash,
        };
        Self { case: case.to_owned(), status, seconds, log: log.to_owned() }
    }
}

/// The word that starts a line such as `  Fail (why)`.
fn verdict(log: &str) -> Option<&str> {
    let words = log.lines().filter_map(|line| Some(line.strip_prefix("  ")?.split_once(" (")?.0));
    words.rev().find(|word| !word.is_empty() && word.chars().all(char::is_alphabetic))
}

/// Each case in a log of `deqp-runner`'s, with what was printed while it ran.
pub(super) fn split_log(log: &str) -> Vec<(String, String)> {
    let is_end =
        |line: &str| ["DONE!", "Test run ", "stderr:"].iter().any(|start| line.starts_with(start));
    let parts = log.split("\nTest case '").skip(1).filter_map(|part| part.split_once("'.."));
    let case = |(name, text): (&str, &str)| {
        let lines = text.lines().take_while(|line| !is_end(line)).filter(|line| !line.is_empty());
        (name.to_owned(), lines.collect::<Vec<_>>().join("\n"))
    };
    parts.map(case).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_tells_failures_from_crashes() {
        let log = "stdout:\n\
            \nTest case 'wrong'..\n  Fail (two\nlines)\n\
            \nTest case 'lost'..\nlanefold: fault\n    in f (x)\n  DeviceLost (vkQueueSubmit)\n\
            \nTest case 'late'..\n  Pass (then the process dies)\n\
            \nTest case 'dead'..\nstderr: (empty)\n";
        let logs = split_log(log);
        let status =
            |(case, log): &(String, String)| Outcome::new(case, "KnownFlake,0.5", log, 60).status;
        let statuses: Vec<_> = logs.iter().map(status).collect();
        assert_eq!(statuses, [Status::Fail, Status::Crash, Status::Crash, Status::Crash]);
        assert_eq!([&logs[0].1, &logs[3].1], ["  Fail (two\nlines)", ""]);
        assert_eq!(Outcome::new("slow", "KnownFlake,59.99", "", 60).status, Status::Timeout);
        assert_eq!(Outcome::new("absent", "Missing,0", "", 60).status, Status::Crash);
    }
}
