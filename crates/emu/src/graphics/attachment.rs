//! A surface that is known to lie in memory, and whose samples are read and written a wave at a time.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32};

use multiversion::multiversion;

use super::framebuffer::Framebuffer;
use super::mask::whole_quads;
use super::quad::{MAX_QUADS, QUAD, Quad};
use super::rect::Rect;
use super::surface::Surface;
use super::triangle::each_pixel;
use crate::fault::{Violation, check_alignment};
use crate::format::{Codec, TexelLanes};
use crate::memory::{Memory, Region, Span, Unit};
use crate::wave::{Lanes, MAX_LANES, SetBits};

const CACHE_LINE_BYTES: usize = 64;

/// The channels of a wave's samples, or their packed words.
pub(super) type Texels = TexelLanes<MAX_LANES>;

/// Where a wave's pixels start, in bytes of the allocation.
pub(super) struct Offsets {
    /// The first pixel of each four lanes, and how far each of the four is from that.
    quads: [usize; MAX_QUADS],
    pixels: [usize; 4],
}

pub(super) struct Attachment {
    pub(super) codec: Codec,
    region: Arc<Region>,
    /// The offset of the top left pixel of the first layer, were it in the allocation.
    start: usize,
    /// The bytes from one pixel to the next, in X, in Y and in the layers.
    pitches: [usize; 3],
    last_layer: u32,
}

impl Attachment {
    /// A surface of which these pixels and layers can be reached, unless they are none.
    pub(super) fn new(
        memory: &Memory,
        surface: &Surface,
        area: Rect,
        layers: Range<u32>,
    ) -> Result<Option<Self>, Violation> {
        let &Surface { address, codec, row_pitch, layer_pitch, origin, base_layer, samples } =
            surface;
        if codec.is_compressed() || Framebuffer::sample_locations(samples).is_none() {
            return Err(Violation::Launch(
                "a surface is not compressed, and has 1, 2, 4 or 8 samples".into(),
            ));
        }
        if area.is_empty() || layers.is_empty() {
            return Ok(None);
        }
        let pitches = [codec.bytes as u64 * u64::from(samples), row_pitch, layer_pitch];
        let bytes_to = |place: [u32; 3]| {
            let terms =
                place.into_iter().zip(pitches).map(|(at, pitch)| pitch.saturating_mul(at.into()));
            terms.fold(0, u64::saturating_add)
        };
        let [width, height] = area.size;
        let (row, layer) = (bytes_to([width, 0, 0]), bytes_to([width, height - 1, 0]));
        if height > 1 && row_pitch < row || layers.len() > 1 && layer_pitch < layer {
            return Err(Violation::Launch("the rows or the layers of a surface overlap".into()));
        }
        let start = address.saturating_add(bytes_to([origin[0], origin[1], base_layer]));
        let first = start.saturating_add(bytes_to([area.origin[0], area.origin[1], layers.start]));
        let size = bytes_to([width, height - 1, layers.len() as u32 - 1]);
        let region = memory.region(first);
        region.span(first, size as usize)?;
        for offset in [0, row_pitch, layer_pitch] {
            check_alignment(address.wrapping_add(offset), codec.bytes.min(size_of::<u32>()))?;
        }
        let (start, pitches) =
            (start.wrapping_sub(region.address()) as usize, pitches.map(|it| it as usize));
        Ok(Some(Self { codec, region, start, pitches, last_layer: layers.end - 1 }))
    }

    /// Where a pixel starts. It has a meaning only for a pixel that can be reached.
    #[inline(always)]
    fn offset(&self, [x, y]: [u32; 2], layer: u32) -> usize {
        let term = |axis: usize, at: u32| self.pitches[axis].wrapping_mul(at as usize);
        self.start.wrapping_add(term(0, x)).wrapping_add(term(1, y)).wrapping_add(term(2, layer))
    }

    /// The pixels of a wave. A layer beyond the last is the last.
    #[inline(always)]
    pub(super) fn offsets(&self, quads: &[Quad<'_>]) -> Offsets {
        let pixels = each_pixel(|at| self.offset(QUAD[at], 0).wrapping_sub(self.start));
        let mut offsets = Offsets { quads: [0; _], pixels };
        for (offset, quad) in offsets.quads.iter_mut().zip(quads) {
            *offset = self.offset(quad.origin, quad.triangle.layer.min(self.last_layer));
        }
        offsets
    }

    /// The pixels of a row from `first` on, one to a lane.
    pub(super) fn row_offsets(&self, first: [u32; 2], layer: u32) -> Offsets {
        let (start, pitch) = (self.offset(first, layer), self.pitches[0]);
        let quads = std::array::from_fn(|quad| start + QUAD.len() * quad * pitch);
        Offsets { quads, pixels: each_pixel(|at| at * pitch) }
    }

    /// The bytes of `width` pixels in a row.
    pub(super) fn row(&self, first: [u32; 2], layer: u32, width: u32) -> Span<'_> {
        let row =
            self.region.whole().get(self.offset(first, layer), width as usize * self.pitches[0]);
        row.expect("the pixels that can be reached lie in the allocation")
    }

