//! A staging folder: a temporary copy of a shader and all that it includes, for a tool to read.
//!
//! The copies lie as their originals do, so glslang finds them by the same names. They are plain
//! UTF-8 however the originals were saved, and a script's virtual files are among them.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, ensure};
use tempfile::TempDir;

use super::Origin;
use crate::files;
use crate::source::comments::{self, Style};

const MAX_FILES: usize = 4096;
/// GCC's limit.
const MAX_DEPTH: usize = 200;

pub(super) struct Staging {
    temporary: TempDir,
    /// The copy of the shader.
    shader: PathBuf,
    bytes: usize,
}

impl Staging {
    pub(super) fn new(text: &str, origin: Origin<'_>, has_includes: bool) -> anyhow::Result<Self> {
        let folder = std::path::absolute(Path::new(".").join(origin.folder))?;
        let path = folder.join(origin.path);
        let path = files::canonical_path(path.parent().unwrap_or(&folder))
            .join(path.file_name().unwrap_or("shader".as_ref()));
        let folder = files::canonical_path(&folder);
        let virtual_files = origin.virtual_files.iter();
        let virtual_files = virtual_files
            .filter_map(|(name, text)| Some((staged_path(&folder.join(name))?, &**text)));

        let temporary = tempfile::tempdir()?;
        let mut copier = Copier {
            root: temporary.path().join("files"),
            virtual_files: virtual_files.collect(),
            open: Vec::new(),
            copied: HashSet::new(),
            bytes: 0,
        };
        let own = staged_path(&path).context("the shader's path leads nowhere")?;
        let shader = copier.root.join(&own);
        match has_includes {
            true => copier.copy(&path, own, text)?,
            false => copier.write(&own, text)?,
        }
        Ok(Self { shader, bytes: copier.bytes, temporary })
    }

    /// The folder that holds the copy of the shader.
    pub(super) fn folder(&self) -> &Path {
        self.shader.parent().expect("the copy lies in the temporary folder")
    }

    /// The copy's name in that folder, spelt so that it cannot pass for a flag.
    pub(super) fn input(&self) -> PathBuf {
        Path::new(".").join(self.shader.file_name().unwrap_or_default())
    }

    /// A path for a file that is no copy.
    pub(super) fn scratch(&self, name: &str) -> PathBuf {
        self.temporary.path().join(name)
    }

    /// The size of all the copies.
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }
}

/// Where an absolute path lies below the staging folder's root, unless its `..` lead out of that.
fn staged_path(path: &Path) -> Option<PathBuf> {
    let mut staged_path = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => staged_path.push(name),
            Component::ParentDir => staged_path.pop().then_some(())?,
            _ => {}
        }
    }
    Some(staged_path)
}

struct Copier<'a> {
    root: PathBuf,
    /// By their places.
    virtual_files: HashMap<PathBuf, &'a str>,
    /// The files that include the current one, outermost first.
    open: Vec<OpenFile>,
    copied: HashSet<PathBuf>,
    bytes: usize,
}

struct OpenFile {
    path: PathBuf,
    staged_path: PathBuf,
    /// Whether a conditional directive comes before the include that is being followed.
    has_condition: bool,
}

impl Copier<'_> {
    /// Copies a file, and any that it might include: conditions are left to the preprocessor.
    fn copy(&mut self, path: &Path, staged_path: PathBuf, text: &str) -> anyhow::Result<()> {
        ensure!(self.open.len() < MAX_DEPTH, "includes nest over {MAX_DEPTH} deep");
        ensure!(self.copied.len() < MAX_FILES, "the shader includes over {MAX_FILES} files");
        self.copied.insert(staged_path.clone());
        self.write(&staged_path, text)?;
        let depth = self.open.len();
        self.open.push(OpenFile {
            path: path.into(),
            staged_path: staged_path.clone(),
            has_condition: false,
        });
        for (number, line) in comments::strip(text, Style::C).lines().enumerate() {
            let Some(directive) = line.trim_start().strip_prefix('#').map(str::trim_start) else {
                continue;
            };
            self.open[depth].has_condition |= directive.starts_with("if");
            let Some((name, is_local)) = included(directive) else { continue };
            if self.include(&name.replace('\\', "/"), is_local)? == Include::Recursive {
                // glslang would recurse until memory ran out. It may never come here, though.
                let before = text.split_inclusive('\n').take(number).collect::<String>();
                self.write(
                    &staged_path,
                    &format!("{before}#error \"{name}\" includes itself without a guard\n"),
                )?;
                break;
            }
        }
        self.open.pop();
        Ok(())
    }

    /// Copies the file that glslang will find: for `"name"` beside the innermost open file that has
    /// one, and for `<name>` beside the shader.
    fn include(&mut self, name: &str, is_local: bool) -> anyhow::Result<Include> {
        let includers = if is_local { &self.open[..] } else { &self.open[..1] };
        let found = includers.iter().rev().find_map(|includer| {
            let path = includer.path.with_file_name(name.trim_start_matches('/'));
            let staged_path = staged_path(&path)?;
            // A pipe or a terminal could keep the command waiting for ever.
            (self.virtual_files.contains_key(&staged_path) || path.is_file())
                .then_some((path, staged_path))
        });
        let Some((path, staged_path)) = found else { return Ok(Include::Terminates) };
        if let Some(start) = self.open.iter().position(|file| file.staged_path == staged_path) {
            let is_guarded = self.open[start..].iter().any(|file| file.has_condition);
            return Ok(if is_guarded { Include::Terminates } else { Include::Recursive });
        }
        // Every folder on the way must be there, even one that `..` leaves again.
        for passed in
            path.ancestors().skip(1).take(name.matches('/').count()).filter_map(self::staged_path)
        {
            std::fs::create_dir_all(self.root.join(passed))?;
        }
        if !self.copied.contains(&staged_path) {
            let text = match self.virtual_files.get(&staged_path) {
                Some(&text) => text.to_owned(),
                None => files::read_text(&path)?,
            };
            self.copy(&path, staged_path, &text)?;
        }
        Ok(Include::Terminates)
    }

    fn write(&mut self, staged_path: &Path, text: &str) -> anyhow::Result<()> {
        self.bytes += text.len();
        let limit = files::MAX_INPUT_BYTES;
        ensure!(
            self.bytes as u64 <= limit,
            "with its includes, the shader has over {} MiB",
            limit >> 20
        );
        let copy = self.root.join(staged_path);
        std::fs::create_dir_all(copy.parent().unwrap_or(&self.root))?;
        Ok(std::fs::write(copy, text)?)
    }
}

