//! Checks one operand against its slot, and places its bits.

use super::packer::Packer;
use crate::error::Problem;
use crate::form::Accepts;
use crate::instruction::Instruction;
use crate::isa::Isa;
use crate::modifier::Modifier;
use crate::numbering::{ANY_WIDTH, LITERAL};
use crate::operand::{Operand, Role, Type};
use crate::register::{FIRST_VGPR, Half, Register, RegisterFile};
use crate::shape::{address_shift, address_words_field, buffer_address_dwords};
use crate::tables::schema::{Codec, Layout, NO, SlotData, Style, accept};
use crate::target::Feature;

/// The registers in each of the vector and accumulator files.
const FILE_SIZE: u16 = 256;
/// The highest input that can be interpolated.
const LAST_ATTRIBUTE: u8 = 32;

// Inlined, the work of its rare cases would be hoisted to where every instruction pays for it.
#[inline(never)]
pub(super) fn place(
    isa: Isa,
    packer: &mut Packer,
    layout: &Layout,
    slot: &SlotData,
    instruction: &Instruction,
    index: usize,
) -> Result<(), Problem> {
    let operand = instruction.operands[index];
    let expect = |condition, what| if condition { Ok(()) } else { Err(Problem::Expected(what)) };
    match slot.codec {
        Codec::Register => value(isa, packer, slot, operand, isa.dwords(slot)),
        Codec::Vcc => {
            packer.scalars += 1;
            let name = if isa.vcc().count() == 2 { "vcc" } else { "vcc_lo" };
            expect(operand == isa.vcc().into(), name)
        }
        Codec::SdwaMask if operand == isa.vcc().into() => Ok(()),
        Codec::SdwaMask => value(isa, packer, slot, operand, isa.dwords(slot)),
        Codec::Absent => expect(operand == Operand::Off, "`off`"),
        Codec::Literal(_) => packer.add_literal(match operand {
            Operand::Literal(bits) => fitting(slot, bits)?,
            Operand::Immediate(bits) => fitting(slot, bits as u32)?,
            Operand::Inline(inline) => inline.bits(slot.ty) as u32,
            _ => return Err(Problem::Expected("a constant")),
        }),
        Codec::Number(style) => number(packer, slot, style, operand),
        Codec::Attribute(channel_shift) => match operand {
            Operand::Attribute { index: index @ ..=LAST_ATTRIBUTE, channel: channel @ ..4 } => {
                packer.put(slot.shift, index.into());
                packer.put(channel_shift, channel.into());
                Ok(())
            }
            _ => Err(Problem::Expected("an attribute, from attr0.x to attr32.w")),
        },
        Codec::Payload => {
            value(isa, packer, slot, operand, isa.payload_dwords(layout, slot, instruction))
        }
        Codec::BufferAddress => match buffer_address_dwords(instruction) {
            0 => expect(operand == Operand::Off, "`off`, as there is no `offen` or `idxen`"),
            dwords => value(isa, packer, slot, operand, dwords),
        },
        Codec::ImageAddress => image_address(isa, packer, slot, instruction, operand),
        Codec::Channel => channel(isa, packer, layout, instruction, index - 1),
    }
}

/// Registers or a constant.
#[inline]
pub(super) fn value(
    isa: Isa,
    packer: &mut Packer,
    slot: &SlotData,
    operand: Operand,
    dwords: u8,
) -> Result<(), Problem> {
    let code = match operand {
        Operand::Register(register) if register.is_vector() => {
            return vector(isa, packer, slot, register, dwords);
        }
        Operand::Register(register) => {
            packer.scalars += 1;
            scalar(isa, slot, register, dwords)?
        }
        Operand::Off if slot.role == Role::Soffset => {
            let zero = if slot.takes(accept::INLINE) { 0.into() } else { Register::NULL.into() };
            return value(isa, packer, slot, zero, dwords).map_err(|_| wrong_kind(slot));
        }
        Operand::Immediate(bits) if slot.takes(accept::INLINE) => {
            return value(isa, packer, slot, constant(isa, isa.source_type(slot), bits)?, dwords);
        }
        Operand::Inline(inline) if slot.takes(accept::INLINE) && isa.has_inline(inline) => {
            inline.0.into()
        }
        Operand::Literal(bits) if slot.takes(accept::LITERAL) => {
            packer.add_literal(fitting(slot, bits)?)?;
            LITERAL
        }
        _ => return Err(wrong_kind(slot)),
    };
    if code >> slot.scale >> slot.width != 0 || code & ((1 << slot.scale) - 1) != 0 {
        return Err(wrong_kind(slot));
    }
    packer.put(slot.shift, u32::from(code >> slot.scale));
    if slot.scalar_bit != NO {
        packer.put(slot.scalar_bit, 1);
    }
    Ok(())
}

