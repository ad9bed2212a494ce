//! Reading and writing what the user names. `-` is standard input or output.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
pub(crate) use lanefold_capture::Sink;
use lanefold_capture::replace_file;

use crate::arguments::usage_error;

/// The largest input, far above any real shader, script or listing.
pub(crate) const MAX_INPUT_BYTES: u64 = 256 << 20;

pub(crate) fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

/// One spelling for all paths to a file, if it exists.
pub(crate) fn canonical_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// The bytes of a file.
pub(crate) fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut read_from =
        |from: &mut dyn Read| from.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes);
    let size = match is_standard_stream(path) {
        true => read_from(&mut io::stdin()),
        false => File::open(path).and_then(|mut file| read_from(&mut file)),
    };
    if size.with_context(|| format!("cannot read {}", path.display()))? as u64 > MAX_INPUT_BYTES {
        bail!("{} is larger than the limit of {} MiB", path.display(), MAX_INPUT_BYTES >> 20);
    }
    Ok(bytes)
}

/// The text of a file.
pub(crate) fn read_text(path: &Path) -> anyhow::Result<String> {
    Ok(decode(&read(path)?))
}

/// UTF-8, or the UTF-16 that a byte-order mark announces, without that mark. Lines that end
/// in a carriage return alone get line feeds.
pub(crate) fn decode(bytes: &[u8]) -> String {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    if text.contains('\n') { text.into_owned() } else { text.replace('\r', "\n") }
}

/// Refuses an output that would take the place of the input.
pub(crate) fn check_not_input(input: &Path, output: &Path) -> anyhow::Result<()> {
    match (input.canonicalize(), output.canonicalize()) {
        (Ok(input), Ok(output)) if input == output && input.is_file() => {
            Err(usage_error(format_args!(
                "the output would take the place of {}; name another file",
                input.display()
            )))
        }
        _ => Ok(()),
    }
}

/// Writes a file whole or not at all.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    write_with(path, |out| out.write_all(bytes))
}

/// Like [`write`], for output that is made piece by piece.
pub(crate) fn write_with(
    path: &Path,
    fill: impl FnOnce(&mut Sink) -> io::Result<()>,
) -> anyhow::Result<()> {
    if is_standard_stream(path) {
        return unless_closed(fill(&mut io::stdout()).and_then(|()| io::stdout().flush()));
    }
    replace_file(path, fill).with_context(|| format!("cannot write {}", path.display()))
}

/// Writes to a standard stream. If its reader has gone, the command goes on to its own exit status.
pub(crate) fn print(mut out: impl Write, bytes: &[u8]) -> anyhow::Result<()> {
    unless_closed(out.write_all(bytes).and_then(|()| out.flush()))
}

fn unless_closed(written: io::Result<()>) -> anyhow::Result<()> {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Whether the reader of our output has gone, as `head` does.
pub(crate) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
