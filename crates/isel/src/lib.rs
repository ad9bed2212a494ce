//! Instruction selection: from `hir` to machine SSA, under one of two ABIs.
//!
//! [`select()`] takes a prepared shader, and gives a structured function with no exec masks yet, in
//! which every instruction is legal for the target. It works in four steps:
//!
//! 1. `abi` gathers what the shader uses, and lays out its arguments and resources.
//! 2. `prepass` looks at each value's users, and gives it a register bank.
//! 3. `select` walks the body once, and emits instructions through `builder`.
//! 4. `dce` removes those that were folded into others, and `merge_lds` joins LDS accesses.
//!
//! This crate is internal to lanefold and promises no stability.
#![doc(hidden)]

mod abi;
mod builder;
mod dce;
mod error;
mod hardware;
mod merge_lds;
mod options;
mod prepass;
mod select;

pub use error::Error;
pub use hardware::Hardware;
pub use options::Options;

use lanefold_cfg::Function;
use lanefold_hir::{self as hir, Analysis, Shader};
use lanefold_isa::{Feature, Isa, Opcode};
use lanefold_object::Interface;

/// A shader as machine instructions.
#[derive(Debug)]
pub struct Selected {
    /// Its code.
    pub function: Function,
    /// What it expects at launch.
    pub interface: Interface,
    /// The constant data that must follow its code.
    pub constants: Vec<u8>,
}

/// Selects instructions for `shader`, which [`hir::prepare`] has made ready as [`preparation`]
/// asks.
pub fn select(shader: &Shader, analysis: &Analysis, options: &Options) -> Result<Selected, Error> {
    let _span = tracing::debug_span!("isel").entered();
    let (interface, layout) = abi::lay_out(shader, analysis, options)?;
    let mut function = select::run(shader, analysis, options, &interface, &layout)?;
    dce::run(&mut function);
    merge_lds::run(&mut function);
    Ok(Selected { function, interface, constants: layout.constant_data })
}

/// How `hir` must prepare a shader for the target.
pub fn preparation(options: &Options, optimize: bool) -> hir::Options {
    hir::Options {
        optimizations: hir::Optimizations::standard(optimize),
        lower: true,
        wave_size: options.wave.lanes(),
        robust: options.robust,
        alu16: options.target.has(Feature::Arithmetic16),
        dot4: Isa::new(options.target, options.wave).has(Opcode::v_dot4_u32_u8),
    }
}
