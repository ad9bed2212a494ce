//! Samples, gathers, texel accesses and queries.

use crate::compute;

#[test]
fn an_address_is_one_vector_until_nsa() {
    let body = "
        .resource combined_image_sampler(2d arrayed)
        %image = descriptor resource0 0
        %sampler = descriptor resource0 sampler 0
        %r, _, _, %a = image sample 2d arrayed %image, sampler: %sampler, lod: %v3, coordinates: %v0, %v1, %v2, offset: 1, -1
        store workgroup align=8 %id, %r, %a";
    check!("gfx900 gfx1030/32", compute(body));
}

#[test]
fn an_implicit_lod_needs_wqm() {
    let hir = "
        .shader fragment
        .resource combined_image_sampler(2d)
        %x = frag_coord(0)
        %image = descriptor resource0 0
        %sampler = descriptor resource0 sampler 0
        %r = image sample 2d %image, sampler: %sampler, coordinates: %x, 0.5
        output depth %r";
    check!("gfx1030", hir);
}

#[test]
fn a_cube_direction_is_projected_on_its_face() {
    let body = "
        .resource combined_image_sampler(cube)
        %image = descriptor resource0 0
        %sampler = descriptor resource0 sampler 0
        %r = image sample cube %image, sampler: %sampler, lod: 0, coordinates: %v0, %v1, %v2
        store workgroup %id, %r";
    check!("gfx1030/32", compute(body));
}

#[test]
fn conversions_to_f16_fold_into_d16() {
    let body = "
        .resource combined_image_sampler(2d)
        %image = descriptor resource0 0
        %sampler = descriptor resource0 sampler 0
        %r, %g = image sample 2d %image, sampler: %sampler, lod: 0, coordinates: %v0, %v1
        %low: b16 = fconvert %r
        %high: b16 = fconvert %g
        store workgroup align=4 %id, %low, %high";
    check!("gfx1030/32", compute(body));
}

#[test]
fn an_integer_gather_subtracts_half_a_texel_before_gfx9() {
    let body = "
        .resource combined_image_sampler(2d)
        %image = descriptor resource0 0
        %sampler = descriptor resource0 sampler 0
        %r = image gather(1) 2d integer %image, sampler: %sampler, coordinates: %v0, %v1
        store workgroup %id, %r";
    check!("gfx803 gfx900", compute(body));
}

#[test]
fn gfx9_addresses_a_1d_image_as_2d() {
    let body = "
        .resource storage_image(1d)
        %image = descriptor resource0 0
        _, %g = image load 1d %image, coordinates: %v0
        image store 1d %image, coordinates: %v1, data: %g, %g, %g, %g";
    check!("gfx803 gfx900", compute(body));
}

#[test]
fn an_image_atomic_returns_the_previous_value() {
    let body = "
        .resource storage_image(2d)
        %image = descriptor resource0 0
        %previous = image atomic(umax) 2d integer %image, coordinates: %v0, %v1, data: %v2
        store workgroup %id, %previous";
    check!("gfx1100/32", compute(body));
}

#[test]
fn a_texel_buffer_uses_formatted_mubuf() {
    let body = "
        .resource storage_texel_buffer
        %texels = descriptor resource0 0
        _, %g = image load buffer %texels, coordinates: %v0
        store workgroup %id, %g";
    check!("gfx900", compute(body));
}

#[test]
fn a_size_comes_from_the_descriptor() {
    let body = "
        .resource sampled_image(2d)
        %image = descriptor resource0 0
        %width = image size 2d %image, lod: %s0
        store workgroup %id, %width";
    check!("gfx900 gfx1030/32", compute(body));
}
