//! Checks the emulator against code that lanefold did not generate.
//!
//! Each kernel of `tests/kernels` is compiled by clang for the host, for every configuration and for
//! the accelerators.
//! The emulator must give the host's results and report no violation, whether `ld.lld` has linked the
//! object or not. Then each wait and nop that ran is deleted in turn. Clang is cautious, so not every
//! one is needed; but for each kind of them that a configuration has, the emulator must catch some
//! deletion.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::sync::mpsc;

use anyhow::{Context, bail, ensure};
use lanefold_emu::{Device, Dispatch, Fault, Violation};
use lanefold_isa::{
    Generation, Instruction, Isa, Opcode, Quirk, Target, WaveSize, words_from_bytes,
};
use lanefold_object::{CodeObject, ReadError};
use rayon::prelude::*;

use super::Arguments;
use crate::tools::{Tool, workspace};

// These agree with `kernel.h`.
const GROUPS: u32 = 2;
const GROUP_SIZE: usize = 128;
const RESULTS: usize = 16;
const INPUT_WORDS: usize = 4096;

/// How many instructions of each kind are deleted from one kernel.
const DELETIONS: usize = 6;

/// The instructions whose only purpose is to wait.
const WAITS: [Opcode; 9] = {
    use Opcode::*;
    [
        v_nop,
        s_nop,
        s_waitcnt,
        s_waitcnt_depctr,
        s_wait_loadcnt,
        s_wait_dscnt,
        s_wait_kmcnt,
        s_waitcnt_vscnt,
        s_wait_loadcnt_dscnt,
    ]
};

/// For each kind of wait or nop, how many deletions were caught, and how many were tried.
type Tally = BTreeMap<Opcode, (u32, u32)>;

struct Kernel<'a> {
    source: &'a Path,
    input: &'a [u8],
    expected: Vec<u8>,
}

pub(super) fn run(_: &Arguments) -> anyhow::Result<()> {
    let mut sources = Vec::new();
    for entry in fs::read_dir(workspace().join("tests/kernels"))? {
        sources.extend(
            Some(entry?.path()).filter(|path| path.extension().is_some_and(|it| it == "cl")),
        );
    }
    sources.sort();
    let input = noise();
    let on_host =
        |source| Ok(Kernel { source, input: &input, expected: run_on_host(source, &input)? });
    let kernels = sources
        .iter()
        .map(|source| on_host(source.as_path()))
        .collect::<anyhow::Result<Vec<_>>>()?;

    let configurations: Vec<_> =
        Target::compute_configurations().map(|(target, wave)| Isa::new(target, wave)).collect();
    let reports: Vec<_> =
        configurations.par_iter().map(|&isa| check_configuration(isa, &kernels)).collect();
    let mut failures = 0;
    for (isa, (tally, errors)) in configurations.into_iter().zip(reports) {
        let caught =
            tally.iter().map(|(opcode, (caught, tried))| format!("{opcode} {caught}/{tried}"));
        let caught = caught.collect::<Vec<_>>().join(", ");
        println!("{} wave{}: deletions caught: {caught}", isa.target().name(), isa.wave().lanes());
        errors.iter().for_each(|error| println!("  {error:#}"));
        failures += errors.len();
    }
    ensure!(failures == 0, "{failures} checks of {} kernels failed", kernels.len());
    Ok(())
}

