//! DPP controls: the lane patterns of data-parallel primitives.

/// Which lane each lane reads its first source from. A row is 16 lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DppControl {
    /// Lane `i` of each quad reads the lane of that quad that element `i` names.
    QuadPerm([u8; 4]),
    /// Lane `i` of each row reads lane `i + n`, for `n` from 1 to 15.
    RowShl(u8),
    /// Lane `i` of each row reads lane `i - n`.
    RowShr(u8),
    /// Lane `i` of each row reads lane `i - n`, wrapping around.
    RowRor(u8),
    /// Lane `i` reads lane `i + 1`, up to GFX9.
    WaveShl,
    /// Lane `i` reads lane `i + 1`, wrapping around, up to GFX9.
    WaveRol,
    /// Lane `i` reads lane `i - 1`, up to GFX9.
    WaveShr,
    /// Lane `i` reads lane `i - 1`, wrapping around, up to GFX9.
    WaveRor,
    /// Reverses each row.
    RowMirror,
    /// Reverses each half of each row.
    RowHalfMirror,
    /// Each row reads the last lane of the row before, up to GFX9.
    RowBcast15,
    /// The last two rows read lane 31, up to GFX9.
    RowBcast31,
    /// Each row reads its lane `n`, from GFX10 on. CDNA calls this `row_newbcast`.
    RowShare(u8),
    /// Lane `i` of each row reads lane `i ^ n`, from GFX10 on.
    RowXmask(u8),
}

impl DppControl {
    /// The pattern that a modifier's value stands for.
    pub const fn from_bits(bits: i32) -> Option<Self> {
        let (byte, lanes) = (bits as u8, bits as u8 & 15);
        Some(match bits {
            0..=0xff => Self::QuadPerm([byte & 3, byte >> 2 & 3, byte >> 4 & 3, byte >> 6]),
            0x101..=0x10f => Self::RowShl(lanes),
            0x111..=0x11f => Self::RowShr(lanes),
            0x121..=0x12f => Self::RowRor(lanes),
            0x130 => Self::WaveShl,
            0x134 => Self::WaveRol,
            0x138 => Self::WaveShr,
            0x13c => Self::WaveRor,
            0x140 => Self::RowMirror,
            0x141 => Self::RowHalfMirror,
            0x142 => Self::RowBcast15,
            0x143 => Self::RowBcast31,
            0x150..=0x15f => Self::RowShare(lanes),
            0x160..=0x16f => Self::RowXmask(lanes),
            _ => return None,
        })
    }
}

impl From<DppControl> for i32 {
    fn from(control: DppControl) -> Self {
        use DppControl::*;
        let bits = match control {
            QuadPerm(lanes) => lanes.iter().rfold(0, |bits, &lane| bits << 2 | Self::from(lane)),
            RowShl(lanes) => 0x100 + Self::from(lanes),
            RowShr(lanes) => 0x110 + Self::from(lanes),
            RowRor(lanes) => 0x120 + Self::from(lanes),
            WaveShl => 0x130,
            WaveRol => 0x134,
            WaveShr => 0x138,
            WaveRor => 0x13c,
            RowMirror => 0x140,
            RowHalfMirror => 0x141,
            RowBcast15 => 0x142,
            RowBcast31 => 0x143,
            RowShare(lane) => 0x150 + Self::from(lane),
            RowXmask(lanes) => 0x160 + Self::from(lanes),
        };
        // A lane out of range must be refused, not taken for another pattern.
        if DppControl::from_bits(bits) == Some(control) { bits } else { -1 }
    }
}
