//! Parallel copies become moves and swaps.
//!
//! A copy, collect, split or extract reads all its operands and then writes all its defs. Taken
//! apart into one [`Transfer`] for each register that changes, it is a graph in which a transfer
//! must wait for all that read its register. Those that wait for none go first, in pairs where a
//! 64-bit move exists. What remains is cycles, which swaps or a spare register break (Rideau,
//! Serpette and Leroy, *Tilting at windmills with Coq*).
//!
//! ```text
//! v0, v1, v2 = p_copy v1, v0, v0        v2 = v_mov_b32 v0
//!                                       v0, v1 = v_swap_b32 v1, v0
//! ```
//!
//! Spare registers are those above the highest that the function uses.

mod moves;
mod transfer;

use lanefold_ir::{Bank, Def, Inst, Operand, Pseudo, Reg, RegClass, Resources};
use lanefold_isa::{Isa, Opcode};

use self::moves::{Moves, pair_source, works_in_place};
use self::transfer::{Origin, Part, Transfer, read, write};

/// The most SGPRs that [`run`](crate::run) takes beyond those that are in use: one
/// to hold SCC, and one to break a cycle or to pack a register.
pub const SPARE_SGPRS: u32 = 2;

/// Whether `inst` packs parts of registers in several steps. Unless its defs overlap none of its
/// operands, lowering it may take spare VGPRs, and more than [`SPARE_SGPRS`].
pub fn packs_in_steps(inst: &Inst, isa: Isa) -> bool {
    /// Whether one of the runs, laid end to end from byte `start`, crosses into another register.
    fn straddles(mut start: u32, runs: &[Def]) -> bool {
        runs.iter().map(|def| def.class().bytes()).any(|bytes| {
            let offset = start % 4;
            start += bytes;
            offset != 0 && offset + bytes > 4
        })
    }
    let operands = inst.operands();
    match inst.pseudo() {
        Some(Pseudo::Collect) => {
            let is_vector = |class: RegClass| !class.is_scalar() && class.registers() == 1;
            let one_permute = operands.len() == 2
                && is_vector(inst.defs()[0].class())
                && operands.iter().all(|part| part.value().is_some() && is_vector(part.class()))
                && isa.has(Opcode::v_perm_b32);
            !one_permute && operands.iter().any(|operand| operand.class().is_part())
        }
        Some(Pseudo::Split) => straddles(0, inst.defs()),
        Some(Pseudo::Extract) => straddles(operands[1].bits().unwrap_or(0) as u32, inst.defs()),
        _ => false,
    }
}

/// Whether `inst` only moves bytes about.
#[inline]
pub(crate) fn is_copy(inst: &Inst) -> bool {
    use Pseudo::*;
    matches!(inst.pseudo(), Some(Copy | Collect | Split | Extract | AsUniform))
}

/// Lowers the copies of one function.
pub(crate) struct Sequencer {
    isa: Isa,
    /// The first spare SGPR and VGPR.
    first_spare: [Reg; 2],
    /// The end of the spare SGPRs and VGPRs that were taken.
    spare_end: [Reg; 2],
    transfers: Vec<Transfer>,
    pending: Vec<Transfer>,
    /// For each register, how often pending transfers to other registers read it.
    readers: Vec<u16>,
}

impl Sequencer {
    pub(crate) fn new(isa: Isa, resources: &Resources) -> Self {
        let first_spare = [Reg::sgpr(resources.sgprs), Reg::vgpr(resources.vgprs)];
        Self {
            isa,
            first_spare,
            spare_end: first_spare,
            transfers: Vec::new(),
            pending: Vec::new(),
            readers: vec![0; Reg::COUNT as usize + 1],
        }
    }

    /// Adds the spare registers that were taken to `resources`.
    pub(crate) fn charge(&self, resources: &mut Resources) {
        let [sgprs, vgprs] = self.spare_end;
        resources.sgprs = resources.sgprs.max(sgprs.number());
        resources.vgprs = vgprs.number() - Reg::FIRST_VGPR;
    }

    /// Takes the first `count` spare SGPRs, for the length of one instruction.
    pub(crate) fn take_sgprs(&mut self, count: u32) -> Reg {
        self.spare_end[0] = self.spare_end[0].max(self.first_spare[0].plus(count));
        self.first_spare[0]
    }

    /// Appends the moves of `copy` to `out`.
    pub(crate) fn lower(&mut self, copy: &Inst, keep_scc: bool, out: &mut Vec<Inst>) {
        self.transfers.clear();
        transfer::gather(copy, &mut self.transfers);
        if self.transfers.is_empty() {
            return;
        }
        self.transfers.sort_unstable_by_key(|transfer| transfer.to);
        let start = out.len();
        let mut moves = Moves { isa: self.isa, out, wrote_scc: false };

        // Vector moves come first, as they may read SGPRs, and run under the exec that was.
        if self.transfers.iter().any(|transfer| transfer.bank == Bank::WholeWave) {
            moves.invert_exec();
            self.sequence(|bank| bank == Bank::WholeWave, keep_scc, &mut moves);
            moves.invert_exec();
        }
        self.sequence(|bank| bank != Bank::Scalar, keep_scc, &mut moves);
        self.sequence(|bank| bank == Bank::Scalar, keep_scc, &mut moves);

        if keep_scc && moves.wrote_scc {
            // Whichever spare registers the moves took, the one above them all is free.
            let named = out[start..].iter().flat_map(Inst::defs).filter_map(|def| def.reg());
            let taken = named.filter(|&reg| reg < self.spare_end[0]).map(|reg| reg.plus(1));
            let saved = taken.fold(self.first_spare[0], Reg::max);
            self.spare_end[0] = self.spare_end[0].max(saved.plus(1));
            let (one, zero) = (Operand::constant(1), Operand::constant(0));
            let save = [one, zero, Operand::SCC];
            out.insert(start, Inst::new(Opcode::s_cselect_b32, &[write(saved, 1)], &save));
            out.push(Inst::new(Opcode::s_cmp_lg_u32, &[Def::SCC], &[read(saved, 1), zero]));
        }
        for inst in &mut out[start..] {
            inst.set_line(copy.line());
            inst.set_mode(copy.mode());
        }
    }

