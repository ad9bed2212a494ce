//! What the two tessellation shaders agree on. Either may give each of the modes.

use lanefold_hir::{self as hir, BuiltIn, Output, Primitives, Winding};
use lanefold_object::{Domain, Spacing, Tessellator};

use crate::error::{Error, Result, check_limit};
use crate::layout::{Layout, PatchLayout, with_indexed_stores};
use crate::words::{Words, input_read, output_written, reads_built_in, touched};
use crate::{Options, Part};

const MAX_PATCH_VERTICES: u32 = 32;

pub(crate) struct Patches {
    pub(crate) tessellator: Tessellator,
    pub(crate) input_vertices: u32,
    pub(crate) output_vertices: u32,
    /// What passes from the one shader to the other.
    pub(crate) offchip: PatchLayout,
    /// Whether a later shader may read the patch's id.
    pub(crate) reads_id: bool,
    /// Whether only one of the two is given.
    pub(crate) is_inferred: bool,
}

impl Patches {
    pub(crate) fn new(
        control: Option<&Part>,
        evaluation: Option<&Part>,
        has_other_reader: bool,
        options: &Options,
    ) -> Result<Self> {
        let [first, second] = [control, evaluation]
            .map(|part| part.map(|it| it.shader.interface.primitives).unwrap_or_default());
        let is_inferred = control.is_none() || evaluation.is_none();
        let words = passed_words(control, evaluation);

        let mut tessellator = Tessellator::default();
        tessellator.domain = match either(first, second, |it| it.domain) {
            hir::Domain::Isolines => Domain::Isolines,
            hir::Domain::Triangles => Domain::Triangles,
            hir::Domain::Quads => Domain::Quads,
            hir::Domain::Unknown if is_inferred => likely_domain(control),
            hir::Domain::Unknown => return Err(Error::MissingMode("the domain")),
        };
        tessellator.spacing = match either(first, second, |it| it.spacing) {
            hir::Spacing::Unknown | hir::Spacing::Equal => Spacing::Equal,
            hir::Spacing::FractionalEven => Spacing::FractionalEven,
            hir::Spacing::FractionalOdd => Spacing::FractionalOdd,
        };
        tessellator.clockwise = either(first, second, |it| it.winding) == Winding::Clockwise;
        tessellator.points = first.point_mode || second.point_mode;

        let output_vertices = match either(first, second, |it| it.output_vertices) {
            0 if is_inferred => {
                options.patch_control_points.unwrap_or(tessellator.domain.factors()[0])
            }
            0 => return Err(Error::MissingMode("the size of the output patch")),
            vertices => vertices,
        };
        let input_vertices = options.patch_control_points.unwrap_or(output_vertices);
        let [input_vertices, output_vertices] =
            [input_vertices, output_vertices].map(|it| it.max(1));
        check_limit(
            "vertices in a patch",
            input_vertices.max(output_vertices),
            MAX_PATCH_VERTICES,
        )?;
        Ok(Self {
            tessellator,
            input_vertices,
            output_vertices,
            offchip: PatchLayout::new(&words, output_vertices, Layout::new),
            reads_id: has_other_reader
                || evaluation
                    .is_some_and(|it| reads_built_in(&it.shader.body, BuiltIn::PrimitiveId)),
            is_inferred,
        })
    }
}

/// A mode as the first shader gives it, or else as the second does.
fn either<T: Default + PartialEq>(
    first: Primitives,
    second: Primitives,
    mode: fn(Primitives) -> T,
) -> T {
    Some(mode(first)).filter(|it| *it != T::default()).unwrap_or(mode(second))
}

/// What the evaluation shader reads. Without that, all that is written, but for the levels.
fn passed_words(control: Option<&Part>, evaluation: Option<&Part>) -> Words {
    let read = evaluation.map(|it| touched(&it.shader.body, input_read));
    let Some(body) = control.map(|it| &it.shader.body) else { return read.unwrap_or_default() };
    let words = read.unwrap_or_else(|| {
        let mut written = touched(body, output_written);
        written
            .retain(|it| !matches!(it.name, Output::TessLevelOuter(_) | Output::TessLevelInner(_)));
        written
    });
    with_indexed_stores(words, body)
}

/// The domain that has the levels which a control shader writes.
fn likely_domain(control: Option<&Part>) -> Domain {
    let Some(control) = control else { return Domain::Triangles };
    let written = touched(&control.shader.body, output_written);
    let writes = |name| written.iter().any(|word| word.name == name);
    match [0, 1].map(|index| writes(Output::TessLevelInner(index))) {
        [_, true] => Domain::Quads,
        [true, false] => Domain::Triangles,
        [false, false] => Domain::Isolines,
    }
}
