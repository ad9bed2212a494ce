//! How each modifier is written.

use crate::modifier::Modifier::{self, *};

/// How a modifier's value is written, and when it is left out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Notation {
    /// The name alone, if the flag is set.
    Flag,
    /// Left out if zero.
    Decimal,
    AlwaysDecimal,
    /// Left out if zero.
    Hex,
    AlwaysHex,
    /// In decimal up to ten and in hexadecimal beyond, left out if it is zero.
    HexAboveTen,
    /// A list of bits, left out if it is the default.
    List,
    /// One of these names.
    Named(&'static [&'static str]),
    /// Written as part of an operand.
    OnOperand,
    /// With a syntax of its own.
    Special,
}

use Notation::*;

const SELECTS: Notation =
    Named(&["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"]);
const UNUSED: Notation = Named(&["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"]);
const SCOPES: Notation = Named(&["SCOPE_CU", "SCOPE_SE", "SCOPE_DEV", "SCOPE_SYS"]);
const DIMS: Notation = Named(&[
    "SQ_RSRC_IMG_1D",
    "SQ_RSRC_IMG_2D",
    "SQ_RSRC_IMG_3D",
    "SQ_RSRC_IMG_CUBE",
    "SQ_RSRC_IMG_1D_ARRAY",
    "SQ_RSRC_IMG_2D_ARRAY",
    "SQ_RSRC_IMG_2D_MSAA",
    "SQ_RSRC_IMG_2D_MSAA_ARRAY",
]);

/// Every modifier, in the order of the enum.
pub(crate) static MODIFIERS: [(Modifier, &str, Notation); RowEn as usize + 1] = [
    (Offset, "offset", Decimal),
    (Offset0, "offset0", Decimal),
    (Offset1, "offset1", Decimal),
    (DppControl, "quad_perm", Special),
    (Dpp8, "dpp8", Special),
    (Neg, "neg", OnOperand),
    (Abs, "abs", OnOperand),
    (Sext, "sext", OnOperand),
    (Omod, "mul", Special),
    (OpSel, "op_sel", List),
    (OpSelHi, "op_sel_hi", List),
    (NegLo, "neg_lo", List),
    (NegHi, "neg_hi", List),
    (RowMask, "row_mask", AlwaysHex),
    (BankMask, "bank_mask", AlwaysHex),
    (DstSel, "dst_sel", SELECTS),
    (DstUnused, "dst_unused", UNUSED),
    (Src0Sel, "src0_sel", SELECTS),
    (Src1Sel, "src1_sel", SELECTS),
    (Format, "format", Special),
    (Dmask, "dmask", Hex),
    (Dim, "dim", DIMS),
    (Th, "th", Special),
    (Scope, "scope", SCOPES),
    (WaitExp, "wait_exp", AlwaysDecimal),
    (WaitVdst, "wait_vdst", AlwaysDecimal),
    (WaitVsrc, "wait_vm_vsrc", AlwaysDecimal),
    (Cbsz, "cbsz", Decimal),
    (Abid, "abid", Decimal),
    (Blgp, "blgp", Decimal),
    (MatrixNeg, "neg", List),
    (IndexKey, "index_key", Decimal),
    (ByteSel, "byte_sel", Decimal),
    (BitOp3, "bitop3", HexAboveTen),
    (Clamp, "clamp", Flag),
    (BoundCtrl, "bound_ctrl", Decimal),
    (FetchInactive, "fi", Decimal),
    (High, "high", Flag),
    (Gds, "gds", Flag),
    (Offen, "offen", Flag),
    (Idxen, "idxen", Flag),
    (Addr64, "addr64", Flag),
    (Glc, "glc", Flag),
    (Slc, "slc", Flag),
    (Dlc, "dlc", Flag),
    (Scc, "scc", Flag),
    (Sc0, "sc0", Flag),
    (Sc1, "sc1", Flag),
    (Nt, "nt", Flag),
    (Nv, "nv", Flag),
    (ScaleOffset, "scale_offset", Flag),
    (Lds, "lds", Flag),
    (Tfe, "tfe", Flag),
    (Lwe, "lwe", Flag),
    (Unorm, "unorm", Flag),
    (Da, "da", Flag),
    (R128, "r128", Flag),
    (A16, "a16", Flag),
    (D16, "d16", Flag),
    (Done, "done", Flag),
    (Compr, "compr", Flag),
    (Vm, "vm", Flag),
    (RowEn, "row_en", Flag),
];

const _: () = {
    let mut index = 0;
    while index < MODIFIERS.len() {
        assert!(MODIFIERS[index].0 as usize == index);
        index += 1;
    }
};

#[inline]
pub(crate) fn spelling(modifier: Modifier) -> (&'static str, Notation) {
    let (_, name, notation) = MODIFIERS[modifier as usize];
    (name, notation)
}
