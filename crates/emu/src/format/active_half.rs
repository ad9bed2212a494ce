//! The 32 lanes that a formatted access works on at a time: a wave32, or half a wave64.

use crate::wave::{HALF_WAVE, HalfWave, SetBits, Wave, blend, hidden_lane_bits, lane_bit};

#[derive(Clone, Copy)]
pub(crate) struct ActiveHalf {
    index: usize,
    /// The lanes that run, counted from the half's first.
    pub(crate) exec: u32,
}

impl ActiveHalf {
    /// The halves in which any lane runs.
    #[inline]
    pub(crate) fn all(wave: &Wave) -> impl Iterator<Item = Self> + use<> {
        let exec = wave.exec();
        (0..2)
            .map(move |index| Self { index, exec: (exec >> (HALF_WAVE * index)) as u32 })
            .filter(|half| half.exec != 0)
    }

    /// The same half, with only these of its lanes running.
    #[inline(always)]
    pub(crate) fn only(self, lanes: u32) -> Self {
        Self { exec: self.exec & lanes, ..self }
    }

    #[inline(always)]
    pub(crate) fn runs(self, lane: usize) -> bool {
        self.exec & lane_bit(lane) != 0
    }

    #[inline(always)]
    pub(crate) fn active_lanes(self) -> SetBits {
        SetBits(self.exec.into())
    }

    /// The number that one of its lanes has in the wave.
    #[inline(always)]
    pub(crate) fn in_wave(self, lane: usize) -> usize {
        HALF_WAVE * self.index + lane
    }

    /// Its part of a vector register. An absent register is zero.
    #[inline(always)]
    pub(crate) fn read(self, wave: &Wave, vgpr: Option<usize>) -> &HalfWave {
        match vgpr {
            Some(vgpr) => &wave.vgprs[vgpr].as_chunks().0[self.index],
            None => &[0; HALF_WAVE],
        }
    }

    /// Writes its part of a vector register, in the lanes that run.
    #[inline(always)]
    pub(crate) fn write(self, wave: &mut Wave, vgpr: usize, values: &HalfWave) {
        blend(&mut wave.vgprs[vgpr].as_chunks_mut().0[self.index], *values, self.exec);
    }
}

/// The mask of the lanes of half a wave for which something holds.
#[inline(always)]
pub(crate) fn half_mask(holds: impl Fn(usize) -> bool) -> u32 {
    let mut mask = 0;
    for (lane, bit) in hidden_lane_bits().iter().enumerate() {
        mask |= bit & u32::from(holds(lane)).wrapping_neg();
    }
    mask
}
