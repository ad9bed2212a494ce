//! Small expressions that involve no choice.

use spirv::BuiltIn;
use spirv::GlslStd450Op::{self, FClamp};
use spirv::Op::*;

use crate::assembler::Type;
use crate::program::shape::Shape;
use crate::program::tree::{Kind, Node};
use crate::scalar::ScalarType;

pub(super) fn glsl(op: GlslStd450Op, ty: impl Into<Shape>, operands: impl Into<Vec<Node>>) -> Node {
    Node::value(Kind::Glsl(op), ty, operands)
}

pub(super) fn built_in(built_in: BuiltIn, ty: Type) -> Node {
    Node::value(Kind::BuiltIn(built_in), ty, [])
}

/// A vector of these components, or the only one.
pub(super) fn vector(ty: Type, mut components: Vec<Node>) -> Node {
    if components.len() == 1 {
        components.remove(0)
    } else {
        Node::op(CompositeConstruct, ty, components)
    }
}

pub(super) fn clamp(value: Node, low: f64, high: f64) -> Node {
    let ty = value.plain();
    glsl(FClamp, ty, [value, Node::float(ty, low), Node::float(ty, high)])
}

/// Makes numbers of any type from as many of any other, whatever they hold.
pub(super) fn convert(value: Node, to: Type) -> Node {
    let from = value.plain();
    match (from.number, to.number) {
        (from, to) if from == to => value,
        (ScalarType::Bool, ScalarType::Float(_)) => {
            Node::op(Select, to, [value, Node::float(to, 1.0), Node::float(to, 0.0)])
        }
        (ScalarType::Bool, _) => {
            Node::op(Select, to, [value, Node::constant(to, 1), Node::constant(to, 0)])
        }
        (ScalarType::Int(_), ScalarType::Bool) => {
            Node::op(INotEqual, to, [value.with(BitwiseAnd, 1), Node::constant(from, 0)])
        }
        (ScalarType::Float(_), ScalarType::Bool) => {
            Node::op(FOrdLessThan, to, [value, Node::constant(from, 0)])
        }
        (ScalarType::Int(_), ScalarType::Int(_)) => Node::op(UConvert, to, [value]),
        (ScalarType::Int(_), ScalarType::Float(_)) => {
            Node::op(ConvertUToF, to, [value.with(BitwiseAnd, 15)])
        }
        (ScalarType::Float(_), ScalarType::Int(_)) => {
            Node::op(ConvertFToS, to, [clamp(value, -100.0, 100.0)])
        }
        (ScalarType::Float(_), ScalarType::Float(_)) => Node::op(FConvert, to, [value]),
    }
}
