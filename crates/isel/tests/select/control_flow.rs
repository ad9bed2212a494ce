//! Branches, loops and phis.

use crate::compute;

#[test]
fn a_uniform_branch_tests_scc() {
    let body = "
        %less = ult %s0, %s1
        if %less
          %a = iadd %s2, 1
        else
          %b = imul %s3, %s3
        end_if
        %result = phi %a, %b
        store workgroup %id, %result";
    check!("gfx900", compute(body));
}

#[test]
fn an_empty_else_gets_its_phi_operand_before_the_branch() {
    let body = "
        %less = ult %v0, %v1
        if %less
          %a = fsqrt %v2
        end_if
        %result = phi %a, 1.0
        store workgroup %id, %result";
    check!("gfx1030/32", compute(body));
}

#[test]
fn a_uniform_counter_stays_scalar_in_a_loop() {
    let body = "
        %exit = scope
          loop
            %i = phi 0, %next_i
            %sum = phi 0, %next_sum
            %done = ule %s0, %i
            if %done
              exit %exit
            end_if
            %next_sum = fadd %sum, %v0
            %next_i = iadd %i, 1
          end_loop
        end_scope
        store workgroup %id, %sum";
    check!("gfx900", compute(body));
}

#[test]
fn a_uniform_value_leaves_a_divergent_loop_in_a_vgpr() {
    let body = "
        %exit = scope
          loop
            %i = phi 0, %next
            %done = ule %v0, %i
            if %done
              exit %exit
            end_if
            %next = iadd %i, 1
          end_loop
        end_scope
        store workgroup %id, %i";
    check!("gfx1030/32", compute(body));
}

#[test]
fn neighbouring_16_bit_phis_share_a_register() {
    let body = "
        %a: b16, %b: b16 = load workgroup offset=64 align=4 %id
        %less = ult %v0, %v1
        if %less
          %c = fmul %a, %a
          %d = fmul %b, %b
        end_if
        %low: b16 = phi %c, %a
        %high: b16 = phi %d, %b
        store workgroup align=4 %id, %low, %high";
    check!("gfx900", compute(body));
}
