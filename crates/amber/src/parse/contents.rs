//! What a buffer starts with: `DATA`, `FILL`, `SERIES_FROM` or `FILE`.

use super::Parser;
use super::lexer::{Lexer, Token};
use crate::data_type::Field;
use crate::error::Result;
use crate::files::RgbaImage;
use crate::limits;
use crate::scalar::{Kind, Number};
use crate::script::{Buffer, BufferId};

impl<'a> Parser<'a> {
    pub(super) fn contents(&mut self, opener: Token<'a>, id: BufferId) -> Result<()> {
        match opener.text {
            "DATA" => self.listed(opener, id),
            "FILE" => self.loaded(opener, id),
            _ => self.series(opener, id),
        }
    }

    /// A fill is a series without a step.
    fn series(&mut self, opener: Token<'a>, id: BufferId) -> Result<()> {
        let first = self.lexer.token("a number")?.number()?;
        let mut step = None;
        if opener.text == "SERIES_FROM" {
            self.lexer.keyword("INC_BY")?;
            step = Some(self.lexer.token("a number")?.number()?);
        }
        let buffer = &mut self.script.buffers[id];
        if buffer.elements == 0 {
            return Err(opener.position.error(format!("`{}` needs a SIZE", opener.text)));
        }
        if let Some(step) = step {
            let values = std::iter::successors(Some(first), |last| Some(last.plus(step)));
            store(buffer, buffer.elements, values);
        } else {
            store(buffer, 1, std::iter::repeat(first));
            buffer.data = buffer.data.repeat(buffer.elements);
        }
        Ok(())
    }

    fn listed(&mut self, opener: Token<'a>, id: BufferId) -> Result<()> {
        let (mut values, mut pointers) = (Vec::new(), Vec::new());
        for field in self.script.buffers[id].ty.buffer_fields() {
            let Some(token) = self.lexer.next_in_block(opener)? else { break };
            if token.text != "ADDRESS_OF" {
                values.push(value(token, field)?);
            } else if field.scalar.bytes == size_of::<u64>() {
                pointers.push((field.offset, *self.buffers.read(&mut self.lexer)?));
                values.push(Number::Integer(0));
            } else {
                return Err(token.position.error("an address needs a field of 64 bits"));
            }
        }
        self.script.buffers[id].pointers = pointers;
        self.accept(opener, id, values)
    }

    fn loaded(&mut self, opener: Token<'a>, id: BufferId) -> Result<()> {
        if self.lexer.eat("TEXT") {
            let text = self.file(|files, name| files.text(name))?;
            let mut lexer = Lexer::new(&text);
            let words = std::iter::from_fn(|| lexer.next_across_lines());
            let values = words.zip(self.script.buffers[id].ty.buffer_fields());
            let values = values.map(|(token, field)| value(token, field)).collect::<Result<_>>();
            let in_file = |error| opener.position.error(format!("in this file, at {error}"));
            return self.accept(opener, id, values.map_err(in_file)?);
        }
        let bytes = if self.lexer.eat("BINARY") {
            self.file(|files, name| files.bytes(name))?
        } else {
            self.lexer.eat("PNG");
            let RgbaImage { size: [width, height], pixels } =
                self.file(|files, name| files.image(name))?;
            if width.max(height) > limits::EXTENT {
                return Err(opener.position.error("the image is too large"));
            }
            self.resize(id, (width * height) as usize, Some([width, height, 1]))?;
            pixels
        };
        let buffer = &self.script.buffers[id];
        let (given, stride) = (bytes.len(), buffer.ty.stride());
        let elements = if buffer.elements > 0 { buffer.elements } else { given / stride };
        if given != elements * stride {
            let needed = elements * stride;
            return Err(opener.position.error(format!("expected {needed} bytes, found {given}")));
        }
        self.resize(id, elements, buffer.shape.extent)?;
        self.script.buffers[id].data = bytes;
        Ok(())
    }

    /// Takes values for the whole buffer: for an image's first mip level, or for all of them.
    fn accept(&mut self, opener: Token<'a>, id: BufferId, values: Vec<Number>) -> Result<()> {
        let buffer = &self.script.buffers[id];
        let (given, each) = (values.len(), buffer.ty.fields.len());
        let elements = if buffer.elements > 0 { buffer.elements } else { given.div_ceil(each) };
        let with_levels = elements.max(buffer.total_bytes() / buffer.ty.stride());
        if given != elements * each && given != with_levels * each {
            let needed = elements * each;
            return Err(opener.position.error(format!("expected {needed} values, found {given}")));
        }
        self.resize(id, elements, buffer.shape.extent)?;
        store(&mut self.script.buffers[id], given / each, values.into_iter());
        Ok(())
    }
}

fn value(token: Token<'_>, field: Field) -> Result<Number> {
    match token.number()? {
        Number::Float(_) if field.scalar.kind != Kind::Float => Err(token.unexpected("an integer")),
        value => Ok(value),
    }
}

/// Gives a buffer its first `elements` elements.
fn store(buffer: &mut Buffer, elements: usize, values: impl Iterator<Item = Number>) {
    buffer.data = vec![0; elements * buffer.ty.stride()];
    let fields = buffer.ty.buffer_fields().take(elements * buffer.ty.fields.len());
    for (field, value) in fields.zip(values) {
        field.scalar.write(value, &mut buffer.data[field.offset..]);
    }
}
