//! Compiles the SPIR-V file that the argument names, for one chip of each generation.

use lanefold::{Compiler, Options, Target};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let bytes = std::fs::read(std::env::args_os().nth(1).ok_or("name a SPIR-V file")?)?;
    let words = lanefold::spirv_words(&bytes)?;

    let mut compiler = Compiler::new();
    for (target, wave) in Target::configurations() {
        let counted = compiler.compile(&words, &Options::new(target).wave(wave))?.statistics();
        println!(
            "{target} wave{}: {} instructions, {} VGPRs, {} waves per SIMD",
            wave.lanes(),
            counted.instructions,
            counted.vgprs,
            counted.waves_per_simd
        );
    }
    Ok(())
}
