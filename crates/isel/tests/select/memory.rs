//! Descriptors, addresses, loads, stores, atomics and barriers.

use lanefold_object::Abi;

use crate::compute;

#[test]
fn a_uniform_load_uses_smem_and_a_divergent_one_mubuf() {
    let body = "
        .resource storage_buffer
        %buffer = descriptor resource0 0
        %a, %b = load buffer offset=16 align=8 read_only %buffer, 0
        %c = load buffer offset=8 %buffer, %id
        store buffer align=4 %buffer, %id, %a, %b, %c";
    check!("gfx803 gfx1100/32", compute(body));
}

#[test]
fn a_large_offset_is_split_and_its_sum_shared() {
    let body = "
        .resource storage_buffer
        %buffer = descriptor resource0 0
        %a = load buffer offset=8196 %buffer, %id
        %b = load buffer offset=8208 %buffer, %id
        store workgroup align=8 %id, %a, %b";
    check!("gfx900", compute(body));
}

#[test]
fn a_robust_access_adds_an_offset_that_may_wrap() {
    let body = "
        .resource storage_buffer
        %buffer = descriptor resource0 0
        %a = load buffer offset=4 %buffer, %v0
        store workgroup %id, %a";
    check!("gfx1030/32", compute(body), |options| options.robust = true);
}

#[test]
fn global_memory_uses_addr64_flat_or_global() {
    let body = "
        %address = pack %v0, %v1
        %a = load global offset=4 %address, 0
        store workgroup %id, %a";
    check!("gfx600 gfx803 gfx900", compute(body));
}

#[test]
fn a_buffer_is_an_address_under_hsa() {
    let body = "
        .resource storage_buffer
        %buffer = descriptor resource0 0
        %size = buffer_size %buffer
        store buffer %buffer, %id, %size";
    check!("gfx900", compute(body), |options| options.abi = Abi::Hsa);
}

#[test]
fn private_arrays_use_mubuf_or_scratch() {
    let body = "
        .array 64
        store private align=8 array0, %id, %v0, %v1
        %a = load private array0, %s0
        store workgroup %id, %a";
    check!("gfx803 gfx1100/32", compute(body));
}

#[test]
fn constant_data_is_loaded_through_its_address() {
    let body = "
        .array 8 contents=0100000002000000
        %a = load constant array0, %s0
        store workgroup %id, %a";
    check!("gfx1030/32", compute(body));
}

#[test]
fn push_constants_at_a_variable_offset_are_loaded() {
    let body = "
        %a = load push offset=16 no_wrap %s0
        store workgroup %id, %a";
    check!("gfx1030/32", compute(body));
}

#[test]
fn a_sign_extension_folds_into_its_load() {
    let body = "
        %byte: b8 = load workgroup offset=64 %id
        %extended: b32 = sign_extend %byte
        store workgroup %id, %extended";
    check!("gfx900", compute(body));
}

#[test]
fn lds_accesses_merge_but_not_across_a_barrier() {
    let body = "
        %a = load workgroup offset=64 %id
        %b = load workgroup offset=128 %id
        barrier execution=workgroup memory=workgroup workgroup acquire release
        %c = load workgroup offset=192 %id
        store workgroup offset=256 %id, %a
        store workgroup offset=260 %id, %b
        store workgroup offset=264 %id, %c";
    check!("gfx900", compute(body));
}

#[test]
fn a_divergent_descriptor_gets_a_waterfall_loop() {
    let body = "
        .resource storage_buffer count=8
        %buffer = descriptor resource0 non_uniform %v0
        %a = load buffer %buffer, %id
        store workgroup %id, %a";
    check!("gfx1030/32", compute(body));
}

#[test]
fn a_buffer_atomic_ties_its_result_to_its_data() {
    let body = "
        .resource storage_buffer
        %buffer = descriptor resource0 0
        %previous = atomic compare_exchange buffer %buffer, %id, %v0, %v1
        %unused = atomic iadd buffer %buffer, %id, %previous";
    check!("gfx900", compute(body));
}

#[test]
fn lds_compare_and_swap_changes_its_operand_order() {
    let body = "
        %previous = atomic compare_exchange workgroup %id, %v0, %v1
        store workgroup %id, %previous";
    check!("gfx1030/32 gfx1100/32", compute(body));
}

#[test]
fn a_missing_float_atomic_becomes_a_loop() {
    let body = "
        .resource storage_buffer
        %buffer = descriptor resource0 0
        %previous = atomic fadd buffer %buffer, %id, %v0";
    check!("gfx900 gfx1100/32", compute(body));
}

#[test]
fn a_scalar_store_is_written_back() {
    let hir = "
        .shader fragment
        .resource storage_buffer
        %buffer = descriptor resource0 0
        store buffer %buffer, 16, 7";
    check!("gfx900", hir, |options| options.scalar_stores = true);
}
