//! Runs the vector ALU's lane-by-lane instructions.
//!
//! Results are gathered first and written afterwards, so that a destination may overlap a source,
//! and the halves of a VOPD instruction both read before either writes.

mod prepare;

use super::source::{Dpp, Source, SubdwordSel};
use crate::alu::fast::{self, Block, WIDTH};
use crate::alu::{Inputs, Operation};
use crate::fault::Violation;
use crate::float::{Precision, Rounding};
use crate::operand::Value;
use crate::wave::{Lanes, MAX_LANES, SetBits, Wave, special};

pub(crate) struct Vector {
    operation: Operation,
    fast: Option<fast::Loop>,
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

/// Buffers for sources and results, kept between instructions.
pub(crate) struct Workspace {
    sources: [Block; 3],
    results: [Results; 2],
}

#[derive(Clone, Copy)]
struct Results {
    low: Lanes,
    high: Lanes,
    flags: u64,
    /// The lanes that have a result.
    enabled: u64,
}

impl Workspace {
    pub(crate) fn new() -> Box<Self> {
        let results = Results { low: [0; MAX_LANES], high: [0; MAX_LANES], flags: 0, enabled: 0 };
        Box::new(Self { sources: [[0; WIDTH]; 3], results: [results; 2] })
    }
}

pub(super) fn execute_vopd([x, y]: &[Vector; 2], wave: &mut Wave, workspace: &mut Workspace) {
    let Workspace { sources, results: [x_results, y_results] } = workspace;
    x.compute(wave, sources, x_results);
    y.compute(wave, sources, y_results);
    x.commit(wave, x_results);
    y.commit(wave, y_results);
}

impl Vector {
    #[inline]
    pub(super) fn execute(&self, wave: &mut Wave, workspace: &mut Workspace) {
        self.compute(wave, &mut workspace.sources, &mut workspace.results[0]);
        self.commit(wave, &mut workspace.results[0]);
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

    fn compute(&self, wave: &Wave, staging: &mut [Block; 3], results: &mut Results) {
        let (enabled, zeroed) = match (&self.dpp, &self.sources[0].permutation) {
            (Some(dpp), Some(permutation)) => dpp.lanes(wave, permutation),
            _ => (wave.exec(), 0),
        };
        let flags = self.flags_in.read(wave, 0, true);
        let mode = self.operation.mode(wave.mode);
        (results.enabled, results.flags) = (enabled, 0);
        let to_nearest = mode.rounding(Precision::Single) == Rounding::NearestEven;
        let Some(run) = self.fast.filter(|_| to_nearest && zeroed == 0) else {
            return self.compute_each_lane(wave, flags, zeroed, results);
        };
        let controls = fast::Controls::new(&self.operation, mode);
        for (index, block) in results.low.as_chunks_mut().0.iter_mut().enumerate() {
            let first = index * WIDTH;
            if (enabled >> first) as u32 == 0 {
                continue;
            }
            let [a, b, c] = staging;
            let blocks = [
                self.source_block(0, wave, index, a),
                self.source_block(1, wave, index, b),
                self.source_block(2, wave, index, c),
            ];
            let sources = fast::Sources { blocks, flags: (flags >> first) as u32, controls };
            results.flags |= u64::from(run(&sources, block)) << first;
            if self.operation.clamp {
                fast::clamp(block, mode);
            }
        }
    }

    /// One block of a source: the register itself if it can be, else a copy in `buffer`.
    #[inline]
    fn source_block<'a>(
        &self,
        index: usize,
        wave: &'a Wave,
        block: usize,
        buffer: &'a mut Block,
    ) -> &'a Block {
        let source = &self.sources[index];
        match source.value {
            _ if index >= self.source_count => {}
            Value::Vector(vgpr)
                if source.permutation.is_none() && source.part == SubdwordSel::DWORD =>
            {
                let register = &wave.vgprs[vgpr].as_chunks().0[block];
                if source.abs_mask | source.neg_mask == 0 {
                    return register;
                }
                for lane in 0..WIDTH {
                    buffer[lane] =
                        register[lane] & !source.abs_mask as u32 ^ source.neg_mask as u32;
                }
            }
            Value::Vector(_) => {
                for (lane, bits) in buffer.iter_mut().enumerate() {
                    *bits = source.read(wave, block * WIDTH + lane) as u32;
                }
            }
            _ => *buffer = [source.read(wave, 0) as u32; WIDTH],
        }
        buffer
    }

    fn compute_each_lane(&self, wave: &Wave, flags: u64, zeroed: u64, results: &mut Results) {
        let mode = self.operation.mode(wave.mode);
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
    }

    #[inline]
    fn commit(&self, wave: &mut Wave, results: &mut Results) {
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
