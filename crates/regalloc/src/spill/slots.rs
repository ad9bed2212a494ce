//! Spill slots: spills the values that are reloaded, and assigns each a slot.
//!
//! A slot's live range goes from the value's first spill to its last reload, in program order and
//! out to the end of any loop that repeats the reload but not the spill. Slots whose ranges do not
//! interfere are reused by size.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use lanefold_cfg::{Block, BlockData, Function, Graph};
use lanefold_entity::{BitSet, SideTable};
use lanefold_ir::{Bank, Inst, Operand, Pseudo, Reg, RegClass, Value};
use smallvec::{SmallVec, smallvec};

use crate::limits::Budget;

/// An instruction's block and its index there.
type Position = (Block, usize);

/// The operands of a spill or reload that say where its value is kept.
type Address = SmallVec<[Operand; 3]>;

pub(super) fn run(
    function: &mut Function,
    reloaded: &BitSet<Value>,
    bank: Bank,
    budget: &mut Budget,
) {
    for block in function.blocks() {
        add_spills(&mut function[block], reloaded, bank);
    }
    let ranges = slot_ranges(function, reloaded);
    let addresses = match bank {
        Bank::Scalar => place_in_lanes(function, &ranges, budget),
        Bank::Vector => {
            place_in_accumulators_or_scratch(function, &ranges, budget.spare_accumulators())
        }
        _ => place_in_accumulators_or_scratch(function, &ranges, 0..0),
    };
    for block in function.blocks() {
        for inst in function[block].insts_mut() {
            let address = spilled_value(inst).map_or(&[][..], |value| &addresses[value]);
            address.iter().for_each(|&operand| inst.push_operand(operand));
        }
    }
}

/// The value that `inst` spills or reloads.
fn spilled_value(inst: &Inst) -> Option<Value> {
    match inst.pseudo()? {
        Pseudo::Spill => inst.operands()[0].value(),
        Pseudo::Reload => inst.defs()[0].value(),
        _ => None,
    }
}

fn add_spills(block: &mut BlockData, reloaded: &BitSet<Value>, bank: Bank) {
    let insts = block.insts();
    let earliest = match bank {
        Bank::Scalar => block.phis().len(),
        // A shader may have to set exec up before its input VGPRs can be spilled.
        _ => {
            let needs_exec = |inst: &Inst| !inst.is(Pseudo::Start) && inst.needs_exec_mask();
            block
                .logical_range()
                .find(|&index| needs_exec(&insts[index]))
                .unwrap_or(block.logical_range().end)
        }
    };
    let mut spills = Vec::new();
    for (index, inst) in insts.iter().enumerate().filter(|(_, inst)| !inst.is(Pseudo::Reload)) {
        for def in
            inst.defs().iter().filter(|def| def.value().is_some_and(|it| reloaded.contains(it)))
        {
            spills.push((earliest.max(index + 1), Inst::new(Pseudo::Spill, &[], &[def.operand()])));
        }
    }
    block.insert_all(spills);
}

/// The live range of a value's spill slot.
struct SlotRange {
    value: Value,
    size: u32,
    start: Position,
    end: Position,
}

/// The slot range of each value, in the order in which they begin.
fn slot_ranges(function: &Function, reloaded: &BitSet<Value>) -> Vec<SlotRange> {
    let mut ranges = Vec::new();
    let mut indices = SideTable::<Value, Option<usize>>::new();
    // The headers and latches of the loops around the current block, outermost first.
    let mut loops: Vec<(Block, Block)> = Vec::new();
    for block in function.blocks() {
        while loops.pop_if(|(_, latch)| *latch < block).is_some() {}
        let back_edges =
            function[block].predecessors(Graph::Linear).iter().filter(|&&it| it >= block);
        loops.extend(back_edges.map(|&latch| (block, latch)));
        for (index, inst) in function[block].insts().iter().enumerate() {
            let Some(value) = spilled_value(inst).filter(|&it| reloaded.contains(it)) else {
                continue;
            };
            let here = (block, index);
            let entry = *indices[value].get_or_insert_with(|| {
                let size = function.class(value).registers();
                ranges.push(SlotRange { value, size, start: here, end: here });
                ranges.len() - 1
            });
            let range = &mut ranges[entry];
            let repeating =
                loops.get(loops.partition_point(|&(header, _)| header <= range.start.0));
            let end = repeating.map_or(here, |&(_, latch)| (latch, usize::MAX));
            range.end = range.end.max(end);
        }
    }
    ranges
}

