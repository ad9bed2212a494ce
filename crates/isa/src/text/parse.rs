//! Reads one instruction.
//!
//! The operation's forms say what kind of operand comes next, and so how a number is to be read.
//! Whether the result is valid is left to the encoder, whose error is pointed at the text.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::ops::Range;

use super::cursor::{Cursor, Parsed};
use super::error::ParseError;
use super::operands::{constant, register, simple_register};
use super::{modifiers, symbolic};
use crate::encoding::Encoding;
use crate::error::{EncodeError, Problem};
use crate::instruction::{Instruction, MAX_OPERANDS};
use crate::isa::Isa;
use crate::modifier::Modifier;
use crate::operand::{Operand, Role};
use crate::tables::schema::{Codec, Layout, SlotData, Style, accept};
use crate::tables::{Opcode, ROWS, spelled};
use crate::target::{Feature, Target};

/// Names that `llvm-mc` reads as another where a target has no such operation, but never prints.
const ALIASES: [(&str, &str); 10] = [
    ("v_mul_lo_i32", "v_mul_lo_u32"),
    ("v_dot4_i32_i8", "v_dot4_i32_iu8"),
    ("v_dot8_i32_i4", "v_dot8_i32_iu4"),
    ("v_mfma_f32_4x4x4bf16", "v_mfma_f32_4x4x4_16b_bf16"),
    ("v_mfma_f32_16x16x4bf16", "v_mfma_f32_16x16x4_4b_bf16"),
    ("v_mfma_f32_16x16x16bf16", "v_mfma_f32_16x16x16_bf16"),
    ("v_mfma_f32_16x16x8xf32", "v_mfma_f32_16x16x8_xf32"),
    ("v_mfma_f32_32x32x4bf16", "v_mfma_f32_32x32x4_2b_bf16"),
    ("v_mfma_f32_32x32x8bf16", "v_mfma_f32_32x32x8_bf16"),
    ("v_mfma_f32_32x32x4xf32", "v_mfma_f32_32x32x4_xf32"),
];

impl Isa {
    /// Reads one instruction, in LLVM's syntax and any letter case, and resolves it.
    /// [`assemble`](Self::assemble) takes whole programs, with labels and comments.
    pub fn parse(self, text: &str) -> Result<Instruction, ParseError> {
        let line = text.to_ascii_lowercase();
        let statement = Statement::parse(self, &mut Cursor::new(&line))?;
        if let Some(label) = statement.label {
            let error = ParseError::new(label, "a label has no meaning in a single instruction");
            return Err(error.suggesting("give the distance in words, or assemble a program"));
        }
        self.resolve(&statement.instruction).map_err(|error| statement.diagnose(self, error))
    }
}

/// An instruction, and where its parts stand in the line.
pub(super) struct Statement {
    pub instruction: Instruction,
    /// The label that a branch names. Its operand is zero meanwhile.
    pub label: Option<Range<usize>>,
    mnemonic: Range<usize>,
    operands: [(usize, usize); MAX_OPERANDS],
    modifiers: Range<usize>,
}

impl Statement {
    /// Reads the rest of a line.
    #[inline]
    pub(super) fn parse(isa: Isa, cursor: &mut Cursor) -> Parsed<Self> {
        let mut first = Self::parse_single(isa, cursor)?;
        if cursor.eat("::") {
            let second = Self::parse_single(isa, cursor)?;
            let places = first.operands.iter_mut().skip(first.instruction.operand_count.into());
            places.zip(second.operands).for_each(|(place, span)| *place = span);
            first.instruction = Instruction::dual(&first.instruction, &second.instruction);
        } else if first.instruction.encoding == Some(Encoding::Vopd) {
            let error = cursor.expected("`::` and the second half of the dual instruction");
            return Err(error.suggesting("leave out `dual_` to issue it alone"));
        }
        match cursor.is_done() {
            true => Ok(first),
            false => Err(cursor.expected("the end of the line").suggesting("only two can be dual")),
        }
    }

