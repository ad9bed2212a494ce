//! The properties, each stated once for all the structures that hold it.

use lanefold_isa::{Generation, Opcode, Target, WaveSize};
use lanefold_runtime::{AccelerationStructure, ShaderGroup};

use super::chip::VENDOR_ID;
use super::limits::{self, MAX_BUFFER_BYTES, MAX_DESCRIPTORS};
use super::{API_VERSION, Chip, PhysicalDevice, shading_rates};
use crate::convert::RAY_STAGES;
use crate::ffi::{Chain, Object, Out, c_string, headers as vk};

/// The most mesh or task workgroups of a draw, and along one axis.
const MAX_MESH_WORKGROUPS: u32 = 1 << 22;
const MAX_MESH_WORKGROUPS_ALONG: u32 = u16::MAX as u32;
/// The most invocations, vertices and primitives of a mesh workgroup.
const MAX_MESH_LANES: u32 = 256;

fn stages(chip: Chip) -> vk::ShaderStageFlags {
    use vk::ShaderStageFlags as It;
    let mesh = if chip.has_mesh_shaders() { It::TASK_EXT | It::MESH_EXT } else { It::empty() };
    let rays = if chip.has_ray_tracing() { RAY_STAGES } else { It::empty() };
    It::ALL_GRAPHICS | It::COMPUTE | mesh | rays
}

pub(crate) fn get(device: &Object<PhysicalDevice>, out: Out<vk::PhysicalDeviceProperties>) {
    out.set(core(device.chip));
}

pub(crate) fn get2(device: &Object<PhysicalDevice>, mut out: Chain<vk::PhysicalDeviceProperties2>) {
    out.properties = core(device.chip);
    report_chain(device.chip, &mut out);
}

pub(crate) fn core(chip: Chip) -> vk::PhysicalDeviceProperties {
    let version = |part: &str| part.parse().unwrap_or(0);
    vk::PhysicalDeviceProperties {
        api_version: API_VERSION,
        driver_version: vk::make_api_version(
            0,
            version(env!("CARGO_PKG_VERSION_MAJOR")),
            version(env!("CARGO_PKG_VERSION_MINOR")),
            version(env!("CARGO_PKG_VERSION_PATCH")),
        ),
        vendor_id: VENDOR_ID,
        device_id: chip.product.id,
        device_type: match chip.product.is_integrated {
            true => vk::PhysicalDeviceType::INTEGRATED_GPU,
            false => vk::PhysicalDeviceType::DISCRETE_GPU,
        },
        device_name: c_string(&format!("lanefold {} (emulated)", chip.target)),
        pipeline_cache_uuid: device_uuid(chip.target),
        limits: limits::limits(chip),
        sparse_properties: Default::default(),
    }
}

pub(crate) fn device_uuid(target: Target) -> [u8; vk::UUID_SIZE] {
    uuid(target.name())
}

pub(crate) fn driver_uuid() -> [u8; vk::UUID_SIZE] {
    uuid(env!("CARGO_PKG_VERSION"))
}

fn uuid(name: &str) -> [u8; vk::UUID_SIZE] {
    c_string(&format!("lanefold{name}")).map(|byte| byte as u8)
}

fn subgroup_operations() -> vk::SubgroupFeatureFlags {
    use vk::SubgroupFeatureFlags as It;
    let core = It::BASIC | It::VOTE | It::ARITHMETIC | It::BALLOT | It::SHUFFLE;
    let core = core | It::SHUFFLE_RELATIVE | It::CLUSTERED | It::QUAD;
    core | It::PARTITIONED_NV | It::ROTATE_KHR | It::ROTATE_CLUSTERED_KHR
}

/// The modes that depths and stencil values both resolve by.
fn resolve_modes() -> vk::ResolveModeFlags {
    vk::ResolveModeFlags::SAMPLE_ZERO | vk::ResolveModeFlags::MIN | vk::ResolveModeFlags::MAX
}

