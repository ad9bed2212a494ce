//! Turns instructions into machine code.
//!
//! The encoder tries an operation's forms in turn. For each it places the operands and modifiers
//! where the form's layout says, and then checks the [`rules`] that span several of them. It is the
//! one authority on what is valid: the decoder and the parser both submit their results to it.

mod operands;
mod packer;
mod rules;

use core::ops::Deref;

use packer::Packer;

use crate::dual;
use crate::encoding::Encoding;
use crate::error::{EncodeError, Problem};
use crate::instruction::Instruction;
use crate::isa::Isa;
use crate::modifier::Modifier;
use crate::operand::Operand;
use crate::spelling::MODIFIERS;
use crate::tables::Row;
use crate::tables::schema::{Codec, Field, NO, Place, TRUTH_TABLE, fact};

/// An image instruction with three words of NSA addresses.
const MAX_WORDS: usize = 5;

/// An instruction's machine code. It dereferences to its words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Words {
    words: [u32; MAX_WORDS],
    count: u8,
}

impl Deref for Words {
    type Target = [u32];

    #[inline]
    fn deref(&self) -> &[u32] {
        &self.words[..self.count.into()]
    }
}

impl From<Packer> for Words {
    #[inline]
    fn from(packer: Packer) -> Self {
        let (mut words, mut count) = (packer.words, packer.count);
        if let Some(literal) = packer.literal {
            words[usize::from(count)] = literal;
            count += 1;
        }
        Self { words, count }
    }
}

type Packed = Result<(), Mismatch>;

/// Why one form does not fit, and how far the instruction got with it.
#[derive(Clone, Copy)]
struct Mismatch(Stage, Problem);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Count,
    Modifiers,
    Operand(u8),
    Whole,
}

impl Isa {
    /// An instruction's machine code, in the shortest encoding that fits unless it names one.
    #[inline]
    pub fn encode(self, instruction: &Instruction) -> Result<Words, EncodeError> {
        let mut packer = Packer::default();
        let packed = self.pack_whole(instruction, &mut packer);
        packed.map(|()| packer.into()).map_err(|Mismatch(stage, problem)| EncodeError {
            target: self.target(),
            opcode: instruction.opcode,
            operand: if let Stage::Operand(index) = stage { Some(index) } else { None },
            problem,
        })
    }

    /// Whether an instruction that was read in one form encodes to the start of `words`, and if so
    /// to how many.
    #[inline]
    pub(crate) fn encodes_to(
        self,
        row: &Row,
        instruction: &Instruction,
        words: &[u32; MAX_WORDS],
    ) -> Option<usize> {
        let mut again = Packer::default();
        match row.layout().encoding.has_one_form() {
            true => self.pack_form(row, instruction, &mut again).ok()?,
            false => self.pack_whole(instruction, &mut again).ok()?,
        }
        let count = usize::from(again.count);
        // Every word is looked at, as a loop of varying length is a branch to mispredict.
        let differs = |index| (index < count) & (again.words[index] != words[index]);
        let is_same = !(0..MAX_WORDS).fold(false, |any, index| any | differs(index))
            && again.literal.is_none_or(|literal| literal == words[count]);
        is_same.then_some(count + usize::from(again.literal.is_some()))
    }

    // A packer is filled in place, as copying one that has just been written stalls the processor.
    #[inline]
    fn pack_whole(self, instruction: &Instruction, packer: &mut Packer) -> Packed {
        match &instruction.halves() {
            None => self.pack(instruction, false, packer),
            Some(halves) => self.pack_dual(halves, packer),
        }
    }

    fn pack(self, instruction: &Instruction, is_half: bool, packer: &mut Packer) -> Packed {
        let mut closest: Option<Mismatch> = None;
        for row in self.rows(instruction.opcode) {
            if is_candidate(row.layout().encoding, instruction, is_half) {
                match self.pack_form(row, instruction, packer) {
                    Ok(()) => return Ok(()),
                    Err(mismatch) => {
                        closest = closest.filter(|it| it.0 > mismatch.0).or(Some(mismatch))
                    }
                }
            }
        }
        Err(closest.unwrap_or_else(|| {
            let missing = instruction.encoding.filter(|_| self.has(instruction.opcode));
            Mismatch(Stage::Whole, missing.map_or(Problem::NoSuchOpcode, Problem::NoSuchEncoding))
        }))
    }

