//! Repacking a register file around one instruction, to find where live ranges are best split.
//!
//! The file has two states: as the instruction reads it, and as it leaves it. A killed operand
//! needs its registers in the first, a def in the second, and a live-through value in both (Pereira
//! and Palsberg, *Register allocation by puzzle solving*). All the moves that a solution implies
//! are one parallel copy, ahead of the instruction.
//!
//! [`solve`] first tries to displace a few values. If that fails, it compacts the file: it places
//! everything anew, the most strictly aligned first. That leaves at most [`ALIGNMENT_SLACK`] registers
//! between SGPRs, and gaps between VGPRs only where tuples are aligned. So it cannot fail within the register demand that
//! the spiller guarantees.

use std::cmp::Reverse;

use lanefold_ir::RegClass;
use lanefold_isa::Target;

use super::reg_set::{FILE_SIZE, RegSet};

/// The most scalar registers that alignment wastes in a compacted file.
pub(crate) const ALIGNMENT_SLACK: u32 = 3;

/// When, relative to the instruction, something needs its registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Live {
    Through,
    Before,
    After,
}

impl Live {
    /// The states of the file that it covers: 0 is before the instruction, and 1 after.
    fn states(self) -> std::ops::Range<usize> {
        match self {
            Self::Through => 0..2,
            Self::Before => 0..1,
            Self::After => 1..2,
        }
    }
}

/// A request for a run of registers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Request {
    pub(super) class: RegClass,
    pub(super) live: Live,
    /// Where it is or would like to be; once solved, where it goes.
    pub(super) reg_index: Option<u32>,
    pub(super) precolored: bool,
}

impl Request {
    /// The register that it has been given.
    pub(super) fn solved_reg(self) -> u32 {
        self.reg_index.expect("a solved request has a register")
    }

    fn size(self) -> u32 {
        self.class.registers()
    }
}

/// Gives every request a register, within `allocatable` unless it is precolored or already
/// elsewhere, and returns whether that is possible. Earlier requests have priority for the register
/// that they ask for.
pub(super) fn solve(requests: &mut [Request], allocatable: RegSet, target: Target) -> bool {
    let solution = Packing::new(requests, allocatable, target)
        .and_then(Packing::displace)
        .or_else(|| Packing::new(requests, allocatable, target)?.compact());
    solution.map(|solution| requests.copy_from_slice(&solution)).is_some()
}

struct Packing {
    requests: Vec<Request>,
    /// The requests that may not be displaced, or not again.
    locked: Vec<bool>,
    occupants: [[Option<u16>; FILE_SIZE]; 2],
    free: [RegSet; 2],
    allocatable: RegSet,
    target: Target,
}

impl Packing {
    /// A file with only the precolored requests in it, unless they interfere.
    fn new(requests: &[Request], allocatable: RegSet, target: Target) -> Option<Self> {
        let mut packing = Self {
            target,
            requests: requests.to_vec(),
            locked: requests.iter().map(|request| request.precolored).collect(),
            occupants: [[None; FILE_SIZE]; 2],
            free: [RegSet::ALL; 2],
            allocatable,
        };
        let all_fit = (0..requests.len())
            .all(|index| !requests[index].precolored || packing.place_as_requested(index));
        all_fit.then_some(packing)
    }

    fn displace(mut self) -> Option<Vec<Request>> {
        let mut worklist = self.unlocked_requests();
        worklist.retain(|&index| !self.place_as_requested(index));
        worklist.sort_by_key(|&index| self.requests[index].size());
        while let Some(index) = worklist.pop() {
            let request = self.requests[index];
            let reg_index = self.first_gap(request).or_else(|| self.cheapest_window(request))?;
            loop {
                let Some(occupant) = self.interfering(request, reg_index).next() else { break };
                self.unplace(occupant);
                worklist.push(occupant);
            }
            self.place(index, reg_index);
            self.locked[index] = true;
        }
        Some(self.requests)
    }

    fn compact(mut self) -> Option<Vec<Request>> {
        let mut order = self.unlocked_requests();
        order.sort_by_key(|&index| {
            let request = self.requests[index];
            // Sorting equals by their old register leaves many where they are.
            (
                request.live,
                Reverse(request.class.alignment_on(self.target)),
                request.reg_index.unwrap_or(u32::MAX),
            )
        });
        for index in order {
            self.place(index, self.first_gap(self.requests[index])?);
        }
        Some(self.requests)
    }

