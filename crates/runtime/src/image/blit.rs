//! Blits, by the formulas of "Image Copies With Scaling" in Vulkan's specification.
//!
//! The filter is separable. Along each axis, a texel of the destination has a [`Tap`] into the
//! source. Each row of the destination is made from up to four decoded rows of the source.

use std::collections::VecDeque;
use std::ops::Range;

use lanefold_emu::{Codec, Texel};
use lanefold_isa::descriptor::{DataFormat, Filter, Format, NumberFormat, Swizzle};

use super::copy::copy_rows;
use super::region::{Blocks, ImageRegion};
use super::{Image, ImageDimension};
use crate::error::{Error, Result, require};
use crate::format::Aspect;

/// Two rows of blocks in each of two slices.
const CACHED_ROWS: usize = 4;

pub(super) fn blit(
    (target, to): (&Image, &ImageRegion),
    (source, from): (&Image, &ImageRegion),
    flip: [bool; 3],
    filter: Filter,
) -> Result<()> {
    let (written, read) = (Blocks::of(target, to)?, Blocks::of(source, from)?);
    check(&written, &read, filter)?;
    require(to.aspect == from.aspect, "a blit keeps its aspect")?;
    require(to.layers.len() == from.layers.len(), "a blit keeps its number of layers")?;
    if written.count.contains(&0) || read.count.contains(&0) {
        return Ok(());
    }
    if target.info.format == source.info.format && to.extent == from.extent && flip == [false; 3] {
        return copy_rows(&written.rows(), &read.rows(), &read);
    }
    let size = source.info.level_extent(from.level);
    let [columns, rows, slices] = [0, 1, 2].map(|axis| {
        let span = from.origin[axis]..from.origin[axis] + from.extent[axis];
        taps(to.extent[axis], span, size[axis], flip[axis], filter)
    });
    let (encoder, destination) = (codec(&written, to.aspect), written.rows());
    let mut source = SourceRows::new(source, from, &columns)?;
    let is_volume = source.level.image.info.dimension == ImageDimension::D3;
    let planes = from.layers.clone().flat_map(|layer| slices.iter().map(move |&tap| (layer, tap)));
    for (slice, (layer, depth)) in (0..).zip(planes) {
        for (row, height) in (0..).zip(&rows) {
            let texels = depth.mix(|z| {
                height.mix(|y| source.filter_row(y, if is_volume { z } else { layer }, &columns))
            })?;
            let bytes = encoder.encode(&texels).expect("the destination is not compressed");
            destination.buffer.write_bytes(destination.offset_of(row, slice), &bytes)?;
        }
    }
    Ok(())
}

fn check(to: &Blocks<'_>, from: &Blocks<'_>, filter: Filter) -> Result<()> {
    let (target, source) = (&to.image.info, &from.image.info);
    if target.format.is_compressed() {
        let usage = "the destination of a blit";
        return Err(Error::UnsupportedFormat { format: target.format, usage });
    }
    require(target.samples == 1 && source.samples == 1, "a blit takes images of one sample")?;
    let integers = |it: &Blocks<'_>| Some(it.texel.format.number()).filter(|it| it.is_integer());
    require(integers(to) == integers(from), "a blit keeps integers, and their signedness")?;
    let is_color = source.format.aspects() == [Aspect::Color];
    require(is_color || target.format == source.format, "a blit keeps a depth-stencil format")?;
    let can_filter = is_color && integers(from).is_none();
    require(can_filter || filter == Filter::Nearest, "a blit filters only colours that are floats")
}

/// Depths are never filtered or converted, so they pass as their bits.
fn codec(blocks: &Blocks<'_>, aspect: Aspect) -> Codec {
    match (aspect, blocks.texel.data()) {
        (Aspect::Depth, DataFormat::D8_24 | DataFormat::D32) => {
            Codec::new(Format::new(DataFormat::D32, NumberFormat::Uint), Swizzle::XYZW)
        }
        _ => blocks.texel.codec(),
    }
}

