//! SPIR-V's types, with their sizes and other properties computed once.
//!
//! `hir` has only scalars, so a value of any type is a flat list of them: an array's elements and a
//! structure's members in order, a matrix by columns. Pointers and images are flat too; see
//! [`Kind::scalar_types`].

mod kind;
mod scalar;

use std::ops::Index;

use lanefold_entity::{Arena, entity};
use lanefold_hir::{self as hir, AccessFlags};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use spirv::StorageClass;

pub(crate) use self::kind::{CooperativeMatrix, ImageType, ImageUsage, Kind, MatrixUse};
pub(crate) use self::scalar::{BaseType, Scalar, Shape, expect_base_type, stored_type};
use crate::error::{Result, ensure, invalid, too_large};
use crate::limits;
use crate::module::Id;

entity! { pub(crate) struct Type = "type"; }

pub(crate) struct TypeData {
    pub(crate) id: Id,
    pub(crate) kind: Kind,
    pub(crate) shape: Option<Shape>,
    /// How many scalars a value of this type has. It saturates, as it does for a runtime array.
    pub(crate) scalars: u32,
    /// The size in memory that only the shader sees, where each scalar is aligned to its own size.
    /// It saturates too.
    pub(crate) packed_size: u32,
    pub(crate) contains_array: bool,
    pub(crate) contains_descriptor: bool,
    /// The `ArrayStride` of an array or a pointer.
    pub(crate) stride: Option<u32>,
    /// Whether it contains a coherent or a volatile member, at any depth.
    pub(crate) member_coherence: AccessFlags,
    /// Whether an object of this type may be, or lie in, something that is declared coherent or
    /// volatile. A pointer that has been flattened keeps nothing but its type.
    pub(crate) outer_coherence: AccessFlags,
    pub(crate) packed_align: u32,
    /// What its offsets and strides must be a multiple of. Booleans have no size to go by.
    layout_align: u32,
    depth: u32,
    /// The first type that differs from this one only in decorations, signedness and pointees.
    canonical: Type,
}

#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub(crate) ty: Type,
    pub(crate) first_scalar: u32,
    pub(crate) packed_offset: u32,
    pub(crate) offset: Option<u32>,
    pub(crate) matrix: MatrixLayout,
    pub(crate) flags: AccessFlags,
}

/// The layout of the matrices in a member of a block.
#[derive(Clone, Copy, Default)]
pub(crate) struct MatrixLayout {
    pub(crate) stride: Option<u32>,
    pub(crate) row_major: bool,
}

pub(crate) struct Types {
    types: Arena<Type, TypeData>,
    members: Vec<Member>,
    canonical: FxHashMap<(Kind, SmallVec<[Type; 6]>), Type>,
}

impl Default for Types {
    /// With room for those of a small shader.
    fn default() -> Self {
        const COUNT: usize = 56;
        let mut types = Arena::new();
        types.reserve(COUNT);
        let canonical = FxHashMap::with_capacity_and_hasher(COUNT, FxBuildHasher);
        Self { types, members: Vec::with_capacity(COUNT), canonical }
    }
}

impl Types {
    /// Adds a type other than a structure.
    pub(crate) fn add(&mut self, id: Id, kind: Kind, stride: Option<u32>) -> Result<Type> {
        let mut data = self.leaf(id, kind);
        data.stride = stride;
        if let Some((element, len)) = kind.elements() {
            let (element, len) = (&self[element], len.unwrap_or(u32::MAX));
            data.scalars = element.scalars.saturating_mul(len);
            data.packed_size = element.packed_size.saturating_mul(len);
            data.add_constituent(element);
            if let Kind::Vector { .. } = kind {
                data.shape = element.shape.map(|shape| shape.with_len(len as usize));
            }
        }
        let canonical = |ty: Type| self[ty].canonical;
        let key = match kind {
            Kind::Scalar { scalar, .. } => Kind::Scalar { scalar, signed: false },
            Kind::Vector { element, len } => Kind::Vector { element: canonical(element), len },
            Kind::Matrix { column, columns } => Kind::Matrix { column: canonical(column), columns },
            Kind::Array { element, len } => Kind::Array { element: canonical(element), len },
            Kind::Pointer { storage, .. } => Kind::Pointer { storage, pointee: None },
            Kind::CooperativeMatrix(it) => {
                Kind::CooperativeMatrix(CooperativeMatrix { element: canonical(it.element), ..it })
            }
            _ => kind,
        };
        self.push(data, (key, SmallVec::new()))
    }

