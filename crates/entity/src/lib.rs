//! Typed ids, side tables and bitsets.
//!
//! An *entity* is a 32-bit index with a type of its own, declared with [`entity!`]. An [`Arena`]
//! hands out ids and owns what they name; a [`SideTable`] or a [`BitSet`] keeps further facts about
//! them, densely.
//!
//! This crate is internal to lanefold and promises no stability.
#![doc(hidden)]

mod arena;
mod bit_set;
mod side_table;

pub use arena::Arena;
pub use bit_set::BitSet;
pub use side_table::SideTable;

/// A typed index.
pub trait Entity: Copy + Eq {
    /// The id at position `index`.
    fn new(index: usize) -> Self;

    /// The position of this id.
    fn index(self) -> usize;
}

/// Declares an id type that prints as a prefix and its number. An `Option` of it is 32 bits too.
///
/// Offered crates declare ids with it, so what it expands to may only grow.
///
/// ```
/// lanefold_entity::entity! {
///     /// A basic block.
///     pub struct Block = "b";
/// }
/// assert_eq!(Block::new(3).to_string(), "b3");
/// assert_eq!(size_of::<Option<Block>>(), 4);
/// ```
#[macro_export]
macro_rules! entity {
    ($(#[$attribute:meta])* $visibility:vis struct $name:ident = $prefix:literal;) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(::core::num::NonZeroU32);

        impl $name {
            /// The id at position `index`.
            #[inline]
            $visibility const fn new(index: usize) -> Self {
                debug_assert!(index < u32::MAX as usize, "an id has 32 bits");
                Self(::core::num::NonZeroU32::MIN.saturating_add(index as u32))
            }

            /// The position of this id.
            #[inline]
            $visibility const fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        #[doc(hidden)]
        impl $crate::Entity for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self::new(index)
            }

            #[inline]
            fn index(self) -> usize {
                self.index()
            }
        }

        impl ::core::fmt::Display for $name {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                write!(f, "{}{}", $prefix, self.index())
            }
        }

        impl ::core::fmt::Debug for $name {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                ::core::fmt::Display::fmt(self, f)
            }
        }
    };
}

/// The items that a table starts with room for. It spares a small shader the first few doublings,
/// and is still a size that allocators keep at hand.
fn first_capacity<V>() -> usize {
    (1024 / size_of::<V>().max(1)).max(4)
}
