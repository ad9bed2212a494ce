//! Descriptors, and waterfall loops over those that are not uniform.
//!
//! An instruction takes its descriptors from SGPRs. Where the index into a binding is divergent,
//! a waterfall loop handles one index in each iteration:
//!
//! ```text
//! loop {
//!     %first = v_readfirstlane_b32 %index
//!     if %index == %first { load the descriptor, do the access, leave the loop }
//! }
//! ```

use lanefold_hir::{self as hir, Alu, Descriptor, Dim, Op, ResourceKind, Value};
use lanefold_ir::{Bank, MaskOp, Operand};
use lanefold_isa::Opcode;
use lanefold_isa::descriptor::{BufferDescriptor, BufferField, Field};
use lanefold_object::Abi;

use super::alu::compare;
use super::args::SgprArgs;
use super::user_table;
use super::values::ValueMap;
use crate::abi::{BindingLayout, Layout};
use crate::builder::{Builder, CseKey, Operands, bitfield, cross_lane, int};
use crate::options::Options;

/// Loads descriptors from their bindings.
pub(crate) struct Descriptors<'a> {
    declared: &'a hir::Interface,
    layout: &'a Layout,
    abi: Abi,
    robust: bool,
    sgprs: &'a SgprArgs,
}

impl<'a> Descriptors<'a> {
    pub(crate) fn new(
        declared: &'a hir::Interface,
        layout: &'a Layout,
        options: &Options,
        sgprs: &'a SgprArgs,
    ) -> Self {
        Self { declared, layout, abi: options.abi, robust: options.robust, sgprs }
    }

    /// Loads a descriptor, unless that must wait for the waterfall loop around each use.
    pub(crate) fn select(&self, bld: &mut Builder, values: &mut ValueMap, value: Value) {
        let kind = self.declared.resources[as_descriptor(values, value).resource].kind;
        if !needs_waterfall(values, value) && kind != ResourceKind::AccelerationStructure {
            let index = array_index(bld, values, value);
            values.set(value, self.load(bld, as_descriptor(values, value), index));
        }
    }

    /// An address is plain data, which each lane can load for itself.
    pub(crate) fn structure_address(
        &self,
        bld: &mut Builder,
        values: &ValueMap,
        value: Value,
    ) -> Operand {
        let descriptor = values.args(value)[0];
        let mut index = array_index(bld, values, descriptor);
        if !needs_waterfall(values, descriptor) {
            index = bld.as_uniform(index);
        }
        self.load_from_binding(bld, as_descriptor(values, descriptor), index, false, 2)
    }

    pub(crate) fn buffer_size(&self, bld: &mut Builder, values: &mut ValueMap, value: Value) {
        let args = values.args(value);
        if self.abi == Abi::Hsa {
            let index = array_index(bld, values, args[0]);
            let size = self.load_from_binding(bld, as_descriptor(values, args[0]), index, true, 1);
            return values.define(bld, value, size);
        }
        self.with_waterfall(bld, values, args, |bld, values, descriptors| {
            let records = buffer_field(bld, descriptors[0], BufferField::Records);
            let padding_bytes = field(bld, descriptors[0], Some(BufferDescriptor::EXCESS));
            let size = int::binary(bld, Alu::ISub, records, padding_bytes);
            values.define(bld, value, size);
        });
    }

    /// Calls `emit` with `descriptors` in SGPRs, inside a waterfall loop if one is needed. A lone
    /// value of another kind passes through as it is.
    pub(crate) fn with_waterfall<T>(
        &self,
        bld: &mut Builder,
        values: &mut ValueMap,
        descriptors: &[Value],
        emit: impl FnOnce(&mut Builder, &mut ValueMap, &[Operand]) -> T,
    ) -> T {
        if !descriptors.iter().any(|&value| needs_waterfall(values, value)) {
            let operands: Operands =
                descriptors.iter().map(|&it| values.operand(bld, it)).collect();
            return emit(bld, values, &operands);
        }
        let scope = bld.begin_scope();
        bld.begin_loop();
        // Each divergent index, with its value in the first active lane.
        let (mut indices, mut matching_lanes) = (Vec::<(Operand, Operand)>::new(), None);
        for &value in descriptors {
            let index = array_index(bld, values, value);
            if needs_waterfall(values, value) && !indices.iter().any(|&(seen, _)| seen == index) {
                let first = cross_lane::readfirstlane(bld, index);
                let equal = compare::vopc(bld, Opcode::v_cmp_eq_u32, first, index);
                matching_lanes = Some(
                    matching_lanes.map_or(equal, |lanes| bld.mask_op(MaskOp::And, &[lanes, equal])),
                );
                indices.push((index, first));
            }
        }
        bld.begin_if(matching_lanes.expect("some descriptor needs the loop"));
        let mut operands = Operands::new();
        for &value in descriptors {
            let index = array_index(bld, values, value);
            let found =
                indices.iter().find(|&&(seen, _)| seen == index && needs_waterfall(values, value));
            operands.push(match found {
                Some(&(_, first)) => self.load(bld, as_descriptor(values, value), first),
                None => values.operand(bld, value),
            });
        }
        let result = emit(bld, values, &operands);
        bld.exit(scope);
        bld.end();
        bld.end_loop([]);
        bld.end();
        result
    }

