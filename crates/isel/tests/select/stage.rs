//! The built-ins, inputs and exports of each stage.

use lanefold_object::{ChannelLayout, ExportFormat, NumericFormat, VertexFormat, VertexInput};

#[test]
fn compute_ids_come_from_where_the_generation_has_them() {
    let hir = "
        .shader compute workgroup_size=(8, 8, 1) workgroup_bytes=64
        %y = local_invocation_id(1)
        %group = workgroup_id(1)
        %groups = num_workgroups(0)
        store workgroup align=8 %y, %group, %groups";
    check!("gfx900 gfx1100/32 gfx1200/32", hir);
}

#[test]
fn a_vertex_runs_as_legacy_vs_or_as_ngg() {
    let hir = "
        .shader vertex
        .input 0.0 components=2
        .output 0.0 components=1
        %x = input 0.0
        %y = input 0.1
        output position(0) %x
        output location(0.0) %y";
    check!("gfx900 gfx1030/32 gfx1100/32", hir);
}

#[test]
fn attributes_are_converted_from_the_drivers_formats() {
    let attributes = [
        VertexInput::new(0, 0, 0, VertexFormat::new(ChannelLayout::Bits8, 4, NumericFormat::Unorm)),
        VertexInput::new(
            1,
            0,
            4,
            VertexFormat::new(ChannelLayout::Packed10_10_10_2, 4, NumericFormat::Snorm),
        ),
    ];
    let hir = "
        .shader vertex
        .input 0.0 components=4
        .input 1.0 components=4
        %unorm8 = input 0.1
        %snorm10 = input 1.0
        output position(0) %unorm8
        output position(1) %snorm10";
    check!("gfx900", hir, |options| options.vertex_inputs = &attributes);
}

#[test]
fn the_misc_vector_and_distances_follow_the_position() {
    let hir = "
        .shader vertex
        %instance = instance_index
        output point_size 2.0
        output layer %instance
        output viewport_index 1
        output clip_distance(0) 0.5";
    check!("gfx803 gfx900", hir);
}

#[test]
fn inputs_are_interpolated_or_flat() {
    let hir = "
        .shader fragment
        .input 0.0 components=1
        .input 1.0 numeric=unsigned flat
        .output 0.0 components=2
        %i = barycentric(center perspective, 0)
        %j = barycentric(center perspective, 1)
        %smooth = interpolate 0.0 %i, %j
        %flat = input 1.0
        output location(0.0) %smooth
        output location(0.1) %flat";
    check!("gfx900 gfx1100", hir);
}

#[test]
fn a_16_bit_colour_is_packed() {
    let hir = "
        .shader fragment
        .output 0.0 components=2
        %x = frag_coord(0)
        output location(0.0) %x
        output location(0.1) 1.0
        output depth %x";
    check!("gfx900 gfx1100", hir, |options| options.color_formats = &[(0, ExportFormat::Float16)]);
}

#[test]
fn dual_source_blending_is_swizzled_from_gfx11_on() {
    let hir = "
        .shader fragment
        .output 0.0 components=1
        .output 0.0 components=1 second_source
        %x = frag_coord(0)
        %y = frag_coord(1)
        output location(0.0) %x
        output second_source(0) %y";
    check!("gfx1030 gfx1100", hir);
}

#[test]
fn a_shader_that_only_discards_has_a_null_export() {
    let hir = "
        .shader fragment
        %front: bool = front_facing
        discard %front";
    check!("gfx900 gfx1100", hir);
}
