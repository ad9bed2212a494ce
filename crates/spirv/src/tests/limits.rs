//! Modules at and beyond the limits.

use super::{COMPUTE, TestModule};
use crate::{ErrorKind, limits};

fn assert_too_large(module: TestModule<'_>, reason: &str) {
    let error = module.error();
    assert!(error.kind() == ErrorKind::TooLarge && error.message().contains(reason), "{error}");
}

/// `count` pieces of text, each made from its number and the next.
fn repeat(count: usize, piece: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|number| piece(number, number + 1) + "\n").collect()
}

fn nested_ifs(depth: usize) -> String {
    let open = repeat(depth, |this, next| {
        format!(
            "%in{this} = OpLabel
            %old{this} = OpAtomicIIncrement %uint %out %1 %0
            %c{this} = OpIEqual %bool %old{this} %x
            OpSelectionMerge %end{next} None
            OpBranchConditional %c{this} %in{next} %end{next}"
        )
    });
    let close = repeat(depth, |this, next| format!("%end{next} = OpLabel\nOpBranch %end{this}"));
    format!(
        "OpBranch %in0\n{open}%in{depth} = OpLabel\nOpBranch %end{depth}
        {close}%end0 = OpLabel\nOpReturn"
    )
}

#[test]
fn nesting_needs_no_machine_stack_up_to_its_limit() {
    const SPIRV_LIMIT: usize = 1023;
    let shader = TestModule { body: &nested_ifs(SPIRV_LIMIT), ..COMPUTE }.shader();
    assert!(shader.body.len() > 4 * SPIRV_LIMIT);
    assert_too_large(TestModule { body: &nested_ifs(limits::NESTING), ..COMPUTE }, "nested");
}

#[test]
fn calls_that_double_at_each_level_are_stopped() {
    const LEVELS: usize = 60;
    let doubling = repeat(LEVELS, |this, next| {
        format!(
            "%f{this} = OpFunction %void None %procedure
            %start{this} = OpLabel
            %a{this} = OpFunctionCall %void %f{next}
            %b{this} = OpFunctionCall %void %f{next}
            OpReturn
            OpFunctionEnd"
        )
    });
    let functions = &format!(
        "{doubling}%f{LEVELS} = OpFunction %void None %procedure
        %last = OpLabel
        %changed = OpCompositeInsert %Table %1 %table 0
        OpReturn
        OpFunctionEnd"
    );
    let body = "%nothing = OpFunctionCall %void %f0\nOpReturn";
    let globals = "%many = OpConstant %uint 1000
        %Table = OpTypeArray %uint %many
        %table = OpConstantNull %Table";
    assert_too_large(TestModule { globals, body, functions, ..COMPUTE }, "every call inlined");
}

#[test]
fn phis_of_many_variables_at_many_exits_are_stopped() {
    const CASES: usize = 3000;
    let variables = repeat(CASES, |this, _| format!("%v{this} = OpVariable %to_local Function"));
    let targets = repeat(CASES, |this, _| format!("{this} %case{this}")).replace('\n', " ");
    let cases = repeat(CASES, |this, _| {
        format!("%case{this} = OpLabel\nOpStore %v{this} %x\nOpBranch %done")
    });
    let body = &format!(
        "{variables}OpSelectionMerge %done None
        OpSwitch %x %done {targets}
        {cases}%done = OpLabel
        OpReturn"
    );
    let globals = "%to_local = OpTypePointer Function %uint";
    assert_too_large(TestModule { globals, body, ..COMPUTE }, "steps");
}

#[test]
fn operations_that_expand_count_for_more() {
    let divisions = repeat(5000, |this, next| format!("%q{next} = OpUDiv %ulong %q0 %q{this}"));
    let body = &format!(
        "%q0 = OpUConvert %ulong %x
        {divisions}%low = OpUConvert %uint %q5000
        OpStore %out %low
        OpReturn"
    );
    let globals = "%ulong = OpTypeInt 64 0";
    assert_too_large(TestModule { globals, body, ..COMPUTE }, "would take over");
}

#[test]
fn huge_types_are_stopped_before_they_are_made() {
    let array = "%many = OpConstant %uint 4000000000\n%Huge = OpTypeArray %vec4 %many";
    let globals = &format!("{array}\n%zeros = OpConstantNull %Huge");
    assert_too_large(TestModule { globals, ..COMPUTE }, "scalars");

    let globals = &format!("{array}\n%to_huge = OpTypePointer Function %Huge");
    let body = "%local = OpVariable %to_huge Function\nOpReturn";
    assert_too_large(TestModule { globals, body, ..COMPUTE }, "bytes");

    let depth = limits::TYPE_DEPTH as usize + 1;
    let nested = repeat(depth, |this, next| format!("%s{next} = OpTypeStruct %s{this}"));
    assert_too_large(
        TestModule { globals: &format!("%s0 = OpTypeStruct\n{nested}"), ..COMPUTE },
        "deep",
    );
}

#[test]
fn a_workgroup_has_at_most_1024_invocations() {
    let preamble = "OpExecutionMode %main LocalSize 65536 65536 2";
    assert_too_large(TestModule { preamble, ..COMPUTE }, "invocations");
}
