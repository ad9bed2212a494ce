//! Small functions whose allocation is worth reading, and wrong ones that the checker must refuse.

use insta::assert_snapshot;
use lanefold_cfg::Function;
use lanefold_regalloc::{Allocator, Error, Limits, check};

fn parse(form: &str, body: &str) -> Function {
    let function: Function =
        format!("lanefold-ir 1 gfx1030 wave64 {form}\n{body}").parse().unwrap();
    function.validate_structure().unwrap();
    function
}

fn allocated(body: &str, limits: Limits) -> Function {
    let mut function = parse("masked", body);
    Allocator::new().run(&mut function, limits).unwrap();
    function.validate_structure().unwrap();
    check(&function).unwrap();
    function
}

#[test]
fn elements_are_coalesced_with_their_tuple() {
    assert_snapshot!(allocated(
        "b0:
            %at:v1@!v0 = p_start
            %z:v1 = v_add_f32 %at, %at
            %t:v1 = v_mul_f32 %z, %z
            %x:v1 = v_fma_f32 %t, %t, %z
            %y:v1 = v_mul_f32 %t, %x
            %all:v3 = p_collect %x, %y, %z
            ds_write_b96 %at, %all
            p_end",
        Limits::default()
    ));
}

#[test]
fn vcc_m0_and_accumulators_give_short_encodings() {
    assert_snapshot!(allocated(
        "b0:
            %i:v1@!v0, %j:v1@!v1, %prim:s1@!s2 = p_start
            %half:v1 = v_interp_p1_f32 %i, %prim@!m0
            %a:v1 = v_interp_p2_f32 %j, ^%half, %prim@!m0
            %sum:v1 = v_fma_f32 %i, %j, %a
            %less:s2 = v_cmp_lt_f32 0, %sum
            %chosen:v1 = v_cndmask_b32 0, %sum, %less
            ds_write_b32 %chosen, %chosen
            p_end",
        Limits::default()
    ));
}

#[test]
fn a_live_range_is_split_for_a_tuple() {
    assert_snapshot!(allocated(
        "b0:
            %at:v1@!v1 = p_start
            %pair:v2 = ds_read_b64 %at
            ds_write_b64 %at, %pair
            p_end",
        Limits::default().vgprs(3)
    ));
}

#[test]
fn sgprs_spill_into_lanes_and_constants_are_rematerialized() {
    assert_snapshot!(allocated(
        "b0:
            %base:s2@!s[0:1] = p_start
            %k:s1 = s_mov_b32 1000
            %a:s4 = s_load_dwordx4 %base, 0
            %b:s8 = s_load_dwordx8 %base, 16
            %x:v1 = image_load undef:v1, %b
            buffer_store_dword %x, undef:v1, %a, %k
            p_end",
        Limits::default().sgprs(14)
    ));
}

#[test]
fn p1_exec_in_a_phi_takes_no_register_and_is_never_spilled() {
    let function = allocated(
        "b0:
            p_jump -> b1
        b1:
            exec = p_linear_phi exec, exec
            %a:s2 = s_load_dwordx2 0
            %b:s2 = s_load_dwordx2 8
            ds_write_b64 %a
            ds_write_b64 %b
            p_branch exec -> b2 b3
        b2:
            p_jump -> b1
        b3:
            p_end",
        Limits::default().sgprs(9),
    );
    assert_eq!((function.resources().sgprs, function.resources().spilled_sgprs), (4, 0));
    assert_snapshot!(function);
}

#[test]
fn more_scalars_than_lanes_go_on_to_scratch() {
    let loads = (0..1700).map(|it| format!("%s{it}:s1 = s_load_dword {it}\n"));
    let stores = (0..1700).map(|it| format!("ds_write_b32 %s{it}\n"));
    let body = format!("b0:\n{}p_end", loads.chain(stores).collect::<String>());
    let resources = allocated(&body, Limits::default().vgprs(24).sgprs(32)).resources();
    assert!(resources.vgprs <= 24 && resources.sgprs <= 32 && resources.scratch_bytes > 0);
}

#[test]
fn an_accumulator_is_coalesced_with_its_loop_phi() {
    assert_snapshot!(allocated(
        "b0:
            %a:v1@!v0, %b:v1@!v1 = p_start
            p_jump -> header
        header:
            %sum:v1 = p_phi 0, %twice
            %once:v1 = v_fma_f32 %a, %a, %sum
            %twice:v1 = v_fma_f32 %b, %b, %once
            p_branch exec -> latch exit
        latch:
            p_jump -> header
        exit:
            ds_write_b32 %a, %twice
            p_end",
        Limits::default()
    ));
}

#[test]
fn collected_values_that_stay_live_are_adjacent() {
    assert_snapshot!(allocated(
        "b0:
            %at:v1@!v0 = p_start
            %y:v1 = v_add_f32 %at, %at
            %x:v1 = v_mul_f32 %at, %at
            %pair:v2 = p_collect %x, %y
            ds_write_b64 %at, %pair
            ds_write_b32 %x, %y
            p_end",
        Limits::default()
    ));
}

