//! How memory is addressed, shared and ordered.

use bitflags::bitflags;

use super::types::Type;

/// The most elements that one load or store moves.
pub const MAX_ELEMENTS: usize = 16;

/// An address space, and what the `base` operand of an access to it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// A uniform or storage buffer. The base is its descriptor.
    Buffer,
    /// Device memory. The base is a 64-bit address, and the offset is added without its sign.
    Global,
    /// The push constants. There is no base.
    Push,
    /// The workgroup's memory, as the front end has laid it out. There is no base.
    Workgroup,
    /// The lane's own memory. The base is an [`Op::Array`](crate::Op::Array).
    Private,
    /// A table that is part of the shader. The base is an [`Op::Array`](crate::Op::Array) with
    /// contents. The optimizer makes these of private arrays that only ever hold constants.
    Constant,
    /// Memory between hardware stages. The base is an [`Op::Ring`](crate::Op::Ring).
    Ring,
}

/// Memory that can change. Accesses to different kinds never alias.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MemoryKind {
    Device,
    Workgroup,
    Private,
    Ring,
}

impl MemoryKind {
    pub(crate) const ALL: [Self; 4] = [Self::Device, Self::Workgroup, Self::Private, Self::Ring];
}

impl Space {
    pub(crate) fn kind(self) -> Option<MemoryKind> {
        match self {
            Self::Buffer | Self::Global => Some(MemoryKind::Device),
            Self::Workgroup => Some(MemoryKind::Workgroup),
            Self::Private => Some(MemoryKind::Private),
            Self::Ring => Some(MemoryKind::Ring),
            Self::Push | Self::Constant => None,
        }
    }
}

bitflags! {
    /// Access qualifiers: what is known of an access, or required of it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct AccessFlags: u8 {
        /// Nothing writes this memory while the shader runs.
        const READ_ONLY = 1 << 0;
        /// Other invocations of the device must see the write, or have their writes seen. They may
        /// belong to another shader, so what this one writes says nothing of such memory.
        const COHERENT = 1 << 1;
        /// Coherent, and never merged, moved or removed. Atomic loads and stores are volatile.
        const VOLATILE = 1 << 2;
        /// The data is unlikely to be wanted again.
        const NON_TEMPORAL = 1 << 3;
        /// No other binding reaches this memory.
        const RESTRICT = 1 << 4;
        /// The offset operand and the constant offset add up without a carry out of 32 bits.
        const NO_WRAP = 1 << 5;
        /// No write to device memory and no barrier comes before this load, so it may read the
        /// memory as it was at launch. Whoever else has written it since is in a race with the
        /// load.
        const NO_CLOBBER = 1 << 6;
        /// An image instruction also tells whether its texels are resident.
        const SPARSE = 1 << 7;
    }
}

impl AccessFlags {
    /// Those that require that others' accesses are seen: `COHERENT` and `VOLATILE`.
    pub fn coherence(self) -> Self {
        self & (Self::COHERENT | Self::VOLATILE)
    }

    /// Whether the access is coherent or volatile.
    pub fn is_coherent(self) -> bool {
        !self.coherence().is_empty()
    }

    /// Whether a load may go through the scalar cache, which sees no stores.
    pub fn allows_scalar_load(self) -> bool {
        self.intersects(Self::READ_ONLY | Self::NO_CLOBBER) && !self.is_coherent()
    }
}

/// The immediates of a load, store or atomic: `count` adjacent elements of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The memory.
    pub space: Space,
    /// Bytes added to the offset operand, modulo 2³². Front ends may leave it 0.
    pub offset: u32,
    /// The type of each element: a number, never a boolean.
    pub element: Type,
    /// How many elements there are, from 1 to [`MAX_ELEMENTS`].
    pub count: u8,
    /// A power of two that divides the whole address. Front ends may give the element's size.
    pub align: u8,
    /// Its access qualifiers.
    pub flags: AccessFlags,
}

impl Access {
    /// Where a robust offset that overflows stops. No robust buffer reaches further.
    pub const OUT_OF_BOUNDS: u32 = 0xffff_0000;
    /// A plain access to `count` elements, aligned as one of them.
    pub const fn new(space: Space, element: Type, count: u8) -> Self {
        let align = element.bytes() as u8;
        Self { space, offset: 0, element, count, align, flags: AccessFlags::empty() }
    }

    /// How many bytes it moves.
    pub const fn bytes(self) -> u32 {
        self.element.bytes() * self.count as u32
    }
}

/// A relaxed read-modify-write that gives the old value. Barriers beside it supply any ordering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    /// Adds.
    IAdd,
    /// Subtracts.
    ISub,
    /// Keeps the signed minimum.
    SMin,
    /// Keeps the unsigned minimum.
    UMin,
    /// Keeps the signed maximum.
    SMax,
    /// Keeps the unsigned maximum.
    UMax,
    /// Clears bits.
    And,
    /// Sets bits.
    Or,
    /// Flips bits.
    Xor,
    /// Replaces.
    Exchange,
    /// Takes two data operands: stores the first if the old value equals the second.
    CompareExchange,
    /// Adds floats.
    FAdd,
    /// Keeps the lesser float.
    FMin,
    /// Keeps the greater float.
    FMax,
    /// Of 64 bits. If the low halves are equal, it adds one to that half, and adds the high halves.
    OrderedAdd,
}

/// The scope of a barrier: the invocations that it concerns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum MemoryScope {
    /// This one alone.
    Invocation,
    /// Its wave.
    Subgroup,
    /// Its workgroup.
    Workgroup,
    /// All of the device's.
    Device,
}

bitflags! {
    /// The storage classes that invocations share.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Storage: u8 {
        /// Buffers and global memory.
        const BUFFER = 1 << 0;
        /// Images.
        const IMAGE = 1 << 1;
        /// Workgroup memory.
        const WORKGROUP = 1 << 2;
        /// The outputs of a patch or a mesh; in a hardware stage, its rings.
        const OUTPUT = 1 << 3;
    }
}

/// Releases memory, waits for other invocations, then acquires memory. Each step is optional.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Barrier {
    /// Who must arrive before any goes on.
    pub execution: MemoryScope,
    /// For whom memory is ordered.
    pub memory: MemoryScope,
    /// Which memory is ordered.
    pub storage: Storage,
    /// Later accesses see what others have released.
    pub acquire: bool,
    /// Earlier accesses are finished.
    pub release: bool,
}
