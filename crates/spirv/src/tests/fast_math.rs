//! Which rewrites the fast-math modes leave to the optimizer.

use lanefold_hir::{Alu, Op};

use super::{COMPUTE, TestModule};

const ALL: u32 = 0x7_000f;
const NOT_NAN: u32 = 0x1;
const ALLOW_TRANSFORM: u32 = 0x4_0000;

/// Whether `op` is left in a shader that stores `%y`, which `code` computes from the float `%f`.
fn keeps(op: Alu, preamble: &str, mode: u32, code: &str) -> bool {
    let globals = &format!(
        "%half = OpTypeFloat 16
        %zero = OpConstant %float 0.0
        %one = OpConstant %float 1.0
        %mode = OpConstant %uint {mode}"
    );
    let body = &format!(
        "%f = OpBitcast %float %x
        {code}
        %bits = OpBitcast %uint %y
        OpStore %out %bits
        OpReturn"
    );
    let body = TestModule { preamble, globals, body, ..COMPUTE }.shader().body;
    body.values().any(|value| body[value].op == Op::Alu(op))
}

#[test]
fn a_type_without_a_default_has_no_fast_math_flags() {
    let times_zero = |ty, mode| {
        let preamble = format!("OpExecutionModeId %main FPFastMathDefault {ty} %mode");
        keeps(Alu::FMul, &preamble, mode, "%y = OpFMul %float %f %zero")
    };
    assert!(times_zero("%half", ALL));
    assert!(times_zero("%float", ALL & !NOT_NAN));
}

#[test]
fn a_transformation_needs_its_own_flag() {
    let fraction = "%whole = OpExtInst %float %glsl Floor %f\n%y = OpFSub %float %f %whole";
    let defaults = "OpExecutionModeId %main FPFastMathDefault %float %mode
        OpExecutionModeId %main FPFastMathDefault %half %mode";
    for (mode, is_kept) in [(ALL, false), (ALL & !ALLOW_TRANSFORM, true)] {
        assert_eq!(keeps(Alu::FSub, defaults, mode, fraction), is_kept);
        let decoration = format!("OpDecorate %y FPFastMathMode {mode}");
        assert_eq!(keeps(Alu::FSub, &decoration, 0, fraction), is_kept);
        // A decoration overrides the default.
        let both = format!("{defaults}\n{decoration}");
        assert_eq!(keeps(Alu::FSub, &both, mode ^ ALLOW_TRANSFORM, fraction), is_kept);
    }
}

#[test]
fn only_a_clamp_that_makes_zero_of_a_nan_is_a_saturation() {
    let clamp = "%y = OpExtInst %float %glsl NClamp %f %zero %one";
    assert!(keeps(Alu::FSaturate, "", 0, clamp));
    let reversed = "%low = OpExtInst %float %glsl NMin %f %one
        %y = OpExtInst %float %glsl NMax %low %zero";
    assert!(!keeps(Alu::FSaturate, "", 0, reversed));
}
