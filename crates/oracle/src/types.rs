//! The types and decorations of a module.

use std::collections::HashMap;

use spirv::{Decoration, StorageClass};

use crate::float::{Float, FloatControls};
use crate::image::ViewType;
use crate::instruction::Id;
use crate::scalar::ScalarType;

#[derive(Clone, Debug, Default)]
pub(crate) enum Kind {
    #[default]
    Other,
    Scalar(ScalarType),
    Vector(Id, usize),
    Matrix(Id, usize),
    /// A runtime array has no length.
    Array(Id, Option<usize>),
    Struct(Vec<Id>),
    Pointer(StorageClass, Id),
    /// The id names this set of extended instructions.
    Set(Set),
    Image {
        view_type: ViewType,
        is_storage: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Set {
    Glsl,
    Trinary,
}

/// What is known of an id. A value has the entry of its type.
#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    ty: Id,
    scalars: u32,
    number: Option<ScalarType>,
}

#[derive(Debug, Default)]
pub(crate) struct Types {
    kinds: Vec<Kind>,
    entries: Vec<Entry>,
    /// The first operand of each decoration of an id, or of a member of it.
    decorations: HashMap<(Id, Option<u32>, Decoration), u32>,
    precise: Vec<bool>,
    controls: [FloatControls; 3],
}

impl Types {
    pub(crate) fn new(bound: usize) -> Self {
        let (kinds, entries) = (vec![Kind::Other; bound], vec![Entry::default(); bound]);
        Self { kinds, entries, precise: vec![false; bound], ..Self::default() }
    }

    pub(crate) fn declare(&mut self, id: Id, kind: Kind) {
        let (scalars, number) = match kind {
            Kind::Other | Kind::Set(_) => (0, None),
            Kind::Scalar(number) => (1, Some(number)),
            Kind::Vector(element, count) | Kind::Matrix(element, count) => {
                (self.scalars(element) * count, Some(self.number(element)))
            }
            Kind::Array(element, count) => (self.scalars(element) * count.unwrap_or(0), None),
            Kind::Struct(ref members) => (members.iter().map(|&it| self.scalars(it)).sum(), None),
            Kind::Pointer(..) | Kind::Image { .. } => (1, None),
        };
        self.entries[id as usize] = Entry { ty: id, scalars: scalars as u32, number };
        self.kinds[id as usize] = kind;
    }

    pub(crate) fn define(&mut self, value: Id, ty: Id) {
        self.entries[value as usize] = self.entries[ty as usize];
    }

    pub(crate) fn decorate(&mut self, id: Id, member: Option<u32>, words: &[u32]) {
        if let Some(decoration) = Decoration::from_u32(words[0]) {
            self.precise[id as usize] |= decoration == Decoration::NoContraction;
            self.decorations.insert((id, member, decoration), words.get(1).copied().unwrap_or(0));
        }
    }

    pub(crate) fn controls_mut(&mut self, width: u32) -> &mut FloatControls {
        &mut self.controls[width as usize / 32]
    }

    /// The kind of a type, or of a value's type.
    pub(crate) fn kind(&self, id: Id) -> &Kind {
        &self.kinds[self.entries[id as usize].ty as usize]
    }

    /// How many scalars a type or a value has.
    pub(crate) fn scalars(&self, id: Id) -> usize {
        self.entries[id as usize].scalars as usize
    }

    /// The type of the components of a scalar, a vector or a matrix.
    pub(crate) fn number(&self, id: Id) -> ScalarType {
        self.entries[id as usize].number.expect("the operand holds numbers")
    }

    pub(crate) fn holds_floats(&self, id: Id) -> bool {
        matches!(self.entries[id as usize].number, Some(ScalarType::Float(_)))
    }

    /// How many rows a matrix has. A vector counts as one row.
    pub(crate) fn rows(&self, id: Id) -> usize {
        match *self.kind(id) {
            Kind::Matrix(column, _) => self.scalars(column),
            _ => 1,
        }
    }

    /// The `ArrayStride` of a type, or of a value's type.
    pub(crate) fn stride(&self, id: Id) -> Option<usize> {
        let ty = self.entries[id as usize].ty;
        self.decoration(ty, Decoration::ArrayStride).map(|stride| stride as usize)
    }

    /// The arithmetic that gives or reads the value `id`.
    pub(crate) fn float(&self, id: Id) -> Float {
        let number = self.number(id);
        let controls = self.controls[number.width() as usize / 32];
        Float { number, controls, is_precise: self.precise[id as usize] }
    }

    pub(crate) fn pointee(&self, pointer: Id) -> (StorageClass, Id) {
        match *self.kind(pointer) {
            Kind::Pointer(class, pointee) => (class, pointee),
            _ => panic!("%{pointer} is no pointer"),
        }
    }

    /// The type of a composite's part, and how many scalars come before it, if there is such a part.
    pub(crate) fn part(&self, composite: Id, index: usize) -> Option<(Id, usize)> {
        let (element, count) = match *self.kind(composite) {
            Kind::Vector(element, count) | Kind::Matrix(element, count) => (element, count),
            Kind::Array(element, count) => (element, count.unwrap_or(i32::MAX as usize)),
            Kind::Struct(ref members) => {
                let before = members.iter().take(index).map(|&member| self.scalars(member));
                return Some((*members.get(index)?, before.sum()));
            }
            _ => return None,
        };
        (index < count).then(|| (element, index * self.scalars(element)))
    }

    /// The types of a composite's parts.
    pub(crate) fn parts(&self, composite: Id) -> impl Iterator<Item = Id> {
        (0..).map_while(move |index| Some(self.part(composite, index)?.0))
    }

    pub(crate) fn decoration(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.decorations.get(&(id, None, decoration)).copied()
    }

    /// The descriptor set and the binding of a variable.
    pub(crate) fn slot(&self, id: Id) -> Option<(u32, u32)> {
        self.decoration(id, Decoration::DescriptorSet).zip(self.decoration(id, Decoration::Binding))
    }

    pub(crate) fn member_decoration(&self, id: Id, member: usize, it: Decoration) -> Option<u32> {
        self.decorations.get(&(id, Some(member as u32), it)).copied()
    }
}
