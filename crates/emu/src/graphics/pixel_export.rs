//! Receives a pixel wave's exports, and checks their order and completeness.
//!
//! The last export is marked done. The exec mask of an export that carries the valid mask (from
//! GFX11 on, of the last) says which pixels survive. A wave may end without any export only from
//! GFX10 on, and only if it neither has outputs nor discards.

use lanefold_isa::{ExportTarget, Feature, Quirk, Target};
use lanefold_object::{ExportFormat, FragmentStage};
use multiversion::multiversion;

use super::export::{Export, require};
use super::framebuffer::Framebuffer;
use super::mask::each_lane;
use super::output::ALPHA;
use crate::fault::Violation;
use crate::float::half;
use crate::wave::{Lanes, MAX_LANES, SetBits, blend};

/// What one target has received.
#[derive(Clone)]
pub(super) struct ExportedValues {
    /// Integers or the bits of floats, whatever the export format. The rest is zero.
    pub(super) values: [Lanes; 4],
    pub(super) channels: u8,
    lanes: u64,
}

impl ExportedValues {
    const NOTHING: Self = Self { values: [[0; MAX_LANES]; 4], channels: 0, lanes: 0 };

    #[inline(always)]
    fn reset(&mut self) {
        for channel in SetBits(self.channels.into()) {
            self.values[channel] = [0; _];
        }
        (self.channels, self.lanes) = (0, 0);
    }

    pub(super) fn replace_alpha(&mut self, alpha: f32) {
        self.store(ALPHA, Some(&[alpha.to_bits(); _]), u64::MAX);
    }

