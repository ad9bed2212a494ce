//! Receives a vertex wave's exports, and checks their order and completeness.

use std::ops::Range;

use lanefold_isa::{ExportTarget, Message, Quirk, Target};
use lanefold_object::{self as object, VertexPipeline};

use super::assembly::MAX_GROUP;
use super::export::{Export, ExportInstruction, require};
use super::mask::first_lanes;
use crate::fault::{Fault, Violation};
use crate::fixed_function::FixedFunction;
use crate::wave::{SetBits, Wave};

const MAX_POSITIONS: usize = 4;

/// One position or parameter: for each channel, the value of each vertex of a group.
pub(super) type Output = [[u32; MAX_GROUP]; 4];

/// All that a group exported. What it did not is garbage.
pub(super) struct Outputs {
    pub(super) positions: Vec<Output>,
    pub(super) parameters: Vec<Output>,
}

pub(super) struct VertexExports<'a> {
    stage: &'a object::VertexStage,
    outputs: &'a mut Outputs,
    /// Which of the group's vertices this wave has.
    vertices: Range<usize>,
    primitives: &'a [u32],
    /// The `m0` of the `GS_ALLOC_REQ` message that this wave has yet to send.
    pending_alloc_req: Option<u32>,
    /// Whether a barrier must still come before that message.
    needs_barrier: bool,
    /// The lanes that have exported each position.
    positions_written: [u64; MAX_POSITIONS],
    positions_done: bool,
    primitives_done: bool,
}

impl<'a> VertexExports<'a> {
    /// For a wave with these vertices and, under NGG, primitives. If it must send `GS_ALLOC_REQ`,
    /// it must do so with `request` in `m0`.
    pub(super) fn new(
        target: Target,
        stage: &'a object::VertexStage,
        outputs: &'a mut Outputs,
        vertices: Range<usize>,
        primitives: &'a [u32],
        request: Option<u32>,
    ) -> Self {
        Self {
            stage,
            outputs,
            vertices,
            primitives,
            pending_alloc_req: request,
            needs_barrier: target.has(Quirk::BarrierBeforeAllocation),
            positions_written: [0; MAX_POSITIONS],
            positions_done: false,
            primitives_done: false,
        }
    }
}

fn record(export: &Export<'_>, lanes: u64, output: &mut Output, vertices: Range<usize>) {
    for (channel, source) in output.iter_mut().zip(export.sources) {
        let (values, Some(source)) = (&mut channel[vertices.clone()], source) else { continue };
        if lanes == first_lanes(values.len()) {
            values.copy_from_slice(&source[..values.len()]);
        } else {
            SetBits(lanes).for_each(|lane| values[lane] = source[lane]);
        }
    }
}

impl FixedFunction for VertexExports<'_> {
    fn export(&mut self, wave: &Wave, instruction: &ExportInstruction) -> Result<(), Fault> {
        let export = Export::new(wave, instruction);
        let lanes = wave.exec() & first_lanes(self.vertices.len());
        require(self.pending_alloc_req.is_none(), "an export comes before GS_ALLOC_REQ")?;
        match export.target {
            ExportTarget::Position(number) if u32::from(number) < self.stage.position_exports() => {
                require(!self.positions_done, "a position follows the one marked done")?;
                self.positions_done = export.done;
                self.positions_written[usize::from(number)] |= lanes;
                let output = &mut self.outputs.positions[usize::from(number)];
                record(&export, lanes, output, self.vertices.clone());
            }
            ExportTarget::Parameter(number)
                if usize::from(number) < self.stage.parameters.len() =>
            {
                let has_ring = self.stage.pipeline == VertexPipeline::NggAttributeRing;
                require(!has_ring, "parameters must go to the attribute ring")?;
                let output = &mut self.outputs.parameters[usize::from(number)];
                record(&export, lanes, output, self.vertices.clone());
            }
            ExportTarget::Primitive if self.stage.pipeline != VertexPipeline::Legacy => {
                require(
                    export.done && !self.primitives_done,
                    "primitives are exported once, with done",
                )?;
                let all_lanes = first_lanes(self.primitives.len());
                let unchanged =
                    export.sources[0].is_some_and(|words| words.starts_with(self.primitives));
                require(
                    unchanged && wave.exec() & all_lanes == all_lanes,
                    "a primitive is not exported unchanged",
                )?;
                self.primitives_done = true;
            }
            _ => return Err(Violation::Export("the metadata does not declare this target").into()),
        }
        Ok(())
    }

    fn message(&mut self, wave: &Wave, id: u32) -> Result<(), Fault> {
        if Message::from_bits(id as i32) != Message::GS_ALLOC_REQ {
            return Err(Violation::Unimplemented("this message in a vertex shader").into());
        }
        require(!self.needs_barrier, "this chip needs a barrier before GS_ALLOC_REQ")?;
        let reason = "only the first wave sends GS_ALLOC_REQ, once, and for the group's own counts";
        Ok(require(self.pending_alloc_req.take() == Some(wave.m0()), reason)?)
    }

    fn barrier(&mut self) {
        self.needs_barrier = false;
    }

    fn finish(&mut self, _: &Wave) -> Result<(), Fault> {
        let positions = &self.positions_written[..self.stage.position_exports() as usize];
        let complete = positions.iter().all(|&lanes| lanes == first_lanes(self.vertices.len()));
        require(complete, "a vertex ends without one of its positions")?;
        require(self.positions_done || self.vertices.is_empty(), "no position is marked done")?;
        Ok(require(self.primitives_done || self.primitives.is_empty(), "no primitive is exported")?)
    }
}
