use lanefold_isa::Target;

use super::check;

#[test]
fn a_result_needs_its_counter() {
    for (target, counter, load, wait) in [
        (Target::GFX600, "vmcnt", "buffer_load_dword v1, off, s[0:3], 0", "s_waitcnt vmcnt(0)"),
        (Target::GFX900, "lgkmcnt", "ds_read_b32 v1, v0", "s_waitcnt lgkmcnt(0)"),
        (Target::GFX1030, "lgkmcnt", "s_load_dword s4, s[0:1], 0", "s_waitcnt lgkmcnt(0)"),
        (Target::GFX1100, "vmcnt", "global_load_b32 v1, v0, s[0:1]", "s_waitcnt vmcnt(0)"),
        (Target::GFX1100, "expcnt", "lds_param_load v1, attr0.x", "s_waitcnt expcnt(0)"),
        (Target::GFX1200, "loadcnt", "global_load_b32 v1, v0, s[0:1]", "s_wait_loadcnt 0"),
        (Target::GFX1200, "dscnt", "ds_load_b32 v1, v0", "s_wait_loadcnt_dscnt 0x100"),
        (Target::GFX1200, "kmcnt", "s_load_b32 s4, s[0:1], 0", "s_wait_kmcnt 0"),
        (
            Target::GFX1200,
            "samplecnt",
            "image_sample v1, v0, s[8:15], s[0:3] dmask:1 dim:SQ_RSRC_IMG_1D",
            "s_wait_samplecnt 0",
        ),
    ] {
        check(target, counter, &format!("{load}; +{wait}; v_add_f32 v2, s4, v1"));
        check(target, counter, &format!("{load}; +{wait}; v_mov_b32 v1, 0; s_mov_b32 s4, 0"));
    }
}

#[test]
fn a_count_spares_only_younger_operations_of_the_same_kind() {
    let case = "ds_read_b32 v1, v0; ds_read_b32 v2, v0; s_load_dword s4, s[0:1], 0;
        -s_waitcnt lgkmcnt(2); +s_waitcnt lgkmcnt(1); v_mov_b32 v3, v1";
    check(Target::GFX1030, "v1", case);
}

#[test]
fn scalar_loads_and_old_flat_loads_need_zero() {
    let case = "s_load_dword s4, s[0:1], 0; s_load_dword s5, s[0:1], 4;
        -s_waitcnt lgkmcnt(1); +s_waitcnt lgkmcnt(0); s_mov_b32 s6, s4";
    check(Target::GFX900, "s4", case);
    let loads = "flat_load_dword v2, v[0:1]; flat_load_dword v3, v[0:1]; s_waitcnt lgkmcnt(0)";
    let case = format!("{loads}; -s_waitcnt vmcnt(1); +s_waitcnt vmcnt(0); v_mov_b32 v4, v2");
    check(Target::GFX803, "vmcnt", &case);
}

#[test]
fn a_flat_load_counts_twice() {
    let case =
        "flat_load_dword v2, v[0:1]; s_waitcnt vmcnt(0); +s_waitcnt lgkmcnt(0); v_mov_b32 v4, v2";
    check(Target::GFX1030, "lgkmcnt", case);
}

#[test]
fn stores_leave_the_load_counter_on_gfx10() {
    let accesses = "global_load_dword v2, v0, s[0:1]; global_store_dword v0, v1, s[0:1]";
    let case = |enough, too_few| {
        format!(
            "{accesses}; +s_waitcnt vmcnt({enough}); -s_waitcnt vmcnt({too_few}); v_mov_b32 v3, v2"
        )
    };
    check(Target::GFX900, "vmcnt", &case(1, 2));
    check(Target::GFX1010, "vmcnt", &case(0, 1));
}

#[test]
fn only_loads_of_one_kind_may_overwrite_each_other() {
    let load = "global_load_dword v2, v0, s[0:1]";
    let sample = "image_sample v2, v0, s[8:15], s[0:3] dmask:1 dim:SQ_RSRC_IMG_1D";
    check(Target::GFX1030, "v2", &format!("{load}; {load}; -{sample}"));
    let load = "global_load_b32 v2, v0, s[0:1]";
    check(Target::GFX1200, "v2", &format!("{load}; +s_wait_loadcnt 0; {load}"));
    check(Target::GFX1150, "v2", &format!("{sample}; +s_waitcnt vmcnt(0); {sample}"));
}

#[test]
fn exports_and_the_oldest_stores_hold_their_sources() {
    let export = "exp mrt0 v0, v1, off, off";
    let wait = "+s_waitcnt expcnt(0)";
    check(Target::GFX900, "v1", &format!("{export}; v_mov_b32 v2, v1; {wait}; v_mov_b32 v1, 0"));
    check(Target::GFX1030, "exec", &format!("{export}; {wait}; s_mov_b64 exec, -1"));
    let other_class = "exp pos0 v0, v0, v0, v0; exp param0 v1, v1, v1, v1; s_waitcnt expcnt(1)";
    check(Target::GFX900, "v0", &format!("{other_class}; {wait}; v_mov_b32 v0, 0"));
    let store = "buffer_store_dword v1, off, s[0:3], 0";
    check(Target::GFX600, "expcnt", &format!("{store}; {wait}; v_mov_b32 v1, 0"));
}

#[test]
fn an_interpolation_waits_by_its_own_field() {
    let case = "lds_param_load v2, attr0.x; lds_param_load v3, attr0.y;
        -v_interp_p10_f32 v4, v2, v0, v2 wait_exp:2; +v_interp_p10_f32 v4, v2, v0, v2 wait_exp:1";
    check(Target::GFX1100, "expcnt", case);
}

#[test]
fn a_count_finishes_the_oldest_stores() {
    let store = "global_store_b32 v0, v1, s[0:1]";
    let case = format!(
        "scratch_store_b32 off, v0, off; {store}; {store}; +s_waitcnt_vscnt null, 2;
        -s_waitcnt_vscnt null, 3; s_nop 0; s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)"
    );
    check(Target::GFX1100, "VgprRelease", &case);
}
