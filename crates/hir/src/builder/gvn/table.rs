//! The hash table of value numbering: the latest instruction for each operation and operands.
//!
//! Most instructions are the first to use their newest operand, and are stored under that, where
//! the cache is still warm. Only the others are hashed, under open addressing. The keys stay in the
//! body.

use std::hash::{Hash, Hasher};

use lanefold_entity::SideTable;
use rustc_hash::FxHasher;

use crate::ir::*;

#[derive(Debug, Default)]
pub(super) struct ValueTable {
    first_users: SideTable<Value, Option<Value>>,
    hashed: Vec<(u32, Option<Value>)>,
    used: usize,
}

/// Where the instruction for some operation and operands is stored.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    FirstUser { of: Value },
    Hashed { index: usize, hash: u32 },
}

impl ValueTable {
    pub(super) fn reserve(&mut self, count: usize) {
        self.first_users.grow_to(count);
        if count / 2 > self.hashed.len() {
            self.resize((count / 2).next_power_of_two());
        }
    }

    /// The slot for this operation and these operands, and the instruction in it.
    #[inline(always)]
    pub(super) fn find(
        &mut self,
        body: &Body,
        op: Op,
        ty: Type,
        args: &[Value],
    ) -> (Slot, Option<Value>) {
        let is_equal = |found: Value| {
            body[found].op == op && body[found].ty == ty && body.args(found).iter().eq(args)
        };
        if let Some(&newest) = args.iter().max()
            && self.first_users[newest].is_none_or(is_equal)
        {
            return (Slot::FirstUser { of: newest }, self.first_users[newest]);
        }
        if self.used * 2 >= self.hashed.len() {
            self.resize((self.hashed.len() * 4).max(256));
        }
        let hash = hash(op, args);
        let index = self.probe(hash, is_equal);
        (Slot::Hashed { index, hash }, self.hashed[index].1)
    }

    #[inline]
    pub(super) fn fill(&mut self, slot: Slot, value: Value) {
        match slot {
            Slot::FirstUser { of } => self.first_users[of] = Some(value),
            Slot::Hashed { index, hash } => {
                self.used += usize::from(self.hashed[index].1.is_none());
                self.hashed[index] = (hash, Some(value));
            }
        }
    }

    /// The index of the value that `is_wanted` accepts, or the free one for it.
    #[inline(always)]
    fn probe(&self, hash: u32, is_wanted: impl Fn(Value) -> bool) -> usize {
        let mask = self.hashed.len() - 1;
        let mut index = hash as usize & mask;
        while let (found_hash, Some(found)) = self.hashed[index]
            && !(found_hash == hash && is_wanted(found))
        {
            index = (index + 1) & mask;
        }
        index
    }

    #[cold]
    fn resize(&mut self, slots: usize) {
        let larger = vec![(0, None); slots];
        for entry @ (hash, value) in std::mem::replace(&mut self.hashed, larger) {
            if value.is_some() {
                let index = self.probe(hash, |_| false);
                self.hashed[index] = entry;
            }
        }
    }
}

#[inline(always)]
fn hash(op: Op, args: &[Value]) -> u32 {
    let mut hasher = FxHasher::default();
    match op {
        Op::Alu(op) => hasher.write_u8(op as u8),
        Op::Const(bits) => hasher.write_u64(bits),
        _ => op.hash(&mut hasher),
    }
    args.iter().for_each(|arg| arg.hash(&mut hasher));
    hasher.finish() as u32
}
