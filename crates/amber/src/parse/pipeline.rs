//! `PIPELINE` and `DERIVE_PIPELINE`, with the shaders and resources that they bind.

use lanefold_isa::WaveSize;
use lanefold_runtime::{DescriptorKind, StencilState};

use super::lexer::{Lexer, Token};
use super::shader::stages;
use super::{Parser, buffer, state};
use crate::data_type::DataType;
use crate::error::Result;
use crate::limits;
use crate::scalar::Scalar;
use crate::script::{
    AttachedShader, Binding, BufferId, ColorTarget, ImageUsage, Pipeline, PipelineKind, Resource,
    Stage, VertexData,
};
use crate::settings::SpecKey;
use crate::texel::TexelFormat;

const DEFAULT_SIZE: [u32; 2] = [250, 250];
const LAST_COLOR_LOCATION: u32 = 7;
const LAST_VERTEX_LOCATION: u32 = 31;

/// Amber's manual has the one spelling, and its parser the other.
const KINDS: [(&str, PipelineKind); 4] = [
    ("compute", PipelineKind::Compute),
    ("graphics", PipelineKind::Graphics),
    ("ray_tracing", PipelineKind::RayTracing),
    ("raytracing", PipelineKind::RayTracing),
];

const BINDING_KINDS: [(&str, DescriptorKind); 10] = [
    ("uniform", DescriptorKind::Buffer),
    ("storage", DescriptorKind::Buffer),
    ("uniform_dynamic", DescriptorKind::DynamicBuffer),
    ("storage_dynamic", DescriptorKind::DynamicBuffer),
    ("uniform_texel_buffer", DescriptorKind::TexelBuffer),
    ("storage_texel_buffer", DescriptorKind::TexelBuffer),
    ("sampled_image", DescriptorKind::Image),
    ("storage_image", DescriptorKind::Image),
    ("input_attachment", DescriptorKind::Image),
    ("combined_image_sampler", DescriptorKind::CombinedImageSampler),
];

/// A run has one wave size, so that is both the least and the greatest.
const SUBGROUP_SIZES: [(&str, Option<WaveSize>); 4] = [
    ("32", WaveSize::from_lanes(32)),
    ("64", WaveSize::from_lanes(64)),
    ("MIN", None),
    ("MAX", None),
];

impl<'a> Parser<'a> {
    pub(super) fn new_pipeline(&mut self, opener: Token<'a>) -> Result<()> {
        let pipeline = Pipeline {
            position: opener.position,
            kind: self.lexer.choice("pipeline type", &KINDS)?,
            stages: Default::default(),
            bindings: Default::default(),
            push_constants: None,
            vertex_data: Default::default(),
            index_data: None,
            size: DEFAULT_SIZE,
            colors: Default::default(),
            depth_stencil: None,
            resolves: Vec::new(),
            state: Default::default(),
            view_index: 0,
            patch_control_points: 3,
            rays: Default::default(),
        };
        let name = self.lexer.token("a name")?;
        self.pipeline_body(opener, name, pipeline)
    }

    pub(super) fn derived_pipeline(&mut self, opener: Token<'a>) -> Result<()> {
        let name = self.lexer.token("a name")?;
        self.lexer.keyword("FROM")?;
        let parent = &self.script.pipelines[*self.pipelines.read(&mut self.lexer)?];
        self.pipeline_body(opener, name, Pipeline { position: opener.position, ..parent.clone() })
    }

