//! The assignment so far: which value is in which register, seen from both ends.

use lanefold_cfg::Block;
use lanefold_entity::SideTable;
use lanefold_ir::{Reg, RegClass, Value};

use super::BANKS;
use super::moved::{MovedList, MovedValues};
use super::register_file::RegisterFile;
use crate::error::Error;

pub(super) struct Registers {
    /// One for each bank.
    pub(super) files: [RegisterFile; BANKS],
    pub(super) assignments: SideTable<Value, Assignment>,
    pub(super) moved: MovedValues,
}

/// Where a value is, by the index of its first register.
#[derive(Clone, Copy)]
pub(super) struct Assignment {
    pub(super) class: RegClass,
    /// Where it was defined. It is there at the start and end of a block, unless [`MovedValues`]
    /// lists it.
    at_def: Option<u8>,
    current: u8,
}

impl Default for Assignment {
    fn default() -> Self {
        Self { class: RegClass::S1, at_def: None, current: 0 }
    }
}

impl Assignment {
    /// Whether `value`, whose assignment this is, is in its register file.
    fn is_live(self, value: Value, files: &[RegisterFile; BANKS]) -> bool {
        files[self.class.bank() as usize].occupant(self.current.into()) == Some(value)
    }

    /// Its register, if it is live and has been moved from that of its def.
    fn moved_to(self, value: Value, files: &[RegisterFile; BANKS]) -> Option<u8> {
        (self.is_live(value, files) && self.at_def != Some(self.current)).then_some(self.current)
    }
}

impl Registers {
    #[inline]
    pub(super) fn file(&self, class: RegClass) -> &RegisterFile {
        &self.files[class.bank() as usize]
    }

    #[inline]
    pub(super) fn file_mut(&mut self, class: RegClass) -> &mut RegisterFile {
        &mut self.files[class.bank() as usize]
    }

    /// The index in its file of the register that `value` is in.
    #[inline]
    pub(super) fn reg_index_of(&self, value: Value) -> u32 {
        self.assignments[value].current.into()
    }

    /// The register that `value` is in.
    #[inline]
    pub(super) fn reg_of(&self, value: Value) -> Reg {
        let Assignment { class, current, .. } = self.assignments[value];
        self.file(class).reg(current.into())
    }

    /// The register that `value` is in at the end of `block`.
    #[inline]
    pub(super) fn reg_at_end(&self, value: Value, block: Block) -> Result<Reg, Error> {
        self.reg_given_moved(value, self.moved.at_end(block))
    }

    /// The register that `value` is in at a point whose moved values are `moved`.
    #[inline]
    pub(super) fn reg_given_moved(&self, value: Value, moved: &MovedList) -> Result<Reg, Error> {
        let Assignment { class, at_def, .. } = self.assignments[value];
        let found = moved.binary_search_by_key(&value, |&(value, _)| value).ok();
        match found.map(|index| moved[index].1).or(at_def) {
            Some(reg_index) => Ok(self.file(class).reg(reg_index.into())),
            None => Err(Error::Undefined { value }),
        }
    }

    /// Puts `value` into the registers from `reg_index` on.
    #[inline(always)]
    pub(super) fn assign(&mut self, value: Value, class: RegClass, reg_index: u32) {
        let (assignment, current) = (&mut self.assignments[value], reg_index as u8);
        *assignment = Assignment { class, at_def: assignment.at_def.or(Some(current)), current };
        if assignment.at_def != Some(current) {
            self.moved.add(value);
        }
        self.files[class.bank() as usize].occupy(reg_index, value, class);
    }

    /// Makes the register that `value` is in now that of its def.
    pub(super) fn reset_def_reg(&mut self, value: Value) {
        let assignment = &mut self.assignments[value];
        assignment.at_def = Some(assignment.current);
    }

    /// Whether `value` is in its register file.
    pub(super) fn is_assigned(&self, value: Value) -> bool {
        self.assignments[value].is_live(value, &self.files)
    }

    /// Frees the registers of `value`.
    #[inline]
    pub(super) fn release(&mut self, value: Value) {
        let Assignment { class, current, .. } = self.assignments[value];
        self.file_mut(class).free.insert(current.into(), class.registers());
    }

    /// Records the current registers as those at the start of `block`.
    #[inline]
    pub(super) fn record_start(&mut self, block: Block) {
        self.moved
            .record_start(block, |value| self.assignments[value].moved_to(value, &self.files));
    }

    /// Records the current registers as those at the end of `block`.
    #[inline]
    pub(super) fn record_end(&mut self, block: Block) {
        self.moved.record_end(block, |value| self.assignments[value].moved_to(value, &self.files));
    }
}
