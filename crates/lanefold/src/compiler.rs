//! The ways into the compiler: its front end, and then the back end.

use std::fmt::Display;

use lanefold_backend::{
    Backend, Compiled, Error, ErrorKind, Explanation, MachineShader, SourceMap,
};
use lanefold_object::Abi;

use crate::front_end::{FrontEnd, source_map};
use crate::options::Options;
use crate::pass::Pass;

/// Compiles shaders, one after another, and keeps its buffers between them. Nothing else carries
/// over: the output is that of a fresh compiler.
#[derive(Debug, Default)]
pub struct Compiler {
    backend: Backend,
}

impl Compiler {
    /// A new compiler.
    pub fn new() -> Self {
        Self::default()
    }

    /// Compiles a SPIR-V module, in either byte order.
    pub fn compile(&mut self, words: &[u32], options: &Options) -> Result<Compiled, Error> {
        self.compile_and_watch(words, options, |_, _| {})
    }

    /// Like [`compile`](Self::compile), and shows `watch` the IR after each pass. From
    /// [`Pass::Isel`] on, its text is that of a [`MachineShader`].
    pub fn compile_and_watch(
        &mut self,
        words: &[u32],
        options: &Options,
        mut watch: impl FnMut(Pass, &dyn Display),
    ) -> Result<Compiled, Error> {
        let (shader, _) = FrontEnd { options, watch: &mut watch }.run(words)?;
        let options = options.for_backend().assume_legal(true);
        self.backend.compile_and_watch(shader, &options, |pass, shader| watch(pass.into(), shader))
    }

    /// Takes machine IR the rest of the way from its form. Its target and wave size must be those
    /// of `options`; so must its ABI, if they ask for HSA's. Only the options of the passes that
    /// are still to run count, so those that made the IR can finish it too.
    pub fn finish(&mut self, shader: MachineShader, options: &Options) -> Result<Compiled, Error> {
        self.finish_and_watch(shader, options, |_, _| {})
    }

    /// Like [`finish`](Self::finish), and shows `watch` the IR after each pass.
    pub fn finish_and_watch(
        &mut self,
        shader: MachineShader,
        options: &Options,
        mut watch: impl FnMut(Pass, &dyn Display),
    ) -> Result<Compiled, Error> {
        let (shader, options) = (admit(shader, options)?, options.for_backend());
        self.backend.compile_and_watch(shader, &options, |pass, shader| watch(pass.into(), shader))
    }

    /// Compiles a SPIR-V module to the same code as [`compile`](Self::compile), and tells where
    /// each instruction comes from.
    pub fn explain(&mut self, words: &[u32], options: &Options) -> Result<Explanation, Error> {
        let (shader, body) = FrontEnd { options, watch: &mut |_, _| {} }.run(words)?;
        self.backend.explain(shader, &options.for_backend().assume_legal(true), source_map(body))
    }

    /// Like [`explain`](Self::explain), for machine IR that has no registers yet.
    pub fn explain_machine(
        &mut self,
        shader: MachineShader,
        options: &Options,
    ) -> Result<Explanation, Error> {
        self.backend.explain(admit(shader, options)?, &options.for_backend(), SourceMap::default())
    }
}

/// Checks that machine IR is for what `options` ask for.
fn admit(mut shader: MachineShader, options: &Options) -> Result<MachineShader, Error> {
    shader.function_mut().adopt_quirks(options.target);
    let (target, wave) = (shader.function().target(), shader.function().wave());
    if target != options.target || options.wave.is_some_and(|asked| asked != wave) {
        let (name, lanes) = (target.name(), wave.lanes());
        let message = format_args!("this IR is for {name} with wave{lanes}, and for nothing else");
        return Err(Error::new(ErrorKind::Options, message));
    }
    if options.abi != Abi::default() && options.abi != shader.interface().abi {
        let message = "this IR was selected for another ABI; compile its source again";
        return Err(Error::new(ErrorKind::Options, message));
    }
    Ok(shader)
}
