//! What each image operation does for half a wave.

use multiversion::multiversion;

use super::anisotropy::{Ellipses, Probe};
use super::filter::{Filtering, Workspace};
use super::image::Image;
use super::operands::Operands;
use super::sample::{Gather, Sampling};
use super::sampler::Sampler;
use super::texels::{LevelIndices, Texels};
use crate::atomic::Atomic;
use crate::fault::{Fault, Violation};
use crate::format::{ActiveHalf, RGBA, Texel, TexelLanes};
use crate::format::{get_lane, half_mask, set_lane, store_packed, with_size};
use crate::memory::Region;
use crate::wave::{HALF_WAVE, HalfWave, Wave};

type Channels = TexelLanes<HALF_WAVE>;

/// An instruction's operands, with the image that they address.
pub(super) struct Access<'a> {
    pub(super) image: &'a Image,
    pub(super) memory: &'a Region,
    pub(super) texels: Option<Texels<'a>>,
    pub(super) operands: &'a Operands,
}

impl Access<'_> {
    /// A texel outside the view reads as zero bits.
    pub(super) fn load(
        &self,
        wave: &Wave,
        half: ActiveHalf,
        workspace: &mut Workspace,
        results: &mut Channels,
    ) -> Result<(), Fault> {
        let codec = &self.image.codec;
        let Some(texels) = &self.texels else {
            return each_lane(half, results, |lane| {
                let (level, at, sample) = self.operands.texel(wave, lane);
                let level = self.image.accessible_level(level);
                let texel = level.map(|it| self.image.read(self.memory, it, at, sample));
                Ok(texel.transpose()?.flatten().unwrap_or(codec.substitute([0; 4])))
            });
        };
        let (inside, indices) = index(texels, self.operands, wave, half);
        let mut packed = [[0; HALF_WAVE]; 4];
        texels.fetch(inside, &indices, &mut workspace.blocks, &mut packed);
        for lane in half.only(!inside.exec).active_lanes() {
            set_lane(&mut packed, lane, [0; 4]);
        }
        *results = codec.decode_lanes(&packed);
        Ok(())
    }

    /// A texel outside the view is dropped.
    pub(super) fn store(
        &self,
        wave: &Wave,
        half: ActiveHalf,
        data: &Channels,
    ) -> Result<(), Fault> {
        let codec = &self.image.codec;
        self.check_writable()?;
        let (packed, bits) = (codec.encode_lanes(data), codec.bits_of(RGBA));
        if let Some(texels) = &self.texels {
            let (inside, indices) = index(texels, self.operands, wave, half);
            with_size(
                codec.bytes,
                #[inline(always)]
                |bytes| {
                    for lane in inside.active_lanes() {
                        store_packed(
                            texels.element(indices[lane], bytes),
                            get_lane(&packed, lane),
                            bits,
                        );
                    }
                },
            );
            return Ok(());
        }
        for lane in half.active_lanes() {
            let Some(address) = self.locate(wave, half.in_wave(lane)) else { continue };
            let span = self.memory.span(address, codec.bytes);
            store_packed(
                span.map_err(|it| it.in_lane(half.in_wave(lane)))?,
                get_lane(&packed, lane),
                bits,
            );
        }
        Ok(())
    }

    /// `data` has so many `words` of each operand, and gets those of the old values.
    pub(super) fn atomic(
        &self,
        wave: &Wave,
        half: ActiveHalf,
        atomic: Atomic,
        words: usize,
        data: &mut Channels,
    ) -> Result<(), Fault> {
        self.check_writable()?;
        let size = words * size_of::<u32>();
        if size != self.image.codec.bytes || size > size_of::<u64>() {
            return Err(Violation::Descriptor("the texel is not as wide as the atomic").into());
        }
        let operands = *data;
        each_lane(half, data, |lane| {
            let Some(address) = self.locate(wave, lane) else { return Ok([0; 4]) };
            let [value, compare] = [0, words].map(|first| {
                let words = operands[first..][..words].iter();
                words.rfold(0, |value, word| value << u32::BITS | u64::from(word[lane % HALF_WAVE]))
            });
            let old = self
                .memory
                .span(address, size)?
                .update(|old| atomic.apply(old, value, compare, size));
            let old = old.ok_or(Violation::Misaligned { address, alignment: size })?;
            Ok([old as u32, (old >> u32::BITS) as u32, 0, 0])
        })
    }

    /// The width, height, depth or number of layers, and number of levels.
    pub(super) fn size(&self, wave: &Wave, half: ActiveHalf, results: &mut Channels) {
        for lane in half.active_lanes() {
            let level = self.image.level(half.read(wave, self.operands.level)[lane]);
            let [width, height, slices] = level.map_or([0; 3], |level| level.extent);
            let second = if self.image.is_1d() { slices } else { height };
            set_lane(results, lane, [width, second, slices, self.image.levels.len() as u32]);
        }
    }

    pub(super) fn query_lod(
        &self,
        sampler: &Sampler,
        wave: &Wave,
        half: ActiveHalf,
        results: &mut Channels,
    ) {
        for lane in half.active_lanes() {
            let request = self.operands.request(wave, half.in_wave(lane));
            set_lane(results, lane, self.sampling(sampler).query_lod(&request));
        }
    }

    /// Only the `channels` of the results are meant.
    pub(super) fn sample(
        &self,
        sampler: &Sampler,
        wave: &Wave,
        half: ActiveHalf,
        channels: u8,
        workspace: &mut Workspace,
        results: &mut Channels,
    ) -> Result<(), Fault> {
        let mut sample = |half, probe: Option<&Probe>, results: &mut Channels| {
            let left = match self.filtering(sampler, wave) {
                Some(it) => Filtering { probe, ..it }.sample(half, channels, workspace, results),
                None => half,
            };
            each_lane(left, results, |lane| {
                let mut request = self.operands.request(wave, lane);
                if let Some(probe) = probe {
                    probe.redirect(&mut request, self.operands, lane);
                }
                self.sampling(sampler).sample(&request)
            })
        };
        match Ellipses::new(sampler, self.image, self.operands, wave, half) {
            Some(ellipses) => {
                ellipses.filter(results, |half, probe, to| sample(half, Some(probe), to))
            }
            None => sample(half, None, results),
        }
    }

    pub(super) fn gather(
        &self,
        sampler: &Sampler,
        wave: &Wave,
        half: ActiveHalf,
        gather: Gather,
        workspace: &mut Workspace,
        results: &mut Channels,
    ) -> Result<(), Fault> {
        if self.operands.level_zero && self.image.least_level() > 0 {
            *results = [[self.image.codec.substitute([0; 4])[gather.channel]; HALF_WAVE]; 4];
            return Ok(());
        }
        let left = match self.filtering(sampler, wave).filter(|_| self.operands.axes() == 2) {
            Some(filtering) => filtering.gather(half, gather, workspace, results),
            None => half,
        };
        each_lane(left, results, |lane| {
            self.sampling(sampler).gather(&self.operands.request(wave, lane), gather)
        })
    }

    fn sampling<'a>(&'a self, sampler: &'a Sampler) -> Sampling<'a> {
        Sampling { sampler, image: self.image, memory: self.memory }
    }

    fn filtering<'a>(&'a self, sampler: &'a Sampler, wave: &'a Wave) -> Option<Filtering<'a>> {
        Filtering::new(sampler, self.texels?, self.operands, wave)
    }

    /// Where the texel that a lane names by integers lies, if the view has it.
    fn locate(&self, wave: &Wave, lane: usize) -> Option<u64> {
        let (level, at, sample) = self.operands.texel(wave, lane);
        self.image.locate(self.image.accessible_level(level)?, at, sample)
    }

    fn check_writable(&self) -> Result<(), Violation> {
        match self.image.codec.is_compressed() {
            true => Err(Violation::Descriptor("a compressed format cannot be written")),
            false => Ok(()),
        }
    }
}

