//! What holds for an operation on every target.

use core::fmt;

use crate::tables::{OPERATIONS, Opcode};
use crate::unit::Unit;

impl Opcode {
    /// Every operation, in the order of their names.
    pub fn all() -> impl ExactSizeIterator<Item = Self> + Clone {
        OPERATIONS.iter().map(|operation| operation.0)
    }

    /// The operation whose variant is spelled `name`. [`Isa::opcode`](crate::Isa::opcode) reads
    /// a target's own spelling.
    pub fn from_name(name: &str) -> Option<Self> {
        let index = OPERATIONS.binary_search_by(|operation| operation.1.cmp(name)).ok()?;
        Some(OPERATIONS[index].0)
    }

    /// The variant's name. [`Isa::mnemonic`](crate::Isa::mnemonic) gives a target's own spelling.
    #[inline]
    pub fn name(self) -> &'static str {
        OPERATIONS[self as usize].1
    }

    /// The unit that executes the operation.
    #[inline]
    pub fn unit(self) -> Unit {
        OPERATIONS[self as usize].2
    }

    /// The operation's position in [`all`](Self::all), to index a table with. It may change
    /// between releases.
    #[inline]
    pub const fn index(self) -> usize {
        self as usize
    }

    /// Whether any of the given [facts](crate::tables::schema::fact) holds.
    #[inline]
    pub(crate) fn is(self, facts: u64) -> bool {
        OPERATIONS[self as usize].4 & facts != 0
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
