//! The shaders that turn one lane into one vertex: vertex shaders, and evaluation shaders.
//!
//! Either can run in several hardware stages, which differ in where the lane's ids arrive.

mod attributes;

use lanefold_hir::{Alu, AluBuilder, Builder, BuiltIn, Lowered, Op, Output, Passes, Type, Value};
use lanefold_isa::{Feature, Target};
use lanefold_object::{Domain, Ring, ShaderStage, Stage, VertexInput, VertexSource};

use self::attributes::{Ids, fetch};
use crate::error::Result;
use crate::exports::Exports;
use crate::hardware::HardwareStage;
use crate::hull::Patches;
use crate::plumbing::Plumbing;
use crate::words::{Record, Widths, of_vertex};
use crate::{HardwareShader, Options, Part, streamout};

/// In the VS stage, the primitive id of a vertex shader's lane.
const PRIMITIVE_ID_VGPR: u8 = 2;
/// Where a merged stage gets its offset into the off-chip ring.
const MERGED_OFFCHIP_SGPR: u8 = 4;

pub(crate) struct Vertices {
    pub(crate) part: Part,
    source: Source,
}

enum Source {
    Draw(Vec<VertexInput>),
    Patches(Patches),
}

/// Where a hardware stage has what the shader starts from.
#[derive(Clone, Copy)]
pub(crate) struct Registers {
    /// The VGPR of the vertex id, or the first of the tessellator's four.
    pub(crate) first_vgpr: u8,
    pub(crate) instance_vgpr: u8,
    pub(crate) offchip_sgpr: u8,
    /// Where this is true, the VGPRs start at `v0` instead.
    pub(crate) starts_at_zero: Option<Value>,
}

impl Registers {
    /// Those of the VS stage and the ES stage.
    pub(crate) fn separate(target: Target, offchip_sgpr: u8) -> Self {
        let instance_vgpr = if target.has(Feature::Ngg) { 3 } else { 1 };
        Self { first_vgpr: 0, instance_vgpr, offchip_sgpr, starts_at_zero: None }
    }

    /// Those of a merged GS stage.
    pub(crate) fn merged(target: Target) -> Self {
        let separate = Self::separate(target, MERGED_OFFCHIP_SGPR);
        match target.has(Feature::CompactNgg) {
            true => Self { first_vgpr: 3, instance_vgpr: 4, ..separate },
            false => Self { first_vgpr: 5, instance_vgpr: 5 + separate.instance_vgpr, ..separate },
        }
    }

    pub(crate) fn vgpr(self, b: &mut Builder, number: u8) -> Value {
        let usual = b.vgpr(number);
        self.starts_at_zero.map_or(usual, |condition| {
            let moved = b.vgpr(number - self.first_vgpr);
            b.select(condition, moved, usual)
        })
    }
}

impl Vertices {
    pub(crate) fn of_draw(part: Part, options: &Options) -> Self {
        let inputs = attributes::inputs_read(&part.shader, options.vertex_inputs);
        Self { part, source: Source::Draw(inputs) }
    }

    pub(crate) fn of_patches(part: Part, patches: Patches) -> Self {
        Self { part, source: Source::Patches(patches) }
    }

    pub(crate) fn source(&self) -> VertexSource {
        match &self.source {
            Source::Draw(_) => VertexSource::Draw,
            Source::Patches(patches) => VertexSource::Tessellator(patches.tessellator),
        }
    }

    /// The attributes that it fetches.
    pub(crate) fn inputs(&self) -> Vec<VertexInput> {
        match &self.source {
            Source::Draw(inputs) => inputs.clone(),
            Source::Patches(_) => Vec::new(),
        }
    }

