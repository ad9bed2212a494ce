//! Which elements of a cooperative matrix each lane has.
//!
//! A *line* is a row of A, or a column of B or of an accumulator. The wave is *groups* of 16 lanes.
//! Each lane of a group has one line of every 16, and each group has a *run* of consecutive elements
//! of that line: one run in all of a factor, and one for every 16 rows of an accumulator.
//!
//! ```text
//! An accumulator of 16 by 16, in a wave of 64:     lane   0  1 .. 15      columns
//!                                                  rows   0 to 3
//!                                                  lane  16 17 .. 31
//!                                                  rows   4 to 7, and so on
//! ```
//!
//! That is not always how the matrix cores deal out the rows of a sum. But a row of the sum comes
//! from one row of A alone, so A's rows are [permuted](Share::line) to make up for it. The order
//! along the depth needs no such care, as A and B have the same. So a run is always one wide access.

use lanefold_hir::{Alu, AluBuilder, Builder, BuiltIn, MatrixLayout, SumRows, Value};

use crate::error::{Result, unsupported};
use crate::translate::reader::Reader;
use crate::types::{CooperativeMatrix, MatrixUse};

/// The rows and columns of one instruction's sum, and the lanes of a group.
pub(super) const TILE: u32 = 16;

#[derive(Clone, Copy)]
pub(crate) struct Share {
    /// The lines that a lane has, 16 apart.
    pub(crate) lines: u32,
    /// The runs that it has of each, 16 elements apart.
    pub(crate) runs: u32,
    /// The elements of a run.
    pub(crate) run: u32,
    /// The groups that share a line. Any others repeat them.
    pub(super) sharers: u32,
    groups: u32,
    order: SumRows,
}

impl Share {
    pub(crate) fn of(r: &Reader<'_>, matrix: CooperativeMatrix) -> Result<Self> {
        let layout = r.hardware.matrix_layout(r.types.shape(matrix.element)?.scalar.ty);
        let MatrixLayout { replicates_factors, rows: order } = layout.ok_or_else(|| {
            unsupported!("a cooperative matrix on a chip without matrix cores")
                .with_remedy("compile for gfx1100 or later, or for an accelerator")
        })?;
        let (rows, columns, groups) =
            (matrix.rows.into(), matrix.columns.into(), r.subgroup_size / TILE);
        let factor = |lines: u32, depth: u32, order| {
            let sharers = if replicates_factors { 1 } else { groups };
            Self { lines: lines / TILE, runs: 1, run: depth / sharers, sharers, groups, order }
        };
        Ok(match matrix.usage {
            MatrixUse::A => factor(rows, columns, order),
            MatrixUse::B => factor(columns, rows, SumRows::Consecutive),
            MatrixUse::Accumulator => Self {
                runs: rows / TILE,
                run: TILE / groups,
                sharers: groups,
                ..factor(columns, rows, SumRows::Consecutive)
            },
        })
    }

    pub(super) fn len(self) -> u32 {
        self.lines * self.runs * self.run
    }

    /// Where each run starts, in the order of the elements: how many lines past the lane's first, and
    /// how many elements past its [`start`](Self::start).
    pub(crate) fn run_offsets(self) -> impl Iterator<Item = (u32, u32)> {
        (0..self.lines)
            .flat_map(move |line| (0..self.runs).map(move |run| (line * TILE, run * TILE)))
    }

    /// The lane's first line.
    pub(crate) fn line(self, b: &mut Builder) -> Value {
        let lane = b.built_in(BuiltIn::SubgroupInvocationId);
        self.line_of(b, lane)
    }

    /// Where in that line its first run starts.
    pub(crate) fn start(self, b: &mut Builder) -> Value {
        let lane = b.built_in(BuiltIn::SubgroupInvocationId);
        let group = b.binary_with(Alu::UShr, lane, TILE.ilog2().into());
        b.binary_with(Alu::IMul, group, if self.sharers == 1 { 0 } else { self.run.into() })
    }

    /// The lane that has this lane's elements if they are shared as in `other`, unless that is itself.
    pub(super) fn lane_in(self, b: &mut Builder, other: Self) -> Option<Value> {
        // Only waves of 64 have two orders, and there each is its own inverse.
        (self.order != other.order).then(|| {
            let (lane, line) = (b.built_in(BuiltIn::SubgroupInvocationId), self.line(b));
            let (group, within) =
                (b.binary_with(Alu::And, lane, (!(TILE - 1)).into()), other.line_of(b, line));
            b.binary(Alu::Or, group, within)
        })
    }

    fn line_of(self, b: &mut Builder, lane: Value) -> Value {
        let (bits, group_bits) = (TILE.ilog2(), self.groups.ilog2());
        // The fields of the lane's number that make the line's, from the lowest up.
        let fields: &[(u32, u32)] = match self.order {
            SumRows::Consecutive => return b.binary_with(Alu::And, lane, (TILE - 1).into()),
            SumRows::Interleaved => &[(group_bits, bits - group_bits), (0, group_bits)],
            SumRows::MiddleSwapped => &[(0, 2), (3, 1), (2, 1)],
        };
        fields.iter().rfold(b.u32(0), |high, &(offset, width)| {
            let (offset, width) = (b.u32(offset), b.u32(width));
            let (high, low) =
                (b.binary(Alu::Shl, high, width), b.ternary(Alu::UBfe, lane, offset, width));
            b.binary(Alu::Or, high, low)
        })
    }
}
