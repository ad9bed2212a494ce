//! Dispatches of many workgroups give the same on any number of threads.

use lanefold_emu::{Allocation, Device, Dispatch, Fault, Violation};
use lanefold_isa::{Isa, Target, WaveSize};
use lanefold_object::{Abi, ComputeStage, Interface, Stage, Usage, UserData};

const WORKGROUPS: u32 = 200;
const THREADS: [usize; 4] = [1, 2, 3, 8];

/// Keeps a workgroup busy for long enough that more threads start.
const DELAY: &str = "s_movk_i32 s10, 400; delay: s_sub_u32 s10, s10, 1; s_cbranch_scc0 delay";

/// Runs workgroups of one wave, which start with the address of the output in `s[0:1]`, the number
/// of workgroups in `s2` and their id in `s3`. Returns the output.
fn run(source: &str, threads: usize, dispatch: Dispatch) -> Result<Vec<u32>, Fault> {
    let mut stage = ComputeStage::default();
    (stage.workgroup_size, stage.workgroup_id) = (Some([32, 1, 1]), [true, false, false]);
    let mut interface = Interface::new("test", Abi::Vulkan, Stage::Compute(stage));
    interface.push_user_sgpr(UserData::PushConstants);
    interface.push_user_sgpr(UserData::WorkgroupCount(0));
    let isa = Isa::new(Target::GFX1030, WaveSize::Wave32);
    let mut device = Device::new(isa.target());
    device.set_threads(threads.try_into().unwrap());
    device.set_step_limit(100_000);
    let program = device.load(&crate::assemble(isa, source, interface, Usage::new(8, 16, 0)))?;
    let output = Allocation::new(device.memory(), 4 * (WORKGROUPS as usize + 1))?;
    let user_data = [output.address() as u32, (output.address() >> 32) as u32, WORKGROUPS];
    device.dispatch(&program, &dispatch.with_user_data(&user_data))?;
    let bytes = device.memory().bytes(output.address(), output.size())?;
    Ok(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
}

/// The outcome that every number of threads gives.
#[track_caller]
fn outcome(source: &str) -> Result<Vec<u32>, Fault> {
    let [one, others @ ..] = THREADS.map(|it| run(source, it, Dispatch::new([WORKGROUPS, 1, 1])));
    others.iter().for_each(|other| assert_eq!(other, &one));
    one
}

#[test]
fn atomics_of_all_threads_count() {
    let source =
        "v_and_b32 v1, 1, v0; v_lshlrev_b32 v1, 2, v1; v_mov_b32 v2, 1; s_movk_i32 s10, 99;
        again: global_atomic_add v1, v2, s[0:1]; s_sub_u32 s10, s10, 1; s_cbranch_scc0 again";
    assert_eq!(outcome(source).unwrap()[..3], [1600 * WORKGROUPS, 1600 * WORKGROUPS, 0]);
}

#[test]
fn neighbouring_bytes_survive_each_other() {
    let source = format!("{DELAY}; v_mov_b32 v1, s3; global_store_byte v1, v1, s[0:1]");
    let bytes = outcome(&source).unwrap().into_iter().flat_map(u32::to_le_bytes);
    assert!(bytes.take(WORKGROUPS as usize).eq(0..WORKGROUPS as u8));
}

#[test]
fn garbage_follows_from_the_wave_alone() {
    let source = format!("{DELAY}; v_lshlrev_b32 v1, 2, s3; global_store_dword v1, v7, s[0:1]");
    let output = outcome(&source).unwrap();
    assert_ne!(output[0], output[1]);
}

#[test]
fn a_workgroup_may_spin_on_the_one_before() {
    let source = format!(
        "v_lshlrev_b32 v1, 2, s3; v_mov_b32 v2, 0; s_cmp_eq_u32 s3, 0; s_cbranch_scc1 go;
        spin: global_load_dword v2, v1, s[0:1] glc dlc; s_waitcnt 0;
        v_cmp_eq_u32 vcc_lo, 0, v2; s_cbranch_vccnz spin;
        go: {DELAY}; v_add_nc_u32 v2, 1, v2; global_store_dword v1, v2, s[0:1] offset:4"
    );
    assert!(outcome(&source).unwrap().into_iter().eq(0..=WORKGROUPS));
}

/// Spinning through the work of the one before would take each workgroup past its limit.
#[test]
fn waiting_for_another_workgroup_takes_few_steps() {
    let source = "v_lshlrev_b32 v1, 2, s3; v_mov_b32 v2, 0; s_cmp_eq_u32 s3, 0; s_cbranch_scc1 go;
        s_cmp_gt_u32 s3, 5; s_cbranch_scc1 done;
        spin: global_load_dword v2, v1, s[0:1] glc dlc; s_waitcnt 0;
        v_cmp_eq_u32 vcc_lo, 0, v2; s_cbranch_vccnz spin;
        go: s_movk_i32 s10, 30000; work: v_sqrt_f32 v3, v0; s_sub_u32 s10, s10, 1; s_cbranch_scc0 work;
        v_add_nc_u32 v2, 1, v2; global_store_dword v1, v2, s[0:1] offset:4; done:";
    assert_eq!(outcome(source).unwrap()[..8], [0, 1, 2, 3, 4, 5, 6, 0]);
}

#[test]
fn an_endless_spin_is_reported() {
    let source = "v_mov_b32 v1, 0; spin: global_load_dword v2, v1, s[0:1] glc dlc; s_waitcnt 0; s_branch spin";
    let fault = outcome(source).unwrap_err();
    assert_eq!((fault.violation(), fault.wave()), (&Violation::StepLimit(100_000), Some(0)));
}

#[test]
fn an_endless_loop_is_reported_before_the_faults_of_later_workgroups() {
    let source = format!(
        "{DELAY}; s_cmp_lt_u32 s3, 150; s_cbranch_scc1 done; s_cmp_eq_u32 s3, 150;
        again: s_cbranch_scc1 again; s_trap 2; done:"
    );
    let fault = outcome(&source).unwrap_err();
    assert_eq!((fault.violation(), fault.wave()), (&Violation::StepLimit(100_000), Some(150)));
}

#[test]
fn an_endless_loop_in_every_workgroup_is_the_first_ones() {
    let fault = outcome("again: s_branch again").unwrap_err();
    assert_eq!((fault.violation(), fault.wave()), (&Violation::StepLimit(100_000), Some(0)));
}

#[test]
fn ids_count_from_the_first_workgroup() {
    let source = "v_mov_b32 v1, 0; v_mov_b32 v2, s3; global_atomic_umax v1, v2, s[0:1]";
    let dispatch = Dispatch::new([WORKGROUPS, 1, 1]).with_first_workgroup([1000, 0, 0]);
    assert_eq!(run(source, 2, dispatch).unwrap()[0], 1000 + WORKGROUPS - 1);
}

#[test]
fn user_data_must_give_the_true_count() {
    let fault = run("", 1, Dispatch::new([3, 1, 1])).unwrap_err();
    assert_eq!(
        fault.to_string(),
        "cannot launch: the user data in s2 is not the workgroup count, 3"
    );
}
