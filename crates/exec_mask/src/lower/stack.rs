//! The exec mask stack: a frame for each open construct, with its mask and its pending edges.

use std::ops::{Index, IndexMut, Range};

use lanefold_cfg::{Block, Construct};
use lanefold_entity::SideTable;
use lanefold_ir::{Inst, MaskOp, Operand};
use smallvec::SmallVec;

use super::input::InputCfg;
use super::scalar_phis::ScalarPhis;
use super::variables::{HeaderPhis, Variable, Variables};
use crate::writer::Writer;

/// The masks of the open constructs. A *level* is an index into it, counted from the outermost.
#[derive(Default)]
pub(super) struct MaskStack {
    frames: Vec<Frame>,
    levels: SideTable<Construct, usize>,
    pub(super) variables: Variables,
    /// Present while the shader has helper lanes.
    pub(super) exact: Option<ExactMasks>,
}

/// The masks that tell live lanes from helper lanes.
#[derive(Clone, Copy)]
pub(super) struct ExactMasks {
    /// The lanes that were live at launch.
    pub(super) initial: Operand,
    /// The lanes that are live now: ACO's exact mask.
    pub(super) live: Variable,
}

/// The mask of a divergent construct.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mask<T = Variable> {
    /// All lanes that will be active at its end, whether they are now or not.
    Saved(T),
    /// The inactive lanes that wait to reconverge.
    Waiting(T),
}

/// An open construct, or an exact region.
#[derive(Default)]
pub(super) struct Frame {
    /// Absent for an exact region.
    pub(super) construct: Option<Construct>,
    pub(super) mask: Option<Mask>,
    /// Its own variables are those in this range; the ones below belong to frames around it.
    variables: Range<usize>,
    pub(super) scalar_phis: ScalarPhis,
    /// The edges to its invert block or, once that is made, to its merge block.
    pub(super) linear_edges: SmallVec<[LinearEdge; 2]>,
    /// The edges to its merge block.
    pub(super) logical_edges: SmallVec<[LogicalEdge; 2]>,
    /// Whether exec may be empty after its end.
    pub(super) exec_maybe_empty: bool,
    /// Whether lanes may have been discarded in it, with no test for a wave without live lanes.
    pub(super) needs_early_exit: bool,
    /// Whether live lanes have exited to its end from an exact region. Their helper lanes miss that
    /// exit, and may take another.
    pub(super) helpers_missed_exit: bool,
    /// For an `if`, the edge from its branch to its `else`.
    pub(super) else_edge: Option<LinearEdge>,
    /// For a loop.
    pub(super) header_phis: Option<Box<HeaderPhis>>,
    /// For an exact region, the level that the latest exit from it went to.
    pub(super) exit_level: Option<usize>,
}

/// An edge of the linear CFG whose target is yet to be made.
pub(super) struct LinearEdge {
    pub(super) from: Block,
    pub(super) variables: Variables,
    pub(super) exec: EdgeExec,
}

/// What is in exec on a linear edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum EdgeExec {
    /// The lanes that take the edge: at least one.
    NonEmpty,
    /// The lanes that take the edge, if there are any.
    MaybeEmpty,
    /// No lane.
    Empty,
    /// Lanes that have exited to somewhere else. No lane takes the edge.
    Stale,
}

/// An edge of the logical CFG whose target is yet to be made.
#[derive(Clone, Copy)]
pub(super) struct LogicalEdge {
    pub(super) from: Block,
    /// The index of its operand in the input's phis. The edge of helper lanes has none.
    pub(super) phi_operand: Option<usize>,
}

impl MaskStack {
    /// Pushes a frame. `phis` are those of its merge block, if lanes reconverge there.
    pub(super) fn push(
        &mut self,
        construct: Option<Construct>,
        mask: Option<Mask<Operand>>,
        phis: &[Inst],
        out: &Writer<'_>,
    ) -> &mut Frame {
        let start = self.variables.len();
        let mask = mask.map(|mask| match mask {
            Mask::Saved(lanes) => Mask::Saved(self.variables.push(lanes)),
            Mask::Waiting(lanes) => Mask::Waiting(self.variables.push(lanes)),
        });
        let scalar_phis = ScalarPhis::new(phis, &mut self.variables, out);
        if let Some(construct) = construct {
            self.levels[construct] = self.frames.len();
        }
        let variables = start..self.variables.len();
        self.frames.push(Frame { construct, mask, variables, scalar_phis, ..Frame::default() });
        self.top()
    }

    /// Drops the innermost frame and its variables.
    pub(super) fn pop(&mut self) {
        let start = self.top().variables.start;
        self.variables.truncate(start);
        self.frames.pop();
    }

