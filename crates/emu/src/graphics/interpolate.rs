//! The instructions with which a pixel wave reads its attributes.
//!
//! For each channel of an attribute the hardware keeps three numbers: the first vertex's value
//! (P0), and how far the second's and the third's lie from it (P10, P20). A pixel's value is
//! `P0 + I * P10 + J * P20`. Up to GFX10.3 the `v_interp_*` instructions read those numbers
//! themselves. Later, `lds_param_load` spreads them over the lanes of each quad.

use lanefold_isa::{Instruction, Opcode, Operand, Role};
use multiversion::multiversion;

use super::mask::{first_lanes, wqm};
use super::quad::{QUAD, Quad, are_of_one_triangle};
use crate::fault::Violation;
use crate::wave::{GROUP, HALF_WAVE, Lanes, MAX_LANES, Wave, blend};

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

    /// Gives `lanes` what `result` makes of their attribute, place in their quad, weight and value.
    #[inline(always)]
    fn each_lane(
        &self,
        wave: &mut Wave,
        quads: &[Quad<'_>],
        lanes: u64,
        result: impl Fn([u32; 3], usize, u32, u32) -> u32,
    ) {
        let attribute = |quad: &Quad<'_>| quad.attributes[self.attribute][self.channel % 4];
        let lanes = lanes & first_lanes(QUAD.len() * quads.len());
        for (half, quads) in quads.chunks(HALF_WAVE / QUAD.len()).enumerate() {
            let row = |vgpr: &Lanes| vgpr.as_chunks::<HALF_WAVE>().0[half];
            let weights = self.weights.and_then(|vgpr| wave.vgprs.get(vgpr));
            let (weights, old) =
                (row(weights.unwrap_or(&[0; MAX_LANES])), row(&wave.vgprs[self.destination]));
            let mut new = [0; HALF_WAVE];
            if are_of_one_triangle(quads) {
                let attribute = attribute(&quads[0]);
                for lane in 0..HALF_WAVE {
                    new[lane] = result(attribute, lane % 4, weights[lane], old[lane]);
                }
            } else {
                // Two quads are one vector of the host.
                for group in 0..HALF_WAVE / GROUP {
                    let quad = |index: usize| &quads[(2 * group + index).min(quads.len() - 1)];
                    let pair = [attribute(quad(0)), attribute(quad(1))];
                    for lane in group * GROUP..(group + 1) * GROUP {
                        new[lane] = result(pair[lane / 4 % 2], lane % 4, weights[lane], old[lane]);
                    }
                }
            }
            let register = &mut wave.vgprs[self.destination].as_chunks_mut().0[half];
            blend(register, new, (lanes >> (HALF_WAVE * half)) as u32);
        }
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn interpolate(instruction: &Interpolation, wave: &mut Wave, quads: &[Quad<'_>]) {
    let lanes =
        if instruction.operation == Operation::ParamLoad { wqm(wave.exec()) } else { wave.exec() };
    match instruction.operation {
        Operation::P1 => instruction
            .each_lane(wave, quads, lanes, |[p0, p10, _], _, i, _| multiply_add(p10, i, p0)),
        Operation::P2 => instruction
            .each_lane(wave, quads, lanes, |[.., p20], _, j, sum| multiply_add(p20, j, sum)),
        Operation::Move(place) => {
            instruction.each_lane(wave, quads, lanes, |values, _, _, _| values[place])
        }
        Operation::ParamLoad => {
            instruction
                .each_lane(wave, quads, lanes, |[p0, p10, p20], at, _, _| [p0, p10, p20, 0][at])
        }
    }
}

#[inline(always)]
fn multiply_add(a: u32, b: u32, c: u32) -> u32 {
    f32::from_bits(a).mul_add(f32::from_bits(b), f32::from_bits(c)).to_bits()
}
