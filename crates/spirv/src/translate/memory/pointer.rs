//! Pointers, and their offset arithmetic.

use lanefold_entity::entity;
use lanefold_hir::{AccessFlags, Alu, AluBuilder, Builder, ResourceId, Type as HirType, Value};

use super::shared_io::IoRoot;
use super::{Handle, SsaVariable};
use crate::budget::check_size;
use crate::error::{Result, invalid};
use crate::layout::{Layout, Object};
use crate::math::integer;

use crate::translate::reader::Reader;
use crate::types::{Kind, Type, Types};

entity! { pub(crate) struct TexelId = "texel"; }

/// Under robust buffer access no buffer reaches this offset, and offsets saturate at it.
const OUT_OF_BOUNDS: u32 = lanefold_hir::Access::OUT_OF_BOUNDS;
/// A few offsets below this can be added to [`OUT_OF_BOUNDS`] without overflow.
const SMALL_OFFSET: u32 = 0x4000;

#[derive(Clone, Copy)]
pub(crate) struct Pointer {
    /// The pointer's own type.
    pub(crate) ty: Type,
    pub(crate) root: Root,
    /// The pointee, and the constant part of its offset.
    pub(crate) object: Object,
    /// The dynamic part of the offset, of 32 bits. In a flat layout it is an index into `range`.
    pub(super) dynamic: Option<Value>,
    pub(super) range: IndexRange,
    pub(crate) flags: AccessFlags,
    /// Whether robust buffer access applies, once it leads into a buffer.
    pub(super) robust: bool,
}

/// The base that a pointer's offset counts from.
#[derive(Clone, Copy)]
pub(crate) enum Root {
    /// The SSA variables of a scalarized object, from this one on.
    Ssa(SsaVariable),
    /// The stage's inputs, from this scalar on.
    Inputs(u32),
    SharedIo(IoRoot),
    /// A private array.
    Private(Value),
    Workgroup,
    PushConstants,
    /// The descriptors of a binding.
    Binding(ResourceId),
    Buffer(Handle),
    /// A buffer device address.
    Address(Value),
    Texel(TexelId),
    /// The descriptor heap at this address.
    Heap(Value),
    /// The two private arrays of some ray queries. The offset counts queries.
    RayQueries {
        states: Value,
        stacks: Value,
    },
}

/// The offsets that dynamic indices can add in a flat layout: 0, `step`, ... `last * step`.
#[derive(Clone, Copy, Default)]
pub(super) struct IndexRange {
    pub(super) step: u32,
    pub(super) last: u32,
}

impl Pointer {
    pub(crate) fn new(ty: Type, root: Root, object: Object) -> Self {
        // Indices that are in bounds are not negative, so their sum does not wrap.
        let flags = AccessFlags::NO_WRAP;
        Self { ty, root, object, dynamic: None, range: IndexRange::default(), flags, robust: false }
    }

    /// Moves to element `index` of an array of `len`, whose elements are `stride` apart.
    #[inline]
    pub(super) fn advance(&mut self, b: &mut Builder, index: Value, stride: u32, len: Option<u32>) {
        let constant = b.as_constant(index).map(|bits| b.type_of(index).signed(bits));
        let may_exceed_32_bits = len.and_then(|len| len.checked_mul(stride)).is_none();
        let is_in_bounds = |index: i64| {
            let end = (i128::from(index) + 1) * i128::from(stride);
            index >= 0 && end + i128::from(self.object.offset) <= OUT_OF_BOUNDS.into()
        };
        match (self.root, constant) {
            _ if self.is_robust() && !constant.is_some_and(is_in_bounds) => {
                self.dynamic = Some(add_scaled_robust(b, self.dynamic, index, stride));
            }
            (Root::SharedIo(mut root @ IoRoot { element: None, .. }), _) => {
                root.element = Some(b.convert(Alu::SignExtend, HirType::B32, index));
                self.root = Root::SharedIo(root);
            }
            (Root::Address(address), _) if may_exceed_32_bits => {
                let index = b.convert(Alu::SignExtend, HirType::B64, index);
                let bytes = b.binary_with(Alu::IMul, index, stride.into());
                self.root = Root::Address(b.binary(Alu::IAdd, address, bytes));
            }
            // An index out of bounds is undefined only if it is used, so it must translate.
            (
                Root::Ssa(_) | Root::Inputs(_) | Root::SharedIo(_) | Root::Private(_),
                Some(index),
            ) => {
                let index = index.clamp(0, len.map_or(0, |len| len - 1).into());
                self.object.offset += index as u32 * stride;
            }
            (_, Some(index)) => {
                let bytes = (index as u32).wrapping_mul(stride);
                self.object.offset = self.object.offset.wrapping_add(bytes);
            }
            (Root::Ssa(_) | Root::Inputs(_) | Root::SharedIo(_), None) => {
                let range = IndexRange { step: stride, last: len.map_or(0, |len| len - 1) };
                self.add_dynamic_index(b, index, range);
            }
            (_, None) => self.dynamic = Some(add_scaled(b, self.dynamic, index, stride)),
        }
    }

