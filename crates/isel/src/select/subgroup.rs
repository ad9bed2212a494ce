//! Subgroup operations, quad operations and derivatives.

use lanefold_hir::{Alu, Derivative, Op, Subgroup, Type, Value};
use lanefold_ir::{Bank, Inst, MaskOp, Operand, ReduceOp, RegClass, Scan, ScanKind};
use lanefold_isa::Opcode::*;
use lanefold_isa::{Feature, WaveSize};

use super::alu::boolean;
use super::values::{ValueMap, reg_class};
use crate::builder::{Builder, Operands, as_u32, cross_lane, is_vgpr};

/// The two coarse derivatives of a value with more users than this may not share their subtraction.
const MAX_USERS_SEARCHED: usize = 16;

pub(crate) fn select(bld: &mut Builder, values: &ValueMap, value: Value, op: Subgroup) -> Operand {
    let args = values.args(value);
    match op {
        Subgroup::Elect => elect(bld),
        Subgroup::Any | Subgroup::All => {
            ballot_in_wqm(bld, values, args[0], op == Subgroup::Any);
            boolean::from_scc(bld, values, value, op == Subgroup::All)
        }
        Subgroup::QuadAny => {
            let lanes = ballot_in_wqm(bld, values, args[0], true);
            bld.mask_op(MaskOp::Wqm, &[lanes])
        }
        Subgroup::Ballot => match (ballot_in_wqm(bld, values, args[0], true), bld.wave()) {
            (lanes, WaveSize::Wave64) => lanes,
            (lanes, WaveSize::Wave32) => bld.create64([lanes, Operand::constant(0)]),
        },
        Subgroup::InverseBallot => {
            let mask = values.operand(bld, args[0]);
            let mask = bld.as_uniform(mask);
            let mask = if bld.wave() == WaveSize::Wave64 { mask } else { bld.split64(mask)[0] };
            // A lane mask may be a constant only if it has all lanes or none.
            bld.as_sgpr(mask)
        }
        Subgroup::Mbcnt => {
            let mask = values.operand(bld, args[0]);
            let halves = bld.split64(mask);
            cross_lane::mbcnt(bld, halves, Operand::constant(0))
        }
        Subgroup::ReadFirstLane => per_dword(bld, values, args[0], |bld, dword| {
            let first = cross_lane::readfirstlane(bld, dword);
            bld.require_wqm();
            first
        }),
        Subgroup::Shuffle if values.is_divergent(args[1]) => {
            let lane = values.operand(bld, args[1]);
            per_dword(bld, values, args[0], |bld, dword| cross_lane::shuffle(bld, dword, lane))
        }
        Subgroup::ReadLane | Subgroup::Shuffle => readlane(bld, values, args[0], args[1]),
        // The result counts as uniform, so a lane whose source lane is inactive must get it too.
        Subgroup::ShuffleXor(_) | Subgroup::QuadPermute(_) if !values.is_divergent(args[0]) => {
            per_dword(bld, values, args[0], |_, dword| dword)
        }
        Subgroup::ShuffleXor(mask) => {
            per_dword(bld, values, args[0], |bld, dword| cross_lane::shuffle_xor(bld, dword, mask))
        }
        Subgroup::QuadPermute(lanes) => {
            per_dword(bld, values, args[0], |bld, dword| cross_lane::quad_perm(bld, dword, lanes))
        }
        Subgroup::Reduce(op, cluster) => {
            reduce_or_scan(bld, values, value, ScanKind::Reduce, op, cluster)
        }
        Subgroup::InclusiveScan(op) => {
            reduce_or_scan(bld, values, value, ScanKind::Inclusive, op, u8::MAX)
        }
        Subgroup::ExclusiveScan(op) => {
            reduce_or_scan(bld, values, value, ScanKind::Exclusive, op, u8::MAX)
        }
    }
}

pub(crate) fn derivative(
    bld: &mut Builder,
    values: &ValueMap,
    arg: Value,
    derivative: Derivative,
) -> Operand {
    let (from, to) = match derivative {
        Derivative::CoarseX => ([0; 4], [1; 4]),
        Derivative::CoarseY => ([0; 4], [2; 4]),
        Derivative::FineX => ([0, 0, 2, 2], [1, 1, 3, 3]),
        Derivative::FineY => ([0, 1, 0, 1], [2, 3, 2, 3]),
    };
    let mut source = values.vgpr_operand(bld, arg);
    let is_f16 = values.ty(arg) == Type::B16;
    if is_coarse(Op::Derivative(derivative)) && !is_f16 && bld.has(Feature::Dpp) {
        let difference = difference_from_top_left(bld, values, arg, source);
        return cross_lane::quad_perm(bld, difference, to);
    }
    if is_f16 {
        source = bld.valu(v_cvt_f32_f16, &[source]);
    }
    let [from, to] = [from, to].map(|lanes| cross_lane::quad_perm(bld, source, lanes));
    let difference = bld.valu(v_sub_f32, &[to, from]);
    if is_f16 { bld.valu(v_cvt_f16_f32, &[difference]) } else { difference }
}

