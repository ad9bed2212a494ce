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

#[test]
fn a_constant_keeps_every_bit_that_modifiers_read() {
    let body = "
        %r:v1 = v_fma_mix_f32 0x3c00, 0x3c00, 0 ; alu(op_sel_hi=2)
        %s:v1 = v_mad_u16 0x50003, 0x50003, %id ; alu(op_sel=1)
        %t:v1 = v_cvt_f32_f16 0x40003c00 ; sdwa(src0=word1)";
    assert_snapshot!(check("gfx1030 wave32", body), @"
    %7:s1 = p_copy 0x3c00
    %4:v1 = v_fma_mix_f32 %7, 0x3c00, 0 ; alu(op_sel_hi=2)
    %8:s1 = p_copy 0x50003
    %5:v1 = v_mad_u16 %8, 3, %3 ; alu(op_sel=1)
    %9:s1 = p_copy 0x40003c00
    %6:v1 = v_cvt_f32_f16 %9 ; sdwa(src0=word1)
    ");
}

#[test]
fn scc_is_copied_by_a_select_and_a_comparison() {
    let body = "
        scc = p_copy %a
        %r:s1 = p_as_uniform scc
        global_store_dword %id, scc, %p";
    assert_snapshot!(check("gfx1030 wave32", body), @"
    %5:s1 = p_copy %1
    scc = s_cmp_lg_u32 %5, 0
    %6:s1 = s_cselect_b32 1, 0, scc
    %4:s1 = p_as_uniform %6
    %7:s1 = s_cselect_b32 1, 0, scc
    %8:v1 = p_copy %7
    global_store_dword %3, %8, %0
    ");
}

/// An `if` on a lane mask, with these branches, and then `after`.
fn divergent(then: &str, otherwise: &str, after: &str) -> String {
    format!(
        "%low:s1 = v_cmp_lt_u32 %id, 9\n p_branch %low -> b1 b2
         b1: then\n {then}\n p_jump -> b3
         b2: else\n {otherwise}\n p_jump -> b3
         b3: end\n {after}"
    )
}

#[test]
fn a_branch_leaves_the_lanes_of_the_other_alone() {
    let body = divergent("", "%e:v1 = v_writelane_b32 %a, 5, %id", "%mask:s1 = p_phi 0, exec_lo");
    assert_snapshot!(check("gfx1030 wave32", &body), @"
    %4:s1 = v_cmp_lt_u32 %3, 9
    p_branch %4
    p_jump
    %8:w1 = p_copy %3
    %9:w1 = v_writelane_b32 %1, 5, ^%8
    %5:v1 = p_copy %9
    %7:s1 = p_copy exec_lo
    p_jump
    %6:s1 = p_phi 0, %7
    ");

    let m0 = divergent("m0 = s_mov_b32 2", "%e:v1 = v_mov_b32 m0", "");
    assert_snapshot!(check("gfx1030 wave32", &format!("m0 = s_mov_b32 1\n{m0}")), @"in b2, at `%5:v1 = v_mov_b32 m0`: m0 may have been reused by here; read a value, precolored with `@!m0`");
}

#[test]
fn precoloring_that_cannot_be_met_is_mended_or_refused() {
    let check = |body| check("gfx1030 wave32", body);
    assert_snapshot!(check("%odd:s2@!s[21:22] = p_copy %p"), @"
    %5:s2@!s[21:22] = p_copy %0
    %4:s2 = p_copy %5
    ");
    assert_snapshot!(check("%r:s2 = p_copy %p@!s[21:22]"), @"in b0, at `%4:s2 = p_copy %0@!s[21:22]`: an operand demands registers that are not aligned");
    assert_snapshot!(check("%r:s1, scc = s_add_u32 %a@!s9, %b@!s9"), @"in b0, at `%4:s1, scc = s_add_u32 %1@!s9, %2@!s9`: two operands demand one register");
}

#[test]
fn a_refusal_names_what_is_missing() {
    assert_snapshot!(check("gfx1010 wave32", "%r:v1 = v_dot2_f32_f16 %id, %id, %id"), @"in b0, at `%4:v1 = v_dot2_f32_f16 %3, %3, %3`: the target lacks this instruction");
    assert_snapshot!(check("gfx900 wave64", "%r:v1 = v_add_co_u32 1000, %id"), @"in b0, at `%4:v1 = v_add_co_u32 1000, %3`: it needs a def for each of its results");
    assert_snapshot!(check("gfx900 wave64", "scc = s_cmp_eq_u32 %a, 1\n p_end_if_none scc"), @"in b0, at `p_end_if_none scc`: only a pixel shader has it");
}
