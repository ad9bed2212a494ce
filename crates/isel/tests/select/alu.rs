//! ALU instructions, and what is combined into them.

use crate::compute;

#[test]
fn uniform_integers_use_the_salu_and_divergent_ones_the_valu() {
    let body = "
        %uniform = iadd %s0, %s1
        %divergent = isub %v0, %uniform
        store workgroup %id, %divergent";
    check!("gfx803 gfx1030/32", compute(body));
}

#[test]
fn shift_and_add_combine_where_the_target_can() {
    let body = "
        %shifted = shl %v0, 4
        %vector = iadd %shifted, %v1
        %scaled = shl %s0, 2
        %scalar = iadd %scaled, %s1
        store workgroup align=8 %id, %vector, %scalar";
    check!("gfx803 gfx900", compute(body));
}

#[test]
fn a_value_with_several_uses_is_not_computed_again() {
    let body = "
        %sum = iadd %v0, %v1
        %more = iadd %sum, %v2
        store workgroup align=8 %id, %sum, %more";
    check!("gfx900", compute(body));
}

#[test]
fn small_factors_use_the_24_bit_multiply() {
    let body = "
        %small = imul %id, 12
        %mad = iadd %small, %v0
        %large = imul %v0, %v1
        store workgroup align=8 %id, %mad, %large";
    check!("gfx900", compute(body));
}

#[test]
fn an_integer_clamp_is_a_median() {
    let body = "
        %low = smax %v0, -5
        %clamped = smin %low, 9
        store workgroup %id, %clamped";
    check!("gfx900", compute(body));
}

#[test]
fn a_byte_extract_folds_into_sdwa() {
    let body = "
        %byte = ubfe %v0, 8, 8
        %sum = xor %byte, %v1
        %float: b32 = u_to_f %byte
        store workgroup align=8 %id, %sum, %float";
    check!("gfx700 gfx900 gfx1100/32", compute(body));
}

#[test]
fn int64_uses_a_carry_chain() {
    let body = "
        %v = pack %v0, %v1
        %s = pack %s0, %s1
        %uniform = iadd %s, 1:b64
        %sum = iadd %v, %uniform
        %shifted = shl %sum, %v2
        store workgroup align=8 %id, %shifted";
    check!("gfx600 gfx1030/32", compute(body));
}

#[test]
fn a_carry_out_is_scc_or_a_lane_mask() {
    let body = "
        %uniform, %carry = iadd_carry %s0, %s1
        %chosen = select %carry, %s2, %uniform
        %difference, %borrow = isub_borrow %v0, %chosen
        %result = select %borrow, %v1, %difference
        store workgroup %id, %result";
    check!("gfx600 gfx1030/32", compute(body));
}

#[test]
fn mul_add_negation_and_saturation_are_one_instruction() {
    let body = "
        %product = fmul %v0, %v1
        %difference = fsub %v2, %product
        %result = fsaturate %difference
        store workgroup %id, %result";
    check!("gfx803 gfx1100/32", compute(body));
}

#[test]
fn an_exact_product_is_not_contracted() {
    let body = "
        %product = exact fmul %v0, %v1
        %sum = fadd %product, %v2
        store workgroup %id, %sum";
    check!("gfx1100/32", compute(body));
}

#[test]
fn a_scaling_folds_into_omod() {
    let body = "
        %magnitude = fabs %v0
        %root = fsqrt %magnitude
        %doubled = fmul %root, 2.0
        %result = fsaturate %doubled
        store workgroup %id, %result";
    check!("gfx900", compute(body));
}

#[test]
fn omod_is_not_used_where_denormals_are_preserved() {
    let body = "
        .float32 denormals=preserve
        %root = fsqrt %v0
        %doubled = fmul %root, 2.0
        store workgroup %id, %doubled";
    check!("gfx900", compute(body));
}

#[test]
fn uniform_floats_use_the_salu_where_it_has_them() {
    let body = "
        %product = fmul %s0, %s1
        %sum = fadd %product, %s2
        store workgroup %id, %sum";
    check!("gfx1100/32 gfx1200/32", compute(body));
}

#[test]
fn halves_of_one_register_become_packed_math() {
    let body = "
        %a: b16, %b: b16, %c: b16, %d: b16 = load workgroup offset=64 align=8 %id
        %low = fmul %a, %c
        %high = fmul %b, %d
        store workgroup align=4 %id, %low, %high";
    check!("gfx803 gfx900", compute(body));
}

#[test]
fn conversions_from_f16_fold_into_fma_mix() {
    let body = "
        %low: b16, %high: b16 = load workgroup offset=64 align=4 %id
        %a: b32 = fconvert %low
        %b: b32 = fconvert %high
        %result = ffma %a, %b, %v0
        store workgroup %id, %result";
    check!("gfx1030/32", compute(body));
}

#[test]
fn f64_truncation_is_lowered_on_gfx6() {
    let body = "
        %x = pack %v0, %v1
        %result = ftrunc %x
        store workgroup align=8 %id, %result";
    check!("gfx600 gfx700", compute(body));
}

#[test]
fn uniform_selections_reuse_scc() {
    let body = "
        %less = ult %s0, %s1
        %a = select %less, %s2, 1
        %b = select %less, %s3, 2
        store workgroup align=8 %id, %a, %b";
    check!("gfx900", compute(body));
}

#[test]
fn scc_is_kept_across_vector_code_in_a_pixel_shader_too() {
    let hir = "
        .shader fragment push_constant_bytes=8
        %s0, %s1 = load push align=8 0
        %less = ult %s0, %s1
        %x = frag_coord(0)
        %root = fsqrt %x
        %mask = select %less, 1, 3
        output depth %root
        output sample_mask %mask";
    check!("gfx900", hir);
}

#[test]
fn a_test_of_one_bit_is_a_bitcmp() {
    let body = "
        %bit = and %s0, 16
        %is_set = ine %bit, 0
        %result = select %is_set, %s1, %s2
        store workgroup %id, %result";
    check!("gfx900", compute(body));
}

#[test]
fn a_comparison_with_zero_reuses_the_scc_of_its_operand() {
    let body = "
        %common = and %s0, %s1
        %is_zero = ieq %common, 0
        %result = select %is_zero, %s2, %s3
        store workgroup %id, %result";
    check!("gfx900", compute(body));
}

#[test]
fn divergent_booleans_are_lane_masks() {
    let body = "
        %a = flt %v0, %v1
        %b = ieq %v2, 7
        %not_b = not %b
        %both = and %a, %not_b
        %uniform = ult %s0, %s1
        %either = or %both, %uniform
        %result = select %either, %v0, %v3
        store workgroup %id, %result";
    check!("gfx900 gfx1030/32", compute(body));
}

#[test]
fn a_conditional_increment_is_a_carry_in() {
    let body = "
        %less = ult %v0, %v1
        %next = iadd %v2, 1
        %result = select %less, %next, %v2
        store workgroup %id, %result";
    check!("gfx900", compute(body));
}
