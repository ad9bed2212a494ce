//! Register hints: a look ahead for live ranges and affinities, so that values are defined in the
//! registers where they will be wanted.
//!
//! A value that is killed by a phi, collect, split, copy or tied operand costs no move if it
//! already lies where the result will. Such affinities coalesce values into
//! [sets](super::affinity). Nothing here is needed for correctness, so there is no interference
//! test: a member whose register is taken goes elsewhere, and is copied.
//!
//! A *collect* is ACO's `p_create_vector`, and a *split* its `p_split_vector`.

use lanefold_cfg::{Block, Function, Graph, Liveness};
use lanefold_entity::SideTable;
use lanefold_ir::{Def, Inst, Op, Operand, Pseudo, Reg, Value};

use super::affinity::{AffinitySets, Member, Overlap};
use super::live_range::LiveRange;
use super::m0::M0Uses;
use crate::constraints::{lane_mask_operand, mac_addend};

/// What is known ahead about one value.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ValueHints {
    pub(super) live_range: LiveRange,
    /// Whether vcc would give one of its users a shorter encoding.
    pub(super) prefers_vcc: bool,
    /// Whether it has an affinity to the result of an instruction that kills it. Only the first
    /// counts.
    has_affinity: bool,
}

#[derive(Default)]
pub(super) struct Hints {
    pub(super) values: SideTable<Value, ValueHints>,
    pub(super) affinities: AffinitySets,
    pub(super) m0: M0Uses,
    /// The position of each block's first instruction.
    pub(super) starts: SideTable<Block, u32>,
    /// Where an operand or def is precolored to vcc, and for which value.
    vcc_precolored: Vec<(u32, Option<Value>)>,
    /// The addend and the result of each multiply-add that could work in place.
    mac_addends: Vec<(Member, Value)>,
    /// Values that are collected next to each other and stay live.
    adjacent_elements: Vec<(Member, Member)>,
}

impl Hints {
    pub(super) fn update(&mut self, function: &Function, liveness: &Liveness) {
        self.values.reset(function.value_count());
        self.affinities.reset(function.value_count());
        self.m0.clear();
        self.vcc_precolored.clear();
        let mut position = 1;
        for block in function.blocks() {
            self.starts[block] = position;
            position += function[block].insts().len() as u32;
        }
        for block in function.blocks() {
            for (position, inst) in (self.starts[block]..).zip(function[block].insts()) {
                match inst.is_phi() {
                    true => self.visit_phi(function, block, inst),
                    false => self.visit_inst(block, position, inst),
                }
            }
            self.extend_over_loop(function, liveness, block);
        }

        // The weaker affinities come last. An addend is coalesced with a result that has a set.
        for ((addend, class), result) in self.mac_addends.drain(..).rev() {
            if self.affinities.of(result).is_some() && self.affinities.of(addend).is_none() {
                self.affinities.coalesce((result, class), (addend, class), 0, Overlap::Allowed);
            }
        }
        for (lower, upper) in self.adjacent_elements.drain(..) {
            self.affinities.coalesce(lower, upper, lower.1.registers() as i32, Overlap::Forbidden);
        }
        self.affinities.lay_out(function.target(), |value| self.values[value].live_range);
    }

    /// Whether `value` could stay in vcc from `position` on, with nothing else precolored to it.
    pub(super) fn can_keep_vcc(&self, value: Value, position: u32) -> bool {
        let next = self.vcc_precolored.partition_point(|&(needed_at, _)| needed_at <= position);
        self.vcc_precolored.get(next).is_none_or(|&(needed_at, wanted)| {
            wanted == Some(value) || needed_at >= self.values[value].live_range.end
        })
    }

    #[inline]
    fn visit_inst(&mut self, block: Block, position: u32, inst: &Inst) {
        for &operand in inst.operands() {
            if let Some(value) = operand.value().filter(|_| operand.is_kill()) {
                self.use_at(value, position);
            }
            if operand.is_fixed() || operand.is_tied() {
                match operand.reg() {
                    Some(Reg::M0) => self.m0.record(block, Some(operand)),
                    Some(Reg::VCC) => self.record_precolored_vcc(position, operand.value()),
                    _ if operand.is_tied() => self.add_first_affinity(operand, inst.defs()[0], 0),
                    _ => {}
                }
            }
        }
        for &def in inst.defs() {
            def.value().inspect(|&value| self.define_at(value, position));
            match def.reg() {
                Some(Reg::M0) => self.m0.record(block, None),
                Some(Reg::VCC) => self.record_precolored_vcc(position, def.value()),
                _ => {}
            }
        }
        if let Op::Pseudo(pseudo) = inst.op() {
            self.visit_copy(pseudo, inst.defs(), inst.operands());
        } else if let Some(index) = lane_mask_operand(inst) {
            inst.operands()[index].value().inspect(|&mask| self.values[mask].prefers_vcc = true);
        } else if let Some(addend) = mac_addend(inst) {
            self.mac_addends.extend(member(addend).zip(inst.defs()[0].value()));
        }
    }

