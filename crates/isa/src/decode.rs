//! Turns machine code into instructions.
//!
//! The decoder leaves validation to the encoder: for each form with the right opcode number it
//! reads every field, and keeps the result only if that encodes to the very same words. So reserved
//! bits, registers that do not exist and all other rules need no second set of checks, and
//! `encode(decode(x)) == x` holds by construction.

use crate::dual;
use crate::encoding::Encoding;
use crate::error::{DecodeError, EncodeError, Problem};
use crate::instruction::Instruction;
use crate::isa::Isa;
use crate::modifier::Modifier;
use crate::numbering::LITERAL;
use crate::operand::{Inline, Operand, Role};
use crate::register::{FIRST_AGPR, FIRST_VGPR, Half, Register};
use crate::shape::{address_shift, address_words_field, buffer_address_dwords};
use crate::tables::schema::{
    Codec, Field, Layout, NO, Place, SlotData, Style, TRUTH_TABLE, accept,
};
use crate::tables::{Opcode, ROWS, rows_matching};
use crate::target::Feature;

impl Isa {
    /// The instruction at the start of `words`, and how many words it takes.
    #[inline]
    pub fn decode(self, words: &[u32]) -> Result<(Instruction, usize), DecodeError> {
        let mut instruction = Instruction::new(Opcode::s_nop);
        self.decode_into(words, &mut instruction).map(|length| (instruction, length))
    }

    /// Decodes in place, as an instruction is slow to copy. It must be blank to begin with.
    pub(crate) fn decode_into(
        self,
        words: &[u32],
        instruction: &mut Instruction,
    ) -> Result<usize, DecodeError> {
        let reader = Reader::new(self, words);
        for index in reader.candidates() {
            let row = &ROWS[usize::from(index)];
            let layout = row.layout();
            if layout.fixed & !reader.bits() != 0 {
                continue;
            }
            let read = match layout.encoding {
                Encoding::Vopd => reader.dual().map(|both| *instruction = both),
                _ => reader.form(index, instruction),
            };
            if read.is_some()
                && let Some(length) = self.encodes_to(row, instruction, &reader.words)
            {
                return if length <= words.len() {
                    Ok(length)
                } else {
                    Err(DecodeError::Truncated)
                };
            }
            *instruction = Instruction::new(Opcode::s_nop);
        }
        Err(reader.fault(words.len()))
    }

    /// The instruction as [`decode`](Self::decode) would read it from its machine code.
    pub fn resolve(self, instruction: &Instruction) -> Result<Instruction, EncodeError> {
        let decoded = self.decode(&self.encode(instruction)?);
        decoded.map(|(resolved, _)| resolved).map_err(|_| EncodeError {
            target: self.target(),
            opcode: instruction.opcode,
            operand: None,
            problem: Problem::Rule("the operands make the bits of another form"),
        })
    }
}

/// The words at the start of the code, filled up with zeros.
struct Reader {
    isa: Isa,
    words: [u32; 5],
}

impl Reader {
    #[inline]
    fn new(isa: Isa, code: &[u32]) -> Self {
        let filled = || core::array::from_fn(|index| code.get(index).copied().unwrap_or(0));
        Self { isa, words: code.first_chunk().copied().unwrap_or_else(filled) }
    }

    /// Why no form fits, where the code had so many words.
    #[cold]
    fn fault(&self, length: usize) -> DecodeError {
        let rows = || self.candidates().map(|index| &ROWS[usize::from(index)]);
        let is_cut = |layout: &Layout| {
            usize::from(layout.words) > length && layout.fixed as u32 & !self.words[0] == 0
        };
        match rows().next() {
            _ if length == 0 || rows().any(|row| is_cut(row.layout())) => DecodeError::Truncated,
            Some(row) => DecodeError::Malformed(row.opcode()),
            None => DecodeError::UnknownOpcode(self.words[0]),
        }
    }

