//! The limits of Vulkan 1.0.

use ash::vk;
use lanefold_isa::Generation;
use lanefold_runtime::{
    Buffer, ImageInfo, Memory, RenderState, VertexAttribute, VertexBufferLayout,
};

use super::Chip;

/// The largest buffer whose accesses the compiler can make robust.
pub(crate) const MAX_BUFFER_BYTES: u32 = u32::MAX - u16::MAX as u32;

/// The most descriptors of each type. A set that has so many of all stays below 2 GiB.
pub(crate) const MAX_DESCRIPTORS: u32 = 1 << 23;

pub(crate) const MAX_INLINE_BLOCK_BYTES: u32 = 1 << 16;

pub(crate) const MAX_COLOR_ATTACHMENTS: u32 = 8;

pub(crate) const SAMPLE_COUNTS: vk::SampleCountFlags = vk::SampleCountFlags::from_raw(0b1111);

/// What the offset of a texel buffer is a multiple of, unless its texels are smaller.
pub(super) const TEXEL_BUFFER_ALIGNMENT: u64 = 4;

pub(super) const MAX_WORKGROUP_INVOCATIONS: u32 = 1024;

/// The greatest depth of an image, and number of layers.
pub(super) fn max_layers(chip: Chip) -> u32 {
    if chip.since(Generation::Gfx10) { ImageInfo::MAX_LAYERS } else { 2048 }
}

pub(super) fn limits(chip: Chip) -> vk::PhysicalDeviceLimits {
    const SIZE: u32 = ImageInfo::MAX_SIZE;
    vk::PhysicalDeviceLimits {
        max_image_dimension1_d: SIZE,
        max_image_dimension2_d: SIZE,
        max_image_dimension3_d: max_layers(chip),
        max_image_dimension_cube: SIZE,
        max_image_array_layers: max_layers(chip),
        max_texel_buffer_elements: 1 << 27,
        max_uniform_buffer_range: MAX_BUFFER_BYTES,
        max_storage_buffer_range: MAX_BUFFER_BYTES,
        max_push_constants_size: 256,
        max_memory_allocation_count: u32::MAX,
        max_sampler_allocation_count: 1 << 16,
        buffer_image_granularity: 1,
        max_bound_descriptor_sets: 32,
        max_per_stage_descriptor_samplers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_uniform_buffers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_storage_buffers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_sampled_images: MAX_DESCRIPTORS,
        max_per_stage_descriptor_storage_images: MAX_DESCRIPTORS,
        max_per_stage_descriptor_input_attachments: MAX_DESCRIPTORS,
        max_per_stage_resources: MAX_DESCRIPTORS,
        max_descriptor_set_samplers: MAX_DESCRIPTORS,
        max_descriptor_set_uniform_buffers: MAX_DESCRIPTORS,
        max_descriptor_set_uniform_buffers_dynamic: 16,
        max_descriptor_set_storage_buffers: MAX_DESCRIPTORS,
        max_descriptor_set_storage_buffers_dynamic: 8,
        max_descriptor_set_sampled_images: MAX_DESCRIPTORS,
        max_descriptor_set_storage_images: MAX_DESCRIPTORS,
        max_descriptor_set_input_attachments: MAX_DESCRIPTORS,
        max_vertex_input_attributes: VertexAttribute::MAX_LOCATIONS,
        max_vertex_input_bindings: VertexBufferLayout::MAX_BINDINGS,
        max_vertex_input_attribute_offset: u16::MAX.into(),
        max_vertex_input_binding_stride: 2048,
        max_vertex_output_components: 128,
        max_tessellation_generation_level: 64,
        max_tessellation_patch_size: 32,
        max_tessellation_control_per_vertex_input_components: 128,
        max_tessellation_control_per_vertex_output_components: 128,
        max_tessellation_control_per_patch_output_components: 120,
        max_tessellation_control_total_output_components: 4096,
        max_tessellation_evaluation_input_components: 128,
        max_tessellation_evaluation_output_components: 128,
        max_geometry_shader_invocations: 32,
        max_geometry_input_components: 64,
        max_geometry_output_components: 128,
        max_geometry_output_vertices: 256,
        max_geometry_total_output_components: 1024,
        max_fragment_input_components: 128,
        max_fragment_output_attachments: MAX_COLOR_ATTACHMENTS,
        max_fragment_dual_src_attachments: 1,
        max_fragment_combined_output_resources: MAX_DESCRIPTORS,
        max_compute_shared_memory_size: chip.target.max_lds_bytes(),
        max_compute_work_group_count: [u32::MAX, 65_535, 65_535],
        max_compute_work_group_invocations: MAX_WORKGROUP_INVOCATIONS,
        max_compute_work_group_size: [MAX_WORKGROUP_INVOCATIONS; 3],
        sub_pixel_precision_bits: 8,
        sub_texel_precision_bits: 8,
        mipmap_precision_bits: 8,
        max_draw_indexed_index_value: u32::MAX,
        max_draw_indirect_count: u32::MAX,
        max_sampler_lod_bias: 16.0,
        max_sampler_anisotropy: 16.0,
        max_viewports: RenderState::MAX_VIEWPORTS as u32,
        max_viewport_dimensions: [SIZE; 2],
        viewport_bounds_range: [i16::MIN.into(), i16::MAX.into()],
        viewport_sub_pixel_bits: 8,
        min_memory_map_alignment: Memory::HOST_ALIGNMENT,
        min_texel_buffer_offset_alignment: TEXEL_BUFFER_ALIGNMENT,
        min_uniform_buffer_offset_alignment: Buffer::DESCRIPTOR_ALIGNMENT,
        min_storage_buffer_offset_alignment: Buffer::DESCRIPTOR_ALIGNMENT,
        min_texel_offset: -32,
        max_texel_offset: 31,
        min_texel_gather_offset: -32,
        max_texel_gather_offset: 31,
        min_interpolation_offset: -2.0,
        max_interpolation_offset: 2.0,
        sub_pixel_interpolation_offset_bits: 8,
        max_framebuffer_width: SIZE,
        max_framebuffer_height: SIZE,
        max_framebuffer_layers: 1024,
        framebuffer_color_sample_counts: SAMPLE_COUNTS,
        framebuffer_depth_sample_counts: SAMPLE_COUNTS,
        framebuffer_stencil_sample_counts: SAMPLE_COUNTS,
        framebuffer_no_attachments_sample_counts: SAMPLE_COUNTS,
        max_color_attachments: MAX_COLOR_ATTACHMENTS,
        sampled_image_color_sample_counts: SAMPLE_COUNTS,
        sampled_image_integer_sample_counts: SAMPLE_COUNTS,
        sampled_image_depth_sample_counts: SAMPLE_COUNTS,
        sampled_image_stencil_sample_counts: SAMPLE_COUNTS,
        storage_image_sample_counts: SAMPLE_COUNTS,
        max_sample_mask_words: 1,
        timestamp_compute_and_graphics: vk::TRUE,
        timestamp_period: 1.0,
        max_clip_distances: 8,
        max_cull_distances: 8,
        max_combined_clip_and_cull_distances: 8,
        discrete_queue_priorities: 2,
        point_size_range: [1.0, 8191.875],
        line_width_range: [1.0, 8.0],
        point_size_granularity: 0.125,
        line_width_granularity: 0.125,
        strict_lines: vk::FALSE,
        standard_sample_locations: vk::TRUE,
        optimal_buffer_copy_offset_alignment: 1,
        optimal_buffer_copy_row_pitch_alignment: 1,
        non_coherent_atom_size: 64,
        // Those of sparse resources.
        ..Default::default()
    }
}
