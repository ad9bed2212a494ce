//! The machine-instruction builder.
//!
//! [`Builder`] stands between the selector and the function being built. It speaks of operands, not
//! of `hir`: it legalizes them, and reuses or combines what it has already emitted. It emits
//! freely, and leaves what turns out to be unused to dead code elimination.
//!
//! Its methods emit copies and single SALU and VALU instructions. On top of them, [`int`],
//! [`int64`], [`bitfield`] and [`cross_lane`] emit whole operations, on whichever ALU suits the
//! operands. [`legalize`] has the rules for operands.

pub(crate) mod bitfield;
mod copies;
pub(crate) mod cross_lane;
mod cse;
pub(crate) mod int;
pub(crate) mod int64;
pub(crate) mod legalize;
mod operand_folding;
pub(crate) mod packed_math;
pub(crate) mod packed_singles;
mod salu;
mod scc;
mod valu;
mod value_info;

pub(crate) use cse::CseKey;

use lanefold_cfg::{Function, Scope};
use lanefold_ir::{Def, Inst, Mode, Operand, Pseudo, RegClass, Resources, SourceLine, Stage};
use lanefold_isa::{Generation, Isa, Opcode, Property, Target, WaveSize};
use smallvec::SmallVec;

use cse::CseCache;
use packed_math::PackCandidates;
use scc::SccTracker;
use value_info::{Extract, ValueInfoTable};

/// A few operands: the sources of an instruction, or the dwords of a vector.
pub(crate) type Operands = SmallVec<[Operand; 4]>;

pub(crate) const NO_VGPR: Operand = Operand::undefined(RegClass::V1);
pub(crate) const NO_SGPR: Operand = Operand::undefined(RegClass::S1);

pub(crate) struct Builder {
    isa: Isa,
    stage: Stage,
    cfg: lanefold_cfg::Builder,
    info: ValueInfoTable,
    scc: SccTracker,
    run: StraightLineRun,
}

/// The code since the last branch or change of exec. Only its instructions are revisited.
#[derive(Default)]
struct StraightLineRun {
    /// The index of the first value that it defines.
    first_value: usize,
    pack_candidates: PackCandidates,
    cse: CseCache,
    has_dpp_mov: bool,
}

pub(crate) fn is_vgpr(operand: Operand) -> bool {
    !operand.class().is_scalar()
}

/// The bits of `operand`, if it is a 32-bit constant.
pub(crate) fn as_u32(operand: Operand) -> Option<u32> {
    operand.bits().map(|bits| bits as u32)
}

pub(crate) fn const_f32(value: f32) -> Operand {
    Operand::constant(value.to_bits())
}

impl Builder {
    pub(crate) fn new(isa: Isa, resources: Resources, expected_values: usize) -> Self {
        Self {
            isa,
            stage: resources.stage,
            scc: SccTracker::default(),
            cfg: lanefold_cfg::Builder::new(isa.target(), isa.wave(), resources),
            info: ValueInfoTable::new(expected_values),
            run: StraightLineRun::default(),
        }
    }

    pub(crate) fn finish(self) -> Function {
        self.cfg.finish()
    }

    pub(crate) fn isa(&self) -> Isa {
        self.isa
    }

    pub(crate) fn target(&self) -> Target {
        self.isa.target()
    }

    pub(crate) fn has(&self, property: impl Property) -> bool {
        self.target().has(property)
    }

    pub(crate) fn generation(&self) -> Generation {
        self.target().generation()
    }

    pub(crate) fn wave(&self) -> WaveSize {
        self.isa.wave()
    }

    pub(crate) fn stage(&self) -> Stage {
        self.stage
    }

    /// What is known of the value of SCC.
    pub(crate) fn scc(&mut self) -> &mut SccTracker {
        &mut self.scc
    }

    /// The definition of a new temporary.
    pub(crate) fn def(&mut self, class: RegClass) -> Def {
        self.info.count_value();
        self.cfg.new_def(class)
    }

    /// Appends an instruction whose operands are legal.
    pub(crate) fn push(&mut self, inst: Inst) {
        self.scc.observe(&inst);
        if inst.writes_exec() || inst.is(Pseudo::Discard) || inst.is(Pseudo::Demote) {
            self.begin_straight_line_run();
        }
        self.cfg.push(inst);
    }

    /// Appends a hardware instruction with one result, without legalizing its operands.
    pub(crate) fn unlegalized(
        &mut self,
        opcode: Opcode,
        class: RegClass,
        operands: &[Operand],
    ) -> Operand {
        let def = self.def(class);
        self.push(Inst::new(opcode, &[def], operands));
        def.operand()
    }

    /// Appends a pseudo-instruction with one result.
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

