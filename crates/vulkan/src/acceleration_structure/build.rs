//! Builds of acceleration structures, and the memory that they need.

use ash::vk;
use lanefold_runtime::{self as runtime, AccelerationStructure, Geometry, Instance, TriangleData};

use crate::command::{Command, command};
use crate::convert::{self, Convert};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::ffi::{Array, Chain, GeometryData, In, Object};

type Info<'a, 'b> = In<'a, vk::AccelerationStructureBuildGeometryInfoKHR<'b>>;
type Range = vk::AccelerationStructureBuildRangeInfoKHR;

/// None is used, but a program cannot make a buffer of no bytes.
const SCRATCH_BYTES: u64 = 256;

/// Where the primitives of one geometry will lie when its build runs.
enum Source {
    Triangles(TriangleData),
    Boxes { count: u32, address: u64, stride: u64 },
    Instances { count: u32, address: u64, are_pointers: bool },
}

struct Build {
    structure: AccelerationStructure,
    is_top_level: bool,
    /// Each with whether it is opaque.
    sources: Vec<(Source, bool)>,
}

pub(crate) fn sizes(
    _: &Object<Device>,
    _: vk::AccelerationStructureBuildTypeKHR,
    info: Info,
    counts: Array<u32>,
    mut out: Chain<vk::AccelerationStructureBuildSizesInfoKHR>,
) {
    let count = counts.of(info.geometry_count).iter().map(|it| u64::from(*it)).sum();
    out.acceleration_structure_size = match is_top_level(info) {
        true => AccelerationStructure::size_for_instances(count),
        false => AccelerationStructure::size_for_primitives(count),
    };
    (out.build_scratch_size, out.update_scratch_size) = (SCRATCH_BYTES, SCRATCH_BYTES);
}

pub(crate) fn cmd_build(
    count: u32,
    infos: Array<vk::AccelerationStructureBuildGeometryInfoKHR>,
    ranges: Array<*const Range>,
) -> Result<Command> {
    let builds = infos.of(count).iter().zip(ranges.of(count).iter());
    let builds =
        builds.map(|(info, ranges)| Build::new(info, &ranges.array(info.geometry_count as usize)));
    let builds = builds.collect::<Result<Vec<_>>>()?;
    command(move |run| Ok(builds.iter().try_for_each(|it| it.run(&run.gpu.runtime))?))
}

fn is_top_level(info: Info) -> bool {
    info.ty == vk::AccelerationStructureTypeKHR::TOP_LEVEL
}

impl Build {
    fn new(info: Info, ranges: &[Range]) -> Result<Self> {
        let pointed_to = get!(info.pp_geometries[geometry_count]).iter().map(In::get);
        let geometries = get!(info.p_geometries[geometry_count]).iter().chain(pointed_to);
        let sources = geometries.zip(ranges).map(|(it, range)| {
            Ok((Source::new(it.data()?, range)?, it.flags.contains(vk::GeometryFlagsKHR::OPAQUE)))
        });
        Ok(Self {
            structure: get!(info.dst_acceleration_structure).runtime()?,
            is_top_level: is_top_level(info),
            sources: sources.collect::<Result<_>>()?,
        })
    }

    fn run(&self, device: &runtime::Device) -> runtime::Result<()> {
        let (mut geometry, mut instances) = (Vec::new(), Vec::new());
        for (source, is_opaque) in &self.sources {
            match *source {
                Source::Triangles(data) => {
                    geometry.push(Geometry::read_triangles(device, &data)?.opaque(*is_opaque))
                }
                Source::Boxes { count, address, stride } => geometry
                    .push(Geometry::read_boxes(device, count, address, stride)?.opaque(*is_opaque)),
                Source::Instances { count, address, are_pointers: false } => {
                    instances.extend(Instance::read_array(device, count, address)?)
                }
                Source::Instances { count, address, are_pointers: true } => {
                    instances.extend(Instance::read_through_pointers(device, count, address)?)
                }
            }
        }
        match self.is_top_level {
            true => self.structure.build_top(&instances),
            false => self.structure.build_bottom(&geometry),
        }
    }
}

impl Source {
    fn new(data: GeometryData, range: &Range) -> Result<Self> {
        let count = range.primitive_count;
        let start = |it: In<vk::DeviceOrHostAddressConstKHR>| {
            it.address().wrapping_add(range.primitive_offset.into())
        };
        Ok(match data {
            GeometryData::Triangles(it) => Self::Triangles(triangles(it, range)?),
            GeometryData::Boxes(it) => {
                Self::Boxes { count, address: start(it.field(|it| &it.data)), stride: it.stride }
            }
            GeometryData::Instances(it) => {
                let address = start(it.field(|it| &it.data));
                Self::Instances { count, address, are_pointers: it.array_of_pointers.convert() }
            }
        })
    }
}

/// A range's primitive offset applies to the indices, or without those to the vertices.
fn triangles(
    given: In<vk::AccelerationStructureGeometryTrianglesDataKHR>,
    range: &Range,
) -> Result<TriangleData> {
    let (stride, offset) = (given.vertex_stride, u64::from(range.primitive_offset));
    let vertices = given.field(|it| &it.vertex_data).address();
    let vertices = vertices.wrapping_add(stride.wrapping_mul(range.first_vertex.into()));
    let mut data = TriangleData::new(
        range.primitive_count,
        vertices,
        stride,
        convert::format(given.vertex_format)?,
    );
    match given.index_type {
        vk::IndexType::NONE_KHR => data.vertices = vertices.wrapping_add(offset),
        ty @ (vk::IndexType::UINT16 | vk::IndexType::UINT32) => {
            data.indices = Some((
                given.field(|it| &it.index_data).address().wrapping_add(offset),
                ty.convert(),
            ));
        }
        _ => return Err(Error::invalid("the indices of triangles have 16 or 32 bits")),
    }
    let transform = given.field(|it| &it.transform_data).address();
    data.transform =
        (transform != 0).then(|| transform.wrapping_add(range.transform_offset.into()));
    Ok(data)
}
