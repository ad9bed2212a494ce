//! What the legalizer makes of each kind of illegal operand.

use insta::assert_snapshot;

use crate::shader;

/// The body once it is legal, or the error.
fn check(configuration: &str, body: &str) -> String {
    let mut function = shader(configuration, body).function().clone();
    if let Err(error) = lanefold_backend::legalize(&mut function) {
        return error.to_string();
    }
    let lines = Vec::from_iter(function.insts().map(|inst| inst.to_string()));
    lines[1..lines.len() - 1].join("\n")
}

#[test]
fn the_constant_bus_carries_one_value_and_from_gfx10_two() {
    let body = "%r:v1 = v_fma_f32 %a, %b, %id";
    assert_snapshot!(check("gfx900 wave64", body), @"
    %5:v1 = p_copy %1
    %4:v1 = v_fma_f32 %5, %2, %3
    ");
    assert_snapshot!(check("gfx1030 wave32", body), @"%4:v1 = v_fma_f32 %1, %2, %3");
}

#[test]
fn a_literal_stays_only_where_an_encoding_takes_it() {
    let body = "
        %r:v1 = v_mul_lo_u32 1000, %id
        %s:v1, %carry:s2 = v_add_co_u32 1000, %id
        %t:s1, scc = s_add_u32 1000, 2000";
    assert_snapshot!(check("gfx900 wave64", body), @"
    %8:s1 = p_copy 1000
    %4:v1 = v_mul_lo_u32 %8, %3
    %5:v1, %6:s2@!vcc = v_add_co_u32 1000, %3
    %9:s1 = p_copy 0x7d0
    %7:s1, scc = s_add_u32 1000, %9
    ");
}

#[test]
fn operands_and_results_move_to_their_banks() {
    let body = "
        global_store_dword 0, %a, %p
        %r:v1, scc = s_add_u32 %a, %b
        %s:v1 = v_add_f32 %a, %b ; dpp(control=177 bound_ctrl)";
    assert_snapshot!(check("gfx1030 wave32", body), @"
    %6:v1 = p_copy 0
    %7:v1 = p_copy %1
    global_store_dword %6, %7, %0
    %8:s1, scc = s_add_u32 %1, %2
    %4:v1 = p_copy %8
    %9:v1 = p_copy %1
    %10:v1 = p_copy %2
    %5:v1 = v_add_f32 %9, %10 ; dpp(control=177 bound_ctrl)
    ");
}

#[test]
fn a_vector_value_never_becomes_scalar_unasked() {
    assert_snapshot!(check("gfx1030 wave32", "%r:s1 = v_readlane_b32 %id, %id"), @"at `%4:s1 = v_readlane_b32 %3, %3`: a vector value stands where the hardware takes a scalar one; if all lanes agree on it, use p_as_uniform");
    assert_snapshot!(check("gfx1030 wave32", "%r:s1 = v_mov_b32 %id"), @"at `%4:s1 = v_mov_b32 %3`: a vector value stands where the hardware takes a scalar one; if all lanes agree on it, use p_as_uniform");
}

#[test]
fn ties_follow_from_the_opcode() {
    let body = "
        %d:s4 = s_load_dwordx4 %p, undef:s1
        %r:v1 = v_fmac_f32 %id, %id, 5
        %s:v1 = v_writelane_b32 %a, %b, %id
        %pair:v2 = p_collect %r, %s
        %old:v1 = buffer_atomic_cmpswap %pair, undef:v1, %d, 1000";
    assert_snapshot!(check("gfx1100 wave32", body), @"
    %4:s4 = s_load_dwordx4 %0, undef:s1
    %9:v1 = p_copy 5
    %5:v1 = v_fmac_f32 %3, %3, ^%9
    %6:v1 = v_writelane_b32 %1, %2, ^%3
    %7:v2 = p_collect %5, %6
    %11:s1 = p_copy 1000
    %10:v2 = buffer_atomic_cmpswap ^%7, undef:v1, %4, %11
    %8:v1 = p_split %10
    ");
    assert_snapshot!(check("gfx1100 wave32", "%r:v1 = v_fmac_f32 %id, %id"), @"in b0, at `%4:v1 = v_fmac_f32 %3, %3`: it reads its destination, so it needs one more operand, tied to the result");
}

#[test]
fn m0_is_set_where_the_target_reads_it() {
    let body = "
        ds_write_b32 %id, %id
        %r:v1 = v_writelane_b32 %a, %b, %id
        %s:v1 = v_interp_mov_f32 2, %a ; interp(attribute=1)";
    assert_snapshot!(check("gfx803 wave64", body), @"
    ds_write_b32 %3, %3, -1@!m0
    %6:s1 = p_copy %1
    %4:v1 = v_writelane_b32 %6, %2@!m0, ^%3
    %5:v1 = v_interp_mov_f32 2, %1@!m0 ; interp(attribute=1)
    ");
    assert_snapshot!(check("gfx900 wave64", "ds_write_b32 %id, %id"), @"ds_write_b32 %3, %3");
}

#[test]
fn vcc_by_name_becomes_a_value() {
    let body = "
        vcc = v_cmp_lt_u32 %a, %id
        %r:v1 = v_cndmask_b32 0, 1, vcc";
    assert_snapshot!(check("gfx900 wave64", body), @"
    %5:s2@!vcc = v_cmp_lt_u32 %1, %3
    %4:v1 = v_cndmask_b32 0, 1, %5@!vcc
    ");
}

#[test]
fn image_addresses_are_collected_where_there_is_no_nsa() {
    let body = "
        %d:s8 = s_load_dwordx8 %p, undef:s1
        %r:v4 = image_load %id, 3, %d ; image(dmask=15 dim=2d)";
    assert_snapshot!(check("gfx900 wave64", body), @"
    %4:s8 = s_load_dwordx8 %0, undef:s1
    %6:v1 = p_copy 3
    %7:v2 = p_collect %3, %6
    %5:v4 = image_load %7, %4 ; image(dmask=15 dim=2d)
    ");
    assert_snapshot!(check("gfx1030 wave64", body), @"
    %4:s8 = s_load_dwordx8 %0, undef:s1
    %6:v1 = p_copy 3
    %5:v4 = image_load %3, %6, %4 ; image(dmask=15 dim=2d)
    ");
}

#[test]
fn an_offset_that_does_not_fit_is_refused_before_allocation() {
    let body = "global_store_dword %id, %id, %p ; memory(offset=4096)";
    assert_snapshot!(check("gfx1030 wave32", body), @"in b0, at `global_store_dword %3, %3, %0 ; memory(offset=4096)`: global_store_dword on gfx1030: `offset` must lie between -2048 and 2047");
}
