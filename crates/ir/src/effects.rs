//! What an instruction does beyond its defs.
//!
//! Effects follow from the opcode. A [`Detail`] may narrow which memory is touched, and say how
//! freely the access may move; one that says nothing leaves the safe case.

use lanefold_isa::{Opcode, Unit};

use crate::class::Bank;
use crate::detail::{Access, Detail, Storage};
use crate::inst::{Inst, Mode};
use crate::op::{Op, Pseudo};
use crate::operand::Operand;

/// Effects.
impl Inst {
    /// What it does to memory, if anything.
    #[inline]
    pub fn access(&self) -> Access {
        let Some(opcode) = self.opcode() else { return Access::empty() };
        let mut access = match self.detail() {
            Detail::Memory(memory) => memory.access,
            Detail::Image(image) => image.access,
            _ => Access::empty(),
        };
        if opcode.may_load() {
            access |= Access::READ;
        }
        if opcode.may_store() {
            access = access.difference(Access::CONSTANT) | Access::WRITE;
        }
        access
    }

    /// The storage classes that it may touch: all that its opcode can address, unless its detail
    /// names some of those.
    #[inline]
    pub fn storage(&self) -> Storage {
        let Some(opcode) = self.opcode() else { return Storage::empty() };
        let named = self.detail().memory().map_or(Storage::empty(), |memory| memory.storage);
        let addressable = addressable_storage(opcode);
        if named.intersects(addressable) { named & addressable } else { addressable }
    }

    /// Whether another invocation, or the fixed-function hardware, can see that a lane ran it: an
    /// export, or a store or an atomic outside scratch. Helper lanes must not run it.
    #[inline]
    pub fn has_visible_effect(&self) -> bool {
        const OWN: Storage = Storage::PRIVATE.union(Storage::SPILL);
        self.is(Opcode::exp)
            || self.access().contains(Access::WRITE) && !OWN.contains(self.storage())
    }

    /// Whether helper lanes must compute its operands, in a pixel shader. Its [`mode`](Self::mode)
    /// decides. Without one, whatever takes derivatives or permutes lanes needs them, unless it
    /// permutes a whole-wave value, which every lane has anyway.
    #[inline]
    pub fn needs_wqm(&self) -> bool {
        match (self.mode(), self.op()) {
            (Some(mode), _) => mode == Mode::Wqm,
            (None, Op::Pseudo(pseudo)) => matches!(pseudo, Pseudo::Scan | Pseudo::Shuffle),
            (None, Op::Hardware(opcode)) => {
                let is_whole_wave = |it: &Operand| it.class().bank() == Bank::WholeWave;
                opcode.takes_derivatives()
                    || (opcode.permutes_lanes() || matches!(self.detail(), Detail::Dpp(_)))
                        && !self.operands().iter().take(1).any(is_whole_wave)
            }
        }
    }

    /// Whether it is a pseudo-instruction that may kill pixels.
    pub fn kills_pixels(&self) -> bool {
        matches!(self.pseudo(), Some(Pseudo::Discard | Pseudo::Demote | Pseudo::EndIfNone))
    }

    /// Whether it may write a lane of a vector value that is inactive, and so not that value's.
    pub fn writes_inactive_vector_lanes(&self) -> bool {
        self.is(Opcode::v_writelane_b32)
            && self.defs().iter().any(|def| def.class().bank() == Bank::Vector)
    }

    /// Whether it is dead code if nothing reads its results.
    pub fn is_removable(&self) -> bool {
        !self.defs().is_empty()
            && !self.is(Pseudo::Start)
            && !self.writes_exec()
            && !self.opcode().is_some_and(Opcode::has_side_effects)
            && !self.access().intersects(Access::WRITE | Access::VOLATILE)
    }
}

#[inline]
fn addressable_storage(opcode: Opcode) -> Storage {
    const SCRATCH: Storage = Storage::PRIVATE.union(Storage::SPILL);
    match opcode.unit() {
        Unit::Image => Storage::IMAGE,
        // An operation on the scalar cache is waited for as an access is.
        Unit::ScalarMemory => Storage::DEVICE,
        _ if !opcode.may_load() && !opcode.may_store() => Storage::empty(),
        Unit::Lds | Unit::Interpolation => Storage::SHARED,
        Unit::Global => Storage::DEVICE,
        Unit::Scratch => SCRATCH,
        // Scratch before GFX9, and the attribute ring, lie behind descriptors.
        Unit::Buffer => Storage::DEVICE | SCRATCH | Storage::OUTPUT,
        _ => Storage::all(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detail::Memory;

    #[test]
    fn a_detail_narrows_the_effects_of_the_opcode_and_never_hides_them() {
        let store = Inst::new(Opcode::buffer_store_dword, &[], &[]);
        assert!(store.has_visible_effect() && store.storage().contains(Storage::PRIVATE));

        let private = store.clone().with(Memory::default().storage(Storage::PRIVATE));
        assert!(!private.has_visible_effect() && private.access() == Access::WRITE);

        let wrong = Memory::default().storage(Storage::SHARED).access(Access::CONSTANT);
        let mislabelled = store.clone().with(wrong);
        assert_eq!((mislabelled.storage(), mislabelled.access()), (store.storage(), Access::WRITE));
    }

    #[test]
    fn an_implicit_lod_needs_wqm_unless_it_is_told_otherwise() {
        let sample = Inst::new(Opcode::image_sample, &[], &[]);
        assert!(sample.needs_wqm() && !sample.in_mode(Mode::Exact).needs_wqm());
        assert!(!Inst::new(Opcode::image_sample_l, &[], &[]).needs_wqm());
    }
}
