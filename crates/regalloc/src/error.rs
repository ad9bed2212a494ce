//! Why allocation can fail.

use lanefold_cfg::WrongForm;
use lanefold_ir::{Bank, Value};

/// A function that cannot be given registers.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// One instruction needs more registers than the limit leaves, with all else spilled.
    #[error("a limit of {limit} {} is too low for `{inst}`; raise it", registers(*bank))]
    #[non_exhaustive]
    LimitTooLow {
        /// The bank that is short of registers.
        bank: Bank,
        /// The limit in force.
        limit: u32,
        /// The instruction, as text.
        inst: String,
    },
    /// The function has no exec masks yet, or has registers already.
    #[error(transparent)]
    WrongForm(#[from] WrongForm),
    /// A value is read on a path that does not define it.
    #[error("{value} is not defined on every path to its uses")]
    #[non_exhaustive]
    Undefined {
        /// The value.
        value: Value,
    },
}

fn registers(bank: Bank) -> &'static str {
    match bank {
        Bank::Scalar => "SGPRs",
        Bank::Accumulator => "accumulators",
        _ => "VGPRs",
    }
}
