//! Checks code against the register counts in `RSRC1`.

use lanefold_isa::{Instruction, Modifier, Quirk, Register, RegisterFile, Role, Target};
use lanefold_object::Metadata;

use super::info::InstructionInfo;
use super::registers::{SGPRS, VCC};
use crate::fault::Violation;
use crate::wave::special;

pub(super) struct Declared {
    vgprs: u32,
    accumulators: u32,
    sgprs: u32,
    /// The numbered registers that `vcc` aliases. Before GFX10 it takes the last two.
    vcc_alias: u128,
}

impl Declared {
    pub(super) fn new(metadata: &Metadata) -> Self {
        let sgprs = metadata.registers.sgprs(metadata.target);
        Self {
            vgprs: metadata
                .registers
                .vgprs(metadata.target, metadata.wave)
                .min(metadata.target.addressable_vgprs()),
            accumulators: metadata.registers.accumulators(metadata.target, metadata.wave),
            sgprs: sgprs.unwrap_or(u32::MAX).min(metadata.target.addressable_sgprs()),
            vcc_alias: sgprs.map_or(0, |count| 0b11 << (count - 2) & SGPRS),
        }
    }

    pub(super) fn check(
        &self,
        target: Target,
        instruction: &Instruction,
        info: &InstructionInfo,
    ) -> Result<(), Violation> {
        let is_read_only =
            |it: Register| !it.is_vector() && usize::from(it.code()) > special::FLAT_SCRATCH + 1;
        let places = [Role::Dst, Role::CarryOut, Role::Data, Role::Saddr].into_iter();
        if places.filter_map(|role| instruction.operand(role)?.register()).any(is_read_only) {
            return Err(Violation::Illegal("a special source stands where a register must"));
        }
        let named = instruction.operands().filter_map(|operand| operand.register());
        let unpacked = unpacked_data(target, instruction, info);
        for register in named.chain(instruction.addresses()).chain(unpacked) {
            let declared = match register.file() {
                RegisterFile::Scalar => self.sgprs,
                RegisterFile::Vector => self.vgprs,
                RegisterFile::Accumulator => self.accumulators,
                _ if register == Register::LDS_DIRECT => {
                    return Err(Violation::Unimplemented("direct reads of LDS"));
                }
                _ => continue,
            };
            if u32::from(register.index()) + u32::from(register.count()) > declared {
                return Err(Violation::UndeclaredRegister {
                    register: register.to_string(),
                    declared,
                });
            }
        }
        Ok(())
    }

    /// Reports a wave that has used both `vcc` and the registers that it aliases.
    pub(super) fn check_reserved(&self, so_far: &mut u128, now: u128) -> Result<(), Violation> {
        *so_far |= if self.vcc_alias == 0 { 0 } else { now & (self.vcc_alias | VCC) };
        let accessed = *so_far;
        if accessed & self.vcc_alias == 0 || accessed & VCC == 0 {
            return Ok(());
        }
        let register = format!("s{} together with vcc", (accessed & self.vcc_alias).ilog2());
        Err(Violation::UndeclaredRegister { register, declared: self.sgprs })
    }
}

/// The registers that a 16-bit image instruction is checked for, if those are one for each channel.
fn unpacked_data(
    target: Target,
    instruction: &Instruction,
    it: &InstructionInfo,
) -> Option<Register> {
    let (quirk, role, channels) = match it.name() {
        _ if !instruction.has(Modifier::D16) => return None,
        name if name.contains("gather4") => (Quirk::GatherD16, Role::Dst, 4),
        _ => (Quirk::ImageStoreD16, Role::Data, instruction.modifier(Modifier::Dmask).count_ones()),
    };
    let data = instruction.operand(role)?.register().filter(|_| target.has(quirk))?;
    Some(Register::vgprs(data.index(), channels.max(1) as u8))
}
