//! Converts between the bytes of texels and the four channels that a shader sees.
//!
//! A texel goes from its bytes to its *packed* form, up to four little-endian words, and from that
//! to its channels. The second step works on many texels at once, with each word and each channel
//! as an array of lanes. One texel is an array of one.

use std::{array, slice};

use lanefold_isa::descriptor::{Channel, DataFormat, Format, NumberFormat, Swizzle};
use multiversion::multiversion;

use super::RGBA;
use super::component::{Component, pack_shared_exponent};
use super::compressed;
use super::packed::{Packed, TexelLanes, get_lane, pack, set_lane, with_size};

/// Red, green, blue and alpha: integers or the bits of floats, according to the format.
pub type Texel = [u32; 4];

/// How many texels of a slice are converted at a time.
const BATCH: usize = 32;

/// Converts the texels of one format as the device's loads and stores do.
///
/// ```
/// use lanefold_emu::Codec;
/// use lanefold_isa::descriptor::{DataFormat, Format, NumberFormat, Swizzle};
///
/// let codec = Codec::new(Format::new(DataFormat::D8_8_8_8, NumberFormat::Unorm), Swizzle::XYZW);
/// let orange = [1.0, 0.2, 0.0, 1.0].map(f32::to_bits);
/// assert_eq!(codec.encode(&[orange]), Some(vec![255, 51, 0, 255]));
/// assert_eq!(codec.decode(&[255, 51, 0, 255]), [orange]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Codec {
    pub(crate) format: Format,
    /// What the bits of a packed texel mean. A compressed format's are those after decompression.
    pub(crate) number: NumberFormat,
    /// The size of an element: a texel, or a compressed block.
    pub(crate) bytes: usize,
    sources: [Source; 4],
}

/// Where one of a shader's channels comes from.
#[derive(Clone, Copy, Debug)]
enum Source {
    Constant(u32),
    Component(Component),
}

impl Codec {
    /// The codec whose channels take the format's components as `swizzle` says.
    pub fn new(format: Format, swizzle: Swizzle) -> Self {
        let packed = compressed::decompressed_format(format);
        let one = if packed.number().is_integer() { 1 } else { 1f32.to_bits() };
        let sources = swizzle.channels().map(|channel| match channel.component() {
            Some(index) if index < format.data().components() => {
                Source::Component(Component::new(packed, index))
            }
            _ if matches!(channel, Channel::One | Channel::W) => Source::Constant(one),
            _ => Source::Constant(0),
        });
        Self { format, number: packed.number(), bytes: format.data().bytes() as usize, sources }
    }

    /// The texels of each whole element in `bytes`. A compressed block gives 16, row by row.
    pub fn decode(&self, bytes: &[u8]) -> Vec<Texel> {
        let elements = bytes.chunks_exact(self.bytes);
        let mut texels: Vec<Packed> = match self.is_compressed() {
            true => elements.flat_map(|it| compressed::decompress(self.format, pack(it))).collect(),
            false => with_size(
                self.bytes,
                #[inline(always)]
                |size| {
                    let mut texels = vec![[0; 4]; bytes.len() / size];
                    for (texel, element) in texels.iter_mut().zip(bytes.chunks_exact(size)) {
                        *texel = pack(element);
                    }
                    texels
                },
            ),
        };
        convert_batches(&mut texels, |packed| self.decode_lanes(packed));
        texels
    }

    /// The bytes of texels, unless the format is compressed. Values are rounded and clamped to the
    /// format's, and bits that no channel has are zero.
    pub fn encode(&self, texels: &[Texel]) -> Option<Vec<u8>> {
        if self.is_compressed() {
            return None;
        }
        let mut packed = texels.to_vec();
        convert_batches(&mut packed, |channels| self.encode_lanes(channels));
        let mut bytes = vec![0; packed.len() * self.bytes];
        with_size(
            self.bytes,
            #[inline(always)]
            |size| {
                for (element, words) in bytes.chunks_exact_mut(size).zip(packed) {
                    element.copy_from_slice(&words.map(u32::to_le_bytes).as_flattened()[..size]);
                }
            },
        );
        Some(bytes)
    }

    pub(crate) fn is_compressed(&self) -> bool {
        self.format.data().is_compressed()
    }

    /// The channels of packed texels.
    #[inline]
    pub(crate) fn decode_lanes<const N: usize>(&self, packed: &TexelLanes<N>) -> TexelLanes<N> {
        let mut channels = [[0; N]; 4];
        decode_vectors(self, packed, &mut channels);
        channels
    }

