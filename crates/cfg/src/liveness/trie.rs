//! Persistent sets of values, as tries of bits that share their nodes.
//!
//! A block's live set is nearly that of its neighbour, so it takes only the paths to the leaves that
//! differ. Memory then grows with the blocks plus the values, and not with their product. Operations on
//! two sets skip what they share. Up to 256 values, a set is a single leaf: a plain bitset.

use lanefold_ir::Value;
use rustc_hash::FxHashMap;

use super::demand::Demand;

/// The children of a node, and the words of a leaf.
const FANOUT: usize = 8;
const WORD_BITS: usize = u32::BITS as usize;

/// A set in some [`Sets`]. The default is the empty one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Set(u32);

const EMPTY: Set = Set(0);

/// A value's number among those that sets can hold.
#[derive(Clone, Copy, Debug)]
pub(super) struct Member(u32);

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    /// The children, or in a leaf the bits.
    slots: [u32; FANOUT],
    /// What the members below it take.
    demand: Demand,
}

/// A family of sets. All its values are [interned](Self::intern) before any set is made.
#[derive(Clone, Debug, Default)]
pub(super) struct Sets {
    members: Vec<(Value, Demand)>,
    nodes: Vec<Node>,
    /// The levels above the leaves.
    height: u32,
    /// The nodes from this one on belong to the set that is being edited, and may change in place.
    first_unshared: u32,
    /// The unions that have been made above the leaves.
    unions: FxHashMap<[Set; 2], Set>,
}

impl Sets {
    pub(super) fn clear(&mut self) {
        self.members.clear();
        self.nodes.clear();
        self.nodes.push(Node::default());
        self.unions.clear();
        self.height = 0;
    }

    #[inline]
    pub(super) fn intern(&mut self, value: Value, demand: Demand) -> Member {
        let member = self.members.len();
        self.members.push((value, demand));
        self.height += u32::from(member == WORD_BITS * words_per_slot(self.height + 1));
        Member(member as u32)
    }

    /// Every value that has been interned, in order.
    pub(super) fn values(&self) -> impl Iterator<Item = Value> {
        self.members.iter().map(|&(value, _)| value)
    }

    #[inline]
    pub(super) fn demand(&self, set: Set) -> Demand {
        self.node(set).demand
    }

    #[inline]
    pub(super) fn contains(&self, set: Set, member: Member) -> bool {
        let mut leaf = set;
        for level in (0..self.height).rev() {
            leaf = Set(self.node(leaf).slots[member.slot(level + 1)]);
        }
        self.node(leaf).slots[member.slot(0)] & member.bit() != 0
    }

    /// `set` without the `removed` members, and then with the `added` ones.
    #[inline]
    pub(super) fn edit(
        &mut self,
        mut set: Set,
        removed: impl IntoIterator<Item = Member>,
        added: impl IntoIterator<Item = Member>,
    ) -> Set {
        self.first_unshared = self.nodes.len() as u32;
        for member in removed {
            set = self.put(set, member, false);
        }
        for member in added {
            set = self.put(set, member, true);
        }
        set
    }

    #[inline]
    pub(super) fn union(&mut self, a: Set, b: Set) -> Set {
        self.unite(a, b, self.height, 0)
    }

    /// The values of `a` that `b` lacks, in the order in which they were interned.
    #[inline]
    pub(super) fn difference(&self, a: Set, b: Set) -> impl Iterator<Item = Value> {
        let next = move |from| self.next_word([a, b], self.height, 0, from);
        let words = std::iter::successors(next(0), move |&(word, _)| next(word + 1));
        words.flat_map(|(word, bits)| self.members_of(word, bits).map(|&(value, _)| value))
    }

    #[cfg(test)]
    pub(super) fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// `set` with `member` put in or taken out. Nodes that this leaves empty are dropped.
    #[inline(always)]
    fn put(&mut self, set: Set, member: Member, is_in: bool) -> Set {
        if self.contains(set, member) == is_in {
            return set;
        }
        let own = self.members[member.0 as usize].1;
        let root = self.copy_on_write(set, own, is_in);
        let (mut node, mut level) = (root, self.height);
        while level > 0 && node != EMPTY {
            let child =
                self.copy_on_write(Set(self.node(node).slots[member.slot(level)]), own, is_in);
            self.node_mut(node).slots[member.slot(level)] = child.0;
            (node, level) = (child, level - 1);
        }
        if node != EMPTY {
            self.node_mut(node).slots[member.slot(0)] ^= member.bit();
        }
        root
    }

