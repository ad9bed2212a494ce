//! What is not supported is refused where live code uses it, and only there.

use super::{COMPUTE, FRAGMENT, TestModule};
use crate::{ErrorKind, Options, SpecValue};

/// Checks that `module` compiles while a constant keeps its body dead, and that with the body live
/// its error has `name` in it. Its globals may use what they declare, and its `locals` too.
fn check(module: TestModule<'_>, locals: &str, name: &str) {
    let preamble = &format!("{}\nOpDecorate %is_live SpecId 0", module.preamble);
    let globals = &format!("%is_live = OpSpecConstantFalse %bool\n{}", module.globals);
    let functions = &format!(
        "%callee = OpFunction %void None %procedure
        %start = OpLabel
        {locals}
        %in = OpAccessChain %to_word %data %0 %1
        %word = OpLoad %uint %in
        OpSelectionMerge %done None
        OpBranchConditional %is_live %live %done
        %live = OpLabel
        {}
        OpBranch %done
        %done = OpLabel
        OpReturn
        OpFunctionEnd",
        module.body
    );
    let body = "%nothing = OpFunctionCall %void %callee\nOpReturn";
    let module = TestModule { preamble, globals, body, functions, ..module };
    module.shader();
    let live = Options { spec_values: &[(0, SpecValue::Bool(true))], ..Options::default() };
    let error = module.translate_with(live).expect_err(name);
    assert!(error.kind() == ErrorKind::Unsupported && error.to_string().contains(name), "{error}");
}

#[test]
fn instructions() {
    let preamble = "OpCapability ShaderInvocationReorderNV";
    let body = "OpReorderThreadWithHintNV %word %1";
    check(TestModule { preamble, body, ..COMPUTE }, "", "ShaderInvocationReorderNV");
    let (preamble, body) =
        (r#"%set = OpExtInstImport "OpenCL.std""#, "%y = OpExtInst %uint %set 3");
    check(TestModule { preamble, body, ..COMPUTE }, "", "OpenCL.std");
}

#[test]
fn types_and_what_is_made_of_them() {
    let types = [
        ("OpTypeHitObjectNV", "OpTypeHitObjectNV"),
        ("OpTypeCooperativeMatrixKHR %float %3 %2 %2 %0", "OpTypeCooperativeMatrixKHR"),
        ("OpTypeVector %float 8", "8 components"),
        ("OpTypeInt 4 0", "4-bit"),
    ];
    for (ty, name) in types {
        let globals = &format!(
            "%T = {ty}
            %pair = OpTypeArray %T %2
            %zeros = OpConstantNull %pair
            %to_global = OpTypePointer Private %pair
            %to_local = OpTypePointer Function %pair
            %global = OpVariable %to_global Private %zeros"
        );
        let locals = "%local = OpVariable %to_local Function\n%any = OpUndef %T";
        for body in ["OpStore %global %zeros", "OpCopyMemory %local %local"] {
            check(TestModule { globals, body, ..COMPUTE }, locals, name);
        }
    }
}

#[test]
fn variables() {
    let variables = [
        ("Input", "OpDecorate %v BuiltIn WarpIDNV", "WarpIDNV"),
        ("Output", "OpDecorate %v BuiltIn PrimitiveShadingRateKHR", "PrimitiveShadingRateKHR"),
        ("Input", "OpDecorate %v Location 0\nOpDecorate %v PerViewNV", "PerViewNV"),
        ("TileImageEXT", "", "TileImageEXT"),
    ];
    for (storage, preamble, name) in variables {
        let globals = &format!("%P = OpTypePointer {storage} %uint\n%v = OpVariable %P {storage}");
        let body = "%y = OpLoad %uint %v";
        check(TestModule { interface: "%v", preamble, globals, body, ..FRAGMENT }, "", name);
    }
}

#[test]
fn decorations_of_members_and_results() {
    let preamble = "OpMemberDecorate %S 0 PerTaskNV";
    let (globals, body) = ("%S = OpTypeStruct %uint", "%s = OpCompositeConstruct %S %word");
    check(TestModule { preamble, globals, body, ..COMPUTE }, "", "PerTaskNV");
    let (preamble, body) = ("OpDecorate %y SaturatedConversion", "%y = OpUConvert %uint %word");
    check(TestModule { preamble, body, ..COMPUTE }, "", "SaturatedConversion");
    let (preamble, body) = ("OpDecorate %y FPRoundingMode RTZ", "%y = OpConvertUToF %float %word");
    check(TestModule { preamble, body, ..COMPUTE }, "", "FPRoundingMode");
}

#[test]
fn an_initializer_uses_its_output() {
    let module = TestModule {
        interface: "%v",
        preamble: "OpDecorate %v BuiltIn PrimitiveShadingRateKHR",
        globals: "%P = OpTypePointer Output %uint\n%v = OpVariable %P Output %1",
        ..FRAGMENT
    };
    assert!(module.error().to_string().contains("PrimitiveShadingRateKHR"));
}
