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
mod control_flow;
mod copier;
mod copy_propagation;
mod exits;
mod instructions;
mod memory;
mod preload;
mod sroa;
mod unroll;
mod vectorize;

use self::control_flow::copy_control_flow;
use self::copier::Copier;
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

pub(crate) fn rebuild(mut shader: Shader, options: &Options, phase: Phase) -> Shader {
    let enabled = options.optimizations;
    clobbers::infer_access_flags(&mut shader.body, &shader.interface);
    if phase == Phase::Early && enabled.contains(Optimizations::COPY_PROPAGATION) {
        shader = copy_propagation::propagate(shader, options.wave_size);
    }
    let Shader { interface, mut body } = shader;
    let memory = MemoryCopier::plan(&mut body, &interface, options, phase);
    let mut b = Builder::for_rebuild(&mut body, &interface, options, phase == Phase::Last);
    let exits = Exits::new(&body, enabled.contains(Optimizations::SIMPLIFY_CFG));
    if phase == Phase::Last && enabled.contains(Optimizations::PRELOAD) {
        let index = b.u32(0);
        for descriptor in preload::choose_descriptors(&body, &interface, &exits.nesting) {
            b.descriptor(descriptor, index);
        }
    }
    let mut instructions = InstructionCopier::new(memory, &interface, options);
    let copier = Copier::new(&body, b);
    let b = copy_control_flow(copier, &mut instructions, &exits, interface.floats, enabled);
    b.finish(interface)
}