    /// Adds a structure, and fills in where its members lie in flat values and packed memory.
    pub(crate) fn add_struct(&mut self, id: Id, members: &mut [Member]) -> Result<Type> {
        let kind = |first_member| Kind::Struct { first_member, members: members.len() as u32 };
        let mut data = self.leaf(id, kind(self.members.len() as u32));
        let key = (kind(0), members.iter().map(|member| self[member.ty].canonical).collect());
        let align = |size: u32, align| size.checked_next_multiple_of(align).unwrap_or(u32::MAX);
        for member in &mut *members {
            let coherence = member.flags.coherence();
            self.propagate_coherence(member.ty, coherence);
            data.member_coherence |= coherence;
            let inner = &self[member.ty];
            member.first_scalar = data.scalars;
            member.packed_offset = align(data.packed_size, inner.packed_align);
            data.scalars = data.scalars.saturating_add(inner.scalars);
            data.packed_size = member.packed_offset.saturating_add(inner.packed_size);
            data.add_constituent(inner);
        }
        data.packed_size = align(data.packed_size, data.packed_align);
        self.members.extend_from_slice(members);
        self.push(data, key)
    }

    /// Records that an object of type `ty`, and so each of its constituents, is coherent or volatile.
    pub(crate) fn propagate_coherence(&mut self, ty: Type, coherence: AccessFlags) {
        if self[ty].outer_coherence.contains(coherence) {
            return;
        }
        self.types[ty].outer_coherence |= coherence;
        if let Some((element, _)) = self[ty].kind.elements() {
            self.propagate_coherence(element, coherence);
        }
        for index in 0..self.members(ty).len() {
            self.propagate_coherence(self.members(ty)[index].ty, coherence);
        }
    }

    /// Completes an `OpTypeForwardPointer`, and says whether `pointer` was one.
    pub(crate) fn resolve_forward(
        &mut self,
        pointer: Type,
        storage: StorageClass,
        pointee: Type,
    ) -> bool {
        let kind = &mut self.types[pointer].kind;
        let is_forward = *kind == Kind::Pointer { storage, pointee: None };
        if is_forward {
            *kind = Kind::Pointer { storage, pointee: Some(pointee) };
        }
        is_forward
    }

    /// Whether two types logically match, as for `OpCopyLogical`, so that their values flatten alike.
    #[inline]
    pub(crate) fn logically_match(&self, a: Type, b: Type) -> bool {
        a == b || self[a].canonical == self[b].canonical
    }

    #[inline]
    pub(crate) fn expect_match(&self, found: Type, expected: Type) -> Result<()> {
        let id = |ty: Type| self[ty].id;
        ensure!(
            self.logically_match(found, expected),
            "type {} does not match the expected type {}",
            id(found),
            id(expected)
        );
        Ok(())
    }

    /// The members of a structure; other types have none.
    #[inline]
    pub(crate) fn members(&self, ty: Type) -> &[Member] {
        match self[ty].kind {
            Kind::Struct { first_member, members } => {
                &self.members[first_member as usize..][..members as usize]
            }
            _ => &[],
        }
    }

    /// The type of constituent `index` of a composite, and where its scalars start.
    #[inline]
    pub(crate) fn constituent(&self, ty: Type, index: u32) -> Result<(Type, u32)> {
        let found = match self[ty].kind.elements() {
            Some((element, len)) => len
                .filter(|&len| index < len)
                .map(|_| (element, self[element].scalars.saturating_mul(index))),
            None => self.members(ty).get(index as usize).map(|it| (it.ty, it.first_scalar)),
        };
        found.ok_or_else(|| invalid!("type {} has no constituent {index}", self[ty].id))
    }

    /// The storage class and the pointee of a pointer type.
    #[inline]
    pub(crate) fn pointer(&self, ty: Type) -> Result<(StorageClass, Type)> {
        match self[ty].kind {
            Kind::Pointer { storage, pointee: Some(pointee) } => Ok((storage, pointee)),
            _ => Err(invalid!("{} is not a pointer type", self[ty].id)),
        }
    }

