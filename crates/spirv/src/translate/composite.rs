//! Building, copying and taking apart composites, which mostly emits no instruction.
//!
//! A constituent may be a variable pointer, which only [`Memory`] can turn into scalars.

use lanefold_hir::{Alu, AluBuilder, Builder};
use spirv::Op;

use super::memory::Memory;
use super::reader::{Dest, Reader};
use super::values::FlatValue;
use super::vector::Vector;
use crate::error::{Result, ensure, invalid};
use crate::types::{BaseType, Kind, Shape};

/// The component of a shuffle that may be anything.
const UNDEFINED_COMPONENT: u32 = u32::MAX;

pub(crate) fn extract(r: &mut Reader<'_>, dest: Dest) -> Result<()> {
    let composite = r.take_value()?;
    let part = take_indices(r, composite)?;
    r.define_value(dest, part)
}

pub(crate) fn insert(
    r: &mut Reader<'_>,
    b: &mut Builder,
    memory: &mut Memory,
    dest: Dest,
) -> Result<()> {
    let (object, composite) = (memory.take_value(r, b)?, memory.take_value_like(r, b, dest.ty)?);
    let start = r.values.mark();
    r.values.push_copy(composite);
    let part = take_indices(r, FlatValue { start, ..composite })?;
    r.types.expect_match(object.ty, part.ty)?;
    r.values.overwrite(part, object);
    r.define_since(dest, start)
}

/// The part of `value` that the remaining operands lead to.
fn take_indices(r: &mut Reader<'_>, mut value: FlatValue) -> Result<FlatValue> {
    r.budget.spend(r.operands.len())?;
    while let Some(index) = r.operands.optional_word() {
        let (ty, offset) = r.types.constituent(value.ty, index)?;
        value = FlatValue { ty, start: value.start + offset, len: r.types[ty].scalars };
    }
    Ok(value)
}

pub(crate) fn construct(
    r: &mut Reader<'_>,
    b: &mut Builder,
    memory: &mut Memory,
    dest: Dest,
) -> Result<()> {
    let len = r.types.value_len(dest.ty)?;
    r.budget.spend(r.operands.len())?;
    // Taking a pointer adds its scalars to the values, so all operands are taken first.
    let mut constituents = smallvec::SmallVec::<[FlatValue; 4]>::new();
    while !r.operands.is_empty() {
        constituents.push(match r.types[dest.ty].shape {
            Some(Shape { scalar, .. }) => {
                let value = memory.take_value(r, b)?;
                ensure!(r.types.shape(value.ty)?.scalar == scalar, "its components differ in type");
                value
            }
            None => {
                let (ty, _) = r.types.constituent(dest.ty, constituents.len() as u32)?;
                memory.take_value_like(r, b, ty)?
            }
        });
    }
    let found: usize = constituents.iter().map(|value| value.len as usize).sum();
    ensure!(found == len, "its constituents have {found} scalars, not {len}");
    let start = r.values.mark();
    for value in constituents {
        r.values.push_copy(value);
    }
    r.define_since(dest, start)
}

pub(crate) fn replicate(
    r: &mut Reader<'_>,
    b: &mut Builder,
    memory: &mut Memory,
    dest: Dest,
) -> Result<()> {
    let count = match r.types[dest.ty].kind {
        Kind::Struct { members, .. } => members,
        kind => kind
            .elements()
            .and_then(|(_, len)| len)
            .ok_or_else(|| invalid!("it makes no composite"))?,
    };
    r.budget.spend(r.types.value_len(dest.ty)? + count as usize)?;
    let value = memory.take_value(r, b)?;
    let start = r.values.mark();
    for index in 0..count {
        r.types.expect_match(value.ty, r.types.constituent(dest.ty, index)?.0)?;
        r.values.push_copy(value);
    }
    r.define_since(dest, start)
}

pub(crate) fn select(
    r: &mut Reader<'_>,
    b: &mut Builder,
    memory: &mut Memory,
    dest: Dest,
) -> Result<()> {
    let condition = r.take_of_base_type(BaseType::Bool)?;
    let (then, otherwise) =
        (memory.take_value_like(r, b, dest.ty)?, memory.take_value_like(r, b, dest.ty)?);
    let per_component = r.types[dest.ty].shape.is_some_and(|it| it.len() == condition.len());
    ensure!(per_component || condition.len() == 1, "its condition has the wrong length");
    let start = r.values.mark();
    for index in 0..then.len as usize {
        let condition = condition[if per_component { index } else { 0 }];
        let (then, otherwise) = (r.values.of(then)[index], r.values.of(otherwise)[index]);
        r.values.push(b.select(condition, then, otherwise));
    }
    r.define_since(dest, start)
}

pub(crate) fn copy(
    r: &mut Reader<'_>,
    b: &mut Builder,
    memory: &mut Memory,
    op: Op,
    dest: Dest,
) -> Result<()> {
    let source = r.operands.id()?;
    if op == Op::ExpectKHR {
        let _expected = r.operands.id()?;
    }
    memory.define_copy(r, b, dest, source)
}

pub(crate) fn shuffle(r: &mut Reader<'_>, b: &mut Builder, shape: Shape) -> Result<Vector> {
    let (first, second) = (r.take_any_vector()?, r.take_any_vector()?);
    ensure!(
        [first, second].iter().all(|it| it.shape.scalar == shape.scalar),
        "its vectors differ in type"
    );
    let mut components = lanefold_hir::ValueList::new();
    for _ in 0..shape.len {
        components.push(match r.operands.word()? {
            UNDEFINED_COMPONENT => b.undef(shape.scalar.ty),
            index => {
                *(first.get(index as usize).or_else(|| second.get(index as usize - first.len())))
                    .ok_or_else(|| invalid!("its vectors have no component {index}"))?
            }
        });
    }
    Ok(Vector::new(shape.scalar, &components))
}

pub(crate) fn extract_dynamic(r: &mut Reader<'_>, b: &mut Builder) -> Result<Vector> {
    let (vector, index) = (r.take_any_vector()?, r.take_unsigned(b)?);
    Ok(Vector::new(vector.shape.scalar, &[crate::math::select_by_index(b, index, &vector)]))
}

pub(crate) fn insert_dynamic(r: &mut Reader<'_>, b: &mut Builder, shape: Shape) -> Result<Vector> {
    let (vector, new) = (r.take_vector(shape)?, r.take_scalar(shape.scalar)?);
    let index = r.take_unsigned(b)?;
    Ok(Vector::from_fn(shape, |position| {
        let is_selected = b.binary_with(Alu::IEq, index, position as u64);
        b.select(is_selected, new, vector[position])
    }))
}
