//! Hazards that involve a memory operation or an export in flight.

use lanefold_isa::{Counter, Feature, Opcode, Quirk, Target, Unit};

use crate::fault::{Violation, check_hazard};
use crate::judge::counters::WaitEvent;
use crate::judge::info::{DepCtrWaits, Flags, InstructionInfo};
use crate::judge::registers::{EXEC, RegisterSet, VCC};
use crate::judge::waits::Scoreboard;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct State {
    target: Target,
    /// Which of the checks the target needs, asked once.
    corrupts_vccz: bool,
    has_partial_vccz_write: bool,
    reads_sources_late: bool,
    reorders_across_branches: bool,
    needs_export_priority: bool,
    rasterizes_early: bool,

    vccz_is_corrupt: bool,
    vccz_is_stale: bool,
    /// The registers of the accesses that may not have read them yet, with their counters.
    unread: Vec<(Counter, RegisterSet)>,
    /// Whether the last access was to LDS or to vector memory, and likewise before the last branch.
    last_access: Flags,
    before_branch: Flags,
    after_nop: bool,
    vgprs_released: bool,
    priority: Priority,
}

/// Where a wave stands in the `s_setprio` sequence that GFX11.5 needs around exports.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Priority {
    Low,
    Raised,
    Exporting,
    /// Lowered after exports, and so many wait states after their wait.
    Lowered(Option<u32>),
}

impl State {
    pub(super) fn new(target: Target, rasterizes_early: bool) -> Self {
        Self {
            target,
            corrupts_vccz: target.has(Quirk::VcczCorruption),
            has_partial_vccz_write: target.has(Quirk::VcczPartialWrite),
            reads_sources_late: target.has(Quirk::VmemToScalarWrite)
                || target.has(Quirk::LdsDirectWar),
            reorders_across_branches: target.has(Quirk::LdsBranchVmemWar),
            needs_export_priority: target.has(Quirk::ExportPriority),
            rasterizes_early,
            vccz_is_corrupt: false,
            vccz_is_stale: false,
            unread: Vec::new(),
            last_access: Flags::empty(),
            before_branch: Flags::empty(),
            after_nop: false,
            vgprs_released: false,
            priority: Priority::Low,
        }
    }

    pub(super) fn observe(
        &mut self,
        it: &InstructionInfo,
        scoreboard: &Scoreboard,
    ) -> Result<(), Violation> {
        if self.corrupts_vccz || self.has_partial_vccz_write {
            self.vccz(it, scoreboard)?;
        }
        if self.reads_sources_late && (!self.unread.is_empty() || it.is(Flags::VMEM | Flags::LDS)) {
            self.unread_sources(it)?;
        }
        if self.reorders_across_branches && !it.is(Flags::VALU) {
            self.lds_branch_vmem(it)?;
        }
        if it.is(Flags::BARRIER | Flags::INVALIDATION) {
            self.check_idle(it, scoreboard)?;
        }
        if self.needs_export_priority {
            self.export_priority(it)?;
        }
        if self.vgprs_released || it.is(Flags::RELEASES_VGPRS | Flags::GEOMETRY_EXPORT) {
            self.check_last_exports(it, scoreboard)?;
        }
        self.after_nop = it.opcode == Opcode::s_nop;
        Ok(())
    }

    /// A scalar load that returns may corrupt vccz, until vcc is written with none in flight. And
    /// only a write of both halves brings the flag up to date.
    fn vccz(&mut self, it: &InstructionInfo, scoreboard: &Scoreboard) -> Result<(), Violation> {
        let written = it.writes.scalar & VCC;
        if it.is(Flags::SMEM) || written != 0 {
            self.vccz_is_corrupt =
                self.corrupts_vccz && scoreboard.is_waiting(WaitEvent::ScalarMemory);
        }
        if written != 0 {
            self.vccz_is_stale = self.has_partial_vccz_write && written != VCC;
        }
        let tests = matches!(it.opcode, Opcode::s_cbranch_vccz | Opcode::s_cbranch_vccnz);
        let workaround = "wait for scalar loads, then rewrite vcc";
        check_hazard(tests && self.vccz_is_corrupt, "VcczCorruption", workaround)?;
        check_hazard(tests && self.vccz_is_stale, "VcczPartialWrite", "rewrite the whole of vcc")
    }

    /// What must not be in flight at a barrier, or when a cache is invalidated.
    fn check_idle(&self, it: &InstructionInfo, scoreboard: &Scoreboard) -> Result<(), Violation> {
        let pending = |event| scoreboard.pending(event);
        if it.is(Flags::BARRIER) {
            let is_busy = self.target.has(Quirk::BarrierNeedsIdle)
                && WaitEvent::ALL
                    .into_iter()
                    .flat_map(pending)
                    .any(|it| !it.flags.contains(Flags::INVALIDATION));
            return check_hazard(is_busy, "BarrierNeedsIdle", "wait for all counters to be zero");
        }
        let is_loading = self.target.has(Quirk::InvalidateNeedsIdle)
            && pending(WaitEvent::Load)
                .iter()
                .chain(pending(WaitEvent::FlatMemory))
                .any(|it| !it.locked.is_empty());
        check_hazard(is_loading, "InvalidateNeedsIdle", "wait for vmcnt(0)")
    }

