//! Bytes to dwords: machine code as files hold it.

use alloc::vec::Vec;
use core::fmt;

/// The little-endian words that `bytes` hold, as [`Isa::decode`](crate::Isa::decode) takes them.
///
/// ```
/// use lanefold_isa::words_from_bytes;
///
/// assert_eq!(words_from_bytes(&[0x00, 0x00, 0x81, 0xbf]), Ok(vec![0xbf81_0000]));
/// let error = words_from_bytes(&[0; 6]).unwrap_err();
/// assert_eq!(error.to_string(), "6 bytes are not a whole number of 4-byte words");
/// ```
///
/// # Errors
/// If the length is not a multiple of four.
pub fn words_from_bytes(bytes: &[u8]) -> Result<Vec<u32>, PartialWord> {
    match bytes.as_chunks() {
        (words, []) => Ok(words.iter().copied().map(u32::from_le_bytes).collect()),
        _ => Err(PartialWord { length: bytes.len() }),
    }
}

/// The error for bytes that end in the middle of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PartialWord {
    length: usize,
}

impl fmt::Display for PartialWord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes are not a whole number of 4-byte words", self.length)
    }
}

impl core::error::Error for PartialWord {}