    /// Whether `ty` is an untyped pointer's type.
    #[inline]
    pub(crate) fn is_untyped(&self, ty: Type) -> bool {
        matches!(self[ty].kind, Kind::Pointer { pointee: Some(it), .. } if self[it].kind == Kind::Untyped)
    }

    /// The shape of a scalar or vector type.
    #[inline]
    pub(crate) fn shape(&self, ty: Type) -> Result<Shape> {
        self[ty].shape.ok_or_else(|| invalid!("{} is not a scalar or vector type", self[ty].id))
    }

    /// The shape of a matrix's columns, and their number.
    pub(crate) fn matrix(&self, ty: Type) -> Result<(Shape, usize)> {
        match self[ty].kind {
            Kind::Matrix { column, columns } => Ok((self.shape(column)?, columns as usize)),
            _ => Err(invalid!("{} is not a matrix type", self[ty].id)),
        }
    }

    /// The number of scalars in a type that is small enough to be a value.
    #[inline]
    pub(crate) fn value_len(&self, ty: Type) -> Result<usize> {
        let (TypeData { id, scalars, .. }, limit) = (&self[ty], limits::VALUE_SCALARS);
        if *scalars > limit {
            return Err(too_large!("a value of type {id} has over {limit} scalars"));
        }
        Ok(*scalars as usize)
    }

    /// The facts about a type, leaving out its constituents.
    fn leaf(&self, id: Id, kind: Kind) -> TypeData {
        let scalar_types = kind.scalar_types();
        let packed_align = scalar_types.first().map_or(1, |&part| stored_type(part).bytes());
        TypeData {
            id,
            kind,
            shape: match kind {
                Kind::Scalar { scalar, .. } => Some(scalar.times(1)),
                _ => None,
            },
            scalars: scalar_types.len() as u32,
            packed_size: packed_align * scalar_types.len() as u32,
            contains_array: matches!(kind, Kind::Array { .. }),
            contains_descriptor: matches!(
                kind,
                Kind::Image(_) | Kind::Sampler | Kind::SampledImage(_)
            ),
            stride: None,
            member_coherence: AccessFlags::empty(),
            outer_coherence: AccessFlags::empty(),
            packed_align,
            layout_align: if scalar_types == [hir::Type::Bool] { 1 } else { packed_align },
            depth: 0,
            canonical: self.types.next_key(),
        }
    }

    fn push(&mut self, mut data: TypeData, key: (Kind, SmallVec<[Type; 6]>)) -> Result<Type> {
        if data.depth > limits::TYPE_DEPTH {
            return Err(too_large!("types are nested over {} deep", limits::TYPE_DEPTH));
        }
        data.canonical = *self.canonical.entry(key).or_insert(data.canonical);
        Ok(self.types.push(data))
    }
}

impl Index<Type> for Types {
    type Output = TypeData;

    #[inline]
    fn index(&self, ty: Type) -> &TypeData {
        &self.types[ty]
    }
}

impl TypeData {
    /// Checks an offset or a stride that places an object of this type in a buffer.
    #[inline]
    pub(crate) fn aligned(&self, decoration: &str, bytes: u32) -> Result<u32> {
        let align = self.layout_align;
        if bytes & (align - 1) != 0 {
            return Err(invalid!(
                "{decoration} {bytes} is not aligned to its {align}-byte scalars"
            ));
        }
        Ok(bytes)
    }

    fn add_constituent(&mut self, inner: &Self) {
        self.packed_align = self.packed_align.max(inner.packed_align);
        self.layout_align = self.layout_align.max(inner.layout_align);
        self.depth = self.depth.max(inner.depth + 1);
        self.contains_array |= inner.contains_array;
        self.contains_descriptor |= inner.contains_descriptor;
        self.member_coherence |= inner.member_coherence;
    }
}

impl Member {
    /// A member without decorations.
    pub(crate) fn new(ty: Type) -> Self {
        let (matrix, flags) = Default::default();
        Self { ty, first_scalar: 0, packed_offset: 0, offset: None, matrix, flags }
    }
}
