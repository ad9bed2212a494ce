//! Spills and reloads, and the prologue that makes scratch memory usable.
//!
//! Scalar registers are spilled to lanes of a vector register, and vector registers to scratch.
//! Neither may disturb SCC or vcc. What addressing scratch takes lives in SGPRs above those that
//! the allocator has used, where it has left room.

use lanefold_cfg::Function;
use lanefold_ir::{Access, Def, Inst, Memory, Operand, Pseudo, Reg, RegClass, RegRange, Storage};
use lanefold_isa::{Feature, HwReg, Opcode, Register};
use lanefold_object::{Interface, UserData};

use super::writer::{Writer, dword, immediate};
use crate::error::Error;

const DWORD_BYTES: u32 = 4;
const LOADS: [Opcode; 4] = [
    Opcode::scratch_load_dword,
    Opcode::scratch_load_dwordx2,
    Opcode::scratch_load_dwordx3,
    Opcode::scratch_load_dwordx4,
];
const STORES: [Opcode; 4] = [
    Opcode::scratch_store_dword,
    Opcode::scratch_store_dwordx2,
    Opcode::scratch_store_dwordx3,
    Opcode::scratch_store_dwordx4,
];

/// The SGPRs through which spills reach scratch.
pub(super) struct Scratch {
    /// Before GFX9, a descriptor whose base is the wave's own scratch.
    descriptor: Option<RegRange>,
    /// Zero, where scratch instructions cannot do without an address.
    zero: Option<RegRange>,
    /// Takes the part of an offset that does not fit in the instruction.
    large_offset: RegRange,
    /// How many SGPRs are in use, with these.
    sgprs: u32,
}

fn sgprs(first: u32, class: RegClass) -> RegRange {
    RegRange::new(Reg::sgpr(first), class)
}

impl Scratch {
    pub(super) fn set_up(
        out: &mut Writer,
        function: &Function,
        interface: &Interface,
    ) -> Result<Self, Error> {
        let (target, resources) = (out.target, function.resources());
        let has_scratch = resources.scratch_bytes > 0;
        let wave_offset = interface.scratch_offset_sgpr(target).filter(|_| has_scratch);
        let used = resources.sgprs.max(interface.launch_sgprs(target, has_scratch));
        let mut scratch = Self {
            descriptor: None,
            zero: None,
            large_offset: sgprs(used, RegClass::S1),
            sgprs: used,
        };

        let spills_vectors = |inst: &Inst| inst.is(Pseudo::Spill) && inst.operands().len() == 2;
        if has_scratch && function.insts().any(spills_vectors) {
            scratch.sgprs += 1;
            if !target.has(Feature::GlobalAndScratch) {
                let first = used.next_multiple_of(4);
                let large_offset = if first > used { used } else { first + 4 };
                scratch.descriptor = Some(sgprs(first, RegClass::S4));
                scratch.large_offset = sgprs(large_offset, RegClass::S1);
                scratch.sgprs = (first + 4).max(large_offset + 1);
            } else if !target.has(Feature::ScratchOffsetOnly) {
                scratch.zero = Some(sgprs(used + 1, RegClass::S1));
                scratch.sgprs += 1;
            }
            debug_assert!(
                scratch.sgprs <= used.next_multiple_of(2) + Pseudo::spill_address_sgprs(target)
            );
            if scratch.sgprs > target.addressable_sgprs() {
                return Err(Error::NoRoomForScratch);
            }
        }
        if let Some(wave_offset) = wave_offset {
            scratch
                .prologue(out, interface, sgprs(wave_offset, RegClass::S1))
                .ok_or(Error::NoScratchInput)?;
        }
        Ok(scratch)
    }

    pub(super) fn sgprs(&self) -> u32 {
        self.sgprs
    }

