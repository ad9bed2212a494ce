//! Transform feedback: where the decorations of an output put it in a buffer.

use lanefold_hir::{Capture, Output};
use spirv::Decoration;

use crate::error::{Result, ensure, invalid};
use crate::module::DecorationEntry;

/// How many buffers, and how many vertex streams, there are.
pub(super) const STREAMS: u32 = 4;
/// The most bytes from one vertex of a buffer to the next.
const MAX_STRIDE: u32 = 2048;

/// What the decorations say of a part of an output.
#[derive(Clone, Copy, Default)]
pub(super) struct Placement {
    pub(super) stream: u32,
    pub(super) buffer: Option<u32>,
    pub(super) offset: Option<u32>,
    stride: Option<u32>,
}

impl Placement {
    pub(super) fn add(&mut self, DecorationEntry { decoration, literal, .. }: DecorationEntry) {
        match decoration {
            Decoration::Stream => self.stream = literal,
            Decoration::XfbBuffer => self.buffer = Some(literal),
            Decoration::XfbStride => self.stride = Some(literal),
            Decoration::Offset => self.offset = Some(literal),
            _ => {}
        }
    }
}

/// The captured words of all outputs.
#[derive(Default)]
pub(super) struct Captures {
    words: Vec<Capture>,
    /// Any output in a buffer may be the one that gives its stride.
    strides: [Option<u32>; STREAMS as usize],
}

impl Captures {
    /// Adds word `word` of a scalar, which is `output`.
    pub(super) fn add(&mut self, output: Output, placement: Placement, word: u32) -> Result<()> {
        let Placement { stream, buffer: Some(buffer), offset, stride } = placement else {
            return Ok(());
        };
        ensure!(buffer < STREAMS, "there is no transform feedback buffer {buffer}");
        let known = &mut self.strides[buffer as usize];
        *known = known.or(stride);
        if let Some(offset) = offset {
            ensure!(offset % 4 == 0, "a captured output lies at offset {offset}");
            let (stream, buffer, offset) =
                (stream as u8, buffer as u8, offset.saturating_add(4 * word));
            self.words.push(Capture { output, stream, buffer, offset, stride: 0 });
        }
        Ok(())
    }

    /// The words, in the order in which they lie.
    pub(super) fn finish(mut self) -> Result<Vec<Capture>> {
        for capture in &mut self.words {
            let buffer = capture.buffer;
            let stride = self.strides[usize::from(buffer)];
            let stride = stride.ok_or_else(|| invalid!("buffer {buffer} has no XfbStride"))?;
            let fits = stride % 4 == 0 && stride <= MAX_STRIDE && capture.offset < stride;
            ensure!(fits, "buffer {buffer} cannot have an XfbStride of {stride}");
            capture.stride = stride;
        }
        self.words.sort_by_key(|it| (it.buffer, it.offset));
        let mixes = |it: &[Capture]| it[0].buffer == it[1].buffer && it[0].stream != it[1].stream;
        ensure!(!self.words.windows(2).any(mixes), "two streams are captured to one buffer");
        Ok(self.words)
    }
}