    fn parse_single(isa: Isa, cursor: &mut Cursor) -> Parsed<Self> {
        let (before, word) = (*cursor, cursor.word());
        let suffix = suffix(word);
        let name = &word[..word.len() - suffix.len()];
        let alias = || isa.opcode(ALIASES.iter().find(|alias| alias.0 == name)?.1);
        let opcode = isa.opcode(name).or_else(alias);
        let opcode = opcode.ok_or_else(|| unknown_mnemonic(isa, before, name))?;
        let mut statement = Self {
            instruction: Instruction::new(opcode),
            label: None,
            mnemonic: cursor.since(before.position),
            operands: [(0, 0); MAX_OPERANDS],
            modifiers: 0..0,
        };
        let parsed = statement.parse_operands(isa, cursor);
        let parsed = parsed.and_then(|()| statement.parse_modifiers(isa, cursor));
        parsed.map_err(|error| error.or_suggesting(|| usage(isa, opcode)))?;
        let instruction = &mut statement.instruction;
        instruction.encoding = if name.starts_with("v_dual_") {
            Some(Encoding::Vopd)
        } else {
            encoding(isa, instruction, suffix)
        };
        Ok(statement)
    }

    fn parse_modifiers(&mut self, isa: Isa, cursor: &mut Cursor) -> Parsed<()> {
        let (start, instruction) = (cursor.position, &mut self.instruction);
        while !cursor.is_done() && !cursor.at("::") {
            let modifier = modifiers::parse(isa, cursor, instruction)?;
            // GFX9 tells a scalar offset with a zero added from one with nothing added.
            if modifier == Modifier::Offset && instruction.opcode.unit().is_scalar() {
                instruction.modifiers.given |= modifier.bit();
            }
            cursor.eat(",");
        }
        self.modifiers = cursor.since(start);
        Ok(())
    }

    fn parse_operands(&mut self, isa: Isa, cursor: &mut Cursor) -> Parsed<()> {
        let opcode = self.instruction.opcode;
        let layouts = isa.rows(opcode).map(|row| row.layout());
        let shortest = layouts.clone().next().expect("the target has the operation");
        let count = count_operands(*cursor, shortest);
        let is_implied = |slot: &SlotData| {
            slot.codec == Codec::Vcc || slot.codec == Codec::Absent && slot.role == Role::Soffset
        };
        let written =
            |layout: &Layout| layout.slots.iter().filter(|slot| !is_implied(slot)).count();
        // An operand that can only be `vcc` may be left out, and so may a scalar load's offset.
        let (layout, fills_in) = match layouts.clone().find(|layout| layout.slots.len() == count) {
            Some(layout) => (layout, false),
            None => (shortest, written(shortest) == count),
        };
        let mut needs_comma = false;
        for (index, slot) in layout.slots.iter().enumerate() {
            if fills_in && is_implied(slot) {
                self.instruction.push(if slot.codec == Codec::Vcc {
                    isa.vcc().into()
                } else {
                    Operand::Off
                });
                continue;
            }
            if cursor.is_done() || !cursor.eat(",") && needs_comma {
                return Err(cursor
                    .expected(if cursor.is_done() { "one more operand" } else { "`,`" })
                    .suggesting(usage(isa, opcode)));
            }
            let start = cursor.position;
            self.parse_operand(isa, slot, cursor)?;
            self.operands[index] = (start, cursor.since(start).end);
            needs_comma = slot.codec != Codec::Number(Style::Target);
        }
        let has_comma = cursor.eat(",");
        if has_comma && count > layout.slots.len() {
            return Err(cursor.expected("no more operands").suggesting(usage(isa, opcode)));
        }
        Ok(())
    }

    fn parse_operand(&mut self, isa: Isa, slot: &SlotData, cursor: &mut Cursor) -> Parsed<()> {
        let start = cursor.position;
        let operand = match slot.codec {
            Codec::Number(Style::Branch)
                if !cursor.at_number() && !cursor.next_word().is_empty() =>
            {
                cursor.word();
                self.label = Some(cursor.since(start));
                0.into()
            }
            Codec::Number(style) => symbolic::parse(isa, style, cursor)?,
            Codec::Literal(_) => constant(isa, cursor, slot.ty, true)?,
            Codec::Attribute(_) => attribute(cursor)?,
            Codec::Absent if slot.role == Role::Soffset && cursor.at_number() => {
                let is_wide = isa.target().has(Feature::ScalarLiteralOffset);
                let offset = if is_wide { cursor.bits()? } else { cursor.signed()? };
                self.instruction.set(Modifier::Offset, offset);
                Operand::Off
            }
            Codec::ImageAddress if cursor.eat("[") => {
                let mut addresses = Vec::from([register(cursor)?]);
                while cursor.eat(",") {
                    addresses.push(register(cursor)?);
                }
                self.instruction.push_addresses(addresses);
                return cursor.expect("]");
            }
            _ => self.parse_source(isa, slot, cursor)?,
        };
        self.instruction.push(operand);
        Ok(())
    }

