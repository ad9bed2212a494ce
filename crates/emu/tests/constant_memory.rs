//! Launches and allocations leave nothing behind. This test has a process to itself, since it
//! watches the whole heap.

use lanefold_emu::{Allocation, Device, Dispatch};
use lanefold_isa::{Isa, Target, WaveSize};
use lanefold_object::{Abi, CodeObject, ComputeStage, Interface, Metadata, Stage, Usage, UserData};
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const STORE: &str = "
    s_load_dwordx2 s[0:1], s[0:1], 0
    s_waitcnt lgkmcnt(0)
    global_store_byte v0, v0, s[0:1]
    s_endpgm
";

#[test]
fn dispatches_and_allocations_leave_the_heap_as_it_was() {
    let (target, wave) = (Target::GFX1030, WaveSize::Wave32);
    let words = Isa::new(target, wave).assemble(STORE).unwrap();
    let text: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
    let mut interface = Interface::new("store", Abi::Hsa, Stage::Compute(ComputeStage::default()));
    interface.push_user_sgpr(UserData::Arguments);
    let metadata = Metadata::new(target, wave, interface, Usage::new(1, 2, 0), text.len() as u32);
    let device = Device::new(target);
    let program = device.load(&CodeObject::new(metadata, text)).unwrap();

    let usage_after = |count: usize| {
        for _ in 0..count {
            let output = Allocation::new(device.memory(), 8).unwrap();
            let dispatch = Dispatch::new([1; 3]).with_workgroup_size([8, 1, 1]);
            device
                .dispatch(&program, &dispatch.with_arguments(&output.address().to_le_bytes()))
                .unwrap();
            assert_eq!(device.memory().dword(output.address() + 4), Ok(0x0706_0504));
        }
        (HEAP.current_usage(), device.memory().allocated())
    };
    let ((heap, allocated), count) = (usage_after(1), 10_000);
    let later = usage_after(count);
    // The test harness has a thread too, which may allocate a little meanwhile.
    assert!(later.0 < heap + count && later.1 == allocated, "{heap}, {allocated}: {later:?}");
}
