//! Live range splitting: moves live values to other registers, to make room for an instruction.
//!
//! Every value of the file, and every def, becomes a request to [`repack`]. The values that it
//! puts elsewhere move by one parallel copy.

use lanefold_ir::{Bank, Def, Inst, Operand, Pseudo, Reg, Value};
use smallvec::SmallVec;

use super::choose::{Chooser, coalescing_reg};
use super::reg_set::RegSet;
use super::registers::Registers;
use super::repack::{self, Live, Request};
use crate::constraints::{
    can_overwrite, is_late_kill, is_late_kill_value, precolored_operands, tied_operand,
    writes_register_file,
};
use crate::error::Error;
use crate::limits::Budget;

/// Moves the values of `bank` until the operands and defs of `inst` all have their registers.
/// Returns the parallel copy that does it, if any value moves.
pub(super) fn for_inst(
    registers: &mut Registers,
    chooser: &mut Chooser,
    budget: &Budget,
    inst: &mut Inst,
    bank: Bank,
) -> Result<Option<Inst>, Error> {
    let mut problem = RepackProblem::new(registers, bank);
    problem.add_operands(inst);
    let defs = problem.add_defs(inst, |index| preferred_reg(registers, chooser, inst, index));
    let copy = problem.solve(registers, budget).ok_or_else(|| budget.limit_too_low(bank, inst))?;

    for operand in inst.operands_mut().iter_mut().filter(|operand| !operand.is_fixed()) {
        operand.value().inspect(|&value| operand.set_reg(registers.reg_of(value)));
    }
    let file = &registers.files[bank as usize];
    for (index, request) in defs {
        let (def, reg_index) =
            (&mut inst.defs_mut()[index], problem.requests[request].solved_reg());
        def.set_reg(file.reg(reg_index));
        def.value().inspect(|&value| chooser.bind_affinity(file, value, def.class(), reg_index));
    }
    Ok((!copy.defs().is_empty()).then_some(copy))
}

/// Moves values until `phi` has a register, and returns that. The moves happen on the edges.
pub(super) fn for_phi(
    registers: &mut Registers,
    budget: &Budget,
    phi: &Inst,
) -> Result<u32, Error> {
    let class = phi.defs()[0].class();
    let mut problem = RepackProblem::new(registers, class.bank());
    let request =
        problem.add(Request { class, live: Live::Through, reg_index: None, precolored: false });
    problem.solve(registers, budget).ok_or_else(|| budget.limit_too_low(class.bank(), phi))?;
    Ok(problem.requests[request].solved_reg())
}

/// Where def `index` would go if the file were empty.
fn preferred_reg(
    registers: &Registers,
    chooser: &Chooser,
    inst: &Inst,
    index: usize,
) -> Option<u32> {
    let def = inst.defs()[index];
    let fits =
        |&reg_index: &u32| registers.file(def.class()).fits(def.class(), reg_index, &RegSet::ALL);
    coalescing_reg(registers, inst, index, &RegSet::ALL)
        .or_else(|| chooser.affinity_reg(def.value()?).filter(fits))
}

/// All that needs registers of one bank around an instruction.
struct RepackProblem {
    bank: Bank,
    /// The values in the file. The first requests are theirs.
    live_values: Vec<Value>,
    requests: Vec<Request>,
}

impl RepackProblem {
    /// Each value in the file of `bank` asks to stay where it is.
    fn new(registers: &Registers, bank: Bank) -> Self {
        let live_values = registers.files[bank as usize].values();
        let request = |&value: &Value| Request {
            class: registers.assignments[value].class,
            live: Live::Through,
            reg_index: Some(registers.reg_index_of(value)),
            precolored: false,
        };
        Self { bank, requests: live_values.iter().map(request).collect(), live_values }
    }

    fn add(&mut self, request: Request) -> usize {
        self.requests.push(request);
        self.requests.len() - 1
    }

    fn request_of(&self, value: Option<Value>) -> Option<usize> {
        self.live_values.iter().position(|&it| Some(it) == value)
    }

