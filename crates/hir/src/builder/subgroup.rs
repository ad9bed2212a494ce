//! Rules for subgroup operations: of constants, of booleans, and shuffles by a constant pattern.

use crate::builder::{AluBuilder, Rewriter, ValueList};
use crate::constant_fold::evaluate;
use crate::ir::*;
use crate::options::Optimizations;

/// The lanes of the widest wave.
const LANES: u8 = 64;
/// The most operations, one upon another, that a lane's number is followed through.
const PATTERN_DEPTH: u32 = 4;

/// Runs an operation across lanes. Its value may be a boolean.
pub(super) fn build(cx: &mut Rewriter<'_>, op: Subgroup, args: &[Value]) -> Value {
    if cx.may(Optimizations::SIMPLIFY)
        && let Some(known) = subgroup_of_constant(cx, op, args)
    {
        return known;
    }
    let ty = match op.result_type() {
        Some(ty) => ty,
        None if cx.type_of(args[0]) == Type::Bool => return subgroup_of_boolean(cx, op, args),
        None => cx.type_of(args[0]),
    };
    if op == Subgroup::Shuffle
        && let Some(fixed) = constant_shuffle(cx, args[1])
    {
        return cx.build_unchanged(Op::Subgroup(fixed), ty, &args[..1]);
    }
    cx.build_unchanged(Op::Subgroup(op), ty, args)
}

/// The result of an operation whose value is the same constant in every lane, if that decides it.
fn subgroup_of_constant(cx: &mut Rewriter<'_>, op: Subgroup, args: &[Value]) -> Option<Value> {
    use Subgroup::*;
    match (op, cx.as_constant(*args.first()?)?) {
        (Any | All | QuadAny | ReadFirstLane | ReadLane | Shuffle | QuadPermute(_), _) => {
            Some(args[0])
        }
        (Ballot, 0) => Some(cx.constant(Type::B64, 0)),
        _ => None,
    }
}

fn subgroup_of_boolean(cx: &mut Rewriter<'_>, op: Subgroup, args: &[Value]) -> Value {
    match op {
        Subgroup::Reduce(Alu::And, 64) => build(cx, Subgroup::All, args),
        Subgroup::Reduce(Alu::Or, 64) => build(cx, Subgroup::Any, args),
        _ => {
            let mut args = ValueList::from_slice(args);
            let (one, zero) = (cx.u32(1), cx.u32(0));
            args[0] = cx.select(args[0], one, zero);
            let result = build(cx, op, &args);
            cx.binary(Alu::INe, result, zero)
        }
    }
}

/// The shuffle that needs no index, if `index` follows from the lane's own number in a way that
/// the hardware knows.
fn constant_shuffle(cx: &Rewriter<'_>, index: Value) -> Option<Subgroup> {
    let source = |lane| u8::try_from(evaluate_in_lane(cx, index, lane, PATTERN_DEPTH)?).ok();
    let is = |pattern: &dyn Fn(u8) -> u8| (0..LANES).all(|it| source(it) == Some(pattern(it)));
    let quad = [source(0)?, source(1)?, source(2)?, source(3)?];
    if quad[0] < LANES && is(&|lane| lane ^ quad[0]) {
        return Some(Subgroup::ShuffleXor(quad[0]));
    }
    let stays_in_quad = quad.iter().all(|&lane| lane < 4);
    (stays_in_quad && is(&|lane| lane & !3 | quad[usize::from(lane & 3)]))
        .then_some(Subgroup::QuadPermute(quad))
}

/// What `value` is in `lane`, if nothing else goes into it.
fn evaluate_in_lane(cx: &Rewriter<'_>, value: Value, lane: u8, depth: u32) -> Option<u64> {
    match cx.op(value) {
        Op::Const(bits) => Some(bits),
        Op::BuiltIn(BuiltIn::SubgroupInvocationId) => Some(lane.into()),
        Op::Alu(op) if !op.is_float() => {
            let (args, mut bits) = (cx.operands(value), [0; 3]);
            for (bits, &arg) in bits.iter_mut().zip(args) {
                *bits = evaluate_in_lane(cx, arg, lane, depth.checked_sub(1)?)?;
            }
            evaluate(op, cx.type_of(value), cx.type_of(args[0]), bits, cx.float_controls())
        }
        _ => None,
    }
}
