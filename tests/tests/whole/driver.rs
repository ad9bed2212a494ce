//! The crates used together, as a driver and a front end would. The manual points here.

use std::error::Error;

use lanefold::cfg::Builder;
use lanefold::ir::{Inst, Operand, Pseudo, Reg, RegClass, Resources};
use lanefold::isa::Opcode;
use lanefold::isa::descriptor::BufferDescriptor;
use lanefold::object::{Binding, ComputeStage, DescriptorKind, Interface, Stage, UserData};
use lanefold::{Abi, Compiler, MachineShader, Options, SetLayout, Target, WaveSize};
use lanefold_emu::{Device, Dispatch, Violation};

const TARGET: Target = Target::GFX1030;

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[test]
fn spirv_is_compiled_for_a_set_layout_and_dispatched() -> Result<(), Box<dyn Error>> {
    let layout = SetLayout::new(0, [Binding::new(0, DescriptorKind::Buffer, 1, 32)]);
    let options = Options::new(TARGET).descriptor_set(layout.clone());
    let shader = Compiler::new().compile(&crate::sample("collatz"), &options)?;

    let mut device = Device::new(TARGET);
    let program = device.load(shader.object())?;
    let memory = device.memory_mut();
    let (numbers, set) =
        (memory.upload(&bytes(&[1, 6, 27]))?, memory.allocate(layout.bytes() as usize)?);
    memory.write(
        set + 32,
        &bytes(&BufferDescriptor::raw(TARGET.generation(), numbers, 12).words()),
    )?;

    // The metadata says what each user SGPR carries.
    let mut user_data = Vec::new();
    for sgpr in &shader.metadata().interface.user_sgprs {
        user_data.resize(sgpr.register as usize, 0);
        if sgpr.content == UserData::DescriptorSet(0) {
            user_data.extend([set as u32, (set >> 32) as u32]);
        }
    }
    device.dispatch(&program, &Dispatch::new([1, 1, 1]).with_user_data(&user_data))?;
    assert_eq!(device.memory().bytes(numbers, 12)?, bytes(&[0, 8, 111]));

    let fault = device.dispatch(&program, &Dispatch::new([1, 1, 1])).unwrap_err();
    assert!(matches!(fault.violation(), Violation::Launch(why) if why.contains("DescriptorSet")));
    Ok(())
}

/// Each lane counts how often its number can be halved, and stores that.
#[test]
fn a_built_function_is_finished_and_dispatched() -> Result<(), Box<dyn Error>> {
    let mut b = Builder::new(TARGET, WaveSize::Wave64, Resources::default().workgroup_size(5));
    let address = b.new_def(RegClass::S2).fixed(Reg::sgpr(0));
    let lane = b.new_def(RegClass::V1).fixed(Reg::vgpr(0));
    b.push(Inst::new(Pseudo::Start, &[address, lane], &[]));
    let [rest, count, half, more, offset] = [RegClass::V1; 5].map(|class| b.new_def(class));
    let is_zero = b.new_def(b.function().lane_mask());
    let [zero, one, two] = [0, 1, 2].map(Operand::constant);

    let done = b.begin_scope();
    b.begin_loop();
    b.push(Inst::new(Pseudo::Phi, &[rest], &[lane.operand()]));
    b.push(Inst::new(Pseudo::Phi, &[count], &[zero]));
    b.push(Inst::new(Opcode::v_cmp_eq_u32, &[is_zero], &[zero, rest.operand()]));
    b.begin_if(is_zero.operand());
    b.exit(done);
    b.end();
    b.push(Inst::new(Opcode::v_lshrrev_b32, &[half], &[one, rest.operand()]));
    b.push(Inst::new(Opcode::v_add_nc_u32, &[more], &[one, count.operand()]));
    b.end_loop([half.operand(), more.operand()]);
    b.end();
    b.push(Inst::new(Opcode::v_lshlrev_b32, &[offset], &[two, lane.operand()]));
    b.push(Inst::new(
        Opcode::global_store_dword,
        &[],
        &[offset, count, address].map(|it| it.operand()),
    ));

    let mut interface =
        Interface::new("main", Abi::Vulkan, Stage::Compute(ComputeStage::default()));
    interface.push_user_sgpr(UserData::PushConstants);
    let shader = MachineShader::new(b.finish(), interface);
    let compiled = Compiler::new().finish(shader, &Options::new(TARGET))?;

    let mut device = Device::new(TARGET);
    let program = device.load(compiled.object())?;
    let counts = device.memory_mut().allocate(20)?;
    let user_data = [counts as u32, (counts >> 32) as u32];
    device.dispatch(&program, &Dispatch::new([1, 1, 1]).with_user_data(&user_data))?;
    assert_eq!(device.memory().bytes(counts, 20)?, bytes(&[0, 1, 2, 2, 3]));
    Ok(())
}