/// Doubles and halves share their modes. A chip without halves has nothing to share.
fn float_controls_independence(chip: Chip) -> vk::ShaderFloatControlsIndependence {
    match chip.has_float16() {
        true => vk::ShaderFloatControlsIndependence::TYPE_32_ONLY,
        false => vk::ShaderFloatControlsIndependence::ALL,
    }
}

/// Fields that are joined by `|` have one value.
macro_rules! properties {
    ($chip:ident; $([$($structure:ident),+] $fields:tt)*) => {
        #[allow(clippy::useless_conversion, reason = "it makes a `VkBool32` of a `bool`")]
        fn report_chain($chip: Chip, out: &mut Chain<vk::PhysicalDeviceProperties2>) {
            $($(if let Some(out) = out.next::<vk::$structure>() {
                properties!(@report out $fields);
            })+)*
        }
    };
    (@report $out:ident { $($($property:ident)|+: $value:expr,)* }) => {
        $($($out.$property = $value.into();)+)*
    };
}

properties! {
    chip;
    [PhysicalDeviceVulkan11Properties, PhysicalDeviceIDProperties] {
        device_uuid: device_uuid(chip.target),
        driver_uuid: driver_uuid(),
        device_luid: [0; vk::LUID_SIZE],
        device_node_mask: 0_u32,
        device_luid_valid: false,
    }
    [PhysicalDeviceVulkan11Properties] {
        subgroup_size: chip.wave.lanes(),
        subgroup_supported_stages: stages(chip),
        subgroup_supported_operations: subgroup_operations(),
        subgroup_quad_operations_in_all_stages: true,
    }
    [PhysicalDeviceSubgroupProperties] {
        subgroup_size: chip.wave.lanes(),
        supported_stages: stages(chip),
        supported_operations: subgroup_operations(),
        quad_operations_in_all_stages: true,
    }
    [PhysicalDeviceVulkan11Properties, PhysicalDevicePointClippingProperties] {
        point_clipping_behavior: vk::PointClippingBehavior::ALL_CLIP_PLANES,
    }
    [PhysicalDeviceVulkan11Properties, PhysicalDeviceMultiviewProperties] {
        max_multiview_view_count: 8_u32,
        max_multiview_instance_index: i32::MAX as u32,
    }
    [PhysicalDeviceVulkan11Properties, PhysicalDeviceProtectedMemoryProperties] {
        protected_no_fault: false,
    }
    [PhysicalDeviceVulkan11Properties, PhysicalDeviceMaintenance3Properties] {
        max_per_set_descriptors: MAX_DESCRIPTORS,
        max_memory_allocation_size: MAX_BUFFER_BYTES,
    }

    [PhysicalDeviceVulkan12Properties] { framebuffer_integer_color_sample_counts: limits::SAMPLE_COUNTS, }
    [PhysicalDeviceVulkan12Properties, PhysicalDeviceDriverProperties] {
        // Khronos has given this driver no id, and has not certified it.
        driver_id: vk::DriverId::from_raw(0),
        conformance_version: vk::ConformanceVersion::default(),
        driver_name: c_string::<{ vk::MAX_DRIVER_NAME_SIZE }>("lanefold"),
        driver_info: c_string::<{ vk::MAX_DRIVER_INFO_SIZE }>(env!("CARGO_PKG_VERSION")),
    }
    [PhysicalDeviceVulkan12Properties, PhysicalDeviceFloatControlsProperties] {
        denorm_behavior_independence | rounding_mode_independence: float_controls_independence(chip),
        shader_signed_zero_inf_nan_preserve_float16 | shader_denorm_preserve_float16
            | shader_denorm_flush_to_zero_float16 | shader_rounding_mode_rte_float16
            | shader_rounding_mode_rtz_float16: chip.has_float16(),
        shader_signed_zero_inf_nan_preserve_float32 | shader_denorm_preserve_float32
            | shader_denorm_flush_to_zero_float32 | shader_rounding_mode_rte_float32
            | shader_rounding_mode_rtz_float32: true,
        shader_signed_zero_inf_nan_preserve_float64 | shader_denorm_preserve_float64
            | shader_denorm_flush_to_zero_float64 | shader_rounding_mode_rte_float64
            | shader_rounding_mode_rtz_float64: chip.has_float64_controls(),
    }
    [PhysicalDeviceVulkan12Properties, PhysicalDeviceDescriptorIndexingProperties] {
        shader_uniform_buffer_array_non_uniform_indexing_native
            | shader_sampled_image_array_non_uniform_indexing_native
            | shader_storage_buffer_array_non_uniform_indexing_native
            | shader_storage_image_array_non_uniform_indexing_native
            | shader_input_attachment_array_non_uniform_indexing_native
            | quad_divergent_implicit_lod: false,
        robust_buffer_access_update_after_bind: true,
        max_update_after_bind_descriptors_in_all_pools: 8 * MAX_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_samplers
            | max_per_stage_descriptor_update_after_bind_uniform_buffers
            | max_per_stage_descriptor_update_after_bind_storage_buffers
            | max_per_stage_descriptor_update_after_bind_sampled_images
            | max_per_stage_descriptor_update_after_bind_storage_images
            | max_per_stage_descriptor_update_after_bind_input_attachments
            | max_per_stage_update_after_bind_resources
            | max_descriptor_set_update_after_bind_samplers
            | max_descriptor_set_update_after_bind_uniform_buffers
            | max_descriptor_set_update_after_bind_storage_buffers
            | max_descriptor_set_update_after_bind_sampled_images
            | max_descriptor_set_update_after_bind_storage_images
            | max_descriptor_set_update_after_bind_input_attachments: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_uniform_buffers_dynamic:
            limits::limits(chip).max_descriptor_set_uniform_buffers_dynamic,
        max_descriptor_set_update_after_bind_storage_buffers_dynamic:
            limits::limits(chip).max_descriptor_set_storage_buffers_dynamic,
    }
    [PhysicalDeviceVulkan12Properties, PhysicalDeviceDepthStencilResolveProperties] {
        supported_depth_resolve_modes: resolve_modes() | vk::ResolveModeFlags::AVERAGE,
        supported_stencil_resolve_modes: resolve_modes(),
        independent_resolve_none | independent_resolve: true,
    }
    [PhysicalDeviceVulkan12Properties, PhysicalDeviceSamplerFilterMinmaxProperties] {
        filter_minmax_single_component_formats: chip.has_filter_min_max(),
        filter_minmax_image_component_mapping: chip.since(Generation::Gfx9),
    }
    [PhysicalDeviceVulkan12Properties, PhysicalDeviceTimelineSemaphoreProperties] {
        max_timeline_semaphore_value_difference: u64::MAX,
    }

    [PhysicalDeviceVulkan13Properties, PhysicalDeviceSubgroupSizeControlProperties] {
        min_subgroup_size: chip.target.wave_sizes().map(WaveSize::lanes).fold(u32::MAX, u32::min),
        max_subgroup_size: WaveSize::Wave64.lanes(),
        max_compute_workgroup_subgroups: u32::MAX,
        required_subgroup_size_stages: stages(chip) & !(vk::ShaderStageFlags::ALL_GRAPHICS | RAY_STAGES) | vk::ShaderStageFlags::FRAGMENT,
    }
    [PhysicalDeviceVulkan13Properties, PhysicalDeviceInlineUniformBlockProperties] {
        max_inline_uniform_block_size: limits::MAX_INLINE_BLOCK_BYTES,
        max_per_stage_descriptor_inline_uniform_blocks
            | max_per_stage_descriptor_update_after_bind_inline_uniform_blocks
            | max_descriptor_set_inline_uniform_blocks
            | max_descriptor_set_update_after_bind_inline_uniform_blocks: 64_u32,
    }
    [PhysicalDeviceVulkan13Properties] { max_inline_uniform_total_size: limits::MAX_INLINE_BLOCK_BYTES, }
    [PhysicalDeviceVulkan13Properties, PhysicalDeviceShaderIntegerDotProductProperties] {
        integer_dot_product8_bit_unsigned_accelerated | integer_dot_product8_bit_signed_accelerated
            | integer_dot_product4x8_bit_packed_unsigned_accelerated
            | integer_dot_product4x8_bit_packed_signed_accelerated
            | integer_dot_product_accumulating_saturating8_bit_unsigned_accelerated
            | integer_dot_product_accumulating_saturating8_bit_signed_accelerated
            | integer_dot_product_accumulating_saturating4x8_bit_packed_unsigned_accelerated
            | integer_dot_product_accumulating_saturating4x8_bit_packed_signed_accelerated:
            chip.has(Opcode::v_dot4_u32_u8),
        integer_dot_product8_bit_mixed_signedness_accelerated
            | integer_dot_product4x8_bit_packed_mixed_signedness_accelerated
            | integer_dot_product_accumulating_saturating8_bit_mixed_signedness_accelerated
            | integer_dot_product_accumulating_saturating4x8_bit_packed_mixed_signedness_accelerated:
            chip.has(Opcode::v_dot4_i32_iu8),
        integer_dot_product16_bit_unsigned_accelerated | integer_dot_product16_bit_signed_accelerated
            | integer_dot_product_accumulating_saturating16_bit_unsigned_accelerated
            | integer_dot_product_accumulating_saturating16_bit_signed_accelerated:
            chip.has(Opcode::v_dot2_u32_u16),
        integer_dot_product16_bit_mixed_signedness_accelerated
            | integer_dot_product32_bit_unsigned_accelerated
            | integer_dot_product32_bit_signed_accelerated
            | integer_dot_product32_bit_mixed_signedness_accelerated
            | integer_dot_product64_bit_unsigned_accelerated
            | integer_dot_product64_bit_signed_accelerated
            | integer_dot_product64_bit_mixed_signedness_accelerated
            | integer_dot_product_accumulating_saturating16_bit_mixed_signedness_accelerated
            | integer_dot_product_accumulating_saturating32_bit_unsigned_accelerated
            | integer_dot_product_accumulating_saturating32_bit_signed_accelerated
            | integer_dot_product_accumulating_saturating32_bit_mixed_signedness_accelerated
            | integer_dot_product_accumulating_saturating64_bit_unsigned_accelerated
            | integer_dot_product_accumulating_saturating64_bit_signed_accelerated
            | integer_dot_product_accumulating_saturating64_bit_mixed_signedness_accelerated: false,
    }
    [PhysicalDeviceVulkan13Properties, PhysicalDeviceTexelBufferAlignmentProperties] {
        storage_texel_buffer_offset_alignment_bytes
            | uniform_texel_buffer_offset_alignment_bytes: limits::TEXEL_BUFFER_ALIGNMENT,
        storage_texel_buffer_offset_single_texel_alignment
            | uniform_texel_buffer_offset_single_texel_alignment: true,
    }
    [PhysicalDeviceVulkan13Properties, PhysicalDeviceMaintenance4Properties] {
        max_buffer_size: MAX_BUFFER_BYTES,
    }

    [PhysicalDeviceAccelerationStructurePropertiesKHR] {
        max_geometry_count | max_instance_count: AccelerationStructure::MAX_INSTANCES - 1,
        max_primitive_count: (1_u64 << 29) - 1,
        max_per_stage_descriptor_acceleration_structures
            | max_per_stage_descriptor_update_after_bind_acceleration_structures
            | max_descriptor_set_acceleration_structures
            | max_descriptor_set_update_after_bind_acceleration_structures: MAX_DESCRIPTORS,
        min_acceleration_structure_scratch_offset_alignment: 128_u32,
    }
    [PhysicalDeviceComputeShaderDerivativesPropertiesKHR] { mesh_and_task_shader_derivatives: chip.has_mesh_shaders(), }
    [PhysicalDeviceCooperativeMatrixPropertiesKHR] { cooperative_matrix_supported_stages: vk::ShaderStageFlags::COMPUTE, }
    [PhysicalDeviceCustomBorderColorPropertiesEXT] {
        max_custom_border_color_samplers: lanefold_runtime::Sampler::MAX_CUSTOM_BORDER_COLORS,
    }
    [PhysicalDeviceFragmentShaderBarycentricPropertiesKHR] {
        tri_strip_vertex_order_independent_of_provoking_vertex: false,
    }
    [PhysicalDeviceFragmentShadingRatePropertiesKHR] {
        min_fragment_shading_rate_attachment_texel_size
            | max_fragment_shading_rate_attachment_texel_size: shading_rates::TEXEL_SIZE,
        max_fragment_shading_rate_attachment_texel_size_aspect_ratio: 1_u32,
        max_fragment_size: shading_rates::MAX_SIZE,
        max_fragment_size_aspect_ratio: 2_u32,
        max_fragment_shading_rate_coverage_samples: 32_u32,
        max_fragment_shading_rate_rasterization_samples: vk::SampleCountFlags::TYPE_8,
        primitive_fragment_shading_rate_with_multiple_viewports
            | fragment_shading_rate_non_trivial_combiner_ops | fragment_shading_rate_with_sample_mask
            | fragment_shading_rate_strict_multiply_combiner: true,
        layered_shading_rate_attachments | fragment_shading_rate_with_shader_depth_stencil_writes
            | fragment_shading_rate_with_shader_sample_mask
            | fragment_shading_rate_with_conservative_rasterization
            | fragment_shading_rate_with_fragment_shader_interlock
            | fragment_shading_rate_with_custom_sample_locations: false,
    }
    [PhysicalDeviceLineRasterizationPropertiesKHR] { line_sub_pixel_precision_bits: 4_u32, }
    [PhysicalDeviceMaintenance5PropertiesKHR] {
        early_fragment_multisample_coverage_after_sample_counting
            | depth_stencil_swizzle_one_support | polygon_mode_point_size
            | non_strict_single_pixel_wide_lines_use_parallelogram
            | non_strict_wide_lines_use_parallelogram: true,
        early_fragment_sample_mask_test_before_sample_counting: false,
    }
    [PhysicalDeviceMeshShaderPropertiesEXT] {
        max_task_work_group_total_count | max_mesh_work_group_total_count: MAX_MESH_WORKGROUPS,
        max_task_work_group_count | max_mesh_work_group_count: [MAX_MESH_WORKGROUPS_ALONG; 3],
        max_task_work_group_invocations: limits::MAX_WORKGROUP_INVOCATIONS,
        max_task_work_group_size: [limits::MAX_WORKGROUP_INVOCATIONS; 3],
        max_task_payload_size: 16_384_u32,
        max_task_shared_memory_size | max_task_payload_and_shared_memory_size: 65_536_u32,
        max_mesh_work_group_invocations | max_mesh_output_vertices | max_mesh_output_primitives: MAX_MESH_LANES,
        max_mesh_work_group_size: [MAX_MESH_LANES; 3],
        max_mesh_shared_memory_size: 28_672_u32,
        max_mesh_payload_and_shared_memory_size: 16_384_u32 + 28_672,
        max_mesh_output_memory_size: 32_768_u32,
        max_mesh_payload_and_output_memory_size: 16_384_u32 + 32_768,
        max_mesh_output_components: 128_u32,
        max_mesh_output_layers | max_mesh_multiview_view_count: 8_u32,
        mesh_output_per_vertex_granularity | mesh_output_per_primitive_granularity: 1_u32,
        max_preferred_task_work_group_invocations: 64_u32,
        max_preferred_mesh_work_group_invocations: 128_u32,
        prefers_local_invocation_vertex_output | prefers_local_invocation_primitive_output
            | prefers_compact_vertex_output | prefers_compact_primitive_output: true,
    }
    [PhysicalDeviceMultiDrawPropertiesEXT] { max_multi_draw_count: 2048_u32, }
    // Each level takes some of its queue's stack.
    [PhysicalDeviceNestedCommandBufferPropertiesEXT] { max_command_buffer_nesting_level: 256_u32, }
    [PhysicalDeviceProvokingVertexPropertiesEXT] {
        provoking_vertex_mode_per_pipeline: true,
        transform_feedback_preserves_triangle_fan_provoking_vertex: true,
    }
    [PhysicalDevicePushDescriptorPropertiesKHR] { max_push_descriptors: 32_u32, }
    [PhysicalDeviceRayTracingPipelinePropertiesKHR] {
        shader_group_handle_size | shader_group_base_alignment
            | shader_group_handle_capture_replay_size: ShaderGroup::HANDLE_BYTES as u32,
        shader_group_handle_alignment: 16_u32,
        max_shader_group_stride: 16_384_u32,
        max_ray_recursion_depth: 31_u32,
        max_ray_dispatch_invocation_count: 1_u32 << 30,
        max_ray_hit_attribute_size: 32_u32,
    }
    [PhysicalDeviceRobustness2PropertiesEXT] {
        robust_storage_buffer_access_size_alignment
            | robust_uniform_buffer_access_size_alignment: 4_u64,
    }
    // The emulator has no shader engines, so all compute units are in one array.
    [PhysicalDeviceShaderCorePropertiesAMD] {
        shader_engine_count | shader_arrays_per_engine_count: 1_u32,
        compute_units_per_shader_array: chip.product.compute_units,
        simd_per_compute_unit: chip.target.simds_per_cu(),
        wavefronts_per_simd: chip.target.max_waves(),
        wavefront_size: WaveSize::Wave64.lanes(),
        sgprs_per_simd: chip.target.sgpr_pool()
            .unwrap_or(chip.target.max_waves() * chip.target.addressable_sgprs()),
        min_sgpr_allocation | sgpr_allocation_granularity: chip.target.sgpr_granule(),
        max_sgpr_allocation: chip.target.addressable_sgprs(),
        vgprs_per_simd: chip.target.vgpr_pool(WaveSize::Wave64),
        min_vgpr_allocation | vgpr_allocation_granularity: chip.target.vgpr_granule(WaveSize::Wave64),
        max_vgpr_allocation: chip.target.addressable_vgprs(),
    }
    [PhysicalDeviceShaderCoreProperties2AMD] {
        shader_core_features: vk::ShaderCorePropertiesFlagsAMD::empty(),
        active_compute_unit_count: chip.product.compute_units,
    }
    [PhysicalDeviceTransformFeedbackPropertiesEXT] {
        max_transform_feedback_streams | max_transform_feedback_buffers: lanefold_runtime::TransformFeedback::COUNT,
        max_transform_feedback_buffer_size: MAX_BUFFER_BYTES,
        max_transform_feedback_stream_data_size | max_transform_feedback_buffer_data_size
            | max_transform_feedback_buffer_data_stride: 512_u32,
        transform_feedback_queries | transform_feedback_streams_lines_triangles | transform_feedback_draw: true,
        transform_feedback_rasterization_stream_select: false,
    }
    [PhysicalDeviceVertexAttributeDivisorPropertiesEXT, PhysicalDeviceVertexAttributeDivisorPropertiesKHR] {
        max_vertex_attrib_divisor: u32::MAX,
    }
    [PhysicalDeviceVertexAttributeDivisorPropertiesKHR] { supports_non_zero_first_instance: true, }
}
