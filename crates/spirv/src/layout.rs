//! Memory layouts: the offset of each constituent of an object.
//!
//! Offsets and strides are checked here, as they are used, because a type that is in no buffer may have
//! any.

use lanefold_hir as hir;

use crate::budget::Budget;
use crate::error::{Result, invalid};
use crate::types::{Kind, MatrixLayout, Member, Type, Types, stored_type};

/// The unit and the rule by which offsets are counted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    /// By scalars, as in a flat value.
    Flat,
    /// By bytes, as tightly as the scalars' own alignment allows.
    Packed,
    /// By bytes, as the decorations say.
    Explicit,
    /// By descriptors, in an array of them.
    Descriptors,
}

/// An object within a variable.
#[derive(Clone, Copy)]
pub(crate) struct Object {
    pub(crate) ty: Type,
    pub(crate) layout: Layout,
    /// Where it starts, in the layout's unit and modulo 2³².
    pub(crate) offset: u32,
    /// From the innermost member that contains it. It also spaces the scalars of a matrix's column.
    pub(crate) matrix: MatrixLayout,
}

/// A scalar of an object, and where it lies.
#[derive(Clone, Copy)]
pub(crate) struct Leaf {
    pub(crate) ty: hir::Type,
    pub(crate) offset: u32,
}

impl Object {
    pub(crate) fn new(ty: Type, layout: Layout) -> Self {
        Self { ty, layout, offset: 0, matrix: MatrixLayout::default() }
    }

    /// A member of this structure.
    #[inline]
    pub(crate) fn member(self, member: &Member, types: &Types) -> Result<Self> {
        let offset = match self.layout {
            Layout::Flat => member.first_scalar,
            Layout::Packed => member.packed_offset,
            Layout::Explicit | Layout::Descriptors => {
                let offset = member.offset.ok_or_else(|| {
                    invalid!("a member of {} has no Offset decoration", types[self.ty].id)
                })?;
                types[member.ty].aligned("Offset", offset)?
            }
        };
        Ok(Self { matrix: member.matrix, ..self.inner(member.ty, offset) })
    }

    /// An object of type `ty`, at `offset` within this one.
    #[inline]
    pub(crate) fn inner(self, ty: Type, offset: u32) -> Self {
        Self { ty, offset: self.offset.wrapping_add(offset), ..self }
    }

    /// The distance between the elements of this vector, matrix or array.
    #[inline]
    pub(crate) fn stride(self, element: Type, types: &Types) -> Result<u32> {
        let data = &types[self.ty];
        let (stride, decoration) = match (self.layout, data.kind) {
            (Layout::Flat, _) => return Ok(types[element].scalars),
            (Layout::Packed, _) => return Ok(types[element].packed_size),
            (Layout::Descriptors, _) => return Ok(descriptors(element, types).1.unwrap_or(1)),
            (_, Kind::Vector { .. }) if !self.matrix.row_major => {
                return Ok(types[element].packed_size);
            }
            (_, Kind::Matrix { .. }) if self.matrix.row_major => {
                return Ok(types.shape(element)?.scalar.ty.bytes());
            }
            (_, Kind::Array { .. }) => (data.stride, "ArrayStride"),
            _ => (self.matrix.stride, "MatrixStride"),
        };
        let stride = stride.ok_or_else(|| invalid!("{} is laid out without {decoration}", data.id));
        types[element].aligned(decoration, stride?)
    }

    /// How many bytes lie from the start of this object to the end of its last scalar. It saturates.
    pub(crate) fn extent(self, types: &Types, budget: &mut Budget) -> Result<u32> {
        budget.spend(1)?;
        let data = &types[self.ty];
        if self.layout == Layout::Packed || !data.kind.scalar_types().is_empty() {
            return Ok(data.packed_size);
        }
        let this = Self { offset: 0, ..self };
        if let Some((element, len)) = data.kind.elements() {
            let last =
                len.map_or(u32::MAX, |len| len - 1).saturating_mul(this.stride(element, types)?);
            return Ok(last.saturating_add(this.inner(element, 0).extent(types, budget)?));
        }
        types.members(self.ty).iter().try_fold(0, |end, member| {
            let member = this.member(member, types)?;
            Ok(member.offset.saturating_add(member.extent(types, budget)?).max(end))
        })
    }

    /// Appends every scalar of this object, in the order of a flat value.
    pub(crate) fn leaves(
        self,
        types: &Types,
        budget: &mut Budget,
        out: &mut Vec<Leaf>,
    ) -> Result<()> {
        budget.spend(1)?;
        let kind = types[self.ty].kind;
        if let Some((element, len)) = kind.elements() {
            let (stride, start) = (self.stride(element, types)?, out.len());
            self.inner(element, 0).leaves(types, budget, out)?;
            // Each later leaf is like the one an element before it.
            let more = (out.len() - start) * (len.unwrap_or(1) as usize - 1);
            budget.spend(more)?;
            for earlier in start..start + more {
                let Leaf { ty, offset } = out[earlier];
                out.push(Leaf { ty, offset: offset.wrapping_add(stride) });
            }
        }
        for member in types.members(self.ty) {
            self.member(member, types)?.leaves(types, budget, out)?;
        }
        let mut offset = self.offset;
        for &ty in kind.scalar_types() {
            out.push(Leaf { ty, offset });
            let size = if self.layout == Layout::Flat { 1 } else { stored_type(ty).bytes() };
            offset = offset.wrapping_add(size);
        }
        Ok(())
    }
}

/// The element type of an array of descriptors, of any number of dimensions, and their count.
pub(crate) fn descriptors(mut ty: Type, types: &Types) -> (Type, Option<u32>) {
    let mut count = Some(1u32);
    while let Kind::Array { element, len } = types[ty].kind {
        count = count.zip(len).map(|(count, len)| count.saturating_mul(len));
        ty = element;
    }
    (ty, count)
}
