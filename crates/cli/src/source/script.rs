//! Amber scripts, with the shaders inside them and the files beside them.

use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, ensure};
use lanefold_amber::{Error, Files, Position, RgbaImage, Script, Source, Translated};

use super::FrontEnd;
use crate::diagnostic::Located;
use crate::files;

/// [`FrontEnd::load`], with the default options.
pub fn load(
    text: &str,
    path: &Path,
    translate: impl Fn(&Source) -> anyhow::Result<Vec<u32>>,
) -> Result<Translated, Error> {
    FrontEnd::default().load(text, path, translate)
}

/// [`FrontEnd::translate`], with the default options.
pub fn translate(source: &Source) -> anyhow::Result<Vec<u32>> {
    Ok(FrontEnd::default().translate(source)?.words)
}

impl FrontEnd {
    /// Reads the script `text` that lies at `path`. Its shaders go to `translate`, which may do
    /// more than call [`Self::translate`].
    pub fn load(
        &self,
        text: &str,
        path: &Path,
        translate: impl Fn(&Source) -> anyhow::Result<Vec<u32>>,
    ) -> Result<Translated, Error> {
        let folder = path.parent().unwrap_or(path);
        let mut line = None;
        let translated = Script::parse_with(text, Some(&Folder(folder)))?.translate(|source| {
            let source = Source { folder: folder.into(), ..source.clone() };
            translate(&source).map_err(|error| match (source.line, error_line(&error)) {
                (Some(first), Some((within, message))) => {
                    line = Some(first.saturating_add(within.saturating_sub(1)));
                    message
                }
                _ => format!("{error:#}"),
            })
        });
        let mut translated = translated.map_err(|error| Error {
            position: line.map_or(error.position, |line| first_word(text, line)),
            ..error
        })?;
        translated.configure(|language, words| self.settings(language, words))?;
        Ok(translated)
    }
}

/// The first line of a shader that naga, glslang or spirv-as reports an error in, and the message.
fn error_line(error: &anyhow::Error) -> Option<(u32, String)> {
    error.to_string().lines().filter(|line| !line.starts_with("WARNING")).find_map(|line| {
        let (_, rest) = line.split_once("shader:").or_else(|| line.split_once("error: "))?;
        let (number, message) = rest.split_once(": ")?;
        // spirv-as goes on with a column.
        let column = message.split_once(": ").filter(|(column, _)| column.parse::<u32>().is_ok());
        Some((number.parse().ok()?, column.map_or(message, |(_, rest)| rest).trim().into()))
    })
}

fn first_word(text: &str, line: u32) -> Position {
    let characters = text.lines().nth(line as usize - 1).unwrap_or_default().chars();
    Position { line, column: 1 + characters.take_while(|it| it.is_whitespace()).count() as u32 }
}

/// Points at the word where a script's error lies.
pub(crate) fn locate(error: &Error, path: &Path, text: &str) -> Located {
    let (number, column) = (error.position.line as usize, error.position.column as usize);
    let line = text.lines().nth(number - 1).unwrap_or_default();
    let start = line.char_indices().nth(column - 1).map_or(line.len(), |(start, _)| start);
    let end = line[start..].find(char::is_whitespace).map_or(line.len(), |length| start + length);
    Located::new(&error.message, path, (number, line), start..end)
}

/// The folder that a script lies in.
struct Folder<'a>(&'a Path);

impl Files for Folder<'_> {
    fn bytes(&self, name: &str) -> Result<Vec<u8>, String> {
        let path = self.0.join(name);
        // A pipe or a terminal could keep the run waiting for ever.
        if !path.is_file() {
            return Err(format!("there is no file {}", path.display()));
        }
        files::read(&path).map_err(|error| format!("{error:#}"))
    }

    fn text(&self, name: &str) -> Result<String, String> {
        Ok(files::decode(&self.bytes(name)?))
    }

    fn image(&self, name: &str) -> Result<RgbaImage, String> {
        from_png(&self.bytes(name)?).map_err(|error| format!("cannot read {name}: {error}"))
    }
}

fn from_png(bytes: &[u8]) -> anyhow::Result<RgbaImage> {
    const MAX_BYTES: usize = 256 << 20;
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::ALPHA | png::Transformations::STRIP_16);
    let mut reader = decoder.read_info()?;
    let size = reader.output_buffer_size().filter(|&size| size <= MAX_BYTES);
    let mut pixels = vec![0; size.context("the image is too large")?];
    let frame = reader.next_frame(&mut pixels)?;
    ensure!(frame.color_type == png::ColorType::Rgba, "the image has no colours");
    Ok(RgbaImage { size: [frame.width, frame.height], pixels })
}

pub(crate) fn to_png(image: &RgbaImage) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, image.size[0], image.size[1]);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&image.pixels)?;
    writer.finish()?;
    Ok(bytes)
}
