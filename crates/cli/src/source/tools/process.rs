//! Runs a tool within limits on its time and memory, and says how it failed.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{anyhow, bail};
use wait_timeout::ChildExt;

use super::staging::Staging;
use crate::files;

/// What a tool may take, and as much again for each whole MiB of source.
const PROCESSOR_SECONDS: u64 = 7;
const MEMORY_MIB: u64 = 1536;
/// Wall-clock time grows on a busy machine, so its limit is higher.
const CLOCK_SECONDS: u64 = 30;

/// How much of a tool's error output is passed on.
const MESSAGE_CHARACTERS: usize = 8000;

#[derive(Clone, Copy)]
pub(super) struct Tool {
    pub(super) program: &'static str,
    /// Debian's package.
    pub(super) package: &'static str,
}

impl Tool {
    /// Runs the tool on the shader in `staging`, and gives what it printed.
    pub(super) fn run<'a>(
        self,
        arguments: impl IntoIterator<Item = &'a Path>,
        staging: &Staging,
    ) -> anyhow::Result<String> {
        let Self { program, package } = self;
        // Unlike a pipe, a file needs no reader while the tool runs.
        let (out, err) = (staging.scratch("stdout"), staging.scratch("stderr"));
        let mut command = Command::new(program);
        command.args(arguments).arg(staging.input()).current_dir(staging.folder());
        command.stdin(Stdio::null()).stdout(File::create(&out)?).stderr(File::create(&err)?);
        let mut child = command.spawn().map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                anyhow!("{program} is not on the PATH; install the package {package}")
            }
            _ => anyhow!(error).context(format!("cannot run {program}")),
        })?;

        let scale = 1 + (staging.bytes() >> 20) as u64;
        let [seconds, mebibytes, timeout] =
            [PROCESSOR_SECONDS, MEMORY_MIB, CLOCK_SECONDS].map(|it| it * scale);
        set_limits(&child, seconds, mebibytes << 20);
        let Some(status) = child.wait_timeout(Duration::from_secs(timeout))? else {
            child.kill()?;
            child.wait()?;
            bail!("{program} did not finish in {timeout} s");
        };
        let printed = files::read_text(&out)? + "\n" + &files::read_text(&err)?;
        let output = || printed.trim().chars().take(MESSAGE_CHARACTERS).collect::<String>();
        let message = match status.code() {
            Some(0) => return Ok(printed),
            Some(_) if !printed.trim().is_empty() => format!("{program} failed:"),
            Some(_) => format!("{program} failed with {status}"),
            None => format!(
                "{program} died of {status}; it may take {seconds} s of processor time and {mebibytes} MiB"
            ),
        };
        bail!("{}", format!("{message}\n{}", output()).trim_end())
    }
}

/// Has the system stop `child` when it has taken that much processor time or memory, or has written
/// more than we would read.
#[cfg(target_os = "linux")]
fn set_limits(child: &Child, seconds: u64, bytes: u64) {
    use rlimit::Resource;
    // The soft limit on time sends SIGXCPU, which names the cause. The hard one sends SIGKILL.
    let limits = [
        (Resource::CPU, (seconds, seconds + 1)),
        (Resource::AS, (bytes, bytes)),
        (Resource::FSIZE, (files::MAX_INPUT_BYTES, files::MAX_INPUT_BYTES)),
        (Resource::CORE, (0, 0)),
    ];
    for (resource, limit) in limits {
        // This fails only if the child has ended, or has inherited a stricter limit.
        _ = rlimit::prlimit(child.id().cast_signed(), resource, Some(limit), None);
    }
}

/// Only Linux lets one process limit another.
#[cfg(not(target_os = "linux"))]
fn set_limits(_: &Child, _: u64, _: u64) {}
