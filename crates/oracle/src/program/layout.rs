//! Where the parts of a value lie in a buffer.

use super::shape::Shape;
use crate::assembler::Type;

/// The size of a `vec4`, on which Vulkan's layout rules turn.
const ROW: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Layout {
    pub(super) rule: Rule,
    pub(super) is_row_major: bool,
    /// Whether strides are wider than the rule demands.
    pub(super) is_padded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Rule {
    Std140,
    Std430,
    /// A member that is a vector is aligned only as its components are, within a row.
    Relaxed,
}

/// The members of a structure, laid out.
pub(super) struct StructLayout {
    pub(super) offsets: Vec<u32>,
    pub(super) size: u32,
    alignment: u32,
}

impl StructLayout {
    pub(super) fn of<'a>(members: impl IntoIterator<Item = (&'a Shape, Layout)>) -> Self {
        // Scripts hold whole words.
        let (mut offsets, mut end, mut alignment) = (Vec::new(), 0_u32, size_of::<u32>() as u32);
        for (shape, layout) in members {
            let (size, own) = (layout.size(shape), layout.alignment(shape));
            let offset = match (shape, layout.rule) {
                (Shape::Plain(ty), Rule::Relaxed) => {
                    let tight = end.next_multiple_of(ty.number.bytes() as u32);
                    if tight % ROW + size > ROW { tight.next_multiple_of(ROW) } else { tight }
                }
                _ => end.next_multiple_of(own),
            };
            offsets.push(offset);
            end = offset + size;
            alignment = alignment.max(if layout.rule == Rule::Std430 { own } else { own.max(ROW) });
        }
        Self { offsets, size: end.next_multiple_of(alignment), alignment }
    }
}

impl Layout {
    pub(super) fn lay_out(self, members: &[Shape]) -> StructLayout {
        StructLayout::of(members.iter().map(|member| (member, self)))
    }

    /// The distance between the elements of an array, or the lines of a matrix.
    pub(super) fn stride(self, element: &Shape) -> u32 {
        let alignment = self.element_alignment(element);
        self.size(element).next_multiple_of(alignment) + u32::from(self.is_padded) * alignment
    }

    /// The stride of the matrix that a member is, or is an array of.
    pub(super) fn matrix_stride(self, member: &Shape) -> Option<u32> {
        match member {
            Shape::Matrix(..) => Some(self.stride(&self.elements(member).0)),
            Shape::Array(element, _) => self.matrix_stride(element),
            _ => None,
        }
    }

    /// Calls `visit` with each scalar or vector that lies together, and its offset.
    pub(super) fn runs(self, shape: &Shape, start: u32, visit: &mut impl FnMut(Type, u32)) {
        match shape {
            &Shape::Plain(ty) => visit(ty, start),
            Shape::Struct(members) => {
                for (member, offset) in members.iter().zip(self.lay_out(members).offsets) {
                    self.runs(member, start + offset, visit);
                }
            }
            _ => {
                let (element, count) = self.elements(shape);
                let stride = self.stride(&element);
                (0..count).for_each(|index| self.runs(&element, start + index * stride, visit));
            }
        }
    }

    /// What an array or a matrix repeats in memory, and how often.
    fn elements(self, shape: &Shape) -> (Shape, u32) {
        match *shape {
            Shape::Matrix(column, count) if self.is_row_major => {
                (column.times(count).into(), column.count)
            }
            _ => (shape.part(0), shape.count()),
        }
    }

    pub(super) fn size(self, shape: &Shape) -> u32 {
        match shape {
            Shape::Plain(ty) => ty.number.bytes() as u32 * ty.count,
            Shape::Struct(members) => self.lay_out(members).size,
            _ => {
                let (element, count) = self.elements(shape);
                self.stride(&element) * count
            }
        }
    }

    fn alignment(self, shape: &Shape) -> u32 {
        match shape {
            Shape::Plain(ty) => ty.number.bytes() as u32 * ty.count.next_power_of_two(),
            Shape::Struct(members) => self.lay_out(members).alignment,
            _ => self.element_alignment(&self.elements(shape).0),
        }
    }

    fn element_alignment(self, element: &Shape) -> u32 {
        self.alignment(element).max(if self.rule == Rule::Std140 { ROW } else { 1 })
    }
}
