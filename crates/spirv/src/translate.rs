//! The translation of one entry point, and the parts that it is made of.
//!
//! | Part | Job |
//! |---|---|
//! | [`reader`], over [`values`] | Decodes and checks the operands of one instruction, and defines its result id |
//! | [`declarations`] | Types and constants |
//! | [`dispatch`] | Maps each opcode to its handler |
//! | [`flow`] | Structured control flow, phis and inlining |
//! | [`memory`], [`atomic`], [`barrier`] | Variables, pointers, descriptor bindings and memory accesses |
//! | [`interface`] | Execution modes, stage inputs and outputs |
//! | [`alu`], [`composite`], [`subgroup`], [`image`], [`amd`] | Stateless functions from operands to a result |
//! | [`ray_query`], [`ray_pipeline`] | Ray queries, and the calls between ray tracing shaders |
//! | [`float_controls`], [`lines`] | The exactness and the source line of what is built |
//! | [`deferred`] | Errors that count only in live code |
//!
//! [`Translator`] owns the parts and lends each handler those that it needs. No part can name it.
//! Throughout, `r` is the [`Reader`] and `b` the `hir` [`Builder`].

mod alu;
mod amd;
mod atomic;
mod barrier;
mod composite;
mod cooperative;
mod declarations;
mod deferred;
mod dispatch;
mod float_controls;
mod flow;
mod image;
mod interface;
mod lines;
mod memory;
mod ray_pipeline;
mod ray_query;
mod reader;
mod subgroup;
mod values;
mod vector;

use std::ops::Range;

use lanefold_hir::{Builder, Interface, Optimizations, Shader, Stage};
use spirv::{ExecutionMode, Op};

use self::atomic::Atomics;
use self::deferred::defer;
use self::float_controls::FloatControls;
use self::flow::{ConstructStack, Phis, Position, Walk};
use self::interface::{Inputs, Outputs, ShaderInfo, choose_entry_point, for_each_mode, stage_of};
use self::lines::Lines;
use self::memory::Memory;
use self::reader::Reader;
use crate::budget::{check_size, check_weight};
use crate::error::{Error, Result};
use crate::module::{EntryPoint, Module, Offset};
use crate::{Options, SpecValue};

/// The most instructions for which room is reserved. Much of a large module is often dead.
const RESERVED_INSTRUCTIONS: usize = 2048;

pub(crate) fn run(module: &Module<'_>, options: &Options<'_>) -> Result<Shader> {
    let entry = choose_entry_point(module, options.entry)?;
    let stage = stage_of(entry);
    let stage = stage.map_err(|error| module.name_capabilities(entry.instruction.locate(error)))?;
    let mut translator = Translator::new(module, options, entry, stage);
    let interface = translator.translate_shader().map_err(|error| translator.locate(error))?;
    let shader = translator.b.finish(interface);

    check_weight(&shader.body).map(|()| shader)
}

struct Translator<'a> {
    entry: &'a EntryPoint<'a>,
    spec_values: &'a [(u32, SpecValue)],
    r: Reader<'a>,
    b: Builder,
    info: ShaderInfo,
    floats: FloatControls,
    lines: Lines<'a>,
    memory: Memory,
    atomics: Atomics,
    inputs: Inputs,
    outputs: Outputs,
    constructs: ConstructStack,
    phis: Phis,
}

impl<'a> Translator<'a> {
    fn new(
        module: &'a Module<'a>,
        options: &Options<'a>,
        entry: &'a EntryPoint<'a>,
        stage: Stage,
    ) -> Self {
        let mut b = Builder::new(Optimizations::standard(options.optimize));
        b.reserve(module.bound().min(RESERVED_INSTRUCTIONS));
        Self {
            entry,
            spec_values: options.spec_values,
            r: Reader::new(module, entry.instruction, options),
            b,
            info: ShaderInfo::new(stage, options),
            floats: FloatControls::default(),
            lines: Lines::default(),
            memory: Memory::new(module, stage, options.robust),
            atomics: Atomics::default(),
            inputs: Inputs::default(),
            outputs: Outputs::default(),
            constructs: ConstructStack::new(module.blocks.len()),
            phis: Phis::new(module.blocks.len()),
        }
    }

