//! The ways into the compiler: its front end, and then the back end.

use std::fmt::Display;

use lanefold_backend::{
    Backend, Compiled, Error, ErrorKind, Explanation, MachineShader, SourceMap,
};
use lanefold_object::Abi;

use crate::front_end::{Pipeline, Selected, Source, Watch, source_map};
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

    /// Compiles a SPIR-V module, in either byte order. If it is [linked](Options::linked_with), the
    /// result is the hardware stage that runs it, which may run another shader too.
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
        let sources = sources(words, options);
        let selected = Pipeline::new(&sources, &mut watch)?.select_first_source(&mut watch)?;
        self.finish_selected(selected, &sources, &mut watch)
    }

    /// Compiles the shaders of one pipeline together, each with its options, in any order.
    ///
    /// What a shader writes and the next does not read is dropped, constants are passed on, and the
    /// inputs of the fragment shader are packed. So the results only work together. There is one
    /// for each shader, but none for a shader that the chip runs as part of the next.
    ///
    /// The shaders of a ray tracing pipeline all become one, the result for the first. Their order
    /// gives the numbers in [handles](crate::object::rays::handle).
    ///
    /// The shaders from the vertex shader to the geometry shader all get the wave size of the last
    /// of them. [`Error::shader`] tells which shader is at fault.
    pub fn link(&mut self, shaders: &[(&[u32], &Options)]) -> Result<Vec<Option<Compiled>>, Error> {
        let Some((_, first)) = shaders.first() else { return Ok(Vec::new()) };
        if let Some(index) = shaders.iter().position(|(_, options)| options.target != first.target)
        {
            let message = "the shaders of a pipeline must all be for one chip";
            return Err(Error::new(ErrorKind::Options, message).in_shader(index));
        }
        let (mut results, watch): (_, Watch<'_>) = (vec![None; shaders.len()], &mut |_, _| {});
        let mut pipeline = Pipeline::new(shaders, watch)?;
        while let Some(selected) = pipeline.select_next(watch).transpose()? {
            let source = selected.source;
            results[source] = Some(self.finish_selected(selected, shaders, watch)?);
        }
        Ok(results)
    }

    fn finish_selected(
        &mut self,
        Selected { shader, copy_shader, source, .. }: Selected,
        sources: &[Source<'_>],
        watch: Watch<'_>,
    ) -> Result<Compiled, Error> {
        let options = sources[source].1.for_backend().assume_legal(true);
        let watch =
            |pass: lanefold_backend::Pass, shader: &MachineShader| watch(pass.into(), shader);
        let compiled = self.backend.compile_and_watch(shader, &options, watch);
        let compiled = compiled.and_then(|compiled| match copy_shader {
            Some(copy) => Ok(compiled.with_copy_shader(self.backend.compile(copy, &options)?)),
            None => Ok(compiled),
        });
        compiled.map_err(|error| error.in_shader(source))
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
        let (sources, watch): (_, Watch<'_>) = (sources(words, options), &mut |_, _| {});
        let Selected { shader, body, source, .. } =
            Pipeline::new(&sources, watch)?.select_first_source(watch)?;
        let options = sources[source].1.for_backend().assume_legal(true);
        self.backend.explain(shader, &options, source_map(body))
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

/// A module, and then those that it is linked with.
fn sources<'a>(words: &'a [u32], options: &'a Options) -> Vec<Source<'a>> {
    std::iter::once((words, options)).chain(options.linked()).collect()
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
    if options.abi != Abi::usual_for(options.target) && options.abi != shader.interface().abi {
        let message = "this IR was selected for another ABI; compile its source again";
        return Err(Error::new(ErrorKind::Options, message));
    }
    Ok(shader)
}
