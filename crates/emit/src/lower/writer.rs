//! Appends instructions to the stream.

use lanefold_cfg::Function;
use lanefold_ir::{Def, Inst, MaskOp, Operand, Reg, RegClass, RegRange};
use lanefold_isa::{Isa, Opcode, Target, WaveSize};

use crate::encode::{self, OpcodeCache};
use crate::error::Error;
use crate::origin::Origin;
use crate::stream::{Accesses, InstFlags, Label, Stream};

/// It keeps the first error for [`finish`](Self::finish), so that sequences read as plain lists.
pub(super) struct Writer<'a> {
    pub stream: &'a mut Stream,
    pub target: Target,
    pub wave: WaveSize,
    /// The IR instruction that is being lowered.
    pub origin: Origin,
    isa: Isa,
    opcode_cache: &'a mut OpcodeCache,
    /// What must finish before the next instruction.
    awaits: Accesses,
    error: Option<Error>,
}

/// One register of a tuple.
pub(super) fn dword(tuple: RegRange, index: u32) -> RegRange {
    RegRange::new(tuple.reg().plus(index), RegClass::new(tuple.class().bank(), 1))
}

impl<'a> Writer<'a> {
    pub(super) fn new(
        function: &Function,
        stream: &'a mut Stream,
        opcode_cache: &'a mut OpcodeCache,
    ) -> Self {
        let (target, wave) = (function.target(), function.wave());
        let isa = Isa::new(target, wave);
        opcode_cache.prepare(isa);
        let origin = Origin::new(Function::ENTRY, 0);
        Self {
            stream,
            target,
            wave,
            origin,
            isa,
            opcode_cache,
            awaits: Accesses::empty(),
            error: None,
        }
    }

    pub(super) fn finish(self) -> Result<(), Error> {
        self.error.map_or(Ok(()), Err)
    }

    #[inline]
    pub(super) fn push(&mut self, inst: &Inst) {
        if let Err(error) =
            encode::append(self.stream, self.opcode_cache, self.isa, inst, self.origin)
        {
            self.error.get_or_insert(error);
        } else if let Some(item) = self.stream.items.last_mut() {
            item.awaits |= std::mem::take(&mut self.awaits);
        }
    }

    pub(super) fn refuse(&mut self, inst: &Inst, reason: &str) {
        self.error.get_or_insert(Error::Unencodable {
            instruction: format!("{inst:?}"),
            reason: reason.into(),
        });
    }

    pub(super) fn op(&mut self, opcode: Opcode, defs: &[Def], operands: &[Operand]) {
        self.push(&Inst::new(opcode, defs, operands));
    }

    /// An instruction with one numeric field.
    pub(super) fn control(&mut self, opcode: Opcode, field: impl Into<lanefold_isa::Operand>) {
        self.op(opcode, &[], &[immediate(field)]);
    }

    /// A branch that tests `condition`, if that is not empty.
    pub(super) fn branch(&mut self, opcode: Opcode, condition: &[Operand], label: Label) {
        let mut inst = Inst::new(opcode, &[], &[Operand::constant(0)]);
        condition.iter().for_each(|&operand| inst.push_operand(operand));
        self.push(&inst);
        if let Some(item) = self.stream.items.last_mut() {
            item.target = Some(label);
        }
    }

    /// Holds the next instruction back until these accesses have finished.
    pub(super) fn await_accesses(&mut self, accesses: Accesses) {
        self.awaits |= accesses;
    }

    pub(super) fn flag_last(&mut self, flags: InstFlags) {
        if let Some(item) = self.stream.items.last_mut() {
            item.flags |= flags;
        }
    }

    /// Has the last instruction count as one of these accesses.
    pub(super) fn note_last_accesses(&mut self, accesses: Accesses) {
        if let Some(item) = self.stream.items.last_mut() {
            item.accesses |= accesses;
        }
    }

    pub(super) fn replace_last_word(&mut self, word: u32) {
        if let Some(last) = self.stream.words.last_mut() {
            *last = word;
        }
    }

    pub(super) fn read_lane(&mut self, scalar: RegRange, vector: RegRange, lane: u32) {
        self.op(
            Opcode::v_readlane_b32,
            &[scalar.into()],
            &[vector.into(), Operand::constant(lane)],
        );
    }

    pub(super) fn write_lane(&mut self, vector: RegRange, lane: u32, scalar: RegRange) {
        let operands = [scalar.into(), Operand::constant(lane), Operand::from(vector).tied()];
        self.op(Opcode::v_writelane_b32, &[vector.into()], &operands);
    }

    pub(super) fn exec(&self) -> RegRange {
        RegRange::new(Reg::EXEC, RegClass::lane_mask(self.wave))
    }

    pub(super) fn set_exec(&mut self, mask: Operand) {
        self.op(MaskOp::Move.opcode(self.wave), &[self.exec().into()], &[mask]);
    }
}

/// The contents of a numeric field, as an operand of the IR.
pub(super) fn immediate(field: impl Into<lanefold_isa::Operand>) -> Operand {
    Operand::constant(field.into().immediate().unwrap_or_default() as u32)
}
