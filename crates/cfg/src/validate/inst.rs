//! The shape of each instruction.

use lanefold_ir::{Bank, Def, Encoder, Inst, Op, Operand, Pseudo, Reg, RegClass, Source, Stage};
use lanefold_isa::{Implicit, Isa, Opcode, Unit};

use super::registers;
use super::rule::{Checked, require};
use crate::block::{Block, Graph};
use crate::form::Form;
use crate::function::Function;
use crate::invalid::Invalid;

pub(super) fn check(function: &Function) -> Result<(), Invalid> {
    for block in function.blocks() {
        let mut scc_written = false;
        for (index, inst) in function[block].insts().iter().enumerate() {
            let checker = InstChecker { function, block, index, inst };
            require(scc_written || !inst.reads_scc(), "SCC holds nothing here")
                .and_then(|()| checker.check())
                .map_err(|reason| Invalid::inst_at(block, inst, reason))?;
            scc_written |= inst.writes_scc();
        }
    }
    Ok(())
}

/// An instruction, with its position in the function.
struct InstChecker<'a> {
    function: &'a Function,
    block: Block,
    index: usize,
    inst: &'a Inst,
}

impl InstChecker<'_> {
    fn check(&self) -> Checked {
        registers::check(self.function, self.inst)?;
        match self.inst.op() {
            Op::Pseudo(pseudo) => self.check_pseudo(pseudo),
            Op::Hardware(opcode) => self.check_hardware(opcode),
        }
    }

    /// The rules that no legalizer could repair.
    fn check_hardware(&self, opcode: Opcode) -> Checked {
        let (inst, isa) = (self.inst, Isa::new(self.function.target(), self.function.wave()));
        let (reads, writes) = (isa.implicit_reads(opcode), isa.implicit_writes(opcode));
        require(
            inst.reads_scc() || !reads.contains(Implicit::SCC),
            "it must name scc as a source",
        )?;
        require(
            inst.writes_scc() == writes.contains(Implicit::SCC),
            "scc is a def only, and always, where the hardware writes it",
        )?;
        require(
            inst.writes_exec() || !writes.contains(Implicit::EXEC),
            "it must name exec as a def",
        )?;
        let leaves = opcode.is_branch() || opcode.ends_program();
        require(!leaves, "only a block's terminator can branch")?;
        if self.before(Form::Allocated) {
            check_allocatable(opcode)?;
        }
        if matches!(opcode.unit(), Unit::ScalarAlu | Unit::VectorAlu) {
            require(isa.has(opcode), "the target lacks this instruction")?;
            let sources = |form: lanefold_isa::Form| {
                form.slots().filter_map(|it| it.role().source_index()).count()
            };
            let named = inst.operands().iter().filter(|operand| !operand.is_scc()).count();
            let has_defs = |form| Encoder::def_slots(form).count() <= inst.defs().len();
            require(
                isa.forms(opcode).any(|form| sources(form) <= named),
                "the target has no form of it with so few operands",
            )?;
            require(isa.forms(opcode).any(has_defs), "it needs a def for each of its results")?;
        }
        let reads_vgprs = inst.operands().iter().any(|&operand| is_per_lane(operand));
        require(
            !(reads_vgprs && opcode.unit().is_scalar()),
            "the scalar unit has no vector registers",
        )
    }

    fn check_pseudo(&self, pseudo: Pseudo) -> Checked {
        let (defs, operands) = (self.inst.defs(), self.inst.operands());
        self.check_accumulators(pseudo)?;
        let def_bytes: u32 = defs.iter().map(|def| def.class().bytes()).sum();
        let operand_bytes: u32 = operands.iter().map(|operand| operand.class().bytes()).sum();
        match pseudo {
            Pseudo::Start => {
                require((self.block, self.index) == (Function::ENTRY, 0), "it must come first")?;
                require(operands.is_empty(), "it takes no operands")?;
                require(defs.iter().all(|def| def.is_fixed()), "each def needs a fixed register")
            }
            Pseudo::Phi | Pseudo::LinearPhi => self.check_phi(),
            Pseudo::Copy => {
                require(defs.len() == operands.len(), "it needs an operand for each def")?;
                defs.iter().zip(operands).try_for_each(|(def, &it)| check_move(def.class(), it))
            }
            Pseudo::Collect => {
                require(defs.len() == 1, "it needs one def")?;
                require(operand_bytes <= def_bytes, "the parts exceed the whole")?;
                self.check_banks()
            }
            Pseudo::Split => {
                require(operands.len() == 1, "it needs one operand")?;
                require(def_bytes <= operand_bytes, "the parts exceed the whole")?;
                self.check_banks()
            }
            Pseudo::Extract => {
                self.check_counts(1, 2)?;
                let end = operands[1].bits().map(|offset| offset.saturating_add(def_bytes.into()));
                let whole = u64::from(operands[0].class().bytes());
                require(end.is_some_and(|end| end <= whole), "the part lies outside the whole")?;
                self.check_banks()
            }
            Pseudo::AsUniform => {
                self.check_counts(1, 1)?;
                let (to, from) = (defs[0].class(), operands[0].class());
                require(to.is_scalar() && to.registers() == from.registers(), "the classes differ")
            }
            Pseudo::Branch | Pseudo::Skip => self.check_branch(pseudo),
            Pseudo::Jump | Pseudo::End | Pseudo::Barrier => self.check_counts(0, 0),
            Pseudo::Spill | Pseudo::Reload => {
                require(!self.before(Form::Allocated), "only the allocator makes it")?;
                let fits = defs.len() == usize::from(pseudo == Pseudo::Reload)
                    && (2..=4).contains(&(defs.len() + operands.len()));
                require(fits, "it needs one value, and the place where that is kept")
            }
            Pseudo::Scan | Pseudo::Shuffle => self.check_cross_lane(),
            Pseudo::ConstantAddress => {
                self.check_counts(2, 1)?;
                let fits = defs[0].class() == RegClass::S2 && defs[1].is_scc();
                require(fits && operands[0].bits().is_some(), "it turns a constant into s2 and scc")
            }
            Pseudo::LogicalStart | Pseudo::LogicalEnd => {
                require(!self.before(Form::Masked), "there are no exec masks yet")?;
                self.check_counts(0, 0)
            }
            Pseudo::EndIfNone => {
                self.check_is_pixel_shader()?;
                require(operands.iter().map(|it| it.is_scc()).eq([true]), "it tests SCC")
            }
            Pseudo::Discard | Pseudo::Demote => self.check_pixel_pseudo(0, 1),
            Pseudo::IsHelper | Pseudo::WasHelper => self.check_pixel_pseudo(1, 0),
            Pseudo::EnterWqm | Pseudo::EnterExact | Pseudo::LeaveWqm => {
                self.check_pixel_pseudo(0, 0)
            }
            _ => Ok(()),
        }
    }

    /// Whole registers move to and from accumulators, under exec.
    fn check_accumulators(&self, pseudo: Pseudo) -> Checked {
        use Pseudo::*;
        let defs = self.inst.defs().iter().map(|def| def.class());
        let operands = self.inst.operands().iter().map(|operand| operand.class());
        let is_accumulator = |class: RegClass| class.bank() == Bank::Accumulator;
        let is_whole = |class: RegClass| !class.is_subdword() && class.bank() != Bank::WholeWave;
        let mut classes = defs.clone().chain(operands.clone());
        let fits = match pseudo {
            _ if !classes.clone().any(is_accumulator) => true,
            // The moves of a parallel copy have nothing to do with each other.
            Copy => defs.zip(operands).all(|(to, from)| {
                is_whole(to) && is_whole(from) || !is_accumulator(to) && !is_accumulator(from)
            }),
            Collect | Split | Phi => classes.all(is_whole),
            _ => matches!(pseudo, Spill | Reload),
        };
        require(fits, "accumulators are only copied, collected and split, in whole registers")
    }

    fn check_phi(&self) -> Checked {
        require(self.before(Form::Lowered), "SSA has been left")?;
        let graph = Graph::of_phi(self.inst);
        let predecessors = self.function[self.block].predecessors(graph).len();
        let fits = predecessors > 0 && self.check_counts(1, predecessors).is_ok();
        require(fits, "it needs one def, and an operand for each predecessor")?;
        let class = self.inst.defs()[0].class();
        let is_boolean = self.before(Form::Masked) && class == self.function.lane_mask();
        require(Graph::of(class) == graph || is_boolean, "its class lives in the other graph")?;
        self.inst.operands().iter().try_for_each(|&operand| check_move(class, operand))
    }

    fn check_branch(&self, pseudo: Pseudo) -> Checked {
        self.check_counts(0, 1)?;
        let condition = self.inst.operands()[0];
        let is_mask = condition.class() == self.function.lane_mask();
        let fits = match (pseudo, self.before(Form::Masked)) {
            (Pseudo::Skip, structured) => !structured && condition.is_exec(),
            _ if condition.is_scc() => true,
            (_, true) => {
                is_mask && matches!(condition.source(), Source::Value(_) | Source::Constant(_))
            }
            (_, false) => condition.is_exec() || condition.reg() == Some(Reg::VCC),
        };
        require(fits, "it cannot branch on this")
    }

    /// Checks one of the pseudo-instructions that exec masks replace.
    fn check_pixel_pseudo(&self, defs: usize, operands: usize) -> Checked {
        self.check_is_pixel_shader()?;
        require(self.before(Form::Masked), "exec masks have been made")?;
        self.check_counts(defs, operands)?;
        let classes = self.inst.defs().iter().map(|def| def.class());
        let mut classes = classes.chain(self.inst.operands().iter().map(|it| it.class()));
        require(classes.all(|class| class == self.function.lane_mask()), "it works on a lane mask")
    }

    fn check_is_pixel_shader(&self) -> Checked {
        require(self.function.resources().stage == Stage::Fragment, "only a pixel shader has it")
    }

    /// Compares a scan or shuffle with the one that its constructor would make.
    fn check_cross_lane(&self) -> Checked {
        let (target, wave) = (self.function.target(), self.function.wave());
        let placeholder = |class| Def::register(Reg::NULL, class);
        let model = match (self.inst.detail().scan(), self.inst.defs(), self.inst.operands()) {
            (Some(scan), &[result, ..], &[source]) => {
                Inst::scan(scan, wave, result, source, placeholder)
            }
            (None, &[result, ..], &[value, lane]) => {
                Inst::shuffle(target, wave, result, value, lane, placeholder)
            }
            _ => return Err("it has the wrong number of defs or operands"),
        };
        let size = |def: &Def| (def.class().is_scalar(), def.class().registers());
        let fits = model.op() == self.inst.op()
            && model.defs().iter().map(size).eq(self.inst.defs().iter().map(size))
            && model.defs()[0].class().registers() == model.operands()[0].class().registers();
        require(fits && self.inst.writes_scc(), "its defs are not those that it works in")
    }

    fn check_banks(&self) -> Checked {
        let to_scalar = self.inst.defs().iter().any(|def| def.class().is_scalar());
        let from_vector = self.inst.operands().iter().any(|&operand| is_per_lane(operand));
        require(!(to_scalar && from_vector), "a vector value becomes scalar only by p_as_uniform")
    }

    fn check_counts(&self, defs: usize, operands: usize) -> Checked {
        let counts = (self.inst.defs().len(), self.inst.operands().len());
        require(counts == (defs, operands), "it has the wrong number of defs or operands")
    }

    fn before(&self, form: Form) -> bool {
        self.function.form() < form
    }
}

/// Some instructions mean nothing until registers are assigned and their order is final.
fn check_allocatable(opcode: Opcode) -> Checked {
    use Opcode::*;
    let is_hint = matches!(opcode, s_clause | s_delay_alu | s_code_end);
    require(!is_hint, "only emission knows where it belongs")?;
    require(!opcode.indexes_registers(), "it uses registers that it does not name")?;
    require(!opcode.writes_source(), "it overwrites a source, which SSA cannot express")?;
    require(!opcode.is_lds_dma(), "lanefold does not know its waits and hazards")
}

fn check_move(to: RegClass, from: Operand) -> Checked {
    require(to.registers() == from.class().registers(), "an operand has another size")?;
    require(
        !(to.is_scalar() && is_per_lane(from)),
        "a vector value becomes scalar only by p_as_uniform",
    )
}

fn is_per_lane(operand: Operand) -> bool {
    operand.class().bank() != Bank::Scalar && !operand.is_undefined()
}
