//! What an HSA runtime puts in memory for a kernel: its arguments, its packet and its queue. And the
//! user SGPRs that the command processor fills from those.

use lanefold_isa::Feature;
use lanefold_isa::descriptor::BufferDescriptor;
use lanefold_object::{Abi, ArgumentKind, Metadata, UserData};

use crate::fault::Violation;
use crate::memory::{Allocation, Memory};
use crate::operand::{HIDDEN_PRIVATE_BASE, PRIVATE_APERTURE, SHARED_APERTURE};
use crate::runner::scratch;

/// Far more than any runtime allows.
const MAX_ARGUMENT_BYTES: usize = 1 << 20;

/// Compilers widen the load of the last arguments, and runtimes leave room for that.
const ARGUMENT_ALIGNMENT: usize = 64;

/// The shape of a dispatch.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    pub(super) workgroups: [u32; 3],
    pub(super) size: [u32; 3],
}

/// Fills a kernel's user SGPRs in `words`, and returns the memory that they point to.
pub(super) fn set_up(
    memory: &Memory,
    metadata: &Metadata,
    grid: Grid,
    given: &[u8],
    words: &mut Vec<u32>,
) -> Result<Vec<Allocation>, Violation> {
    let mut blocks = Vec::new();
    let halves = |address: u64| [address as u32, (address >> u32::BITS) as u32, 0, 0];
    let mut upload = |bytes: &[u8]| {
        Ok(halves(blocks.push_mut(Allocation::with_contents(memory, bytes)?).address()))
    };
    let (target, lane_bytes) = (metadata.target, scratch::lane_bytes(metadata));
    for sgpr in metadata.interface.user_sgprs.iter().filter(|_| metadata.interface.abi == Abi::Hsa)
    {
        let start = sgpr.register as usize;
        let value = match sgpr.content {
            // The caller has left an earlier one out, and will be told so.
            _ if start > words.len() => break,
            UserData::Arguments => upload(&arguments(metadata, grid, given)?)?,
            UserData::DispatchPacket => upload(&packet(metadata, grid))?,
            UserData::Queue => upload(&queue())?,
            UserData::DispatchId => [0; 4],
            UserData::ScratchDescriptor => {
                let lanes = metadata.wave.lanes();
                BufferDescriptor::scratch(target.generation(), Memory::SCRATCH_RING, lanes).words()
            }
            UserData::ScratchAddress if target.has(Feature::GlobalAndScratch) => {
                halves(Memory::SCRATCH_RING)
            }
            UserData::ScratchAddress => {
                [(Memory::SCRATCH_RING - HIDDEN_PRIVATE_BASE) as u32, lane_bytes, 0, 0]
            }
            UserData::ScratchSize => [lane_bytes; 4],
            _ => continue,
        };
        let end = start + sgpr.content.dwords() as usize;
        words.splice(start..end.min(words.len()), value.into_iter().take(end - start));
    }
    Ok(blocks)
}

/// The argument block: what the caller gives, then the hidden arguments.
fn arguments(metadata: &Metadata, grid: Grid, given: &[u8]) -> Result<Vec<u8>, Violation> {
    let size = (metadata.interface.argument_bytes() as usize).max(given.len());
    if size > MAX_ARGUMENT_BYTES {
        return Err(Violation::Launch(format!("{size} bytes of arguments are too many")));
    }
    let mut block = given.to_vec();
    block.resize((size + 1).next_multiple_of(ARGUMENT_ALIGNMENT), 0);
    for argument in &metadata.interface.arguments {
        let (offset, bytes) = (argument.offset as usize, argument.bytes as usize);
        match hidden(&argument.kind, grid) {
            Some(value) => put(&mut block, offset, &value.to_le_bytes()[..bytes.min(4)]),
            None if offset + bytes <= given.len() => {}
            None => {
                return Err(Violation::Launch(format!("the argument at byte {offset} is missing")));
            }
        }
    }
    Ok(block)
}

/// The value of an argument that the runtime fills in.
fn hidden(kind: &ArgumentKind, grid: Grid) -> Option<u32> {
    let name = match kind {
        ArgumentKind::WorkgroupCount(axis) => return Some(grid.workgroups[*axis as usize % 3]),
        ArgumentKind::Foreign(name) => name.strip_prefix("hidden_")?,
        _ => return None,
    };
    let axis = ["_x", "_y", "_z"].iter().position(|suffix| name.ends_with(suffix)).unwrap_or(0);
    Some(match name {
        _ if name.starts_with("block_count") => grid.workgroups[axis],
        _ if name.starts_with("group_size") => grid.size[axis],
        "grid_dims" => 3,
        "shared_base" => SHARED_APERTURE,
        "private_base" => PRIVATE_APERTURE,
        _ => 0,
    })
}

/// An `hsa_kernel_dispatch_packet_t`, with the fields that kernels read.
fn packet(metadata: &Metadata, grid: Grid) -> [u8; 64] {
    const DIMENSIONS: usize = 2;
    const WORKGROUP_SIZE: usize = 4;
    const GRID_SIZE: usize = 12;
    const PRIVATE_SEGMENT_SIZE: usize = 24;
    const GROUP_SEGMENT_SIZE: usize = 28;
    let mut packet = [0; 64];
    packet[DIMENSIONS] = 3;
    for (axis, (size, count)) in grid.size.into_iter().zip(grid.workgroups).enumerate() {
        put(&mut packet, WORKGROUP_SIZE + 2 * axis, &(size as u16).to_le_bytes());
        put(&mut packet, GRID_SIZE + 4 * axis, &size.wrapping_mul(count).to_le_bytes());
    }
    put(&mut packet, PRIVATE_SEGMENT_SIZE, &metadata.usage.scratch_bytes_per_lane.to_le_bytes());
    put(&mut packet, GROUP_SEGMENT_SIZE, &metadata.interface.lds_bytes.to_le_bytes());
    packet
}

/// An `amd_queue_t`, from which kernels before GFX9 read the apertures.
fn queue() -> [u8; 256] {
    const GROUP_APERTURE: usize = 0x40;
    const SCRATCH_APERTURE: usize = 0x44;
    let mut queue = [0; 256];
    put(&mut queue, GROUP_APERTURE, &SHARED_APERTURE.to_le_bytes());
    put(&mut queue, SCRATCH_APERTURE, &PRIVATE_APERTURE.to_le_bytes());
    queue
}

fn put(block: &mut [u8], offset: usize, bytes: &[u8]) {
    block[offset..][..bytes.len()].copy_from_slice(bytes);
}
