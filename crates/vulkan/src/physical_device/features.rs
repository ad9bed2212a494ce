//! The features, each stated once for all the structures that hold it.

use lanefold_isa::Generation::{Gfx8, Gfx10, Gfx11, Gfx12};

use super::{Chip, PhysicalDevice};
use crate::ffi::{Chain, In, Object, Out, headers as vk};

pub(crate) fn get(device: &Object<PhysicalDevice>, out: Out<vk::PhysicalDeviceFeatures>) {
    let mut features = vk::PhysicalDeviceFeatures::default();
    report_core(device.chip, &mut features);
    out.set(features);
}

pub(crate) fn get2(device: &Object<PhysicalDevice>, mut out: Chain<vk::PhysicalDeviceFeatures2>) {
    report_core(device.chip, &mut out.features);
    report_chain(device.chip, &mut out);
}

/// The features of Vulkan 1.0 that a program asks for.
pub(crate) fn enabled(info: In<vk::DeviceCreateInfo>) -> vk::PhysicalDeviceFeatures {
    let chained = info.next::<vk::PhysicalDeviceFeatures2>().map(|it| it.features);
    chained.or(get!(info.p_enabled_features?).map(|it| *it)).unwrap_or_default()
}

/// Whether the chip has every feature that a program asks for.
pub(crate) fn are_offered(chip: Chip, info: In<vk::DeviceCreateInfo>) -> bool {
    offers_core(chip, &enabled(info)) && offers_chain(chip, info)
}

/// A feature is offered unless it has a condition.
macro_rules! features {
    ($chip:ident; $core:tt $([$($structure:ident),+] $fields:tt)*) => {
        fn report_core($chip: Chip, out: &mut vk::PhysicalDeviceFeatures) {
            features!(@report out $core);
        }

        fn offers_core($chip: Chip, asked: &vk::PhysicalDeviceFeatures) -> bool {
            features!(@offers asked $core)
        }

        fn report_chain($chip: Chip, out: &mut Chain<vk::PhysicalDeviceFeatures2>) {
            $($(if let Some(out) = out.next::<vk::$structure>() {
                features!(@report out $fields);
            })+)*
        }

        fn offers_chain($chip: Chip, info: In<vk::DeviceCreateInfo>) -> bool {
            let offered = [$($(
                info.next::<vk::$structure>().is_none_or(|it| features!(@offers it $fields)),
            )+)*];
            !offered.contains(&false)
        }
    };
    (@report $out:ident { $($feature:ident $(: $condition:expr)?,)* }) => {
        $($out.$feature = features!(@holds $($condition)?).into();)*
    };
    (@offers $asked:ident { $($feature:ident $(: $condition:expr)?,)* }) => {
        [$(($asked.$feature, features!(@holds $($condition)?))),*]
            .iter()
            .all(|&(asked, is_offered)| asked == vk::FALSE || is_offered)
    };
    (@holds) => { true };
    (@holds $condition:expr) => { $condition };
}

