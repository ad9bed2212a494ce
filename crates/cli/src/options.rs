//! The compiler's options for each input: those of a file, if it has one, and then the flags.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use lanefold::{Compiler, Options, Target};
use lanefold_capture::{Record, options};

use crate::arguments::{CompilerFlags, TargetName, usage_error};
use crate::batch::Input;
use crate::files;
use crate::loader::Loader;
use crate::shader::Shader;

/// The flags that name the chip.
#[derive(clap::Args)]
pub(crate) struct TargetFlags {
    /// The chip, such as gfx1030 or navi21
    #[arg(short, long, value_parser = TargetName, hide_possible_values = true)]
    target: Option<Target>,
    /// Start from the target and the options that `lanefold vulkan --dump` wrote [default: those of NAME.options.json, beside NAME.spv]
    #[arg(long, value_name = "FILE.json")]
    options: Option<PathBuf>,
}

impl TargetFlags {
    /// Refuses flags that would have no effect on statistics that are read from a file.
    pub(crate) fn check_stored(
        &self,
        flags: &CompilerFlags,
        records: &[Record],
    ) -> anyhow::Result<()> {
        if self.options.is_some() || *flags != CompilerFlags::default() {
            return Err(usage_error("the compiler's options cannot apply to a .jsonl file"));
        }
        let mut targets = records.iter().filter_map(|it| Some(&it.metrics.as_ref()?.target));
        match targets.find(|&own| self.target.is_some_and(|asked| asked.name() != own)) {
            Some(own) => Err(usage_error(format_args!("the statistics are for {own}"))),
            None => Ok(()),
        }
    }
}

pub(crate) struct InputOptions<'a> {
    flags: &'a CompilerFlags,
    /// For an input that has no file of options.
    common: Options,
    /// Whether `--options` has named the file for all.
    is_named: bool,
    /// Under `--link`, every input.
    pipeline: Vec<(PathBuf, Vec<u32>, Options)>,
}

impl<'a> InputOptions<'a> {
    pub(crate) fn new(chip: &TargetFlags, flags: &'a CompilerFlags) -> anyhow::Result<Self> {
        let base = match (&chip.options, chip.target) {
            (Some(path), target) => read(path, target)?,
            (None, Some(target)) => Options::new(target),
            (None, None) => {
                return Err(usage_error(
                    "name a chip with --target; `lanefold targets` lists them",
                ));
            }
        };
        Ok(Self {
            flags,
            common: flags.apply(base)?,
            is_named: chip.options.is_some(),
            pipeline: Vec::new(),
        })
    }

    /// Takes the inputs for one pipeline. Gives those that the chip does not run as part of the next.
    pub(crate) fn link(
        &mut self,
        loader: &Loader<'_>,
        inputs: Vec<Input>,
    ) -> anyhow::Result<Vec<Input>> {
        for Input { path, .. } in &inputs {
            let Shader::Spirv(words, settings) = loader.shader(path)? else {
                bail!("{}: machine IR cannot be linked", path.display());
            };
            self.pipeline.push((path.clone(), words, settings.apply(&self.alone(path)?)));
        }
        let shaders =
            Vec::from_iter(self.pipeline.iter().map(|(_, words, options)| (&words[..], options)));
        let linked = Compiler::new().link(&shaders).map_err(|error| match error.shader() {
            Some(index) => anyhow!(error).context(inputs[index].path.display().to_string()),
            None => anyhow!(error),
        })?;
        Ok(inputs.into_iter().zip(linked).filter_map(|(input, it)| it.and(Some(input))).collect())
    }

    pub(crate) fn target(&self) -> Target {
        self.common.target()
    }

    pub(crate) fn of(&self, input: &Path) -> anyhow::Result<Options> {
        let own = self
            .alone(input)
            .map(|it| if self.pipeline.is_empty() { it } else { it.unlinked() })?;
        let others = self.pipeline.iter().filter(|(path, ..)| path != input);
        Ok(others
            .fold(own, |own, (_, words, options)| own.linked_with(&words[..], options.clone())))
    }

    fn alone(&self, input: &Path) -> anyhow::Result<Options> {
        let path = options::beside(input);
        if self.is_named || input.extension() != Some("spv".as_ref()) || !path.is_file() {
            return Ok(self.common.clone());
        }
        self.flags.apply(read(&path, Some(self.target()))?)
    }
}

fn read(path: &Path, target: Option<Target>) -> anyhow::Result<Options> {
    let options = options::parse(&files::read_text(path)?, target);
    options.with_context(|| format!("{} does not hold the compiler's options", path.display()))
}
