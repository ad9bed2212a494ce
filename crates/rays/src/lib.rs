//! Builds, as `hir`, the search for what a ray hits.
//!
//! The hardware tests a ray against one node of a bounding volume hierarchy. All else is shader code:
//! the stack of nodes that wait, instances and their transforms, culling, and the closest hit so far.
//! A [`Query`] holds that state, and builds that code. It is SPIR-V's ray query, and a ray tracing
//! pipeline traces its rays with one too.
//!
//! [`lanefold_object::rays`] has the layout of the nodes. This crate is internal to lanefold and
//! promises no stability.
#![doc(hidden)]

mod flags;
mod node;
mod query;
mod traversal;
mod values;

pub use flags::RayFlags;
pub use node::load_constant;
pub use query::{Hit, Query, Ray};
pub use traversal::{Search, Stack};
