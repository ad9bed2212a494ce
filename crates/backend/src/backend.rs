//! The passes, in order.

use std::fmt;

use lanefold_cfg::{Form, Function};
use lanefold_regalloc::Limits;
use lanefold_tune::RegisterCap;

use crate::compiled::Compiled;
use crate::error::Error;
use crate::explanation::{Explanation, SourceMap, Tagged};
use crate::machine_shader::MachineShader;
use crate::options::Options;
use crate::pass::Pass;
use crate::{launch, reconcile};

/// Compiles machine IR, one shader after another, and keeps its buffers between them. Nothing else
/// carries over: the output is that of a fresh back end.
#[derive(Default)]
pub struct Backend {
    scheduler: lanefold_tune::Scheduler,
    allocator: lanefold_regalloc::Allocator,
    emitter: lanefold_emit::Emitter,
}

impl fmt::Debug for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Backend").finish_non_exhaustive()
    }
}

impl Backend {
    /// A new back end.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes a shader from whichever [`Form`] it is in to a code object.
    pub fn compile(&mut self, shader: MachineShader, options: &Options) -> Result<Compiled, Error> {
        self.compile_and_watch(shader, options, |_, _| {})
    }

    /// Like [`compile`](Self::compile), and shows `watch` the shader after each pass.
    pub fn compile_and_watch(
        &mut self,
        shader: MachineShader,
        options: &Options,
        mut watch: impl FnMut(Pass, &MachineShader),
    ) -> Result<Compiled, Error> {
        let mut job = Job { backend: self, shader, options, watch: &mut watch };
        job.legalize()?;
        job.lower_control_flow()?;
        job.allocate_registers()?;
        job.emit()
    }

    /// Compiles a shader that has no registers yet to the same code as [`compile`](Self::compile),
    /// and tells where each instruction comes from.
    pub fn explain(
        &mut self,
        shader: MachineShader,
        options: &Options,
        sources: SourceMap,
    ) -> Result<Explanation, Error> {
        let mut job = Job { backend: self, shader, options, watch: &mut |_, _| {} };
        job.legalize()?;
        job.lower_control_flow()?;
        let tagged = Tagged::apply(&mut job.shader.function, sources)?;
        job.allocate_registers()?;
        let compiled = job.emit()?;
        Ok(tagged.explain(compiled, &job.shader.function, job.backend.emitter.origins()))
    }
}

/// Validates the structure of a function, makes it legal if it has no registers yet, and validates
/// all of it. [`Backend`] does this by itself; call it ahead of single passes.
pub fn legalize(function: &mut Function) -> Result<(), Error> {
    if function.form() < Form::Allocated {
        function.validate_structure().map_err(Error::invalid)?;
        lanefold_legalize::run(function).map_err(Error::invalid)?;
    }
    validate(function).map_err(Error::invalid)
}

fn validate(function: &Function) -> Result<(), Box<dyn std::error::Error>> {
    function.validate()?;
    if function.form() == Form::Allocated {
        lanefold_regalloc::check(function)?;
    }
    Ok(())
}

/// One shader on its way through the passes.
struct Job<'a> {
    backend: &'a mut Backend,
    shader: MachineShader,
    options: &'a Options,
    watch: &'a mut dyn FnMut(Pass, &MachineShader),
}

impl Job<'_> {
    fn legalize(&mut self) -> Result<(), Error> {
        let Options { assume_legal, check_launch, validate, .. } = *self.options;
        if !assume_legal {
            reconcile::resources(&mut self.shader)?;
            legalize(&mut self.shader.function)?;
            reconcile::effects(&mut self.shader)?;
        }
        if check_launch && (validate || !assume_legal) {
            launch::check(&self.shader)?;
        }
        match self.shader.function.form() {
            Form::Structured | Form::Masked => self.after(Pass::Legalize),
            _ => Ok(()),
        }
    }

    fn lower_control_flow(&mut self) -> Result<(), Error> {
        if self.shader.function.form() != Form::Structured {
            return Ok(());
        }
        lanefold_wqm::run(&mut self.shader.function).map_err(Error::invalid)?;
        self.after(Pass::Wqm)?;

        lanefold_exec_mask::run(&mut self.shader.function, self.options.scheme)
            .map_err(Error::invalid)?;
        self.after(Pass::ExecMask)?;

        if self.options.optimize {
            let Options { max_vgprs: vgprs, max_sgprs: sgprs, .. } = *self.options;
            self.backend.scheduler.run(&mut self.shader.function, RegisterCap { vgprs, sgprs });
            self.after(Pass::Schedule)?;
        }
        Ok(())
    }

    fn allocate_registers(&mut self) -> Result<(), Error> {
        if self.shader.function.form() == Form::Masked {
            let limits = self.options.max_vgprs.into_iter().fold(Limits::default(), Limits::vgprs);
            let limits = self.options.max_sgprs.into_iter().fold(limits, Limits::sgprs);
            self.backend
                .allocator
                .run(&mut self.shader.function, limits)
                .map_err(Error::of_regalloc)?;
            self.after(Pass::Regalloc)?;
        }
        if self.shader.function.form() == Form::Allocated {
            lanefold_ssa_elim::run(&mut self.shader.function).map_err(Error::invalid)?;
            self.after(Pass::SsaElim)?;

            if self.options.optimize {
                lanefold_tune::polish(&mut self.shader.function);
                self.after(Pass::Polish)?;
            }
        }
        Ok(())
    }

    fn emit(&mut self) -> Result<Compiled, Error> {
        let MachineShader { function, interface, constants } = &self.shader;
        let program =
            self.backend.emitter.emit(function, interface, constants).map_err(Error::of_emit)?;
        (self.watch)(Pass::Emit, &self.shader);
        Ok(Compiled::new(&self.shader, program))
    }

    fn after(&mut self, pass: Pass) -> Result<(), Error> {
        (self.watch)(pass, &self.shader);
        if self.options.validate {
            validate(&self.shader.function).map_err(|fault| Error::internal(pass, fault))?;
        }
        Ok(())
    }
}
