//! What errors say.

use insta::assert_snapshot;

use super::{COMPUTE, TestModule};
use crate::Options;

#[test]
fn unsupported_features_are_named() {
    let preambles = [
        "OpCapability Kernel",
        "OpCapability 999999",
        "OpMemoryModel Physical64 OpenCL",
        "OpExecutionMode %main VecTypeHint 0",
    ];
    let others = [
        TestModule { stage: "MeshNV", ..COMPUTE },
        TestModule {
            globals: "%wide = OpTypeInt 128 0",
            body: "%y = OpUConvert %wide %x\nOpReturn",
            ..COMPUTE
        },
        TestModule {
            preamble: "OpCapability ShaderInvocationReorderNV",
            body: "OpReorderThreadWithHintNV %x %1\nOpReturn",
            ..COMPUTE
        },
        TestModule { body: "OpEmitVertex\nOpReturn", ..COMPUTE },
        TestModule { body: "OpBeginInvocationInterlockEXT\nOpReturn", ..COMPUTE },
    ];
    let modules = preambles.map(|preamble| TestModule { preamble, ..COMPUTE }).into_iter();
    assert_snapshot!(messages(modules.chain(others)));
}

#[test]
fn broken_rules_are_explained() {
    let bodies = [
        "%sum = OpFAdd %float %x %x\nOpReturn",
        "%sum = OpIAdd %uint %x\nOpReturn",
        "%sum = OpIAdd %uint %x %missing\nOpReturn",
        "%x = OpIAdd %uint %1 %1\nOpReturn",
        "%root = OpExtInst %uint %glsl Sqrt %x\nOpReturn",
        "%nothing = OpFunctionCall %void %main\nOpReturn",
        "OpStore %out %x",
        "OpKill",
        "OpBranch %entry",
        // Two blocks that branch into each other.
        "%c = OpIEqual %bool %x %0
        OpBranchConditional %c %left %right
        %left = OpLabel
        OpBranch %right
        %right = OpLabel
        OpBranch %left",
        // A value that only one branch defines.
        "%c = OpIEqual %bool %x %0
        OpSelectionMerge %done None
        OpBranchConditional %c %side %done
        %side = OpLabel
        %y = OpIAdd %uint %x %1
        OpBranch %done
        %done = OpLabel
        OpStore %out %y
        OpReturn",
    ];
    assert_snapshot!(messages(bodies.map(|body| TestModule { body, ..COMPUTE })));
}

#[test]
fn an_error_points_at_its_word_and_its_source_line() {
    let body = "OpLine %file 7 0\nOpKill";
    let module = TestModule { preamble: r#"%file = OpString "a.comp""#, body, ..COMPUTE };
    let error = module.error();
    assert!(error.to_string().starts_with("a.comp:7: OpKill at word "), "{error}");
    assert_eq!(module.words()[error.word_offset().unwrap()], 1 << 16 | spirv::Op::Kill as u32);
}

#[test]
fn initializers_that_cannot_be_are_refused() {
    let message =
        |preamble, globals| TestModule { preamble, globals, ..COMPUTE }.error().to_string();
    let own = "%private = OpTypePointer Private %uint\n%a = OpVariable %private Private %a";
    assert!(message("", own).contains("OpVariable"));
    let later = format!("{} %b\n%b = OpVariable %private Private %1", own.trim_end_matches("%a"));
    assert!(message("", &later).contains("before that is declared"));
}

#[test]
fn a_bad_header_is_refused() {
    let message = |words: &[u32]| {
        crate::translate(words, &Options::default()).unwrap_err().message().to_owned()
    };
    assert_eq!(message(&[]), "the input does not start with a SPIR-V header");
    assert_eq!(message(&[spirv::MAGIC_NUMBER, 0x1_0700, 0, 1, 0]), "SPIR-V 1.7 is not supported");
    assert_eq!(message(&[spirv::MAGIC_NUMBER, 0x1_0000, 0, 1, 0]), "the module has no entry point");
    assert_eq!(message(&[spirv::MAGIC_NUMBER, 0x1_0000, 0, 1, 0, 0]), "its word count is zero");
}

fn messages<'a>(modules: impl IntoIterator<Item = TestModule<'a>>) -> String {
    let errors = modules.into_iter().map(TestModule::error);
    errors.map(|error| format!("{:?}: {error}\n", error.kind())).collect()
}

#[test]
fn an_address_cannot_stand_for_a_row_major_column() {
    let module = TestModule {
        preamble: "OpMemberDecorate %Holder 0 Offset 0
            OpMemberDecorate %Holder 0 RowMajor
            OpMemberDecorate %Holder 0 MatrixStride 8",
        globals: "%mat2 = OpTypeMatrix %vec2 2
            %Holder = OpTypeStruct %mat2
            %to_holder = OpTypePointer PhysicalStorageBuffer %Holder
            %to_column = OpTypePointer PhysicalStorageBuffer %vec2",
        body: "%holder = OpConvertUToPtr %to_holder %x
            %left = OpAccessChain %to_column %holder %0 %0
            %right = OpAccessChain %to_column %holder %0 %1
            %is_left = OpIEqual %bool %x %0
            %column = OpSelect %to_column %is_left %left %right
            OpReturn",
        ..COMPUTE
    };
    assert!(module.error().to_string().contains("row-major"));
}
