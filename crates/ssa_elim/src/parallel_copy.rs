//! Parallel copy sequencing: copies become moves and swaps.
//!
//! A copy, collect, split or extract reads all its operands and then writes all its defs. Taken
//! apart into one [`Transfer`] for each register that changes, it is a location transfer graph, in
//! which a transfer must wait for all that read its register. Those that wait for none go first, in
//! pairs where a 64-bit move exists. What remains is cycles, which swaps or a scratch register
//! break (Rideau, Serpette and Leroy, *Tilting at windmills with Coq*).
//!
//! ```text
//! v0, v1, v2 = p_copy v1, v0, v0        v2 = v_mov_b32 v0
//!                                       v0, v1 = v_swap_b32 v1, v0
//! ```
//!
//! Scratch registers are those above the highest that the function uses. The IR says how many a
//! copy may take: see [`Pseudo::COPY_SCRATCH_SGPRS`].

mod moves;
mod transfer;

use lanefold_ir::{Bank, Def, Inst, Operand, Reg, Resources};
use lanefold_isa::{Isa, Opcode};

use self::moves::{MoveEmitter, pair_source, works_in_place};
use self::transfer::{Part, Source, Transfer, reg_def, reg_operand};

/// Lowers the copies of one function.
pub(crate) struct Sequencer {
    isa: Isa,
    /// The first scratch SGPR and VGPR.
    first_scratch: [Reg; 2],
    /// The end of the scratch SGPRs and VGPRs that were taken.
    scratch_end: [Reg; 2],
    transfers: Vec<Transfer>,
    pending: Vec<Transfer>,
    /// For each register, how often pending transfers to other registers read it.
    readers: Vec<u16>,
}

impl Sequencer {
    pub(crate) fn new(isa: Isa, resources: &Resources) -> Self {
        let first_scratch = [Reg::sgpr(resources.sgprs), Reg::vgpr(resources.vgprs)];
        Self {
            isa,
            first_scratch,
            scratch_end: first_scratch,
            transfers: Vec::new(),
            pending: Vec::new(),
            readers: vec![0; Reg::COUNT as usize + 1],
        }
    }

    /// Adds the scratch registers that were taken to `resources`.
    pub(crate) fn count_scratch_registers(&self, resources: &mut Resources) {
        let [sgprs, vgprs] = self.scratch_end;
        resources.sgprs = resources.sgprs.max(sgprs.number());
        resources.vgprs = vgprs.number() - Reg::FIRST_VGPR;
    }

    /// Takes the first `count` scratch SGPRs, for the length of one instruction.
    pub(crate) fn take_scratch_sgprs(&mut self, count: u32) -> Reg {
        self.scratch_end[0] = self.scratch_end[0].max(self.first_scratch[0].plus(count));
        self.first_scratch[0]
    }

    /// Takes the first scratch VGPR, likewise.
    pub(crate) fn take_scratch_vgpr(&mut self) -> Reg {
        self.scratch_end[1] = self.scratch_end[1].max(self.first_scratch[1].plus(1));
        self.first_scratch[1]
    }

    /// Appends the moves of `copy` to `out`.
    pub(crate) fn lower(&mut self, copy: &Inst, keep_scc: bool, out: &mut Vec<Inst>) {
        self.transfers.clear();
        transfer::decompose(copy, &mut self.transfers);
        if self.transfers.is_empty() {
            return;
        }
        self.transfers.sort_unstable_by_key(|transfer| transfer.to);
        let start = out.len();
        let mut moves = MoveEmitter { isa: self.isa, out, wrote_scc: false };

        // Vector moves come first, as they may read SGPRs, and must run before exec is written.
        if self.transfers.iter().any(|transfer| transfer.bank == Bank::WholeWave) {
            moves.invert_exec();
            self.sequence(|bank| bank == Bank::WholeWave, keep_scc, &mut moves);
            moves.invert_exec();
        }
        self.sequence(|bank| bank != Bank::Scalar, keep_scc, &mut moves);
        self.sequence(|bank| bank == Bank::Scalar, keep_scc, &mut moves);

        if keep_scc && moves.wrote_scc {
            // Whichever scratch registers the moves took, the one above them all is free.
            let written = out[start..].iter().flat_map(Inst::defs).filter_map(|def| def.reg());
            let taken = written.filter(|&reg| reg < self.scratch_end[0]).map(|reg| reg.plus(1));
            let saved = taken.fold(self.first_scratch[0], Reg::max);
            self.scratch_end[0] = self.scratch_end[0].max(saved.plus(1));
            let (one, zero) = (Operand::constant(1), Operand::constant(0));
            let save = [one, zero, Operand::SCC];
            out.insert(start, Inst::new(Opcode::s_cselect_b32, &[reg_def(saved, 1)], &save));
            out.push(Inst::new(Opcode::s_cmp_lg_u32, &[Def::SCC], &[reg_operand(saved, 1), zero]));
        }
        for inst in &mut out[start..] {
            inst.set_line(copy.line());
            inst.set_mode(copy.mode());
        }
    }

