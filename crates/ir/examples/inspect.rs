//! Builds two instructions, and asks of each what a pass would ask.

use lanefold_ir::{Access, Def, Inst, Memory, Operand, RegClass, Storage, Value};
use lanefold_isa::Opcode;

fn main() {
    let [x, offset] = [0, 1].map(|index| Operand::new(Value::new(index), RegClass::V1));
    let base = Operand::new(Value::new(2), RegClass::S2);
    let square = Def::new(Value::new(3), RegClass::V1);

    let write = Memory::default().storage(Storage::BUFFER).access(Access::WRITE);
    let code = [
        Inst::new(Opcode::v_mul_f32, &[square], &[x, x]),
        Inst::new(Opcode::global_store_dword, &[], &[offset, square.operand(), base]).with(write),
    ];
    for inst in code {
        println!("{inst}");
        println!("    reads {:?}", inst.used_values().collect::<Vec<_>>());
        println!("    depends on exec: {}", inst.reads_exec());
        println!("    others can see it: {}", inst.has_visible_effect());
        println!("    can go if unused: {}", inst.is_removable());
    }
}
