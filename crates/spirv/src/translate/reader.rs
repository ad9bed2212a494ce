//! The instruction reader: a cursor over one instruction, and the tables that its ids refer to.
//!
//! Handlers consume operands in order with the `take_` methods, which check each one's kind, type and
//! dominance. An error is reported at the current instruction.

mod results;

use lanefold_hir::{Alu, AluBuilder, Builder, Hardware, Type as HirType, Value};
use spirv::Op;

pub(crate) use self::results::Dest;
use super::values::{Definition, FlatValue, Values};
use super::vector::Vector;
use crate::Options;
use crate::budget::Budget;
use crate::dominance::Dominance;
use crate::error::{Result, ensure, invalid};
use crate::layout::{Leaf, Object};
use crate::module::{Id, Instruction, InstructionSet, Module, Offset, Operands};
use crate::types::{BaseType, Scalar, Shape, Type, Types};

pub(crate) struct Reader<'a> {
    pub(crate) module: &'a Module<'a>,
    pub(crate) instruction: Instruction<'a>,
    /// What is left of the instruction's operands.
    pub(crate) operands: Operands<'a>,
    pub(crate) types: Types,
    pub(crate) values: Values,
    pub(crate) dominance: Dominance,
    pub(crate) budget: Budget,
    pub(crate) hardware: &'a dyn Hardware,
    pub(crate) subgroup_size: u32,
    /// The buffer of [`Self::with_leaves`].
    leaves: Vec<Leaf>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(
        module: &'a Module<'a>,
        instruction: Instruction<'a>,
        options: &Options<'a>,
    ) -> Self {
        Self {
            module,
            instruction,
            operands: Operands::default(),
            types: Types::default(),
            values: Values::new(module.bound()),
            dominance: Dominance::new(),
            budget: Budget::default(),
            hardware: options.hardware,
            subgroup_size: options.subgroup_size,
            leaves: Vec::new(),
        }
    }

    /// Makes `instruction` the current one, from its first operand.
    #[inline]
    pub(crate) fn start(&mut self, instruction: Instruction<'a>) -> Result<Op> {
        (self.instruction, self.operands) = (instruction, instruction.operands);
        self.budget.spend(1)?;
        instruction.op()
    }

    #[inline(always)]
    pub(crate) fn start_at(&mut self, offset: Offset) -> Result<Op> {
        let instruction = self.module.instruction(offset)?;
        self.start(instruction)
    }

    /// The first instruction from `offset` on that is more than debug information.
    #[inline]
    pub(crate) fn skip_debug(&mut self, mut offset: Offset) -> Result<Instruction<'a>> {
        loop {
            let instruction = self.module.instruction(offset)?;
            if !self.is_debug(instruction) {
                return Ok(instruction);
            }
            self.budget.spend(1)?;
            offset = instruction.end();
        }
    }

    #[inline]
    fn is_debug(&self, instruction: Instruction<'_>) -> bool {
        match instruction.operands.0 {
            &[_, _, set, ..] if instruction.is(Op::ExtInst) => matches!(
                self.module.instruction_set(Id(set)),
                Ok(InstructionSet::DebugInfo | InstructionSet::NonSemantic)
            ),
            _ => instruction.is(Op::Line) || instruction.is(Op::NoLine) || instruction.is(Op::Nop),
        }
    }

    #[inline]
    pub(crate) fn take_type(&mut self) -> Result<Type> {
        self.values.ty(self.operands.id()?)
    }

    /// The definition of `id`, which must dominate this instruction.
    #[inline]
    pub(crate) fn definition(&self, id: Id) -> Result<Definition> {
        self.values.get(id, &self.dominance)
    }

    /// The value of `id`. Where that may be a pointer, ask [`Memory`](super::memory::Memory).
    #[inline]
    pub(crate) fn value(&self, id: Id) -> Result<FlatValue> {
        match self.definition(id)? {
            Definition::Value(ty, start) => {
                Ok(FlatValue { ty, start, len: self.types[ty].scalars })
            }
            Definition::Type(_) => Err(invalid!("{id} is a type, not a value")),
            Definition::Pointer(_) | Definition::Global(_) => {
                Err(invalid!("{id} is a pointer, which this operand cannot be"))
            }
        }
    }

    #[inline]
    pub(crate) fn take_value(&mut self) -> Result<FlatValue> {
        let id = self.operands.id()?;
        self.value(id)
    }

    /// Takes a scalar or a vector of any shape.
    #[inline]
    pub(crate) fn take_any_vector(&mut self) -> Result<Vector> {
        let value = self.take_value()?;
        Ok(Vector::with_shape(self.types.shape(value.ty)?, self.values.of(value)))
    }

    #[inline]
    pub(crate) fn take_vector(&mut self, shape: Shape) -> Result<Vector> {
        let vector = self.take_any_vector()?;
        ensure!(vector.shape == shape, "an operand is {}, but must be {shape}", vector.shape);
        Ok(vector)
    }

    /// Takes `N` operands of one shape.
    #[inline]
    pub(crate) fn take_vectors<const N: usize>(&mut self, shape: Shape) -> Result<[Vector; N]> {
        let mut vectors = [self.take_vector(shape)?; N];
        for vector in &mut vectors[1..] {
            *vector = self.take_vector(shape)?;
        }
        Ok(vectors)
    }

    /// Takes a scalar or a vector of any width and length.
    #[inline]
    pub(crate) fn take_of_base_type(&mut self, base_type: BaseType) -> Result<Vector> {
        let vector = self.take_any_vector()?;
        let shape = vector.shape;
        ensure!(
            shape.scalar.base_type == base_type,
            "an operand is {shape}, but must be {base_type}"
        );
        Ok(vector)
    }

    /// Takes `len` components of any width.
    #[inline]
    pub(crate) fn take_of_len(&mut self, base_type: BaseType, len: usize) -> Result<Vector> {
        let vector = self.take_of_base_type(base_type)?;
        ensure!(vector.len() == len, "an operand has {} components, not {len}", vector.len());
        Ok(vector)
    }

    #[inline]
    pub(crate) fn take_scalar(&mut self, scalar: Scalar) -> Result<Value> {
        Ok(self.take_vector(scalar.times(1))?[0])
    }

    /// Takes a scalar of any width.
    #[inline]
    pub(crate) fn take_any_scalar(&mut self, base_type: BaseType) -> Result<Value> {
        Ok(self.take_of_len(base_type, 1)?[0])
    }

    /// Takes an unsigned integer of any width, and gives it 32 bits.
    pub(crate) fn take_unsigned(&mut self, b: &mut Builder) -> Result<Value> {
        let value = self.take_any_scalar(BaseType::Int)?;
        Ok(b.convert(Alu::ZeroExtend, HirType::B32, value))
    }

    /// Takes an integer constant of any width that is below 2³².
    pub(crate) fn take_constant(&mut self, b: &Builder) -> Result<u32> {
        let value = self.take_any_scalar(BaseType::Int)?;
        Self::word_of(b, value)
    }

    /// The same for a constant that a decoration names.
    pub(crate) fn constant(&self, b: &Builder, id: Id) -> Result<u32> {
        match *self.values.of(self.value(id)?) {
            [value] => Self::word_of(b, value),
            _ => Err(invalid!("{id} is not a scalar")),
        }
    }

    fn word_of(b: &Builder, value: Value) -> Result<u32> {
        let bits = b.as_constant(value).ok_or_else(|| invalid!("an operand is not constant"))?;
        bits.try_into().map_err(|_| invalid!("the constant {bits} is out of range"))
    }

    /// Calls `visit` with the leaves of the object at `object`, which must be fit to be a value.
    #[inline]
    pub(crate) fn with_leaves<T>(
        &mut self,
        object: Object,
        visit: impl FnOnce(&mut Self, &[Leaf]) -> Result<T>,
    ) -> Result<T> {
        self.types.value_len(object.ty)?;
        let mut leaves = std::mem::take(&mut self.leaves);
        leaves.clear();
        object.leaves(&self.types, &mut self.budget, &mut leaves)?;
        let result = visit(self, &leaves);
        self.leaves = leaves;
        result
    }

    /// What the source calls a variable, or else its block.
    pub(crate) fn name_of(&mut self, variable: Id, ty: Type) -> Result<String> {
        let mut names =
            [variable, self.types[ty].id].into_iter().filter_map(|id| self.module.name(id));
        let name = names.find(|name| !name.is("")).unwrap_or_default();
        self.budget.spend(name.words())?;
        Ok(name.to_string())
    }
}