    /// Brings pixels into the host's cache. Loads that follow one another wait for memory together,
    /// whereas each wave would wait by itself, and a tile's rows are too short for the host to guess.
    pub(super) fn prefetch(&self, area: Rect, layer: u32) {
        for y in area.rows() {
            let row = self.row([area.origin[0], y], layer.min(self.last_layer), area.size[0]);
            for byte in row.units::<AtomicU8>().unwrap_or_default().iter().step_by(CACHE_LINE_BYTES)
            {
                byte.get();
            }
        }
    }

    /// How many words of a packed sample are used.
    #[inline(always)]
    pub(super) fn words(&self) -> usize {
        self.codec.bytes.div_ceil(size_of::<u32>())
    }

    /// The packed words of one sample of the pixels in `lanes`.
    #[inline(always)]
    pub(super) fn load(&self, offsets: &Offsets, sample: usize, lanes: u64, packed: &mut Texels) {
        for (word, values) in packed[..self.words()].iter_mut().enumerate() {
            let index = sample * self.words() + word;
            match self.codec.bytes {
                1 => gather::<AtomicU8>(&self.region, offsets, index, lanes, values),
                2 => gather::<AtomicU16>(&self.region, offsets, index, lanes, values),
                _ => gather::<AtomicU32>(&self.region, offsets, index, lanes, values),
            }
        }
    }

    /// Stores packed words to one sample of the pixels in `lanes`.
    #[inline(always)]
    pub(super) fn store(&self, offsets: &Offsets, sample: usize, lanes: u64, packed: &Texels) {
        for (word, values) in packed[..self.words()].iter().enumerate() {
            let index = sample * self.words() + word;
            match self.codec.bytes {
                1 => scatter::<AtomicU8>(&self.region, offsets, index, lanes, values),
                2 => scatter::<AtomicU16>(&self.region, offsets, index, lanes, values),
                _ => scatter::<AtomicU32>(&self.region, offsets, index, lanes, values),
            }
        }
    }
}

/// Reads the unit number `index` of each lane's pixel.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn gather<T: Unit>(
    region: &Region,
    offsets: &Offsets,
    index: usize,
    lanes: u64,
    values: &mut Lanes,
) {
    let (units, whole) = (region.whole().units::<T>().unwrap_or_default(), whole_quads(lanes));
    let pixels = each_pixel(|at| offsets.pixels[at] / size_of::<T>() + index);
    for quad in SetBits(whole).map(|lane| lane / 4 % MAX_QUADS) {
        let first = offsets.quads[quad] / size_of::<T>();
        values.as_chunks_mut().0[quad] = each_pixel(|at| units[first + pixels[at]].get() as u32);
    }
    for lane in SetBits(lanes & !(whole * 0xf)) {
        values[lane] = units[offsets.unit::<T>(lane) + index].get() as u32;
    }
}

/// Writes the unit number `index` of each lane's pixel.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn scatter<T: Unit>(region: &Region, offsets: &Offsets, index: usize, lanes: u64, values: &Lanes) {
    let (units, whole) = (region.whole().units::<T>().unwrap_or_default(), whole_quads(lanes));
    let pixels = each_pixel(|at| offsets.pixels[at] / size_of::<T>() + index);
    for quad in SetBits(whole).map(|lane| lane / 4 % MAX_QUADS) {
        let (first, values) =
            (offsets.quads[quad] / size_of::<T>(), values.as_chunks::<4>().0[quad]);
        for at in 0..4 {
            units[first + pixels[at]].set(values[at].into());
        }
    }
    for lane in SetBits(lanes & !(whole * 0xf)) {
        units[offsets.unit::<T>(lane) + index].set(values[lane].into());
    }
}

impl Offsets {
    /// Where a lane's pixel starts, in units. The first of its quad may lie before the allocation.
    #[inline(always)]
    fn unit<T>(&self, lane: usize) -> usize {
        self.quads[lane / 4].wrapping_add(self.pixels[lane % 4]) / size_of::<T>()
    }
}
