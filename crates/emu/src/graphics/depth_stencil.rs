//! The depth bounds test, the stencil test and the depth test, in that order.

use lanefold_isa::descriptor::CompareOp;
use multiversion::multiversion;

use super::attachment::{Attachment, Offsets, Texels};
use super::mask::each_lane;
use super::quad::{Quad, Rounds, SampleLanes};
use super::state::{DepthState, RenderState, StencilOp, StencilState};
use super::triangle::each_pixel;
use crate::wave::{Lanes, lanes_where};

/// What a shader has exported in place of the triangle's depth, and of the stencil reference.
#[derive(Clone, Copy, Default)]
pub(super) struct Replacements<'a> {
    pub(super) depth: Option<&'a Lanes>,
    pub(super) reference: Option<&'a Lanes>,
}

pub(super) struct DepthStencilTests {
    depth: Option<(Attachment, DepthState)>,
    stencil: Option<(Attachment, [StencilState; 2])>,
    locations: &'static [[f32; 2]],
}

impl DepthStencilTests {
    /// The tests, if there is any. One without its attachment passes everything.
    pub(super) fn new(
        depth: Option<Attachment>,
        stencil: Option<Attachment>,
        state: &RenderState,
        locations: &'static [[f32; 2]],
    ) -> Option<Self> {
        let (depth, stencil) = (depth.zip(Some(state.depth)), stencil.zip(state.stencil));
        (depth.is_some() || stencil.is_some()).then_some(Self { depth, stencil, locations })
    }

    pub(super) fn attachments(&self) -> impl Iterator<Item = &Attachment> {
        self.depth.iter().map(|it| &it.0).chain(self.stencil.iter().map(|it| &it.0))
    }

