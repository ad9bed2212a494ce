//! Each optimization alone: text in, text out.

use super::options_with;
use crate::{Optimizations as O, *};

/// Every test may use these.
const PRELUDE: &str = "
    .shader fragment push_constant_bytes=16
    .resource storage_buffer
    .array 8
    .array 48
";

/// Checks that `enabled` turns `before` into `after`, and that the result is another without any
/// one of them. Names do not matter.
#[track_caller]
fn check(enabled: O, before: &str, after: &str) {
    let expected = parse(after).body.to_string();
    let found = optimized(enabled, before);
    assert!(found == expected, "expected:\n{expected}\nfound:\n{found}");
    for one in enabled {
        assert_ne!(optimized(enabled - one, before), expected, "{one:?} makes no difference");
    }
}

/// Checks that `enabled` changes nothing.
#[track_caller]
fn check_unchanged(enabled: O, text: &str) {
    assert_eq!(optimized(enabled, text), optimized(O::empty(), text));
}

#[track_caller]
fn parse(text: &str) -> Shader {
    format!("{PRELUDE}{text}").parse().unwrap_or_else(|error| panic!("{error}"))
}

fn optimized(enabled: O, text: &str) -> String {
    let (shader, _) = prepare(parse(text), &options_with(enabled));
    validate(&shader).unwrap_or_else(|error| panic!("{error}\n{shader}"));
    shader.body.to_string()
}

#[test]
fn ssa_construction_makes_only_the_phis_that_differ() {
    check(
        O::empty(),
        "%x = input 0.0
         %c = front_facing
         %done = scope
           loop
             %same = phi %x, %same
             %i = phi 0, %next
             %next = iadd %i, %same
             if %c
               exit %done
             end_if
           end_loop
         end_scope
         %last = phi %next
         output depth %last",
        "%x = input 0.0
         %c = front_facing
         %done = scope
           loop
             %i = phi 0, %next
             %next = iadd %x, %i
             if %c
               exit %done
             end_if
           end_loop
         end_scope
         output depth %next",
    );
}

#[test]
fn constant_folding_and_dce_always_run() {
    check(
        O::empty(),
        "%x = input 0.0
         %dead = fsqrt %x
         %never = ult 2, 1
         if %never
           store workgroup 0, %x
         end_if
         %six = fmul 2.0, 3.0
         output depth %six",
        "output depth 6.0",
    );
}

#[test]
fn lowering_has_a_switch_of_its_own() {
    let division = "%x = input 0.0
                    %q = udiv %x, 3
                    output depth %q";
    check(
        O::empty(),
        division,
        "%x = input 0.0
         %high = umul_hi %x, 0xaaaaaaab
         %q = ushr %high, 1
         output depth %q",
    );
    let (kept, _) = prepare(parse(division), &Options { lower: false, ..Options::default() });
    assert_eq!(kept.body.to_string(), parse(division).body.to_string());
}

#[test]
fn gvn_reuses_what_dominates() {
    check(
        O::GVN,
        "%x = input 0.0
         %a = imul %x, 3
         %b = imul 3, %x
         %sum = iadd %a, %b
         output depth %sum",
        "%x = input 0.0
         %a = imul %x, 3
         %sum = iadd %a, %a
         output depth %sum",
    );
}

#[test]
fn gvn_keeps_convergent_operations_apart_across_a_demote() {
    check_unchanged(
        O::GVN,
        "%c = front_facing
         %before = subgroup ballot %c
         demote %c
         %after = subgroup ballot %c
         store workgroup 0, %before, %after",
    );
}

#[test]
fn gvn_hoists_out_of_both_branches() {
    check(
        O::GVN | O::GVN_HOIST,
        "%x = input 0.0
         %c = front_facing
         if %c
           %a = not %x
           store private array0, 0, %a
         else
           %b = not %x
           store private array0, 4, %b
         end_if",
        "%x = input 0.0
         %c = front_facing
         %a = not %x
         if %c
           store private no_wrap array0, 0, %a
         else
           store private no_wrap array0, 4, %a
         end_if",
    );
}

#[test]
fn simplification_combines_constants_and_uses_known_bits() {
    check(
        O::SIMPLIFY,
        "%x = input 0.0
         %a = iadd %x, 3
         %b = iadd %a, 4
         %c = imul %b, 8
         %d = and %c, -4
         output depth %d",
        "%x = input 0.0
         %b = iadd %x, 7
         %c = shl %b, 3
         output depth %c",
    );
}