    /// An unshared node like `set` that gains or loses the demand of one member, unless that is its last.
    #[inline(always)]
    fn copy_on_write(&mut self, set: Set, own: Demand, gains: bool) -> Set {
        let old = self.demand(set);
        if !gains && old == own {
            return EMPTY;
        }
        let set = if set.0 < self.first_unshared { self.push(*self.node(set)) } else { set };
        self.node_mut(set).demand = if gains { old + own } else { old - own };
        set
    }

    /// The union of two nodes at `level`, whose bits start at word `first`.
    #[inline]
    fn unite(&mut self, a: Set, b: Set, level: u32, first: usize) -> Set {
        match (a, b) {
            (set, EMPTY) | (EMPTY, set) => set,
            _ if a == b => a,
            _ if level == 0 => self.unite_leaves(a, b, first),
            _ => self.unite_children(a, b, level, first),
        }
    }

    fn unite_leaves(&mut self, a: Set, b: Set, first: usize) -> Set {
        let (old, other) = (self.node(a), self.node(b));
        let slots = std::array::from_fn(|slot| old.slots[slot] | other.slots[slot]);
        self.either_with(a, b, slots).unwrap_or_else(|| {
            let old = self.node(a);
            let new = |slot: usize| self.members_of(first + slot, slots[slot] & !old.slots[slot]);
            let demand = (0..FANOUT).flat_map(new).fold(old.demand, |sum, &(_, own)| sum + own);
            self.push(Node { slots, demand })
        })
    }

    fn unite_children(&mut self, a: Set, b: Set, level: u32, first: usize) -> Set {
        if let Some(&known) = self.unions.get(&[a, b]) {
            return known;
        }
        let mut node = Node::default();
        for slot in 0..FANOUT {
            let [a, b] = [a, b].map(|set| Set(self.node(set).slots[slot]));
            let child = self.unite(a, b, level - 1, first + slot * words_per_slot(level));
            node.slots[slot] = child.0;
            node.demand += self.demand(child);
        }
        let union = self.either_with(a, b, node.slots).unwrap_or_else(|| self.push(node));
        self.unions.insert([a, b], union);
        union
    }

    fn either_with(&self, a: Set, b: Set, slots: [u32; FANOUT]) -> Option<Set> {
        [a, b].into_iter().find(|&set| self.node(set).slots == slots)
    }

    /// The first word from `from` on in which one node has bits that the other lacks, and those bits.
    fn next_word(
        &self,
        [a, b]: [Set; 2],
        level: u32,
        first: usize,
        from: usize,
    ) -> Option<(usize, u32)> {
        if a == b || a == EMPTY {
            return None;
        }
        let words = words_per_slot(level);
        (from.saturating_sub(first) / words..FANOUT).find_map(|slot| {
            let ([a, b], first) =
                ([a, b].map(|set| self.node(set).slots[slot]), first + slot * words);
            match level {
                0 => (a & !b != 0).then_some((first, a & !b)),
                _ => self.next_word([Set(a), Set(b)], level - 1, first, from),
            }
        })
    }

    #[inline]
    fn members_of(&self, word: usize, mut bits: u32) -> impl Iterator<Item = &(Value, Demand)> {
        std::iter::from_fn(move || {
            let bit = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
            bits &= bits - 1;
            Some(&self.members[word * WORD_BITS + bit])
        })
    }

    #[inline]
    fn node(&self, set: Set) -> &Node {
        &self.nodes[set.0 as usize]
    }

    #[inline]
    fn node_mut(&mut self, set: Set) -> &mut Node {
        &mut self.nodes[set.0 as usize]
    }

    #[inline]
    fn push(&mut self, node: Node) -> Set {
        self.nodes.push(node);
        Set(self.nodes.len() as u32 - 1)
    }
}

impl Member {
    #[inline]
    fn slot(self, level: u32) -> usize {
        self.0 as usize / WORD_BITS / words_per_slot(level) % FANOUT
    }

    #[inline]
    fn bit(self) -> u32 {
        1 << (self.0 % u32::BITS)
    }
}

/// How many words of bits lie below each slot of a node at `level`. Leaves are at level 0.
#[inline]
fn words_per_slot(level: u32) -> usize {
    1 << (FANOUT.ilog2() * level)
}
