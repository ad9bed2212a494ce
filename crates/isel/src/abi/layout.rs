//! Where the selector finds descriptors, push constants and arrays.

use std::ops::Range;

use lanefold_entity::{BitSet, SideTable};
use lanefold_hir::{Access, ArrayId, Body, ResourceId, Value};
use lanefold_object::UserData;

use crate::error::{Result, check_limit};

/// What the widest wave can be given on every generation, less room for spills.
const MAX_SCRATCH_BYTES_PER_LANE: u32 = 120 << 10;
/// Enough for the widest access.
const ARRAY_ALIGNMENT: usize = 16;

/// An offset into a table that user SGPRs point to.
#[derive(Clone, Copy)]
pub(crate) struct TableEntry {
    pub(crate) table: UserData,
    pub(crate) offset: u32,
}

/// Where a binding's descriptors lie. Under HSA a buffer's descriptor is its address.
#[derive(Clone, Copy)]
pub(crate) struct BindingLayout {
    pub(crate) first: TableEntry,
    pub(crate) stride: u32,
    /// The bytes from a descriptor to its sampler or, under HSA, to its buffer's size.
    pub(crate) sampler_or_size_offset: u32,
}

pub(crate) struct Layout {
    pub(crate) bindings: SideTable<ResourceId, Option<BindingLayout>>,
    pub(crate) push_constants: TableEntry,
    /// The offset of each array, in scratch or in the constant data.
    pub(crate) arrays: SideTable<ArrayId, u32>,
    pub(crate) scratch_bytes: u32,
    pub(crate) constant_data: Vec<u8>,
    /// Before the rasterizer, the most lanes that may wait for one another.
    pub(crate) group_lanes: Option<u32>,
}

impl Layout {
    pub(super) fn of_arrays(body: &Body, used: &BitSet<ArrayId>) -> Result<Self> {
        let (mut arrays, mut constant_data, mut scratch_bytes) = (SideTable::new(), Vec::new(), 0);
        for id in used.iter() {
            let array = &body.arrays[id];
            if let Some(contents) = &array.contents {
                arrays[id] = constant_data.len() as u32;
                constant_data.extend_from_slice(contents);
                constant_data.resize(constant_data.len().next_multiple_of(ARRAY_ALIGNMENT), 0);
            } else {
                let end = u64::from(scratch_bytes) + u64::from(array.bytes).next_multiple_of(4);
                check_limit("bytes of private arrays", end, MAX_SCRATCH_BYTES_PER_LANE)?;
                (arrays[id], scratch_bytes) = (scratch_bytes, end as u32);
            }
        }
        let push_constants = TableEntry { table: UserData::PushConstants, offset: 0 };
        Ok(Self {
            bindings: SideTable::new(),
            push_constants,
            arrays,
            scratch_bytes,
            constant_data,
            group_lanes: None,
        })
    }
}

/// The bytes of the push constants that result `index` of a load reads, if the offset is constant.
pub(crate) fn push_constant_range(
    body: &Body,
    load: Value,
    access: Access,
    index: usize,
) -> Option<Range<u32>> {
    let first = (body.constant(body.memory_args(load).offset)? as u32).wrapping_add(access.offset);
    let start = first.checked_add(index as u32 * access.element.bytes())?;
    Some(start..start.checked_add(access.element.bytes())?)
}

/// The dwords that `bytes` lie in.
pub(crate) fn dword_range(bytes: Range<u32>) -> Range<u32> {
    bytes.start / 4..bytes.end.div_ceil(4)
}