features! {
    chip;
    {
        robust_buffer_access, full_draw_index_uint32, image_cube_array, independent_blend,
        sample_rate_shading, dual_src_blend, logic_op, multi_draw_indirect,
        draw_indirect_first_instance, depth_clamp, depth_bias_clamp, fill_mode_non_solid,
        depth_bounds, wide_lines, large_points, alpha_to_one, multi_viewport, sampler_anisotropy,
        texture_compression_bc, occlusion_query_precise, pipeline_statistics_query,
        vertex_pipeline_stores_and_atomics, fragment_stores_and_atomics,
        shader_image_gather_extended, shader_storage_image_extended_formats,
        shader_storage_image_multisample, shader_storage_image_read_without_format,
        shader_storage_image_write_without_format, shader_uniform_buffer_array_dynamic_indexing,
        shader_sampled_image_array_dynamic_indexing, shader_storage_buffer_array_dynamic_indexing,
        shader_storage_image_array_dynamic_indexing, shader_clip_distance, shader_cull_distance,
        shader_float64, shader_int64, shader_int16, variable_multisample_rate, inherited_queries,
        shader_resource_min_lod: chip.since(Gfx8),
        geometry_shader, tessellation_shader, shader_tessellation_and_geometry_point_size,
        texture_compression_etc2: false, texture_compression_astc_ldr: false,
        shader_resource_residency: false, sparse_binding: false, sparse_residency_buffer: false,
        sparse_residency_image2_d: false, sparse_residency_image3_d: false,
        sparse_residency2_samples: false, sparse_residency4_samples: false,
        sparse_residency8_samples: false, sparse_residency16_samples: false,
        sparse_residency_aliased: false,
    }

    [PhysicalDeviceVulkan11Features, PhysicalDevice16BitStorageFeatures] {
        storage_buffer16_bit_access, uniform_and_storage_buffer16_bit_access,
        storage_push_constant16, storage_input_output16: chip.has_float16(),
    }
    [PhysicalDeviceVulkan11Features, PhysicalDeviceMultiviewFeatures] {
        multiview, multiview_geometry_shader, multiview_tessellation_shader,
    }
    [PhysicalDeviceVulkan11Features, PhysicalDeviceVariablePointersFeatures] {
        variable_pointers_storage_buffer, variable_pointers,
    }
    [PhysicalDeviceVulkan11Features, PhysicalDeviceProtectedMemoryFeatures] {
        protected_memory: false,
    }
    [PhysicalDeviceVulkan11Features, PhysicalDeviceSamplerYcbcrConversionFeatures] {
        sampler_ycbcr_conversion: false,
    }
    [PhysicalDeviceVulkan11Features, PhysicalDeviceShaderDrawParametersFeatures] {
        shader_draw_parameters,
    }

    [PhysicalDeviceVulkan12Features] {
        sampler_mirror_clamp_to_edge, draw_indirect_count, descriptor_indexing,
        shader_output_viewport_index, shader_output_layer, subgroup_broadcast_dynamic_id,
        sampler_filter_minmax: chip.has_filter_min_max(),
    }
    [PhysicalDeviceVulkan12Features, PhysicalDevice8BitStorageFeatures] {
        storage_buffer8_bit_access, uniform_and_storage_buffer8_bit_access, storage_push_constant8,
    }
    [PhysicalDeviceVulkan12Features, PhysicalDeviceShaderAtomicInt64Features] {
        shader_buffer_int64_atomics, shader_shared_int64_atomics,
    }
    [PhysicalDeviceVulkan12Features, PhysicalDeviceShaderFloat16Int8Features] {
        shader_float16: chip.has_float16(), shader_int8,
    }
    [PhysicalDeviceVulkan12Features, PhysicalDeviceDescriptorIndexingFeatures] {
        shader_input_attachment_array_dynamic_indexing,
        shader_uniform_texel_buffer_array_dynamic_indexing,
        shader_storage_texel_buffer_array_dynamic_indexing,
        shader_uniform_buffer_array_non_uniform_indexing,
        shader_sampled_image_array_non_uniform_indexing,
        shader_storage_buffer_array_non_uniform_indexing,
        shader_storage_image_array_non_uniform_indexing,
        shader_input_attachment_array_non_uniform_indexing,
        shader_uniform_texel_buffer_array_non_uniform_indexing,
        shader_storage_texel_buffer_array_non_uniform_indexing,
        descriptor_binding_uniform_buffer_update_after_bind,
        descriptor_binding_sampled_image_update_after_bind,
        descriptor_binding_storage_image_update_after_bind,
        descriptor_binding_storage_buffer_update_after_bind,
        descriptor_binding_uniform_texel_buffer_update_after_bind,
        descriptor_binding_storage_texel_buffer_update_after_bind,
        descriptor_binding_update_unused_while_pending, descriptor_binding_partially_bound,
        descriptor_binding_variable_descriptor_count, runtime_descriptor_array,
    }
    [PhysicalDeviceVulkan12Features, PhysicalDeviceScalarBlockLayoutFeatures] { scalar_block_layout, }
    [PhysicalDeviceVulkan12Features, PhysicalDeviceImagelessFramebufferFeatures] {
        imageless_framebuffer,
    }
    [PhysicalDeviceVulkan12Features, PhysicalDeviceUniformBufferStandardLayoutFeatures] {
        uniform_buffer_standard_layout,
    }
    [PhysicalDeviceVulkan12Features, PhysicalDeviceShaderSubgroupExtendedTypesFeatures] {
        shader_subgroup_extended_types,
    }
    [PhysicalDeviceVulkan12Features, PhysicalDeviceSeparateDepthStencilLayoutsFeatures] {
        separate_depth_stencil_layouts,
    }
    [PhysicalDeviceVulkan12Features, PhysicalDeviceHostQueryResetFeatures] { host_query_reset, }
    [PhysicalDeviceVulkan12Features, PhysicalDeviceTimelineSemaphoreFeatures] { timeline_semaphore, }
    [PhysicalDeviceVulkan12Features, PhysicalDeviceBufferDeviceAddressFeatures] {
        buffer_device_address, buffer_device_address_capture_replay: false,
        buffer_device_address_multi_device: false,
    }
    [PhysicalDeviceVulkan12Features, PhysicalDeviceVulkanMemoryModelFeatures] {
        vulkan_memory_model, vulkan_memory_model_device_scope,
        vulkan_memory_model_availability_visibility_chains: false,
    }

    [PhysicalDeviceVulkan13Features, PhysicalDeviceImageRobustnessFeatures] { robust_image_access, }
    [PhysicalDeviceVulkan13Features, PhysicalDeviceInlineUniformBlockFeatures] {
        inline_uniform_block, descriptor_binding_inline_uniform_block_update_after_bind,
    }
    [PhysicalDeviceVulkan13Features, PhysicalDevicePipelineCreationCacheControlFeatures] {
        pipeline_creation_cache_control,
    }
    [PhysicalDeviceVulkan13Features, PhysicalDevicePrivateDataFeatures] { private_data, }
    [PhysicalDeviceVulkan13Features, PhysicalDeviceShaderDemoteToHelperInvocationFeatures] {
        shader_demote_to_helper_invocation,
    }
    [PhysicalDeviceVulkan13Features, PhysicalDeviceShaderTerminateInvocationFeatures] {
        shader_terminate_invocation,
    }
    [PhysicalDeviceVulkan13Features, PhysicalDeviceSubgroupSizeControlFeatures] {
        subgroup_size_control, compute_full_subgroups,
    }
    [PhysicalDeviceVulkan13Features, PhysicalDeviceSynchronization2Features] { synchronization2, }
    [PhysicalDeviceVulkan13Features, PhysicalDeviceTextureCompressionASTCHDRFeatures] {
        texture_compression_astc_hdr: false,
    }
    [PhysicalDeviceVulkan13Features, PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures] {
        shader_zero_initialize_workgroup_memory,
    }
    [PhysicalDeviceVulkan13Features, PhysicalDeviceDynamicRenderingFeatures] { dynamic_rendering, }
    [PhysicalDeviceVulkan13Features, PhysicalDeviceShaderIntegerDotProductFeatures] {
        shader_integer_dot_product,
    }
    [PhysicalDeviceVulkan13Features, PhysicalDeviceMaintenance4Features] { maintenance4, }

    [PhysicalDevice4444FormatsFeaturesEXT] { format_a4r4g4b4, format_a4b4g4r4, }
    [PhysicalDeviceAccelerationStructureFeaturesKHR] {
        acceleration_structure: chip.has_ray_tracing(),
        descriptor_binding_acceleration_structure_update_after_bind: chip.has_ray_tracing(),
        acceleration_structure_capture_replay: false, acceleration_structure_indirect_build: false,
        acceleration_structure_host_commands: false,
    }
    [PhysicalDeviceBorderColorSwizzleFeaturesEXT] {
        border_color_swizzle: chip.since(Gfx10), border_color_swizzle_from_image: chip.since(Gfx10),
    }
    [PhysicalDeviceColorWriteEnableFeaturesEXT] { color_write_enable, }
    [PhysicalDeviceComputeShaderDerivativesFeaturesNV] {
        compute_derivative_group_quads, compute_derivative_group_linear,
    }
    [PhysicalDeviceConditionalRenderingFeaturesEXT] {
        conditional_rendering, inherited_conditional_rendering,
    }
    [PhysicalDeviceCooperativeMatrixFeaturesKHR] {
        cooperative_matrix: chip.has_matrices(),
        cooperative_matrix_robust_buffer_access: chip.has_matrices(),
    }
    [PhysicalDeviceCustomBorderColorFeaturesEXT] {
        custom_border_colors, custom_border_color_without_format,
    }
    [PhysicalDeviceDepthClipControlFeaturesEXT] { depth_clip_control, }
    [PhysicalDeviceDepthClipEnableFeaturesEXT] { depth_clip_enable, }
    [PhysicalDeviceDynamicRenderingUnusedAttachmentsFeaturesEXT] {
        dynamic_rendering_unused_attachments,
    }
    [PhysicalDeviceExtendedDynamicStateFeaturesEXT] { extended_dynamic_state, }
    [PhysicalDeviceExtendedDynamicState2FeaturesEXT] {
        extended_dynamic_state2, extended_dynamic_state2_logic_op,
        extended_dynamic_state2_patch_control_points: false,
    }
    [PhysicalDeviceFragmentShaderBarycentricFeaturesKHR] {
        fragment_shader_barycentric: chip.has_barycentrics(),
    }
    [PhysicalDeviceFragmentShaderInterlockFeaturesEXT] {
        fragment_shader_sample_interlock: chip.has_interlock(),
        fragment_shader_pixel_interlock: chip.has_interlock(),
        fragment_shader_shading_rate_interlock: false,
    }
    [PhysicalDeviceFragmentShadingRateFeaturesKHR] {
        pipeline_fragment_shading_rate: chip.has_shading_rates(),
        primitive_fragment_shading_rate: chip.has_shading_rates(),
        attachment_fragment_shading_rate: chip.has_shading_rates(),
    }
    [PhysicalDeviceImageViewMinLodFeaturesEXT] { min_lod, }
    [PhysicalDeviceIndexTypeUint8FeaturesKHR] { index_type_uint8: chip.since(Gfx8), }
    [PhysicalDeviceLineRasterizationFeaturesKHR] {
        rectangular_lines, bresenham_lines, smooth_lines: false, stippled_rectangular_lines: false,
        stippled_bresenham_lines: false, stippled_smooth_lines: false,
    }
    [PhysicalDeviceMaintenance5FeaturesKHR] { maintenance5, }
    [PhysicalDeviceMeshShaderFeaturesEXT] {
        task_shader: chip.has_mesh_shaders(), mesh_shader: chip.has_mesh_shaders(),
        multiview_mesh_shader: chip.has_mesh_shaders(), mesh_shader_queries: chip.has_mesh_shaders(),
        primitive_fragment_shading_rate_mesh_shader: chip.has_mesh_shaders(),
    }
    [PhysicalDeviceMultiDrawFeaturesEXT] { multi_draw, }
    [PhysicalDeviceMutableDescriptorTypeFeaturesEXT] { mutable_descriptor_type, }
    [PhysicalDeviceNestedCommandBufferFeaturesEXT] {
        nested_command_buffer, nested_command_buffer_rendering,
        nested_command_buffer_simultaneous_use,
    }
    [PhysicalDeviceNonSeamlessCubeMapFeaturesEXT] { non_seamless_cube_map, }
    [PhysicalDevicePipelineExecutablePropertiesFeaturesKHR] { pipeline_executable_info, }
    [PhysicalDevicePrimitiveTopologyListRestartFeaturesEXT] {
        primitive_topology_list_restart, primitive_topology_patch_list_restart: false,
    }
    [PhysicalDeviceProvokingVertexFeaturesEXT] {
        provoking_vertex_last, transform_feedback_preserves_provoking_vertex,
    }
    [PhysicalDeviceRayQueryFeaturesKHR] { ray_query: chip.has_ray_tracing(), }
    [PhysicalDeviceRayTracingMaintenance1FeaturesKHR] {
        ray_tracing_maintenance1: chip.has_ray_tracing(),
        ray_tracing_pipeline_trace_rays_indirect2: chip.has_ray_tracing(),
    }
    [PhysicalDeviceRayTracingPipelineFeaturesKHR] {
        ray_tracing_pipeline: chip.has_ray_tracing(),
        ray_tracing_pipeline_trace_rays_indirect: chip.has_ray_tracing(),
        ray_traversal_primitive_culling: chip.has_ray_tracing(),
        ray_tracing_pipeline_shader_group_handle_capture_replay: false,
        ray_tracing_pipeline_shader_group_handle_capture_replay_mixed: false,
    }
    [PhysicalDeviceRayTracingPositionFetchFeaturesKHR] {
        ray_tracing_position_fetch: chip.has_ray_tracing(),
    }
    [PhysicalDeviceRobustness2FeaturesEXT] {
        robust_buffer_access2, robust_image_access2, null_descriptor,
    }
    [PhysicalDeviceShaderAtomicFloatFeaturesEXT] {
        shader_buffer_float32_atomics, shader_buffer_float64_atomics, shader_shared_float32_atomics,
        shader_shared_float64_atomics, shader_image_float32_atomics,
        shader_buffer_float32_atomic_add: chip.since(Gfx11),
        shader_shared_float32_atomic_add: chip.since(Gfx8),
        shader_image_float32_atomic_add: chip.since(Gfx12),
        shader_buffer_float64_atomic_add: false, shader_shared_float64_atomic_add: false,
        sparse_image_float32_atomics: false, sparse_image_float32_atomic_add: false,
    }
    [PhysicalDeviceShaderAtomicFloat2FeaturesEXT] {
        shader_shared_float32_atomic_min_max, shader_shared_float64_atomic_min_max,
        shader_buffer_float32_atomic_min_max: chip.has_float_atomic_min_max(),
        shader_buffer_float64_atomic_min_max: chip.has_float_atomic_min_max() && !chip.since(Gfx11),
        shader_image_float32_atomic_min_max:
            chip.has_float_atomic_min_max() && (!chip.since(Gfx11) || chip.since(Gfx12)),
        shader_buffer_float16_atomics: chip.has_float16(),
        shader_buffer_float16_atomic_add: chip.has_float16(),
        shader_buffer_float16_atomic_min_max: chip.has_float16(),
        shader_shared_float16_atomics: chip.has_float16(),
        shader_shared_float16_atomic_add: chip.has_float16(),
        shader_shared_float16_atomic_min_max: chip.has_float16(),
        sparse_image_float32_atomic_min_max: false,
    }
    [PhysicalDeviceShaderBfloat16FeaturesKHR] {
        shader_bfloat16_type: chip.has_matrices(), shader_bfloat16_dot_product: chip.has_matrices(),
        shader_bfloat16_cooperative_matrix: chip.has_matrices(),
    }
    [PhysicalDeviceShaderClockFeaturesKHR] {
        shader_subgroup_clock, shader_device_clock: chip.since(Gfx8),
    }
    [PhysicalDeviceShaderExpectAssumeFeaturesKHR] { shader_expect_assume, }
    [PhysicalDeviceShaderFloat8FeaturesEXT] {
        shader_float8: chip.has_matrices(), shader_float8_cooperative_matrix: chip.since(Gfx12),
    }
    [PhysicalDeviceShaderFloatControls2FeaturesKHR] { shader_float_controls2, }
    [PhysicalDeviceShaderFmaFeaturesKHR] {
        shader_fma_float16: chip.has_float16(), shader_fma_float32, shader_fma_float64,
    }
    [PhysicalDeviceShaderImageAtomicInt64FeaturesEXT] {
        shader_image_int64_atomics, sparse_image_int64_atomics: false,
    }
    [PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR] { shader_maximal_reconvergence, }
    [PhysicalDeviceShaderQuadControlFeaturesKHR] { shader_quad_control, }
    [PhysicalDeviceShaderRelaxedExtendedInstructionFeaturesKHR] {
        shader_relaxed_extended_instruction,
    }
    [PhysicalDeviceShaderReplicatedCompositesFeaturesEXT] { shader_replicated_composites, }
    [PhysicalDeviceShaderSubgroupPartitionedFeaturesEXT] { shader_subgroup_partitioned, }
    [PhysicalDeviceShaderSubgroupRotateFeaturesKHR] {
        shader_subgroup_rotate, shader_subgroup_rotate_clustered,
    }
    [PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR] {
        shader_subgroup_uniform_control_flow,
    }
    [PhysicalDeviceShaderUntypedPointersFeaturesKHR] { shader_untyped_pointers, }
    [PhysicalDeviceTexelBufferAlignmentFeaturesEXT] { texel_buffer_alignment, }
    [PhysicalDeviceTransformFeedbackFeaturesEXT] { transform_feedback, geometry_streams, }
    [PhysicalDeviceVertexAttributeDivisorFeaturesKHR] {
        vertex_attribute_instance_rate_divisor, vertex_attribute_instance_rate_zero_divisor,
    }
    [PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR] {
        workgroup_memory_explicit_layout, workgroup_memory_explicit_layout_scalar_block_layout,
        workgroup_memory_explicit_layout8_bit_access, workgroup_memory_explicit_layout16_bit_access,
    }
}
