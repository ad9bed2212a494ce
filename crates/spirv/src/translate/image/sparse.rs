//! Sparse image instructions, for shaders that make no use of the residency code.
//!
//! HLSL and Slang compilers emit them for any access that has a `status` argument.

use lanefold_hir::{Alu, AluBuilder, Builder, Value};
use spirv::Op;

use super::read;
use crate::error::{Result, ensure, unsupported};
use crate::translate::deferred::unavailable;
use crate::translate::interface::ShaderInfo;
use crate::translate::lines::Lines;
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
    lines: &Lines<'_>,
    op: Op,
    dest: Dest,
) -> Result<()> {
    let [status, texel] = r.pair_shapes(dest.ty)?;
    ensure!(status.scalar.base_type == BaseType::Int, "its residency code must be an integer");
    let texel = read(r, b, info, bindings, non_sparse_form(op), texel)?;
    let code = residency(r, b, lines, dest)?;
    let code = b.convert(Alu::ZeroExtend, status.scalar.ty, code);
    r.define_pair(dest, [Vector::new(status.scalar, &[code]), texel])
}

/// `OpImageSparseTexelsResident`, whose code may also have come from memory.
pub(crate) fn texels_resident(
    r: &mut Reader<'_>,
    b: &mut Builder,
    lines: &Lines<'_>,
    dest: Dest,
) -> Result<()> {
    r.take_any_scalar(BaseType::Int)?;
    let answer = residency(r, b, lines, dest)?;
    let is_resident = b.binary_with(Alu::INe, answer, 0);
    r.define_vector(dest, Vector::new(Scalar::BOOL, &[is_resident]))
}

fn residency(r: &mut Reader<'_>, b: &mut Builder, lines: &Lines<'_>, dest: Dest) -> Result<Value> {
    let error = unsupported!("using a residency code (capability SparseResidency)");
    unavailable(r, b, lines, dest.id, error.with_remedy("use only the texel"))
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
