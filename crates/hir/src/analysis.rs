//! Analyses of a finished body.

mod divergence;
mod known_bits;
mod nesting;
mod uses;

pub(crate) use divergence::{Divergence, guess_divergence, likely_divergent};
pub(crate) use known_bits::{KnownBits, KnownBitsTable};
pub(crate) use nesting::{Construct, Nesting};

pub(crate) use uses::Uses;
