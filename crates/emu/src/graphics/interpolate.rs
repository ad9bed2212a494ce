//! The instructions with which a pixel wave reads its attributes.
//!
//! For each channel of an attribute the hardware keeps three numbers: the first vertex's value
//! (P0), and how far the second's and the third's lie from it (P10, P20). A pixel's value is
//! `P0 + I * P10 + J * P20`. Up to GFX10.3 the `v_interp_*` instructions read those numbers
//! themselves. Later, `lds_param_load` spreads them over the lanes of each quad.

use lanefold_isa::{Instruction, Opcode, Operand, Role};
use multiversion::multiversion;

use super::mask::wqm;
use super::quad::Quad;
use super::triangle::each_pixel;
use crate::fault::Violation;
use crate::wave::{Lanes, MAX_LANES, Wave};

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
        let weights = self.weights.and_then(|vgpr| wave.vgprs.get(vgpr)).unwrap_or(&[0; MAX_LANES]);
        let mut results = wave.vgprs[self.destination];
        interpolate(self, quads, weights, &mut results);
        let lanes =
            if self.operation == Operation::ParamLoad { wqm(wave.exec()) } else { wave.exec() };
        wave.write_lanes(self.destination, &results, lanes);
        Ok(())
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn interpolate(
    instruction: &Interpolation,
    quads: &[Quad<'_>],
    weights: &Lanes,
    results: &mut Lanes,
) {
    let lanes = results.as_chunks_mut::<4>().0.iter_mut().zip(weights.as_chunks::<4>().0);
    for ((sums, weights), quad) in lanes.zip(quads) {
        let values @ [p0, p10, p20] = quad.attributes[instruction.attribute][instruction.channel];
        *sums = match instruction.operation {
            Operation::P1 => each_pixel(|at| multiply_add(p10, weights[at], p0)),
            Operation::P2 => each_pixel(|at| multiply_add(p20, weights[at], sums[at])),
            Operation::Move(place) => [values[place]; 4],
            Operation::ParamLoad => [p0, p10, p20, 0],
        };
    }
}

/// The product of two singles is exact in a double.
#[inline(always)]
fn multiply_add(a: u32, b: u32, c: u32) -> u32 {
    let double = |bits| f64::from(f32::from_bits(bits));
    ((double(a) * double(b) + double(c)) as f32).to_bits()
}
