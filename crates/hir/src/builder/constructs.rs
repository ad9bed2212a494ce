//! The tree of constructs of a body that is still being built.

use std::ops::{Index, IndexMut};

use lanefold_entity::{Arena, entity};
use smallvec::SmallVec;

use crate::ir::Value;

entity! {
    /// An `if`, a scope or a loop.
    pub(super) struct Construct = "construct";
}

#[derive(Debug, Default)]
pub(super) struct Constructs {
    data: Arena<Construct, ConstructData>,
    /// Loops that are live though they compute nothing: infinite loops, as the code after them is
    /// missing, and spin loops, which wait until another invocation writes.
    pub(super) live_loops: Vec<Construct>,
}

#[derive(Debug)]
pub(super) struct ConstructData {
    pub(super) parent: Option<Construct>,
    /// The instructions that are live if it is: its opener first, and a scope's exits too.
    pub(super) markers: SmallVec<[Value; 4]>,
    /// The innermost loop around it, or itself if it is one.
    in_loop: Option<Construct>,
    pub(super) is_open: bool,
    /// Whether it is a loop that contains a coherent load.
    pub(super) may_spin: bool,
}

impl Constructs {
    pub(super) fn open(&mut self, parent: Option<Construct>, is_loop: bool) -> Construct {
        let in_loop =
            if is_loop { Some(self.data.next_key()) } else { self.innermost_loop(parent) };
        let markers = SmallVec::new();
        self.data.push(ConstructData { parent, markers, in_loop, is_open: true, may_spin: false })
    }

    pub(super) fn len(&self) -> usize {
        self.data.len()
    }

    /// The innermost loop that `construct` is, or lies in.
    #[inline]
    pub(super) fn innermost_loop(&self, construct: Option<Construct>) -> Option<Construct> {
        self.data[construct?].in_loop
    }

    /// Whether `construct` lies in a loop that has ended.
    pub(super) fn is_in_closed_loop(&self, construct: Option<Construct>) -> bool {
        self.innermost_loop(construct).is_some_and(|in_loop| !self.data[in_loop].is_open)
    }

    /// Records that `construct` reads what other invocations may be writing.
    pub(super) fn mark_may_spin(&mut self, construct: Option<Construct>) {
        if let Some(in_loop) = self.innermost_loop(construct) {
            self.data[in_loop].may_spin = true;
        }
    }
}

impl Index<Construct> for Constructs {
    type Output = ConstructData;

    #[inline]
    fn index(&self, construct: Construct) -> &ConstructData {
        &self.data[construct]
    }
}

impl IndexMut<Construct> for Constructs {
    #[inline]
    fn index_mut(&mut self, construct: Construct) -> &mut ConstructData {
        &mut self.data[construct]
    }
}