    /// Orders and emits the transfers to the banks that `chosen` accepts.
    fn sequence(&mut self, chosen: impl Fn(Bank) -> bool, keep_scc: bool, moves: &mut MoveEmitter) {
        self.pending.extend(self.transfers.iter().filter(|each| chosen(each.bank)).cloned());
        (0..self.pending.len()).for_each(|index| self.count_reads(index, 1));
        while !self.pending.is_empty() {
            let before = self.pending.len();
            self.emit_ready(moves);
            if self.pending.len() == before {
                self.break_cycle(keep_scc, moves);
            }
        }
    }

    fn emit_ready(&mut self, moves: &mut MoveEmitter) {
        let mut index = 0;
        while index < self.pending.len() {
            if !self.is_ready(index) {
                index += 1;
                continue;
            }
            if self.pending[index].is_noop() {
                // A swap has done its work.
            } else if self.is_ready(index + 1)
                && moves.pair(&self.pending[index], &self.pending[index + 1])
            {
                self.retire(index + 1);
            } else {
                let is_vector = self.pending[index].bank == Bank::Accumulator;
                let scratch = self.free_scratch(is_vector);
                let taken = &mut self.scratch_end[usize::from(is_vector)];
                let start = moves.out.len();
                moves.transfer(&self.pending[index], scratch);
                // The last move writes the destination.
                if moves.out[start..]
                    .iter()
                    .rev()
                    .skip(1)
                    .any(|inst| inst.defs()[0].reg() == Some(scratch))
                {
                    *taken = scratch.plus(1).max(*taken);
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
    fn break_cycle(&mut self, keep_scc: bool, moves: &mut MoveEmitter) {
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
            let is_vector = to.bank() != Bank::Scalar;
            let scratch = self.free_scratch(is_vector);
            let taken = &mut self.scratch_end[usize::from(is_vector)];
            *taken = scratch.plus(1).max(*taken);
            moves.extract(scratch, Part { source: Source::Register(to), bytes: 4 });
            self.pending.iter_mut().for_each(|transfer| transfer.redirect(to, scratch));
        }
        (0..self.pending.len()).for_each(|index| self.count_reads(index, 1));
    }

    /// The registers to swap the first pending transfer's with, if a swap is best.
    fn swap_partner(&self, keep_scc: bool) -> Option<(Reg, u32)> {
        // With one source each, the transfers that remain are a permutation.
        if self.pending.iter().any(|transfer| transfer.parts.len() > 1) {
            return None;
        }
        let first = &self.pending[0];
        let from = first.sources().next()?;
        if [first.to, from].iter().any(|reg| reg.bank() == Bank::Accumulator) {
            return None;
        } else if first.to.is_vgpr() {
            return Some((from, 1));
        }
        // A scalar swap is three instructions, so longer cycles do better with a scratch register.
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

    /// The first scratch register that no pending transfer reads.
    fn free_scratch(&self, vector: bool) -> Reg {
        let file = usize::from(vector);
        let mut scratch = self.first_scratch[file];
        while scratch < self.scratch_end[file]
            && self.pending.iter().flat_map(Transfer::sources).any(|source| source == scratch)
        {
            scratch = scratch.plus(1);
        }
        scratch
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
