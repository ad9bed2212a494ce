//! Primitive-ordered pixel shading (POPS), as one wave sees it.
//!
//! The waves of a tile run one after another, so they are always in order. What is left is to judge
//! that a wave would be so on a chip. Each is told that it overlaps the one before it, which leaves
//! its critical section only once this one has paused for it in the right way.

use lanefold_isa::{Feature, Target};

use crate::fault::Violation;
use crate::wave::{Wave, special};

const ID_MASK: u32 = (1 << 10) - 1;
const OVERLAPS: u32 = 1 << 31;

pub(super) struct Ordering {
    target: Target,
    id: u32,
    packer: u32,
    has_left: bool,
}

impl Ordering {
    /// Prepares a wave, and gives its collision SGPR too.
    pub(super) fn start(target: Target, wave: &mut Wave) -> (Self, u32) {
        let packers = if target.has(Feature::PackerRegister) { 4 } else { 2 };
        let (id, packer) = (wave.id & ID_MASK, wave.id % packers);
        let overlapped = id.wrapping_sub(1) & ID_MASK;
        (wave.sgprs[special::POPS_PACKER], wave.sgprs[special::POPS_EXITING_WAVE_ID]) =
            (0, overlapped);
        // GFX9 reports one too little if the ids have wrapped in between.
        let error = u32::from(overlapped > id && !target.has(Feature::PackerRegister));
        let collision = OVERLAPS | packer << 28 | (overlapped - error) << 16 | id;
        (Self { target, id, packer, has_left: false }, collision)
    }

    /// Lets the overlapped wave leave, if this one listens to its packer.
    pub(super) fn pause(&self, wave: &mut Wave) {
        let listens = match self.target.has(Feature::PackerRegister) {
            true => wave.sgprs[special::POPS_PACKER] & 0b111 == self.packer << 1 | 1,
            false => wave.mode >> 24 & 0b11 == 1 << self.packer,
        };
        if listens {
            wave.sgprs[special::POPS_EXITING_WAVE_ID] = self.id;
        }
    }

    pub(super) fn leave(&mut self) -> Result<(), Violation> {
        match std::mem::replace(&mut self.has_left, true) {
            true => Err(Violation::Illegal("the wave leaves its critical section twice")),
            false => Ok(()),
        }
    }

    pub(super) fn finish(&self) -> Result<(), Violation> {
        match self.has_left {
            true => Ok(()),
            false => {
                Err(Violation::Illegal("later waves would wait for ever for `MSG_ORDERED_PS_DONE`"))
            }
        }
    }
}
