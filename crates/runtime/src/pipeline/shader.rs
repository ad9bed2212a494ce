//! What the stages of a pipeline are made from.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lanefold::{CodeObject, Options};

use super::executable::{Executable, WeakExecutable};
use crate::device::Device;
use crate::error::Result;

/// A stage of a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ShaderStage {
    /// A vertex shader.
    Vertex,
    /// A fragment shader.
    Fragment,
    /// A compute shader or a kernel.
    Compute,
}

impl fmt::Display for ShaderStage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Vertex => "vertex",
            Self::Fragment => "fragment",
            Self::Compute => "compute",
        })
    }
}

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

    fn compile(&self, device: &Device, stage: ShaderStage, options: Options) -> Result<Executable> {
        let serves = |it: &Executable| {
            it.device().is(device)
                && it.stage() == stage
                && it.source().is_some_and(|(_, own)| *own == options)
        };
        let known = self.executables().iter().filter_map(WeakExecutable::upgrade).find(serves);
        if let Some(executable) = known {
            return Ok(executable);
        }
        let executable = Executable::compile(device, stage, self.words.clone(), options)?;
        let mut executables = self.executables();
        executables.retain(|it| it.upgrade().is_some());
        executables.push(executable.downgrade());
        Ok(executable)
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
            Code::Spirv(module, options) => {
                let mut options =
                    options.as_deref().cloned().unwrap_or_else(|| Options::new(device.target()));
                if let Some(entry) = &self.entry {
                    // The stages of one module may give their entry points the same name.
                    options = options.entry(format!("{entry}:{stage}"));
                }
                module.compile(device, stage, inform(options))
            }
        }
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
