//! The plain definition of the vector ALU's lane-by-lane instructions. Most run as the
//! micro-operations that [`translate`] makes of them instead.
//!
//! Results are gathered first and written afterwards, so that a destination may overlap a source,
//! and the halves of a VOPD instruction both read before either writes.

mod float;
mod integer;
mod prepare;
#[cfg(test)]
mod testing;
mod translate;

use super::source::{Dpp, Source, SubdwordSel};
use crate::alu::{Inputs, Operation};
use crate::fault::Violation;
use crate::operand::Value;
use crate::wave::{Lanes, MAX_LANES, SetBits, Wave, special};

#[derive(Clone)]
pub(crate) struct Vector {
    operation: Operation,
    sources: [Source; 3],
    /// How many of the sources the operation looks at.
    source_count: usize,
    /// The sources of a packed operation's high result.
    high_sources: Option<[Source; 3]>,
    dpp: Option<Dpp>,
    /// The lane mask that gives each lane its flag.
    flags_in: Value,
    /// The scalar registers that take the flags that come out.
    flags_out: [Option<usize>; 2],
    destination: Option<Destination>,
    /// Register indexing may be applied, for the instruction is a plain move.
    is_move: bool,
}

#[derive(Clone, Copy)]
struct Destination {
    vgpr: usize,
    part: SubdwordSel,
    unused: DstUnused,
}

/// What becomes of the bits of a register around the part that is written, as in SDWA's
/// `dst_unused`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum DstUnused {
    Pad,
    Sext,
    Preserve,
}

struct Results {
    low: Lanes,
    high: Lanes,
    flags: u64,
    /// The lanes that have a result.
    enabled: u64,
}

pub(super) fn execute_vopd([x, y]: &[Vector; 2], wave: &mut Wave) {
    let (x_results, y_results) = (x.compute(wave), y.compute(wave));
    x.commit(wave, x_results);
    y.commit(wave, y_results);
}

impl Vector {
    pub(super) fn execute(&self, wave: &mut Wave) {
        self.commit(wave, self.compute(wave));
    }

    /// Executes between `s_set_gpr_idx_on` and `s_set_gpr_idx_off`.
    pub(super) fn execute_indexed(&self, wave: &mut Wave) -> Result<(), Violation> {
        const SOURCE: u32 = 1 << 12;
        const DESTINATION: u32 = 1 << 15;
        let Some(destination) = self.destination.filter(|_| self.is_move) else {
            return Err(Violation::Unimplemented("register indexing of anything but a move"));
        };
        let offset = |operand: u32| if wave.m0() & operand == 0 { 0 } else { wave.m0() & 0xff };
        let (from, to) = (offset(SOURCE), offset(DESTINATION));
        super::cross_lane::move_indexed(wave, (destination.vgpr, to), (self.sources[0].value, from))
    }

    fn compute(&self, wave: &Wave) -> Results {
        let (enabled, zeroed) = match (&self.dpp, &self.sources[0].permutation) {
            (Some(dpp), Some(permutation)) => dpp.lanes(wave, permutation),
            _ => (wave.exec(), 0),
        };
        let (flags, mode) = (self.flags_in.read(wave, 0, true), self.operation.mode(wave.mode));
        let mut results = Results { low: [0; MAX_LANES], high: [0; MAX_LANES], flags: 0, enabled };
        for lane in SetBits(results.enabled) {
            let evaluate = |[a, b, c]: &[Source; 3]| {
                let a = if zeroed >> lane & 1 == 0 { a.read(wave, lane) } else { a.neg_mask };
                let sources = [a, b.read(wave, lane), c.read(wave, lane)];
                self.operation.evaluate(&Inputs {
                    sources,
                    flag: flags >> lane & 1 != 0,
                    lane,
                    mode,
                })
            };
            let (mut bits, flag) = evaluate(&self.sources);
            if let Some(sources) = &self.high_sources {
                bits |= evaluate(sources).0 << 16;
            }
            (results.low[lane], results.high[lane]) = (bits as u32, (bits >> 32) as u32);
            results.flags |= u64::from(flag) << lane;
        }
        results
    }

    fn commit(&self, wave: &mut Wave, mut results: Results) {
        if let Some(Destination { vgpr, part, unused }) = self.destination {
            if part != SubdwordSel::DWORD {
                for lane in SetBits(results.enabled) {
                    let value = results.low[lane];
                    results.low[lane] = match unused {
                        DstUnused::Pad => part.insert(0, value),
                        DstUnused::Sext => {
                            SubdwordSel { shift: 0, ..part }.extract(value, true) << part.shift
                        }
                        DstUnused::Preserve => part.insert(wave.vgprs[vgpr][lane], value),
                    };
                }
            }
            wave.write_lanes(vgpr, &results.low, results.enabled);
            if self.operation.result.bits() == 64 {
                wave.write_lanes(vgpr + 1, &results.high, results.enabled);
            }
        }
        if self.flags_out != [None; 2] {
            for sgpr in self.flags_out {
                wave.set_mask(sgpr.unwrap_or(special::NULL), results.flags & results.enabled);
            }
        }
    }
}
