//! What emission yields.

use lanefold_cfg::Function;
use lanefold_isa::{Opcode, Unit};
use lanefold_object::{Interface, Usage, Workarounds};

use crate::stream::{InstFlags, Stream};
use crate::wgp_mode;

/// A finished shader.
#[derive(Clone, Debug)]
pub struct Program {
    /// The instructions, then padding, then constants.
    pub code: Vec<u8>,
    /// How many bytes of it are instructions.
    pub code_bytes: u32,
    /// How it is launched: as its interface asked, with the padding that the chip needs.
    pub interface: Interface,
    /// The registers and scratch memory that it needs.
    pub usage: Usage,
    /// What its loader must do about faults of the chip.
    pub workarounds: Workarounds,
    /// What it is made of.
    pub statistics: Statistics,
}

/// Counts of a shader's instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// All that the hardware fetches, with waits, no-ops and hints, but without end padding.
    pub instructions: u32,
    /// `s_clause` and `s_delay_alu`.
    pub hints: u32,
    /// Branches, conditional or not.
    pub branches: u32,
    /// Moves and swaps of registers and constants.
    pub copies: u32,
    /// Vector arithmetic and interpolation.
    pub valu: u32,
    /// Scalar arithmetic.
    pub salu: u32,
    /// Vector memory accesses.
    pub vmem: u32,
    /// Scalar memory accesses.
    pub smem: u32,
}

impl Statistics {
    pub(crate) fn new(stream: &Stream, instructions: u32) -> Self {
        use Opcode::*;
        let mut counts = Self { instructions, ..Self::default() };
        for item in &stream.items {
            counts.hints +=
                u32::from(item.prefix.clause > 0) + u32::from(item.prefix.delay.is_some());
            counts.branches += u32::from(item.target.is_some());
            counts.copies += u32::from(matches!(
                item.opcode,
                v_mov_b32
                    | v_mov_b16
                    | v_mov_b64
                    | v_swap_b32
                    | s_mov_b32
                    | s_mov_b64
                    | v_accvgpr_read_b32
                    | v_accvgpr_write_b32
                    | v_accvgpr_mov_b32
            ));
            counts.valu += u32::from(matches!(item.unit, Unit::VectorAlu | Unit::Interpolation));
            counts.salu += u32::from(item.unit == Unit::ScalarAlu);
            counts.vmem += u32::from(item.unit.is_vector_memory());
            counts.smem += u32::from(item.unit == Unit::ScalarMemory);
        }
        counts
    }
}

/// The rules that the code of a function leaves to its loader.
pub(crate) fn workarounds(function: &Function, stream: &Stream) -> Workarounds {
    let (target, mut workarounds) = (function.target(), Workarounds::default());
    workarounds.exclusive_dispatch =
        function.resources().workgroup_size > target.max_concurrent_workgroup_size();
    if stream.flags.contains(InstFlags::SCALAR_BUFFER_LOAD) {
        workarounds.null_buffer_bytes = target.scalar_buffer_window().unwrap_or(0);
    }
    workarounds
}

/// What a function takes from the machine, given the general SGPRs that its code names.
pub(crate) fn usage(function: &Function, interface: &Interface, sgprs: u32) -> Usage {
    let (target, resources) = (function.target(), function.resources());
    let vgprs = resources.vgprs.max(interface.launch_vgprs(target));
    let sgprs = sgprs + target.reserved_sgprs(resources.scratch_bytes > 0);
    let combined = target.combined_vgprs(vgprs, resources.accumulators);
    let mut usage = Usage::new(combined, sgprs, resources.scratch_bytes);
    usage.accumulators = resources.accumulators;
    usage.spilled_vgprs = resources.spilled_vgprs;
    usage.spilled_sgprs = resources.spilled_sgprs;
    usage.wgp_mode = wgp_mode::should_enable(function, interface, vgprs);
    usage
}
