//! Generates inputs for any module, from the types of its variables.

use fastrand::Rng;
use spirv::{Decoration, ExecutionModel, StorageClass};

use crate::case::{Attributes, Binding, Case, Launch, POSITION, Resource, Usage, VERTICES};
use crate::image::{Format, Image, ViewType};
use crate::instruction::Id;
use crate::module::Module;
use crate::scalar::ScalarType;
use crate::stop::Stop;
use crate::triangle::{FRAME, PIXELS, Triangle};
use crate::types::Kind;

/// The size of a buffer that ends in a runtime array.
const BUFFER_BYTES: usize = 1 << 15;

const TRIANGLE: Triangle = Triangle { origin: [1, 2], legs: [8, 4] };

/// The integers that inputs are drawn from. They are mostly sizes, strides and counts, so each case
/// takes one row, in the hope that one suits the shader.
const INTEGERS: [&[u64]; 8] =
    [&[1, 2, 3, 4], &[32], &[1], &[0, 1, 2, 4, 8], &[1, 1, 256], &[4], &[1, 2, 16, 64], &[256]];

struct InputGenerator<'a> {
    module: &'a Module<'a>,
    random: Rng,
    integers: &'static [u64],
}

impl Case {
    /// How many seeds it takes to try each kind of inputs.
    pub const KINDS_OF_INPUT: u64 = INTEGERS.len() as u64;

    /// A case that runs the first entry point of `module` on generated inputs.
    ///
    /// # Errors
    /// If the module has a stage or a resource that the interpreter lacks.
    pub fn seeded(words: &[u32], seed: u64) -> Result<Self, Stop> {
        let module = &Module::parse(words)?;
        let integers = INTEGERS[(seed % Self::KINDS_OF_INPUT) as usize];
        let mut generator = InputGenerator { module, random: Rng::with_seed(seed), integers };
        let (launch, elements) = match module.model {
            ExecutionModel::GLCompute => (Launch::Compute([1; 3]), 0),
            ExecutionModel::Fragment => {
                (Launch::Fragment(TRIANGLE, generator.attributes(3)), PIXELS)
            }
            ExecutionModel::Vertex if module.position_block().is_some() => {
                (Launch::Vertex(generator.attributes(VERTICES)), VERTICES as usize)
            }
            other => return Err(Stop::unsupported(other)),
        };
        let mut resources = generator.resources()?;
        let outputs =
            module.variables_in(StorageClass::Output).flat_map(|(id, _)| module.channels(id));
        let mut locations: Vec<_> = outputs.map(|((location, _), _)| location).collect();
        locations.extend(matches!(launch, Launch::Vertex(_)).then_some(POSITION));
        locations.sort_unstable();
        locations.dedup();
        let bytes = vec![0; elements * size_of::<[u32; 4]>()];
        resources.extend(
            locations
                .into_iter()
                .map(|it| Resource { usage: Usage::Output(it), bytes: bytes.clone() }),
        );
        Ok(Self { module: words.to_vec(), launch, resources, hosted: None })
    }
}

