//! What a module lets its user specialize.

use crate::Error;
use crate::front_end::spirv_error;

/// A specialization constant that a module declares.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpecConstant {
    /// Its `SpecId`, which [`Options::spec`](crate::Options::spec) takes.
    pub id: u32,
    /// Its `OpName`.
    pub name: Option<String>,
}

/// Lists the specialization constants of a SPIR-V module.
///
/// # Errors
/// If the module is malformed, or needs a capability that the compiler lacks.
pub fn spec_constants(words: &[u32]) -> Result<Vec<SpecConstant>, Error> {
    let constants = lanefold_spirv::spec_constants(words).map_err(spirv_error)?;
    Ok(constants.into_iter().map(|(id, name)| SpecConstant { id, name }).collect())
}
