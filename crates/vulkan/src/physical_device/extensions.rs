//! The device extensions.

use std::ffi::c_char;

use ash::vk;
use lanefold_isa::Generation::{Gfx8, Gfx10, Gfx11};

use super::Chip;
use crate::error::Result;
use crate::ffi::{In, c_string};

/// A name and a revision.
#[derive(Clone, Copy)]
pub(crate) struct Extension(pub(crate) &'static str, pub(crate) u32);

impl Extension {
    pub(crate) fn properties(&self) -> vk::ExtensionProperties {
        vk::ExtensionProperties { extension_name: c_string(self.0), spec_version: self.1 }
    }

    /// The names that a program asks for, if all are offered.
    pub(crate) fn enable(
        names: In<[*const c_char]>,
        offered: &[Self],
    ) -> Result<Vec<&'static str>> {
        let find = |name| offered.iter().map(|it| it.0).find(|&it| Some(it) == name);
        let enabled = names.iter().map(|name| find(name.text())).collect::<Option<_>>();
        Ok(enabled.ok_or(vk::Result::ERROR_EXTENSION_NOT_PRESENT)?)
    }
}

pub(super) fn offered(chip: Chip) -> Vec<Extension> {
    let by_chip = [
        (Extension("VK_AMD_gpu_shader_half_float", 2), chip.has_float16()),
        (Extension("VK_AMD_gpu_shader_int16", 2), chip.has_float16()),
        (Extension("VK_AMD_shader_fragment_mask", 1), !chip.since(Gfx11)),
        (Extension("VK_AMD_texture_gather_bias_lod", 1), !chip.since(Gfx11)),
        (Extension("VK_EXT_border_color_swizzle", 1), chip.since(Gfx10)),
        (Extension("VK_EXT_fragment_shader_interlock", 1), chip.has_interlock()),
        (Extension("VK_EXT_index_type_uint8", 1), chip.since(Gfx8)),
        (Extension("VK_EXT_mesh_shader", 1), chip.has_mesh_shaders()),
        (Extension("VK_EXT_post_depth_coverage", 1), chip.since(Gfx10)),
        (Extension("VK_EXT_sampler_filter_minmax", 2), chip.has_filter_min_max()),
        (Extension("VK_EXT_shader_float8", 1), chip.has_matrices()),
        (Extension("VK_KHR_acceleration_structure", 13), chip.has_ray_tracing()),
        (Extension("VK_KHR_cooperative_matrix", 2), chip.has_matrices()),
        (Extension("VK_KHR_fragment_shader_barycentric", 1), chip.has_barycentrics()),
        (Extension("VK_KHR_fragment_shading_rate", 2), chip.has_shading_rates()),
        (Extension("VK_KHR_index_type_uint8", 1), chip.since(Gfx8)),
        (Extension("VK_KHR_pipeline_library", 1), chip.has_ray_tracing()),
        (Extension("VK_KHR_ray_query", 1), chip.has_ray_tracing()),
        (Extension("VK_KHR_ray_tracing_maintenance1", 1), chip.has_ray_tracing()),
        (Extension("VK_KHR_ray_tracing_pipeline", 1), chip.has_ray_tracing()),
        (Extension("VK_KHR_ray_tracing_position_fetch", 1), chip.has_ray_tracing()),
        (Extension("VK_KHR_shader_bfloat16", 1), chip.has_matrices()),
    ];
    let by_chip = by_chip.into_iter().filter_map(|(it, is_offered)| is_offered.then_some(it));
    let mut all = Vec::from_iter([PROMOTED, SHADERS, OTHERS].concat().into_iter().chain(by_chip));
    all.sort_by_key(|it| it.0);
    all
}