    /// Constants are folded under the float modes, and some execution modes name constants, so the
    /// modes are read in two parts around the declarations.
    fn translate_shader(&mut self) -> Result<Interface> {
        self.read_literal_modes()?;
        self.translate_declarations()?;
        self.read_id_modes()?;
        let Self { entry, r, b, info, memory, inputs, outputs, .. } = self;
        inputs.prepare(r.module, b, info);
        memory.declare_globals(r, b, entry, info, inputs, outputs)?;
        ray_pipeline::enter(r, b, info.stage, memory)?;
        self.translate_body()?;
        self.finish_interface()
    }

    fn read_literal_modes(&mut self) -> Result<()> {
        let Self { entry, r, b, info, floats, .. } = self;
        for_each_mode(r, entry, |r, mode| match FloatControls::has_mode(mode) {
            true => floats.read_mode(r, mode),
            false => info.read_mode(r, mode),
        })?;
        floats.apply_modes(r.module, b)
    }

    fn translate_declarations(&mut self) -> Result<()> {
        let Range { start: mut offset, end } = self.r.module.globals;
        while offset < end {
            let op = self.r.start_at(offset)?;
            offset = self.r.instruction.end();
            check_size(&self.b)?;
            self.translate_declaration(op)
                .or_else(|error| defer(&mut self.r, self.entry, error))?;
        }
        self.lines.set(&mut self.b, None);
        Ok(())
    }

    fn read_id_modes(&mut self) -> Result<()> {
        let Self { entry, r, b, info, floats, .. } = self;
        for_each_mode(r, entry, |r, mode| match mode {
            ExecutionMode::LocalSizeId => info.read_local_size_id(r, b),
            ExecutionMode::FPFastMathDefault => floats.read_fast_math_default(r, b),
            _ => Ok(()),
        })?;
        floats.apply_fast_math_defaults(r.module, b);
        if info.stage.has_workgroups() { info.resolve_workgroup_size(r, b) } else { Ok(()) }
    }

    /// Translates the entry point's function and all that it calls.
    fn translate_body(&mut self) -> Result<()> {
        self.r.start(self.entry.instruction)?;
        let function = self.entry.function;
        let mut next = self.walk().start(function)?;
        while let Some(Position { block, offset }) = next {
            let offset = self.translate_until_call(offset..self.r.module.blocks[block].end)?;
            next = self.walk().resume(Position { block, offset })?;
        }
        Ok(())
    }

    /// Translates straight-line code, and returns the offset of the first call or else of its end.
    fn translate_until_call(
        &mut self,
        Range { start: mut offset, end }: Range<Offset>,
    ) -> Result<Offset> {
        while offset < end {
            let op = self.r.start_at(offset)?;
            check_size(&self.b)?;
            if op == Op::FunctionCall {
                break;
            }
            offset = self.r.instruction.end();
            self.translate_instruction(op)?;
        }
        Ok(offset)
    }

    fn walk(&mut self) -> Walk<'_, 'a> {
        let Self { r, b, info, lines, memory, constructs, phis, .. } = self;
        Walk { r, b, stage: info.stage, lines, memory, constructs, phis }
    }

    fn finish_interface(&mut self) -> Result<Interface> {
        self.r.start(self.entry.instruction)?;
        check_size(&self.b)?;
        let mut interface = Interface { name: self.entry.name.to_string(), ..Interface::default() };
        self.info.finish(&mut interface)?;
        let Self { r, b, memory, inputs, .. } = self;
        interface.modes.payload_words = ray_pipeline::leave(r, b, memory, inputs)?;
        self.floats.finish(&mut interface);
        self.memory.finish(&mut interface);
        self.inputs.finish(&mut interface);
        self.outputs.finish(&mut self.b, &self.memory.ssa, &mut interface)?;
        Ok(interface)
    }

    /// Adds the current instruction, its source line and the likely cause to `error`.
    #[cold]
    fn locate(&self, error: Error) -> Error {
        let error = self.r.instruction.locate(error).on_line(self.lines.describe());
        self.r.module.name_capabilities(error)
    }
}
