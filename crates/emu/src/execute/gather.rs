//! Loads, stores and atomics for a whole wave whose addresses lie in one span of memory.
//!
//! Only lanes that are aligned and within the span are served here. The others are left untouched,
//! for the plain definition in [`memory_op`](super::memory_op) to serve or to report.

use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use multiversion::multiversion;

use super::memory_op::{AccessSize, MemoryOp};
use crate::atomic::Atomic;
use crate::memory::{Span, Unit};
use crate::wave::{GROUP, Lanes, SetBits, Wave};

/// Where the lanes of an access lie.
#[derive(Clone, Copy)]
pub(super) struct Window<'a> {
    pub(super) span: Span<'a>,
    /// A lane's byte in the span is its offset plus the bias, modulo 2⁶⁴.
    pub(super) offsets: &'a Lanes,
    pub(super) bias: u64,
}

impl Window<'_> {
    /// One of several parts of an access, which starts `start` bytes on, where the last starts at
    /// `last`. A lane is within all parts or none.
    pub(super) fn part(self, start: usize, last: usize) -> Self {
        let span = self.span.get(start, self.span.len().saturating_sub(last));
        Self { span: span.unwrap_or_default(), ..self }
    }

    /// The unit at an offset. Rotating makes the index of a misaligned one huge.
    #[inline(always)]
    fn index<U: Unit>(self, offset: u32) -> usize {
        let byte = self.bias.wrapping_add(offset.into());
        usize::try_from(byte.rotate_right(size_of::<U>().ilog2())).unwrap_or(usize::MAX)
    }

    /// Calls `visit` with each lane's `N` units, and returns the lanes that have none.
    #[inline(always)]
    fn for_each<U: Unit, const N: usize>(
        self,
        lanes: u64,
        mut visit: impl FnMut(usize, &[U; N]),
    ) -> u64 {
        let units = self.span.units::<U>().unwrap_or_default();
        let (starts, mut left) = ((units.len() + 1).saturating_sub(N), 0);
        for lane in SetBits(lanes) {
            let index = self.index::<U>(self.offsets[lane]);
            if index < starts
                && let Some(units) = units[index..].first_chunk()
            {
                visit(lane, units);
            } else {
                std::hint::cold_path();
                left |= 1 << lane;
            }
        }
        left
    }

    /// The same places, less any dword before the first aligned qword. Lanes that are aligned move
    /// their eight bytes in one piece, which keeps a 64-bit atomic load or store from tearing.
    #[inline(always)]
    fn qwords(self) -> Self {
        let skipped = if self.span.units::<AtomicU64>().is_some() { 0 } else { 4 };
        Self { bias: self.bias.wrapping_sub(skipped as u64), ..self.part(skipped, skipped) }
    }
}

impl MemoryOp {
    /// Serves those of `lanes` that it can, and returns the others.
    pub(super) fn execute_in(self, window: Window<'_>, wave: &mut Wave, lanes: u64) -> u64 {
        match self {
            Self::Load { shape, to } => load(window, &mut wave.vgprs[to..], shape, lanes),
            Self::Store { shape, from } => store(window, &wave.vgprs[from..], shape, lanes),
            Self::Atomic { .. } => self.update(window, wave, lanes),
        }
    }

    /// Likewise, where each dword lies `step` bytes after the one before, as in scratch memory.
    pub(super) fn execute_strided(
        self,
        window: Window<'_>,
        step: usize,
        wave: &mut Wave,
        lanes: u64,
    ) -> u64 {
        let dwords = self.bytes().div_ceil(4);
        if dwords == 1 {
            return self.execute_in(window, wave, lanes);
        }
        (0..dwords).fold(lanes, |_, dword| match self.part(dword, 4) {
            Some(op) => op.execute_in(window.part(dword * step, (dwords - 1) * step), wave, lanes),
            None => lanes,
        })
    }

    /// The commonest atomics have loops of their own.
    fn update(self, window: Window<'_>, wave: &mut Wave, lanes: u64) -> u64 {
        let Self::Atomic { atomic, bytes, .. } = self else { return lanes };
        match (atomic, bytes) {
            (Atomic::Add, 4) => self.update_as(Atomic::Add, 4, window, wave, lanes),
            (Atomic::Or, 4) => self.update_as(Atomic::Or, 4, window, wave, lanes),
            (Atomic::UnsignedMin, 4) => self.update_as(Atomic::UnsignedMin, 4, window, wave, lanes),
            (Atomic::UnsignedMax, 4) => self.update_as(Atomic::UnsignedMax, 4, window, wave, lanes),
            (_, 4) => self.update_as(atomic, 4, window, wave, lanes),
            _ => self.update_as(atomic, 8, window, wave, lanes),
        }
    }

    /// Neighbouring lanes that share an address make one update of the host's memory together.
    #[inline(always)]
    fn update_as(
        self,
        atomic: Atomic,
        bytes: usize,
        window: Window<'_>,
        wave: &mut Wave,
        lanes: u64,
    ) -> u64 {
        let Self::Atomic { data, compare, to, .. } = self else { return lanes };
        let operand = |vgpr: usize| [&wave.vgprs[vgpr], &wave.vgprs[vgpr + bytes / 8]];
        let (data, compare) = (operand(data), operand(compare));
        let value = |[low, high]: [&Lanes; 2], lane: usize| {
            u64::from(low[lane]) | if bytes == 8 { u64::from(high[lane]) << u32::BITS } else { 0 }
        };
        let (mut waiting, mut left, mut found) = (SetBits(lanes), 0, [0; 64]);
        while let Some(first) = waiting.next() {
            let (offset, mut run) = (window.offsets[first], 1 << first);
            while let Some(lane) = waiting.clone().next().filter(|&it| window.offsets[it] == offset)
            {
                run |= 1 << lane;
                waiting.next();
            }
            let start = usize::try_from(window.bias.wrapping_add(offset.into())).ok();
            let place = start.and_then(|start| window.span.get(start, bytes)).unwrap_or_default();
            let old = place.update(
                #[inline(always)]
                |mut old| {
                    for lane in SetBits(run) {
                        found[lane] = old;
                        old = atomic.apply(old, value(data, lane), value(compare, lane), bytes);
                    }
                    old
                },
            );
            left |= if old.is_some() { 0 } else { run };
        }
        for (dword, vgpr) in to.into_iter().flat_map(|to| to..to + bytes / 4).enumerate() {
            let values = found.map(|old| (old >> (32 * dword)) as u32);
            wave.write_lanes(vgpr, &values, lanes & !left);
        }
        left
    }
}

