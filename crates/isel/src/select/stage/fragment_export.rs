//! The MRTZ and colour exports that end a fragment shader.

use lanefold_hir::{Output, Slot};
use lanefold_ir::{Def, Export, MaskOp, Mode, Operand, Reg};
use lanefold_isa::Opcode::*;
use lanefold_isa::{DppControl, ExportTarget, Feature, Quirk};
use lanefold_object::{ColorExport, ExportFormat, FragmentStage};

use super::export::ExportArgs;
use super::outputs::Outputs;
use crate::abi::MRT0_ALPHA;
use crate::builder::{Builder, cross_lane};
use crate::select::values::ValueMap;

const EVEN_LANES: u32 = 0x5555_5555;

pub(super) fn export_outputs(
    bld: &mut Builder,
    values: &ValueMap,
    outputs: &Outputs,
    stage: &FragmentStage,
) {
    let mut exports = Vec::new();
    if stage.depth_format() != ExportFormat::Zero {
        let [depth, stencil, mask] = [Output::Depth, Output::StencilReference, Output::SampleMask]
            .map(|it| outputs.get(bld, values, it));
        let alpha =
            if stage.alpha_with_depth { outputs.get(bld, values, MRT0_ALPHA) } else { None };
        exports.push(ExportArgs::new(ExportTarget::MrtZ, [depth, stencil, mask, alpha]));
    }
    for (mrt, color) in (0..).zip(&stage.colors).filter(|(_, color)| color.channels != 0) {
        exports.push(color_export(bld, values, outputs, ExportTarget::Mrt(mrt), color));
    }
    if exports.is_empty() && stage.must_export(bld.target()) {
        exports.push(ExportArgs::new(stage.null_export_target(bld.target()), [None; 4]));
    }
    for export in &mut exports {
        export.channels = export.channels.map(|channel| channel.map(|it| bld.as_vgpr(it)));
        if bld.has(match export.target {
            ExportTarget::MrtZ => Quirk::DepthExportNeedsX,
            _ => Quirk::ColorExportNeedsX,
        }) {
            export.channels[0] = export.channels.into_iter().flatten().next();
        }
    }
    if let [.., first, second] = &mut exports[..]
        && stage.is_dual_source()
    {
        // Both sources have the same channels. One that is not written may have any value.
        for (a, b) in first.channels.iter_mut().zip(&mut second.channels) {
            (*a, *b) = (a.or(*b), b.or(*a));
        }
        if bld.has(Feature::DualSourceTargets) {
            swizzle_dual_source(bld, first, second);
        }
    }
    let count = exports.len();
    for (index, export) in exports.into_iter().enumerate() {
        let is_last = index + 1 == count;
        export.emit(bld, Export::default().done(is_last).valid_mask(is_last));
    }
}

fn color_export(
    bld: &mut Builder,
    values: &ValueMap,
    outputs: &Outputs,
    target: ExportTarget,
    color: &ColorExport,
) -> ExportArgs {
    let channels = [0, 1, 2, 3].map(|component| {
        let output = match color.index {
            0 => Output::Location(Slot { location: color.location as u8, component }),
            _ => Output::SecondSource(component),
        };
        outputs.get(bld, values, output).filter(|_| color.channels >> component & 1 != 0)
    });
    let [red, green, blue, alpha] = channels;
    let pack = match color.format {
        ExportFormat::Float16 => v_cvt_pkrtz_f16_f32,
        ExportFormat::Unorm16 => v_cvt_pknorm_u16_f32,
        ExportFormat::Snorm16 => v_cvt_pknorm_i16_f32,
        ExportFormat::Uint16 => v_cvt_pk_u16_u32,
        ExportFormat::Sint16 => v_cvt_pk_i16_i32,
        ExportFormat::Ar32 if bld.has(Quirk::LoneAlphaInY) => {
            return ExportArgs::new(target, [red, alpha, None, None]);
        }
        _ => return ExportArgs::new(target, channels),
    };
    let [low, high] = [[red, green], [blue, alpha]].map(|pair| {
        let sources = pair.map(|channel| channel.unwrap_or(Operand::constant(0)));
        (pair != [None; 2]).then(|| bld.valu(pack, &sources))
    });
    ExportArgs { target, channels: [low, high, None, None], packed: true }
}

/// From GFX11 on, one dual-source export carries both colours of the even pixels and the other
/// those of the odd ones. So each live lane's neighbour must take part, even if it was discarded.
fn swizzle_dual_source(bld: &mut Builder, first: &mut ExportArgs, second: &mut ExportArgs) {
    let (class, wave) = (bld.lane_mask_class(), bld.wave());
    let exec = Def::register(Reg::EXEC, class);
    let even = [Operand::constant(EVEN_LANES); 2];
    let even = bld.create_vector(class.bank(), &even[..class.registers() as usize]);
    let live = bld.mask_op(MaskOp::Move, &[bld.exec()]);
    bld.last_inst().set_mode(Some(Mode::Exact));
    bld.push_salu(MaskOp::Wqm.opcode(wave), &[exec], &[live]);
    for (a, b) in first.channels.iter_mut().zip(&mut second.channels) {
        let Some(own) = a.zip(*b).map(<[_; 2]>::from) else { continue };
        let neighbours = own.map(|it| cross_lane::dpp_mov(bld, it, DppControl::RowXmask(1)));
        *a = Some(bld.cndmask(even, own[0], neighbours[1]));
        *b = Some(bld.cndmask(even, neighbours[0], own[1]));
    }
    bld.push_salu(MaskOp::Move.opcode(wave), &[exec], &[live]);
    (first.target, second.target) =
        (ExportTarget::DualSourceBlend(0), ExportTarget::DualSourceBlend(1));
}