    fn pipeline_body(
        &mut self,
        opener: Token<'a>,
        name: Token<'a>,
        mut pipeline: Pipeline,
    ) -> Result<()> {
        let mut stencil_faces = pipeline.state.stencil.unwrap_or([StencilState::default(); 2]);
        self.lexer.end_line()?;
        while let Some(token) = self.lexer.next_in_block(opener)? {
            let lexer = &mut self.lexer;
            match token.text {
                "ATTACH" => self.attach(token, &mut pipeline)?,
                "BIND" => self.bind(token, &mut pipeline)?,
                "VERTEX_DATA" => self.vertex_data(token, &mut pipeline)?,
                "INDEX_DATA" => pipeline.index_data = Some(*self.buffers.read(lexer)?),
                "FRAMEBUFFER_SIZE" => pipeline.size = lexer.pair(buffer::extent)?,
                "SUBGROUP" => self.subgroup(token, &mut pipeline)?,
                "VIEWPORT" => pipeline.state.viewports = vec![state::viewport(lexer)?],
                "DEPTH" => state::depth(lexer, token, &mut pipeline.state.depth)?,
                "BLEND" => {
                    let colors = &mut pipeline.state.colors;
                    state::blend(lexer, token, colors[0].blend.get_or_insert_default())?;
                    *colors = [colors[0]; _];
                }
                "STENCIL" => {
                    let switched = state::stencil(lexer, token, &mut stencil_faces)?;
                    let enabled = switched.unwrap_or(pipeline.state.stencil.is_some());
                    pipeline.state.stencil = enabled.then_some(stencil_faces);
                }
                "POLYGON_MODE" => {
                    pipeline.state.polygon_mode =
                        lexer.choice("polygon mode", &state::POLYGON_MODES)?
                }
                "ALPHA_TO_COVERAGE" => pipeline.state.alpha_to_coverage = lexer.switch()?,
                "PATCH_CONTROL_POINTS" => {
                    pipeline.patch_control_points = lexer.integer_in(1..=32)?
                }
                "SHADING_RATE" => {
                    pipeline.state.shading_rate.size = lexer.pair(|it| it.integer_in(1..=2))?
                }
                "VIEW_INDEX" => pipeline.view_index = lexer.integer()?,
                // These passes of spirv-opt keep a shader's meaning, so its results need none.
                "SHADER_OPTIMIZATION" => while lexer.next_in_block(token)?.is_some() {},
                _ if pipeline.kind == PipelineKind::RayTracing => {
                    self.ray_setting(token, &mut pipeline.rays)?
                }
                _ => return Err(token.unsupported("pipeline command")),
            }
            self.lexer.end_line()?;
        }
        check(&pipeline)?;
        self.pipelines.declare(name, self.script.pipelines.push(pipeline))
    }

    fn attach(&mut self, opener: Token<'a>, pipeline: &mut Pipeline) -> Result<()> {
        let lexer = &mut self.lexer;
        let shader = *self.shaders.read(lexer)?;
        let mut stage = self.script.shaders[shader].stage;
        let mut attached = AttachedShader::new(shader);
        while let Some(token) = lexer.next() {
            match token.text {
                "TYPE" => stage = Some(lexer.choice("shader type", &stages())?),
                "ENTRY_POINT" => attached.entry_point = Some(lexer.token("a name")?.text.into()),
                "SPECIALIZE" => {
                    let key = match lexer.at_number() {
                        true => SpecKey::Id(lexer.integer()?),
                        false => SpecKey::Name(lexer.token("an id or a name")?.text.into()),
                    };
                    lexer.keyword("AS")?;
                    let ty = lexer.token("a type")?;
                    let scalar =
                        Scalar::from_name(ty.text).ok_or_else(|| ty.unsupported("type"))?;
                    let bits = scalar.encode(lexer.token("a number")?.number()?);
                    attached.constants.push((key, bits & (u64::MAX >> (64 - 8 * scalar.bytes))));
                }
                _ => return Err(token.unsupported("attachment setting")),
            }
        }
        let stage = stage.ok_or_else(|| opener.position.error("a `multi` shader needs a TYPE"))?;
        pipeline.stages.insert(stage, attached);
        Ok(())
    }

    fn subgroup(&mut self, opener: Token<'a>, pipeline: &mut Pipeline) -> Result<()> {
        let shader = *self.shaders.read(&mut self.lexer)?;
        let mut uses: Vec<_> =
            pipeline.stages.values_mut().filter(|it| it.shader == shader).collect();
        if uses.is_empty() {
            return Err(opener.position.error("ATTACH the shader before its SUBGROUP settings"));
        }
        while let Some(token) = self.lexer.next_in_block(opener)? {
            match token.text {
                // Waves are always filled in order, and their size is known when compiling.
                "FULLY_POPULATED" | "VARYING_SIZE" => _ = self.lexer.switch()?,
                "REQUIRED_SIZE" => {
                    let wave = self.lexer.choice("subgroup size", &SUBGROUP_SIZES)?;
                    uses.iter_mut().for_each(|attached| attached.wave = wave);
                }
                _ => return Err(token.unsupported("subgroup setting")),
            }
        }
        Ok(())
    }

