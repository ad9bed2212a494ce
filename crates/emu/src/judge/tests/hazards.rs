use lanefold_isa::{Target, WaveSize};

use super::{check, check_at};

/// Checks that a pair needs exactly `states` wait states.
#[track_caller]
fn check_wait_states(target: Target, name: &str, first: &str, states: usize, second: &str) {
    let too_few = "-s_nop 0; ".repeat(states - 1);
    check(target, name, &format!("{first}; {too_few}+s_nop {}; {second}", states - 1));
}

#[test]
fn wait_states_before_gfx10() {
    let (to_sgpr, to_m0) = ("v_readfirstlane_b32 s4, v0", "s_mov_b32 m0, 0");
    let dpp = "v_mov_b32_dpp v2, v1 row_shr:1 row_mask:0xf bank_mask:0xf";
    let set_mode = "s_setreg_b32 hwreg(HW_REG_MODE), s0";
    for (name, first, states, second) in [
        ("ValuSgprThenVmem", to_sgpr, 5, "buffer_load_dword v1, off, s[0:3], s4"),
        ("ValuSgprThenLaneSelect", to_sgpr, 4, "v_readlane_b32 s5, v0, s4"),
        ("ValuSgprThenLaneSelect", to_sgpr, 4, "v_writelane_b32 v0, 1, s4"),
        ("ValuVccThenDivFmas", "v_cmp_eq_u32 vcc, 0, v0", 4, "v_div_fmas_f32 v0, v1, v2, v3"),
        ("ValuExecThenDpp", "v_cmpx_eq_u32 vcc, 0, v0", 5, dpp),
        ("ValuVgprThenDpp", "v_mov_b32 v1, 0", 2, dpp),
        ("SetregThenGetreg", set_mode, 2, "s_getreg_b32 s1, hwreg(HW_REG_MODE)"),
        ("VskipThenVector", set_mode, 2, "v_mov_b32 v0, 0"),
        ("SaluM0ThenMessage", to_m0, 1, "s_sendmsg sendmsg(MSG_INTERRUPT)"),
        ("SaluM0ThenMessage", to_m0, 1, "ds_write_b32 v0, v1 gds"),
        ("SaluM0ThenRead", to_m0, 1, "v_interp_p1_f32 v2, v0, attr0.x"),
        ("SaluM0ThenRead", to_m0, 1, "s_movrels_b32 s0, s1"),
        ("WideStoreThenOverwrite", "global_store_dwordx3 v0, v[1:3], s[0:1]", 1, "v_mov_b32 v3, 0"),
        ("SmemClauseWithStore", "s_store_dword s4, s[0:1], 0", 1, "s_load_dword s5, s[0:1], 4"),
    ] {
        check_wait_states(Target::GFX900, name, first, states, second);
    }
}

#[test]
fn the_first_two_generations() {
    for (name, first, states, second) in [
        ("SgprThenSmem", "v_readfirstlane_b32 s0, v0", 4, "s_load_dword s4, s[0:1], 0"),
        ("SgprThenSmem", "s_mov_b32 s2, 16", 4, "s_buffer_load_dword s4, s[0:3], 0"),
        ("InterpThenReadLane", "v_interp_p2_f32 v2, v1, attr0.x", 1, "v_readfirstlane_b32 s0, v2"),
    ] {
        check_wait_states(Target::GFX600, name, first, states, second);
    }
    let case = "s_load_dword s4, s[0:1], 0; v_cmp_eq_u32 vcc, 0, v0; s_waitcnt lgkmcnt(0);
        +s_mov_b64 vcc, vcc; s_cbranch_vccz 1";
    check(Target::GFX700, "VcczCorruption", case);
    let case = "-v_interp_p1_f32 v0, v0, attr0.x; +v_interp_p1_f32 v2, v0, attr0.x";
    check(Target::from_name("gfx703").unwrap(), "SixteenBankLds", case);
}

const NSA: &str = "image_sample v8, [v0, v2], s[8:15], s[0:3] dmask:1 dim:SQ_RSRC_IMG_2D";
const LONG_NSA: &str =
    "image_sample_d v8, [v0, v2, v4, v6, v1, v3], s[8:15], s[0:3] dmask:1 dim:SQ_RSRC_IMG_2D";