    /// Ends the requests of killed operands at the instruction, and adds precolored operands.
    fn add_operands(&mut self, inst: &Inst) {
        for operand in inst.operands().iter().filter(|operand| operand.is_kill()) {
            let killed = operand.value().filter(|&it| !is_late_kill_value(inst, it));
            if let Some(request) = self.request_of(killed) {
                self.requests[request].live = Live::Before;
            }
        }
        for (index, operand) in precolored_operands(inst, self.bank).filter(|(_, it)| !it.is_tied())
        {
            let reg_index = operand.reg().map(Reg::index);
            let overwritten = inst.defs().iter().filter(|def| def.is_fixed()).any(|def| {
                def.reg_range().zip(operand.reg_range()).is_some_and(|(def, it)| def.overlaps(it))
            });
            match self.request_of(operand.value()).map(|request| &mut self.requests[request]) {
                Some(request) if request.precolored && request.reg_index == reg_index => {}
                Some(request)
                    if !request.precolored && (request.live == Live::Before || !overwritten) =>
                {
                    (request.reg_index, request.precolored) = (reg_index, true);
                }
                // It gets a copy of its own.
                _ => {
                    let live = if is_late_kill(inst, index) { Live::Through } else { Live::Before };
                    let class = operand.class().in_bank(self.bank);
                    self.add(Request { class, live, reg_index, precolored: true });
                }
            }
        }
    }

    /// Returns the index of each def of the bank, and of the request whose register it takes.
    fn add_defs(
        &mut self,
        inst: &Inst,
        preferred_reg: impl Fn(usize) -> Option<u32>,
    ) -> SmallVec<[(usize, usize); 2]> {
        let mut defs = SmallVec::new();
        for (index, &def) in inst.defs().iter().enumerate() {
            if !writes_register_file(def) || def.class().bank() != self.bank {
                continue;
            }
            let tied = tied_operand(inst, index);
            let fixed_reg = def.reg().filter(|_| def.is_fixed());
            let fixed_reg = fixed_reg.or(tied.filter(|it| it.is_fixed()).and_then(Operand::reg));
            let reusable = tied.filter(|&it| fixed_reg.is_none() && can_overwrite(inst, it));
            let reusable = reusable.and_then(|it| self.request_of(it.value()));
            if let Some(request) = reusable.filter(|&it| !self.requests[it].precolored) {
                self.requests[request].live = Live::Through;
                defs.push((index, request));
            } else {
                let live = if tied.is_some() { Live::Through } else { Live::After };
                let reg_index = fixed_reg.map(Reg::index).or_else(|| preferred_reg(index));
                let precolored = fixed_reg.is_some();
                defs.push((
                    index,
                    self.add(Request { class: def.class(), live, reg_index, precolored }),
                ));
            }
        }
        defs
    }

    /// Gives each request a register, giving up occupancy if there is no other way. Moves the live
    /// values to theirs, and returns the parallel copy that does it.
    fn solve(&mut self, registers: &mut Registers, budget: &Budget) -> Option<Inst> {
        let file = &mut registers.files[self.bank as usize];
        while !repack::solve(&mut self.requests, file.allocatable, budget.target) {
            if file.budget() >= budget.limit(self.bank) {
                return None;
            }
            file.set_budget(file.budget() + 1);
        }

        let mut copy = Inst::new(Pseudo::Copy, &[], &[]);
        for (&value, request) in self.live_values.iter().zip(&self.requests) {
            if request.solved_reg() != registers.reg_index_of(value) {
                let to = registers.file(request.class).reg(request.solved_reg());
                copy.push_def(Def::new(value, request.class).at(to));
                copy.push_operand(Operand::new(value, request.class).at(registers.reg_of(value)));
                registers.release(value);
            }
        }
        for (value, reg) in copy.defs().iter().filter_map(|def| def.value().zip(def.reg())) {
            registers.assign(value, registers.assignments[value].class, reg.index());
        }
        Some(copy)
    }
}
