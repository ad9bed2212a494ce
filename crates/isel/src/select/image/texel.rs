//! Loads, stores and atomics on the texels of images and texel buffers.

use lanefold_hir::{Dim, Image, ImageArgs, ImageKind, Type, Value};
use lanefold_ir::{self as ir, Bank, Def, Inst, Memory, Operand, RegClass, Storage};
use lanefold_isa::Opcode::{self, *};
use lanefold_isa::descriptor::ImageField;
use lanefold_isa::{Isa, Quirk};

use super::{MimgOperands, define_channels, is_1d_as_2d, mimg_dim, used_channels, vaddr_operands};
use super::{load_texels, residency};
use crate::builder::{Builder, Operands};
use crate::error::Result;
use crate::select::descriptor;
use crate::select::descriptor::Descriptors;
use crate::select::memory::address::{Address, READ_WRITE, semantics_and_scope};
use crate::select::memory::atomic;
use crate::select::memory::atomic::{AtomicArgs, AtomicLocation};
use crate::select::memory::opcodes::atomic_opcodes;
use crate::select::values::ValueMap;

const FORMAT_LOADS: [Opcode; 4] =
    [buffer_load_format_x, buffer_load_format_xy, buffer_load_format_xyz, buffer_load_format_xyzw];
const FORMAT_STORES: [Opcode; 4] = [
    buffer_store_format_x,
    buffer_store_format_xy,
    buffer_store_format_xyz,
    buffer_store_format_xyzw,
];

/// A texel of an image.
struct TexelAddress {
    /// `vaddr`, then the descriptor.
    operands: MimgOperands,
    detail: ir::Image,
    has_mip_level: bool,
}

pub(super) fn select(
    bld: &mut Builder,
    values: &mut ValueMap,
    descriptors: &Descriptors,
    value: Value,
    image: Image,
) -> Result<()> {
    let args = image.args(values.args(value));
    let is_storage = descriptors.is_storage_image(values, args.image);
    descriptors.with_waterfall(bld, values, &[args.image], |bld, values, descriptors| {
        if image.shape.dim == Dim::Buffer {
            return select_mubuf(bld, values, value, image, &args, descriptors[0]);
        }
        let address = TexelAddress::new(bld, values, image, &args, descriptors[0], is_storage);
        select_mimg(bld, values, value, image, &args, &address)
    })
}

fn select_mimg(
    bld: &mut Builder,
    values: &mut ValueMap,
    value: Value,
    image: Image,
    args: &ImageArgs,
    address: &TexelAddress,
) -> Result<()> {
    match image.kind {
        ImageKind::Atomic(op) => {
            atomic::select_at(bld, values, address, op, args.data, first_result(values, value))?
        }
        ImageKind::Store => {
            let data = store_data(bld, values, args.data);
            let opcode = if address.has_mip_level { image_store_mip } else { image_store };
            address.emit_with_data(bld, opcode, &[], data);
        }
        _ => {
            let dmask = used_channels(values, value, image);
            let opcode = if address.has_mip_level { image_load_mip } else { image_load };
            let result =
                load_texels(bld, values, value, dmask.count_ones(), |bld, result, zeros| {
                    let operands: MimgOperands =
                        zeros.into_iter().chain(address.operands.clone()).collect();
                    let detail = address.detail.dmask(dmask).tfe(zeros.is_some());
                    bld.push(Inst::new(opcode, &[result], &operands).with(detail));
                });
            let descriptor = address.operands[address.operands.len() - 1];
            define_channels(bld, values, value, image, descriptor, result, dmask);
        }
    }
    Ok(())
}

