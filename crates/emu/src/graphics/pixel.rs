//! Pixel waves: quads are gathered until a wave is full, shaded, and written out.
//!
//! The depth and stencil tests run early, before the shader, when it asks for that, or when it can
//! neither change their outcome nor show that it ran. Otherwise they run late.

use std::ops::Range;
use std::rc::Rc;

use lanefold_isa::Quirk;
use lanefold_object::{ExportFormat, FragmentStage, Stage, Varying};
use lanefold_object::{VertexPipeline, VertexStage};

use super::clip::WindowVertex;
use super::draw::Draw;
use super::export::{Export, ExportInstruction};
use super::interpolate::{self, Interpolation, Primitive, QuadSlot};
use super::output::{Fragment, OutputMerger};
use super::pixel_export::PixelExports;
use super::raster::{QUAD, Quad, Triangle};
use super::state::PolygonMode;
use super::vertex::ShadedPrimitive;
use crate::fault::{Fault, Violation};
use crate::fixed_function::FixedFunction;
use crate::memory::Tlb;
use crate::runner::{GroupShape, Runner};
use crate::user_sgprs::UserSgprs;
use crate::wave::{SetBits, Wave};
use crate::worker::Worker;

/// Where the wave's attributes lie in LDS. Any value that garbage is unlikely to hit will do.
const ATTRIBUTE_OFFSET: u32 = 0x0180;

/// In the primitive mask: every sample of every quad is covered.
const COVERED: u32 = 1 << 31;

pub(super) struct PixelStage<'a> {
    stage: &'a FragmentStage,
    vertex_stage: &'a VertexStage,
    has_faces: bool,
    draws_points: bool,
    layer_bits: u32,
    shape: GroupShape<'a>,
    runner: Runner<'a>,
    launched: u32,
    user_sgprs: UserSgprs,
    output: OutputMerger,
    tests_early: bool,
    takes_alpha_from_depth: bool,
    scissor: [Range<u32>; 2],
    sample_positions: Rc<[[f64; 2]]>,
    quads_in_wave: usize,
    /// The quads that wait for the next wave.
    slots: Vec<QuadSlot>,
    exports: PixelExports<'a>,
    /// Which exports are the first and the second source of the colour at location 0.
    sources: [Option<usize>; 2],
}

impl<'a> PixelStage<'a> {
    pub(super) fn new(
        device: &mut Worker<'_>,
        draw: &Draw<'a>,
        vertex_stage: &'a VertexStage,
    ) -> Result<Self, Fault> {
        let fragment =
            draw.fragment.ok_or(Violation::Unimplemented("a draw without a fragment shader"))?;
        let metadata = fragment.program.metadata();
        let Stage::Fragment(stage) = &metadata.interface.stage else {
            return Err(Violation::Launch("the second program is no fragment shader".into()).into());
        };
        if stage.inputs.vgpr_count() > metadata.registers.vgprs(metadata.target, metadata.wave) {
            return Err(Violation::Launch("the pixel inputs do not fit in the VGPRs".into()).into());
        }
        check_linkage(vertex_stage, stage, draw)?;
        let (target, corners) = (device.device.target, draw.topology.corners());
        let sample_positions = draw.framebuffer.sample_positions();
        let shape = GroupShape::new(device.device, fragment.program, 1)?;
        let needs_late_tests = stage.kills
            || draw.state.alpha_to_coverage
            || stage.depth_format() != ExportFormat::Zero
            || metadata.interface.writes_memory;
        let viewport = draw.viewport();
        Ok(Self {
            stage,
            vertex_stage,
            has_faces: corners == 3,
            draws_points: corners == 1
                || corners == 3 && draw.state.polygon_mode == PolygonMode::Point,
            layer_bits: target.layer_bits(),
            shape,
            runner: Runner::new(shape),
            launched: 0,
            user_sgprs: UserSgprs::new(metadata, fragment.user_data)?,
            output: OutputMerger::new(draw),
            tests_early: stage.early_tests || !needs_late_tests,
            takes_alpha_from_depth: target.has(Quirk::AlphaWithDepth)
                && stage.depth_format() != ExportFormat::Zero,
            scissor: [0, 1].map(|axis| {
                let (start, end) =
                    (viewport.origin[axis], viewport.origin[axis] + viewport.size[axis]);
                let pixel = |at: f32| ((at - 0.5).ceil() as u32).min(draw.framebuffer.size[axis]);
                pixel(start.min(end))..pixel(start.max(end))
            }),
            sample_positions: sample_positions.into(),
            quads_in_wave: metadata.wave.lanes() as usize / QUAD.len(),
            slots: Vec::new(),
            sources: [0, 1].map(|index| {
                stage.colors.iter().position(|it| (it.location, it.index) == (0, index))
            }),
            exports: PixelExports::new(target, stage),
        })
    }

