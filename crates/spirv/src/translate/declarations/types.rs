//! The `OpType` instructions.

use lanefold_hir::{self as hir, Builder, ImageShape};
use spirv::{Decoration, Dim, FPEncoding, Op, StorageClass};

use crate::error::{Result, ensure, invalid, unsupported};
use crate::module::Id;
use crate::translate::cooperative;
use crate::translate::memory::access_flags;
use crate::translate::reader::Reader;
use crate::translate::values::Definition;
use crate::translate::vector::MAX_COMPONENTS;
use crate::types::{BaseType, ImageType, ImageUsage, Kind, Member, Scalar, Type};

pub(crate) fn declare_type(r: &mut Reader<'_>, b: &Builder, op: Op) -> Result<()> {
    let id = r.operands.id()?;
    let ty = if op == Op::TypeStruct {
        declare_struct(r, b, id)?
    } else {
        let kind = take_kind(r, b, id, op)?;
        let stride = match r.module.decorations.get(id, Decoration::ArrayStrideIdEXT) {
            Some(constant) => Some(r.constant(b, Id(constant))?),
            None => r.module.decorations.get(id, Decoration::ArrayStride),
        };
        if let Kind::Pointer { storage, pointee: Some(pointee) } = kind
            && let Some(forward) = r.values.find_type(id)
            && r.types.resolve_forward(forward, storage, pointee)
        {
            return Ok(());
        }
        r.types.add(id, kind, stride)?
    };
    r.define(id, r.instruction.offset, Definition::Type(ty))
}

fn take_kind(r: &mut Reader<'_>, b: &Builder, id: Id, op: Op) -> Result<Kind> {
    Ok(match op {
        Op::TypeVoid => Kind::Void,
        Op::TypeBool => Kind::Scalar { scalar: Scalar::BOOL, signed: false },
        Op::TypeInt => {
            let scalar = take_width(r, BaseType::Int)?;
            Kind::Scalar { scalar, signed: r.operands.word()? != 0 }
        }
        Op::TypeFloat => Kind::Scalar { scalar: take_float(r)?, signed: false },
        Op::TypeCooperativeMatrixKHR => Kind::CooperativeMatrix(cooperative::take_type(r, b)?),
        Op::TypeVector => {
            let (element, len) = (r.take_type()?, take_component_count(r)?);
            let is_scalar = matches!(r.types[element].kind, Kind::Scalar { .. });
            ensure!(is_scalar, "a vector's components must be scalars");
            Kind::Vector { element, len }
        }
        Op::TypeMatrix => {
            let (column, columns) = (r.take_type()?, take_component_count(r)?);
            let shape = r.types.shape(column)?;
            let is_column = shape.len > 1 && shape.scalar.base_type == BaseType::Float;
            ensure!(is_column, "a matrix's columns must be vectors of floats");
            Kind::Matrix { column, columns }
        }
        Op::TypeArray => {
            let (element, len) = (r.take_type()?, r.take_constant(b)?);
            if len == 0 {
                let error = invalid!("an array has length 0");
                return Err(error.with_remedy("check the specialization constants"));
            }
            Kind::Array { element, len: Some(len) }
        }
        Op::TypeRuntimeArray => Kind::Array { element: r.take_type()?, len: None },
        Op::TypePointer | Op::TypeForwardPointer => {
            let storage = r.operands.enumerant("storage class", StorageClass::from_u32)?;
            let pointee = (op == Op::TypePointer).then(|| r.take_type()).transpose()?;
            Kind::Pointer { storage, pointee }
        }
        Op::TypeUntypedPointerKHR => {
            let storage = r.operands.enumerant("storage class", StorageClass::from_u32)?;
            Kind::Pointer { storage, pointee: Some(r.types.add(id, Kind::Untyped, None)?) }
        }
        Op::TypeAccelerationStructureKHR => Kind::AccelerationStructure,
        Op::TypeRayQueryKHR => Kind::RayQuery,
        Op::TypeBufferEXT => r.operands.word().map(|_storage| Kind::Buffer)?,
        Op::TypeFunction => {
            // Each call is checked against the function's own parameters.
            r.operands = Default::default();
            Kind::Function
        }
        Op::TypeImage => Kind::Image(take_image_type(r)?),
        Op::TypeSampler => Kind::Sampler,
        Op::TypeSampledImage => {
            let image = r.take_type()?;
            let Kind::Image(image) = r.types[image].kind else {
                return Err(invalid!("its operand is not an image type"));
            };
            Kind::SampledImage(image)
        }
        _ => return Err(unsupported!("this instruction, outside a function,")),
    })
}

