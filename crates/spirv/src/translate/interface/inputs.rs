//! The stage's inputs, which are read each time that they are loaded.

use lanefold_hir::{
    AccessFlags, Alu, AluBuilder, Builder, Corner, Interface, Interpolation, Sampling, Slot, Stage,
    Type as HirType, Value, Varying,
};
use spirv::{BuiltIn, Capability, GlslStd450Op as Glsl};

use super::built_ins::{check_built_in_input, read_built_in};
use super::interpolation::Planes;
use super::locations::{Semantic, assign_locations};
use super::require_stage;
use super::{ShaderInfo, barycentrics};
use crate::error::{Result, ensure, invalid};
use crate::layout::{Layout, Object};
use crate::math::FloatOps;
use crate::module::Module;
use crate::translate::memory::{Direction, Memory, Pointer, Root, SharedIo};
use crate::translate::reader::{Dest, Reader};
use crate::translate::vector::Vector;
use crate::types::BaseType;

#[derive(Default)]
pub(crate) struct Inputs {
    info: ShaderInfo,
    /// Every scalar of every input variable.
    scalars: Vec<Input>,
    varyings: Vec<Varying>,
    /// Only a shader that may interpolate at an offset has these.
    planes: Option<Planes>,
    sample_shading: bool,
}

/// One scalar of an input variable.
#[derive(Clone, Copy)]
enum Input {
    /// This scalar of a built-in.
    BuiltIn(BuiltIn, u8),
    /// A vertex attribute or a flat input.
    Uninterpolated(Slot, HirType),
    Interpolated(Slot, HirType, Interpolation),
    AtVertex(Slot, HirType, Corner),
    /// The barycentric weight of this vertex.
    Weight(u8, Interpolation),
}

impl Inputs {
    /// Begins the shader, once its execution modes are known.
    pub(crate) fn prepare(&mut self, module: &Module<'_>, b: &mut Builder, info: &ShaderInfo) {
        self.info = *info;
        // Interpolation at an offset may come in divergent control flow, so the derivatives that it
        // needs are taken at the start, where all lanes of each quad are active.
        if info.stage == Stage::Fragment && module.declares(Capability::InterpolationFunction) {
            self.planes = Some(Planes::new(b));
        }
    }

    pub(crate) fn declare(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        shared: &mut SharedIo,
        dest: Dest,
    ) -> Result<Pointer> {
        let mut assignment = assign_locations(r, &self.info, dest)?;
        self.varyings.append(&mut assignment.varyings);
        let ty = assignment.ty;
        if let Some(shape) = assignment.shared {
            let is_evaluation = self.info.stage == Stage::TessEvaluation;
            let writer = if is_evaluation { Stage::TessControl } else { Stage::Vertex };
            let root = shared.add(b, assignment.io_scalars(writer)?, shape, Direction::In);
            return Ok(Pointer::new(dest.ty, root, Object::new(ty, Layout::Flat)));
        }
        let root = Root::Inputs(self.scalars.len() as u32);
        let mut pointer = Pointer::new(dest.ty, root, Object::new(ty, Layout::Flat));
        let interpolates = self.info.stage == Stage::Fragment;
        let corners = (0..assignment.corners.unwrap_or(1)).map(Corner::Drawn);
        let scalars =
            corners.flat_map(|corner| assignment.scalars.iter().map(move |&it| (corner, it)));
        for (corner, (semantic, ty, qualifiers)) in scalars {
            pointer.flags.set(AccessFlags::VOLATILE, qualifiers.volatile);
            let at = match self.info.forces_sample_shading {
                true => Sampling::Sample,
                false => qualifiers.sampling.unwrap_or(Sampling::Center),
            };
            let mode = Interpolation { perspective: !qualifiers.no_perspective, at };
            self.sample_shading |= interpolates && at == Sampling::Sample;
            let input = match semantic {
                Semantic::BuiltIn(built_in, index) => {
                    self.declare_built_in(built_in, index, ty, at)?
                }
                Semantic::Location(slot) if assignment.corners.is_some() => {
                    Input::AtVertex(slot, ty, corner)
                }
                Semantic::Location(slot) if interpolates && !qualifiers.flat => {
                    Input::Interpolated(slot, ty, mode)
                }
                Semantic::Location(slot) => Input::Uninterpolated(slot, ty),
            };
            self.scalars.push(input);
        }

        Ok(pointer)
    }

    /// Declares scalar `index`, of type `ty`, of a built-in input.
    fn declare_built_in(
        &mut self,
        built_in: BuiltIn,
        index: u32,
        ty: HirType,
        at: Sampling,
    ) -> Result<Input> {
        check_built_in_input(&self.info, built_in, index, ty)?;
        self.sample_shading |= matches!(built_in, BuiltIn::SampleId | BuiltIn::SamplePosition);
        Ok(match built_in {
            BuiltIn::BaryCoordKHR | BuiltIn::BaryCoordNoPerspKHR => {
                let perspective = built_in == BuiltIn::BaryCoordKHR;
                Input::Weight(index as u8, Interpolation { perspective, at })
            }
            _ => Input::BuiltIn(built_in, index as u8),
        })
    }

