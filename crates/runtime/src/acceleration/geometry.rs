//! The triangles and boxes that a structure of the bottom level is built from.

use lanefold_emu::IndexType;
use lanefold_isa::bvh::{NodeType, TRIANGLE_ID, VERTICES_IN_ORDER};
use lanefold_object::rays::leaf;

use super::hierarchy::{Bounds, Leaf, Point};
use super::instance::{Transform, transformed};
use super::read;
use crate::device::Device;
use crate::error::{Error, Result, check_range};
use crate::format::Format;

/// More would not fit in a structure.
const MAX_PRIMITIVES: u32 = u32::MAX / NodeType::Triangle.bytes();

/// Primitives of one kind. One whose first coordinate is a NaN is never hit.
#[derive(Clone, Debug)]
#[must_use]
pub struct Geometry {
    ty: NodeType,
    /// Three for each triangle, or two for each box.
    points: Vec<Point>,
    is_opaque: bool,
}

/// Where triangles lie in device memory, as in Vulkan. Start from [`new`](Self::new), and then assign.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct TriangleData {
    /// How many there are.
    pub count: u32,
    /// The address of the first vertex.
    pub vertices: u64,
    /// The bytes from one vertex to the next.
    pub stride: u64,
    /// The format of a vertex.
    pub format: Format,
    /// The address and the type of the indices, if there are any.
    pub indices: Option<(u64, IndexType)>,
    /// The address of three rows of four floats that transform the vertices, if there are any.
    pub transform: Option<u64>,
}

impl TriangleData {
    /// `count` triangles with three vertices each, which start at the address `vertices`.
    pub fn new(count: u32, vertices: u64, stride: u64, format: Format) -> Self {
        Self { count, vertices, stride, format, indices: None, transform: None }
    }
}

impl Geometry {
    /// Triangles. A ray sees the front of one whose vertices run clockwise.
    pub fn triangles(triangles: &[[[f32; 3]; 3]]) -> Self {
        Self { ty: NodeType::Triangle, points: triangles.concat(), is_opaque: false }
    }

    /// Procedural primitives, each as the least and the greatest corner of its box.
    pub fn boxes(boxes: &[[[f32; 3]; 2]]) -> Self {
        Self { ty: NodeType::Procedural, points: boxes.concat(), is_opaque: false }
    }

    /// The triangles that lie in device memory now.
    pub fn read_triangles(device: &Device, data: &TriangleData) -> Result<Self> {
        let &TriangleData { count, vertices, stride, format, indices, transform } = data;
        check_range("primitives", 0, count, MAX_PRIMITIVES)?;
        let unsupported = Error::UnsupportedFormat { format, usage: "the vertices of triangles" };
        let codec =
            format.color_texel().filter(|_| !format.is_compressed()).ok_or(unsupported)?.codec();
        let transform =
            transform.filter(|_| count > 0).map(|it| read::<Transform>(device, it)).transpose()?;
        let memory = device.emulator().memory();
        let point = |corner: u64| {
            let mut index = corner.to_le_bytes();
            if let Some((address, ty)) = indices {
                index = [0; 8];
                memory.read(
                    address.wrapping_add(corner * ty.bytes() as u64),
                    &mut index[..ty.bytes()],
                )?;
            }
            let address = vertices.wrapping_add(u64::from_le_bytes(index).wrapping_mul(stride));
            let texel = codec.decode(&memory.bytes(address, format.block_bytes() as usize)?)[0];
            let point = [0, 1, 2].map(|axis| f32::from_bits(texel[axis]));
            Ok(transform.map_or(point, |it| transformed(&it, point).map(|x| x as f32)))
        };
        let points = (0..3 * u64::from(count)).map(point).collect::<Result<_>>()?;
        Ok(Self { points, ..Self::triangles(&[]) })
    }

    /// The `count` boxes that lie `stride` bytes apart in device memory now.
    pub fn read_boxes(device: &Device, count: u32, address: u64, stride: u64) -> Result<Self> {
        check_range("primitives", 0, count, MAX_PRIMITIVES)?;
        let corners = |index: u64| read(device, address.wrapping_add(index.wrapping_mul(stride)));
        Ok(Self::boxes(&(0..count.into()).map(corners).collect::<Result<Vec<_>>>()?))
    }

    /// Says whether its hits are accepted without asking a shader, as by default they are not.
    pub fn opaque(self, is_opaque: bool) -> Self {
        Self { is_opaque, ..self }
    }

    pub(super) fn len(&self) -> usize {
        self.primitives().len()
    }

    fn primitives(&self) -> std::slice::Chunks<'_, Point> {
        self.points.chunks(if self.ty == NodeType::Triangle { 3 } else { 2 })
    }

    /// Appends a node for each of its active primitives. It is geometry number `index`.
    pub(super) fn append_leaves(&self, index: u32, words: &mut Vec<u32>, leaves: &mut Vec<Leaf>) {
        for (number, points) in (0..).zip(self.primitives()) {
            let bounds = match *points {
                [least, most] if !least[0].is_nan() => Bounds([least, most]),
                [a, b, c] if !(a[0].is_nan() || b[0].is_nan() || c[0].is_nan()) => {
                    Bounds::around([a, b, c])
                }
                _ => continue,
            };
            leaves.push(Leaf { pointer: self.ty.pointer(4 * words.len() as u32), bounds });
            let mut node = [0; NodeType::Triangle.bytes() as usize / 4];
            node.iter_mut().zip(points.as_flattened()).for_each(|(word, x)| *word = x.to_bits());
            node[leaf::GEOMETRY as usize / 4] =
                index | if self.is_opaque { leaf::OPAQUE } else { 0 };
            node[leaf::PRIMITIVE as usize / 4] = number;
            node[TRIANGLE_ID as usize / 4] = VERTICES_IN_ORDER;
            words.extend(node);
        }
    }
}