/// A 16-bit source's literal has no more bits, though some may have their sign extended.
#[inline]
fn fitting(slot: &SlotData, bits: u32) -> Result<u32, Problem> {
    let is_signed = slot.ty == Type::I16 || slot.codec != Codec::Register;
    let lowest = if is_signed { i16::MIN.into() } else { 0 };
    if slot.ty.bits() == 16 && !(lowest..=u16::MAX.into()).contains(&(bits as i32)) {
        return Err(Problem::Range(lowest.into(), u16::MAX.into()));
    }
    Ok(bits)
}

/// The inline constant or the literal that a source reads as `bits`.
#[inline]
fn constant(isa: Isa, ty: Type, bits: i32) -> Result<Operand, Problem> {
    if ty.bits() == 16 && !(i16::MIN.into()..=u16::MAX.into()).contains(&bits) {
        return Err(Problem::Range(i16::MIN.into(), u16::MAX.into()));
    }
    match (isa.inline(bits as u64, ty), ty) {
        (Some(inline), _) => Ok(inline.into()),
        // Whether such a literal's sign is extended depends on the operation.
        (None, Type::I64) if bits < 0 => Err(Problem::Range(-16, i32::MAX.into())),
        (None, Type::F64) => {
            Err(Problem::Expected("an inline constant, or the high word as a literal"))
        }
        (None, _) => {
            Ok(Operand::Literal(bits as u32 & (u32::MAX >> 32u32.saturating_sub(ty.bits()))))
        }
    }
}

#[inline]
fn scalar(isa: Isa, slot: &SlotData, register: Register, dwords: u8) -> Result<u16, Problem> {
    let (code, class) = isa.hardware_code(register).ok_or(Problem::NoSuchRegister(register))?;
    let alignment = if dwords > 2 { 4 } else { dwords };
    if !slot.takes(class) || register.half().is_some() {
        Err(wrong_kind(slot))
    } else if class & ANY_WIDTH != 0 && register.count() == 1 {
        Ok(code)
    } else if register.count() != dwords || class & ANY_WIDTH != 0 {
        Err(Problem::Width(dwords))
    } else if code & u16::from(alignment - 1) != 0 {
        Err(Problem::Alignment(alignment))
    } else {
        Ok(code)
    }
}

#[inline]
fn vector(
    isa: Isa,
    packer: &mut Packer,
    slot: &SlotData,
    register: Register,
    dwords: u8,
) -> Result<(), Problem> {
    let is_accumulator = register.file() == RegisterFile::Accumulator;
    if !slot.takes(if is_accumulator { accept::AGPR } else { accept::VGPR }) {
        return Err(wrong_kind(slot));
    }
    check_tuple(isa, register, dwords)?;
    if slot.takes(accept::HALF) {
        if slot.half_bit == slot.shift + 7 && register.index() >= 128 {
            return Err(Problem::Expected("one of the first 128 vector registers"));
        }
        if let Some(half) = register.half() {
            packer.decide(slot.half_bit, half == Half::High);
        }
    } else if register.half().is_some() {
        return Err(Problem::Expected("a whole register"));
    }
    packer.decide(slot.accumulator_bit, is_accumulator);
    let file = if slot.width > 8 { FIRST_VGPR } else { 0 };
    packer.put(slot.shift, u32::from(file) | u32::from(register.index()));
    Ok(())
}

#[inline]
fn check_tuple(isa: Isa, register: Register, dwords: u8) -> Result<(), Problem> {
    if register.count() != dwords {
        Err(Problem::Width(dwords))
    } else if u16::from(register.index()) + u16::from(dwords) > FILE_SIZE
        || register.code() >= 3 * FILE_SIZE
    {
        Err(Problem::NoSuchRegister(register))
    } else if dwords > 1 && register.index() & 1 != 0 && isa.target().has(Feature::AlignedTuples) {
        Err(Problem::Alignment(2))
    } else {
        Ok(())
    }
}

