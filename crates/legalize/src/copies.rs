//! Rewrites a block, with copies around its instructions.

use lanefold_cfg::Function;
use lanefold_ir::{Bank, Def, Inst, Op, Operand, Pseudo, RegClass, SourceLine};
use lanefold_isa::Opcode;

use crate::rules::Copies;

pub(crate) struct Inserter<'a> {
    function: &'a mut Function,
    insts: Vec<Inst>,
    /// What must follow the instruction that is being legalized, the last first.
    after: Vec<Inst>,
    line: Option<SourceLine>,
}

impl<'a> Inserter<'a> {
    pub(crate) fn new(function: &'a mut Function, capacity: usize) -> Self {
        Self { function, insts: Vec::with_capacity(capacity), after: Vec::new(), line: None }
    }

    pub(crate) fn finish(self) -> Vec<Inst> {
        self.insts
    }

    pub(crate) fn function(&self) -> &Function {
        self.function
    }

    /// Starts on an instruction, whose source line the copies share.
    pub(crate) fn begin(&mut self, inst: &Inst) {
        self.line = inst.line();
    }

    /// Appends the instruction, now legal, and the copies of its results.
    pub(crate) fn push(&mut self, inst: Inst) {
        self.insts.push(inst);
        self.insts.extend(self.after.drain(..).rev());
    }

    /// A new value that `op` makes of `operands`, ahead of the instruction.
    pub(crate) fn before(
        &mut self,
        op: impl Into<Op>,
        class: RegClass,
        operands: &[Operand],
    ) -> Operand {
        let def = self.function.new_def(class);
        let inst = self.inst(op, def, operands);
        self.insts.push(inst);
        def.operand()
    }

    /// A def of `class` to write in place of `def`, which `pseudo` then makes of it.
    pub(crate) fn redirect(&mut self, def: Def, pseudo: Pseudo, class: RegClass) -> Def {
        let temporary = self.function.new_def(class);
        let inst = self.inst(pseudo, def, &[temporary.operand()]);
        self.after.push(inst);
        temporary
    }

    /// `operand`; or if that is SCC, which no copy can read, a value that is 1 or 0 as it is.
    pub(crate) fn materialize_scc(&mut self, operand: Operand) -> Operand {
        let sources = [Operand::constant(1), Operand::constant(0), operand];
        match operand.is_scc() {
            true => self.before(Opcode::s_cselect_b32, RegClass::S1, &sources),
            false => operand,
        }
    }

    /// A def to write in place of SCC, which is then set unless that is zero.
    pub(crate) fn redirect_scc(&mut self) -> Def {
        let temporary = self.function.new_def(RegClass::S1);
        let sources = [temporary.operand(), Operand::constant(0)];
        self.after.push(self.inst(Opcode::s_cmp_lg_u32, Def::SCC, &sources));
        temporary
    }

    fn inst(&self, op: impl Into<Op>, def: Def, operands: &[Operand]) -> Inst {
        let operands = Vec::from_iter(operands.iter().map(|operand| operand.unconstrained()));
        let mut inst = Inst::new(op, &[def], &operands);
        inst.set_line(self.line);
        inst
    }

    pub(crate) fn copy(&mut self, operand: Operand, bank: Bank) -> Operand {
        let class = RegClass::new(bank, operand.class().registers());
        let copy = match operand.is_undefined() {
            true => Operand::undefined(class),
            false => {
                let source = self.materialize_scc(operand);
                self.before(Pseudo::Copy, class, &[source])
            }
        };
        if operand.is_tied() { copy.tied() } else { copy }
    }
}

impl Copies for Inserter<'_> {
    fn to_vgprs(&mut self, operand: Operand) -> Operand {
        match operand.class().bank() {
            Bank::Vector | Bank::WholeWave => operand,
            _ => self.copy(operand, Bank::Vector),
        }
    }

    fn to_sgprs(&mut self, operand: Operand) -> Operand {
        self.copy(operand, Bank::Scalar)
    }
}
