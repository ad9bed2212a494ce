//! A wave's vector registers, and the temporaries of micro-operations beside them.

use std::ops::{Deref, DerefMut};

use aligned_vec::{AVec, ConstAlign};

use super::{Lanes, MAX_LANES};

const TEMPORARIES: usize = 9;
const CACHE_LINE: usize = 64;

/// A vector register or a temporary.
#[derive(Clone, Copy)]
pub(crate) struct Row(u32);

impl Row {
    pub(crate) const fn temporary(index: usize) -> Self {
        assert!(index < TEMPORARIES);
        Self(index as u32)
    }

    pub(crate) const fn vgpr(index: usize) -> Self {
        Self((TEMPORARIES + index) as u32)
    }

    /// Its place in [`Vgprs::rows_mut`].
    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// It dereferences to the registers alone. They are aligned, so that no vector spans two cache lines.
#[derive(Clone)]
pub(crate) struct Vgprs(AVec<Lanes, ConstAlign<CACHE_LINE>>);

impl Vgprs {
    pub(super) fn new(count: usize) -> Self {
        let mut rows = AVec::with_capacity(CACHE_LINE, TEMPORARIES + count);
        rows.resize(TEMPORARIES + count, [0; MAX_LANES]);
        Self(rows)
    }

    #[inline(always)]
    pub(crate) fn rows_mut(&mut self) -> &mut [Lanes] {
        &mut self.0
    }
}

impl Deref for Vgprs {
    type Target = [Lanes];

    #[inline(always)]
    fn deref(&self) -> &[Lanes] {
        &self.0[TEMPORARIES..]
    }
}

impl DerefMut for Vgprs {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Lanes] {
        &mut self.0[TEMPORARIES..]
    }
}