    /// A register or a constant, with its negation, absolute value or sign extension.
    fn parse_source(&mut self, isa: Isa, slot: &SlotData, cursor: &mut Cursor) -> Parsed<Operand> {
        if let Some(register) = simple_register(cursor) {
            return Ok(register.into());
        }
        let before = *cursor;
        let mut closers = [""; 3];
        if matches!(cursor.peek(), Some(b'-' | b'|' | b'n' | b'a' | b's')) {
            let openers: [(Modifier, &str, &str); 3] = [
                (Modifier::Sext, "sext", ""),
                (Modifier::Neg, "neg", "-"),
                (Modifier::Abs, "abs", "|"),
            ];
            for (closer, (modifier, call, sign)) in closers.iter_mut().zip(openers) {
                if cursor.eat_call(call) {
                    *closer = ")";
                } else if !sign.is_empty() && !cursor.at_number() && cursor.eat(sign) {
                    *closer = if sign == "|" { sign } else { "" };
                } else {
                    continue;
                }
                let source = slot
                    .role
                    .source_index()
                    .ok_or_else(|| before.expected("an operand without modifiers"))?;
                self.instruction.set(modifier, self.instruction.modifier(modifier) | 1 << source);
            }
        }
        let operand = if cursor.at_number() {
            constant(isa, cursor, isa.source_type(slot), false)?
        } else if cursor.peek() == Some(b'l') && cursor.eat_call("lit") {
            let literal = constant(isa, cursor, isa.source_type(slot), true)?;
            cursor.expect(")").map(|()| literal)?
        } else if cursor.at("off") && cursor.next_word() == "off" && slot.role != Role::Soffset {
            cursor.word();
            Operand::Off
        } else {
            register(cursor)?.into()
        };
        for closer in closers.iter().rev().filter(|closer| !closer.is_empty()) {
            cursor.expect(closer)?;
        }
        Ok(operand)
    }

    /// Points the encoder's error at the text.
    #[cold]
    pub(super) fn diagnose(&self, isa: Isa, error: EncodeError) -> ParseError {
        use Problem::*;
        let (problem, operand) = (error.problem(), error.operand());
        let span = match (operand.and_then(|index| self.operands.get(index)), problem) {
            (Some(&(start, end)), _) => start..end,
            (_, UnknownModifier(_) | ModifierRange(..) | ModifierValue(_)) => {
                self.modifiers.clone()
            }
            _ => 0..0,
        };
        let span = if span.is_empty() { self.mnemonic.clone() } else { span };
        let subject = operand.map_or(String::new(), |index| format!("operand {} ", index + 1));
        let unpinned = Instruction { encoding: None, ..self.instruction };
        let suggestion = match problem {
            _ if isa.encode(&unpinned).is_ok() => {
                "leave out the mnemonic's suffix, as another encoding fits".to_string()
            }
            ConstantBus(_) | SecondLiteral => {
                "move one of the values into a register first".to_string()
            }
            _ => usage(isa, self.instruction.opcode),
        };
        ParseError::new(span, format!("{subject}{problem}")).suggesting(suggestion)
    }
}

/// How many operands a line has: one more than its commas outside brackets.
fn count_operands(cursor: Cursor, layout: &Layout) -> usize {
    match (layout.encoding, cursor.is_done()) {
        (_, true) => 0,
        (Encoding::Sopp, _) => 1,
        (Encoding::Export, _) => layout.slots.len(),
        _ if layout.slots.is_empty() => 0,
        _ => 1 + cursor.outer_commas(),
    }
}

fn attribute(cursor: &mut Cursor) -> Parsed<Operand> {
    let (before, word) = (*cursor, cursor.word());
    let parts = word.strip_prefix("attr").and_then(|rest| rest.split_once('.'));
    let operand = parts.and_then(|(index, channel)| {
        let channel = ["x", "y", "z", "w"].iter().position(|&name| name == channel)? as u8;
        Some(Operand::Attribute { index: index.parse().ok()?, channel })
    });
    operand.ok_or_else(|| {
        before.expected("an attribute").suggesting("attributes are written like attr0.x")
    })
}

