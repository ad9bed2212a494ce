//! Image instructions and their operands.

use bitflags::bitflags;
use smallvec::SmallVec;

use super::memory::{AccessFlags, Atomic};
use super::types::{Type, Value};

/// The dimensions of an image. An input attachment is a 2D image that the front end fetches from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dim {
    /// A line.
    D1,
    /// A plane.
    D2,
    /// A volume.
    D3,
    /// Six faces.
    Cube,
    /// A texel buffer.
    Buffer,
}

/// All of an image's type that addressing depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageShape {
    /// Its dimensions.
    pub dim: Dim,
    /// Whether it has layers.
    pub arrayed: bool,
    /// Whether its texels have several samples.
    pub multisampled: bool,
}

/// What an image instruction does, and which results it gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageKind {
    /// Filters: four results, or one with a depth reference. With neither a level nor gradients it
    /// takes derivatives.
    Sample,
    /// Gives this channel of four texels, from level 0 unless a level or bias is given.
    Gather(u8),
    /// Reads one texel, of a sampled or a storage image: four results.
    Load,
    /// Writes one texel.
    Store,
    /// Changes one texel. Result 0 is the old value.
    Atomic(Atomic),
    /// The results of SPIR-V's size query, at the level if one is given.
    Size,
    /// Result 0 is the number of mip levels.
    Levels,
    /// Result 0 is the number of samples.
    Samples,
    /// The level that would be sampled, and the level before clamping. It takes derivatives.
    Lod,
}

bitflags! {
    /// Which of the optional single operands of [`ImageArgs`] are there.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ImageOperands: u8 {
        /// `sampler`
        const SAMPLER = 1 << 0;
        /// `bias`
        const BIAS = 1 << 1;
        /// `lod`
        const LOD = 1 << 2;
        /// `min_lod`
        const MIN_LOD = 1 << 3;
        /// `reference`
        const REFERENCE = 1 << 4;
        /// `sample`
        const SAMPLE = 1 << 5;
    }
}

/// The immediates of an image instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Image {
    /// What it does.
    pub kind: ImageKind,
    /// The image's type.
    pub shape: ImageShape,
    /// The type of its results or data: 32 bits, or 64 for an image of 64-bit integers.
    pub element: Type,
    /// Whether the texels are integers.
    pub integer: bool,
    /// Its access qualifiers. A sampled image is read-only.
    pub flags: AccessFlags,
    /// Its optional operands. The builder fills this in.
    pub operands: ImageOperands,
    /// How many coordinates, gradients (each way) and offsets it has. The builder fills this in.
    pub lengths: [u8; 3],
}

/// The operands of an image instruction, all 32 bits wide but for descriptors and data.
#[derive(Clone, Copy, Debug)]
pub struct ImageArgs<'a> {
    /// The image's or texel buffer's descriptor.
    pub image: Value,
    /// The sampler's descriptor.
    pub sampler: Option<Value>,
    /// Added to the computed level.
    pub bias: Option<Value>,
    /// The level: a float to sample or gather, else an integer.
    pub lod: Option<Value>,
    /// The least level.
    pub min_lod: Option<Value>,
    /// The depth to compare with.
    pub reference: Option<Value>,
    /// Which sample of the texel.
    pub sample: Option<Value>,
    /// As SPIR-V has them, after any projection: a cube's direction, an unrounded layer last.
    pub coordinates: &'a [Value],
    /// The coordinates' derivatives along x.
    pub gradient_x: &'a [Value],
    /// The coordinates' derivatives along y.
    pub gradient_y: &'a [Value],
    /// Whole texels to add when sampling or gathering. A load has them in its coordinates.
    pub offset: &'a [Value],
    /// The channels to store, or the data of an atomic.
    pub data: &'a [Value],
}

impl Image {
    /// The result of a sparse access that is zero if all its texels are resident.
    pub const RESIDENCY: usize = 4;
    /// An instruction on 32-bit float texels, with no flags.
    pub const fn new(kind: ImageKind, shape: ImageShape) -> Self {
        let (flags, operands) = (AccessFlags::empty(), ImageOperands::empty());
        Self { kind, shape, element: Type::B32, integer: false, flags, operands, lengths: [0; 3] }
    }

