//! Walks machine code as a profiler would: what each instruction reads, writes and waits on.

use lanefold_isa::{Isa, Register, RegisterFile, Target, WaveSize};

const KERNEL: &str = "
    s_load_b64 s[0:1], s[0:1], 0
    v_lshlrev_b32 v0, 2, v0
    s_waitcnt lgkmcnt(0)
    global_load_b32 v1, v0, s[0:1]
    s_waitcnt vmcnt(0)
    v_dual_mul_f32 v2, v1, v1 :: v_dual_mov_b32 v3, 0
    global_store_b32 v0, v2, s[0:1]
    s_endpgm
";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let isa = Isa::new(Target::GFX1100, WaveSize::Wave32);
    let words = isa.assemble(KERNEL)?;

    let (mut rest, mut vgprs) = (&words[..], 0);
    while !rest.is_empty() {
        let (instruction, length) = isa.decode(rest)?;
        let reads: Vec<Register> = isa.reads(&instruction).collect();
        let writes: Vec<Register> = isa.writes(&instruction).collect();
        let counters: Vec<_> = isa.counters(&instruction).collect();
        println!("{}", isa.display(&instruction));
        println!(
            "    {:?}: {reads:?} -> {writes:?}, raises {counters:?}",
            instruction.opcode().unit()
        );
        for register in writes.iter().filter(|it| it.file() == RegisterFile::Vector) {
            vgprs = vgprs.max(u32::from(register.index()) + u32::from(register.count()));
        }
        rest = &rest[length..];
    }
    println!("{} bytes, {vgprs} vector registers", 4 * words.len());
    Ok(())
}
