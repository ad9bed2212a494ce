//! The constant bus, literals, and which operand must be a VGPR.

use crate::compute;

#[test]
fn the_constant_bus_carries_one_sgpr_before_gfx10() {
    let body = "
        %result = exact ffma %s0, %s1, %v0
        store workgroup %id, %result";
    check!("gfx900 gfx1030/32", compute(body));
}

#[test]
fn vop3_takes_a_literal_from_gfx10_on() {
    let body = "
        %result = exact ffma %v0, 1.25, %v1
        store workgroup %id, %result";
    check!("gfx900 gfx1030/32", compute(body));
}

#[test]
fn vop3_takes_only_one_literal() {
    let body = "
        %result = exact ffma %v0, 1.25, 3.5
        store workgroup %id, %result";
    check!("gfx1030/32", compute(body));
}

#[test]
fn a_vgpr_is_commuted_to_src1() {
    let body = "
        %result = fsub %v0, %s0
        store workgroup %id, %result";
    check!("gfx900", compute(body));
}

#[test]
fn a_literal_fixes_the_carry_to_vcc_before_gfx10() {
    let body = "
        %result = iadd %v0, 1000
        store workgroup %id, %result";
    check!("gfx803", compute(body));
}

#[test]
fn sdwa_reads_an_sgpr_from_gfx9_on() {
    let body = "
        %byte = ubfe %v0, 8, 8
        %result = xor %byte, %s0
        store workgroup %id, %result";
    check!("gfx803 gfx900", compute(body));
}

#[test]
fn the_salu_takes_only_one_literal() {
    let body = "
        %less = ult %s0, %s1
        %result = select %less, 1000, 2000
        store workgroup %id, %result";
    check!("gfx900", compute(body));
}
