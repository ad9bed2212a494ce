//! What an image instruction's address registers hold.
//!
//! The suffixes of its mnemonic ask for operands, which always come in one order: the texel offset
//! (`o`), the bias (`b`), the depth to compare (`c`), the gradients (`d`), the coordinates, and the
//! level of detail (`l`, `mip`) or its lower limit (`cl`).

use lanefold_isa::descriptor::ImageType;
use lanefold_isa::{Dim, Feature, Instruction, Modifier, Operand, Role, Target};

use super::cube::{FACES, FacePoint};
use super::mnemonic::{Mnemonic, Operation};
use super::sample::{Lod, SampleRequest};
use crate::fault::Violation;
use crate::format::register;
use crate::wave::Wave;

/// An offset, a bias, a depth, six gradients, three coordinates and a limit.
const MAX_OPERANDS: usize = 13;

/// The third coordinate of a cube is its face, plus this times its layer.
pub(super) const CUBE_LAYER_STEP: u32 = 8;

/// Each texel offset is a signed number of this many bits, in a byte of its own.
const OFFSET_BITS: u32 = 6;

/// The vector register of each operand that the instruction has.
pub(super) struct Operands {
    dim: Dim,
    axes: usize,
    pub(super) offset: Option<usize>,
    pub(super) bias: Option<usize>,
    pub(super) compare: Option<usize>,
    /// Along the screen's X and Y, for each of the image's axes.
    gradients: [[Option<usize>; 3]; 2],
    /// X, Y, and the depth, layer or face.
    pub(super) coordinates: [Option<usize>; 3],
    pub(super) sample: Option<usize>,
    pub(super) level: Option<usize>,
    pub(super) level_zero: bool,
    pub(super) clamp: Option<usize>,
    /// The highest of those registers.
    last: usize,
}

impl Operands {
    pub(super) fn new(
        target: Target,
        instruction: &Instruction,
        &Mnemonic { operation, ref suffixes }: &Mnemonic,
        ty: ImageType,
    ) -> Result<Self, Violation> {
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
            dim,
            axes,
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
            last: registers.into_iter().take(used).max().unwrap_or(0),
        };
        if used > given {
            return Err(Violation::Illegal("the address has too few registers"));
        }
        Ok(operands)
    }

    /// Before GFX10 an instruction names only its first address register, so no judge sees the others.
    pub(super) fn check_declared(&self, wave: &Wave) -> Result<(), Violation> {
        if self.last < wave.vgprs.len() {
            return Ok(());
        }
        let (register, declared) = (format!("v{}", self.last), wave.vgprs.len() as u32);
        Err(Violation::UndeclaredRegister { register, declared })
    }

    /// How many of the coordinates are filtered.
    #[inline(always)]
    pub(super) fn axes(&self) -> usize {
        self.axes
    }

    #[inline(always)]
    pub(super) fn is_cube(&self) -> bool {
        self.dim == Dim::Cube
    }

    /// Where coordinates start. A cube's face runs from 1 to 2, where floats are evenly spaced.
    #[inline(always)]
    pub(super) fn origin(&self) -> f32 {
        if self.is_cube() { 1.0 } else { 0.0 }
    }

    #[inline(always)]
    pub(super) fn has_gradients(&self) -> bool {
        self.gradients[0][0].is_some()
    }

    /// The level, the texel and the sample that a lane names by integers.
    pub(super) fn texel(&self, wave: &Wave, lane: usize) -> (u32, [u32; 3], u32) {
        let word = |register| word(wave, register, lane);
        (word(self.level), self.coordinates.map(word), word(self.sample))
    }

    /// What a lane asks of a sampler.
    pub(super) fn request(&self, wave: &Wave, lane: usize) -> SampleRequest {
        let float = |register| f32::from_bits(word(wave, register, lane));
        let (position, layer) = self.point(wave, lane);
        let lod = match self.level {
            _ if self.level_zero => Lod::Zero,
            Some(_) => Lod::Explicit(float(self.level)),
            None => Lod::Gradients(self.any_gradients(wave, lane)),
        };
        SampleRequest {
            axes: self.axes,
            is_cube: self.is_cube(),
            position,
            layer,
            offset: [0, 1, 2].map(|axis| texel_offset(word(wave, self.offset, lane), axis)),
            lod,
            bias: float(self.bias),
            min_lod: float(self.clamp),
            reference: self.compare.map(|_| float(self.compare)),
        }
    }

    /// The gradients that a lane gives, or else those of its quad.
    pub(super) fn any_gradients(&self, wave: &Wave, lane: usize) -> [[f32; 3]; 2] {
        if self.has_gradients() {
            self.gradients(wave, lane)
        } else {
            self.quad_gradients(wave, lane)
        }
    }

    /// The gradients that a lane gives.
    #[inline(always)]
    pub(super) fn gradients(&self, wave: &Wave, lane: usize) -> [[f32; 3]; 2] {
        let mut gradients = [[0.0; 3]; 2];
        for (step, &register) in
            gradients.as_flattened_mut().iter_mut().zip(self.gradients.as_flattened())
        {
            *step = f32::from_bits(word(wave, register, lane));
        }
        gradients
    }

    /// The differences along the top row and the left column of a lane's quad.
    pub(super) fn quad_gradients(&self, wave: &Wave, lane: usize) -> [[f32; 3]; 2] {
        let corner = lane & !3;
        if self.is_cube() {
            return self.cube_gradients(wave, lane);
        }
        let at = |axis: usize, lane| {
            f32::from_bits(word(wave, self.coordinates[axis].filter(|_| axis < self.axes), lane))
        };
        [1, 2].map(|step| [0, 1, 2].map(|axis| at(axis, corner + step) - at(axis, corner)))
    }

    /// Those differences in the plane of the lane's own face.
    fn cube_gradients(&self, wave: &Wave, lane: usize) -> [[f32; 3]; 2] {
        let face = self.point(wave, lane).1 % FACES;
        let [origin, right, below] = [0, 1, 2].map(|step| {
            let ([x, y, _], layer) = self.point(wave, (lane & !3) + step);
            FacePoint { face: layer % FACES, at: [x, y] }.project_to(face).at
        });
        [right, below].map(|[x, y]| [x - origin[0], y - origin[1], 0.0])
    }

    /// A lane's position along the filtered axes, and its layer. The layer is truncated: the shader
    /// must round it.
    fn point(&self, wave: &Wave, lane: usize) -> ([f32; 3], u32) {
        let [x, y, z] = self.coordinates.map(|register| f32::from_bits(word(wave, register, lane)));
        match self.dim {
            Dim::D3 => ([x, y, z], 0),
            Dim::Cube => {
                let number = z.floor() as i32;
                let (cube, face) =
                    (number.max(0) as u32 / CUBE_LAYER_STEP, number as u32 % CUBE_LAYER_STEP);
                let layer = cube * FACES + face.min(FACES - 1);
                ([x - self.origin(), y - self.origin(), 0.0], layer)
            }
            _ => ([x, y, 0.0], z as u32),
        }
    }
}

/// One axis of a lane's texel offsets.
#[inline(always)]
pub(super) fn texel_offset(offsets: u32, axis: usize) -> i32 {
    (offsets << (u32::BITS - OFFSET_BITS - u8::BITS * axis as u32)) as i32
        >> (u32::BITS - OFFSET_BITS)
}

#[inline(always)]
fn word(wave: &Wave, register: Option<usize>, lane: usize) -> u32 {
    register.map_or(0, |register| wave.vgprs[register][lane])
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
pub(crate) fn address_registers(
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
