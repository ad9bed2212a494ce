//! `cargo xtask bench vulkan`: the wgpu program in `tests/clients/workloads`, on our driver and on
//! Mesa's lavapipe. The program times its own submissions, and checks their results.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};

use super::median;
use crate::install::Built;
use crate::tools::workspace;

const WORKLOADS: [&str; 6] = ["product", "tiled", "divergent", "atomics", "blur", "triangles"];

const PYTHON: &str = "python3";

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The chip to emulate
    #[arg(short, long, default_value = "gfx1030")]
    target: String,
    /// The wave size, unless it is the chip's default
    #[arg(long, value_name = "32|64")]
    wave: Option<String>,
    /// Time this command and the driver beside it, in place of a release build of this tree
    #[arg(long, value_name = "PATH")]
    lanefold: Option<PathBuf>,
    /// Run the program N times on each driver
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
}

/// What the program prints.
#[derive(serde::Deserialize)]
struct Report {
    device: String,
    seconds: BTreeMap<String, f64>,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let lanefold = match &arguments.lanefold {
        Some(path) => std::path::absolute(path)?,
        None => Built::new("release")?.command,
    };
    let mut ours = Command::new(lanefold);
    ours.args(["vulkan", "--target", &arguments.target]);
    ours.args(arguments.wave.iter().flat_map(|wave| ["--wave", wave])).args(["--", PYTHON]);
    let mut lavapipe = Command::new(PYTHON);
    lavapipe.env("VK_LOADER_DRIVERS_SELECT", "lvp_icd*");
    for command in [&mut ours, &mut lavapipe] {
        command.args(["-m", "workloads"]).current_dir(workspace().join("tests/clients"));
    }

    // They take turns, so that a busy spell on the machine falls on both.
    let mut rounds = Vec::new();
    for _ in 0..arguments.repeat {
        rounds.push([measure(&mut ours, "lanefold")?, measure(&mut lavapipe, "llvmpipe")?]);
    }

    println!("{} beside {}\n", rounds[0][0].device, rounds[0][1].device);
    println!("| Workload | lanefold, ms | lavapipe, ms | Ratio |\n|---|--:|--:|--:|");
    let mut logarithms = 0.0;
    for workload in WORKLOADS {
        let times = |driver: usize| rounds.iter().map(move |it| it[driver].seconds[workload]);
        let [ours, lavapipe] = [0, 1].map(|driver| 1e3 * median(times(driver)));
        println!("| `{workload}` | {ours:.0} | {lavapipe:.0} | {:.2} |", ours / lavapipe);
        logarithms += f64::ln(ours / lavapipe);
    }
    println!("| Geometric mean | | | {:.2} |", f64::exp(logarithms / WORKLOADS.len() as f64));
    Ok(())
}

/// Runs the program, which must find a device with `name` in its name.
fn measure(command: &mut Command, name: &str) -> anyhow::Result<Report> {
    let output = command.stderr(Stdio::inherit()).output();
    let output =
        output.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(
        output.status.success(),
        "the workloads failed on {name}; they need Debian's mesa-vulkan-drivers and the packages \
         in tests/clients/requirements.txt"
    );
    let report: Report = serde_json::from_slice(&output.stdout)?;
    ensure!(report.device.contains(name), "wgpu chose {}, and not {name}", report.device);
    Ok(report)
}
