//! The parts of the hardware that execute instructions.

/// The part of the hardware that executes an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Unit {
    /// Arithmetic on scalar registers.
    ScalarAlu,
    /// Loads and stores through the scalar cache.
    ScalarMemory,
    /// Whatever may change the program counter, or ends the program.
    Branch,
    /// Waits, no-ops, barriers, messages and hints.
    Control,
    /// Arithmetic on vector registers, matrix operations included.
    VectorAlu,
    /// `v_interp_*`, which runs on the vector ALU, and the parameter loads of GFX11 and later.
    Interpolation,
    /// The local and global data shares.
    Lds,
    /// Buffer accesses, typed or not.
    Buffer,
    /// Image accesses and sampling.
    Image,
    /// Accesses to an address in any of the three spaces.
    Flat,
    /// Accesses to global memory.
    Global,
    /// Accesses to scratch memory.
    Scratch,
    /// Exports of colours, positions and parameters.
    Export,
}

impl Unit {
    /// Whether the unit is reached through the vector memory path.
    pub const fn is_vector_memory(self) -> bool {
        matches!(self, Self::Buffer | Self::Image | Self::Flat | Self::Global | Self::Scratch)
    }

    /// Whether the unit is scalar memory, vector memory or LDS.
    pub const fn is_memory(self) -> bool {
        self.is_vector_memory() || matches!(self, Self::ScalarMemory | Self::Lds)
    }

    /// Whether the unit acts on the wave as a whole rather than on its lanes.
    pub const fn is_scalar(self) -> bool {
        matches!(self, Self::ScalarAlu | Self::ScalarMemory | Self::Branch | Self::Control)
    }
}
