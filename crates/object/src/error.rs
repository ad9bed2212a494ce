//! Why a code object cannot be read.

/// Why a code object cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The bytes are no ELF file for AMD GPUs.
    #[error("not an AMDGPU ELF file")]
    NotAmdgpu,
    /// The ELF header names a chip that is not known, by this `EF_AMDGPU_MACH` number.
    #[error("the code object is for an unknown chip (machine number {0:#x})")]
    UnknownChip(u32),
    /// The metadata has this version, which this reader does not know.
    #[error("the metadata has version {0}, which this release of lanefold cannot read")]
    UnknownVersion(u32),
    /// The object is not linked, and refers to this symbol, which it does not define or reaches in
    /// a way that takes a real linker.
    #[error("the code object is not linked, and needs {0:?}; link it with `ld.lld -shared`")]
    Unlinked(String),
    /// The object is linked, and refers to this symbol, which it does not define.
    #[error("the code object needs the symbol {0:?}; link it with the object that defines that")]
    Undefined(String),
    /// The object has this, which cannot be loaded.
    #[error("the code object cannot be loaded: it has {0}")]
    Unsupported(String),
    /// Some part is missing, cut short or at odds with the rest.
    #[error("malformed code object: {0}")]
    Malformed(String),
}

impl ReadError {
    pub(crate) fn malformed(reason: impl ToString) -> Self {
        Self::Malformed(reason.to_string())
    }
}