    /// Runs the tests, stores what they change, and returns the samples that passed.
    pub(super) fn run(
        &self,
        quads: &[Quad<'_>],
        rounds: &Rounds,
        coverage: &[u64],
        replaced: Replacements<'_>,
    ) -> SampleLanes {
        let mut passed = SampleLanes::default();
        rounds.for_each(coverage, |sample, lanes| {
            passed[sample] |= test_sample(self, quads, sample, lanes, replaced);
        });
        passed
    }
}

/// Those of `lanes` in which one sample passes.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn test_sample(
    tests: &DepthStencilTests,
    quads: &[Quad<'_>],
    sample: usize,
    lanes: u64,
    replaced: Replacements<'_>,
) -> u64 {
    let Some((attachment, state)) = &tests.depth else {
        return test_stencil(tests, quads, sample, [lanes; 2], replaced.reference);
    };
    let offsets = attachment.offsets(quads);
    let stored = load(attachment, &offsets, sample, lanes);
    let stored = |lane: usize| f32::from_bits(stored[lane]);
    let mut lanes = lanes;
    if let Some([least, greatest]) = state.bounds {
        lanes &= lanes_where(|lane| (least <= stored(lane)) & (stored(lane) <= greatest));
    }
    let Some(op) = state.test else {
        return test_stencil(tests, quads, sample, [lanes; 2], replaced.reference);
    };
    // The comparison sees the depth as the attachment would store it.
    let packed = pack(attachment, depths(quads, tests.locations[sample], replaced.depth));
    let new = red(attachment, &packed);
    let nearer = lanes & compare(op, |lane| f32::from_bits(new[lane]), stored);
    let passed = test_stencil(tests, quads, sample, [lanes, nearer], replaced.reference);
    if state.write {
        attachment.store(&offsets, sample, passed, &packed);
    }
    passed
}

/// The clamped depth of each pixel's sample at `location`.
#[inline(always)]
fn depths(quads: &[Quad<'_>], location: [f32; 2], exported: Option<&Lanes>) -> Lanes {
    let mut depths = exported.copied().unwrap_or([0; _]);
    for (depths, quad) in depths.as_chunks_mut::<4>().0.iter_mut().zip(quads) {
        let (planes, [least, greatest]) = (&quad.triangle.planes, quad.triangle.depth_limits);
        let values = if exported.is_some() {
            each_pixel(|at| f32::from_bits(depths[at]))
        } else {
            let values = planes.depth.at(planes.offsets(quad.points(|_| location)));
            each_pixel(|at| values[at] as f32)
        };
        *depths = each_pixel(|at| {
            let raised = if values[at] > least { values[at] } else { least };
            (if raised < greatest { raised } else { greatest }).to_bits()
        });
    }
    depths
}

/// Tests `lanes`, of which the depth test passes those in `nearer`, and returns those that pass both.
#[inline(always)]
fn test_stencil(
    tests: &DepthStencilTests,
    quads: &[Quad<'_>],
    sample: usize,
    [lanes, nearer]: [u64; 2],
    exported: Option<&Lanes>,
) -> u64 {
    let Some((attachment, [front, back])) = &tests.stencil else { return nearer };
    let is_front =
        quads.iter().rfold(0, |mask, it| mask << 4 | (0xf * u64::from(it.triangle.is_front)));
    let (offsets, mut passed) = (attachment.offsets(quads), 0);
    for (face, lanes) in [(front, lanes & is_front), (back, lanes & !is_front)] {
        if lanes != 0 {
            passed |= test_face(attachment, face, (&offsets, sample), [lanes, nearer], exported);
        }
    }
    passed
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn test_face(
    attachment: &Attachment,
    face: &StencilState,
    place: (&Offsets, usize),
    masks: [u64; 2],
    exported: Option<&Lanes>,
) -> u64 {
    let ((offsets, sample), [lanes, nearer]) = (place, masks);
    let stored = load(attachment, offsets, sample, lanes);
    let stored = each_lane(|lane| stored[lane] as u8);
    let reference =
        exported.map_or([face.reference; _], |words| each_lane(|lane| words[lane] as u8));
    let (compared, written) = (face.compare_mask, face.write_mask);
    let passed = lanes
        & compare(face.compare, |lane| reference[lane] & compared, |lane| stored[lane] & compared);
    let outcomes = [
        (face.on_fail, lanes & !passed),
        (face.on_depth_fail, passed & !nearer),
        (face.on_pass, passed & nearer),
    ];
    for (op, lanes) in outcomes {
        if op != StencilOp::Keep && lanes != 0 {
            let new = match op {
                StencilOp::Keep => stored,
                StencilOp::Zero => [0; _],
                StencilOp::Replace => reference,
                StencilOp::IncrementAndClamp => each_lane(|lane| stored[lane].saturating_add(1)),
                StencilOp::DecrementAndClamp => each_lane(|lane| stored[lane].saturating_sub(1)),
                StencilOp::Invert => each_lane(|lane| !stored[lane]),
                StencilOp::IncrementAndWrap => each_lane(|lane| stored[lane].wrapping_add(1)),
                StencilOp::DecrementAndWrap => each_lane(|lane| stored[lane].wrapping_sub(1)),
            };
            let merged = each_lane(|lane| u32::from(new[lane] & written | stored[lane] & !written));
            attachment.store(offsets, sample, lanes, &pack(attachment, merged));
        }
    }
    passed & nearer
}

/// The lanes in which `op` holds.
#[inline(always)]
fn compare<T: PartialOrd>(
    op: CompareOp,
    new: impl Fn(usize) -> T,
    stored: impl Fn(usize) -> T,
) -> u64 {
    match op {
        CompareOp::Less => lanes_where(|lane| new(lane) < stored(lane)),
        CompareOp::Equal => lanes_where(|lane| new(lane) == stored(lane)),
        CompareOp::LessOrEqual => lanes_where(|lane| new(lane) <= stored(lane)),
        CompareOp::Greater => lanes_where(|lane| new(lane) > stored(lane)),
        CompareOp::NotEqual => lanes_where(|lane| new(lane) != stored(lane)),
        CompareOp::GreaterOrEqual => lanes_where(|lane| new(lane) >= stored(lane)),
        CompareOp::Always => u64::MAX,
        _ => lanes_where(|lane| op.holds(new(lane), stored(lane))),
    }
}

#[inline(always)]
fn load(attachment: &Attachment, offsets: &Offsets, sample: usize, lanes: u64) -> Lanes {
    let mut packed = [[0; _]; _];
    attachment.load(offsets, sample, lanes, &mut packed);
    red(attachment, &packed)
}

/// Depth and stencil values are the red channel of their attachments.
#[inline(always)]
fn red(attachment: &Attachment, packed: &Texels) -> Lanes {
    let mut values = [0; _];
    attachment.codec.decode_channel(packed, 0, &mut values);
    values
}

#[inline(always)]
fn pack(attachment: &Attachment, values: Lanes) -> Texels {
    attachment.codec.encode_lanes(&[values; 4])
}
