//! Instructions.

use std::num::NonZeroU32;

use lanefold_isa::Opcode;
use smallvec::SmallVec;

use crate::class::Bank;
use crate::detail::Detail;
use crate::op::{Op, Pseudo};
use crate::operand::{Def, Operand, Value};

/// Which lanes of a pixel shader run an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// Whole-quad mode: the live lanes, and the helper lanes of their quads.
    Wqm,
    /// Exact mode: only the live lanes.
    Exact,
}

/// A debug location: a place in the shader's source, in a numbering that is the front end's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine(NonZeroU32);

impl SourceLine {
    /// The place with this number. Zero stands for none.
    pub fn new(number: u32) -> Option<Self> {
        NonZeroU32::new(number).map(Self)
    }

    /// The front end's number for this place.
    pub const fn number(self) -> u32 {
        self.0.get()
    }
}

/// An instruction: an operation with its results and inputs.
///
/// Defs and operands come in the order of the assembly syntax. Those that it leaves out follow:
/// a tied operand, then m0, SCC and exec. So `s_and_saveexec_b64` defines a value, SCC and exec,
/// and reads a mask and exec. Every read and write of SCC and every write of exec is spelled out;
/// only the read of exec by a vector instruction is implied.
#[derive(Clone, PartialEq, Eq)]
pub struct Inst {
    op: Op,
    mode: Option<Mode>,
    line: Option<SourceLine>,
    detail: Detail,
    defs: SmallVec<[Def; 2]>,
    operands: SmallVec<[Operand; 4]>,
}

const _: () = assert!(size_of::<Inst>() <= 96);

impl Inst {
    /// An instruction with no detail, mode or source line.
    #[inline]
    pub fn new(op: impl Into<Op>, defs: &[Def], operands: &[Operand]) -> Self {
        Self {
            op: op.into(),
            mode: None,
            line: None,
            detail: Detail::None,
            defs: small_list(defs, Def::SCC),
            operands: small_list(operands, Operand::SCC),
        }
    }

    /// The same with `detail`.
    #[inline]
    #[must_use]
    pub fn with(mut self, detail: impl Into<Detail>) -> Self {
        self.detail = detail.into();
        self
    }

    /// The same, needing `mode`.
    #[inline]
    #[must_use]
    pub fn in_mode(mut self, mode: Mode) -> Self {
        self.mode = Some(mode);
        self
    }

    /// The operation.
    #[inline]
    pub const fn op(&self) -> Op {
        self.op
    }

    /// Changes the operation.
    #[inline]
    pub fn set_op(&mut self, op: impl Into<Op>) {
        self.op = op.into();
    }

    /// Whether the operation is `op`.
    #[inline]
    pub fn is(&self, op: impl Into<Op>) -> bool {
        self.op == op.into()
    }

    /// The operation, if it is the hardware's.
    #[inline]
    pub const fn opcode(&self) -> Option<Opcode> {
        if let Op::Hardware(opcode) = self.op { Some(opcode) } else { None }
    }

    /// The operation, if it is not the hardware's.
    #[inline]
    pub const fn pseudo(&self) -> Option<Pseudo> {
        if let Op::Pseudo(pseudo) = self.op { Some(pseudo) } else { None }
    }

    /// The results.
    #[inline]
    pub fn defs(&self) -> &[Def] {
        &self.defs
    }

    /// The results, for changing.
    #[inline]
    pub fn defs_mut(&mut self) -> &mut [Def] {
        &mut self.defs
    }

    /// Adds a result.
    #[inline]
    pub fn push_def(&mut self, def: Def) {
        self.defs.push(def);
    }

    /// Takes out the result at `index`.
    ///
    /// # Panics
    /// If there is none.
    pub fn remove_def(&mut self, index: usize) -> Def {
        self.defs.remove(index)
    }

    /// The inputs.
    #[inline]
    pub fn operands(&self) -> &[Operand] {
        &self.operands
    }

    /// The inputs, for changing.
    #[inline]
    pub fn operands_mut(&mut self) -> &mut [Operand] {
        &mut self.operands
    }

    /// Adds an input.
    #[inline]
    pub fn push_operand(&mut self, operand: Operand) {
        self.operands.push(operand);
    }

    /// Takes out the input at `index`.
    ///
    /// # Panics
    /// If there is none.
    pub fn remove_operand(&mut self, index: usize) -> Operand {
        self.operands.remove(index)
    }