    fn prologue(
        &self,
        out: &mut Writer,
        interface: &Interface,
        wave_offset: RegRange,
    ) -> Option<()> {
        let add_wave_offset = |out: &mut Writer, sum: RegRange, base: RegRange| {
            out.op(
                Opcode::s_add_u32,
                &[dword(sum, 0).into(), Def::SCC],
                &[dword(base, 0).into(), wave_offset.into()],
            );
            let operands = [dword(base, 1).into(), Operand::constant(0), Operand::SCC];
            out.op(Opcode::s_addc_u32, &[dword(sum, 1).into(), Def::SCC], &operands);
        };
        if let Some(descriptor) = self.descriptor {
            let given = sgprs(interface.user_sgpr(UserData::ScratchDescriptor)?, RegClass::S4);
            add_wave_offset(out, descriptor, given);
            let format = |tuple: RegRange| RegRange::new(tuple.reg().plus(2), RegClass::S2);
            out.op(Opcode::s_mov_b64, &[format(descriptor).into()], &[format(given).into()]);
        } else if out.target.has(Feature::GlobalAndScratch) {
            let address = sgprs(interface.user_sgpr(UserData::ScratchAddress)?, RegClass::S2);
            if out.target.has(Feature::FlatScratchPair) {
                let flat_scratch = Reg::new(Register::FLAT_SCRATCH.code().into());
                add_wave_offset(out, RegRange::new(flat_scratch, RegClass::S2), address);
            } else {
                add_wave_offset(out, address, address);
                for (index, register) in (0..).zip([HwReg::FLAT_SCRATCH_LO, HwReg::FLAT_SCRATCH_HI])
                {
                    out.op(
                        Opcode::s_setreg_b32,
                        &[],
                        &[immediate(register), dword(address, index).into()],
                    );
                }
            }
        }
        if let Some(zero) = self.zero {
            out.op(Opcode::s_mov_b32, &[zero.into()], &[Operand::constant(0)]);
        }
        Some(())
    }

    pub(super) fn spill(&self, out: &mut Writer, inst: &Inst) {
        let range = |index: usize| inst.operands().get(index).and_then(|it| it.reg_range());
        match (range(0), range(1), position(inst)) {
            (Some(value), None, Some(offset)) => self.transfer(out, value, offset, Access::WRITE),
            (Some(value), Some(lanes), Some(first)) => {
                for index in 0..value.class().registers() {
                    out.write_lane(lanes, first.saturating_add(index), dword(value, index));
                }
            }
            _ => out.refuse(inst, "it needs a register and a position"),
        }
    }

    pub(super) fn reload(&self, out: &mut Writer, inst: &Inst) {
        let value = inst.defs().first().and_then(|it| it.reg_range());
        match (value, inst.operands().first().and_then(|it| it.reg_range()), position(inst)) {
            (Some(value), None, Some(offset)) => self.transfer(out, value, offset, Access::READ),
            (Some(value), Some(lanes), Some(first)) => {
                for index in 0..value.class().registers() {
                    out.read_lane(dword(value, index), lanes, first.saturating_add(index));
                }
            }
            _ => out.refuse(inst, "it needs a register and a position"),
        }
    }

    /// Moves vector registers to or from scratch. A swizzled buffer takes a register at a time.
    fn transfer(&self, out: &mut Writer, value: RegRange, offset: u32, access: Access) {
        let is_store = access == Access::WRITE;
        let (step, offsets) = match self.descriptor {
            Some(_) => (1, out.target.buffer_offsets()),
            None => (LOADS.len(), out.target.scratch_offsets()),
        };
        let off = Operand::undefined(RegClass::V1);
        for first in (0..value.class().registers()).step_by(step) {
            let count = (value.class().registers() - first).min(step as u32);
            let chunk =
                RegRange::new(value.reg().plus(first), RegClass::new(value.class().bank(), count));
            let offset = offset.wrapping_add(first * DWORD_BYTES);
            let immediate_offset = offset % (*offsets.end() as u32 + 1);
            let base = self.base(out, offset - immediate_offset);
            let inst = match (self.descriptor, is_store) {
                (Some(buffer), true) => Inst::new(
                    Opcode::buffer_store_dword,
                    &[],
                    &[chunk.into(), off, buffer.into(), base],
                ),
                (Some(buffer), false) => Inst::new(
                    Opcode::buffer_load_dword,
                    &[chunk.into()],
                    &[off, buffer.into(), base],
                ),
                (None, true) => {
                    Inst::new(STORES[count as usize - 1], &[], &[off, chunk.into(), base])
                }
                (None, false) => {
                    Inst::new(LOADS[count as usize - 1], &[chunk.into()], &[off, base])
                }
            };
            out.push(
                &inst.with(
                    Memory::default()
                        .offset(immediate_offset as i32)
                        .storage(Storage::SPILL)
                        .access(access),
                ),
            );
        }
    }

    /// The scalar address of a lane's byte `offset`.
    fn base(&self, out: &mut Writer, offset: u32) -> Operand {
        if offset == 0 {
            return self.zero.map_or(Operand::undefined(RegClass::S1), Operand::from);
        }
        // A buffer adds its scalar offset after swizzling, so that counts the bytes of all lanes.
        let scale = if self.descriptor.is_some() { out.wave.lanes() } else { 1 };
        out.op(
            Opcode::s_mov_b32,
            &[self.large_offset.into()],
            &[Operand::constant(offset.wrapping_mul(scale))],
        );
        self.large_offset.into()
    }
}

/// The byte offset or the first lane of a spill or a reload.
fn position(inst: &Inst) -> Option<u32> {
    inst.operands().last()?.bits().map(|bits| bits as u32)
}
