//! `cargo xtask install`: the command, the Vulkan driver and its manifest, below one prefix.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use cargo_metadata::Message;
use lanefold_capture::replace_file;
use lanefold_cli::driver;

use crate::tools::workspace;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The folder whose bin, lib and share get the files [default: ~/.local]
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
    /// Install a build without optimizations
    #[arg(long)]
    debug: bool,
}

pub(crate) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let home = || Some(std::env::home_dir()?.join(".local"));
    let prefix = arguments.prefix.clone().or_else(home).context("name a folder with --prefix")?;
    let built = Built::new(if arguments.debug { "dev" } else { "release" })?;
    built.install(&prefix)
}

/// The files that `cargo build` makes.
pub(crate) struct Built {
    pub(crate) command: PathBuf,
    pub(crate) driver: PathBuf,
}

/// All the files of one build.
pub(crate) struct Artifacts(Vec<PathBuf>);

/// Builds some packages, or without any the default ones.
pub(crate) fn build(profile: &str, packages: &[&str]) -> anyhow::Result<Artifacts> {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(workspace()).args(["build", "--locked", "--profile", profile]);
    cargo.args(packages.iter().flat_map(|package| ["--package", package]));
    cargo.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit());
    let output = cargo.output().context("cannot run cargo")?;
    ensure!(output.status.success(), "the build failed");

    let mut files = Vec::new();
    for message in Message::parse_stream(BufReader::new(&output.stdout[..])) {
        if let Message::CompilerArtifact(artifact) = message? {
            files.extend(artifact.filenames.into_iter().map(PathBuf::from));
        }
    }
    Ok(Artifacts(files))
}

impl Artifacts {
    pub(crate) fn file(&self, name: &str) -> anyhow::Result<PathBuf> {
        let file = self.0.iter().find(|file| file.file_name() == Some(name.as_ref()));
        file.cloned().with_context(|| format!("cargo built no {name}"))
    }
}

impl Built {
    pub(crate) fn new(profile: &str) -> anyhow::Result<Self> {
        let built = build(profile, &[])?;
        Ok(Self {
            command: built.file(&command_name())?,
            driver: built.file(&driver::library_name())?,
        })
    }

    /// Each file is replaced whole, so programs that have the old ones open run on.
    fn install(&self, prefix: &Path) -> anyhow::Result<()> {
        let copy = |from: &Path, to: &Path| {
            replace_file(to, |out| io::copy(&mut File::open(from)?, out).map(drop))?;
            std::fs::set_permissions(to, from.metadata()?.permissions())
        };
        let manifest = driver::installed_manifest()?;
        put(&prefix.join(driver::LIBRARY_FOLDER), &driver::library_name(), |path| {
            copy(&self.driver, path)
        })?;
        put(&prefix.join(driver::MANIFEST_FOLDER), driver::MANIFEST, |path| {
            replace_file(path, |out| out.write_all(manifest.as_bytes()))
        })?;
        put(&prefix.join("bin"), &command_name(), |path| copy(&self.command, path))
    }
}

fn command_name() -> String {
    format!("lanefold{}", std::env::consts::EXE_SUFFIX)
}

fn put(
    folder: &Path,
    name: &str,
    write: impl FnOnce(&Path) -> io::Result<()>,
) -> anyhow::Result<()> {
    let path = folder.join(name);
    // A link would be followed, and what it leads to is not ours to replace.
    let unlink = || if path.is_symlink() { std::fs::remove_file(&path) } else { Ok(()) };
    let written =
        std::fs::create_dir_all(folder).and_then(|()| unlink()).and_then(|()| write(&path));
    written.with_context(|| format!("cannot write {}", path.display()))?;
    println!("installed {}", path.display());
    Ok(())
}