    pub(crate) fn read(&self, b: &mut Builder, scalar: u32, volatile: bool) -> Value {
        match self.scalars[scalar as usize] {
            Input::BuiltIn(BuiltIn::HelperInvocation, _) if volatile => b.is_helper(),
            Input::BuiltIn(built_in, index) => read_built_in(b, &self.info, built_in, index),
            Input::Uninterpolated(slot, ty) => in_words(b, slot, ty, Builder::input),
            Input::AtVertex(slot, ty, corner) => at_vertex(b, slot, ty, corner),
            input @ (Input::Interpolated(.., mode) | Input::Weight(_, mode)) => {
                let barycentrics = b.barycentrics(mode);
                input.interpolate(b, barycentrics)
            }
        }
    }

    /// `InterpolateAtVertexAMD`.
    pub(crate) fn at_vertex(
        &self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        memory: &mut Memory,
    ) -> Result<Vector> {
        require_stage(self.info.stage, Stage::Fragment)?;
        let (pointer, vertex) = (memory.take_pointer(r, b)?, r.take_constant(b)?);
        ensure!(vertex < 3, "a primitive has no vertex {vertex}");
        self.read_each(r, b, &pointer, |b, input| match input {
            Input::Uninterpolated(slot, ty) | Input::Interpolated(slot, ty, _) => {
                Some(at_vertex(b, slot, ty, Corner::Rasterized(vertex as u8)))
            }
            _ => None,
        })
    }

    /// The scalar or the vector that `pointer` leads to, as `read` gives it, or else as it is.
    fn read_each(
        &self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        pointer: &Pointer,
        mut read: impl FnMut(&mut Builder, Input) -> Option<Value>,
    ) -> Result<Vector> {
        let Root::Inputs(first) = pointer.root else {
            return Err(invalid!("its pointer does not lead to an input"));
        };
        let (shape, start) = (r.types.shape(pointer.object.ty)?, r.values.mark());
        pointer.read_indexed(r, b, |b, scalar| {
            let input = self.scalars[(first + scalar) as usize];
            read(b, input).unwrap_or_else(|| self.read(b, first + scalar, false))
        })?;
        Ok(Vector::new(shape.scalar, r.values.of(r.values.since(start, pointer.object.ty))))
    }

    /// `InterpolateAtCentroid`, `InterpolateAtSample` and `InterpolateAtOffset`.
    pub(crate) fn interpolate_at(
        &self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        memory: &mut Memory,
        op: Glsl,
    ) -> Result<Vector> {
        let planes = self.planes.ok_or_else(|| {
            invalid!("it needs a fragment shader with capability InterpolationFunction")
        })?;
        let (pointer, offset) = (memory.take_pointer(r, b)?, take_pixel_offset(r, b, op)?);
        self.read_each(r, b, &pointer, |b, input| {
            let (Input::Interpolated(.., mode) | Input::Weight(_, mode)) = input else {
                return None;
            };
            let barycentrics = match offset {
                Some(offset) => planes.barycentrics(b, mode.perspective, offset),
                None => b.barycentrics(Interpolation { at: Sampling::Centroid, ..mode }),
            };
            Some(input.interpolate(b, barycentrics))
        })
    }

    pub(crate) fn finish(&mut self, interface: &mut Interface) {
        interface.inputs = std::mem::take(&mut self.varyings);
        interface.modes.sample_shading |= self.sample_shading || self.info.forces_sample_shading;
    }
}

impl Input {
    fn interpolate(self, b: &mut Builder, barycentrics: [Value; 2]) -> Value {
        match self {
            Self::Interpolated(slot, ty, _) => b.interpolate(slot, ty, barycentrics),
            Self::Weight(vertex, _) => barycentrics::weight(b, barycentrics, vertex),
            _ => unreachable!("it has no mode of interpolation"),
        }
    }
}

fn at_vertex(b: &mut Builder, slot: Slot, ty: HirType, corner: Corner) -> Value {
    in_words(b, slot, ty, |b, slot, ty| b.input_at(slot, corner, ty))
}

/// An input of any width. One of 64 bits lies in two components.
fn in_words(
    b: &mut Builder,
    slot: Slot,
    ty: HirType,
    read: impl Fn(&mut Builder, Slot, HirType) -> Value,
) -> Value {
    if ty != HirType::B64 {
        return read(b, slot, ty);
    }
    let high = Slot { component: slot.component + 1, ..slot };
    let [low, high] = [slot, high].map(|slot| read(b, slot, HirType::B32));
    b.binary(Alu::Pack, low, high)
}

/// How far from the pixel's center to interpolate, or nothing for the centroid.
fn take_pixel_offset(r: &mut Reader<'_>, b: &mut Builder, op: Glsl) -> Result<Option<[Value; 2]>> {
    Ok(match op {
        Glsl::InterpolateAtOffset => {
            let offset = r.take_of_len(BaseType::Float, 2)?;
            Some([0, 1].map(|axis| b.convert(Alu::FConvert, HirType::B32, offset[axis])))
        }
        Glsl::InterpolateAtSample => {
            let (sample, center) = (r.take_unsigned(b)?, b.f32(0.5));
            Some(b.sample_position(sample).map(|position| b.sub(position, center)))
        }
        _ => None,
    })
}