    fn vertex_data(&mut self, opener: Token<'a>, pipeline: &mut Pipeline) -> Result<()> {
        let lexer = &mut self.lexer;
        let buffer = *self.buffers.read(lexer)?;
        lexer.keyword("LOCATION")?;
        let location = lexer.integer_in(0..=LAST_VERTEX_LOCATION)?;
        let mut ty = self.script.buffers[buffer].ty.clone();
        let (mut offset, mut stride, mut per_instance) = (0, None, false);
        while let Some(token) = lexer.next() {
            match token.text {
                "RATE" => {
                    per_instance = lexer.choice("rate", &[("vertex", false), ("instance", true)])?
                }
                "OFFSET" => offset = lexer.integer()?,
                "STRIDE" => stride = Some(lexer.integer_in(1..=2048)?),
                "FORMAT" => {
                    let name = lexer.token("a format")?;
                    let format = TexelFormat::from_name(name.text);
                    ty = DataType::of_texel(format.ok_or_else(|| name.unsupported("format"))?);
                }
                _ => return Err(token.unsupported("vertex data setting")),
            }
        }
        let stride = stride.unwrap_or(ty.stride() as u32);
        let format = ty.texel.ok_or_else(|| {
            opener.position.error("vertex data must be scalars or vectors, or have a FORMAT")
        })?;
        let order =
            pipeline.vertex_data.get(&location).map_or(pipeline.vertex_data.len(), |old| old.order);
        pipeline
            .vertex_data
            .insert(location, VertexData { order, buffer, format, offset, stride, per_instance });
        Ok(())
    }

    fn bind(&mut self, opener: Token<'a>, pipeline: &mut Pipeline) -> Result<()> {
        let what = self.lexer.token("BUFFER, SAMPLER or ACCELERATION_STRUCTURE")?;
        let (kind, mut elements) = match what.text {
            "SAMPLER" | "SAMPLER_ARRAY" => {
                let sampler = |lexer: &mut _| self.samplers.read(lexer).copied();
                let samplers = list_until(&mut self.lexer, "DESCRIPTOR_SET", sampler)?.into_iter();
                let resource = |id| Resource { sampler: Some(id), ..Resource::default() };
                (DescriptorKind::Sampler, samplers.map(resource).collect::<Vec<_>>())
            }
            "ACCELERATION_STRUCTURE" => {
                let structure = Some(self.structure_of_level(true)?);
                (
                    DescriptorKind::AccelerationStructure,
                    vec![Resource { structure, ..Resource::default() }],
                )
            }
            "BUFFER" | "BUFFER_ARRAY" => {
                let buffer = |lexer: &mut _| self.buffers.read(lexer).copied();
                let buffers = list_until(&mut self.lexer, "AS", buffer)?;
                self.lexer.keyword("AS")?;
                if let [buffer] = buffers[..]
                    && self.bind_without_descriptor(buffer, pipeline)?
                {
                    return Ok(());
                }
                let usage = match self.lexer.peek().map(|token| token.text) {
                    Some("storage_image") => ImageUsage::Storage,
                    Some("input_attachment") => ImageUsage::InputAttachment,
                    _ => ImageUsage::Sampled,
                };
                let resource = |id| Resource { buffer: Some(id), usage, ..Resource::default() };
                let kind = self.lexer.choice("buffer type", &BINDING_KINDS)?;
                (kind, buffers.into_iter().map(resource).collect())
            }
            _ => return Err(what.unsupported("binding of")),
        };
        if kind == DescriptorKind::CombinedImageSampler {
            self.lexer.keyword("SAMPLER")?;
            let sampler = *self.samplers.read(&mut self.lexer)?;
            elements.iter_mut().for_each(|element| element.sampler = Some(sampler));
        }
        self.lexer.keyword("DESCRIPTOR_SET")?;
        let set = self.lexer.integer()?;
        self.lexer.keyword("BINDING")?;
        let binding = self.lexer.integer()?;
        let appends = self.lexer.eat("APPEND");
        descriptor_settings(&mut self.lexer, &mut elements)?;
        let new = Binding { position: opener.position, kind, elements };
        match pipeline.bindings.get_mut(&(set, binding)) {
            Some(old) if appends => append(old, new)?,
            _ => _ = pipeline.bindings.insert((set, binding), new),
        }
        Ok(())
    }