    #[inline]
    fn bits(&self) -> u128 {
        self.words[..3].iter().rfold(0, |bits, &word| bits << 32 | u128::from(word))
    }

    #[inline]
    fn get(&self, shift: u8, width: u8) -> u32 {
        self.words[usize::from(shift / 32)] >> (shift % 32) & (u32::MAX >> (32 - width))
    }

    #[inline]
    fn get_signed(&self, shift: u8, width: u8) -> i32 {
        (self.get(shift, width) as i32) << (32 - width) >> (32 - width)
    }

    #[inline]
    fn is_set(&self, position: u8) -> bool {
        position != NO && self.get(position, 1) != 0
    }

    #[inline(always)]
    fn candidates(&self) -> impl Iterator<Item = u16> {
        rows_matching(self.isa.set, self.bits() as u64)
    }

    #[inline(always)]
    fn form(&self, index: u16, instruction: &mut Instruction) -> Option<()> {
        let row = &ROWS[usize::from(index)];
        let (layout, bits) = (row.layout(), self.bits());
        instruction.opcode = row.opcode();
        // Modifiers come first, as they decide how wide some operands are.
        if bits & layout.field_bits != 0 || layout.always_present != 0 {
            for field in
                layout.fields.iter().filter(|it| bits & it.bits != 0 || it.is_always_present)
            {
                instruction.modifiers.set(field.modifier, self.modifier(field));
            }
        }
        for (index, slot) in layout.slots.iter().enumerate() {
            instruction.operands[index] = match self.plain_vgpr(slot) {
                Some(register) => register.into(),
                None if slot.codec == Codec::Register => {
                    self.value(layout, slot, self.isa.dwords(slot))?
                }
                None => self.operand(layout, slot, instruction)?,
            };
            instruction.roles[index] = Some(slot.role);
        }
        // GFX9 tells a scalar offset with a zero added from one with nothing added.
        if layout.encoding == Encoding::Smem
            && instruction.operand(Role::Soffset).is_some_and(|offset| offset != Operand::Off)
        {
            instruction.modifiers.given |= layout.modifiers & Modifier::Offset.bit();
        }
        instruction.operand_count = layout.slots.len() as u8;
        instruction.encoding = Some(layout.encoding);
        instruction.rows = Some([index; 2]);
        Some(())
    }

    /// The commonest operand by far.
    #[inline]
    fn plain_vgpr(&self, slot: &SlotData) -> Option<Register> {
        let code = slot.is_plain.then(|| self.get(slot.shift, slot.width))?;
        (slot.width == 8 || code >= FIRST_VGPR.into()).then_some(Register::vgpr(code as u8))
    }

    #[inline(never)]
    fn dual(&self) -> Option<Instruction> {
        let [x, y] = dual::split(self.bits() as u64).map(|bits| {
            let half =
                Reader { words: [bits as u32, (bits >> 32) as u32, self.words[2], 0, 0], ..*self };
            let mut instruction = Instruction::new(Opcode::s_nop);
            half.form(half.candidates().next()?, &mut instruction).map(|()| instruction)
        });
        let (x, y) = (x?, y?);
        let mut both = Instruction::dual(&x, &y);
        for (place, role) in both.roles[x.operand_count.into()..].iter_mut().zip(y.roles) {
            *place = role;
        }
        both.rows = Some([x.rows?[0], y.rows?[0]]);
        Some(both)
    }

    #[inline]
    fn modifier(&self, field: &Field) -> i32 {
        match field.place {
            Place::Unsigned(shift, width) => self.get(shift, width) as i32,
            Place::Signed(shift, width) => self.get_signed(shift, width),
            Place::Scattered(positions, _) => self.gather(&positions),
            Place::TruthTable => self.gather(&TRUTH_TABLE),
            Place::OneOfTwo(shift) => self.get(shift + 1, 1) as i32,
            Place::Required => 1,
        }
    }

    #[inline]
    fn gather(&self, positions: &[u8]) -> i32 {
        positions.iter().rfold(0, |value, &position| value << 1 | i32::from(self.is_set(position)))
    }