fn select_mubuf(
    bld: &mut Builder,
    values: &mut ValueMap,
    value: Value,
    image: Image,
    args: &ImageArgs,
    descriptor: Operand,
) -> Result<()> {
    let (semantics, scope) = semantics_and_scope(effects(image), image.flags);
    let detail =
        Memory::default().storage(Storage::IMAGE | Storage::BUFFER).access(semantics).reach(scope);
    let detail = detail.tfe(residency(values, value).is_some());
    let address = Address::indexed(descriptor, values.operand(bld, args.coordinates[0]), detail);
    match image.kind {
        ImageKind::Atomic(op) => {
            atomic::select_at(bld, values, &address, op, args.data, first_result(values, value))?
        }
        ImageKind::Store => {
            let data = store_data(bld, values, args.data);
            address.emit(bld, FORMAT_STORES[data.class().registers() as usize - 1], &[], &[data]);
        }
        _ => {
            let count = used_channels(values, value, image).ilog2() + 1;
            let result = load_texels(bld, values, value, count, |bld, result, zeros| {
                address.emit(bld, FORMAT_LOADS[count as usize - 1], &[result], zeros.as_slice())
            });
            define_channels(bld, values, value, image, descriptor, result, (1 << count) - 1);
        }
    }
    Ok(())
}

fn first_result(values: &ValueMap, value: Value) -> Option<Value> {
    values.body().results(value).next().map(|(_, result)| result)
}

fn store_data(bld: &mut Builder, values: &ValueMap, data: &[Value]) -> Operand {
    if values.ty(data[0]) == Type::B64 {
        return values.vgpr_operand(bld, data[0]);
    }
    let dwords: Operands = data.iter().map(|&channel| values.operand(bld, channel)).collect();
    bld.create_vector(Bank::Vector, &dwords)
}

fn effects(image: Image) -> ir::Access {
    match image.kind {
        ImageKind::Store => ir::Access::WRITE,
        ImageKind::Atomic(_) => READ_WRITE,
        _ => ir::Access::READ,
    }
}

impl TexelAddress {
    fn new(
        bld: &mut Builder,
        values: &ValueMap,
        image: Image,
        args: &ImageArgs,
        mut descriptor: Operand,
        is_storage_image: bool,
    ) -> Self {
        let mut dwords: MimgOperands =
            args.coordinates.iter().map(|&it| values.operand(bld, it)).collect();
        let mut shape = image.shape;
        if shape.dim == Dim::Cube {
            (shape.dim, shape.arrayed) = (Dim::D2, true);
        } else if is_1d_as_2d(bld.target(), shape) {
            dwords.insert(1, Operand::constant(0));
        }
        let lod = args.lod.filter(|&lod| values.constant(lod) != Some(0));
        dwords.extend(args.sample.or(lod).map(|it| values.operand(bld, it)));
        let mut operands = vaddr_operands(bld, &dwords, false);

        if bld.has(Quirk::ImageLoadDcc)
            && effects(image) == ir::Access::READ
            && is_storage_image
            && let Some(field) = ImageField::WriteCompress.position(bld.generation())
        {
            descriptor = descriptor::clear_field(bld, descriptor, field);
        }
        operands.push(descriptor);

        let (semantics, scope) = semantics_and_scope(effects(image), image.flags);
        let detail = ir::Image::default().dim(mimg_dim(bld.target(), shape)).unorm(true);
        let detail = detail.access(semantics).reach(scope);
        Self { operands, detail, has_mip_level: lod.is_some() && args.sample.is_none() }
    }

    /// Emits a store or an atomic.
    fn emit_with_data(&self, bld: &mut Builder, opcode: Opcode, defs: &[Def], data: Operand) {
        let operands: MimgOperands =
            std::iter::once(data).chain(self.operands.iter().copied()).collect();
        let dmask = (1 << data.class().registers()) - 1;
        bld.push(Inst::new(opcode, defs, &operands).with(self.detail.dmask(dmask)));
    }
}

impl AtomicLocation for TexelAddress {
    fn atomic_opcode(&self, _: Isa, args: AtomicArgs) -> Option<Opcode> {
        let opcode = atomic_opcodes(args.op)?.image;
        let is_float =
            matches!(opcode, image_atomic_add_flt | image_atomic_fmin | image_atomic_fmax);
        (!is_float || args.class() == RegClass::V1).then_some(opcode)
    }

    fn emit_atomic(&self, bld: &mut Builder, opcode: Opcode, args: AtomicArgs) -> Option<Operand> {
        atomic::with_tied_data(bld, args, |bld, defs, data| {
            self.emit_with_data(bld, opcode, defs, data)
        })
    }
}
