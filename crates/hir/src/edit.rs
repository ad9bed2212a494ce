//! Inserts, moves and replaces instructions of a finished body.

use lanefold_entity::{BitSet, SideTable};

use crate::ir::*;

/// A body under change. Values keep their numbers until [`finish`](Self::finish).
#[derive(Debug)]
pub(crate) struct Edit {
    pub(crate) body: Body,
    /// How many instructions there were. Only these can be anchors.
    anchors: usize,
    /// What the instructions are sorted by: see [`at`].
    keys: Vec<u32>,
    /// Each place that follows an instruction with all its phis or results, once that has been
    /// asked.
    group_ends: Option<Vec<Value>>,
    replacements: SideTable<Value, Option<Value>>,
    removed: BitSet<Value>,
}

impl Edit {
    pub(crate) fn new(body: Body) -> Self {
        let keys = body.values().map(at).collect();
        let (group_ends, replacements, removed) = Default::default();
        Self { anchors: body.len(), body, keys, group_ends, replacements, removed }
    }

    pub(crate) fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.keys.push(0);
        self.body.push(Inst::new(Op::Const(bits), ty), &[])
    }

    /// Adds a constant table, and gives its base.
    pub(crate) fn table(&mut self, contents: Vec<u8>) -> Value {
        let array = Array { bytes: contents.len() as u32, contents: Some(contents), pinned: false };
        let op = Op::Array(self.body.arrays.push(array));
        self.keys.push(0);
        self.body.push(Inst::new(op, Type::Descriptor), &[])
    }

    /// Inserts an instruction before `anchor`, and after those that were put there earlier.
    pub(crate) fn before(&mut self, anchor: Value, op: Op, ty: Type, args: &[Value]) -> Value {
        self.keys.push(at(anchor) - 1);
        let inst = Inst { line: self.body[anchor].line, ..Inst::new(op, ty) };
        self.body.push(inst, args)
    }

    /// Inserts an instruction after `anchor` and any phis or results that follow it.
    pub(crate) fn after(&mut self, anchor: Value, op: Op, ty: Type, args: &[Value]) -> Value {
        let Self { body, anchors, group_ends, .. } = self;
        let group_ends = group_ends.get_or_insert_with(|| {
            let is_member = |next: &Value| matches!(body[*next].op, Op::Phi | Op::Result(_));
            let firsts = (1..*anchors).map(Value::new).filter(|next| !is_member(next));
            firsts.chain([Value::new(*anchors)]).collect()
        });
        let end = group_ends[group_ends.partition_point(|&end| end <= anchor)];
        self.keys.push(at(Value::new(end.index() - 1)));
        let inst = Inst { line: self.body[anchor].line, ..Inst::new(op, ty) };
        self.body.push(inst, args)
    }

    /// Moves `value` before `anchor`. What goes there keeps its order, but markers come last.
    pub(crate) fn move_before(&mut self, value: Value, anchor: Value) {
        self.keys[value.index()] =
            at(anchor) - if self.body[value].op.is_control() { 1 } else { 2 };
    }

    /// Removes an instruction that nothing will use.
    pub(crate) fn remove(&mut self, value: Value) {
        self.removed.insert(value);
    }

    /// Removes `old`, whose users take `new`, an inserted instruction.
    pub(crate) fn replace(&mut self, old: Value, new: Value) {
        self.replacements[old] = Some(new);
        self.remove(old);
    }

    /// What has replaced `value`, or else itself.
    pub(crate) fn current(&self, value: Value) -> Value {
        self.replacements[value].unwrap_or(value)
    }

    pub(crate) fn finish(mut self) -> Body {
        let mut placed: Vec<_> = self.body.values().zip(self.keys).collect();
        if !self.removed.is_empty() {
            placed.retain(|&(value, _)| !self.removed.contains(value));
            for operand in &mut self.body.operands {
                *operand = self.replacements[*operand].unwrap_or(*operand);
            }
        }
        self.body.reordered(&placed, self.anchors * 3)
    }
}

/// The key of `anchor`. The two keys below it are for what is put before it.
fn at(anchor: Value) -> u32 {
    anchor.index() as u32 * 3 + 2
}
