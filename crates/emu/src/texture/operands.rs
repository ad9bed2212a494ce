//! What an image instruction's address registers hold.
//!
//! The suffixes of its mnemonic ask for operands, which always come in one order: the texel offset
//! (`o`), the bias (`b`), the depth to compare (`c`), the gradients (`d`), the coordinates, and the
//! level of detail (`l`, `mip`) or its lower limit (`cl`).

use lanefold_isa::descriptor::ImageType;
use lanefold_isa::{Dim, Feature, Instruction, Modifier, Operand, Role, Target};

use super::cube::{FACES, FacePoint};
use super::sample::{Lod, SampleRequest};
use crate::atomic::Atomic;
use crate::fault::Violation;
use crate::format::register;
use crate::wave::Wave;

/// An offset, a bias, a depth, six gradients, three coordinates and a limit.
const MAX_OPERANDS: usize = 13;

/// The third coordinate of a cube is its face, plus this times its layer.
const CUBE_LAYER_STEP: u32 = 8;

/// Each texel offset is a signed number of this many bits, in a byte of its own.
const OFFSET_BITS: u32 = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    Load,
    Store,
    Atomic(Atomic),
    Size,
    Sample,
    Gather,
    Lod,
}

/// The operands that a name asks for.
#[derive(Default)]
struct Suffixes {
    offset: bool,
    bias: bool,
    compare: bool,
    gradients: bool,
    level: bool,
    level_zero: bool,
    clamp: bool,
}

/// The vector register of each operand that the instruction has.
pub(super) struct Operands {
    pub(super) operation: Operation,
    dim: Dim,
    offset: Option<usize>,
    bias: Option<usize>,
    compare: Option<usize>,
    /// Along the screen's X and Y, for each of the image's axes.
    gradients: [[Option<usize>; 3]; 2],
    /// X, Y, and the depth, layer or face.
    coordinates: [Option<usize>; 3],
    sample: Option<usize>,
    level: Option<usize>,
    level_zero: bool,
    clamp: Option<usize>,
}

impl Operands {
    pub(super) fn new(
        target: Target,
        instruction: &Instruction,
        ty: ImageType,
        wave: &Wave,
    ) -> Result<Self, Violation> {
        let (operation, suffixes) = parse_mnemonic(instruction.opcode().name())?;
        if instruction.has(Modifier::A16) || instruction.has(Modifier::R128) {
            return Err(Violation::Unimplemented("16-bit image addresses, or short descriptors"));
        }
        let dim = dim(target, instruction, ty)?;
        let (registers, given) = address_registers(target, instruction)?;
        let mut used = 0;
        let mut take = |wanted: bool| {
            used += usize::from(wanted);
            wanted.then(|| registers[(used - 1) % MAX_OPERANDS])
        };
        let (axes, placed) = (usize::from(dim.gradients()), operation != Operation::Size);
        let layered = !matches!(dim, Dim::D1 | Dim::D2 | Dim::D2Msaa);
        let sliced = layered && (operation != Operation::Lod || matches!(dim, Dim::D3 | Dim::Cube));
        let operands = Self {
            operation,
            dim,
            offset: take(suffixes.offset),
            bias: take(suffixes.bias),
            compare: take(suffixes.compare),
            gradients: [(); 2]
                .map(|()| [0, 1, 2].map(|axis| take(suffixes.gradients && axis < axes))),
            coordinates: [true, axes > 1, sliced].map(|present| take(placed && present)),
            sample: take(placed && matches!(dim, Dim::D2Msaa | Dim::D2MsaaArray)),
            level: take(suffixes.level),
            level_zero: suffixes.level_zero,
            clamp: take(suffixes.clamp),
        };
        if used > given {
            return Err(Violation::Illegal("the address has too few registers"));
        }
        match registers[..used].iter().find(|&&register| register >= wave.vgprs.len()) {
            Some(register) => Err(Violation::UndeclaredRegister {
                register: format!("v{register}"),
                declared: wave.vgprs.len() as u32,
            }),
            None => Ok(operands),
        }
    }

    /// The texel and the sample that a lane names by integers.
    pub(super) fn position(&self, wave: &Wave, lane: usize) -> ([u32; 3], u32) {
        (self.coordinates.map(|register| word(wave, register, lane)), word(wave, self.sample, lane))
    }

    /// The level that a lane names by an integer.
    pub(super) fn level(&self, wave: &Wave, lane: usize) -> u32 {
        word(wave, self.level, lane)
    }

    /// What a lane asks of a sampler.
    pub(super) fn request(&self, wave: &Wave, lane: usize) -> SampleRequest {
        let float = |register| f32::from_bits(word(wave, register, lane));
        let (position, layer) = self.point(wave, lane);
        let lod = if self.level.is_some() || self.level_zero {
            Lod::Explicit(float(self.level))
        } else if self.gradients[0][0].is_some() {
            Lod::Gradients(self.gradients.map(|along| along.map(float)))
        } else {
            Lod::Gradients(self.quad_gradients(wave, lane))
        };
        let offsets = word(wave, self.offset, lane).to_le_bytes();
        let spare = u8::BITS - OFFSET_BITS;
        SampleRequest {
            axes: self.dim.gradients().into(),
            is_cube: self.dim == Dim::Cube,
            position,
            layer,
            offset: [0, 1, 2].map(|axis| ((offsets[axis] << spare) as i8 >> spare).into()),
            lod,
            bias: float(self.bias),
            min_lod: self.clamp.map(|_| float(self.clamp)),
            reference: self.compare.map(|_| float(self.compare)),
        }
    }

