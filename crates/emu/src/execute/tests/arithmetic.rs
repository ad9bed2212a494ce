use std::collections::BTreeSet;

use fastrand::Rng;
use lanefold_isa::{Isa, Target};

use super::{exec, instruction, interesting, wave};
use crate::execute::{Action, vector};
use crate::float::{Mode, Precision};
use crate::wave::{Wave, special};

/// VOP1, VOP2, VOPC, VOP3 and VOP3P, VOPD, and the scalar encodings.
const ENCODINGS: [(u8, u8); 10] = [
    (0x7e, 0xfe),
    (0x00, 0x80),
    (0x7c, 0xfe),
    (0xd0, 0xf8),
    (0xd0, 0xf8),
    (0xd0, 0xf8),
    (0xcc, 0xfe),
    (0xc8, 0xfc),
    (0x80, 0xc0),
    (0xbe, 0xfe),
];

#[test]
fn micro_ops_agree_with_the_plain_definition() {
    let (mut random, mut seen) = (Rng::with_seed(0), BTreeSet::new());
    for (target, size) in Target::configurations() {
        let isa = Isa::new(target, size);
        let mut start = wave(isa, &mut random, interesting);
        for case in 0..3000 {
            let (instruction, action) = instruction(isa, &ENCODINGS, &mut random);
            let rounding = if case % 8 == 0 { Mode::ROUNDING } else { 0 };
            let mode =
                random.u32(..) & (rounding | Mode::DENORMALS | Mode::DX10_CLAMP | Mode::IEEE);
            let Some(micro_ops) = action.translate(mode) else { continue };
            if case % 64 == 0 {
                start = wave(isa, &mut random, interesting);
            }
            start.set_pair(special::EXEC, exec(&mut random));
            start.mode = mode;
            start.scc = random.bool();
            let (mut fast, mut plain) = (start.clone(), start.clone());
            micro_ops.iter().for_each(|micro_op| micro_op(&mut fast));
            for (vgpr, precision, shift) in run_plainly(&action, &mut plain) {
                unify_nans(&mut fast, vgpr, precision, shift);
                unify_nans(&mut plain, vgpr, precision, shift);
            }
            let text = isa.display(&instruction);
            let scalars = |wave: &Wave| (wave.scc, wave.sgprs[..special::ZERO].to_vec());
            assert_eq!(scalars(&fast), scalars(&plain), "{target}: {text}");
            if let Some(vgpr) = (0..256).find(|&vgpr| fast.vgprs[vgpr] != plain.vgprs[vgpr]) {
                let [fast, plain] = [fast, plain].map(|wave| wave.vgprs[vgpr]);
                let wrong: Vec<_> =
                    (0..).zip(fast.into_iter().zip(plain)).filter(|(_, it)| it.0 != it.1).collect();
                panic!("{target}: {text}, mode {:#x}: v{vgpr} has {wrong:x?}", start.mode);
            }
            seen.insert(instruction.opcode().name());
        }
    }
    assert!(seen.len() > 500, "only {} opcodes were tried", seen.len());
}

/// Returns where the action has put floats.
fn run_plainly(action: &Action, wave: &mut Wave) -> Vec<(usize, Precision, u32)> {
    match action {
        Action::Scalar(scalar) => scalar.execute(wave),
        Action::Vector(vector) => {
            vector.execute(wave);
            return vector.float_results();
        }
        Action::Pair(pair) => {
            vector::execute_vopd(pair, wave);
            return pair.iter().flat_map(|half| half.float_results()).collect();
        }
        _ => {}
    }
    Vec::new()
}

/// Which NaN comes out is the host's choice.
fn unify_nans(wave: &mut Wave, vgpr: usize, precision: Precision, shift: u32) {
    let dwords = precision.bits().div_ceil(u32::BITS) as usize;
    for lane in 0..wave.lane_count() {
        let bits = wave.lane_value(vgpr, lane, 4 * dwords);
        if precision.widen(bits >> shift).is_nan() {
            let bits = bits | u64::MAX >> (u64::BITS - precision.bits()) << shift;
            (0..dwords)
                .for_each(|dword| wave.vgprs[vgpr + dword][lane] = (bits >> (32 * dword)) as u32);
        }
    }
}
