//! Bytes of device memory, which other threads and the host may be using too.
//!
//! Every access is a relaxed atomic one, as wide as its size and alignment allow. So a shader's
//! race gives some value, as it does on a chip. One case goes beyond Rust's memory model, which does not define a
//! race between overlapping accesses of different widths. A racy shader can make one. We then rely on
//! the processor, as every emulator with threads does: every address that a value gives is checked.

#![expect(unsafe_code, reason = "device memory is read in units of any width")]

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

/// A run of bytes within one allocation.
#[derive(Clone, Copy, Default)]
pub(crate) struct Span<'a>(&'a [AtomicU8]);

/// An atomic integer, which any bytes can be taken for. It is little-endian.
///
/// # Safety
/// Every bit pattern must be a valid value, and every access atomic.
pub(crate) unsafe trait Unit: Sized {
    fn get(&self) -> u64;
    /// Stores the low bytes of `value`.
    fn set(&self, value: u64);
}

macro_rules! units {
    ($($atomic:ty: $integer:ty),*) => {$(
        // SAFETY: it is one of the standard atomic integers.
        unsafe impl Unit for $atomic {
            #[inline(always)]
            fn get(&self) -> u64 {
                <$integer>::from_le(self.load(Relaxed)).into()
            }

            #[inline(always)]
            fn set(&self, value: u64) {
                self.store((value as $integer).to_le(), Relaxed);
            }
        }
    )*};
}

units!(AtomicU8: u8, AtomicU16: u16, AtomicU32: u32, AtomicU64: u64);

impl<'a> Span<'a> {
    #[inline]
    pub(super) fn new(bytes: &'a [AtomicU8]) -> Self {
        Self(bytes)
    }

    #[inline]
    pub(crate) fn len(self) -> usize {
        self.0.len()
    }

    pub(super) fn as_ptr(self) -> *mut u8 {
        self.0.as_ptr().cast_mut().cast()
    }

    /// The `size` bytes from `offset` on, if it has them.
    #[inline]
    pub(crate) fn get(self, offset: usize, size: usize) -> Option<Self> {
        self.0.get(offset..)?.get(..size).map(Self)
    }