    fn unlocked_requests(&self) -> Vec<usize> {
        (0..self.requests.len()).filter(|&index| !self.locked[index]).collect()
    }

    /// Gives a request the register that it asks for, if that is free.
    fn place_as_requested(&mut self, index: usize) -> bool {
        let request = self.requests[index];
        let reg_index =
            request.reg_index.filter(|&it| self.free_for(request).contains(it, request.size()));
        reg_index.map(|reg_index| self.place(index, reg_index)).is_some()
    }

    fn free_for(&self, request: Request) -> RegSet {
        self.free[request.live.states()].iter().fold(RegSet::ALL, |all, &free| all & free)
    }

    fn first_gap(&self, request: Request) -> Option<u32> {
        (self.free_for(request) & self.allocatable)
            .aligned_run_starts(request.size(), request.class.alignment_on(self.target))
            .find(|_| true)
    }

    /// The register for `request` that displaces the least.
    fn cheapest_window(&self, request: Request) -> Option<u32> {
        let cost = |reg_index| {
            self.interfering(request, reg_index).try_fold(0, |cost, occupant| {
                // Each register counts the size of its occupant, as a tuple is hard to place again.
                (!self.locked[occupant]).then(|| cost + self.requests[occupant].size())
            })
        };
        let windows = self
            .allocatable
            .aligned_run_starts(request.size(), request.class.alignment_on(self.target))
            .iter();
        windows.filter_map(|first| Some((cost(first)?, first))).min().map(|(_, first)| first)
    }

    /// The occupant of each register that `request` would cover at `reg_index`.
    fn interfering(&self, request: Request, reg_index: u32) -> impl Iterator<Item = usize> {
        let run = reg_index as usize..(reg_index + request.size()) as usize;
        let states = self.occupants[request.live.states()].iter();
        states.flat_map(move |state| &state[run.clone()]).flatten().map(|&occupant| occupant.into())
    }

    fn place(&mut self, index: usize, reg_index: u32) {
        self.requests[index].reg_index = Some(reg_index);
        let request = self.requests[index];
        for state in request.live.states() {
            self.free[state].remove(reg_index, request.size());
            self.occupants[state][reg_index as usize..][..request.size() as usize]
                .fill(Some(index as u16));
        }
    }

    fn unplace(&mut self, index: usize) {
        let request = self.requests[index];
        let reg_index = request.solved_reg();
        for state in request.live.states() {
            self.free[state].insert(reg_index, request.size());
            self.occupants[state][reg_index as usize..][..request.size() as usize].fill(None);
        }
    }
}

#[cfg(test)]
mod tests {
    use lanefold_ir::Bank;
    use proptest::prelude::*;

    use super::*;

    fn requests() -> impl Strategy<Value = Vec<(u32, Live, u32)>> {
        let size = prop::sample::select(&[1, 1, 2, 4, 8][..]);
        let live =
            prop::sample::select(&[Live::Through, Live::Through, Live::Before, Live::After][..]);
        prop::collection::vec((size, live, 0..8u32), 1..12)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_file_as_large_as_the_demand_is_enough(requests in requests(), scalar: bool, aligned: bool) {
            let target = if aligned { Target::GFX942 } else { Target::GFX900 };
            let bank = if scalar { Bank::Scalar } else { Bank::Vector };
            let width = |without| -> u32 {
                requests.iter().filter(|it| it.1 != without).map(|it| it.0).sum()
            };
            let slack = if scalar { ALIGNMENT_SLACK } else { aligned.into() };
            let allocatable = RegSet::below(width(Live::Before).max(width(Live::After)) + slack);
            let mut requests: Vec<_> = requests.iter().map(|&(size, live, reg_index)| {
                let reg_index = Some(reg_index * 4).filter(|&it| allocatable.contains(it, size));
                Request { class: RegClass::new(bank, size), live, reg_index, precolored: false }
            }).collect();

            prop_assert!(solve(&mut requests, allocatable, target));
            let mut free = [allocatable; 2];
            for request in requests {
                let reg_index = request.reg_index.unwrap();
                prop_assert_eq!(reg_index % request.class.alignment_on(target), 0);
                for state in request.live.states() {
                    prop_assert!(free[state].contains(reg_index, request.size()));
                    free[state].remove(reg_index, request.size());
                }
            }
        }
    }
}
