//! Each hazard gets its workaround on the chips that have it, and on no others.

use crate::{listing, outline};

/// Checks the outline on a chip with the hazard, and that `unaffected` needs nothing.
#[track_caller]
fn check(affected: &str, unaffected: &str, body: &str, expected: &str) {
    assert_eq!(outline(affected, body), expected);
    assert!(
        outline(unaffected, body).split(' ').all(|word| word == "."),
        "{}",
        outline(unaffected, body)
    );
}

const GFX6: &str = "gfx600 wave64";
const GFX8: &str = "gfx803 wave64";
const GFX9: &str = "gfx900 wave64";
const RDNA1: &str = "gfx1010 wave64";
const RDNA2: &str = "gfx1030 wave64";
const RDNA3: &str = "gfx1100 wave64";
const RDNA4: &str = "gfx1200 wave64";

const READ_LANE: &str = "s4 = v_readfirstlane_b32 v0\n";
const LOAD_AT_S4: &str = "v1 = buffer_load_dword undef:v1, s[0:3], s4\n";

#[test]
fn wait_states_count_the_instructions_between() {
    check(GFX9, RDNA2, &format!("{READ_LANE}{LOAD_AT_S4}"), ". s_nop 4 .");
    check(GFX9, RDNA2, &format!("{READ_LANE}s9 = s_mov_b32 0\n{LOAD_AT_S4}"), ". . s_nop 3 .");
}

#[test]
fn wait_states_cross_the_back_edge() {
    let body = format!("p_jump -> b1\nb1:\n{LOAD_AT_S4}{READ_LANE}p_branch scc -> b1 b2\nb2:");
    check(GFX9, RDNA2, &body, "s_nop 3 . . .");
}

#[test]
fn gcn_dependencies_without_interlock() {
    check(GFX8, RDNA2, &format!("{READ_LANE}s5 = v_readlane_b32 v1, s4"), ". s_nop 3 .");
    check(GFX8, RDNA2, "v0 = v_mov_b32 0\n v1 = v_mov_b32 v0 ; dpp(control=1)", ". s_nop 1 .");
    check(
        GFX8,
        RDNA2,
        "vcc = v_cmp_eq_u32 v0, v1\n v0 = v_div_fmas_f32 v1, v2, v3, vcc",
        ". s_nop 3 .",
    );
    check(GFX9, GFX8, "m0 = s_mov_b32 s0\n v0 = v_interp_p1_f32 v1, m0 ; interp()", ". s_nop 0 .");
    check(
        GFX8,
        RDNA2,
        "buffer_store_dwordx4 v[0:3], undef:v1, s[0:3], undef:s1\n v2 = v_mov_b32 0",
        ". s_nop 0 .",
    );
    check(
        GFX6,
        GFX8,
        "s0 = s_mov_b32 0\n s4 = s_buffer_load_dword s[0:3], undef:s1",
        ". s_nop 3 .",
    );
}

#[test]
fn rdna1_writes_that_overtake_reads() {
    check(
        RDNA1,
        RDNA2,
        &format!("{LOAD_AT_S4}s4 = s_mov_b32 0"),
        ". s_waitcnt_depctr depctr_vm_vsrc(0) .",
    );
    let body = "s[8:9] = s_mov_b64 exec\n exec = v_cmpx_eq_u32 v0, v1";
    check(RDNA1, RDNA2, body, ". s_waitcnt_depctr depctr_sa_sdst(0) .");
    let body = format!("s8 = s_load_dword s[4:5], undef:s1\n{READ_LANE}");
    assert_eq!(listing(RDNA1, &body)[1], "s_mov_b32 null, 0");
}

#[test]
fn rdna1_lds_and_memory_around_a_branch() {
    let body =
        format!("ds_write_b32 v0, v2\n p_branch scc -> b1 b2\nb1:\n{LOAD_AT_S4}p_jump -> b2\nb2:");
    check(RDNA1, RDNA2, &body, ". . s_waitcnt_vscnt null, 0x0 .");
}

