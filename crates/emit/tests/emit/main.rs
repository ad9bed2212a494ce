//! Emits small functions, written as text, and reads the machine code back.

mod branches;
mod encodings;
mod hazards;
mod refusals;
mod waits;
mod wgp_mode;

use lanefold_cfg::Function;
use lanefold_emit::{Emitter, Error, Program};
use lanefold_isa::{Instruction, Isa, Unit};
use lanefold_object::{Abi, ComputeStage, Interface, Stage, UserData};

/// Emits `body`, which goes on from the label of the first block, for a configuration such as
/// `gfx1030 wave32`.
fn try_emit(configuration: &str, body: &str) -> (Isa, Result<Program, Error>) {
    let scratch = if body.contains("p_spill v") { 1 << 14 } else { 0 };
    emit_with(configuration, &format!("sgprs=16 scratch_bytes={scratch}"), body)
}

fn emit_with(configuration: &str, resources: &str, body: &str) -> (Isa, Result<Program, Error>) {
    let text = format!(
        "lanefold-ir 1 {configuration} lowered\nresources workgroup_size=256 {resources}\nb0:\n{body}\np_end\n"
    );
    emit_function(&text.parse().unwrap_or_else(|error| panic!("{error}")))
}

fn emit_function(function: &Function) -> (Isa, Result<Program, Error>) {
    let mut interface =
        Interface::new("main", Abi::Vulkan, Stage::Compute(ComputeStage::default()));
    interface.push_user_sgpr(UserData::ScratchDescriptor);
    interface.push_user_sgpr(UserData::ScratchAddress);
    let isa = Isa::new(function.target(), function.wave());
    (isa, Emitter::default().emit(function, &interface, &[]))
}

/// Each instruction, with the word at which it starts.
fn emit(configuration: &str, body: &str) -> (Isa, Vec<(usize, Instruction)>) {
    let (isa, program) = try_emit(configuration, body);
    let program = program.unwrap_or_else(|error| panic!("{error}"));
    let bytes = &program.code[..program.code_bytes as usize];
    let words = lanefold_isa::words_from_bytes(bytes).expect("code is whole words");
    let (mut instructions, mut at) = (Vec::new(), 0);
    while at < words.len() {
        let (instruction, length) = isa.decode(&words[at..]).expect("emitted code decodes");
        instructions.push((at, instruction));
        at += length;
    }
    assert_eq!(instructions.len(), program.statistics.instructions as usize);
    (isa, instructions)
}

/// The listing, without the closing `s_endpgm`.
fn listing(configuration: &str, body: &str) -> Vec<String> {
    let (isa, instructions) = emit(configuration, body);
    let code = &instructions[..instructions.len() - 1];
    code.iter().map(|(_, instruction)| isa.display(instruction).to_string()).collect()
}

/// The code on one line: waits and no-ops in full, other instructions as dots, and no hints.
fn outline(configuration: &str, body: &str) -> String {
    let (isa, instructions) = emit(configuration, body);
    let shown = instructions[..instructions.len() - 1].iter().filter_map(|(_, instruction)| {
        let opcode = instruction.opcode();
        match opcode.name() {
            "s_clause" | "s_delay_alu" => None,
            name if opcode.unit() == Unit::Control || name.starts_with("s_wait") => {
                Some(isa.display(instruction).to_string())
            }
            _ => Some(".".into()),
        }
    });
    shown.collect::<Vec<_>>().join(" ")
}
