//! Links a fragment shader's attributes to a vertex shader's parameters.

use lanefold_object::{FragmentStage, Parameter, Varying, VertexPipeline, VertexStage};

use super::interpolate::Attribute;
use super::state::RenderState;
use super::vertex_export::Output;
use crate::fault::Violation;

/// Where an attribute comes from. Each number is a parameter's.
#[derive(Clone, Copy)]
pub(super) enum Link {
    Smooth(usize),
    Flat(usize),
    /// The value of each vertex, in the order of the rasterizer or of the draw.
    Rasterized(usize),
    Drawn(usize),
    PerPrimitive(usize),
    PointCoord,
    Zero,
}

/// The vertices of a primitive. A line or a point repeats one.
#[derive(Clone, Copy)]
pub(super) struct Corners {
    /// In the order of the barycentrics. In a triangle the provoking one is first.
    pub(super) rasterized: [usize; 3],
    pub(super) drawn: [usize; 3],
    pub(super) provoking: usize,
}

/// The link of each attribute. It refuses a draw that needs an output which a shader lacks.
pub(super) fn link(
    from: &VertexStage,
    to: &FragmentStage,
    state: &RenderState,
    draws_points: bool,
) -> Result<Vec<Link>, Violation> {
    check(from, to, state)?;
    let link = |parameter: &Parameter| match (
        parameter.varying,
        from.parameters.iter().position(|&it| it == parameter.varying),
    ) {
        (Varying::PointCoord, _) if draws_points => Link::PointCoord,
        (_, Some(number)) if number >= from.vertex_parameters() => Link::PerPrimitive(number),
        (_, Some(number)) if parameter.in_drawn_order => Link::Drawn(number),
        (_, Some(number)) if parameter.per_vertex => Link::Rasterized(number),
        (_, Some(number)) if parameter.flat => Link::Flat(number),
        (_, Some(number)) => Link::Smooth(number),
        (_, None) => Link::Zero,
    };
    Ok(to.parameters.iter().map(link).collect())
}

impl Link {
    /// The attribute of a group's primitive number `primitive`, which has these vertices.
    #[inline(always)]
    pub(super) fn attribute(
        self,
        parameters: &[Output],
        primitive: usize,
        Corners { rasterized: rasterized @ [a, b, c], drawn, provoking }: Corners,
    ) -> Attribute {
        let one = 1f32.to_bits();
        let mut attribute = Attribute::default();
        for (channel, values) in attribute.iter_mut().enumerate() {
            *values = match self {
                Self::Smooth(number) => {
                    let at = |vertex: usize| f32::from_bits(parameters[number][channel][vertex]);
                    [at(a).to_bits(), (at(b) - at(a)).to_bits(), (at(c) - at(a)).to_bits()]
                }
                Self::Flat(number) => [parameters[number][channel][provoking], 0, 0],
                Self::Rasterized(number) => rasterized.map(|it| parameters[number][channel][it]),
                Self::Drawn(number) => drawn.map(|it| parameters[number][channel][it]),
                Self::PerPrimitive(number) => [parameters[number][channel][primitive], 0, 0],
                Self::PointCoord => [[0, one, 0], [0, 0, one], [0; 3], [one, 0, 0]][channel],
                Self::Zero => [0; 3],
            };
        }
        attribute
    }
}

fn check(from: &VertexStage, to: &FragmentStage, state: &RenderState) -> Result<(), Violation> {
    let id = to.parameters.iter().position(|it| it.varying == Varying::PrimitiveId);
    let has_ring = from.pipeline == VertexPipeline::NggAttributeRing;
    let is_dual_source = state.takes_second_source();
    let reason = if id.is_some() && from.is_vertex_shader() && !from.exports_primitive_id() {
        "the fragment shader reads the primitive id, and the vertex shader does not export it"
    } else if !to
        .parameters
        .iter()
        .filter(|it| matches!(it.varying, Varying::Location(_)))
        .is_sorted_by_key(|it| it.per_primitive)
    {
        "the attributes of a primitive must follow those of its vertices"
    } else if has_ring && id.is_some_and(|number| number + 1 != to.parameters.len()) {
        "the primitive id must be the fragment shader's last attribute"
    } else if !is_dual_source && to.is_dual_source() && has_ring {
        "the fragment shader exports to the dual-source targets, which this blend does not read"
    } else if is_dual_source && !to.is_dual_source() && to.colors.iter().any(|it| it.channels != 0)
    {
        "dual-source blending can hang with a fragment shader that does not export both sources"
    } else {
        return Ok(());
    };
    Err(Violation::Launch(reason.into()))
}
