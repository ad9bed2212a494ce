//! The methods that build constants and arithmetic, for front ends and rewrite rules alike.

use crate::constant_fold::float_bits;
use crate::ir::{Alu, Type, Value};

/// Builds constants and ALU instructions. What comes back may be an older or a simpler value.
pub trait AluBuilder {
    /// The type of `value`.
    fn type_of(&self, value: Value) -> Type;

    /// The bits of `value`, if it is a constant.
    fn as_constant(&self, value: Value) -> Option<u64>;

    /// The constant that has the low bits of `bits`.
    fn constant(&mut self, ty: Type, bits: u64) -> Value;

    /// Computes `op`, with a result of type `ty`.
    fn compute(&mut self, op: Alu, ty: Type, args: &[Value]) -> Value;

    /// A 32-bit integer constant.
    fn u32(&mut self, value: u32) -> Value {
        self.constant(Type::B32, value.into())
    }

    /// A 32-bit float constant.
    fn f32(&mut self, value: f32) -> Value {
        self.u32(value.to_bits())
    }

    /// The float constant of type `ty` that is nearest to `value`.
    fn float(&mut self, ty: Type, value: f64) -> Value {
        self.constant(ty, float_bits(ty, value))
    }

    /// A boolean constant.
    fn bool(&mut self, value: bool) -> Value {
        self.constant(Type::Bool, value.into())
    }

    /// Computes `op`, which must not be a conversion other than `High` or `Pack`.
    fn alu(&mut self, op: Alu, args: &[Value]) -> Value {
        let ty = op.result_type(self.type_of(args[0]), self.type_of(args[args.len() - 1]));
        self.compute(op, ty.expect("the operands give the result's type"), args)
    }

    /// Computes `op` of one operand.
    fn unary(&mut self, op: Alu, a: Value) -> Value {
        self.alu(op, &[a])
    }

    /// Computes `op` of two operands.
    fn binary(&mut self, op: Alu, a: Value, b: Value) -> Value {
        self.alu(op, &[a, b])
    }

    /// Computes `op` of `a` and a constant with these bits.
    fn binary_with(&mut self, op: Alu, a: Value, bits: u64) -> Value {
        let takes_count = matches!(op, Alu::Shl | Alu::UShr | Alu::SShr | Alu::FLdexp);
        let b = self.constant(if takes_count { Type::B32 } else { self.type_of(a) }, bits);
        self.binary(op, a, b)
    }

    /// Computes `op` of three operands.
    fn ternary(&mut self, op: Alu, a: Value, b: Value, c: Value) -> Value {
        self.alu(op, &[a, b, c])
    }

    /// `then` where `condition` is true, else `otherwise`.
    fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.ternary(Alu::Select, condition, then, otherwise)
    }

    /// Converts `value` to `ty`. `ZeroExtend`, `SignExtend` and `FConvert` take any two widths.
    fn convert(&mut self, op: Alu, ty: Type, value: Value) -> Value {
        let from = self.type_of(value);
        match op {
            Alu::ZeroExtend | Alu::SignExtend | Alu::Truncate | Alu::FConvert if ty == from => {
                value
            }
            Alu::ZeroExtend | Alu::SignExtend if ty < from => {
                self.compute(Alu::Truncate, ty, &[value])
            }
            _ => self.compute(op, ty, &[value]),
        }
    }
}
