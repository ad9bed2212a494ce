use lanefold_isa::Target;

use crate::Kernel;

/// Runs `code` with the sources in `v2` to `v4` and `s10` to `s12`, and `0x11112222` in `v1`.
#[track_caller]
fn check(target: Target, code: &str, sources: &[u32], expected: u32) {
    let load = |(index, bits)| {
        format!("s_mov_b32 s{0}, {bits:#x}; v_mov_b32 v{1}, {bits:#x};", 10 + index, 2 + index)
    };
    let loads: String = sources.iter().enumerate().map(load).collect();
    let got =
        Kernel::new(target, &format!("v_mov_b32 v1, 0x11112222; {loads} {code}")).results()[5];
    assert!(got == expected, "{code} of {sources:x?} gave {got:#x}, not {expected:#x}");
}

#[track_caller]
fn check_floats(code: &str, sources: &[f32], expected: f32) {
    let sources: Vec<_> = sources.iter().map(|source| source.to_bits()).collect();
    check(Target::GFX1030, code, &sources, expected.to_bits());
}

#[test]
fn integers() {
    for (code, sources, expected) in [
        ("v_bfe_i32 v1, v2, 4, 8", &[0xf80_u32][..], -8_i32 as u32),
        ("v_bfe_i32 v1, v2, 4, 0", &[!0], 0),
        ("v_add_nc_u32 v1, v2, v3 clamp", &[!0, 5], !0),
        ("v_sub_nc_i32 v1, v2, v3 clamp", &[1 << 31, 5], 1 << 31),
        ("v_mul_hi_i32_i24 v1, v2, v3", &[0x80_0000, 0x7f_ffff], -0x4000_i32 as u32),
        ("v_alignbyte_b32 v1, v2, v3, 5", &[0xaabb_ccdd, 0x1122_3344], 0xdd11_2233),
        ("v_perm_b32 v1, v2, v3, v4", &[0xaabb_ccdd, 0x1122_8344, 0x0c08_0700], 0x00ff_aa44),
        ("v_ffbh_i32 v1, v2", &[0xfff0_0000], 12),
        ("v_ffbh_u32 v1, v2", &[0], !0),
        ("v_sad_u32 v1, v2, 0, 1", &[!4], !3),
        ("v_dot4_i32_i8 v1, v2, v3, 7", &[0xff02_0304, 0x0501_0101], 11),
        ("v_dot2_u32_u16 v1, v2, v2, 7 clamp", &[!0], !0),
        ("v_cvt_pk_i16_i32 v1, v2, v3", &[0x1_0000, 1 << 31], 0x8000_7fff),
    ] {
        check(Target::GFX1030, code, sources, expected);
    }
    let mixed_signs = "v_dot4_i32_iu8 v1, v2, v2, 0 neg_lo:[1,0,0]";
    check(Target::GFX1100, mixed_signs, &[0xff], -255_i32 as u32);
}

#[test]
fn scalar_results_and_scc() {
    for (code, sources, expected, scc) in [
        ("s_add_i32 s20, s10, 1", &[i32::MAX as u32][..], 1 << 31, 1),
        ("s_add_u32 s20, s10, 1", &[i32::MAX as u32], 1 << 31, 0),
        ("s_sub_u32 s20, 0, 1; s_subb_u32 s20, 5, 2", &[], 2, 0),
        ("s_bfe_i32 s20, s10, 0x40008", &[0x900], -7_i32 as u32, 1),
        ("s_min_i32 s20, s10, 3", &[!0], !0, 1),
        ("s_movk_i32 s20, 0xfffe; s_cmpk_lt_u32 s20, 0xffff", &[], !1, 0),
        ("s_wqm_b32 s20, s10", &[0x0120], 0x0ff0, 1),
        ("s_cmp_eq_u32 0, 0; s_mul_i32 s20, s10, 0", &[9], 0, 1),
        ("s_mov_b32 s20, 1; s_bitset1_b32 s20, 33; s_bitcmp0_b32 s20, 1", &[], 3, 0),
        ("s_andn2_saveexec_b64 s[20:21], 15", &[], !0, 0),
    ] {
        let result = format!("{code}; s_cselect_b32 s22, 1, 0; s_mov_b64 exec, -1; v_mov_b32 v1");
        check(Target::GFX1030, &format!("{result}, s20"), sources, expected);
        check(Target::GFX1030, &format!("{result}, s22"), sources, scc);
    }
}