/// Gives each lane the result of a function of its number in the wave.
fn each_lane(
    half: ActiveHalf,
    results: &mut Channels,
    result: impl Fn(usize) -> Result<Texel, Violation>,
) -> Result<(), Fault> {
    for lane in half.active_lanes() {
        let in_wave = half.in_wave(lane);
        set_lane(results, lane, result(in_wave).map_err(|violation| violation.in_lane(in_wave))?);
    }
    Ok(())
}

/// The lanes that name a texel of the view by integers, and its index. That is zero in the others.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn index(
    texels: &Texels<'_>,
    operands: &Operands,
    wave: &Wave,
    half: ActiveHalf,
) -> (ActiveHalf, HalfWave) {
    let (numbers, samples) = (half.read(wave, operands.level), half.read(wave, operands.sample));
    let mut levels = LevelIndices::default();
    texels.choose_levels(half, numbers, &mut levels);
    let image = texels.image;
    let (least, end) = (image.least_level(), image.levels.len() as u32);
    let has_level = |lane: usize| (numbers[lane] >= least) & (numbers[lane] < end);
    let mut inside = half.only(half_mask(|lane| has_level(lane) & (samples[lane] < image.samples)));
    let mut indices = levels.first;
    for axis in 0..3 {
        let at = half.read(wave, operands.coordinates[axis]);
        inside = inside.only(half_mask(|lane| at[lane] < levels.extent[axis][lane]));
        for lane in 0..HALF_WAVE {
            indices[lane] =
                indices[lane].wrapping_add(texels.term(axis, at[lane], levels.steps[axis][lane]));
        }
    }
    for lane in 0..HALF_WAVE {
        let index = indices[lane].wrapping_add(texels.sample_term(samples[lane]));
        indices[lane] = if inside.runs(lane) { index } else { 0 };
    }
    (inside, indices)
}
