//! The types of a program's values.

use std::rc::Rc;

use spirv::StorageClass;

use super::layout::Layout;
use crate::assembler::Type;
use crate::scalar::ScalarType;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    /// A scalar or a vector.
    Plain(Type),
    /// So many columns.
    Matrix(Type, u32),
    Array(Rc<Shape>, u32),
    Struct(Rc<[Shape]>),
    Pointer(Rc<Pointer>),
}

/// The type of a pointer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Pointer {
    pub(super) class: StorageClass,
    /// That of the block that it points into.
    pub(super) layout: Option<Layout>,
    pub(super) pointee: Shape,
    pub(super) is_in_matrix: bool,
}

impl Shape {
    pub(super) const BOOL: Self = Self::Plain(Type::BOOL);
    pub(super) const UINT: Self = Self::Plain(Type::UINT);

    /// An array, or its only element.
    pub(super) fn repeated(self, count: u32) -> Self {
        if count > 1 { Self::Array(self.into(), count) } else { self }
    }

    pub(super) fn pair(first: Type, second: Type) -> Self {
        Self::Struct([first.into(), second.into()].into())
    }

    /// How many components, columns, elements or members it has.
    pub(super) fn count(&self) -> u32 {
        match *self {
            Self::Plain(Type { count: 1, .. }) | Self::Pointer(_) => 0,
            Self::Plain(Type { count, .. }) | Self::Matrix(_, count) | Self::Array(_, count) => {
                count
            }
            Self::Struct(ref members) => members.len() as u32,
        }
    }

    pub(super) fn part(&self, index: u32) -> Self {
        match self {
            Self::Plain(ty) => ty.times(1).into(),
            &Self::Matrix(column, _) => column.into(),
            Self::Array(element, _) => Self::clone(element),
            Self::Struct(members) => members[index as usize].clone(),
            Self::Pointer(_) => unreachable!("a pointer has no parts"),
        }
    }

    pub(super) fn parts(&self) -> impl Iterator<Item = Self> {
        (0..self.count()).map(|index| self.part(index))
    }

    /// The indices of as many parts as it takes to see the shapes of all.
    fn distinct_parts(&self) -> std::ops::Range<u32> {
        0..if let Self::Struct(_) = self { self.count() } else { self.count().min(1) }
    }

    /// Whether it, or a part at any depth, `is_wanted`.
    pub(super) fn contains(&self, is_wanted: &dyn Fn(&Self) -> bool) -> bool {
        is_wanted(self) || self.distinct_parts().any(|index| self.part(index).contains(is_wanted))
    }

    /// The type of each scalar in it.
    pub(super) fn numbers(&self) -> Vec<ScalarType> {
        match self {
            Self::Plain(ty) => vec![ty.number; ty.count as usize],
            _ => self.parts().flat_map(|part| part.numbers()).collect(),
        }
    }

    /// Whether a buffer can hold it.
    pub(super) fn is_numeric(&self) -> bool {
        !self.contains(&|part| *part == Self::BOOL)
    }
}

impl Pointer {
    pub(super) fn without_layout(class: StorageClass, pointee: Shape) -> Self {
        Self { class, layout: None, pointee, is_in_matrix: false }
    }

    pub(super) fn part(&self, index: u32) -> Self {
        let is_in_matrix = self.is_in_matrix || matches!(self.pointee, Shape::Matrix(..));
        Self { pointee: self.pointee.part(index), is_in_matrix, ..*self }
    }

    /// Whether it, or an access chain from it, `is_wanted`.
    pub(super) fn reaches(&self, is_wanted: &dyn Fn(&Self) -> bool) -> bool {
        is_wanted(self)
            || self.pointee.distinct_parts().any(|index| self.part(index).reaches(is_wanted))
    }

    pub(super) fn is_address(&self) -> bool {
        self.class == StorageClass::PhysicalStorageBuffer
    }

    /// Whether it may be selected, stepped and kept in a variable. The layout of a matrix belongs
    /// to the member that holds it, and would be lost on the way.
    pub(super) fn may_vary(&self) -> bool {
        let is_lossless = match self.pointee {
            Shape::Struct(_) if self.is_address() => true,
            _ => {
                !self.is_in_matrix && !self.pointee.contains(&|it| matches!(it, Shape::Matrix(..)))
            }
        };
        let is_logical =
            matches!(self.class, StorageClass::StorageBuffer | StorageClass::Workgroup);
        is_lossless && (is_logical || self.is_address())
    }

    /// The distance between the elements of an array of what it points at, if the layout gives one.
    pub(super) fn stride(&self) -> Option<u32> {
        self.layout.map(|layout| layout.stride(&self.pointee))
    }
}

impl From<Type> for Shape {
    fn from(ty: Type) -> Self {
        Self::Plain(ty)
    }
}

impl From<Pointer> for Shape {
    fn from(pointer: Pointer) -> Self {
        Self::Pointer(pointer.into())
    }
}

impl From<&Shape> for Shape {
    fn from(shape: &Self) -> Self {
        shape.clone()
    }
}
