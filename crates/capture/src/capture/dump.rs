//! The folder in which each shader has its SPIR-V, options, listing and report.

use std::fmt::Display;
use std::io;
use std::path::Path;

use lanefold::{Compiled, Compiler, Options};
use lanefold_runtime::Executable;

use super::id::PipelineId;
use crate::file::replace_file;
use crate::options;
use crate::report::report;

#[derive(Clone, Copy)]
pub(super) struct Dump<'a>(&'a Path);

impl<'a> Dump<'a> {
    pub(super) fn open(folder: &'a Path) -> io::Result<Self> {
        std::fs::create_dir_all(folder).map(|()| Self(folder))
    }

    /// Writes a shader, unless it came as a code object.
    pub(super) fn shader(self, file: &str, stage: &Executable) -> io::Result<()> {
        let Some((words, options)) = stage.source() else { return Ok(()) };
        self.source(file, words, options)?;
        let explanation = Compiler::new().explain(words, options).map_err(io::Error::other)?;
        let path = self.0.join(file);
        write(&path.with_extension("s"), assembly(explanation.compiled()))?;
        write(&path.with_extension("html"), report(file, &explanation))
    }

    pub(super) fn refused(
        self,
        file: &str,
        words: &[u32],
        options: &Options,
        error: impl Display,
    ) -> io::Result<()> {
        self.source(file, words, options)?;
        write(&self.0.join(file).with_extension("error"), format!("{error}\n"))
    }

    /// The program's name is the text of a file, and never part of a path.
    pub(super) fn pipeline_name(self, id: PipelineId, name: &str) -> io::Result<()> {
        write(&self.0.join(format!("{id}.name")), format!("{name}\n"))
    }

    fn source(self, file: &str, words: &[u32], options: &Options) -> io::Result<()> {
        let path = self.0.join(file);
        write(&options::beside(&path), serde_json::to_string_pretty(options)? + "\n")?;
        write(&path, bytes(words))
    }
}

fn write(path: &Path, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    replace_file(path, |out| out.write_all(bytes.as_ref()))
}

pub(super) fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// A shader's listing and the constants that follow its code, and then the same of any copy shader.
pub fn assembly(compiled: &Compiled) -> String {
    let words = compiled.constants().as_chunks().0.iter().copied().map(u32::from_le_bytes);
    let data = words.map(|word| format!(".long {word:#010x}\n"));
    let copy = compiled.copy_shader().map(|copy| format!("// the copy shader\n{}", assembly(copy)));
    std::iter::once(compiled.listing()).chain(data).chain(copy).collect()
}
