//! What is known about each machine value defined so far, like ACO's `ssa_info`.
//!
//! A *region* is a branch of an `if`, or the body of a scope or a loop. Whatever was defined in a
//! region that is still open dominates the current instruction, and was computed for all the lanes
//! that are active here. So it can be used again, and so can the operands that it was computed
//! from.

use lanefold_entity::SideTable;
use lanefold_hir::Alu;
use lanefold_ir::{Operand, RegClass, Select, Value};

/// A copy older than this many values is made afresh, as reusing it would lengthen its live range.
const MAX_COPY_AGE: usize = 256;
const CONSTANT_CACHE_SLOTS: usize = 64;

/// The integer operation that defines a value.
#[derive(Clone, Copy)]
pub(super) struct DefiningOp {
    pub(super) op: Alu,
    pub(super) a: Operand,
    pub(super) b: Operand,
}

/// A byte or half of a register, extended to 32 bits.
#[derive(Clone, Copy)]
pub(crate) struct Extract {
    pub(crate) source: Operand,
    pub(crate) select: Select,
    pub(crate) signed: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Region(u32);

/// A fact that is valid while its region is open.
#[derive(Clone, Copy)]
struct InRegion<T>(T, Region);

#[derive(Clone, Copy, Default)]
struct ValueInfo {
    /// The complement of an upper bound, so that the default bounds nothing.
    inverted_upper_bound: u32,
    has_multiple_uses: bool,
    /// The value in another class: mostly, in the other bank.
    copy: Option<InRegion<(Value, RegClass)>>,
    /// Where its dwords start in `dword_pool`.
    dwords: Option<InRegion<u32>>,
    /// The vector of which it is an even dword, by a split.
    split_from: Option<Value>,
    /// The last constant that was added to it, and the sum.
    sum: Option<InRegion<(u32, Value)>>,
    defining_op: Option<InRegion<DefiningOp>>,
    extract: Option<Extract>,
    /// The index of its defining instruction in its block.
    position: Option<u32>,
}

pub(super) struct ValueInfoTable {
    infos: SideTable<Value, ValueInfo>,
    dword_pool: Vec<Operand>,
    /// A direct-mapped cache of constants, with their copies in registers.
    constant_copies: [Option<InRegion<(Operand, Operand)>>; CONSTANT_CACHE_SLOTS],
    /// Whether each region is still open.
    is_open: Vec<bool>,
    outer_regions: Vec<Region>,
    region: Region,
    value_count: usize,
}

impl ValueInfoTable {
    pub(super) fn new(expected_values: usize) -> Self {
        Self {
            infos: SideTable::with_len(expected_values),
            dword_pool: Vec::new(),
            constant_copies: [None; CONSTANT_CACHE_SLOTS],
            is_open: vec![true],
            outer_regions: Vec::new(),
            region: Region(0),
            value_count: 0,
        }
    }

    pub(super) fn count_value(&mut self) {
        self.value_count += 1;
    }

    pub(super) fn open_region(&mut self) {
        self.outer_regions.push(self.region);
        self.region = Region(self.is_open.len() as u32);
        self.is_open.push(true);
    }

    pub(super) fn close_region(&mut self) {
        self.is_open[self.region.0 as usize] = false;
        self.region = self.outer_regions.pop().expect("regions are closed as they were opened");
    }

    pub(super) fn upper_bound(&self, value: Value) -> u32 {
        !self.infos[value].inverted_upper_bound
    }

    /// Keeps the lower of this bound and the known one.
    pub(super) fn set_upper_bound(&mut self, value: Value, bound: u32) {
        let inverted = &mut self.infos[value].inverted_upper_bound;
        *inverted = (*inverted).max(!bound);
    }

    pub(super) fn mark_multiple_uses(&mut self, value: Value) {
        self.infos[value].has_multiple_uses = true;
    }

    pub(super) fn has_multiple_uses(&self, operand: Operand) -> bool {
        operand.value().is_some_and(|value| self.infos[value].has_multiple_uses)
    }

    pub(super) fn set_copy(&mut self, original: Operand, copy: Operand) {
        let region = self.region;
        match original.value() {
            Some(value) => {
                self.infos[value].copy = copy.value().map(|it| InRegion((it, copy.class()), region))
            }
            None => {
                let slot = constant_slot(original, copy.class());
                self.constant_copies[slot] = Some(InRegion((original, copy), region));
            }
        }
    }