/// Each lane's `source` less that of its quad's first. It holds both coarse derivatives of `arg`.
fn difference_from_top_left(
    bld: &mut Builder,
    values: &ValueMap,
    arg: Value,
    source: Operand,
) -> Operand {
    let users = values.analysis().users(arg).iter().take(MAX_USERS_SEARCHED);
    let mut coarse = users.filter(|&&user| is_coarse(values.op(user)));
    let earlier = coarse.find_map(|&user| cross_lane::dpp_mov_source(bld, values.get(user)?));
    earlier.unwrap_or_else(|| {
        let top_left = cross_lane::quad_perm(bld, source, [0; 4]);
        bld.valu(v_sub_f32, &[source, top_left])
    })
}

/// [`boolean::ballot`] with helper lanes taking part.
fn ballot_in_wqm(
    bld: &mut Builder,
    values: &ValueMap,
    condition: Value,
    expected: bool,
) -> Operand {
    let lanes = boolean::ballot(bld, values, condition, expected);
    bld.require_wqm();
    lanes
}

fn elect(bld: &mut Builder) -> Operand {
    let (class, wave) = (bld.lane_mask_class(), bld.wave());
    let first = bld.salu(MaskOp::First.opcode(wave), &[bld.exec()]);
    bld.require_wqm();
    let shift = if wave == WaveSize::Wave64 { s_lshl_b64 } else { s_lshl_b32 };
    bld.salu_with(shift, class, &[Operand::sized_constant(1, class), first])
}

fn readlane(bld: &mut Builder, values: &ValueMap, arg: Value, lane: Value) -> Operand {
    let lane = values.operand(bld, lane);
    let lane = match as_u32(lane) {
        Some(lane) => Operand::constant(lane % bld.wave().lanes()),
        None => bld.as_uniform(lane),
    };
    per_dword(bld, values, arg, |bld, dword| {
        let result = bld.unlegalized(v_readlane_b32, RegClass::S1, &[dword, lane]);
        bld.require_wqm();
        result
    })
}

/// Applies a cross-lane move to each dword of `arg`. A scalar is the same in all lanes, and stays.
fn per_dword(
    bld: &mut Builder,
    values: &ValueMap,
    arg: Value,
    mut emit: impl FnMut(&mut Builder, Operand) -> Operand,
) -> Operand {
    let source = values.operand(bld, arg);
    if !is_vgpr(source) {
        return source;
    }
    let dwords = bld.split_vector(source).into_iter();
    let dwords: Operands = dwords.map(|it| if is_vgpr(it) { emit(bld, it) } else { it }).collect();
    if let [low, high] = dwords[..] { bld.create64([low, high]) } else { dwords[0] }
}

/// A reduction or a scan.
fn reduce_or_scan(
    bld: &mut Builder,
    values: &ValueMap,
    value: Value,
    kind: ScanKind,
    op: Alu,
    cluster_size: u8,
) -> Operand {
    let ([arg], ty, wave) = (values.args_array(value), values.ty(value), bld.wave());
    let cluster_size = cluster_size.min(wave.lanes() as u8);
    let mut source = values.vgpr_operand(bld, arg);
    let promotes = op.is_float() && ty == Type::B16 && !bld.has(Feature::Arithmetic16);
    if promotes {
        source = bld.valu(v_cvt_f32_f16, &[source]);
    }
    let is_uniform = kind == ScanKind::Reduce && u32::from(cluster_size) == wave.lanes();
    let result = bld.def(reg_class(ty, if is_uniform { Bank::Scalar } else { Bank::Vector }));
    let bytes = if promotes { 4 } else { ty.bytes() as u8 };
    let scan = Scan::default().kind(kind).combine(reduce_op(op)).bytes(bytes).cluster(cluster_size);
    let inst = Inst::scan(scan, wave, result, source, |class| bld.def(class));
    bld.push(inst);
    bld.require_wqm();
    if promotes { bld.valu(v_cvt_f16_f32, &[result.operand()]) } else { result.operand() }
}

fn is_coarse(op: Op) -> bool {
    matches!(op, Op::Derivative(Derivative::CoarseX | Derivative::CoarseY))
}

fn reduce_op(op: Alu) -> ReduceOp {
    match op {
        Alu::IAdd => ReduceOp::IAdd,
        Alu::IMul => ReduceOp::IMul,
        Alu::FAdd => ReduceOp::FAdd,
        Alu::FMul => ReduceOp::FMul,
        Alu::SMin => ReduceOp::SMin,
        Alu::UMin => ReduceOp::UMin,
        Alu::FMin => ReduceOp::FMin,
        Alu::SMax => ReduceOp::SMax,
        Alu::UMax => ReduceOp::UMax,
        Alu::FMax => ReduceOp::FMax,
        Alu::And => ReduceOp::And,
        Alu::Or => ReduceOp::Or,
        Alu::Xor => ReduceOp::Xor,
        _ => unreachable!("lanes are not combined with {op:?}"),
    }
}
