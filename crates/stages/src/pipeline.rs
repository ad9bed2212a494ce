//! The shaders of a pipeline, and which hardware stage runs each.

use lanefold_hir::{self as hir, BuiltIn, Stage};
use lanefold_isa::{Feature, Quirk};
use lanefold_object::{ShaderStage, VertexPipeline};

use crate::error::{Error, Result};
use crate::exports::Exports;
use crate::geometry::GeometryShader;
use crate::hull::Patches;
use crate::link::{self, Parameters};
use crate::vertices::Vertices;
use crate::words::reads_built_in;
use crate::{HardwareShader, Options, Part, geometry, hull, mesh, ngg, rays, task, vertices};

/// Shaders that follow one another without a gap.
pub(crate) struct Pipeline<'a> {
    parts: Vec<Part>,
    options: &'a Options<'a>,
}

/// The name that a stage has in metadata.
pub fn shader_stage(stage: Stage) -> ShaderStage {
    match stage {
        Stage::Compute => ShaderStage::Compute,
        Stage::Vertex => ShaderStage::Vertex,
        Stage::TessControl => ShaderStage::TessellationControl,
        Stage::TessEvaluation => ShaderStage::TessellationEvaluation,
        Stage::Geometry => ShaderStage::Geometry,
        Stage::Task => ShaderStage::Task,
        Stage::Mesh => ShaderStage::Mesh,
        Stage::Fragment => ShaderStage::Fragment,
        Stage::RayGeneration => ShaderStage::RayGeneration,
        Stage::Intersection => ShaderStage::Intersection,
        Stage::AnyHit => ShaderStage::AnyHit,
        Stage::ClosestHit => ShaderStage::ClosestHit,
        Stage::Miss => ShaderStage::Miss,
        Stage::Callable => ShaderStage::Callable,
    }
}

/// The lanes of the waves that run each of `parts`, which is not always what it asks for.
///
/// The shaders from the vertex shader to the geometry shader may share waves, so all have those of the
/// last. A geometry shader without NGG has only waves of 64. The shaders of a ray tracing pipeline
/// all have those of the first.
pub fn wave_sizes(parts: &[Part], options: &Options) -> Vec<u32> {
    if let Some(first) = parts.first().filter(|it| it.stage().traces_rays()) {
        return vec![first.preparation.wave_size; parts.len()];
    }
    let shares = |part: &Part| (Stage::Vertex..=Stage::Geometry).contains(&part.stage());
    let tessellates = parts.iter().any(|part| part.stage() == Stage::TessEvaluation);
    let shared = parts.iter().filter(|it| shares(it)).max_by_key(|it| it.stage()).map(|last| {
        let is_legacy = last.stage() == Stage::Geometry
            && vertex_pipeline(last, tessellates, false, options) == VertexPipeline::Legacy;
        if is_legacy { 64 } else { last.preparation.wave_size }
    });
    parts
        .iter()
        .map(|it| shared.filter(|_| shares(it)).unwrap_or(it.preparation.wave_size))
        .collect()
}

impl Part {
    pub(crate) fn stage(&self) -> Stage {
        self.shader.interface.stage
    }
}

impl<'a> Pipeline<'a> {
    pub(crate) fn new(mut parts: Vec<Part>, options: &'a Options<'a>) -> Result<Self> {
        let target = options.target;
        // The order of ray tracing shaders is what their handles go by.
        parts.sort_by_key(|it| it.stage().min(Stage::RayGeneration));
        for (index, stage) in parts.iter().map(Part::stage).enumerate() {
            if needed_feature(stage).is_some_and(|feature| !target.has(feature)) {
                return Err(Error::NoSuchStage { target, stage: shader_stage(stage) });
            }
            parts.get(index + 1).map_or(Ok(()), |next| check_order(stage, next.stage()))?;
        }
        let simplify = |Part { shader, preparation }| Part {
            shader: hir::simplify(shader, &preparation),
            preparation,
        };
        Ok(Self { parts: parts.into_iter().map(simplify).collect(), options })
    }

    pub(crate) fn lower(mut self) -> Result<Vec<HardwareShader>> {
        if self.parts[0].stage().traces_rays() {
            return Ok(vec![rays::lower(self.parts, self.options)?]);
        }
        let parameters = link::link(&mut self.parts);
        let mut lowered = Vec::new();
        if let Some(part) = self.take(Stage::Task) {
            lowered.push(task::lower(part)?);
        }
        let last = self.parts.iter().map(Part::stage).rfind(|&it| it != Stage::Fragment);
        let result = match self.take(Stage::Mesh) {
            Some(part) => self.lower_mesh(part, parameters).map(|it| lowered.push(it)),
            None => self.lower_vertices(parameters, &mut lowered),
        };
        result.map_err(|error| last.map(shader_stage).into_iter().fold(error, Error::of))?;
        lowered.extend(self.parts.into_iter().map(|Part { shader, preparation }| {
            let (shader, analysis) = hir::prepare_simplified(shader, &preparation);
            HardwareShader { shader, analysis, launch: None }
        }));
        Ok(lowered)
    }

    fn lower_mesh(&self, part: Part, parameters: Option<Parameters>) -> Result<HardwareShader> {
        let pipeline = vertex_pipeline(&part, false, false, self.options);
        let exports = Exports::new(&part.shader, parameters, pipeline, self.options)?;
        mesh::lower(part, exports, self.options)
    }

