//! Modifiers: all that an instruction says beside its opcode and operands.

/// The name of a modifier. Its value is the contents of its field; a flag's is 0 or 1.
///
/// A modifier that is not given is zero, except where its description says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Modifier {
    /// The constant offset of a memory access in bytes, or the pattern of `ds_swizzle_b32`. Scalar
    /// loads count in words on GFX6 and GFX7.
    Offset,
    /// The first of two LDS offsets, in elements.
    Offset0,
    /// The second of two LDS offsets, in elements.
    Offset1,
    /// Which lane each lane reads its first source from: a [`DppControl`](crate::DppControl).
    DppControl,
    /// For each of eight lanes, three bits that choose the lane to read.
    Dpp8,
    /// The sources that are negated, one bit each.
    Neg,
    /// The sources whose absolute value is taken, one bit each.
    Abs,
    /// The SDWA sources whose sign is extended, one bit each.
    Sext,
    /// Scales a float result: 1 doubles it, 2 quadruples it, 3 halves it.
    Omod,
    /// The sources (bits 0 to 2) and result (bit 3) that use their high half. For packed
    /// operations, the half of each source that the low result takes. For `v_permlane16_b32`, bit
    /// 0 fetches inactive lanes and bit 1 is the bound control.
    OpSel,
    /// The half of each packed source that the high result takes; the high one if not given. For
    /// `v_fma_mix_f32` and its like, the sources that are 16 bits wide; none if not given.
    OpSelHi,
    /// The packed sources that are negated for the low result.
    NegLo,
    /// The packed sources that are negated for the high result.
    NegHi,
    /// The rows of 16 lanes that DPP writes; all if not given.
    RowMask,
    /// The banks of 4 lanes that DPP writes in each row; all if not given.
    BankMask,
    /// The part of the result that SDWA writes: a [`Select`](crate::Select), all if not given.
    DstSel,
    /// What SDWA does with the result's other bits: 0 clears them, 1 extends the sign, and 2 keeps
    /// them, as it does if not given.
    DstUnused,
    /// The part of the first source that SDWA reads; all if not given.
    Src0Sel,
    /// The part of the second source that SDWA reads; all if not given.
    Src1Sel,
    /// A typed buffer access's format; 1 if not given. Before GFX10, the data format in bits 0 to
    /// 3 and the number format above.
    Format,
    /// The channels of an image that are accessed.
    Dmask,
    /// An image's [`Dim`](crate::Dim), from GFX10 on.
    Dim,
    /// GFX12's temporal hint. Bit 0 makes an atomic return the old value.
    Th,
    /// GFX12's scope of coherence: 0 compute unit, 1 shader engine, 2 device, 3 system.
    Scope,
    /// How many exports and parameter loads may be outstanding when an interpolation starts.
    WaitExp,
    /// How many vector results may be outstanding when a parameter load starts.
    WaitVdst,
    /// Zero makes a GFX12 parameter load wait until memory instructions have read their sources.
    WaitVsrc,
    /// The size of a matrix operation's broadcast.
    Cbsz,
    /// The block that a matrix operation broadcasts.
    Abid,
    /// The lane pattern of a matrix operation's second source.
    Blgp,
    /// The sources that a double-precision matrix operation negates, on gfx942.
    MatrixNeg,
    /// Which set of indices a sparse matrix operation takes.
    IndexKey,
    /// The byte that an 8-bit float conversion reads or writes.
    ByteSel,
    /// The truth table of `v_bitop3_b32`.
    BitOp3,
    /// Saturates the result.
    Clamp,
    /// DPP reads zero from a lane out of bounds, rather than not writing.
    BoundCtrl,
    /// DPP reads inactive lanes too.
    FetchInactive,
    /// Interpolates the high half of an attribute.
    High,
    /// Accesses the global data share rather than LDS.
    Gds,
    /// The vector address holds an offset.
    Offen,
    /// The vector address holds an index, before any offset.
    Idxen,
    /// The vector address is a 64-bit address, on GFX6 and GFX7.
    Addr64,
    /// Globally coherent. It makes an atomic return the old value.
    Glc,
    /// System-level coherent.
    Slc,
    /// Device-level coherent.
    Dlc,
    /// System-coherent, on gfx90a.
    Scc,
    /// The low bit of gfx942's scope. It makes an atomic return the old value.
    Sc0,
    /// The high bit of gfx942's scope.
    Sc1,
    /// Non-temporal, on gfx942.
    Nt,
    /// Non-volatile.
    Nv,
    /// Multiplies the offset in a register by the size of the access.
    ScaleOffset,
    /// Loads into LDS rather than registers.
    Lds,
    /// Returns one more register, which says whether the texel was resident.
    Tfe,
    /// Reports a level of detail that was clamped.
    Lwe,
    /// Image coordinates count texels.
    Unorm,
    /// The image is an array or a cube, before GFX10.
    Da,
    /// The image's descriptor has four words rather than eight.
    R128,
    /// Image addresses are 16 bits wide.
    A16,
    /// Image data are 16 bits wide.
    D16,
    /// The last export of its kind.
    Done,
    /// Exports pairs of 16-bit values. Each register is then named twice.
    Compr,
    /// The export carries the mask of valid pixels.
    Vm,
    /// Exports to the row that `m0` names.
    RowEn,
}

impl Modifier {
    pub(crate) const fn bit(self) -> u64 {
        1 << self as u8
    }

    pub(crate) const fn zero_matters(self) -> bool {
        ZERO_MATTERS & self.bit() != 0
    }
}

/// Modifiers before this one need a word; those from it on fit in a byte.
const FIRST_BYTE: usize = Modifier::Neg as usize;
/// Modifiers from this one on are flags.
const FIRST_FLAG: usize = Modifier::Clamp as usize;

/// The modifiers for which zero is a choice like any other, and not the same as absence.
const ZERO_MATTERS: u64 = {
    use Modifier::*;
    DppControl.bit()
        | Dpp8.bit()
        | OpSelHi.bit()
        | RowMask.bit()
        | BankMask.bit()
        | DstSel.bit()
        | DstUnused.bit()
        | Src0Sel.bit()
        | Src1Sel.bit()
        | Format.bit()
};

/// The values of all modifiers of one instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Modifiers {
    /// A bit for each modifier that is given.
    pub(crate) given: u64,
    words: [i32; FIRST_BYTE],
    bytes: [u8; FIRST_FLAG - FIRST_BYTE],
}

impl Modifiers {
    #[inline]
    pub(crate) fn has(&self, modifier: Modifier) -> bool {
        self.given & modifier.bit() != 0
    }

    #[inline]
    pub(crate) fn get(&self, modifier: Modifier) -> i32 {
        match modifier as usize {
            index @ ..FIRST_BYTE => self.words[index],
            index @ ..FIRST_FLAG => self.bytes[index - FIRST_BYTE].into(),
            _ => self.has(modifier).into(),
        }
    }

    #[inline]
    pub(crate) fn set(&mut self, modifier: Modifier, value: i32) {
        match modifier as usize {
            index @ ..FIRST_BYTE => self.words[index] = value,
            // No such field holds 255, so a value out of range stays out of range.
            index @ ..FIRST_FLAG => {
                self.bytes[index - FIRST_BYTE] = value.try_into().unwrap_or(255)
            }
            _ => {}
        }
        let is_given = value != 0 || modifier.zero_matters();
        self.given = self.given & !modifier.bit() | u64::from(is_given) << modifier as u8;
    }
}
