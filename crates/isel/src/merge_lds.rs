//! Merges pairs of LDS accesses into `ds_read2` and `ds_write2`.
//!
//! One instruction can reach two addresses at small multiples of its element's size from one base,
//! or at multiples of 64 times that. Two loads become one at the first of them, and two stores at
//! the second:
//!
//! ```text
//! %1 = ds_read_b32 %0 offset:8          %3 = ds_read2_b32 %0 offset0:2 offset1:17
//! %2 = ds_read_b32 %0 offset:68    =>   %1, %2 = p_split %3
//! ```

use lanefold_cfg::{Block, Function};
use lanefold_ir::{Access, Bank, Inst, Memory, Operand, Pseudo, RegClass, Storage};
use lanefold_isa::Opcode::{self, *};
use lanefold_isa::Quirk;

/// How many instructions apart two accesses may be. Merging them lengthens a live range.
const MAX_DISTANCE: usize = 48;
const ST64_STRIDE: u32 = 64;

/// An access with one address, which could be merged.
#[derive(Clone, Copy)]
struct LdsAccess {
    position: usize,
    opcode: Opcode,
    address: Operand,
    offset: u32,
    bytes: u32,
}

pub(crate) fn run(function: &mut Function) {
    if function.resources().lds_bytes > 0 && !function.target().has(Quirk::LdsNegativeBase) {
        function.blocks().for_each(|block| merge_in_block(function, block));
    }
}

fn merge_in_block(function: &mut Function, block: Block) {
    let (mut candidates, mut splits, mut removed) =
        (Vec::<LdsAccess>::new(), Vec::new(), Vec::new());
    for position in 0..function[block].insts().len() {
        let inst = &function[block].insts()[position];
        if !inst.storage().contains(Storage::SHARED) && !inst.is(Pseudo::Barrier) {
            continue;
        }
        let current = LdsAccess::of(inst, position);
        let only_reads = inst.access() == Access::READ;
        candidates.retain(|earlier| {
            let independent = current.is_some_and(|it| it.is_disjoint_from(earlier));
            position - earlier.position <= MAX_DISTANCE
                && if earlier.is_load() { only_reads } else { independent }
        });
        let Some(second) = current else { continue };
        let try_merge =
            |(index, first): (usize, &LdsAccess)| Some((index, first.merge_with(&second)?));
        let Some((index, (opcode, offsets))) = candidates.iter().enumerate().find_map(try_merge)
        else {
            candidates.push(second);
            continue;
        };
        let first = candidates.remove(index);
        let [kept, other] = if first.is_load() { [first, second] } else { [second, first] };
        let [a, b] = [first, second].map(|it| function[block].insts()[it.position].clone());
        let detail = a.detail().memory().unwrap_or_default();
        let detail = detail.offset(offsets[0].into()).offset1(offsets[1]);
        let mut merged = if first.is_load() {
            let result = function.new_def(RegClass::with_bytes(Bank::Vector, 2 * first.bytes));
            let split = Inst::new(Pseudo::Split, &[a.defs()[0], b.defs()[0]], &[result.operand()]);
            splits.push((kept.position, split));
            Inst::new(opcode, &[result], a.operands())
        } else {
            let mut stores = Inst::new(opcode, &[], &a.operands()[..2]);
            b.operands()[1..].iter().for_each(|&operand| stores.push_operand(operand));
            stores
        };
        merged.set_line(a.line());
        function[block].insts_mut()[kept.position] = merged.with(detail);
        removed.push(other.position);
    }
    if !removed.is_empty() {
        rewrite(function[block].insts_mut(), splits, removed);
    }
}

/// Puts each split after its position, and drops the instructions at the `removed` ones.
fn rewrite(insts: &mut Vec<Inst>, mut splits: Vec<(usize, Inst)>, mut removed: Vec<usize>) {
    splits.sort_unstable_by_key(|&(position, _)| position);
    removed.sort_unstable();
    let (mut splits, mut removed) = (splits.into_iter().peekable(), removed.into_iter().peekable());
    let old = std::mem::replace(insts, Vec::with_capacity(insts.len()));
    for (position, inst) in old.into_iter().enumerate() {
        if removed.next_if_eq(&position).is_none() {
            insts.push(inst);
        }
        insts.extend(splits.next_if(|&(at, _)| at == position).map(|(_, split)| split));
    }
}

impl LdsAccess {
    fn of(inst: &Inst, position: usize) -> Option<Self> {
        let opcode = inst.opcode()?;
        let bytes = match opcode {
            ds_read_b32 | ds_write_b32 => 4,
            ds_read_b64 | ds_write_b64 => 8,
            _ => return None,
        };
        let Memory { offset, access, .. } = inst.detail().memory()?;
        let (address, offset) = (inst.operands()[0], offset as u32);
        (access == Access::READ || access == Access::WRITE).then_some(Self {
            position,
            opcode,
            address,
            offset,
            bytes,
        })
    }

    fn is_load(&self) -> bool {
        matches!(self.opcode, ds_read_b32 | ds_read_b64)
    }

    /// Whether no lane's own two accesses touch the same byte. Between lanes, only a barrier
    /// orders.
    fn is_disjoint_from(&self, other: &Self) -> bool {
        self.address == other.address
            && (self.offset + self.bytes <= other.offset
                || other.offset + other.bytes <= self.offset)
    }

    /// The instruction that does both, and its two offsets.
    fn merge_with(&self, second: &Self) -> Option<(Opcode, [u8; 2])> {
        let (plain, st64) = match self.opcode {
            _ if (self.opcode, self.address) != (second.opcode, second.address) => return None,
            ds_read_b32 => (ds_read2_b32, ds_read2st64_b32),
            ds_read_b64 => (ds_read2_b64, ds_read2st64_b64),
            ds_write_b32 => (ds_write2_b32, ds_write2st64_b32),
            _ => (ds_write2_b64, ds_write2st64_b64),
        };
        [(plain, self.bytes), (st64, self.bytes * ST64_STRIDE)].into_iter().find_map(
            |(opcode, unit)| {
                let encode = |it: &Self| {
                    u8::try_from(it.offset / unit).ok().filter(|_| it.offset.is_multiple_of(unit))
                };
                Some((opcode, [encode(self)?, encode(second)?]))
            },
        )
    }
}
