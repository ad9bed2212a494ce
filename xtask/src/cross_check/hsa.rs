//! Our HSA kernels beside clang's.
//!
//! Each kernel is written twice, in GLSL and in OpenCL C. On every configuration LLVM's tools must
//! read our object, and find in it what they find in clang's: the header's flags, the modes and
//! launch registers of the kernel descriptor, and the arguments' offsets. Both then run on the
//! emulator from the same argument block, and must give what the host computes.

use std::path::Path;

use anyhow::{Context, ensure};
use lanefold::{Abi, CodeObject, Compiler, Options, Target, WaveSize};
use lanefold_cli::source::tools::{Language, translate};
use lanefold_emu::{Device, Dispatch};
use lanefold_isa::{Feature, Generation};

use super::Arguments;
use super::kernels::output_of;
use crate::tools::Tool;

pub(super) const TOOLS: &[Tool] =
    &[Tool::GLSLANG, Tool::CLANG, Tool::LLD, Tool::LLVM_READELF, Tool::LLVM_OBJDUMP];

const WORDS: u32 = 1536;
const FACTOR: u32 = 37;

struct Kernel {
    name: &'static str,
    glsl: &'static str,
    opencl: &'static str,
    /// The workgroups that make an invocation for each word.
    grid: [u32; 3],
    /// Whether the size of the source follows the factor among the arguments.
    takes_size: bool,
    result: fn(index: u32) -> u32,
}

const KERNELS: [Kernel; 2] = [
    Kernel {
        name: "scale",
        glsl: include_str!("hsa/scale.comp"),
        opencl: include_str!("hsa/scale.cl"),
        grid: [24, 1, 1],
        takes_size: false,
        result: |index| source(index) * FACTOR,
    },
    Kernel {
        name: "mirror",
        glsl: include_str!("hsa/mirror.comp"),
        opencl: include_str!("hsa/mirror.cl"),
        grid: [2, 3, 2],
        takes_size: true,
        result: |index| {
            let word = source(index ^ 127);
            word + (index % 200 + 200 - word % 200) % 200 * FACTOR + WORDS + 2
        },
    },
];

/// Parts of the lines that must be the same for both objects, in what LLVM's tools print.
const COMPARED: &[&str] = &[
    "OS/ABI:",
    "ABI Version:",
    "Type: ",
    "Flags: ",
    "amdhsa.target:",
    ".group_segment_fixed_size:",
    ".kernarg_segment_align:",
    ".max_flat_workgroup_size:",
    ".uses_dynamic_stack:",
    ".wavefront_size:",
    ".amdhsa_group_segment",
    ".amdhsa_float_",
    ".amdhsa_dx10_clamp",
    ".amdhsa_fp16_overflow",
    ".amdhsa_workgroup_processor_mode",
    ".amdhsa_memory_ordered",
    ".amdhsa_forward_progress",
    ".amdhsa_enable_private_segment",
    ".amdhsa_system_",
    ".amdhsa_exception_",
    ".amdhsa_user_sgpr_kernarg_segment_ptr",
    ".amdhsa_wavefront_size32",
];

fn source(index: u32) -> u32 {
    index * index % 1009
}

pub(super) fn run(_: &Arguments) -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    for kernel in &KERNELS {
        let words = translate(kernel.glsl, Language::Glsl { stage: "comp" }, 3, None)?;
        for (target, wave) in Target::compute_configurations() {
            check(kernel, &words, target, wave, folder.path())
                .with_context(|| format!("{} on {target} wave{}", kernel.name, wave.lanes()))?;
        }
        println!("{} agrees with clang's on every configuration", kernel.name);
    }
    Ok(())
}

fn check(
    kernel: &Kernel,
    words: &[u32],
    target: Target,
    wave: WaveSize,
    folder: &Path,
) -> anyhow::Result<()> {
    let paths = ["ours.hsaco", "clang.hsaco"].map(|name| folder.join(name));
    let options = Options::new(target).wave(wave).abi(Abi::Hsa).validate(true);
    std::fs::write(&paths[0], Compiler::new().compile(words, &options)?.object().to_elf())?;
    build_with_clang(kernel.opencl, target, wave, &paths[1])?;

    let [ours, clangs] = paths.map(|path| {
        let object = CodeObject::parse(&std::fs::read(&path)?)?;
        launch(kernel, &object).with_context(|| format!("running {}", path.display()))?;
        describe(&path, &object)
    });
    let (ours, clangs) = (ours?, clangs?);
    let lacking = |all: &[String], in_: &[String]| -> Vec<String> {
        all.iter().filter(|line| !in_.contains(line)).cloned().collect()
    };
    let (extra, missing) = (lacking(&ours, &clangs), lacking(&clangs, &ours));
    ensure!(extra.is_empty() && missing.is_empty(), "ours has {extra:?}, and clang's {missing:?}");
    Ok(())
}

