//! The host memory behind one allocation.

use std::ops::Range;
use std::sync::atomic::{AtomicU8, AtomicU32};
use std::sync::{Arc, LazyLock};

use memmap2::{MmapOptions, MmapRaw};

use super::span::Span;
use crate::fault::Violation;

/// From this size on an allocation is a mapping of its own, whose pages the host commits when they
/// are first touched. A process has only some 65,000 mappings, too few to give every size one.
const MAPPED_BYTES: usize = 512 << 10;

/// So is one that has this many bytes which are seldom touched.
const SPARSE_BYTES: usize = 32 << 10;

/// A range of device addresses, with the bytes that they reach.
pub(crate) struct Region {
    address: u64,
    size: usize,
    /// How many bytes at its start are expected to be touched.
    pub(super) resident: usize,
    backing: Backing,
}

enum Backing {
    Heap(Vec<CacheLine>),
    Mapping(MmapRaw),
}

#[derive(Default)]
#[repr(align(64))]
struct CacheLine(#[expect(dead_code, reason = "it is reached by pointer")] [AtomicU32; 16]);

impl Region {
    /// The alignment of a region in the host's memory.
    pub(super) const ALIGNMENT: usize = align_of::<CacheLine>();

    /// Zeroed bytes, if the host has room for them.
    pub(super) fn new(address: u64, size: usize) -> Option<Self> {
        Self::sparse(address, size, size)
    }

    /// The same, of which only the first `resident` are expected to be touched.
    pub(super) fn sparse(address: u64, size: usize, resident: usize) -> Option<Self> {
        if size < MAPPED_BYTES && size - resident < SPARSE_BYTES {
            let mut lines = Vec::new();
            lines.try_reserve_exact(size.div_ceil(size_of::<CacheLine>())).ok()?;
            return Some(Self { resident, ..Self::in_lines(address, size, lines) });
        }
        let mapping = MmapOptions::new().len(size).no_reserve_swap().map_anon().ok()?;
        Some(Self { address, size, resident, backing: Backing::Mapping(mapping.into()) })
    }

    /// A few zeroed bytes that are no part of device memory.
    pub(crate) fn detached(size: usize) -> Self {
        Self::in_lines(0, size, Vec::new())
    }

    fn in_lines(address: u64, size: usize, mut lines: Vec<CacheLine>) -> Self {
        lines.resize_with(size.div_ceil(size_of::<CacheLine>()), CacheLine::default);
        Self { address, size, resident: size, backing: Backing::Heap(lines) }
    }

    /// A region that refuses every access.
    pub(super) fn unmapped() -> Arc<Self> {
        static UNMAPPED: LazyLock<Arc<Region>> =
            LazyLock::new(|| Region::in_lines(1 << 63, 0, Vec::new()).into());
        UNMAPPED.clone()
    }

    #[inline]
    pub(crate) fn address(&self) -> u64 {
        self.address
    }

    #[inline]
    pub(crate) fn size(&self) -> usize {
        self.size
    }

    #[inline]
    pub(crate) fn addresses(&self) -> Range<u64> {
        self.address..self.address + self.size as u64
    }

    /// All its bytes.
    #[inline]
    #[expect(unsafe_code, reason = "device memory is shared between threads")]
    pub(crate) fn whole(&self) -> Span<'_> {
        let start = match &self.backing {
            Backing::Heap(lines) => lines.as_ptr().cast::<AtomicU8>(),
            Backing::Mapping(mapping) => mapping.as_mut_ptr().cast_const().cast(),
        };
        // SAFETY: the backing has at least `size` initialized bytes, which live as long as `self`
        // and which this crate reaches only as atomics. Whoever writes through
        // `Allocation::as_ptr` answers for their own races.
        Span::new(unsafe { std::slice::from_raw_parts(start, self.size) })
    }

    /// Gives the pages of a mapping back to the host.
    #[expect(unsafe_code, reason = "this changes bytes that other threads may hold")]
    pub(super) fn decommit(&self) {
        #[cfg(unix)]
        if let Backing::Mapping(mapping) = &self.backing {
            // SAFETY: the pages stay mapped, and their bytes are reached only as atomics, to which
            // this is as if another thread had stored zeros.
            _ = unsafe { mapping.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
        }
    }

    /// Its bytes from a device address on, but at most `limit`.
    #[inline]
    pub(crate) fn rest(&self, address: u64, limit: u64) -> Span<'_> {
        let size = self.addresses().end.saturating_sub(address).min(limit);
        self.span(address, size as usize).unwrap_or_default()
    }

    /// The `size` bytes at a device address, if the region has them all.
    #[inline]
    pub(crate) fn span(&self, address: u64, size: usize) -> Result<Span<'_>, Violation> {
        let offset = usize::try_from(address.wrapping_sub(self.address)).unwrap_or(usize::MAX);
        match self.whole().get(offset, size) {
            Some(span) => Ok(span),
            None => Err(Violation::OutsideMemory { address, size }),
        }
    }
}