    /// Takes the lanes in `exec`.
    #[inline(always)]
    fn store(&mut self, channel: usize, source: Option<&Lanes>, exec: u64) {
        if let Some(source) = source {
            self.channels |= 1 << channel;
            let halves =
                self.values[channel].as_chunks_mut().0.iter_mut().zip(source.as_chunks().0);
            for ((values, source), mask) in halves.zip([exec as u32, (exec >> u32::BITS) as u32]) {
                blend(values, *source, mask);
            }
        }
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn store_channels(received: &mut ExportedValues, sources: [Option<&Lanes>; 4], exec: u64) {
    received.lanes |= exec;
    for (channel, source) in sources.into_iter().enumerate() {
        received.store(channel, source, exec);
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn reset_all(colors: &mut [ExportedValues], depth: &mut ExportedValues) {
    depth.reset();
    for color in colors {
        color.reset();
    }
}

pub(super) struct PixelExports<'a> {
    target: Target,
    stage: &'a FragmentStage,
    /// One for each colour that the stage declares.
    pub(super) colors: Vec<ExportedValues>,
    /// The depth, the stencil reference and the sample mask.
    pub(super) depth: ExportedValues,
    /// The lanes that have a pixel, less those that the shader has discarded.
    pub(super) live_lanes: u64,
    has_depth: bool,
    has_valid_mask: bool,
    started: bool,
    done: bool,
}

impl<'a> PixelExports<'a> {
    pub(super) fn new(target: Target, stage: &'a FragmentStage) -> Self {
        Self {
            target,
            stage,
            colors: vec![ExportedValues::NOTHING; stage.colors.len().min(Framebuffer::MAX_COLORS)],
            depth: ExportedValues::NOTHING,
            live_lanes: 0,
            has_depth: stage.depth_format() != ExportFormat::Zero,
            has_valid_mask: false,
            started: false,
            done: false,
        }
    }

    /// Gets ready for a wave whose live lanes are these.
    /// Gives each lane the colours of its source, and that lane's fate.
    pub(super) fn spread(&mut self, sources: &[usize; MAX_LANES]) {
        for channel in self.colors.iter_mut().flat_map(|color| &mut color.values) {
            *channel = sources.map(|source| channel[source]);
        }
        self.live_lanes =
            crate::wave::lanes_where(|lane| self.live_lanes >> sources[lane] & 1 != 0);
    }

    pub(super) fn reset(&mut self, live: u64) {
        reset_all(&mut self.colors, &mut self.depth);
        (self.live_lanes, self.has_valid_mask, self.started, self.done) =
            (live, false, false, false);
    }

    pub(super) fn receive(&mut self, export: &Export<'_>, exec: u64) -> Result<(), Violation> {
        require(!self.done, "an export follows the one marked done")?;
        (self.started, self.done) = (true, export.done);
        if export.valid_mask || export.done && !self.target.has(Feature::ValidMaskFlag) {
            let kills = self.live_lanes & !exec != 0;
            require(
                !kills || self.stage.kills,
                "a pixel is discarded, but the metadata says none is",
            )?;
            self.live_lanes &= exec;
            self.has_valid_mask = true;
        }
        let is_empty = export.sources.iter().all(Option::is_none);
        match export.target {
            ExportTarget::Null => {
                require(!self.target.has(Quirk::NoNullExport), "there is no null target")
            }
            ExportTarget::Mrt(_) | ExportTarget::MrtZ if is_empty => Ok(()),
            ExportTarget::Mrt(number) if usize::from(number) < self.colors.len() => {
                let interleaves = self.target.has(Feature::DualSourceTargets);
                require(
                    !(interleaves && self.stage.is_dual_source()),
                    "two sources need their own targets",
                )?;
                self.receive_color(number.into(), export, exec)
            }
            ExportTarget::MrtZ if self.has_depth => {
                store_channels(&mut self.depth, export.sources, exec);
                Ok(())
            }
            ExportTarget::DualSourceBlend(parity) if self.stage.is_dual_source() => {
                self.receive_dual_source(parity.into(), export, exec)
            }
            _ => Err(Violation::Export("the metadata does not declare this target")),
        }
    }

    /// One target serves the even pixels and the other the odd ones. In each pair of lanes, the
    /// first holds that pixel's first source, and the second its second.
    fn receive_dual_source(
        &mut self,
        parity: usize,
        export: &Export<'_>,
        exec: u64,
    ) -> Result<(), Violation> {
        const EVEN_LANES: u64 = u64::MAX / 0b11;
        (0..2).try_for_each(|source| {
            let spread = |lanes: &Lanes| std::array::from_fn(|lane| lanes[lane & !1 | source]);
            let values: [Option<Lanes>; 4] = export.sources.map(|lanes| lanes.map(spread));
            let export = Export { sources: values.each_ref().map(Option::as_ref), ..*export };
            self.receive_color(source, &export, exec & EVEN_LANES << parity)
        })
    }

    fn receive_color(
        &mut self,
        number: usize,
        export: &Export<'_>,
        exec: u64,
    ) -> Result<(), Violation> {
        let (format, received) = (self.stage.colors[number].format, &mut self.colors[number]);
        // Lanes without a pixel can take anything, and whole registers are quicker to copy.
        let ([x, y, z, w], exec) = (export.sources, exec | !self.live_lanes);
        if !is_16_bit(format) {
            require(!export.compressed, "a 32-bit format is exported compressed")?;
            let sources = match format {
                ExportFormat::R32 => [x, None, None, None],
                ExportFormat::Gr32 => [x, y, None, None],
                ExportFormat::Ar32 if self.target.has(Quirk::LoneAlphaInY) => [x, None, None, y],
                ExportFormat::Ar32 => [x, None, None, w],
                ExportFormat::Abgr32 => [x, y, z, w],
                _ => [None; 4],
            };
            store_channels(received, sources, exec);
            return Ok(());
        }
        let has_flag = self.target.has(Feature::CompressedExports);
        require(export.compressed == has_flag, "a 16-bit format is not exported compressed")?;
        let pairs = if has_flag { [x, z] } else { [x, y] };
        store_halves(received, format, pairs, exec);
        Ok(())
    }

    pub(super) fn finish(&self) -> Result<(), Violation> {
        let must_export = self.target.has(Quirk::AlwaysExport)
            || self.stage.kills
            || self.has_depth
            || !self.colors.is_empty();
        if self.started || must_export {
            require(self.done, "the wave ends without an export marked done")?;
            require(self.has_valid_mask, "no export carries the valid mask")?;
        }
        let colors = self.colors.iter().zip(&self.stage.colors).filter(|it| it.1.channels != 0);
        let mut outputs = colors.map(|it| it.0).chain(self.has_depth.then_some(&self.depth));
        let complete = outputs.all(|received| self.live_lanes & !received.lanes == 0);
        require(complete, "a pixel survives without one of its outputs")
    }
}

fn is_16_bit(format: ExportFormat) -> bool {
    use ExportFormat::*;
    matches!(format, Float16 | Unorm16 | Snorm16 | Uint16 | Sint16)
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn store_halves(
    received: &mut ExportedValues,
    format: ExportFormat,
    pairs: [Option<&Lanes>; 2],
    exec: u64,
) {
    received.lanes |= exec;
    for channel in 0..4 {
        if let Some(pairs) = pairs[channel / 2] {
            received.store(
                channel,
                Some(&widen(format, pairs, channel as u32 % 2 * u16::BITS)),
                exec,
            );
        }
    }
}

/// The 32-bit values of the 16 bits from `shift` on.
#[inline(always)]
fn widen(format: ExportFormat, pairs: &Lanes, shift: u32) -> Lanes {
    let field = |lane: usize| (pairs[lane] >> shift) as u16;
    let signed = |lane: usize| field(lane) as i16;
    match format {
        ExportFormat::Float16 => each_lane(|lane| half::widen(field(lane).into()).to_bits()),
        ExportFormat::Unorm16 => {
            each_lane(|lane| (f32::from(field(lane)) / f32::from(u16::MAX)).to_bits())
        }
        ExportFormat::Snorm16 => each_lane(|lane| {
            (f32::from(signed(lane).max(-i16::MAX)) / f32::from(i16::MAX)).to_bits()
        }),
        ExportFormat::Sint16 => each_lane(|lane| signed(lane) as u32),
        _ => each_lane(|lane| field(lane).into()),
    }
}
