//! The lanes of a merged stage, whose waves start with any exec.
//!
//! In general all lanes are turned on first, and each part of the stage is a divergent `if`. But most
//! stages do nothing in vector registers outside those parts. Each part can then set exec outright,
//! and the wave as a whole skips it if that leaves no lane:
//!
//! ```text
//! s_bfe_u64 exec, -1, %count
//! s_cbranch_scc0 ...
//! ```

use lanefold_hir::{Alu, BuiltIn, Op, Value};
use lanefold_ir::{Def, MaskOp, Operand, Pseudo, Reg, RegClass};
use lanefold_isa::Opcode::s_bfe_u64;
use lanefold_isa::WaveSize;
use lanefold_object::Interface;

use super::values::ValueMap;
use crate::builder::{Builder, int};

/// Where the second operand of `s_bfe_u64` has the width.
const BFE_WIDTH_SHIFT: u32 = 16;
/// The most instructions in a part that another follows. To register allocation such a part has all
/// lanes, so it must be too small to move a register that the next one needs.
const MAX_EARLY_PART: usize = 12;

pub(crate) struct LaunchLanes {
    /// The `If` of the last part, if the parts set exec themselves.
    last_part: Option<Value>,
}

impl LaunchLanes {
    /// Turns all lanes on, unless the stage starts with the right ones or its parts set them.
    pub(crate) fn start(
        bld: &mut Builder,
        values: &ValueMap,
        interface: &Interface,
        vgprs: &mut [Operand],
    ) -> Self {
        let last_part = interface.is_merged().then(|| last_part(values)).flatten();
        if interface.is_merged() && last_part.is_none() {
            let (exec, all) =
                (Def::register(Reg::EXEC, bld.lane_mask_class()), bld.lane_mask_constant(true));
            bld.push_salu(MaskOp::Move.opcode(bld.wave()), &[exec], &[all]);
            vgprs.iter_mut().for_each(|vgpr| *vgpr = define_anew(bld, *vgpr));
        }
        Self { last_part }
    }

    pub(crate) fn sets_exec(&self) -> bool {
        self.last_part.is_some()
    }

    /// Starts the part that `marker` opens.
    pub(crate) fn enter(&self, bld: &mut Builder, values: &mut ValueMap, marker: Value) {
        let earlier = values.body().values().take_while(|&value| Some(value) < self.last_part);
        for value in earlier.filter(|_| Some(marker) == self.last_part) {
            if let (Op::BuiltIn(BuiltIn::Vgpr(_)), Some(vgpr)) =
                (values.op(value), values.get(value))
            {
                let copy = define_anew(bld, vgpr);
                values.define(bld, value, copy);
            }
        }
    }
}

/// A value is spilled where it is defined. So a VGPR is defined anew, once exec has its lanes.
fn define_anew(bld: &mut Builder, vgpr: Operand) -> Operand {
    bld.pseudo(Pseudo::Copy, RegClass::V1, &[vgpr])
}

/// The lane mask of a `FirstLanes`.
pub(crate) fn mask(bld: &mut Builder, values: &ValueMap, lanes: Value) -> Operand {
    let sources = bfe_sources(bld, values, lanes);
    let mask = bld.salu_with(s_bfe_u64, RegClass::S2, &sources);
    if bld.wave() == WaveSize::Wave64 { mask } else { bld.split64(mask)[0] }
}

/// Sets exec to that mask, and SCC to whether it has a lane.
pub(crate) fn set_exec(bld: &mut Builder, values: &ValueMap, lanes: Value) {
    let exec = Def::register(Reg::EXEC, bld.lane_mask_class());
    let (opcode, sources) = match bld.wave() {
        WaveSize::Wave64 => (s_bfe_u64, bfe_sources(bld, values, lanes).to_vec()),
        WaveSize::Wave32 => (MaskOp::Move.opcode(WaveSize::Wave32), vec![mask(bld, values, lanes)]),
    };
    bld.push_salu(opcode, &[exec], &sources);
}

fn bfe_sources(bld: &mut Builder, values: &ValueMap, lanes: Value) -> [Operand; 2] {
    let Op::FirstLanes(bit) = values.op(lanes) else { unreachable!("{lanes} counts no lanes") };
    let word = values.operand(bld, values.args(lanes)[0]);
    // The bits below the width would be the field's offset, and those above it are ignored.
    let width = int::binary_imm(bld, Alu::Shl, word, BFE_WIDTH_SHIFT - u32::from(bit));
    [Operand::sized_constant(-1, RegClass::S2), width]
}

/// The `If` of the last part, if all parts can set exec themselves.
fn last_part(values: &ValueMap) -> Option<Value> {
    let body = values.body();
    let (mut last, mut next, mut depth) = (None::<(Value, Value)>, 0, 0);
    while next < body.len() {
        let value = Value::new(next);
        next += 1;
        match values.op(value) {
            Op::If(_) if matches!(values.op(values.args(value)[0]), Op::FirstLanes(_)) => {
                let end = values.annotation(value).construct_end?;
                let has_else = values.op(Value::new(end.index() - 1)) != Op::Else;
                let follows_large =
                    last.is_some_and(|(start, end)| end.index() - start.index() > MAX_EARLY_PART);
                if depth > 0 || has_else || follows_large {
                    return None;
                }
                (last, next) = (Some((value, end)), end.index() + 1);
            }
            Op::FirstLanes(_) => {
                let users = values.analysis().users(value);
                users.iter().all(|&user| matches!(values.op(user), Op::If(_))).then_some(())?;
            }
            Op::If(_) if values.is_scalar(values.args(value)[0]) => depth += 1,
            Op::EndIf => depth -= 1,
            Op::Else | Op::Const(_) | Op::Undef | Op::Array(_) | Op::BuiltIn(BuiltIn::Vgpr(_)) => {}
            Op::Barrier(_) | Op::Message(_) => {}
            Op::Alu(_) | Op::BuiltIn(_) | Op::Load(_) | Op::Result(_)
                if values.is_scalar(value)
                    && values.args(value).iter().all(|&it| values.is_scalar(it)) => {}
            _ => return None,
        }
    }
    last.map(|(start, _)| start)
}
