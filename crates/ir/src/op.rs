//! Operations: the hardware's, and those that later passes turn into the hardware's.

use lanefold_isa::Opcode;

/// What an instruction does. The hardware has an operation or lacks it, so this enum is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A hardware instruction, in whichever encoding turns out to fit.
    Hardware(Opcode),
    /// An operation that the hardware lacks.
    Pseudo(Pseudo),
}

macro_rules! pseudos {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// A pseudo-instruction: an operation that the hardware lacks. In text its name starts with
        /// `p_`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Pseudo {
            $($(#[$doc])* $variant,)*
        }

        impl Pseudo {
            /// The name in text.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

pseudos! {
    /// Opens the function, as ACO's `p_startpgm` does. Its defs are the live-ins, precolored to the
    /// registers that the launch fills.
    Start = "p_start",
    /// A phi of the logical CFG. It gives each lane the operand of the logical predecessor that it
    /// came from. Its class is a vector one or, until exec masks are made, the lane mask of a
    /// boolean.
    Phi = "p_phi",
    /// A phi of the linear CFG. It takes the operand of the linear predecessor that the wave came
    /// from. Its class is a scalar or whole-wave one. It may define exec, or read it.
    LinearPhi = "p_linear_phi",

    /// A parallel copy (ACO's `p_parallelcopy`): copies each operand to the def at the same
    /// position, all at once. It keeps SCC.
    Copy = "p_copy",
    /// Lays its operands end to end, byte after byte, in one def: ACO's `p_create_vector`, LLVM's
    /// `REG_SEQUENCE`.
    Collect = "p_collect",
    /// Splits the bytes of its operand among its defs, in order: ACO's `p_split_vector`.
    Split = "p_split",
    /// Copies the bytes of operand 0 that start at the byte offset in constant operand 1: ACO's
    /// `p_extract_vector`, LLVM's `EXTRACT_SUBREG`.
    Extract = "p_extract",
    /// Copies a vector value that is the same in all active lanes to scalar registers, with
    /// `v_readfirstlane_b32`.
    AsUniform = "p_as_uniform",
    /// Saves operand 0, keeping SCC. For a vector one, a constant follows: its byte offset in each
    /// active lane's scratch. For a scalar one, a VGPR follows, and then the first of the lanes
    /// that take its registers; until SSA is left, a byte offset may follow too, at which that VGPR
    /// is itself kept in scratch.
    Spill = "p_spill",
    /// Brings back what a [`Spill`](Self::Spill) saved. Its operands name the place in the same way.
    Reload = "p_reload",

    /// Goes on at the block's one linear successor.
    Jump = "p_jump",
    /// Goes on at the first successor if its operand is not zero, and else at the second. The
    /// operand is SCC, exec or vcc; or, until exec masks are made, the lane mask of a divergent
    /// branch.
    Branch = "p_branch",
    /// A [`Branch`](Self::Branch) on exec that is optional (`s_cbranch_execz`): the wave may as
    /// well go to the first successor, if that code is harmless with no lane active.
    Skip = "p_skip",
    /// Ends the wave.
    End = "p_end",
    /// An early exit: ends a pixel wave with a null export if its operand SCC is zero. ACO has
    /// `p_exit_early_if_not`.
    EndIfNone = "p_end_if_none",

    /// Ends the lanes in its operand, a lane mask: ACO's `p_discard_if`, LLVM's kill.
    Discard = "p_discard",
    /// Makes helpers of the lanes in its operand, a lane mask: ACO's `p_demote_to_helper`.
    Demote = "p_demote",
    /// Defines the mask of lanes that are helpers now.
    IsHelper = "p_is_helper",
    /// Defines the mask of lanes that were helpers at launch.
    WasHelper = "p_was_helper",
    /// Enters whole-quad mode, which enables helper lanes: for the first time, or at the end of an
    /// exact region.
    EnterWqm = "p_enter_wqm",
    /// Starts an exact region, which disables helper lanes until [`EnterWqm`](Self::EnterWqm) or
    /// the end of the enclosing construct.
    EnterExact = "p_enter_exact",
    /// Leaves whole-quad mode for good, as ACO's `p_end_wqm` does.
    LeaveWqm = "p_leave_wqm",

    /// From here exec holds the block's own lanes. Without it, they run from the phis on.
    LogicalStart = "p_logical_start",
    /// Up to here exec holds the block's own lanes. Without it, they run up to the terminator.
    LogicalEnd = "p_logical_end",

    /// Orders memory accesses, and perhaps waves, as its [`Barrier`](crate::Barrier) says.
    Barrier = "p_barrier",
    /// A reduction or a scan (ACO's `p_reduce`, `p_inclusive_scan` and `p_exclusive_scan`), as its
    /// [`Scan`](crate::Scan) says. See [`Inst::scan`](crate::Inst::scan).
    Scan = "p_scan",
    /// Gives each lane operand 0 of the lane that operand 1 names, as `ds_bpermute_b32` does. See
    /// [`Inst::shuffle`](crate::Inst::shuffle).
    Shuffle = "p_shuffle",
    /// Defines the 64-bit address of the byte of constant data that its operand counts, and SCC:
    /// ACO's `p_constaddr`.
    ConstantAddress = "p_constant_address",
}

impl Op {
    /// The name in text.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hardware(opcode) => opcode.name(),
            Self::Pseudo(pseudo) => pseudo.name(),
        }
    }

    /// The operation with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        Pseudo::from_name(name)
            .map(Self::Pseudo)
            .or_else(|| Opcode::from_name(name).map(Self::Hardware))
    }
}

impl From<Opcode> for Op {
    #[inline]
    fn from(opcode: Opcode) -> Self {
        Self::Hardware(opcode)
    }
}

impl From<Pseudo> for Op {
    #[inline]
    fn from(pseudo: Pseudo) -> Self {
        Self::Pseudo(pseudo)
    }
}
