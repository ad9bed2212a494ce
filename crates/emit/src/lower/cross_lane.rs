//! Cross-lane operations: reductions, scans and shuffles.
//!
//! A scan enables every lane, gives those that were inactive the identity, and combines lanes in
//! steps that double their distance. Within a row of 16 lanes a step is DPP, or `ds_swizzle_b32`
//! before GFX8. Between rows it is whatever the generation has: row broadcasts,
//! `v_permlanex16_b32`, or a lane read through a scalar register.

mod reducer;

use lanefold_ir::{Def, Detail, Dpp, Inst, MaskOp, Memory, Operand, RegRange, Scan, ScanKind};
use lanefold_isa::{DppControl, Feature, Opcode, Quirk, WaveSize};

use super::writer::{Writer, dword};
use reducer::Reducer;

const QUAD: u32 = 4;
const ROW: u32 = 16;
/// The lanes that `ds_swizzle_b32` can reach.
const HALF: u32 = 32;

fn ranges<const N: usize>(ranges: impl Iterator<Item = Option<RegRange>>) -> Option<[RegRange; N]> {
    ranges.take(N).collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// The first `N` defs and `M` operands, if they all have registers.
fn registers<const N: usize, const M: usize>(
    inst: &Inst,
) -> Option<([RegRange; N], [RegRange; M])> {
    Some((
        ranges(inst.defs().iter().map(|it| it.reg_range()))?,
        ranges(inst.operands().iter().map(|it| it.reg_range()))?,
    ))
}

fn enable_all_lanes(out: &mut Writer, saved_exec: RegRange) {
    let (exec, all) = (out.exec(), Operand::sized_constant(-1, saved_exec.class()));
    out.op(
        MaskOp::OrSaveExec.opcode(out.wave),
        &[saved_exec.into(), Def::SCC, exec.into()],
        &[all, exec.into()],
    );
}

pub(super) fn scan(out: &mut Writer, inst: &Inst) {
    let scan = inst.detail().scan().unwrap_or_default();
    let Some(([result, total, other, saved_exec, scalar, vcc], [source])) = registers(inst) else {
        return out.refuse(inst, "it lacks some of its registers");
    };
    let Some(reducer) = Reducer::new(scan, vcc, out.target) else {
        return out.refuse(inst, "it has no such operation for values of this size");
    };
    enable_all_lanes(out, saved_exec);
    let mut steps = Steps { out, reducer, total, other, scalar };
    steps.start(source, saved_exec);
    let is_in_last_lane = match scan.kind {
        ScanKind::Reduce => steps.reduce(scan),
        kind => {
            if kind == ScanKind::Exclusive {
                steps.shift_right();
            }
            steps.inclusive_scan();
            false
        }
    };

    let total = steps.total;
    out.set_exec(saved_exec.into());
    let last_lane = out.wave.lanes() - 1;
    for index in 0..total.class().registers() {
        let (result, total) = (dword(result, index), dword(total, index));
        if result.class().is_scalar() {
            out.read_lane(result, total, last_lane);
        } else if is_in_last_lane {
            out.read_lane(scalar, total, last_lane);
            out.op(Opcode::v_mov_b32, &[result.into()], &[scalar.into()]);
        } else {
            out.op(Opcode::v_mov_b32, &[result.into()], &[total.into()]);
        }
    }
}

/// A way for each lane to read another.
#[derive(Clone, Copy)]
enum LaneRead {
    /// DPP in which every lane has a source.
    Permute(DppControl),
    /// DPP in which some lanes have none, or lie in rows that are turned off.
    Shift { control: DppControl, rows_off: u8 },
    /// `ds_swizzle_b32` with this pattern.
    Swizzle(u32),
    /// From the neighbouring row: each nibble names the lane that one lane reads there.
    OtherRow([u32; 2]),
    /// One lane, for all.
    Lane(u32),
}

impl LaneRead {
    /// Lane `i` of each half reads lane `(i & and | or) ^ xor`.
    fn swizzle(and: u32, or: u32, xor: u32) -> Self {
        Self::Swizzle((and % HALF) | or << 5 | xor << 10)
    }

    fn shift(control: DppControl) -> Self {
        Self::Shift { control, rows_off: 0 }
    }
}

struct Steps<'a, 'w> {
    out: &'a mut Writer<'w>,
    reducer: Reducer,
    /// What each lane has gathered so far.
    total: RegRange,
    /// What it has read from another lane.
    other: RegRange,
    scalar: RegRange,
}

impl Steps<'_, '_> {
    /// Each register of `total`, with those of `other` and of the identity.
    fn dwords(&self) -> impl Iterator<Item = (RegRange, RegRange, Operand)> + use<> {
        let (total, other, reducer) = (self.total, self.other, self.reducer);
        (0..total.class().registers())
            .map(move |index| (dword(total, index), dword(other, index), reducer.identity(index)))
    }

    fn start(&mut self, source: RegRange, active: RegRange) {
        for (index, (total, _, mut identity)) in (0..).zip(self.dwords()) {
            if identity.bits() != Some(0) && !self.out.target.has(Feature::Vop3Literal) {
                self.out.op(Opcode::v_mov_b32, &[total.into()], &[identity]);
                identity = total.into();
            }
            self.out.op(
                Opcode::v_cndmask_b32,
                &[total.into()],
                &[identity, dword(source, index).into(), active.into()],
            );
        }
        self.reducer.extend(self.out, self.total);
    }

    /// Leaves each cluster's result in all of its lanes; or, and then says so, only in the last.
    fn reduce(&mut self, scan: Scan) -> bool {
        let target = self.out.target;
        let lanes = self.out.wave.lanes();
        let cluster = if scan.cluster == 0 { lanes } else { lanes.min(scan.cluster.into()) };
        for distance in (0..cluster.ilog2()).map(|step| 1 << step) {
            self.step(match distance {
                HALF => LaneRead::Lane(0),
                ROW if target.has(Feature::Dpp8) => LaneRead::OtherRow([0, 0]),
                _ if distance == ROW || !target.has(Feature::Dpp) => {
                    LaneRead::swizzle(!0, 0, distance)
                }
                1 => LaneRead::Permute(DppControl::QuadPerm([1, 0, 3, 2])),
                2 => LaneRead::Permute(DppControl::QuadPerm([2, 3, 0, 1])),
                QUAD => LaneRead::Permute(DppControl::RowHalfMirror),
                _ => LaneRead::Permute(DppControl::RowMirror),
            });
        }
        cluster > HALF
    }

    /// The inclusive scan.
    fn inclusive_scan(&mut self) {
        let target = self.out.target;
        for distance in (0..self.out.wave.lanes().ilog2()).map(|step| 1 << step) {
            match distance {
                ..ROW if target.has(Feature::Dpp) => {
                    self.step(LaneRead::shift(DppControl::RowShr(distance as u8)))
                }
                ROW if target.has(Feature::DppBroadcast) => {
                    self.step(LaneRead::Shift { control: DppControl::RowBcast15, rows_off: 0b0101 })
                }
                HALF if target.has(Feature::DppBroadcast) => {
                    self.step(LaneRead::Shift { control: DppControl::RowBcast31, rows_off: 0b0011 })
                }
                HALF => self.step_in_upper_lanes(distance, LaneRead::Lane(HALF - 1)),
                ROW if target.has(Feature::Dpp8) => {
                    self.step_in_upper_lanes(distance, LaneRead::OtherRow([!0, !0]))
                }
                _ => self.step_in_upper_lanes(
                    distance,
                    LaneRead::swizzle(!(2 * distance - 1), distance - 1, 0),
                ),
            }
        }
    }

    /// Moves every total up by one lane, which makes an inclusive scan exclusive.
    fn shift_right(&mut self) {
        /// `ds_swizzle_b32` as the quad permutation 0, 0, 1, 2.
        const QUAD_SHIFT: u32 = 1 << 15 | 0b10_01_00_00;
        let (target, lanes) = (self.out.target, self.out.wave.lanes());
        let (read, span) = match target.has(Feature::Dpp) {
            true if target.has(Feature::DppBroadcast) => {
                (LaneRead::shift(DppControl::WaveShr), lanes)
            }
            true => (LaneRead::shift(DppControl::RowShr(1)), ROW),
            false => (LaneRead::Swizzle(QUAD_SHIFT), QUAD),
        };
        self.read(read);
        for (total, other, identity) in self.dwords() {
            for lane in (span..lanes).step_by(span as usize) {
                self.out.read_lane(self.scalar, total, lane - 1);
                self.out.write_lane(other, lane, self.scalar);
            }
            if span == QUAD {
                self.out.op(Opcode::s_mov_b32, &[self.scalar.into()], &[identity]);
                self.out.write_lane(other, 0, self.scalar);
            }
        }
        std::mem::swap(&mut self.total, &mut self.other);
    }

    /// Combines each lane's total with another's, in one instruction where there is one.
    fn step(&mut self, read: LaneRead) {
        let (other, detail) = match (read, self.reducer.takes_dpp()) {
            (LaneRead::Permute(control), true) => (self.total, dpp(control, 0)),
            (LaneRead::Shift { control, rows_off }, true) => (self.total, dpp(control, rows_off)),
            _ => (self.read_operand(read), Detail::None),
        };
        self.reducer.apply(self.out, self.total, other, detail);
    }

    /// A step that only the lanes take whose number has the bit `distance` set.
    fn step_in_upper_lanes(&mut self, distance: u32, read: LaneRead) {
        let operand = self.read_operand(read);
        let exec = self.out.exec();
        let mask = (0..u64::BITS)
            .filter(|lane| lane & distance != 0)
            .fold(0, |mask, lane| mask | 1u64 << lane);
        for half in 0..exec.class().registers() {
            let bits = (mask >> (half * HALF)) as u32;
            if bits != u32::MAX {
                self.out.op(
                    Opcode::s_mov_b32,
                    &[dword(exec, half).into()],
                    &[Operand::constant(bits)],
                );
            }
        }
        self.reducer.apply(self.out, self.total, operand, Detail::None);
        if 2 * distance < self.out.wave.lanes() {
            self.out.set_exec(Operand::sized_constant(-1, exec.class()));
        }
    }

    /// Reads from other lanes, and says where to. A single register read from one lane can stay
    /// scalar.
    fn read_operand(&mut self, read: LaneRead) -> RegRange {
        if let (LaneRead::Lane(lane), 1) = (read, self.total.class().registers()) {
            self.out.read_lane(self.scalar, self.total, lane);
            return self.scalar;
        }
        self.read(read);
        self.other
    }

    /// Fills `other` from other lanes' totals. A lane with no source gets the identity.
    fn read(&mut self, read: LaneRead) {
        for (total, other, identity) in self.dwords() {
            let (result, source, kept) =
                ([other.into()], Operand::from(total), Operand::from(other).tied());
            let inst = match read {
                LaneRead::Permute(control) => {
                    Inst::new(Opcode::v_mov_b32, &result, &[source]).with(dpp(control, 0))
                }
                LaneRead::Shift { control, rows_off } => {
                    self.out.op(Opcode::v_mov_b32, &result, &[identity]);
                    Inst::new(Opcode::v_mov_b32, &result, &[source, kept])
                        .with(dpp(control, rows_off))
                }
                LaneRead::Swizzle(pattern) => Inst::new(Opcode::ds_swizzle_b32, &result, &[source])
                    .with(Memory::default().offset(pattern as i32)),
                LaneRead::OtherRow([low, high]) => Inst::new(
                    Opcode::v_permlanex16_b32,
                    &result,
                    &[source, Operand::constant(low), Operand::constant(high)],
                ),
                LaneRead::Lane(lane) => {
                    self.out.read_lane(self.scalar, total, lane);
                    Inst::new(Opcode::v_mov_b32, &result, &[self.scalar.into()])
                }
            };
            self.out.push(&inst);
        }
    }
}

fn dpp(control: DppControl, rows_off: u8) -> Detail {
    Dpp::default().control(i32::from(control) as u32).rows_off(rows_off).into()
}

pub(super) fn shuffle(out: &mut Writer, inst: &Inst) {
    use Opcode::*;
    let Some(([result, first, second, saved_exec, vcc], [value, lane])) = registers(inst) else {
        return out.refuse(inst, "it lacks some of its registers");
    };
    let exec = out.exec();
    if out.target.has(Feature::Permlane64) {
        // Permute the wave as it is and with its halves swapped; each lane then picks one.
        enable_all_lanes(out, saved_exec);
        out.op(v_lshlrev_b32, &[second.into()], &[Operand::constant(2), lane.into()]);
        let is_split = out.wave == WaveSize::Wave64 && out.target.has(Quirk::HalfWavePermute);
        if is_split {
            out.op(v_permlane64_b32, &[first.into()], &[value.into()]);
            out.op(ds_bpermute_b32, &[first.into()], &[second.into(), first.into()]);
        }
        out.op(ds_bpermute_b32, &[second.into()], &[second.into(), value.into()]);
        out.set_exec(saved_exec.into());
        if !is_split {
            return out.op(v_mov_b32, &[result.into()], &[second.into()]);
        }
        out.op(v_cmp_gt_u32, &[vcc.into()], &[Operand::constant(HALF), lane.into()]);
        out.op(s_not_b32, &[dword(vcc, 1).into(), Def::SCC], &[dword(vcc, 1).into()]);
        out.op(v_cndmask_b32, &[result.into()], &[first.into(), second.into(), vcc.into()]);
    } else {
        // A waterfall loop. Each iteration serves all lanes that ask for the same lane as the first
        // one left.
        let header = out.stream.new_label();
        out.op(MaskOp::Move.opcode(out.wave), &[saved_exec.into()], &[exec.into()]);
        out.stream.bind(header);
        out.op(v_readfirstlane_b32, &[first.into()], &[lane.into()]);
        out.op(v_cmp_ne_u32, &[vcc.into()], &[first.into(), lane.into()]);
        out.op(v_readlane_b32, &[second.into()], &[value.into(), first.into()]);
        out.op(v_mov_b32, &[result.into()], &[second.into()]);
        out.op(MaskOp::And.opcode(out.wave), &[exec.into(), Def::SCC], &[exec.into(), vcc.into()]);
        out.branch(s_cbranch_scc1, &[Operand::SCC], header);
        out.set_exec(saved_exec.into());
    }
}
