//! Dependencies that have no interlock, and need a number of wait states.
//!
//! An instruction is a [`HazardSource`] for the few that follow it. One that depends on it too soon
//! gets an `s_nop` for the wait states that are missing.

use lanefold_isa::{Isa, Target};

use super::HazardRecognizer;
use crate::dataflow::{self, State};
use crate::stream::{ItemRef, Wait, Workaround};

/// Something that an instruction does, for which later ones may have to wait.
pub(super) trait HazardCause: Copy + PartialEq {
    /// Gives `record` each cause that an instruction is.
    fn find(inst: ItemRef, target: Target, record: impl FnMut(Self));

    /// The most wait states that any instruction needs after this.
    fn max_wait_states(self) -> u8;

    /// The wait states that an instruction needs after this.
    fn wait_states_before(self, inst: ItemRef, target: Target) -> u8;
}

#[derive(Clone, Copy, Debug)]
struct HazardSource<C> {
    cause: C,
    /// The wait states that have passed since.
    age: u8,
}

#[derive(Clone)]
pub(super) struct HazardState<C>(Vec<HazardSource<C>>);

impl<C> Default for HazardState<C> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<C: HazardCause> State for HazardState<C> {
    fn join(&mut self, other: &Self) -> bool {
        dataflow::insert_all(&mut self.0, &other.0, |a, b| a.cause == b.cause && a.age <= b.age)
    }
}

impl<C: HazardCause> HazardRecognizer for HazardState<C> {
    #[inline]
    fn step(&mut self, inst: ItemRef, isa: Isa) -> Workaround {
        let target = isa.target();
        let waits = u8::from(inst.item.prefix.wait != Wait::NONE);
        let missing = |it: &HazardSource<C>| {
            it.cause.wait_states_before(inst, target).saturating_sub(it.age + waits)
        };
        let wait_states = self.0.iter().map(missing).max().unwrap_or(0);
        self.0.retain_mut(|source| {
            source.age += waits + wait_states + 1;
            source.age < source.cause.max_wait_states()
        });
        C::find(inst, target, |cause| self.0.push(HazardSource { cause, age: 0 }));
        Workaround { wait_states, ..Workaround::NONE }
    }
}