/// An `if` whose empty `else` gives a phi a value that stays live.
fn with_empty_else(then: &str, first: &str) -> Function {
    let body = format!(
        "b0:
            %kept:v1@!v0, %input:v1@!v1 = p_start
            scc = s_cmp_eq_u32 0, 1
            p_branch scc -> then else
        then:
            {then}
            p_jump -> merge
        else:
            p_jump -> merge
        merge:
            %either:v1 = p_phi {first}, %kept
            ds_write_b32 %kept, %either
            p_end"
    );
    allocated(&body, Limits::default())
}

#[test]
fn the_phi_move_of_an_empty_else_is_hoisted_unless_it_interferes() {
    let moved = with_empty_else("%new:v1 = v_add_f32 %kept, %kept", "%new");
    let left = with_empty_else("%new:v1 = v_add_f32 %input, %input", "%new");
    let both_empty = with_empty_else("", "7");
    assert_snapshot!(format!("{moved}\n{left}\n{both_empty}"));
}

/// An exact region, which the helper lanes go around.
fn around_exact_region(before: &str, exact: &str, after: &str) -> String {
    format!(
        "b0:
            {before}
            p_logical_end
            p_jump -> helpers | lanes helpers exact
        helpers:
            p_jump -> exact | lanes quads
        exact:
            exec, scc = s_and_b64 exec, vcc
            p_logical_start
            {exact}
            p_jump -> quads
        quads:
            exec, scc = s_wqm_b64 exec
            p_logical_start
            {after}
            p_end"
    )
}

#[test]
fn w8_what_helper_lanes_need_is_spilled_and_reloaded_outside_an_exact_region() {
    let body = around_exact_region(
        "%uv:v1@!v0 = p_start",
        "%big:v3 = ds_read_b96 0\n ds_write_b96 0, %big",
        "%texel:v1 = image_sample %uv",
    );
    assert_snapshot!(allocated(&body, Limits::default().vgprs(3)));
}

#[test]
fn w8_the_checker_refuses_a_move_that_loses_helper_lanes() {
    let result = |before: &str, exact, after| {
        let body = around_exact_region(&format!("%uv:v1@!v0 = p_start\n{before}"), exact, after);
        check(&parse("allocated", &format!("resources vgprs=2\n{body}")))
    };
    let (copy, spill) = ("%uv:v1@v1 = p_copy %uv@v0", "p_spill %uv@v0, 0");
    let sample = "image_sample %uv@v1";
    let reload = "%uv:v1@v1 = p_reload 0\n image_sample %uv@v1";
    for (saving, using) in [(copy, sample), (spill, reload)] {
        result(saving, "", using).unwrap();
        let violation = result("", saving, using).unwrap_err().to_string();
        assert!(violation.contains("not there on every path"), "{violation}");
    }
}

#[test]
fn a_limit_too_low_for_one_instruction_names_it() {
    let mut function = parse("masked", "b0:\n %x:v4 = ds_read_b128 0\n p_end");
    let error = Allocator::new().run(&mut function, Limits::default().vgprs(3)).unwrap_err();
    assert!(matches!(error, Error::LimitTooLow { limit: 3, .. }));
    assert_snapshot!(error, @"a limit of 3 VGPRs is too low for `%0:v4~ = ds_read_b128 0`; raise it");
}

/// A divergent `if` whose `else` reads a vector in `v0` and a scalar in `s2`.
fn with_then(then: &str) -> Function {
    let body = format!(
        "resources vgprs=4 sgprs=8
        b0:
            %v:v1@!v0, %s:s1@!s2 = p_start
            p_skip exec -> then bypass | lanes then else
        then:
            {then}
            p_jump -> else | lanes merge
        bypass:
            p_jump -> else | lanes none
        else:
            ds_write_b32 %v@v0, %s@s2
            p_jump -> merge
        merge:
            p_end"
    );
    parse("allocated", &body)
}

#[test]
fn the_checker_lets_other_lanes_reuse_a_vgpr() {
    check(&with_then("%t:v1@v0 = v_mov_b32 1")).unwrap();
}

#[test]
fn the_checker_refuses_each_kind_of_fault() {
    for (then, message) in [
        ("%t:s1@s2 = s_mov_b32 1", "not there on every path"),
        ("%t:w1@w0 = v_mov_b32 1", "two banks"),
        ("%t:v1@v0 = v_mov_b32 1\n ds_write_b32 %v@v0", "in the place of"),
        ("p_spill %v@v0, 0\n %v:v1@v1 = p_reload 4", "not there"),
        ("p_spill %s@s2, w3, 0\n %s:s1@s3 = p_reload w3, 1", "not there"),
        ("%t:s2@s[3:4] = s_mov_b64 1", "not aligned"),
        ("%t:v1@v4 = v_mov_b32 1", "beyond"),
        ("%t:v1@v1 = v_fmac_f32 1, 1, ^%v@v0", "tied"),
        ("&%t:v1@v0 = v_mov_b32 %v@v0", "early-clobber"),
        ("%t:s2@s[2:3] = v_cmp_eq_u32 %s@s2, %v@v0", "early-clobber"),
        ("p_logical_end\n %v:v1@v1 = p_copy %v@v0", "other lanes"),
    ] {
        let violation = check(&with_then(then)).unwrap_err().to_string();
        assert!(violation.contains(message), "{then}: {violation}");
    }
}
