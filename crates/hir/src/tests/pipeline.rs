//! What all optimizations together make of known patterns, and their limits.

use insta::assert_snapshot;

use super::{input, prepared, report};
use crate::ir::Alu::*;
use crate::ir::Type::*;
use crate::*;

/// Builds a shader from the lane's number and an input, and prints it prepared.
fn optimized(build: impl FnOnce(&mut Builder, Value, Value)) -> String {
    let mut b = Builder::new(Optimizations::all());
    let (lane, uniform) = (b.built_in(BuiltIn::LocalInvocationId(0)), input(&mut b, B32, 0));
    build(&mut b, lane, uniform);
    prepared(b, &Options::default()).0.body.to_string()
}

fn when(b: &mut Builder, op: Alu, x: Value, y: Value, then: impl FnOnce(&mut Builder)) {
    let condition = b.binary(op, x, y);
    b.begin_if(condition, BranchHint::None);
    then(b);
    b.end_if();
}

/// Runs `body` for each number below `count`, and gives the counter.
fn count_to(b: &mut Builder, count: Value, body: impl FnOnce(&mut Builder, Value)) -> Value {
    let (counter, zero) = (b.local(B32), b.u32(0));
    b.write(counter, zero);
    let done = b.begin_scope();
    b.begin_loop(LoopHint::None);
    let iteration = b.read(counter);
    when(b, ULe, count, iteration, |b| b.exit(done));
    body(b, iteration);
    let next = b.binary_with(IAdd, iteration, 1);
    b.write(counter, next);
    b.end_loop();
    b.end_scope();
    b.read(counter)
}

#[test]
fn early_returns_become_selects() {
    assert_snapshot!(optimized(|b, lane, uniform| {
        let (result, returned) = (b.local(B32), b.begin_scope());
        for (op, value) in [(IEq, 10), (ULt, 20)] {
            when(b, op, lane, uniform, |b| {
                let value = b.u32(value);
                b.write(result, value);
                b.exit(returned);
            });
        }
        b.write(result, lane);
        b.end_scope();
        let result = b.read(result);
        report(b, result);
    }));
}

#[test]
fn of_many_exits_the_last_become_nested() {
    let text = optimized(|b, lane, uniform| {
        let returned = b.begin_scope();
        for number in 0..20 {
            let number = b.u32(number);
            when(b, IEq, uniform, number, |b| {
                report(b, number);
                b.exit(returned);
            });
        }
        report(b, lane);
        b.end_scope();
    });
    let indents: Vec<_> = text.lines().filter_map(|line| line.find("exit")).collect();
    assert_eq!(indents, [4; 8], "each stands in the scope and its own `if` alone:\n{text}");
}

#[test]
fn a_branch_to_a_discard_becomes_its_condition() {
    assert_snapshot!(optimized(|b, lane, uniform| {
        let shader = b.begin_scope();
        when(b, ULt, lane, uniform, |b| {
            let always = b.bool(true);
            b.discard(always);
            b.exit(shader);
        });
        report(b, lane);
        b.end_scope();
    }));
}

#[test]
fn unrolling_enables_sroa() {
    assert_snapshot!(optimized(|b, lane, _| {
        let (array, access, three) = (b.array(1024), Access::new(Space::Private, B32, 1), b.u32(3));
        count_to(b, three, |b, index| {
            let (offset, value) = (b.binary_with(IMul, index, 4), b.binary(IAdd, lane, index));
            b.store(access, Some(array), offset, &[value]);
        });
        let last = b.u32(8);
        let value = b.load(access, Some(array), last)[0];
        report(b, value);
    }));
}

#[test]
fn an_array_of_constants_becomes_a_table() {
    assert_snapshot!(optimized(|b, lane, _| {
        let (array, zero) = (b.array(32), b.u32(0));
        let squares: Vec<Value> = (0..8).map(|n| b.u32(n * n)).collect();
        b.store(Access::new(Space::Private, B32, 8), Some(array), zero, &squares);
        let offset = b.binary_with(IMul, lane, 4);
        let value = b.load(Access::new(Space::Private, B32, 1), Some(array), offset)[0];
        report(b, value);
    }));
}

