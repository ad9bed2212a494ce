//! Entry points, specialization constants, stage inputs and source lines.

use lanefold_hir::Stage;

use super::{COMPUTE, FRAGMENT, TestModule, stored_constant, translate_and_validate};
use crate::{ErrorKind, Options, SpecValue};

#[test]
fn either_byte_order_is_read() {
    let words = super::flow::SWAPPING_LOOP.words();
    let swapped: Vec<_> = words.iter().map(|word| word.swap_bytes()).collect();
    let listing = |words| translate_and_validate(words, Options::default()).unwrap().body;
    assert_eq!(listing(&swapped).to_string(), listing(&words).to_string());
}

#[test]
fn entry_points_are_chosen_by_name_and_stage() {
    let module = TestModule {
        preamble: r#"OpEntryPoint Vertex %other "main"
            OpEntryPoint Fragment %other "paint""#,
        functions: "%other = OpFunction %void None %procedure
            %start = OpLabel
            OpReturn
            OpFunctionEnd",
        ..COMPUTE
    };
    let choose = |entry| {
        let shader = module.translate_with(Options { entry, ..Options::default() });
        let found = shader.map(|it| (it.interface.stage, it.interface.resources.len()));
        found.map_err(|error| error.message().to_owned())
    };
    assert_eq!(choose(Some("main:compute")), Ok((Stage::Compute, 1)));
    assert_eq!(choose(Some("main:vertex")), Ok((Stage::Vertex, 0)));
    assert_eq!(choose(Some("paint")), Ok((Stage::Fragment, 0)));
    let all = r#"the module has "main:compute", "main:vertex", "paint:fragment""#;
    assert_eq!(choose(None), Err(format!("there are several entry points: {all}")));
    assert_eq!(choose(Some("x")), Err(format!("there is no entry point \"x\": {all}")));
}

#[test]
fn a_specialization_constant_takes_the_values_that_fit_it() {
    let specialize = |ty: &str, value| {
        let globals = &format!("%given = OpSpecConstant {ty} 0");
        let body = "%bits = OpBitcast %uint %given\nOpStore %out %bits\nOpReturn";
        let module =
            TestModule { preamble: "OpDecorate %given SpecId 4", globals, body, ..COMPUTE };
        let spec_values = &[(4, SpecValue::Int(9)), (5, SpecValue::Bool(true)), (4, value)];
        let shader = module.translate_with(Options { spec_values, ..Options::default() });
        shader.map(|shader| stored_constant(&shader)).map_err(|error| error.kind())
    };
    assert_eq!(specialize("%uint", SpecValue::Int(-1)), Ok(u32::MAX.into()));
    assert_eq!(specialize("%uint", SpecValue::Int(1 << 32)), Err(ErrorKind::Options));
    assert_eq!(specialize("%uint", SpecValue::Float(1.5)), Err(ErrorKind::Options));
    assert_eq!(specialize("%float", SpecValue::Int(2)), Ok(2f32.to_bits().into()));
    assert_eq!(specialize("%float", SpecValue::Bits(2)), Ok(2));
    assert_eq!(specialize("%float", SpecValue::Bool(true)), Err(ErrorKind::Options));
}

#[test]
fn the_workgroup_size_built_in_overrides_the_mode() {
    let preamble = "OpDecorate %size BuiltIn WorkgroupSize";
    let globals = "%uvec3 = OpTypeVector %uint 3\n%size = OpConstantComposite %uvec3 %3 %2 %1";
    let shader = TestModule { preamble, globals, ..COMPUTE }.shader();
    assert_eq!(shader.interface.workgroup_size, [3, 2, 1]);
}

pub(super) const WIDE_INPUTS: TestModule<'_> = TestModule {
    interface: "%inputs %colour",
    preamble: "OpDecorate %group Location 3
        %group = OpDecorationGroup
        OpGroupDecorate %group %inputs %colour
        OpMemberDecorate %Inputs 2 Location 9
        OpMemberDecorate %Inputs 2 Component 2",
    globals: "%double = OpTypeFloat 64
        %dvec3 = OpTypeVector %double 3
        %mat2 = OpTypeMatrix %vec4 2
        %Inputs = OpTypeStruct %dvec3 %mat2 %vec2
        %to_inputs = OpTypePointer Input %Inputs
        %to_column = OpTypePointer Input %vec4
        %to_colour = OpTypePointer Output %vec4
        %inputs = OpVariable %to_inputs Input
        %colour = OpVariable %to_colour Output",
    body: "%place = OpAccessChain %to_column %inputs %1 %x
        %column = OpLoad %vec4 %place
        %unit = OpExtInst %vec4 %glsl Normalize %column
        %change = OpFwidth %vec4 %unit
        %mixed = OpVectorShuffle %vec4 %unit %change 0 5 2 7
        OpStore %colour %mixed
        OpReturn",
    ..FRAGMENT
};

#[test]
fn members_take_locations_one_after_another() {
    let inputs = WIDE_INPUTS.shader().interface.inputs;
    let places = inputs.iter().map(|it| (it.slot.location, it.slot.component, it.components));
    assert_eq!(Vec::from_iter(places), [(3, 0, 4), (4, 0, 2), (5, 0, 4), (6, 0, 4), (9, 2, 2)]);
}

#[test]
fn both_kinds_of_source_line_are_kept() {
    let shader = TestModule {
        preamble: r#"%debug = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"
            %first = OpString "a.glsl"
            %second = OpString "b.hlsl"
            %text = OpString "b"
            OpSource 2 460 %first "one"
            OpSourceContinued "+two""#,
        globals: "%source = OpExtInst %void %debug 35 %second %text ; DebugSource",
        body: "OpLine %first 12 0
            %square = OpIMul %uint %x %x
            %line = OpExtInst %void %debug 103 %source %3 %3 %0 %0 ; DebugLine
            OpStore %out %square
            OpReturn",
        ..COMPUTE
    }
    .shader();
    let body = &shader.body;
    let lines = body.values().filter_map(|value| body[value].line).map(|line| body.lines[line]);
    let mut lines: Vec<_> = lines.map(|line| (line.file, line.line)).collect();
    lines.dedup();
    assert_eq!(lines, [(0, 12), (1, 3)]);
    let files = [("a.glsl", "one+two"), ("b.hlsl", "b")];
    assert_eq!(body.files, files.map(|(path, text)| (path.into(), Some(text.into()))));
}
