//! The rules on launching hold, whoever made the code.

use lanefold_backend::isa::Target;
use lanefold_backend::object::{Abi, PixelInputs, Stage, UserData};
use lanefold_backend::{Backend, MachineShader, Options, Pass};
use lanefold_emu::{Device, Dispatch};

use crate::{compile, shader, with_interface};

const STORE: &str = "global_store_dword %id, %a, %p";

fn refusal(shader: MachineShader) -> String {
    compile(shader).expect_err("it is refused").to_string()
}

#[test]
fn a_register_that_no_launch_fills_is_refused() {
    let stores = shader("gfx1030 wave32", STORE);
    let short = with_interface(&stores, |interface| interface.user_sgprs.truncate(2));
    assert!(refusal(short.clone()).starts_with("p_start takes s2, which no launch"));
    let padded =
        with_interface(&short, |interface| _ = interface.push_user_sgpr(UserData::Padding));
    assert!(refusal(padded).starts_with("p_start takes s2"));

    // Nothing reads `%b`, and a listing needs no launch.
    assert!(compile(with_interface(&stores, |interface| interface.user_sgprs.truncate(3))).is_ok());
    assert!(Backend::new().compile(short, &Options::default().check_launch(false)).is_ok());
}

#[test]
fn a_launch_that_the_chip_cannot_make_is_refused() {
    let stores = shader("gfx1030 wave32", STORE);
    let crowded = with_interface(&stores, |interface| {
        (0..13).for_each(|_| _ = interface.push_user_sgpr(UserData::Padding));
    });
    assert!(refusal(crowded).contains("16 user SGPRs at most"));
    assert!(
        refusal(with_interface(&stores, |it| it.user_sgprs[1].register = 5)).contains("no gaps")
    );
    assert!(refusal(with_interface(&stores, |it| it.abi = Abi::Hsa)).contains("in that order"));

    let pixels = with_interface(&shader("gfx1030 wave32, stage=fragment", ""), |interface| {
        let Stage::Fragment(stage) = &mut interface.stage else { panic!("it has another stage") };
        stage.inputs = PixelInputs::POSITION_X;
    });
    assert!(refusal(pixels).contains("barycentrics"));
    let no_lds = shader("gfx1030 wave32, workgroup_size=1", "ds_write_b32 %id, %id");
    assert!(refusal(no_lds).contains("`lds_bytes` is zero"));
}

/// `%a` is the workgroup's id here, which padding pushes from s2 to s16.
#[test]
fn user_sgprs_are_padded_in_every_form_and_the_workgroup_id_follows() {
    let body = "%at:s1, scc = s_lshl_b32 %a, 2\n global_store_dword %at, %a, %p";
    let structured = with_interface(&shader("gfx1100 wave32", body), |interface| {
        interface.user_sgprs.truncate(2);
        let Stage::Compute(stage) = &mut interface.stage else { panic!("it has another stage") };
        stage.workgroup_id[0] = true;
    });
    let mut forms = vec![structured.clone()];
    let keep = |_: Pass, shader: &MachineShader| forms.push(shader.clone());
    Backend::new().compile_and_watch(structured, &Options::default(), keep).unwrap();

    for shader in forms {
        let compiled = compile(shader).unwrap();
        assert_eq!(compiled.metadata().interface.user_sgpr_count(), 16);
        let mut device = Device::new(Target::GFX1100);
        let program = device.load(compiled.object()).unwrap();
        let ids = device.memory_mut().allocate(12).unwrap();
        let mut user_data = [9; 16];
        user_data[..2].copy_from_slice(&[ids as u32, (ids >> 32) as u32]);
        device.dispatch(&program, &Dispatch::new([3, 1, 1]).with_user_data(&user_data)).unwrap();
        assert_eq!(device.memory().bytes(ids, 12).unwrap(), [0, 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0]);
    }
}

#[test]
fn a_pixel_wave_is_done_exactly_once() {
    const DONE: &str = "exp 0, 0, 0, 0 ; export(enable=15 done)";
    const PIXEL: &str = "gfx1030 wave32, stage=fragment";
    let branch = |condition: &str, then: &str, otherwise: &str| {
        let body = format!(
            "scc = s_cmp_eq_u32 %a, 6\n p_branch {condition} -> b1 b2
             b1: then\n {then}\n p_jump -> b3\n b2: else\n {otherwise}\n p_jump -> b3\n b3: end"
        );
        shader(PIXEL, &body)
    };
    let listing = compile(branch("scc", DONE, DONE)).unwrap().listing();
    assert_eq!(listing.matches("done vm").count(), 2);
    assert!(refusal(branch("scc", DONE, "")).contains("on every path"));
    assert!(refusal(branch("%a", DONE, DONE)).contains("no construct but an `if` on SCC"));
    for late in ["p_discard %a", "exp 0, 0, 0, 0 ; export(target=1 enable=15)"] {
        assert!(refusal(shader(PIXEL, &format!("{DONE}\n{late}"))).contains("after its `done`"));
    }
}
