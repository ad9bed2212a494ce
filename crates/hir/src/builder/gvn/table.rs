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
        if count > self.hashed.len() * 2 {
            self.resize((count / 2).next_power_of_two().max(128));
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
        if let Some(&newest) = args.iter().max()
            && self.first_users[newest].is_none_or(|found| is_equal(body, found, op, ty, args))
        {
            return (Slot::FirstUser { of: newest }, self.first_users[newest]);
        }
        if self.used * 2 >= self.hashed.len() {
            self.resize((self.hashed.len() * 4).max(256));
        }
        let hash = hash(op, args);
        let index = self.probe(hash, |found| is_equal(body, found, op, ty, args));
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

/// Whether `found` does `op` to `args`. The two commonest kinds are compared without a call.
#[inline(always)]
fn is_equal(body: &Body, found: Value, op: Op, ty: Type, args: &[Value]) -> bool {
    let inst = &body[found];
    let is_same_op = match op {
        Op::Alu(op) => matches!(inst.op, Op::Alu(other) if other == op),
        Op::Const(bits) => matches!(inst.op, Op::Const(other) if other == bits),
        _ => inst.op == op,
    };
    is_same_op && inst.ty == ty && body.args(found).iter().eq(args)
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
