//! One instruction, and a cursor over its operands that cannot run past them.

use std::fmt;
use std::sync::LazyLock;

use spirv::Op;

use crate::error::{Error, Result, ensure, invalid, unsupported};

/// A SPIR-V id as it is written in the module; nothing says that it is defined or within the bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Id(pub(crate) u32);

impl Id {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

/// A position in the module, in words.
pub(crate) type Offset = u32;

#[derive(Clone, Copy)]
pub(crate) struct Instruction<'a> {
    pub(crate) offset: Offset,
    pub(crate) opcode: u16,
    pub(crate) operands: Operands<'a>,
}

impl<'a> Instruction<'a> {
    /// Reads the instruction that starts at `offset`.
    #[inline]
    pub(super) fn read(words: &'a [u32], offset: Offset) -> Result<Self> {
        let start = offset as usize;
        let first = words.get(start).copied().unwrap_or(0);
        let (length, opcode) = ((first >> 16) as usize, first as u16);
        match words.get(start + 1..start + length) {
            Some(operands) => Ok(Self { offset, opcode, operands: Operands(operands) }),
            None => Err(Self { offset, opcode, operands: Operands(&[]) }.locate(match length {
                0 => invalid!("its word count is zero"),
                _ => invalid!("its {length} words run past the end of the module"),
            })),
        }
    }

    /// Where the next instruction starts.
    #[inline]
    pub(crate) fn end(self) -> Offset {
        self.offset + 1 + self.operands.0.len() as Offset
    }

    #[inline]
    pub(crate) fn op(self) -> Result<Op> {
        /// Decoding walks through every range of opcodes, so the common ones are decoded once.
        static CORE: LazyLock<[Option<Op>; 512]> =
            LazyLock::new(|| std::array::from_fn(|opcode| Op::from_u32(opcode as u32)));
        let op = CORE.get(usize::from(self.opcode)).copied();
        op.unwrap_or_else(|| Op::from_u32(self.opcode.into()))
            .ok_or_else(|| unsupported!("this opcode"))
    }

    #[inline]
    pub(crate) fn is(self, op: Op) -> bool {
        self.opcode == op as u16
    }

    /// Locates `error` at this instruction.
    #[cold]
    pub(crate) fn locate(self, error: Error) -> Error {
        let name = match Op::from_u32(self.opcode.into()) {
            Some(op) => format!("Op{op:?}"),
            None => format!("opcode {}", self.opcode),
        };
        error.at(name, self.offset as usize)
    }
}

/// The operands that have not been read yet.
#[derive(Clone, Copy, Default)]
pub(crate) struct Operands<'a>(pub(crate) &'a [u32]);

impl<'a> Operands<'a> {
    #[inline]
    pub(crate) fn word(&mut self) -> Result<u32> {
        self.optional_word().ok_or_else(|| invalid!("it has too few operands"))
    }

    #[inline]
    pub(crate) fn optional_word(&mut self) -> Option<u32> {
        self.0.split_off_first().copied()
    }

    #[inline]
    pub(crate) fn id(&mut self) -> Result<Id> {
        self.word().map(Id)
    }

    #[inline]
    pub(crate) fn optional_id(&mut self) -> Option<Id> {
        self.optional_word().map(Id)
    }

    /// A number of `bits` bits, in one word or two.
    pub(crate) fn number(&mut self, bits: u32) -> Result<u64> {
        let low = u64::from(self.word()?);
        Ok(if bits > 32 { low | u64::from(self.word()?) << 32 } else { low & ((1 << bits) - 1) })
    }

    /// A member of the enumeration that is called `name` and read by `decode`.
    pub(crate) fn enumerant<T>(&mut self, name: &str, decode: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word()?;
        decode(word).ok_or_else(|| unsupported!("{name} {word}"))
    }

    pub(crate) fn string(&mut self) -> Result<LiteralString<'a>> {
        let end = self.0.iter().position(|word| word.to_le_bytes().contains(&0));
        let end = end.ok_or_else(|| invalid!("a string has no terminating null"))?;
        let (text, rest) = self.0.split_at(end + 1);
        self.0 = rest;
        Ok(LiteralString(text))
    }

    #[inline]
    pub(crate) fn len(self) -> usize {
        self.0.len()
    }

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// Checks that every operand has been read.
    #[inline]
    pub(crate) fn finish(self) -> Result<()> {
        ensure!(self.is_empty(), "it has too many operands");
        Ok(())
    }
}

/// A literal string, decoded only on demand.
#[derive(Clone, Copy, Default)]
pub(crate) struct LiteralString<'a>(&'a [u32]);

impl LiteralString<'_> {
    pub(crate) fn bytes(self) -> impl Iterator<Item = u8> {
        self.0.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0)
    }

    pub(crate) fn words(self) -> usize {
        self.0.len()
    }

    pub(crate) fn is(self, text: &str) -> bool {
        self.bytes().eq(text.bytes())
    }

    pub(crate) fn starts_with(self, prefix: &str) -> bool {
        self.bytes().take(prefix.len()).eq(prefix.bytes())
    }
}

impl fmt::Display for LiteralString<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.bytes().collect::<Vec<_>>()))
    }
}
