//! `lanefold compile`.

mod outputs;

use std::borrow::Cow;
use std::fmt::{Display, Write};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use lanefold::{Compiler, Metadata, Pass};
use lanefold_capture::assembly;

use super::Outcome;
use crate::arguments::{CompilerFlags, usage_error};
use crate::batch::{self, Input, Jobs};
use crate::loader::{Loader, is_named_like_a_shader};
use crate::options::{InputOptions, TargetFlags};
use crate::shader::{Shader, with_file_context};
use crate::{diagnostic, files};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lanefold compile blur.spv --target gfx1030                   print the assembly
  lanefold compile blur.wgsl --target navi31 -o blur.elf       write a code object
  lanefold compile shaders/ --target gfx900 --emit asm -o out  a listing for each shader
  lanefold compile --link sky.vert sky.frag -t gfx1030 -o out  the shaders of one pipeline
  lanefold compile blur.spv --target gfx1030 --emit ir --print-after exec_mask -o blur.lf")]
pub(crate) struct Arguments {
    /// SPIR-V, WGSL, GLSL, HLSL, SPIR-V assembly or machine IR; a folder of them; or - for standard input
    #[arg(value_name = "IN", required = true)]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    target: TargetFlags,
    /// The file to write; with many inputs, the folder
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// What to write [default: what OUT's extension says, or else obj; asm without -o]
    #[arg(long, value_enum, ignore_case = true)]
    emit: Option<Emit>,
    /// Print the IR after a pass to standard error; with --emit ir, write that IR instead
    #[arg(long, value_name = "PASS", value_parser = pass_names(), value_delimiter = ',')]
    print_after: Vec<Pass>,
    /// Compile the inputs together, as the shaders of one pipeline
    #[arg(long)]
    link: bool,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    flags: CompilerFlags,
}

#[derive(ValueEnum, Clone, Copy, PartialEq, Eq)]
enum Emit {
    /// An ELF code object
    Obj,
    /// Bare machine code
    Bin,
    /// Assembly in LLVM's syntax
    Asm,
    /// Machine IR as text
    Ir,
    /// The metadata
    Json,
}

impl Emit {
    fn extension(self) -> &'static str {
        match self {
            Self::Obj => "elf",
            Self::Bin => "bin",
            Self::Asm => "s",
            Self::Ir => "lf",
            Self::Json => "json",
        }
    }
}

fn pass_names() -> impl TypedValueParser<Value = Pass> {
    PossibleValuesParser::new(Pass::all().map(Pass::name)).map(|name| {
        Pass::all().find(|pass| pass.name() == name).expect("clap has checked the name")
    })
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Outcome> {
    let mut options = InputOptions::new(&arguments.target, &arguments.flags)?;
    let loader = Loader::new(&arguments.flags, &[options.target()])?;
    let emit = arguments.emit.unwrap_or_else(|| arguments.default_emit());
    let inputs = arguments.shaders()?;
    let inputs = if arguments.link { options.link(&loader, inputs)? } else { inputs };
    let outputs = arguments.outputs(&inputs, emit)?;
    let shares_output = inputs.len() > 1 && files::is_standard_stream(&outputs[0]);
    let job = Job { arguments, loader, options, emit, shares_output };

    let results =
        arguments.jobs.map(&inputs, |compiler, input| job.compile(compiler, &input.path))?;
    job.loader.finish()?;
    let mut success = true;
    for (output, (printed, result)) in outputs.iter().zip(results) {
        anstream::eprint!("{printed}");
        if let Err(error) = result.and_then(|bytes| arguments.write(output, &bytes)) {
            diagnostic::report(&error);
            success = false;
        }
    }
    Ok(Outcome::of(success))
}

impl Arguments {
    /// What to write without `--emit`: the kind that the output's extension names, if any.
    fn default_emit(&self) -> Emit {
        let Some(output) = &self.output else { return Emit::Asm };
        let extension = output.extension().filter(|_| self.folder().is_none()).unwrap_or_default();
        let is_named = |emit: &Emit| {
            let value = emit.to_possible_value().expect("no kind is hidden");
            [value.get_name(), emit.extension()].iter().any(|it| extension.eq_ignore_ascii_case(it))
        };
        Emit::value_variants().iter().copied().find(is_named).unwrap_or(Emit::Obj)
    }

    /// The folder that outputs go to, if `-o` names one.
    fn folder(&self) -> Option<&Path> {
        let is_batch = self.inputs.len() > 1 || self.inputs[0].is_dir();
        let is_folder =
            |output: &&Path| is_batch || output.is_dir() || output.to_string_lossy().ends_with('/');
        self.output.as_deref().filter(|output| !files::is_standard_stream(output)).filter(is_folder)
    }

    /// The shaders named. Machine IR in a folder of outputs, within one of inputs, is none.
    fn shaders(&self) -> anyhow::Result<Vec<Input>> {
        let outputs = self.folder().map(files::canonical_path).filter(|folder| {
            !self.inputs.iter().any(|input| files::canonical_path(input).starts_with(folder))
        });
        let is_output = |path: &Path| {
            path.extension() == Some(Emit::Ir.extension().as_ref())
                && outputs
                    .as_ref()
                    .is_some_and(|folder| files::canonical_path(path).starts_with(folder))
        };
        batch::expand(&self.inputs, |path| is_named_like_a_shader(path) && !is_output(path))
    }

    /// Where the output for each input goes.
    fn outputs(&self, inputs: &[Input], emit: Emit) -> anyhow::Result<Vec<PathBuf>> {
        let outputs = match (self.folder(), &self.output) {
            (Some(folder), _) => outputs::in_folder(folder, inputs, emit.extension()),
            (None, Some(file)) if !files::is_standard_stream(file) => vec![file.clone()],
            (None, _) => {
                let cannot_take_binary = inputs.len() > 1 || std::io::stdout().is_terminal();
                if cannot_take_binary && matches!(emit, Emit::Obj | Emit::Bin) {
                    return Err(usage_error(
                        "name a file for the machine code with -o, or a folder for that of several shaders",
                    ));
                }
                return Ok(vec!["-".into(); inputs.len()]);
            }
        };
        outputs::check(inputs, &outputs).map(|()| outputs)
    }

    fn write(&self, output: &Path, bytes: &[u8]) -> anyhow::Result<()> {
        if let Some(folder) = self.folder().and(output.parent()) {
            std::fs::create_dir_all(folder)
                .with_context(|| format!("cannot make {}", folder.display()))?;
        }
        files::write(output, bytes)
    }
}

struct Job<'a> {
    arguments: &'a Arguments,
    loader: Loader<'a>,
    options: InputOptions<'a>,
    emit: Emit,
    /// Whether several outputs go to one stream, where each must say whose it is.
    shares_output: bool,
}