impl InputGenerator<'_> {
    fn bits(&mut self, number: ScalarType) -> u64 {
        match number {
            ScalarType::Float(_) => number.encode(f64::from(self.random.u32(1..=24)) / 16.0),
            ScalarType::Int(32 | 64) => self.integers[self.random.usize(..self.integers.len())],
            // These are mostly packed weights. As halves, they are neither huge nor NaN.
            _ => self.random.u64(..) & 0xbfff & number.mask(),
        }
    }

    fn attributes(&mut self, vertices: u32) -> Attributes {
        let mut attributes = Attributes::new();
        for (variable, _) in self.module.variables_in(StorageClass::Input) {
            for ((location, component), number) in self.module.channels(variable) {
                for vertex in
                    attributes.entry(location).or_insert_with(|| vec![[0; 4]; vertices as usize])
                {
                    vertex[component] = self.bits(number) as u32;
                }
            }
        }
        attributes
    }

    fn resources(&mut self) -> Result<Vec<Resource>, Stop> {
        let (types, mut resources) = (&self.module.types, Vec::<Resource>::new());
        for variable in &self.module.variables {
            let (class, ty) = types.pointee(variable.id);
            let slot = types.slot(variable.id);
            let is_resource = slot.is_some() || class == StorageClass::PushConstant;
            if is_resource && resources.iter().all(|known| known.usage.slot() != slot) {
                let (ty, count) = match *types.kind(ty) {
                    Kind::Array(element, count) => (element, count.unwrap_or(1)),
                    _ => (ty, 1),
                };
                for _ in 0..count {
                    resources.push(self.resource(class, slot.unwrap_or_default(), ty)?);
                }
            }
        }
        Ok(resources)
    }

    fn resource(&mut self, class: StorageClass, slot: Binding, ty: Id) -> Result<Resource, Stop> {
        let (types, mut bytes) = (&self.module.types, Vec::new());
        let usage = match *types.kind(ty) {
            Kind::Image { view_type, .. }
                if !matches!(view_type, ViewType::D1 | ViewType::D2 | ViewType::D3) =>
            {
                return Err(Stop::unsupported(view_type));
            }
            Kind::Image { is_storage: true, .. } => {
                bytes.resize(PIXELS * size_of::<[u8; 4]>(), 0);
                let (view_type, format, extent) = (ViewType::D2, Format::RGBA8, [FRAME, FRAME, 1]);
                Usage::Image(slot, Image { view_type, format, extent, is_storage: true })
            }
            Kind::Image { view_type, .. } => {
                let extent = match view_type {
                    ViewType::D1 => [8, 1, 1],
                    ViewType::D2 => [8, 8, 1],
                    _ => [4; 3],
                };
                let image = Image { view_type, format: Format::RGBA32F, extent, is_storage: false };
                let channels = 0..image.channels();
                bytes.extend(
                    channels.flat_map(|_| (self.random.u32(1..=16) as f32 / 16.0).to_le_bytes()),
                );
                Usage::Texture { slot, image, levels: 1 }
            }
            _ => {
                self.fill(&mut bytes, 0, ty, 0);
                bytes.resize(bytes.len().next_multiple_of(size_of::<[u32; 4]>()), 0);
                match class {
                    StorageClass::PushConstant => Usage::PushConstants,
                    StorageClass::Uniform if types.decoration(ty, Decoration::Block).is_some() => {
                        Usage::Uniform(slot)
                    }
                    _ => Usage::Storage(slot),
                }
            }
        };
        Ok(Resource { usage, bytes })
    }

    /// Writes a `ty` at `offset`. Whether a matrix is row-major makes no difference.
    fn fill(&mut self, bytes: &mut Vec<u8>, offset: usize, ty: Id, matrix_stride: usize) {
        let types = &self.module.types;
        let (element, count, stride) = match *types.kind(ty) {
            Kind::Scalar(number) => {
                bytes.resize(bytes.len().max(offset + number.bytes()), 0);
                let bits = self.bits(number).to_le_bytes();
                return bytes[offset..][..number.bytes()].copy_from_slice(&bits[..number.bytes()]);
            }
            Kind::Vector(element, count) => (element, count, types.number(ty).bytes()),
            Kind::Matrix(column, count) => (column, count, matrix_stride),
            Kind::Array(element, count) => {
                let stride = types.stride(ty).unwrap_or(1);
                (element, count.unwrap_or(BUFFER_BYTES / stride), stride)
            }
            _ => {
                for (index, member) in types.parts(ty).enumerate() {
                    let decoration =
                        |it| types.member_decoration(ty, index, it).unwrap_or(0) as usize;
                    self.fill(
                        bytes,
                        offset + decoration(Decoration::Offset),
                        member,
                        decoration(Decoration::MatrixStride),
                    );
                }
                return;
            }
        };
        (0..count)
            .for_each(|index| self.fill(bytes, offset + index * stride, element, matrix_stride));
    }
}
