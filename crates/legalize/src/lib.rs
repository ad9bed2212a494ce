//! The legalizer: makes machine IR fit the operand rules of its target.
//!
//! A front end may give any operand to any instruction, and leave out what follows from the opcode.
//! This pass adds the copies, ties and precolored registers that the hardware needs:
//!
//! ```text
//!                                           %3:v1 = p_copy %a
//! %r:v1 = v_fma_f32 %a, %b, %x        ->    %r:v1 = v_fma_f32 %3, %b, %x
//! %s:v1 = v_fmac_f32 %x, %x, %r             %s:v1 = v_fmac_f32 %x, %x, ^%r
//! ds_write_b32 %x, %s                       ds_write_b32 %x, %s, -1@!m0
//! ```
//!
//! It takes a function in SSA form whose structure is valid. An instruction that is legal already
//! is left alone. One that no copy can help is left for [`Function::validate`] to refuse.
//!
//! Instruction selection applies the same [`rules`] as it writes each instruction, so its output
//! skips the pass.
//!
//! This crate is internal to lanefold and promises no stability.
#![doc(hidden)]

mod banks;
mod copies;
mod implicit;
mod ordering;
mod pseudos;
pub mod rules;

use lanefold_cfg::{Constructs, Form, Function, Invalid, WrongForm};
use lanefold_ir::{Encoder, Inst};
use lanefold_isa::Isa;

use crate::copies::Inserter;

/// Why a function cannot be legalized.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It has its registers already.
    #[error(transparent)]
    WrongForm(#[from] WrongForm),
    /// Its constructs do not nest.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// An instruction has a vector value where the hardware takes only one value for the wave.
    #[error(
        "at `{0}`: a vector value stands where the hardware takes a scalar one; \
         if all lanes agree on it, use p_as_uniform"
    )]
    NotUniform(String),
}

/// Legalizes a structured or masked function.
pub fn run(function: &mut Function) -> Result<(), Error> {
    let _span = tracing::debug_span!("legalize").entered();
    if function.form() != Form::Masked {
        function.expect_form(Form::Structured)?;
    }
    let isa = Isa::new(function.target(), function.wave());
    ordering::run(function);
    pseudos::legalize_phis(function);
    let constructs =
        (function.form() == Form::Structured).then(|| Constructs::of(function)).transpose()?;
    for block in function.blocks() {
        let is_nested = constructs.as_ref().is_some_and(|it| it.innermost(block).is_some());
        let mut insts = std::mem::take(function[block].insts_mut());
        implicit::rename_vcc(function, &mut insts);
        let mut out = Inserter::new(function, insts.len());
        insts.into_iter().try_for_each(|inst| legalize(inst, isa, is_nested, &mut out))?;
        *function[block].insts_mut() = out.finish();
    }
    Ok(())
}

fn legalize(
    mut inst: Inst,
    isa: Isa,
    is_nested: bool,
    out: &mut Inserter<'_>,
) -> Result<(), Error> {
    out.begin(&inst);
    if is_nested {
        banks::protect_inactive_lanes(&mut inst, out);
    }
    match inst.opcode().map(|opcode| Encoder::new(isa, opcode)) {
        None => pseudos::legalize(&mut inst, out),
        Some(Ok(encoder)) if inst.check_legal(isa).is_err() => {
            implicit::complete(&mut inst, isa, encoder.form(), out);
            banks::legalize(&mut inst, isa, &encoder, out)?;
        }
        Some(_) => {}
    }
    out.push(inst);
    Ok(())
}