/// Compiles the OpenCL kernel in the modes that lanefold works in.
pub(super) fn build_with_clang(
    opencl: &str,
    target: Target,
    wave: WaveSize,
    path: &Path,
) -> anyhow::Result<()> {
    let [source, object] = ["cl", "o"].map(|extension| path.with_extension(extension));
    std::fs::write(&source, opencl)?;
    let replay = if target.has(Feature::Xnack) { ":xnack-" } else { "" };
    let mut clang = Tool::CLANG.command();
    clang.args(["-target", "amdgcn-amd-amdhsa", "-mcode-object-version=5", "-nogpulib", "-O2"]);
    clang.args(["-mcumode", "-cl-denorms-are-zero", &format!("-mcpu={target}{replay}")]);
    clang.args((wave == WaveSize::Wave64).then_some("-mwavefrontsize64"));
    output_of(clang.arg("-c").arg(&source).arg("-o").arg(&object))?;
    output_of(Tool::LLD.command().arg("-shared").arg(&object).arg("-o").arg(path)).map(drop)
}

/// What the two objects must have in common, a fact a line.
fn describe(path: &Path, object: &CodeObject) -> anyhow::Result<Vec<String>> {
    let header = output_of(Tool::LLVM_READELF.command().args(["-h", "-S", "--notes"]).arg(path))?;
    let mut objdump = Tool::LLVM_OBJDUMP.command();
    // LLVM disassembles nothing before GFX8, whose kernel descriptor is the same.
    objdump.args((object.target().generation() < Generation::Gfx8).then_some("--mcpu=gfx803"));
    let descriptor = output_of(objdump.args(["-d", "-j", ".rodata"]).arg(path))?;
    let (header, descriptor) = (String::from_utf8(header)?, String::from_utf8(descriptor)?);
    ensure!(header.contains(".symtab"), "{} has no symbols for ROCr", path.display());
    ensure!(!header.contains("Invalid AMDGPU Metadata"), "LLVM rejects the note:\n{header}");
    ensure!(
        descriptor.contains(".end_amdhsa_kernel"),
        "LLVM rejects the descriptor:\n{descriptor}"
    );
    let lines = header.lines().chain(descriptor.lines());
    let lines = lines.filter(|line| COMPARED.iter().any(|part| line.contains(part)));
    let mut facts: Vec<_> = lines.map(|line| line.trim().to_owned()).collect();

    let kernel = object.shaders().next().context("there is no kernel")?;
    // clang lists every hidden argument, and we only those that are read.
    let arguments = kernel.interface.arguments.iter().take(8);
    facts.extend(arguments.map(|it| format!("an argument of {} bytes at {}", it.bytes, it.offset)));
    if object.target().has(Feature::ArchitectedScratch) {
        facts.push(format!("{} user SGPRs", kernel.registers.user_sgprs()));
    }
    Ok(facts)
}

fn launch(kernel: &Kernel, object: &CodeObject) -> anyhow::Result<()> {
    let mut device = Device::new(object.target());
    let bytes: Vec<u8> = (0..WORDS).flat_map(|index| source(index).to_le_bytes()).collect();
    let memory = device.memory_mut();
    let (source, result) = (memory.upload(&bytes)?, memory.allocate(bytes.len())?);
    let mut arguments = [source, 0, result].map(u64::to_le_bytes).concat();
    arguments.extend(FACTOR.to_le_bytes());
    if kernel.takes_size {
        arguments.extend([0; 4].into_iter().chain((bytes.len() as u64).to_le_bytes()));
    }
    let program = device.load(object)?;
    device.dispatch(&program, &Dispatch::new(kernel.grid).with_arguments(&arguments))?;
    for index in 0..WORDS {
        let found = device.memory().dword(result + 4 * u64::from(index))?;
        let expected = (kernel.result)(index);
        ensure!(found == expected, "word {index} is {found}, not {expected}");
    }
    Ok(())
}
