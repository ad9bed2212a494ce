use lanefold_isa::Target;

use crate::Kernel;

const OLD: u32 = 999;

/// Runs `code` with `OLD` in `v1`, and lane 2 disabled.
#[track_caller]
fn check(target: Target, code: &str, expected: impl Fn(u32) -> u32) {
    let code =
        format!("v_mov_b32 v1, {OLD}; s_bitset0_b32 exec_lo, 2; s_nop 4; {code}; s_waitcnt 0");
    Kernel::new(target, &code).expect(|lane| if lane == 2 { OLD } else { expected(lane) });
}

#[test]
fn dpp_and_lanes_with_nothing_to_read() {
    let shift = "v_mov_b32_dpp v1, v0 row_shr:1 row_mask:0xf bank_mask:0xf";
    let shifted =
        |invalid| move |lane| if lane % 16 == 0 || lane == 3 { invalid } else { lane - 1 };
    check(Target::GFX803, shift, shifted(OLD));
    check(Target::GFX803, &format!("{shift} bound_ctrl:1"), shifted(0));
    check(
        Target::GFX1030,
        &format!("{shift} fi:1"),
        |lane| if lane % 16 == 0 { OLD } else { lane - 1 },
    );
    let broadcast = "v_mov_b32_dpp v1, v0 row_bcast:15 row_mask:0xa bank_mask:0xf";
    check(Target::GFX900, broadcast, |lane| if lane & 16 == 0 { OLD } else { lane / 16 * 16 - 1 });
    let reverse = "v_mov_b32_dpp v1, v0 dpp8:[7,6,5,4,3,2,1,0]";
    check(Target::GFX1100, reverse, |lane| if lane == 5 { 0 } else { lane ^ 7 });
}

#[test]
fn permutations() {
    let rows = "s_mov_b32 s10, 0x76543210; v_permlanex16_b32 v1, v0, s10, s10";
    check(Target::GFX1030, &format!("{rows} op_sel:[1,0]"), |lane| lane & !8 ^ 16);
    check(Target::GFX1030, rows, |lane| if lane & !8 == 18 { OLD } else { lane & !8 ^ 16 });
    check(Target::GFX1100, "v_permlane64_b32 v1, v0", |lane| lane ^ 32);
    let from_forty = "v_mov_b32 v2, 160; ds_bpermute_b32 v1, v2, v0";
    check(Target::GFX900, from_forty, |_| 40);
    check(Target::GFX1030, from_forty, |lane| lane & 32 | 8);
    check(Target::GFX600, "ds_swizzle_b32 v1, v0 offset:0x41f", |lane| {
        if lane == 3 { 0 } else { lane ^ 1 }
    });
}

#[test]
fn lane_reads_and_writes_ignore_exec() {
    let code = "v_mov_b32 v1, 0; s_mov_b64 exec, 0; v_readlane_b32 s10, v0, 41; v_writelane_b32 v1, s10, 3";
    Kernel::new(Target::GFX1030, code).expect(|lane| if lane == 3 { 41 } else { 0 });
}

#[test]
fn a_comparison_clears_the_bits_of_disabled_lanes() {
    check(Target::GFX1030, "v_cmp_gt_u32 vcc, 5, v0; v_mov_b32 v1, vcc_lo", |_| 0b11011);
    check(
        Target::GFX1030,
        "v_cmpx_gt_u32 5, v0; v_mov_b32 v1, 1",
        |lane| if lane < 5 { 1 } else { OLD },
    );
}

#[test]
fn interpolation_reads_its_quad() {
    let code = "v_cvt_f32_u32 v2, v0; v_mov_b32 v3, 2.0; v_interp_p10_f32 v4, v2, v3, v2;
        v_interp_p2_f32 v4, v2, v3, v4; v_cvt_u32_f32 v1, v4";
    Kernel::new(Target::GFX1100, code).expect(|lane| 5 * (lane & !3) + 6);
}
