//! Mutation fuzzing: corrupt inputs of every format. They may be refused, but may not panic, hang
//! or exhaust memory.

use std::path::PathBuf;

use anyhow::Context;
use fastrand::Rng;
use lanefold::{Abi, CodeObject, Compiler, MachineShader, Options, Pass, Scheme, Target};
use lanefold_amber::{Run, Script};
use lanefold_cli::source;
use lanefold_isa::{Isa, words_from_bytes};
use lanefold_oracle::Program;
use lanefold_runtime::{Bindings, Buffer, ComputePipeline, Descriptor, Device};

use super::mutate;
use super::worker::{self, Fuzzer};
use crate::tools::{files, one_thread, workspace};

/// The device memory that a damaged code object may ask for.
const DEVICE_BYTES: u64 = 64 << 20;

/// How many generated programs join the sample shaders, and the most words that each may have.
const PROGRAMS: usize = 48;
const PROGRAM_WORDS: usize = 1500;

/// The steps of work that the emulator may spend on an input. A script's own limit takes minutes.
const WORK_LIMIT: u64 = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Format {
    Spirv,
    MachineIr,
    Assembly,
    MachineCode,
    CodeObject,
    Script,
}

/// Each format, with the extension of its files.
const FORMATS: [(Format, &str); 6] = [
    (Format::Spirv, "spv"),
    (Format::MachineIr, "lf"),
    (Format::Assembly, "s"),
    (Format::MachineCode, "bin"),
    (Format::CodeObject, "elf"),
    (Format::Script, "amber"),
];

#[derive(Clone)]
struct Input {
    bytes: Vec<u8>,
    options: Options,
    /// The shaders of a script. Mutating their text is a matter for other front ends.
    modules: Vec<Vec<u32>>,
}

/// The seed corpus: valid inputs to mutate.
#[derive(Default)]
pub(super) struct Inputs {
    by_format: [Vec<Input>; FORMATS.len()],
    compiler: Compiler,
}

impl Inputs {
    pub(super) fn new() -> anyhow::Result<Self> {
        let (mut inputs, mut random) = (Self::default(), Rng::with_seed(0));
        for path in files(&workspace().join("tests/shaders"), "amber")? {
            let added = inputs.add_script(&mut random, std::fs::read_to_string(&path)?);
            added.with_context(|| path.display().to_string())?;
        }
        let programs = (0..).map(Program::module).filter(|module| module.len() <= PROGRAM_WORDS);
        programs.take(PROGRAMS).for_each(|module| inputs.add_module(&mut random, &module));
        Ok(inputs)
    }

    fn add_script(&mut self, random: &mut Rng, text: String) -> anyhow::Result<()> {
        let mut modules = Vec::new();
        Script::parse(&text)?
            .translate(|it| source::script::translate(it).inspect(|it| modules.push(it.clone())))?;
        modules.iter().for_each(|module| self.add_module(random, module));
        self.by_format[Format::Script as usize].push(Input {
            bytes: text.into(),
            options: options(random),
            modules,
        });
        Ok(())
    }

    /// Adds a module, and all that it becomes on its way through the compiler.
    fn add_module(&mut self, random: &mut Rng, module: &[u32]) {
        let options = options(random);
        let mut add = |format: Format, bytes: Vec<u8>| {
            self.by_format[format as usize].push(Input {
                bytes,
                options: options.clone(),
                modules: Vec::new(),
            });
        };
        add(Format::Spirv, module.iter().flat_map(|word| word.to_le_bytes()).collect());
        let watch = |pass, ir: &dyn std::fmt::Display| {
            if !matches!(pass, Pass::Spirv | Pass::Optimize | Pass::Emit) {
                add(Format::MachineIr, ir.to_string().into());
            }
        };
        // A module that this ABI refuses still serves as SPIR-V.
        if let Ok(compiled) = Compiler::new().compile_and_watch(module, &options, watch) {
            add(Format::Assembly, isa(&options).disassemble(&compiled.code_words()).into());
            add(Format::MachineCode, compiled.code().into());
            add(Format::CodeObject, compiled.object().to_elf());
        }
    }

