//! The machine code of one stage, on a device.

use std::cell::Cell;
use std::fmt;
use std::sync::{Arc, Weak};

use lanefold::{CodeObject, Compiled, Compiler, Metadata, Options};
use lanefold_emu::{Executed, Program};
use lanefold_object::{Binding, DescriptorKind, SetLayout, ShaderStage};

use super::shader::Source;
use crate::device::Device;
use crate::error::{DeviceFault, Error, Result, require};

thread_local! {
    /// A compiler reuses its memory, so each thread keeps one between pipelines.
    static COMPILER: Cell<Compiler> = Cell::default();
}

/// The machine code of one stage of a pipeline, and of those before it that the chip runs as part of
/// it. A clone is another handle on it.
#[derive(Clone)]
pub struct Executable {
    code: Arc<Code>,
    /// Forks of the code's, which count for one pipeline.
    programs: Arc<[Program]>,
}

/// What pipelines share.
struct Code {
    device: Device,
    stage: ShaderStage,
    /// Its own, and then any copy shader.
    programs: Vec<Program>,
    /// Those of the sets that it uses, each with its set's place in the metadata.
    dynamic_buffers: Vec<(usize, Binding)>,
    origin: Option<Origin>,
}

/// How the code was compiled.
struct Origin {
    words: Arc<[u32]>,
    options: Options,
    compiled: Compiled,
}

pub(super) struct WeakExecutable(Weak<Code>);

impl WeakExecutable {
    pub(super) fn upgrade(&self) -> Option<Executable> {
        self.0.upgrade().map(Executable::of)
    }
}

impl Executable {
    /// Compiles the shaders of a pipeline together. One that runs as part of the next gets none.
    pub(super) fn link(device: &Device, sources: &[Source]) -> Result<Vec<Option<Self>>> {
        let failed = |Source { stage, options, .. }: &Source, error| Error::Compile {
            stage: *stage,
            error: Box::new(error),
            options: options.clone().into(),
        };
        // A compiler that panics is not put back. A thread that is ending has none any more.
        let mut compiler = COMPILER.try_with(Cell::take).unwrap_or_default();
        let linked = compiler
            .link(&Vec::from_iter(sources.iter().map(|it| (it.module.words(), &it.options))));
        _ = COMPILER.try_with(|kept| kept.set(compiler));
        let linked =
            linked.map_err(|error| failed(&sources[error.shader().unwrap_or(0)], error))?;

        let load = |Source { stage, module, options }: &Source, compiled: Compiled| {
            let object = compiled.object();
            debug_assert!(survives_its_file(object), "another driver would read something else");
            let program =
                |it: &Metadata| load_program(device, *stage, object, Some(&it.interface.name));
            let programs = object.shaders().map(program).collect::<Result<_>>()?;
            let origin =
                Origin { words: module.shared_words(), options: options.clone(), compiled };
            Ok(Self::new(device, *stage, programs, Some(origin)))
        };
        sources
            .iter()
            .zip(linked)
            .map(|(source, it)| it.map(|it| load(source, it)).transpose())
            .collect()
    }

    pub(super) fn load(
        device: &Device,
        stage: ShaderStage,
        object: &CodeObject,
        name: Option<&str>,
    ) -> Result<Self> {
        Ok(Self::new(device, stage, vec![load_program(device, stage, object, name)?], None))
    }

    fn new(
        device: &Device,
        stage: ShaderStage,
        programs: Vec<Program>,
        origin: Option<Origin>,
    ) -> Self {
        let interface = &programs[0].metadata().interface;
        let sets = interface.sets.iter().enumerate();
        let dynamic_buffers = sets
            .filter(|(_, layout)| !interface.unused_sets.contains(&layout.set))
            .flat_map(|(place, layout)| layout.bindings.iter().map(move |&it| (place, it)))
            .filter(|(_, binding)| binding.kind == DescriptorKind::DynamicBuffer)
            .collect();
        Self::of(Arc::new(Code {
            device: device.clone(),
            stage,
            programs,
            dynamic_buffers,
            origin,
        }))
    }

    fn of(code: Arc<Code>) -> Self {
        Self { programs: code.programs.iter().map(Program::fork).collect(), code }
    }

    /// The stage that it is for.
    pub fn stage(&self) -> ShaderStage {
        self.code.stage
    }

    /// All the stages that it runs, in order.
    pub fn stages(&self) -> &[ShaderStage] {
        match &self.metadata().interface.shaders[..] {
            [] => std::slice::from_ref(&self.code.stage),
            stages => stages,
        }
    }

    /// What its code object says about it.
    pub fn metadata(&self) -> &Metadata {
        self.program().metadata()
    }

    /// The compiler's result, with its statistics and listing, unless the code object was ready.
    pub fn compiled(&self) -> Option<&Compiled> {
        self.code.origin.as_ref().map(|origin| &origin.compiled)
    }

    /// The SPIR-V and all the options that it was compiled from, unless the code object was ready.
    /// With them [`Compiler::explain`] tells the source line of a fault.
    pub fn source(&self) -> Option<(&[u32], &Options)> {
        self.code.origin.as_ref().map(|origin| (&*origin.words, &origin.options))
    }

    /// How much of it has run so far, in its own pipeline and the clones of that.
    pub fn executed(&self) -> Executed {
        self.program().executed()
    }

    /// The bindings of dynamic buffers in the sets that it uses, each with its set.
    pub(crate) fn dynamic_buffers(&self) -> impl Iterator<Item = (&SetLayout, &Binding)> {
        let sets = &self.metadata().interface.sets;
        self.code.dynamic_buffers.iter().map(|(place, binding)| (&sets[*place], binding))
    }

    pub(crate) fn device(&self) -> &Device {
        &self.code.device
    }

    pub(crate) fn program(&self) -> &Program {
        &self.programs[0]
    }

    /// That, and then any copy shader.
    pub(crate) fn programs(&self) -> &[Program] {
        &self.programs
    }

    pub(super) fn downgrade(&self) -> WeakExecutable {
        WeakExecutable(Arc::downgrade(&self.code))
    }
}

fn survives_its_file(object: &CodeObject) -> bool {
    let read = CodeObject::parse(&object.to_elf());
    // A file does not record that a quirk was ignored.
    let written = object.shaders().cloned().map(|mut shader| {
        shader.target = shader.target.ignoring(None);
        shader
    });
    read.is_ok_and(|read| read.text() == object.text() && read.shaders().cloned().eq(written))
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
    let own = program.metadata().interface.shader_stage();
    let fits =
        own == stage || own.traces_rays() && program.metadata().interface.shaders.contains(&stage);
    require(fits, "the shader is for another stage of a pipeline").map(|()| program)
}

impl fmt::Debug for Executable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Executable({} {:?})", self.stage(), self.metadata().interface.name)
    }
}
