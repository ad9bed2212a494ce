//! Vulkan's structures, and those of its extensions that are newer than `ash`.

use std::ffi::c_void;

pub(crate) use ash::vk::*;

pub(crate) const COMPONENT_TYPE_BFLOAT16: ComponentTypeKHR =
    ComponentTypeKHR::from_raw(1_000_141_000);
pub(crate) const COMPONENT_TYPE_E4M3: ComponentTypeKHR = ComponentTypeKHR::from_raw(1_000_491_002);
pub(crate) const COMPONENT_TYPE_E5M2: ComponentTypeKHR = ComponentTypeKHR::from_raw(1_000_491_003);

macro_rules! structures {
    ($($name:ident = $number:literal { $($field:ident),* })*) => {$(
        #[repr(C)]
        pub(crate) struct $name {
            s_type: StructureType,
            p_next: *mut c_void,
            $(pub(crate) $field: Bool32,)*
        }

        // SAFETY: It has the layout that the registry gives the structure of this number.
        unsafe impl TaggedStructure for $name {
            const STRUCTURE_TYPE: StructureType = StructureType::from_raw($number);
        }
    )*};
}

structures! {
    PhysicalDeviceComputeShaderDerivativesPropertiesKHR = 1_000_511_000 {
        mesh_and_task_shader_derivatives
    }
    PhysicalDeviceShaderRelaxedExtendedInstructionFeaturesKHR = 1_000_558_000 {
        shader_relaxed_extended_instruction
    }
    PhysicalDeviceShaderReplicatedCompositesFeaturesEXT = 1_000_564_000 {
        shader_replicated_composites
    }
    PhysicalDeviceShaderSubgroupPartitionedFeaturesEXT = 1_000_662_000 {
        shader_subgroup_partitioned
    }
    PhysicalDeviceShaderUntypedPointersFeaturesKHR = 1_000_387_000 {
        shader_untyped_pointers
    }
    PhysicalDeviceShaderBfloat16FeaturesKHR = 1_000_141_000 {
        shader_bfloat16_type, shader_bfloat16_dot_product, shader_bfloat16_cooperative_matrix
    }
    PhysicalDeviceShaderFloat8FeaturesEXT = 1_000_567_000 {
        shader_float8, shader_float8_cooperative_matrix
    }
    PhysicalDeviceShaderFmaFeaturesKHR = 1_000_579_000 {
        shader_fma_float16, shader_fma_float32, shader_fma_float64
    }
}
