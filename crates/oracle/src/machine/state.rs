//! The state of the lanes that run together.

use crate::buffer::{Buffer, History};
use crate::case::{Resource, Usage};
use crate::instruction::{Id, Instruction};
use crate::module::Module;
use crate::operation::Operands;
use crate::scalar::Origin;
use crate::stop::Stop;
use crate::values::Values;

/// What all the machines of a launch share.
pub(crate) struct LaunchState<'a> {
    pub(crate) resources: &'a [Resource],
    pub(crate) buffers: Vec<Buffer>,
    pub(crate) subgroup_size: usize,
    /// How many more instructions may run, counted for each lane.
    pub(crate) steps: usize,
    /// How many machines have been made.
    pub(crate) groups: u16,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum LaneState {
    #[default]
    Live,
    Helper,
    Discarded,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Lane {
    pub(crate) state: LaneState,
    /// Set once the lane's control flow depends on an unknown value.
    pub(crate) abandoned: Option<Origin>,
    pub(super) predecessor: Id,
}

pub(crate) struct Machine<'a, 'b> {
    pub(crate) module: &'a Module<'a>,
    pub(crate) launch: &'b mut LaunchState<'a>,
    pub(crate) lanes: Vec<Lane>,
    pub(super) values: Values,
    /// What each variable holds.
    pub(crate) variables: Values,
    /// For each scalar of each workgroup variable.
    pub(super) histories: Vec<Vec<History>>,
    pub(super) barriers: u32,
}

impl Machine<'_, '_> {
    pub(super) fn operands<'c>(
        &'c self,
        instruction: &'c Instruction<'c>,
        lane: usize,
    ) -> Operands<'c> {
        Operands { instruction, types: &self.module.types, values: &self.values, lane }
    }

    pub(super) fn reserve(&mut self, id: Id) {
        self.values.reserve(id, self.module.types.scalars(id), self.lanes.len());
    }

    pub(super) fn copy(&mut self, from: Id, to: Id, lane: usize) {
        let scalars = self.values.get(from, lane).to_vec();
        self.values.get_mut(to, lane).copy_from_slice(&scalars);
    }

    pub(super) fn count_steps(&mut self, steps: usize) -> Result<(), Stop> {
        self.launch.steps = self.launch.steps.checked_sub(steps).ok_or(Stop::StepLimit)?;
        Ok(())
    }

    /// Abandons just the lane that met an unknown value, if it can change nothing but its own
    /// outputs.
    pub(super) fn abandon(&mut self, lane: usize, stop: Stop) -> Result<(), Stop> {
        let is_shared =
            |it: &Resource| it.usage.is_writable() && !matches!(it.usage, Usage::Output(_));
        let is_harmless = self.lanes[lane].state == LaneState::Helper
            || !self.launch.resources.iter().any(is_shared);
        match stop {
            Stop::Indeterminate(origin) if is_harmless => self.lanes[lane].abandoned = Some(origin),
            _ => return Err(stop),
        }
        Ok(())
    }
}