#[test]
fn adjacent_bytes_are_vectorized() {
    assert_snapshot!(optimized(|b, lane, _| {
        let (start, mut sum) = (b.binary_with(IMul, lane, 4), b.u32(0));
        for byte in 8..12 {
            let offset = b.binary_with(IAdd, start, byte);
            let byte = b.load(Access::new(Space::Workgroup, B8, 1), None, offset)[0];
            let byte = b.convert(ZeroExtend, B32, byte);
            let nibble = b.binary_with(And, byte, 15);
            sum = b.binary(IAdd, sum, nibble);
        }
        report(b, sum);
    }));
}

#[test]
fn invariants_are_hoisted_and_the_counter_gets_an_lcssa_copy() {
    assert_snapshot!(optimized(|b, lane, uniform| {
        let iterations = count_to(b, lane, |b, iteration| {
            let scale = b.binary(IMul, uniform, uniform);
            let value = b.binary(IMul, iteration, scale);
            report(b, value);
        });
        report(b, iterations);
    }));
}

#[test]
fn what_feeds_a_derivative_is_not_sunk() {
    assert_snapshot!(optimized(|b, lane, uniform| {
        let (shared, own) = (b.unary(FSqrt, lane), b.unary(FRcp, lane));
        when(b, ULt, lane, uniform, |b| {
            let inside = b.derivative(Derivative::FineX, shared);
            report(b, inside);
            report(b, own);
        });
    }));
}

#[test]
fn branches_share_their_arithmetic_and_push_constants() {
    assert_snapshot!(optimized(|b, lane, uniform| {
        for op in [ULt, IEq] {
            when(b, op, lane, uniform, |b| {
                let stride = input(b, B32, 1);
                let product = b.binary(IMul, lane, stride);
                report(b, product);
            });
        }
    }));
}

#[test]
fn a_guarded_read_past_the_push_constants_is_not_made() {
    let text = optimized(|b, lane, _| {
        let three = b.u32(3);
        when(b, IEq, lane, three, |b| {
            let beyond = input(b, B32, 10);
            report(b, beyond);
        });
    });
    assert!(!text.contains("load push"), "{text}");
}

#[test]
fn a_sum_of_products_starts_with_its_other_term_unless_it_is_exact() {
    let [fast, exact] = [false, true].map(|exact| {
        optimized(|b, lane, uniform| {
            b.set_exact(exact);
            let [first, second] = [lane, uniform].map(|x| b.binary(FMul, x, x));
            let sum = b.binary(FAdd, first, second);
            let total = b.binary(FSub, sum, lane);
            report(b, total);
        })
    });
    assert_snapshot!(format!("{fast}\n{exact}"));
}

#[test]
fn uniform_factors_are_multiplied_first() {
    assert_snapshot!(optimized(|b, lane, uniform| {
        let (row, height) = (b.binary(IMul, lane, uniform), input(b, B32, 1));
        let plane = b.binary(IMul, row, height);
        report(b, plane);
    }));
}

#[test]
fn a_constant_leaves_an_index_that_is_divided_and_scaled_again() {
    assert_snapshot!(optimized(|b, _, uniform| {
        for step in [0, 4] {
            let element = b.binary_with(IAdd, uniform, step);
            let vector = b.binary_with(UDiv, element, 4);
            let offset = b.binary_with(IMul, vector, 16);
            let value = b.load(Access::new(Space::Workgroup, B32, 1), None, offset)[0];
            report(b, value);
        }
    }));
}

#[test]
fn only_a_load_that_no_exit_guards_leaves_its_loop() {
    assert_snapshot!(optimized(|b, lane, uniform| {
        let access = Access { flags: AccessFlags::READ_ONLY, ..Access::new(Space::Push, B32, 1) };
        let (done, other) = (b.begin_scope(), b.binary_with(Xor, uniform, 4));
        b.begin_loop(LoopHint::None);
        let limit = b.load(access, None, uniform)[0];
        when(b, ULt, limit, lane, |b| b.exit(done));
        let guarded = b.load(access, None, other)[0];
        report(b, guarded);
        b.end_loop();
        b.end_scope();
    }));
}

