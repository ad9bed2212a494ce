//! Hazards: pairs of instructions that the hardware gets wrong unless something stands between.
//!
//! Each family of chips has its own, and its own module, so a shader pays only for those that its
//! target has. Hazards cross branches and back edges, and every module follows them there through
//! [`flow`](crate::flow). `docs/hardware-rules.md` lists each with its cure.

mod gcn;
mod rdna1;
mod rdna3;
mod stale_sgprs;

use lanefold_isa::{Dependency, Feature, Generation, Isa, Opcode, Quirk, Target, Unit};

use crate::flow::{self, State};
use crate::stream::{Cure, Stream, Traits, View};

/// Gives each item of the stream the cure that it needs. Waits must be in place, as they cure too.
pub(crate) fn cure(stream: &mut Stream, isa: Isa) {
    let target = isa.target();
    if target.has(Quirk::WaitStates) {
        run::<gcn::Shadows>(stream, isa);
    } else if target.has(Feature::DelayAlu) {
        run::<rdna3::History>(stream, isa);
    } else if target.generation() == Generation::Gfx10 || rdna1::may_trouble_rdna2(stream) {
        run::<rdna1::History>(stream, isa);
    }
}

/// What a family of chips remembers of the instructions just passed.
trait Hazards: State {
    /// The cure that an instruction needs. The state then moves past both.
    fn step(&mut self, view: View, isa: Isa) -> Cure;
}

fn run<H: Hazards>(stream: &mut Stream, isa: Isa) {
    flow::walk(stream, |state: &mut H, stream, index| {
        stream.items[index].prefix.cure = state.step(stream.view(index), isa);
    });
}

impl Cure {
    fn drain(&mut self, dependency: Dependency) {
        self.dependencies = self.dependencies.with(dependency, 0);
    }

    fn drains(self, dependency: Dependency) -> bool {
        self.dependencies.get(dependency) == Some(0)
    }
}

fn is_permlane(opcode: Opcode) -> bool {
    opcode.permutes_lanes() && opcode.unit() == Unit::VectorAlu
}

/// Whether an instruction of the vector ALU keeps a lane permutation clear of an earlier `v_cmpx`.
fn parts_cmpx(view: View, target: Target) -> bool {
    view.item.opcode != Opcode::v_nop || !target.has(Quirk::DroppedNops)
}

fn is_cmpx(view: View) -> bool {
    view.item.traits.contains(Traits::VALU | Traits::WRITES_EXEC)
}
