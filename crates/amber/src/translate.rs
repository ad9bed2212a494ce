//! Turns a script's shaders into SPIR-V.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;

use lanefold::SpecValue;
use lanefold_entity::{Arena, entity};
use lanefold_runtime::ShaderModule;
use spirv::Op;

use crate::error::Result;
use crate::script::{
    AttachedShader, Code, Pipeline, Script, Shader, ShaderId, Stage, execution_model,
};
use crate::settings::{Settings, SpecKey};
use crate::source::{Language, Source};

entity! {
    /// One translation of a `SHADER`.
    pub(crate) struct ModuleId = "module";
}

/// A script with the SPIR-V of all its shaders, ready to run on any target.
#[derive(Debug)]
pub struct Translated {
    pub(crate) script: Script,
    pub(crate) modules: Arena<ModuleId, Module>,
    /// Each stage of each pipeline: its module, and what `SPECIALIZE` asks of the compiler.
    pub(crate) stages: HashMap<(Stage, AttachedShader), (ModuleId, Settings)>,
}

#[derive(Debug)]
pub(crate) struct Module {
    shader: ShaderId,
    pub(crate) spirv: ShaderModule,
    pub(crate) settings: Settings,
}

/// What a pipeline decides that a front end must know, since SPIR-V cannot express it.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct FrontEndInputs {
    stage: Option<Stage>,
    entry: Option<String>,
    overrides: Vec<(SpecKey, u64)>,
}

impl Script {
    /// Has `front_end` translate each shader that is given as text: HLSL once for each entry point
    /// that pipelines name, and WGSL for each set of overrides too. `PASSTHROUGH` and `SPIRV-HEX`
    /// need none.
    ///
    /// # Errors
    /// The first that `front_end` gives, at its `SHADER` command; or if `SPECIALIZE` gives a name
    /// that the module lacks.
    pub fn translate<E: Display>(
        self,
        mut front_end: impl FnMut(&Source) -> Result<Vec<u32>, E>,
    ) -> Result<Translated> {
        let (mut modules, mut stages) = (Arena::<ModuleId, Module>::new(), HashMap::new());
        let mut translate = |id: ShaderId, inputs: &FrontEndInputs| {
            let shader = &self.shaders[id];
            let words = match &shader.code {
                Code::Spirv(words) => words.clone(),
                Code::Text(source) => {
                    front_end(&inputs.apply(source)).map_err(|error| shader.error(error))?
                }
            };
            Ok(Module {
                shader: id,
                spirv: ShaderModule::new(&words),
                settings: Settings::default(),
            })
        };
        let mut known = HashMap::new();
        for (stage, attached) in self.pipelines.values().flat_map(Pipeline::shaders) {
            let shader = &self.shaders[attached.shader];
            let key = (attached.shader, FrontEndInputs::new(shader, stage, attached));
            let module = match known.get(&key) {
                Some(&module) => module,
                None => modules.push(translate(key.0, &key.1)?),
            };
            known.insert(key, module);
            let settings = specialize(shader, attached, modules[module].spirv.words())?;
            stages.insert((stage, attached.clone()), (module, settings));
        }
        // An error in a shader is one even if no pipeline has it.
        let attached: HashSet<_> = known.into_keys().map(|(id, _)| id).collect();
        for (id, _) in self.shaders.iter().filter(|(id, _)| !attached.contains(id)) {
            translate(id, &FrontEndInputs::default())?;
        }
        Ok(Translated { script: self, modules, stages })
    }
}

impl Translated {
    /// Asks `choose` for the settings of each module, given its language unless that is SPIR-V.
    ///
    /// # Errors
    /// The first that `choose` gives, at its `SHADER` command.
    pub fn configure<E: Display>(
        &mut self,
        mut choose: impl FnMut(Option<Language>, &[u32]) -> Result<Settings, E>,
    ) -> Result<()> {
        for module in self.modules.values_mut() {
            let shader = &self.script.shaders[module.shader];
            module.settings = choose(shader.language(), module.spirv.words())
                .map_err(|error| shader.error(error))?;
        }
        Ok(())
    }

    /// The SPIR-V of each shader that a pipeline has.
    pub fn modules(&self) -> impl Iterator<Item = &[u32]> {
        self.modules.values().map(|module| module.spirv.words())
    }

    /// The stage of each shader in each pipeline.
    pub fn stages(&self) -> impl Iterator<Item = Stage> {
        self.stages.keys().map(|&(stage, _)| stage)
    }
}

impl FrontEndInputs {
    fn new(shader: &Shader, stage: Stage, attached: &AttachedShader) -> Self {
        let (stage, entry) = (Some(stage), attached.entry_point.clone());
        match shader.language() {
            Some(Language::Wgsl) => Self { stage, entry, overrides: attached.constants.clone() },
            Some(Language::Hlsl) => Self { stage, entry, overrides: Vec::new() },
            _ => Self::default(),
        }
    }

    fn apply(&self, source: &Source) -> Source {
        let Self { stage, entry, overrides } = self.clone();
        Source { stage: stage.or(source.stage), entry, overrides, ..source.clone() }
    }
}

/// The values of `SPECIALIZE`, by id. As in Amber, an id need not be in the module.
fn specialize(shader: &Shader, attached: &AttachedShader, words: &[u32]) -> Result<Settings> {
    let mut settings = Settings::default();
    if attached.constants.is_empty() || shader.language() == Some(Language::Wgsl) {
        return Ok(settings);
    }
    let declared = lanefold::spec_constants(words).map_err(|error| shader.error(error))?;
    for (key, bits) in &attached.constants {
        let ids: Vec<_> = key.ids(&declared).collect();
        if ids.is_empty() && matches!(key, SpecKey::Name(_)) {
            return Err(shader.error(format_args!("there is no constant `{key}` to SPECIALIZE")));
        }
        settings.constants.extend(ids.into_iter().map(|id| (id, SpecValue::Bits(*bits))));
    }
    Ok(settings)
}

impl Module {
    /// The name `main`, unless the module has entry points for the stage and none has that name.
    pub(crate) fn default_entry(&self, stage: Stage) -> String {
        const HEADER_WORDS: usize = 5;
        let model = execution_model(stage);
        let mut rest = self.spirv.words().get(HEADER_WORDS..).unwrap_or_default();
        let instructions =
            std::iter::from_fn(|| rest.split_off(..(rest.first()? >> 16).max(1) as usize));
        let opening = instructions.take_while(|words| words[0] as u16 != Op::Decorate as u16);
        let names = opening.filter_map(|words| match *words {
            [first, own, _, ref name @ ..]
                if first as u16 == Op::EntryPoint as u16 && own == model as u32 =>
            {
                let bytes =
                    name.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
                String::from_utf8(bytes.collect()).ok()
            }
            _ => None,
        });
        names.min_by_key(|name| name != "main").unwrap_or("main".into())
    }
}
