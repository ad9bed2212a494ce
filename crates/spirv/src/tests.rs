//! Tests on modules that are written as SPIR-V assembly.

mod assemble;
mod corruption;
mod dead_code;
mod errors;
mod fast_math;
mod flow;
mod interface;
mod limits;
mod matrices;
mod memory;
mod precision;

use lanefold_hir::Shader;

pub(crate) use self::assemble::assemble;
use crate::{Error, Options};

/// A module with the entry point `%main`, the common types, and `%data`, a buffer of words.
#[derive(Clone, Copy)]
struct TestModule<'a> {
    stage: &'a str,
    interface: &'a str,
    /// Capabilities, modes, names and decorations.
    preamble: &'a str,
    globals: &'a str,
    /// What follows the label `%entry`. `%x` is the first word of `%data`, and `%out` points to it.
    body: &'a str,
    functions: &'a str,
}

const COMPUTE: TestModule<'static> = TestModule {
    stage: "GLCompute",
    interface: "",
    preamble: "",
    globals: "",
    body: "OpReturn",
    functions: "",
};

const FRAGMENT: TestModule<'static> = TestModule { stage: "Fragment", ..COMPUTE };

impl TestModule<'_> {
    fn words(self) -> Vec<u32> {
        let Self { stage, interface, preamble, globals, body, functions } = self;
        assemble(&format!(
            r#"%glsl = OpExtInstImport "GLSL.std.450"
            OpEntryPoint {stage} %main "main" {interface}
            OpExecutionMode %main LocalSize 1 1 1
            {preamble}
            OpDecorate %words ArrayStride 4
            OpMemberDecorate %Data 0 Offset 0
            OpDecorate %data Binding 0
            %void = OpTypeVoid
            %procedure = OpTypeFunction %void
            %bool = OpTypeBool
            %uint = OpTypeInt 32 0
            %float = OpTypeFloat 32
            %vec2 = OpTypeVector %float 2
            %vec4 = OpTypeVector %float 4
            %words = OpTypeRuntimeArray %uint
            %Data = OpTypeStruct %words
            %to_data = OpTypePointer StorageBuffer %Data
            %to_word = OpTypePointer StorageBuffer %uint
            %0 = OpConstant %uint 0
            %1 = OpConstant %uint 1
            %2 = OpConstant %uint 2
            %3 = OpConstant %uint 3
            %data = OpVariable %to_data StorageBuffer
            {globals}
            %main = OpFunction %void None %procedure
            %entry = OpLabel
            %out = OpAccessChain %to_word %data %0 %0
            %x = OpLoad %uint %out
            {body}
            OpFunctionEnd
            {functions}"#
        ))
    }

    fn translate_with(self, options: Options<'_>) -> Result<Shader, Error> {
        translate_and_validate(&self.words(), options)
    }

    fn shader(self) -> Shader {
        self.translate_with(Options::default()).unwrap_or_else(|error| panic!("{error}"))
    }

    fn error(self) -> Error {
        self.translate_with(Options::default()).expect_err("the module must be refused")
    }
}

fn translate_and_validate(words: &[u32], options: Options<'_>) -> Result<Shader, Error> {
    let shader = crate::translate(words, &options)?;
    lanefold_hir::validate(&shader).unwrap_or_else(|error| panic!("{error}\n{}", shader.body));
    Ok(shader)
}

/// The constant that the shader's one store writes.
fn stored_constant(shader: &Shader) -> u64 {
    let body = &shader.body;
    let store = body.values().find(|&it| matches!(body[it].op, lanefold_hir::Op::Store(_)));
    let data = store.and_then(|store| body.constant(body.args(store)[2]));
    data.unwrap_or_else(|| panic!("no constant is stored:\n{body}"))
}
