//! Finds each shader among earlier statistics.
//!
//! A shader is known by its path. One from the driver is named after a hash, which changes when it is
//! edited. So those that are left over are matched by their pipelines' names, and then by their order.

use std::path::{Component, Path, PathBuf};

use anyhow::ensure;
use indexmap::IndexMap;
use lanefold_capture::{Record, is_captured_name};

use super::changes::Changes;
use super::stored;

pub(super) struct Baseline {
    shaders: IndexMap<PathBuf, Record>,
}

impl Baseline {
    pub(super) fn read(path: &Path) -> anyhow::Result<Self> {
        let compiled = stored::read(path)?.into_iter().filter(|it| it.metrics.is_some());
        Ok(Self { shaders: compiled.map(|record| (key(&record), record)).collect() })
    }

    pub(super) fn compare<'a>(&'a self, records: &'a [Record]) -> anyhow::Result<Changes<'a>> {
        let mut unseen: IndexMap<_, _> = self.shaders.iter().collect();
        let mut olds: Vec<_> = records.iter().map(|it| unseen.shift_remove(&key(it))).collect();

        let mut leftovers = IndexMap::<_, (Vec<_>, Vec<_>)>::new();
        for &old in unseen.values() {
            role(old).into_iter().for_each(|role| leftovers.entry(role).or_default().0.push(old));
        }
        for (new, old) in records.iter().zip(&mut olds) {
            if let Some(role) = role(new).filter(|_| old.is_none()) {
                leftovers.entry(role).or_default().1.push(old);
            }
        }
        for (gone, places) in leftovers.into_values().filter(|(a, b)| a.len() == b.len()) {
            for (old, place) in gone.into_iter().zip(places) {
                *place = unseen.shift_remove(&key(old));
            }
        }

        let mut changes = Changes { gone: unseen.into_values().collect(), ..Changes::default() };
        for (record, old) in records.iter().zip(olds) {
            match (old.and_then(|old| old.metrics.as_ref()), &record.metrics) {
                (Some(old), Some(new)) => changes.pairs.push((record, old, new)),
                (None, Some(_)) => changes.added.push(record),
                (_, None) => {}
            }
        }
        ensure!(
            !changes.pairs.is_empty() || changes.added.is_empty(),
            "no shader is in the baseline; name them by the same paths as when it was made"
        );
        Ok(changes)
    }
}

/// A path without `./` and doubled slashes, so that it matches however it was typed. A shader from
/// the driver is the same in any folder.
fn key(record: &Record) -> PathBuf {
    let path = captured_name(record).unwrap_or(&record.file);
    Path::new(path).components().filter(|&part| part != Component::CurDir).collect()
}

fn captured_name(record: &Record) -> Option<&str> {
    Path::new(&record.file).file_name()?.to_str().filter(|name| is_captured_name(name))
}

/// What stays when a shader from the driver is edited: the name of its pipeline, and its stage.
fn role(record: &Record) -> Option<(Option<&str>, &str)> {
    captured_name(record)?;
    Some((record.pipeline.as_deref(), &record.metrics.as_ref()?.stage))
}
