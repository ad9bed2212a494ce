//! Vector instructions that move values between lanes or registers, and compute nothing.

use lanefold_isa::{Instruction, Modifier, Opcode, Operand, Type};

use super::source::{SubdwordSel, has_bit};
use crate::fault::Violation;
use crate::operand::{Value, position};
use crate::wave::{Lanes, MAX_LANES, Wave};

pub(crate) struct CrossLane {
    opcode: Opcode,
    destination: usize,
    sources: [Value; 3],
    /// The parts of the destination and the first source that a swap exchanges.
    parts: [SubdwordSel; 2],
    fetch_inactive: bool,
    /// A lane whose source is inactive reads zero, rather than being disabled.
    bound_ctrl: bool,
}

impl CrossLane {
    pub(super) fn new(instruction: &Instruction) -> Option<Self> {
        use Opcode::*;
        let opcode = instruction.opcode();
        let known = opcode.name().starts_with("v_permlane")
            || matches!(opcode, v_readlane_b32 | v_readfirstlane_b32 | v_writelane_b32)
            || matches!(opcode, v_swap_b32 | v_swap_b16)
            || matches!(opcode, v_movrels_b32 | v_movreld_b32 | v_movrelsd_b32);
        let operand = |index: usize| instruction.operands().nth(index).unwrap_or(Operand::Off);
        let part = |index: usize| match opcode {
            v_swap_b16 => SubdwordSel::named_half(instruction, 3 * (1 - index), operand(index)),
            _ => SubdwordSel::DWORD,
        };
        Some(Self {
            opcode,
            destination: position(operand(0).register().filter(|_| known)?),
            sources: [1, 2, 3].map(|index| Value::new(operand(index), Type::I32)),
            parts: [0, 1].map(part),
            fetch_inactive: has_bit(instruction, Modifier::OpSel, 0),
            bound_ctrl: has_bit(instruction, Modifier::OpSel, 1),
        })
    }

    pub(super) fn execute(&self, wave: &mut Wave) -> Result<(), Violation> {
        use Opcode::*;
        let (to, [from, second, third]) = (self.destination, self.sources);
        let selected = || second.word(wave) as usize % wave.lane_count();
        match self.opcode {
            v_readlane_b32 => wave.set_scalar(to, from.read(wave, selected(), false), false),
            v_readfirstlane_b32 => {
                let first = wave.active_lanes().next().unwrap_or(0);
                wave.set_scalar(to, from.read(wave, first, false), false);
            }
            v_writelane_b32 => {
                let lane = selected();
                wave.vgprs[to][lane] = from.word(wave);
            }
            v_movrels_b32 => move_indexed(wave, (to, 0), (from, wave.m0()))?,
            v_movreld_b32 => move_indexed(wave, (to, wave.m0()), (from, 0))?,
            v_movrelsd_b32 => move_indexed(wave, (to, wave.m0()), (from, wave.m0()))?,
            v_swap_b32 | v_swap_b16 => self.swap(wave),
            v_permlane16_swap_b32 => self.swap_rows(wave, 16),
            v_permlane32_swap_b32 => self.swap_rows(wave, 32),
            v_permlane64_b32 if wave.lane_count() < MAX_LANES => {}
            v_permlane64_b32 => {
                let values = gather(wave, from, |lane| lane ^ (MAX_LANES / 2));
                wave.write_lanes(to, &values, wave.exec());
            }
            v_permlane16_var_b32 | v_permlanex16_var_b32 => {
                self.permute(wave, &gather(wave, second, |lane| lane));
            }
            _ => {
                let table = u64::from(third.word(wave)) << 32 | u64::from(second.word(wave));
                self.permute(wave, &std::array::from_fn(|lane| (table >> (lane % 16 * 4)) as u32));
            }
        }
        Ok(())
    }

    fn swap(&self, wave: &mut Wave) {
        let (Value::Vector(other), [own_part, other_part]) = (self.sources[0], self.parts) else {
            return;
        };
        for lane in wave.active_lanes() {
            let own = own_part.extract(wave.vgprs[self.destination][lane], false);
            let taken = other_part.extract(wave.vgprs[other][lane], false);
            for (vgpr, part, value) in
                [(self.destination, own_part, taken), (other, other_part, own)]
            {
                wave.vgprs[vgpr][lane] = part.insert(wave.vgprs[vgpr][lane], value);
            }
        }
    }

    /// Exchanges the odd rows of the destination with the even rows of the source.
    fn swap_rows(&self, wave: &mut Wave, width: usize) {
        let (own, Value::Vector(other)) = (self.destination, self.sources[0]) else { return };
        let olds = [wave.vgprs[own], wave.vgprs[other]];
        for lane in wave.active_lanes() {
            let (to, from) = if lane & width != 0 { (own, 1) } else { (other, 0) };
            wave.vgprs[to][lane] = olds[from][lane ^ width];
        }
    }

    /// Each lane reads the column that it selects, of its own row or of the row it is paired with.
    fn permute(&self, wave: &mut Wave, columns: &Lanes) {
        let crosses = self.opcode.name().starts_with("v_permlanex");
        let source =
            |lane: usize| (lane & !15 ^ usize::from(crosses) << 4) | (columns[lane] as usize % 16);
        let mut values = gather(wave, self.sources[0], source);
        let mut enabled = wave.exec();
        for lane in wave.active_lanes() {
            if !self.fetch_inactive && wave.exec() >> source(lane) & 1 == 0 {
                values[lane] = 0;
                enabled &= !(u64::from(!self.bound_ctrl) << lane);
            }
        }
        wave.write_lanes(self.destination, &values, enabled);
    }
}

fn gather(wave: &Wave, value: Value, source: impl Fn(usize) -> usize) -> Lanes {
    std::array::from_fn(|lane| value.read(wave, source(lane), false) as u32)
}

/// A move between vector registers that are each given as a base and an offset.
pub(super) fn move_indexed(
    wave: &mut Wave,
    (to, to_offset): (usize, u32),
    (from, from_offset): (Value, u32),
) -> Result<(), Violation> {
    let index = |base: usize, offset: u32| match base.saturating_add(offset as usize) {
        vgpr if vgpr < wave.declared_vgprs() => Ok(vgpr),
        vgpr => Err(Violation::UndeclaredRegister {
            register: format!("v{vgpr}"),
            declared: wave.declared_vgprs() as u32,
        }),
    };
    let from = match from {
        Value::Vector(base) => Value::Vector(index(base, from_offset)?),
        uniform => uniform,
    };
    let (to, values) = (index(to, to_offset)?, gather(wave, from, |lane| lane));
    wave.write_lanes(to, &values, wave.exec());
    Ok(())
}