#[inline]
fn suffix(mnemonic: &str) -> &'static str {
    match mnemonic.as_bytes() {
        [.., b'_', b'e', b'3', b'2'] => "_e32",
        [.., b'_', b'e', b'6', b'4'] => "_e64",
        [.., b'p'] if mnemonic.ends_with("_e64_dpp") => "_e64_dpp",
        [.., b'p'] if mnemonic.ends_with("_dpp") => "_dpp",
        [.., b'a'] if mnemonic.ends_with("_sdwa") => "_sdwa",
        _ => "",
    }
}

/// The encoding that a suffix asks for.
fn encoding(isa: Isa, instruction: &Instruction, suffix: &str) -> Option<Encoding> {
    use Encoding::*;
    let choices: &[Encoding] = match suffix {
        "_e32" => &[Vop2, Vop1, Vopc, Vintrp],
        "_sdwa" => &[Sdwa],
        "_e64" | "_e64_dpp" if instruction.has(Modifier::Dpp8) => &[Vop3Dpp8],
        "_e64" if !instruction.has(Modifier::DppControl) => &[Vop3, Vop3p],
        "_e64" | "_e64_dpp" => &[Vop3Dpp],
        "_dpp" if instruction.has(Modifier::Dpp8) => &[Dpp8, Vop3Dpp8],
        "_dpp" => &[Dpp, Vop3Dpp],
        _ => return None,
    };
    let mut existing = isa.rows(instruction.opcode).map(|row| row.layout().encoding);
    Some(existing.find(|encoding| choices.contains(encoding)).unwrap_or(choices[0]))
}

#[cold]
fn unknown_mnemonic(isa: Isa, cursor: Cursor, name: &str) -> ParseError {
    if name.is_empty() {
        return cursor.expected("an instruction").suggesting("comments start with `;` or `//`");
    }
    let span = cursor.position..cursor.position + name.len();
    let error = ParseError::new(span, format!("{} has no such instruction", isa.target()));
    let owner = spelled(name).and_then(|[opcode, _]| {
        Target::all().find(|&target| Isa::new(target, isa.wave()).has(opcode))
    });
    if let Some(owner) = owner {
        return error.suggesting(format!("other targets have it, such as {owner}"));
    }
    let mut spellings: Vec<_> =
        ROWS.iter().filter(|row| row.is_in(isa.set)).map(|row| row.spelling()).collect();
    spellings.dedup();
    error.suggesting("mnemonics start like s_, v_, ds_ or buffer_").or_nearest(name, spellings)
}

/// An example of how an operation is written.
#[cold]
fn usage(isa: Isa, opcode: Opcode) -> String {
    let row = isa.rows(opcode).next().expect("the target has the operation");
    let operands = row.layout().slots.iter().map(|slot| {
        let file = if slot.takes(accept::VGPR) {
            "v"
        } else if slot.takes(accept::AGPR) {
            "a"
        } else {
            "s"
        };
        match (slot.codec, isa.dwords(slot)) {
            (Codec::Vcc, _) => isa.vcc().to_string(),
            (Codec::Absent, _) if slot.role == Role::Soffset => "offset".into(),
            (Codec::Absent | Codec::BufferAddress, _) => "off".into(),
            (Codec::Number(Style::Branch), _) => "label".into(),
            (Codec::Number(Style::Target), _) => "target".into(),
            (Codec::Number(Style::Waitcnt), _) => "vmcnt(N) lgkmcnt(N)".into(),
            (Codec::Number(Style::DepCtr), _) => "depctr_va_vdst(N)".into(),
            (Codec::Number(Style::DelayAlu), _) => "instid0(VALU_DEP_1)".into(),
            (Codec::Number(Style::HwReg), _) => "hwreg(HW_REG_MODE, offset, size)".into(),
            (Codec::Number(Style::Message), _) => "sendmsg(MSG_INTERRUPT)".into(),
            (Codec::Number(_) | Codec::Literal(_), _) => "number".into(),
            (Codec::Attribute(_), _) => "attrN.x".into(),
            (_, 1) => format!("{file}N"),
            (_, dwords) => format!("{file}[N:N+{}]", dwords - 1),
        }
    });
    let text = format!("{} {}", row.spelling(), operands.collect::<Vec<_>>().join(", "));
    format!("it is written like `{}`", text.trim_end())
}