    /// Orders and carries out the transfers to the banks that `chosen` accepts.
    fn sequence(&mut self, chosen: impl Fn(Bank) -> bool, keep_scc: bool, moves: &mut Moves) {
        self.pending.extend(self.transfers.iter().filter(|each| chosen(each.bank)).cloned());
        (0..self.pending.len()).for_each(|index| self.count_reads(index, 1));
        while !self.pending.is_empty() {
            let before = self.pending.len();
            self.carry_out_ready(moves);
            if self.pending.len() == before {
                self.break_cycle(keep_scc, moves);
            }
        }
    }

    fn carry_out_ready(&mut self, moves: &mut Moves) {
        let mut index = 0;
        while index < self.pending.len() {
            if !self.is_ready(index) {
                index += 1;
                continue;
            }
            if self.pending[index].is_idle() {
                // A swap has done its work.
            } else if self.is_ready(index + 1)
                && moves.pair(&self.pending[index], &self.pending[index + 1])
            {
                self.retire(index + 1);
            } else {
                let spare = self.free_spare(false);
                let taken = &mut self.spare_end[0];
                let start = moves.out.len();
                moves.transfer(&self.pending[index], spare);
                if moves.out[start..].iter().any(|inst| inst.defs()[0].reg() == Some(spare)) {
                    *taken = spare.plus(1).max(*taken);
                }
            }
            self.retire(index);
        }
    }

    fn is_ready(&self, index: usize) -> bool {
        self.pending.get(index).is_some_and(|transfer| {
            self.readers[transfer.to.number() as usize] == 0 && works_in_place(self.isa, transfer)
        })
    }

    /// Frees the register of the first pending transfer, when all of them wait for another.
    fn break_cycle(&mut self, keep_scc: bool, moves: &mut Moves) {
        (0..self.pending.len()).for_each(|index| self.count_reads(index, -1));
        let to = self.pending[0].to;
        if let Some((from, size)) = self.swap_partner(keep_scc) {
            moves.swap(to, from, size);
            for half in 0..size {
                let (to, from) = (to.plus(half), from.plus(half));
                for transfer in &mut self.pending {
                    let (old, new) = if transfer.to == to { (from, to) } else { (to, from) };
                    transfer.redirect(old, new);
                }
            }
        } else {
            let spare = self.free_spare(to.is_vgpr());
            let taken = &mut self.spare_end[usize::from(to.is_vgpr())];
            *taken = spare.plus(1).max(*taken);
            moves.extract(spare, Part { origin: Origin::Register(to), bytes: 4 });
            self.pending.iter_mut().for_each(|transfer| transfer.redirect(to, spare));
        }
        (0..self.pending.len()).for_each(|index| self.count_reads(index, 1));
    }

    /// The registers to swap the first pending transfer's with, if a swap is the best way on.
    fn swap_partner(&self, keep_scc: bool) -> Option<(Reg, u32)> {
        // With one source each, the transfers that remain are a permutation.
        if self.pending.iter().any(|transfer| transfer.parts.len() > 1) {
            return None;
        }
        let first = &self.pending[0];
        let from = first.sources().next()?;
        if first.to.is_vgpr() {
            return Some((from, 1));
        }
        // A scalar swap is three instructions, so longer cycles do better with a spare register.
        let partner = self.pending.iter().position(|transfer| transfer.to == from)?;
        if keep_scc || self.pending[partner].sources().next() != Some(first.to) {
            return None;
        }
        let is_pair = |index: usize| {
            let high = self.pending.get(index + 1);
            high.is_some_and(|high| pair_source(&self.pending[index], high).is_some())
        };
        Some((from, if is_pair(0) && is_pair(partner) { 2 } else { 1 }))
    }

    /// The first spare register that no pending transfer reads.
    fn free_spare(&self, vector: bool) -> Reg {
        let file = usize::from(vector);
        let mut spare = self.first_spare[file];
        while spare < self.spare_end[file]
            && self.pending.iter().flat_map(Transfer::sources).any(|source| source == spare)
        {
            spare = spare.plus(1);
        }
        spare
    }

    fn retire(&mut self, index: usize) {
        self.count_reads(index, -1);
        self.pending.remove(index);
    }

    fn count_reads(&mut self, index: usize, change: i16) {
        let transfer = &self.pending[index];
        for source in transfer.sources().filter(|&source| source != transfer.to) {
            let readers = &mut self.readers[source.number() as usize];
            *readers = readers.strict_add_signed(change);
        }
    }
}