    /// The packed texels for channels.
    #[inline]
    pub(crate) fn encode_lanes<const N: usize>(&self, channels: &TexelLanes<N>) -> TexelLanes<N> {
        let mut packed = [[0; N]; 4];
        encode_vectors(self, channels, &mut packed);
        packed
    }

    /// One channel of packed texels, for a caller that has chosen its vector instructions.
    #[inline(always)]
    pub(crate) fn decode_channel<const N: usize>(
        &self,
        packed: &TexelLanes<N>,
        channel: usize,
        values: &mut [u32; N],
    ) {
        self.decode_channel_of_each(slice::from_ref(packed), channel, slice::from_mut(values));
    }

    /// The same for several sets of lanes.
    #[inline(always)]
    pub(crate) fn decode_channel_of_each<const N: usize>(
        &self,
        packed: &[TexelLanes<N>],
        channel: usize,
        values: &mut [[u32; N]],
    ) {
        match self.sources[channel] {
            Source::Constant(value) => values.as_flattened_mut().fill(value),
            Source::Component(component) => component.widen(packed, values),
        }
    }

    /// Adds the channels to packed texels that start as zero.
    #[inline(always)]
    fn encode_channels<const N: usize>(
        &self,
        channels: &TexelLanes<N>,
        packed: &mut TexelLanes<N>,
    ) {
        if self.format.data() == DataFormat::D5_9_9_9 {
            let mut components = [&[0; N]; 3];
            for (channel, component) in self.components(RGBA) {
                components[component.index()] = &channels[channel];
            }
            return pack_shared_exponent(components, &mut packed[0]);
        }
        for (source, values) in self.sources.iter().zip(channels) {
            if let Source::Component(component) = source {
                component.narrow(values, packed);
            }
        }
    }

    /// The bits of a packed texel that hold the channels in `mask`, red being its lowest bit.
    pub(crate) fn bits_of(&self, mask: u8) -> Packed {
        let mut bits = [0; 4];
        self.components(mask).for_each(|(_, component)| component.mark(&mut bits));
        bits
    }

    /// Whether a channel comes from the texel, and is no constant of the swizzle.
    #[inline]
    pub(crate) fn has(&self, channel: usize) -> bool {
        matches!(self.sources[channel], Source::Component(_))
    }

    /// The shift of a channel that is a normalized byte of the first word.
    #[inline]
    pub(crate) fn unorm_byte(&self, channel: usize) -> Option<u32> {
        match self.sources[channel] {
            Source::Constant(_) => None,
            Source::Component(component) => component.unorm_byte(),
        }
    }

    /// What a shader reads in place of a texel: `fill`, except where the swizzle has a constant.
    pub(crate) fn substitute(&self, fill: Texel) -> Texel {
        array::from_fn(|channel| match self.sources[channel] {
            Source::Constant(value) => value,
            Source::Component(_) => fill[channel],
        })
    }

    pub(crate) fn decode_texel(&self, packed: Packed) -> Texel {
        let (packed, mut texel) = (packed.map(|word| [word]), [[0]; 4]);
        for (channel, value) in texel.iter_mut().enumerate() {
            self.decode_channel(&packed, channel, value);
        }
        texel.map(|[value]| value)
    }

    pub(crate) fn encode_texel(&self, texel: &Texel) -> Packed {
        let mut packed = [[0]; 4];
        self.encode_channels(&texel.map(|value| [value]), &mut packed);
        packed.map(|[word]| word)
    }

    fn components(&self, mask: u8) -> impl Iterator<Item = (usize, Component)> {
        self.sources.into_iter().enumerate().filter_map(move |(channel, source)| match source {
            Source::Component(component) if mask >> channel & 1 != 0 => Some((channel, component)),
            _ => None,
        })
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn decode_vectors<const N: usize>(codec: &Codec, packed: &TexelLanes<N>, to: &mut TexelLanes<N>) {
    for (channel, values) in to.iter_mut().enumerate() {
        codec.decode_channel(packed, channel, values);
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn encode_vectors<const N: usize>(codec: &Codec, channels: &TexelLanes<N>, to: &mut TexelLanes<N>) {
    codec.encode_channels(channels, to);
}

/// Converts texels in place, a batch of lanes at a time.
fn convert_batches(
    texels: &mut [[u32; 4]],
    convert: impl Fn(&TexelLanes<BATCH>) -> TexelLanes<BATCH>,
) {
    let mut lanes = [[0; BATCH]; 4];
    for batch in texels.chunks_mut(BATCH) {
        for (lane, texel) in batch.iter().enumerate() {
            set_lane(&mut lanes, lane, *texel);
        }
        let converted = convert(&lanes);
        for (lane, texel) in batch.iter_mut().enumerate() {
            *texel = get_lane(&converted, lane);
        }
    }
}
