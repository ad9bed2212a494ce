//! A shader file of any kind, made ready for the compiler.

use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use lanefold::{Compiled, Compiler, Explanation, MachineShader, Options, Pass};

use crate::arguments::CompilerFlags;
use crate::diagnostic::Located;
use crate::files;
use crate::source::tools::{self, Language};
use crate::source::{self, wgsl};

/// Sources are translated to SPIR-V 1.5, which has all that GLSL's extensions need.
const SPIRV_MINOR: u8 = 5;
pub(crate) const STAGES: [&str; 3] = ["comp", "frag", "vert"];

pub(crate) enum Shader {
    Spirv(Vec<u32>),
    Machine(Box<MachineShader>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Spirv,
    Assembly,
    Wgsl,
    Glsl,
    Hlsl,
    Machine,
}

impl Kind {
    fn by_name(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()?.to_lowercase().as_str() {
            "spv" | "spirv" => Self::Spirv,
            "spvasm" => Self::Assembly,
            "wgsl" => Self::Wgsl,
            "glsl" | "comp" | "frag" | "vert" => Self::Glsl,
            "hlsl" => Self::Hlsl,
            "lf" => Self::Machine,
            _ => return None,
        })
    }

    /// For standard input, and files whose names say nothing.
    fn by_text(text: &str) -> Option<Self> {
        let signs = [
            ("lanefold-ir", Self::Machine),
            ("OpCapability", Self::Assembly),
            ("#version", Self::Glsl),
            ("@compute", Self::Wgsl),
            ("@fragment", Self::Wgsl),
            ("@vertex", Self::Wgsl),
        ];
        signs.into_iter().find(|(sign, _)| text.contains(sign)).map(|(_, kind)| kind)
    }
}

impl Shader {
    /// Whether a file in a folder is taken for a shader. One with no stage is there to be included.
    pub(crate) fn is_named_like_one(path: &Path) -> bool {
        Kind::by_name(path)
            .is_some_and(|kind| !matches!(kind, Kind::Glsl | Kind::Hlsl) || stage(path).is_ok())
    }

    pub(crate) fn load(path: &Path, flags: &CompilerFlags) -> anyhow::Result<Self> {
        let bytes = files::read(path)?;
        blaming(path, || Self::read(&bytes, path, flags))
    }

    fn read(bytes: &[u8], path: &Path, flags: &CompilerFlags) -> anyhow::Result<Self> {
        if source::is_spirv(bytes) {
            return Ok(Self::Spirv(lanefold::spirv_words(bytes)?));
        }
        let text = files::decode(bytes);
        ensure!(!text.starts_with("#!amber"), "this is a script; try `lanefold run`");
        // An entry point may be given as `name:stage`.
        let entry = flags.entry.as_deref().and_then(|entry| entry.split(':').next());
        let by_tool = |language| tools::translate(&text, language, SPIRV_MINOR, Some(path));
        let words = match Kind::by_name(path).or_else(|| Kind::by_text(&text)) {
            Some(Kind::Spirv) => {
                bail!("this is not SPIR-V: it does not start with the magic number")
            }
            Some(Kind::Assembly) => by_tool(Language::Assembly)?,
            Some(Kind::Wgsl) => wgsl::specialize(&text, path, entry, &flags.spec)?,
            Some(Kind::Glsl) => by_tool(Language::Glsl { stage: stage(path)? })?,
            Some(Kind::Hlsl) => {
                by_tool(Language::Hlsl { stage: stage(path)?, entry: entry.unwrap_or("main") })?
            }
            Some(Kind::Machine) => return parse_machine(&text, path),
            None => bail!(
                "this is not SPIR-V; name a source .wgsl, .comp, .frag, .vert, .hlsl, .spvasm or .lf"
            ),
        };
        Ok(Self::Spirv(words))
    }

    pub(crate) fn compile(
        &self,
        compiler: &mut Compiler,
        options: &Options,
        watch: impl FnMut(Pass, &dyn Display),
    ) -> Result<Compiled, lanefold::Error> {
        match self {
            Self::Spirv(words) => compiler.compile_and_watch(words, options, watch),
            Self::Machine(shader) => compiler.finish_and_watch(*shader.clone(), options, watch),
        }
    }

    pub(crate) fn explain(self, options: &Options) -> Result<Explanation, lanefold::Error> {
        match self {
            Self::Spirv(words) => Compiler::new().explain(&words, options),
            Self::Machine(shader) => Compiler::new().explain_machine(*shader, options),
        }
    }
}

/// Does `work` on the file `path`, and names that in an error. A bug of ours fails that file alone.
pub(crate) fn blaming<T>(
    path: &Path,
    work: impl FnOnce() -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    let result = result.unwrap_or_else(|_| Err(anyhow!("a bug in lanefold, please report it")));
    result.map_err(|error| {
        if error.is::<Located>() { error } else { error.context(path.display().to_string()) }
    })
}

fn parse_machine(text: &str, path: &Path) -> anyhow::Result<Shader> {
    let shader = text.parse().map_err(|error: lanefold::Error| match error.line() {
        Some(line) => {
            Located::at_word(&error, path, text, line, error.found().unwrap_or_default()).into()
        }
        None => anyhow!(error),
    })?;
    Ok(Shader::Machine(Box::new(shader)))
}

/// The stage that a name such as `blur.frag` or `blur.frag.hlsl` gives.
fn stage(path: &Path) -> anyhow::Result<&'static str> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let stage = name.rsplit('.').find_map(|part| STAGES.into_iter().find(|&stage| stage == part));
    stage.context(
        "GLSL and HLSL must be in a file whose name gives one of the three stages, such as \
         blur.comp, blur.frag or blur.vert.hlsl",
    )
}

/// The stage as statistics and reports name it.
pub(crate) fn stage_name(compiled: &Compiled) -> &'static str {
    match compiled.metadata().interface.stage {
        lanefold_object::Stage::Fragment(_) => "frag",
        lanefold_object::Stage::Vertex(_) => "vert",
        _ => "comp",
    }
}
