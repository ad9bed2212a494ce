//! The front end's passes, in order: from the SPIR-V of a pipeline to structured machine IR.

use std::fmt::Display;

use lanefold_backend::{Error, ErrorKind, MachineShader, SourceFile, SourceMap};
use lanefold_hir as hir;
use lanefold_isa::{Isa, Opcode, Quirk, Target, WaveSize};
use lanefold_object::{ShaderStage, Stage, VertexSource};
use lanefold_stages::{HardwareShader, Part, shader_stage};

use crate::options::{Options, SpecValue};
use crate::pass::Pass;

/// A module, with its options.
pub(crate) type Source<'a> = (&'a [u32], &'a Options);

pub(crate) type Watch<'a> = &'a mut dyn FnMut(Pass, &dyn Display);

/// The shaders of a pipeline, linked and lowered to hardware stages.
pub(crate) struct Pipeline<'a> {
    sources: &'a [Source<'a>],
    /// The stage and the wave size of each source.
    stages: Vec<(ShaderStage, WaveSize)>,
    lowered: Vec<HardwareShader>,
}

/// The machine IR of a hardware stage.
pub(crate) struct Selected {
    pub(crate) shader: MachineShader,
    /// It knows the source lines.
    pub(crate) body: hir::Body,
    pub(crate) copy_shader: Option<MachineShader>,
    /// The source of its last shader, whose options the back end takes.
    pub(crate) source: usize,
}

impl<'a> Pipeline<'a> {
    /// All sources are for the target of the first, and `watch` sees only that.
    pub(crate) fn new(sources: &'a [Source<'a>], watch: Watch<'_>) -> Result<Self, Error> {
        let options = stage_options(sources);
        let read = |index: usize, wave| {
            translate(sources[index], options.target, wave).map_err(|error| error.in_shader(index))
        };
        let asked = sources.iter().map(|(_, options)| options.wave_size());
        let mut parts = (0..)
            .zip(asked)
            .map(|(index, wave)| read(index, wave))
            .collect::<Result<Vec<_>, _>>()?;
        let mut stages = Vec::new();
        for (index, lanes) in lanefold_stages::wave_sizes(&parts, &options).into_iter().enumerate()
        {
            let wave = WaveSize::from_lanes(lanes).expect("it is one that was asked for, or 64");
            if lanes != parts[index].preparation.wave_size {
                parts[index] = read(index, wave)?;
            }
            stages.push((shader_stage(parts[index].shader.interface.stage), wave));
        }
        watch(Pass::Spirv, &parts[0].shader);