    /// Moves by `element` whole objects, which may be negative: the first index of `OpPtrAccessChain`.
    pub(crate) fn step(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        element: Value,
    ) -> Result<()> {
        let stride = self.stride(r)?;
        self.flags -= AccessFlags::NO_WRAP;
        if self.is_robust() {
            // It may go back, and so must start from all of its offset.
            let start = self.offset_plus(b, self.object.offset);
            let element = integer::saturate_to_word(b, element);
            let element = b.convert(Alu::SignExtend, HirType::B64, element);
            self.dynamic = Some(add_clamped(b, start, element, stride));
            self.object.offset = 0;
        } else {
            self.advance(b, element, stride, None);
        }
        Ok(())
    }

    /// The distance between the objects that a pointer steps over. Without `ArrayStride`, which
    /// early versions of SPIR-V did not require, they lie side by side.
    pub(crate) fn stride(&self, r: &mut Reader<'_>) -> Result<u32> {
        match (self.root, self.object.layout) {
            (Root::Workgroup, Layout::Packed) => Ok(r.types[self.object.ty].packed_size),
            (Root::Workgroup | Root::Buffer(_) | Root::Address(_) | Root::Heap(_), _) => {
                match r.types[self.ty].stride {
                    Some(stride) => r.types[self.object.ty].aligned("ArrayStride", stride),
                    None => self.object.extent(&r.types, &mut r.budget),
                }
            }
            _ => Err(invalid!("only pointers into buffers and workgroup memory have arithmetic")),
        }
    }

    /// The dynamic part of a pointer's offset, plus `offset`.
    pub(crate) fn offset_plus(&self, b: &mut Builder, offset: u32) -> Value {
        match self.dynamic {
            Some(dynamic) if offset == 0 => dynamic,
            Some(dynamic) if offset >= SMALL_OFFSET && self.is_robust() => {
                let offset = b.constant(HirType::B64, offset.into());
                add_clamped(b, dynamic, offset, 1)
            }
            Some(dynamic) => b.binary_with(Alu::IAdd, dynamic, offset.into()),
            None => b.u32(offset),
        }
    }

    /// Turns a pointer to one descriptor of a buffer into a pointer to the buffer.
    #[inline]
    pub(super) fn enter_buffer(&mut self, types: &Types, b: &mut Builder) {
        if let Root::Binding(resource) = self.root
            && let Kind::Struct { .. } = types[self.object.ty].kind
        {
            let root = Root::Buffer(self.handle(b, resource));
            let object = Object::new(self.object.ty, Layout::Explicit);
            let (flags, robust) = (self.flags, self.robust);
            *self = Self { flags, robust, ..Self::new(self.ty, root, object) };
        }
    }

    /// The handle of the descriptor that it points to.
    pub(crate) fn handle(&self, b: &mut Builder, resource: ResourceId) -> Handle {
        let binding = b.u32(resource.index() as u32 + 1);
        Handle { binding, index: self.offset_plus(b, self.object.offset) }
    }

    /// Pushes the scalars of a pointee in a flat layout to the value table. `read` gives the scalar
    /// at an offset; a dynamic index is lowered to a chain of selects over its range.
    #[inline]
    pub(crate) fn read_indexed(
        &self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        mut read: impl FnMut(&mut Builder, u32) -> Value,
    ) -> Result<()> {
        let len = r.types.value_len(self.object.ty)? as u32;
        r.budget.spend(len as usize * (self.range.last as usize + 1))?;
        for offset in self.object.offset..self.object.offset + len {
            let mut value = read(b, offset);
            for choice in 1..=self.range.last {
                let candidate = read(b, offset + choice * self.range.step);
                let selected = self.index_is(b, choice);
                value = select_if_same_type(b, selected, candidate, value);
                check_size(b)?;
            }
            r.values.push(value);
        }
        Ok(())
    }