    /// A lane's position along the filtered axes, and its layer. The layer is truncated: the shader
    /// must round it.
    fn point(&self, wave: &Wave, lane: usize) -> ([f32; 3], u32) {
        let [x, y, z] = self.coordinates.map(|register| f32::from_bits(word(wave, register, lane)));
        match self.dim {
            Dim::D3 => ([x, y, z], 0),
            Dim::Cube => {
                // A face runs from 1 to 2, where floats are evenly spaced.
                let (cube, face) =
                    ((z / CUBE_LAYER_STEP as f32).floor(), z.rem_euclid(CUBE_LAYER_STEP as f32));
                let layer = u32::from(cube as u16) * FACES + (face as u32).min(FACES - 1);
                ([x - 1.0, y - 1.0, 0.0], layer)
            }
            _ => ([x, y, 0.0], z as u32),
        }
    }

    /// The differences along the top row and the left column of a lane's quad.
    fn quad_gradients(&self, wave: &Wave, lane: usize) -> [[f32; 3]; 2] {
        let corner = lane & !3;
        let (origin, origin_layer) = self.point(wave, corner);
        [corner + 1, corner + 2].map(|neighbour| {
            let (mut point, layer) = self.point(wave, neighbour);
            if self.dim == Dim::Cube {
                let on_face = FacePoint { face: layer % FACES, at: [point[0], point[1]] };
                point[..2].copy_from_slice(&on_face.project_to(origin_layer % FACES).at);
            }
            [0, 1, 2].map(|axis| point[axis] - origin[axis])
        })
    }
}

#[inline]
fn word(wave: &Wave, register: Option<usize>, lane: usize) -> u32 {
    register.map_or(0, |register| wave.vgprs[register][lane])
}

fn parse_mnemonic(name: &'static str) -> Result<(Operation, Suffixes), Violation> {
    let unimplemented = Violation::Unimplemented(name);
    let rest = name.trim_start_matches("image_");
    let (op_name, suffix) = rest.split_once('_').unwrap_or((rest, ""));
    let mut suffixes = Suffixes::default();
    let operation = match (op_name, suffix) {
        ("atomic", _) => {
            return Ok((
                Operation::Atomic(Atomic::from_name(suffix).ok_or(unimplemented)?),
                suffixes,
            ));
        }
        ("get", "resinfo") => return Ok((Operation::Size, Suffixes { level: true, ..suffixes })),
        ("get", "lod") => return Ok((Operation::Lod, suffixes)),
        ("load", _) => Operation::Load,
        ("store", _) => Operation::Store,
        ("sample", _) => Operation::Sample,
        ("gather4", _) => Operation::Gather,
        _ => return Err(unimplemented),
    };
    for letter in suffix.split_terminator('_') {
        *match letter {
            "o" => &mut suffixes.offset,
            "b" => &mut suffixes.bias,
            "c" => &mut suffixes.compare,
            "d" | "cd" => &mut suffixes.gradients,
            "l" | "mip" => &mut suffixes.level,
            "lz" => &mut suffixes.level_zero,
            "cl" => &mut suffixes.clamp,
            _ => return Err(unimplemented),
        } = true;
    }
    Ok((operation, suffixes))
}

/// From GFX10 on an instruction says how many coordinates it has. Before, its descriptor does.
fn dim(target: Target, instruction: &Instruction, ty: ImageType) -> Result<Dim, Violation> {
    if target.has(Feature::ImageDim) {
        let dim = Dim::from_bits(instruction.modifier(Modifier::Dim));
        return dim.ok_or(Violation::Illegal("the instruction names no dimension"));
    }
    let [single, layered] = match ty {
        ImageType::D1 | ImageType::D1Array => [Dim::D1, Dim::D1Array],
        ImageType::D3 => [Dim::D3; 2],
        ImageType::Cube => [Dim::Cube; 2],
        _ if ty.is_multisampled() => [Dim::D2Msaa, Dim::D2MsaaArray],
        _ => [Dim::D2, Dim::D2Array],
    };
    Ok(if instruction.has(Modifier::Da) { layered } else { single })
}

/// The address registers in order, and how many of them there are.
fn address_registers(
    target: Target,
    instruction: &Instruction,
) -> Result<([usize; MAX_OPERANDS], usize), Violation> {
    if instruction.operand(Role::Vaddr) != Some(Operand::Addresses) {
        let run = register(instruction, Role::Vaddr)?;
        // Before GFX10 the encoding holds only the first register.
        let count = if !target.has(Feature::ImageDim) { MAX_OPERANDS } else { run.count().into() };
        return Ok((
            std::array::from_fn(|index| usize::from(run.index()) + index),
            count.min(MAX_OPERANDS),
        ));
    }
    let runs =
        instruction.addresses().map(|run| (usize::from(run.index()), usize::from(run.count())));
    let mut registers = [0; MAX_OPERANDS];
    let places = registers.iter_mut().zip(runs.flat_map(|(first, count)| first..first + count));
    let count = places.map(|(place, register)| *place = register).count();
    Ok((registers, count))
}