/// The one or two texels along an axis that a result is taken from.
#[derive(Clone, Copy)]
struct Tap {
    first: u32,
    second: u32,
    /// That of the second.
    weight: f32,
}

/// The taps of `count` texels that are spread over `span`, in a level of `size` texels.
fn taps(count: u32, span: Range<u32>, size: u32, flip: bool, filter: Filter) -> Vec<Tap> {
    let clamp = |texel: f64| (texel as u32).min(size - 1);
    let tap = |index: u32| {
        let distance = (f64::from(index) + 0.5) * span.len() as f64 / f64::from(count);
        let at =
            if flip { f64::from(span.end) - distance } else { f64::from(span.start) + distance };
        let start = if filter == Filter::Linear { at - 0.5 } else { at.floor() };
        let (first, second) = (clamp(start.floor()), clamp(start.ceil()));
        Tap { first, second, weight: (start - start.floor()) as f32 }
    };
    (0..count).map(tap).collect()
}

impl Tap {
    fn mix(self, mut row: impl FnMut(u32) -> Result<Vec<Texel>>) -> Result<Vec<Texel>> {
        let first = row(self.first)?;
        if self.first == self.second {
            return Ok(first);
        }
        Ok(first.into_iter().zip(row(self.second)?).map(|(a, b)| self.lerp(a, b)).collect())
    }

    fn lerp(self, first: Texel, second: Texel) -> Texel {
        if self.first == self.second {
            return first;
        }
        std::array::from_fn(|channel| {
            let (first, second) = (f32::from_bits(first[channel]), f32::from_bits(second[channel]));
            (first * (1.0 - self.weight) + second * self.weight).to_bits()
        })
    }
}

/// The source's level, as far as the taps reach sideways, with its last few rows decoded.
struct SourceRows<'a> {
    level: Blocks<'a>,
    decoder: Codec,
    /// In blocks.
    columns: Range<u32>,
    /// By row of blocks and slice.
    decoded: VecDeque<([u32; 2], Vec<Texel>)>,
}

impl<'a> SourceRows<'a> {
    fn new(image: &'a Image, region: &ImageRegion, taps: &[Tap]) -> Result<Self> {
        let level = Blocks::of(image, &image.level(region.level).with_aspect(region.aspect))?;
        let [block_width, _] = level.texel.data().block_extent();
        let first = taps.iter().map(|tap| tap.first).min().unwrap_or(0);
        let last = taps.iter().map(|tap| tap.second).max().unwrap_or(0);
        let columns = first / block_width..last / block_width + 1;
        Ok(Self { decoder: codec(&level, region.aspect), level, columns, decoded: VecDeque::new() })
    }

    /// A row of texels, scaled to the destination's width.
    fn filter_row(&mut self, y: u32, slice: u32, taps: &[Tap]) -> Result<Vec<Texel>> {
        let [width, height] = self.level.texel.data().block_extent();
        let first_block = self.columns.start;
        let row = self.decode(y / height, slice)?;
        // A block's width is a power of two, and a division for each texel would be most of a blit.
        let (shift, line) = (width.ilog2(), y % height);
        let texel = |x: u32| {
            let block = (x >> shift) - first_block;
            row[((block * height + line) << shift | x & (width - 1)) as usize]
        };
        Ok(taps.iter().map(|tap| tap.lerp(texel(tap.first), texel(tap.second))).collect())
    }

    fn decode(&mut self, row: u32, slice: u32) -> Result<&[Texel]> {
        if let Some(index) = self.decoded.iter().position(|(key, _)| *key == [row, slice]) {
            return Ok(&self.decoded[index].1);
        }
        let (rows, block_bytes) = (self.level.rows(), self.level.block_bytes());
        let offset = rows.offset_of(row, slice) + u64::from(self.columns.start) * block_bytes;
        let bytes =
            rows.buffer.part(offset, self.columns.len() as u64 * block_bytes)?.to_bytes()?;
        self.decoded.truncate(CACHED_ROWS - 1);
        self.decoded.push_front(([row, slice], self.decoder.decode(&bytes)));
        Ok(&self.decoded[0].1)
    }
}
