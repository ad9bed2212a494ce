//! A pixel wave's inputs: the registers that it starts with, and the attributes that it can read.
//!
//! For each channel of an attribute the hardware keeps three numbers: the first vertex's value
//! (P0), and how far the second's and the third's lie from it (P10, P20). A pixel's value is
//! `P0 + I * P10 + J * P20`. Up to GFX10.3 the `v_interp_*` instructions read those numbers
//! themselves. Later, `lds_param_load` spreads them over the lanes of each quad.

use std::rc::Rc;

use lanefold_isa::{Instruction, Opcode, Operand, Role};
use lanefold_object::{FragmentStage, PixelInputs, Varying, VertexStage};

use super::raster::{QUAD, Quad, Triangle};
use super::vertex::ShadedPrimitive;
use crate::fault::Violation;
use crate::format::register;
use crate::garbage;
use crate::wave::{Lanes, MAX_LANES, Wave};

/// P0, P10 and P20, for each channel.
pub(super) type Attribute = [[u32; 3]; 4];

/// What all pixels of a triangle share.
pub(super) struct Primitive {
    pub(super) triangle: Triangle,
    pub(super) is_front: bool,
    pub(super) layer: u32,
    pub(super) attributes: Rc<[Attribute]>,
}

/// Four lanes of a wave.
pub(super) struct QuadSlot {
    /// The samples that these lanes shade.
    pub(super) quad: Quad,
    /// All covered samples of their pixels, which is what a shader is told even if it runs for each.
    pub(super) coverage: [u8; 4],
    pub(super) primitive: Rc<Primitive>,
    /// The sample that is shaded, if the shader runs for each.
    pub(super) sample: Option<usize>,
}

/// Links a fragment shader's attributes to a primitive's parameters. One without a link is zero.
pub(super) fn attributes(
    from: &VertexStage,
    to: &FragmentStage,
    ShadedPrimitive { corners: vertices, per_primitive }: ShadedPrimitive<'_>,
    is_point: bool,
) -> Rc<[Attribute]> {
    let one = 1f32.to_bits();
    let attribute = |parameter: &lanefold_object::Parameter| {
        let number = from.parameters.iter().position(|&varying| varying == parameter.varying);
        match (parameter.varying, number, per_primitive) {
            (Varying::PointCoord, ..) if is_point => {
                [[0, one, 0], [0, 0, one], [0; 3], [one, 0, 0]]
            }
            (Varying::PrimitiveId, _, Some(per_primitive)) => {
                per_primitive.map(|value| [value, 0, 0])
            }
            (_, None, _) => Attribute::default(),
            (_, Some(number), _) => std::array::from_fn(|channel| {
                let values = vertices.map(|vertex| vertex.parameters[number][channel]);
                let from_first =
                    |bits| (f32::from_bits(bits) - f32::from_bits(values[0])).to_bits();
                if parameter.flat {
                    [values[0], 0, 0]
                } else {
                    [values[0], from_first(values[1]), from_first(values[2])]
                }
            }),
        }
    };
    to.parameters.iter().map(attribute).collect()
}

/// The interpolation location within a pixel.
#[derive(Clone, Copy)]
enum InterpLocation {
    Sample,
    Centre,
    Centroid,
}

const BARYCENTRICS: [(PixelInputs, PixelInputs, InterpLocation); 3] = [
    (PixelInputs::PERSPECTIVE_SAMPLE, PixelInputs::LINEAR_SAMPLE, InterpLocation::Sample),
    (PixelInputs::PERSPECTIVE_CENTER, PixelInputs::LINEAR_CENTER, InterpLocation::Centre),
    (PixelInputs::PERSPECTIVE_CENTROID, PixelInputs::LINEAR_CENTROID, InterpLocation::Centroid),
];

/// One lane of a wave, helper or not.
#[derive(Clone, Copy)]
struct Lane<'a> {
    slot: &'a QuadSlot,
    pixel: usize,
    sample_positions: &'a [[f64; 2]],
}

impl Lane<'_> {
    #[inline]
    fn at(self, location: InterpLocation) -> [f64; 2] {
        let coverage = self.slot.quad.coverage[self.pixel];
        let is_partial =
            coverage != 0 && coverage.count_ones() as usize != self.sample_positions.len();
        let sample = match location {
            InterpLocation::Sample => self.slot.sample,
            InterpLocation::Centre => None,
            InterpLocation::Centroid => is_partial.then_some(coverage.trailing_zeros() as usize),
        };
        let [right, down] = sample.map_or([0.5; 2], |sample| self.sample_positions[sample]);
        let [x, y] = self.slot.quad.pixel(self.pixel);
        [f64::from(x) + right, f64::from(y) + down]
    }
}

