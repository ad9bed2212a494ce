//! Acceleration structures: building, copying and serializing them.
//!
//! A structure has its root at its start, then a header that only the host reads, then its leaves in
//! the order of their primitives, and then its other box nodes. [`lanefold_object::rays`] has the nodes.

mod geometry;
mod hierarchy;
mod instance;

pub use geometry::{Geometry, TriangleData};
pub use instance::Instance;
use lanefold_isa::bvh::{NODE_ALIGNMENT, NodeType};
use lanefold_object::rays;

use self::hierarchy::{Bounds, Leaf};
use crate::buffer::Buffer;
use crate::device::Device;
use crate::element::{Element, from_bytes, to_bytes};
use crate::error::{Result, check_alignment, check_range, require};

/// Where the header lies. It has the structure's size and its count of instances, as 64 bits each.
const HEADER: u32 = NodeType::Box.bytes();
const LEAVES: u32 = HEADER + NODE_ALIGNMENT;

/// In Vulkan's serialized form, two UUIDs come first. Three sizes follow, and then the addresses.
const UUID_BYTES: usize = 32;
const SERIALIZED_HEADER: u64 = UUID_BYTES as u64 + 3 * 8;

/// What rays are traced against, in a buffer. A clone is another handle on it.
///
/// One of the bottom level holds [`Geometry`], and one of the top level an [`Instance`] of each of
/// those. It knows them only by their addresses, so keep them alive.
#[derive(Clone, Debug)]
pub struct AccelerationStructure(Buffer);

impl AccelerationStructure {
    /// The most instances that one can hold.
    pub const MAX_INSTANCES: u64 = 1 << (2 * rays::MAX_DEPTHS[0]);

    /// The size that one needs for so many primitives.
    pub fn size_for_primitives(count: u64) -> u64 {
        Self::size_for(count, NodeType::Triangle)
    }

    /// The size that one needs for so many instances.
    pub fn size_for_instances(count: u64) -> u64 {
        Self::size_for(count, NodeType::Instance)
    }

    fn size_for(leaves: u64, ty: NodeType) -> u64 {
        let boxes = hierarchy::max_boxes(leaves).saturating_mul(NodeType::Box.bytes().into());
        leaves.saturating_mul(ty.bytes().into()).saturating_add(boxes).saturating_add(LEAVES.into())
    }

    /// The structure that a buffer holds, or is to hold.
    pub fn new(buffer: &Buffer) -> Result<Self> {
        check_alignment("a structure's address", buffer.address(), NODE_ALIGNMENT.into())?;
        Ok(Self(buffer.clone()))
    }

    /// Builds one of the bottom level, in memory of its own.
    pub fn of_geometry(device: &Device, geometry: &[Geometry]) -> Result<Self> {
        let count = geometry.iter().map(|it| it.len() as u64).sum();
        let structure = Self(Buffer::new(device, Self::size_for_primitives(count))?);
        structure.build_bottom(geometry).map(|()| structure)
    }

    /// Builds one of the top level, in memory of its own.
    pub fn of_instances(device: &Device, instances: &[Instance]) -> Result<Self> {
        let structure =
            Self(Buffer::new(device, Self::size_for_instances(instances.len() as u64))?);
        structure.build_top(instances).map(|()| structure)
    }

    /// Its buffer.
    pub fn buffer(&self) -> &Buffer {
        &self.0
    }

    /// The address that descriptors and instances know it by.
    pub fn address(&self) -> u64 {
        self.0.address()
    }

    /// Builds it from geometry. An update is the same.
    pub fn build_bottom(&self, geometry: &[Geometry]) -> Result<()> {
        let count = geometry.iter().map(|it| it.len() as u64).sum();
        check_range("bytes", 0, Self::size_for_primitives(count), u32::MAX.into())?;
        let (mut words, mut leaves) = (vec![0; LEAVES as usize / 4], Vec::new());
        for (index, geometry) in (0..).zip(geometry) {
            geometry.append_leaves(index, &mut words, &mut leaves);
        }
        self.finish(words, leaves, 0)
    }

