//! A pipeline's name, and the count of what it executes.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use lanefold::Compiler;
use lanefold_runtime::Executable;

use super::id::{PipelineId, Request};
use super::{Output, lock};
use crate::record::Record;

/// One pipeline of a [`Capture`](super::Capture). A clone is another handle on it.
#[derive(Clone, Debug)]
pub struct PipelineCapture(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    output: Arc<Output>,
    stages: Vec<(Executable, Request)>,
    /// Most pipelines are never asked for it.
    id: OnceLock<PipelineId>,
    name: Mutex<Option<String>>,
    /// The statistics of each stage, with no name and nothing executed.
    records: OnceLock<Vec<(Executable, Record)>>,
}

impl PipelineCapture {
    pub(super) fn new(output: &Arc<Output>, stages: &[(Executable, Request)]) -> Self {
        let (output, stages, (id, name, records)) =
            (output.clone(), stages.to_vec(), Default::default());
        Self(Arc::new(Shared { output, stages, id, name, records }))
    }

    /// Gives it the program's name for it. An empty one takes that away.
    pub fn set_name(&self, name: &str) {
        let Shared { output, name: own, .. } = &*self.0;
        let new = (!name.is_empty()).then(|| name.to_owned());
        if std::mem::replace(&mut *lock(own), new.clone()) == new || new.is_none() {
            return;
        }
        output.dump(|dump| dump.pipeline_name(self.id(), name));
        if output.settings.stats.is_some() {
            output.stats(self.records().iter().map(|(_, it)| self.record(it, 0)).collect());
        }
    }

    /// The program's name for it, or else a hash of its shaders.
    pub fn name(&self) -> String {
        lock(&self.0.name).clone().unwrap_or_else(|| self.id().to_string())
    }

    pub(super) fn id(&self) -> PipelineId {
        let Shared { output, stages, id, .. } = &*self.0;
        *id.get_or_init(|| {
            let own = Vec::from_iter(
                stages.iter().filter_map(|(stage, request)| Some((stage.source()?, *request))),
            );
            let Some(&(last @ (_, options), Request { robust, .. })) =
                own.last().filter(|it| it.0.1.linked().count() > 0)
            else {
                return PipelineId::new(&output.settings, own);
            };
            // Which shaders have an executable depends on the chip. The last is linked with them all.
            let request = |words: &[u32]| {
                let given = own.iter().find(|((other, _), _)| std::ptr::eq(*other, words));
                given.map_or(Request { wave: None, robust }, |it| it.1)
            };
            PipelineId::new(
                &output.settings,
                options.linked().chain([last]).map(|it| (it, request(it.0))),
            )
        })
    }

    fn records(&self) -> &[(Executable, Record)] {
        let record = |(stage, _): &(Executable, Request)| {
            let file = self.id().file(stage.stage());
            Some((stage.clone(), Record::new(file, stage.compiled()?, compile_time(stage)?)))
        };
        self.0.records.get_or_init(|| self.0.stages.iter().filter_map(record).collect())
    }

    fn record(&self, bare: &Record, executed: u64) -> Record {
        let mut record = bare.clone();
        record.pipeline = lock(&self.0.name).clone();
        record.metrics.iter_mut().for_each(|metrics| metrics.executed = Some(executed));
        record
    }
}

/// Compiles a shader again, to time it as `lanefold stats` does.
fn compile_time(stage: &Executable) -> Option<Duration> {
    let ((words, options), start) = (stage.source()?, Instant::now());
    std::hint::black_box(Compiler::new().compile(words, options).ok()?.object().to_elf());
    Some(start.elapsed())
}

/// How much of what a pipeline has executed is in the file of statistics.
#[derive(Debug)]
pub(super) struct Tally {
    pipeline: PipelineCapture,
    /// For each stage, unless it has no line yet.
    written: Vec<Option<u64>>,
}

impl Tally {
    pub(super) fn new(pipeline: &PipelineCapture) -> Self {
        Self { pipeline: pipeline.clone(), written: vec![None; pipeline.records().len()] }
    }

    /// Adds to `records` what is not written yet. Returns whether more may come.
    pub(super) fn collect(&mut self, records: &mut Vec<Record>) -> bool {
        // Asked first, so that nothing can run between the last count and the answer.
        let is_alive = Arc::get_mut(&mut self.pipeline.0).is_none();
        for ((stage, bare), written) in self.pipeline.records().iter().zip(&mut self.written) {
            let executed = stage.executed().instructions;
            let before = written.replace(executed);
            if before != Some(executed) {
                records.push(self.pipeline.record(bare, executed - before.unwrap_or(0)));
            }
        }
        is_alive
    }
}
