//! Lines of output, gathered on the stack. A `String` and `core::fmt` would take most of a
//! disassembler's time.

use alloc::string::String;

/// The longest instruction, an image access with thirteen addresses, takes 250 bytes.
const MAX_LINE_BYTES: usize = 320;
const CAPACITY: usize = 1024;

/// A short text in a buffer of fixed size, so that it is copied without a branch. The last byte is
/// its length.
#[derive(Clone, Copy)]
pub(crate) struct Padded<const SIZE: usize>([u8; SIZE]);

impl<const SIZE: usize> Padded<SIZE> {
    pub(crate) const fn new(text: &str) -> Self {
        assert!(text.len() < SIZE);
        let mut bytes = [text.len() as u8; SIZE];
        bytes.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
        Self(bytes)
    }
}

/// The digits of each number below 256.
static SMALL_NUMBERS: [Padded<4>; 256] = {
    let mut table = [Padded([0; 4]); 256];
    let mut number = 0;
    while number < table.len() {
        let value = number as u8;
        let [hundreds, tens, ones] =
            [b'0' + value / 100, b'0' + value / 10 % 10, b'0' + value % 10];
        table[number].0 = match value {
            ..10 => [ones, 0, 0, 1],
            10..100 => [tens, ones, 0, 2],
            _ => [hundreds, tens, ones, 3],
        };
        number += 1;
    }
    table
};

pub(crate) struct Lines {
    bytes: [u8; CAPACITY],
    length: usize,
}

impl Lines {
    #[inline]
    pub(crate) fn new() -> Self {
        Self { bytes: [0; CAPACITY], length: 0 }
    }

    #[inline]
    pub(crate) fn as_str(&self) -> &str {
        core::str::from_utf8(&self.bytes[..self.length]).expect("assembly is ASCII")
    }

    /// Whether one more instruction surely fits.
    #[inline]
    pub(crate) fn has_room(&self) -> bool {
        self.length + MAX_LINE_BYTES <= CAPACITY
    }

    /// Moves the text to the end of `out`.
    pub(crate) fn drain_into(&mut self, out: &mut String) {
        out.push_str(self.as_str());
        self.length = 0;
    }

    /// Appends an ASCII character.
    #[inline]
    pub(crate) fn push(&mut self, character: char) {
        self.bytes[self.length] = character as u8;
        self.length += 1;
    }

    #[inline]
    pub(crate) fn push_str(&mut self, text: &str) {
        self.bytes[self.length..][..text.len()].copy_from_slice(text.as_bytes());
        self.length += text.len();
    }

    #[inline]
    pub(crate) fn push_padded<const SIZE: usize>(&mut self, Padded(text): &Padded<SIZE>) {
        self.bytes[self.length..][..SIZE].copy_from_slice(text);
        self.length += usize::from(text[SIZE - 1]);
    }

    #[inline]
    pub(crate) fn push_all<const COUNT: usize>(&mut self, texts: [&str; COUNT]) {
        texts.into_iter().for_each(|text| self.push_str(text));
    }

    #[inline]
    pub(crate) fn push_decimal(&mut self, value: impl Into<i64>) {
        let value = value.into();
        match u8::try_from(value).map(|small| &SMALL_NUMBERS[usize::from(small)]) {
            Ok(digits) => self.push_padded(digits),
            Err(_) => self.push_number::<10>("", value),
        }
    }

    #[inline]
    pub(crate) fn push_hex(&mut self, value: impl Into<i64>) {
        self.push_number::<16>("0x", value.into());
    }

    fn push_number<const BASE: u64>(&mut self, prefix: &str, value: i64) {
        if value < 0 {
            self.push('-');
        }
        prefix.chars().for_each(|character| self.push(character));
        let mut rest = value.unsigned_abs();
        let bits = rest.max(1).ilog2();
        let count = 1 + if BASE == 16 { bits / 4 } else { rest.max(1).ilog10() } as usize;
        for digit in self.bytes[self.length..][..count].iter_mut().rev() {
            *digit = b"0123456789abcdef"[(rest % BASE) as usize];
            rest /= BASE;
        }
        self.length += count;
    }
}
