//! Instructions on pointers themselves: access chains, comparisons and array lengths.

use lanefold_hir::{Alu, AluBuilder, Builder, ValueList};
use spirv::Op;

use super::{DescriptorUsage, Memory, Pointer, Root};
use crate::error::{Result, ensure, invalid};
use crate::translate::reader::{Dest, Reader};
use crate::translate::vector::Vector;
use crate::types::{BaseType, Kind, Scalar, Shape};

impl Memory {
    /// An access chain. If it `steps`, its first index moves by whole objects.
    pub(crate) fn access_chain(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        steps: bool,
    ) -> Result<()> {
        let (dest, base) = (r.take_result()?, self.take_pointer(r, b)?);
        self.follow_indices(r, b, dest, base, steps)
    }

    pub(crate) fn untyped_access_chain(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        steps: bool,
    ) -> Result<()> {
        let (dest, base) = (r.take_result()?, self.take_type_and_pointer(r, b)?);
        self.follow_indices(r, b, dest, base, steps)
    }

    fn follow_indices(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        dest: Dest,
        mut pointer: Pointer,
        steps: bool,
    ) -> Result<()> {
        if steps {
            let element = r.take_any_scalar(BaseType::Int)?;
            if b.as_constant(element) != Some(0) {
                pointer.step(r, b, element)?;
            }
        }
        r.budget.spend(r.operands.len())?;
        while !r.operands.is_empty() {
            if let Some((element, len)) = r.types[pointer.object.ty].kind.elements() {
                let index = r.take_any_scalar(BaseType::Int)?;
                let stride = pointer.object.stride(element, &r.types)?;
                pointer.advance(b, index, stride, len);
                pointer.object.ty = element;
                pointer.enter_buffer(&r.types, b);
            } else {
                let (index, ty) = (r.take_constant(b)?, pointer.object.ty);
                let member = r.types.members(ty).get(index as usize);
                let member = member
                    .ok_or_else(|| invalid!("type {} has no member {index}", r.types[ty].id))?;
                pointer.object = pointer.object.member(member, &r.types)?;
                pointer.flags |= member.flags.coherence();
            }
        }
        self.define_pointer(r, dest, pointer)
    }

    /// `OpPtrEqual`, `OpPtrNotEqual` and `OpPtrDiff`.
    pub(crate) fn compare_pointers(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        op: Op,
        shape: Shape,
    ) -> Result<Vector> {
        let first = { r.operands }.id()?;
        let left = self.take_value(r, b)?;
        let right = self.take_value_like(r, b, left.ty)?;
        r.types.pointer(left.ty)?;
        let (left, right) = (r.values.of(left), r.values.of(right));
        if op == Op::PtrDiff {
            ensure!(shape.scalar.base_type == BaseType::Int, "its result must be an integer");
            let bytes = b.binary(Alu::ISub, left[left.len() - 1], right[right.len() - 1]);
            let pointer = self.pointer(r, b, first)?;
            let stride = if r.types.is_untyped(pointer.ty) { 1 } else { pointer.stride(r)? };
            let elements = b.binary_with(Alu::SDiv, bytes, stride.into());
            let elements = b.convert(Alu::SignExtend, shape.scalar.ty, elements);
            return Ok(Vector::new(shape.scalar, &[elements]));
        }
        let equal = left.iter().zip(right).fold(b.bool(true), |all, (&left, &right)| {
            let equal = b.binary(Alu::IEq, left, right);
            b.binary(Alu::And, all, equal)
        });
        let result = if op == Op::PtrEqual { equal } else { b.unary(Alu::Not, equal) };
        Ok(Vector::new(Scalar::BOOL, &[result]))
    }

    /// `OpArrayLength` and its untyped form.
    pub(crate) fn array_length(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        op: Op,
        shape: Shape,
    ) -> Result<Vector> {
        let pointer = match op {
            Op::ArrayLength => self.take_pointer(r, b)?,
            _ => self.take_type_and_pointer(r, b)?,
        };
        let index = r.operands.word()?;
        let member = r.types.members(pointer.object.ty).get(index as usize);
        let array = member.map(|member| pointer.object.member(member, &r.types)).transpose()?;
        let kind = array.map(|array| r.types[array.ty].kind);
        let (Root::Buffer(handle), Some(array), Some(Kind::Array { element, len: None })) =
            (pointer.root, array, kind)
        else {
            return Err(invalid!("it does not name a runtime array in a buffer"));
        };
        ensure!(shape.scalar.base_type == BaseType::Int, "its result must be an integer");
        let stride = array.stride(element, &r.types)?;
        let size = self.bindings.with_descriptor(
            b,
            &mut r.budget,
            handle,
            DescriptorUsage::Buffer,
            |b, _, descriptor, _| Ok(ValueList::from_slice(&[b.buffer_size(descriptor)])),
        )?;
        let start = pointer.offset_plus(b, array.offset);
        let end = b.binary(Alu::UMax, size[0], start);
        let bytes = b.binary(Alu::ISub, end, start);
        let len = b.binary_with(Alu::UDiv, bytes, stride.into());
        Ok(Vector::new(shape.scalar, &[b.convert(Alu::ZeroExtend, shape.scalar.ty, len)]))
    }
}