        let inputs = stages.iter().position(|&(stage, _)| stage == ShaderStage::Vertex);
        let vertex_inputs = inputs.map_or(&[][..], |index| &sources[index].1.vertex_inputs);
        let options = lanefold_stages::Options { vertex_inputs, ..options };
        let lowered = lanefold_stages::lower(parts, &options).map_err(|error| {
            let culprit = stages.iter().position(|&(stage, _)| Some(stage) == error.stage());
            culprit.into_iter().fold(stages_error(error), Error::in_shader)
        })?;
        Ok(Self { sources, stages, lowered })
    }

    /// Selects instructions for the next hardware stage, if there is one.
    pub(crate) fn select_next(&mut self, watch: Watch<'_>) -> Option<Result<Selected, Error>> {
        (!self.lowered.is_empty()).then(|| self.select(0, watch))
    }

    /// The same for the stage that runs the first source.
    pub(crate) fn select_first_source(mut self, watch: Watch<'_>) -> Result<Selected, Error> {
        let first = self.stages[0].0;
        let index =
            self.lowered.iter().position(|it| first.traces_rays() || last_stage(it) >= first);
        self.select(index.expect("every shader runs somewhere"), watch)
    }

    fn select(&mut self, index: usize, watch: Watch<'_>) -> Result<Selected, Error> {
        let lowered = self.lowered.remove(index);
        let source = match self.stages[0].0.traces_rays() {
            true => 0,
            false => {
                self.source_of(last_stage(&lowered)).expect("no stage runs only what is inferred")
            }
        };
        let copy_shader =
            self.lowered.get(index).is_some_and(is_copy_shader).then(|| self.lowered.remove(index));
        let select = |lowered, watch: Watch<'_>| {
            self.select_instructions(lowered, source, watch)
                .map_err(|error| error.in_shader(source))
        };
        let shader = select(&lowered, watch)?;
        let copy_shader = copy_shader.as_ref().map(|it| select(it, &mut |_, _| {})).transpose()?;
        Ok(Selected { shader, body: lowered.shader.body, copy_shader, source })
    }

    fn source_of(&self, stage: ShaderStage) -> Option<usize> {
        self.stages.iter().position(|&(other, _)| other == stage)
    }

    fn select_instructions(
        &self,
        HardwareShader { shader, analysis, launch }: &HardwareShader,
        source: usize,
        watch: Watch<'_>,
    ) -> Result<MachineShader, Error> {
        let ((_, options), (_, wave)) = (self.sources[source], self.stages[source]);
        watch(Pass::Optimize, shader);
        validate(Pass::Optimize, shader, options)?;

        let options_of =
            |&stage: &ShaderStage| self.source_of(stage).map(|index| self.sources[index].1);
        let runs = |stage| launch.as_ref().is_some_and(|it| it.shaders.contains(stage));
        let merged = self.sources.iter().zip(&self.stages).filter(|(_, (stage, _))| runs(stage));
        let merged = merged.map(|(&(_, options), _)| options);
        let selection = lanefold_isel::Options {
            launch: launch.as_ref(),
            robust: merged.chain([options]).any(|it| it.robust),
            vertex_inputs: options_of(&ShaderStage::Vertex).map_or(&[], |it| &it.vertex_inputs),
            ..isel_options(options, self.sources[0].1.target, wave)
        };
        let lanefold_isel::Selected { function, interface, constants } =
            lanefold_isel::select(shader, analysis, &selection).map_err(isel_error)?;
        let selected = MachineShader::new(function, interface).with_constants(constants);
        watch(Pass::Isel, &selected);
        if options.validate {
            selected.function().validate().map_err(|fault| Error::internal(Pass::Isel, fault))?;
        }
        Ok(selected)
    }
}

fn last_stage(lowered: &HardwareShader) -> ShaderStage {
    shader_stage(lowered.shader.interface.stage)
}

fn is_copy_shader(lowered: &HardwareShader) -> bool {
    let stage = lowered.launch.as_ref().map(|launch| &launch.stage);
    matches!(stage, Some(Stage::Vertex(it)) if it.source == VertexSource::GeometryRing)
}

fn translate((words, options): Source<'_>, target: Target, wave: WaveSize) -> Result<Part, Error> {
    if !target.supports(wave) {
        let message = format_args!("{} has no wave{}", target.name(), wave.lanes());
        return Err(Error::new(ErrorKind::Options, message));
    }
    let spec_values: Vec<_> =
        options.specs.iter().map(|&(id, value)| (id, spec_value(value))).collect();
    let isa = Isa::new(target, wave);
    let reading = lanefold_spirv::Options {
        entry: options.entry.as_deref(),
        spec_values: &spec_values,
        subgroup_size: wave.lanes(),
        optimize: options.optimize,
        robust: options.robust,
        sample_shading: options.sample_shading,
        coarse_depth_offset: corrects_coarse_depth(options, target),
        unfused_mad: isa.has(Opcode::v_mad_f32),
        hardware: &lanefold_isel::Hardware(isa),
    };
    let shader = lanefold_spirv::translate(words, &reading).map_err(spirv_error)?;
    validate(Pass::Spirv, &shader, options)?;
    let preparation =
        lanefold_isel::preparation(&isel_options(options, target, wave), options.optimize);
    Ok(Part { shader, preparation })
}

