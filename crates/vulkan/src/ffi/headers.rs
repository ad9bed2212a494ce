//! Vulkan's structures, and those of its extensions that are newer than `ash`.

use std::ffi::c_void;

pub(crate) use ash::vk::*;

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
    PhysicalDeviceShaderFmaFeaturesKHR = 1_000_579_000 {
        shader_fma_float16, shader_fma_float32, shader_fma_float64
    }
}
