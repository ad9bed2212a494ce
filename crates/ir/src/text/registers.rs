//! The names of classes and registers.

use std::fmt;
use std::str::FromStr;

use crate::class::{Bank, RegClass};
use crate::reg::{Reg, RegRange};
use crate::syntax_error::SyntaxError;

const BANKS: [(Bank, char); 4] =
    [(Bank::Scalar, 's'), (Bank::Vector, 'v'), (Bank::WholeWave, 'w'), (Bank::Accumulator, 'a')];

const NAMED: [(&str, RegRange); 11] = [
    ("vcc", RegRange::new(Reg::VCC, RegClass::S2)),
    ("vcc_lo", RegRange::new(Reg::VCC, RegClass::S1)),
    ("vcc_hi", RegRange::new(Reg::VCC_HI, RegClass::S1)),
    ("m0", RegRange::new(Reg::M0, RegClass::S1)),
    ("pops_exiting_wave_id", RegRange::new(Reg::POPS_EXITING_WAVE_ID, RegClass::S1)),
    ("null", RegRange::new(Reg::NULL, RegClass::S1)),
    ("null64", RegRange::new(Reg::NULL, RegClass::S2)),
    ("exec", RegRange::new(Reg::EXEC, RegClass::S2)),
    ("exec_lo", RegRange::new(Reg::EXEC, RegClass::S1)),
    ("exec_hi", RegRange::new(Reg::EXEC_HI, RegClass::S1)),
    ("scc", RegRange::new(Reg::SCC, RegClass::S1)),
];

fn letter(bank: Bank) -> char {
    BANKS[bank as usize].1
}

fn strip_bank(text: &str) -> Option<(Bank, &str)> {
    BANKS.iter().find_map(|&(bank, letter)| Some((bank, text.strip_prefix(letter)?)))
}

impl fmt::Display for RegClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_subdword() {
            write!(f, "{}{}b", letter(self.bank()), self.bytes())
        } else {
            write!(f, "{}{}", letter(self.bank()), self.registers())
        }
    }
}

impl FromStr for RegClass {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let class = strip_bank(text).and_then(|(bank, size)| match size {
            "1b" => Some(Self::with_bytes(bank, 1)),
            "2b" => Some(Self::with_bytes(bank, 2)),
            _ => tuple(bank, size.parse().ok()?),
        });
        class.ok_or_else(|| SyntaxError::expected("a class such as s2, v1 or v2b", text))
    }
}

fn tuple(bank: Bank, registers: u32) -> Option<RegClass> {
    (1..=RegClass::MAX_REGISTERS).contains(&registers).then(|| RegClass::new(bank, registers))
}

impl fmt::Display for RegRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((name, _)) = NAMED.iter().find(|(_, range)| range == self) {
            return f.write_str(name);
        }
        let (reg, class) = (self.reg(), self.class());
        write!(f, "{}", letter(class.bank()))?;
        write_range(f, reg.index(), class.registers())?;
        if class.is_subdword() || reg.byte() != 0 {
            f.write_str(".b")?;
            write_range(f, reg.byte(), class.bytes())?;
        }
        Ok(())
    }
}

fn write_range(f: &mut fmt::Formatter<'_>, first: u32, len: u32) -> fmt::Result {
    if len == 1 { write!(f, "{first}") } else { write!(f, "[{first}:{}]", first + len - 1) }
}

impl FromStr for RegRange {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let named = NAMED.iter().find(|(name, _)| *name == text).map(|&(_, range)| range);
        named
            .or_else(|| numbered(text))
            .ok_or_else(|| SyntaxError::expected("a register such as v3, s[4:5] or exec", text))
    }
}

fn numbered(text: &str) -> Option<RegRange> {
    let (bank, text) = strip_bank(text)?;
    let (registers, bytes) = text.split_once(".b").map_or((text, None), |(a, b)| (a, Some(b)));
    let (first, len) = read_range(registers)?;
    let reg = Reg::in_bank(bank, first);
    let Some(bytes) = bytes else {
        return Some(RegRange::new(reg, tuple(bank, len)?));
    };
    let (byte, bytes) = read_range(bytes)?;
    (len == 1 && bytes <= 2 && byte + bytes <= 4)
        .then(|| RegRange::new(reg.plus_bytes(byte), RegClass::with_bytes(bank, bytes)))
}

/// Reads `3` or `[3:4]` as a start and a length, within one register file.
fn read_range(text: &str) -> Option<(u32, u32)> {
    let (first, last) = match text.strip_prefix('[') {
        Some(range) => range.strip_suffix(']')?.split_once(':')?,
        None => (text, text),
    };
    let (first, last): (u8, u8) = (first.parse().ok()?, last.parse().ok()?);
    Some((first.into(), u32::from(last.checked_sub(first)?) + 1))
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = if self.byte() == 0 { 4 } else { 1 };
        RegRange::new(*self, RegClass::with_bytes(self.bank(), bytes)).fmt(f)
    }
}
