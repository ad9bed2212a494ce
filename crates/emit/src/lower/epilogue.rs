//! The epilogue: `s_endpgm`, the early exit, and the workaround for export priority.

use lanefold_cfg::Function;
use lanefold_ir::{Inst, Operand, Reg, RegClass};
use lanefold_isa::{ExportTarget, Feature, Message, Opcode, Quirk, Unit, Usage};
use lanefold_object::{FragmentStage, Interface, Stage};

use super::writer::Writer;
use crate::origin::Origin;
use crate::stream::{Accesses, InstFlags, Label};

/// The priority at which a shader that exports must run under [`Quirk::ExportPriority`].
const EXPORT_PRIORITY: i32 = 2;

pub(super) struct Epilogue {
    /// The code that all early exits share, and the first of them.
    early_exit: Option<(Label, Origin)>,
    null_export_target: ExportTarget,
    /// Whether a wave that ends early may be in its critical section, and must say that it leaves.
    is_ordered: bool,
    is_ordered_by_message: bool,
    sets_export_priority: bool,
    /// Whether the last instruction was an export, after which the priority must drop.
    is_exporting: bool,
    /// Whether vector registers limit occupancy, so that giving them up early lets a wave start.
    releases_vgprs: bool,
    has_scalar_stores: bool,
}

impl Epilogue {
    pub(super) fn new(out: &mut Writer, function: &Function, interface: &Interface) -> Self {
        let (target, resources) = (out.target, function.resources());
        let sets_export_priority =
            target.has(Quirk::ExportPriority) && !matches!(interface.stage, Stage::Compute(_));
        if sets_export_priority {
            out.control(Opcode::s_setprio, EXPORT_PRIORITY);
        }
        let fragment = match &interface.stage {
            Stage::Fragment(stage) => stage,
            _ => &FragmentStage::default(),
        };
        // Scratch is freed with the registers, and its stores may still be under way.
        let releases_vgprs = target.has(Feature::VgprRelease)
            && !sets_export_priority
            && resources.scratch_bytes == 0
            && target.occupancy(Usage::new(out.wave).vgprs(resources.vgprs)).waves()
                < target.max_waves();
        let is_scalar_store = |inst: &Inst| {
            inst.opcode().is_some_and(|it| it.unit() == Unit::ScalarMemory)
                && inst.has_visible_effect()
        };
        let has_scalar_stores =
            target.has(Feature::ScalarStores) && function.insts().any(is_scalar_store);
        Self {
            early_exit: None,
            null_export_target: fragment.null_export_target(target),
            is_ordered: fragment.ordered,
            is_ordered_by_message: fragment.is_ordered_by_message(target),
            sets_export_priority,
            is_exporting: false,
            releases_vgprs,
            has_scalar_stores,
        }
    }

    /// Sees each instruction before it is lowered, to notice where a run of exports ends.
    #[inline]
    pub(super) fn before(&mut self, out: &mut Writer, inst: &Inst) {
        if self.sets_export_priority {
            let was_exporting = std::mem::replace(&mut self.is_exporting, inst.is(Opcode::exp));
            if was_exporting && !self.is_exporting {
                drop_priority_briefly(out);
            }
        }
    }

    pub(super) fn end(&self, out: &mut Writer) {
        let is_busy = out.stream.flags.contains(InstFlags::STORE)
            || out.stream.items.last().is_some_and(|it| it.unit == Unit::Export);
        if self.releases_vgprs && is_busy {
            out.control(Opcode::s_nop, 0);
            out.control(Opcode::s_sendmsg, Message::DEALLOC_VGPRS);
        }
        self.end_program(out);
    }

    pub(super) fn end_if_none(&mut self, out: &mut Writer) {
        let (label, _) =
            *self.early_exit.get_or_insert_with(|| (out.stream.new_label(), out.origin));
        out.branch(Opcode::s_cbranch_scc0, &[Operand::SCC], label);
    }

    /// Appends the early exit. The hardware waits for a last export from every pixel wave, even one
    /// with no pixel left.
    pub(super) fn finish(&self, out: &mut Writer) {
        let Some((label, origin)) = self.early_exit else { return };
        out.origin = origin;
        out.stream.bind(label);
        out.set_exec(Operand::sized_constant(0, out.exec().class()));
        if self.is_ordered {
            out.await_accesses(Accesses::GLOBAL);
        }
        if self.is_ordered_by_message {
            out.control(Opcode::s_sendmsg, Message::ORDERED_PS_DONE);
        }
        out.push(&Inst::null_export(self.null_export_target));
        if self.sets_export_priority {
            drop_priority_briefly(out);
        }
        self.end_program(out);
    }

    fn end_program(&self, out: &mut Writer) {
        if self.has_scalar_stores {
            // Nothing else writes the scalar cache back.
            out.await_accesses(Accesses::SCALAR);
            out.op(Opcode::s_dcache_wb, &[], &[]);
        }
        out.op(Opcode::s_endpgm, &[], &[]);
    }
}

fn drop_priority_briefly(out: &mut Writer) {
    out.control(Opcode::s_setprio, 0);
    out.op(
        Opcode::s_waitcnt_expcnt,
        &[],
        &[Operand::register(Reg::NULL, RegClass::S1), Operand::constant(0)],
    );
    out.control(Opcode::s_nop, 0);
    out.control(Opcode::s_nop, 0);
    out.control(Opcode::s_setprio, EXPORT_PRIORITY);
}
