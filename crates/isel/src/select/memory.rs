//! Memory instructions other than those on images.
//!
//! [`addressing`] turns the base and offset of a `hir` access into an [`address::Address`], which
//! can emit instructions. [`load_store`] and [`atomic`] choose them, from the tables in
//! [`opcodes`].

pub(crate) mod address;
pub(crate) mod addressing;
pub(crate) mod atomic;
pub(crate) mod barrier;
pub(crate) mod load_store;
pub(crate) mod opcodes;
