//! Register selection, like ACO's `get_reg`: picks among the free registers, so that copies are
//! coalesced and encodings are short.

use lanefold_ir::{Inst, Operand, Pseudo, Reg, RegClass, Value};
use smallvec::SmallVec;

use super::affinity::AffinitySet;
use super::hints::Hints;
use super::live_range::LiveRange;
use super::reg_set::{FILE_SIZE, RegSet};
use super::register_file::RegisterFile;
use super::registers::Registers;
use crate::constraints::{mac_addend, writes_lane_mask};

/// Picks registers by the hints. Nothing in it matters for correctness.
pub(super) struct Chooser {
    pub(super) hints: Hints,
    /// The position of the current instruction.
    pub(super) position: u32,
    /// The register that exec was last restored from. Saving exec there again may cost nothing.
    pub(super) exec_restored_from: Option<Reg>,
    reservations: [Reservations; super::BANKS],
}

impl Chooser {
    pub(super) fn new(hints: Hints) -> Self {
        let reservations = std::array::from_fn(|_| Reservations([LiveRange::default(); FILE_SIZE]));
        Self { hints, position: 0, exec_restored_from: None, reservations }
    }

    /// The best of the `available` registers of `file` for `value`, which `inst` defines.
    #[inline]
    pub(super) fn choose(
        &mut self,
        file: &RegisterFile,
        value: Value,
        class: RegClass,
        inst: &Inst,
        available: &RegSet,
    ) -> Option<u32> {
        if let Some((set, offset)) = self.hints.affinities.of(value) {
            return self.choose_by_affinity(
                file,
                (value, class),
                (set, offset as u32),
                inst,
                available,
            );
        }
        let vcc = Reg::VCC.index();
        if class.is_scalar()
            && (self.hints.values[value].prefers_vcc || writes_lane_mask(inst))
            && available.contains(vcc, class.registers())
            && self.hints.can_keep_vcc(value, self.position)
        {
            return Some(vcc);
        }
        self.best_unreserved(value, class, &self.candidates(file, class, inst, available))
    }

    /// The register that would coalesce `value` with its affinity set, once that has a base.
    #[inline]
    pub(super) fn affinity_reg(&self, value: Value) -> Option<u32> {
        let (set, offset) = self.hints.affinities.of(value)?;
        u32::try_from(i32::from(self.hints.affinities[set].base?) + offset).ok()
    }

    /// Makes the affinity set of `value` follow it to `reg_index`, and reserves the set's
    /// registers.
    #[inline]
    pub(super) fn bind_affinity(
        &mut self,
        file: &RegisterFile,
        value: Value,
        class: RegClass,
        reg_index: u32,
    ) {
        let Some((set, offset)) = self.hints.affinities.of(value) else { return };
        let base = reg_index as i16 - offset as i16;
        if self.hints.affinities[set].base.replace(base) == Some(base) {
            return;
        }
        let reservations = &mut self.reservations[class.bank() as usize];
        for (reg_index, &range) in (base..).zip(self.hints.affinities.live_ranges(set)) {
            if range.end > self.position && (0..file.budget() as i16).contains(&reg_index) {
                reservations.add(reg_index as u32, range, self.position);
            }
        }
    }

    fn choose_by_affinity(
        &mut self,
        file: &RegisterFile,
        (value, class): (Value, RegClass),
        (set, offset): (AffinitySet, u32),
        inst: &Inst,
        available: &RegSet,
    ) -> Option<u32> {
        if let Some(coalesced) =
            self.affinity_reg(value).filter(|&it| file.fits(class, it, available))
        {
            return Some(coalesced);
        }
        let candidates = self.candidates(file, class, inst, available);
        if self.hints.affinities[set].base.is_none() {
            let find = |reservations| {
                let fits = |base| self.affinity_set_fits(file, set, base, available, reservations);
                candidates.find(|reg_index| reg_index.checked_sub(offset).is_some_and(fits))
            };
            let reservations = &self.reservations[class.bank() as usize];
            if let Some(reg_index) = find(Some(reservations)).or_else(|| find(None)) {
                self.bind_affinity(file, value, class, reg_index);
                return Some(reg_index);
            }
        }
        self.best_unreserved(value, class, &candidates)
    }

    /// Whether, from `base` on, each register of `set` would be free by the time it is needed, and
    /// not interfere with the `reservations`, if any are given.
    fn affinity_set_fits(
        &self,
        file: &RegisterFile,
        set: AffinitySet,
        base: u32,
        available: &RegSet,
        reservations: Option<&Reservations>,
    ) -> bool {
        let ranges = self.hints.affinities.live_ranges(set);
        let (alignment, offset) = self.hints.affinities[set].strictest_alignment;
        let is_free_for = |reg_index: u32, range: LiveRange| {
            let dies_in_time =
                |value: Value| self.hints.values[value].live_range.end <= range.start;
            let rest = LiveRange { start: range.start.max(self.position), ..range };
            (available.contains(reg_index, 1) || file.occupant(reg_index).is_some_and(dies_in_time))
                && reservations.is_none_or(|it| !it.interfere(reg_index, 1, rest))
        };
        base + ranges.len() as u32 <= file.budget()
            && (base + u32::from(offset)) & u32::from(alignment - 1) == 0
            && (base..).zip(ranges).all(|(reg_index, &range)| {
                range.end <= self.position || is_free_for(reg_index, range)
            })
    }