    /// Whether the dynamic index equals `choice`.
    pub(super) fn index_is(&self, b: &mut Builder, choice: u32) -> Value {
        let index = self.dynamic.expect("a pointer with an index range has a dynamic index");
        b.binary_with(Alu::IEq, index, choice.into())
    }

    fn add_dynamic_index(&mut self, b: &mut Builder, index: Value, new: IndexRange) {
        if new.step == 0 {
            return;
        }
        let old = self.range;
        let step = greatest_common_divisor(old.step, new.step);
        let scaled = self.dynamic.map(|index| add_scaled(b, None, index, old.step / step));
        self.dynamic = Some(add_scaled(b, scaled, index, new.step / step));
        self.range = IndexRange { step, last: (old.last * old.step + new.last * new.step) / step };
    }

    fn is_robust(&self) -> bool {
        self.robust && matches!(self.root, Root::Buffer(_))
    }
}

/// `sum + index * scale`, in 32 bits.
fn add_scaled(b: &mut Builder, sum: Option<Value>, index: Value, scale: u32) -> Value {
    let index = b.convert(Alu::SignExtend, HirType::B32, index);
    let term = if scale == 1 { index } else { b.binary_with(Alu::IMul, index, scale.into()) };
    sum.map_or(term, |sum| b.binary(Alu::IAdd, sum, term))
}

/// The same with an unsigned index, saturating at [`OUT_OF_BOUNDS`] plus less than [`SMALL_OFFSET`].
fn add_scaled_robust(b: &mut Builder, sum: Option<Value>, index: Value, scale: u32) -> Value {
    let ty = b.type_of(index).max(HirType::B32);
    let index = b.convert(Alu::SignExtend, ty, index);
    let index = b.binary_with(Alu::UMin, index, OUT_OF_BOUNDS.div_ceil(scale.max(1)).into());
    if sum.is_none() && scale < SMALL_OFFSET {
        return add_scaled(b, None, index, scale);
    }
    let sum = sum.unwrap_or_else(|| b.u32(0));
    let index = b.convert(Alu::ZeroExtend, HirType::B64, index);
    add_clamped(b, sum, index, scale)
}

/// `sum + index * scale` for an index of 64 bits, or [`OUT_OF_BOUNDS`] if that is more or is negative.
fn add_clamped(b: &mut Builder, sum: Value, index: Value, scale: u32) -> Value {
    let sum = b.convert(Alu::ZeroExtend, HirType::B64, sum);
    let term = b.binary_with(Alu::IMul, index, scale.into());
    let exact = b.binary(Alu::IAdd, sum, term);
    let clamped = b.binary_with(Alu::UMin, exact, OUT_OF_BOUNDS.into());
    b.convert(Alu::Truncate, HirType::B32, clamped)
}

/// The range of two dynamic indices can include offsets that neither reaches, at members of other types.
fn select_if_same_type(
    b: &mut Builder,
    selected: Value,
    candidate: Value,
    otherwise: Value,
) -> Value {
    if b.type_of(candidate) != b.type_of(otherwise) {
        return otherwise;
    }
    b.select(selected, candidate, otherwise)
}

fn greatest_common_divisor(a: u32, b: u32) -> u32 {
    if a == 0 { b } else { greatest_common_divisor(b % a, a) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The offset of element `index` of a runtime array in a buffer.
    fn offset_of_element(robust: bool, index: u32, stride: u32) -> u64 {
        let (b, ty) = (&mut Builder::new(lanefold_hir::Optimizations::all()), Type::new(0));
        let root = Root::Buffer(Handle { binding: b.u32(1), index: b.u32(0) });
        let mut pointer =
            Pointer { robust, ..Pointer::new(ty, root, Object::new(ty, Layout::Explicit)) };
        let index = b.u32(index);
        pointer.advance(b, index, stride, None);
        let offset = pointer.offset_plus(b, pointer.object.offset);
        b.as_constant(offset).expect("it folds")
    }

    #[test]
    fn a_robust_offset_saturates_where_another_wraps() {
        for stride in [16, 4 * SMALL_OFFSET] {
            let wraps_to_zero = u32::MAX / stride + 1;
            assert_eq!(offset_of_element(false, wraps_to_zero, stride), 0);
            assert_eq!(offset_of_element(true, wraps_to_zero, stride), OUT_OF_BOUNDS.into());
            assert_eq!(offset_of_element(true, 3, stride), (3 * stride).into());
        }
    }
}
