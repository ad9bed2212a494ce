//! Operands, reduced to where their bits come from.

use lanefold_isa::{Instruction, Isa, Opcode, Operand, Quirk, Register, RegisterFile, Role, Type};

use crate::memory::Memory;
use crate::wave::{FIRST_ACCUMULATOR, SCALAR_REGISTERS, Wave, special};

/// The upper half of the flat addresses that reach LDS.
pub(crate) const SHARED_APERTURE: u32 = 0x1_0000;
/// The upper half of the flat addresses that reach scratch memory.
pub(crate) const PRIVATE_APERTURE: u32 = 0x2_0000;
/// Where the `flat_scratch` register of GFX7 and GFX8 counts from.
pub(crate) const HIDDEN_PRIVATE_BASE: u64 = Memory::SCRATCH_RING - (1 << 20);

/// Where a source's bits come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    Vector(usize),
    Scalar(usize),
    Constant(u64),
    Scc,
    /// Whether the lane mask in these scalar registers is empty.
    IsZero(usize),
}

impl Value {
    /// An operand that is read as `ty`. An absent one is zero.
    pub(crate) fn new(operand: Operand, ty: Type) -> Self {
        let Operand::Register(register) = operand else {
            let immediate = operand.immediate().map(|number| number as u64);
            return Self::Constant(operand.constant_bits(ty).or(immediate).unwrap_or(0));
        };
        let aperture = |high: u32, low: u32| Self::Constant(u64::from(high) << 32 | u64::from(low));
        match Register::from_code(register.code(), 1) {
            _ if register.is_vector() => Self::Vector(position(register)),
            Register::NULL => Self::Constant(0),
            Register::SCC => Self::Scc,
            Register::POPS_EXITING_WAVE_ID => Self::Scalar(special::POPS_EXITING_WAVE_ID),
            Register::VCCZ => Self::IsZero(special::VCC),
            Register::EXECZ => Self::IsZero(special::EXEC),
            Register::SHARED_BASE => aperture(SHARED_APERTURE, 0),
            Register::SHARED_LIMIT => aperture(SHARED_APERTURE, u32::MAX),
            Register::PRIVATE_BASE => aperture(PRIVATE_APERTURE, 0),
            Register::PRIVATE_LIMIT => aperture(PRIVATE_APERTURE, u32::MAX),
            _ if usize::from(register.code()) < SCALAR_REGISTERS - 1 => {
                Self::Scalar(register.code().into())
            }
            _ => Self::Constant(0),
        }
    }

    /// The integer operand that plays a role.
    pub(crate) fn of(instruction: &Instruction, role: Role) -> Self {
        Self::new(instruction.operand(role).unwrap_or(Operand::Off), Type::I32)
    }

    pub(crate) fn constant(self) -> Option<u64> {
        if let Self::Constant(bits) = self { Some(bits) } else { None }
    }

    /// The 32 bits of a value that all lanes share.
    #[inline(always)]
    pub(crate) fn word(self, wave: &Wave) -> u32 {
        self.read(wave, 0, false) as u32
    }

    /// What a lane reads: 64 bits if `wide`, else 32, above which a constant may have more.
    #[inline(always)]
    pub(crate) fn read(self, wave: &Wave, lane: usize, wide: bool) -> u64 {
        match self {
            Self::Vector(vgpr) if wide => wave.lane_pair(vgpr, lane),
            Self::Vector(vgpr) => wave.vgprs[vgpr][lane].into(),
            Self::Scalar(sgpr) if wide => wave.pair(sgpr),
            Self::Scalar(sgpr) => wave.sgprs[sgpr].into(),
            Self::Constant(bits) => bits,
            Self::Scc => wave.scc.into(),
            Self::IsZero(sgpr) => (wave.pair(sgpr) & wave.all_lanes() == 0).into(),
        }
    }
}

/// A register's position in its array of the [`Wave`].
pub(crate) fn position(register: Register) -> usize {
    match register.file() {
        RegisterFile::Vector => register.index().into(),
        RegisterFile::Accumulator => FIRST_ACCUMULATOR + usize::from(register.index()),
        _ => register.code().into(),
    }
}

/// The position of the register that plays a role, if one does.
pub(crate) fn register(instruction: &Instruction, role: Role) -> Option<usize> {
    instruction.operand(role)?.register().map(position)
}

/// The instruction's numeric field, or zero.
pub(crate) fn immediate(instruction: &Instruction) -> i32 {
    instruction.operands().find_map(Operand::immediate).unwrap_or(0)
}

/// Whether a 64-bit multiply-add writes its low half over the high half of its addend before it
/// has read that. Only the high half of the result suffers, so compilers do so when it is unused.
pub(crate) fn clobbers_addend(isa: Isa, instruction: &Instruction) -> bool {
    let code = |role| Some(instruction.operand(role)?.register()?.code());
    matches!(instruction.opcode(), Opcode::v_mad_u64_u32 | Opcode::v_mad_i64_i32)
        && isa.target().has(Quirk::WideMadOverlap)
        && code(Role::Src2).map(|low| low + 1) == code(Role::Dst)
}