#[test]
fn the_first_rdna() {
    let store = "global_store_dword v0, v1, s[0:1]";
    let cmpx = "v_cmpx_eq_u32 0, v0";
    for (name, case) in [
        ("VMEMtoScalarWrite", format!("{store}; +v_nop; s_mov_b32 s0, 0")),
        ("VMEMtoScalarWrite", format!("{store}; +v_nop; s_and_saveexec_b64 s[4:5], vcc")),
        (
            "VMEMtoScalarWrite",
            "ds_write_b32 v0, v1; +s_waitcnt_depctr 0xffe3; s_mov_b64 exec, -1".into(),
        ),
        (
            "SMEMtoVectorWrite",
            "s_load_dword s4, s[0:1], 0; +s_mov_b32 null, 0; v_readfirstlane_b32 s0, v0".into(),
        ),
        ("VcmpxExecWAR", format!("s_mov_b64 s[0:1], exec; +s_waitcnt_depctr 0xfffe; {cmpx}")),
        (
            "LdsBranchVmemWAR",
            format!("ds_write_b32 v0, v1; s_branch 0; +s_waitcnt_vscnt null, 0; {store}"),
        ),
        ("LdsBranchVmemWAR", format!("{store}; -s_cbranch_scc0 0; ds_write_b32 v0, v1")),
        ("NsaCannotFollowWritelane", format!("v_writelane_b32 v9, s0, 0; +s_nop 0; {NSA}")),
        ("NSAClause", format!("-s_clause 1; global_load_dword v9, v0, s[0:1]; {NSA}")),
        ("Offset3f", "-s_cbranch_scc0 63; +s_cbranch_scc0 64".into()),
        ("InstFwdPrefetch", "-s_inst_prefetch 1".into()),
        (
            "VcmpxPermlane",
            format!("{cmpx}; v_nop; +v_mov_b32 v1, v1; v_permlane16_b32 v1, v1, s0, s1"),
        ),
    ] {
        check(Target::GFX1010, name, &case);
    }
    check(Target::GFX1010, "FlatSegmentOffset", "-flat_load_dword v2, v[0:1] offset:4");
}

#[test]
fn both_halves_of_gfx10() {
    let target = Target::GFX1030;
    check_wait_states(target, "ExecBeforeNsa", "s_mov_b64 exec, -1", 1, LONG_NSA);
    let atomic = "global_atomic_fmax v0, v1, s[0:1]";
    check_wait_states(target, "FPAtomicToDenormMode", atomic, 3, "s_denorm_mode 3");
    let case = "-v_cmp_eq_u32 s[0:1], s0, v0; +v_cmp_eq_u32 s[2:3], s0, v0;
        v_add_co_ci_u32 v0, s[4:5], v1, v2, s[4:5]";
    check(target, "MaskResultOverlap", case);
    let case =
        "-scratch_load_dword v1, v0, off offset:-2; +scratch_load_dword v1, v0, off offset:-4";
    check(target, "NegativeScratchOffset", case);
}

