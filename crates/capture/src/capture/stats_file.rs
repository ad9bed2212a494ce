//! The file of statistics, which all processes of a program share.
//!
//! It has one line for each name. A writer locks it, and either adds lines at its end or puts a new
//! file in its place, so that it is whole whenever a process ends.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::Path;

use same_file::Handle;

use crate::file::replace_file;
use crate::record::Record;

/// Puts each record in place of the line that has its name, and adds up what they have executed.
pub(super) fn merge(path: &Path, records: Vec<Record>) -> io::Result<()> {
    let mut file = Locked::open(path)?;
    let mut old = String::new();
    file.0.read_to_string(&mut old)?;

    let mut new = old.clone();
    if !new.is_empty() && !new.ends_with('\n') {
        new.push('\n');
    }
    for mut record in records {
        // No string holds this text, since its quotes would be escaped there.
        let start = new.find(&format!(r#"{{"file":"{}","#, record.file)).unwrap_or(new.len());
        let end = new[start..].find('\n').map_or(start, |length| start + length + 1);
        if let Ok(earlier) = serde_json::from_str(&new[start..end]) {
            absorb(&mut record, earlier);
        }
        new.replace_range(start..end, &(serde_json::to_string(&record)? + "\n"));
    }
    match new.strip_prefix(&old) {
        Some(added) => file.0.write_all(added.as_bytes()),
        None => replace_file(path, |out| out.write_all(new.as_bytes())),
    }
}

fn absorb(record: &mut Record, earlier: Record) {
    record.pipeline = record.pipeline.take().or(earlier.pipeline);
    if let Some((metrics, earlier)) = record.metrics.as_mut().zip(earlier.metrics) {
        let before = earlier.executed.unwrap_or(0);
        metrics.executed = metrics.executed.map(|executed| executed.saturating_add(before));
        metrics.compile_us = metrics.compile_us.min(earlier.compile_us);
    }
}

struct Locked(File);

impl Locked {
    fn open(path: &Path) -> io::Result<Self> {
        loop {
            let file = OpenOptions::new().create(true).read(true).append(true).open(path)?;
            if !file.metadata()?.is_file() {
                return Err(io::Error::other("statistics need a regular file"));
            }
            match file.lock() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                locked => locked?,
            }
            // The writer that had the lock may have replaced the file.
            let file = Self(file);
            if Handle::from_file(file.0.try_clone()?)? == Handle::from_path(path)? {
                return Ok(file);
            }
        }
    }
}

impl Drop for Locked {
    /// Closing would not do: a process that has been forked meanwhile holds the file open too.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}
