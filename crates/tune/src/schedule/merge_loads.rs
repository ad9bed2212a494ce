//! Merges adjacent scalar loads of consecutive words into wider ones, as LLVM's load/store
//! optimizer does.
//!
//! ```text
//! %a:s4 = s_load_dwordx4 %set              %t:s8 = s_load_dwordx8 %set
//! %b:s4 = s_load_dwordx4 %set + 16    ->   %a:s4, %b:s4 = p_split %t
//! ```
//!
//! Under [`Quirk::ScalarLoadOverrun`], loads through a buffer descriptor stay as they are. In a robust
//! shader the later words may be out of range.

use lanefold_cfg::{Block, Function};
use lanefold_ir::{Access, Bank, Inst, Memory, Pseudo, RegClass, Source};
use lanefold_isa::Opcode::{self, *};
use lanefold_isa::Quirk;

use crate::edit::remove_all;

const DWORD_BYTES: i64 = 4;
/// The family of the loads that go through a buffer descriptor.
const BUFFER_LOADS: usize = 1;
/// The loads of each family, of 1, 2, 4, 8 and 16 registers.
const FAMILIES: [[Opcode; 5]; 2] = [
    [s_load_dword, s_load_dwordx2, s_load_dwordx4, s_load_dwordx8, s_load_dwordx16],
    [
        s_buffer_load_dword,
        s_buffer_load_dwordx2,
        s_buffer_load_dwordx4,
        s_buffer_load_dwordx8,
        s_buffer_load_dwordx16,
    ],
];

pub(super) fn run(function: &mut Function, block: Block) {
    let may_overrun = function.target().has(Quirk::ScalarLoadOverrun);
    let may_widen = |load: &Load| !(may_overrun && load.family == BUFFER_LOADS);
    let share_address = |a: &Inst, b: &Inst| {
        let a = Load::of(a).filter(may_widen);
        a.is_some_and(|a| Load::of(b).is_some_and(|b| a.address == b.address))
    };
    let mut edits = Vec::new();
    let mut insts = std::mem::take(function[block].insts_mut());
    let mut start = 0;
    for clause in insts.chunk_by(share_address) {
        if clause.len() > 1 {
            edits.extend(merge(function, clause).map(|it| (start..start + clause.len(), it)));
        }
        start += clause.len();
    }
    // There is a split for each load that replaces two or more, so nothing gets longer.
    let mut dead = Vec::new();
    for (mut indices, merged) in edits {
        merged.into_iter().zip(&mut indices).for_each(|(inst, index)| insts[index] = inst);
        dead.extend(indices);
    }
    remove_all(&mut insts, &dead);
    *function[block].insts_mut() = insts;
}

/// A load of memory that does not change, at a fixed offset from its operands.
#[derive(Clone, Copy)]
struct Load {
    family: usize,
    address: [Source; 2],
    memory: Memory,
    result: RegClass,
}

impl Load {
    #[inline]
    fn of(inst: &Inst) -> Option<Self> {
        let memory = inst.detail().memory().filter(|it| it.access.contains(Access::CONSTANT))?;
        let family = FAMILIES.iter().position(|family| family.iter().any(|&it| inst.is(it)))?;
        let (&[result], &[base, index]) = (inst.defs(), inst.operands()) else { return None };
        let address = [base.source(), index.source()];
        (!result.is_fixed()).then_some(Self { family, address, memory, result: result.class() })
    }

    /// Whether this reads what `first` would, were it `dwords` further on.
    fn continues(self, first: Self, dwords: u32) -> bool {
        self.family == first.family
            && self.memory.offset(0) == first.memory.offset(0)
            && i64::from(self.memory.offset) - i64::from(first.memory.offset)
                == i64::from(dwords) * DWORD_BYTES
            && dwords.is_multiple_of(self.result.alignment())
    }
}

/// Fewer loads that do the work of `clause`, and then their splits.
fn merge(function: &mut Function, clause: &[Inst]) -> Option<Vec<Inst>> {
    let mut loads = clause.to_vec();
    loads.sort_by_key(|load| load.detail().memory().map(|it| it.offset));
    let (mut merged, mut splits, mut rest) = (Vec::new(), Vec::new(), &loads[..]);
    while let Some(first) = rest.first() {
        let mut load = first.clone();
        let (count, wide) = longest_run(rest).unzip();
        let parts = rest.split_off(..count.unwrap_or(1)).unwrap_or_default();
        if let Some((opcode, class)) = wide {
            let whole = function.new_def(class);
            let parts = Vec::from_iter(parts.iter().map(|part| part.defs()[0]));
            splits.push(Inst::new(Pseudo::Split, &parts, &[whole.operand()]));
            load.set_op(opcode);
            load.defs_mut()[0] = whole;
        }
        merged.push(load);
    }
    (!splits.is_empty()).then(|| merged.into_iter().chain(splits).collect())
}

/// How many of the first loads one wider load can replace, and that load's opcode and class.
fn longest_run(loads: &[Inst]) -> Option<(usize, (Opcode, RegClass))> {
    let first = Load::of(loads.first()?)?;
    let (mut dwords, mut longest) = (first.result.registers(), None);
    for (count, load) in (2..).zip(loads[1..].iter().map_while(Load::of)) {
        if !load.continues(first, dwords) {
            break;
        }
        dwords += load.result.registers();
        let Some(&opcode) = FAMILIES[first.family].get(dwords.ilog2() as usize) else { break };
        if dwords.is_power_of_two() {
            longest = Some((count, (opcode, RegClass::new(Bank::Scalar, dwords))));
        }
    }
    longest
}