    /// Builds it from instances of structures that have been built.
    pub fn build_top(&self, instances: &[Instance]) -> Result<()> {
        check_range("instances", 0, instances.len() as u64, Self::MAX_INSTANCES)?;
        let (mut words, mut leaves) = (vec![0; LEAVES as usize / 4], Vec::new());
        for (id, instance) in (0..).zip(instances) {
            let pointer = NodeType::Instance.pointer(4 * words.len() as u32);
            let (node, bounds) = instance.node(self.0.device(), id)?;
            words.extend(node);
            leaves.extend(bounds.map(|bounds| Leaf { pointer, bounds }));
        }
        self.finish(words, leaves, instances.len() as u64)
    }

    fn finish(&self, mut words: Vec<u32>, mut leaves: Vec<Leaf>, instances: u64) -> Result<()> {
        hierarchy::build(&mut words, &mut leaves);
        self.0.write(0, &words)?;
        self.0.write(HEADER.into(), &[4 * words.len() as u64, instances])
    }

    /// The bytes that it takes as it has been built, and so after compaction.
    pub fn size(&self) -> Result<u64> {
        self.0.read(HEADER.into())
    }

    /// How many instances it has been built from.
    pub fn instance_count(&self) -> Result<u64> {
        self.0.read(u64::from(HEADER) + 8)
    }

    /// Makes it a compact copy of another.
    pub fn copy_from(&self, source: &Self) -> Result<()> {
        let size = source.size()?;
        self.0.slice(..size)?.copy_from(&source.0.slice(..size)?)
    }

    /// The size of what [`serialize`](Self::serialize) writes.
    pub fn serialized_size(&self) -> Result<u64> {
        Ok(self
            .instance_count()?
            .saturating_mul(8)
            .saturating_add(self.size()?)
            .saturating_add(SERIALIZED_HEADER))
    }

    /// Writes Vulkan's serialized form to a device address. That starts with these two UUIDs.
    pub fn serialize(&self, address: u64, uuids: [u8; UUID_BYTES]) -> Result<()> {
        let (contents, count) = (self.0.slice(..self.size()?)?.to_bytes()?, self.instance_count()?);
        let mut bytes = uuids.to_vec();
        bytes.extend(to_bytes(&[self.serialized_size()?, contents.len() as u64, count]));
        for index in 0..count {
            bytes.extend(to_bytes(&[instance::structure_of(&self.instance_node(index)?)?]));
        }
        bytes.extend(contents);
        Ok(self.0.device().emulator().memory().write(address, &bytes)?)
    }

    /// Makes it what the serialized form at a device address says. Its instances get the addresses
    /// that stand there now.
    pub fn deserialize(&self, address: u64) -> Result<()> {
        let device = self.0.device();
        let [_, size, count] = read::<[u64; 3]>(device, address.wrapping_add(UUID_BYTES as u64))?;
        require(size <= self.0.size() && count <= size, "the serialized structure does not fit")?;
        let addresses = address.wrapping_add(SERIALIZED_HEADER);
        let contents =
            device.emulator().memory().bytes(addresses.wrapping_add(8 * count), size as usize)?;
        self.0.write_bytes(0, &contents)?;
        (0..count).try_for_each(|index| {
            let structure = read(device, addresses + 8 * index)?;
            instance::set_structure(&self.instance_node(index)?, structure)
        })
    }

    fn instance_node(&self, index: u64) -> Result<Buffer> {
        let bytes = u64::from(NodeType::Instance.bytes());
        self.0.part(u64::from(LEAVES) + index * bytes, bytes)
    }
}

/// The value at a device address.
pub(crate) fn read<T: Element>(device: &Device, address: u64) -> Result<T> {
    Ok(from_bytes(&device.emulator().memory().bytes(address, T::BYTES)?).remove(0))
}

/// The bounds of all that the structure at `address` holds.
fn bounds_at(device: &Device, address: u64) -> Result<Bounds> {
    read(device, address).map(|root| hierarchy::bounds_of(&root))
}
