//! Writes operations on floats.

use spirv::GlslStd450Op::*;
use spirv::Op::*;
use spirv::SpvAmdShaderTrinaryMinmaxOp::*;

use super::generator::{Generator, Goal};
use super::idiom::{clamp, glsl};
use crate::assembler::Type;
use crate::program::shape::Shape;
use crate::program::tree::{Kind, Node};

impl Generator {
    pub(super) fn float_operation(&mut self, goal: Goal) -> Node {
        let ty = goal.ty;
        let [a, b] = self.operands(goal, ty);
        match self.random.u32(..23) {
            0..=8 => Node::op(self.pick(&[FAdd, FSub, FMul]), ty, [a, b]),
            9 | 10 => Node::op(FNegate, ty, [a]),
            11..=13 => glsl(
                self.pick(&[FAbs, FAbs, FSign, Floor, Ceil, Trunc, Round, RoundEven, Fract]),
                ty,
                [a],
            ),
            14 if self.one_in(3) => Node::value(
                Kind::Trinary(self.pick(&[FMin3AMD, FMax3AMD, FMid3AMD])),
                ty,
                [a, b, self.operand(goal, ty)],
            ),
            14 | 15 => glsl(self.pick(&[FMin, FMax, NMin, NMax, Step]), ty, [a, b]),
            16 => {
                let bounds = self.pick(&[[0.0, 1.0], [0.0, 1.0], [-1.0, 1.0], [-3.5, 8.0]]);
                glsl(
                    self.pick(&[FClamp, FClamp, NClamp]),
                    ty,
                    [a, Node::float(ty, bounds[0]), Node::float(ty, bounds[1])],
                )
            }
            17 => glsl(self.pick(&[Fma, FMix]), ty, [a, b, self.operand(goal, ty)]),
            18 if ty.count > 1 => {
                Node::op(VectorTimesScalar, ty, [a, self.operand(goal, ty.times(1))])
            }
            18 => Node::op(
                Dot,
                ty,
                self.operands::<2>(goal, ty.times(self.type_pool.max_components.max(2))),
            ),
            19 => self.decomposition(goal, a),
            20 => self.geometry(goal),
            21 => Node::op(FmaKHR, ty, [a, b, self.operand(goal, ty)]),
            _ => Node::op(
                self.pick(&[FDiv, FMod, FRem]),
                ty,
                [a, Node::float(ty, self.pick(&[0.5, 2.0, -4.0]))],
            ),
        }
    }

    /// An operation such as `modf`, `frexp` or `ldexp`.
    fn decomposition(&mut self, goal: Goal, value: Node) -> Node {
        let (ty, exponents) = (goal.ty, Type::UINT.times(goal.ty.count));
        match self.random.u32(..4) {
            0 if ty.number.width() == 32 => Node::op(QuantizeToF16, ty, [value]),
            0 | 1 => glsl(ModfStruct, Shape::pair(ty, ty), [value]).component(self.random.u32(..2)),
            2 => {
                let piece = glsl(FrexpStruct, Shape::pair(ty, exponents), [value])
                    .component(self.random.u32(..2));
                self.adapt(piece, ty)
            }
            _ => glsl(
                Ldexp,
                ty,
                [value, self.operand(goal, exponents).with(BitwiseAnd, 7).with(ISub, 3)],
            ),
        }
    }

    /// An operation on whole vectors that is exact on small numbers.
    fn geometry(&mut self, goal: Goal) -> Node {
        let op = self.pick(&[Cross, FaceForward, Reflect]);
        let ty = if op == Cross { goal.ty.times(3) } else { goal.ty };
        let operands = (0..if op == FaceForward { 3 } else { 2 }).map(|_| self.operand(goal, ty));
        let value = glsl(op, ty, Vec::from_iter(operands));
        self.reshape(value, goal.ty)
    }

    pub(super) fn inexact(&mut self, goal: Goal) -> Node {
        let (ty, scalar) = (goal.ty, goal.ty.times(1));
        let [a, b] = self.operands(goal, ty);
        let positive = Node::op(FAdd, ty, [glsl(FAbs, ty, [b.clone()]), Node::float(ty, 0.75)]);
        let small = clamp(a.clone(), -3.0, 3.0);
        let value = match self.random.u32(..if ty.number.width() == 64 { 8 } else { 20 }) {
            0 | 1 => Node::op(FDiv, ty, [a, positive]),
            2 | 3 => glsl(self.pick(&[Sqrt, InverseSqrt, Normalize]), ty, [positive]),
            4 => glsl(Length, scalar, [a]),
            5 => glsl(Distance, scalar, [a, b]),
            6 => glsl(SmoothStep, ty, [Node::float(ty, -1.0), positive, a]),
            7 => glsl(Refract, ty, [small, b, Node::float(scalar, self.pick(&[0.5, 1.5]))]),
            8 | 9 => glsl(self.pick(&[Log, Log2]), ty, [positive]),
            10..=12 => glsl(self.pick(&[Exp, Exp2, Sin, Cos, Tanh, Atan]), ty, [small]),
            13 | 14 => glsl(self.pick(&[Sinh, Cosh, Asinh, Radians, Degrees]), ty, [small]),
            15 => glsl(self.pick(&[Tan, Asin, Acos, Atanh]), ty, [clamp(a, -0.875, 0.875)]),
            16 => glsl(Acosh, ty, [clamp(a, 1.25, 8.0)]),
            17 => {
                glsl(Atan2, ty, self.pick(&[[small.clone(), positive.clone()], [positive, small]]))
            }
            _ => glsl(Pow, ty, [positive, small]),
        };
        self.reshape(value, ty)
    }
}
