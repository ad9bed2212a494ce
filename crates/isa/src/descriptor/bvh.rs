//! The descriptor of the memory that the ray intersection instructions read nodes from.

/// Where the nodes of a bounding volume hierarchy lie, and how a ray is tested against them.
///
/// It is the same on every chip that has those instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BvhDescriptor(u128);

impl BvhDescriptor {
    const GROWTH_SHIFT: u32 = 55;
    const SORTS: u128 = 1 << 63;
    const SIZE_SHIFT: u32 = 64;
    const MAX_NODES: u64 = 1 << 42;
    const BARYCENTRICS: u128 = 1 << 120;
    const TYPE_SHIFT: u32 = 124;
    const TYPE: u128 = 8;
    /// Those that GFX11 and GFX12 add: other orders of boxes, other nodes, and flags in pointers.
    const EXTENSIONS: u128 = 0b111 << 52 | 0b1_1111 << 115;

    /// All of memory, so that a node's pointer is its address divided by 8. Boxes come back in the
    /// order of their distances, and a triangle gives its barycentrics.
    ///
    /// A ray may pass a box by `growth` units in the last place, and still hit it.
    pub const fn whole_memory(growth: u8) -> Self {
        let size = (Self::MAX_NODES as u128 - 1) << Self::SIZE_SHIFT;
        let modes = (growth as u128) << Self::GROWTH_SHIFT | Self::SORTS | Self::BARYCENTRICS;
        Self(modes | size | Self::TYPE << Self::TYPE_SHIFT)
    }

    /// The descriptor in these registers.
    pub fn from_words(words: [u32; 4]) -> Self {
        Self(words.into_iter().rfold(0, |bits, word| bits << u32::BITS | u128::from(word)))
    }

    /// Its four words.
    pub fn words(self) -> [u32; 4] {
        [0, 1, 2, 3].map(|word| (self.0 >> (u32::BITS * word)) as u32)
    }

    /// Whether its type says that it is such a descriptor.
    pub const fn is_valid(self) -> bool {
        self.0 >> Self::TYPE_SHIFT == Self::TYPE
    }

    /// Whether it asks for anything that GFX10.3 lacks.
    pub const fn has_extensions(self) -> bool {
        self.0 & Self::EXTENSIONS != 0
    }

    /// The address that node pointers count from.
    pub const fn address(self) -> u64 {
        (self.0 as u64 % (1 << 40)) << 8
    }

    /// How many units of 64 bytes it covers.
    pub const fn nodes(self) -> u64 {
        (self.0 >> Self::SIZE_SHIFT) as u64 % Self::MAX_NODES + 1
    }

    /// By how many units in the last place a ray may pass a box, and still hit it.
    pub const fn growth(self) -> u8 {
        (self.0 >> Self::GROWTH_SHIFT) as u8
    }

    /// Whether the boxes that are hit come back nearest first.
    pub const fn sorts_boxes(self) -> bool {
        self.0 & Self::SORTS != 0
    }

    /// Whether a triangle gives its barycentrics, rather than its id and whether it is hit.
    pub const fn returns_barycentrics(self) -> bool {
        self.0 & Self::BARYCENTRICS != 0
    }
}
