//! `cargo xtask bench emulator`: the scripts in `benches/emulator`, run by this tree's command and by
//! an earlier commit's. Each script checks its own results, so both must compute the same.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::ensure;
use xshell::{Shell, cmd};

use super::median;
use crate::tools::workspace;

const SCRIPTS: [&str; 5] = ["single", "half", "product", "tiled", "sampling"];

/// How often this tree runs a script in each way, for each slow run of the baseline.
const ROUNDS: usize = 5;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The commit to compare with
    #[arg(long, value_name = "REV", default_value = "fae43bf")]
    baseline: String,
    /// The chip to emulate
    #[arg(short, long, default_value = "gfx1030")]
    target: String,
    /// The wave size, unless it is the chip's default
    #[arg(long, value_name = "32|64")]
    wave: Option<String>,
    /// Run the baseline N times, and this tree's command five times as often
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let shell = Shell::new()?;
    shell.change_dir(workspace());
    let baseline = build(&shell, &check_out(&shell, &arguments.baseline)?)?;
    let ours = build(&shell, &shell.current_dir())?;

    println!(
        "| Script | Baseline, s | One thread, s | Two threads, s | Speed-up | Two threads over one | Two processes over one |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|");
    let mut logarithms = [0.0; 3];
    for script in SCRIPTS {
        // They all take turns, so that a busy spell on the machine falls on each. Two processes with
        // a thread each show the most that the machine's second core can give.
        let (mut befores, mut rounds) = (Vec::new(), Vec::new());
        for _ in 0..arguments.repeat {
            befores.push(arguments.time(&baseline, script, &["2"])?);
            for _ in 0..ROUNDS {
                let time = |threads| arguments.time(&ours, script, threads);
                rounds.push([time(&["1"])?, time(&["2"])?, time(&["1", "1"])?]);
            }
        }
        let before = median(befores.into_iter());
        let [one, two] = [0, 1].map(|column| median(rounds.iter().map(|round| round[column])));
        let ratios @ [speed_up, threads, processes] = [
            before / two,
            median(rounds.iter().map(|[one, two, _]| one / two)),
            median(rounds.iter().map(|[one, _, both]| 2.0 * one / both)),
        ];
        println!(
            "| `{script}` | {before:.1} | {one:.2} | {two:.2} | {speed_up:.0} | {threads:.2} | {processes:.2} |"
        );
        logarithms.iter_mut().zip(ratios).for_each(|(sum, ratio)| *sum += f64::ln(ratio));
    }
    let [speed_up, threads, processes] = logarithms.map(|sum| f64::exp(sum / SCRIPTS.len() as f64));
    println!("| Geometric mean | | | | {speed_up:.0} | {threads:.2} | {processes:.2} |");
    Ok(())
}

impl Arguments {
    /// The seconds until a script has been run by one process for each number of threads, all at once.
    fn time(&self, command: &Path, script: &str, threads: &[&str]) -> anyhow::Result<f64> {
        let spawn = |threads: &&str| {
            let mut run = Command::new(command);
            run.arg("run").arg(workspace().join(format!("benches/emulator/{script}.amber")));
            run.args(["--target", &self.target, "--jobs", threads]);
            run.args(self.wave.iter().flat_map(|wave| ["--wave", wave]));
            run.stdout(Stdio::null()).spawn()
        };
        let start = Instant::now();
        for mut process in threads.iter().map(spawn).collect::<Result<Vec<_>, _>>()? {
            ensure!(process.wait()?.success(), "{} failed on `{script}`", command.display());
        }
        Ok(start.elapsed().as_secs_f64())
    }
}

/// A folder with the files of a commit. It is kept, with what was built in it.
fn check_out(shell: &Shell, revision: &str) -> anyhow::Result<PathBuf> {
    let commit = format!("{revision}^{{commit}}");
    let commit = cmd!(shell, "git rev-parse --verify --end-of-options {commit}").read()?;
    let folder = shell.current_dir().join("target/baselines").join(&commit);
    if !folder.join("Cargo.toml").exists() {
        let archive = cmd!(shell, "git archive {commit}").output()?.stdout;
        shell.create_dir(&folder)?;
        cmd!(shell, "tar -x -C {folder}").stdin(archive).quiet().run()?;
    }
    Ok(folder)
}

/// Builds the command in a tree, and returns its path.
fn build(shell: &Shell, tree: &Path) -> anyhow::Result<PathBuf> {
    let (cargo, target) = (env!("CARGO"), tree.join("target"));
    let _tree = shell.push_dir(tree);
    cmd!(shell, "{cargo} build --release --quiet --target-dir {target}").quiet().run()?;
    Ok(target.join("release/lanefold").with_extension(std::env::consts::EXE_EXTENSION))
}
