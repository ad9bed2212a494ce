//! Affinity sets, for coalescing: values whose copies vanish if they lie at fixed offsets from one
//! another.
//!
//! Each member of a set has a fixed offset in a run of registers. Sets grow by union-find until
//! they are [laid out](AffinitySets::lay_out). When the first member is assigned, the whole set
//! gets a *base* register, and reserves each of its registers for the live ranges of the members
//! there.

use std::ops::{Index, IndexMut, Range};

use lanefold_entity::{Arena, SideTable, entity};
use lanefold_ir::{RegClass, Value};

use super::live_range::LiveRange;

entity! {
    /// A set of values that are to be coalesced.
    pub(super) struct AffinitySet = "set";
}

/// A set does not grow wider than this, or than its widest member.
const MAX_WIDTH: usize = 16;

/// A value, with its class.
pub(super) type Member = (Value, RegClass);

/// Whether two sets that merge may use the same registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Overlap {
    Allowed,
    Forbidden,
}

#[derive(Clone, Debug)]
pub(super) struct AffinitySetData {
    /// The set that this has become part of, and where in that its offset zero lies.
    merged_into: Option<(AffinitySet, i32)>,
    /// The offsets that its members cover.
    extent: Range<i32>,
    /// Where its live ranges start in the shared list.
    first_range: Option<u32>,
    /// The alignment and offset of the most strictly aligned member.
    pub(super) strictest_alignment: (u8, u8),
    /// The register at offset zero, once there is one.
    pub(super) base: Option<i16>,
}

#[derive(Default)]
pub(super) struct AffinitySets {
    sets: Arena<AffinitySet, AffinitySetData>,
    /// The set and the offset of each member.
    set_of: SideTable<Value, Option<(AffinitySet, i32)>>,
    members: Vec<Member>,
    live_ranges: Vec<LiveRange>,
}

impl AffinitySets {
    pub(super) fn reset(&mut self, values: usize) {
        self.sets.clear();
        self.set_of.reset(values);
        self.members.clear();
        self.live_ranges.clear();
    }

    /// The set of `value` and, once sets are laid out, its offset there.
    #[inline]
    pub(super) fn of(&self, value: Value) -> Option<(AffinitySet, i32)> {
        self.set_of[value]
    }

    /// The live range of each register of `set`.
    #[inline]
    pub(super) fn live_ranges(&self, set: AffinitySet) -> &[LiveRange] {
        let data = &self.sets[set];
        &self.live_ranges[data.first_range.unwrap_or(0) as usize..][..data.extent.len()]
    }

    /// Asks that `upper` lie `distance` registers above `lower`, and returns whether that can be.
    pub(super) fn coalesce(
        &mut self,
        lower: Member,
        upper: Member,
        distance: i32,
        overlap: Overlap,
    ) -> bool {
        let (target, (source, class), distance) = match self.set_of[lower.0] {
            None if self.set_of[upper.0].is_some() => (upper, lower, -distance),
            _ => (lower, upper, distance),
        };
        let (into, offset) = self.find(target.0).unwrap_or_else(|| self.make_set(target));
        let from = self.find(source);
        let (shift, added) = match from {
            Some((from, _)) if from == into => return true,
            Some((from, own)) => (offset + distance - own, self.sets[from].extent.clone()),
            None => (offset + distance, 0..class.registers() as i32),
        };

        let (added, existing) = (added.start + shift..added.end + shift, &self.sets[into].extent);
        let extent = added.start.min(existing.start)..added.end.max(existing.end);
        if extent.len() > added.len().max(existing.len()).max(MAX_WIDTH)
            || overlap == Overlap::Forbidden && extent.len() < added.len() + existing.len()
        {
            return false;
        }
        self.sets[into].extent = extent;
        match from {
            Some((from, _)) => self.sets[from].merged_into = Some((into, shift)),
            None => self.add_member((source, class), (into, shift)),
        }
        true
    }

    /// Ends the growth of sets, and works out their live ranges from the `live_range` of each
    /// member.
    pub(super) fn lay_out(
        &mut self,
        target: lanefold_isa::Target,
        live_range: impl Fn(Value) -> LiveRange,
    ) {
        for index in 0..self.members.len() {
            let (value, class) = self.members[index];
            let (set, offset) = self.find(value).expect("a member has a set");
            let data = &mut self.sets[set];
            let first = *data.first_range.get_or_insert_with(|| {
                let first = self.live_ranges.len();
                self.live_ranges.resize(first + data.extent.len(), LiveRange::EMPTY);
                first as u32
            });
            let offset = offset - data.extent.start;
            self.set_of[value] = Some((set, offset));
            if class.alignment_on(target) > data.strictest_alignment.0.into() {
                data.strictest_alignment = (class.alignment_on(target) as u8, offset as u8);
            }
            let own = &mut self.live_ranges[first as usize + offset as usize..];
            for range in &mut own[..class.registers() as usize] {
                *range = range.union(live_range(value));
            }
        }
    }

    /// Makes a set for `member` alone.
    fn make_set(&mut self, member: Member) -> (AffinitySet, i32) {
        let extent = 0..member.1.registers() as i32;
        let data = AffinitySetData {
            merged_into: None,
            extent,
            first_range: None,
            strictest_alignment: (1, 0),
            base: None,
        };
        let set_and_offset = (self.sets.push(data), 0);
        self.add_member(member, set_and_offset);
        set_and_offset
    }

    fn add_member(&mut self, member: Member, set_and_offset: (AffinitySet, i32)) {
        self.set_of[member.0] = Some(set_and_offset);
        self.members.push(member);
    }

    /// The set that `value` has become part of, and its offset there.
    #[inline]
    fn find(&mut self, value: Value) -> Option<(AffinitySet, i32)> {
        let (mut set, mut offset) = self.of(value)?;
        while let Some((mut next, mut shift)) = self.sets[set].merged_into {
            // Path halving.
            if let Some((further, more)) = self.sets[next].merged_into {
                (next, shift) = (further, shift + more);
                self.sets[set].merged_into = Some((next, shift));
            }
            (set, offset) = (next, offset + shift);
        }
        Some((set, offset))
    }
}

impl Index<AffinitySet> for AffinitySets {
    type Output = AffinitySetData;

    #[inline]
    fn index(&self, set: AffinitySet) -> &AffinitySetData {
        &self.sets[set]
    }
}

impl IndexMut<AffinitySet> for AffinitySets {
    #[inline]
    fn index_mut(&mut self, set: AffinitySet) -> &mut AffinitySetData {
        &mut self.sets[set]
    }
}
