//! Writes conversions, bit casts and packing.

use spirv::GlslStd450Op::*;
use spirv::Op::*;

use super::generator::{Generator, Goal};
use super::idiom::{convert, glsl};
use crate::assembler::Type;
use crate::program::tree::Node;
use crate::scalar::ScalarType;

const DOUBLE: Type = Type::FLOAT.of(ScalarType::Float(64));
const HALVES: Type = Type::UINT.times(2);

impl Generator {
    pub(super) fn conversion(&mut self, goal: Goal) -> Node {
        let (ty, from) = (goal.ty, self.any_type().times(goal.ty.count));
        let width = from.number.width();
        if self.one_in(3)
            && let Some(cast) = self.bit_cast(goal, from)
        {
            return cast;
        }
        if ty.number.width() == 32 && self.one_in(6) {
            return self.packing(goal);
        }
        let is_whole = self.one_in(2);
        let value = self.operand(goal, from);
        match (from.number, ty.number) {
            (ScalarType::Int(_), ScalarType::Int(_)) if from != ty && is_whole => {
                Node::op(SConvert, ty, [value])
            }
            (ScalarType::Int(_), ScalarType::Float(32 | 64)) if is_whole && self.is_strict => {
                Node::op(self.pick(&[ConvertSToF, ConvertUToF]), ty, [value])
            }
            (ScalarType::Int(_), ScalarType::Float(_)) if is_whole => {
                Node::op(ConvertSToF, ty, [value.with(ShiftRightArithmetic, (width - 5).into())])
            }
            (ScalarType::Float(_), ScalarType::Int(_)) if is_whole => {
                let max = (2_f64.powi(ty.number.width() as i32) * 0.75).min(if width == 16 {
                    6e4
                } else {
                    1e20
                });
                Node::op(
                    ConvertFToU,
                    ty,
                    [glsl(FMin, from, [glsl(FAbs, from, [value]), Node::float(from, max)])],
                )
            }
            _ => convert(value, ty),
        }
    }

    /// The bits of some number of `from`s, if they can make the goal.
    fn bit_cast(&mut self, goal: Goal, from: Type) -> Option<Node> {
        let (ty, width) = (goal.ty, from.number.width());
        let total = ty.number.width() * ty.count;
        let fits = total.is_multiple_of(width) && total / width <= 4 && from != ty;
        match (from.number, ty.number) {
            (ScalarType::Int(_), ScalarType::Float(_)) => Some(self.float_of_bits(goal)),
            (ScalarType::Float(64), _) if ty == HALVES && self.is_strict => {
                Some(glsl(UnpackDouble2x32, ty, [self.operand(goal, DOUBLE)]))
            }
            // The sign of a zero would show.
            (ScalarType::Float(_), _) if !self.is_strict => None,
            (ScalarType::Int(_) | ScalarType::Float(_), ScalarType::Int(_)) if fits => {
                Some(Node::op(Bitcast, ty, [self.operand(goal, from.times(total / width))]))
            }
            _ => None,
        }
    }

    /// Any bits would seldom make a float that arithmetic is exact on, so only the sign and a few
    /// of the fraction are free.
    fn float_of_bits(&mut self, goal: Goal) -> Node {
        let (ty, one) = (goal.ty, goal.ty.number.encode(1.0));
        let bits = self.operand(goal, ty.of(ScalarType::Int(ty.number.width())));
        let bits = bits.with(BitwiseAnd, ty.number.encode(-1.875)).with(BitwiseOr, one);
        match ty == DOUBLE && self.one_in(2) {
            true => glsl(PackDouble2x32, ty, [Node::op(Bitcast, HALVES, [bits])]),
            false => Node::op(Bitcast, ty, [bits]),
        }
    }

    /// Floats that are packed into an integer, or unpacked from one.
    fn packing(&mut self, goal: Goal) -> Node {
        let (pack, unpack, count) = self.pick(&[
            (PackHalf2x16, UnpackHalf2x16, 2),
            (PackHalf2x16, UnpackHalf2x16, 2),
            (PackUnorm4x8, UnpackUnorm4x8, 4),
            (PackSnorm4x8, UnpackSnorm4x8, 4),
            (PackUnorm2x16, UnpackUnorm2x16, 2),
            (PackSnorm2x16, UnpackSnorm2x16, 2),
        ]);
        let floats = Type::FLOAT.times(count);
        let value = match goal.ty.number {
            ScalarType::Int(_) => glsl(pack, Type::UINT, [self.operand(goal, floats)]),
            // These bits make small halves with short fractions.
            _ => {
                let bits = self.operand(goal, Type::UINT).with(BitwiseAnd, 0x8f00_8f00);
                glsl(unpack, floats, [bits.with(BitwiseOr, 0x3000_3000)])
            }
        };
        self.reshape(value, goal.ty)
    }
}
