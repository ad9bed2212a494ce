//! Cube map coordinates.

use lanefold_hir::Alu;
use lanefold_ir::Operand;
use lanefold_isa::Opcode::{self, *};

use crate::builder::{Builder, Operands, const_f32, int};
use crate::select::alu::input_modifiers::FloatSource;
use crate::select::alu::{compare, input_modifiers};

/// The hardware wants the coordinates on a face from 1 to 2.
const FACE_CENTER: f32 = 1.5;
/// It finds a cube of an array at eight times its layer, plus the face.
const LAYER_STRIDE: f32 = 8.0;

/// Projects a direction to coordinates on a face and that face's id, and its gradients likewise.
/// `mad` is the multiply-add to use.
pub(super) fn project(
    bld: &mut Builder,
    mad: Opcode,
    direction: &[Operand],
    layer: Option<Operand>,
    gradients: [&mut Operands; 2],
) -> Operands {
    let [sc, tc, ma, mut face] = [v_cubesc_f32, v_cubetc_f32, v_cubema_f32, v_cubeid_f32]
        .map(|opcode| bld.valu(opcode, &direction[..3]));
    let inverse_ma = input_modifiers::valu(bld, v_rcp_f32, &[FloatSource::from(ma).absolute()]);
    for gradient in gradients.into_iter().filter(|it| !it.is_empty()) {
        let [d_sc, d_tc, d_ma] = select_face_axes(bld, gradient, face, ma);
        gradient.clear();
        // The quotient rule, for sc / |ma| and tc / |ma|.
        for (numerator, derivative) in [(sc, d_sc), (tc, d_tc)] {
            let quotient = bld.valu(v_mul_f32, &[numerator, inverse_ma]);
            let sources = [FloatSource::from(quotient).negated(), d_ma.into(), derivative.into()];
            let derivative = input_modifiers::valu(bld, mad, &sources);
            gradient.push(bld.valu(v_mul_f32, &[derivative, inverse_ma]));
        }
    }
    if let Some(layer) = layer {
        // The hardware clamps the sum, which would turn a negative layer into another face.
        let layer = bld.valu(v_max_f32, &[layer, const_f32(0.0)]);
        face = bld.valu(mad, &[layer, const_f32(LAYER_STRIDE), face]);
    }
    let [s, t] = [sc, tc].map(|it| bld.valu(mad, &[it, inverse_ma, const_f32(FACE_CENTER)]));
    Operands::from_slice(&[s, t, face])
}

/// What `v_cubesc`, `v_cubetc` and the magnitude of `v_cubema` would make of `vector`, had it
/// chosen `face`. Faces 0 and 1 lie along X, 2 and 3 along Y, 4 and 5 along Z.
fn select_face_axes(
    bld: &mut Builder,
    vector: &[Operand],
    face: Operand,
    ma: Operand,
) -> [Operand; 3] {
    let &[x, y, z] = vector else { unreachable!("a cube's gradient has three components") };
    let is_x_major = compare::vopc(bld, v_cmp_lt_f32, face, const_f32(2.0));
    let is_z_major = compare::vopc(bld, v_cmp_ge_f32, face, const_f32(4.0));
    let sign = int::binary_imm(bld, Alu::And, ma, (-0.0_f32).to_bits());
    let [signed_x, signed_y, signed_z] = [x, y, z].map(|it| int::binary(bld, Alu::Xor, it, sign));
    let [minus_y, minus_signed_z] =
        [y, signed_z].map(|it| bld.valu(v_mul_f32, &[const_f32(-1.0), it]));
    let [sc, tc, major] = [
        [minus_signed_z, x, signed_x],
        [minus_y, signed_z, minus_y],
        [signed_x, signed_y, signed_z],
    ]
    .map(|[if_x, if_y, if_z]| {
        let if_not_x = bld.cndmask(is_z_major, if_z, if_y);
        bld.cndmask(is_x_major, if_x, if_not_x)
    });
    [sc, tc, bld.valu(v_add_f32, &[major, major])]
}