    pub(super) fn copy(&self, original: Operand, class: RegClass) -> Option<Operand> {
        let copy = match original.value() {
            Some(value) => {
                let (copy, _) =
                    self.if_region_open(self.infos[value].copy).filter(|it| it.1 == class)?;
                Operand::new(copy, class)
            }
            None => {
                let (constant, copy) =
                    self.if_region_open(self.constant_copies[constant_slot(original, class)])?;
                (constant == original && copy.class() == class).then_some(copy)?
            }
        };
        (self.value_count - copy.value()?.index() < MAX_COPY_AGE).then_some(copy)
    }

    pub(super) fn set_dwords(&mut self, vector: Operand, dwords: &[Operand]) {
        let start = InRegion(self.dword_pool.len() as u32, self.region);
        self.dword_pool.extend_from_slice(dwords);
        self.update(vector, |info| info.dwords = Some(start));
    }

    pub(super) fn dwords(&self, vector: Operand) -> Option<&[Operand]> {
        let start = self.if_region_open(self.infos[vector.value()?].dwords)? as usize;
        self.dword_pool.get(start..start + vector.class().registers() as usize)
    }

    pub(super) fn set_split(&mut self, vector: Operand, dwords: &[Operand]) {
        self.set_dwords(vector, dwords);
        for &dword in dwords.iter().step_by(2) {
            self.update(dword, |info| info.split_from = vector.value());
        }
    }

    /// The vector that was split into just these dwords.
    pub(super) fn split_from(
        &self,
        dwords: &[Operand],
        class_of: impl Fn(Value) -> RegClass,
    ) -> Option<Operand> {
        let vector = self.vector_of(dwords[0], class_of)?;
        (self.dwords(vector)? == dwords).then_some(vector)
    }

    /// The vector that was split into this, as an even one of its dwords.
    pub(super) fn vector_of(
        &self,
        dword: Operand,
        class_of: impl Fn(Value) -> RegClass,
    ) -> Option<Operand> {
        self.infos[dword.value()?].split_from.map(|vector| Operand::new(vector, class_of(vector)))
    }

    pub(super) fn set_sum(&mut self, base: Operand, addend: u32, sum: Operand) {
        let sum = sum.value().map(|sum| InRegion((addend, sum), self.region));
        self.update(base, |info| info.sum = sum);
    }

    pub(super) fn sum(&self, base: Operand, addend: u32) -> Option<Operand> {
        let (known, sum) = self.if_region_open(self.infos[base.value()?].sum)?;
        (known == addend).then(|| Operand::new(sum, base.class()))
    }

    pub(super) fn set_defining_op(&mut self, result: Operand, op: DefiningOp) {
        let op = InRegion(op, self.region);
        self.update(result, |info| info.defining_op = Some(op));
    }

    pub(super) fn defining_op(&self, operand: Operand) -> Option<DefiningOp> {
        self.if_region_open(self.infos[operand.value()?].defining_op)
    }

    /// An extract is in the same bank as its source, and so is valid wherever the source is.
    pub(super) fn set_extract(&mut self, result: Operand, extract: Extract) {
        self.update(result, |info| info.extract = Some(extract));
    }

    pub(super) fn extract(&self, operand: Operand) -> Option<Extract> {
        self.infos[operand.value()?].extract
    }

    pub(super) fn set_position(&mut self, result: Operand, position: usize) {
        self.update(result, |info| info.position = Some(position as u32));
    }

    pub(super) fn position(&self, operand: Operand) -> Option<usize> {
        self.infos[operand.value()?].position.map(|position| position as usize)
    }

    fn update(&mut self, operand: Operand, change: impl FnOnce(&mut ValueInfo)) {
        if let Some(value) = operand.value() {
            change(&mut self.infos[value]);
        }
    }

    fn if_region_open<T>(&self, fact: Option<InRegion<T>>) -> Option<T> {
        fact.filter(|InRegion(_, region)| self.is_open[region.0 as usize]).map(|it| it.0)
    }
}

fn constant_slot(constant: Operand, class: RegClass) -> usize {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let bits = constant.bits().unwrap_or_default().wrapping_add(class.is_scalar().into());
    (bits.wrapping_mul(GOLDEN_RATIO) >> (u64::BITS - CONSTANT_CACHE_SLOTS.ilog2())) as usize
}
