//! The products of cooperative matrices that a chip has instructions for.

use lanefold_isa::Opcode::{self, *};

use super::PhysicalDevice;
use crate::error::Result;
use crate::ffi::headers::{self as vk, ComponentTypeKHR as Type};
use crate::ffi::{Object, OutArray};

/// The rows, the columns and the depth of every WMMA instruction that is offered.
const SIZE: u32 = 16;

const BFLOAT16: Type = vk::COMPONENT_TYPE_BFLOAT16;
const E4M3: Type = vk::COMPONENT_TYPE_E4M3;
const E5M2: Type = vk::COMPONENT_TYPE_E5M2;

/// The instruction, the types of A, of B and of the sum, and whether that saturates.
const PRODUCTS: &[(Opcode, [Type; 3], bool)] = &[
    (v_wmma_f16_16x16x16_f16, [Type::FLOAT16, Type::FLOAT16, Type::FLOAT16], false),
    (v_wmma_f32_16x16x16_f16, [Type::FLOAT16, Type::FLOAT16, Type::FLOAT32], false),
    (v_wmma_bf16_16x16x16_bf16, [BFLOAT16, BFLOAT16, BFLOAT16], false),
    (v_wmma_f32_16x16x16_bf16, [BFLOAT16, BFLOAT16, Type::FLOAT32], false),
    (v_wmma_f32_16x16x16_fp8_fp8, [E4M3, E4M3, Type::FLOAT32], false),
    (v_wmma_f32_16x16x16_fp8_bf8, [E4M3, E5M2, Type::FLOAT32], false),
    (v_wmma_f32_16x16x16_bf8_fp8, [E5M2, E4M3, Type::FLOAT32], false),
    (v_wmma_f32_16x16x16_bf8_bf8, [E5M2, E5M2, Type::FLOAT32], false),
    (v_wmma_i32_16x16x16_iu8, [Type::SINT8, Type::SINT8, Type::SINT32], false),
    (v_wmma_i32_16x16x16_iu8, [Type::SINT8, Type::UINT8, Type::SINT32], false),
    (v_wmma_i32_16x16x16_iu8, [Type::UINT8, Type::SINT8, Type::SINT32], false),
    (v_wmma_i32_16x16x16_iu8, [Type::UINT8, Type::UINT8, Type::SINT32], false),
    (v_wmma_i32_16x16x16_iu8, [Type::UINT8, Type::UINT8, Type::UINT32], false),
    (v_wmma_i32_16x16x16_iu8, [Type::SINT8, Type::SINT8, Type::SINT32], true),
    (v_wmma_i32_16x16x16_iu8, [Type::SINT8, Type::UINT8, Type::SINT32], true),
    (v_wmma_i32_16x16x16_iu8, [Type::UINT8, Type::SINT8, Type::SINT32], true),
    (v_wmma_i32_16x16x16_iu8, [Type::UINT8, Type::UINT8, Type::SINT32], true),
];

pub(crate) fn enumerate(
    device: &Object<PhysicalDevice>,
    count: &mut u32,
    out: OutArray<vk::CooperativeMatrixPropertiesKHR>,
) -> Result {
    let offered = Vec::from_iter(PRODUCTS.iter().filter(|product| device.chip.has(product.0)));
    out.enumerate_with(count, offered, |mut out, &(_, [a, b, sum], saturates)| {
        (out.m_size, out.n_size, out.k_size) = (SIZE, SIZE, SIZE);
        (out.a_type, out.b_type, out.c_type, out.result_type) = (a, b, sum, sum);
        (out.saturating_accumulation, out.scope) = (saturates.into(), vk::ScopeKHR::SUBGROUP);
        Ok(())
    })
}
