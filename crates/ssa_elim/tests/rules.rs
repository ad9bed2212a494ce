//! What SSA elimination does to small functions, for each numbered rule in `docs/divergence.md`.

use insta::assert_snapshot;
use lanefold_cfg::Function;
use lanefold_ssa_elim::isolate_phis;

fn parse(header: &str, body: &str) -> Function {
    let text = format!("lanefold-ir 1 {header}\nresources sgprs=8 vgprs=8\n{body}");
    let function: Function = text.parse().unwrap();
    function.validate_structure().unwrap();
    function
}

fn lower_for(target: &str, body: &str) -> String {
    let mut function = parse(&format!("{target} wave64 allocated"), body);
    lanefold_ssa_elim::run(&mut function).unwrap();
    function.validate_structure().unwrap();
    assert_eq!(function.to_string().parse::<Function>().unwrap().to_string(), function.to_string());
    function.to_string()
}

fn lower(body: &str) -> String {
    lower_for("gfx1030", body)
}

/// A divergent `if` on vcc, which saves exec in `s[0:1]`.
fn diamond(then: &str, otherwise: &str, merge: &str) -> String {
    format!(
        "b0:
            s[0:1] = s_mov_b64 exec
            exec, scc = s_and_b64 exec, vcc
            p_skip exec -> then bypass | lanes then else
        then:
            {then}
            p_jump -> invert | lanes merge
        bypass:
            p_jump -> invert | lanes none
        invert:
            exec, scc = s_andn2_b64 s[0:1], exec
            p_skip exec -> else bypass2 | lanes none
        else:
            {otherwise}
            p_jump -> merge
        bypass2:
            p_jump -> merge | lanes none
        merge:
            {merge}
            p_end"
    )
}

const STORE: &str = "ds_write_b32 v0, v1";
const RESTORE_AND_STORE: &str = "exec = s_mov_b64 s[0:1]\n ds_write_b32 v0, v1";

#[test]
fn x1_phis_become_copies_under_the_right_exec() {
    assert_snapshot!(lower(&diamond(
        "ds_write_b32 v0, v1\n p_logical_end\n exec = s_mov_b64 s[4:5]",
        STORE,
        "v1 = p_phi v2, v1
         v3 = p_phi undef:v1, 7
         s2 = p_linear_phi s2, s3
         exec = s_mov_b64 s[0:1]
         p_logical_start
         ds_write2_b32 v1, v3, s2",
    )));
}

#[test]
fn x2_cycles_tuples_and_constants_on_each_generation() {
    let body = "b0:
        v0, v1, v2, v[4:5] = p_copy v1, v0, v0, v[5:6]
        s[0:1], s[2:3], s[4:5], s6 = p_copy s[2:3], s[0:1], -1:s2, s0
        ds_write_b32 s[0:3], s[4:7]
        p_end";
    assert_snapshot!(["gfx700", "gfx900", "gfx1030"].map(|it| lower_for(it, body)).join("\n"));
}

#[test]
fn x2_sub_dword_copies_on_each_generation() {
    let body = "b0:
        v1.b[0:1], v0.b[0:1] = p_split v0
        v2 = p_collect v0.b[0:1], v1.b[0:1]
        v3.b[0:0] = p_extract v2, 3
        p_end";
    assert_snapshot!(["gfx700", "gfx900", "gfx1100"].map(|it| lower_for(it, body)).join("\n"));
}

#[test]
fn x2_a_live_scc_survives() {
    assert_snapshot!(lower(
        "b0:
            scc = s_cmp_eq_u32 s2, 0
            s0, s1 = p_copy s1, s0
            w7 = p_copy s0
            s2 = s_cselect_b32 s0, s1, scc
            ds_write_b32 v0, s2
            p_end"
    ));
}

#[test]
fn x2_a_copy_is_propagated_unless_its_source_is_clobbered() {
    let around = |between| {
        lower(&format!(
            "b0:
                %x:v1@!v0, %y:v1@!v1, %all:s4@!s[0:3] = p_start
                %pair:v2@v[2:3] = p_collect %x@v0, %y@v1
                %word:s1@s4 = p_extract %all@s[0:3], 8
                {between}
                ds_write_b64 %word@s4~, %pair@v[2:3]~
                p_end"
        ))
    };
    let disturbances = ["", "%z:v1@v1 = v_add_f32 %y@v1~, 1", "exec = s_mov_b64 vcc"];
    assert_snapshot!(disturbances.map(around).join("\n"));
}

#[test]
fn x2_copies_that_move_nothing_vanish_between_those_that_expand() {
    let pair = "v[0:1] = p_copy v[2:3]\n v4 = p_copy v4\n".repeat(100);
    let lowered = lower_for("gfx900", &format!("b0:\n{pair} p_end"));
    assert_eq!(lowered.matches("v_mov_b32").count(), 200, "{lowered}");
    assert!(!lowered.contains("p_copy"), "{lowered}");
}

#[test]
fn x3_an_empty_else_loses_its_invert_block() {
    assert_snapshot!(lower(&diamond(STORE, "", RESTORE_AND_STORE)));
}

