//! Loads and stores of cooperative matrices.

use lanefold_hir::{Access, Alu, AluBuilder, Builder, Type as HirType, Value, ValueList};
use spirv::CooperativeMatrixLayout;

use super::access::{emit_access, space_and_flags, take_memory_operands};
use super::{Memory, Pointer, Root};
use crate::budget::check_size;
use crate::error::{Result, ensure, unsupported};
use crate::math::packing;
use crate::translate::cooperative::{self, Share};
use crate::translate::interface::ShaderInfo;
use crate::translate::reader::{Dest, Reader};
use crate::types::{CooperativeMatrix, Kind, MatrixUse};

/// Vulkan has each row or column in memory aligned to this, and none is shorter.
const ALIGNMENT: u32 = 16;

/// One access to consecutive elements of a lane. Those of less than a word travel packed.
struct Piece {
    pointer: Pointer,
    access: Access,
}

impl Memory {
    pub(crate) fn load_matrix(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        info: &ShaderInfo,
        dest: Dest,
    ) -> Result<()> {
        let ((matrix, scalar), pointer) =
            (cooperative::as_matrix(r, dest.ty)?, self.take_pointer(r, b)?);
        cooperative::require_full_subgroups(r, info)?;
        let mut elements = ValueList::new();
        for Piece { pointer, access } in take_pieces(r, b, pointer, matrix)? {
            let offset = pointer.offset_plus(b, pointer.object.offset);
            let load = |b: &mut Builder, access, base| b.load(access, base, offset);
            for part in
                emit_access(b, &mut r.budget, &self.bindings, &pointer, access, false, load)?
            {
                packing::unpack_bits(b, part, scalar.ty, &mut elements);
            }
        }
        cooperative::define(r, dest, &elements)
    }

    pub(crate) fn store_matrix(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        info: &ShaderInfo,
    ) -> Result<()> {
        let (pointer, matrix) = (self.take_pointer(r, b)?, cooperative::take_matrix(r)?);
        cooperative::require_full_subgroups(r, info)?;
        let (mut rest, size) = (&matrix.elements[..], matrix.scalar.ty.bytes());
        for Piece { pointer, access } in take_pieces(r, b, pointer, matrix.ty)? {
            let elements = rest
                .split_off(..(access.bytes() / size) as usize)
                .expect("the pieces make the whole");
            let parts = elements.chunks((access.element.bytes() / size) as usize);
            let data = ValueList::from_iter(parts.map(|it| packing::pack_bits(b, it)));
            let offset = pointer.offset_plus(b, pointer.object.offset);
            let store = |b: &mut Builder, access, base| {
                b.store(access, base, offset, &data);
                ValueList::new()
            };
            emit_access(b, &mut r.budget, &self.bindings, &pointer, access, true, store)?;
        }
        Ok(())
    }
}

/// Reads the layout, the stride and the memory operands, and gives the lane's accesses in order.
fn take_pieces(
    r: &mut Reader<'_>,
    b: &mut Builder,
    mut pointer: Pointer,
    matrix: CooperativeMatrix,
) -> Result<Vec<Piece>> {
    let is_shared = matches!(pointer.root, Root::Buffer(_) | Root::Address(_) | Root::Workgroup);
    ensure!(is_shared, "its pointer must be to a buffer or to workgroup memory");
    let is_row_major = match CooperativeMatrixLayout::from_u32(r.take_constant(b)?) {
        Some(CooperativeMatrixLayout::RowMajorKHR) => true,
        Some(CooperativeMatrixLayout::ColumnMajorKHR) => false,
        _ => return Err(unsupported!("a layout other than by rows or by columns")),
    };
    let (share, ty) = (Share::of(r, matrix)?, r.types.shape(matrix.element)?.scalar.ty);
    let unit = match r.types[r.types.pointer(pointer.ty)?.1].kind {
        Kind::Untyped => ty.bytes(),
        _ => r.types.shape(pointer.object.ty).map(|it| it.scalar.ty.bytes() * u32::from(it.len))?,
    };
    let stride = r.take_unsigned(b)?;
    let (stride, size) = (b.binary_with(Alu::IMul, stride, unit.into()), b.u32(ty.bytes()));
    let operands = take_memory_operands(r, b)?;
    let (space, flags) = space_and_flags(r, &pointer, operands)?;

    let is_contiguous = is_row_major == (matrix.usage == MatrixUse::A);
    let steps = if is_contiguous { [stride, size] } else { [size, stride] };
    let first = [share.line(b), share.start(b)];
    advance(b, &mut pointer, first, steps);
    let (element, count, align) = match is_contiguous {
        true => {
            let (element, bytes) = (ty.max(HirType::B32), share.run * ty.bytes());
            let align = 1 << (bytes | ALIGNMENT).trailing_zeros();
            (element, align / element.bytes(), align)
        }
        false => (ty, 1, ty.bytes()),
    };

    let access = Access { flags, align: align as u8, ..Access::new(space, element, count as u8) };

    let mut pieces = Vec::new();
    for (line, start) in share.run_offsets() {
        for index in (start..start + share.run).step_by((access.bytes() / ty.bytes()) as usize) {
            let (mut pointer, place) = (pointer, [line, index].map(|it| b.u32(it)));
            advance(b, &mut pointer, place, steps);
            pieces.push(Piece { pointer, access });
        }
    }
    r.budget.spend(pieces.len())?;
    check_size(b).map(|()| pieces)
}

/// Moves `pointer` on by some lines, and some elements along one, given the bytes of each step.
fn advance(b: &mut Builder, pointer: &mut Pointer, counts: [Value; 2], steps: [Value; 2]) {
    for (count, step) in counts.into_iter().zip(steps) {
        let bytes = b.binary(Alu::IMul, count, step);
        pointer.advance(b, bytes, 1, Some(u32::MAX));
    }
}
