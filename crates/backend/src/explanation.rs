//! Where each instruction of the finished code comes from.
//!
//! Every pass keeps an instruction's source line. So just before registers are assigned, each
//! instruction gets a line number of its own, which leads back to all that was known of it then.

use lanefold_cfg::{Block, Form, Function, Liveness};
use lanefold_emit::Origin;
use lanefold_ir::{Mode, SourceLine};

use crate::compiled::Compiled;
use crate::error::{Error, ErrorKind};

/// A compiled shader, with the origin of each instruction.
#[derive(Clone, Debug)]
pub struct Explanation {
    compiled: Compiled,
    flow: Function,
    files: Vec<SourceFile>,
    /// Each note holds from its byte offset up to the next.
    notes: Vec<(u32, Note)>,
}

impl Explanation {
    /// The shader.
    pub fn compiled(&self) -> &Compiled {
        &self.compiled
    }

    /// The function as it went to the register allocator, with both its graphs.
    pub fn flow(&self) -> &Function {
        &self.flow
    }

    /// What is known of the instruction at byte `offset` of the code. Copies, spills and waits share
    /// the note of an instruction beside them.
    pub fn note(&self, offset: u32) -> Note {
        let next = self.notes.partition_point(|&(start, _)| start <= offset);
        self.notes[next.saturating_sub(1)].1
    }

    /// The file and line of the source that `note` is about, if the module says.
    pub fn source(&self, note: Note) -> Option<(&SourceFile, u32)> {
        note.line.and_then(|(file, line)| Some((self.files.get(file as usize)?, line)))
    }
}

/// What is known of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Note {
    block: Block,
    mode: Option<Mode>,
    line: Option<(u32, u32)>,
    vgprs: u32,
    sgprs: u32,
}

impl Note {
    /// Its block in [`Explanation::flow`].
    pub fn block(self) -> Block {
        self.block
    }

    /// The mode that it runs in, if the shader has helper lanes and it acts on lanes.
    pub fn mode(self) -> Option<Mode> {
        self.mode
    }

    /// The VGPRs that are live during it, before any is spilled.
    pub fn live_vgprs(self) -> u32 {
        self.vgprs
    }

    /// The SGPRs that are live during it, before any is spilled.
    pub fn live_sgprs(self) -> u32 {
        self.sgprs
    }
}

/// A source file that a module names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFile {
    path: String,
    text: Option<String>,
}

impl SourceFile {
    /// The file at `path`, with its text if that is known.
    pub fn new(path: String, text: Option<String>) -> Self {
        Self { path, text }
    }

    /// Its name, as the module gives it.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Its text, if the module holds that.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }
}

/// What a front end's [`SourceLine`]s stand for.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    files: Vec<SourceFile>,
    lines: Vec<(u32, u32)>,
}

impl SourceMap {
    /// `lines` gives the index of a file and a line in it, for each [`SourceLine`] from number one on.
    pub fn new(
        files: impl IntoIterator<Item = SourceFile>,
        lines: impl IntoIterator<Item = (u32, u32)>,
    ) -> Self {
        Self { files: files.into_iter().collect(), lines: lines.into_iter().collect() }
    }
}

/// The notes that a function's line numbers now stand for.
pub(crate) struct Tagged {
    flow: Function,
    files: Vec<SourceFile>,
    notes: Vec<Note>,
}

impl Tagged {
    pub(crate) fn apply(function: &mut Function, sources: SourceMap) -> Result<Self, Error> {
        if function.form() != Form::Masked {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "IR that has its registers cannot be explained",
            ));
        }
        let mut flow = function.clone();
        let liveness = Liveness::of(&mut flow);
        let mut notes = Vec::new();
        for block in flow.blocks() {
            let mut live = liveness.demand_out(block);
            for (inst, tagged) in flow[block].insts().iter().zip(function[block].insts_mut()).rev()
            {
                let during = live.during(inst);
                live = live.before(inst);
                let line =
                    inst.line().and_then(|it| sources.lines.get(it.number() as usize - 1).copied());
                notes.push(Note {
                    block,
                    mode: inst.mode(),
                    line,
                    vgprs: during.vgprs(),
                    sgprs: during.sgprs(),
                });
                tagged.set_line(SourceLine::new(notes.len() as u32));
            }
        }
        Ok(Self { flow, files: sources.files, notes })
    }

    pub(crate) fn explain(
        self,
        compiled: Compiled,
        emitted: &Function,
        origins: impl Iterator<Item = (u32, Origin)>,
    ) -> Explanation {
        let tagged = origins.filter_map(|(offset, origin)| {
            let (before, after) = emitted[origin.block].insts().split_at(origin.index as usize);
            let line = after.iter().chain(before.iter().rev()).find_map(|inst| inst.line())?;
            Some((offset, self.notes[line.number() as usize - 1]))
        });
        let notes = std::iter::once((0, self.notes[0])).chain(tagged).collect();
        Explanation { compiled, flow: self.flow, files: self.files, notes }
    }
}
