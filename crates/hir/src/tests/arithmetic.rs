//! Simplification, reassociation and lowering must give what plain evaluation does.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{input, prepared, report, seeded, subsets, wave};
use crate::builder::split_offset;
use crate::constant_fold::{evaluate, float_bits, float_value};
use crate::ir::Alu::*;
use crate::ir::Type::*;
use crate::*;

const INTEGERS: &[Type] = &[B32, B32, B32, B8, B16, B64];

/// The operations that the most rules look for, so that they meet often.
const COMMON: &[Alu] = &[
    IAdd, IAdd, ISub, IMul, And, And, Or, Xor, Shl, Shl, UShr, UShr, SShr, UDiv, URem, UMin, ULt,
    IEq, Select, Not,
];

/// Bits near the edges at which arithmetic goes wrong.
fn bits() -> impl Strategy<Value = u64> {
    let near_power =
        (0..64_u32, -2..2_i64).prop_map(|(n, by)| (1_u64 << n).wrapping_add_signed(by));
    let field = (0..16_u32, 0..16_u32).prop_map(|(count, start)| ((1_u64 << count) - 1) << start);
    let shortened = (any::<u64>(), 0..64_u32).prop_map(|(bits, by)| bits >> by);
    prop_oneof![0..9_u64, 0..34_u64, u64::MAX - 8.., near_power, field, shortened, any::<u64>()]
}

/// An operation, types for it, for each operand an earlier value or a constant, and whether the
/// result is reported. Some rules apply only to what is not.
type Step = (Alu, Type, Type, [(Index, Option<u64>); 3], bool);

fn step() -> impl Strategy<Value = Step> {
    let integer = |op: &Alu| !op.is_float() && !(FConvert..=SToF).contains(op);
    let all: Vec<Alu> = Alu::ALL.iter().copied().filter(integer).collect();
    let operand = |weight| (any::<Index>(), prop::option::weighted(weight, bits()));
    let op = prop_oneof![select(all), select(COMMON)];
    let operands = [operand(0.1), operand(0.6), operand(0.5)];
    (op, select(INTEGERS), select(INTEGERS), operands, prop::bool::weighted(0.4))
}

/// Steps of which offsets and conditions are made.
fn index_step() -> impl Strategy<Value = Step> {
    let op =
        select(&[IAdd, IAdd, IAdd, ISub, IMul, Shl, UShr, And, Or, Not, ULt, SLe, INe, Select][..]);
    let constant = prop_oneof![0..5_u64, select(&[8, 16, 31, !3, !15, 0x0f0f_0f0f, 0xff][..])];
    let operand = |weight| (any::<Index>(), prop::option::weighted(weight, constant.clone()));
    let operands = [operand(0.05), operand(0.5), operand(0.5)];
    (op, Just(B32), select(&[B8, B32][..]), operands, prop::bool::weighted(0.25))
}

/// The types of an operation's operands, if it exists for `ty`.
fn signature(op: Alu, ty: Type, other: Type) -> Option<Vec<Type>> {
    Some(match op {
        Select if other == B8 => vec![Bool; 3],
        Select => vec![Bool, ty, ty],
        And | Or | Xor | Not if other == B8 => vec![Bool; op.arity()],
        Shl | UShr | SShr => vec![ty, B32],
        UDot4 | SDot4 | UBfe | SBfe | BitSelect | LeadingZeros => vec![B32; op.arity()],
        High if ty == B8 => return None,
        Pack if ty == B64 => return None,
        ZeroExtend | SignExtend if other <= ty => return None,
        Truncate if other >= ty => return None,
        _ => vec![ty; op.arity()],
    })
}

fn options() -> impl Strategy<Value = Options> {
    let [all, few] = [true, false].map(|optimize| Just(Optimizations::standard(optimize)));
    (prop_oneof![6 => all, 1 => few, 3 => subsets()], any::<bool>()).prop_map(
        |(optimizations, new)| Options {
            optimizations,
            alu16: new,
            dot4: new,
            ..Options::default()
        },
    )
}

/// What the first lane reports, having checked that only what `options` allows is left.
fn run(b: Builder, options: &Options, inputs: &[u64]) -> Vec<u64> {
    let (shader, analysis) = prepared(b, options);
    let body = &shader.body;
    for value in body.values() {
        let Op::Alu(op) = body[value].op else { continue };
        let from = body[body.args(value)[0]].ty;
        let is_narrow = from == B8 || (from == B16 && !options.alu16);
        assert!(op < UDiv && (!is_narrow || op.is_conversion()), "{value} is left\n{body}");
    }
    let [first, ..] = wave::run(&shader, &analysis, inputs);
    first
}

fn reference(op: Alu, ty: Type, from: Type, args: &[u64]) -> u64 {
    let args = [0, 1, 2].map(|index| args.get(index).copied().unwrap_or(0));
    evaluate(op, ty, from, args, FloatControls::default()).unwrap()
}