fn validate(pass: Pass, shader: &hir::Shader, options: &Options) -> Result<(), Error> {
    match options.validate {
        true => hir::validate(shader).map_err(|fault| Error::internal(pass, fault)),
        false => Ok(()),
    }
}

fn spec_value(value: SpecValue) -> lanefold_spirv::SpecValue {
    match value {
        SpecValue::Bool(value) => lanefold_spirv::SpecValue::Bool(value),
        SpecValue::Integer(value) => lanefold_spirv::SpecValue::Int(value),
        SpecValue::Float(value) => lanefold_spirv::SpecValue::Float(value),
        SpecValue::Bits(value) => lanefold_spirv::SpecValue::Bits(value),
    }
}

/// What concerns the whole pipeline holds if any shader's options say it.
fn stage_options<'a>(sources: &[Source<'a>]) -> lanefold_stages::Options<'a> {
    let all = || sources.iter().map(|&(_, options)| options);
    lanefold_stages::Options {
        target: sources[0].1.target,
        legacy_vertex: all().any(|it| it.legacy_vertex),
        primitive_id: all().any(|it| it.primitive_id),
        patch_control_points: all().find_map(|it| it.patch_control_points),
        ray_recursion: all().filter_map(|it| it.ray_recursion).max(),
        ray_stack_bytes: all().filter_map(|it| it.ray_stack_bytes).max().unwrap_or(0),
        ray_flags: all().filter_map(|it| it.ray_flags).fold(0, |all, flags| all | flags),
        vertex_inputs: &[],
    }
}

fn corrects_coarse_depth(options: &Options, target: Target) -> bool {
    options.coarse_shading && target.has(Quirk::CoarseDepthOffset)
}

fn isel_options(options: &Options, target: Target, wave: WaveSize) -> lanefold_isel::Options<'_> {
    lanefold_isel::Options {
        abi: options.abi,
        robust: options.robust,
        scalar_stores: options.scalar_stores,
        second_source: options.second_source,
        corrects_coarse_depth: corrects_coarse_depth(options, target),
        max_sgprs: options.max_sgprs,
        sets: &options.set_layouts,
        color_formats: &options.color_formats,
        ..lanefold_isel::Options::new(target, wave)
    }
}

/// What the line numbers stand for that instruction selection gives to the code of `body`.
pub(crate) fn source_map(body: hir::Body) -> SourceMap {
    let files = body.files.into_iter().map(|(path, text)| SourceFile::new(path, text));
    SourceMap::new(files, body.lines.values().map(|line| (line.file, line.line)))
}

pub(crate) fn spirv_error(error: lanefold_spirv::Error) -> Error {
    let kind = match error.kind() {
        lanefold_spirv::ErrorKind::Invalid => ErrorKind::Invalid,
        lanefold_spirv::ErrorKind::Unsupported => ErrorKind::Unsupported,
        lanefold_spirv::ErrorKind::TooLarge => ErrorKind::TooLarge,
        lanefold_spirv::ErrorKind::Options => ErrorKind::Options,
    };
    Error::new(kind, &error).at_word(error.word_offset())
}

fn stages_error(error: lanefold_stages::Error) -> Error {
    use lanefold_stages::Error::*;
    let kind = match error {
        Limit { .. } => ErrorKind::TooLarge,
        Together(..) | Twice(_) | Missing(..) | MissingMode(_) => ErrorKind::Invalid,
        NoSuchStage { .. } | FloatModes(..) => ErrorKind::Unsupported,
    };
    Error::new(kind, error)
}

fn isel_error(error: lanefold_isel::Error) -> Error {
    use lanefold_isel::Error::*;
    let kind = match error {
        Limit { .. } => ErrorKind::TooLarge,
        Binding { .. } | VertexFormat(_) => ErrorKind::Options,
        NotInHsa(_) | Accelerator { .. } | Lacks { .. } | Unsupported(_) => ErrorKind::Unsupported,
    };
    Error::new(kind, error)
}