    /// The whole units that it holds, if it is aligned for them.
    #[inline]
    pub(crate) fn units<T: Unit>(self) -> Option<&'a [T]> {
        let (start, count) = (self.0.as_ptr().cast::<T>(), self.len() / size_of::<T>());
        // SAFETY: the units are aligned and lie within the bytes, which are atomics as they are.
        start.is_aligned().then(|| unsafe { std::slice::from_raw_parts(start, count) })
    }

    /// The one unit that it is, if it has that size and alignment.
    #[inline]
    fn unit<T: Unit>(self) -> Option<&'a T> {
        self.units().filter(|_| self.len() == size_of::<T>())?.first()
    }

    /// The little-endian number in its bytes, of which there are at most eight.
    #[inline]
    pub(crate) fn load(self) -> u64 {
        if let Some(dword) = self.unit::<AtomicU32>() {
            dword.get()
        } else if let Some(qword) = self.unit::<AtomicU64>() {
            qword.get()
        } else if let Some(short) = self.unit::<AtomicU16>() {
            short.get()
        } else {
            self.0.iter().rfold(0, |value, byte| value << 8 | byte.get())
        }
    }

    /// Fills its bytes, of which there are at most eight, with the low ones of `value`.
    #[inline]
    pub(crate) fn store(self, value: u64) {
        if let Some(dword) = self.unit::<AtomicU32>() {
            dword.set(value);
        } else if let Some(qword) = self.unit::<AtomicU64>() {
            qword.set(value);
        } else if let Some(short) = self.unit::<AtomicU16>() {
            short.set(value);
        } else {
            self.0.iter().zip(value.to_le_bytes()).for_each(|(to, byte)| to.store(byte, Relaxed));
        }
    }

    /// Replaces its value in one atomic step and returns the old one, if it is an aligned dword or
    /// qword. `update` is called again if another thread comes between. A value that stays is not
    /// written, which spares the host's cache.
    #[inline(always)]
    pub(crate) fn update(self, mut update: impl FnMut(u64) -> u64) -> Option<u64> {
        if let Some(dword) = self.unit::<AtomicU32>() {
            let mut old = dword.load(Acquire);
            while let new = (update(u32::from_le(old).into()) as u32).to_le()
                && new != old
                && let Err(other) = dword.compare_exchange_weak(old, new, AcqRel, Acquire)
            {
                old = other;
            }
            return Some(u32::from_le(old).into());
        }
        let new = |old| Some(update(u64::from_le(old)).to_le());
        self.unit::<AtomicU64>()?.try_update(AcqRel, Acquire, new).ok().map(u64::from_le)
    }

    /// Copies it to `contents`, which has its length.
    #[inline]
    pub(crate) fn read(self, contents: &mut [u8]) {
        let (head, qwords, tail) = self.split();
        let (first, rest) = contents.split_at_mut(head.len());
        let (middle, last) = rest.as_chunks_mut();
        for (bytes, qword) in middle.iter_mut().zip(qwords) {
            *bytes = qword.load(Relaxed).to_ne_bytes();
        }
        for (end, bytes) in [(head, first), (tail, last)] {
            for (offset, piece) in end.pieces() {
                bytes[offset..][..piece.len()]
                    .copy_from_slice(&piece.load().to_le_bytes()[..piece.len()]);
            }
        }
    }

    /// Fills it from `contents`, which has its length.
    #[inline]
    pub(crate) fn write(self, contents: &[u8]) {
        let (head, qwords, tail) = self.split();
        let (first, rest) = contents.split_at(head.len());
        let (middle, last) = rest.as_chunks();
        for (&bytes, qword) in middle.iter().zip(qwords) {
            qword.store(u64::from_ne_bytes(bytes), Relaxed);
        }
        for (end, bytes) in [(head, first), (tail, last)] {
            for (offset, piece) in end.pieces() {
                let bytes = bytes[offset..][..piece.len()].iter();
                piece.store(bytes.rfold(0, |value, &byte| value << 8 | u64::from(byte)));
            }
        }
    }

    /// Fills it with copies of `pattern`, the last of which may be cut short.
    pub(crate) fn fill(self, pattern: &[u8]) {
        for bytes in self.0.chunks(pattern.len()) {
            Self(bytes).write(&pattern[..bytes.len()]);
        }
    }

    pub(crate) fn to_vec(self) -> Vec<u8> {
        let mut contents = vec![0; self.len()];
        self.read(&mut contents);
        contents
    }

    /// Its aligned qwords, with the bytes before and after them.
    #[inline]
    fn split(self) -> (Self, &'a [AtomicU64], Self) {
        let before = self.0.as_ptr().addr().wrapping_neg() % size_of::<u64>();
        let (head, rest) = self.0.split_at(before.min(self.len()));
        let qwords = Self(rest).units().unwrap_or_default();
        (Self(head), qwords, Self(&rest[size_of_val(qwords)..]))
    }

    /// Its bytes as the fewest aligned pieces, each with its offset.
    #[inline]
    fn pieces(self) -> impl Iterator<Item = (usize, Self)> {
        let mut offset = 0;
        std::iter::from_fn(move || {
            let rest = &self.0[offset..];
            let size = 1 << rest.len().checked_ilog2()?.min(rest.as_ptr().addr().trailing_zeros());
            offset += size;
            Some((offset - size, Self(&rest[..size])))
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::memory::Region;

    #[test]
    fn every_offset_and_size_moves_its_own_bytes() {
        for (offset, size) in (0..16).flat_map(|offset| (0..24).map(move |size| (offset, size))) {
            let (region, contents) = (Region::new(0, 40).unwrap(), Vec::from_iter(1..=size as u8));
            let span = region.span(offset as u64, size).unwrap();
            span.write(&contents);
            assert_eq!(span.to_vec(), contents);
            let expected = [vec![0; offset], contents, vec![0; 40 - offset - size]].concat();
            assert_eq!(region.whole().to_vec(), expected);
        }
    }
}