fn check_steps(steps: &[Step], inputs: &[u64], options: &Options) {
    let mut b = Builder::new(options.optimizations);
    let mut known: Vec<(Value, u64)> = (INTEGERS[1..].iter().zip(inputs).enumerate())
        .map(|(index, (&ty, bits))| (input(&mut b, ty, index), bits & ty.mask()))
        .collect();
    known.push((b.binary_with(ULt, known[0].0, 9), (known[0].1 < 9).into()));
    let mut expected = Vec::new();
    for (op, ty, other, operands, is_reported) in steps {
        let Some(types) = signature(*op, *ty, *other) else { continue };
        let (args, bits): (Vec<Value>, Vec<u64>) = (types.iter().zip(operands))
            .map(|(&ty, (index, constant))| {
                let recent = known.iter().rev().filter(|(value, _)| b.type_of(*value) == ty);
                let recent: Vec<_> = recent.take(3).copied().collect();
                constant
                    .map_or(*index.get(&recent), |bits| (b.constant(ty, bits), bits & ty.mask()))
            })
            .unzip();
        if (UDiv..=SMod).contains(op) && bits[1] == 0 {
            continue;
        }
        let is_resized = matches!(op, ZeroExtend | SignExtend | Truncate);
        let value = if is_resized { b.convert(*op, *other, args[0]) } else { b.alu(*op, &args) };
        let result = reference(*op, b.type_of(value), types[0], &bits);
        known.push((value, result));
        if !is_reported {
            continue;
        }
        if b.type_of(value) == B32 {
            let (rest, constant) = split_offset(&mut b.rewriter(), value);
            expected.push((result as u32).wrapping_sub(constant).into());
            report(&mut b, rest);
        }
        expected.push(result);
        let (one, zero) = (b.u32(1), b.u32(0));
        let number = if b.type_of(value) == Bool { b.select(value, one, zero) } else { value };
        report(&mut b, number);
    }
    assert_eq!(run(b, options, inputs), expected);
}

/// The result of `op` on inputs of type `from`, the last of which may be a constant.
fn compiled(op: Alu, ty: Type, from: Type, args: &[u64], constant: bool, options: &Options) -> u64 {
    let mut b = Builder::new(options.optimizations);
    let mut values: Vec<Value> = (0..args.len()).map(|index| input(&mut b, from, index)).collect();
    if constant {
        values[args.len() - 1] = b.constant(from, args[args.len() - 1]);
    }
    let result = b.compute(op, ty, &values);
    report(&mut b, result);
    run(b, options, args)[0]
}

fn float() -> impl Strategy<Value = f64> {
    let scaled = (-2.0..2.0, -30..70).prop_map(|(x, n): (f64, i32)| x * 2_f64.powi(n));
    prop_oneof![4 => scaled, 1 => select(&[0.0, -0.0, 1.0, -1.0, 0.5, f64::INFINITY, f64::NAN][..])]
}

fn assert_same_float(ty: Type, found: u64, expected: u64) {
    let both_nan = float_value(ty, found).is_nan() && float_value(ty, expected).is_nan();
    assert!(found == expected || both_nan, "{found:#x} is not {expected:#x}");
}