/// Whether each offset is `step` more than the one before. It compares two at a time.
#[inline(always)]
fn has_step(offsets: &[u32; GROUP], step: u32) -> bool {
    let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << u32::BITS;
    let first = pair(offsets[0], offsets[0]);
    let holds = |lane: usize| {
        let steps = pair(step * lane as u32, step * (lane as u32 + 1));
        pair(offsets[lane], offsets[lane + 1]) == first.wrapping_add(steps)
    };
    holds(0) && holds(2) && holds(4) && holds(6)
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn load(window: Window<'_>, rows: &mut [Lanes], shape: AccessSize, lanes: u64) -> u64 {
    #[inline(always)]
    fn dwords<const N: usize>(window: Window<'_>, rows: &mut [Lanes], lanes: u64) -> u64 {
        let (rows, mut scattered) = (&mut rows[..N], lanes);
        let units = window.span.units::<AtomicU32>().unwrap_or_default();
        // Eight neighbours mostly read one place, or one dword after another.
        for (group, offsets) in window.offsets.as_chunks::<GROUP>().0.iter().enumerate() {
            if (lanes >> (group * GROUP)) as u8 != u8::MAX {
                continue;
            }
            let units = units.get(window.index::<AtomicU32>(offsets[0])..).unwrap_or_default();
            let distance = offsets[GROUP - 1].checked_sub(offsets[0]);
            if distance == Some(0)
                && has_step(offsets, 0)
                && let Some(units) = units.first_chunk::<N>()
            {
                for (row, unit) in rows.iter_mut().zip(units) {
                    row.as_chunks_mut().0[group] = [unit.get() as u32; GROUP];
                }
            } else if distance == Some((4 * N * (GROUP - 1)) as u32)
                && has_step(offsets, 4 * N as u32)
                && let Some(units) = units.get(..GROUP * N)
            {
                for (dword, row) in rows.iter_mut().enumerate() {
                    let values: &mut [u32; GROUP] = &mut row.as_chunks_mut().0[group];
                    (0..GROUP).for_each(|lane| values[lane] = units[lane * N + dword].get() as u32);
                }
            } else {
                continue;
            }
            scattered &= !(u64::from(u8::MAX) << (group * GROUP));
        }
        window.for_each::<AtomicU32, N>(scattered, |lane, units| {
            (0..N).for_each(|dword| rows[dword][lane] = units[dword].get() as u32);
        })
    }
    #[inline(always)]
    fn short<U: Unit>(window: Window<'_>, row: &mut Lanes, shape: AccessSize, lanes: u64) -> u64 {
        let part = shape.part();
        window.for_each::<U, 1>(lanes, |lane, [unit]| {
            row[lane] = part.insert(row[lane], shape.extend(unit.get() as u32));
        })
    }
    match shape.bytes {
        1 => short::<AtomicU8>(window, &mut rows[0], shape, lanes),
        2 => short::<AtomicU16>(window, &mut rows[0], shape, lanes),
        4 => dwords::<1>(window, rows, lanes),
        8 => {
            let left = window.qwords().for_each::<AtomicU64, 1>(lanes, |lane, [unit]| {
                let value = unit.get();
                (rows[0][lane], rows[1][lane]) = (value as u32, (value >> u32::BITS) as u32);
            });
            dwords::<2>(window, rows, left)
        }
        12 => dwords::<3>(window, rows, lanes),
        16 => dwords::<4>(window, rows, lanes),
        _ => lanes,
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn store(window: Window<'_>, rows: &[Lanes], shape: AccessSize, lanes: u64) -> u64 {
    #[inline(always)]
    fn units<U: Unit, const N: usize>(
        window: Window<'_>,
        rows: &[Lanes],
        shift: u32,
        lanes: u64,
    ) -> u64 {
        let rows = &rows[..N];
        window.for_each::<U, N>(lanes, |lane, units| {
            (0..N).for_each(|index| units[index].set((rows[index][lane] >> shift).into()));
        })
    }
    match shape.bytes {
        1 => units::<AtomicU8, 1>(window, rows, shape.part().shift, lanes),
        2 => units::<AtomicU16, 1>(window, rows, shape.part().shift, lanes),
        4 => units::<AtomicU32, 1>(window, rows, 0, lanes),
        8 => {
            let left = window.qwords().for_each::<AtomicU64, 1>(lanes, |lane, [unit]| {
                unit.set(u64::from(rows[0][lane]) | u64::from(rows[1][lane]) << u32::BITS);
            });
            units::<AtomicU32, 2>(window, rows, 0, left)
        }
        12 => units::<AtomicU32, 3>(window, rows, 0, lanes),
        16 => units::<AtomicU32, 4>(window, rows, 0, lanes),
        _ => lanes,
    }
}