    /// Shades the triangles that one primitive has become, as far as they fill waves.
    pub(super) fn rasterize(
        &mut self,
        device: &mut Worker<'_>,
        shaded: ShadedPrimitive<'_>,
        triangles: &[[WindowVertex; 3]],
    ) -> Result<(), Fault> {
        let attributes =
            interpolate::attributes(self.vertex_stage, self.stage, shaded, self.draws_points);
        let layer = shaded.corners[0].positions[1][2] % (1 << self.layer_bits);
        let layer = if self.vertex_stage.layer { layer } else { 0 };
        let (scissor, samples) = (self.scissor.clone(), self.sample_positions.clone());
        for corners in triangles {
            let Some(mut triangle) = Triangle::new(corners) else { continue };
            if self.has_faces {
                let farthest = corners.iter().map(|corner| corner.depth.abs()).fold(0.0, f64::max);
                triangle.depth.raise(self.output.depth_bias(&triangle, farthest));
            }
            let is_front = triangle.is_counter_clockwise || !self.has_faces;
            let primitive =
                Rc::new(Primitive { triangle, is_front, layer, attributes: attributes.clone() });
            device.count_work(triangle.tiles(&scissor))?;
            triangle.quads(&scissor, &samples, |quad| self.add_quad(device, quad, &primitive))?;
        }
        Ok(())
    }

    fn add_quad(
        &mut self,
        device: &mut Worker<'_>,
        mut quad: Quad,
        primitive: &Rc<Primitive>,
    ) -> Result<(), Fault> {
        if self.tests_early && self.output.has_tests() {
            device.count_work(1)?;
            for pixel in 0..QUAD.len() {
                quad.coverage[pixel] =
                    self.test(&mut device.memory, &quad, pixel, primitive, (None, None))?;
            }
        }
        let passes = if self.stage.per_sample { self.sample_positions.len() } else { 1 };
        for pass in 0..passes {
            let sample = self.stage.per_sample.then_some(pass);
            let coverage =
                quad.coverage.map(|mask| sample.map_or(mask, |sample| mask & 1 << sample));
            if coverage != [0; 4] {
                self.slots.push(QuadSlot {
                    quad: Quad { coverage, ..quad },
                    coverage: quad.coverage,
                    primitive: primitive.clone(),
                    sample,
                });
            }
            if self.slots.len() == self.quads_in_wave {
                self.flush(device)?;
            }
        }
        Ok(())
    }

    /// Shades the quads that are waiting.
    pub(super) fn flush(&mut self, device: &mut Worker<'_>) -> Result<(), Fault> {
        if self.slots.is_empty() {
            return Ok(());
        }
        let coverage = self.slots.iter().flat_map(|slot| slot.quad.coverage);
        let live =
            coverage.enumerate().fold(0, |live, (lane, mask)| live | u64::from(mask != 0) << lane);
        let all_samples = !u8::MAX.unbounded_shl(self.sample_positions.len() as u32);
        let is_covered = self.slots.iter().all(|slot| slot.quad.coverage == [all_samples; 4]);
        let primitive_mask = self.primitive_mask() | if is_covered { COVERED } else { 0 };
        device.count_work(self.shape.launch_cost())?;
        let wave = self.runner.start(self.launched);
        self.launched = self.launched.wrapping_add(1);
        self.user_sgprs.load(wave)[0] = primitive_mask;
        let (inputs, samples) = (self.stage.inputs, &self.sample_positions);
        interpolate::load_inputs(wave, inputs, &self.slots, samples, self.layer_bits);
        if is_covered {
            interpolate::drop_centroids(wave, self.stage.inputs);
        }
        wave.set_exec(live);
        self.exports.reset(live);
        let mut unit = PixelUnit { slots: &self.slots, primitive_mask, exports: &mut self.exports };
        self.runner.run(device, &mut unit)?;
        for lane in SetBits(self.exports.live_lanes) {
            self.write_pixel(&mut device.memory, lane)?;
        }
        self.slots.clear();
        Ok(())
    }

    /// For `m0`: the offset of the attributes, and a bit for each quad that starts a primitive.
    fn primitive_mask(&self) -> u32 {
        let starts =
            self.slots.windows(2).map(|pair| !Rc::ptr_eq(&pair[0].primitive, &pair[1].primitive));
        starts
            .zip(u16::BITS..)
            .fold(ATTRIBUTE_OFFSET, |mask, (starts, bit)| mask | u32::from(starts) << bit)
    }