#[test]
fn a_permutation_does_not_follow_cmpx() {
    let body = "exec = v_cmpx_eq_u32 v0, v1\n v2 = v_permlanex16_b32 v3, 0, 0";
    assert_eq!(listing(RDNA1, body)[1], "v_mov_b32_e32 v3, v3");
    assert_eq!(listing(RDNA3, body)[1], "v_mov_b32_e32 v3, v3");
    assert_eq!(listing(RDNA2, body).len(), 2);
}

#[test]
fn a_long_nsa_instruction_does_not_follow_an_exec_write() {
    let body = "exec = s_mov_b64 s[0:1]
        v0 = image_sample_d v1, v3, v5, v7, v9, v11, s[0:7], s[8:11] ; image(dmask=1 dim=2d)";
    assert_eq!(outline(RDNA2, body), ". s_nop 0 .");
}

#[test]
fn a_transcendental_result_needs_six_instructions() {
    let body = |between| {
        format!("v0 = v_rcp_f32 v1\n{}v2 = v_mov_b32 v0", "v3 = v_mov_b32 0\n".repeat(between))
    };
    check(RDNA3, RDNA4, &body(5), ". . . . . . s_waitcnt_depctr depctr_va_vdst(0) .");
    assert_eq!(outline(RDNA3, &body(6)), ". . . . . . . .");
}

#[test]
fn sources_written_either_side_of_an_exec_write() {
    let body =
        "v0 = v_mov_b32 0\n exec_lo = s_mov_b32 s0\n v1 = v_mov_b32 0\n v2 = v_add_f32 v0, v1";
    check(RDNA3, "gfx1100 wave32", body, ". . . s_waitcnt_depctr depctr_va_vdst(0) .");
}

#[test]
fn a_scalar_register_read_by_the_vector_alu_then_overwritten() {
    let body = "v0 = v_cndmask_b32 v1, v2, s[0:1]\n s[0:1] = s_mov_b64 0:s2\n s4 = s_mov_b32 s0";
    check(RDNA3, RDNA2, body, ". . s_waitcnt_depctr depctr_sa_sdst(0) .");
    let body = "v0 = v_mov_b32 s1\n s0 = v_readfirstlane_b32 v1\n v2 = v_mov_b32 s0";
    check(RDNA4, RDNA3, body, ". . s_wait_alu depctr_va_sdst(0) .");
}

#[test]
fn parameter_loads_and_interpolation_wait_in_their_own_fields() {
    let body = "v1 = v_mov_b32 v0
        v0 = lds_param_load m0 ; interp()
        v2 = lds_param_load m0 ; interp(channel=1)
        v3 = v_interp_p10_f32 v0, v4, v0";
    let expected = [
        "lds_param_load v0, attr0.x wait_vdst:0",
        "lds_param_load v2, attr0.y wait_vdst:15",
        "v_interp_p10_f32 v3, v0, v4, v0 wait_exp:1",
    ];
    assert_eq!(listing(RDNA3, body)[1..], expected);
}

#[test]
fn memory_instructions_await_results_of_their_own_accord() {
    let body = "v0 = v_rcp_f32 v1\n ds_write_b32 v3, v4\n v2 = v_mov_b32 v0";
    assert_eq!(outline(RDNA3, body), ". . .");
    let body = format!("v0 = v_mov_b32 s9\n s9 = s_mov_b32 0\n{LOAD_AT_S4}v2 = v_mov_b32 s9");
    assert_eq!(outline(RDNA4, &body), ". . . .");
}

#[test]
fn one_workaround_serves_for_the_results_before_it() {
    let body = "v0 = v_add_f32 s0, s2\n s0 = s_mov_b32 0\n s2 = v_readfirstlane_b32 v1
        v2 = v_mov_b32 s2\n v3 = v_mov_b32 s0";
    assert_eq!(outline(RDNA4, body), ". . . s_wait_alu depctr_sa_sdst(0) depctr_va_sdst(0) . .");
}
