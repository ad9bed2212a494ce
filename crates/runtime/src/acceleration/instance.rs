//! The instances that a structure of the top level is built from.

use lanefold_isa::bvh::{NodeType, POINTER_SHIFT};
use lanefold_object::rays::{ADDRESS_BITS, instance};

use super::hierarchy::{Bounds, Point};
use super::{AccelerationStructure, bounds_at, read};
use crate::buffer::Buffer;
use crate::device::Device;
use crate::error::{Result, check_range};

/// Three rows of four floats.
pub(super) type Transform = [[f32; 4]; 3];

/// Where a node keeps its structure's address as it was given. Only the host reads that.
const GIVEN_ADDRESS: u32 = 120;

/// The size of a `VkAccelerationStructureInstanceKHR`.
const GIVEN_BYTES: u64 = 64;

/// The bits of a custom index, and of a record's offset.
const INDEX_MASK: u32 = (1 << 24) - 1;

/// How much of its largest coordinate an instance's box grows by. A ray reaches the geometry through
/// the inverse transform, which is rounded.
const MARGIN: f64 = 1.0 / (1 << 20) as f64;

/// A structure of the bottom level, placed in the world. Start from [`new`](Self::new), and then assign.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Instance {
    /// The structure's address. With zero, the instance is never hit.
    pub structure: u64,
    /// From the structure's space to the world's, as three rows.
    pub transform: [[f32; 4]; 3],
    /// A number of 24 bits, for shaders.
    pub custom_index: u32,
    /// A ray sees it only if its own mask shares a bit with this.
    pub mask: u8,
    /// Where its records start in the table of hit groups, in 24 bits.
    pub record_offset: u32,
    /// Its `VkGeometryInstanceFlagsKHR`.
    pub flags: u8,
}

/// It has no structure yet, no transform and a full mask.
impl Default for Instance {
    fn default() -> Self {
        Self {
            structure: 0,
            transform: [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]],
            custom_index: 0,
            mask: u8::MAX,
            record_offset: 0,
            flags: 0,
        }
    }
}

impl Instance {
    /// The structure as it is, for all rays.
    pub fn new(structure: &AccelerationStructure) -> Self {
        Self { structure: structure.address(), ..Self::default() }
    }

    /// The `count` of `VkAccelerationStructureInstanceKHR` that start at a device address.
    pub fn read_array(device: &Device, count: u32, address: u64) -> Result<Vec<Self>> {
        places(count, address, GIVEN_BYTES)?.map(|at| Self::read(device, at)).collect()
    }

    /// Those that `count` pointers at a device address lead to.
    pub fn read_through_pointers(device: &Device, count: u32, address: u64) -> Result<Vec<Self>> {
        places(count, address, 8)?.map(|at| Self::read(device, read(device, at)?)).collect()
    }

    fn read(device: &Device, address: u64) -> Result<Self> {
        let [index_and_mask, record_and_flags] =
            read::<[u32; 2]>(device, address.wrapping_add(48))?;
        Ok(Self {
            structure: read(device, address.wrapping_add(56))?,
            transform: read(device, address)?,
            custom_index: index_and_mask & INDEX_MASK,
            mask: (index_and_mask >> 24) as u8,
            record_offset: record_and_flags & INDEX_MASK,
            flags: (record_and_flags >> 24) as u8,
        })
    }

    /// Its node, and its bounds unless nothing in it can be hit.
    pub(super) fn node(&self, device: &Device, id: u32) -> Result<(Vec<u32>, Option<Bounds>)> {
        let (mut node, inverse) =
            (vec![0; NodeType::Instance.bytes() as usize / 4], inverse(&self.transform));
        let mut put = |offset: u32, words: &[u32]| {
            node[offset as usize / 4..][..words.len()].copy_from_slice(words)
        };
        for (offset, bits) in address_fields(self.structure) {
            put(offset, &[bits as u32, (bits >> u32::BITS) as u32]);
        }
        let packed = |index: u32, byte: u8| [index & INDEX_MASK | u32::from(byte) << 24];
        put(instance::INDEX_AND_MASK, &packed(self.custom_index, self.mask));
        put(instance::RECORD_AND_FLAGS, &packed(self.record_offset, self.flags));
        put(instance::WORLD_TO_OBJECT, inverse.map(|row| row.map(f32::to_bits)).as_flattened());
        put(
            instance::OBJECT_TO_WORLD,
            self.transform.map(|row| row.map(f32::to_bits)).as_flattened(),
        );
        put(instance::ID, &[id]);

        let is_active =
            self.structure != 0 && inverse.as_flattened().iter().all(|it| it.is_finite());
        let own = is_active.then(|| bounds_at(device, self.structure)).transpose()?;
        Ok((node, own.filter(|&it| it != Bounds::EMPTY).map(|it| self.place(it))))
    }

    fn place(&self, Bounds(own): Bounds) -> Bounds {
        // An infinite bound times a zero of the matrix would be a NaN.
        let corner = |index: usize| {
            [0, 1, 2].map(|axis| own[index >> axis & 1][axis].clamp(f32::MIN, f32::MAX))
        };
        let corners: [_; 8] =
            std::array::from_fn(|index| transformed(&self.transform, corner(index)));
        let largest = corners.as_flattened().iter().fold(0.0, |most, x| x.abs().max(most));
        let moved = |by: f64| corners.map(|point| point.map(|x| (x + by * largest) as f32));
        Bounds::around([moved(-MARGIN), moved(MARGIN)].concat())
    }
}

/// The addresses of an array's elements, if one structure can hold so many instances.
fn places(count: u32, address: u64, stride: u64) -> Result<impl Iterator<Item = u64>> {
    check_range("instances", 0, count.into(), AccelerationStructure::MAX_INSTANCES)?;
    Ok((0..u64::from(count)).map(move |index| address.wrapping_add(index * stride)))
}

/// The address of the structure of an instance node.
pub(super) fn structure_of(node: &Buffer) -> Result<u64> {
    node.read(GIVEN_ADDRESS.into())
}

pub(super) fn set_structure(node: &Buffer, address: u64) -> Result<()> {
    address_fields(address)
        .into_iter()
        .try_for_each(|(offset, bits)| node.write(offset.into(), &[bits]))
}

fn address_fields(address: u64) -> [(u32, u64); 2] {
    [
        (instance::STRUCTURE, (address % (1 << ADDRESS_BITS)) >> POINTER_SHIFT),
        (GIVEN_ADDRESS, address),
    ]
}

pub(super) fn transformed(transform: &Transform, [x, y, z]: Point) -> [f64; 3] {
    transform
        .map(|row| row.iter().zip([x, y, z, 1.0]).map(|(&a, b)| f64::from(a) * f64::from(b)).sum())
}

/// By cofactors. A singular transform gives numbers that are not finite.
fn inverse(transform: &Transform) -> Transform {
    let at = |row: usize, column: usize| f64::from(transform[row % 3][column % 3]);
    let cofactor = |row: usize, column: usize| {
        at(row + 1, column + 1) * at(row + 2, column + 2)
            - at(row + 1, column + 2) * at(row + 2, column + 1)
    };
    let determinant: f64 = (0..3).map(|column| at(0, column) * cofactor(0, column)).sum();
    [0, 1, 2].map(|row| {
        let [a, b, c] = [0, 1, 2].map(|column| cofactor(column, row) / determinant);
        let shift =
            [a, b, c].into_iter().zip(transform).map(|(factor, old)| factor * f64::from(old[3]));
        [a, b, c, 0.0 - shift.sum::<f64>()].map(|it| it as f32)
    })
}