/// Fills the VGPRs that `inputs` enables, in every lane of every quad.
pub(super) fn load_inputs(
    wave: &mut Wave,
    inputs: PixelInputs,
    slots: &[QuadSlot],
    sample_positions: &[[f64; 2]],
    layer_bits: u32,
) {
    let mut load = |input, component: usize, value: &dyn Fn(Lane<'_>, &Primitive) -> u32| {
        let Some(first) = inputs.vgpr(input) else { return };
        let quads = wave.vgprs[first as usize + component].chunks_mut(QUAD.len());
        for (words, slot) in quads.zip(slots) {
            for (pixel, word) in words.iter_mut().enumerate() {
                *word = value(Lane { slot, pixel, sample_positions }, &slot.primitive);
            }
        }
    };
    let float = |value: f64| (value as f32).to_bits();
    for axis in 0..2 {
        for (perspective, linear, location) in BARYCENTRICS {
            load(perspective, axis, &|lane, Primitive { triangle, .. }| {
                let at = lane.at(location);
                float(triangle.perspective[axis].at(at) / triangle.inverse_w.at(at))
            });
            load(linear, axis, &|lane, it| float(it.triangle.linear[axis].at(lane.at(location))));
        }
        load(PixelInputs::PULL_MODEL, axis, &|lane, it| {
            float(it.triangle.perspective[axis].at(lane.at(InterpLocation::Centre)))
        });
        let position = [PixelInputs::POSITION_X, PixelInputs::POSITION_Y][axis];
        load(position, 0, &|lane, _| float(lane.at(InterpLocation::Sample)[axis]));
    }
    load(PixelInputs::PULL_MODEL, 2, &|lane, it| {
        float(it.triangle.inverse_w.at(lane.at(InterpLocation::Centre)))
    });
    load(PixelInputs::POSITION_Z, 0, &|lane, it| {
        float(it.triangle.depth.at(lane.at(InterpLocation::Sample)))
    });
    load(PixelInputs::POSITION_W, 0, &|lane, it| {
        float(1.0 / it.triangle.inverse_w.at(lane.at(InterpLocation::Sample)))
    });
    load(PixelInputs::FRONT_FACE, 0, &|_, it| float(if it.is_front { 1.0 } else { -1.0 }));
    load(PixelInputs::ANCILLARY, 0, &|lane, it| {
        let other_fields = !(0xf << 8 | ((1 << layer_bits) - 1) << 16);
        (lane.slot.sample.unwrap_or(0) as u32) << 8 | it.layer << 16 | other_fields
    });
    load(PixelInputs::SAMPLE_COVERAGE, 0, &|lane, _| lane.slot.coverage[lane.pixel].into());
    load(PixelInputs::POSITION_FIXED, 0, &|lane, _| {
        let [x, y] = lane.slot.quad.pixel(lane.pixel);
        x | y << u16::BITS
    });
}

/// The `BC_OPTIMIZE` shortcut: in a fully covered wave, a chip does not compute a centroid that
/// equals a centre which the shader gets too.
pub(super) fn drop_centroids(wave: &mut Wave, inputs: PixelInputs) {
    for (centre, centroid) in [
        (PixelInputs::PERSPECTIVE_CENTER, PixelInputs::PERSPECTIVE_CENTROID),
        (PixelInputs::LINEAR_CENTER, PixelInputs::LINEAR_CENTROID),
    ] {
        if let Some(first) = inputs.vgpr(centre).and(inputs.vgpr(centroid)) {
            wave.vgprs[first as usize..][..2].fill(*garbage::WORDS.first_chunk().unwrap());
        }
    }
}

pub(crate) struct Interpolation(Instruction);

impl Interpolation {
    pub(crate) fn new(instruction: &Instruction) -> Result<Self, Violation> {
        Ok(Self(instruction.clone()))
    }
}

/// Executes an instruction that reads an attribute.
pub(super) fn execute(
    wave: &mut Wave,
    Interpolation(instruction): &Interpolation,
    slots: &[QuadSlot],
) -> Result<(), Violation> {
    let opcode = instruction.opcode();
    let Some(Operand::Attribute { index, channel }) = instruction.operand(Role::Attribute) else {
        return Err(Violation::Unimplemented(opcode.name()));
    };
    let destination = usize::from(register(instruction, Role::Dst)?.index());
    let source = instruction.operand(Role::Src0);
    let weights =
        source.and_then(Operand::register).and_then(|it| wave.vgprs.get(usize::from(it.index())));
    let weights = weights.unwrap_or(&[0; MAX_LANES]);
    let choice = instruction.operand(Role::Immediate).and_then(Operand::immediate);
    let mut results: Lanes = wave.vgprs[destination];
    for ((results, weights), slot) in
        results.chunks_mut(QUAD.len()).zip(weights.chunks(QUAD.len())).zip(slots)
    {
        let attribute = slot.primitive.attributes.get(usize::from(index));
        let attribute =
            attribute.ok_or(Violation::Illegal("the metadata declares no such attribute"))?;
        let [p0, p10, p20] = attribute[usize::from(channel)];
        let pairs = results.iter_mut().zip(weights);
        match (opcode, choice) {
            (Opcode::v_interp_p1_f32, _) => {
                pairs.for_each(|(sum, &i)| *sum = multiply_add(p10, i, p0))
            }
            (Opcode::v_interp_p2_f32, _) => {
                pairs.for_each(|(sum, &j)| *sum = multiply_add(p20, j, *sum))
            }
            (Opcode::v_interp_mov_f32, Some(choice @ 0..3)) => {
                results.fill([p10, p20, p0][choice as usize])
            }
            (Opcode::lds_param_load, _) => results.copy_from_slice(&[p0, p10, p20, 0]),
            _ => return Err(Violation::Unimplemented(opcode.name())),
        }
    }
    let lanes = if opcode == Opcode::lds_param_load { wqm(wave.exec()) } else { wave.exec() };
    wave.write_lanes(destination, &results, lanes);
    Ok(())
}

/// The product of two singles is exact in a double.
#[inline]
fn multiply_add(a: u32, b: u32, c: u32) -> u32 {
    let [a, b, c] = [a, b, c].map(|bits| f64::from(f32::from_bits(bits)));
    ((a * b + c) as f32).to_bits()
}

/// All lanes of each quad of which `mask` has any.
fn wqm(mask: u64) -> u64 {
    const FIRST_LANES: u64 = u64::MAX / 0b1111;
    let pairs = mask | mask >> 1;
    ((pairs | pairs >> 2) & FIRST_LANES) * 0b1111
}
