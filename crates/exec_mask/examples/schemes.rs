//! Builds a loop that each lane leaves in an iteration of its own, and prints it under both schemes.

use lanefold_cfg::{Builder, Function};
use lanefold_exec_mask::Scheme;
use lanefold_ir::{Inst, Operand, Pseudo, Reg, RegClass, Resources};
use lanefold_isa::{Opcode, Target, WaveSize};

/// `x = id; loop { if x == 0 { break } x >>= 1 }`
fn halving_loop() -> Function {
    let mut b = Builder::new(Target::GFX1030, WaveSize::Wave64, Resources::default());
    let id = b.new_def(RegClass::V1).fixed(Reg::vgpr(0));
    b.push(Inst::new(Pseudo::Start, &[id], &[]));

    let around = b.begin_scope();
    b.begin_loop();
    let (x, half) = (b.new_def(RegClass::V1), b.new_def(RegClass::V1));
    b.push(Inst::new(Pseudo::Phi, &[x], &[id.operand()]));

    let done = b.new_def(b.function().lane_mask());
    b.push(Inst::new(Opcode::v_cmp_eq_u32, &[done], &[Operand::constant(0), x.operand()]));
    b.begin_if(done.operand());
    b.exit(around);
    b.end();

    b.push(Inst::new(Opcode::v_lshrrev_b32, &[half], &[Operand::constant(1), x.operand()]));
    b.end_loop([half.operand()]);
    b.end();
    b.finish()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for scheme in [Scheme::Restore, Scheme::Rejoin] {
        let mut function = halving_loop();
        lanefold_exec_mask::run(&mut function, scheme)?;
        function.renumber_values();
        function.validate()?;
        println!("// {scheme:?}\n{function}");
    }
    Ok(())
}