fn take_float(r: &mut Reader<'_>) -> Result<Scalar> {
    if r.operands.len() < 2 {
        return take_width(r, BaseType::Float);
    }
    let bits = r.operands.word()?;
    let (base_type, ty) = match r.operands.enumerant("encoding", FPEncoding::from_u32)? {
        FPEncoding::BFloat16KHR => (BaseType::Bfloat, hir::Type::B16),
        FPEncoding::Float8E4M3EXT => (BaseType::E4M3, hir::Type::B8),
        FPEncoding::Float8E5M2EXT => (BaseType::E5M2, hir::Type::B8),
    };
    ensure!(bits == ty.bits(), "a {base_type} has {} bits, not {bits}", ty.bits());
    Ok(Scalar { base_type, ty })
}

fn take_width(r: &mut Reader<'_>, base_type: BaseType) -> Result<Scalar> {
    let bits = r.operands.word()?;
    let ty = hir::Type::with_bits(bits).filter(|_| base_type == BaseType::Int || bits > 8);
    Ok(Scalar { base_type, ty: ty.ok_or_else(|| unsupported!("a {bits}-bit {base_type}"))? })
}

fn take_component_count(r: &mut Reader<'_>) -> Result<u32> {
    let count = r.operands.word()?;
    if count > MAX_COMPONENTS as u32 {
        return Err(unsupported!("a vector or a matrix of {count} components"));
    }
    ensure!(count >= 2, "{count} is not 2, 3 or 4");
    Ok(count)
}

fn take_image_type(r: &mut Reader<'_>) -> Result<ImageType> {
    let texel = r.take_type()?;
    let Kind::Scalar { scalar: texel, signed } = r.types[texel].kind else {
        return Err(invalid!("an image's sampled type must be a scalar"));
    };
    let is_number =
        matches!(texel.base_type, BaseType::Int | BaseType::Float) && texel != Scalar::DOUBLE;
    ensure!(is_number, "an image cannot hold {}", texel.times(1));
    let dim = r.operands.enumerant("image dimension", Dim::from_u32)?;
    let (_depth, arrayed) = (r.operands.word()?, r.operands.word()? != 0);
    let (multisampled, sampled) = (r.operands.word()? != 0, r.operands.word()?);
    // The descriptor supplies the format.
    let (_format, _access) = (r.operands.word()?, r.operands.optional_word());

    let usage = match (dim, sampled) {
        (Dim::DimRect | Dim::DimTileImageDataEXT, _) => {
            return Err(unsupported!("an image with {dim:?}"));
        }
        (Dim::DimSubpassData, _) => ImageUsage::Attachment,
        (_, 1) => ImageUsage::Sampled,
        (_, 2) => ImageUsage::Storage,
        _ => return Err(invalid!("an image must be declared as sampled or as storage")),
    };
    let dim = match (dim, arrayed, multisampled) {
        (Dim::Dim1D, _, false) => hir::Dim::D1,
        (Dim::Dim2D, ..) | (Dim::DimSubpassData, false, _) => hir::Dim::D2,
        (Dim::Dim3D, false, false) => hir::Dim::D3,
        (Dim::DimCube, _, false) => hir::Dim::Cube,
        (Dim::DimBuffer, false, false) => hir::Dim::Buffer,
        _ => return Err(invalid!("Vulkan has no such image with {dim:?}")),
    };
    // An attachment is read in the layer that the fragment is drawn to.
    let arrayed = arrayed || usage == ImageUsage::Attachment;
    Ok(ImageType { shape: ImageShape { dim, arrayed, multisampled }, texel, signed, usage })
}

fn declare_struct(r: &mut Reader<'_>, b: &Builder, id: Id) -> Result<Type> {
    r.budget.spend(r.operands.len())?;
    let mut members = Vec::with_capacity(r.operands.len());
    while !r.operands.is_empty() {
        members.push(Member::new(r.take_type()?));
    }
    for entry in r.module.decorations.of_members(id) {
        let member = entry.member.and_then(|index| members.get_mut(index as usize));
        let member = member.ok_or_else(|| invalid!("a member that it lacks is decorated"))?;
        match entry.decoration {
            Decoration::Offset => member.offset = Some(entry.literal),
            Decoration::OffsetIdEXT => member.offset = Some(r.constant(b, Id(entry.literal))?),
            Decoration::MatrixStride => member.matrix.stride = Some(entry.literal),
            Decoration::RowMajor => member.matrix.row_major = true,
            decoration => member.flags |= access_flags(decoration),
        }
    }
    r.types.add_struct(id, &mut members)
}
