//! The sizes that buffers take from their uses, and the limits on them.

use std::collections::HashMap;

use super::Parser;
use super::lexer::Token;
use crate::data_type::DataType;
use crate::error::{Position, Result};
use crate::limits;
use crate::script::{Action, Buffer, BufferId, ColorTarget, Expectation, ImageShape, PipelineKind};
use crate::texel::TexelFormat;

/// The colour attachment of a pipeline that binds none.
pub(super) const DEFAULT_FRAMEBUFFER: &str = "framebuffer";
const DEFAULT_FRAMEBUFFER_FORMAT: &str = "B8G8R8A8_UNORM";

impl Parser<'_> {
    pub(super) fn resize(
        &mut self,
        id: BufferId,
        elements: usize,
        extent: Option<[u32; 3]>,
    ) -> Result<()> {
        let buffer = &mut self.script.buffers[id];
        let (position, before) = (buffer.position, buffer.total_bytes());
        (buffer.elements, buffer.shape.extent) = (elements, extent);
        // The first level is measured alone, so that the sum of all cannot overflow.
        let first = elements.max(buffer.shape.elements(0)).saturating_mul(buffer.ty.stride());
        let after = if first > limits::BUFFER_BYTES { first } else { buffer.total_bytes() };
        buffer.data.truncate(after);
        self.bytes -= before;
        self.count_bytes(position, after)
    }

    pub(super) fn count_bytes(&mut self, position: Position, bytes: usize) -> Result<()> {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > limits::BUFFER_BYTES {
            let limit = limits::BUFFER_BYTES >> 20;
            return Err(position.error(format!("a script's data may take {limit} MiB at most")));
        }
        Ok(())
    }

    /// The buffer named `framebuffer`, which is declared here if the script has not done so.
    pub(super) fn default_framebuffer(&mut self, position: Position) -> Result<BufferId> {
        if let Some(&id) = self.buffers.get(DEFAULT_FRAMEBUFFER) {
            return Ok(id);
        }
        let format = TexelFormat::from_name(DEFAULT_FRAMEBUFFER_FORMAT).expect("the name is valid");
        let name = Token { text: DEFAULT_FRAMEBUFFER, position };
        self.declare_buffer(name, DataType::of_texel(format), ImageShape::NONE)
    }

    /// Gives every graphics pipeline a colour attachment, and every attachment its size.
    pub(super) fn size_attachments(&mut self) -> Result<()> {
        let mut sized = HashMap::new();
        for id in self.script.pipelines.keys() {
            let pipeline = &self.script.pipelines[id];
            let (position, size) = (pipeline.position, pipeline.size);
            if pipeline.kind == PipelineKind::Graphics && pipeline.colors.is_empty() {
                let buffer = self.default_framebuffer(position)?;
                self.script.pipelines[id].colors.insert(0, ColorTarget { buffer, level: 0 });
            }
            let pipeline = &self.script.pipelines[id];
            let others = pipeline.depth_stencil.iter().chain(&pipeline.resolves);
            let others = others.map(|&buffer| ColorTarget { buffer, level: 0 });
            let targets: Vec<_> = pipeline.colors.values().copied().chain(others).collect();
            for ColorTarget { buffer, level } in targets {
                let extent = [size[0] << level, size[1] << level, 1];
                let Buffer { name, shape, .. } = &self.script.buffers[buffer];
                if *sized.entry(buffer).or_insert(extent) != extent {
                    return Err(
                        position.error(format!("`{name}` has another size in another pipeline"))
                    );
                }
                let shape = ImageShape { extent: Some(extent), ..*shape };
                self.resize(buffer, shape.elements(0), shape.extent)?;
            }
        }
        Ok(())
    }

    /// Gives each buffer that is declared without a size, and copied to, the size of its source.
    pub(super) fn size_copies(&mut self) -> Result<()> {
        let copies =
            self.script.flattened_commands().filter_map(|(_, command)| match command.action {
                Action::Copy { from, to } => Some((command.position, from, to)),
                _ => None,
            });
        for (position, from, to) in copies.collect::<Vec<_>>() {
            let buffers = &self.script.buffers;
            if buffers[to].elements == 0 {
                self.resize(to, buffers[from].elements, buffers[from].shape.extent)?;
            }
            if self.script.buffers[from].bytes() != self.script.buffers[to].bytes() {
                return Err(position.error("the two buffers differ in size"));
            }
        }
        Ok(())
    }

    /// Refuses a script whose commands would go through too much memory.
    pub(super) fn limit_accessed_bytes(&self) -> Result<()> {
        let Self { script, .. } = self;
        let bytes = |buffer: BufferId| script.buffers[buffer].bytes();
        let mirrored: usize = script.mirrored_buffers().into_iter().map(bytes).sum();
        let mut total = 0;
        for (times, command) in script.flattened_commands() {
            let each = match command.action {
                Action::Dispatch(..) | Action::Trace(..) => mirrored,
                Action::Draw(id, _) if script.pipelines[id].resolves.is_empty() => mirrored,
                Action::Draw(id, _) | Action::Clear(id) => {
                    script.pipelines[id].attachments().map(bytes).sum::<usize>() + mirrored
                }
                Action::Expect(_, Expectation::Values { ref values, .. }) => {
                    size_of::<u32>() * values.len()
                }
                Action::Expect(buffer, Expectation::Color { size: [width, height], .. }) => {
                    bytes(buffer)
                        .min((width * height) as usize * script.buffers[buffer].ty.stride())
                }
                Action::Expect(buffer, _) | Action::Copy { from: buffer, .. } => bytes(buffer),
                _ => 0,
            };
            total += u64::from(times) * each as u64;
            if total > limits::ACCESSED_BYTES {
                let limit = limits::ACCESSED_BYTES >> 30;
                let message = format!("a script may clear, copy and compare {limit} GiB at most");
                return Err(command.position.error(message));
            }
        }
        Ok(())
    }
}
