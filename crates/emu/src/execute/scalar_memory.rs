//! Loads and stores through the scalar cache.

use std::sync::atomic::AtomicU32;

use lanefold_isa::descriptor::BufferDescriptor;
use lanefold_isa::{Feature, Instruction, Isa, Modifier, Quirk, Role};

use super::machine::Machine;
use super::memory_op::AccessSize;
use crate::fault::{Violation, check_hazard};
use crate::memory::Unit;
use crate::operand::{Value, position, register};
use crate::wave::special;

pub(crate) struct ScalarMemory {
    shape: AccessSize,
    stores: bool,
    /// The base is a descriptor, not an address.
    through_buffer: bool,
    /// It goes past the scalar cache.
    is_coherent: bool,
    data: usize,
    base: usize,
    register_offset: Value,
    constant_offset: i64,
}

impl ScalarMemory {
    pub(super) fn new(isa: Isa, instruction: &Instruction) -> Option<Self> {
        let name = instruction.opcode().name().strip_prefix("s_")?;
        let (op_name, shape) = name.trim_start_matches("buffer_").split_once('_')?;
        let offset = instruction.modifier(Modifier::Offset);
        let counts_dwords = !isa.target().has(Feature::ScalarByteOffsets);
        Some(Self {
            shape: AccessSize::from_name(shape).filter(|_| matches!(op_name, "load" | "store"))?,
            stores: op_name == "store",
            through_buffer: name.starts_with("buffer_"),
            is_coherent: instruction.has(Modifier::Glc) || instruction.has(Modifier::Scope),
            data: position(instruction.operands().next()?.register()?),
            base: register(instruction, Role::Saddr)?,
            register_offset: Value::of(instruction, Role::Soffset),
            constant_offset: if counts_dwords {
                4 * i64::from(offset as u32)
            } else {
                offset.into()
            },
        })
    }

    pub(super) fn execute(&self, machine: &mut Machine<'_>) -> Result<(), Violation> {
        let (wave, generation) = (&mut *machine.wave, machine.target.generation());
        let (base, limit) = if self.through_buffer {
            let descriptor = BufferDescriptor::from_words(generation, wave.descriptor(self.base));
            let bytes = u64::from(descriptor.records()) * u64::from(descriptor.stride().max(1));
            (descriptor.address(), Some(bytes))
        } else {
            (wave.pair(self.base), None)
        };
        // The low bits of each part of an address are ignored.
        let size = self.shape.bytes.min(4);
        let aligned = |address: u64| address & !(size as u64 - 1);
        let offset = aligned(self.register_offset.word(wave).into())
            .wrapping_add(aligned(self.constant_offset as u64));
        let has = |quirk| machine.target.has(quirk);
        let reads_out_of_range = has(Quirk::ScalarLoadOutOfRange)
            || has(Quirk::ScalarLoadOverrun) && limit.is_some_and(|limit| offset < limit);
        let is_cached = size == 4 && !self.is_coherent && has(Quirk::StaleScalarCache);
        let first = aligned(base).wrapping_add(offset);
        let is_routine = size == 4
            && !self.stores
            && self.data != special::NULL
            && machine.scalar_cache.stores.is_empty()
            && limit.is_none_or(|limit| offset.saturating_add(self.shape.bytes as u64) <= limit);
        if is_routine && let Ok(span) = machine.memory.span(first, self.shape.bytes) {
            let dwords = span.units::<AtomicU32>().unwrap_or_default();
            let sgprs = &mut wave.sgprs[self.data..][..dwords.len()];
            sgprs.iter_mut().zip(dwords).for_each(|(sgpr, dword)| *sgpr = dword.get() as u32);
            let mut loaded = (first..).step_by(4).zip(&*sgprs).filter(|_| is_cached);
            return loaded
                .try_for_each(|(address, &value)| machine.scalar_cache.load(address, value));
        }
        for dword in 0..self.shape.dwords() {
            let offset = offset.wrapping_add(4 * dword as u64);
            let address = aligned(base).wrapping_add(offset);
            let in_range = limit.is_none_or(|limit| offset < limit);
            if self.stores {
                if in_range {
                    let value = wave.sgprs[self.data + dword];
                    machine.memory.span(address, 4)?.store(value.into());
                    machine.scalar_cache.store(address, value, has(Quirk::ScalarLoadPassesStore));
                }
                continue;
            }
            let overtakes_store = machine.scalar_cache.stores.contains(&address);
            check_hazard(overtakes_store, "SmemStoreLoad", "wait for lgkmcnt(0) after the store")?;
            let faults =
                !in_range && reads_out_of_range && machine.memory.span(address, size).is_err();
            let workaround = "keep even the words that are out of range within mapped memory";
            check_hazard(faults, "SmemOutOfRange", workaround)?;
            let value =
                if in_range { machine.memory.span(address, size)?.load() as u32 } else { 0 };
            if in_range && is_cached {
                machine.scalar_cache.load(address, value)?;
            }
            if self.data != special::NULL {
                wave.sgprs[self.data + dword] = self.shape.extend(value);
            }
        }
        Ok(())
    }
}