    // Inlined, the work of its rare cases would be hoisted to where every instruction pays for it.
    #[inline(never)]
    fn operand(
        &self,
        layout: &Layout,
        slot: &SlotData,
        instruction: &mut Instruction,
    ) -> Option<Operand> {
        let (isa, shift, width) = (self.isa, slot.shift, slot.width);
        let value = |dwords| self.value(layout, slot, dwords);
        Some(match slot.codec {
            Codec::Register => value(isa.dwords(slot))?,
            Codec::SdwaMask if self.is_set(slot.scalar_bit) => value(isa.dwords(slot))?,
            Codec::Vcc | Codec::SdwaMask => isa.vcc().into(),
            Codec::Absent => Operand::Off,
            Codec::Literal(_) => Operand::Literal(self.words[usize::from(layout.words)]),
            Codec::Number(Style::Branch | Style::SignedHex) => self.get_signed(shift, width).into(),
            Codec::Number(_) => self.get(shift, width).into(),
            Codec::Attribute(channel) => Operand::Attribute {
                index: self.get(shift, width) as u8,
                channel: self.get(channel, 2) as u8,
            },
            Codec::Payload => value(isa.payload_dwords(layout, slot, instruction))?,
            Codec::BufferAddress => match buffer_address_dwords(instruction) {
                0 => Operand::Off,
                dwords => value(dwords)?,
            },
            Codec::ImageAddress if self.nsa_address(instruction) => Operand::Addresses,
            Codec::ImageAddress => {
                value(isa.image_address_dwords(instruction).unwrap_or(isa.dwords(slot)))?
            }
            Codec::Channel => {
                let channel = slot.role.source_index()?;
                let source =
                    &layout.slots[1 + (channel >> u8::from(instruction.has(Modifier::Compr)))];
                if self.is_set(channel as u8) {
                    self.value(layout, source, 1)?
                } else {
                    Operand::Off
                }
            }
        })
    }

    /// Registers or a constant.
    #[inline(always)]
    fn value(&self, layout: &Layout, slot: &SlotData, dwords: u8) -> Option<Operand> {
        let code = (self.get(slot.shift, slot.width) as u16) << slot.scale;
        let is_vector = match slot.width {
            9 if slot.scale == 0 => code >= FIRST_VGPR,
            _ => slot.takes(accept::VGPR | accept::AGPR) && !self.is_set(slot.scalar_bit),
        };
        if is_vector {
            let is_accumulator = self.is_set(slot.accumulator_bit) || !slot.takes(accept::VGPR);
            let file = if is_accumulator { FIRST_AGPR } else { FIRST_VGPR };
            let index = code & if slot.half_bit == slot.shift + 7 { 0x7f } else { 0xff };
            let register = Register::from_code(file + index, dwords);
            let half = if self.is_set(slot.half_bit) { Half::High } else { Half::Low };
            Some(if slot.takes(accept::HALF) { register.with_half(half) } else { register }.into())
        } else if code == LITERAL {
            Some(Operand::Literal(self.words[usize::from(layout.words)]))
        } else if let Some(inline) = Inline::from_code(code) {
            Some(inline.into())
        } else {
            self.isa.scalar_register(code, dwords).map(Operand::from)
        }
    }

    /// Reads the parts of an image address, if it has several.
    fn nsa_address(&self, instruction: &mut Instruction) -> bool {
        let (shift, mask) = address_words_field(self.isa);
        let is_nsa = self.isa.target().has(Feature::OnlyNsa) || self.words[0] >> shift & mask != 0;
        let Some(parts) = self.isa.address_parts(instruction).filter(|_| is_nsa) else {
            return false;
        };
        for (part, &width) in parts.widths[..parts.count].iter().enumerate() {
            instruction.addresses[part] = (self.get(address_shift(self.isa, part), 8) as u8, width);
        }
        instruction.address_count = parts.count as u8;
        true
    }
}