#[test]
fn widened_halves_keep_their_float_controls() {
    let half = FloatMode { signed_zero_inf_nan_preserve: true, ..FloatMode::default() };
    let floats = FloatControls { half, ..FloatControls::default() };
    let mut b = Builder::new(Optimizations::all());
    b.set_float_controls(floats);
    let x = input(&mut b, B16, 0);
    let product = b.binary_with(FMul, x, 0);
    report(&mut b, product);
    let options = Options { alu16: false, ..Options::default() };
    assert_eq!(run(b, &options, &[float_bits(B16, -1.0)]), [B16.sign_bit()]);
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn integer_expressions(steps in vec(step(), 1..24), inputs in vec(bits(), 5), options in options()) {
        check_steps(&steps, &inputs, &options);
    }

    #[test]
    fn index_expressions(steps in vec(index_step(), 1..24), inputs in vec(bits(), 5)) {
        check_steps(&steps, &inputs, &Options::default());
    }

    #[test]
    fn division(
        op in select(&[UDiv, URem, SDiv, SRem, SMod][..]),
        ty in select(INTEGERS),
        (a, b, near) in (bits(), bits(), prop::option::of(-1..2_i64)),
        constant: bool,
    ) {
        let b = (b & ty.mask()).max(1);
        let a = near.map_or(a, |by| ((a & ty.mask()) / b * b).wrapping_add_signed(by)) & ty.mask();
        let found = compiled(op, ty, ty, &[a, b], constant, &Options::default());
        assert_eq!(found, reference(op, ty, ty, &[a, b]));
    }

    #[test]
    fn carries_and_borrows(
        op in select(&[MultiAlu::IAddCarry, MultiAlu::ISubBorrow][..]),
        (ty, operands, masks) in (select(INTEGERS), [bits(), bits()], [prop::option::of(bits()), prop::option::of(bits())]),
        (is_constant, options) in (any::<[bool; 2]>(), options()),
    ) {
        let mut b = Builder::new(options.optimizations);
        let masks = masks.map(|mask| mask.unwrap_or(u64::MAX) & ty.mask());
        let [x, y] = [0, 1].map(|n| {
            let value = if is_constant[n] { b.constant(ty, operands[n]) } else { input(&mut b, ty, n) };
            b.binary_with(And, value, masks[n])
        });
        let (results, one, zero) = (b.multi_alu(op, x, y), b.u32(1), b.u32(0));
        let carry = b.select(results[1], one, zero);
        [results[0], carry].into_iter().for_each(|result| report(&mut b, result));
        let [x, y] = [0, 1].map(|n| i128::from(operands[n] & masks[n]));
        let whole = if op == MultiAlu::IAddCarry { x + y } else { x - y };
        assert_eq!(run(b, &options, &operands), [whole as u64 & ty.mask(), (whole >> ty.bits() != 0).into()]);
    }

    #[test]
    fn conversions(
        op in select(&[FConvert, FToU, FToS, UToF, SToF][..]),
        (integer, float_type) in (select(INTEGERS), select(&[B16, B32, B64][..])),
        (bits, number, options) in (bits(), float(), options()),
    ) {
        let (ty, from, arg) = match op {
            UToF | SToF => (float_type, integer, bits & integer.mask()),
            FConvert => (B16, float_type.max(B32), float_bits(float_type.max(B32), number / 1e9)),
            _ => (integer, float_type, float_bits(float_type, number)),
        };
        let expected = reference(op, ty, from, &[arg]);
        let found = compiled(op, ty, from, &[arg], false, &options);
        let whole = if op == FToS { ty.signed(expected) as f64 } else { expected as f64 };
        match op {
            FToU | FToS if whole != float_value(from, arg).trunc() => {}
            FToU | FToS => assert!(found == expected || whole.abs() >= (ty.mask() / 2) as f64),
            _ => assert_same_float(ty, found, expected),
        }
    }

    #[test]
    fn double_division_and_roots(a in float(), b in float()) {
        for (op, args) in [(FDiv, &[a.to_bits(), b.to_bits()][..]), (FSqrt, &[a.to_bits()])] {
            let found = compiled(op, B64, B64, args, false, &Options::default());
            assert_same_float(B64, found, reference(op, B64, B64, args));
        }
    }

    /// Small multiples of a quarter round nowhere, so even the fast-math rules must keep their
    /// values.
    #[test]
    fn float_expressions(
        steps in vec((select(FLOAT_STEPS), vec((any::<Index>(), prop::option::weighted(0.25, -4..5)), 3)), 1..24),
        inputs in vec(-8..9, 4),
        (ty, exact) in (select(&[B32, B32, B64][..]), prop::bool::weighted(0.2)),
        options in options(),
    ) {
        let mut b = Builder::new(options.optimizations);
        b.set_exact(exact);
        let quarters = |count: i32| float_bits(ty, f64::from(count) / 4.0);
        let inputs: Vec<u64> = inputs.into_iter().map(quarters).collect();
        let mut numbers: Vec<_> = (0..4).map(|index| (input(&mut b, ty, index), inputs[index])).collect();
        let first = b.binary(FLt, numbers[0].0, numbers[1].0);
        let mut conditions = vec![(first, reference(FLt, Bool, ty, &inputs[..2]))];
        for (op, operands) in steps {
            let (args, bits): (Vec<Value>, Vec<u64>) = (operands[..op.arity()].iter().enumerate())
                .map(|(position, (index, constant))| {
                    let recent = |known: &[(Value, u64)], count: usize| *index.get(&known[known.len().saturating_sub(count)..]);
                    match constant.map(quarters) {
                        _ if matches!((op, position), (And | Or | Not, _) | (Select, 0)) => recent(&conditions, 2),
                        Some(bits) => (b.constant(ty, bits), bits),
                        None => recent(&numbers, 4),
                    }
                })
                .unzip();
            let value = b.alu(op, &args);
            let result = reference(op, b.type_of(value), b.type_of(args[0]), &bits);
            let number = float_value(ty, result);
            if b.type_of(value) == Bool {
                conditions.push((value, result));
            } else if number.abs() <= 4.0 && (number * 4.0).fract() == 0.0 {
                numbers.push((value, result));
            }
        }
        let (last, expected) = numbers[numbers.len() - 1];
        report(&mut b, last);
        let found = run(b, &options, &inputs)[0];
        assert!(found == expected || (!exact && float_value(ty, found) == float_value(ty, expected)));
    }
}

const FLOAT_STEPS: &[Alu] = &[
    FAdd, FAdd, FSub, FSub, FMul, FMul, FMul, FMul, FFma, FMin, FMax, FNeg, FAbs, FSaturate,
    FFloor, FTrunc, Select, Select, Select, FLt, FLt, FLeU, And, Or, Not,
];