    /// Binds an attachment or the push constants, if that is what comes next.
    fn bind_without_descriptor(
        &mut self,
        buffer: BufferId,
        pipeline: &mut Pipeline,
    ) -> Result<bool> {
        let lexer = &mut self.lexer;
        if lexer.eat("color") {
            lexer.keyword("LOCATION")?;
            let location = lexer.integer_in(0..=LAST_COLOR_LOCATION)?;
            let levels = 0..=self.script.buffers[buffer].shape.levels - 1;
            let level = if lexer.eat("BASE_MIP_LEVEL") { lexer.integer_in(levels)? } else { 0 };
            pipeline.colors.insert(location, ColorTarget { buffer, level });
        } else if lexer.eat("depth_stencil") {
            pipeline.depth_stencil = Some(buffer);
        } else if lexer.eat("resolve") {
            pipeline.resolves.push(buffer);
        } else if lexer.eat("push_constant") {
            pipeline.push_constants = Some(buffer);
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}

/// Puts the descriptors of `new` after those of `old`, which becomes mutable if their kinds differ.
fn append(old: &mut Binding, mut new: Binding) -> Result<()> {
    use DescriptorKind::{CombinedImageSampler, DynamicBuffer, Mutable};
    if old.kind != new.kind {
        for binding in [&mut *old, &mut new].into_iter().filter(|it| it.kind != Mutable) {
            let kind = binding.kind;
            if matches!(kind, CombinedImageSampler | DynamicBuffer) {
                let message =
                    "dynamic buffers and combined images share a binding with no other kind";
                return Err(binding.position.error(message));
            }
            binding.elements.iter_mut().for_each(|element| element.kind = Some(kind));
        }
        old.kind = Mutable;
    }
    old.elements.append(&mut new.elements);
    Ok(())
}

/// One item or more, up to `keyword`.
fn list_until<'a, T>(
    lexer: &mut Lexer<'a>,
    keyword: &str,
    read: impl Fn(&mut Lexer<'a>) -> Result<T>,
) -> Result<Vec<T>> {
    let mut items = vec![read(lexer)?];
    while lexer.peek().is_some_and(|token| token.text != keyword) {
        items.push(read(lexer)?);
    }
    Ok(items)
}

/// The settings that end a `BIND`. Offsets and ranges come one for each element.
fn descriptor_settings(lexer: &mut Lexer<'_>, elements: &mut [Resource]) -> Result<()> {
    while let Some(token) = lexer.next() {
        let level = if token.text == "BASE_MIP_LEVEL" { lexer.integer()? } else { 0 };
        for element in elements.iter_mut() {
            match token.text {
                "BASE_MIP_LEVEL" => element.base_level = level,
                "OFFSET" => element.dynamic_offset = lexer.integer()?,
                "DESCRIPTOR_OFFSET" => element.offset = lexer.integer()?,
                "DESCRIPTOR_RANGE" if lexer.eat("-1") => element.range = None,
                "DESCRIPTOR_RANGE" => element.range = Some(lexer.integer()?),
                _ => return Err(token.unsupported("binding setting")),
            }
        }
    }
    Ok(())
}

fn check(pipeline: &Pipeline) -> Result<()> {
    use Stage::*;
    let stages = Vec::from_iter(pipeline.stages.keys().copied());
    let (is_complete, needs) = match (
        pipeline.kind,
        stages.strip_suffix(&[Fragment]).unwrap_or(&stages),
    ) {
        (PipelineKind::Compute, _) => (stages == [Compute], "a compute shader"),
        (PipelineKind::RayTracing, _) => (stages.is_empty(), "the shaders of its groups"),
        (_, first) if first.contains(&Mesh) || first.contains(&Task) => (
            matches!(first, [Mesh] | [Task, Mesh]),
            "a mesh shader, perhaps a task and a fragment shader",
        ),
        (_, first) => (
            matches!(
                first.strip_suffix(&[Geometry]).unwrap_or(first),
                [Vertex] | [Vertex, TessellationControl, TessellationEvaluation]
            ),
            "a vertex shader, perhaps both tessellation shaders, a geometry and a fragment shader",
        ),
    };
    if !is_complete {
        return Err(pipeline.position.error(format!("this pipeline needs {needs}, and no other")));
    }
    let descriptors: usize = pipeline.bindings.values().map(|binding| binding.elements.len()).sum();
    if descriptors + pipeline.resolves.len() > limits::DESCRIPTORS {
        let limit = limits::DESCRIPTORS;
        return Err(pipeline
            .position
            .error(format!("a pipeline may bind {limit} resources at most")));
    }
    Ok(())
}
