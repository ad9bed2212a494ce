//! Compiles a pipeline's shaders, telling the compiler what a driver would know.

use std::collections::HashMap;
use std::rc::Rc;

use lanefold::{CodeObject, Compiler, Options};
use lanefold_emu::{Device, Program};
use lanefold_isa::descriptor::NumberFormat;
use lanefold_object::{
    Binding, ChannelLayout, DescriptorKind, InputRate, NumericFormat, SetLayout, VertexFormat,
    VertexInput,
};

use crate::error::Result;
use crate::script::{Pipeline, PipelineId, Stage};
use crate::texel::TexelFormat;
use crate::translate::{ModuleId, Translated};

/// One use of a shader that may need code of its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ShaderVariant {
    pub(super) pipeline: PipelineId,
    pub(super) stage: Stage,
    /// Whether the vertices are the corners of rectangles, not the pipeline's vertex data.
    pub(super) draws_rectangle: bool,
    /// Whether the fragment shader needs the primitive id from this one.
    pub(super) exports_primitive_id: bool,
}

impl ShaderVariant {
    pub(super) fn new(pipeline: PipelineId, stage: Stage) -> Self {
        Self { pipeline, stage, draws_rectangle: false, exports_primitive_id: false }
    }
}

pub(super) struct Shaders<'a> {
    translated: &'a Translated,
    compiler: &'a mut Compiler,
    options: &'a Options,
    /// Derived pipelines mostly differ only in their buffers, and so share their code.
    programs: HashMap<ModuleId, Vec<(Options, Rc<Program>)>>,
}

impl<'a> Shaders<'a> {
    pub(super) fn new(
        translated: &'a Translated,
        compiler: &'a mut Compiler,
        options: &'a Options,
    ) -> Self {
        Self { translated, compiler, options, programs: HashMap::new() }
    }

    pub(super) fn program(
        &mut self,
        device: &mut Device,
        variant: ShaderVariant,
    ) -> Result<Rc<Program>> {
        let script = &self.translated.script;
        let (id, _) = self.translated.stages[&(variant.pipeline, variant.stage)];
        let options = self.options(variant)?;
        let known = self.programs.entry(id).or_default();
        if let Some((_, program)) = known.iter().find(|(other, _)| *other == options) {
            return Ok(program.clone());
        }
        let shader =
            &script.shaders[script.pipelines[variant.pipeline].stages[&variant.stage].shader];
        let mut build = || -> Result<_, Box<dyn std::error::Error>> {
            let compiled = self.compiler.compile(&self.translated.modules[id].words, &options)?;
            Ok(device.load(&CodeObject::parse(&compiled.object().to_elf())?)?)
        };
        let program = Rc::new(build().map_err(|error| shader.error(error))?);
        known.push((options, program.clone()));
        Ok(program)
    }

    fn options(&self, variant: ShaderVariant) -> Result<Options> {
        let script = &self.translated.script;
        let pipeline = &script.pipelines[variant.pipeline];
        let attached = &pipeline.stages[&variant.stage];
        let (module, specialization) = &self.translated.stages[&(variant.pipeline, variant.stage)];
        let module = &self.translated.modules[*module];
        let default_entry = || module.default_entry(variant.stage);
        let entry = attached.entry_point.clone().unwrap_or_else(default_entry);
        // The stages of one module may give their entry points the same name.
        let stage = format!("{:?}", variant.stage).to_lowercase();
        let options = specialization.apply(&module.settings.apply(self.options));
        let mut options = options.entry(format!("{entry}:{stage}"));
        if script.robust {
            options = options.robust(true);
        }
        options = attached.wave.into_iter().fold(options, Options::wave);
        // The layout that follows from the module serves, unless it may lack these kinds.
        let special = [DescriptorKind::DynamicBuffer, DescriptorKind::Mutable];
        if pipeline.bindings.values().any(|binding| special.contains(&binding.kind)) {
            options = set_layouts(pipeline).into_iter().fold(options, Options::descriptor_set);
        }
        if variant.stage == Stage::Fragment && !pipeline.state.takes_second_source() {
            options = options.second_source(false);
        }
        if variant.stage == Stage::Vertex {
            let inputs = vertex_inputs(pipeline, variant.draws_rectangle)?;
            options = inputs.into_iter().fold(options, Options::vertex_input);
            if variant.exports_primitive_id {
                options = options.primitive_id(true);
            }
        }
        Ok(options)
    }
}

fn set_layouts(pipeline: &Pipeline) -> Vec<SetLayout> {
    let mut layouts: Vec<SetLayout> = Vec::new();
    let mut dynamic_bytes = 0;
    for (&(set, number), binding) in &pipeline.bindings {
        let mut layout = layouts.pop_if(|last| last.set == set).unwrap_or(SetLayout::new(set, []));
        let is_dynamic = binding.kind == DescriptorKind::DynamicBuffer;
        let offset = if is_dynamic { dynamic_bytes } else { layout.bytes() };
        let placed = Binding::new(number, binding.kind, binding.elements.len() as u32, offset);
        if is_dynamic {
            dynamic_bytes = placed.end();
        }
        layout.bindings.push(placed);
        layouts.push(layout);
    }
    layouts
}

/// Each location has the vertex buffer of the same number.
fn vertex_inputs(pipeline: &Pipeline, draws_rectangle: bool) -> Result<Vec<VertexInput>> {
    if draws_rectangle {
        let corner = VertexFormat::new(ChannelLayout::Bits32, 2, NumericFormat::Float);
        return Ok(vec![VertexInput::new(0, 0, 0, corner).with_stride(corner.bytes())]);
    }
    let inputs = pipeline.vertex_data.iter().map(|(&location, data)| {
        let format = vertex_format(&data.format).ok_or_else(|| {
            pipeline
                .position
                .error(format!("unsupported format of the vertex data at location {location}"))
        })?;
        let mut input =
            VertexInput::new(location, location, data.offset, format).with_stride(data.stride);
        input.rate = if data.per_instance { InputRate::Instance } else { InputRate::Vertex };
        Ok(input)
    });
    inputs.collect()
}

fn vertex_format(format: &TexelFormat) -> Option<VertexFormat> {
    let widths: Vec<u8> = format.components.iter().map(|component| component.bits).collect();
    let layout = match widths[..] {
        [10, 10, 10, 2] => ChannelLayout::Packed10_10_10_2,
        [11, 11, 10] => ChannelLayout::Packed11_11_10,
        _ if widths.iter().any(|&bits| bits != widths[0]) => return None,
        [8, ..] => ChannelLayout::Bits8,
        [16, ..] => ChannelLayout::Bits16,
        [32, ..] => ChannelLayout::Bits32,
        [64, ..] => ChannelLayout::Bits64,
        _ => return None,
    };
    let numeric = match format.components[0].number {
        NumberFormat::Unorm => NumericFormat::Unorm,
        NumberFormat::Snorm => NumericFormat::Snorm,
        NumberFormat::Uscaled => NumericFormat::Uscaled,
        NumberFormat::Sscaled => NumericFormat::Sscaled,
        NumberFormat::Uint => NumericFormat::Uint,
        NumberFormat::Sint => NumericFormat::Sint,
        NumberFormat::Float => NumericFormat::Float,
        _ => return None,
    };
    let letters: String = format.components.iter().map(|component| component.letter).collect();
    let mut vertex = VertexFormat::new(layout, widths.len() as u32, numeric);
    vertex.bgra = letters.starts_with("BGR");
    (vertex.bgra || "RGBA".starts_with(&letters)).then_some(vertex)
}
