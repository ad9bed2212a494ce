//! WGP mode: a workgroup spreads over two compute units only where that is safe, and pays.

use crate::emit_with;

fn uses_wgp_mode(target: &str, lds_bytes: u32, storage: &str) -> bool {
    let barrier =
        format!("p_barrier ; barrier(execution=workgroup reach=workgroup storage={storage})");
    let resources = format!("lds_bytes={lds_bytes}");
    emit_with(&format!("{target} wave64"), &resources, &barrier).1.unwrap().usage.wgp_mode
}

#[test]
fn two_units_hold_seven_workgroups_where_one_holds_three() {
    assert!(uses_wgp_mode("gfx1030", 17 << 10, "shared"));
    assert!(!uses_wgp_mode("gfx1030", 16 << 10, "shared"));
}

#[test]
fn a_workgroup_that_shares_buffers_keeps_one_cache() {
    assert!(!uses_wgp_mode("gfx1030", 17 << 10, "shared|buffer"));
    assert!(!uses_wgp_mode("gfx1010", 17 << 10, "shared"));
}
