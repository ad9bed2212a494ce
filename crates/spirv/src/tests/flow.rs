//! The shapes that control flow and calls take in `hir`.

use insta::assert_snapshot;

use super::{COMPUTE, FRAGMENT, TestModule, stored_constant};
use crate::{Options, SpecValue};

fn listing(module: TestModule<'_>) -> String {
    module.shader().body.to_string()
}

pub(super) const SWAPPING_LOOP: TestModule<'_> = TestModule {
    body: "OpBranch %head
        %head = OpLabel
        %a = OpPhi %uint %1 %entry %b %next
        %b = OpPhi %uint %x %entry %sum %next
        %small = OpULessThan %bool %a %3
        OpLoopMerge %done %next None
        OpBranchConditional %small %next %done
        %next = OpLabel
        %sum = OpIAdd %uint %a %b
        OpBranch %head
        %done = OpLabel
        OpStore %out %a
        OpReturn",
    ..COMPUTE
};

#[test]
fn phis_of_a_loop_change_together() {
    assert_snapshot!(listing(SWAPPING_LOOP));
}

pub(super) const FALLTHROUGH_SWITCH: TestModule<'_> = TestModule {
    body: "OpSelectionMerge %done None
        OpSwitch %x %default 1 %one 5 %five 6 %five 7 %done
        %one = OpLabel
        %old = OpAtomicIAdd %uint %out %1 %0 %1
        OpBranch %default
        %default = OpLabel
        %a = OpPhi %uint %2 %entry %old %one
        OpBranch %five
        %five = OpLabel
        %b = OpPhi %uint %3 %entry %a %default
        OpStore %out %b
        OpBranch %done
        %done = OpLabel
        OpReturn",
    ..COMPUTE
};

#[test]
fn cases_fall_through_the_default() {
    assert_snapshot!(listing(FALLTHROUGH_SWITCH));
}

pub(super) const EARLY_RETURN: TestModule<'_> = TestModule {
    globals: "%function = OpTypeFunction %uint %uint",
    body: "%first = OpFunctionCall %uint %pick %0
        %second = OpFunctionCall %uint %pick %x
        %sum = OpIAdd %uint %first %second
        OpStore %out %sum
        OpReturn",
    functions: "%pick = OpFunction %uint None %function
        %n = OpFunctionParameter %uint
        %start = OpLabel
        %is_zero = OpIEqual %bool %n %0
        OpSelectionMerge %rest None
        OpBranchConditional %is_zero %early %rest
        %early = OpLabel
        OpReturnValue %3
        %rest = OpLabel
        %place = OpAccessChain %to_word %data %0 %n
        %word = OpLoad %uint %place
        OpReturnValue %word
        OpFunctionEnd",
    ..COMPUTE
};

#[test]
fn each_call_is_translated_for_its_own_arguments() {
    assert_snapshot!(listing(EARLY_RETURN));
}

pub(super) const SELECTED_IMAGE: TestModule<'_> = TestModule {
    preamble: "OpDecorate %first Binding 1
        OpDecorate %second Binding 2",
    globals: "%uvec2 = OpTypeVector %uint 2
        %origin = OpConstantNull %uvec2
        %Image = OpTypeImage %uint 2D 0 0 0 2 R32ui
        %to_image = OpTypePointer UniformConstant %Image
        %first = OpVariable %to_image UniformConstant
        %second = OpVariable %to_image UniformConstant",
    body: "%a = OpLoad %Image %first
        %b = OpLoad %Image %second
        %is_small = OpULessThan %bool %x %2
        %image = OpSelect %Image %is_small %a %b
        %texel = OpImageRead %uint %image %origin
        OpStore %out %texel
        OpReturn",
    ..COMPUTE
};

#[test]
fn an_image_that_is_chosen_at_run_time_becomes_a_branch() {
    assert_snapshot!(listing(SELECTED_IMAGE));
}

#[test]
fn a_branch_to_a_kill_is_a_conditional_discard() {
    let body = "%is_zero = OpIEqual %bool %x %0
        OpSelectionMerge %rest None
        OpBranchConditional %is_zero %rest %kill
        %kill = OpLabel
        OpKill
        %rest = OpLabel
        OpReturn";
    assert_snapshot!(listing(TestModule { body, ..FRAGMENT }));
}

#[test]
fn code_that_a_constant_makes_dead_is_never_read() {
    let module = TestModule {
        preamble: "OpDecorate %mode SpecId 7",
        globals: "%mode = OpSpecConstant %uint 0
            %is_plain = OpSpecConstantOp %bool IEqual %mode %0",
        body: "OpSelectionMerge %done None
            OpBranchConditional %is_plain %done %fancy
            %fancy = OpLabel
            %time = OpReadClockKHR %uint %3
            OpBranch %done
            %done = OpLabel
            %result = OpPhi %uint %2 %entry %time %fancy
            OpStore %out %result
            OpReturn",
        ..COMPUTE
    };
    assert_eq!(stored_constant(&module.shader()), 2);
    let fancy = Options { spec_values: &[(7, SpecValue::Int(1))], ..Options::default() };
    assert_eq!(module.translate_with(fancy).unwrap_err().instruction(), Some("OpReadClockKHR"));
}
