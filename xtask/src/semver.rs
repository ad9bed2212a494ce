//! `cargo xtask semver`: programs written against an earlier commit still build.

use anyhow::ensure;
use cargo_metadata::MetadataCommand;

use crate::tools::{Tool, workspace};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The commit or tag of a release
    #[arg(value_name = "REV")]
    revision: String,
}

pub(crate) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    Tool::SEMVER_CHECKS.require()?;
    let mut command = Tool::SEMVER_CHECKS.command();
    command.current_dir(workspace()).arg("semver-checks");
    // Whatever the version numbers say, additions are all that is allowed.
    command.args(["--release-type", "minor", "--baseline-rev", &arguments.revision]);
    for package in offered(&arguments.revision)? {
        command.args(["--package", &package]);
    }
    ensure!(command.status()?.success(), "the check against {} failed", arguments.revision);
    Ok(())
}

/// Our crates that `revision` has too, and that are required by a range of versions. Internal ones are
/// pinned exactly.
fn offered(revision: &str) -> anyhow::Result<Vec<String>> {
    let metadata = MetadataCommand::new().current_dir(workspace()).no_deps().exec()?;
    let dependencies = metadata.packages.iter().flat_map(|package| &package.dependencies);
    let shell = xshell::Shell::new()?;
    shell.change_dir(workspace());
    let folders = xshell::cmd!(shell, "git ls-tree --name-only {revision}:crates").read()?;
    let existed = |name: &str| folders.lines().any(|folder| folder == name);
    let mut names: Vec<_> = dependencies
        .filter(|it| it.path.as_ref().and_then(|path| path.file_name()).is_some_and(existed))
        .filter(|it| it.req.to_string().starts_with('^'))
        .map(|it| it.name.clone())
        .collect();
    names.sort();
    names.dedup();
    Ok(names)
}