    fn write_pixel(&self, memory: &mut Tlb, lane: usize) -> Result<(), Violation> {
        let (slot, pixel) = (&self.slots[lane / QUAD.len()], lane % QUAD.len());
        let exported = |channel: usize, is_written: bool| {
            is_written.then(|| self.exports.depth.values[channel][lane])
        };
        let mut quad = slot.quad;
        quad.coverage[pixel] &=
            exported(2, self.stage.writes_sample_mask).unwrap_or(u32::MAX) as u8;
        let source =
            |index: usize| Some(self.exports.colors.get(self.sources[index]?)?.texel(lane));
        if self.output.alpha_covers()
            && let Some(alpha) = match self.takes_alpha_from_depth {
                true => exported(3, self.stage.alpha_with_depth).or(Some(0)),
                false => source(0).map(|[.., alpha]| alpha),
            }
        {
            quad.coverage[pixel] &= self.output.alpha_coverage(alpha);
        }
        if !self.tests_early && self.output.has_tests() {
            let depth = exported(0, self.stage.writes_depth).map(f32::from_bits);
            let reference = exported(1, self.stage.writes_stencil).map(|bits| bits as u8);
            quad.coverage[pixel] =
                self.test(memory, &quad, pixel, &slot.primitive, (depth, reference))?;
        }
        let framebuffer = &self.output.framebuffer;
        let ([x, y], layer) = (quad.pixel(pixel), slot.primitive.layer.min(framebuffer.layers - 1));
        for (export, received) in self.stage.colors.iter().zip(&self.exports.colors) {
            let surface = framebuffer.colors.get(export.location as usize).and_then(Option::as_ref);
            let Some(surface) = surface.filter(|_| export.index == 0) else { continue };
            let color = [received.texel(lane), source(1).unwrap_or_default()];
            for sample in SetBits(quad.coverage[pixel].into()) {
                self.output.write_color(
                    memory,
                    surface,
                    [x, y, layer, sample as u32],
                    color,
                    export.channels & received.channels,
                )?;
            }
        }
        Ok(())
    }

    /// The covered samples of a pixel that pass the tests, with any depth and stencil reference
    /// that the shader exported.
    fn test(
        &self,
        memory: &mut Tlb,
        quad: &Quad,
        pixel: usize,
        primitive: &Primitive,
        (depth, reference): (Option<f32>, Option<u8>),
    ) -> Result<u8, Violation> {
        let mut passed = 0;
        for sample in SetBits(quad.coverage[pixel].into()) {
            let at = [0, 1].map(|axis| {
                f64::from(quad.pixel(pixel)[axis]) + self.sample_positions[sample][axis]
            });
            let fragment = Fragment {
                sample: [
                    quad.pixel(pixel)[0],
                    quad.pixel(pixel)[1],
                    primitive.layer.min(self.output.framebuffer.layers - 1),
                    sample as u32,
                ],
                is_front: primitive.is_front,
                depth: depth.unwrap_or(primitive.triangle.depth.at(at) as f32),
                reference,
            };
            passed |= u8::from(self.output.test(memory, &fragment)?) << sample;
        }
        Ok(passed)
    }
}

/// Checks the linkage: refuses a draw that needs an output which a shader does not export.
fn check_linkage(from: &VertexStage, to: &FragmentStage, draw: &Draw<'_>) -> Result<(), Violation> {
    let id = to.parameters.iter().position(|it| it.varying == Varying::PrimitiveId);
    let has_ring = from.pipeline == VertexPipeline::NggAttributeRing;
    let is_dual_source = draw.state.takes_second_source();
    let reason = if id.is_some() && !from.exports_primitive_id() {
        "the fragment shader reads the primitive id, and the vertex shader does not export it"
    } else if has_ring && id.is_some_and(|number| number + 1 != to.parameters.len()) {
        "the primitive id must be the fragment shader's last attribute"
    } else if !is_dual_source && to.is_dual_source() && has_ring {
        "the fragment shader exports to the dual-source targets, which this blend does not read"
    } else if is_dual_source && !to.is_dual_source() && to.colors.iter().any(|it| it.channels != 0)
    {
        "dual-source blending can hang with a fragment shader that does not export both sources"
    } else {
        return Ok(());
    };
    Err(Violation::Launch(reason.into()))
}

/// What a running pixel wave can access.
struct PixelUnit<'a, 's> {
    slots: &'a [QuadSlot],
    primitive_mask: u32,
    exports: &'a mut PixelExports<'s>,
}

impl FixedFunction for PixelUnit<'_, '_> {
    fn export(&mut self, wave: &Wave, instruction: &ExportInstruction) -> Result<(), Fault> {
        Ok(self.exports.receive(&Export::new(wave, instruction)?, wave.exec())?)
    }

    fn interpolate(&mut self, wave: &mut Wave, instruction: &Interpolation) -> Result<(), Fault> {
        if wave.m0() != self.primitive_mask && wave.exec() != 0 {
            return Err(Violation::Illegal("m0 does not hold the primitive mask").into());
        }
        Ok(interpolate::execute(wave, instruction, self.slots)?)
    }

    fn finish(&mut self, _: &Wave) -> Result<(), Fault> {
        Ok(self.exports.finish()?)
    }
}
