//! The rebuild: copies a shader through a fresh [`Builder`], transforming it as it goes.
//!
//! The old body has no dead code and shows each loop whole, so a second trip through the builder
//! can do what the first could not. Each such transformation is planned on the old body, and
//! carried out by one of the copiers. Whatever that uncovers is folded at once.
//!
//! | Plans | Carried out by |
//! |---|---|
//! | [`exits`], [`unroll`] | [`control_flow`] |
//! | [`sroa`], [`vectorize`] | [`memory`] |
//! | [`clobbers`], [`copy_propagation`] | Themselves, on the old body |

mod clobbers;
mod composition;
mod control_flow;
mod copier;
mod copy_propagation;
mod coroutine;
mod exits;
mod instructions;
mod memory;
mod preload;
mod sroa;
mod unroll;
mod vectorize;

use std::mem::take;

pub use self::composition::{Composition, Lowered, Lowering, Passes};
use self::control_flow::copy_control_flow;
use self::copier::Copier;
pub use self::coroutine::{Coroutine, Frame};
use self::exits::Exits;
use self::instructions::InstructionCopier;
use self::memory::MemoryCopier;
use crate::builder::{AluBuilder, Builder};
use crate::ir::*;
use crate::options::{Optimizations, Options};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    /// Another rebuild follows, so nothing is done that would hide a constant from it.
    Early,
    /// It lowers as well.
    Last,
}

pub(crate) fn rebuild(shader: Shader, options: &Options, phase: Phase) -> Shader {
    let Shader { interface, mut body } = edit_in_place(shader, options, phase);
    let memory = MemoryCopier::plan(&mut body, &interface, options, phase);
    let mut b = Builder::for_rebuild(body.len(), &interface, options, phase == Phase::Last);
    let tables = b.tables();
    tables.arrays = body.arrays.clone();
    (tables.lines, tables.files) = (take(&mut body.lines), take(&mut body.files));
    let instructions = InstructionCopier::new(memory, &interface, options, None);
    copy_body(&mut b, &body, &interface, instructions, options, phase);
    b.finish(interface)
}

fn edit_in_place(mut shader: Shader, options: &Options, phase: Phase) -> Shader {
    clobbers::infer_access_flags(&mut shader.body, &shader.interface);
    if phase == Phase::Early && options.optimizations.contains(Optimizations::COPY_PROPAGATION) {
        shader = copy_propagation::propagate(shader, options.wave_size);
    }
    shader
}

fn copy_body(
    b: &mut Builder,
    body: &Body,
    interface: &Interface,
    mut instructions: InstructionCopier<'_>,
    options: &Options,
    phase: Phase,
) {
    let enabled = options.optimizations;
    let exits = Exits::new(body, enabled.contains(Optimizations::SIMPLIFY_CFG));
    if phase == Phase::Last && enabled.contains(Optimizations::PRELOAD) {
        let index = b.u32(0);
        for descriptor in preload::choose_descriptors(body, interface, &exits.nesting) {
            b.descriptor(descriptor, index);
        }
    }
    copy_control_flow(Copier::new(body, b), &mut instructions, &exits, interface.floats, enabled);
}
