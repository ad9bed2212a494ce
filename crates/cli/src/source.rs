//! Source languages to SPIR-V. Files and scripts alike go through a [`FrontEnd`].

mod comments;
mod hlsl;
pub(crate) mod module;
pub mod script;
pub mod tools;
pub mod wgsl;

use anyhow::Context;
use lanefold::{Abi, SpecValue};
use lanefold_amber::{Language, Settings, Source, SpecKey, Stage};

use self::tools::Origin;

/// SPIR-V 1.5 has all that GLSL's extensions need.
const GLSL_MINOR: u8 = 5;
/// 1.3 has the wave operations. From 1.4 on, glslang 12 crashes if a function takes a buffer.
const HLSL_MINOR: u8 = 3;
/// Only the newest version takes every instruction.
const ASSEMBLY_MINOR: u8 = 6;

/// What the user asks of the front ends.
#[derive(Clone, Debug, Default)]
pub struct FrontEnd {
    /// Values for specialization constants and overrides. The last for each counts.
    pub specs: Vec<(SpecKey, SpecValue)>,
    /// How the shaders will be launched.
    pub abi: Abi,
    /// Whether WGSL goes without its bounds checks.
    pub unchecked: bool,
    /// Whether HLSL's classes of register are shifted apart even where they do not collide.
    pub shifts_registers: bool,
}

/// What a front end makes.
#[derive(Debug)]
pub struct Translation {
    /// The SPIR-V.
    pub words: Vec<u32>,
    /// The overrides that WGSL declares. SPIR-V keeps no trace of them.
    pub overrides: Vec<SpecKey>,
}

impl FrontEnd {
    /// Translates a shader. The module keeps its source, and the line of each instruction.
    pub fn translate(&self, source: &Source) -> anyhow::Result<Translation> {
        let stage = || {
            source.stage.map(Stage::extension).context("a `multi` shader must be SPIR-V or WGSL")
        };
        let entry = source.entry.as_deref().unwrap_or("main");
        let asked = |default| source.spirv_minor.unwrap_or(default);
        let (language, minor) = match source.language {
            Language::Wgsl => return wgsl::translate_with(source, self),
            Language::SpirvAssembly => (tools::Language::Assembly, asked(ASSEMBLY_MINOR)),
            Language::Glsl => (tools::Language::Glsl { stage: stage()? }, asked(GLSL_MINOR)),
            Language::Hlsl => {
                let shifts_registers = self.shifts_registers;
                (tools::Language::Hlsl { stage: stage()?, entry, shifts_registers }, HLSL_MINOR)
            }
        };
        let Source { text, path, folder, virtual_files, .. } = source;
        let origin = Origin { path, folder, virtual_files };
        let words = tools::translate(text, language, minor, Some(origin))?;
        Ok(Translation { words, overrides: Vec::new() })
    }

    /// What the compiler must be told about a module that was written in `language`.
    pub fn settings(&self, language: Option<Language>, words: &[u32]) -> anyhow::Result<Settings> {
        if language == Some(Language::Wgsl) {
            // Where buffers have descriptors, the hardware checks their bounds.
            let robust = !self.unchecked && self.abi == Abi::Vulkan;
            return Ok(Settings { robust, constants: Vec::new() });
        }
        let mut settings = Settings::default();
        if !self.specs.is_empty() {
            let declared = lanefold::spec_constants(words)?;
            for (key, value) in &self.specs {
                settings.constants.extend(key.ids(&declared).map(|id| (id, *value)));
            }
        }
        Ok(settings)
    }
}

/// Whether a file starts as SPIR-V does, in either byte order.
pub(crate) fn is_spirv(bytes: &[u8]) -> bool {
    const MAGIC: u32 = 0x0723_0203;
    bytes.starts_with(&MAGIC.to_le_bytes()) || bytes.starts_with(&MAGIC.to_be_bytes())
}
