//! Registers, tuples of them, and halves of them.
//!
//! The hardware has moved its special registers around between generations. Here each has one
//! [code](Register::code) everywhere, that of GFX10, and the encoder translates.

use core::fmt;

use crate::lines::Lines;

/// A register, a tuple of consecutive registers, or one 16-bit half of a vector register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Register {
    code: u16,
    count: u8,
    half: Option<Half>,
}

/// One half of a vector register, written `v0.l` or `v0.h` from GFX11 on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Half {
    /// Bits 0 to 15.
    Low,
    /// Bits 16 to 31.
    High,
}

/// The file that a register belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RegisterFile {
    /// `s0` to `s105`.
    Scalar,
    /// `v0` to `v255`.
    Vector,
    /// The matrix accumulators of CDNA, `a0` to `a255`.
    Accumulator,
    /// The trap handler's `ttmp0` to `ttmp15`.
    Trap,
    /// A register with a name of its own, such as `vcc` or `m0`.
    Special,
}

pub(crate) const SGPR_COUNT: u16 = 106;
pub(crate) const FIRST_TTMP: u16 = 108;
pub(crate) const TTMP_COUNT: u16 = 16;
pub(crate) const FIRST_VGPR: u16 = 256;
pub(crate) const FIRST_AGPR: u16 = 512;
/// A code that no target encodes, for registers whose number is out of range.
const NOWHERE: u16 = 255;

impl Register {
    /// The vector condition code of a 64-lane wave.
    pub const VCC: Self = Self::from_code(106, 2);
    /// The low half of `vcc`, and all of it in a 32-lane wave.
    pub const VCC_LO: Self = Self::from_code(106, 1);
    /// The high half of `vcc`.
    pub const VCC_HI: Self = Self::from_code(107, 1);
    /// The register that indexes registers, LDS and messages.
    pub const M0: Self = Self::from_code(124, 1);
    /// Reads as zero and ignores writes, at any width. From GFX10 on.
    pub const NULL: Self = Self::from_code(125, 1);
    /// The execution mask of a 64-lane wave.
    pub const EXEC: Self = Self::from_code(126, 2);
    /// The low half of `exec`, and all of it in a 32-lane wave.
    pub const EXEC_LO: Self = Self::from_code(126, 1);
    /// The high half of `exec`.
    pub const EXEC_HI: Self = Self::from_code(127, 1);
    /// Where the wave's scratch memory lies, on GFX7 to GFX9.
    pub const FLAT_SCRATCH: Self = Self::from_code(128, 2);
    /// The lanes whose memory access must be replayed, on some chips of GFX8 and GFX9.
    pub const XNACK_MASK: Self = Self::from_code(130, 2);
    /// The trap handler's address, up to GFX8.
    pub const TBA: Self = Self::from_code(132, 2);
    /// The address of the trap handler's memory, up to GFX8.
    pub const TMA: Self = Self::from_code(134, 2);
    /// The start of the LDS aperture.
    pub const SHARED_BASE: Self = Self::from_code(235, 1);
    /// The end of the LDS aperture.
    pub const SHARED_LIMIT: Self = Self::from_code(236, 1);
    /// The start of the scratch aperture.
    pub const PRIVATE_BASE: Self = Self::from_code(237, 1);
    /// The end of the scratch aperture.
    pub const PRIVATE_LIMIT: Self = Self::from_code(238, 1);
    /// The wave that last left the ordered section of a pixel shader.
    pub const POPS_EXITING_WAVE_ID: Self = Self::from_code(239, 1);
    /// Whether `vcc` is zero.
    pub const VCCZ: Self = Self::from_code(251, 1);
    /// Whether `exec` is zero.
    pub const EXECZ: Self = Self::from_code(252, 1);
    /// The scalar condition code.
    pub const SCC: Self = Self::from_code(253, 1);
    /// The word of LDS that `m0` points at.
    pub const LDS_DIRECT: Self = Self::from_code(254, 1);

    /// The scalar register `s<index>`. An index out of range is refused when it is encoded.
    pub const fn sgpr(index: u8) -> Self {
        Self::sgprs(index, 1)
    }

    /// `count` scalar registers, from `s<first>` on.
    pub const fn sgprs(first: u8, count: u8) -> Self {
        Self::from_code(if (first as u16) < SGPR_COUNT { first as u16 } else { NOWHERE }, count)
    }

    /// The vector register `v<index>`.
    pub const fn vgpr(index: u8) -> Self {
        Self::vgprs(index, 1)
    }

    /// `count` vector registers, from `v<first>` on.
    pub const fn vgprs(first: u8, count: u8) -> Self {
        Self::from_code(FIRST_VGPR + first as u16, count)
    }

    /// `count` accumulator registers, from `a<first>` on.
    pub const fn agprs(first: u8, count: u8) -> Self {
        Self::from_code(FIRST_AGPR + first as u16, count)
    }

    /// `count` trap registers, from `ttmp<first>` on.
    pub const fn ttmps(first: u8, count: u8) -> Self {
        let first = first as u16;
        Self::from_code(if first < TTMP_COUNT { FIRST_TTMP + first } else { NOWHERE }, count)
    }