/// Those that Vulkan 1.3 has taken in. Older programs ask for them by name.
const PROMOTED: &[Extension] = &[
    Extension("VK_EXT_4444_formats", 1),
    Extension("VK_EXT_descriptor_indexing", 2),
    Extension("VK_EXT_extended_dynamic_state", 1),
    Extension("VK_EXT_extended_dynamic_state2", 1),
    Extension("VK_EXT_host_query_reset", 1),
    Extension("VK_EXT_image_robustness", 1),
    Extension("VK_EXT_inline_uniform_block", 1),
    Extension("VK_EXT_pipeline_creation_cache_control", 3),
    Extension("VK_EXT_pipeline_creation_feedback", 1),
    Extension("VK_EXT_private_data", 1),
    Extension("VK_EXT_scalar_block_layout", 1),
    Extension("VK_EXT_separate_stencil_usage", 1),
    Extension("VK_EXT_shader_demote_to_helper_invocation", 1),
    Extension("VK_EXT_shader_viewport_index_layer", 1),
    Extension("VK_EXT_subgroup_size_control", 2),
    Extension("VK_EXT_texel_buffer_alignment", 1),
    Extension("VK_KHR_16bit_storage", 1),
    Extension("VK_KHR_8bit_storage", 1),
    Extension("VK_KHR_bind_memory2", 1),
    Extension("VK_KHR_buffer_device_address", 1),
    Extension("VK_KHR_copy_commands2", 1),
    Extension("VK_KHR_create_renderpass2", 1),
    Extension("VK_KHR_dedicated_allocation", 3),
    Extension("VK_KHR_depth_stencil_resolve", 1),
    Extension("VK_KHR_descriptor_update_template", 1),
    Extension("VK_KHR_device_group", 4),
    Extension("VK_KHR_draw_indirect_count", 1),
    Extension("VK_KHR_driver_properties", 1),
    Extension("VK_KHR_dynamic_rendering", 1),
    Extension("VK_KHR_external_fence", 1),
    Extension("VK_KHR_external_memory", 1),
    Extension("VK_KHR_external_semaphore", 1),
    Extension("VK_KHR_format_feature_flags2", 2),
    Extension("VK_KHR_get_memory_requirements2", 1),
    Extension("VK_KHR_image_format_list", 1),
    Extension("VK_KHR_imageless_framebuffer", 1),
    Extension("VK_KHR_maintenance1", 2),
    Extension("VK_KHR_maintenance2", 1),
    Extension("VK_KHR_maintenance3", 1),
    Extension("VK_KHR_maintenance4", 2),
    Extension("VK_KHR_multiview", 1),
    Extension("VK_KHR_relaxed_block_layout", 1),
    Extension("VK_KHR_sampler_mirror_clamp_to_edge", 3),
    Extension("VK_KHR_separate_depth_stencil_layouts", 1),
    Extension("VK_KHR_shader_atomic_int64", 1),
    Extension("VK_KHR_shader_draw_parameters", 1),
    Extension("VK_KHR_shader_float16_int8", 1),
    Extension("VK_KHR_shader_float_controls", 4),
    Extension("VK_KHR_shader_integer_dot_product", 1),
    Extension("VK_KHR_shader_non_semantic_info", 1),
    Extension("VK_KHR_shader_subgroup_extended_types", 1),
    Extension("VK_KHR_shader_terminate_invocation", 1),
    Extension("VK_KHR_spirv_1_4", 1),
    Extension("VK_KHR_storage_buffer_storage_class", 1),
    Extension("VK_KHR_synchronization2", 1),
    Extension("VK_KHR_timeline_semaphore", 2),
    Extension("VK_KHR_uniform_buffer_standard_layout", 1),
    Extension("VK_KHR_variable_pointers", 1),
    Extension("VK_KHR_vulkan_memory_model", 3),
    Extension("VK_KHR_zero_initialize_workgroup_memory", 1),
];