    /// Lowers the shaders from the vertex shader to the geometry shader, as far as there are any.
    fn lower_vertices(
        &mut self,
        parameters: Option<Parameters>,
        lowered: &mut Vec<HardwareShader>,
    ) -> Result<()> {
        let options = self.options;
        let mut vertices = self.take(Stage::Vertex).map(|part| Vertices::of_draw(part, options));
        let (control, evaluation) =
            (self.take(Stage::TessControl), self.take(Stage::TessEvaluation));
        let tessellates = control.is_some() || evaluation.is_some();
        if tessellates {
            let reads_id = |it: &Part| reads_built_in(&it.shader.body, BuiltIn::PrimitiveId);
            let has_reader = options.primitive_id || self.parts.iter().any(reads_id);
            let of_control = |error: Error| error.of(ShaderStage::TessellationControl);
            let patches = Patches::new(control.as_ref(), evaluation.as_ref(), has_reader, options)
                .map_err(of_control)?;
            if let Some(control) = control {
                lowered.extend(
                    hull::lower(vertices.take(), control, &patches, options).map_err(of_control)?,
                );
            }
            vertices = evaluation.map(|part| Vertices::of_patches(part, patches));
        }

        let exports_of = |last: &Part, parameters: Option<Parameters>| {
            let reads_id =
                parameters.as_ref().map_or(options.primitive_id, Parameters::has_primitive_id);
            let pipeline = vertex_pipeline(last, tessellates, reads_id, options);
            Exports::new(&last.shader, parameters, pipeline, options)
        };
        if let Some(part) = self.take(Stage::Geometry) {
            let exports = exports_of(&part, parameters)?;
            let shader = GeometryShader::new(part)?;
            match exports.is_ngg() {
                true => lowered.push(ngg::geometry::lower(vertices, shader, exports, options)?),
                false => {
                    lowered.extend(geometry::legacy::lower(vertices, shader, exports, options)?)
                }
            }
        } else if let Some(vertices) = vertices {
            let exports = exports_of(&vertices.part, parameters)?;
            lowered.push(match exports.is_ngg() {
                true => ngg::passthrough::lower(vertices, exports, options)?,
                false => vertices::lower_as_vs(vertices, exports, options)?,
            });
        }
        Ok(())
    }

    fn take(&mut self, stage: Stage) -> Option<Part> {
        let index = self.parts.iter().position(|part| part.stage() == stage)?;
        Some(self.parts.remove(index))
    }
}

fn needed_feature(stage: Stage) -> Option<Feature> {
    use Stage::*;
    match stage {
        Compute | Vertex | TessControl | TessEvaluation | Geometry | Fragment => None,
        Task | Mesh => Some(Feature::MeshShaders),
        RayGeneration | Intersection | AnyHit | ClosestHit | Miss | Callable => {
            Some(Feature::RayTracing)
        }
    }
}

fn check_order(stage: Stage, next: Stage) -> Result<()> {
    use Stage::*;
    let [first, second] = [stage, next].map(shader_stage);
    Err(match (stage, next) {
        _ if may_follow(stage, next) => return Ok(()),
        _ if stage == next => Error::Twice(first),
        (Vertex, TessEvaluation) => Error::Missing(second, ShaderStage::TessellationControl),
        (TessControl, Geometry | Fragment) => {
            Error::Missing(first, ShaderStage::TessellationEvaluation)
        }
        (Task, Fragment) => Error::Missing(first, ShaderStage::Mesh),
        _ => Error::Together(first, second),
    })
}

fn may_follow(stage: Stage, next: Stage) -> bool {
    use Stage::*;
    match stage {
        Vertex => matches!(next, TessControl | Geometry | Fragment),
        TessControl => next == TessEvaluation,
        TessEvaluation => matches!(next, Geometry | Fragment),
        Task => next == Mesh,
        Geometry | Mesh => next == Fragment,
        Compute | Fragment => false,
        RayGeneration | Intersection | AnyHit | ClosestHit | Miss | Callable => next.traces_rays(),
    }
}

/// How the vertices of `last`, the last shader before the rasterizer, leave.
fn vertex_pipeline(
    last: &Part,
    tessellates: bool,
    exports_primitive_id: bool,
    options: &Options,
) -> VertexPipeline {
    let (target, interface) = (options.target, &last.shader.interface);
    // The VS stage gives each vertex its primitive's id, which NGG would have to pass through LDS.
    let has_other_reason = interface.stage == Stage::Vertex && exports_primitive_id
        || interface.stage == Stage::Geometry
            && tessellates
            && target.has(Quirk::NoGroupPerInvocationAfterTess)
            && ngg::geometry::may_need_group_per_invocation(interface);
    // Where there is a VS stage, only that has transform feedback.
    let prefers_legacy = options.legacy_vertex
        || target.has(Quirk::UnreliableNgg)
        || !interface.captures.is_empty()
        || has_other_reason;
    if target.has(Feature::AttributeRing) {
        VertexPipeline::NggAttributeRing
    } else if interface.stage == Stage::Mesh || target.has(Feature::Ngg) && !prefers_legacy {
        VertexPipeline::Ngg
    } else {
        VertexPipeline::Legacy
    }
}
