//! What is left of accesses once the optimizer has run.

use lanefold_hir::{AccessFlags, Op, Space};

use super::{COMPUTE, TestModule};

/// How a load from device memory is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Load {
    /// It may be hoisted, merged, and served by the scalar cache.
    Constant,
    Plain,
    Coherent,
    Volatile,
}

use Load::*;

/// The loads from device memory, in order.
fn loads(module: TestModule<'_>) -> Vec<Load> {
    let body = lanefold_hir::prepare(module.shader(), &Default::default()).0.body;
    let flags = body.values().filter_map(|value| match body[value].op {
        Op::Load(access) if matches!(access.space, Space::Buffer | Space::Global) => {
            Some(access.flags)
        }
        Op::Image(image) if !image.writes() => Some(image.flags),
        _ => None,
    });
    let classify = |flags: AccessFlags| match () {
        _ if flags.intersects(AccessFlags::READ_ONLY | AccessFlags::NO_CLOBBER) => Constant,
        _ if flags.contains(AccessFlags::VOLATILE) => Volatile,
        _ if flags.contains(AccessFlags::COHERENT) => Coherent,
        _ => Plain,
    };
    flags.map(classify).collect()
}

/// The loads of a shader that writes nothing, and reads `%data` before and after `between`.
fn loads_around(preamble: &str, operands: &str, between: &str) -> Vec<Load> {
    let body = format!(
        "%before = OpLoad %uint %out {operands}
        {between}
        %after = OpLoad %uint %out {operands}
        %product = OpIMul %uint %before %after
        OpStore %result %product
        OpReturn"
    );
    let globals = "%acquire_buffers = OpConstant %uint 16450
        %acquire_workgroup = OpConstant %uint 258
        %to_output = OpTypePointer Output %uint
        %result = OpVariable %to_output Output";
    let preamble = &format!("OpDecorate %result Location 0\n{preamble}");
    loads(TestModule { interface: "%result", preamble, globals, body: &body, ..super::FRAGMENT })
}

const ACQUIRE: &str = "OpMemoryBarrier %1 %acquire_buffers";

#[test]
fn a_load_stays_coherent_though_the_shader_writes_nothing() {
    let (non_private, visible) = ("32", "48 %1");
    assert_eq!(loads_around("", "", ""), [Constant]);
    assert_eq!(loads_around("", non_private, ""), [Coherent]);
    for (preamble, operands) in [
        ("", non_private),
        ("", visible),
        ("OpDecorate %data Coherent", ""),
        ("OpMemberDecorate %Data 0 Coherent", ""),
        ("OpDecorate %data Coherent\nOpDecorate %data NonWritable", ""),
        ("OpDecorate %data Restrict", visible),
    ] {
        let found = loads_around(preamble, operands, ACQUIRE);
        assert_eq!(found, [Coherent; 2], "{preamble} {operands}");
    }
    assert_eq!(loads_around("", "1", ""), [Volatile; 2]);
}

#[test]
fn a_plain_load_is_made_again_after_an_acquire_of_its_memory() {
    assert_eq!(loads_around("", "", ACQUIRE), [Constant, Plain]);
    assert_eq!(loads_around("OpDecorate %data Restrict", "", ACQUIRE), [Constant, Plain]);
    assert_eq!(loads_around("OpDecorate %data NonWritable", "", ACQUIRE), [Constant]);
    assert_eq!(loads_around("", "", "OpMemoryBarrier %1 %acquire_workgroup"), [Constant]);
}

#[test]
fn a_loop_that_only_waits_for_a_coherent_flag_stays() {
    let spin = "OpBranch %head
        %head = OpLabel
        %flag = OpLoad %uint %out
        %is_clear = OpIEqual %bool %flag %0
        OpLoopMerge %done %head None
        OpBranchConditional %is_clear %head %done
        %done = OpLabel";
    assert_eq!(loads_around("OpDecorate %data Coherent", "", spin), [Coherent; 3]);
    assert_eq!(loads_around("", "", spin), [Constant]);
}

/// The loads of a shader that is given `%a` and `%b`, two addresses of a structure in a structure.
/// `body` leaves its result in `%y`.
fn loads_at_addresses(decorations: &str, body: &str, functions: &str) -> Vec<Load> {
    let preamble = &format!(
        "OpMemberDecorate %Inner 0 Offset 0
        OpMemberDecorate %Outer 0 Offset 0
        OpMemberDecorate %Push 0 Offset 0
        OpMemberDecorate %Push 1 Offset 8
        OpMemberDecorate %Push 2 Offset 16
        {decorations}"
    );
    let globals = "%Inner = OpTypeStruct %uint
        %Outer = OpTypeStruct %Inner
        %at_outer = OpTypePointer PhysicalStorageBuffer %Outer
        %at_word = OpTypePointer PhysicalStorageBuffer %uint
        %Push = OpTypeStruct %at_outer %at_outer %uint
        %to_push = OpTypePointer PushConstant %Push
        %push = OpVariable %to_push PushConstant";
    let body = &format!(
        "%pushed = OpLoad %Push %push
        %a = OpCompositeExtract %at_outer %pushed 0
        %b = OpCompositeExtract %at_outer %pushed 1
        %choice = OpCompositeExtract %uint %pushed 2
        %is_first = OpIEqual %bool %choice %0
        {body}
        OpStore %out %y
        OpReturn"
    );
    loads(TestModule { preamble, globals, body, functions, ..COMPUTE })
}

