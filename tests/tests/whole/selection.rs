//! Which instructions are selected. The scripts that are compiled here check the results too.

use lanefold::{Compiler, Options, Pass, Target};

/// The machine IR, fresh from selection, of the first WGSL shader in a script.
fn select(script: &str, options: Options) -> String {
    let text = crate::read(format!("tests/shaders/{script}.amber"));
    let (_, rest) = text.split_once("WGSL\n").unwrap();
    let (source, _) = rest.split_once("\nEND").unwrap();
    let words = lanefold_cli::source::wgsl::translate(source, script.as_ref()).unwrap();
    let mut selected = String::new();
    let watch = |pass, ir: &dyn std::fmt::Display| {
        if pass == Pass::Isel {
            selected = ir.to_string();
        }
    };
    Compiler::new().compile_and_watch(&words, &options, watch).unwrap();
    selected
}

#[track_caller]
fn check(script: &str, options: Options, counts: &[(&str, usize)]) {
    let selected = select(script, options);
    for &(text, count) in counts {
        assert_eq!(selected.matches(text).count(), count, "of `{text}` in\n{selected}");
    }
}

#[test]
fn halves_share_instructions_and_registers() {
    let packed = [("v_pk_fma_f16", 3), ("v_pk_max_f16", 2), ("v_fma_mixhi_f16", 2)];
    check("cs_half_pairs", Options::new(Target::GFX1030), &packed);
    check("cs_half_pairs", Options::new(Target::GFX803), &[("v_pk_", 0), ("preserve", 4)]);
}

#[test]
fn lds_accesses_are_joined_near_and_far() {
    let pairs = [("ds_write2_b32", 1), ("ds_write2st64_b32", 1), ("ds_read2st64_b32", 1)];
    check("cs_lds_pairs", Options::new(Target::GFX1030), &pairs);
    check("cs_lds_pairs", Options::new(Target::GFX600), &[("ds_read2", 0), ("ds_write2", 0)]);
}

#[test]
fn texels_that_are_narrowed_arrive_as_halves() {
    check("cs_half_texels", Options::new(Target::GFX1030), &[("d16", 2)]);
    check("cs_half_texels", Options::new(Target::GFX900), &[("d16", 1)]);
}

#[test]
fn only_descriptors_that_differ_by_lane_get_a_loop() {
    check("cs_descriptors_by_lane", Options::new(Target::GFX1030), &[("v_readfirstlane_b32", 3)]);
}

#[test]
fn e11_uniform_stores_use_the_scalar_unit_on_request() {
    let stores = |target, asked, count| {
        let options = Options::new(target).scalar_stores(asked);
        check("rows/e11_scalar_stores", options, &[("s_buffer_store_dword", count)]);
    };
    stores(Target::GFX803, true, 2);
    stores(Target::GFX900, true, 2);
    stores(Target::GFX900, false, 0);
    stores(Target::GFX1030, true, 0);

    let selected =
        select("rows/e11_scalar_stores", Options::new(Target::GFX900).scalar_stores(true));
    insta::assert_snapshot!(selected.split("//!").next().unwrap());
}

#[test]
fn an_accelerator_takes_compute_shaders_as_kernels_and_refuses_others() {
    let compile =
        |name| Compiler::new().compile(&crate::sample(name), &Options::new(Target::GFX942));
    assert_eq!(compile("collatz").unwrap().metadata().interface.abi, lanefold::Abi::Hsa);
    let error = compile("leaves").unwrap_err().to_string();
    assert!(error.contains("gfx942 is an accelerator, which has no graphics shaders"), "{error}");
}
