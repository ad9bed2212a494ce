//! A surface that is known to lie in memory, and whose samples are read and written a wave at a time.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32};

use super::framebuffer::Framebuffer;
use super::quad::{QUAD, Quad};
use super::rect::Rect;
use super::surface::Surface;
use super::triangle::each_pixel;
use crate::fault::{Violation, check_alignment};
use crate::format::{Codec, TexelLanes};
use crate::memory::{Memory, Region, Span, Unit};
use crate::wave::{MAX_LANES, SetBits};

/// The channels of a wave's samples, or their packed words.
pub(super) type Texels = TexelLanes<MAX_LANES>;

/// For each lane, the byte of the allocation at which its pixel starts.
pub(super) type Offsets = [usize; MAX_LANES];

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
    pub(super) fn offset(&self, [x, y]: [u32; 2], layer: u32) -> usize {
        let term = |axis: usize, at: u32| self.pitches[axis].wrapping_mul(at as usize);
        self.start.wrapping_add(term(0, x)).wrapping_add(term(1, y)).wrapping_add(term(2, layer))
    }

    /// The pixels of a wave. A layer beyond the last is the last.
    #[inline(always)]
    pub(super) fn offsets(&self, quads: &[Quad<'_>]) -> Offsets {
        let corners = each_pixel(|at| self.offset(QUAD[at], 0).wrapping_sub(self.start));
        let mut offsets = [0; _];
        for (offsets, quad) in offsets.as_chunks_mut().0.iter_mut().zip(quads) {
            let first = self.offset(quad.origin, quad.triangle.layer.min(self.last_layer));
            *offsets = each_pixel(|at| first.wrapping_add(corners[at]));
        }
        offsets
    }

    /// The bytes of `width` pixels in a row.
    pub(super) fn row(&self, first: [u32; 2], layer: u32, width: u32) -> Span<'_> {
        let row =
            self.region.whole().get(self.offset(first, layer), width as usize * self.pitches[0]);
        row.expect("the pixels that can be reached lie in the allocation")
    }

    /// How many words of a packed sample are used.
    #[inline(always)]
    pub(super) fn words(&self) -> usize {
        self.codec.bytes.div_ceil(size_of::<u32>())
    }

    /// The packed words of one sample of the pixels in `lanes`.
    #[inline(always)]
    pub(super) fn load(&self, offsets: &Offsets, sample: usize, lanes: u64) -> Texels {
        let mut packed = [[0; _]; _];
        match self.codec.bytes {
            1 => self.visit(offsets, sample, lanes, |unit: &AtomicU8, lane| {
                packed[0][lane] = unit.load(Relaxed).into();
            }),
            2 => self.visit(offsets, sample, lanes, |unit: &AtomicU16, lane| {
                packed[0][lane] = u16::from_le(unit.load(Relaxed)).into();
            }),
            _ => {
                for (word, values) in packed[..self.words()].iter_mut().enumerate() {
                    self.visit(
                        offsets,
                        sample * self.words() + word,
                        lanes,
                        |unit: &AtomicU32, lane| {
                            values[lane] = u32::from_le(unit.load(Relaxed));
                        },
                    );
                }
            }
        }
        packed
    }

    /// Stores packed words to one sample of the pixels in `lanes`.
    #[inline(always)]
    pub(super) fn store(&self, offsets: &Offsets, sample: usize, lanes: u64, packed: &Texels) {
        match self.codec.bytes {
            1 => self.visit(offsets, sample, lanes, |unit: &AtomicU8, lane| {
                unit.store(packed[0][lane] as u8, Relaxed);
            }),
            2 => self.visit(offsets, sample, lanes, |unit: &AtomicU16, lane| {
                unit.store((packed[0][lane] as u16).to_le(), Relaxed);
            }),
            _ => {
                for (word, values) in packed[..self.words()].iter().enumerate() {
                    self.visit(
                        offsets,
                        sample * self.words() + word,
                        lanes,
                        |unit: &AtomicU32, lane| {
                            unit.store(values[lane].to_le(), Relaxed);
                        },
                    );
                }
            }
        }
    }

    /// Calls `access` with the unit number `index` of each lane's pixel.
    #[inline(always)]
    fn visit<T: Unit>(
        &self,
        offsets: &Offsets,
        index: usize,
        lanes: u64,
        mut access: impl FnMut(&T, usize),
    ) {
        let units = self.region.whole().units::<T>().unwrap_or_default();
        let mut visit = |lane: usize| access(&units[offsets[lane] / size_of::<T>() + index], lane);
        if lanes == u64::MAX {
            (0..MAX_LANES).for_each(&mut visit)
        } else {
            SetBits(lanes).for_each(visit)
        }
    }
}
