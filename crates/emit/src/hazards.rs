//! Hazard recognition and NOP insertion.
//!
//! A hazard is a pair of instructions that the hardware gets wrong unless something stands between.
//!
//! Each family of chips has its own, and its own module, so a shader pays only for those that its
//! target has. Hazards cross branches and back edges, and every module follows them there through
//! [`dataflow`](crate::dataflow). `docs/hardware-rules.md` lists each with its workaround.

mod cdna;
mod gcn;
mod rdna1;
mod rdna3;
mod sgprs;
mod wait_states;

use lanefold_isa::{Dependency, Feature, Generation, Isa, Opcode, Quirk, Target, Unit};

use crate::dataflow::{self, State};
use crate::stream::{InstFlags, ItemRef, Stream, Workaround};

/// Gives each item of the stream the workaround that it needs. Waits must be in place, as they
/// resolve hazards too.
pub(crate) fn insert_workarounds(stream: &mut Stream, isa: Isa) {
    let target = isa.target();
    if target.has(Feature::Accumulators) {
        run::<wait_states::HazardState<cdna::Cause>>(stream, isa);
    } else if target.has(Quirk::WaitStates) {
        run::<wait_states::HazardState<gcn::Cause>>(stream, isa);
    } else if target.has(Feature::DelayAlu) {
        run::<rdna3::HazardState>(stream, isa);
    } else if target.generation() == Generation::Gfx10 || rdna1::may_have_rdna2_hazard(stream) {
        run::<rdna1::HazardState>(stream, isa);
    }
}

/// The hazard recognizer of a family of chips: what it remembers of the instructions just passed.
trait HazardRecognizer: State {
    /// The workaround that an instruction needs. The state then moves past both.
    fn step(&mut self, inst: ItemRef, isa: Isa) -> Workaround;
}

fn run<H: HazardRecognizer>(stream: &mut Stream, isa: Isa) {
    dataflow::solve(stream, |state: &mut H, stream, index| {
        stream.items[index].prefix.workaround = state.step(stream.get(index), isa);
    });
}

impl Workaround {
    fn wait_for(&mut self, dependency: Dependency) {
        self.depctr = self.depctr.with(dependency, 0);
    }

    fn waits_for(self, dependency: Dependency) -> bool {
        self.depctr.get(dependency) == Some(0)
    }
}

fn is_permlane(opcode: Opcode) -> bool {
    opcode.permutes_lanes() && opcode.unit() == Unit::VectorAlu
}

/// Whether an instruction of the vector ALU keeps a lane permutation clear of an earlier `v_cmpx`.
fn resolves_cmpx_hazard(inst: ItemRef, target: Target) -> bool {
    inst.item.opcode != Opcode::v_nop || !target.has(Quirk::DroppedNops)
}

fn is_cmpx(inst: ItemRef) -> bool {
    inst.item.flags.contains(InstFlags::VALU | InstFlags::WRITES_EXEC)
}