    /// Leaves only the registers of its operands and defs, without the values in them.
    #[inline]
    pub fn forget_values(&mut self) {
        self.defs.iter_mut().for_each(Def::forget_value);
        self.operands.iter_mut().for_each(Operand::forget_value);
    }

    /// The values that it defines.
    #[inline]
    pub fn defined_values(&self) -> impl Iterator<Item = Value> {
        self.defs.iter().filter_map(|def| def.value())
    }

    /// The values that it reads, once for each operand.
    #[inline]
    pub fn used_values(&self) -> impl Iterator<Item = Value> {
        self.operands.iter().filter_map(|operand| operand.value())
    }

    /// What it says beyond its operands.
    #[inline]
    pub const fn detail(&self) -> Detail {
        self.detail
    }

    /// Changes what it says beyond its operands.
    #[inline]
    pub fn set_detail(&mut self, detail: impl Into<Detail>) {
        self.detail = detail.into();
    }

    /// The mode that it needs, or once modes are settled, the one that it runs in.
    ///
    /// A front end may leave it out: see [`needs_wqm`](Self::needs_wqm).
    #[inline]
    pub const fn mode(&self) -> Option<Mode> {
        self.mode
    }

    /// Changes the mode.
    #[inline]
    pub fn set_mode(&mut self, mode: Option<Mode>) {
        self.mode = mode;
    }

    /// Where in the source it comes from.
    #[inline]
    pub const fn line(&self) -> Option<SourceLine> {
        self.line
    }

    /// Changes where in the source it comes from.
    #[inline]
    pub fn set_line(&mut self, line: Option<SourceLine>) {
        self.line = line;
    }
}

/// Like [`SmallVec::from_slice`], without a call to `memcpy` for so few items.
#[inline]
fn small_list<T: Copy, const N: usize>(items: &[T], padding: T) -> SmallVec<[T; N]> {
    if items.len() > N {
        return SmallVec::from_slice(items);
    }
    let padded = std::array::from_fn(|index| *items.get(index).unwrap_or(&padding));
    SmallVec::from_buf_and_len(padded, items.len())
}

/// Properties.
impl Inst {
    /// Whether it is a phi of either kind.
    #[inline]
    pub const fn is_phi(&self) -> bool {
        matches!(self.pseudo(), Some(Pseudo::Phi | Pseudo::LinearPhi))
    }

    /// Whether it ends its block.
    #[inline]
    pub const fn is_terminator(&self) -> bool {
        matches!(self.pseudo(), Some(Pseudo::Jump | Pseudo::Branch | Pseudo::Skip | Pseudo::End))
    }

    /// Whether it reads SCC.
    #[inline]
    pub fn reads_scc(&self) -> bool {
        self.operands.iter().any(|operand| operand.is_scc())
    }

    /// Whether it writes SCC.
    #[inline]
    pub fn writes_scc(&self) -> bool {
        self.defs.iter().any(|def| def.is_scc())
    }

    /// Whether it is a pseudo-instruction that only moves bytes about.
    #[inline]
    pub fn is_copy(&self) -> bool {
        use Pseudo::*;
        matches!(self.pseudo(), Some(Copy | Collect | Split | Extract | AsUniform))
    }

    /// Whether it writes exec, or half of it.
    #[inline]
    pub fn writes_exec(&self) -> bool {
        self.defs.iter().any(|def| def.is_exec())
    }

    /// Whether it has an [early-clobber](Def::early_clobber) def in `bank`.
    #[inline]
    pub fn has_early_clobber(&self, bank: Bank) -> bool {
        self.defs.iter().any(|def| def.is_early_clobber() && def.class().bank() == bank)
    }

    /// Whether what it does depends on exec, through an operand or implicitly.
    pub fn reads_exec(&self) -> bool {
        self.needs_exec_mask() || self.operands.iter().any(|operand| operand.is_exec())
    }

    /// Whether it needs the exec mask: it acts on the active lanes, and so reads exec implicitly.
    #[inline]
    pub fn needs_exec_mask(&self) -> bool {
        match self.op {
            Op::Hardware(Opcode::v_readlane_b32 | Opcode::v_writelane_b32) => false,
            Op::Hardware(opcode) => !opcode.unit().is_scalar(),
            Op::Pseudo(Pseudo::Start) => false,
            Op::Pseudo(Pseudo::Discard | Pseudo::Demote) => true,
            Op::Pseudo(_) => {
                self.defs.iter().any(|def| !def.class().is_linear())
                    || self.operands.iter().any(|operand| !operand.class().is_linear())
            }
        }
    }
}