    /// Runs the shader, and gives its outputs. An evaluation shader's include the primitive id.
    pub(crate) fn run(self, stage: &mut HardwareStage, registers: Registers) -> Record {
        let widths = Widths::of(&self.part.shader.interface.outputs);
        let mut vertex = Record::default();
        let mut output = |b: &mut Builder, name, value| {
            vertex.set(name, widths.widen(b, of_vertex(name), value));
            Lowered::Done
        };
        match self.source {
            Source::Draw(inputs) => {
                let ids = Ids(registers);
                let fetched = fetch(stage.b(), &self.part.shader.body, &inputs, ids);
                stage.inline(self.part, &mut |b, op, ty, args| match op {
                    Op::BuiltIn(BuiltIn::VertexIndex) => Lowered::Value(ids.vertex_index(b)),
                    Op::BuiltIn(BuiltIn::InstanceIndex) => Lowered::Value(ids.instance_index(b, 1)),
                    Op::Input(slot) => Lowered::Value(fetched[&(slot, ty)]),
                    Op::Output(name) => output(b, name, args[0]),
                    _ => Lowered::Unchanged,
                });
            }
            Source::Patches(patches) => {
                let inputs = Widths::of(&self.part.shader.interface.inputs);
                let evaluation = Evaluation { patches: &patches, registers, inputs };
                stage
                    .inferred
                    .extend(patches.is_inferred.then_some(ShaderStage::TessellationControl));
                stage.inline(self.part, &mut |b, op, ty, args| match op {
                    Op::Output(name) => output(b, name, args[0]),
                    _ => {
                        evaluation.lower(b, op, ty, args).map_or(Lowered::Unchanged, Lowered::Value)
                    }
                });
                vertex.set(Output::PrimitiveId, evaluation.patch_id(stage.b()));
            }
        }
        vertex
    }
}

/// The inputs of an evaluation shader.
struct Evaluation<'a> {
    patches: &'a Patches,
    registers: Registers,
    inputs: Widths,
}

impl Evaluation<'_> {
    fn lower(&self, b: &mut Builder, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let first = self.registers.first_vgpr;
        Some(match op {
            Op::BuiltIn(BuiltIn::TessCoord(axis @ 0..2)) => b.vgpr(first + axis),
            Op::BuiltIn(BuiltIn::TessCoord(_))
                if self.patches.tessellator.domain == Domain::Triangles =>
            {
                let (u, v, one) = (b.vgpr(first), b.vgpr(first + 1), b.f32(1.0));
                // Patches that share an edge must agree on its points to the last bit.
                let was_exact = b.set_exact(true);
                let sum = b.binary(Alu::FAdd, u, v);
                let w = b.binary(Alu::FSub, one, sum);
                b.set_exact(was_exact);
                w
            }
            Op::BuiltIn(BuiltIn::TessCoord(_)) => b.f32(0.0),
            Op::BuiltIn(BuiltIn::PrimitiveId) => self.patch_id(b),
            Op::BuiltIn(BuiltIn::PatchVertices) => b.u32(self.patches.output_vertices),
            Op::LoadInput(io) => {
                let (patch, wave_offset) = (b.vgpr(first + 2), b.sgpr(self.registers.offchip_sgpr));
                let offset = self.patches.offchip.offset(b, patch, io, args);
                let ring = b.linear_ring(Ring::Offchip, Some(wave_offset));
                let word = b.load_ring(ring, offset.expect("all that is read has a place"));
                self.inputs.narrow(b, io, ty, word)
            }
            _ => return None,
        })
    }

    fn patch_id(&self, b: &mut Builder) -> Value {
        b.vgpr(self.registers.first_vgpr + 3)
    }
}

/// The VS stage, running a vertex or an evaluation shader.
pub(crate) fn lower_as_vs(
    vertices: Vertices,
    mut exports: Exports,
    options: &Options,
) -> Result<HardwareShader> {
    let mut stage = HardwareStage::new(None, &vertices.part, passes(&vertices, &exports))?;
    (exports.stage.source, exports.stage.inputs) = (vertices.source(), vertices.inputs());
    let registers = Registers::separate(options.target, streamout::sgpr_count(&exports));
    let mut vertex = vertices.run(&mut stage, registers);
    let b = stage.b();
    if exports.stage.primitive_id_vgpr(options.target).is_some() {
        vertex.set(Output::PrimitiveId, b.vgpr(PRIMITIVE_ID_VGPR));
    }
    streamout::capture_in_vs(b, &exports, 0, &vertex);
    exports.export_vertex(b, &vertex, None);
    Ok(stage.finish(Stage::Vertex(exports.stage), 0))
}

/// A plain vertex shader gets no accesses that a second pass could join.
pub(crate) fn passes(vertices: &Vertices, exports: &Exports) -> Passes {
    let is_plain = matches!(vertices.source, Source::Draw(_)) && exports.captures.is_empty();
    if is_plain { Passes::One } else { Passes::Two }
}
