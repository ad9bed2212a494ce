//! What a target or a stage cannot do is refused with an error.

use lanefold_isel::Options;
use lanefold_object::Abi;

use crate::select;

fn error(hir: &str, configure: fn(&mut Options)) -> String {
    select("gfx900", hir, configure).expect_err("the shader is refused").to_string()
}

#[test]
fn what_belongs_to_another_stage_is_unsupported() {
    for (hir, what) in [
        ("%x = frag_coord(0)", "the built-in FragCoord(0)"),
        ("%x = input 3.0", "an input at location 3"),
        ("%x = sample_position 0 1", "a sample's position"),
    ] {
        assert_eq!(error(hir, |_| {}), format!("{what} is not supported in this shader"));
    }
}

#[test]
fn a_subdword_atomic_is_unsupported() {
    let message = error("%x: b16 = atomic iadd workgroup 0, 1:b16", |_| {});
    assert_eq!(message, "the 16-bit atomic IAdd is not supported in this shader");
}

#[test]
fn a_limit_is_named_with_what_is_needed() {
    let message = error(".shader compute workgroup_size=(64, 32, 1)", |_| {});
    assert_eq!(message, "the shader needs 2048 invocations in a workgroup, and the limit is 1024");
}

#[test]
fn hsa_has_only_compute_shaders() {
    let message = error(".shader vertex", |options| options.abi = Abi::Hsa);
    assert_eq!(message, "the HSA ABI has no graphics shaders; use the Vulkan ABI");
}

#[test]
fn an_integer_gather_at_another_level_is_unsupported_before_gfx9() {
    let hir = "
        .resource combined_image_sampler(2d)
        %image = descriptor resource0 0
        %sampler = descriptor resource0 sampler 0
        %r = image gather(1) 2d integer %image, sampler: %sampler, lod: 1.0, coordinates: 0.5, 0.5
        store workgroup 0, %r";
    let message = select("gfx803", hir, |_| {}).expect_err("it is refused").to_string();
    assert!(message.starts_with("before GFX9, a gather of integers"), "{message}");
    assert!(select("gfx900", hir, |_| {}).is_ok());
}
