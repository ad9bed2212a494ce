//! A shader's instructions, as one list in program order.

use std::ops::{Index, Range};

use lanefold_entity::Arena;

use super::alu::Alu;
use super::op::Op;
use super::types::{ArrayId, LineId, Type, Value};

/// Instructions in program order, with markers for control flow, so that a construct is a range.
///
/// Constants and undefined values come first. A value may be used wherever its definition
/// dominates. There is no unreachable code, and nothing unused but what has side effects.
#[derive(Clone, Debug, Default)]
pub struct Body {
    pub(crate) insts: Arena<Value, Inst>,
    /// The operands of all instructions, and of some that are gone.
    pub(crate) operands: Vec<Value>,
    /// Private arrays and constant tables. Only those that an [`Op::Array`] names need memory.
    pub arrays: Arena<ArrayId, Array>,
    /// The places in the source that instructions name.
    pub lines: Arena<LineId, SourceLine>,
    /// The source files that those places name: each one's path, and its text if the module has it.
    pub files: Vec<(String, Option<String>)>,
}

/// An instruction. [`Body::args`] has its operands.
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// What it gives.
    pub ty: Type,
    /// Whether a float operation must not be fused or rewritten to one that rounds otherwise.
    pub exact: bool,
    /// Where it comes from.
    pub line: Option<LineId>,
    pub(crate) first_operand: u32,
    pub(crate) operand_count: u32,
}

const _: () = assert!(size_of::<Inst>() == 32);

/// A private array or a constant table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    /// Its size.
    pub bytes: u32,
    /// What a constant table holds.
    pub contents: Option<Vec<u8>>,
    /// Whether it must stay in memory, and every store to it be made.
    pub pinned: bool,
}

/// A line of source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLine {
    /// An index into [`Body::files`].
    pub file: u32,
    /// The line, from 1.
    pub line: u32,
}

/// The operands of a load, store or atomic.
#[derive(Clone, Copy, Debug)]
pub struct MemoryArgs<'a> {
    /// What the space says: a descriptor, an address, or an undefined value.
    pub base: Value,
    /// Bytes from the base, as 32 bits; the constant 0 if the access's own offset says all.
    pub offset: Value,
    /// What is written.
    pub data: &'a [Value],
}

impl Body {
    /// Every instruction, in order.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + use<> {
        self.insts.keys()
    }

    /// How many instructions there are, markers and constants included.
    pub fn len(&self) -> usize {
        self.insts.len()
    }

    /// Whether the shader does nothing.
    pub fn is_empty(&self) -> bool {
        self.insts.is_empty()
    }

    /// The operands of `value`.
    #[inline]
    pub fn args(&self, value: Value) -> &[Value] {
        &self.operands[self.insts[value].operand_range()]
    }

    /// The operands of a load, store or atomic.
    #[inline]
    pub fn memory_args(&self, value: Value) -> MemoryArgs<'_> {
        let args = self.args(value);
        MemoryArgs { base: args[0], offset: args[1], data: &args[2..] }
    }

    /// The bits of `value`, if it is a constant.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The operands of `value`, if `op` computes it from `N` of them.
    #[inline]
    pub fn matches<const N: usize>(&self, value: Value, op: Alu) -> Option<[Value; N]> {
        match self[value].op {
            Op::Alu(found) if found == op => self.args(value).try_into().ok(),
            _ => None,
        }
    }

    /// The results of a multi-result operation that are used, each with its index.
    pub fn results(&self, inst: Value) -> impl Iterator<Item = (usize, Value)> + Clone {
        self.after(inst).map_while(|value| match self[value].op {
            Op::Result(number) => Some((usize::from(number), value)),
            _ => None,
        })
    }

    /// The phis that follow an `EndIf`, an `EndScope` or a `Loop`.
    pub fn phis(&self, marker: Value) -> impl Iterator<Item = Value> + Clone {
        self.after(marker).take_while(|&value| matches!(self[value].op, Op::Phi))
    }

    /// The instructions after `value`.
    pub fn after(&self, value: Value) -> impl Iterator<Item = Value> + Clone + use<> {
        (value.index() + 1..self.len()).map(Value::new)
    }

    /// Appends an instruction like `inst`, with these operands.
    #[inline]
    pub(crate) fn push(&mut self, inst: Inst, args: &[Value]) -> Value {
        let (first_operand, operand_count) = (self.operands.len() as u32, args.len() as u32);
        args.iter().for_each(|&arg| self.operands.push(arg));
        self.insts.push(Inst { first_operand, operand_count, ..inst })
    }

    /// Keeps only the `placed` instructions, sorted by their keys and else as they come, and
    /// numbers them anew. Keys are below `key_count`.
    pub(crate) fn reordered(mut self, placed: &[(Value, u32)], key_count: usize) -> Self {
        let mut starts = vec![0_u32; key_count + 1];
        placed.iter().for_each(|&(_, key)| starts[key as usize + 1] += 1);
        (1..key_count).for_each(|key| starts[key] += starts[key - 1]);

        let mut order = vec![Value::new(0); placed.len()];
        let mut renamed = vec![None; self.len()];
        for &(value, key) in placed {
            let position = &mut starts[key as usize];
            order[*position as usize] = value;
            renamed[value.index()] = Some(Value::new(*position as usize));
            *position += 1;
        }
        let rename = |value: Value| renamed[value.index()].expect("what is used is kept");
        let insts = order.into_iter().map(|value| {
            let mut inst = self.insts[value];
            self.operands[inst.operand_range()].iter_mut().for_each(|arg| *arg = rename(*arg));
            if let Op::Exit(scope) = &mut inst.op {
                *scope = rename(*scope);
            }
            inst
        });
        Self { insts: insts.collect(), ..self }
    }

    #[inline]
    pub(crate) fn args_mut(&mut self, value: Value) -> &mut [Value] {
        &mut self.operands[self.insts[value].operand_range()]
    }
}

impl Inst {
    pub(crate) const fn new(op: Op, ty: Type) -> Self {
        Self { op, ty, exact: false, line: None, first_operand: 0, operand_count: 0 }
    }

    /// Where its operands are in the body's list.
    #[inline]
    pub(crate) fn operand_range(&self) -> Range<usize> {
        let first = self.first_operand as usize;
        first..first + self.operand_count as usize
    }
}

impl Index<Value> for Body {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value]
    }
}
