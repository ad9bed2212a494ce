//! lanefold as a whole: the library, the command, the sample scripts and the manual.

mod assembly;
mod capture;
mod compile;
mod desk;
mod driver;
mod floats;
mod formats;
mod library;
mod manual;
mod report;
mod rules;
mod scripts;
mod selection;
mod stats;
#[cfg(unix)]
mod vulkan;

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The files with `extension` below a folder of the workspace. There is at least one.
fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = WalkDir::new(workspace().join(folder)).sort_by_file_name().into_iter();
    let paths = entries.map(|entry| entry.unwrap().into_path());
    let found: Vec<_> = paths.filter(|it| it.extension() == Some(extension.as_ref())).collect();
    assert!(!found.is_empty(), "{folder} has no .{extension} file");
    found
}

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(workspace().join(path)).unwrap()
}

/// A sample shader as SPIR-V.
fn sample(name: &str) -> Vec<u32> {
    let text = read(format!("tests/shaders/{name}.wgsl"));
    lanefold_cli::source::wgsl::translate(&text, name.as_ref()).unwrap()
}
