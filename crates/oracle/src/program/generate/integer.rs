//! Writes operations that give booleans and integers.

use spirv::GlslStd450Op::*;
use spirv::Op::{self, *};
use spirv::PackedVectorFormat;
use spirv::SpvAmdShaderTrinaryMinmaxOp::*;

use super::generator::{Generator, Goal};
use super::idiom::glsl;
use crate::assembler::Type;
use crate::program::shape::Shape;
use crate::program::tree::{Kind, Node};
use crate::scalar::ScalarType;

impl Generator {
    pub(super) fn boolean(&mut self, goal: Goal) -> Node {
        let (ty, compared) = (goal.ty, self.numeric_type().times(goal.ty.count));
        let is_float = matches!(compared.number, ScalarType::Float(_));
        match self.random.u32(..10) {
            0 => Node::op(LogicalNot, ty, self.operands::<1>(goal, ty)),
            1..=3 => Node::op(
                self.pick(&[LogicalAnd, LogicalOr, LogicalEqual, LogicalNotEqual]),
                ty,
                [(); 2].map(|()| self.operand(goal, ty)),
            ),
            4 if ty.count == 1 && self.type_pool.max_components > 1 => Node::op(
                self.pick(&[Any, All]),
                ty,
                self.operands::<1>(goal, ty.times(self.type_pool.max_components)),
            ),
            5 if is_float && self.is_strict => {
                Node::op(self.pick(&[IsNan, IsInf]), ty, self.operands::<1>(goal, compared))
            }
            _ => {
                let ops = if is_float {
                    [FOrdEqual, FUnordGreaterThanEqual]
                } else {
                    [IEqual, SLessThanEqual]
                };
                let op = Op::from_u32(self.random.u32(ops[0] as u32..=ops[1] as u32));
                Node::op(
                    op.expect("comparisons are numbered in a row"),
                    ty,
                    self.operands::<2>(goal, compared),
                )
            }
        }
    }

    pub(super) fn integer(&mut self, goal: Goal) -> Node {
        let (ty, width) = (goal.ty, goal.ty.number.width());
        if self.one_in(40) {
            return self.integer_dot(goal);
        }
        let [a, b] = self.operands(goal, ty);
        match self.random.u32(..if width == 32 { 24 } else { 20 }) {
            0..=8 => Node::op(
                self.pick(&[IAdd, IAdd, ISub, IMul, BitwiseAnd, BitwiseOr, BitwiseXor]),
                ty,
                [a, b],
            ),
            9..=12 => {
                let amount = match self.one_in(2) {
                    true => b.with(BitwiseAnd, (width - 1).into()),
                    false => Node::constant(
                        ty,
                        (self.random.u32(..width) & self.pick(&[!0, !7, 3])).into(),
                    ),
                };
                Node::op(
                    self.pick(&[ShiftLeftLogical, ShiftRightLogical, ShiftRightArithmetic]),
                    ty,
                    [a, amount],
                )
            }
            13 => {
                let divisor = if width == 64 && !self.one_in(4) { self.constant(ty) } else { b };
                let divisor = glsl(UMax, ty, [divisor, Node::constant(ty, 1)]);
                Node::op(self.pick(&[UDiv, UMod, SDiv, SRem, SMod]), ty, [a, divisor])
            }
            14 => Node::op(self.pick(&[Not, SNegate]), ty, [a]),
            15 if self.one_in(3) => {
                let op = self.pick(&[UMin3AMD, UMax3AMD, UMid3AMD, SMin3AMD, SMax3AMD, SMid3AMD]);
                Node::value(Kind::Trinary(op), ty, [a, b, self.operand(goal, ty)])
            }
            15 | 16 => glsl(self.pick(&[UMin, UMax, SMin, SMax]), ty, [a, b]),
            17 => glsl(self.pick(&[SAbs, SSign]), ty, [a]),
            18 => {
                let (clamp, max) = self.pick(&[(UClamp, UMax), (SClamp, SMax)]);
                glsl(clamp, ty, [a, b.clone(), glsl(max, ty, [b, self.constant(ty)])])
            }
            19 => {
                let op = self.pick(&[IAddCarry, ISubBorrow, UMulExtended, SMulExtended]);
                Node::op(op, Shape::pair(ty, ty), [a, b]).component(self.random.u32(..4).min(1))
            }
            20 => Node::op(self.pick(&[BitCount, BitReverse]), ty, [a]),
            21 => glsl(self.pick(&[FindILsb, FindUMsb, FindSMsb]), ty, [a]),
            _ => {
                let [offset, count] = match self.one_in(2) {
                    true => self.operands(goal, Type::UINT).map(|it| it.with(UMod, 17)),
                    false => {
                        [(); 2].map(|()| Node::uint(self.random.u32(..=16) & self.pick(&[!0, !7])))
                    }
                };
                match self.pick(&[BitFieldInsert, BitFieldUExtract, BitFieldSExtract]) {
                    BitFieldInsert => Node::op(BitFieldInsert, ty, [a, b, offset, count]),
                    op => Node::op(op, ty, [a, offset, count]),
                }
            }
        }
    }

    fn integer_dot(&mut self, goal: Goal) -> Node {
        let (ty, width) = (goal.ty.times(1), goal.ty.number.width());
        let (op, saturates) =
            self.pick(&[(SDot, SDotAccSat), (UDot, UDotAccSat), (SUDot, SUDotAccSat)]);
        let (number, count) =
            (ScalarType::Int(self.pick(&[8, 16, 32]).min(width)), self.random.u32(2..=4));
        let is_packed = self.one_in(2);
        let mut operands = self
            .operands::<2>(goal, if is_packed { Type::UINT } else { Type { number, count } })
            .to_vec();
        // Only the last addition may overflow.
        let has_room = width > 2 * if is_packed { 8 } else { number.width() };
        let op = if has_room && self.one_in(2) { saturates } else { op };
        operands.extend((op == saturates).then(|| self.operand(goal, ty)));
        operands.extend(
            is_packed.then(|| Node::literal(PackedVectorFormat::PackedVectorFormat4x8Bit as u32)),
        );
        self.reshape(Node::op(op, ty, operands), goal.ty)
    }
}
