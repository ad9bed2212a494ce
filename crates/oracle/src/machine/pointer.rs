//! Access chains, and the arithmetic of pointers.
//!
//! The bits of a device address are not known. An integer that holds one stays a pointer, which a
//! sum moves, and anything else that is made of it is unknown.

use spirv::{Decoration, Op, StorageClass};

use super::state::Machine;
use crate::instruction::Id;
use crate::operation::Operands;
use crate::scalar::{Known, Object, Origin, Pointer, Scalar, ScalarType, require};
use crate::stop::Stop;
use crate::types::Kind;

fn outside() -> Stop {
    Stop::undefined("an index lies outside its composite")
}

impl Machine<'_, '_> {
    pub(super) fn access_chain(&self, it: Operands<'_>) -> Result<Pointer, Stop> {
        self.follow(it, it.at(0, 0).pointer()?, 1)
    }

    pub(super) fn pointer_access_chain(&self, it: Operands<'_>) -> Result<Pointer, Stop> {
        let (mut pointer, steps) = (it.at(0, 0).pointer()?, it.signed(1, 0)?);
        // Only a device address may leave its array.
        if it.types.pointee(it.id(0)).0 != StorageClass::PhysicalStorageBuffer {
            let [before, after] = pointer.neighbours.map(i64::from);
            let count = |count: i64| u16::try_from(count).map_err(|_| outside());
            pointer.neighbours =
                [count(before.saturating_add(steps))?, count(after.saturating_sub(steps))?];
        }
        self.follow(it, moved(pointer, steps.saturating_mul(stride(it, pointer)?))?, 2)
    }

    /// Follows the indices that start at the operand `first`.
    fn follow(&self, it: Operands<'_>, base: Pointer, first: usize) -> Result<Pointer, Stop> {
        let mut indices = first..it.instruction.operands.len();
        let step = |(pointer, ty), operand| self.part(pointer, ty, it.signed(operand, 0)? as usize);
        Ok(indices.try_fold((base, it.types.pointee(it.id(0)).1), step)?.0)
    }

    /// A pointer to a part of the composite at `pointer`, and the part's type.
    pub(super) fn part(
        &self,
        mut pointer: Pointer,
        ty: Id,
        index: usize,
    ) -> Result<(Pointer, Id), Stop> {
        let types = &self.module.types;
        let (part, scalars_before) = types.part(ty, index).ok_or_else(outside)?;
        let matrix_stride = usize::from(pointer.matrix_stride);
        pointer.neighbours = match *types.kind(ty) {
            Kind::Array(_, Some(length)) => {
                [index, length - 1 - index].map(|count| count.try_into().unwrap_or(u16::MAX))
            }
            _ => [0; 2],
        };
        let distance = match (pointer.object, types.kind(ty)) {
            (Object::Descriptors(first), _) => {
                return Ok((Pointer::to(Object::Resource(first + index as u32)), part));
            }
            (Object::Private(_) | Object::Shared(_), _) => scalars_before,
            (_, Kind::Struct(_)) => {
                let decoration = |decoration| types.member_decoration(ty, index, decoration);
                pointer.matrix_stride = decoration(Decoration::MatrixStride).unwrap_or(0) as u16;
                pointer.is_row_major = decoration(Decoration::RowMajor).is_some();
                decoration(Decoration::Offset).unwrap_or(0) as usize
            }
            (_, Kind::Array(..)) => index * types.stride(ty).unwrap_or(0),
            (_, Kind::Matrix(..)) if !pointer.is_row_major => index * matrix_stride,
            (_, Kind::Vector(..)) if pointer.is_row_major => index * matrix_stride,
            _ => index * types.number(ty).bytes(),
        };
        pointer.offset =
            u32::try_from(pointer.offset as usize + distance).map_err(|_| outside())?;
        Ok((pointer, part))
    }

    pub(super) fn array_length(&self, it: Operands<'_>) -> Result<u32, Stop> {
        let block = it.types.pointee(it.id(0)).1;
        let (array, ty) = self.part(it.at(0, 0).pointer()?, block, it.id(1) as usize)?;
        let (Object::Resource(index), Some(stride)) = (array.object, it.types.stride(ty)) else {
            return Err(Stop::unsupported(array.object));
        };
        let bytes = self.launch.resources[index as usize].bytes.len();
        Ok((bytes.saturating_sub(array.offset as usize) / stride) as u32)
    }
}

pub(super) fn moved(pointer: Pointer, distance: i64) -> Known<Pointer> {
    let offset = u32::try_from(distance.saturating_add(pointer.offset.into()));
    Ok(Pointer { offset: offset.map_err(|_| Origin::HERE)?, ..pointer })
}

/// The distance between the objects that the first operand steps over.
fn stride(it: Operands<'_>, pointer: Pointer) -> Known<i64> {
    let stride = match pointer.object {
        Object::Shared(_) => it.types.scalars(it.types.pointee(it.id(0)).1),
        _ => it.types.stride(it.id(0)).ok_or(Origin::HERE)?,
    };
    Ok(stride as i64)
}

pub(super) fn compare(it: Operands<'_>) -> Known<Scalar> {
    let (a, b) = (it.at(0, 0).pointer()?, it.at(1, 0).pointer()?);
    require(a.object == b.object)?;
    let distance = i64::from(a.offset) - i64::from(b.offset);
    if it.instruction.op != Op::PtrDiff {
        return Ok(((distance == 0) == (it.instruction.op == Op::PtrEqual)).into());
    }
    let stride = stride(it, a)?;
    let start =
        |pointer: Pointer| i64::from(pointer.offset) - i64::from(pointer.neighbours[0]) * stride;
    require(start(a) == start(b))?;
    Ok(((distance / stride) as u64 & it.result_number().mask()).into())
}

/// An address as an integer, or the other way. The layout of an enclosing member is lost.
pub(super) fn convert(it: Operands<'_>) -> Known<Pointer> {
    let Pointer { object, offset, .. } = it.at(0, 0).pointer()?;
    require(it.instruction.op == Op::ConvertUToPtr || it.result_number() == ScalarType::Int(64))?;
    Ok(Pointer { offset, ..Pointer::to(object) })
}
