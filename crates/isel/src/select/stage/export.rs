//! The `exp` instruction.

use lanefold_hir::{self as hir, Op, Value};
use lanefold_ir::{Export, Inst, Operand};
use lanefold_isa::{ExportTarget, Feature, Opcode, Quirk};

use crate::builder::{Builder, NO_VGPR};
use crate::select::values::ValueMap;

/// The export of a vertex or a primitive.
pub(crate) fn select(bld: &mut Builder, values: &ValueMap, export: hir::Export, args: &[Value]) {
    let target = match export.target {
        hir::ExportTarget::Position(index) => ExportTarget::Position(index),
        hir::ExportTarget::Parameter(index) => ExportTarget::Parameter(index),
        hir::ExportTarget::Primitive => ExportTarget::Primitive,
    };
    let channel = |index: usize| {
        (values.op(args[index]) != Op::Undef).then(|| values.operand(bld, args[index]))
    };
    let channels = std::array::from_fn(channel);
    let valid_mask = target == ExportTarget::Position(0) && bld.has(Quirk::PositionValidMask);
    ExportArgs::new(target, channels)
        .emit(bld, Export::default().done(export.done).valid_mask(valid_mask));
}

/// The four sources of an export, where it has them.
pub(super) type Channels = [Option<Operand>; 4];

/// The arguments of an export, but for its `done` and `vm` flags.
pub(super) struct ExportArgs {
    pub(super) target: ExportTarget,
    pub(super) channels: Channels,
    /// Whether the first two channels each hold two 16-bit ones.
    pub(super) packed: bool,
}

impl ExportArgs {
    pub(super) fn new(target: ExportTarget, channels: Channels) -> Self {
        Self { target, channels, packed: false }
    }

    pub(super) fn emit(self, bld: &mut Builder, flags: Export) {
        let compressed = self.packed && bld.has(Feature::CompressedExports);
        let (width, bits) = if compressed { (2, 0b11) } else { (1, 0b1) };
        let present = (0..4).filter(|&channel| self.channels[channel].is_some());
        let enable = present.fold(0, |enable, channel| enable | bits << (width * channel));
        let target =
            lanefold_isa::Operand::from(self.target).immediate().expect("a target is a number");
        let sources = self.channels.map(|channel| channel.map_or(NO_VGPR, |it| bld.as_vgpr(it)));
        let detail = flags.target(target as u8).enable(enable).compressed(compressed);
        bld.push(Inst::new(Opcode::exp, &[], &sources).with(detail));
    }
}
