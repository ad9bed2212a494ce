//! The VDATA operand: the VGPRs that hold the data of a formatted buffer access or an image access.

use lanefold_isa::descriptor::NumberFormat;
use lanefold_isa::{Instruction, Modifier, Operand, Register, Role};
use multiversion::multiversion;

use super::{ActiveHalf, TexelLanes};
use crate::fault::Violation;
use crate::float::half;
use crate::wave::{HALF_WAVE, SetBits, Wave};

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
    /// The register after the data that says whether the texel was resident.
    status: Option<usize>,
}

impl Vdata {
    /// The result of a load, or else the data of a store, which has `components` components.
    pub(crate) fn new(
        instruction: &Instruction,
        components: usize,
        width: Width,
    ) -> Result<Self, Violation> {
        let run =
            register(instruction, Role::Dst).or_else(|_| register(instruction, Role::Data))?;
        let has_status = instruction.has(Modifier::Tfe) || instruction.has(Modifier::Lwe);
        let (first, count) =
            (crate::operand::position(run), usize::from(run.count()) - usize::from(has_status));
        let packed = width == Width::D16 && count < components;
        if count < if packed { components.div_ceil(2) } else { components } {
            return Err(Violation::Illegal("the data has fewer registers than components"));
        }
        Ok(Self { first, width, packed, status: has_status.then_some(first + count) })
    }

    /// The channels that `mask` enables, from one component each. The others are zero.
    pub(crate) fn read(
        &self,
        wave: &Wave,
        half: ActiveHalf,
        mask: u8,
        number: NumberFormat,
    ) -> TexelLanes<HALF_WAVE> {
        let mut channels = [[0; HALF_WAVE]; 4];
        for (component, channel) in SetBits(mask.into()).enumerate() {
            let (register, shift) = self.locate(component);
            let words = half.read(wave, Some(register));
            channels[channel] = match number {
                _ if self.width == Width::Full => *words,
                NumberFormat::Uint => words.map(|word| ((word >> shift) as u16).into()),
                NumberFormat::Sint => words.map(|word| (word >> shift) as i16 as u32),
                _ => words.map(|word| half::widen(word >> shift).to_bits()),
            };
        }
        channels
    }

    /// Writes the channels that `mask` enables, to one component each.
    pub(crate) fn write(
        &self,
        wave: &mut Wave,
        half: ActiveHalf,
        mask: u8,
        number: NumberFormat,
        channels: &TexelLanes<HALF_WAVE>,
    ) {
        write_vectors(self, wave, half, mask, number, channels);
    }

    /// Writes zero for each channel that `mask` enables, in all lanes that run.
    pub(crate) fn write_zeros(&self, wave: &mut Wave, mask: u8) {
        for half in ActiveHalf::all(wave) {
            self.write(wave, half, mask, NumberFormat::Uint, &[[0; HALF_WAVE]; 4]);
        }
    }

    #[inline(always)]
    fn locate(&self, component: usize) -> (usize, u32) {
        match self.width {
            Width::D16Hi => (self.first, u16::BITS),
            _ if self.packed => (self.first + component / 2, component as u32 % 2 * u16::BITS),
            _ => (self.first + component, 0),
        }
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn write_vectors(
    vdata: &Vdata,
    wave: &mut Wave,
    half: ActiveHalf,
    mask: u8,
    number: NumberFormat,
    channels: &TexelLanes<HALF_WAVE>,
) {
    for (component, channel) in SetBits(mask.into()).enumerate() {
        let (register, shift) = vdata.locate(component);
        if vdata.width == Width::Full {
            half.write(wave, register, &channels[channel]);
            continue;
        }
        let (mut words, bits) = (*half.read(wave, Some(register)), u32::from(u16::MAX) << shift);
        for (word, &value) in words.iter_mut().zip(&channels[channel]) {
            let short =
                if number.is_integer() { value } else { half::narrow(f32::from_bits(value)) };
            *word = *word & !bits | short << shift & bits;
        }
        half.write(wave, register, &words);
    }
    if let Some(status) = vdata.status {
        half.write(wave, status, &[0; HALF_WAVE]);
    }
}
