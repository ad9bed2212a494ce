//! Reads registers and constants.

use super::cursor::{Cursor, Number, Parsed};
use super::error::ParseError;
use crate::isa::Isa;
use crate::operand::{Inline, Operand, Type};
use crate::register::{Half, NAMED_PAIRS, NAMED_SINGLES, Register, SGPR_COUNT, TTMP_COUNT};

/// A register, a tuple of them, or a half of one.
pub(super) fn register(cursor: &mut Cursor) -> Parsed<Register> {
    let (before, word) = (*cursor, cursor.word());
    let (file, rest) = word.split_at(word.bytes().take_while(u8::is_ascii_alphabetic).count());
    let (build, size): (fn(u8, u8) -> Register, u16) = match file {
        "v" => (Register::vgprs, 256),
        "s" => (Register::sgprs, SGPR_COUNT),
        "a" | "acc" => (Register::agprs, 256),
        "ttmp" => (Register::ttmps, TTMP_COUNT),
        _ => return named_register(word).ok_or_else(|| no_register(before, word)),
    };
    let (digits, half) = match rest.as_bytes() {
        [digits @ .., b'.', b'l'] => (&rest[..digits.len()], Some(Half::Low)),
        [digits @ .., b'.', b'h'] => (&rest[..digits.len()], Some(Half::High)),
        _ => (rest, None),
    };
    let (first, last) = if rest.is_empty() && cursor.eat("[") {
        let first = cursor.integer(0..=i64::from(size) - 1)?;
        let last = if cursor.eat(":") {
            cursor.integer(first.into()..=i64::from(size) - 1)?
        } else {
            first
        };
        cursor.expect("]").map(|()| (first, last))?
    } else {
        let index = digits.parse::<u16>().map_err(|_| no_register(before, word))?;
        if index >= size {
            let last = build((size - 1) as u8, 1);
            return Err(before
                .expected("a register that exists")
                .suggesting(alloc::format!("the last is {last}")));
        }
        (index.into(), index.into())
    };
    let register = build(first as u8, (last - first + 1).min(255) as u8);
    Ok(half.map_or(register, |half| register.with_half(half)))
}

/// Reads a register like `v12` or `s3`, as most operands are, if one stands here.
#[inline]
pub(super) fn simple_register(cursor: &mut Cursor) -> Option<Register> {
    let mut ahead = *cursor;
    let (file, index) = match *ahead.word().as_bytes() {
        [file, ones @ b'0'..=b'9'] => (file, ones - b'0'),
        [file, tens @ b'0'..=b'9', ones @ b'0'..=b'9'] => {
            (file, 10 * (tens - b'0') + (ones - b'0'))
        }
        _ => return None,
    };
    let register = match file {
        b'v' => Register::vgpr(index),
        b's' => Register::sgpr(index),
        _ => return None,
    };
    *cursor = ahead;
    Some(register)
}

fn named_register(word: &str) -> Option<Register> {
    let paired = NAMED_PAIRS.iter().find_map(|&(pair, name)| match word.strip_prefix(name)? {
        "" => Some(pair),
        "_lo" => Some(Register::from_code(pair.code(), 1)),
        "_hi" => Some(Register::from_code(pair.code() + 1, 1)),
        _ => None,
    });
    let mut singles = NAMED_SINGLES.iter();
    paired.or_else(|| {
        singles.find(|it| it.1 == word || it.1.strip_prefix("src_") == Some(word)).map(|it| it.0)
    })
}

#[cold]
fn no_register(cursor: Cursor, word: &str) -> ParseError {
    let names = NAMED_PAIRS.iter().chain(&NAMED_SINGLES).map(|named| named.1);
    let error = cursor
        .expected("an operand")
        .suggesting("operands are written like v1, s[2:3], vcc, 12 or 0.5");
    if word.len() < 3 {
        error
    } else {
        error.or_nearest(word, names.chain(["vcc_lo", "exec_lo", "off"]))
    }
}

