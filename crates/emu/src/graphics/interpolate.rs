//! The instructions with which a pixel wave reads its attributes.
//!
//! For each channel of an attribute the hardware keeps three numbers: the first vertex's value
//! (P0), and how far the second's and the third's lie from it (P10, P20). A pixel's value is
//! `P0 + I * P10 + J * P20`. Up to GFX10.3 the `v_interp_*` instructions read those numbers
//! themselves. Later, `lds_param_load` spreads them over the lanes of each quad.

use lanefold_isa::{Instruction, Opcode, Operand, Role};
use multiversion::multiversion;

use super::mask::wqm;
use super::quad::{Quad, are_of_one_triangle};
use super::triangle::each_pixel;
use crate::fault::Violation;
use crate::wave::{HALF_WAVE, Lanes, MAX_LANES, Wave};

/// P0, P10 and P20, for each channel.
pub(super) type Attribute = [[u32; 3]; 4];

/// An instruction that reads an attribute, decoded.
pub(crate) struct Interpolation {
    operation: Operation,
    attribute: usize,
    channel: usize,
    destination: usize,
    /// The VGPR of the barycentric I or J.
    weights: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    /// `P0 + I * P10`.
    P1,
    /// Adds `J * P20`.
    P2,
    /// One of P0, P10 and P20, by its place among them.
    Move(usize),
    ParamLoad,
}

impl Interpolation {
    pub(crate) fn new(instruction: &Instruction) -> Result<Self, Violation> {
        let unimplemented = Violation::Unimplemented(instruction.opcode().name());
        let vgpr = |role| Some(usize::from(instruction.operand(role)?.register()?.index()));
        let choice = instruction.operand(Role::Immediate).and_then(Operand::immediate);
        let operation = match (instruction.opcode(), choice) {
            (Opcode::v_interp_p1_f32, _) => Operation::P1,
            (Opcode::v_interp_p2_f32, _) => Operation::P2,
            (Opcode::v_interp_mov_f32, Some(choice @ 0..3)) => {
                Operation::Move((choice as usize + 1) % 3)
            }
            (Opcode::lds_param_load, _) => Operation::ParamLoad,
            _ => return Err(unimplemented),
        };
        let (Some(Operand::Attribute { index, channel }), Some(destination)) =
            (instruction.operand(Role::Attribute), vgpr(Role::Dst))
        else {
            return Err(unimplemented);
        };
        let (attribute, channel) = (index.into(), channel.into());
        Ok(Self { operation, attribute, channel, destination, weights: vgpr(Role::Src0) })
    }

    pub(super) fn execute(&self, wave: &mut Wave, quads: &[Quad<'_>]) -> Result<(), Violation> {
        if quads.first().is_some_and(|quad| self.attribute >= quad.attributes.len()) {
            return Err(Violation::Illegal("the metadata declares no such attribute"));
        }
        interpolate(self, wave, quads);
        Ok(())
    }

    /// What `result` makes of each lane's attribute, its place in its quad, its weight and its value.
    #[inline(always)]
    fn each_lane(
        &self,
        wave: &Wave,
        quads: &[Quad<'_>],
        result: impl Fn([u32; 3], usize, u32, u32) -> u32,
    ) -> Lanes {
        let weights = self.weights.and_then(|vgpr| wave.vgprs.get(vgpr)).unwrap_or(&[0; MAX_LANES]);
        let attribute = |quad: &Quad<'_>| quad.attributes[self.attribute][self.channel];
        let mut results = wave.vgprs[self.destination];
        if are_of_one_triangle(quads) && quads.len().is_multiple_of(HALF_WAVE / 4) {
            let halves = results.as_chunks_mut::<HALF_WAVE>().0.iter_mut();
            for ((values, weights), quads) in
                halves.zip(weights.as_chunks::<HALF_WAVE>().0).zip(quads.chunks(HALF_WAVE / 4))
            {
                let attribute = attribute(&quads[0]);
                for lane in 0..HALF_WAVE {
                    values[lane] = result(attribute, lane % 4, weights[lane], values[lane]);
                }
            }
        } else {
            let lanes = results.as_chunks_mut::<4>().0.iter_mut().zip(weights.as_chunks::<4>().0);
            for ((values, weights), quad) in lanes.zip(quads) {
                let attribute = attribute(quad);
                *values = each_pixel(|at| result(attribute, at, weights[at], values[at]));
            }
        }
        results
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn interpolate(instruction: &Interpolation, wave: &mut Wave, quads: &[Quad<'_>]) {
    let results = match instruction.operation {
        Operation::P1 => {
            instruction.each_lane(wave, quads, |[p0, p10, _], _, i, _| multiply_add(p10, i, p0))
        }
        Operation::P2 => {
            instruction.each_lane(wave, quads, |[.., p20], _, j, sum| multiply_add(p20, j, sum))
        }
        Operation::Move(place) => {
            instruction.each_lane(wave, quads, |values, _, _, _| values[place])
        }
        Operation::ParamLoad => {
            instruction.each_lane(wave, quads, |[p0, p10, p20], at, _, _| [p0, p10, p20, 0][at])
        }
    };
    let lanes =
        if instruction.operation == Operation::ParamLoad { wqm(wave.exec()) } else { wave.exec() };
    wave.write_lanes(instruction.destination, &results, lanes);
}

#[inline(always)]
fn multiply_add(a: u32, b: u32, c: u32) -> u32 {
    f32::from_bits(a).mul_add(f32::from_bits(b), f32::from_bits(c)).to_bits()
}
