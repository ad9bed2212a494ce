//! SPIR-V as files hold it.

use lanefold_isa::words_from_bytes;

use crate::{Error, ErrorKind};

/// The words of a SPIR-V file, for [`Compiler::compile`](crate::Compiler::compile), which sees to
/// their byte order.
pub fn spirv_words(bytes: &[u8]) -> Result<Vec<u32>, Error> {
    words_from_bytes(bytes).map_err(|error| {
        Error::new(ErrorKind::Invalid, format_args!("the module is cut short: {error}"))
    })
}
