//! Reads shaders and scripts as the flags ask, and records which flags apply to them.

use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use lanefold::{MachineShader, Target};
use lanefold_amber::{Language, Source, Stage, Translated};
use spirv::Op;

use crate::arguments::CompilerFlags;
use crate::diagnostic::Located;
use crate::files;
use crate::requirements::{self, Requirement, Requirements};
use crate::shader::{Shader, with_file_context};
use crate::source::module::{self, Module};
use crate::source::{self, FrontEnd, script};

pub(crate) struct Loader<'a> {
    flags: &'a CompilerFlags,
    front_end: FrontEnd,
    requirements: Requirements,
}

impl<'a> Loader<'a> {
    pub(crate) fn new(flags: &'a CompilerFlags, targets: &[Target]) -> anyhow::Result<Self> {
        Ok(Self {
            flags,
            front_end: flags.front_end(),
            requirements: Requirements::new(flags, targets)?,
        })
    }

    /// Once all inputs are read, refuses a flag that has applied to none.
    pub(crate) fn finish(&self) -> anyhow::Result<()> {
        self.requirements.check()
    }

    pub(crate) fn shader(&self, path: &Path) -> anyhow::Result<Shader> {
        let shader =
            files::read(path).and_then(|bytes| with_file_context(path, || self.read(&bytes, path)));
        let shader = shader.inspect_err(|_| self.requirements.waive_all())?;
        if let Shader::Machine(machine) = &shader {
            with_file_context(path, || requirements::check_machine(self.flags, machine))?;
        }
        Ok(shader)
    }

    /// The text of a script, and its translation.
    pub(crate) fn script(&self, path: &Path) -> anyhow::Result<(String, Translated)> {
        let load = |text: String| {
            let loaded = self.front_end.load(&text, path, |source| self.translate(source));
            let script = loaded.map_err(|error| script::locate(&error, path, &text))?;
            script.modules().try_for_each(|words| self.satisfy_constants(words))?;
            self.requirements.satisfy(|requirement| match *requirement {
                Requirement::Stage(stages) => script.stages().any(|it| stages.contains(&it)),
                _ => matches!(requirement, Requirement::Before(_)),
            });
            Ok((text, script))
        };
        let script = files::read_text(path).and_then(|text| with_file_context(path, || load(text)));
        script.inspect_err(|_| self.requirements.waive_all())
    }

    fn read(&self, bytes: &[u8], path: &Path) -> anyhow::Result<Shader> {
        if source::is_spirv(bytes) {
            return self.module(None, lanefold::spirv_words(bytes)?);
        }
        let text = files::decode(bytes);
        ensure!(!text.starts_with("#!amber"), "this is a script; try `lanefold run`");
        match Kind::by_name(path).or_else(|| Kind::by_text(&text)) {
            Some(Kind::Spirv) => {
                bail!("this is not SPIR-V: it does not start with the magic number")
            }
            Some(Kind::Text(language)) => {
                let stage = has_stage_in_name(language).then(|| stage(path)).transpose()?;
                let entry = self.entry().map(str::to_owned);
                let source = Source { stage, entry, ..Source::new(language, text, path) };
                self.module(Some(language), self.translate(&source)?)
            }
            Some(Kind::Machine) => {
                let shader = parse_machine(&text, path)?;
                let own = shader.function().form();
                self.requirements.satisfy(
                    |requirement| matches!(*requirement, Requirement::Before(form) if own < form),
                );
                Ok(Shader::Machine(Box::new(shader)))
            }
            None => bail!(
                "this is not SPIR-V; name a source .wgsl, .comp, .frag, .vert, .hlsl, .spvasm or .lf"
            ),
        }
    }

    /// The name in `--entry`, which may be given as `name:stage`.
    fn entry(&self) -> Option<&str> {
        self.flags.entry.as_deref()?.split(':').next()
    }

    fn translate(&self, source: &Source) -> anyhow::Result<Vec<u32>> {
        let translation = self.front_end.translate(source)?;
        self.requirements.satisfy(|requirement| match requirement {
            Requirement::Constant(key) => translation.overrides.contains(key),
            _ => *requirement == Requirement::Language(source.language),
        });
        Ok(translation.words)
    }

