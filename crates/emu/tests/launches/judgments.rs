use std::sync::mpsc;

use lanefold_emu::{Device, Dispatch, Fault, Violation};
use lanefold_isa::Target;

use crate::Kernel;

#[track_caller]
fn expect_fault(kernel: Kernel, expected: &str) -> Fault {
    let fault = kernel.run().expect_err(&kernel.source);
    assert!(fault.to_string().contains(expected), "{}: {fault}", kernel.source);
    fault
}

#[track_caller]
fn check(target: Target, code: &str, expected: &str) -> Fault {
    expect_fault(Kernel::new(target, code), expected)
}

#[test]
fn what_the_launch_does_not_fill_is_garbage() {
    let lds = "v_lshlrev_b32 v2, 2, v0; ds_read_b32 v1, v2; s_waitcnt 0";
    for code in ["s_nop 0", "v_mov_b32 v1, s20", lds, "scratch_load_b32 v1, off, off; s_waitcnt 0"]
    {
        let results = Kernel::new(Target::GFX1100, code).results();
        assert!(results.iter().all(|&word| word > 1000), "{code}: {results:?}");
    }
}

#[test]
fn registers_beyond_the_declared_count() {
    check(Target::GFX900, "v_mov_b32 v16, 0", "v16 is beyond the 16 registers");
    check(Target::GFX1030, "v_lshlrev_b64 v[15:16], 1, v[0:1]", "v[15:16] is beyond");
    check(Target::GFX900, "s_mov_b32 s32, 0", "s32 is beyond the 32 registers");
    check(Target::GFX900, "s_mov_b32 s30, 0; s_mov_b64 vcc, 0", "s30 together with vcc");
    check(Target::GFX1030, "s_mov_b32 m0, 9; v_movrels_b32 v1, v8", "v17 is beyond");
}

#[test]
fn a_fault_names_its_instruction_wave_and_lane() {
    let code = "v_lshlrev_b32 v2, 3, v0; global_store_dword v2, v0, s[4:5] offset:-16";
    check(Target::GFX1030, code, "outside device memory");
    let kernel =
        Kernel { invocations: 128, ..Kernel::new(Target::GFX1030, &code.replace("-16", "-0")) };
    let fault = expect_fault(kernel, "outside device memory");
    assert_eq!((fault.offset(), fault.wave(), fault.lane()), (Some(4), Some(1), Some(0)));
    assert_eq!(fault.instruction(), Some("global_store_dword v2, v0, s[4:5]"));
}

#[test]
fn accesses_outside_their_memory() {
    check(Target::GFX900, "s_load_dword s10, s[4:5], 512", "outside device memory");
    check(Target::GFX1030, "v_mov_b32 v1, 0; ds_write_b32 v1, v0 offset:1024", "1024 bytes of LDS");
    check(Target::GFX803, "v_mov_b32 v1, 0; ds_write_b32 v1, v0 offset:4", "bytes of LDS");
    check(Target::GFX1100, "scratch_store_b32 off, v0, off offset:16", "1024 bytes of scratch");
    check(Target::GFX1030, "scratch_store_dword off, v0, off", "bytes of scratch");
    check(Target::GFX803, "buffer_load_dword v1, off, s[0:3], 0 offset:2", "not a multiple of 4");
}

#[test]
fn a_missing_wait_counts_only_in_shared_lanes_before_gfx11() {
    let code = "s_mov_b64 exec, 15; buffer_load_dword v1, off, s[0:3], 0; s_not_b64 exec, exec; v_mov_b32 v1, 0";
    assert!(Kernel::new(Target::GFX1030, code).run().is_ok());
    check(Target::GFX1030, &code.replace("s_not_b64 exec, exec", "s_mov_b64 exec, 8"), "vmcnt");
    check(Target::GFX1100, code, "v1 is still in use by the instruction at 0x4");
}

#[test]
fn hazards_cross_branches() {
    let code = "v_mov_b32 v1, 0; s_branch far; s_nop 7; far: v_mov_b32_dpp v2, v1 row_mirror";
    check(Target::GFX900, code, "ValuVgprThenDpp");
}

