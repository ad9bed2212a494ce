//! Loops over 32 lanes at a time for the commonest 32-bit instructions.
//!
//! They are free of branches, so that the host's compiler can vectorize them, and they compute
//! disabled lanes too. Those on floats round to nearest only.

use lanefold_isa::Opcode;

use super::operation::{DataType, Operation, Predicate, Semantics};
use crate::float::{Mode, Precision, two_sum};

/// How many lanes a loop covers.
pub(crate) const WIDTH: usize = 32;

pub(crate) type Block = [u32; WIDTH];

/// Fills a block with results, and returns the lanes' flags.
pub(crate) type Loop = fn(&Sources, &mut Block) -> u32;

/// The sources of a loop. A lane mask comes as `flags`.
pub(crate) struct Sources<'a> {
    pub(crate) blocks: [&'a Block; 3],
    pub(crate) flags: u32,
    pub(crate) controls: Controls,
}

/// What the MODE register and the opcode ask of a loop.
#[derive(Clone, Copy)]
pub(crate) struct Controls {
    /// The bits of a denormal source that survive.
    source_bits: u32,
    /// The bits of a denormal result that survive.
    result_bits: u32,
    predicate: Predicate,
}

const SIGN: u32 = 1 << 31;
const EXPONENT: u32 = 0xff << 23;

impl Controls {
    #[inline]
    pub(crate) fn new(operation: &Operation, mode: Mode) -> Self {
        let surviving = |keep: bool| if keep { u32::MAX } else { SIGN };
        Self {
            source_bits: surviving(mode.reads_denormals(Precision::Single)),
            result_bits: surviving(mode.writes_denormals(Precision::Single)),
            predicate: match operation.semantics {
                Semantics::Compare(predicate) => predicate,
                _ => Predicate::default(),
            },
        }
    }

    #[inline(always)]
    fn read(self, bits: u32) -> f32 {
        f32::from_bits(bits & if bits & EXPONENT == 0 { self.source_bits } else { u32::MAX })
    }

    #[inline(always)]
    fn write(self, value: f32) -> u32 {
        let bits = value.to_bits();
        bits & if bits & EXPONENT == 0 { self.result_bits } else { u32::MAX }
    }
}

