//! Subgroup operations and derivatives.

use crate::compute;

#[test]
fn a_ballot_has_64_bits_in_either_wave_size() {
    let body = "
        %less = ult %v0, %v1
        %ballot: b64 = subgroup ballot %less
        %below: b32 = subgroup mbcnt %ballot
        store workgroup %id, %below";
    check!("gfx1030 gfx1030/32", compute(body));
}

#[test]
fn a_vote_branches_on_scc() {
    let body = "
        %less = ult %v0, %v1
        %any: bool = subgroup any %less
        if %any
          store workgroup %id, %v2
        end_if";
    check!("gfx900", compute(body));
}

#[test]
fn a_swizzle_folds_into_its_user_as_dpp() {
    let body = "
        %neighbour = subgroup shuffle_xor(1) %v0
        %sum = fadd %neighbour, %v1
        store workgroup %id, %sum";
    check!("gfx700 gfx900", compute(body));
}

#[test]
fn a_shuffle_is_a_bpermute_or_a_readlane() {
    let body = "
        %divergent = subgroup shuffle %v0, %v1
        %uniform = subgroup shuffle %v0, %s0
        store workgroup align=8 %id, %divergent, %uniform";
    check!("gfx900 gfx1030", compute(body));
}

#[test]
fn only_a_reduction_of_the_whole_wave_is_scalar() {
    let body = "
        %total = subgroup reduce(iadd, 64) %v0
        %cluster = subgroup reduce(umax, 4) %v0
        %prefix = subgroup exclusive_scan(iadd) %v0
        store workgroup align=16 %id, %total, %cluster, %prefix";
    check!("gfx1030/32", compute(body));
}

#[test]
fn coarse_derivatives_share_their_subtraction() {
    let hir = "
        .shader fragment
        .output 0.0 components=2
        %z = frag_coord(2)
        %ddx = derivative coarse_x %z
        %ddy = derivative coarse_y %z
        output location(0.0) %ddx
        output location(0.1) %ddy";
    check!("gfx700 gfx1030", hir);
}
