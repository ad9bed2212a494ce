//! Declares shapes as types, and their constants.

use spirv::{Capability, Decoration, Op, StorageClass};

use super::Emitter;
use crate::instruction::Id;
use crate::program::layout::Layout;
use crate::program::place::Contents;
use crate::program::shape::{Pointer, Shape};
use crate::scalar::ScalarType;

impl Emitter<'_> {
    /// The type of a value that is computed or passed, as only a variable pointer can be.
    pub(super) fn value_type(&mut self, shape: &Shape) -> Id {
        if matches!(shape, Shape::Pointer(it) if it.may_vary() && !it.is_address()) {
            self.module.require(Capability::VariablePointers);
        }
        self.ty(shape, None)
    }

    /// Arrays and structures have a type for each layout, and one without any for values.
    pub(super) fn ty(&mut self, shape: &Shape, layout: Option<Layout>) -> Id {
        if let Shape::Plain(ty) = *shape {
            return self.module.ty(ty);
        }
        let key = (shape.clone(), layout);
        self.types.get(&key).copied().unwrap_or_else(|| {
            let id = self.declare(shape, layout);
            *self.types.entry(key).or_insert(id)
        })
    }

    fn declare(&mut self, shape: &Shape, layout: Option<Layout>) -> Id {
        match (shape, layout) {
            (&Shape::Plain(ty), _) => self.module.ty(ty),
            (&Shape::Matrix(column, count), _) => {
                let column = self.module.ty(column);
                self.module.intern(Op::TypeMatrix, 0, &[column, count])
            }
            (Shape::Array(element, count), _) => {
                let operands = [self.ty(element, layout), self.module.uint(*count)];
                self.strided(Op::TypeArray, &operands, layout.map(|it| it.stride(element)))
            }
            (Shape::Struct(members), None) => {
                let members = Vec::from_iter(members.iter().map(|member| self.ty(member, None)));
                self.module.declare(Op::TypeStruct, 0, &members)
            }
            (Shape::Struct(members), Some(layout)) => {
                let laid_out = Vec::from_iter(members.iter().map(|member| (member, layout)));
                self.structure(&laid_out, &layout.lay_out(members).offsets)
            }
            (Shape::Pointer(pointer), _) => self.pointer_type(pointer),
        }
    }

    fn pointer_type(&mut self, pointer: &Pointer) -> Id {
        let pointee = match &pointer.pointee {
            pointer @ Shape::Pointer(_) => self.value_type(pointer),
            pointee => self.ty(pointee, pointer.layout),
        };
        let stride = pointer.stride().filter(|_| pointer.may_vary());
        self.strided(Op::TypePointer, &[self.class(pointer.class) as u32, pointee], stride)
    }

    /// An array or a pointer. One with a stride is a type of its own.
    pub(super) fn strided(&mut self, op: Op, operands: &[u32], stride: Option<u32>) -> Id {
        let Some(stride) = stride else { return self.module.intern(op, 0, operands) };
        let id = self.module.declare(op, 0, operands);
        self.module.decorate(id, Decoration::ArrayStride, &[stride]);
        id
    }

    pub(super) fn structure(&mut self, members: &[(&Shape, Layout)], offsets: &[u32]) -> Id {
        let types = members.iter().map(|&(shape, layout)| self.ty(shape, Some(layout)));
        let placed = Vec::from_iter(types.zip(offsets.iter().copied()));
        let id = self.module.structure(&placed);
        for (index, &(shape, layout)) in (0..).zip(members) {
            if let Some(stride) = layout.matrix_stride(shape) {
                let order =
                    if layout.is_row_major { Decoration::RowMajor } else { Decoration::ColMajor };
                self.module.decorate_member((id, index), order, &[]);
                self.module.decorate_member((id, index), Decoration::MatrixStride, &[stride]);
            }
        }
        id
    }

    /// Declares that a block of this class holds narrow numbers, if it does.
    pub(super) fn require_storage(&mut self, class: StorageClass, number: ScalarType) {
        self.module.require(match (number.width(), class) {
            (8, StorageClass::Uniform) => Capability::UniformAndStorageBuffer8BitAccess,
            (8, StorageClass::PushConstant) => Capability::StoragePushConstant8,
            (8, _) => Capability::StorageBuffer8BitAccess,
            (16, StorageClass::Uniform) => Capability::UniformAndStorageBuffer16BitAccess,
            (16, StorageClass::PushConstant) => Capability::StoragePushConstant16,
            (16, _) => Capability::StorageBuffer16BitAccess,
            _ => return,
        });
    }

    pub(super) fn filled(&mut self, shape: &Shape, contents: Contents) -> Id {
        let ty = self.ty(shape, None);
        match contents {
            Contents::Undef => self.module.intern(Op::Undef, ty, &[]),
            Contents::Zero => self.module.intern(Op::ConstantNull, ty, &[]),
            Contents::Seeded(_) => {
                self.constant(shape, &mut contents.scalars(self.program.is_strict))
            }
        }
    }

    fn constant(&mut self, shape: &Shape, next: &mut impl FnMut(ScalarType) -> u64) -> Id {
        if let Shape::Plain(ty) = *shape
            && ty.count == 1
        {
            return self.module.constant(ty, next(ty.number));
        }
        let parts = Vec::from_iter(shape.parts().map(|part| self.constant(&part, next)));
        let ty = self.ty(shape, None);
        self.module.intern(Op::ConstantComposite, ty, &parts)
    }
}
