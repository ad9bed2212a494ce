//! Every module of the corpus, compiled with validation on all twelve configurations, and on the
//! accelerators if it suits them. `llvm-mc`
//! must assemble each listing to the same bytes, and `llvm-objdump` must decode each object.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, bail, ensure};
use lanefold::{CodeObject, Compiled, Compiler, Options, Target};
use lanefold_isa::{Feature, Generation, Isa, words_from_bytes};
use rayon::prelude::*;
use spirv::{ExecutionModel, Op};

use super::Arguments;
use crate::isa::Llvm;
use crate::tools::{Tool, files};

/// How many lines of a tool's error output are shown.
const SHOWN_LINES: usize = 12;

type Shader<'a> = (&'a Path, Compiled);

pub(super) fn run(arguments: &Arguments) -> Result<()> {
    let modules = modules(arguments.corpus()?)?;
    let is_chosen =
        |(target, _): &_| arguments.target.is_empty() || arguments.target.contains(target);
    let configurations = Vec::from_iter(Target::compute_configurations().filter(is_chosen));
    ensure!(!configurations.is_empty(), "none of the configurations has such a chip");
    let failures = configurations.par_iter().with_max_len(1).map(|&(target, wave)| {
        let failures = check(Llvm { target, wave }, &modules);
        failures.iter().for_each(|failure| println!("FAIL {target} {wave}: {failure:#}"));
        failures.len()
    });
    let failed: usize = failures.sum();
    ensure!(failed == 0, "{failed} checks failed");
    println!("{} modules passed on {} configurations", modules.len(), configurations.len());
    Ok(())
}

pub(super) fn modules(folder: &Path) -> Result<Vec<(PathBuf, Vec<u32>)>> {
    let mut modules = Vec::new();
    for path in files(folder, "spv")? {
        let words = lanefold::spirv_words(&std::fs::read(&path)?)?;
        modules.push((path, words));
    }
    ensure!(!modules.is_empty(), "{} holds no module", folder.display());
    Ok(modules)
}

/// An accelerator takes a module that has only compute shaders, and no type of image.
pub(super) fn can_run(target: Target, module: &[u32]) -> bool {
    const HEADER_WORDS: usize = 5;
    let next = |&at: &usize| module.get(at).map(|first| at + (first >> u16::BITS).max(1) as usize);
    let starts = std::iter::successors(Some(HEADER_WORDS), next);
    let only_computes = |words: &[u32]| match Op::from_u32(words[0] & 0xffff) {
        Some(Op::EntryPoint) => words[1] == ExecutionModel::GLCompute as u32,
        op => op != Some(Op::TypeImage),
    };
    target.has(Feature::Graphics)
        || starts.filter_map(|at| module.get(at..at + 2)).all(only_computes)
}

fn check(llvm: Llvm, modules: &[(PathBuf, Vec<u32>)]) -> Vec<anyhow::Error> {
    let options = Options::new(llvm.target).wave(llvm.wave).validate(true);
    let (mut shaders, mut failures) = (Vec::new(), Vec::new());
    let mut compiler = Compiler::new();
    for (path, module) in modules.iter().filter(|(_, module)| can_run(llvm.target, module)) {
        let compiled = catch_unwind(AssertUnwindSafe(|| Ok(compiler.compile(module, &options)?)));
        let compiled = compiled.unwrap_or_else(|_| {
            compiler = Compiler::new();
            Err(anyhow!("the compiler panicked"))
        });
        match compiled {
            Ok(compiled) => shaders.push((path.as_path(), compiled)),
            Err(error) => failures.push(error.context(path.display().to_string())),
        }
    }
    failures.extend(assemble(llvm, &shaders).err());
    // LLVM cannot disassemble GFX6 or GFX7.
    if llvm.target.generation() >= Generation::Gfx8 {
        failures.extend(disassemble(llvm, &shaders).err());
    }
    failures
}

/// Assembles all listings as one text, which their branches allow, as they hold distances.
fn assemble(llvm: Llvm, shaders: &[Shader]) -> Result<()> {
    let (isa, mut text) = (Isa::new(llvm.target, llvm.wave), String::new());
    for (path, compiled) in shaders {
        let listing = compiled.listing();
        let is_read_back = isa.assemble(&listing) == Ok(compiled.code_words());
        ensure!(is_read_back, "{}: our assembler gives other bytes", path.display());
        ensure!(!listing.contains(".long"), "{}: a word is no instruction", path.display());
        text += &listing;
    }
    let source = tempfile::NamedTempFile::new()?;
    std::fs::write(&source, text)?;
    let elf = output(llvm.command(Tool::LLVM_MC).arg("--filetype=obj").arg(source.path()))?;
    let mut theirs = words_from_bytes(CodeObject::parse(&elf)?.text())?.into_iter();
    for (path, compiled) in shaders {
        let ours = compiled.code_words();
        if let Some(index) = ours.iter().position(|&word| Some(word) != theirs.next()) {
            bail!("{}: llvm-mc differs at byte {:#x}", path.display(), 4 * index);
        }
    }
    ensure!(theirs.next().is_none(), "llvm-mc gives more bytes than we do");
    Ok(())
}

fn disassemble(llvm: Llvm, shaders: &[Shader]) -> Result<()> {
    let (folder, mut command) = (tempfile::tempdir()?, llvm.command(Tool::LLVM_OBJDUMP));
    for (index, (_, compiled)) in shaders.iter().enumerate() {
        let path = folder.path().join(format!("{index}.o"));
        std::fs::write(&path, compiled.object().to_elf())?;
        command.arg(path);
    }
    let text = String::from_utf8(output(command.args(["-d", "--disassemble-zeroes"]))?)?;
    let mut dumps = text.split("file format").skip(1);
    for (path, compiled) in shaders {
        let dump = dumps.next().context("llvm-objdump left out an object")?;
        check_dump(dump, compiled).with_context(|| path.display().to_string())?;
    }
    Ok(())
}

/// The code must come out as the instructions that we counted. Padding and constants may follow.
fn check_dump(dump: &str, compiled: &Compiled) -> Result<()> {
    let mut lines = dump.lines().filter_map(|line| line.split_once("//"));
    let mut bytes = 0;
    for _ in 0..compiled.statistics().instructions {
        let (text, encoding) = lines.next().context("llvm-objdump ends early")?;
        let is_decoded = ![".long", "<unknown>", "/*"].iter().any(|sign| text.contains(sign));
        ensure!(is_decoded, "llvm-objdump gives `{}` for{encoding}", text.trim());
        bytes += 4 * encoding.split_whitespace().filter(|word| is_hexadecimal_word(word)).count();
    }
    ensure!(bytes == compiled.code().len(), "llvm-objdump splits the instructions differently");
    Ok(())
}

fn is_hexadecimal_word(text: &str) -> bool {
    text.len() == 8 && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output()?;
    let message = String::from_utf8_lossy(&output.stderr);
    let message: Vec<_> = message.lines().take(SHOWN_LINES).collect();
    ensure!(output.status.success(), "{:?} failed:\n{}", command.get_program(), message.join("\n"));
    Ok(output.stdout)
}