#[test]
fn hazards_that_depend_on_addresses() {
    let code = "s_store_dword s0, s[4:5], 8; s_nop 0; s_load_dword s10, s[4:5], 8";
    check(Target::GFX1010, code, "SmemStoreLoad");
    assert!(Kernel::new(Target::GFX1010, &code.replace("s_nop 0", "s_waitcnt 0")).run().is_ok());
    let code = "s_mov_b32 m0, -1; v_mov_b32 v1, -4; ds_write_b32 v1, v0 offset:8";
    check(Target::GFX600, code, "LdsNegativeBase");
    assert!(Kernel::new(Target::GFX700, code).run().is_ok());
}

#[test]
fn barriers_that_cannot_be_met() {
    let two_waves = |target, code| Kernel { invocations: 128, ..Kernel::new(target, code) };
    let skipped = "v_cmp_gt_u32 vcc, 64, v0; s_cbranch_vccz end; s_barrier; end:";
    assert_eq!(
        expect_fault(two_waves(Target::GFX1030, skipped), "has ended without it").wave(),
        Some(0)
    );
    expect_fault(two_waves(Target::GFX1200, "s_barrier_wait -1"), "without having signalled");
    let no_wait = "v_lshlrev_b32 v2, 2, v0; ds_write_b32 v2, v0; s_barrier; v_xor_b32 v2, 0x100, v2; ds_read_b32 v1, v2";
    expect_fault(two_waves(Target::GFX1030, no_wait), "store in flight");
}

#[test]
fn a_wave_that_never_ends() {
    let mut device = Device::new(Target::GFX600);
    device.set_step_limit(25_000);
    let fault =
        Kernel::new(Target::GFX600, "again: s_branch again").run_on(&mut device).unwrap_err();
    assert!(fault.to_string().contains("after 25000 instructions"), "{fault}");
    assert_eq!(device.steps(), 25_000);
}

#[test]
fn a_program_stays_with_its_device() {
    let program = Device::new(Target::GFX900).load(&Kernel::new(Target::GFX900, "").object());
    let fault = Device::new(Target::GFX600)
        .dispatch(&program.unwrap(), &Dispatch::new([1; 3]).with_user_data(&[0; 6]));
    assert_eq!(fault.unwrap_err().to_string(), "cannot launch: another device loaded this program");
}

#[test]
fn what_cannot_be_executed() {
    let sparse = "v_swmmac_f16_16x16x32_f16 v[0:1], v[8:9], v[12:15], v4";
    check(Target::GFX1200, sparse, "does not implement this instruction");
    check(Target::GFX1030, ".long 0xffffffff", "does not decode");
    check(Target::GFX1030, "s_branch 100", "left its code");
    check(Target::GFX1030, "exp null off, off, off, off done", "cannot export");
    // v_add3_u32 v0, s0, s1, v0, which GFX9's constant bus cannot carry.
    check(Target::GFX900, ".long 0xd1ff0000; .long 0x04000200", "illegal instruction");
}

#[test]
fn a_trace_shows_each_instruction_with_its_exec_mask() {
    let (sender, lines) = mpsc::channel();
    let mut device = Device::new(Target::GFX1030);
    device.set_trace(move |step| sender.send(step.to_string()).unwrap());
    Kernel::new(Target::GFX1030, "s_mov_b32 exec_lo, 5").wave32().run_on(&mut device).unwrap();
    assert_eq!(
        lines.try_iter().collect::<Vec<_>>(),
        [
            "compute wave 0  000000  exec ffffffff  s_mov_b32 exec_lo, 5",
            "compute wave 0  000004  exec 00000005  s_endpgm"
        ]
    );
}

#[test]
fn work_is_limited_over_all_launches() {
    let mut device = Device::new(Target::GFX900);
    device.set_work_limit(1000);
    let kernel = Kernel::new(Target::GFX900, "s_nop 0");
    let program = device.load(&kernel.object()).unwrap();
    device.dispatch(&program, &Dispatch::new([10, 1, 1]).with_user_data(&[0; 6])).unwrap();
    let fault = device
        .dispatch(&program, &Dispatch::new([u32::MAX; 3]).with_user_data(&[0; 6]))
        .unwrap_err();
    assert!(matches!(fault.violation(), Violation::WorkLimit { .. }), "{fault}");
    assert_eq!(device.steps(), 20);
}

#[test]
fn more_nsa_addresses_than_the_first_rdna_takes() {
    // image_sample_d v8, [v0, v2, v4, v6, v1, v3], s[8:15], s[0:3] dmask:1 dim:SQ_RSRC_IMG_2D
    check(Target::GFX1010, ".long 0xf088010c, 0x00020800, 0x01060402, 3", "too many scattered");
}

