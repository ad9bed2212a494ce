//! Writes machine instructions.
//!
//! [`Code`] stands between the selector and the function being built. It speaks of operands, not of
//! `hir`: it picks the unit that holds them, makes them legal, and reuses or fuses what it has
//! already written. It writes freely, and [`Code::finish`] sweeps away whatever is not needed.

mod copies;
mod fields;
mod halves;
mod integer;
mod lanes;
mod lds_pairs;
mod notes;
mod repeats;
mod scalar;
mod sweep;
mod vector;
mod wide;

pub(crate) use copies::Words;
pub(crate) use repeats::Repeat;

use std::collections::VecDeque;

use lanefold_cfg::{Builder, Function, Scope};
use lanefold_ir::{
    Def, Inst, Mode, Operand, Pseudo, RegClass, Resources, SourceLine, Stage, Value,
};
use lanefold_isa::{Generation, Isa, Property, Target, WaveSize};

use halves::Unpaired;
use notes::Notebook;

pub(crate) struct Code {
    pub(crate) target: Target,
    pub(crate) isa: Isa,
    builder: Builder,
    notes: Notebook,
    /// Rises whenever SCC may have changed.
    scc_epoch: u32,
    /// The result that SCC says is not zero, and the epoch in which it does.
    scc_tests: Option<(Operand, u32)>,
    /// The first value of the present *stretch*: code with no branch, which runs under one exec.
    stretch: usize,
    /// The stretch's latest 16-bit instructions that could take on a second operation.
    unpaired: VecDeque<Unpaired>,
    /// What the stretch has lately computed for accesses, latest first.
    repeats: VecDeque<(Repeat, Operand)>,
    /// Whether some move of the stretch reads another lane.
    has_permuted: bool,
    is_pixel_shader: bool,
}

pub(crate) fn is_vector(operand: Operand) -> bool {
    !operand.class().is_scalar()
}

/// The bits of a 32-bit constant.
pub(crate) fn constant(operand: Operand) -> Option<u32> {
    operand.bits().map(|bits| bits as u32)
}

pub(crate) fn float(value: f32) -> Operand {
    Operand::constant(value.to_bits())
}

impl Code {
    pub(crate) fn new(target: Target, wave: WaveSize, resources: Resources, size: usize) -> Self {
        Self {
            target,
            isa: Isa::new(target, wave),
            is_pixel_shader: resources.stage == Stage::Fragment,
            builder: Builder::new(target, wave, resources),
            notes: Notebook::new(size),
            scc_epoch: 0,
            scc_tests: None,
            stretch: 0,
            has_permuted: false,
            unpaired: VecDeque::new(),
            repeats: VecDeque::new(),
        }
    }

    pub(crate) fn finish(self) -> Function {
        let mut function = self.builder.finish();
        sweep::run(&mut function);
        lds_pairs::run(&mut function);
        function
    }

    pub(crate) fn has(&self, property: impl Property) -> bool {
        self.target.has(property)
    }

    pub(crate) fn generation(&self) -> Generation {
        self.target.generation()
    }

    pub(crate) fn wave(&self) -> WaveSize {
        self.isa.wave()
    }

    pub(crate) fn def(&mut self, class: RegClass) -> Def {
        self.notes.count_value();
        self.builder.new_def(class)
    }

    pub(crate) fn push(&mut self, inst: Inst) {
        // A pixel shader may get mask code, which overwrites SCC, ahead of any of these.
        let heeds_mode =
            || inst.reads_exec() || !inst.access().is_empty() || inst.pseudo().is_some();
        self.scc_epoch += u32::from(inst.writes_scc() || self.is_pixel_shader && heeds_mode());
        if inst.writes_exec() || inst.is(Pseudo::Discard) || inst.is(Pseudo::Demote) {
            self.begin_stretch();
        }
        self.builder.push(inst);
    }

    /// Appends an instruction whose one result [`producer`](Self::producer) can trace back to it.
    fn push_traceable(&mut self, inst: Inst) {
        if let (Some(block), [result]) = (self.builder.block(), inst.defs()) {
            let position = self.builder.function()[block].insts().len();
            self.notes.remember_position(result.operand(), position);
        }
        self.push(inst);
    }