#[test]
fn x3_an_overwritten_exec_restore_is_removed() {
    let restores = "exec = s_mov_b64 s[0:1]\n p_jump -> outer\n outer:\n exec = s_mov_b64 s[2:3]";
    assert_snapshot!(lower(&diamond(STORE, "", &format!("{restores}\n {STORE}"))));
}

#[test]
fn x3_an_exec_restore_that_is_read_is_not_lost() {
    let restores =
        "exec = s_mov_b64 s[0:1]\n p_jump -> outer\n outer:\n exec, scc = s_or_b64 exec, s[2:3]";
    assert_snapshot!(lower(&diamond(STORE, "", &format!("{restores}\n {STORE}"))));
}

#[test]
fn x4_a_branch_whose_targets_agree_vanishes() {
    assert_snapshot!(lower(&diamond("", "", RESTORE_AND_STORE)));
}

/// A loop that lanes leave on vcc, and whose header has a phi for exec.
const LOOP: &str = "b0:
        s[0:1] = s_mov_b64 exec
        p_jump -> header
    header:
        exec = p_linear_phi exec, exec
        vcc = v_cmp_eq_u32 v0, v1
        v0 = v_add_nc_u32 1, v0
        s[2:3], scc = s_andn2_b64 exec, vcc
        exec = s_mov_b64 s[2:3]
        p_branch exec -> latch leave
    latch:
        p_jump -> header
    leave:
        p_jump -> exit
    exit:
        exec = s_mov_b64 s[0:1]
        ds_write_b32 v0, v1
        p_end";

#[test]
fn x4_a_divergent_break_costs_one_mask_operation_and_one_branch() {
    assert_snapshot!(lower(LOOP));
}

#[test]
fn x5_dead_exec_writes_are_removed() {
    assert_snapshot!(lower(
        "b0:
            exec = s_mov_b64 s[0:1]
            p_jump -> b1
        b1:
            exec = s_mov_b64 s[2:3]
            exec_lo = s_mov_b32 1
            ds_write_b32 v0, v1
            s[4:5], scc, exec = s_and_saveexec_b64 vcc, exec
            exec = s_mov_b64 -1:s2
            ds_write_b64 v0, s[4:5]
            exec = s_mov_b64 s[2:3]
            p_end"
    ));
}

#[test]
fn x5_a_redundant_exec_restore_is_removed() {
    assert_snapshot!(lower(&format!(
        "b0:\n exec = s_mov_b64 s[0:1]\n {STORE}\n p_jump -> b1\n b1:\n {RESTORE_AND_STORE}\n p_end"
    )));
}

#[test]
fn x5_a_mask_that_is_still_saved_is_not_saved_again() {
    assert_snapshot!(lower(&format!(
        "b0:
            exec = s_mov_b64 s[0:1]
            s[0:1], scc, exec = s_and_saveexec_b64 s[2:3], exec
            {STORE}
            exec = s_mov_b64 s[0:1]
            vcc = v_cmp_eq_u32 v0, v1
            s[0:1], scc, exec = s_and_saveexec_b64 vcc, exec
            {STORE}
            {RESTORE_AND_STORE}
            p_end"
    )));
}

#[test]
fn x6_a_store_loses_its_skip_and_a_load_does_not() {
    let store = "ds_write_b32 v0, v1 ; memory(storage=shared access=write)";
    let load = "v1 = ds_read_b32 v0 ; memory(storage=shared access=read)";
    assert_snapshot!(lower(&diamond(store, load, RESTORE_AND_STORE)));
}

#[test]
fn x6_only_cheap_code_loses_its_skip() {
    let cheap = "v1 = v_add_f32 v1, v1";
    assert_snapshot!(lower(&diamond(cheap, &[cheap; 17].join("\n"), RESTORE_AND_STORE)));
}

#[test]
fn x6_what_acts_with_exec_empty_keeps_its_skip() {
    for inst in [
        "exp v0, v0, v0, v0",
        "s_sendmsg 1",
        "s_barrier",
        "s2 = s_load_dword s[4:5], 0",
        "s_store_dword s2, s[4:5], 0 ; memory(storage=buffer access=write)",
        "v0 = v_writelane_b32 s2, 0, ^v0",
        "p_spill s2, v7, 0",
    ] {
        let lowered = lower(&diamond(inst, "", RESTORE_AND_STORE));
        assert!(lowered.contains("p_skip"), "{lowered}");
    }
}

#[test]
fn p1_conventional_ssa_copies_values_but_not_exec() {
    let mut function = parse(
        "gfx1030 wave64 masked",
        "b0:
            %start:s2 = s_mov_b64 exec
            p_jump -> b1
        b1:
            exec = p_linear_phi %start, exec
            %a:s2 = p_linear_phi exec, %b
            %b:s2 = p_linear_phi %start, %a
            p_branch exec -> b2 b3
        b2:
            p_jump -> b1
        b3:
            p_end",
    );
    isolate_phis(&mut function, |_, _| true);
    function.validate_structure().unwrap();
    assert_snapshot!(function);
}

#[test]
fn p1_only_a_real_move_to_or_from_exec_remains() {
    let phis = "exec = p_linear_phi s[6:7], exec\n s[4:5] = p_linear_phi exec, s[4:5]\n ds_write_b64 v0, s[4:5]";
    assert_snapshot!(lower(&LOOP.replace("exec = p_linear_phi exec, exec", phis)));
}