/// Those that let a shader use more of the SPIR-V that the compiler takes.
const SHADERS: &[Extension] = &[
    Extension("VK_AMD_gcn_shader", 1),
    Extension("VK_AMD_shader_ballot", 1),
    Extension("VK_AMD_shader_explicit_vertex_parameter", 1),
    Extension("VK_AMD_shader_image_load_store_lod", 1),
    Extension("VK_AMD_shader_trinary_minmax", 1),
    Extension("VK_EXT_shader_atomic_float", 1),
    Extension("VK_EXT_shader_atomic_float2", 1),
    Extension("VK_EXT_shader_image_atomic_int64", 1),
    Extension("VK_EXT_shader_replicated_composites", 1),
    Extension("VK_EXT_shader_stencil_export", 1),
    Extension("VK_EXT_shader_subgroup_ballot", 1),
    Extension("VK_EXT_shader_subgroup_partitioned", 1),
    Extension("VK_EXT_shader_subgroup_vote", 1),
    Extension("VK_GOOGLE_decorate_string", 1),
    Extension("VK_GOOGLE_hlsl_functionality1", 1),
    Extension("VK_GOOGLE_user_type", 1),
    Extension("VK_KHR_compute_shader_derivatives", 1),
    Extension("VK_KHR_shader_clock", 1),
    Extension("VK_KHR_shader_expect_assume", 1),
    Extension("VK_KHR_shader_float_controls2", 1),
    Extension("VK_KHR_shader_fma", 1),
    Extension("VK_KHR_shader_maximal_reconvergence", 1),
    Extension("VK_KHR_shader_quad_control", 1),
    Extension("VK_KHR_shader_relaxed_extended_instruction", 1),
    Extension("VK_KHR_shader_subgroup_rotate", 2),
    Extension("VK_KHR_shader_subgroup_uniform_control_flow", 1),
    Extension("VK_KHR_shader_untyped_pointers", 1),
    Extension("VK_KHR_workgroup_memory_explicit_layout", 1),
    Extension("VK_NV_compute_shader_derivatives", 1),
    Extension("VK_NV_shader_subgroup_partitioned", 1),
];

const OTHERS: &[Extension] = &[
    Extension("VK_AMD_shader_core_properties", 2),
    Extension("VK_AMD_shader_core_properties2", 1),
    Extension("VK_EXT_color_write_enable", 1),
    Extension("VK_EXT_conditional_rendering", 2),
    Extension("VK_EXT_custom_border_color", 12),
    Extension("VK_EXT_depth_clip_control", 1),
    Extension("VK_EXT_depth_clip_enable", 1),
    Extension("VK_EXT_dynamic_rendering_unused_attachments", 1),
    Extension("VK_EXT_image_view_min_lod", 1),
    Extension("VK_EXT_line_rasterization", 1),
    Extension("VK_EXT_load_store_op_none", 1),
    Extension("VK_EXT_multi_draw", 1),
    Extension("VK_EXT_mutable_descriptor_type", 1),
    Extension("VK_EXT_nested_command_buffer", 1),
    Extension("VK_EXT_non_seamless_cube_map", 1),
    Extension("VK_EXT_primitive_topology_list_restart", 1),
    Extension("VK_EXT_provoking_vertex", 1),
    Extension("VK_EXT_robustness2", 1),
    Extension("VK_EXT_transform_feedback", 1),
    Extension("VK_EXT_vertex_attribute_divisor", 3),
    Extension("VK_KHR_deferred_host_operations", 4),
    Extension("VK_KHR_line_rasterization", 1),
    Extension("VK_KHR_load_store_op_none", 1),
    Extension("VK_KHR_maintenance5", 1),
    Extension("VK_KHR_pipeline_executable_properties", 1),
    Extension("VK_KHR_push_descriptor", 2),
    Extension("VK_KHR_robustness2", 1),
    Extension("VK_KHR_swapchain", 70),
    Extension("VK_KHR_swapchain_mutable_format", 1),
    Extension("VK_KHR_vertex_attribute_divisor", 1),
];
