//! Random instructions on random registers must do the same the fast way as by their definition.

mod arithmetic;
mod memory;

use fastrand::Rng;
use lanefold_isa::{Instruction, Isa, Register};

use super::Action;
use crate::wave::{Wave, special};

/// Both kinds of register are few, so that operands often overlap.
const REGISTERS: usize = 16;

/// An instruction whose first word has one of these top bytes, each given with the bits that count.
fn instruction(isa: Isa, encodings: &[(u8, u8)], random: &mut Rng) -> (Instruction, Action) {
    loop {
        let (top, fixed) = encodings[random.usize(..encodings.len())];
        let sparse = |random: &mut Rng| {
            (0..random.u32(1..5)).fold(u32::MAX, |bits, _| bits & random.u32(..))
        };
        let top = u32::from(top | random.u8(..) & !fixed) << 24;
        let mut words = [top | random.u32(..) >> 8, sparse(random), interesting(random)];
        match random.u8(..8) {
            // SDWA, DPP or a literal in a short encoding.
            0 => words[0] = words[0] & !0x1ff | [0xf9, 0xfa, 0xff][random.usize(..3)],
            // Three VGPR sources in a long one.
            1..4 => words[1] |= 0x0402_0100,
            4..6 => words[0] &= !0xfe00,
            _ => {}
        }
        let Ok((instruction, _)) = isa.decode(&words) else { continue };
        let is_ordinary = |register: Register| match usize::from(register.code()) {
            256..512 => usize::from(register.index()) + usize::from(register.count()) <= 256,
            code => code < special::FLAT_SCRATCH,
        };
        if instruction.operands().filter_map(|it| it.register()).all(is_ordinary)
            && let Ok(action) = Action::new(isa, &instruction)
        {
            return (instruction, action);
        }
    }
}

/// Bits that are often special as an integer, a single, two halves or the top of a double.
fn interesting(random: &mut Rng) -> u32 {
    const SPECIAL: [u32; 10] = [
        0,
        1,
        0x3f80_0000,
        0x7f80_0000,
        0x7fc0_0000,
        0x7f_ffff,
        0x80_0000,
        0x7c00_3c00,
        0x03ff_0400,
        0x7fff_ffff,
    ];
    let half =
        |random: &mut Rng| u32::from(::half::f16::from_f32(random.f32() * 8.0 - 4.0).to_bits());
    match random.u8(..7) {
        0 => SPECIAL[random.usize(..SPECIAL.len())] | random.u32(..) & 0x8000_0000,
        1 => (random.f32() * 8.0 - 4.0).to_bits(),
        2 => (random.i32(-600..600) as f32 / 4.0).to_bits(),
        3 => half(random) | half(random) << 16,
        4 => random.u32(..) & 0x0f0f_0f0f,
        5 => random.i32(-40..40) as u32,
        _ => random.u32(..),
    }
}

/// A wave with all 256 VGPRs, whose values come from `value`.
fn wave(isa: Isa, random: &mut Rng, value: impl Fn(&mut Rng) -> u32) -> Wave {
    let mut wave = Wave::new(isa.wave().lanes() as usize, 256);
    wave.sgprs[..special::NULL].fill_with(|| value(random));
    wave.vgprs[..REGISTERS].as_flattened_mut().fill_with(|| value(random));
    for vgpr in REGISTERS..256 {
        wave.vgprs[vgpr] = wave.vgprs[random.usize(..REGISTERS)];
    }
    wave
}

fn exec(random: &mut Rng) -> u64 {
    [u64::MAX, random.u64(..), random.u64(..) << 32][random.usize(..3)]
}