    /// `count` registers, from the one whose [code](Self::code) is given.
    pub const fn from_code(code: u16, count: u8) -> Self {
        Self { code, count, half: None }
    }

    /// One half of this register.
    pub const fn with_half(self, half: Half) -> Self {
        Self { half: Some(half), ..self }
    }

    /// The first register's number among all files, as GFX10 encodes a source: scalar registers
    /// from 0, `vcc` 106, `m0` 124, `null` 125, `exec` 126, `scc` 253, vector registers from 256,
    /// and then accumulators from 512.
    pub const fn code(self) -> u16 {
        self.code
    }

    /// How many 32-bit registers this is.
    pub const fn count(self) -> u8 {
        self.count
    }

    /// The half that is named, if one is.
    pub const fn half(self) -> Option<Half> {
        self.half
    }

    /// The file of the first register.
    pub const fn file(self) -> RegisterFile {
        match self.code {
            FIRST_AGPR.. => RegisterFile::Accumulator,
            FIRST_VGPR.. => RegisterFile::Vector,
            ..SGPR_COUNT => RegisterFile::Scalar,
            code if code >= FIRST_TTMP && code < FIRST_TTMP + TTMP_COUNT => RegisterFile::Trap,
            _ => RegisterFile::Special,
        }
    }

    /// The first register's number in its file. For a special register that is its code.
    pub const fn index(self) -> u8 {
        match self.file() {
            RegisterFile::Trap => (self.code - FIRST_TTMP) as u8,
            _ => self.code as u8,
        }
    }

    /// Whether each lane has its own value of this register.
    pub const fn is_vector(self) -> bool {
        self.code >= FIRST_VGPR
    }

    /// Whether the two share a 32-bit register.
    pub const fn overlaps(self, other: Self) -> bool {
        (self.code as u32) < other.code as u32 + other.count as u32
            && (other.code as u32) < self.code as u32 + self.count as u32
    }
}

/// Pairs of special registers. Their halves add `_lo` and `_hi` to the name.
pub(crate) const NAMED_PAIRS: [(Register, &str); 6] = [
    (Register::VCC, "vcc"),
    (Register::EXEC, "exec"),
    (Register::FLAT_SCRATCH, "flat_scratch"),
    (Register::XNACK_MASK, "xnack_mask"),
    (Register::TBA, "tba"),
    (Register::TMA, "tma"),
];

/// The other special registers. A name's `src_` is optional in input.
pub(crate) const NAMED_SINGLES: [(Register, &str); 11] = [
    (Register::M0, "m0"),
    (Register::NULL, "null"),
    (Register::SHARED_BASE, "src_shared_base"),
    (Register::SHARED_LIMIT, "src_shared_limit"),
    (Register::PRIVATE_BASE, "src_private_base"),
    (Register::PRIVATE_LIMIT, "src_private_limit"),
    (Register::POPS_EXITING_WAVE_ID, "src_pops_exiting_wave_id"),
    (Register::VCCZ, "src_vccz"),
    (Register::EXECZ, "src_execz"),
    (Register::SCC, "src_scc"),
    (Register::LDS_DIRECT, "src_lds_direct"),
];

impl Register {
    #[inline(always)]
    pub(crate) fn print(self, out: &mut Lines) {
        // One branch for both of the usual kinds is far easier to predict than one for each.
        let is_vector = self.code >> 8 == FIRST_VGPR >> 8;
        if (is_vector | (self.code < SGPR_COUNT)) & (self.count == 1) & self.half.is_none() {
            out.push(if is_vector { 'v' } else { 's' });
            out.push_decimal(self.code as u8);
        } else {
            self.print_any(out);
        }
    }

    /// Whether this is one whole vector register, as most operands are.
    #[inline]
    pub(crate) fn is_one_vgpr(self) -> bool {
        self.code >> 8 == FIRST_VGPR >> 8 && self.count == 1 && self.half.is_none()
    }

    #[inline(never)]
    fn print_any(self, out: &mut Lines) {
        match self.file() {
            RegisterFile::Scalar => out.push('s'),
            RegisterFile::Vector => out.push('v'),
            RegisterFile::Accumulator => out.push('a'),
            RegisterFile::Trap => out.push_str("ttmp"),
            RegisterFile::Special => return self.print_name(out),
        }
        let first = u32::from(self.index());
        if self.count == 1 {
            out.push_decimal(first);
        } else {
            out.push('[');
            out.push_decimal(first);
            out.push(':');
            out.push_decimal(i64::from(first) + i64::from(self.count) - 1);
            out.push(']');
        }
        match self.half {
            Some(Half::Low) => out.push_str(".l"),
            Some(Half::High) => out.push_str(".h"),
            None => {}
        }
    }

    fn print_name(self, out: &mut Lines) {
        if let Some((pair, name)) = NAMED_PAIRS.iter().find(|pair| pair.0.code == self.code & !1) {
            out.push_str(name);
            if self.count == 1 {
                out.push_str(if self.code == pair.code { "_lo" } else { "_hi" });
            }
        } else {
            let single = NAMED_SINGLES.iter().find(|single| single.0.code == self.code);
            out.push_str(single.map_or("<no register>", |single| single.1));
        }
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Lines::new();
        self.print(&mut text);
        f.pad(text.as_str())
    }
}

impl fmt::Debug for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