#[test]
fn a_loop_around_one_that_stays_is_kept() {
    let text = optimized(|b, lane, _| {
        let four = b.u32(4);
        count_to(b, four, |b, _| _ = count_to(b, lane, report));
    });
    assert_eq!(text.matches("end_loop").count(), 2, "{text}");
}

/// Each count depends on the loop around it, so no estimate sees the 128⁴ iterations.
#[test]
fn unrolling_stops_at_its_limit() {
    fn nest(b: &mut Builder, array: Value, outer: Value, depth: u32) {
        let low = b.binary_with(And, outer, 1);
        let count = b.binary_with(IAdd, low, 127);
        count_to(b, count, |b, iteration| {
            let offset = b.binary_with(IMul, iteration, 4);
            b.store(Access::new(Space::Private, B32, 1), Some(array), offset, &[iteration]);
            if depth > 1 {
                nest(b, array, iteration, depth - 1);
            }
        });
    }
    let text = optimized(|b, _, _| {
        let (array, zero) = (b.array(512), b.u32(0));
        nest(b, array, zero, 4);
        report(b, zero);
    });
    assert_eq!(text.matches("store").count(), 1);
}

#[test]
fn deep_nesting_needs_no_deep_stack() {
    const DEPTH: u64 = 2000;
    let text = optimized(|b, lane, uniform| {
        for level in 0..DEPTH {
            let limit = b.binary_with(Xor, uniform, level);
            let condition = b.binary(ULt, lane, limit);
            b.begin_if(condition, BranchHint::None);
            report(b, limit);
        }
        (0..DEPTH).for_each(|_| b.end_if());
    });
    assert_eq!(text.matches("end_if").count() as u64, DEPTH);
}

#[test]
fn the_validator_refuses_a_value_from_one_branch() {
    let mut b = Builder::new(Optimizations::empty());
    let (lane, facing) = (b.built_in(BuiltIn::VertexIndex), b.built_in(BuiltIn::FrontFacing));
    b.begin_if(facing, BranchHint::None);
    let inside = b.unary(Not, lane);
    b.end_if();
    b.output(Output::Layer, inside);
    let error = validate(&b.finish(Interface::default())).unwrap_err();
    assert_eq!(error.reason, "an operand does not dominate its use");
}

#[test]
fn a_shuffle_by_a_pattern_of_lanes_needs_no_index() {
    let shuffled = |steps: &[(Alu, u64)]| {
        optimized(|b, value, _| {
            let own = b.built_in(BuiltIn::SubgroupInvocationId);
            let index = steps.iter().fold(own, |it, &(op, bits)| b.binary_with(op, it, bits));
            let result = b.subgroup(Subgroup::Shuffle, &[value, index]);
            report(b, result);
        })
    };
    for (steps, name) in [
        (&[(And, !3), (IAdd, 2)][..], "quad_permute((2, 2, 2, 2))"),
        (&[(Or, 1)], "quad_permute((1, 1, 3, 3))"),
        (&[(Xor, 33)], "shuffle_xor(33)"),
        (&[(And, 3)], "shuffle "),
        (&[(IAdd, 1)], "shuffle "),
    ] {
        assert!(shuffled(steps).contains(name), "{}", shuffled(steps));
    }
}

#[test]
fn only_a_load_that_no_store_can_precede_is_no_clobber() {
    let text = optimized(|b, lane, uniform| {
        let (access, base) = (Access::new(Space::Global, B32, 1), b.constant(B64, 256));
        let first = b.load(access, Some(base), uniform)[0];
        count_to(b, first, |b, iteration| {
            let again = b.load(access, Some(base), iteration)[0];
            b.store(access, Some(base), lane, &[again]);
        });
    });
    assert_eq!(
        (text.matches("load global").count(), text.matches("no_clobber").count()),
        (2, 1),
        "{text}"
    );
}
