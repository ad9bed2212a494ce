//! Builds the box nodes above some leaves, from the top down.
//!
//! Leaves are split along the axis on which their centres spread most, at a place that leaves every
//! subtree but the last one full. So the depth is the least that there can be, which is what bounds a
//! shader's stack.

use lanefold_isa::bvh::{BOX_BOUNDS, CHILDREN, NO_NODE, NodeType};

pub(super) type Point = [f32; 3];

const BOX_WORDS: usize = NodeType::Box.bytes() as usize / 4;
const FIRST_BOUND: usize = BOX_BOUNDS as usize / 4;

/// The least corner of a box, and its greatest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Bounds(pub(super) [Point; 2]);

#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub(super) pointer: u32,
    pub(super) bounds: Bounds,
}

impl Bounds {
    pub(super) const EMPTY: Self = Self([[f32::INFINITY; 3], [f32::NEG_INFINITY; 3]]);

    pub(super) fn around(points: impl IntoIterator<Item = Point>) -> Self {
        points.into_iter().fold(Self::EMPTY, |all, point| all.union(Self([point; 2])))
    }

    fn union(self, Self([least, most]): Self) -> Self {
        let each = |own: Point, other: Point, pick: fn(f32, f32) -> f32| {
            [0, 1, 2].map(|axis| pick(own[axis], other[axis]))
        };
        Self([each(self.0[0], least, f32::min), each(self.0[1], most, f32::max)])
    }

    fn center(self) -> Point {
        [0, 1, 2].map(|axis| self.0[0][axis].midpoint(self.0[1][axis]))
    }
}

/// The most box nodes that so many leaves need below the root. Those that are not full lie on one path.
pub(super) fn max_boxes(leaves: u64) -> u64 {
    leaves / (CHILDREN as u64 - 1) + u64::from(leaves.max(1).ilog(CHILDREN as u64))
}

/// Writes the root to the start of a structure's `words`, and appends the other box nodes.
pub(super) fn build(words: &mut Vec<u32>, leaves: &mut [Leaf]) {
    fill(words, 0, leaves);
}

/// The bounds of all the children of a box node.
pub(super) fn bounds_of(node: &[u32; BOX_WORDS]) -> Bounds {
    let floats = node.map(f32::from_bits);
    let corners = floats[FIRST_BOUND..].as_chunks::<3>().0.as_chunks::<2>().0;
    let children = node.iter().zip(corners).take(CHILDREN).filter(|(child, _)| **child != NO_NODE);
    children.fold(Bounds::EMPTY, |all, (_, &corners)| all.union(Bounds(corners)))
}

/// Makes the box node at word `start`, and gives its bounds.
fn fill(words: &mut Vec<u32>, start: usize, leaves: &mut [Leaf]) -> Bounds {
    let each = CHILDREN.pow((leaves.len().max(2) - 1).ilog(CHILDREN));
    order(leaves, each);
    let (mut groups, mut all) = (leaves.chunks_mut(each), Bounds::EMPTY);
    for child in 0..CHILDREN {
        let Leaf { pointer, bounds } = match groups.next() {
            None => Leaf { pointer: NO_NODE, bounds: Bounds::EMPTY },
            Some(&mut [only]) => only,
            Some(group) => {
                let inner = words.len();
                words.resize(inner + BOX_WORDS, 0);
                Leaf {
                    pointer: NodeType::Box.pointer(4 * inner as u32),
                    bounds: fill(words, inner, group),
                }
            }
        };
        words[start + child] = pointer;
        let places = words[start + FIRST_BOUND + 6 * child..].iter_mut();
        places.zip(bounds.0.as_flattened()).for_each(|(word, float)| *word = float.to_bits());
        all = all.union(bounds);
    }
    all
}

/// Arranges leaves so that those in each run of `each` lie together.
fn order(leaves: &mut [Leaf], each: usize) {
    if leaves.len() <= each {
        return;
    }
    let Bounds([least, most]) = Bounds::around(leaves.iter().map(|it| it.bounds.center()));
    let spread = |axis: usize| most[axis] - least[axis];
    let axis = (0..3).max_by(|&a, &b| spread(a).total_cmp(&spread(b))).unwrap_or(0);
    let middle = leaves.len().div_ceil(each).div_ceil(2) * each;
    leaves.select_nth_unstable_by(middle, |a, b| {
        a.bounds.center()[axis].total_cmp(&b.bounds.center()[axis])
    });
    let (first, second) = leaves.split_at_mut(middle);
    order(first, each);
    order(second, each);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks that each node's bounds are its children's. Gives its depth, and adds its leaves.
    fn walk(words: &[u32], start: usize, leaves: &mut Vec<u32>) -> u32 {
        let children = words[start..][..CHILDREN].iter().enumerate().filter(|it| *it.1 != NO_NODE);
        let depth_of = |(child, &pointer): (usize, &u32)| {
            if NodeType::of(pointer.into()) != Some(NodeType::Box) {
                leaves.push(pointer);
                return 0;
            }
            let inner = (pointer as usize & !7) * 2;
            let Bounds(bounds) = bounds_of(words[inner..].first_chunk().unwrap());
            let stored =
                words[start + FIRST_BOUND + 6 * child..][..6].iter().map(|&it| f32::from_bits(it));
            assert!(stored.eq(bounds.into_iter().flatten()));
            walk(words, inner, leaves)
        };
        1 + children.map(depth_of).max().unwrap_or(0)
    }

    #[test]
    fn every_leaf_is_reached_once_within_the_least_depth_and_the_promised_size() {
        for count in (0..300).chain([1023, 1024, 1025, 4097, 5461]) {
            let point = |at: u32| [7, 11, 13].map(|step| (at * step % 97) as f32);
            let leaf =
                |at| Leaf { pointer: 8 * at, bounds: Bounds::around([point(at), point(at + 1)]) };
            let (mut words, mut reached) = (vec![0; BOX_WORDS], Vec::new());
            build(&mut words, &mut Vec::from_iter((0..count).map(leaf)));
            let depth = walk(&words, 0, &mut reached);
            reached.sort_unstable();
            assert!(reached.into_iter().eq((0..count).map(|at| 8 * at)));
            assert_eq!(depth, 1 + (count.max(2) - 1).ilog(4));
            assert!((words.len() / BOX_WORDS - 1) as u64 <= max_boxes(count.into()), "{count}");
        }
    }
}