#[test]
fn a_flat_load_counts_on_the_side_of_lds_only_if_it_goes_there() {
    let load = "flat_load_dword v1, v[2:3]; s_waitcnt vmcnt(0); v_mov_b32 v4, v1";
    let from_memory = format!("v_mov_b32 v2, s4; v_mov_b32 v3, s5; {load}");
    assert!(Kernel::new(Target::GFX900, &from_memory).run().is_ok());
    let aperture = "s_mov_b64 s[10:11], src_shared_base; v_mov_b32 v2, 0; v_mov_b32 v3, s11";
    check(Target::GFX900, &format!("{aperture}; {load}"), "lgkmcnt");
}

#[test]
fn a_wide_multiply_add_over_its_addend_keeps_only_its_low_half() {
    let code = "v_mov_b32 v2, 5; v_mov_b32 v3, 0; v_mad_u64_u32 v[3:4], null, v0, 3, v[2:3]";
    let half = |vgpr| Kernel::new(Target::GFX1100, &format!("{code}; v_mov_b32 v1, {vgpr}"));
    half("v3").expect(|lane| 3 * lane + 5);
    assert!(!half("v4").results().contains(&0));
}

#[test]
fn a_check_finds_what_lies_on_a_path_that_no_wave_takes() {
    let load = "s_load_dword s10, s[4:5], 0";
    let paths = |wait| {
        format!("{load}; s_cbranch_execz 1; s_waitcnt lgkmcnt(0); {wait}; s_mov_b32 s11, s10")
    };
    let check = |code: &str| {
        let kernel = Kernel::new(Target::GFX1030, code);
        kernel.run().unwrap();
        Device::new(Target::GFX1030).load(&kernel.object()).unwrap().check()
    };
    assert_eq!(check(&paths("s_waitcnt lgkmcnt(0)")), Ok(()));
    assert_eq!(check(&paths("s_nop 0")).unwrap_err().instruction(), Some("s_mov_b32 s11, s10"));
    let back_edge = check(&format!("s_mov_b32 s11, s10; {load}; s_cbranch_execz -4"));
    assert_eq!(back_edge.unwrap_err().offset(), Some(0));
}

#[test]
fn an_acquire_does_not_reach_the_scalar_cache() {
    let load = "s_load_dword s10, s[4:5], 0; s_waitcnt lgkmcnt(0)";
    let store = "v_mov_b32 v1, 7; buffer_store_dword v1, off, s[0:3], 0; s_waitcnt_vscnt null, 0";
    let code = |between: &str, policy| {
        format!("{load}; {store}; {between}; s_load_dword s10, s[4:5], 0 {policy}")
    };
    check(Target::GFX1030, &code("buffer_gl0_inv", ""), "StaleScalarCache");
    for code in [code("s_dcache_inv", ""), code("buffer_gl0_inv", "glc dlc")] {
        assert!(Kernel::new(Target::GFX1030, &code).run().is_ok(), "{code}");
    }
}

/// Each of 13 branches leaves another load in flight or not, so the judges come to the end in 8,192
/// states, more than are kept. Only the last iteration uses a load too soon.
#[test]
fn a_path_past_the_kept_states_is_judged_all_the_same() {
    let load =
        |bit| format!("s_bitcmp1_b32 s6, {bit}; s_cbranch_scc0 2; ds_read_b32 v{}, v15;", bit + 1);
    let loads: String = (0..13).map(load).collect();
    let source = |last: u32| {
        format!(
            "s_mov_b32 s6, 0; v_mov_b32 v15, 0; again: {loads}
            s_cmp_eq_u32 s6, 8191; s_cbranch_scc0 1; v_mov_b32 v14, v1; s_waitcnt 0;
            s_add_u32 s6, s6, 1; s_cmp_le_u32 s6, {last}; s_cbranch_scc1 again"
        )
    };
    assert!(Kernel::new(Target::GFX1030, &source(8190)).run().is_ok());
    expect_fault(Kernel::new(Target::GFX1030, &source(8191)), "v1 is still in use");
}

#[test]
fn a_wave_that_passes_the_work_limit_alone_is_named() {
    let mut device = Device::new(Target::GFX900);
    device.set_work_limit(50_000);
    let fault = Kernel::new(Target::GFX900, "s_nop 0; again: s_branch again")
        .run_on(&mut device)
        .unwrap_err();
    assert_eq!((fault.violation(), fault.offset()), (&Violation::WorkLimit(50_000), Some(4)));
}