    fn mutated(&self, seed: u64) -> (Format, Input) {
        let mut random = Rng::with_seed(seed);
        let (format, _) = FORMATS[random.usize(..FORMATS.len())];
        let corpus = &self.by_format[format as usize];
        let mut input = corpus[random.usize(..corpus.len())].clone();
        for _ in 0..1 << random.u32(..5).saturating_sub(2) {
            match format {
                Format::Spirv => mutate::spirv(&mut random, &mut input.bytes),
                Format::MachineCode => mutate::words(&mut random, &mut input.bytes),
                Format::CodeObject => mutate::bytes(&mut random, &mut input.bytes),
                _ => {
                    let splice_source = &corpus[random.usize(..corpus.len())].bytes;
                    mutate::text(&mut random, &mut input.bytes, splice_source);
                }
            }
        }
        if format == Format::Spirv {
            input.options = options(&mut random);
        }
        (format, input)
    }

    /// Takes an input as far as it goes.
    fn consume(&mut self, format: Format, input: &Input) -> anyhow::Result<()> {
        let Input { bytes, options, modules } = input;
        match format {
            Format::Spirv => {
                self.compiler.compile(&lanefold::spirv_words(bytes)?, options)?.object().to_elf();
            }
            Format::MachineIr => {
                let shader: MachineShader = str::from_utf8(bytes)?.parse()?;
                self.compiler.finish(shader, options)?.object().to_elf();
            }
            Format::Assembly => drop(isa(options).assemble(str::from_utf8(bytes)?)),
            Format::MachineCode => drop(isa(options).disassemble(&words_from_bytes(bytes)?)),
            Format::CodeObject => launch(CodeObject::parse(bytes)?)?,
            Format::Script => {
                let mut modules = modules.iter().cloned();
                let script = Script::parse(str::from_utf8(bytes)?)?
                    .translate(|_| modules.next().ok_or("no module"))?;
                let adjust = |device| one_thread(device).work_limit(WORK_LIMIT);
                Run::with_device(&script, options, adjust)?.execute();
            }
        }
        Ok(())
    }
}

/// Dispatches one workgroup, with a buffer at each binding that takes one.
fn launch(object: CodeObject) -> lanefold_runtime::Result<()> {
    let device = one_thread(Device::builder(object.target()));
    let device = device.work_limit(WORK_LIMIT).memory_capacity(DEVICE_BYTES).build();
    let pipeline = ComputePipeline::new(&device, object)?;
    let buffer = Descriptor::Buffer(Buffer::new(&device, 1 << 12)?);
    let bindings = Bindings::for_layout(&device, pipeline.layout())?;
    for (set, layout) in pipeline.layout().sets() {
        for binding in layout.bindings().filter(|it| it.count() > 0 && buffer.fits(it.kind())) {
            bindings.write(set, binding.number(), buffer.clone())?;
        }
    }
    pipeline.dispatch(&bindings, [1; 3]).map(drop)
}

impl Fuzzer for Inputs {
    fn run(&mut self, seed: u64) -> anyhow::Result<Option<String>> {
        let (format, input) = self.mutated(seed);
        let Err(panic) = worker::without_panic(|| self.consume(format, &input)) else {
            return Ok(None);
        };
        self.compiler = Compiler::new();
        let (path, options) = (self.save(seed)?, input.options);
        Ok(Some(format!(
            "{panic}\n  {} for {} wave{}",
            path.display(),
            options.target(),
            options.wave_size().lanes()
        )))
    }

    fn save(&self, seed: u64) -> anyhow::Result<PathBuf> {
        let (format, input) = self.mutated(seed);
        worker::keep(&format!("input_{seed}.{}", FORMATS[format as usize].1), input.bytes)
    }
}

fn options(random: &mut Rng) -> Options {
    let (target, wave) = random
        .choice(Target::compute_configurations().collect::<Vec<_>>())
        .expect("there are some");
    let scheme = if random.bool() { Scheme::Restore } else { Scheme::Rejoin };
    let options = Options::new(target).wave(wave).exec_masks(scheme).optimize(random.u32(..4) > 0);
    options.abi(if random.u32(..8) == 0 { Abi::Hsa } else { Abi::Vulkan })
}

fn isa(options: &Options) -> Isa {
    Isa::new(options.target(), options.wave_size())
}