#[test]
fn fast_math_needs_the_float_controls_to_allow_it() {
    let product = "%x = input 0.0\n %y = fmul %x, 0.0\n output depth %y";
    check(O::SIMPLIFY, product, "output depth 0.0");
    check_unchanged(O::SIMPLIFY, &product.replace("fmul", "exact fmul"));
    check_unchanged(O::SIMPLIFY, &format!(".float32 signed_zero_inf_nan_preserve\n{product}"));
}

#[test]
fn reassociation_multiplies_uniform_factors_first() {
    check(
        O::REASSOCIATE,
        "%x = input 0.0
         %view = view_index
         %row = imul %x, %view
         %plane = imul %row, 3
         output depth %plane",
        "%x = input 0.0
         %view = view_index
         %uniform = imul %view, 3
         %plane = imul %x, %uniform
         output depth %plane",
    );
}

#[test]
fn a_store_is_forwarded_and_a_load_reused() {
    check(
        O::MEMORY_FORWARDING,
        "%x = input 0.0
         store private array0, 0, %x
         %a = load private array0, 0
         %b = load private array0, 4
         %c = load private array0, 4
         store private array1, 0, %a, %b, %c",
        "%x = input 0.0
         store private no_wrap array0, 0, %x
         %b = load private no_wrap array0, 4
         store private no_wrap array1, 0, %x, %b, %b",
    );
}

#[test]
fn nothing_is_forwarded_past_a_barrier_or_a_store_that_may_alias() {
    for clobber in ["barrier execution=workgroup", "store workgroup %x, 2"] {
        let text = format!(
            "%x = input 0.0
             store workgroup 0, 1
             {clobber}
             %a = load workgroup 0
             output depth %a"
        );
        check_unchanged(O::MEMORY_FORWARDING, &text);
    }
}

#[test]
fn constant_terms_fold_into_the_offset() {
    check(
        O::OFFSET_FOLDING,
        "%i = input 0.0
         %next = iadd %i, 3
         %at = imul %next, 4
         store workgroup %at, 1",
        "%i = input 0.0
         %rest = iadd %i, 0        ; This is left to simplification.
         %at = imul %rest, 4
         store workgroup offset=12 %at, 1",
    );
}

#[test]
fn if_conversion_speculates_arithmetic_unless_told_not_to() {
    let branch = "
        %x = input 0.0
        %c = front_facing
        if %c
          %a = iadd %x, 1
        end_if
        %y = phi %a, %x
        output depth %y";
    let converted = "
        %x = input 0.0
        %c = front_facing
        %a = iadd %x, 1
        %y = select %c, %a, %x
        output depth %y";
    check(O::IF_CONVERSION, branch, converted);
    check_unchanged(O::IF_CONVERSION, &branch.replace("if %c", "if dont_flatten %c"));
    check_unchanged(O::IF_CONVERSION, &branch.replace("iadd %x, 1", "load workgroup %x"));
}

#[test]
fn a_redundant_exit_becomes_an_else() {
    check(
        O::SIMPLIFY_CFG,
        "%c = front_facing
         %return = scope
           if %c
             store private array0, 0, 1
             exit %return
           end_if
           store private array0, 0, 2
         end_scope",
        "%c = front_facing
         if %c
           store private no_wrap array0, 0, 1
         else
           store private no_wrap array0, 0, 2
         end_if",
    );
}

#[test]
fn a_loop_with_a_constant_trip_count_is_unrolled() {
    let counted = "
        %done = scope
          loop
            %i = phi 0, %next
            %is_last = ieq %i, 8
            if %is_last
              exit %done
            end_if
            store private array0, %i, %i
            %next = iadd %i, 4
          end_loop
        end_scope";
    let unrolled = "
        store private no_wrap array0, 0, 0
        store private no_wrap array0, 4, 4";
    check(O::UNROLL, counted, unrolled);
    check_unchanged(O::UNROLL, &counted.replacen("loop", "loop dont_unroll", 1));
}

#[test]
fn sroa_turns_elements_into_values() {
    check(
        O::SROA,
        "%x = input 0.0
         %y = input 0.1
         store private array0, 0, %x, %y
         %second = load private array0, 4
         output depth %second",
        "%y = input 0.1
         output depth %y",
    );
}

