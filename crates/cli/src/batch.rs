//! Many inputs at once: folders, threads and progress.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::bail;
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

/// A file to work on.
#[derive(Clone, Debug)]
pub(crate) struct Input {
    pub(crate) path: PathBuf,
    /// Its path within the folder that was named, or else its own name.
    pub(crate) relative: PathBuf,
}

/// The files named, and in order those that `wanted` picks below the folders named. What is hidden
/// there is passed over.
pub(crate) fn expand(
    paths: &[PathBuf],
    wanted: impl Fn(&Path) -> bool,
) -> anyhow::Result<Vec<Input>> {
    let mut inputs = Vec::new();
    for path in paths {
        if !path.is_dir() {
            let relative = path.file_name().unwrap_or_default().into();
            inputs.push(Input { path: path.clone(), relative });
            continue;
        }
        let before = inputs.len();
        let is_shown =
            |it: &DirEntry| it.depth() == 0 || !it.file_name().as_encoded_bytes().starts_with(b".");
        for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_shown) {
            let file = entry?.into_path();
            if wanted(&file) && file.is_file() {
                inputs.push(Input { relative: file.strip_prefix(path)?.to_owned(), path: file });
            }
        }
        if inputs.len() == before {
            bail!("the folder {} holds no file of a kind that this command reads", path.display());
        }
    }
    Ok(inputs)
}

/// The `-j` flag.
#[derive(clap::Args, Clone, Copy, Debug)]
pub(crate) struct Jobs {
    /// Use N threads at most [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
}

impl Jobs {
    /// The number that the flag gives.
    pub(crate) fn given(self) -> Option<NonZeroUsize> {
        self.jobs.and_then(|jobs| NonZeroUsize::new(jobs.into()))
    }

    /// How many threads there may be in all.
    pub(crate) fn threads(self) -> NonZeroUsize {
        self.given()
            .or_else(|| std::thread::available_parallelism().ok())
            .unwrap_or(NonZeroUsize::MIN)
    }

    /// Works on every item and gives the results in order. Each thread has a state of its own.
    pub(crate) fn map<T: Sync, State: Default, R: Send>(
        self,
        items: &[T],
        work: impl Fn(&mut State, &T) -> R + Sync,
    ) -> anyhow::Result<Vec<R>> {
        if let [item] = items {
            return Ok(vec![work(&mut State::default(), item)]);
        }
        let style = ProgressStyle::with_template("{bar:40} {pos}/{len}, {eta} left")?;
        let bar = ProgressBar::new(items.len() as u64).with_style(style);
        let threads = rayon::ThreadPoolBuilder::new().num_threads(self.threads().get());
        let step = |state: &mut State, (index, item)| {
            let result = work(state, item);
            bar.inc(1);
            (index, result)
        };
        // Items differ a hundredfold in cost, so threads take them one by one.
        let items = items.iter().enumerate().par_bridge();
        let mut results: Vec<_> =
            threads.build()?.install(|| items.map_init(State::default, step).collect());
        bar.finish_and_clear();
        results.sort_by_key(|&(index, _)| index);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }
}
