//! Hardware registers and messages.

use crate::operand::Operand;

/// A field of a hardware register, for `s_getreg_b32` and `s_setreg_b32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HwReg(u16);

impl HwReg {
    /// Rounding, denormals and the other modes of the wave.
    pub const MODE: Self = Self::new(1);
    /// The wave's status bits.
    pub const STATUS: Self = Self::new(2);
    /// The low word of the wave's scratch address, on GFX10 and GFX11.
    pub const FLAT_SCRATCH_LO: Self = Self::new(20);
    /// The high word of the wave's scratch address, on GFX10 and GFX11.
    pub const FLAT_SCRATCH_HI: Self = Self::new(21);
    /// Whether the wave takes part in primitive-ordered pixel shading, and in which packer, on GFX10.
    pub const POPS_PACKER: Self = Self::new(25);
    /// A count of cycles, from GFX10.3. From GFX12 it is the low word of that.
    pub const SHADER_CYCLES: Self = Self::new(29);
    /// The high word of that count, from GFX12.
    pub const SHADER_CYCLES_HI: Self = Self::new(30);

    /// All of the register with the given number, modulo 64.
    pub const fn new(id: u8) -> Self {
        Self(id as u16).field(0, 32)
    }

    /// From 1 to 32 bits of this register, from bit `offset` on. Both count modulo 32.
    pub const fn field(self, offset: u8, size: u8) -> Self {
        Self(self.id() as u16 | (offset as u16 & 31) << 6 | (size.wrapping_sub(1) as u16) << 11)
    }

    /// The field that an operand stands for.
    pub const fn from_bits(bits: i32) -> Self {
        Self(bits as u16)
    }

    /// The register's number.
    pub const fn id(self) -> u8 {
        self.0 as u8 & 63
    }

    /// The field's lowest bit.
    pub const fn offset(self) -> u8 {
        (self.0 >> 6) as u8 & 31
    }

    /// The field's width in bits.
    pub const fn size(self) -> u8 {
        (self.0 >> 11) as u8 + 1
    }
}

impl From<HwReg> for Operand {
    fn from(register: HwReg) -> Self {
        Self::Immediate(register.0.into())
    }
}

/// What `s_sendmsg` sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Message(u16);

impl Message {
    /// Interrupts the host.
    pub const INTERRUPT: Self = Self(1);
    /// Frees the wave's vector registers early, from GFX11 on.
    pub const DEALLOC_VGPRS: Self = Self(3);
    /// Reserves room for the vertices and primitives that `m0` counts, from GFX9 on.
    pub const GS_ALLOC_REQ: Self = Self(9);

    /// The wave of a geometry shader whose id is in `m0` will emit no more, up to GFX10.3.
    pub const GS_DONE: Self = Self(3);

    /// A pixel wave has left its critical section, on GFX9 and GFX10.
    pub const ORDERED_PS_DONE: Self = Self(7);

    /// Asks for the device's clock, from GFX11.
    pub const GET_REALTIME: Self = Self(131);

    /// Each active lane of that wave has stored a vertex of `stream`.
    pub const fn gs_emit(stream: u8) -> Self {
        Self(0x22 | (stream as u16 & 3) << 8)
    }

    /// Each active lane of that wave ends its strip in `stream`.
    pub const fn gs_cut(stream: u8) -> Self {
        Self(0x12 | (stream as u16 & 3) << 8)
    }

    /// The message that an operand stands for.
    pub const fn from_bits(bits: i32) -> Self {
        Self(bits as u16)
    }
}

impl From<Message> for Operand {
    fn from(message: Message) -> Self {
        Self::Immediate(message.0.into())
    }
}
