//! Our kernels for the matrix cores of the accelerators, beside clang's.
//!
//! A tiled product and an attention kernel are each written twice: in GLSL with cooperative matrices,
//! and in OpenCL C with the MFMA built-ins. Both must give what the host computes. Ours must need
//! about as few instructions, and no scratch memory where clang's needs none.

use anyhow::{Context, ensure};
use half::f16;
use lanefold::{CodeObject, Compiler, Options, Target, WaveSize};
use lanefold_cli::source::tools::{Language, translate};
use lanefold_emu::{Device, Dispatch};
use lanefold_isa::{Isa, Opcode};

use super::Arguments;
use super::hsa::build_with_clang;
use crate::tools::Tool;

pub(super) const TOOLS: &[Tool] = &[Tool::GLSLANG, Tool::CLANG, Tool::LLD];

/// The depth of the product, and the keys that each query attends to.
const LENGTH: usize = 96;
const SOURCE_HALVES: usize = 256 * LENGTH;
const TOLERANCE: f32 = 2e-3;
/// The most instructions that we may have for each of clang's.
const MAX_RATIO: f64 = 1.05;

struct Kernel {
    name: &'static str,
    glsl: &'static str,
    opencl: &'static str,
    results: usize,
    result: fn(index: usize) -> f32,
}

const KERNELS: [Kernel; 2] = [
    Kernel {
        name: "product",
        glsl: include_str!("matrices/product.comp"),
        opencl: include_str!("matrices/product.cl"),
        results: 128 * 128,
        result: |index| dot(index % 128 * LENGTH, (128 + index / 128) * LENGTH, LENGTH),
    },
    Kernel {
        name: "attention",
        glsl: include_str!("matrices/attention.comp"),
        opencl: include_str!("matrices/attention.cl"),
        results: 64 * 64,
        result: |index| {
            let (query, keys) = (index / 64 * 64, 64 * 64);
            let weights = (0..LENGTH).map(|key| dot(query, keys + 64 * key, 64).exp2());
            let values =
                (0..LENGTH).map(|key| source(keys + 64 * LENGTH + index % 64 * LENGTH + key));
            weights.clone().zip(values).map(|(it, value)| it * value).sum::<f32>()
                / weights.sum::<f32>()
        },
    },
];

fn source(index: usize) -> f32 {
    (index * index % 1009 % 17) as f32 / 8.0 - 1.0
}

fn dot(first: usize, second: usize, length: usize) -> f32 {
    (0..length).map(|index| source(first + index) * source(second + index)).sum()
}

/// What a kernel costs.
struct Figures {
    instructions: usize,
    executed: u64,
    vgprs: u32,
    scratch_bytes: u32,
}

pub(super) fn run(_: &Arguments) -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("clang.hsaco");
    println!("ours and clang's: instructions, those executed, vector registers, bytes of scratch");
    for kernel in &KERNELS {
        let words = translate(kernel.glsl, Language::Glsl { stage: "comp" }, 6, None)?;
        for target in Target::accelerators() {
            let compiled = Compiler::new().compile(&words, &Options::new(target).validate(true))?;
            build_with_clang(kernel.opencl, target, WaveSize::Wave64, &path)?;
            let name = format!("{} on {target}", kernel.name);
            let ours = launch(kernel, compiled.object()).with_context(|| format!("our {name}"))?;
            let clangs = launch(kernel, &CodeObject::parse(&std::fs::read(&path)?)?)
                .with_context(|| format!("clang's {name}"))?;
            println!(
                "{name}: {} and {}, {} and {}, {} and {}, {} and {}",
                ours.instructions,
                clangs.instructions,
                ours.executed,
                clangs.executed,
                ours.vgprs,
                clangs.vgprs,
                ours.scratch_bytes,
                clangs.scratch_bytes,
            );
            let ratio = ours.instructions as f64 / clangs.instructions as f64;
            ensure!(ratio <= MAX_RATIO, "our {name} has {ratio:.2} times clang's instructions");
            ensure!(ours.scratch_bytes == 0 || clangs.scratch_bytes > 0, "only our {name} spills");
        }
    }
    Ok(())
}

fn launch(kernel: &Kernel, object: &CodeObject) -> anyhow::Result<Figures> {
    let mut device = Device::new(object.target());
    let halves =
        Vec::from_iter((0..SOURCE_HALVES).flat_map(|it| f16::from_f32(source(it)).to_le_bytes()));
    let memory = device.memory_mut();
    let (source, result) = (memory.upload(&halves)?, memory.allocate(4 * kernel.results)?);
    let mut arguments = [source, result].map(u64::to_le_bytes).concat();
    arguments.extend((LENGTH as u32).to_le_bytes());
    let program = device.load(object)?;
    device.dispatch(&program, &Dispatch::new([1; 3]).with_arguments(&arguments))?;
    for index in 0..kernel.results {
        let found = f32::from_bits(device.memory().dword(result + 4 * index as u64)?);
        let expected = (kernel.result)(index);
        ensure!((found - expected).abs() <= TOLERANCE, "result {index} is {found}, not {expected}");
    }
    let metadata = program.metadata();
    Ok(Figures {
        instructions: count_instructions(
            Isa::new(metadata.target, metadata.wave),
            &object.code_words(metadata),
        )?,
        executed: program.executed().instructions,
        vgprs: metadata.usage.vgprs,
        scratch_bytes: metadata.usage.scratch_bytes_per_lane,
    })
}

/// Those up to the last `s_endpgm`, which padding may follow.
fn count_instructions(isa: Isa, mut words: &[u32]) -> anyhow::Result<usize> {
    let mut opcodes = Vec::new();
    while !words.is_empty() {
        let (instruction, length) = isa.decode(words)?;
        opcodes.push(instruction.opcode());
        words = &words[length..];
    }
    Ok(1 + opcodes.iter().rposition(|&it| it == Opcode::s_endpgm).context("it has no end")?)
}
