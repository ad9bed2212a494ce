//! Prints what each shader of a code object needs at launch: `describe [FILE]`.
//!
//! The file may be lanefold's or clang's. Without one, it reads a kernel that clang has written.

use lanefold_object::CodeObject;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let bytes = match std::env::args_os().nth(1) {
        Some(path) => std::fs::read(path)?,
        None => include_bytes!("../tests/samples/clang.hsaco").to_vec(),
    };
    let object = CodeObject::parse(&bytes)?;
    for shader in object.shaders() {
        let (interface, usage) = (&shader.interface, shader.usage);
        println!("{} for {}, in waves of {}", interface.name, shader.target, shader.wave.lanes());
        println!("  {} bytes, {} VGPRs, {} SGPRs", shader.code_bytes, usage.vgprs, usage.sgprs);
        for sgpr in &interface.user_sgprs {
            println!("  s{}: {:?}", sgpr.register, sgpr.content);
        }
        for argument in &interface.arguments {
            println!("  argument at {}: {:?}", argument.offset, argument.kind);
        }
    }
    Ok(())
}
