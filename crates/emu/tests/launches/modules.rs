//! Loads objects with variables, relocations, constructors and dynamic stacks.

mod shared_object;

use lanefold_emu::{Device, Dispatch, Fault, Module, Violation};
use lanefold_object::{CodeObject, ReadError};
use object::elf;
use serde_json::{Value, json};
use shared_object::*;

/// Adds a kernel that runs `body` with the address of a variable in `s[4:5]`, which relocations of
/// its code put there, and zero in `v0`.
fn kernel_on(file: &mut SharedObject, name: &str, variable: u32, body: &str, entries: Value) {
    let source = format!("s_mov_b32 s4, 0x1234; s_mov_b32 s5, 0x1234; v_mov_b32 v0, 0; {body}");
    let address = file.kernel(name, &source, entries);
    file.relocation(address + 4, ABS32_LO, variable, 0);
    file.relocation(address + 12, ABS32_HI, variable, 0);
}

/// Code that applies `operation` to the variable, in `v1`.
fn update(operation: &str) -> String {
    format!(
        "global_load_dword v1, v0, s[4:5]; s_waitcnt vmcnt(0); {operation};
        global_store_dword v0, v1, s[4:5]"
    )
}

/// An object with a `counter` of 5, and kernels `increment` and `double` for it.
fn counter() -> (SharedObject, u32) {
    let mut file = SharedObject::new(&[9, 5]);
    let counter = file.variable("counter", 4, 4);
    kernel_on(&mut file, "increment", counter, &update("v_add_u32 v1, 1, v1"), json!({}));
    kernel_on(&mut file, "double", counter, &update("v_add_u32 v1, v1, v1"), json!({}));
    (file, counter)
}

fn load(file: &SharedObject) -> (Device, Module) {
    let device = Device::new(TARGET);
    let module = device.load_module(&file.parse().unwrap()).unwrap();
    (device, module)
}

fn launch(device: &Device, module: &Module, name: &str) -> Result<(), Fault> {
    device.dispatch(&module.program(name)?, &Dispatch::new([1; 3]))
}

fn address(module: &Module, name: &str) -> u64 {
    module.variable(name).unwrap().start
}

#[test]
fn kernels_share_the_variables_of_their_module_and_no_other() {
    let (file, _) = counter();
    let (device, module) = load(&file);
    let other = device.load_module(&file.parse().unwrap()).unwrap();
    device.memory().write(address(&other, "counter"), &[50]).unwrap();
    for name in ["increment", "double", "increment"] {
        launch(&device, &module, name).unwrap();
    }
    launch(&device, &other, "double").unwrap();
    let counters = [module, other].map(|it| device.memory().dword(address(&it, "counter")));
    assert_eq!(counters, [Ok(13), Ok(100)]);
}

#[test]
fn only_variables_are_found_by_name() {
    let (_, module) = load(&counter().0);
    assert_eq!(module.variable("counter").map(Iterator::count), Some(4));
    for name in ["count", "double", "double.kd", ""] {
        assert_eq!(module.variable(name), None);
    }
}

#[test]
fn memory_is_freed_with_the_last_program() {
    let (device, module) = load(&counter().0);
    let (counter, program) = (address(&module, "counter"), module.program("double").unwrap());
    drop(module);
    device.dispatch(&program, &Dispatch::new([1; 3])).unwrap();
    assert_eq!(device.memory().dword(counter), Ok(10));
    drop(program);
    assert_eq!(device.memory().allocated(), 0);
}

#[test]
fn every_dynamic_relocation_is_applied() {
    let (mut file, counter) = counter();
    file.data.resize(48, 0xff);
    file.variable("pointers", 8, 40);
    file.relocation(DATA + 8, ABS64, counter, -4);
    file.relocation(DATA + 16, RELATIVE64, 0, TEXT as i64);
    file.relocation(DATA + 24, ABS32, counter, 8);
    file.relocation(DATA + 32, ABS32_HI, counter, 1 << 32);
    file.relocation(DATA + 40, 0, 0, 0);
    let (device, module) = load(&file);
    let (data, kept) = (address(&module, "counter") - 4, u64::MAX << 32);
    let expected = [data, data - DATA + TEXT, kept | (data + 12), kept | ((data >> 32) + 1), !0];
    let pointers = device.memory().bytes(address(&module, "pointers"), 40);
    assert_eq!(pointers, Ok(expected.map(u64::to_le_bytes).concat()));
}

#[test]
fn a_large_aligned_segment_ends_in_zeros() {
    let (mut file, _) = counter();
    (file.data_size, file.data_alignment) = (1 << 30, DATA);
    let last = file.variable("last", file.data_size - 4, 4);
    kernel_on(&mut file, "decrement", last, &update("v_add_u32 v1, -1, v1"), json!({}));
    let (device, module) = load(&file);
    launch(&device, &module, "decrement").unwrap();
    assert_eq!(device.memory().dword(address(&module, "last")), Ok(u32::MAX));
    assert_eq!(address(&module, "counter") % DATA, 4);

    file.data_size = 1 << 39;
    let fault = device.load(&file.parse().unwrap()).unwrap_err();
    assert!(matches!(fault.violation(), Violation::MemoryExhausted { .. }));
}

