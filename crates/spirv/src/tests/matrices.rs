//! What is refused of cooperative matrices. Scripts check what they compute.

use lanefold_hir::{Hardware, MatrixLayout, SumRows, Type};

use super::{COMPUTE, TestModule};
use crate::Options;

#[derive(Debug)]
struct MatrixCores;

impl Hardware for MatrixCores {
    fn matrix_layout(&self, _: Type) -> Option<MatrixLayout> {
        Some(MatrixLayout { replicates_factors: false, rows: SumRows::Consecutive })
    }
}

#[test]
fn a_workgroup_must_fill_its_waves() {
    let globals = "%sixteen = OpConstant %uint 16
        %matrix = OpTypeCooperativeMatrixKHR %uint %3 %sixteen %sixteen %2
        %zeros = OpConstantNull %matrix";
    let body = "%first = OpAccessChain %to_word %data %0 %0
        OpCooperativeMatrixStoreKHR %first %zeros %0 %sixteen
        OpReturn";
    let module = TestModule { globals, body, ..COMPUTE };
    let error = module.translate_with(Options { hardware: &MatrixCores, ..Options::default() });
    let error = error.expect_err("it has one invocation").to_string();
    assert!(error.contains("in a workgroup of 1, at wave64"), "{error}");
    assert!(
        module
            .translate_with(Options::default())
            .is_err_and(|it| it.to_string().contains("without matrix cores"))
    );
}