    pub(crate) fn last_inst(&mut self) -> &mut Inst {
        let block = self.cfg.block().expect("nothing is emitted in unreachable code");
        self.cfg.function_mut()[block].insts_mut().last_mut().expect("one has been emitted")
    }

    /// Makes the last instruction run in WQM, since it reads other lanes, helper lanes among them.
    pub(crate) fn require_wqm(&mut self) {
        if self.stage == Stage::Fragment {
            self.last_inst().set_mode(Some(Mode::Wqm));
        }
    }

    pub(crate) fn set_line(&mut self, line: Option<SourceLine>) {
        self.cfg.set_line(line);
    }

    /// An unsigned upper bound of all 32 bits of `operand`.
    pub(crate) fn upper_bound(&self, operand: Operand) -> u32 {
        match operand.value() {
            Some(value) => self.info.upper_bound(value),
            None => as_u32(operand).unwrap_or(u32::MAX),
        }
    }

    /// Records that `operand` is at most `bound`.
    pub(crate) fn set_upper_bound(&mut self, operand: Operand, bound: u32) {
        if let Some(value) = operand.value().filter(|_| bound != u32::MAX) {
            self.info.set_upper_bound(value, bound);
        }
    }

    /// Records that several instructions will use `operand`, so that folding it saves nothing.
    pub(crate) fn mark_multiple_uses(&mut self, operand: Operand) {
        if let Some(value) = operand.value() {
            self.info.mark_multiple_uses(value);
        }
    }

    /// The byte or half of another register that `operand` is, if it is one.
    pub(crate) fn as_extract(&self, operand: Operand) -> Option<Extract> {
        self.info.extract(operand)
    }

    /// The result of `emit`, unless the straight-line run has lately computed `key`.
    pub(crate) fn cse(&mut self, key: CseKey, emit: impl FnOnce(&mut Self) -> Operand) -> Operand {
        self.run.cse.get(key).unwrap_or_else(|| {
            let result = emit(self);
            if result.value().is_some() {
                self.mark_multiple_uses(result);
                self.run.cse.insert(key, result);
            }
            result
        })
    }

    /// Appends an instruction that [`defining_inst`](Self::defining_inst) can find by its one
    /// result.
    fn push_tracked(&mut self, inst: Inst) {
        if let (Some(block), [result]) = (self.cfg.block(), inst.defs()) {
            let position = self.cfg.function()[block].insts().len();
            self.info.set_position(result.operand(), position);
        }
        self.push(inst);
    }

    /// The VALU instruction of this straight-line run that defines `operand`.
    pub(crate) fn defining_inst(&self, operand: Operand) -> Option<&Inst> {
        operand.value().filter(|value| value.index() >= self.run.first_value)?;
        let position = self.info.position(operand)?;
        self.cfg.function()[self.cfg.block()?].insts().get(position)
    }

    fn defining_inst_mut(&mut self, operand: Operand) -> Option<&mut Inst> {
        self.defining_inst(operand)?;
        let (block, position) = (self.cfg.block()?, self.info.position(operand)?);
        self.cfg.function_mut()[block].insts_mut().get_mut(position)
    }

    fn begin_straight_line_run(&mut self) {
        self.run.first_value = self.cfg.function().value_count();
        self.run.pack_candidates.clear();
        self.run.cse.clear();
        self.run.has_dpp_mov = false;
    }
}

/// Control flow, as in [`lanefold_cfg::Builder`].
impl Builder {
    pub(crate) fn begin_if(&mut self, condition: Operand) {
        let condition =
            if condition.bits().is_some() { self.as_sgpr(condition) } else { condition };
        self.cfg.begin_if(condition);
        self.open_region();
    }

    pub(crate) fn begin_else(&mut self) {
        self.close_region();
        self.cfg.begin_else();
        self.open_region();
    }

    pub(crate) fn begin_scope(&mut self) -> Scope {
        self.open_region();
        self.cfg.begin_scope()
    }

    pub(crate) fn exit(&mut self, scope: Scope) {
        self.cfg.exit(scope);
    }

    pub(crate) fn end(&mut self) {
        self.close_region();
        self.cfg.end();
    }

    pub(crate) fn begin_loop(&mut self) {
        self.cfg.begin_loop();
        self.open_region();
    }

    pub(crate) fn end_loop(&mut self, back_edge_operands: impl IntoIterator<Item = Operand>) {
        self.close_region();
        self.cfg.end_loop(back_edge_operands);
    }

    pub(crate) fn is_reachable(&self) -> bool {
        self.cfg.block().is_some()
    }

    fn open_region(&mut self) {
        self.scc.clobber();
        self.begin_straight_line_run();
        self.info.open_region();
    }

    fn close_region(&mut self) {
        self.scc.clobber();
        self.begin_straight_line_run();
        self.info.close_region();
    }
}
