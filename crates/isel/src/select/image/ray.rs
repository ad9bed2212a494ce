//! The test of a ray against a node of a bounding volume hierarchy.

use lanefold_hir::Value;
use lanefold_ir::{self as ir, Bank, Inst, Operand, RegClass};
use lanefold_isa::descriptor::BvhDescriptor;
use lanefold_isa::{Feature, Opcode};

use super::{MimgOperands, vaddr_operands};
use crate::builder::Builder;
use crate::select::values::ValueMap;

/// The units in the last place by which boxes grow, so that none hides a triangle on its surface. It
/// is what AMD's own library takes.
const BOX_GROWTH: u8 = 6;

pub(crate) fn intersect_ray(bld: &mut Builder, values: &mut ValueMap, value: Value) {
    let args: MimgOperands = values.args(value).iter().map(|&it| values.operand(bld, it)).collect();
    let (pointer, extent, ray) = (args[0], args[1], &args[2..]);
    let mut operands = if bld.has(Feature::RayVectors) {
        let mut vectors = MimgOperands::from_slice(&[bld.as_vgpr(pointer), bld.as_vgpr(extent)]);
        vectors.extend(ray.chunks(3).map(|vector| bld.create_vector(Bank::Vector, vector)));
        vectors
    } else {
        let dwords: MimgOperands =
            bld.split64(pointer).into_iter().chain(args[1..].to_vec()).collect();
        vaddr_operands(bld, &dwords, false)
    };
    let descriptor = BvhDescriptor::whole_memory(BOX_GROWTH).words().map(Operand::constant);
    operands.push(bld.create_vector(Bank::Scalar, &descriptor));

    let result = bld.def(RegClass::new(Bank::Vector, 4));
    let detail = ir::Image::default().dmask(0b1111).access(ir::Access::READ | ir::Access::CONSTANT);
    bld.push(Inst::new(Opcode::image_bvh64_intersect_ray, &[result], &operands).with(detail));
    let words = bld.split_vector(result.operand());
    for (index, hir_result) in values.body().results(value) {
        values.define(bld, hir_result, words[index]);
    }
}
