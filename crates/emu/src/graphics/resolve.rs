//! Resolves: makes one sample of each pixel's several.

use std::ops::Range;

use lanefold_isa::descriptor::NumberFormat;
use multiversion::multiversion;

use super::attachment::{Attachment, Offsets, Texels};
use super::mask::first_lanes;
use super::rect::Rect;
use super::surface::Surface;
use crate::device::Device;
use crate::fault::{Fault, Violation};
use crate::wave::MAX_LANES;
use crate::worker::Worker;

/// How many samples are resolved in one step of work.
const SAMPLES_IN_A_STEP: u64 = 16;

/// How the samples of a pixel become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ResolveMode {
    /// The first is taken.
    SampleZero,
    /// Their mean is taken, or of integers the first.
    Average,
    /// The least of each channel is taken.
    Min,
    /// The greatest of each channel is taken.
    Max,
}

impl Device {
    /// Combines the samples of each pixel, in a rectangle of some layers of `from`, into the one
    /// sample of `to`. The surfaces may hold colours, depths or stencil values.
    ///
    /// # Errors
    /// If the pixels do not lie in memory, a surface is none that can be rendered to, `to` has several
    /// samples, or integers would become numbers of another kind.
    pub fn resolve(
        &self,
        from: &Surface,
        to: &Surface,
        area: Rect,
        layers: Range<u32>,
        mode: ResolveMode,
    ) -> Result<(), Fault> {
        if to.samples != 1 {
            return Err(
                Violation::Launch("a resolve writes to a surface of one sample".into()).into()
            );
        }
        let integers = |it: &Surface| Some(it.codec.number).filter(|number| number.is_integer());
        if integers(from) != integers(to) {
            let rule = "a resolve keeps integers, and their signedness";
            return Err(Violation::Launch(rule.into()).into());
        }
        let takes_first = mode == ResolveMode::SampleZero
            || mode == ResolveMode::Average && from.codec.number.is_integer();
        let samples = if takes_first { 1 } else { from.samples };
        let attach = |surface| Attachment::new(&self.memory, surface, area, layers.clone());
        let (Some(from), Some(to)) = (attach(from)?, attach(to)?) else { return Ok(()) };
        let [width, height] = area.size.map(u64::from);
        let resolve_row = |(): &mut (), worker: &mut Worker<'_>, row: u64| {
            worker.count_work((width * u64::from(samples)).div_ceil(SAMPLES_IN_A_STEP))?;
            let (y, layer) = (
                area.origin[1].wrapping_add((row % height) as u32),
                layers.start + (row / height) as u32,
            );
            for x in area.columns().step_by(MAX_LANES) {
                let lanes = first_lanes((x..area.end()[0]).len().min(MAX_LANES));
                let resolved =
                    combine(&from, &from.row_offsets([x, y], layer), lanes, samples, mode);
                to.store(
                    &to.row_offsets([x, y], layer),
                    0,
                    lanes,
                    &to.codec.encode_lanes(&resolved),
                );
            }
            Ok(())
        };
        self.run_jobs(height * layers.len() as u64, || (), resolve_row)
    }
}

/// The resolved channels of the pixels in `lanes`, from their first `samples` samples.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn combine(
    from: &Attachment,
    offsets: &Offsets,
    lanes: u64,
    samples: u32,
    mode: ResolveMode,
) -> Texels {
    let (float, share) = (f32::from_bits, 1.0 / samples as f32);
    let averages = mode == ResolveMode::Average && samples > 1;
    let [mut packed, mut result] = [[[0; _]; _]; 2];
    for sample in 0..samples as usize {
        from.load(offsets, sample, lanes, &mut packed);
        let new = from.codec.decode_lanes(&packed);
        match (mode == ResolveMode::Min, from.codec.number) {
            _ if averages => {
                fold(&mut result, &new, |a, b| (float(a) + float(b) * share).to_bits())
            }
            _ if sample == 0 => result = new,
            (true, NumberFormat::Uint) => fold(&mut result, &new, u32::min),
            (false, NumberFormat::Uint) => fold(&mut result, &new, u32::max),
            (true, NumberFormat::Sint) => {
                fold(&mut result, &new, |a, b| (a as i32).min(b as i32) as u32)
            }
            (false, NumberFormat::Sint) => {
                fold(&mut result, &new, |a, b| (a as i32).max(b as i32) as u32)
            }
            (true, _) => fold(&mut result, &new, |a, b| float(a).min(float(b)).to_bits()),
            (false, _) => fold(&mut result, &new, |a, b| float(a).max(float(b)).to_bits()),
        }
    }
    result
}

#[inline(always)]
fn fold(result: &mut Texels, new: &Texels, combine: impl Fn(u32, u32) -> u32) {
    for (result, &new) in result.as_flattened_mut().iter_mut().zip(new.as_flattened()) {
        *result = combine(*result, new);
    }
}
