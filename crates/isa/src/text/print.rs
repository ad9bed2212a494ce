//! Prints an instruction.

use alloc::format;
use alloc::string::String;
use core::fmt;

use super::operands::integer_constant;
use super::{modifiers, symbolic};
use crate::dual::is_unwritten;
use crate::encoding::Encoding;
use crate::instruction::Instruction;
use crate::isa::Isa;
use crate::lines::{Lines, Padded};
use crate::modifier::Modifier;
use crate::operand::{Inline, Operand, Role, Type};
use crate::tables::schema::{Codec, SlotData, Style};
use crate::tables::{ROWS, Row};
use crate::target::{Feature, Generation};

const SPACE: Padded<4> = Padded::new(" ");
const COMMA: Padded<4> = Padded::new(", ");

impl Isa {
    /// The instruction in LLVM's syntax.
    pub fn display(self, instruction: &Instruction) -> impl fmt::Display + use<> {
        let mut text = String::new();
        self.print(instruction, &mut text);
        text
    }

    /// Appends an instruction in LLVM's syntax. One that the target cannot encode becomes a
    /// comment that says why.
    pub fn print(self, instruction: &Instruction, out: &mut String) {
        let is_ours = |row| ROWS[usize::from(row)].is_in(self.set);
        if !instruction.rows.is_some_and(|rows| rows.into_iter().all(is_ours)) {
            return match self.resolve(instruction) {
                Ok(resolved) => self.print(&resolved, out),
                Err(error) => out.push_str(&format!("; {error}")),
            };
        }
        let mut line = Lines::new();
        self.print_resolved(instruction, &mut line);
        line.drain_into(out);
    }

    #[inline]
    pub(super) fn print_resolved(self, instruction: &Instruction, line: &mut Lines) {
        let rows = instruction.rows.expect("the instruction is resolved");
        let row = |half: usize| &ROWS[usize::from(rows[half])];
        if let Some([x, y]) = &instruction.halves() {
            print_form(self, row(0), x, line);
            line.push_str(" :: ");
            print_form(self, row(1), y, line);
        } else {
            print_form(self, row(0), instruction, line);
        }
    }
}

fn print_form(isa: Isa, row: &Row, instruction: &Instruction, out: &mut Lines) {
    const ON_OPERANDS: u64 = Modifier::Neg.bit() | Modifier::Abs.bit() | Modifier::Sext.bit();
    let (layout, given) = (row.layout(), instruction.modifiers.given);
    out.push_padded(row.padded_spelling());
    out.push_padded(&layout.suffix);
    let mut separator = SPACE;
    for (slot, &operand) in layout.slots.iter().zip(&instruction.operands) {
        if layout.encoding == Encoding::Vopd && is_unwritten(slot) {
            continue;
        }
        out.push_padded(&separator);
        let is_export_target =
            (slot.role == Role::Immediate) & (layout.encoding == Encoding::Export);
        separator = if is_export_target { SPACE } else { COMMA };
        if given & ON_OPERANDS != 0
            && let Some(source) = slot.role.source_index()
        {
            print_source(isa, slot, instruction, operand, source, out);
        } else if let Operand::Register(register) = operand {
            register.print(out);
        } else {
            print_operand(isa, slot, instruction, operand, out);
        }
    }
    for field in layout.fields_among(given & !ON_OPERANDS) {
        modifiers::print(isa, layout, field, instruction, out);
    }
}

#[inline(never)]
fn print_source(
    isa: Isa,
    slot: &SlotData,
    instruction: &Instruction,
    operand: Operand,
    source: usize,
    out: &mut Lines,
) {
    let has = |modifier| instruction.modifier(modifier) >> source & 1 != 0;
    let (before, after) = match (has(Modifier::Neg), has(Modifier::Abs)) {
        (false, false) if has(Modifier::Sext) => ("sext(", ")"),
        (false, false) => return print_operand(isa, slot, instruction, operand, out),
        (false, true) => ("|", "|"),
        (true, true) => ("-|", "|"),
        // A minus sign would make another constant of it.
        (true, false) if operand.register().is_none() => ("neg(", ")"),
        (true, false) => ("-", ""),
    };
    out.push_str(before);
    print_operand(isa, slot, instruction, operand, out);
    out.push_str(after);
}

fn print_operand(
    isa: Isa,
    slot: &SlotData,
    instruction: &Instruction,
    operand: Operand,
    out: &mut Lines,
) {
    let ty = isa.source_type(slot);
    match (operand, slot.codec) {
        (Operand::Register(register), _) => register.print(out),
        (Operand::Inline(inline), _) => print_inline(inline, ty, out),
        (Operand::Literal(bits), Codec::Literal(style)) => match bits as i32 {
            small @ -16..=64 if style == Style::Mixed => out.push_decimal(small),
            _ => print_bits(bits, ty, out),
        },
        (Operand::Literal(bits), _) => {
            print_literal(isa, bits, ty, is_modified(slot, instruction), out)
        }
        (Operand::Immediate(value), Codec::Number(style)) => {
            symbolic::print(isa, style, value, out)
        }
        (Operand::Immediate(value), _) => out.push_decimal(value),
        (Operand::Attribute { index, channel }, _) => {
            out.push_str("attr");
            out.push_decimal(index);
            out.push_str([".x", ".y", ".z", ".w"][usize::from(channel)]);
        }
        (Operand::Addresses, _) => {
            for (index, register) in instruction.addresses().enumerate() {
                out.push_str(if index == 0 { "[" } else { ", " });
                register.print(out);
            }
            out.push(']');
        }
        (Operand::Off, _) if slot.role == Role::Soffset => {
            match instruction.modifier(Modifier::Offset) {
                0 if (Generation::Gfx10..Generation::Gfx12).contains(&isa.generation) => {
                    out.push_str("null")
                }
                offset if isa.target().has(Feature::ScalarLiteralOffset) => {
                    out.push_hex(offset as u32)
                }
                offset => out.push_hex(offset),
            }
        }
        (Operand::Off, _) => out.push_str("off"),
    }
}

fn print_inline(inline: Inline, ty: Type, out: &mut Lines) {
    match inline.as_integer() {
        Some(integer) => out.push_decimal(integer),
        // Written as a float, it would stand for the low half alone.
        None if ty == Type::F16Twice => out.push_hex(inline.bits(ty) as u32),
        None => out.push_str(inline.float_text(ty)),
    }
}

fn is_modified(slot: &SlotData, instruction: &Instruction) -> bool {
    let sources = instruction.modifier(Modifier::Neg) | instruction.modifier(Modifier::Abs);
    slot.role.source_index().is_some_and(|source| sources >> source & 1 != 0)
}

fn print_literal(isa: Isa, bits: u32, ty: Type, is_modified: bool, out: &mut Lines) {
    let value = if ty.bits() == 16 { (bits as i32).into() } else { bits.into() };
    let is_forced = integer_constant(isa, value, ty) != Some(Operand::Literal(bits));
    out.push_str(if is_forced { "lit(" } else { "" });
    match f64::from_bits(u64::from(bits) << 32) {
        // `llvm-mc` negates a double only if it is written as one.
        float if ty == Type::F64 && is_modified && float.is_finite() => {
            out.push_str(&format!("{float:?}"));
        }
        _ => print_bits(bits, ty, out),
    }
    out.push_str(if is_forced { ")" } else { "" });
}

fn print_bits(bits: u32, ty: Type, out: &mut Lines) {
    match bits as i32 {
        negative @ ..0 if ty.bits() == 16 => out.push_decimal(negative),
        _ => out.push_hex(bits),
    }
}