/// A number as a source of the given type. It is a literal if it must be, or if it is `forced` to.
pub(super) fn constant(isa: Isa, cursor: &mut Cursor, ty: Type, forced: bool) -> Parsed<Operand> {
    let start = cursor.position;
    let operand = match cursor.number()? {
        Number::Integer(value) if forced => word(value).map(Operand::Literal),
        Number::Integer(value) => integer_constant(isa, value, ty),
        Number::Float(value) => float_constant(isa, value, ty, forced),
    };
    operand.ok_or_else(|| {
        ParseError::new(cursor.since(start), "the operand cannot hold this number")
            .suggesting(alloc::format!("it reads {} bits, and a literal has at most 32", ty.bits()))
    })
}

fn word(value: i64) -> Option<u32> {
    (i64::from(i32::MIN)..=i64::from(u32::MAX)).contains(&value).then_some(value as u32)
}

/// An integer is a source's bit pattern, except that 32 bits are the high word of a double.
pub(super) fn integer_constant(isa: Isa, value: i64, ty: Type) -> Option<Operand> {
    let inline = |bits: i64| isa.inline(bits as u64, ty).map(Operand::from);
    let literal = word(value).map(Operand::Literal);
    match ty {
        Type::I64 => inline(value).or(literal),
        Type::F64 if literal.is_some() => inline(value).or_else(|| inline(value << 32)).or(literal),
        Type::F64 => {
            inline(value).or((value as u32 == 0).then_some(Operand::Literal((value >> 32) as u32)))
        }
        _ if ty.bits() == 16 && !(-0x8000..=0xffff).contains(&value) => None,
        Type::I16 => Inline::integer(value).map(Operand::from).or(literal),
        _ if ty.bits() == 16 => inline(value).or(Some(Operand::Literal(value as u16 as u32))),
        _ => literal.and(inline(value)).or(literal),
    }
}

fn float_constant(isa: Isa, value: f64, ty: Type, forced: bool) -> Option<Operand> {
    let (bits, is_finite) = match ty {
        Type::F16 | Type::F16x2 | Type::F16Twice => (narrow(value, 10)?, true),
        Type::Bf16 | Type::Bf16x2 if value as f32 == INV_TWO_PI => {
            (Inline::INV_TWO_PI.bits(ty), true)
        }
        Type::Bf16 | Type::Bf16x2 => (narrow(value, 7)?, true),
        Type::I64 | Type::F64 => (value.to_bits(), value.is_finite()),
        _ => ((value as f32).to_bits().into(), (value as f32).is_finite()),
    };
    let inline = isa.inline(bits, if ty == Type::I16 { Type::F32 } else { ty }).filter(|_| !forced);
    let literal = match ty {
        Type::I16 | Type::I64 => None,
        Type::F64 => Some((bits >> 32) as u32),
        _ => Some(bits as u32),
    };
    inline.map(Operand::from).or(literal.map(Operand::Literal)).filter(|_| is_finite)
}

/// The nearest 16-bit float with so many bits of fraction, unless that is infinite.
fn narrow(value: f64, fraction: i64) -> Option<u64> {
    let (bits, bias) = (value.abs().to_bits() as i64, (1 << (14 - fraction)) - 1);
    let exponent = ((bits >> 52) - 1023).max(1 - bias);
    if exponent > bias {
        return None;
    }
    // Adding a power of two whose last place is the result's makes the hardware round.
    let power = f64::from_bits(((exponent - fraction + 52 + 1023) as u64) << 52);
    let significand = (power + value.abs()).to_bits() - power.to_bits();
    let magnitude = (((exponent + bias - 1) as u64) << fraction) + significand;
    let is_finite = (magnitude >> fraction) as i64 <= 2 * bias;
    is_finite.then_some(magnitude | u64::from(value.is_sign_negative()) << 15)
}

/// As a brain float the hardware cuts this constant off, rather than rounding it.
const INV_TWO_PI: f32 = f32::from_bits(Inline::INV_TWO_PI.bits(Type::F32) as u32);