/// Gives each range a slot, which `new_slot` makes for a size whenever none is free.
fn assign(
    function: &Function,
    ranges: &[SlotRange],
    mut new_slot: impl FnMut(u32) -> Address,
) -> SideTable<Value, Address> {
    let mut addresses = SideTable::<Value, Address>::with_len(function.value_count());
    let mut taken: Vec<BinaryHeap<Reverse<(Position, Value)>>> =
        vec![BinaryHeap::new(); RegClass::MAX_REGISTERS as usize + 1];
    for range in ranges {
        let taken = &mut taken[range.size as usize];
        addresses[range.value] = match taken.peek() {
            Some(&Reverse((end, previous))) if end < range.start => {
                taken.pop();
                addresses[previous].clone()
            }
            _ => new_slot(range.size),
        };
        taken.push(Reverse((range.end, range.value)));
    }
    addresses
}

fn place_in_accumulators_or_scratch(
    function: &mut Function,
    ranges: &[SlotRange],
    spare: Range<u32>,
) -> SideTable<Value, Address> {
    let (mut end, mut next) = (function.resources().scratch_bytes, spare.start);
    let addresses = assign(function, ranges, |size| {
        if next + size > spare.end {
            return smallvec![take_scratch(&mut end, size)];
        }
        next += size;
        smallvec![Operand::register(Reg::agpr(next - size), RegClass::new(Bank::Accumulator, 1))]
    });
    let resources = function.resources_mut();
    resources.scratch_bytes = end;
    resources.spilled_vgprs += ranges.iter().map(|range| range.size).sum::<u32>();
    if next > spare.start {
        resources.accumulators = next;
    }
    addresses
}

/// Places SGPR spills in the lanes of linear VGPRs. Once those run out, the last serves to stage
/// the other spills on their way to scratch.
fn place_in_lanes(
    function: &mut Function,
    ranges: &[SlotRange],
    budget: &mut Budget,
) -> SideTable<Value, Address> {
    let lanes = function.wave().lanes();
    let vgpr = |index| Operand::register(Reg::vgpr(index), RegClass::W1);
    let place = |linear_vgprs: u32| {
        let (mut next, mut end) = (0, function.resources().scratch_bytes);
        let addresses = assign(function, ranges, |size| {
            let first: u32 =
                if next % lanes + size > lanes { u32::next_multiple_of(next, lanes) } else { next };
            if first / lanes >= linear_vgprs {
                return smallvec![
                    vgpr(linear_vgprs),
                    Operand::constant(0),
                    take_scratch(&mut end, 1)
                ];
            }
            next = first + size;
            smallvec![vgpr(first / lanes), Operand::constant(first % lanes)]
        });
        (addresses, next.div_ceil(lanes), end)
    };
    let max_vgprs = budget.max_sgpr_spill_vgprs();
    let (mut addresses, mut vgprs, mut end) = place(max_vgprs);
    if end > function.resources().scratch_bytes {
        (addresses, _, end) = place(max_vgprs - 1);
        (vgprs, budget.spills_to_scratch) = (max_vgprs, true);
    }
    budget.extra_vgprs += vgprs;
    let resources = function.resources_mut();
    resources.scratch_bytes = end;
    resources.spilled_sgprs = ranges.iter().map(|range| range.size).sum();
    addresses
}

/// Takes `dwords` dwords of each lane's scratch from `end` on, and returns their offset.
fn take_scratch(end: &mut u32, dwords: u32) -> Operand {
    let offset = end.next_multiple_of(4);
    *end = offset + dwords * 4;
    Operand::constant(offset)
}
