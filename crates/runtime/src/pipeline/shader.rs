//! What the stages of a pipeline are made from.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lanefold::{CodeObject, Options, ShaderStage};

use super::executable::{Executable, WeakExecutable};
use crate::device::Device;
use crate::error::Result;

/// A SPIR-V module. A clone is another handle on it.
///
/// Pipelines that need the same code from it share that code, which is compiled only once.
#[derive(Clone)]
pub struct ShaderModule {
    words: Arc<[u32]>,
    executables: Arc<Mutex<Vec<WeakExecutable>>>,
}

impl ShaderModule {
    /// The module with these words. They are checked when a pipeline is made from them.
    pub fn new(words: &[u32]) -> Self {
        Self { words: words.into(), executables: Arc::default() }
    }

    /// Its words.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    pub(super) fn shared_words(&self) -> Arc<[u32]> {
        self.words.clone()
    }

    fn executables(&self) -> MutexGuard<'_, Vec<WeakExecutable>> {
        self.executables.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for ShaderModule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "ShaderModule({} words)", self.words.len())
    }
}

/// All that one stage is compiled from.
pub(super) struct Source {
    pub(super) stage: ShaderStage,
    pub(super) module: ShaderModule,
    pub(super) options: Options,
}

impl Source {
    /// Its code, if a pipeline has that already.
    fn known(&self, device: &Device) -> Option<Executable> {
        let serves = |it: &Executable| {
            it.device().is(device)
                && it.stage() == self.stage
                && it.source().is_some_and(|(_, own)| *own == self.options)
        };
        self.module.executables().iter().filter_map(WeakExecutable::upgrade).find(serves)
    }
}

/// The executables of a pipeline's shaders, which are linked.
pub(super) fn link(device: &Device, sources: &[Source]) -> Result<Vec<Executable>> {
    let with_others = |own: &Source| {
        let others = sources.iter().filter(|it| it.stage != own.stage);
        let add = |options: Options, it: &Source| {
            options.linked_with(it.module.shared_words(), it.options.clone())
        };
        Source {
            stage: own.stage,
            module: own.module.clone(),
            options: others.fold(own.options.clone(), add),
        }
    };
    let sources = Vec::from_iter(sources.iter().map(with_others));
    let known = Vec::from_iter(sources.iter().filter_map(|it| it.known(device)));
    if known.iter().map(|it| it.stages().len()).sum::<usize>() == sources.len() {
        return Ok(known);
    }
    let linked = Executable::link(device, &sources)?;
    for (source, executable) in sources.iter().zip(&linked) {
        let mut executables = source.module.executables();
        executables.retain(|it| it.upgrade().is_some());
        executables.extend(executable.as_ref().map(Executable::downgrade));
    }
    Ok(linked.into_iter().flatten().collect())
}

/// The code of one stage: SPIR-V, or a code object that is ready. Make it with `from`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Shader {
    code: Code,
    entry: Option<String>,
}

#[derive(Clone, Debug)]
enum Code {
    Spirv(ShaderModule, Option<Box<Options>>),
    Object(Arc<CodeObject>),
}

impl Shader {
    /// SPIR-V that is compiled with `options`: its wave size, constants, ABI and the rest. The
    /// pipeline adds what it knows.
    pub fn with_options(module: &ShaderModule, options: Options) -> Self {
        Self { code: Code::Spirv(module.clone(), Some(Box::new(options))), entry: None }
    }

    /// Names its entry point, or its kernel in a code object.
    pub fn entry(self, name: impl Into<String>) -> Self {
        Self { entry: Some(name.into()), ..self }
    }

    /// Loads it on a device. SPIR-V is compiled first, with what `inform` adds to its options.
    pub(super) fn build(
        &self,
        device: &Device,
        stage: ShaderStage,
        inform: impl FnOnce(Options) -> Options,
    ) -> Result<Executable> {
        match &self.code {
            Code::Object(object) => Executable::load(device, stage, object, self.entry.as_deref()),
            Code::Spirv(..) => {
                Ok(link(device, self.source(device, stage, inform).as_slice())?.remove(0))
            }
        }
    }

    /// What it is compiled from, unless it is ready.
    pub(super) fn source(
        &self,
        device: &Device,
        stage: ShaderStage,
        inform: impl FnOnce(Options) -> Options,
    ) -> Option<Source> {
        let Code::Spirv(module, options) = &self.code else { return None };
        let mut options =
            options.as_deref().cloned().unwrap_or_else(|| Options::new(device.target()));
        if let Some(entry) = &self.entry {
            // The stages of one module may give their entry points the same name.
            options = options.entry(format!("{entry}:{}", stage.name()));
        }
        Some(Source { stage, module: module.clone(), options: inform(options.unlinked()) })
    }
}

impl From<&ShaderModule> for Shader {
    fn from(module: &ShaderModule) -> Self {
        Self { code: Code::Spirv(module.clone(), None), entry: None }
    }
}

impl From<&[u32]> for Shader {
    fn from(words: &[u32]) -> Self {
        Self::from(&ShaderModule::new(words))
    }
}

impl From<&Vec<u32>> for Shader {
    fn from(words: &Vec<u32>) -> Self {
        Self::from(words.as_slice())
    }
}

impl From<CodeObject> for Shader {
    fn from(object: CodeObject) -> Self {
        Self { code: Code::Object(Arc::new(object)), entry: None }
    }
}
