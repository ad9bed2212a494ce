//! Source lines, from `OpLine` and from `NonSemantic.Shader.DebugInfo.100`.
//!
//! A file is handed to the builder, with its text, when the first line in it is met.

use lanefold_hir::{self as hir, Builder};
use rustc_hash::FxHashMap;
use spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op};

use super::reader::Reader;
use crate::error::{Result, SourceLine, invalid};
use crate::module::{Id, LiteralString};

#[derive(Default)]
pub(crate) struct Lines<'a> {
    current: Option<hir::SourceLine>,
    /// The builder's number for each file, by the id of its name.
    numbers: FxHashMap<Id, u32>,
    /// The name of each file, by that number.
    names: Vec<LiteralString<'a>>,
    /// The id of the name of each `DebugSource`.
    debug_sources: FxHashMap<Id, Id>,
    /// The pieces of text that those embed, by the id of the file's name.
    debug_texts: FxHashMap<Id, Vec<LiteralString<'a>>>,
    last_debug_file: Option<Id>,
}

impl<'a> Lines<'a> {
    pub(crate) fn current(&self) -> Option<hir::SourceLine> {
        self.current
    }

    /// The current line, for an error.
    pub(crate) fn describe(&self) -> Option<SourceLine> {
        let hir::SourceLine { file, line } = self.current?;
        Some(SourceLine { file: self.names[file as usize].to_string(), number: line })
    }

    #[inline]
    pub(crate) fn set(&mut self, b: &mut Builder, line: Option<hir::SourceLine>) {
        self.current = line;
        b.set_line(line);
    }

    pub(crate) fn line_instruction(
        &mut self,
        r: &mut Reader<'a>,
        b: &mut Builder,
        op: Op,
    ) -> Result<()> {
        if op == Op::NoLine {
            self.set(b, None);
            return Ok(());
        }
        let (name, line) = (r.operands.id()?, r.operands.word()?);
        self.go_to_line(r, b, name, line)
    }

    pub(crate) fn debug_instruction(
        &mut self,
        r: &mut Reader<'a>,
        b: &mut Builder,
        result: Id,
        number: u32,
    ) -> Result<()> {
        match DebugOp::from_u32(number) {
            Some(DebugOp::DebugSource) => {
                let name = r.operands.id()?;
                self.debug_sources.insert(result, name);
                // A file may be described twice; its text is taken from the first that has one.
                let has_text = self.debug_texts.contains_key(&name);
                self.last_debug_file = (!has_text).then_some(name);
                self.add_debug_text(r)?;
            }
            Some(DebugOp::DebugSourceContinued) => self.add_debug_text(r)?,
            Some(DebugOp::DebugLine) => {
                let source = r.operands.id()?;
                let name = self.debug_sources.get(&source).copied();
                let name = name.ok_or_else(|| invalid!("{source} is not a DebugSource"))?;
                let line = r.take_constant(b)?;
                self.go_to_line(r, b, name, line)?;
            }
            Some(DebugOp::DebugNoLine) => self.set(b, None),
            _ => {}
        }
        Ok(())
    }

    fn add_debug_text(&mut self, r: &mut Reader<'a>) -> Result<()> {
        if let Some((file, text)) = self.last_debug_file.zip(r.operands.optional_id()) {
            let text = read_string(r, text)?;
            self.debug_texts.entry(file).or_default().push(text);
        }
        Ok(())
    }

    fn go_to_line(
        &mut self,
        r: &mut Reader<'a>,
        b: &mut Builder,
        name: Id,
        line: u32,
    ) -> Result<()> {
        let file = match self.numbers.get(&name) {
            Some(&file) => file,
            None => self.add_file(r, b, name)?,
        };
        // Compilers write line 0 for code that belongs to no line.
        self.set(b, (line != 0).then_some(hir::SourceLine { file, line }));
        Ok(())
    }

    fn add_file(&mut self, r: &mut Reader<'a>, b: &mut Builder, name: Id) -> Result<u32> {
        let path = read_string(r, name)?;
        let pieces = self.debug_texts.get(&name).or(r.module.sources.get(&name));
        // A piece may end in the middle of a character, so they are joined as bytes.
        let text = pieces.map(|pieces| {
            let bytes: Vec<_> = pieces.iter().flat_map(|piece| piece.bytes()).collect();
            String::from_utf8_lossy(&bytes).into_owned()
        });
        let file = b.add_file(path.to_string(), text);
        self.numbers.insert(name, file);
        self.names.push(path);
        Ok(file)
    }
}

/// The text of an `OpString`. It counts as work, since one string can be named many times.
fn read_string<'a>(r: &mut Reader<'a>, id: Id) -> Result<LiteralString<'a>> {
    let text = r.module.string(id)?;
    r.budget.spend(text.words())?;
    Ok(text)
}