    /// The vector instruction of this stretch that made `operand`.
    fn producer(&self, operand: Operand) -> Option<&Inst> {
        operand.value().filter(|value| value.index() >= self.stretch)?;
        let position = self.notes.recall_position(operand)?;
        self.builder.function()[self.builder.block()?].insts().get(position)
    }

    fn producer_mut(&mut self, operand: Operand) -> Option<&mut Inst> {
        self.producer(operand)?;
        let (block, position) = (self.builder.block()?, self.notes.recall_position(operand)?);
        self.builder.function_mut()[block].insts_mut().get_mut(position)
    }

    fn begin_stretch(&mut self) {
        self.stretch = self.builder.function().value_count();
        self.unpaired.clear();
        self.repeats.clear();
        self.has_permuted = false;
    }

    pub(crate) fn pseudo(
        &mut self,
        pseudo: Pseudo,
        class: RegClass,
        operands: &[Operand],
    ) -> Operand {
        let def = self.def(class);
        self.push(Inst::new(pseudo, &[def], operands));
        def.operand()
    }

    /// The instruction written last.
    pub(crate) fn last(&mut self) -> &mut Inst {
        let block = self.builder.block().expect("no instruction is written where none is reached");
        self.builder.function_mut()[block].insts_mut().last_mut().expect("one has been written")
    }

    /// Says that the instruction written last reads other lanes, helper lanes among them.
    pub(crate) fn needs_helpers(&mut self) {
        if self.is_pixel_shader {
            self.last().set_mode(Some(Mode::Wqm));
        }
    }

    pub(crate) fn set_line(&mut self, line: Option<SourceLine>) {
        self.builder.set_line(line);
    }

    /// While this stays the same, so does SCC.
    pub(crate) fn scc_epoch(&self) -> u32 {
        self.scc_epoch
    }

    /// An upper bound of all 32 bits of `operand`.
    pub(crate) fn max(&self, operand: Operand) -> u32 {
        match operand.value() {
            Some(value) => self.notes.max(value),
            None => constant(operand).unwrap_or(u32::MAX),
        }
    }

    /// Promises that `operand` is at most `max`.
    pub(crate) fn bound(&mut self, operand: Operand, max: u32) {
        if let Some(value) = operand.value().filter(|_| max != u32::MAX) {
            self.notes.bound(value, max);
        }
    }

    /// Warns that several instructions will use `operand`.
    pub(crate) fn share(&mut self, operand: Operand) {
        if let Some(value) = operand.value() {
            self.notes.share(value);
        }
    }

    fn class_of(&self, value: Value) -> RegClass {
        self.builder.function().class(value)
    }
}

/// Control flow, as in [`Builder`].
impl Code {
    pub(crate) fn begin_if(&mut self, condition: Operand) {
        let condition =
            if condition.bits().is_some() { self.as_sgprs(condition) } else { condition };
        self.builder.begin_if(condition);
        self.open_region();
    }

    pub(crate) fn begin_else(&mut self) {
        self.close_region();
        self.builder.begin_else();
        self.open_region();
    }

    pub(crate) fn begin_scope(&mut self) -> Scope {
        self.open_region();
        self.builder.begin_scope()
    }

    pub(crate) fn exit(&mut self, scope: Scope) {
        self.builder.exit(scope);
    }

    pub(crate) fn end(&mut self) {
        self.close_region();
        self.builder.end();
    }

    pub(crate) fn begin_loop(&mut self) {
        self.builder.begin_loop();
        self.open_region();
    }

    pub(crate) fn end_loop(&mut self, next: impl IntoIterator<Item = Operand>) {
        self.close_region();
        self.builder.end_loop(next);
    }

    pub(crate) fn is_reachable(&self) -> bool {
        self.builder.block().is_some()
    }

    fn open_region(&mut self) {
        self.scc_epoch += 1;
        self.begin_stretch();
        self.notes.open_region();
    }

    fn close_region(&mut self) {
        self.scc_epoch += 1;
        self.begin_stretch();
        self.notes.close_region();
    }
}
