//! Reads AmberScript.
//!
//! One pass turns each command into a declaration or an action, and resolves names as it goes.
//! Then attachments, which a script declares without a size, take that of their framebuffers.
//! Whatever is not understood is an error: nothing that could change a result is passed over.

mod buffer;
mod command;
mod contents;
mod lexer;
mod names;
mod pipeline;
mod ray_pipeline;
mod sampler;
mod shader;
mod sizes;
mod state;
mod structure;

use lexer::{Lexer, Token};
use names::Names;

use crate::data_type::DataType;
use crate::error::{Position, Result};
use crate::files::Files;
use crate::script::{BufferId, PipelineId, SamplerId, Script, ShaderId, StructureId};
use crate::source::VirtualFiles;

impl Script {
    /// Reads a script that names no file.
    ///
    /// # Errors
    /// At the first token that is wrong, unsupported or beyond a limit.
    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_with(text, None)
    }

    /// Reads a script, and any files that it names.
    ///
    /// # Errors
    /// As for [`parse`](Self::parse), or if a file cannot be read.
    pub fn parse_with(text: &str, files: Option<&dyn Files>) -> Result<Self> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        if !text.starts_with("#!amber") {
            return Err(Position { line: 1, column: 1 }.error("a script must start with `#!amber`"));
        }
        let mut parser = Parser::new(text, files);
        while let Some(token) = parser.lexer.next_across_lines() {
            parser.statement(token)?;
            parser.lexer.end_line()?;
        }
        parser.size_attachments()?;
        parser.size_copies()?;
        parser.limit_accessed_bytes()?;
        parser.share_virtual_files();
        Ok(parser.script)
    }
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    files: Option<&'a dyn Files>,
    script: Script,
    shaders: Names<'a, ShaderId>,
    buffers: Names<'a, BufferId>,
    samplers: Names<'a, SamplerId>,
    structures: Names<'a, StructureId>,
    pipelines: Names<'a, PipelineId>,
    /// Each laid out under both std140 and std430.
    structs: Names<'a, [DataType; 2]>,
    virtual_files: VirtualFiles,
    /// The totals that count against the limits.
    bytes: usize,
    struct_scalars: usize,
    commands: u64,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, files: Option<&'a dyn Files>) -> Self {
        Self {
            lexer: Lexer::new(text),
            files,
            script: Script::default(),
            shaders: Names::new("shader"),
            buffers: Names::new("buffer"),
            samplers: Names::new("sampler"),
            structures: Names::new("acceleration structure"),
            pipelines: Names::new("pipeline"),
            structs: Names::new("structure"),
            virtual_files: VirtualFiles::new(),
            bytes: 0,
            struct_scalars: 0,
            commands: 0,
        }
    }

    /// Reads the name of a file, and then that file.
    fn file<T>(&mut self, read: impl Fn(&dyn Files, &str) -> Result<T, String>) -> Result<T> {
        let name = self.lexer.token("the name of a file")?;
        let files = self.files.ok_or_else(|| name.position.error("no file can be read here"))?;
        read(files, name.text).map_err(|error| name.position.error(error))
    }

    fn statement(&mut self, token: Token<'a>) -> Result<()> {
        match token.text {
            "SHADER" => self.shader(token),
            "VIRTUAL_FILE" => self.virtual_file(token),
            "STRUCT" => self.structure(token),
            "BUFFER" => self.buffer(),
            "IMAGE" => self.image(),
            "SAMPLER" => self.sampler(),
            "ACCELERATION_STRUCTURE" => self.acceleration_structure(token),
            "PIPELINE" => self.new_pipeline(token),
            "DERIVE_PIPELINE" => self.derived_pipeline(token),
            "DEVICE_FEATURE" | "DEVICE_PROPERTY" | "DEVICE_EXTENSION" | "INSTANCE_EXTENSION" => {
                // What the compiler lacks it refuses when a shader uses it.
                self.script.robust |= self.lexer.token("a name")?.text == "robustBufferAccess";
                Ok(())
            }
            "SET" => {
                // Steps are limited instead of time.
                self.lexer.keyword("ENGINE_DATA")?;
                self.lexer.keyword("fence_timeout_ms")?;
                self.lexer.integer().map(drop)
            }
            _ => {
                let command = match token.text {
                    "REPEAT" => self.repeat(token)?,
                    _ => self.command(token, 1)?,
                };
                self.script.commands.push(command);
                Ok(())
            }
        }
    }
}