    #[inline(always)]
    fn pack_form(self, row: &Row, instruction: &Instruction, packer: &mut Packer) -> Packed {
        let layout = row.layout();
        if usize::from(instruction.operand_count) != layout.slots.len() {
            return Err(Mismatch(Stage::Count, Problem::OperandCount(layout.slots.len() as u8)));
        }
        let unknown = instruction.modifiers.given & !layout.modifiers;
        if unknown != 0 {
            let modifier = MODIFIERS[unknown.trailing_zeros() as usize].0;
            return Err(Mismatch(Stage::Modifiers, Problem::UnknownModifier(modifier)));
        }
        *packer = Packer::new(row.fixed_bits(), layout.words);
        for (index, (slot, operand)) in layout.slots.iter().zip(&instruction.operands).enumerate() {
            match operand {
                // The commonest operand by far, and one that breaks no rule.
                Operand::Register(register) if slot.is_plain && register.is_one_vgpr() => {
                    packer.put(slot.shift, u32::from(register.code()) & !(u32::MAX << slot.width));
                    continue;
                }
                _ if slot.codec == Codec::Register => {
                    operands::value(self, packer, slot, *operand, self.dwords(slot))
                }
                _ => operands::place(self, packer, layout, slot, instruction, index),
            }
            .map_err(|problem| Mismatch(Stage::Operand(index as u8), problem))?;
        }
        let whole = |problem| Mismatch(Stage::Whole, problem);
        for field in layout.fields_among(instruction.modifiers.given) {
            place_modifier(packer, field, instruction).map_err(whole)?;
        }
        rules::check(self, layout, instruction, packer).map_err(whole)
    }

    fn pack_dual(self, halves: &[Instruction; 2], both: &mut Packer) -> Packed {
        let (mut x, mut y) = Default::default();
        self.pack(&halves[0], true, &mut x)?;
        self.pack(&halves[1], true, &mut y).map_err(|mismatch| match mismatch {
            Mismatch(Stage::Operand(index), problem) => {
                Mismatch(Stage::Operand(halves[0].operand_count + index), problem)
            }
            mismatch => mismatch,
        })?;
        let broken = |rule| Mismatch(Stage::Whole, Problem::Rule(rule));
        let bits = dual::join(x.low_bits(), y.low_bits());
        let bits =
            bits.ok_or(broken("the operation can only be the second half of a dual instruction"))?;
        *both = Packer::new(bits.into(), x.count);
        for literal in [x.literal, y.literal].into_iter().flatten() {
            both.add_literal(literal)
                .map_err(|_| broken("both halves must use the same literal"))?;
        }
        rules::check_dual(self, halves, both).map_err(|problem| Mismatch(Stage::Whole, problem))
    }
}

/// The encodings that do more than their operation are only tried when they are asked for.
#[inline]
fn is_candidate(encoding: Encoding, instruction: &Instruction, is_half: bool) -> bool {
    use Modifier::*;
    const SDWA: u64 = DstSel.bit() | DstUnused.bit() | Src0Sel.bit() | Src1Sel.bit() | Sext.bit();
    let is_named = instruction.encoding == Some(encoding);
    (is_named || instruction.encoding.is_none())
        && match encoding {
            Encoding::Sdwa => is_named || instruction.modifiers.given & SDWA != 0,
            Encoding::Dpp | Encoding::Vop3Dpp => is_named || instruction.has(DppControl),
            Encoding::Dpp8 | Encoding::Vop3Dpp8 => is_named || instruction.has(Dpp8),
            Encoding::Vopd => is_half,
            _ => true,
        }
}

#[inline(never)]
fn place_modifier(
    packer: &mut Packer,
    field: &Field,
    instruction: &Instruction,
) -> Result<(), Problem> {
    let modifier = field.modifier;
    let is_given = instruction.has(modifier);
    let value = if is_given { instruction.modifier(modifier) } else { field.default.into() };
    match field.place {
        Place::Required if !is_given => return Err(Problem::MissingModifier(modifier)),
        Place::Required => {}
        Place::OneOfTwo(shift) => packer.put(shift, 1 << value),
        _ if value == 0 => {}
        Place::Unsigned(shift, width) if u64::from(value as u32) >> width == 0 => {
            packer.put(shift, value as u32)
        }
        Place::Unsigned(_, width) => {
            return Err(Problem::ModifierRange(modifier, 0, (1 << width) - 1));
        }
        Place::Signed(shift, width) => {
            let limit = 1 << (width - 1);
            if !(-limit..limit).contains(&value) {
                return Err(Problem::ModifierRange(modifier, (-limit).into(), (limit - 1).into()));
            }
            packer.put(shift, value as u32 & ((1 << width) - 1));
        }
        Place::TruthTable => {
            let table = u8::try_from(value)
                .map_err(|_| Problem::ModifierRange(modifier, 0, u8::MAX.into()))?;
            (0..).zip(TRUTH_TABLE).for_each(|(bit, at)| packer.put(at, (table >> bit & 1).into()));
        }
        Place::Scattered(positions, _) => {
            // The half of a third source may be named where there is none, or it is the result.
            let is_implied = match modifier {
                Modifier::OpSelHi => true,
                Modifier::OpSel => value & 8 != 0 && instruction.opcode.is(fact::READS_DST),
                _ => false,
            };
            let mut rest = if is_implied && positions[2] == NO { value & !4 } else { value };
            while rest != 0 {
                let position =
                    positions.get(rest.trailing_zeros() as usize).filter(|&&it| it != NO);
                packer.put(*position.ok_or(Problem::ModifierValue(modifier))?, 1);
                rest &= rest - 1;
            }
        }
    }
    Ok(())
}