    pub(super) fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }

    pub(super) fn top(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a construct is open")
    }

    pub(super) fn top_level(&self) -> usize {
        self.frames.len() - 1
    }

    pub(super) fn level_of(&self, construct: Construct) -> usize {
        self.levels[construct]
    }

    /// The frames, the outermost first.
    pub(super) fn frames(&self) -> &[Frame] {
        &self.frames
    }

    /// The level of the next reconvergence point: the innermost frame in which lanes may be waiting.
    pub(super) fn reconvergence_level(&self, input: &InputCfg<'_>) -> Option<usize> {
        self.frames
            .iter()
            .rposition(|it| it.mask.is_some() && input.has_waiting_lanes(it.construct))
    }

    /// The lanes that are not helpers, or `otherwise` in a shader that has no helpers now.
    pub(super) fn live_lanes_or(&self, otherwise: Operand) -> Operand {
        self.exact.map_or(otherwise, |exact| self.variables[exact.live])
    }

    /// An edge from `from` into the frame at `level`, with the variables as they are now.
    pub(super) fn linear_edge(&self, level: usize, from: Block, exec: EdgeExec) -> LinearEdge {
        LinearEdge { from, variables: self.variables.prefix(self[level].variables.end), exec }
    }

    /// Has the wave go from `from` to the next invert or merge block of the frame at `level`.
    pub(super) fn add_linear_edge(&mut self, level: usize, from: Block, exec: EdgeExec) {
        let edge = self.linear_edge(level, from, exec);
        self[level].linear_edges.push(edge);
    }

    /// Whether an exit to `level` has any use for the mask of the lanes that take it.
    pub(super) fn exit_needs_lanes(&self, level: usize) -> bool {
        let (target, crossed) = (&self.frames[level], &self.frames[level + 1..]);
        matches!(target.mask, Some(Mask::Waiting(_)))
            || !target.scalar_phis.is_empty()
            || crossed.iter().any(|frame| matches!(frame.mask, Some(Mask::Saved(_))))
    }

    /// Merges operand `index` of the scalar phis after the frame at `level`, for `lanes`.
    pub(super) fn merge_scalar_phis(
        &mut self,
        level: usize,
        index: Option<usize>,
        lanes: Operand,
        input: &InputCfg<'_>,
        out: &mut Writer<'_>,
    ) {
        let (frame, Some(index)) = (&self.frames[level], index) else { return };
        let live_lanes = if frame.helpers_missed_exit { self.live_lanes_or(lanes) } else { lanes };
        let phis = input.merge_phis(frame.construct);
        frame.scalar_phis.merge(phis, index, lanes, live_lanes, &mut self.variables, out);
    }

    /// Merges the scalar phi operands of the innermost `if`'s empty `else` block, ahead of its
    /// branch on `condition`.
    pub(super) fn hoist_scalar_phis(
        &mut self,
        else_block: Block,
        condition: Operand,
        input: &InputCfg<'_>,
        out: &mut Writer<'_>,
    ) {
        let frame = self.frames.last_mut().expect("an `if` is open");
        if let Some(index) = input.phi_operand(frame.construct, Some(else_block)) {
            let phis = input.merge_phis(frame.construct);
            frame.scalar_phis.hoist_else(phis, index, condition, &mut self.variables, out);
        }
    }

    /// Has `lanes` wait for the end of the frame at `level`, and run in no frame inside it.
    pub(super) fn deactivate_until(&mut self, level: usize, lanes: Operand, out: &mut Writer<'_>) {
        self.remove_lanes(level + 1, lanes, out);
        let (outer, crossed) = self.frames.split_at_mut(level + 1);
        for frame in crossed {
            frame.exit_level = Some(level);
            outer[level].helpers_missed_exit |= frame.construct.is_none();
        }
        if let Some(Mask::Waiting(waiting)) = self.frames[level].mask {
            self.variables[waiting] = out.union(self.variables[waiting], lanes);
        }
    }

    /// Takes active `lanes` out of the frames from `level` inwards, the outermost last.
    pub(super) fn remove_lanes(&mut self, level: usize, lanes: Operand, out: &mut Writer<'_>) {
        for frame in self.frames[level..].iter_mut().rev() {
            frame.exec_maybe_empty = true;
            if let Some(Mask::Saved(saved)) = frame.mask {
                self.variables[saved] =
                    out.compute(MaskOp::AndNot, &[self.variables[saved], lanes]);
            }
        }
    }

    /// Asks every open construct to test at its end for a wave without live lanes.
    pub(super) fn defer_early_exit(&mut self) {
        self.frames.iter_mut().for_each(|frame| frame.needs_early_exit = true);
    }
}

impl Index<usize> for MaskStack {
    type Output = Frame;

    fn index(&self, level: usize) -> &Frame {
        &self.frames[level]
    }
}

impl IndexMut<usize> for MaskStack {
    fn index_mut(&mut self, level: usize) -> &mut Frame {
        &mut self.frames[level]
    }
}