#[test]
fn a_load_from_a_copy_reads_the_source() {
    check(
        O::COPY_PROPAGATION,
        "%a, %b = load push offset=8 0
         store private array1, 0, %a, %b
         %x = load private array1, 4
         output depth %x",
        "%a, %b = load push offset=8 no_wrap 0
         store private no_wrap array1, 0, %a, %b
         %x = load push offset=8 no_wrap 4
         output depth %x",
    );
}

#[test]
fn adjacent_loads_and_stores_are_vectorized() {
    check(
        O::VECTORIZE,
        "%a = load push 0
         %b = load push offset=4 0
         store private offset=4 array0, 0, %a
         store private array0, 0, %b",
        "%a, %b = load push no_wrap 0
         store private no_wrap array0, 0, %b, %a",
    );
}

#[test]
fn push_constants_and_descriptors_are_preloaded() {
    check(
        O::PRELOAD | O::GVN,
        "%c = front_facing
         if %c
           %buffer = descriptor resource0 0
           %a = load push 0
           store buffer %buffer, 0, %a
         end_if",
        "%c = front_facing
         %a = load push no_wrap 0
         %buffer = descriptor resource0 0
         if %c
           store buffer no_wrap %buffer, 0, %a
         end_if",
    );
}

#[test]
fn licm_hoists_an_instruction_with_all_its_results() {
    check(
        O::LICM,
        "%x = input 0.0
         loop
           %sum, %carry = iadd_carry %x, 5
           %y = select %carry, 0, %sum
           store private array0, 0, %y
         end_loop",
        "%x = input 0.0
         %sum, %carry = iadd_carry %x, 5
         %y = select %carry, 0, %sum
         loop
           store private no_wrap array0, 0, %y
         end_loop",
    );
}

#[test]
fn an_instruction_sinks_with_all_its_results() {
    let text = "
        %x = sample_mask
        %c = front_facing
        %rest, %borrow = isub_borrow %x, 5
        if %c
          store private array0, 0, %rest
          demote %borrow
        end_if";
    let sunk = "
        %x = sample_mask
        %c = front_facing
        if %c
          %rest, %borrow = isub_borrow %x, 5
          store private no_wrap array0, 0, %rest
          demote %borrow
        end_if";
    check(O::SINK, text, sunk);
    check_unchanged(O::SINK, &format!("{text}\n discard %borrow"));
}

#[test]
fn gvn_shares_the_results_of_equal_instructions() {
    check(
        O::GVN,
        "%x = input 0.0
         _, %a = iadd_carry %x, 5
         %sum, %b = iadd_carry 5, %x
         demote %a
         discard %b
         output depth %sum",
        "%x = input 0.0
         %sum, %carry = iadd_carry %x, 5
         demote %carry
         discard %carry
         output depth %sum",
    );
}

#[test]
fn an_unused_or_known_carry_leaves_a_plain_sum() {
    check(
        O::SIMPLIFY,
        "%x = sample_id
         %a, %never = iadd_carry %x, 5
         %b, _ = isub_borrow 9, %a
         discard %never
         output depth %b",
        "%x = sample_id
         %b = isub 4, %x
         output depth %b",
    );
}

#[test]
fn a_uniform_result_leaves_a_divergent_loop_through_an_lcssa_copy() {
    check(
        O::empty(),
        "%x = input 0.0
         %done = scope
           loop
             %i = phi 0, %next
             %next, %carry = iadd_carry %i, 1
             %is_last = ieq %x, %i
             if %is_last
               exit %done
             end_if
           end_loop
         end_scope
         discard %carry
         output depth %next",
        "%x = input 0.0
         %done = scope
           loop
             %i = phi 0, %next
             %next, %carry = iadd_carry %i, 1
             %number = select %carry, 1, 0
             %kept_carry = lcssa_copy %number
             %kept_next = lcssa_copy %next
             %is_last = ieq %x, %i
             if %is_last
               exit %done
             end_if
           end_loop
         end_scope
         %carried = ine %kept_carry, 0
         discard %carried
         output depth %kept_next",
    );
}

#[test]
fn every_result_is_as_divergent_as_the_operands() {
    let text = "
        %x = input 0.0
        %view = view_index
        %a, %b = iadd_carry %view, 1
        %c, %d = iadd_carry %view, %x";
    let (Shader { body, .. }, analysis) = analyze(parse(text), &Options::default());
    let results = body.values().filter(|&value| matches!(body[value].op, Op::Result(_)));
    let divergent: Vec<_> = results.map(|value| analysis.is_divergent(value)).collect();
    assert_eq!(divergent, [false, false, true, true]);
}
