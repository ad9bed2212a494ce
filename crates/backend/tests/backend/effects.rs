//! An opcode's own effects count, though nothing in the IR mentions them.

use insta::assert_snapshot;

use crate::{compile, kills, listing, shader};

const PIXEL: &str = "gfx1030 wave64, stage=fragment";

#[test]
fn helper_lanes_feed_a_permutation_and_store_nothing() {
    let body = "
        %d:v1 = v_mov_b32 %id ; dpp(control=177 bound_ctrl)
        global_store_dword %id, %d, %p
        %e:v1 = v_mov_b32 %d ; dpp(control=177 bound_ctrl)
        global_store_dword %id, %e, %p";
    assert_snapshot!(listing(PIXEL, body), @"
    s_mov_b64 s[2:3], exec
    s_wqm_b64 exec, exec
    v_mov_b32_dpp v1, v0 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf bound_ctrl:1
    s_mov_b64 s[4:5], exec
    s_and_b64 exec, exec, s[2:3]
    global_store_dword v0, v1, s[0:1]
    s_mov_b64 exec, s[4:5]
    v_mov_b32_dpp v1, v1 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf bound_ctrl:1
    s_mov_b64 exec, s[2:3]
    global_store_dword v0, v1, s[0:1]
    ");
}

#[test]
fn a_load_stays_behind_a_store() {
    let body = "
        %x:v1 = v_mul_lo_u32 %id, %id
        global_store_dword %id, %x, %p ; memory(storage=buffer access=write)
        %y:v1 = global_load_dword %id, %p
        global_store_dword %x, %y, %p";
    assert_snapshot!(listing("gfx1030 wave64", body), @"
    v_mul_lo_u32 v1, v0, v0
    global_store_dword v0, v1, s[0:1]
    global_load_dword v0, v0, s[0:1]
    s_waitcnt vmcnt(0)
    global_store_dword v1, v0, s[0:1]
    ");
}

#[test]
fn a_scalar_load_sees_an_earlier_store() {
    let body = "
        global_store_dword %id, %id, %p
        %x:s1 = s_load_dword %p, undef:s1
        global_store_dword %id, %x, %p";
    assert_snapshot!(listing("gfx1030 wave64", body), @"
    global_store_dword v0, v0, s[0:1]
    s_waitcnt_vscnt null, 0x0
    s_dcache_inv
    s_waitcnt lgkmcnt(0)
    s_load_dword s2, s[0:1], null
    s_waitcnt lgkmcnt(0)
    v_mov_b32_e32 v1, s2
    global_store_dword v0, v1, s[0:1]
    ");
}

#[test]
fn a_bare_barrier_waits_for_memory() {
    let body = "
        ds_write_b32 %id, %id
        s_barrier
        %x:v1 = ds_read_b32 0
        global_store_dword %id, %x, %p";
    assert_snapshot!(listing("gfx1030 wave32, workgroup_size=64 lds_bytes=256", body), @"
    ds_write_b32 v0, v0
    s_waitcnt lgkmcnt(0)
    s_barrier
    v_mov_b32_e32 v1, 0
    ds_read_b32 v1, v1
    s_waitcnt lgkmcnt(0)
    global_store_dword v0, v1, s[0:1]
    ");
}

#[test]
fn a_barrier_orders_what_it_does_not_mention() {
    let with = |head: &str, barrier: &str| {
        let body = format!("ds_write_b32 %id, %id\n {barrier}\n ds_write_b32 %id, %id");
        listing(&format!("{head}, workgroup_size=64 lds_bytes=256"), &body)
    };
    let full = with("gfx1030 wave32", "s_barrier");
    assert_eq!(with("gfx1030 wave32", "p_barrier"), full);
    assert_eq!(with("gfx1030 wave32", "p_barrier ; barrier(execution=workgroup)"), full);
    assert_ne!(with("gfx1030 wave32", "p_barrier ; barrier(execution=workgroup reach=wave)"), full);
    assert_snapshot!(with("gfx1200 wave32", "s_barrier_signal -1\n s_barrier_wait -1"), @"
    ds_store_b32 v0, v0
    s_wait_dscnt 0x0
    s_barrier_signal -1
    s_barrier_wait 0xffff
    ds_store_b32 v0, v0
    ");
}

/// The encoding has s0 for the mask, and the hazard does not care that it means nothing.
#[test]
fn an_undefined_operand_is_still_read() {
    let body = "
        %x:v1 = v_cndmask_b32 1, 2, undef:s1
        %y:s1@!s0 = v_readlane_b32 %x, 0
        %z:v1 = v_mul_u32_u24 %y, %x
        ds_write_b32 %z, %z";
    assert_snapshot!(listing("gfx1200 wave32", body), @"
    v_cndmask_b32_e64 v0, 1, 2, s0
    v_readlane_b32 s0, v0, 0
    s_wait_alu depctr_va_sdst(0)
    v_mul_u32_u24_e32 v0, s0, v0
    ds_store_b32 v0, v0
    ");
}

#[test]
fn scc_outlives_a_discard() {
    let body = "
        %dead:s2 = v_cmp_lt_u32 %a, %id
        %sum:s1, scc = s_add_u32 %a, %b
        p_discard %dead
        %carry:s1 = s_cselect_b32 7, 9, scc
        global_store_dword %id, %carry, %p";
    assert_snapshot!(listing(PIXEL, body), @"
    v_cmp_lt_u32_e32 vcc, s2, v0
    s_add_u32 s2, s2, s3
    s_cselect_b32 s2, 1, 0
    s_andn2_b64 exec, exec, vcc
    s_cbranch_scc0 8
    s_cmp_lg_u32 s2, 0
    s_cselect_b32 s2, 7, 9
    v_mov_b32_e32 v1, s2
    global_store_dword v0, v1, s[0:1]
    exp null off, off, off, off done vm
    s_mov_b64 exec, 0
    exp null off, off, off, off done vm
    ");
}

#[test]
fn the_interface_declares_what_the_code_does() {
    let quiet = compile(shader(PIXEL, "")).unwrap();
    assert!(!kills(&quiet) && !quiet.metadata().interface.writes_memory);

    let body = "%dead:s2 = v_cmp_lt_u32 %a, %id\n p_demote %dead\n global_atomic_add %id, 1, %p";
    let busy = compile(shader(PIXEL, body)).unwrap();
    assert!(kills(&busy) && busy.metadata().interface.writes_memory);

    let private = "scratch_store_dword %id, %id, undef:s1";
    let private = compile(shader("gfx1100 wave64, workgroup_size=1 scratch_bytes=4", private));
    assert!(!private.unwrap().metadata().interface.writes_memory);
}
