//! Branches, barriers, messages and hardware registers.

use lanefold_isa::{Feature, HwReg, Instruction, Message, Opcode, Operand, Quirk, Role, Type};

use super::machine::{Flow, Machine};
use crate::fault::{Fault, Violation};
use crate::float::Mode;
use crate::operand::{PRIVATE_APERTURE, SHARED_APERTURE, Value, immediate, register};
use crate::wave::{Wave, special};

/// The hardware register that holds the upper 16 bits of both apertures.
const APERTURES: HwReg = HwReg::new(15);

/// The bits above an address. Where a chip leaves them clear, they are wrong for code in the upper
/// half of memory. No code lies there in the emulator, so it makes them wrong for the lower half.
const SIGN_EXTENSION: u64 = u64::MAX << 48;

/// The id of the barrier that a whole workgroup shares.
const WORKGROUP_BARRIER: i16 = -1;

pub(crate) enum Control {
    /// Branches by `distance` bytes if the truth of `condition` is `taken_if`.
    Branch {
        distance: i64,
        condition: Value,
        taken_if: bool,
    },
    /// Saves the next address in `link` and goes to `destination`, where each is given.
    Call {
        link: Option<usize>,
        destination: Option<Value>,
    },
    CallRelative {
        link: usize,
        distance: i64,
    },
    Barrier {
        signals: bool,
        waits: bool,
    },
    Message(Message),
    /// Reads a clock into a pair of registers.
    Clock(usize),
    /// Sleeps, or waits for an event. The wave goes on at once, and only its stage takes note.
    Pause,

    GetRegister(usize, HwReg),
    SetRegister(HwReg, Value),
    /// Turns GPR indexing on, for the operands that the mask names.
    SetGprIndex(Value, u32),
    /// A move whose source or destination is counted from `m0`.
    MoveRelative {
        to: usize,
        from: Value,
        dwords: usize,
        indexes_source: bool,
    },
    End,
    Illegal(&'static str),
}

/// Hints, cache controls and waits. Some of them matter to the judges.
pub(super) fn has_no_effect(opcode: Opcode) -> bool {
    const PREFIXES: [&str; 6] =
        ["s_wait", "s_dcache", "s_prefetch", "s_ttracedata", "s_sleep", "buffer_wb"];
    use Opcode::*;
    PREFIXES.iter().any(|prefix| opcode.name().starts_with(prefix))
        || matches!(opcode, s_nop | v_nop | ds_nop | s_clause | s_delay_alu | s_setprio | s_version)
        || matches!(opcode, s_inst_prefetch | s_icache_inv | s_gl1_inv | s_buffer_prefetch_data)
        || matches!(opcode, buffer_gl0_inv | buffer_gl1_inv | buffer_inv | buffer_invl2)
        || matches!(opcode, global_inv | global_wb | global_wbinv | s_wakeup | v_pipeflush)
}

impl Control {
    /// The instructions that read the time, or let it pass.
    pub(super) fn of_time(instruction: &Instruction) -> Option<Self> {
        use Opcode::*;
        let asks_time = || Message::from_bits(immediate(instruction)) == Message::GET_REALTIME;
        match instruction.opcode() {
            s_memtime | s_memrealtime => register(instruction, Role::Dst).map(Self::Clock),
            s_sendmsg_rtn_b64 if asks_time() => register(instruction, Role::Dst).map(Self::Clock),
            s_sleep | s_wait_event => Some(Self::Pause),
            _ => None,
        }
    }
    pub(super) fn new(instruction: &Instruction) -> Option<Self> {
        use Opcode::*;
        let (opcode, number) = (instruction.opcode(), immediate(instruction));
        let distance = 4 * i64::from(number as i16);
        let branch = |condition, taken_if| Self::Branch { distance, condition, taken_if };
        let operand = |index: usize| instruction.operands().nth(index).unwrap_or(Operand::Off);
        let value = |index: usize| Value::new(operand(index), Type::I64);
        let link = register(instruction, Role::Dst);
        let set_mode = |offset, size, bits: i32| {
            Self::SetRegister(HwReg::MODE.field(offset, size), Value::Constant(bits as u64))
        };
        Some(match opcode {
            s_branch => branch(Value::Constant(0), false),
            s_cbranch_scc0 | s_cbranch_scc1 => branch(Value::Scc, opcode == s_cbranch_scc1),
            s_cbranch_vccz | s_cbranch_vccnz => {
                branch(Value::IsZero(special::VCC), opcode == s_cbranch_vccz)
            }
            s_cbranch_execz | s_cbranch_execnz => {
                branch(Value::IsZero(special::EXEC), opcode == s_cbranch_execz)
            }
            s_getpc_b64 => Self::Call { link, destination: None },
            s_setpc_b64 => Self::Call { link: None, destination: Some(value(0)) },
            s_swappc_b64 => Self::Call { link, destination: Some(value(1)) },
            s_call_b64 => Self::CallRelative { link: link?, distance },
            s_barrier => Self::Barrier { signals: true, waits: true },
            s_barrier_signal | s_barrier_wait => {
                let id = value(0).constant()?;
                let signals = opcode == s_barrier_signal;
                (id as i16 == WORKGROUP_BARRIER)
                    .then_some(Self::Barrier { signals, waits: !signals })?
            }
            s_sendmsg => Self::Message(Message::from_bits(number)),

            s_getreg_b32 => Self::GetRegister(link?, HwReg::from_bits(number)),
            s_setreg_b32 | s_setreg_imm32_b32 => {
                Self::SetRegister(HwReg::from_bits(number), value(1))
            }
            s_round_mode => set_mode(0, 4, number),
            s_denorm_mode => set_mode(4, 4, number),
            s_set_gpr_idx_on => Self::SetGprIndex(value(0), value(1).constant()? as u32),
            s_set_gpr_idx_off => set_mode(Mode::GPR_IDX_EN.ilog2() as u8, 1, 0),
            s_movrels_b32 | s_movrels_b64 | s_movreld_b32 | s_movreld_b64 => {
                let wide = matches!(opcode, s_movrels_b64 | s_movreld_b64);
                Self::MoveRelative {
                    to: operand(0).register()?.code().into(),
                    from: Value::new(operand(1), if wide { Type::I64 } else { Type::I32 }),
                    dwords: 1 + usize::from(wide),
                    indexes_source: matches!(opcode, s_movrels_b32 | s_movrels_b64),
                }
            }
            s_endpgm => Self::End,
            s_code_end => Self::Illegal("the wave ran past the end of its code"),
            s_trap => Self::Illegal("the wave trapped"),
            _ => return None,
        })
    }