    fn module(&self, language: Option<Language>, words: Vec<u32>) -> anyhow::Result<Shader> {
        self.satisfy_constants(&words)?;
        self.requirements.satisfy(|requirement| match *requirement {
            Requirement::Stage(stages) => {
                stages.iter().any(|&it| has_entry_point(&words, it, self.entry()))
            }
            _ => matches!(requirement, Requirement::Before(_)),
        });
        let settings = self.front_end.settings(language, &words)?;
        Ok(Shader::Spirv(words, settings))
    }

    fn satisfy_constants(&self, words: &[u32]) -> anyhow::Result<()> {
        if !self.flags.spec.is_empty() {
            let declared = lanefold::spec_constants(words)?;
            self.requirements.satisfy(|requirement| match requirement {
                Requirement::Constant(key) => key.ids(&declared).next().is_some(),
                _ => false,
            });
        }
        Ok(())
    }
}

/// Whether a module has an entry point for `stage`, with the name if one is given. A damaged module
/// might, and the compiler will say what is wrong with it.
fn has_entry_point(words: &[u32], stage: Stage, name: Option<&str>) -> bool {
    let model = lanefold_amber::execution_model(stage);
    let is_wanted = |entry: &[u32]| {
        matches!(entry, [own, _, text @ ..]
            if *own == model as u32 && name.is_none_or(|name| name == module::string(text)))
    };
    Module::parse(words).ok().is_none_or(|module| module.all(Op::EntryPoint).any(is_wanted))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Spirv,
    Text(Language),
    Machine,
}

impl Kind {
    fn by_name(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()?.to_lowercase().as_str() {
            "spv" | "spirv" => Self::Spirv,
            "spvasm" => Self::Text(Language::SpirvAssembly),
            "wgsl" => Self::Text(Language::Wgsl),
            glsl if glsl == "glsl" || stage_named(glsl).is_some() => Self::Text(Language::Glsl),
            "hlsl" => Self::Text(Language::Hlsl),
            "lf" => Self::Machine,
            _ => return None,
        })
    }

    /// For standard input, and files whose names say nothing.
    fn by_text(text: &str) -> Option<Self> {
        let markers = [
            ("lanefold-ir", Self::Machine),
            ("OpCapability", Self::Text(Language::SpirvAssembly)),
            ("#version", Self::Text(Language::Glsl)),
            ("@compute", Self::Text(Language::Wgsl)),
            ("@fragment", Self::Text(Language::Wgsl)),
            ("@vertex", Self::Text(Language::Wgsl)),
        ];
        markers.into_iter().find(|(marker, _)| text.contains(marker)).map(|(_, kind)| kind)
    }
}

/// Whether a file in a folder is taken for a shader. One with no stage is there to be included.
pub(crate) fn is_named_like_a_shader(path: &Path) -> bool {
    Kind::by_name(path).is_some_and(|kind| match kind {
        Kind::Text(language) if has_stage_in_name(language) => stage(path).is_ok(),
        _ => true,
    })
}

fn has_stage_in_name(language: Language) -> bool {
    matches!(language, Language::Glsl | Language::Hlsl)
}

fn parse_machine(text: &str, path: &Path) -> anyhow::Result<MachineShader> {
    text.parse().map_err(|error: lanefold::Error| match error.line() {
        Some(line) => {
            Located::at_word(&error, path, text, line, error.found().unwrap_or_default()).into()
        }
        None => anyhow!(error),
    })
}

/// The stage that a name such as `blur.frag` or `blur.frag.hlsl` gives.
fn stage(path: &Path) -> anyhow::Result<Stage> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stage = name.rsplit('.').find_map(stage_named);
    stage.context(
        "GLSL and HLSL must be in a file whose name gives the stage, such as \
         blur.comp, blur.frag or blur.vert.hlsl",
    )
}

/// The stage that an extension stands for, in any letter case.
pub(crate) fn stage_named(extension: &str) -> Option<Stage> {
    Stage::all().find(|&stage| stage.extension().eq_ignore_ascii_case(extension))
}
