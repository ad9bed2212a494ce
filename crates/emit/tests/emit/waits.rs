//! Waits come as late as they can, and leave as much in flight as they can.

use crate::outline;

const RDNA2: &str = "gfx1030 wave64";

fn load(register: u8) -> String {
    format!(
        "v{register} = buffer_load_dword undef:v1, s[0:3], undef:s1 ; memory(storage=buffer access=read)\n"
    )
}

fn read(register: u8) -> String {
    format!("v9 = v_mov_b32 v{register}\n")
}

#[test]
fn a_wait_counts_the_loads_that_followed() {
    let body = [load(0), load(1), load(2), read(1), read(0)].concat();
    assert_eq!(outline(RDNA2, &body), ". . . s_waitcnt vmcnt(1) . .");
    assert_eq!(outline("gfx1200 wave32", &body), ". . . s_wait_loadcnt 0x1 . .");
}

#[test]
fn loads_that_return_together_share_a_wait() {
    let body = [load(0), load(1), read(0), load(2), read(1), read(2)].concat();
    assert_eq!(outline(RDNA2, &body), ". . s_waitcnt vmcnt(0) . . . s_waitcnt vmcnt(0) .");
}

#[test]
fn a_load_that_started_much_later_has_its_own_wait() {
    let work = read(8).repeat(8);
    let body = [load(0), work.clone(), load(1), read(0), work, read(1)].concat();
    let waits = outline(RDNA2, &body).replace(". ", "");
    assert_eq!(waits, "s_waitcnt vmcnt(1) s_waitcnt vmcnt(0) .");
}

#[test]
fn a_count_stays_below_the_counters_maximum() {
    let body: String = (10..40).map(load).chain([read(10)]).collect();
    assert!(outline("gfx803 wave64", &body).ends_with(". s_waitcnt vmcnt(14) ."));
}

#[test]
fn scalar_loads_always_wait_for_zero() {
    let body = "s4 = s_load_dword s[0:1], undef:s1\n s5 = s_load_dword s[0:1], undef:s1\n v0 = v_mov_b32 s4\n v0 = v_mov_b32 s5";
    assert_eq!(outline(RDNA2, body), ". . s_waitcnt lgkmcnt(0) . .");
}

#[test]
fn a_load_overwrites_a_load_freely_until_gfx12() {
    let body = [load(0), load(0)].concat();
    assert_eq!(outline(RDNA2, &body), ". .");
    assert_eq!(outline("gfx1200 wave64", &body), ". s_wait_loadcnt 0x0 .");
}

#[test]
fn where_paths_meet_the_stricter_count_wins() {
    let body = format!(
        "{}{}p_branch scc -> b1 b2\nb1:\n{}p_jump -> b2\nb2:\n{}",
        load(0),
        load(1),
        load(2),
        read(0)
    );
    assert_eq!(outline(RDNA2, &body), ". . . . s_waitcnt vmcnt(1) .");
}

#[test]
fn a_load_is_awaited_across_the_back_edge() {
    let body =
        format!("p_jump -> b1\nb1:\n{}{}{}p_branch scc -> b1 b2\nb2:", read(0), load(0), load(1));
    assert_eq!(outline(RDNA2, &body), "s_waitcnt vmcnt(1) . . . .");
}

#[test]
fn an_export_holds_its_sources_and_exec() {
    let export = "exp v0, v0, v0, v0 ; export(enable=15)\n";
    assert_eq!(
        outline(RDNA2, &format!("{export}{}v0 = v_mov_b32 0", read(0))),
        ". . s_waitcnt expcnt(0) ."
    );
    assert_eq!(
        outline(RDNA2, &format!("{export}exec = s_mov_b64 0:s2")),
        ". s_waitcnt expcnt(0) ."
    );
}

#[test]
fn only_gfx6_stores_hold_their_data() {
    let body = "buffer_store_dword v0, undef:v1, s[0:3], undef:s1\n v0 = v_mov_b32 0";
    assert_eq!(outline("gfx600 wave64", body), ". s_waitcnt expcnt(0) .");
    assert_eq!(outline("gfx700 wave64", body), ". .");
}

#[test]
fn a_barrier_waits_only_for_the_memory_that_it_orders() {
    let body = |storage| {
        format!(
            "buffer_store_dword v0, undef:v1, s[0:3], undef:s1 ; memory(storage=buffer access=write)
             ds_write_b32 v0, v1 ; memory(storage=shared access=write)
             p_barrier ; barrier(execution=workgroup reach=workgroup storage={storage} release)"
        )
    };
    assert_eq!(outline(RDNA2, &body("shared")), ". . s_waitcnt lgkmcnt(0) s_barrier");
    assert_eq!(outline(RDNA2, &body("buffer")), ". . s_waitcnt_vscnt null, 0x0 s_barrier");
}

#[test]
fn one_wait_ahead_of_a_branch_serves_the_blocks_that_may_be_skipped() {
    let body = "s4 = s_load_dword s[0:1], undef:s1\n p_branch scc -> b1 b2
        b1:\n v0 = v_mov_b32 s4\n p_jump -> b2
        b2:\n v1 = v_mov_b32 s4";
    assert_eq!(outline(RDNA2, body), ". s_waitcnt lgkmcnt(0) . . .");
}

#[test]
fn a_barrier_waits_for_scalar_loads_of_memory_that_may_change() {
    let body = |access| {
        format!(
            "s4 = s_buffer_load_dword s[0:3], undef:s1 ; memory(storage=buffer access={access})
             p_barrier ; barrier(execution=workgroup)"
        )
    };
    assert_eq!(outline(RDNA2, &body("read")), ". s_waitcnt lgkmcnt(0) s_barrier");
    assert_eq!(outline(RDNA2, &body("read|constant")), ". s_barrier");
}

#[test]
fn a_store_waits_for_a_scalar_load_that_it_could_overtake() {
    let body = |access| {
        format!(
            "s4 = s_buffer_load_dword s[0:3], undef:s1 ; memory(storage=buffer access={access})
             buffer_store_dword v0, undef:v1, s[0:3], undef:s1 ; memory(storage=buffer access=write)"
        )
    };
    assert_eq!(outline(RDNA2, &body("read")), ". s_waitcnt lgkmcnt(0) .");
    assert_eq!(outline(RDNA2, &body("read|constant")), ". .");
}