    fn unread_sources(&mut self, it: &InstructionInfo) -> Result<(), Violation> {
        let parameter_loads = self.target.has(Feature::LdsParameterLoads);
        let exported = parameter_loads && it.is(Flags::EXPORT);
        let computes = it.is(Flags::VALU) && !it.is(Flags::VINTRP);
        if computes || it.depctr_waits.contains(DepCtrWaits::VM_VSRC) || exported {
            self.unread.clear();
        }
        self.unread.retain(|&(counter, _)| !it.waits_for_zero(counter));
        let exempt = RegisterSet::scalars(if it.is(Flags::ORDERED_EXEC_WRITE) { EXEC } else { 0 });
        let overtakes = self
            .unread
            .iter()
            .any(|(_, registers)| registers.intersects(&it.writes.without(exempt)));
        let scalar_write = !parameter_loads && it.is(Flags::SALU | Flags::SMEM);
        check_hazard(overtakes && scalar_write, "VMEMtoScalarWrite", "wait for vm_vsrc(0)")?;
        check_hazard(
            overtakes && it.is(Flags::PARAMETER_LOAD),
            "LdsDirectVMEM",
            "wait for vm_vsrc(0)",
        )?;
        if let Some(event) = it.events.first().filter(|_| it.is(Flags::VMEM | Flags::LDS)) {
            let counter = event.counter(self.target);
            match self.unread.iter_mut().find(|unread| unread.0 == counter) {
                Some((_, registers)) => *registers |= it.accesses,
                None => self.unread.push((counter, it.accesses)),
            }
        }
        Ok(())
    }

    fn lds_branch_vmem(&mut self, it: &InstructionInfo) -> Result<(), Violation> {
        let kind = it.flags & (Flags::VMEM | Flags::LDS);
        if !kind.is_empty() && it.opcode.unit() != Unit::Flat {
            check_hazard(
                !(self.before_branch - kind).is_empty(),
                "LdsBranchVmemWAR",
                "wait for vscnt(0)",
            )?;
            // An invalidation moves no data, so the access before it may still be under way.
            if !it.is(Flags::INVALIDATION) {
                (self.last_access, self.before_branch) = (Flags::empty(), Flags::empty());
            }
            self.last_access |= kind;
        } else if it.is(Flags::BRANCH) {
            self.before_branch = self.last_access;
        } else if it.waits_for_zero(Counter::Vs) {
            (self.last_access, self.before_branch) = (Flags::empty(), Flags::empty());
        }
        Ok(())
    }

    fn export_priority(&mut self, it: &InstructionInfo) -> Result<(), Violation> {
        let set = (it.opcode == Opcode::s_setprio).then_some(it.number);
        let next = match (self.priority, set) {
            (Priority::Raised | Priority::Exporting, _) if it.is(Flags::EXPORT) => {
                Some(Priority::Exporting)
            }
            _ if it.is(Flags::EXPORT) => None,
            (Priority::Exporting, Some(0)) => Some(Priority::Lowered(None)),
            (Priority::Exporting, _) | (Priority::Lowered(None | Some(..2)), Some(1..)) => None,
            (_, Some(2..)) => Some(Priority::Raised),
            (_, Some(_)) => Some(Priority::Low),
            (Priority::Lowered(None), _) if it.waits_for_zero(Counter::Exp) => {
                Some(Priority::Lowered(Some(0)))
            }
            (Priority::Lowered(Some(states)), _) => {
                Some(Priority::Lowered(Some((states + it.wait_states()).min(2))))
            }
            (unchanged, _) => Some(unchanged),
        };
        self.priority = next.unwrap_or(self.priority);
        let workaround =
            "export at priority 2; then set 0, wait for expcnt(0) and 2 states, and restore";
        check_hazard(next.is_none(), "RequiredExportPriority", workaround)
    }

    /// The exports of positions and primitives, and the release of the vector registers.
    fn check_last_exports(
        &mut self,
        it: &InstructionInfo,
        scoreboard: &Scoreboard,
    ) -> Result<(), Violation> {
        let mut stores = scoreboard.pending(WaitEvent::Store).iter();
        if self.vgprs_released && !it.opcode.unit().is_scalar() {
            return Err(Violation::Illegal("the wave has released its vector registers"));
        } else if it.is(Flags::RELEASES_VGPRS) {
            self.vgprs_released = true;
            check_hazard(!self.after_nop, "VgprRelease", "put an s_nop before the message")?;
            let spilling = stores.any(|store| store.is_scratch);
            check_hazard(spilling, "VgprRelease", "wait for stores to scratch")?;
        } else if it.is(Flags::GEOMETRY_EXPORT) && stores.any(|store| !store.is_scratch) {
            let is_early = it.is(Flags::LAST_POSITION) && self.rasterizes_early
                || self.target.has(Quirk::AttributeStoresBeforeExport);
            check_hazard(is_early, "StoreBeforePosition", "wait for stores before this export")?;
        }
        Ok(())
    }
}
