//! The execution modes and the instructions of the stages that take and make primitives.

use lanefold_hir::{Builder, Domain, Op, Primitives, Spacing, Stage, Winding};
use spirv::ExecutionMode;

use super::require_stage;
use crate::error::{Result, ensure};
use crate::translate::reader::Reader;

/// Reads `mode`, if it is one of those. Returns whether it is.
pub(super) fn read_mode(
    r: &mut Reader<'_>,
    stage: Stage,
    mode: ExecutionMode,
    primitives: &mut Primitives,
) -> Result<bool> {
    use ExecutionMode::*;
    match mode {
        InputPoints => primitives.input_vertices = 1,
        InputLines => primitives.input_vertices = 2,
        Triangles if stage == Stage::Geometry => primitives.input_vertices = 3,
        InputLinesAdjacency => primitives.input_vertices = 4,
        InputTrianglesAdjacency => primitives.input_vertices = 6,
        Invocations => primitives.invocations = r.operands.word()?,
        OutputPoints => primitives.corners = 1,
        OutputLineStrip | OutputLinesEXT => primitives.corners = 2,
        OutputTriangleStrip | OutputTrianglesEXT => primitives.corners = 3,
        OutputVertices => primitives.output_vertices = r.operands.word()?,
        OutputPrimitivesEXT => primitives.output_primitives = r.operands.word()?,
        Isolines => primitives.domain = Domain::Isolines,
        Triangles => primitives.domain = Domain::Triangles,
        Quads => primitives.domain = Domain::Quads,
        SpacingEqual => primitives.spacing = Spacing::Equal,
        SpacingFractionalEven => primitives.spacing = Spacing::FractionalEven,
        SpacingFractionalOdd => primitives.spacing = Spacing::FractionalOdd,
        VertexOrderCw => primitives.winding = Winding::Clockwise,
        VertexOrderCcw => primitives.winding = Winding::CounterClockwise,
        PointMode => primitives.point_mode = true,
        _ => return Ok(false),
    }
    Ok(true)
}

/// Checks that a stage has the modes that it cannot do without.
pub(super) fn check_modes(stage: Stage, primitives: Primitives) -> Result<()> {
    let takes = stage != Stage::Geometry || primitives.input_vertices > 0;
    ensure!(takes, "no execution mode says which primitives it takes");
    let makes = !matches!(stage, Stage::Geometry | Stage::Mesh) || primitives.corners > 0;
    ensure!(makes, "no execution mode says which primitives it makes");
    Ok(())
}

/// `OpSetMeshOutputsEXT`.
pub(crate) fn set_mesh_outputs(r: &mut Reader<'_>, b: &mut Builder, stage: Stage) -> Result<()> {
    require_stage(stage, Stage::Mesh)?;
    let counts = [r.take_unsigned(b)?, r.take_unsigned(b)?];
    b.effect(Op::SetMeshOutputs, &counts);
    Ok(())
}
