//! Assembles a kernel and runs it, then runs the same one without its wait.

use std::error::Error;

use lanefold_emu::{Device, Dispatch};
use lanefold_isa::{Isa, Target, WaveSize};
use lanefold_object::{Abi, CodeObject, ComputeStage, Interface, Metadata, Stage, Usage, UserData};

const SQUARES: &str = "
    s_load_dwordx2 s[0:1], s[0:1], 0
    v_mul_u32_u24 v1, v0, v0
    v_lshlrev_b32 v0, 2, v0
    s_waitcnt lgkmcnt(0)
    global_store_dword v0, v1, s[0:1]
    s_endpgm
";

fn main() -> Result<(), Box<dyn Error>> {
    println!("{:?}", run(SQUARES)?);
    if let Err(fault) = run(&SQUARES.replace("s_waitcnt lgkmcnt(0)", "")) {
        println!("{fault}");
    }
    Ok(())
}

fn run(source: &str) -> Result<Vec<u32>, Box<dyn Error>> {
    let (target, wave) = (Target::GFX1030, WaveSize::Wave32);
    let words = Isa::new(target, wave).assemble(source)?;
    let text: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
    let mut interface =
        Interface::new("squares", Abi::Hsa, Stage::Compute(ComputeStage::default()));
    interface.push_user_sgpr(UserData::Arguments);
    let metadata = Metadata::new(target, wave, interface, Usage::new(2, 2, 0), text.len() as u32);

    let mut device = Device::new(target);
    let program = device.load(&CodeObject::new(metadata, text))?;
    let output = device.memory_mut().allocate(4 * 8)?;
    let dispatch = Dispatch::new([1, 1, 1]).with_workgroup_size([8, 1, 1]);
    device.dispatch(&program, &dispatch.with_arguments(&output.to_le_bytes()))?;
    Ok((0..8).map(|index| device.memory().dword(output + 4 * index)).collect::<Result<_, _>>()?)
}