    #[inline(always)]
    fn candidates(
        &self,
        file: &RegisterFile,
        class: RegClass,
        inst: &Inst,
        available: &RegSet,
    ) -> Candidates {
        let preferred = match class.is_scalar() {
            true => {
                self.exec_restored_from.filter(|_| inst.operands().iter().any(|it| it.is_exec()))
            }
            false => mac_addend(inst).and_then(Operand::reg),
        };
        Candidates::new(class, available, file, preferred)
    }

    /// The best of `candidates` that is not reserved while `value` is live, or else the best of
    /// all.
    #[inline(always)]
    fn best_unreserved(
        &self,
        value: Value,
        class: RegClass,
        candidates: &Candidates,
    ) -> Option<u32> {
        let (reservations, size) = (&self.reservations[class.bank() as usize], class.registers());
        let range =
            LiveRange { start: self.position, end: self.hints.values[value].live_range.end };
        candidates
            .find(|reg_index| !reservations.interfere(reg_index, size, range))
            .or_else(|| candidates.find(|_| true))
    }
}

/// The register that coalesces def `index` of a copy-like instruction with its operands.
pub(super) fn coalescing_reg(
    registers: &Registers,
    inst: &Inst,
    index: usize,
    available: &RegSet,
) -> Option<u32> {
    let (defs, operands) = (inst.defs(), inst.operands());
    let class = defs[index].class();
    let offset_from = |operand: Operand, bytes: i32| {
        let same_bank = operand.class().bank() == class.bank();
        let value = operand.value().filter(|_| same_bank && bytes % 4 == 0)?;
        let reg_index = registers.reg_index_of(value).checked_add_signed(bytes / 4)?;
        registers.file(class).fits(class, reg_index, available).then_some(reg_index)
    };
    match inst.pseudo()? {
        Pseudo::Copy | Pseudo::AsUniform => offset_from(operands[index], 0),
        Pseudo::Extract => offset_from(operands[0], operands[1].bits()? as i32),
        Pseudo::Split => {
            offset_from(operands[0], defs[..index].iter().map(|it| it.class().bytes() as i32).sum())
        }
        Pseudo::Collect => {
            let (mut preferences, mut bytes) = (Preferences::default(), 0);
            for &operand in operands {
                offset_from(operand, -bytes)
                    .inspect(|&reg_index| preferences.add(reg_index, operand.class().registers()));
                bytes += operand.class().bytes() as i32;
            }
            preferences.best()
        }
        _ => None,
    }
}

/// For each register of a file, when an affinity set wants it. A reservation is only a hint.
struct Reservations([LiveRange; FILE_SIZE]);

impl Reservations {
    /// Whether a value in `size` registers from `reg_index` on, live for `range`, interferes with
    /// any.
    #[inline]
    fn interfere(&self, reg_index: u32, size: u32, range: LiveRange) -> bool {
        (reg_index..reg_index + size).any(|reg_index| self.0[reg_index as usize].overlaps(range))
    }

    #[inline]
    fn add(&mut self, reg_index: u32, range: LiveRange, position: u32) {
        let reserved = &mut self.0[reg_index as usize];
        *reserved = if reserved.end <= position { range } else { reserved.union(range) };
    }
}

/// The registers that would save a def some moves, with how many.
#[derive(Default)]
pub(super) struct Preferences(SmallVec<[(u32, u32); 4]>);

impl Preferences {
    pub(super) fn add(&mut self, reg_index: u32, weight: u32) {
        match self.0.iter_mut().find(|(other, _)| *other == reg_index) {
            Some((_, total)) => *total += weight,
            None => self.0.push((reg_index, weight)),
        }
    }

    /// The first of the best registers.
    pub(super) fn best(&self) -> Option<u32> {
        self.0.iter().rev().max_by_key(|&&(_, total)| total).map(|&(reg_index, _)| reg_index)
    }
}

/// The registers that a value could take, from the best to the worst.
struct Candidates {
    preferred: Option<u32>,
    /// Those that do not fragment the file for tuples.
    best_fit: Option<RegSet>,
    all: RegSet,
}

impl Candidates {
    #[inline(always)]
    fn new(
        class: RegClass,
        available: &RegSet,
        file: &RegisterFile,
        preferred: Option<Reg>,
    ) -> Self {
        let (size, mut all) = (class.registers(), *available & file.allocatable);
        if size > 1 {
            all = all.aligned_run_starts(size, file.alignment(class));
        }
        let best_fit = match size {
            1 if class.is_scalar() => Some(all & available.outside_aligned_runs(2)),
            2 | 3 if class.is_scalar() => Some(all & available.outside_aligned_runs(4)),
            _ => None,
        };
        Self {
            preferred: preferred.map(Reg::index).filter(|&reg_index| all.contains(reg_index, 1)),
            best_fit,
            all,
        }
    }

    #[inline(always)]
    fn find(&self, accept: impl Fn(u32) -> bool) -> Option<u32> {
        (self.preferred.filter(|&reg_index| accept(reg_index)))
            .or_else(|| self.best_fit?.find(&accept))
            .or_else(|| self.all.find(&accept))
    }
}
