//! Times whole processes, from a file to a file.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use lanefold::CodeObject;
use lanefold_isa::Isa;

/// Each command runs this often, in turn with its peer, and its least time counts.
const RUNS: usize = 3;

pub(crate) fn compare(isa: Isa, words: &[u32]) -> Result<()> {
    let (lanefold, folder) = (build()?, tempfile::tempdir()?);
    let path = |name| folder.path().join(name);
    let text = isa.disassemble(words);
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    // This is the shortest way to write bytes that llvm-mc reads.
    let numbers: String = bytes.iter().map(|byte| format!("{byte} ")).collect();
    fs::write(path("in.s"), &text)?;
    fs::write(path("in.bin"), &bytes)?;
    fs::write(path("in.txt"), numbers)?;

    let chip = isa.target().name();
    let ours = |task, input| {
        let mut command = Command::new(&lanefold);
        command.args([task, "--target", chip, "-o", "-"]).arg(path(input));
        command
    };
    let theirs = |task, input| {
        let mut command = Command::new("llvm-mc-22");
        command.args([task, "--triple=amdgcn", "--mcpu", chip]).arg(path(input));
        command
    };

    let [code, elf] = time_both(
        "assemble",
        [ours("asm", "in.s"), theirs("--filetype=obj", "in.s")],
        folder.path(),
    )?;
    ensure!(code == bytes && CodeObject::parse(&elf)?.text() == bytes, "the bytes differ");
    let commands = [ours("disasm", "in.bin"), theirs("--disassemble", "in.txt")];
    for listing in time_both("disassemble", commands, folder.path())? {
        let listing = String::from_utf8(listing)?;
        ensure!(listing.split_whitespace().eq(text.split_whitespace()), "the listings differ");
    }
    Ok(())
}

/// Builds the command as it is released, beside this benchmark.
fn build() -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    let status = cargo.args(["build", "--release", "--package", "lanefold-cli"]).status()?;
    ensure!(status.success(), "cannot build the lanefold command");
    let benchmark = std::env::current_exe()?;
    let target =
        benchmark.ancestors().nth(3).context("the benchmark lies in target/release/deps")?;
    Ok(target.join("release/lanefold"))
}

/// Prints how long our command and LLVM's take, and returns what they wrote.
fn time_both(task: &str, mut commands: [Command; 2], folder: &Path) -> Result<[Vec<u8>; 2]> {
    let outputs = ["ours", "theirs"].map(|name| folder.join(name));
    let mut least = [Duration::MAX; 2];
    for index in [0, 1].repeat(RUNS) {
        let command = commands[index].stdout(File::create(&outputs[index])?);
        let start = Instant::now();
        let status = command.status().context("llvm-mc-22 is missing: install Debian's llvm-22")?;
        least[index] = least[index].min(start.elapsed());
        ensure!(status.success(), "{command:?} failed");
    }
    let [ours, theirs] = least;
    let ratio = theirs.div_duration_f64(ours);
    println!("{task}: lanefold {ours:.0?}, llvm-mc-22 {theirs:.2?}, {ratio:.1} times as fast");
    Ok([fs::read(&outputs[0])?, fs::read(&outputs[1])?])
}
