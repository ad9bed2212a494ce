//! Memory accesses and exports: their addressing and cache policy, as each generation spells them.

use lanefold_isa::{
    Dim, Feature, Instruction, Modifier, Opcode, Operand, Quirk, Register, Target, Unit,
};

use super::Unencodable;
use super::operands::operand;
use crate::{self as ir, Access, Inst, MemoryScope, Reg};

/// GFX12's scope of coherence for the whole device.
const SCOPE_DEVICE: u8 = 2;
/// GFX12's temporal hints.
const TH_NON_TEMPORAL: u8 = 1;
const TH_ATOMIC_RETURN: u8 = 1;
const TH_ATOMIC_NON_TEMPORAL: u8 = 2;
/// Longer address tuples are padded to 16 registers.
const MAX_EXACT_TUPLE: usize = 12;

/// A scalar, buffer, flat, global, scratch or LDS access.
pub(super) fn access(opcode: Opcode, inst: &Inst, target: Target) -> Instruction {
    let unit = opcode.unit();
    let memory = inst.detail().memory().unwrap_or_default();
    let mut instruction = with_results(opcode, inst);
    for (index, &source) in inst.operands().iter().enumerate() {
        let is_implicit =
            index > 0 && source.is_tied() || unit == Unit::Lds && source.reg() == Some(Reg::M0);
        if !is_implicit {
            instruction.push(operand(source));
        }
    }

    if unit == Unit::Lds && opcode.has_two_offsets() {
        instruction.set(Modifier::Offset0, memory.offset);
        instruction.set(Modifier::Offset1, memory.offset1);
    } else if unit == Unit::ScalarMemory && !target.has(Feature::ScalarByteOffsets) {
        instruction.set(Modifier::Offset, memory.offset / 4);
    } else {
        instruction.set(Modifier::Offset, memory.offset);
    }
    if memory.gds {
        instruction.set(Modifier::Gds, true);
    }
    if unit == Unit::Buffer {
        instruction.set(Modifier::Offen, memory.offen);
        instruction.set(Modifier::Idxen, memory.idxen);
        instruction.set(Modifier::Tfe, memory.tfe);
        instruction.set(Modifier::Addr64, memory.addr64);
        if opcode.is_typed_buffer_access() {
            instruction.set(Modifier::Format, memory.format);
        }
    }
    let is_scalar_cache_operation = unit == Unit::ScalarMemory && inst.operands().is_empty();
    if unit != Unit::Lds && !is_scalar_cache_operation {
        set_cache_policy(&mut instruction, inst, memory.reach, target);
    }
    instruction
}

/// A buffer or image atomic returns into its data, which is named only once.
fn returns_into_data(inst: &Inst) -> bool {
    inst.operands().first().is_some_and(|data| data.is_tied())
}

/// An instruction with the results of `inst` as its first operands.
fn with_results(opcode: Opcode, inst: &Inst) -> Instruction {
    let mut instruction = Instruction::new(opcode);
    if !returns_into_data(inst) {
        inst.defs()
            .iter()
            .filter_map(|def| def.reg_range())
            .for_each(|range| instruction.push(Register::from(range)));
    }
    instruction
}

/// The operands of an image access: its data, if any, its addresses and its descriptors.
fn image_operands(inst: &Inst) -> [&[ir::Operand]; 3] {
    let has_data = inst.defs().is_empty() || returns_into_data(inst);
    let (data, rest) = inst.operands().split_at(inst.operands().len().min(has_data.into()));
    let (addresses, descriptors) =
        rest.split_at(rest.iter().take_while(|it| !it.class().is_scalar()).count());
    [data, addresses, descriptors]
}

pub(super) fn image(
    opcode: Opcode,
    inst: &Inst,
    target: Target,
) -> Result<Instruction, Unencodable> {
    let image = inst.detail().image().unwrap_or_default();
    let [data, addresses, descriptors] = image_operands(inst);
    let has_sampler = descriptors.len() > 1;
    let mut instruction = with_results(opcode, inst);
    data.iter().for_each(|&data| instruction.push(operand(data)));
    push_addresses(&mut instruction, addresses, has_sampler, target);
    if instruction.addresses().len() > target.max_image_addresses(false) {
        return Err(Unencodable::Rule("it has too many separate addresses for this chip"));
    }
    descriptors.iter().for_each(|&descriptor| instruction.push(operand(descriptor)));

    if opcode.traces_ray() {
        instruction.set(Modifier::A16, image.a16);
        return Ok(instruction);
    }
    let dim = image.dim;
    if target.has(Feature::ImageDim) {
        instruction.set(Modifier::Dim, dim);
    } else {
        instruction.set(
            Modifier::Da,
            matches!(dim, Dim::Cube | Dim::D1Array | Dim::D2Array | Dim::D2MsaaArray),
        );
    }
    // GFX12 has the flag only where there is a sampler; elsewhere coordinates always count texels.
    instruction.set(Modifier::Unorm, image.unorm && (has_sampler || !target.has(Feature::OnlyNsa)));
    instruction.set(Modifier::Dmask, image.dmask);
    instruction.set(Modifier::A16, image.a16);
    instruction.set(Modifier::D16, image.d16);
    instruction.set(Modifier::Tfe, image.tfe);
    set_cache_policy(&mut instruction, inst, image.reach, target);
    Ok(instruction)
}

