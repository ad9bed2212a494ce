//! The nodes of a bounding volume hierarchy, as the ray intersection instructions read them.
//!
//! A node starts on a multiple of 64 bytes. A pointer to it is its offset divided by 8, with its
//! [`NodeType`] in the three bits that this leaves free. All offsets here count bytes.

/// What the start of every node is a multiple of.
pub const NODE_ALIGNMENT: u32 = 64;

/// How far a node's offset is shifted right in a pointer.
pub const POINTER_SHIFT: u32 = 3;

/// The bits of a pointer that hold the type.
pub const TYPE_MASK: u32 = 0b111;

/// The pointer to no node: an unused child, or one that the ray misses.
pub const NO_NODE: u32 = u32::MAX;

/// How many children a box node has room for.
pub const CHILDREN: usize = 4;

/// In a box node, the pointers to the children come first. Their bounds follow here, each as its
/// least corner and then its greatest.
pub const BOX_BOUNDS: u32 = 16;

/// In a triangle node, the vertices come first. This word has a byte for each triangle, of which two
/// bits name the vertex that the barycentric I weighs, and the next two that of J.
pub const TRIANGLE_ID: u32 = 60;

/// The byte that leaves the barycentrics in the order of the vertices.
pub const VERTICES_IN_ORDER: u32 = 2 << 2 | 1;

/// What a pointer names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NodeType {
    /// The triangle of a node's first three vertices.
    Triangle = 0,
    /// The triangle of its second, fourth and third.
    SecondTriangle = 1,
    /// Four children, with bounds of 16-bit floats.
    HalfBox = 4,
    /// Four children, with bounds of 32-bit floats.
    Box = 5,
    /// A node that only shaders read. By convention it is an instance.
    Instance = 6,
    /// Another, by convention the bounds of a procedural primitive.
    Procedural = 7,
}

impl NodeType {
    /// The type in a pointer, unless it is one that only some chips have.
    pub const fn of(pointer: u64) -> Option<Self> {
        Some(match pointer as u32 & TYPE_MASK {
            0 => Self::Triangle,
            1 => Self::SecondTriangle,
            4 => Self::HalfBox,
            5 => Self::Box,
            6 => Self::Instance,
            7 => Self::Procedural,
            _ => return None,
        })
    }

    /// The pointer to a node of this type at `offset`.
    pub const fn pointer(self, offset: u32) -> u32 {
        offset >> POINTER_SHIFT | self as u32
    }

    /// The size of such a node.
    pub const fn bytes(self) -> u32 {
        match self {
            Self::Box | Self::Instance => 2 * NODE_ALIGNMENT,
            _ => NODE_ALIGNMENT,
        }
    }
}
