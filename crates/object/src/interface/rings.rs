//! The memory through which hardware stages hand data on.

/// An entry of the table of buffer descriptors behind [`UserData::Rings`](crate::UserData::Rings).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Ring {
    /// The tessellation factors.
    TessFactors,
    /// The outputs of patches.
    Offchip,
    /// The vertices between the ES and GS stages, as the first writes them.
    EsGsWrite,
    /// The same, as the second reads them.
    EsGsRead,
    /// The vertices between the GS stage and the copy shader, as the first writes this stream.
    GsVsWrite(u8),
    /// The same, as the second reads all streams.
    GsVsRead,
    /// This buffer of transform feedback.
    Streamout(u8),
    /// The launches of mesh shaders that task shaders ask for.
    TaskDraws,
    /// The outputs of a mesh shader that do not fit in LDS.
    MeshScratch,
}

impl Ring {
    /// How many descriptors the table has.
    pub const COUNT: usize = 15;

    /// How many entries the ring of task draws has, and that of task payloads.
    pub const TASK_ENTRIES: u32 = 256;

    /// The bytes from one task payload to the next.
    pub const TASK_PAYLOAD_BYTES: u32 = 16384;

    /// Its place in the table.
    pub fn index(self) -> u8 {
        match self {
            Self::TessFactors => 0,
            Self::Offchip => 1,
            Self::EsGsWrite => 2,
            Self::EsGsRead => 3,
            Self::GsVsWrite(stream) => 4 + stream % 4,
            Self::GsVsRead => 8,
            Self::Streamout(buffer) => 9 + buffer % 4,
            Self::TaskDraws => 13,
            Self::MeshScratch => 14,
        }
    }
}

/// The byte offsets of the counters behind [`UserData::StreamoutCounters`](crate::UserData).
#[derive(Clone, Copy, Debug)]
pub struct StreamoutCounters;

impl StreamoutCounters {
    /// Their size.
    pub const BYTES: u32 = 96;

    /// On GFX12, the ordered id of the workgroup that is next in `buffer`. A draw starts it at zero.
    pub const fn turn(buffer: u32) -> u32 {
        8 * buffer
    }

    /// How full `buffer` is, in 32 bits.
    pub const fn bytes(buffer: u32) -> u32 {
        Self::turn(buffer) + 4
    }

    /// How many primitives of `stream` have been written, and how many made, in 64 bits each.
    pub const fn primitives(stream: u32) -> [u32; 2] {
        [32 + 16 * stream, 40 + 16 * stream]
    }
}
