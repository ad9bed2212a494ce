//! Sparse image instructions. A residency code is the hardware's, which is zero if all is resident.

use lanefold_hir::{Alu, AluBuilder, Builder, Image};
use spirv::Op;

use super::{ImageRef, is_load, read_from, take_image};
use crate::error::{Result, ensure};
use crate::translate::interface::ShaderInfo;
use crate::translate::memory::Bindings;
use crate::translate::reader::{Dest, Reader};
use crate::translate::vector::Vector;
use crate::types::{BaseType, Scalar};

/// Gives a residency code, and the texel of the instruction's non-sparse form.
pub(crate) fn read_sparse(
    r: &mut Reader<'_>,
    b: &mut Builder,
    info: &ShaderInfo,
    bindings: &Bindings,
    op: Op,
    dest: Dest,
) -> Result<()> {
    let ([status, texel], op) = (r.pair_shapes(dest.ty)?, non_sparse_form(op));
    ensure!(status.scalar.base_type == BaseType::Int, "its residency code must be an integer");
    ensure!(texel.len == 1 || !compares(op), "its result has too many components");
    let source = ImageRef { is_sparse: true, ..take_image(r, !is_load(op))? };
    let (texel, results) = read_from(r, b, info, bindings, op, texel, source)?;
    let code = b.convert(Alu::ZeroExtend, status.scalar.ty, results[Image::RESIDENCY]);
    r.define_pair(dest, [Vector::new(status.scalar, &[code]), texel])
}

/// `OpImageSparseTexelsResident`.
pub(crate) fn texels_resident(r: &mut Reader<'_>, b: &mut Builder) -> Result<Vector> {
    let code = r.take_any_scalar(BaseType::Int)?;
    Ok(Vector::new(Scalar::BOOL, &[b.binary_with(Alu::IEq, code, 0)]))
}

fn compares(op: Op) -> bool {
    use Op::*;
    matches!(op, ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod)
        || matches!(op, ImageSampleProjDrefImplicitLod | ImageSampleProjDrefExplicitLod)
}

fn non_sparse_form(op: Op) -> Op {
    use Op::*;
    match op {
        ImageSparseSampleImplicitLod => ImageSampleImplicitLod,
        ImageSparseSampleExplicitLod => ImageSampleExplicitLod,
        ImageSparseSampleDrefImplicitLod => ImageSampleDrefImplicitLod,
        ImageSparseSampleDrefExplicitLod => ImageSampleDrefExplicitLod,
        ImageSparseSampleProjImplicitLod => ImageSampleProjImplicitLod,
        ImageSparseSampleProjExplicitLod => ImageSampleProjExplicitLod,
        ImageSparseSampleProjDrefImplicitLod => ImageSampleProjDrefImplicitLod,
        ImageSparseSampleProjDrefExplicitLod => ImageSampleProjDrefExplicitLod,
        ImageSparseFetch => ImageFetch,
        ImageSparseGather => ImageGather,
        ImageSparseDrefGather => ImageDrefGather,
        ImageSparseRead => ImageRead,
        _ => unreachable!("Op{op:?} reads no sparse image"),
    }
}
