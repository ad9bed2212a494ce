#![doc = include_str!("../README.md")]

mod block;
mod builder;
mod constructs;
mod cssa;
mod dominators;
mod form;
mod function;
mod invalid;
mod liveness;
mod loops;
mod scc;
mod text;
mod validate;

pub use block::{Block, BlockData, BlockKind, Graph, Marker};
pub use builder::{Builder, Scope};
pub use constructs::{BranchKind, Construct, ConstructData, ConstructKind, Constructs, Event};
pub use cssa::isolate_phis;
pub use dominators::Dominators;
pub use form::{Form, WrongForm};
pub use function::Function;
pub use invalid::Invalid;
pub use liveness::{Demand, Liveness};
pub use loops::{Loop, Loops};
pub use text::ParseError;