    pub(crate) fn is_storage_image(&self, values: &ValueMap, value: Value) -> bool {
        let Op::Descriptor(descriptor) = values.op(value) else { return false };
        matches!(self.declared.resources[descriptor.resource].kind, ResourceKind::StorageImage(_))
    }

    fn load(&self, bld: &mut Builder, descriptor: Descriptor, index: Operand) -> Operand {
        use ResourceKind::*;
        let dwords = match self.declared.resources[descriptor.resource].kind {
            _ if self.abi == Abi::Hsa => 2,
            SampledImage(shape)
            | CombinedImageSampler(shape)
            | StorageImage(shape)
            | InputAttachment(shape)
                if !descriptor.sampler && shape.dim != Dim::Buffer =>
            {
                8
            }
            _ => 4,
        };
        let index = bld.as_uniform(index);
        let loaded = self.load_from_binding(bld, descriptor, index, descriptor.sampler, dwords);
        if self.abi == Abi::Hsa && self.robust {
            let size = self.load_from_binding(bld, descriptor, index, true, 2);
            return describe_buffer(bld, loaded, size);
        }
        loaded
    }

    /// Loads element `index` of a binding, or else the sampler or the size that goes with it.
    fn load_from_binding(
        &self,
        bld: &mut Builder,
        descriptor: Descriptor,
        index: Operand,
        sampler_or_size: bool,
        dwords: u8,
    ) -> Operand {
        let BindingLayout { first: mut entry, stride, sampler_or_size_offset } =
            self.layout.bindings[descriptor.resource].expect("every resource in use is laid out");
        if sampler_or_size {
            entry.offset += sampler_or_size_offset;
        }
        let key = CseKey::DescriptorOffset(index, stride);
        let offset = bld.cse(key, |bld| int::binary_imm(bld, Alu::IMul, index, stride));
        user_table::load(bld, self.sgprs, entry, offset, dwords)
    }
}

/// A descriptor whose bounds check keeps to `size` bytes at `address`, in whole words.
fn describe_buffer(bld: &mut Builder, address: Operand, size: Operand) -> Operand {
    let ([low, high], [bytes, beyond]) = (bld.split64(address), bld.split64(size));
    let high = int::binary_imm(bld, Alu::And, high, u16::MAX.into());
    let is_huge = int::binary_imm(bld, Alu::UMin, beyond, 1);
    let all = int::binary(bld, Alu::ISub, Operand::constant(0), is_huge);
    let bytes = int::binary(bld, Alu::Or, bytes, all);
    let bytes = int::binary_imm(bld, Alu::UMin, bytes, lanefold_hir::Access::OUT_OF_BOUNDS);
    let rounded = int::add_offset(bld, bytes, 3);
    let records = int::binary_imm(bld, Alu::And, rounded, !3);
    let format = BufferDescriptor::raw(bld.generation(), 0, 0).words()[3];
    bld.create_vector(Bank::Scalar, &[low, high, records, Operand::constant(format)])
}

/// A field of a descriptor, or zero if this generation has no such field.
pub(crate) fn field(bld: &mut Builder, descriptor: Operand, field: Option<Field>) -> Operand {
    field.map_or(Operand::constant(0), |field| {
        let dword = bld.split_vector(descriptor)[field.word()];
        bitfield::extract(bld, dword, field.shift(), field.bits(), false)
    })
}

pub(crate) fn buffer_field(bld: &mut Builder, descriptor: Operand, name: BufferField) -> Operand {
    field(bld, descriptor, name.position(bld.generation()))
}

/// A copy of a descriptor with a field cleared.
pub(crate) fn clear_field(bld: &mut Builder, descriptor: Operand, field: Field) -> Operand {
    bld.cse(CseKey::ClearedField(descriptor, field), |bld| {
        let mut dwords = bld.split_vector(descriptor);
        dwords[field.word()] = int::binary_imm(bld, Alu::And, dwords[field.word()], !field.mask());
        bld.create_vector(Bank::Scalar, &dwords)
    })
}

fn needs_waterfall(values: &ValueMap, value: Value) -> bool {
    matches!(values.op(value), Op::Descriptor(Descriptor { non_uniform: true, .. }))
        && values.is_divergent(values.args(value)[0])
}

fn array_index(bld: &mut Builder, values: &ValueMap, descriptor: Value) -> Operand {
    values.operand(bld, values.args(descriptor)[0])
}

fn as_descriptor(values: &ValueMap, value: Value) -> Descriptor {
    let Op::Descriptor(descriptor) = values.op(value) else {
        unreachable!("{value} is no descriptor")
    };
    descriptor
}
