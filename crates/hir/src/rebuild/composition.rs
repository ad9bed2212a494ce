//! Builds one shader from several, and from the code around them.
//!
//! Each part is copied as in any rebuild, but a [`Lowering`] sees its inputs, outputs and built-ins
//! first, and may put other code in their place.

use std::mem::take;

use super::copier::Copier;
use super::coroutine::{self, Coroutine, Frame};
use super::instructions::InstructionCopier;
use super::memory::MemoryCopier;
use super::{Phase, copy_body, edit_in_place, rebuild};
use crate::builder::Builder;
use crate::ir::*;
use crate::options::{Optimizations, Options};
use crate::prepare::{Analysis, finish};

/// Replaces the instructions of a part that concern its stage. It is shown each built-in, input,
/// output and barrier, with its operands as they now are.
pub type Lowering<'a> = dyn FnMut(&mut Builder, Op, Type, &[Value]) -> Lowered + 'a;

/// What has become of an instruction.
#[derive(Clone, Copy, Debug)]
pub enum Lowered {
    /// Nothing: it is copied.
    Unchanged,
    /// It has this value.
    Value(Value),
    /// It has no result, and its work is done.
    Done,
}

/// How often a composition is rebuilt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passes {
    /// Only as it is made, so that what the lowerings add is folded but no more.
    One,
    /// Once more, which vectorizes their accesses and unrolls their loops too.
    Two,
}

/// A shader that is being put together.
#[derive(Debug)]
pub struct Composition {
    /// Takes the code between the parts.
    pub b: Builder,
    interface: Interface,
    options: Options,
    phase: Phase,
}

impl Composition {
    /// Starts a shader of about `size` instructions. Its parts bring their resources along; all else
    /// in `interface` must hold for each of them.
    pub fn new(interface: Interface, size: usize, options: &Options, passes: Passes) -> Self {
        let phase = if passes == Passes::One { Phase::Last } else { Phase::Early };
        let b = Builder::for_rebuild(size, &interface, options, phase == Phase::Last);
        Self { b, interface, options: *options, phase }
    }

    /// Adds all that `part` does, here. It has been [simplified](crate::simplify()).
    pub fn inline(&mut self, part: Shader, lowering: &mut Lowering<'_>) {
        let Self { options, phase, .. } = *self;
        let (body, instructions, _) = self.take_in(part, &options, lowering);
        copy_body(&mut self.b, &body, &self.interface, instructions, &options, phase);
        self.b.set_line(None);
        self.b.set_exact(false);
    }

    /// Likewise for a part that may suspend, and that resumes where `frame` says. The lowering sees
    /// each call in order, once the frame is saved. The composition must take [`Passes::Two`].
    pub fn inline_coroutine(&mut self, part: Coroutine, frame: Frame, lowering: &mut Lowering<'_>) {
        let (part, plan) = part.into_parts();
        if !plan.has_calls() {
            return self.inline(part, lowering);
        }
        // Its arrays move to its frame.
        let optimizations = self.options.optimizations - Optimizations::SROA;
        let options = Options { optimizations, ..self.options };
        let (body, mut instructions, first_array) = self.take_in(part, &options, lowering);
        let copier = Copier::new(&body, &mut self.b);
        coroutine::copy(copier, &mut instructions, &plan, first_array, frame);
        self.b.set_line(None);
        self.b.set_exact(false);
    }

    /// Gives the body of `part`, what copies its instructions, and the number of its first array.
    fn take_in<'a>(
        &mut self,
        part: Shader,
        options: &Options,
        lowering: &'a mut Lowering<'a>,
    ) -> (Body, InstructionCopier<'a>, usize) {
        let Shader { mut interface, mut body } = edit_in_place(part, options, Phase::Last);
        let first_array = self.adopt(&mut interface, &mut body);
        let memory = MemoryCopier::plan(&mut body, &interface, options, self.phase);
        let own_arrays = body.arrays.values().skip(first_array);
        own_arrays.for_each(|array| _ = self.b.tables().arrays.push(array.clone()));
        (body, InstructionCopier::new(memory, &interface, options, Some(lowering)), first_array)
    }

    /// The shader, as [`prepare`](crate::prepare()) would leave it.
    pub fn finish(self) -> (Shader, Analysis) {
        let mut shader = self.b.finish(self.interface);
        if self.phase == Phase::Early {
            shader = rebuild(shader, &self.options, Phase::Last);
        }
        finish(shader, &self.options)
    }

    /// Numbers a part's resources, arrays and source lines after those that there are. Returns the
    /// number of its first array.
    fn adopt(&mut self, interface: &mut Interface, body: &mut Body) -> usize {
        let (tables, resources) = (self.b.tables(), &mut self.interface.resources);
        let (first_resource, first_array) = (resources.len(), tables.arrays.len());
        let (first_line, first_file) = (tables.lines.len(), tables.files.len() as u32);
        take(&mut interface.resources).values().for_each(|it| _ = resources.push(it.clone()));
        for &SourceLine { file, line } in body.lines.values() {
            tables.lines.push(SourceLine { file: first_file + file, line });
        }
        tables.files.append(&mut body.files);
        if first_resource + first_array + first_line == 0 {
            return 0;
        }
        body.arrays = tables.arrays.values().chain(body.arrays.values()).cloned().collect();
        for inst in body.insts.values_mut() {
            inst.line = inst.line.map(|line| LineId::new(first_line + line.index()));
            match &mut inst.op {
                Op::Array(array) => *array = ArrayId::new(first_array + array.index()),
                Op::Descriptor(Descriptor { resource, .. }) => {
                    *resource = ResourceId::new(first_resource + resource.index());
                }
                _ => {}
            }
        }
        first_array
    }
}