    fn visit_copy(&mut self, pseudo: Pseudo, defs: &[Def], operands: &[Operand]) {
        let mut bytes = 0;
        match pseudo {
            Pseudo::Copy | Pseudo::AsUniform => {
                defs.iter()
                    .zip(operands)
                    .for_each(|(&def, &operand)| self.add_first_affinity(operand, def, 0));
            }
            Pseudo::Collect if operands.iter().all(|&part| stays_live(part, defs[0])) => {
                let pairs = operands.windows(2);
                self.adjacent_elements
                    .extend(pairs.filter_map(|it| member(it[0]).zip(member(it[1]))));
            }
            Pseudo::Collect => {
                for &operand in operands {
                    if !operand.class().is_subdword() {
                        self.add_first_affinity(operand, defs[0], bytes);
                    }
                    bytes += operand.class().bytes() as i32;
                }
            }
            Pseudo::Split | Pseudo::Extract => {
                bytes = operands.get(1).and_then(|offset| offset.bits()).unwrap_or(0) as i32;
                for &def in defs {
                    if !def.is_dead() {
                        self.add_affinity(operands[0], def, -bytes);
                    }
                    bytes += def.class().bytes() as i32;
                }
            }
            _ => {}
        }
    }

    fn visit_phi(&mut self, function: &Function, block: Block, phi: &Inst) {
        let (def, start) = (phi.defs()[0], self.starts[block]);
        def.value().inspect(|&value| self.define_at(value, start));
        let predecessors = function[block].predecessors(Graph::of_phi(phi));
        for (&operand, &pred) in phi.operands().iter().zip(predecessors) {
            let Some(value) = operand.value() else { continue };
            self.use_at(value, self.end_of(function, pred));
            // Two phis of one block interfere, and so can never be coalesced.
            let is_phi_of_same_block = self.values[value].live_range.start == start;
            if !is_phi_of_same_block && !def.is_dead() {
                self.add_first_affinity(operand, def, 0);
            }
        }
    }

    /// Extends the live ranges of a loop's live-in values to its end, if `block` is its latch.
    fn extend_over_loop(&mut self, function: &Function, liveness: &Liveness, block: Block) {
        for &header in function[block].successors(Graph::Linear).iter().filter(|&&to| to <= block) {
            let end = self.end_of(function, block);
            liveness.live_in(header).for_each(|value| self.use_at(value, end));
        }
    }

    fn end_of(&self, function: &Function, block: Block) -> u32 {
        self.starts[block] + function[block].insts().len() as u32
    }

    #[inline]
    fn define_at(&mut self, value: Value, position: u32) {
        let live_range = &mut self.values[value].live_range;
        live_range.end = live_range.end.max(position + 1);
        if live_range.start == 0 {
            live_range.start = position;
        }
    }

    #[inline]
    fn use_at(&mut self, value: Value, position: u32) {
        let live_range = &mut self.values[value].live_range;
        live_range.end = live_range.end.max(position);
    }

    fn record_precolored_vcc(&mut self, position: u32, value: Option<Value>) {
        self.vcc_precolored.push((position, value));
        value.inspect(|&value| self.values[value].prefers_vcc = true);
    }

    /// Like [`add_affinity`](Self::add_affinity), unless the operand's value has one already.
    fn add_first_affinity(&mut self, operand: Operand, def: Def, bytes: i32) {
        if let Some(value) = operand.value().filter(|&value| !self.values[value].has_affinity) {
            self.values[value].has_affinity = self.add_affinity(operand, def, bytes);
        }
    }

    /// Asks that `operand` lie `bytes` bytes above `def`, and returns whether they can be
    /// coalesced.
    fn add_affinity(&mut self, operand: Operand, def: Def, bytes: i32) -> bool {
        let (Some(source), Some(result)) = (member(operand), member(def.operand())) else {
            return false;
        };
        operand.is_kill()
            && operand.class().bank() == def.class().bank()
            && bytes % 4 == 0
            && self.affinities.coalesce(result, source, bytes / 4, Overlap::Allowed)
    }
}

fn member(operand: Operand) -> Option<Member> {
    Some((operand.value()?, operand.class()))
}

/// Whether `part` stays live, and copy propagation could read it in place of its share of `whole`.
fn stays_live(part: Operand, whole: Def) -> bool {
    part.value().is_some()
        && !part.is_kill()
        && !part.class().is_subdword()
        && part.class().bank() == whole.class().bank()
}