#[derive(PartialEq, Eq)]
enum Include {
    Terminates,
    Recursive,
}

/// The name in an `include` directive, and whether it stands in quotes.
fn included(directive: &str) -> Option<(&str, bool)> {
    let operand = directive.strip_prefix("include")?.trim_start();
    let name = operand.strip_prefix(['"', '<'])?.split_once(['"', '>'])?.0;
    Some((name, operand.starts_with('"')))
}

#[cfg(test)]
mod tests {
    use lanefold_amber::VirtualFiles;

    use super::*;

    /// The staging folder of `in/a.comp`, which has `text`, among files on disk and virtual ones.
    fn staging(text: &str, on_disk: &[(&str, &[u8])], virtual_files: &[(&str, &str)]) -> Staging {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(folder.path().join("in/deep")).unwrap();
        for (name, bytes) in on_disk {
            std::fs::write(folder.path().join(name), bytes).unwrap();
        }
        let virtual_files: &VirtualFiles =
            &virtual_files.iter().map(|&(name, text)| (name.into(), text.into())).collect();
        let origin = Origin { path: "in/a.comp".as_ref(), virtual_files, folder: folder.path() };
        Staging::new(text, origin, true).unwrap()
    }

    fn copy(staging: &Staging, name: &str) -> String {
        std::fs::read_to_string(staging.folder().join(name)).unwrap()
    }

    #[test]
    fn includes_are_plain_utf8_however_they_were_saved() {
        let wide: Vec<_> =
            "\u{feff}#include \"c.h\"".encode_utf16().flat_map(u16::to_be_bytes).collect();
        let on_disk =
            [("in/deep/b.h", &wide[..]), ("in/c.h", "\u{feff}c".as_bytes()), ("d.h", b"d")];
        let staging = staging("#include \"deep\\b.h\"\r\n /**/ # include <../d.h>", &on_disk, &[]);
        let copies = ["deep/b.h", "c.h", "../d.h"].map(|name| copy(&staging, name));
        assert_eq!(copies, ["#include \"c.h\"", "c", "d"]);
    }

    #[test]
    fn a_virtual_file_hides_a_real_one() {
        let staging = staging("#include \"b.h\"", &[("in/b.h", b"real")], &[("in/b.h", "virtual")]);
        assert_eq!(copy(&staging, "b.h"), "virtual");
    }

    #[test]
    fn only_a_cycle_without_a_guard_is_cut() {
        let files = |second| [("in/b.h", "\n#include \"c.h\"\n"), ("in/c.h", second)];
        let second = |text| copy(&staging("#include \"b.h\"", &[], &files(text)), "c.h");
        assert_eq!(
            second("\n#include \"b.h\""),
            "\n#error \"b.h\" includes itself without a guard\n"
        );
        for harmless in
            ["#ifndef C\n#define C\n#include \"b.h\"\n#endif", "/*\n#include \"b.h\"\n*/"]
        {
            assert_eq!(second(harmless), harmless);
        }
    }

    #[test]
    fn no_copy_lies_outside_the_staging_folder() {
        assert_eq!(staged_path("/a/./b/../c".as_ref()), Some("a/c".into()));
        assert_eq!(staged_path("/a/../../c".as_ref()), None);
    }
}
