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
        /// An operation that the hardware lacks. In text its name starts with `p_`.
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
    /// Opens the function. Its defs are fixed to the registers that the launch fills.
    Start = "p_start",
    /// Gives each lane the operand of the logical predecessor that it came from. Its class is a
    /// vector one or, until exec masks are made, the lane mask of a boolean.
    Phi = "p_phi",
    /// Takes the operand of the linear predecessor that the wave came from. Its class is a scalar
    /// or whole-wave one. It may define exec, or read it.
    LinearPhi = "p_linear_phi",

    /// Copies each operand to the def at the same position, all at once. It keeps SCC.
    Copy = "p_copy",
    /// Lays its operands end to end, byte after byte, in one def.
    Collect = "p_collect",
    /// Deals the bytes of its operand out to its defs, in order.
    Split = "p_split",
    /// Copies the bytes of operand 0 that start at the byte offset in constant operand 1.
    Extract = "p_extract",
    /// Copies a vector value that is the same in all running lanes to scalar registers.
    AsUniform = "p_as_uniform",
    /// Saves operand 0, keeping SCC. For a vector one, a constant follows: its byte offset in
    /// each running lane's scratch. For a scalar one, a VGPR follows, and then the first of the
    /// lanes that take its registers; until SSA is left, a byte offset may follow too, at which
    /// that VGPR is itself kept in scratch.
    Spill = "p_spill",
    /// Brings back what a [`Spill`](Self::Spill) saved. Its operands name the place in the same way.
    Reload = "p_reload",

    /// Goes on at the block's one linear successor.
    Jump = "p_jump",
    /// Goes on at the first successor if its operand is not zero, and else at the second. The
    /// operand is SCC, exec or vcc; or, until exec masks are made, a lane mask that parts the lanes.
    Branch = "p_branch",
    /// A [`Branch`](Self::Branch) on exec that only saves time and trouble: the wave may as well
    /// go to the first successor, if that code is harmless with no lane running.
    Skip = "p_skip",
    /// Ends the wave.
    End = "p_end",
    /// Ends a pixel wave on the spot, with its closing export, if its operand SCC is zero.
    EndIfNone = "p_end_if_none",

    /// Ends the lanes in its operand, a lane mask.
    Discard = "p_discard",
    /// Makes helpers of the lanes in its operand, a lane mask.
    Demote = "p_demote",
    /// Defines the mask of lanes that are helpers now.
    IsHelper = "p_is_helper",
    /// Defines the mask of lanes that were helpers at launch.
    WasHelper = "p_was_helper",
    /// Turns helper lanes on: for the first time, or at the end of an exact stretch.
    EnterWqm = "p_enter_wqm",
    /// Sets helper lanes aside, until [`EnterWqm`](Self::EnterWqm) or the end of the enclosing
    /// construct.
    EnterExact = "p_enter_exact",
    /// Turns helper lanes off for good.
    LeaveWqm = "p_leave_wqm",

    /// From here exec holds the block's own lanes. Without it, they run from the phis on.
    LogicalStart = "p_logical_start",
    /// Up to here exec holds the block's own lanes. Without it, they run up to the terminator.
    LogicalEnd = "p_logical_end",

    /// Orders memory accesses, and perhaps waves, as its [`Barrier`](crate::Barrier) says.
    Barrier = "p_barrier",
    /// Combines the running lanes' values as its [`Scan`](crate::Scan) says. See
    /// [`Inst::scan`](crate::Inst::scan).
    Scan = "p_scan",
    /// Gives each lane operand 0 of the lane that operand 1 names. See
    /// [`Inst::shuffle`](crate::Inst::shuffle).
    Shuffle = "p_shuffle",
    /// Defines the 64-bit address of the byte of constant data that its operand counts, and SCC.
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