#[test]
fn constructors_run_once_at_the_load_and_destructors_at_the_unload() {
    let (mut file, counter) = counter();
    // Each input of a linker that has constructors brings the same weak kernel.
    for _ in 0..2 {
        let triple = update("v_mul_u32_u24 v1, 3, v1");
        kernel_on(&mut file, "init", counter, &triple, json!({".kind": "init"}));
    }
    kernel_on(&mut file, "fini", counter, &update("v_add_u32 v1, 2, v1"), json!({".kind": "fini"}));
    let (device, module) = load(&file);
    let (counter, _kept) = (address(&module, "counter"), module.program("double").unwrap());
    assert_eq!(device.memory().dword(counter), Ok(15));
    device.unload_module(module).unwrap();
    assert_eq!(device.memory().dword(counter), Ok(17));
}

#[test]
fn a_constructor_that_faults_fails_the_load() {
    let (mut file, counter) = counter();
    let stray = "global_store_dword v0, v0, s[4:5] offset:2048";
    kernel_on(&mut file, "init", counter, stray, json!({".kind": "init"}));
    let device = Device::new(TARGET);
    let fault = device.load(&file.parse().unwrap()).unwrap_err();
    assert!(matches!(fault.violation(), Violation::OutsideMemory { .. }));
    assert_eq!(device.memory().allocated(), 0);
}

#[test]
fn only_a_dynamic_stack_gets_the_modules_stack_size() {
    let mut file = SharedObject::new(&[]);
    let push = "s_add_u32 flat_scratch_lo, s0, s2; s_addc_u32 flat_scratch_hi, s1, 0;
        v_mov_b32 v0, 1020; scratch_store_dword v0, v0, off";
    file.kernel("fixed", push, json!({}));
    file.kernel("dynamic", push, json!({".uses_dynamic_stack": true}));
    let (device, mut module) = load(&file);
    let overflows = |module: &Module, name| {
        let fault = launch(&device, module, name).unwrap_err();
        matches!(fault.violation(), Violation::OutsideScratch { .. })
    };
    assert!(overflows(&module, "fixed"));
    assert_eq!(launch(&device, &module, "dynamic"), Ok(()));
    module.set_stack_size(1020);
    assert!(overflows(&module, "dynamic"));
}

#[test]
fn what_cannot_be_loaded_is_refused_by_name() {
    #[track_caller]
    fn check(message: &str, damage: fn(&mut SharedObject)) {
        let (mut file, _) = counter();
        damage(&mut file);
        let error = file.parse().unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    check("relocation of type 5", |file| file.relocation(DATA, REL64, 1, 0));
    check("relocation of type 99", |file| file.relocation(DATA, 99, 1, 0));
    check("relocation has no symbol", |file| file.relocation(DATA, ABS64, 99, 0));
    check("relocation at 0x1000fc lies in no", |file| file.relocation(DATA + 252, ABS64, 1, 0));
    check("packed relocations", |file| file.relocations_type = elf::SHT_RELR);
    check("\"wide\" lies in no segment", |file| _ = file.variable("wide", 8, u64::MAX));
    check("overlaps the one before it", |file| file.data_address = TEXT + 8);
    check("does not fit in a GPU's address space", |file| file.data_size = u64::MAX);
    check("larger in the file", |file| file.data_size = 4);
    check("impossible alignment", |file| file.data_alignment = 24);
    check("no kernel of kind init", |file| file.data_type = elf::SHT_INIT_ARRAY);
    check("2 kernels of kind fini", |file| {
        for name in ["one", "other"] {
            file.kernel(name, "s_nop 0", json!({".kind": "fini"}));
        }
    });

    let (mut file, _) = counter();
    let symbol = file.undefined("elsewhere");
    assert!(file.parse().is_ok());
    file.relocation(DATA, ABS64, symbol, 0);
    assert_eq!(file.parse(), Err(ReadError::Undefined("elsewhere".into())));
}

#[test]
fn a_damaged_object_is_refused_or_leaves_nothing_behind() {
    let (file, mut device) = (counter().0.to_elf(), Device::new(TARGET));
    device.set_step_limit(100);
    for (position, flip) in (0..file.len()).flat_map(|it| [(it, 0x01), (it, 0x80)]) {
        let mut damaged = file.clone();
        damaged[position] ^= flip;
        let Ok(object) = CodeObject::parse(&damaged) else { continue };
        _ = device.load_module(&object).and_then(|module| launch(&device, &module, "double"));
        assert_eq!(device.memory().allocated(), 0);
    }
}