/// Names addresses as one tuple if they happen to be consecutive, which saves the NSA words. GFX12
/// has no such form: there a tuple is spread over the address fields, and the last takes the rest.
fn push_addresses(
    instruction: &mut Instruction,
    addresses: &[ir::Operand],
    has_sampler: bool,
    target: Target,
) {
    let tuples =
        addresses.iter().map(|it| it.reg_range().map_or(Register::vgpr(0), Register::from));
    let codes = tuples.clone().flat_map(|it| it.code()..it.code() + u16::from(it.count()));
    let (first, count) = (codes.clone().next().unwrap_or_default(), codes.clone().count());
    if instruction.opcode().traces_ray() && target.has(Feature::RayVectors) && addresses.len() > 1 {
        instruction.push_addresses(tuples);
    } else if target.has(Feature::OnlyNsa) && count > 1 {
        let fields = count.min(target.max_image_addresses(has_sampler));
        let width = |field: usize| if field + 1 == fields { (count - field) as u8 } else { 1 };
        instruction.push_addresses(
            codes
                .take(fields)
                .enumerate()
                .map(|(field, code)| Register::from_code(code, width(field))),
        );
    } else if addresses.len() == 1
        || count <= MAX_EXACT_TUPLE && codes.eq(first..first + count as u16)
    {
        instruction.push(Register::from_code(first, count as u8));
    } else {
        instruction.push_addresses(tuples);
    }
}

/// A workgroup runs on one compute unit and shares its cache, so only what the whole device must
/// see goes past that.
fn set_cache_policy(
    instruction: &mut Instruction,
    inst: &Inst,
    scope: MemoryScope,
    target: Target,
) {
    let access = inst.access();
    let is_scalar = instruction.opcode().unit() == Unit::ScalarMemory;
    let is_atomic = instruction.opcode().is_atomic();
    let returns = !inst.defs().is_empty();
    let is_coherent = scope == MemoryScope::Device || access.contains(Access::VOLATILE);
    let streams = access.contains(Access::STREAMING) && !is_scalar;

    if target.has(Feature::CacheScopes) {
        let hint = match is_atomic {
            true => {
                TH_ATOMIC_RETURN * u8::from(returns) + TH_ATOMIC_NON_TEMPORAL * u8::from(streams)
            }
            false => TH_NON_TEMPORAL * u8::from(streams),
        };
        instruction.set(Modifier::Th, hint);
        instruction.set(Modifier::Scope, SCOPE_DEVICE * u8::from(is_coherent));
    } else if target.has(Feature::ScopeBits) && !is_scalar {
        // An atomic always reaches the device, and its `sc0` asks for the old value.
        instruction.set(Modifier::Sc0, is_atomic && returns);
        instruction.set(Modifier::Sc1, is_coherent && !is_atomic);
        instruction.set(Modifier::Nt, streams);
    } else {
        let needs_dlc = target.has(Feature::CoherentDlc) && returns && !is_atomic;
        let needs_write_through =
            instruction.opcode().is_subdword_store() && target.has(Quirk::SubdwordStore);
        instruction.set(
            Modifier::Glc,
            if is_atomic { returns } else { is_coherent || needs_write_through },
        );
        instruction.set(Modifier::Dlc, is_coherent && needs_dlc);
        instruction.set(Modifier::Slc, streams);
    }
}

pub(super) fn export(inst: &Inst, target: Target) -> Instruction {
    let export = inst.detail().export().unwrap_or_default();
    let flags_pairs = export.compressed && target.has(Feature::CompressedExports);
    let mut instruction = Instruction::new(Opcode::exp).arg(i32::from(export.target));
    for channel in 0..4 {
        // Before GFX11 a pair's register is named for both of its channels.
        let index = if flags_pairs { channel / 2 } else { channel };
        let source = inst.operands().get(index).and_then(|it| it.reg_range()).map(Register::from);
        let is_enabled = match export.compressed {
            true if flags_pairs => export.enable >> (2 * index) & 0b11 != 0,
            true => index < 2 && source.is_some(),
            false => export.enable >> index & 1 != 0,
        };
        instruction.push(if is_enabled {
            source.unwrap_or(Register::vgpr(0)).into()
        } else {
            Operand::Off
        });
    }
    instruction.set(Modifier::Compr, flags_pairs);
    instruction.set(Modifier::Vm, export.valid_mask && target.has(Feature::ValidMaskFlag));
    instruction.with(Modifier::Done, export.done)
}
