//! The texels of a view that lies wholly in one allocation, read for 32 lanes at a time.
//!
//! Each texel has a 32-bit *index*: the number of its element in the image, and in a compressed
//! image 16 times that plus its place in the block. An index is a sum of one term for each axis, so
//! the corners of a filter share their terms.

use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use lanefold_isa::descriptor::DataFormat;

use super::image::{Image, Level};
use crate::format::{ActiveHalf, BLOCK_TEXELS, BlockCache, TexelLanes, half_mask};
use crate::memory::{Region, Span, Unit};
use crate::wave::{HALF_WAVE, HalfWave};

/// How the texels of a view are indexed.
pub(super) struct Numbering {
    levels: Vec<LevelIndices<u32>>,
    /// The bytes from the start of the image to the end of the view.
    bytes: usize,
}

/// The indices of one level, or with arrays for `T` of one level for each lane.
#[derive(Clone, Copy, Default)]
pub(super) struct LevelIndices<T> {
    pub(super) first: T,
    pub(super) extent: [T; 3],
    /// What the index gains from one element to the next along each axis.
    pub(super) steps: [T; 3],
}

impl Numbering {
    /// There is none if indices would not fit, or levels do not start at whole elements.
    pub(super) fn new(data: DataFormat, levels: &[Level]) -> Option<Self> {
        let element_bytes = Some(u64::from(data.bytes())).filter(|it| it.is_power_of_two())?;
        let [block_width, block_height] = data.block_extent();
        let index = |bytes: u64| {
            u32::try_from(bytes / element_bytes).ok()?.checked_mul(block_width * block_height)
        };
        let mut numbering = Self { levels: Vec::with_capacity(levels.len()), bytes: 0 };
        for &Level { offset, extent, pitches } in levels {
            let [x, y, z] = pitches.map(index);
            numbering.levels.push(LevelIndices {
                first: index(offset)?,
                extent,
                steps: [x?, y?, z?],
            });
            let end = offset
                + pitches[0] * u64::from(extent[0].div_ceil(block_width))
                + pitches[1] * u64::from((extent[1] - 1) / block_height)
                + pitches[2] * u64::from(extent[2] - 1);
            index(end)?;
            numbering.bytes = numbering.bytes.max(end.try_into().ok()?);
        }
        Some(numbering)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Texels<'a> {
    pub(super) image: &'a Image,
    levels: &'a [LevelIndices<u32>],
    span: Span<'a>,
    /// The logarithm of a block's width and height.
    block_shift: u32,
}

impl<'a> Texels<'a> {
    #[inline]
    pub(super) fn new(image: &'a Image, memory: &'a Region) -> Option<Self> {
        let Numbering { levels, bytes } = image.numbering.as_ref()?;
        let span = memory.span(image.address, *bytes).ok()?;
        let block_shift = image.codec.format.data().block_extent()[0].ilog2();
        Some(Self { image, levels, span, block_shift })
    }

    #[inline(always)]
    pub(super) fn is_compressed(&self) -> bool {
        self.block_shift != 0
    }

    /// Gives each lane that runs the level that it names, or the last if there are not that many.
    /// The other lanes get some level too.
    #[inline(always)]
    pub(super) fn choose_levels(
        &self,
        half: ActiveHalf,
        numbers: &HalfWave,
        to: &mut LevelIndices<HalfWave>,
    ) {
        let level = |number: u32| &self.levels[(number as usize).min(self.levels.len() - 1)];
        let common = numbers[half.exec.trailing_zeros() as usize % HALF_WAVE];
        let LevelIndices { first, extent, steps } = *level(common);
        to.first = [first; HALF_WAVE];
        for axis in 0..3 {
            (to.extent[axis], to.steps[axis]) =
                ([extent[axis]; HALF_WAVE], [steps[axis]; HALF_WAVE]);
        }
        for lane in half.only(half_mask(|lane| numbers[lane] != common)).active_lanes() {
            let (own, lane) = (level(numbers[lane % HALF_WAVE]), lane % HALF_WAVE);
            to.first[lane] = own.first;
            for axis in 0..3 {
                (to.extent[axis][lane], to.steps[axis][lane]) = (own.extent[axis], own.steps[axis]);
            }
        }
    }

    /// The term of an index for a coordinate. It means nothing for one outside the level.
    #[inline(always)]
    pub(super) fn term(&self, axis: usize, coordinate: u32, step: u32) -> u32 {
        let shift = if axis < 2 { self.block_shift } else { 0 };
        let in_block = (coordinate & ((1 << shift) - 1)) << (shift * axis as u32);
        (coordinate >> shift).wrapping_mul(step).wrapping_add(in_block)
    }

    /// The term of an index for a sample.
    #[inline(always)]
    pub(super) fn sample_term(&self, sample: u32) -> u32 {
        sample << (2 * self.block_shift)
    }

    /// An uncompressed texel, which has so many `bytes`.
    #[inline(always)]
    pub(super) fn element(&self, index: u32, bytes: usize) -> Span<'a> {
        self.span.get(index as usize * bytes, bytes).expect("the texel is in the view")
    }

    /// The packed texel at each index. Those of the lanes that do not run must be in the view too.
    #[inline(always)]
    pub(super) fn fetch(
        &self,
        half: ActiveHalf,
        indices: &HalfWave,
        blocks: &mut BlockCache,
        packed: &mut TexelLanes<HALF_WAVE>,
    ) {
        let [first, second, third, fourth] = packed;
        match self.image.codec.bytes {
            _ if self.is_compressed() => {
                self.fetch_compressed(half, indices, blocks, [first, second])
            }
            1 => gather::<AtomicU8>(self.span, indices, first),
            2 => gather::<AtomicU16>(self.span, indices, first),
            4 => gather::<AtomicU32>(self.span, indices, first),
            bytes => {
                let qwords = self.span.units().unwrap_or_default();
                for (lane, &index) in indices.iter().enumerate() {
                    let at = index as usize * (bytes / 8);
                    [first[lane], second[lane]] = words(&qwords[at]);
                    if bytes > 8 {
                        [third[lane], fourth[lane]] = words(&qwords[at + 1]);
                    }
                }
            }
        }
    }

    fn fetch_compressed(
        &self,
        half: ActiveHalf,
        indices: &HalfWave,
        blocks: &mut BlockCache,
        [low, high]: [&mut HalfWave; 2],
    ) {
        let (codec, qwords) = (&self.image.codec, self.span.units().unwrap_or_default());
        let (mut current, mut texels) = (usize::MAX, &[[0; 2]; BLOCK_TEXELS]);
        for lane in half.active_lanes() {
            let index = indices[lane] as usize;
            if index / BLOCK_TEXELS != current {
                current = index / BLOCK_TEXELS;
                let at = current * (codec.bytes / 8);
                let [first, second] = words(&qwords[at]);
                let [third, fourth] = if codec.bytes > 8 { words(&qwords[at + 1]) } else { [0; 2] };
                texels = blocks.texels(codec.format, [first, second, third, fourth]);
            }
            [low[lane], high[lane]] = texels[index % BLOCK_TEXELS];
        }
    }
}

#[inline(always)]
fn gather<T: Unit>(span: Span<'_>, indices: &HalfWave, to: &mut HalfWave) {
    let units: &[T] = span.units().expect("an image is aligned");
    for (word, &index) in to.iter_mut().zip(indices) {
        *word = units[index as usize].get() as u32;
    }
}

#[inline(always)]
fn words(qword: &AtomicU64) -> [u32; 2] {
    let value = qword.get();
    [value as u32, (value >> u32::BITS) as u32]
}