fn check_configuration(isa: Isa, kernels: &[Kernel<'_>]) -> (Tally, Vec<anyhow::Error>) {
    let mut tally = Tally::new();
    let mut errors = Vec::new();
    for kernel in kernels {
        let name = kernel.source.file_name().unwrap_or_default().display().to_string();
        let caught_nops = |tally: &Tally| tally.get(&Opcode::s_nop).map_or(0, |counts| counts.0);
        let before = caught_nops(&tally);
        errors.extend(check_kernel(isa, kernel, &mut tally).context(name.clone()).err());
        if name.starts_with("matrices")
            && isa.target().has(Quirk::MatrixWaitStates)
            && caught_nops(&tally) == before
        {
            errors.push(anyhow::anyhow!("no deletion of a nop was caught in {name}"));
        }
    }
    let needed: &[Opcode] = match isa.target().generation() {
        generation if generation < Generation::Gfx10 => &[Opcode::s_waitcnt, Opcode::s_nop],
        generation if generation < Generation::Gfx11 => &[Opcode::s_waitcnt],
        generation if generation < Generation::Gfx12 => {
            &[Opcode::s_waitcnt, Opcode::s_waitcnt_depctr]
        }
        _ => &[
            Opcode::s_wait_loadcnt,
            Opcode::s_wait_dscnt,
            Opcode::s_wait_kmcnt,
            Opcode::s_waitcnt_depctr,
        ],
    };
    let between_products = isa.target().has(Quirk::MatrixResultUse).then_some(&Opcode::v_nop);
    let missed = needed
        .iter()
        .chain(between_products)
        .filter(|opcode| tally.get(opcode).is_none_or(|counts| counts.0 == 0));
    errors.extend(missed.map(|opcode| anyhow::anyhow!("no deletion of {opcode} was caught")));
    (tally, errors)
}

fn check_kernel(isa: Isa, kernel: &Kernel<'_>, tally: &mut Tally) -> anyhow::Result<()> {
    let [unlinked, elf] = compile(isa, kernel.source)?;
    let object = CodeObject::parse(&elf)?;
    let (sender, receiver) = mpsc::channel();
    // LLVM 22 does not know this hazard.
    let target = isa.target().ignoring(Some(Quirk::VopdInterlock));
    let mut device = Device::new(target);
    device.set_trace(move |step| {
        if WAITS.contains(&step.instruction().opcode()) {
            sender
                .send((step.instruction().opcode(), step.offset()))
                .expect("the receiver lives on");
        }
    });
    check_results(&mut device, &object, kernel)?;
    match CodeObject::parse(&unlinked) {
        // Only a linker defines the bounds of the list of constructors.
        Err(ReadError::Unlinked(_)) if object.init_kernel().is_some() => {}
        object => check_results(&mut Device::new(target), &object?, kernel).context("unlinked")?,
    }

    let waits: BTreeSet<_> = receiver.try_iter().collect();
    let text = elf.windows(object.text().len()).position(|window| window == object.text());
    let text = text.context("the text is not in its file")?;
    for opcode in WAITS {
        for (_, offset) in waits.iter().filter(|wait| wait.0 == opcode).take(DELETIONS) {
            let mut mutated = elf.clone();
            delete(isa, &mut mutated[text..], *offset as usize)?;
            let outcome = emulate(&mut Device::new(target), &CodeObject::parse(&mutated)?, kernel);
            let is_caught = |fault: Fault| {
                matches!(
                    fault.violation(),
                    Violation::MissingWait { .. }
                        | Violation::Hazard { .. }
                        | Violation::Barrier { .. }
                )
            };
            let (caught, tried) = tally.entry(opcode).or_default();
            *caught += u32::from(outcome.is_err_and(is_caught));
            *tried += 1;
        }
    }
    Ok(())
}

fn check_results(
    device: &mut Device,
    object: &CodeObject,
    kernel: &Kernel<'_>,
) -> anyhow::Result<()> {
    let output = emulate(device, object, kernel)?;
    let mut words = output.chunks(4).zip(kernel.expected.chunks(4));
    if let Some(word) = words.position(|(got, expected)| got != expected) {
        bail!("result {} of invocation {} differs from the host's", word % RESULTS, word / RESULTS);
    }
    Ok(())
}

/// Deletes the wait or nop at `offset`, leaving all other code where it is. A nop is swapped with
/// the instruction after it; a wait is overwritten with a nop.
fn delete(isa: Isa, text: &mut [u8], offset: usize) -> anyhow::Result<()> {
    const LONGEST: usize = 5;
    let rest = &mut text[offset..];
    let words = words_from_bytes(&rest[..rest.len().min(4 * (1 + LONGEST))])?;
    if isa.decode(&words)?.0.opcode() == Opcode::s_nop {
        let (_, length) = isa.decode(&words[1..])?;
        rest[..4 * (1 + length)].rotate_left(4);
    } else {
        let nop = isa.encode(&Instruction::new(Opcode::s_nop).arg(0))?;
        rest[..4].copy_from_slice(&nop[0].to_le_bytes());
    }
    Ok(())
}

fn emulate(
    device: &mut Device,
    object: &CodeObject,
    kernel: &Kernel<'_>,
) -> Result<Vec<u8>, Fault> {
    let input = device.memory_mut().upload(kernel.input)?;
    let output = device.memory_mut().allocate(kernel.expected.len())?;
    let arguments = [input, output].map(u64::to_le_bytes).concat();
    let dispatch = Dispatch::new([GROUPS, 1, 1]).with_arguments(&arguments);
    let module = device.load_module(object)?;
    let has_update = object.shader("update").is_some();
    for name in if has_update { &["run", "update", "run"][..] } else { &["run"] } {
        device.dispatch(&module.program(name)?, &dispatch)?;
    }
    device.unload_module(module)?;
    Ok(device.memory().bytes(output, kernel.expected.len())?)
}

/// Flags that make both compilers round every operation as it is written.
const COMMON_FLAGS: [&str; 4] = ["-O2", "-ffp-contract=off", "-fno-strict-aliasing", "-w"];

/// The object before and after it is linked.
fn compile(isa: Isa, source: &Path) -> anyhow::Result<[Vec<u8>; 2]> {
    let folder = tempfile::tempdir()?;
    let (object, linked) = (folder.path().join("kernel.o"), folder.path().join("kernel.hsaco"));
    let mut clang = Tool::CLANG.command();
    clang.args([
        "-x",
        "cl",
        "-cl-std=CL2.0",
        "-cl-no-stdinc",
        "-cl-fp32-correctly-rounded-divide-sqrt",
    ]);
    clang.args(["--target=amdgcn-amd-amdhsa", "-nogpulib", "-mcode-object-version=5"]);
    clang.args(["-Xclang", "-fdenormal-fp-math-f32=ieee"]).args(COMMON_FLAGS);
    clang.arg(format!("-mcpu={}", isa.target().name()));
    if isa.wave() == WaveSize::Wave64 {
        clang.args(["-mwavefrontsize64", "-DWAVE64"]);
    }
    output_of(clang.arg("-c").arg(source).arg("-o").arg(&object))?;
    output_of(Tool::LLD.command().arg("-shared").arg(&object).arg("-o").arg(&linked))?;
    Ok([fs::read(object)?, fs::read(linked)?])
}

fn run_on_host(source: &Path, input: &[u8]) -> anyhow::Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    let (program, stdin) = (folder.path().join("kernel"), folder.path().join("input"));
    let mut clang = Tool::CLANG.command();
    clang.args(["-x", "c", "-pthread"]).args(COMMON_FLAGS);
    output_of(clang.arg(source).arg("-lm").arg("-o").arg(&program))?;
    fs::write(&stdin, input)?;
    let output = output_of(Command::new(program).stdin(File::open(stdin)?))?;
    ensure!(output.len() == 4 * RESULTS * GROUP_SIZE * GROUPS as usize, "the output is cut short");
    Ok(output)
}

pub(super) fn output_of(command: &mut Command) -> anyhow::Result<Vec<u8>> {
    let output = command.output()?;
    ensure!(
        output.status.success(),
        "{} failed:\n{}",
        command.get_program().display(),
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(output.stdout)
}

/// The kernels' input, from a xorshift generator.
fn noise() -> Vec<u8> {
    let next = |state: &u32| {
        [13, -17, 5]
            .into_iter()
            .fold(*state, |it, shift: i32| it ^ if shift > 0 { it << shift } else { it >> -shift })
            .into()
    };
    std::iter::successors(Some(0x1234_5678), next)
        .take(INPUT_WORDS)
        .flat_map(u32::to_le_bytes)
        .collect()
}
