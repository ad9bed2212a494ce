//! SPIR-V as files hold it.

use crate::error::Error;

/// The words of a SPIR-V file, for [`Compiler::compile`](crate::Compiler::compile), which sees to
/// their byte order.
pub fn spirv_words(bytes: &[u8]) -> Result<Vec<u32>, Error> {
    let (words, []) = bytes.as_chunks() else {
        let size = bytes.len();
        return Err(Error::invalid(format_args!(
            "the module is cut short: {size} bytes are not whole words"
        )));
    };
    Ok(words.iter().copied().map(u32::from_le_bytes).collect())
}
