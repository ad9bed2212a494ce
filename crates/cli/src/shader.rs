//! A shader file of any kind, made ready for the compiler.

use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use anyhow::anyhow;
use lanefold::{Compiled, Compiler, Explanation, MachineShader, Options, Pass};
use lanefold_amber::Settings;

use crate::diagnostic::Located;

pub(crate) enum Shader {
    Spirv(Vec<u32>, Settings),
    Machine(Box<MachineShader>),
}

impl Shader {
    pub(crate) fn compile(
        &self,
        compiler: &mut Compiler,
        options: &Options,
        watch: impl FnMut(Pass, &dyn Display),
    ) -> Result<Compiled, lanefold::Error> {
        match self {
            Self::Spirv(words, settings) => {
                compiler.compile_and_watch(words, &settings.apply(options), watch)
            }
            Self::Machine(shader) => compiler.finish_and_watch(*shader.clone(), options, watch),
        }
    }

    /// `options`, for output that nobody launches. Machine IR can be read without an interface.
    pub(crate) fn for_reading(&self, options: &Options) -> Options {
        let is_bare = matches!(self, Self::Machine(it) if it.interface().user_sgprs.is_empty());
        options.clone().check_launch(!is_bare)
    }

    pub(crate) fn explain(self, options: &Options) -> Result<Explanation, lanefold::Error> {
        let options = &self.for_reading(options);
        match self {
            Self::Spirv(words, settings) => {
                Compiler::new().explain(&words, &settings.apply(options))
            }
            Self::Machine(shader) => Compiler::new().explain_machine(*shader, options),
        }
    }
}

/// Does `work` on the file `path`, and names that in an error. A bug of ours fails that file alone.
pub(crate) fn with_file_context<T>(
    path: &Path,
    work: impl FnOnce() -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    let result = result.unwrap_or_else(|_| Err(anyhow!("a bug in lanefold, please report it")));
    result.map_err(|error| {
        if error.is::<Located>() { error } else { error.context(path.display().to_string()) }
    })
}