#[test]
fn floats_and_their_modifiers() {
    check_floats("v_fma_f32 v1, -|v2|, v3, 1.0 mul:2", &[-2.0, 3.0], -10.0);
    check_floats("v_mul_f32 v1, v2, v3 clamp", &[f32::NAN, 3.0], 0.0);
    check_floats("v_min_f32 v1, v2, v3", &[0.0, -0.0], -0.0);
    check_floats("v_med3_f32 v1, v2, v3, v4", &[5.0, f32::NAN, 2.0], 2.0);
    check_floats("v_mul_legacy_f32 v1, v2, v3", &[0.0, f32::INFINITY], 0.0);
    check_floats("v_fract_f32 v1, v2", &[-1e-20], 1.0_f32.next_down());
    check_floats("v_sin_f32 v1, v2", &[1000.25], 1.0);
    check_floats("v_cos_f32 v1, v2", &[0.5], -1.0);
    check_floats("v_frexp_mant_f32 v1, v2", &[-12.0], -0.75);
    check(Target::GFX803, "v_sin_f32 v1, v2", &[1000.25_f32.to_bits()], 0);
    for (op_name, expected) in [("id", 3.0), ("sc", 1.0), ("tc", -2.0), ("ma", -8.0)] {
        check_floats(&format!("v_cube{op_name}_f32 v1, v2, v3, v4"), &[1.0, -4.0, 2.0], expected);
    }
}

#[test]
fn the_mode_register_rounds_and_flushes() {
    check_floats("v_add_f32 v1, v2, v3", &[1.0, -1e-20], 1.0);
    check_floats("s_round_mode 3; v_add_f32 v1, v2, v3", &[1.0, -1e-20], 1.0_f32.next_down());
    check_floats("s_round_mode 1; v_add_f32 v1, v2, v3", &[1.0, 1e-20], 1.0_f32.next_up());
    check_floats("v_mul_f32 v1, 0.5, v2", &[f32::MIN_POSITIVE], 0.0);
    check_floats(
        "s_denorm_mode 3; v_mul_f32 v1, 0.5, v2",
        &[f32::MIN_POSITIVE],
        f32::MIN_POSITIVE / 2.0,
    );
    check_floats("s_denorm_mode 3; v_mul_f32 v1, 1.0, v2 mul:2", &[3.0], 3.0);
}

#[test]
fn packing() {
    let floats = |a: f32, b: f32| [a.to_bits(), b.to_bits()];
    check(Target::GFX600, "v_cvt_pkrtz_f16_f32 v1, v2, v3", &floats(1.0009, 1e9), 0x7bff_3c00);
    check(Target::GFX900, "v_cvt_pknorm_i16_f32 v1, v2, v3", &floats(-2.0, 0.5), 0x4000_8001);
    check(Target::GFX900, "v_cvt_pk_u8_f32 v1, v2, 2, v1", &floats(300.0, 0.0), 0x11ff_2222);
}

#[test]
fn halves_of_registers() {
    let (one_two, three_four) = (0x4000_3c00, 0x4400_4200);
    for (target, code, expected) in [
        (Target::GFX803, "v_add_f16 v1, v2, v3", 0x0000_4400),
        (Target::GFX900, "v_add_f16 v1, v2, v3", 0x0000_4400),
        (Target::GFX900, "v_fma_f16 v1, v2, v3, 1.0", 0x1111_4400),
        (Target::GFX1030, "v_add_f16 v1, v2, v3", 0x1111_4400),
        (Target::GFX1030, "v_fma_f16 v1, v2, v3, 0 op_sel:[1,0,0,1]", 0x4600_2222),
        (Target::GFX1100, "v_add_f16 v1.h, v2.h, v3.l", 0x4500_2222),
        (Target::GFX1200, "v_mov_b32 v1, v2; v_swap_b16 v1.l, v3.h", 0x4000_4400),
        (Target::GFX900, "v_pk_add_f16 v1, v2, v3 op_sel:[0,1] neg_hi:[1,0]", 0x4000_4500),
        (Target::GFX900, "v_pk_add_f16 v1, v2, 1.0", 0x4000_4000),
        (
            Target::GFX1030,
            "v_fma_mixhi_f16 v1, -v2, 2.0, v3 op_sel:[1,0,0] op_sel_hi:[1,0,1]",
            0xbc00_2222,
        ),
        (Target::GFX1030, "v_dot2_f32_f16 v1, v2, v3, 1.0", 12.0_f32.to_bits()),
        (
            Target::GFX803,
            "v_mov_b32_sdwa v1, v3 dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_1",
            0x1142_2222,
        ),
        (
            Target::GFX803,
            "v_not_b32_sdwa v1, v3 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:BYTE_3",
            0xffff_bb00,
        ),
    ] {
        check(target, code, &[one_two, three_four], expected);
    }
}

#[test]
fn both_halves_of_a_vopd_instruction_read_first() {
    let code =
        "v_mov_b32 v1, 7; v_mov_b32 v2, v0; v_dual_mov_b32 v1, v2 :: v_dual_add_nc_u32 v2, 1, v1;
        v_lshl_add_u32 v1, v1, 8, v2";
    Kernel::new(Target::GFX1100, code).wave32().expect(|lane| lane << 8 | 8);
}