    /// Whether it takes derivatives of its coordinates.
    pub fn takes_derivatives(self) -> bool {
        let [_, gradients, _] = self.lengths;
        match self.kind {
            ImageKind::Sample => !self.operands.contains(ImageOperands::LOD) && gradients == 0,
            ImageKind::Gather(_) => self.operands.contains(ImageOperands::BIAS),
            ImageKind::Lod => true,
            _ => false,
        }
    }

    /// Whether it changes the image.
    pub fn writes(self) -> bool {
        matches!(self.kind, ImageKind::Store | ImageKind::Atomic(_))
    }

    /// How many results it gives.
    pub fn result_count(self) -> usize {
        match self.kind {
            _ if self.flags.contains(AccessFlags::SPARSE) => Self::RESIDENCY + 1,
            ImageKind::Store => 0,
            ImageKind::Sample if self.operands.contains(ImageOperands::REFERENCE) => 1,
            ImageKind::Sample | ImageKind::Gather(_) | ImageKind::Load => 4,
            ImageKind::Atomic(_) | ImageKind::Levels | ImageKind::Samples => 1,
            ImageKind::Lod => 2,
            ImageKind::Size => {
                let extents = match self.shape.dim {
                    Dim::D1 | Dim::Buffer => 1,
                    Dim::D2 | Dim::Cube => 2,
                    Dim::D3 => 3,
                };
                extents + usize::from(self.shape.arrayed)
            }
        }
    }

    /// Lays `args` out as one list, and records how to take it apart again.
    pub fn flatten(&mut self, args: &ImageArgs<'_>) -> SmallVec<[Value; 16]> {
        let mut list = SmallVec::from_slice(&[args.image]);
        let singles =
            [args.sampler, args.bias, args.lod, args.min_lod, args.reference, args.sample];
        self.operands = ImageOperands::empty();
        for (flag, value) in ImageOperands::all().iter().zip(singles) {
            self.operands.set(flag, value.is_some());
            list.extend(value);
        }
        for group in [args.coordinates, args.gradient_x, args.gradient_y, args.offset, args.data] {
            list.extend_from_slice(group);
        }
        self.lengths = [args.coordinates, args.gradient_x, args.offset].map(|g| g.len() as u8);
        list
    }

    /// How many of its `count` operands belong to each field of [`ImageArgs`] after the image.
    pub(crate) fn group_lengths(self, count: usize) -> [usize; 11] {
        let [coordinates, gradients, offsets] = self.lengths.map(usize::from);
        let mut lengths = [0, 0, 0, 0, 0, 0, coordinates, gradients, gradients, offsets, 0];
        for (length, flag) in lengths.iter_mut().zip(ImageOperands::all()) {
            *length = self.operands.contains(flag).into();
        }
        lengths[10] = count.saturating_sub(1 + lengths.iter().sum::<usize>());
        lengths
    }

    /// The inverse of [`group_lengths`](Self::group_lengths).
    pub(crate) fn set_group_lengths(&mut self, lengths: [usize; 11]) {
        for (length, flag) in lengths.into_iter().zip(ImageOperands::all()) {
            self.operands.set(flag, length > 0);
        }
        let [.., coordinates, gradients, _, offsets, _] = lengths;
        self.lengths = [coordinates, gradients, offsets].map(|length| length as u8);
    }

    /// Names the operands in `list`, which are this instruction's.
    pub fn args(self, list: &[Value]) -> ImageArgs<'_> {
        let mut rest = &list[1..];
        let mut take = |count: u8| rest.split_off(..usize::from(count)).unwrap_or_default();
        let mut single = |flag| take(self.operands.contains(flag).into()).first().copied();
        let [coordinates, gradients, offsets] = self.lengths;
        ImageArgs {
            image: list[0],
            sampler: single(ImageOperands::SAMPLER),
            bias: single(ImageOperands::BIAS),
            lod: single(ImageOperands::LOD),
            min_lod: single(ImageOperands::MIN_LOD),
            reference: single(ImageOperands::REFERENCE),
            sample: single(ImageOperands::SAMPLE),
            coordinates: take(coordinates),
            gradient_x: take(gradients),
            gradient_y: take(gradients),
            offset: take(offsets),
            data: rest,
        }
    }
}

impl ImageArgs<'_> {
    /// The image, and no other operand.
    pub const fn new(image: Value) -> Self {
        Self {
            image,
            sampler: None,
            bias: None,
            lod: None,
            min_lod: None,
            reference: None,
            sample: None,
            coordinates: &[],
            gradient_x: &[],
            gradient_y: &[],
            offset: &[],
            data: &[],
        }
    }
}