    #[inline]
    pub(crate) fn execute(&self, machine: &mut Machine<'_>, next: u64) -> Result<Flow, Fault> {
        let wave = &mut *machine.wave;
        match *self {
            Self::Branch { .. } => unreachable!("the exit of its block takes a branch"),
            Self::Call { link, destination } => {
                let destination = destination.map(|value| value.read(wave, 0, true));
                let is_unsigned =
                    destination.is_none() && machine.target.has(Quirk::UnsignedProgramCounter);
                let saved = if is_unsigned { next ^ SIGN_EXTENSION } else { next };
                wave.set_scalar(link.unwrap_or(special::NULL), saved, true);
                return Ok(destination.map_or(Flow::Next, Flow::Jump));
            }
            Self::CallRelative { link, distance } => {
                wave.set_scalar(link, next, true);
                return Ok(Flow::Jump(next.wrapping_add_signed(distance)));
            }
            Self::Barrier { signals, waits } => {
                machine.stage.barrier();
                return Ok(Flow::Barrier { signals, waits });
            }
            // Where there is a VS stage, the same number means `GS_DONE`.
            Self::Message(Message::DEALLOC_VGPRS) if !machine.target.has(Feature::LegacyVertex) => {
            }
            Self::Message(message) => machine.stage.message(wave, message)?,
            Self::Clock(sgpr) => {
                let time = wave.read_clock();
                wave.set_scalar(sgpr, time, true);
            }
            Self::Pause => machine.stage.pause(wave),

            Self::GetRegister(sgpr, field) => {
                let bits = *hardware_register(wave, field, &mut 0)? & field_mask(field);
                wave.set_scalar(sgpr, (bits >> field.offset()).into(), false);
            }
            Self::SetRegister(field, value) => {
                let (bits, mut constant) = (value.word(wave) << field.offset(), 0);
                let register = hardware_register(wave, field, &mut constant)?;
                *register = *register & !field_mask(field) | bits & field_mask(field);
            }
            Self::SetGprIndex(index, operands) => {
                wave.sgprs[special::M0] =
                    wave.m0() & !0xf0ff | operands << 12 | index.word(wave) & 0xff;
                wave.mode |= Mode::GPR_IDX_EN;
            }
            Self::MoveRelative { to, from, dwords, indexes_source } => {
                let index = |base: usize| match base.saturating_add(wave.m0() as usize) {
                    sgpr if sgpr <= special::VCC - dwords => Ok(sgpr),
                    _ => Err(Violation::Illegal("m0 indexes past the scalar registers")),
                };
                let (to, from) = match from {
                    Value::Scalar(base) if indexes_source => (to, Value::Scalar(index(base)?)),
                    _ => (index(to)?, from),
                };
                wave.set_scalar(to, from.read(wave, 0, dwords == 2), dwords == 2);
            }
            Self::End => {
                machine.stage.finish(wave)?;
                return Ok(Flow::End);
            }
            Self::Illegal(reason) => return Err(Violation::Illegal(reason).into()),
        }
        Ok(Flow::Next)
    }
}

fn field_mask(field: HwReg) -> u32 {
    u32::MAX >> (32 - field.size()) << field.offset()
}

/// The register that a field lies in. One that cannot be written is copied to `constant`.
fn hardware_register<'a>(
    wave: &'a mut Wave,
    field: HwReg,
    constant: &'a mut u32,
) -> Result<&'a mut u32, Violation> {
    Ok(match HwReg::new(field.id()) {
        HwReg::MODE => &mut wave.mode,
        HwReg::FLAT_SCRATCH_LO => &mut wave.sgprs[special::FLAT_SCRATCH],
        HwReg::FLAT_SCRATCH_HI => &mut wave.sgprs[special::FLAT_SCRATCH + 1],
        HwReg::POPS_PACKER => &mut wave.sgprs[special::POPS_PACKER],
        HwReg::SHADER_CYCLES | HwReg::SHADER_CYCLES_HI => {
            let is_high = field.id() == HwReg::SHADER_CYCLES_HI.id();
            *constant = (wave.read_clock() >> (u32::BITS * u32::from(is_high))) as u32;
            constant
        }
        APERTURES => {
            *constant = SHARED_APERTURE | PRIVATE_APERTURE >> 16;
            constant
        }
        _ => return Err(Violation::Unimplemented("this hardware register")),
    })
}