/// Each lane's bit in a mask. Looking it up vectorizes on hosts that cannot shift by lane.
const LANE_BITS: Block = {
    let mut bits = [0; WIDTH];
    let mut lane = 0;
    while lane < WIDTH {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};

/// A loop whose body sees the controls, three sources and a flag, and gives a result and a flag.
macro_rules! lanes {
    (|$controls:pat_param, $a:pat_param, $b:pat_param, $c:pat_param, $flag:pat_param| $body:expr) => {
        |sources, results| {
            let ([a, b, c], $controls) = (sources.blocks, sources.controls);
            let (mut lane, mut flags) = (0, 0);
            while lane < WIDTH {
                let ($a, $b, $c) = (a[lane], b[lane], c[lane]);
                let $flag = sources.flags & LANE_BITS[lane] != 0;
                let (result, flag): (u32, bool) = $body;
                results[lane] = result;
                flags |= if flag { LANE_BITS[lane] } else { 0 };
                lane += 1;
            }
            flags
        }
    };
}

macro_rules! integers {
    (|$a:pat_param, $b:pat_param, $c:pat_param| $body:expr) => {
        lanes!(|_, $a, $b, $c, _| ($body, false))
    };
}

macro_rules! floats {
    (|$($source:ident),*| $body:expr) => {
        lanes!(|controls, a, b, c, _| {
            let [$($source,)* ..] = [a, b, c];
            $(let $source = controls.read($source);)*
            (controls.write($body), false)
        })
    };
}

/// The loop for an instruction, if it has one.
pub(crate) fn find(opcode: Opcode, operation: &Operation) -> Option<Loop> {
    match operation.semantics {
        Semantics::Compare(_) => comparison(operation.sources[0]),
        _ => integer(opcode).or_else(|| float(opcode)),
    }
}

fn comparison(kind: DataType) -> Option<Loop> {
    Some(match kind {
        DataType::U32 => lanes!(|it, a, b, _, _| (0, it.predicate.select(a < b, a == b, a > b))),
        DataType::I32 => lanes!(|it, a, b, _, _| {
            let (a, b) = (a as i32, b as i32);
            (0, it.predicate.select(a < b, a == b, a > b))
        }),
        DataType::F32 => lanes!(|it, a, b, _, _| {
            let (a, b) = (it.read(a), it.read(b));
            (0, it.predicate.select(a < b, a == b, a > b))
        }),
        _ => return None,
    })
}

fn integer(opcode: Opcode) -> Option<Loop> {
    use Opcode::*;
    const LOW_24: u32 = (1 << 24) - 1;
    Some(match opcode {
        v_mov_b32 => integers!(|a, _, _| a),
        v_cndmask_b32 => lanes!(|_, a, b, _, pick| (if pick { b } else { a }, false)),
        v_add_nc_u32 => integers!(|a, b, _| a.wrapping_add(b)),
        v_sub_nc_u32 => integers!(|a, b, _| a.wrapping_sub(b)),
        v_subrev_nc_u32 => integers!(|a, b, _| b.wrapping_sub(a)),
        v_add_co_u32 => lanes!(|_, a, b, _, _| (a.wrapping_add(b), a > !b)),
        v_sub_co_u32 => lanes!(|_, a, b, _, _| (a.wrapping_sub(b), a < b)),
        v_subrev_co_u32 => lanes!(|_, a, b, _, _| (b.wrapping_sub(a), b < a)),
        v_add_co_ci_u32 => lanes!(|_, a, b, _, carry| a.carrying_add(b, carry)),
        v_add3_u32 => integers!(|a, b, c| a.wrapping_add(b).wrapping_add(c)),
        v_mul_lo_u32 => integers!(|a, b, _| a.wrapping_mul(b)),
        v_mul_hi_u32 => integers!(|a, b, _| (u64::from(a).wrapping_mul(b.into()) >> 32) as u32),
        v_mul_hi_i32 => integers!(|a, b, _| ((a as i32 as i64 * b as i32 as i64) >> 32) as u32),
        v_mul_u32_u24 => integers!(|a, b, _| (a & LOW_24).wrapping_mul(b & LOW_24)),
        v_mad_u32_u24 => integers!(|a, b, c| (a & LOW_24).wrapping_mul(b & LOW_24).wrapping_add(c)),
        v_min_u32 => integers!(|a, b, _| a.min(b)),
        v_max_u32 => integers!(|a, b, _| a.max(b)),
        v_min_i32 => integers!(|a, b, _| (a as i32).min(b as i32) as u32),
        v_max_i32 => integers!(|a, b, _| (a as i32).max(b as i32) as u32),
        v_med3_i32 => integers!(|a, b, c| {
            let (a, b) = (a as i32, b as i32);
            a.min(b).max(a.max(b).min(c as i32)) as u32
        }),
        v_not_b32 => integers!(|a, _, _| !a),
        v_and_b32 => integers!(|a, b, _| a & b),
        v_or_b32 => integers!(|a, b, _| a | b),
        v_xor_b32 => integers!(|a, b, _| a ^ b),
        v_or3_b32 => integers!(|a, b, c| a | b | c),
        v_and_or_b32 => integers!(|a, b, c| a & b | c),
        v_bfi_b32 => integers!(|a, b, c| a & b | !a & c),
        v_bfe_u32 => integers!(|a, b, c| a.wrapping_shr(b) & !u32::MAX.wrapping_shl(c)),
        v_lshlrev_b32 => integers!(|a, b, _| b.wrapping_shl(a)),
        v_lshrrev_b32 => integers!(|a, b, _| b.wrapping_shr(a)),
        v_ashrrev_i32 => integers!(|a, b, _| (b as i32).wrapping_shr(a) as u32),
        v_lshl_add_u32 => integers!(|a, b, c| a.wrapping_shl(b).wrapping_add(c)),
        v_lshl_or_b32 => integers!(|a, b, c| a.wrapping_shl(b) | c),
        _ => return None,
    })
}

fn float(opcode: Opcode) -> Option<Loop> {
    use Opcode::*;
    Some(match opcode {
        v_cvt_f32_u32 => integers!(|a, _, _| (a as f32).to_bits()),
        v_cvt_f32_i32 => integers!(|a, _, _| (a as i32 as f32).to_bits()),
        v_cvt_u32_f32 => integers!(|a, _, _| f32::from_bits(a) as u32),
        v_cvt_i32_f32 => integers!(|a, _, _| f32::from_bits(a) as i32 as u32),
        v_add_f32 => floats!(|a, b| a + b),
        v_sub_f32 => floats!(|a, b| a - b),
        v_subrev_f32 => floats!(|a, b| b - a),
        v_mul_f32 => floats!(|a, b| a * b),
        v_fma_f32 | v_fmac_f32 | v_fmaak_f32 | v_fmamk_f32 | v_interp_p10_f32 | v_interp_p2_f32 => {
            floats!(|a, b, c| fma(a, b, c))
        }
        v_mad_f32 | v_mac_f32 | v_madak_f32 | v_madmk_f32 => lanes!(|it, a, b, c, _| {
            let product = f32::from_bits(it.write(it.read(a) * it.read(b)));
            (it.write(product + it.read(c)), false)
        }),
        v_min_f32 => floats!(|a, b| min(a, b)),
        v_max_f32 => floats!(|a, b| -min(-a, -b)),
        v_floor_f32 => floats!(|a| a.floor()),
        v_trunc_f32 => floats!(|a| a.trunc()),
        v_fract_f32 => floats!(|a| match a - a.floor() {
            1.0 => 1.0_f32.next_down(),
            fraction => fraction,
        }),
        v_rcp_f32 | v_rcp_iflag_f32 => floats!(|a| a.recip()),
        v_sqrt_f32 => floats!(|a| a.sqrt()),
        v_rsq_f32 => floats!(|a| f64::from(a).sqrt().recip() as f32),
        v_exp_f32 => floats!(|a| f64::from(a).exp2() as f32),
        v_log_f32 => floats!(|a| f64::from(a).log2() as f32),
        _ => return None,
    })
}

#[inline(always)]
fn min(a: f32, b: f32) -> f32 {
    if a.is_nan() | (b < a) | (b == a) & b.is_sign_negative() { b } else { a }
}

/// A fused multiply-add without a call into the host's library: the product is exact as a double,
/// and rounding the sum to odd makes the second rounding harmless.
#[inline(always)]
fn fma(a: f32, b: f32, c: f32) -> f32 {
    let (sum, error) = two_sum(f64::from(a) * f64::from(b), c.into());
    let inexact = u64::from(error.abs() > 0.0);
    let truncated = sum.to_bits().wrapping_sub(inexact & (sum.to_bits() ^ error.to_bits()) >> 63);
    f64::from_bits(truncated | inexact) as f32
}

/// The clamp modifier.
pub(crate) fn clamp(results: &mut Block, mode: Mode) {
    let keeps_nan = mode.0 & Mode::DX10_CLAMP == 0;
    for result in results {
        let value = f32::from_bits(*result);
        let floored = if value > 0.0 || value.is_nan() && keeps_nan { value } else { 0.0 };
        *result = if floored > 1.0 { 1.0 } else { floored }.to_bits();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::alu::{Inputs, Mnemonic};
    use proptest::prelude::*;

    fn interesting() -> impl Strategy<Value = u32> {
        let floats = prop_oneof![proptest::num::f32::ANY, -4.0_f32..4.0].prop_map(f32::to_bits);
        prop_oneof![any::<u32>(), floats, 0_u32..3, Just(SIGN), Just(u32::MAX)]
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(24))]

        #[test]
        fn every_loop_agrees_with_the_plain_definition(
            words in proptest::collection::vec(interesting(), 3 * WIDTH),
            flags: u32,
            denormals in 0_u32..4,
        ) {
            let blocks = [0, 1, 2].map(|index| &words.as_chunks().0[index]);
            for opcode in Opcode::all().filter(|opcode| opcode.name().starts_with("v_")) {
                let Some(operation) = Mnemonic::of(opcode.name()).operation() else { continue };
                let Some(run) = find(opcode, &operation) else { continue };
                let mode = operation.mode(denormals << 4);
                let controls = Controls::new(&operation, mode);
                let mut results = [0; WIDTH];
                let carries = run(&Sources { blocks, flags, controls }, &mut results);
                let has_flag = opcode.name().contains("_co_") || operation.result == DataType::Flag;
                for (lane, result) in results.into_iter().enumerate() {
                    let sources = blocks.map(|block| block[lane].into());
                    let flag = flags >> lane & 1 != 0;
                    let (bits, carry) = operation.evaluate(&Inputs { sources, flag, lane, mode });
                    let is_float = operation.result == DataType::F32;
                    let nan = |bits| is_float && f32::from_bits(bits).is_nan();
                    let same = result == bits as u32 || nan(result) && nan(bits as u32);
                    let same_flag = !has_flag || carry == (carries >> lane & 1 != 0);
                    prop_assert!(same && same_flag, "{opcode} {sources:x?}: {result:x}, not {bits:x}");
                }
            }
        }
    }
}
