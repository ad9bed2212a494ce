//! Matrix products, dot products, and conversions of small floats.

use lanefold_hir::{MatrixProduct, Number, Op, Product, Value};
use lanefold_ir::{Alu as Modifiers, Bank, Inst, Operand, RegClass};
use lanefold_isa::{Modifier, Opcode};
use lanefold_legalize::rules;

use super::alu::input_modifiers::{self, FloatSource};
use super::values::ValueMap;
use crate::builder::Builder;
use crate::hardware::Hardware;

/// Each source reads its own high half as that.
const IDENTITY_OP_SEL_HI: u8 = 0b111;

const ASKED: &str = "the front end has asked for it";

/// The sum is tied to the result, which the hardware needs to be either the same or apart.
pub(super) fn matrix(
    bld: &mut Builder,
    values: &mut ValueMap,
    value: Value,
    matrix: MatrixProduct,
) {
    let mut opcodes = Hardware(bld.isa()).matrix_opcodes(matrix.product);
    let (opcode, _) = opcodes.find(|&(_, depth)| depth == matrix.depth.into()).expect(ASKED);
    let args = values.args(value);
    let (factors, sums) = args.split_at(args.len() - usize::from(matrix.sums));
    let (a, b) = factors.split_at(factors.len() / 2);
    let [a, b] = [a, b].map(|words| values.tuple(bld, words, Bank::Vector));

    let class = values.sum_class(bld, sums);
    let is_zero = |&it: &Value| values.op(it) == Op::Undef || values.constant(it) == Some(0);
    let sum = match sums.iter().all(is_zero) && rules::takes_constant_addend(bld.target()) {
        true => Operand::constant(0),
        false => values.tuple(bld, sums, class.bank()).tied(),
    };
    let (result, inst) = (bld.def(class), |result| Inst::new(opcode, &[result], &[a, b, sum]));
    bld.push(match opcode.is_wave_matrix() {
        true => inst(result).with(modifiers(bld, opcode, matrix.product)),
        false => inst(result),
    });
    values.define_elements(values.body().results(value), result.operand());
}

pub(super) fn dot(bld: &mut Builder, sources: [Operand; 3], product: Product) -> Operand {
    let opcode = Hardware(bld.isa()).dot_opcode(product).expect(ASKED);
    bld.valu_with(opcode, RegClass::V1, &sources, modifiers(bld, opcode, product))
}

pub(super) fn widen(bld: &mut Builder, source: Operand, from: Number) -> Operand {
    bld.valu(Hardware(bld.isa()).widening_opcode(from).expect(ASKED), &[source])
}

/// Converts two floats, and packs them.
pub(super) fn narrow(
    bld: &mut Builder,
    values: &ValueMap,
    floats: [Value; 2],
    to: Number,
) -> Operand {
    let opcode = Hardware(bld.isa()).narrowing_opcode(to).expect(ASKED);
    let mut sources = floats.map(|it| input_modifiers::fold(bld, values, it)).to_vec();
    // Two bytes leave the other half of their register as it is.
    if bld.isa().ties_result(opcode) {
        let operand = Operand::undefined(RegClass::V1).tied();
        sources.push(FloatSource { operand, neg: false, abs: false, value: None });
    }
    input_modifiers::valu(bld, opcode, &sources)
}

/// Where bytes may have a sign or not, `neg` marks the factors that have.
fn modifiers(bld: &Builder, opcode: Opcode, Product { a, b, saturates, .. }: Product) -> Modifiers {
    let has_halves = bld.isa().forms(opcode).any(|form| form.has(Modifier::OpSelHi));
    let modifiers = Modifiers::default().op_sel_hi(if has_halves { IDENTITY_OP_SEL_HI } else { 0 });
    let signs = match opcode {
        Opcode::v_dot4_i32_iu8 | Opcode::v_wmma_i32_16x16x16_iu8 => {
            u8::from(a == Number::I8) | u8::from(b == Number::I8) << 1
        }
        _ => 0,
    };
    modifiers.neg(signs).clamp(saturates)
}
