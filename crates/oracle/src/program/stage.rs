//! How a program is launched.

use super::place::{DESCRIPTORS, Storage};
use crate::case::VERTICES;
use crate::triangle::Triangle;

/// No stage has more invocations.
pub(super) const MAX_INVOCATIONS: u32 = 96;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Compute { size: [u32; 2], groups: u32 },
    Fragment(Triangle),
    Vertex,
}

impl Stage {
    /// The corner and the size of a box around a workgroup, the quads or the vertices.
    pub(super) fn bounds(self) -> [[u32; 2]; 2] {
        match self {
            Self::Compute { size, .. } => [[0; 2], size],
            Self::Fragment(it) => [
                it.origin.map(|at| at & !1),
                [0, 1].map(|axis| it.legs[axis] + it.origin[axis] % 2 * 2),
            ],
            Self::Vertex => [[0; 2], [VERTICES, 1]],
        }
    }

    /// Whether its invocations form quads, which have derivatives.
    pub(super) fn has_quads(self) -> bool {
        match self {
            Self::Compute { size: [x, y], .. } => (x * y).is_multiple_of(4),
            Self::Fragment(_) => true,
            Self::Vertex => false,
        }
    }

    /// How many copies of a place this storage has.
    pub(super) fn owners(self, storage: Storage) -> u32 {
        let [_, [width, height]] = self.bounds();
        match (storage, self) {
            (Storage::Ssbo | Storage::DeviceAddress, Self::Compute { groups, .. }) => {
                width * height * groups
            }
            _ if storage.is_shared() => width * height,
            _ if storage.has_owners() => DESCRIPTORS,
            _ => 1,
        }
    }
}