#[test]
fn a_member_is_volatile_however_it_is_reached() {
    let whole = "%first = OpLoad %Outer %a
        %second = OpLoad %Outer %a
        %y = OpCompositeExtract %uint %second 0 0";
    let selected = "%in_a = OpAccessChain %at_word %a %0 %0
        %in_b = OpAccessChain %at_word %b %0 %0
        %either = OpSelect %at_word %is_first %in_a %in_b
        %first = OpLoad %uint %either
        %y = OpLoad %uint %either";
    let copied = "OpCopyMemory %b %a\nOpCopyMemory %b %a\n%y = OpCopyObject %uint %0";
    for body in [whole, selected, copied] {
        for holder in ["%Inner", "%Outer"] {
            let decoration = format!("OpMemberDecorate {holder} 0 Volatile");
            assert_eq!(loads_at_addresses(&decoration, body, ""), [Volatile; 2], "{body}");
        }
        assert_eq!(loads_at_addresses("", body, "")[0], Constant);
    }
}

#[test]
fn a_parameter_makes_its_pointer_coherent() {
    let functions = "%read = OpFunction %uint None %procedure
        %parameter = OpFunctionParameter %at_outer
        %start = OpLabel
        %word = OpAccessChain %at_word %parameter %0 %0
        %found = OpLoad %uint %word
        OpReturnValue %found
        OpFunctionEnd";
    let call = |decoration| {
        loads_at_addresses(decoration, "%y = OpFunctionCall %uint %read %a", functions)
    };
    assert_eq!(call(""), [Constant]);
    assert_eq!(call("OpDecorate %parameter Coherent"), [Coherent]);
    assert_eq!(call("OpDecorate %parameter Volatile"), [Volatile]);
}

#[test]
fn a_parameter_makes_its_image_coherent() {
    let globals = "%Image = OpTypeImage %uint 2D 0 0 0 2 R32ui
        %to_image = OpTypePointer UniformConstant %Image
        %image = OpVariable %to_image UniformConstant
        %uvec2 = OpTypeVector %uint 2
        %origin = OpConstantNull %uvec2";
    let functions = "%read = OpFunction %uint None %procedure
        %parameter = OpFunctionParameter %to_image
        %start = OpLabel
        %handle = OpLoad %Image %parameter
        %texel = OpImageRead %uint %handle %origin
        OpReturnValue %texel
        OpFunctionEnd";
    let body = "%y = OpFunctionCall %uint %read %image\nOpStore %out %y\nOpReturn";
    let call = |decoration| {
        let preamble =
            &format!("OpDecorate %image Binding 1\nOpDecorate %image NonWritable\n{decoration}");
        loads(TestModule { preamble, globals, body, functions, ..COMPUTE })
    };
    assert_eq!(call(""), [Constant]);
    assert_eq!(call("OpDecorate %parameter Coherent"), [Coherent]);
    assert_eq!(call("OpDecorate %image Volatile"), [Volatile]);
}

#[test]
fn only_a_layout_that_a_buffer_uses_must_be_aligned() {
    let globals = "%Pair = OpTypeArray %vec2 %2
        %Matrix = OpTypeMatrix %vec2 2
        %S = OpTypeStruct %Pair %Matrix
        %in_buffer = OpTypePointer StorageBuffer %S
        %in_private = OpTypePointer Private %S
        %buffer = OpVariable %in_buffer StorageBuffer
        %private = OpVariable %in_private Private";
    for (stride, offset, matrix_stride, fault) in
        [(10, 24, 8, "ArrayStride 10"), (8, 18, 8, "Offset 18"), (8, 16, 9, "MatrixStride 9")]
    {
        let preamble = &format!(
            "OpDecorate %buffer Binding 1
            OpDecorate %Pair ArrayStride {stride}
            OpMemberDecorate %S 0 Offset 0
            OpMemberDecorate %S 1 Offset {offset}
            OpMemberDecorate %S 1 MatrixStride {matrix_stride}"
        );
        let reading = |body| TestModule { preamble, globals, body, ..COMPUTE };
        reading("%all = OpLoad %S %private\nOpReturn").shader();
        let error = reading("%all = OpLoad %S %buffer\nOpReturn").error().to_string();
        assert!(error.contains(&format!("{fault} is not aligned")), "{error}");
    }
}

#[test]
fn a_workgroup_variable_is_allocated_when_its_first_use_is_as_a_value() {
    let globals = "%to_shared = OpTypePointer Workgroup %uint
        %to_local = OpTypePointer Function %to_shared
        %Holder = OpTypeStruct %to_shared
        %null = OpConstantNull %to_shared
        %shared = OpVariable %to_shared Workgroup";
    let workgroup_bytes = |code: &str| {
        let body = &format!("{code}\nOpReturn");
        TestModule { globals, body, ..COMPUTE }.shader().interface.workgroup_bytes
    };
    assert_eq!(workgroup_bytes(""), 0);
    for code in [
        "%c = OpIEqual %bool %x %0\n%p = OpSelect %to_shared %c %shared %null",
        "OpBranch %next\n%next = OpLabel\n%p = OpPhi %to_shared %shared %entry",
        "%local = OpVariable %to_local Function\nOpStore %local %shared",
        "%holder = OpCompositeConstruct %Holder %shared",
        "%same = OpPtrEqual %bool %null %shared",
    ] {
        assert_eq!(workgroup_bytes(code), 4, "{code}");
    }
}
