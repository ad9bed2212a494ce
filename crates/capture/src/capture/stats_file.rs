//! The file of statistics, which all processes of a program share.
//!
//! It has one line for each name, and is whole whenever a process ends. A writer locks it, and changes
//! a line in its place. Lines end in spaces for their counts to grow into, so a change costs the same
//! however many lines there are. One that outgrows its room, by a name, moves those after it.

use std::collections::HashMap;
use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use crate::record::Record;

/// The digits of the greatest count, and a few for the time of compilation.
const SPARE_BYTES: usize = 24;

/// Where each name's line was last seen. Another process may have moved it since.
#[derive(Debug, Default)]
pub(super) struct Index {
    lines: HashMap<String, Range<u64>>,
    /// How much of the file that covers.
    end: u64,
}

impl Index {
    /// Puts each record in place of the line that has its name, and adds up what they have executed.
    pub(super) fn merge(&mut self, path: &Path, records: Vec<Record>) -> io::Result<()> {
        let mut file = Locked::open(path)?;
        for mut record in records {
            let (place, earlier) = self.find(&mut file, &record.file)?;
            earlier.into_iter().for_each(|earlier| absorb(&mut record, earlier));
            let (mut line, room) =
                (serde_json::to_vec(&record)?, (place.end - place.start) as usize);
            let fits = line.len() < room;
            line.resize(if fits { room - 1 } else { line.len() + SPARE_BYTES }, b' ');
            line.push(b'\n');
            if !fits {
                line.extend(file.read(place.end..u64::MAX)?);
                self.end = place.start;
            }
            file.write(place.start, &line)?;
        }
        Ok(())
    }

    /// The place and the record of a name, or else the end of the file.
    fn find(&mut self, file: &mut Locked, name: &str) -> io::Result<(Range<u64>, Option<Record>)> {
        self.catch_up(file)?;
        if let Some(place) = self.lines.get(name) {
            let line = file.read(place.clone())?;
            if name_of(&line) == Some(name) && line.ends_with(b"\n") {
                return Ok((place.clone(), serde_json::from_slice(&line).ok()));
            }
            *self = Self::default();
            return self.find(file, name);
        }
        Ok((self.end..self.end, None))
    }

    /// Reads the lines that it does not cover yet.
    fn catch_up(&mut self, file: &mut Locked) -> io::Result<()> {
        if file.0.metadata()?.len() < self.end {
            *self = Self::default();
        }
        let mut rest = file.read(self.end..u64::MAX)?;
        if rest.last().is_some_and(|&last| last != b'\n') {
            file.write(self.end + rest.len() as u64, b"\n")?;
            rest.push(b'\n');
        }
        for line in rest.split_inclusive(|&byte| byte == b'\n') {
            let place = self.end..self.end + line.len() as u64;
            self.end = place.end;
            self.lines.extend(name_of(line).map(|name| (name.to_owned(), place)));
        }
        Ok(())
    }
}

/// No string holds the text that starts a line, since its quotes would be escaped there.
fn name_of(line: &[u8]) -> Option<&str> {
    let rest = line.strip_prefix(br#"{"file":""#)?;
    str::from_utf8(rest.split(|&byte| byte == b'"').next()?).ok()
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
        let file =
            OpenOptions::new().create(true).truncate(false).read(true).write(true).open(path)?;
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("statistics need a regular file"));
        }
        loop {
            match file.lock() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                locked => return locked.map(|()| Self(file)),
            }
        }
    }

    /// As many of these bytes as the file has.
    fn read(&mut self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.0.seek(SeekFrom::Start(range.start))?;
        (&self.0).take(range.end - range.start).read_to_end(&mut bytes).map(|_| bytes)
    }

    fn write(&mut self, start: u64, bytes: &[u8]) -> io::Result<()> {
        self.0.seek(SeekFrom::Start(start))?;
        self.0.write_all(bytes)
    }
}

impl Drop for Locked {
    /// Closing would not do: a process that has been forked meanwhile holds the file open too.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}