fn number(
    packer: &mut Packer,
    slot: &SlotData,
    style: Style,
    operand: Operand,
) -> Result<(), Problem> {
    let value = match operand {
        Operand::Immediate(value) => Some(value),
        Operand::Inline(inline) => inline.as_integer(),
        _ => None,
    };
    let value = i64::from(value.ok_or(Problem::Expected("a number"))?);
    let size = 1 << slot.width;
    let (lowest, highest) = match style {
        Style::Branch | Style::SignedHex => (-size / 2, size / 2 - 1),
        Style::Hex | Style::Mixed | Style::Waitcnt | Style::DepCtr | Style::Version
            if slot.width == 16 =>
        {
            (-size / 2, size - 1)
        }
        Style::Parameter => (0, 2),
        Style::IndexMode => (0, 15),
        _ => (0, size - 1),
    };
    if !(lowest..=highest).contains(&value) {
        return Err(Problem::Range(lowest, highest));
    }
    packer.put(slot.shift, (value & (size - 1)) as u32);
    Ok(())
}

fn image_address(
    isa: Isa,
    packer: &mut Packer,
    slot: &SlotData,
    instruction: &Instruction,
    operand: Operand,
) -> Result<(), Problem> {
    let is_always_nsa = isa.target().has(Feature::OnlyNsa);
    match (operand, isa.image_address_dwords(instruction)) {
        (Operand::Addresses, _) if instruction.address_count == 1 => {
            let only = instruction.addresses().next().expect("there is one address");
            image_address(isa, packer, slot, instruction, only.into())
        }
        (Operand::Addresses, _) => nsa_address(isa, packer, instruction, instruction.addresses()),
        (Operand::Register(tuple), Some(dwords @ 2..)) if is_always_nsa && tuple.is_vector() => {
            check_tuple(isa, tuple, dwords)?;
            let parts = isa.address_parts(instruction).expect("GFX12 encodes any address as NSA");
            let pieces = parts.widths[..parts.count].iter().scan(tuple.code(), |code, &width| {
                *code += u16::from(width);
                Some(Register::from_code(*code - u16::from(width), width))
            });
            nsa_address(isa, packer, instruction, pieces)
        }
        // Older code rounds these lengths up.
        (Operand::Register(tuple), Some(5..8)) if tuple.count() == 8 => {
            value(isa, packer, slot, operand, 8)
        }
        (_, Some(dwords)) => value(isa, packer, slot, operand, dwords),
        (_, None) => {
            let dwords = operand.register().map_or(0, Register::count).max(isa.dwords(slot));
            value(isa, packer, slot, operand, dwords)
        }
    }
}

fn nsa_address(
    isa: Isa,
    packer: &mut Packer,
    instruction: &Instruction,
    addresses: impl Iterator<Item = Register>,
) -> Result<(), Problem> {
    let parts =
        isa.address_parts(instruction).ok_or(Problem::Expected("one tuple of registers"))?;
    let mut count = 0;
    for (part, register) in addresses.enumerate() {
        let width = *parts.widths[..parts.count].get(part).unwrap_or(&0);
        if register.count() != width || width == 0 || register.file() != RegisterFile::Vector {
            return Err(Problem::AddressParts(parts.count as u8, parts.widths[parts.count - 1]));
        }
        check_tuple(isa, register, width)?;
        packer.put(address_shift(isa, part), register.index().into());
        count += 1;
    }
    if count != parts.count || usize::from(instruction.address_count) > count {
        return Err(Problem::AddressParts(parts.count as u8, parts.widths[parts.count - 1]));
    }
    if let (shift, 1..) = address_words_field(isa) {
        let words = (count - 1).div_ceil(4);
        packer.put(shift, words as u32);
        packer.count += words as u8;
    }
    Ok(())
}

/// A compressed export names each of its two registers twice.
fn channel(
    isa: Isa,
    packer: &mut Packer,
    layout: &Layout,
    instruction: &Instruction,
    channel: usize,
) -> Result<(), Problem> {
    let channels = &instruction.operands[1..];
    let is_compressed = instruction.has(Modifier::Compr);
    if is_compressed && channels[channel] != channels[channel & !1] {
        return Err(Problem::Expected("the same as the one before, as the export is compressed"));
    }
    if channels[channel] == Operand::Off {
        return Ok(());
    }
    packer.put(channel as u8, 1);
    value(
        isa,
        packer,
        &layout.slots[1 + (channel >> u8::from(is_compressed))],
        channels[channel],
        1,
    )
}

#[cold]
fn wrong_kind(slot: &SlotData) -> Problem {
    Problem::Kind(Accepts::from_bits_truncate(slot.accepts))
}
