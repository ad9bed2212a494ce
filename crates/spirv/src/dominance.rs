//! Dominance: whether a definition dominates the code that is being translated.
//!
//! The translator walks structured code in order, so it can grow the dominator tree as it goes and
//! keep the path from the root to the current position. A node of the tree is a *region*:
//! single-entry code. A value may be used if its region is on the path.

use lanefold_entity::{Arena, entity};

entity! { pub(crate) struct Region = "region"; }

pub(crate) struct Dominance {
    regions: Arena<Region, RegionData>,
    current: Region,
}

struct RegionData {
    /// The root is its own parent.
    parent: Region,
    on_path: bool,
}

/// The nearest common dominator of the edges that have reached a join point so far.
#[derive(Clone, Copy, Default)]
pub(crate) struct Join(Option<Region>);

impl Dominance {
    pub(crate) fn new() -> Self {
        let mut regions = Arena::new();
        let current = regions.push(RegionData { parent: regions.next_key(), on_path: true });
        Self { regions, current }
    }

    #[inline]
    pub(crate) fn current(&self) -> Region {
        self.current
    }

    #[inline]
    pub(crate) fn dominates(&self, region: Region) -> bool {
        self.regions[region].on_path
    }

    /// Starts a region that the current one dominates.
    pub(crate) fn descend(&mut self) {
        self.current = self.regions.push(RegionData { parent: self.current, on_path: true });
    }

    /// Records an edge from the current region to `join`.
    pub(crate) fn add_edge(&self, join: &mut Join) {
        join.0 = Some(self.nearest_on_path(join.0.unwrap_or(self.current)));
    }

    /// Continues at `join`, and says whether it is reachable.
    pub(crate) fn resume(&mut self, join: Join) -> bool {
        join.0.map(|region| self.move_to(region)).is_some()
    }

    /// Continues in `target`.
    pub(crate) fn move_to(&mut self, target: Region) {
        let ancestor = self.nearest_on_path(target);
        self.mark(self.current, ancestor, false);
        self.mark(target, ancestor, true);
        self.current = target;
    }

    fn nearest_on_path(&self, mut region: Region) -> Region {
        while !self.dominates(region) {
            region = self.regions[region].parent;
        }
        region
    }

    /// Puts the regions from `region` up to, but not including, `ancestor` on or off the path.
    fn mark(&mut self, mut region: Region, ancestor: Region, on_path: bool) {
        while region != ancestor {
            self.regions[region].on_path = on_path;
            region = self.regions[region].parent;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Walks an if, and says which of its branches dominate the join.
    fn branches_that_dominate(reach_the_join: [bool; 2]) -> [bool; 2] {
        let mut dominance = Dominance::new();
        let (header, mut join) = (dominance.current(), Join::default());
        let branches = reach_the_join.map(|reaches_join| {
            dominance.move_to(header);
            dominance.descend();
            if reaches_join {
                dominance.add_edge(&mut join);
            }
            dominance.current()
        });
        assert!(dominance.resume(join) && dominance.dominates(header));
        branches.map(|branch| dominance.dominates(branch))
    }

    #[test]
    fn a_branch_dominates_the_join_only_if_the_other_does_not_reach_it() {
        assert_eq!(branches_that_dominate([true, true]), [false, false]);
        assert_eq!(branches_that_dominate([true, false]), [true, false]);
        assert_eq!(branches_that_dominate([false, true]), [false, true]);
    }
}
