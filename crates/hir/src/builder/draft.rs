//! The body under construction, with its insertion point and what is known of each value.
//!
//! A draft makes no decision: it adds exactly the instructions that it is given.

use lanefold_entity::{Arena, BitSet, SideTable};

use super::ValueList;
use super::constructs::{Construct, Constructs};
use super::dominance::{Block, CONSTANTS, DominatorTree, ENTRY};
use crate::analysis::{KnownBitsTable, guess_divergence};
use crate::ir::*;

/// The speculation cost of an instruction that must not run unless the program says so.
pub(super) const UNSPECULATABLE: u64 = 1 << 20;

#[derive(Debug)]
pub(super) struct Draft {
    /// Instructions in the order of their creation, dead ones too.
    pub(super) body: Body,
    pub(super) places: Arena<Value, Place>,
    pub(super) dominators: DominatorTree,
    pub(super) constructs: Constructs,

    /// The insertion point.
    pub(super) here: Place,
    pub(super) reachable: bool,
    /// The `exact` flag and the source line that new instructions get.
    pub(super) exact: bool,
    pub(super) line: Option<LineId>,
    /// The last instruction that may have changed which lanes are active.
    pub(super) last_exec_change: Option<Value>,
    /// A running total of what it would cost to run every instruction unconditionally.
    pub(super) speculation_cost: u64,

    pub(super) known_bits: KnownBitsTable,
    /// For a condition, a block in and below which it is false, and one for true.
    known_conditions: SideTable<Value, [Option<Block>; 2]>,
    /// Only the last rebuild has this.
    pub(super) usage: Option<Usage>,
    /// The undefined value of each type.
    undefs: [Option<Value>; Type::Descriptor as usize + 1],
}

/// Where an instruction of the draft belongs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub(super) block: Block,
    /// The construct that is live if the instruction is.
    pub(super) construct: Option<Construct>,
}

impl Place {
    pub(super) const CONSTANTS: Self = Self { block: CONSTANTS, construct: None };
    pub(super) const ENTRY: Self = Self { block: ENTRY, construct: None };
}

/// Estimates for cost models. Correctness never depends on them.
#[derive(Debug)]
pub(super) struct Usage {
    /// How often each value will be used, as far as an older version of the shader tells.
    pub(super) counts: SideTable<Value, u8>,
    pub(super) likely_divergent: BitSet<Value>,
}

impl Draft {
    pub(super) fn new() -> Self {
        let dominators = DominatorTree::new();
        Self {
            body: Body::default(),
            places: Arena::new(),
            here: Place { block: dominators.current(), construct: None },
            dominators,
            constructs: Constructs::default(),
            reachable: true,
            exact: false,
            line: None,
            last_exec_change: None,
            speculation_cost: 0,
            known_bits: KnownBitsTable::default(),
            known_conditions: SideTable::new(),
            usage: None,
            undefs: Default::default(),
        }
    }

    pub(super) fn reserve(&mut self, count: usize) {
        self.body.insts.reserve(count);
        self.body.operands.reserve(count * 2);
        self.places.reserve(count);
        self.known_bits.reserve(count);
    }

    pub(super) fn track_usage(&mut self, capacity: usize) {
        let counts = SideTable::with_len(capacity);
        self.usage = Some(Usage { counts, likely_divergent: BitSet::new() });
    }

    /// Adds an instruction at the insertion point. In unreachable code it gives an undefined value.
    #[inline]
    pub(super) fn append(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        if !self.reachable {
            return self.undef(ty);
        }
        self.speculation_cost += speculation_cost(op);
        self.insert(self.here, op, ty, args)
    }

    /// Adds an instruction at the end of a block, reachable or not, and charges nothing for it.
    pub(super) fn insert(&mut self, place: Place, op: Op, ty: Type, args: &[Value]) -> Value {
        self.places.push(place);
        let inst = Inst { exact: self.exact, line: self.line, ..Inst::new(op, ty) };
        let value = self.body.push(inst, args);
        self.known_bits.infer_next(&self.body);
        if let Some(usage) = &mut self.usage {
            guess_divergence(&self.body, value, &mut usage.likely_divergent);
        }
        value
    }

