//! Encodes a hardware instruction into the stream, with the flags and registers that later passes
//! read.

mod opcode_cache;

use lanefold_ir::{Access, Alu, Detail, Inst, Reg, RegRange, Storage};
use lanefold_isa::{ExportTarget, Isa, Opcode, Register, Select, Unit};

pub(crate) use opcode_cache::OpcodeCache;

use crate::error::Error;
use crate::origin::Origin;
use crate::stream::{Accesses, InstFlags, Item, Prefix, Stream};

/// The bit of `op_sel` that stands for the result.
const RESULT_IN_HIGH_HALF: u8 = 1 << 3;

/// Encodes a hardware instruction, and appends it to the stream.
pub(crate) fn append(
    stream: &mut Stream,
    opcode_cache: &mut OpcodeCache,
    isa: Isa,
    inst: &Inst,
    origin: Origin,
) -> Result<(), Error> {
    let refuse = |reason: String| Error::Unencodable { instruction: format!("{inst:?}"), reason };
    let opcode = inst.opcode().ok_or_else(|| refuse("no earlier pass has lowered it".into()))?;
    let info = opcode_cache.info(isa, opcode).map_err(|error| refuse(error.to_string()))?;
    let words = info.encoder.encode(inst).map_err(|error| refuse(error.to_string()))?;
    let (unit, mut flags) = (opcode.unit(), info.flags);

    let first_register = stream.registers.len();
    let named =
        |range: Option<RegRange>| range.filter(|it| it.reg() != Reg::NULL).map(Register::from);
    stream.registers.extend(inst.defs().iter().filter_map(|def| named(def.reg_range())));
    let first_read = stream.registers.len();
    let reads = inst.operands().iter().filter(|operand| operand.bits().is_none());
    stream.registers.extend(reads.filter_map(|operand| named(operand.reg_range())));
    if info.may_have_stand_ins && inst.operands().iter().any(|operand| operand.is_undefined()) {
        stream.registers.extend(info.encoder.stand_ins(inst));
    }
    if info.reads_destination
        && let Some(&destination) = stream.registers[first_register..first_read].first()
        && !stream.registers[first_read..].contains(&destination)
    {
        stream.registers.push(destination);
    }

    flags.set(InstFlags::WRITES_EXEC, inst.writes_exec());
    let accesses = if matches!(inst.detail(), Detail::None) && !unit.is_memory() {
        Accesses::empty()
    } else {
        describe(inst, unit, &mut flags)
    };
    let overwrites = accesses.contains(Accesses::GLOBAL) && inst.access().contains(Access::WRITE);
    // Neither this wave's store nor, after a barrier, another's may overtake a scalar load.
    let precedes_store = overwrites || opcode == Opcode::s_barrier_signal;
    stream.flags |= flags;
    stream.items.push(Item {
        opcode,
        unit,
        flags,
        accesses,
        awaits: if precedes_store { Accesses::SCALAR_READ } else { Accesses::empty() },
        target: None,
        origin,
        prefix: Prefix::NONE,
        first_word: stream.words.len() as u32,
        first_register: first_register as u32,
        word_count: words.len() as u8,
        write_count: (first_read - first_register) as u8,
        read_count: (stream.registers.len() - first_read) as u8,
    });
    words.iter().for_each(|&word| stream.words.push(word));
    Ok(())
}

/// Adds the flags that follow from an instruction's detail, and gives the memory it accesses.
fn describe(inst: &Inst, unit: Unit, flags: &mut InstFlags) -> Accesses {
    if inst.detail() != Detail::Alu(Alu::default()) {
        *flags -= InstFlags::VOPD_CANDIDATE;
    }
    match inst.detail() {
        Detail::Dpp(_) => *flags |= InstFlags::DPP,
        Detail::Sdwa(sdwa) => flags.set(InstFlags::SHIFTS_RESULT, sdwa.dst != Select::Dword),
        Detail::Alu(alu) => {
            // In VOP3P the bit of the result's half is the first of `op_sel_hi`.
            flags.set(
                InstFlags::SHIFTS_RESULT,
                alu.op_sel & RESULT_IN_HIGH_HALF != 0 || alu.op_sel_hi & 1 != 0,
            );
        }
        Detail::Image(_) => {
            let vectors = inst.operands().iter().filter(|operand| !operand.class().is_scalar());
            let data =
                flags.contains(InstFlags::STORE) || inst.operands().iter().any(|it| it.is_tied());
            flags.set(InstFlags::NSA, vectors.count() > 1 + usize::from(data));
        }
        Detail::Export(export) => {
            *flags |= match ExportTarget::from_bits(export.target.into()) {
                Some(ExportTarget::Position(_)) => InstFlags::POSITION,
                Some(ExportTarget::Parameter(_)) => InstFlags::PARAMETER,
                Some(ExportTarget::Primitive) => InstFlags::PRIMITIVE,
                Some(ExportTarget::DualSourceBlend(_)) => InstFlags::DUAL_SOURCE,
                _ => InstFlags::empty(),
            };
        }
        _ => {}
    }
    let (storage, access) = (inst.storage(), inst.access());
    let mut accesses =
        if access.contains(Access::CONSTANT) { Accesses::empty() } else { Accesses::of(storage) };
    if unit == Unit::ScalarMemory {
        let may_change = accesses.contains(Accesses::GLOBAL) && access.contains(Access::READ);
        accesses.set(Accesses::SCALAR_READ, may_change);
        accesses |= Accesses::SCALAR;
    }
    accesses
}

impl Accesses {
    /// The accesses to `storage` that another wave could see.
    pub(crate) fn of(storage: Storage) -> Self {
        let mut accesses = Self::empty();
        accesses.set(Self::SHARED, storage.contains(Storage::SHARED));
        accesses.set(Self::GLOBAL, storage.intersects(Storage::DEVICE));
        accesses.set(Self::OUTPUT, storage.contains(Storage::OUTPUT));
        accesses
    }
}
