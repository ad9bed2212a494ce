//! The VDATA operand: the VGPRs that hold the data of a formatted buffer access or an image access.

use half::f16;
use lanefold_isa::descriptor::NumberFormat;
use lanefold_isa::{Instruction, Modifier, Operand, Register, Role};

use crate::fault::Violation;
use crate::wave::Wave;

/// The register that plays a role in an instruction.
pub(crate) fn register(instruction: &Instruction, role: Role) -> Result<Register, Violation> {
    let register = instruction.operand(role).and_then(Operand::register);
    register.ok_or(Violation::Illegal("an operand is not a register"))
}

/// How wide each component is, and where it lies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Width {
    Full,
    /// 16 bits: two to a register, except on the first chips that had them.
    D16,
    /// 16 bits, in the high half of a register.
    D16Hi,
}

pub(crate) struct Vdata {
    first: usize,
    width: Width,
    packed: bool,
    number: NumberFormat,
    /// The register after the data that says whether the texel was resident.
    status: Option<usize>,
}

impl Vdata {
    /// The result of a load, or else the data of a store, which has `components` components.
    pub(crate) fn new(
        instruction: &Instruction,
        components: usize,
        width: Width,
        number: NumberFormat,
    ) -> Result<Self, Violation> {
        let run =
            register(instruction, Role::Dst).or_else(|_| register(instruction, Role::Data))?;
        let has_status = instruction.has(Modifier::Tfe) || instruction.has(Modifier::Lwe);
        let (first, count) =
            (run.index().into(), usize::from(run.count()) - usize::from(has_status));
        let packed = width == Width::D16 && count < components;
        if count < if packed { components.div_ceil(2) } else { components } {
            return Err(Violation::Illegal("the data has fewer registers than components"));
        }
        Ok(Self { first, width, packed, number, status: has_status.then_some(first + count) })
    }

    pub(crate) fn read(&self, wave: &Wave, lane: usize, component: usize) -> u32 {
        let (register, shift) = self.locate(component);
        let value = wave.vgprs[register][lane] >> shift;
        match self.number {
            _ if self.width == Width::Full => value,
            NumberFormat::Uint => (value as u16).into(),
            NumberFormat::Sint => value as i16 as u32,
            _ => f16::from_bits(value as u16).to_f32().to_bits(),
        }
    }

    pub(crate) fn write(&self, wave: &mut Wave, lane: usize, values: impl Iterator<Item = u32>) {
        for (component, value) in values.enumerate() {
            let (register, shift) = self.locate(component);
            let word = &mut wave.vgprs[register][lane];
            if self.width == Width::Full {
                *word = value;
                continue;
            }
            let half = match self.number.is_integer() {
                true => value as u16,
                false => f16::from_f32(f32::from_bits(value)).to_bits(),
            };
            *word = *word & !(u32::from(u16::MAX) << shift) | u32::from(half) << shift;
        }
        if let Some(status) = self.status {
            wave.vgprs[status][lane] = 0;
        }
    }

    fn locate(&self, component: usize) -> (usize, u32) {
        match self.width {
            Width::D16Hi => (self.first, u16::BITS),
            _ if self.packed => (self.first + component / 2, component as u32 % 2 * u16::BITS),
            _ => (self.first + component, 0),
        }
    }
}
