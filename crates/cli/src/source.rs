//! Source languages to SPIR-V.

pub mod script;
pub mod tools;
pub mod wgsl;

/// Whether a file starts as SPIR-V does, in either byte order.
pub(crate) fn is_spirv(bytes: &[u8]) -> bool {
    const MAGIC: u32 = 0x0723_0203;
    bytes.starts_with(&MAGIC.to_le_bytes()) || bytes.starts_with(&MAGIC.to_be_bytes())
}
