//! Lowering of scalar phis, divergent booleans among them, at a reconvergence point.
//!
//! A vector phi stays as it is: each lane gets its operand on its own logical edge. A scalar phi
//! after a divergent construct cannot, since the wave does not take the edges that its lanes take.
//! It becomes an accumulator, into which each group of lanes merges its operand as it exits.

use lanefold_ir::{Inst, MaskOp, Operand, Pseudo};
use lanefold_isa::Opcode;
use smallvec::SmallVec;

use super::variables::{Variable, Variables};
use crate::writer::Writer;

/// The accumulators of one merge block. Each method takes all the `phis` of that block.
#[derive(Default)]
pub(super) struct ScalarPhis {
    accumulators: SmallVec<[Variable; 2]>,
    /// The index of the operand that was merged ahead of the branch.
    hoisted: Option<usize>,
}

impl ScalarPhis {
    pub(super) fn new(phis: &[Inst], variables: &mut Variables, out: &Writer<'_>) -> Self {
        let initial = |phi: &Inst| match phi.is(Pseudo::Phi) {
            true => out.no_lanes(),
            false => Operand::undefined(phi.defs()[0].class()),
        };
        let accumulators = scalar_phis(phis).map(|phi| variables.push(initial(phi))).collect();
        Self { accumulators, hoisted: None }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.accumulators.is_empty()
    }

    /// Each scalar phi, with its accumulator.
    pub(super) fn zip<'a>(&self, phis: &'a [Inst]) -> impl Iterator<Item = (&'a Inst, Variable)> {
        scalar_phis(phis).zip(self.accumulators.iter().copied())
    }

    /// Merges operand `index` for `lanes`. A uniform operand counts only if one of those lanes is
    /// also in `live_lanes`.
    pub(super) fn merge(
        &self,
        phis: &[Inst],
        index: usize,
        lanes: Operand,
        live_lanes: Operand,
        variables: &mut Variables,
        out: &mut Writer<'_>,
    ) {
        if self.hoisted == Some(index) {
            return;
        }
        for (phi, variable) in self.zip(phis) {
            let (incoming, so_far) = (phi.operands()[index], variables[variable]);
            variables[variable] = if phi.is(Pseudo::Phi) {
                // Each lane exits once, so its bit is still clear.
                let bits = out.lanes_where(lanes, incoming);
                out.union(so_far, bits)
            } else if so_far.is_undefined() {
                incoming
            } else if incoming.is_undefined() {
                so_far
            } else {
                // The lanes agree on a uniform value, but there may be none, or no valid one.
                let def = out.function.new_def(phi.defs()[0].class());
                let select = match def.class().registers() {
                    1 => Opcode::s_cselect_b32,
                    _ => Opcode::s_cselect_b64,
                };
                let copy = out.function.new_def(def.class());
                out.push(Pseudo::Copy, &[copy], &[incoming]);
                out.compute(MaskOp::And, &[lanes, live_lanes]);
                out.push(select, &[def], &[copy.operand(), so_far, Operand::SCC]);
                def.operand()
            };
        }
    }

    /// Merges operand `index`, that of an empty `else`, ahead of the branch on `condition`. That
    /// saves inverting exec.
    pub(super) fn hoist_else(
        &mut self,
        phis: &[Inst],
        index: usize,
        condition: Operand,
        variables: &mut Variables,
        out: &mut Writer<'_>,
    ) {
        for (phi, variable) in self.zip(phis) {
            let incoming = phi.operands()[index];
            if !incoming.is_undefined() {
                let is_boolean = phi.is(Pseudo::Phi);
                variables[variable] =
                    if is_boolean { out.and_not(incoming, condition) } else { incoming };
            }
        }
        self.hoisted = Some(index);
    }
}

pub(super) fn is_scalar(phi: &Inst) -> bool {
    phi.defs()[0].class().is_linear()
}

fn scalar_phis(phis: &[Inst]) -> impl Iterator<Item = &Inst> {
    phis.iter().filter(|phi| is_scalar(phi))
}

/// `phi` for a block whose logical and linear predecessors agree. There the phi of a lane mask is
/// an ordinary linear one.
pub(super) fn as_linear_if_scalar(phi: &Inst) -> Inst {
    let mut phi = phi.clone();
    if is_scalar(&phi) {
        phi.set_op(Pseudo::LinearPhi);
    }
    phi
}