    /// Adds a marker of the innermost construct, reachable or not.
    pub(super) fn append_marker(&mut self, op: Op, args: &[Value]) -> Value {
        self.speculation_cost += speculation_cost(op);
        self.insert(self.here, op, Type::Void, args)
    }

    /// All results of `inst`, which computes `op`. They are added if it is the newest instruction.
    pub(super) fn results(&mut self, inst: Value, op: Op) -> ValueList {
        if self.reachable && inst.index() + 1 < self.body.len() {
            return self.body.after(inst).take(op.result_count()).collect();
        }
        let result = |index| self.append(Op::Result(index as u8), op.result_type(index), &[inst]);
        (0..op.result_count()).map(result).collect()
    }

    pub(super) fn undef(&mut self, ty: Type) -> Value {
        if let Some(known) = self.undefs[ty as usize] {
            return known;
        }
        let value = self.insert(Place::CONSTANTS, Op::Undef, ty, &[]);
        *self.undefs[ty as usize].insert(value)
    }

    #[inline]
    pub(super) fn is_undef(&self, value: Value) -> bool {
        matches!(self.body[value].op, Op::Undef)
    }

    /// What `value` is an alias of. A trivial loop phi keeps its entry value as sole operand.
    #[inline]
    pub(super) fn resolve(&self, mut value: Value) -> Value {
        while let Inst { op: Op::Phi, operand_count: 1, .. } = self.body[value] {
            value = self.body.args(value)[0];
        }
        value
    }

    /// Whether `value` dominates the insertion point.
    #[inline]
    pub(super) fn is_available(&self, value: Value) -> bool {
        self.dominators.dominates(self.places[value].block)
    }

    /// The innermost loop around the insertion point.
    pub(super) fn current_loop(&self) -> Option<Construct> {
        self.constructs.innermost_loop(self.here.construct)
    }

    /// Whether `value` has the same innermost loop as the insertion point, or both have none.
    pub(super) fn is_in_current_loop(&self, value: Value) -> bool {
        self.constructs.innermost_loop(self.places[value].construct) == self.current_loop()
    }

    /// Moves the insertion point to a new block, with this immediate dominator.
    pub(super) fn begin_block(&mut self, dominator: Block) {
        self.here.block = self.dominators.begin_below(dominator);
    }

    /// Records that `condition` is `truth` in all that the current block dominates.
    pub(super) fn assume(&mut self, condition: Value, truth: bool) {
        self.known_conditions[condition][usize::from(truth)] = Some(self.here.block);
    }

    /// The value of `condition`, if it is a constant or a dominating branch has tested it.
    pub(super) fn known_condition(&self, condition: Value) -> Option<bool> {
        if let Some(bits) = self.body.constant(condition) {
            return Some(bits != 0);
        }
        let dominates = |block: &Option<Block>| block.is_some_and(|b| self.dominators.dominates(b));
        self.known_conditions[condition].iter().position(dominates).map(|truth| truth == 1)
    }
}

/// Roughly how many machine instructions it wastes to run `op` where it is not wanted.
#[inline]
fn speculation_cost(op: Op) -> u64 {
    use Alu::*;
    match op {
        Op::Alu(FNeg | FAbs | FSaturate | Truncate) | Op::Result(_) => 0,
        Op::Alu(UDiv | URem | SDiv | SRem | SMod) => 16,
        Op::Alu(FDiv | FRcp | FRsq | FSqrt | FExp2 | FLog2 | FSinTurns | FCosTurns) => 2,
        Op::Alu(_) | Op::MultiAlu(_) | Op::Dot(_) | Op::Widen(_) | Op::Narrow(_) => 1,
        // Each construct that keeps its markers is charged when it ends.
        Op::If(_) | Op::Else | Op::Scope | Op::Loop(_) | Op::Exit(_) => 0,
        _ => UNSPECULATABLE,
    }
}
