//! The machine code of one stage, on a device.

use std::cell::Cell;
use std::fmt;
use std::sync::{Arc, Weak};

use lanefold::{CodeObject, Compiled, Compiler, Metadata, Options};
use lanefold_emu::Program;
use lanefold_object::Stage;

use super::shader::ShaderStage;
use crate::device::Device;
use crate::error::{DeviceFault, Error, Result, require};

thread_local! {
    /// A compiler reuses its memory, so each thread keeps one between pipelines.
    static COMPILER: Cell<Compiler> = Cell::default();
}

/// The machine code of one stage of a pipeline. A clone is another handle on it.
#[derive(Clone)]
pub struct Executable(Arc<Shared>);

struct Shared {
    device: Device,
    stage: ShaderStage,
    program: Program,
    origin: Option<Origin>,
}

/// How the code was compiled.
struct Origin {
    words: Arc<[u32]>,
    options: Options,
    compiled: Compiled,
}

pub(super) struct WeakExecutable(Weak<Shared>);

impl WeakExecutable {
    pub(super) fn upgrade(&self) -> Option<Executable> {
        self.0.upgrade().map(Executable)
    }
}

impl Executable {
    pub(super) fn compile(
        device: &Device,
        stage: ShaderStage,
        words: Arc<[u32]>,
        options: Options,
    ) -> Result<Self> {
        // A compiler that panics is not put back.
        let mut compiler = COMPILER.take();
        let compiled = compiler.compile(&words, &options);
        COMPILER.set(compiler);
        let failed = |error| Error::Compile { stage, error: Box::new(error) };
        let compiled = compiled.map_err(failed)?;
        let object = CodeObject::parse(&compiled.object().to_elf())
            .map_err(|error| failed(lanefold::Error::internal("emit", error)))?;
        let program = load_program(device, stage, &object, None)?;
        let origin = Some(Origin { words, options, compiled });
        Ok(Self(Arc::new(Shared { device: device.clone(), stage, program, origin })))
    }

    pub(super) fn load(
        device: &Device,
        stage: ShaderStage,
        object: &CodeObject,
        name: Option<&str>,
    ) -> Result<Self> {
        let program = load_program(device, stage, object, name)?;
        Ok(Self(Arc::new(Shared { device: device.clone(), stage, program, origin: None })))
    }

    /// The stage that it is for.
    pub fn stage(&self) -> ShaderStage {
        self.0.stage
    }

    /// What its code object says about it.
    pub fn metadata(&self) -> &Metadata {
        self.0.program.metadata()
    }

    /// The compiler's result, with its statistics and listing, unless the code object was ready.
    pub fn compiled(&self) -> Option<&Compiled> {
        self.0.origin.as_ref().map(|origin| &origin.compiled)
    }

    /// The SPIR-V and all the options that it was compiled from, unless the code object was ready.
    /// With them [`Compiler::explain`] tells the source line of a fault.
    pub fn source(&self) -> Option<(&[u32], &Options)> {
        self.0.origin.as_ref().map(|origin| (&*origin.words, &origin.options))
    }

    pub(crate) fn device(&self) -> &Device {
        &self.0.device
    }

    pub(crate) fn program(&self) -> &Program {
        &self.0.program
    }

    pub(super) fn downgrade(&self) -> WeakExecutable {
        WeakExecutable(Arc::downgrade(&self.0))
    }
}

fn load_program(
    device: &Device,
    stage: ShaderStage,
    object: &CodeObject,
    name: Option<&str>,
) -> Result<Program> {
    let program = match name {
        Some(name) => device.emulator().load_named(object, name),
        None => device.emulator().load(object),
    };
    let program =
        program.map_err(|fault| DeviceFault { stage: Some(stage), ..DeviceFault::new(fault) })?;
    let fits = matches!(
        (stage, &program.metadata().interface.stage),
        (ShaderStage::Vertex, Stage::Vertex(_))
            | (ShaderStage::Fragment, Stage::Fragment(_))
            | (ShaderStage::Compute, Stage::Compute(_))
    );
    require(fits, "the shader is for another stage of a pipeline").map(|()| program)
}

impl fmt::Debug for Executable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Executable({} {:?})", self.stage(), self.metadata().interface.name)
    }
}
