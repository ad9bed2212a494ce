//! Which lane has which element of a matrix, as AMD's manuals and its matrix calculator give it.
//!
//! A wave is *groups* of as many lanes as the result has columns. Each lane of a group has a row of
//! A, a column of B, and a column of the sum. Several groups share out the depth of a factor. A and
//! B do that alike, so the order along the depth does not matter.

use lanefold_isa::{Feature, Instruction, Isa, MatrixShape, Modifier, Number};

use crate::wave::MAX_LANES;

pub(super) struct Layout {
    pub(super) groups: usize,
    /// The elements that a lane has of each factor, and of the sum.
    pub(super) factors: usize,
    pub(super) sums: usize,
    /// For each element of the sum, and then each group, where its factors start.
    pub(super) lines: Vec<Line>,
    /// Whether a sum of 16 bits leaves the other half of its register alone.
    pub(super) has_register_for_each_sum: bool,
    /// How many groups share a factor's depth, and the lanes from one to the next.
    sharers: (usize, usize),
    /// `blgp`: which lanes of B are read in place of each.
    pattern: usize,
}

/// The lane that has the start of a row of A, and the first of those that have the start of B.
#[derive(Clone, Copy)]
pub(super) struct Line {
    pub(super) a: usize,
    pub(super) b: usize,
}

impl Layout {
    pub(super) fn new(isa: Isa, instruction: &Instruction, shape: MatrixShape) -> Self {
        let [size, depth, blocks] = [shape.size, shape.depth, shape.blocks].map(|it| it as usize);
        let (groups, is_double) = (isa.wave().lanes() as usize / size, shape.sum == Number::F64);
        let is_replicated = isa.target().has(Feature::ReplicatedFactors);
        let per_register = (u32::BITS / shape.factors[0].bits()) as usize;
        let factors =
            if is_replicated { depth } else { (depth * blocks / groups).max(per_register) };
        let sums = size * blocks / groups;

        let block_and_row = |element: usize, group: usize| match size {
            _ if is_replicated => (group, groups * element + group),
            _ if !instruction.opcode().is_mfma() => {
                (0, 8 * (group % 2) + 4 * (group / 2) + element)
            }
            4 if is_double => (group % blocks, group / blocks),
            4 => (group, element),
            _ if is_double => (0, groups * element + group),
            _ => {
                let (block, within) = (element / (sums / blocks), element % (sums / blocks));
                (block, 4 * (groups * (within / 4) + group) + within % 4)
            }
        };
        // `cbsz` and `abid` have one block of A serve several.
        let [broadcast, chosen, pattern] = [Modifier::Cbsz, Modifier::Abid, Modifier::Blgp]
            .map(|it| if is_double { 0 } else { instruction.modifier(it) as usize });
        let within = (1 << broadcast).min(blocks) - 1;
        let line = |index: usize| {
            let (block, row) = block_and_row(index / groups, index % groups);
            Line { a: size * (block & !within | chosen & within) + row, b: size * block }
        };
        Self {
            groups,
            factors,
            sums,
            lines: (0..sums * groups).map(line).collect(),
            has_register_for_each_sum: is_replicated,
            sharers: (depth / factors, size * blocks),
            pattern,
        }
    }

    /// The lanes from the start of a factor to each part of its depth.
    #[inline(always)]
    pub(super) fn sharers(&self) -> impl Iterator<Item = usize> {
        (0..self.sharers.0).map(|index| index * self.sharers.1)
    }

    #[inline(always)]
    pub(super) fn swizzle<T: Copy>(&self, elements: &mut [[T; MAX_LANES]]) {
        let source = |lane: usize| match self.pattern {
            half @ (1 | 2) => 32 * (half - 1) + lane % 32,
            3 => (lane + 16) % MAX_LANES,
            quarter => 16 * (quarter % 4) + lane % 16,
        };
        for element in elements.iter_mut().filter(|_| self.pattern != 0) {
            *element = std::array::from_fn(|lane| element[source(lane)]);
        }
    }
}
