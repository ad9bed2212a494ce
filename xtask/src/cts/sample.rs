//! Chooses the cases to run, from the lists that `deqp-vk` gives.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use lanefold_capture::replace_file;
use wildmatch::WildMatch;

use super::configuration::Configuration;

const PACKAGE: &str = "dEQP-VK.";

/// The cases to run of one group, each with its configuration.
pub(crate) struct Group {
    pub(super) name: String,
    pub(crate) cases: Vec<(Configuration, String)>,
}

pub(crate) struct Sampler<'a> {
    deqp: &'a Path,
    /// The folder that keeps each group's list.
    cache: &'a Path,
    count: usize,
    seed: u64,
    pub(super) excluded: Vec<WildMatch>,
    pub(super) configurations: Vec<Configuration>,
}

impl<'a> Sampler<'a> {
    /// One that leaves no case out, and spreads them over all configurations.
    pub(crate) fn new(deqp: &'a Path, cache: &'a Path, count: usize, seed: u64) -> Self {
        Self {
            deqp,
            cache,
            count,
            seed,
            excluded: Vec::new(),
            configurations: Configuration::all().collect(),
        }
    }

    pub(crate) fn sample(&self, group: &str) -> anyhow::Result<Group> {
        let name = group.strip_prefix(PACKAGE).unwrap_or(group);
        let list = self.list(name)?;
        let is_wanted = |case: &&str| !self.excluded.iter().any(|pattern| pattern.matches(case));
        let chosen = choose(list.lines().filter(is_wanted).collect(), self.count, self.seed);
        ensure!(!chosen.is_empty(), "no case of {name} is left to run");
        let configurations = self.configurations.iter().copied().cycle();
        let cases = configurations.zip(chosen.into_iter().map(str::to_owned)).collect();
        Ok(Group { name: name.to_owned(), cases })
    }

    /// A line for each case of a group. It is kept until `deqp-vk` changes.
    fn list(&self, group: &str) -> anyhow::Result<String> {
        let mut hasher = DefaultHasher::new();
        (self.deqp, group).hash(&mut hasher);
        let path = self.cache.join(format!("{:016x}.txt", hasher.finish()));
        let modified = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
        if modified(&path) > modified(self.deqp) {
            return Ok(std::fs::read_to_string(path)?);
        }

        std::fs::create_dir_all(self.cache)?;
        let log = tempfile::NamedTempFile::new_in(self.cache)?;
        let mut command = Command::new(self.deqp);
        command.current_dir(self.deqp.with_file_name("")).stderr(Stdio::inherit());
        command.arg("--deqp-runmode=stdout-caselist");
        command.arg(format!("--deqp-case={PACKAGE}{group},{PACKAGE}{group}.*"));
        command.arg(format!("--deqp-log-filename={}", log.path().display()));
        let output = command.output();
        let output = output.with_context(|| format!("cannot run {}", self.deqp.display()))?;
        ensure!(output.status.success(), "deqp-vk cannot list {group}: {}", output.status);

        let text = String::from_utf8_lossy(&output.stdout);
        let cases = text.lines().filter_map(|line| line.strip_prefix("TEST: "));
        let list: String = cases.flat_map(|case| [case, "\n"]).collect();
        ensure!(!list.is_empty(), "deqp-vk has no group or case {group}");
        replace_file(&path, |out| out.write_all(list.as_bytes()))?;
        Ok(list)
    }
}

/// The first `count` of a shuffle, which are the same however many follow.
fn choose(mut cases: Vec<&str>, count: usize, seed: u64) -> Vec<&str> {
    let (mut random, count) = (fastrand::Rng::with_seed(seed), count.min(cases.len()));
    for place in 0..count {
        let other = random.u64(place as u64..cases.len() as u64);
        cases.swap(place, other as usize);
    }
    cases.truncate(count);
    cases
}

/// The cases of a file in which each line starts with a configuration and a case.
pub(super) fn listed(path: &Path) -> anyhow::Result<Vec<Group>> {
    let text = std::fs::read_to_string(path);
    let text = text.with_context(|| format!("cannot read {}", path.display()))?;
    let mut groups = Vec::<Group>::new();
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let mut words = line.split_whitespace();
        let (configuration, case) = (words.next(), words.next().unwrap_or_default());
        let name = case.strip_prefix(PACKAGE).and_then(|rest| rest.split('.').next());
        let (configuration, name) = (configuration.zip(name))
            .with_context(|| format!("`{line}` does not start with a configuration and a case"))?;
        let case = (configuration.parse()?, case.to_owned());
        match groups.iter_mut().find(|group| group.name == name) {
            Some(group) if group.cases.contains(&case) => {}
            Some(group) => group.cases.push(case),
            None => groups.push(Group { name: name.to_owned(), cases: vec![case] }),
        }
    }
    ensure!(!groups.is_empty(), "{} names no case", path.display());
    Ok(groups)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_larger_sample_holds_a_smaller_one_of_the_same_seed() {
        let cases: Vec<_> = "a b c d e f g h i j k l".split(' ').collect();
        let mut all = choose(cases.clone(), 100, 1);
        assert_eq!(choose(cases.clone(), 5, 1), all[..5]);
        assert_ne!(choose(cases.clone(), 5, 2), all[..5]);
        all.sort_unstable();
        assert_eq!(all, cases);
    }
}
