//! What a device tells its user: faults, statistics and the dump.
//!
//! A program may end at any moment, and may be several processes. So nothing waits for the end: a
//! pipeline is written when it is made, and what it has executed after each batch of commands.

mod dump;
mod id;
mod location;
mod pipeline;
mod stats_file;

use std::collections::HashSet;
use std::fmt::Display;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};

use lanefold_runtime::{self as runtime, Executable};

use self::dump::Dump;
pub use self::dump::assembly;
use self::id::PipelineId;
pub use self::id::{Request, is_captured_name};
pub use self::pipeline::PipelineCapture;
use self::pipeline::Tally;
use crate::record::Record;
use crate::settings::Settings;

/// What one device tells its user.
#[derive(Debug)]
pub struct Capture {
    output: Arc<Output>,
    /// The pipelines that have been written.
    known: Mutex<HashSet<PipelineId>>,
    /// Those that may yet execute something, if statistics are wanted.
    tallies: Mutex<Vec<Tally>>,
}

impl Capture {
    /// Starts what `settings` ask for.
    pub fn new(settings: &Settings) -> Self {
        let (settings, index) = (settings.clone(), Mutex::default());
        let output = Arc::new(Output { settings, index, complaint: Once::new() });
        Self { output, known: Mutex::default(), tallies: Mutex::default() }
    }

    /// Records a new pipeline, whose stages these are.
    pub fn pipeline(&self, stages: &[(Executable, Request)]) -> PipelineCapture {
        let pipeline = PipelineCapture::new(&self.output, stages);
        let Settings { stats, dump, .. } = &self.output.settings;
        if dump.is_some() && lock(&self.known).insert(pipeline.id()) {
            self.output.dump(|dump| {
                let mut stages = stages.iter().map(|(stage, _)| stage);
                stages.try_for_each(|stage| dump.shader(&pipeline.id().file(stage.stage()), stage))
            });
        }
        if stats.is_some() {
            let (mut tally, mut records) = (Tally::new(&pipeline), Vec::new());
            tally.collect(&mut records);
            self.output.stats(records);
            lock(&self.tallies).push(tally);
        }
        pipeline
    }

    /// Reports a pipeline that was not made. The rest is of the stage that `error` names.
    pub fn refused(&self, error: &runtime::Error, words: &[u32], request: Request) {
        let runtime::Error::Compile { stage, options, .. } = error else {
            return say(format_args!("cannot make a pipeline: {error}"));
        };
        let options = &**options;
        let file =
            PipelineId::new(&self.output.settings, [((words, options), request)]).file(*stage);
        say(format_args!("cannot compile the {stage} shader {file}: {error}"));
        self.output.dump(|dump| dump.refused(&file, words, options, error));
        self.output.stats(vec![Record::failed(file, error)]);
    }

    /// Reports what has stopped a command, with the pipeline that was bound.
    pub fn fault(&self, pipeline: Option<&PipelineCapture>, error: &runtime::Error) {
        self.flush();
        let name = pipeline.map(|it| format!(" in pipeline {:?}", it.name())).unwrap_or_default();
        let runtime::Error::Fault(error) = error else {
            return self.output.fault(format_args!("fault{name}: {error}"));
        };
        let mut message = format!("fault{name}: {}", error.fault);
        if let Some(stage) = &error.executable {
            message += &format!("\n    in the {} shader", stage.stage());
            message.extend(pipeline.map(|it| format!(" {}", it.id().file(stage.stage()))));
            let location = error.fault.offset().and_then(|offset| location::find(stage, offset));
            message.extend(location.map(|location| format!(", at {location}")));
        }
        self.output.fault(message);
    }

    /// Reports a panic of the driver's, which counts as a fault.
    pub fn panicked(&self, message: &str) {
        self.output.fault(format_args!("a bug in lanefold, please report it: {message}"));
    }

    /// Writes what has been executed since the last call.
    pub fn flush(&self) {
        if self.output.settings.stats.is_none() {
            return;
        }
        // The lock is held to the end, so that no caller returns before its counts are written.
        let (mut tallies, mut records) = (lock(&self.tallies), Vec::new());
        tallies.retain_mut(|tally| tally.collect(&mut records));
        self.output.stats(records);
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        self.flush();
    }
}

/// The files that the settings name.
#[derive(Debug)]
struct Output {
    settings: Settings,
    index: Mutex<stats_file::Index>,
    /// One message will do for files that cannot be written.
    complaint: Once,
}

impl Output {
    fn stats(&self, records: Vec<Record>) {
        if let Some(path) = self.settings.stats.as_ref().filter(|_| !records.is_empty()) {
            self.check(path, lock(&self.index).merge(path, records));
        }
    }

    fn dump(&self, write: impl FnOnce(Dump<'_>) -> io::Result<()>) {
        if let Some(folder) = &self.settings.dump {
            self.check(folder, Dump::open(folder).and_then(write));
        }
    }

    /// Output that is lost counts as a fault, so that no job passes for want of it.
    fn check(&self, path: &Path, written: io::Result<()>) {
        if let Err(error) = written {
            let path = path.display();
            self.complaint.call_once(|| self.fault(format_args!("cannot write {path}: {error}")));
        }
    }

    fn fault(&self, message: impl Display) {
        say(&message);
        let Some(path) = &self.settings.faults else { return };
        let file = OpenOptions::new().create(true).append(true).open(path);
        if let Err(error) = file.and_then(|mut it| it.write_all(format!("{message}\n").as_bytes()))
        {
            say(format_args!("cannot write {}: {error}", path.display()));
        }
    }
}

/// Writes to standard error in one piece. That may be closed, which is no reason to stop a program.
pub fn say(message: impl Display) {
    _ = io::stderr().write_all(format!("lanefold: {message}\n").as_bytes());
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