impl Job<'_> {
    /// What `--print-after` has to show, and the output.
    fn compile(&self, compiler: &mut Compiler, path: &Path) -> (String, anyhow::Result<Vec<u8>>) {
        let mut printed = String::new();
        let result = self.loader.shader(path).and_then(|shader| {
            with_file_context(path, || self.produce(compiler, &shader, path, &mut printed))
        });
        (printed, result)
    }

    fn produce(
        &self,
        compiler: &mut Compiler,
        shader: &Shader,
        path: &Path,
        printed: &mut String,
    ) -> anyhow::Result<Vec<u8>> {
        let wanted = match &self.arguments.print_after[..] {
            [] if self.emit == Emit::Ir => &[Pass::Emit],
            passes => passes,
        };
        let mut unseen = wanted.to_vec();
        let print = |pass, ir: &dyn Display| {
            unseen.retain(|&other| other != pass);
            if wanted.contains(&pass) {
                _ = write!(printed, "// after {pass}\n{ir}");
            }
        };
        let options = &self.options.of(path)?;
        let options = match self.emit {
            Emit::Obj | Emit::Json => options,
            Emit::Bin | Emit::Asm | Emit::Ir => &shader.for_reading(options),
        };
        let compiled = shader.compile(compiler, options, print)?;
        if let Some(pass) = unseen.first() {
            anyhow::bail!("the pass {pass} does not run on this input, or with --no-opt");
        }
        let heading = if self.shares_output { format!("// {path:?}\n") } else { String::new() };
        Ok(match self.emit {
            Emit::Obj => compiled.object().to_elf(),
            Emit::Bin => [compiled.code(), compiled.constants()].concat(),
            Emit::Asm => (heading + &assembly(&compiled)).into_bytes(),
            Emit::Ir => (heading + &std::mem::take(printed)).into_bytes(),
            Emit::Json if self.shares_output => {
                let line = Named { file: path.to_string_lossy(), metadata: compiled.metadata() };
                (serde_json::to_string(&line)? + "\n").into_bytes()
            }
            Emit::Json => (serde_json::to_string_pretty(compiled.metadata())? + "\n").into_bytes(),
        })
    }
}

/// One line of JSON among those of several shaders.
#[derive(serde::Serialize)]
struct Named<'a> {
    file: Cow<'a, str>,
    #[serde(flatten)]
    metadata: &'a Metadata,
}
