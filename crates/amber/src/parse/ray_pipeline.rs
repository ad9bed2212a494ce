//! The shader groups, binding tables and libraries of a ray tracing pipeline, and its launches.

use lanefold_runtime::ShaderGroup;

use super::Parser;
use super::lexer::Token;
use crate::error::Result;
use crate::limits;
use crate::script::{AttachedShader, PipelineId, RayPipeline, Stage, Trace};

/// The greatest depth that Vulkan's drivers offer.
const MAX_RECURSION: u32 = 31;

/// The tables of a launch, each with its place and the stage of the group that it starts with.
const TABLES: [(&str, (usize, Stage)); 4] = [
    ("RAYGEN", (0, Stage::RayGeneration)),
    ("MISS", (1, Stage::Miss)),
    ("HIT", (2, Stage::ClosestHit)),
    ("CALL", (3, Stage::Callable)),
];

impl<'a> Parser<'a> {
    /// Reads a command that only a ray tracing pipeline has.
    pub(super) fn ray_setting(&mut self, token: Token<'a>, rays: &mut RayPipeline) -> Result<()> {
        match token.text {
            "SHADER_GROUP" => self.shader_group(rays)?,
            "SHADER_BINDING_TABLE" => self.binding_table(token, rays)?,
            "USE_LIBRARY" => {
                while let Some(name) = self.lexer.peek() {
                    let library =
                        &self.script.pipelines[*self.pipelines.read(&mut self.lexer)?].rays;
                    if !library.is_library {
                        return Err(name.unexpected("a pipeline with FLAGS LIBRARY"));
                    }
                    take_library(rays, library);
                    check_size(name, rays)?;
                }
            }
            "FLAGS" => {
                for flag in self.lexer.list(token)? {
                    rays.is_library = flag.choose("pipeline flag", &[("LIBRARY", true)])?;
                }
            }
            "MAX_RAY_RECURSION_DEPTH" => {
                rays.max_recursion = Some(self.lexer.integer_in(0..=MAX_RECURSION)?)
            }
            // A pipeline is compiled with its libraries, so the shaders tell these.
            "MAX_RAY_PAYLOAD_SIZE" | "MAX_RAY_HIT_ATTRIBUTE_SIZE" => _ = self.lexer.integer()?,
            _ => return Err(token.unsupported("pipeline command")),
        }
        check_size(token, rays)
    }

    fn shader_group(&mut self, rays: &mut RayPipeline) -> Result<()> {
        let (name, mut group, mut stages) =
            (self.lexer.token("a name")?, ShaderGroup::default(), Vec::new());
        while let Some(token) = self.lexer.peek() {
            let id = *self.shaders.read(&mut self.lexer)?;
            let stage = self.script.shaders[id].stage.filter(|it| it.traces_rays());
            let stage = stage.ok_or_else(|| token.unexpected("a ray tracing shader"))?;
            let place = match stage {
                Stage::AnyHit => &mut group.any_hit,
                Stage::Intersection => &mut group.intersection,
                _ => &mut group.general,
            };
            if place.replace(place_of(rays, (stage, AttachedShader::new(id)))).is_some() {
                return Err(token.position.error("the group already has a shader in this role"));
            }
            stages.push(stage);
        }
        let is_hit =
            |it: &Stage| matches!(it, Stage::ClosestHit | Stage::AnyHit | Stage::Intersection);
        if stages.is_empty() || stages.len() > 1 && !stages.iter().all(is_hit) {
            return Err(name.position.error("a group has one shader, or those of a hit"));
        }
        match rays.groups.insert(name.text.into(), group) {
            Some(_) => Err(name.position.error(format!("group `{}` is declared twice", name.text))),
            None => Ok(()),
        }
    }

    fn binding_table(&mut self, opener: Token<'a>, rays: &mut RayPipeline) -> Result<()> {
        let (name, mut records) = (self.lexer.token("a name")?, Vec::new());
        while let Some(token) = self.lexer.next_in_block(opener)? {
            let group = rays.groups.get(token.text);
            records.push(*group.ok_or_else(|| token.unexpected("the name of a shader group"))?);
        }
        if records.is_empty() || rays.tables.iter().any(|it| it.0 == name.text) {
            return Err(name.position.error("a table needs a name of its own, and a group"));
        }
        rays.tables.push((name.text.into(), records));
        Ok(())
    }

    /// The rest of a `RUN`.
    pub(super) fn trace(&mut self, command: Token<'a>, pipeline: PipelineId) -> Result<Trace> {
        let (lexer, rays) = (&mut self.lexer, &self.script.pipelines[pipeline].rays);
        let mut tables = [None; 4];
        while !lexer.at_number() {
            let (role, stage) = lexer.choice("table", &TABLES)?;
            let name = lexer.token("the name of a table")?;
            let place = rays.tables.iter().position(|it| it.0 == name.text);
            let place = place.ok_or_else(|| name.unexpected("a table of the pipeline"))?;
            // A group with no general shader is one for hits.
            let stage_of = |group: &ShaderGroup| {
                group.general.map_or(Stage::ClosestHit, |it| rays.shaders[it as usize].0)
            };
            if stage_of(&rays.tables[place].1[0]) != stage {
                return Err(name.unexpected(&format!("a table for {stage} shaders")));
            }
            tables[role] = Some(place);
        }
        let [Some(generation), others @ ..] = tables else {
            return Err(command.position.error("this `RUN` needs a RAYGEN table"));
        };
        let size = [lexer.integer()?, lexer.integer()?, lexer.integer()?];
        if size.into_iter().map(u64::from).fold(1, u64::saturating_mul) > limits::RAY_INVOCATIONS {
            let limit = limits::RAY_INVOCATIONS;
            return Err(command
                .position
                .error(format!("a launch may have {limit} invocations at most")));
        }
        Ok(Trace { size, generation, others })
    }
}

/// The place of a shader in a pipeline, which gets it now if it lacks it.
fn place_of(rays: &mut RayPipeline, shader: (Stage, AttachedShader)) -> u32 {
    let known = rays.shaders.iter().position(|it| *it == shader);
    known.unwrap_or_else(|| {
        rays.shaders.push(shader);
        rays.shaders.len() - 1
    }) as u32
}

fn take_library(rays: &mut RayPipeline, library: &RayPipeline) {
    let places = Vec::from_iter(library.shaders.iter().map(|it| place_of(rays, it.clone())));
    for (name, group) in &library.groups {
        rays.groups.insert(name.clone(), group.renumbered(|shader| places[shader as usize]));
    }
}

fn check_size(token: Token<'_>, rays: &RayPipeline) -> Result<()> {
    let (records, limit) =
        (rays.tables.iter().map(|it| it.1.len()).sum::<usize>(), limits::SHADER_GROUPS);
    if rays.groups.len().max(records) > limit {
        return Err(token
            .position
            .error(format!("a pipeline may have {limit} groups, and as many records, at most")));
    }
    Ok(())
}