#[test]
fn rdna3() {
    let drain = "+s_waitcnt_depctr 0x0fff";
    let others = |count: usize| "v_mov_b32 v9, 0; ".repeat(count);
    let select = "v_cndmask_b32 v0, v1, v2, s[4:5]";
    for (name, case) in [
        ("VcmpxPermlane", "v_cmpx_eq_u32 0, v0; v_nop; +v_mov_b32 v1, v1; v_permlane64_b32 v1, v1".into()),
        ("VALUTransUse", format!("v_rcp_f32 v1, v0; {drain}; v_add_f32 v2, v1, v1")),
        ("VALUTransUse", format!("v_rcp_f32 v1, v0; {}+v_nop; v_mov_b32 v2, v1", others(5))),
        ("VALUTransUse", "v_rcp_f32 v1, v0; v_exp_f32 v3, v0; +v_log_f32 v4, v0; v_mov_b32 v2, v1".into()),
        (
            "VALUPartialForwarding",
            format!("v_mov_b32 v0, 0; {}s_not_b64 exec, exec; v_mov_b32 v1, 0; {}{drain}; v_add_f32 v2, v0, v1", others(2), others(4)),
        ),
        (
            "VALUPartialForwarding",
            format!("v_mov_b32 v0, 0; {}+v_nop; s_not_b64 exec, exec; v_mov_b32 v1, 0; v_add_f32 v2, v0, v1", others(2)),
        ),
        ("VALUMaskWrite", format!("{select}; s_mov_b32 s4, 0; +s_waitcnt_depctr 0xfffe; s_mov_b32 s6, s4")),
        ("VALUMaskWrite", format!("{select}; v_mov_b32 v3, s9; s_mov_b32 s4, 0; +s_waitcnt_depctr 0xfffe; v_mov_b32 v3, s4")),
        ("VALUMaskWrite", format!("{select}; s_mov_b32 s4, 0; s_load_b32 s9, s[0:1]; +s_waitcnt_depctr 0xfffe; v_mov_b32 v3, s4")),
        ("MixedClause", "s_clause 1; global_store_b32 v0, v1, s[0:1]; +buffer_store_b32 v0, off, s[0:3], 0; global_atomic_add_u32 v0, v1, s[0:1]".into()),
        ("LongClause", "-s_clause 32; +s_clause 31".into()),
        ("VALUMaskWrite", format!("{select}; v_cmp_eq_u32 s[4:5], 0, v0; +s_waitcnt_depctr 0xf1ff; {select}")),
        (
            "LdsDirectVALU",
            "v_mov_b32 v1, v2; v_nop; -lds_param_load v2, attr0.x wait_vdst:2; +lds_param_load v2, attr0.x wait_vdst:1".into(),
        ),
        ("LdsDirectVMEM", "ds_store_b32 v0, v2; +s_waitcnt_depctr 0xffe3; lds_param_load v2, attr0.x".into()),
        ("MADIntraFwd", "-v_mad_u64_u32 v[0:1], null, v0, v2, 0; +v_mad_u64_u32 v[4:5], null, v0, v2, 0".into()),
        ("StoreBeforePosition", "buffer_store_b32 v0, off, s[0:3], 0; +s_waitcnt_vscnt null, 0; exp pos0 v0, v0, v0, v0 done".into()),
    ] {
        check(Target::GFX1100, name, &case);
    }
}

#[test]
fn releasing_vector_registers() {
    let release = "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)";
    check(Target::GFX1100, "VgprRelease", &format!("+s_nop 0; {release}"));
    let case = format!("scratch_store_b32 off, v0, off; +s_wait_storecnt 0; s_nop 0; {release}");
    check(Target::GFX1200, "VgprRelease", &case);
    check(Target::GFX1100, "released", &format!("s_nop 0; {release}; -v_mov_b32 v0, 0"));
}

#[test]
fn export_priority() {
    let sequence = [
        "s_setprio 2",
        "exp mrt0 v0, v0, v0, v0",
        "s_setprio 0",
        "s_waitcnt_expcnt null, 0",
        "s_nop 0",
        "s_nop 0",
        "s_setprio 2",
    ];
    for left_out in [0, 2, 3, 4] {
        let mut lines = sequence.map(String::from);
        lines[left_out].insert(0, '+');
        check(Target::GFX1150, "RequiredExportPriority", &lines.join(";"));
    }
}

#[test]
fn rdna4() {
    let others = "s_mov_b32 s9, 0; ".repeat(20);
    for case in [
        "v_mov_b32 v0, s4; s_mov_b32 s5, 0; +s_wait_alu 0xfffe; s_mov_b32 s6, s5",
        "-v_mov_b32 v0, s4; s_mov_b32 s4, 0; v_mov_b32 v0, s4",
        &format!("v_mov_b32 v0, s4; s_mov_b32 s4, 0; {others}+s_wait_alu 0xfffe; s_mov_b32 s6, s4"),
        "v_mov_b32 v0, s4; s_mov_b32 s4, 0; -global_store_b32 v0, v1, s[0:1]; +buffer_store_b32 v0, off, s[0:3], null; s_mov_b32 s6, s4",
        "v_mov_b32 v0, s4; v_readfirstlane_b32 s4, v1; +s_wait_alu 0xf1ff; v_mov_b32 v0, s4",
        "v_mov_b32 v0, vcc_lo; v_cmp_eq_u32 vcc_lo, 0, v1; +s_wait_alu 0xfffd; v_cndmask_b32 v0, v1, v2, vcc_lo",
    ] {
        check_at(Target::GFX1200, WaveSize::Wave32, "VALUReadSGPR", case);
    }
    let case = "ds_store_b32 v0, v2; -ds_param_load v2, attr0.x wait_vm_vsrc:1; +ds_param_load v2, attr0.x wait_vm_vsrc:0";
    check(Target::GFX1200, "LdsDirectVMEM", case);
}
