//! The workspace, and the outside tools that judge it.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use lanefold_runtime::DeviceBuilder;
use walkdir::WalkDir;

/// The root of the workspace.
pub(crate) fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the workspace")
}

/// The files below a folder that have an extension, in the order of their names.
pub(crate) fn files(folder: &Path, extension: &str) -> anyhow::Result<Vec<PathBuf>> {
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let mut paths =
        entries.map(|entry| Ok(entry?.into_path())).collect::<anyhow::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension() == Some(extension.as_ref()));
    Ok(paths)
}

/// A program from outside, and the package that has it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tool {
    program: &'static str,
    package: &'static str,
}

impl Tool {
    pub(crate) const LLVM_MC: Self = Self::new("llvm-mc-22", "Debian's llvm-22");
    pub(crate) const LLVM_OBJDUMP: Self = Self::new("llvm-objdump-22", "Debian's llvm-22");
    pub(crate) const LLVM_READELF: Self = Self::new("llvm-readelf-22", "Debian's llvm-22");
    pub(crate) const CLANG: Self = Self::new("clang-22", "Debian's clang-22");
    pub(crate) const LLD: Self = Self::new("ld.lld-22", "Debian's lld-22");
    pub(crate) const GLSLANG: Self = Self::new("glslangValidator", "conda-forge's glslang");
    pub(crate) const SPIRV_AS: Self = Self::new("spirv-as", "conda-forge's spirv-tools");
    pub(crate) const PYTEST: Self = Self::new("pytest", "tests/clients/requirements.txt with pip");
    pub(crate) const XVFB: Self = Self::new("Xvfb", "Debian's xvfb");
    pub(crate) const VULKANINFO: Self = Self::new("vulkaninfo", "Debian's vulkan-tools");
    pub(crate) const VKCUBE: Self = Self::new("vkcube", "Debian's vulkan-tools");
    pub(crate) const LLAMA: Self = Self::new("llama-debug", "conda-forge's llama.cpp 9222");
    pub(crate) const GLMARK2: Self = Self::new("glmark2", "Debian's glmark2-x11");
    pub(crate) const DEQP_RUNNER: Self =
        Self::new("deqp-runner", "it with `cargo install deqp-runner`");
    pub(crate) const SEMVER_CHECKS: Self =
        Self::new("cargo-semver-checks", "it with `cargo install cargo-semver-checks`");

    const fn new(program: &'static str, package: &'static str) -> Self {
        Self { program, package }
    }

    /// A command that runs it.
    pub(crate) fn command(self) -> Command {
        Command::new(self.program)
    }

    /// Fails, naming the package, unless it can be run.
    pub(crate) fn require(self) -> anyhow::Result<()> {
        let ran = self.command().arg("--version").output();
        ran.map(drop)
            .with_context(|| format!("{} is missing: install {}", self.program, self.package))
    }
}

/// Keeps a device to one thread, for a chore that runs one device on each core.
pub(crate) fn one_thread(device: DeviceBuilder) -> DeviceBuilder {
    device.threads(NonZeroUsize::MIN)
}

/// Gives a command these variables, and takes from it those that have no value.
pub(crate) fn set_variables(
    command: &mut Command,
    variables: impl Iterator<Item = (&'static str, Option<OsString>)>,
) {
    for (name, value) in variables {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
}
